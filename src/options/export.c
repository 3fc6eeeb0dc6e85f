#include "options/table.h"

static const hw_option OUTPUT[] = {
    {HW_FIELD(output, scene_xml), HW_OPTION_BOOL, false,
     .help = "Also write scene.xml, with a floor and a light"},
};

HW_DEFINE_GROUP(output, OUTPUT);
