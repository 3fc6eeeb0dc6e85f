#include "options/table.h"

static const hw_option MORPH[] = {
    {HW_FIELD(morph, visualization), HW_OPTION_BOOL, true, .help = "Keep visual geometry"},
};

HW_DEFINE_GROUP(morph, MORPH);

static const hw_option COLLISION[] = {
    {HW_FIELD(collision, convexify), HW_OPTION_SWITCH, HW_AUTO,
     .help = "Replace collision meshes with convex hulls"},
};

HW_DEFINE_GROUP(collision, COLLISION);
