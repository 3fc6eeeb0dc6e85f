// A regular grid whose cells need not be cubes.
#ifndef HW_PROCESS_GRID_H
#define HW_PROCESS_GRID_H

#include "geometry/solid.h"

typedef struct hw_grid {
    hw_vec3 origin, cell_size;
    size_t size[3];
} hw_grid;

static inline size_t hw_grid_count(const hw_grid *grid) {
    return grid->size[0] * grid->size[1] * grid->size[2];
}

static inline size_t hw_grid_index(const hw_grid *grid, size_t x, size_t y, size_t z) {
    return (x * grid->size[1] + y) * grid->size[2] + z;
}

static inline hw_vec3 hw_grid_node(const hw_grid *grid, size_t x, size_t y, size_t z) {
    return hw_add(grid->origin, hw_mul(grid->cell_size, hw_v3((double)x, (double)y, (double)z)));
}

// For each node, 1 if it is inside the solid and else 0.
uint8_t *hw_grid_inside(hw_arena *out, const hw_grid *grid, const hw_solid *solid);

#endif
