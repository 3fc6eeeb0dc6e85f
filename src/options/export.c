#include "options/table.h"

static const hw_option OUTPUT[] = {
    {HW_FIELD(output, scene_xml), HW_OPTION_BOOL, false,
     .help = "Also write scene.xml, with the MJCF model, a floor and a light"},
    {HW_FIELD(output, timestep), HW_OPTION_REAL, NAN, 1e-7, 1,
     .help = "Seconds in a step of the MJCF model; unset is 0.002, or the scene's own if less"},
    {HW_FIELD(output, absolute_controls), HW_OPTION_BOOL, false,
     .help = "Make an MJCF drive's control its target, and not an offset from the file's target"},
    {HW_FIELD(output, obj_meshes), HW_OPTION_BOOL, false,
     .help = "Write MJCF's visual meshes as OBJ, for readers that lack MuJoCo's binary format"},
    {HW_FIELD(output, flex_full_dofs), HW_OPTION_BOOL, false,
     .help = "Let every vertex of an MJCF flex move freely, however slow that is"},
};

HW_DEFINE_GROUP(output, OUTPUT);
