// Stages that fill a surface: tetrahedra, distance grids and particles.
#ifndef HULLWRIGHT_VOLUME_H
#define HULLWRIGHT_VOLUME_H

#include "base.h"

typedef struct hw_tet_options {
    int64_t max_tets;
} hw_tet_options;

typedef struct hw_sdf_options {
    double sdf_cell_size;
} hw_sdf_options;

typedef struct hw_particle_options {
    double particle_size;
} hw_particle_options;

#endif
