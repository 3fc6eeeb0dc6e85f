#include "options/table.h"

static const hw_option PHYSICS[] = {
    {HW_FIELD(physics, prim_path), HW_OPTION_STRING, .help = "Load only the entity at this prim"},
};

HW_DEFINE_GROUP(physics, PHYSICS);
