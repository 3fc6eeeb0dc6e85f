#include "options/table.h"

static const hw_option MATERIAL[] = {
    {HW_FIELD(material, bake), HW_OPTION_BOOL, true, .help = "Bake MDL and MaterialX materials"},
};

HW_DEFINE_GROUP(material, MATERIAL);
