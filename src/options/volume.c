#include "options/table.h"

static const hw_option TET[] = {
    {HW_FIELD(tet, tet_size), HW_OPTION_REAL, NAN, 1e-12, 1e15,
     .help = "Edge length of tetrahedra in metres; smaller where the shape needs it"},
    {HW_FIELD(tet, tet_size_ratio), HW_OPTION_REAL, NAN, 1e-6, 1,
     .help = "The same as a share of the longest side, when tet_size is unset; unset is 0.05"},
    {HW_FIELD(tet, tet_tolerance), HW_OPTION_REAL, 0.02, 1e-4, 1,
     .help = "How far the boundary may stray from the mesh, where its longest side is 2"},
    {HW_FIELD(tet, mindihedral), HW_OPTION_REAL, 10, 0, 30,
     .help = "Least dihedral angle of a tetrahedron, in degrees"},
    {HW_FIELD(tet, maxvolume), HW_OPTION_REAL, NAN, 1e-36, 1e45,
     .help = "Most volume of one tetrahedron, in cubic metres"},
    {HW_FIELD(tet, tet_grading), HW_OPTION_BOOL, true,
     .help = "Let tetrahedra grow away from the surface"},
    {HW_FIELD(tet, max_tets), HW_OPTION_INTEGER, 1000000, 100, 2e8, .help = "Most tetrahedra"},
};

HW_DEFINE_GROUP(tet, TET);

static const hw_option SDF[] = {
    {HW_FIELD(sdf, sdf_cell_size), HW_OPTION_REAL, 0.005, 1e-12, 1e15,
     .help = "Cell size of a distance grid in metres, as far as the two bounds allow"},
    {HW_FIELD(sdf, sdf_min_res), HW_OPTION_INTEGER, 32, 16, 65536,
     .help = "Fewest nodes along each axis"},
    {HW_FIELD(sdf, sdf_max_res), HW_OPTION_INTEGER, 128, 16, 65536,
     .help = "Most nodes along each axis"},
};

HW_DEFINE_GROUP(sdf, SDF);

static const char *const SAMPLERS[] = {"regular", "random", "relaxed", NULL};

static const hw_option PARTICLE[] = {
    {HW_FIELD(particle, particle_size), HW_OPTION_REAL, 0.01, 1e-12, 1e15,
     .help = "Particle diameter, and so spacing, in metres"},
    {HW_FIELD(particle, sampler), HW_OPTION_CHOICE, HW_SAMPLER_RELAXED, .words = SAMPLERS,
     .help = "Place particles on a grid, at random, or evenly without a pattern"},
    {HW_FIELD(particle, max_particles), HW_OPTION_INTEGER, 20000000, 1, 2e9,
     .help = "Most particles; more is refused before any work"},
};

HW_DEFINE_GROUP(particle, PARTICLE);
