#include "options/table.h"

static const hw_option MATERIAL[] = {
    {HW_FIELD(material, bake), HW_OPTION_BOOL, true,
     .help = "Bake MDL and MaterialX materials; without it only UsdPreviewSurface is read"},
    {HW_FIELD(material, bake_resolution), HW_OPTION_INTEGER, 0, 0, 16384,
     .help = "Pixels along a side of a baked texture; 0 follows the images that it is made from"},
};

HW_DEFINE_GROUP(material, MATERIAL);
