#include "options/table.h"

static const hw_option STAGE[] = {
    {HW_FIELD(stage, allow_missing), HW_OPTION_BOOL, false,
     .help = "Go on when a layer or mesh file is missing"},
};

HW_DEFINE_GROUP(stage, STAGE);
