#include "options/table.h"

static const hw_option OUTPUT[] = {
    {HW_FIELD(output, scene_xml), HW_OPTION_BOOL, false,
     .help = "Also write scene.xml, with the MJCF model, a floor and a light"},
    {HW_FIELD(output, timestep), HW_OPTION_REAL, NAN, 1e-7, 1,
     .help = "Seconds in a step of the MJCF model; unset is the scene's own, or else 0.002"},
};

HW_DEFINE_GROUP(output, OUTPUT);
