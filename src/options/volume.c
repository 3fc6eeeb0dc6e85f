#include "options/table.h"

static const hw_option TET[] = {
    {HW_FIELD(tet, max_tets), HW_OPTION_INTEGER, 1000000, 1, 1e9, .help = "Most tetrahedra"},
};

HW_DEFINE_GROUP(tet, TET);

static const hw_option SDF[] = {
    {HW_FIELD(sdf, sdf_cell_size), HW_OPTION_REAL, 0.005, 1e-12, 1e15,
     .help = "Cell size in metres"},
};

HW_DEFINE_GROUP(sdf, SDF);

static const hw_option PARTICLE[] = {
    {HW_FIELD(particle, particle_size), HW_OPTION_REAL, 0.01, 1e-12, 1e15,
     .help = "Particle spacing in metres"},
};

HW_DEFINE_GROUP(particle, PARTICLE);
