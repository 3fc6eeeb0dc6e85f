#include "options/table.h"

static const char *const VIS_MODES[] = {"visual", "collision", "both", NULL};

static const hw_option RENDER[] = {
    {HW_FIELD(render, vis_mode), HW_OPTION_CHOICE, HW_VIS_VISUAL, .words = VIS_MODES,
     .help = "Draw what is seen, what collides (a colour per hull), or both side by side"},
    {HW_FIELD(render, width), HW_OPTION_INTEGER, 800, 1, 16384, .help = "Pixels across one view"},
    {HW_FIELD(render, height), HW_OPTION_INTEGER, 600, 1, 16384, .help = "Pixels down"},
    {HW_FIELD(render, samples), HW_OPTION_INTEGER, 8, 1, 1024,
     .help = "Rays for each pixel on an edge; more give smoother edges and shadows"},
    {HW_FIELD(render, camera_pos), HW_OPTION_VEC3, NAN, -1e15, 1e15,
     .help = "Where the camera is; unset, it frames the scene"},
    {HW_FIELD(render, camera_lookat), HW_OPTION_VEC3, NAN, -1e15, 1e15,
     .help = "The point in the middle of the picture; unset, the middle of the scene"},
    {HW_FIELD(render, camera_fov), HW_OPTION_REAL, 30, 1, 179,
     .help = "Vertical field of view in degrees"},
    {HW_FIELD(render, cutaway), HW_OPTION_REAL, 0.5, 0, 1,
     .help = "Share of the depth of tetrahedra or particles that is cut away to show the inside"},
};

HW_DEFINE_GROUP(render, RENDER);
