// A convex cell: what is left of a box that planes have cut.
#ifndef HW_DECOMPOSE_CELL_H
#define HW_DECOMPOSE_CELL_H

#include "geometry/mesh.h"

// Three planes meet at each corner, so two corners that share two planes are the ends of an edge.
typedef struct hw_cell_corner {
    hw_vec3 position;
    uint32_t planes[3];
    bool inside; // Of the solid. False until the cell's owner sets it.
} hw_cell_corner;

typedef struct hw_cell {
    hw_cell_corner *corners;
    size_t corner_count;
    uint32_t planes_used;
} hw_cell;

hw_cell hw_box_cell(hw_arena *out, hw_box box);

// halves[0] is below the plane, and either may be empty. Each has its old corners in their order,
// and then the new ones, whose count is returned.
size_t hw_cut_cell(hw_arena *out, const hw_cell *cell, hw_plane plane, hw_cell halves[2]);

hw_mesh hw_cell_hull(hw_arena *out, const hw_cell *cell);

#endif
