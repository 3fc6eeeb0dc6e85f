#include "options/table.h"

static const hw_option RENDER[] = {
    {HW_FIELD(render, camera_fov), HW_OPTION_REAL, 40, 1, 179,
     .help = "Vertical field of view in degrees"},
};

HW_DEFINE_GROUP(render, RENDER);
