#include "options/table.h"

static const hw_option REPAIR[] = {
    {HW_FIELD(repair, watertighten), HW_OPTION_INTEGER, 7, 0, 8,
     .help = "0 is off; 1 to 8 repair the mesh, and a higher level may simplify it more"},
    {HW_FIELD(repair, shell_thickness), HW_OPTION_REAL, NAN, 1e-12, 1e15,
     .help = "Metres of thickness for a surface that has none; unset is 0.25% of the longest side"},
};

static const hw_option DECIMATE[] = {
    {HW_FIELD(decimate, decimate_face_num), HW_OPTION_INTEGER, 500, 4, 1e15,
     .help = "Triangles to aim for, in a collision mesh or in each hull"},
    {HW_FIELD(decimate, decimate_aggressiveness), HW_OPTION_INTEGER, 2, 0, 8,
     .help = "Error allowed: 0 is lossless, 2 is 0.5% of the longest side, 8 is any"},
};

static const hw_option REMESH[] = {
    {HW_FIELD(remesh, edge_length), HW_OPTION_REAL, NAN, 1e-12, 1e15,
     .help = "Edge length in metres; unset follows edge_length_ratio"},
    {HW_FIELD(remesh, edge_length_ratio), HW_OPTION_REAL, 0.02, 1e-6, 1,
     .help = "Edge length as a share of the longest side"},
};

HW_DEFINE_GROUP(repair, REPAIR);
HW_DEFINE_GROUP(decimate, DECIMATE);
HW_DEFINE_GROUP(remesh, REMESH);
