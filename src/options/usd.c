#include "options/table.h"

static const hw_option STAGE[] = {
    {HW_FIELD(stage, variant), HW_OPTION_STRINGS,
     .help = "Choose a variant, as /Prim:set=choice, over what the file selects"},
    {HW_FIELD(stage, asset_map), HW_OPTION_STRINGS,
     .help = "Find asset paths that start with PREFIX in a local folder, as PREFIX=DIR"},
    {HW_FIELD(stage, allow_missing), HW_OPTION_BOOL, false,
     .help = "Go on when a layer or mesh file is missing"},
};

HW_DEFINE_GROUP(stage, STAGE);
