// A part is what some convex cells hold of the solid. Its hull is that of its surface and of those
// corners of its cells that are inside the solid, so a cut needs no cap.
#ifndef HW_DECOMPOSE_PART_H
#define HW_DECOMPOSE_PART_H

#include "process/decompose/cell.h"
#include "process/decompose/problem.h"

typedef struct hw_part {
    hw_mesh surface;
    size_t point_count; // The surface's vertices, and after them the inside corners.
    const hw_cell *cells;
    size_t cell_count;

    // Set by hw_cover_part.
    hw_fitted_hull cover;
    double volume;
    bool fits; // Set by hw_check_part: the cover is within the threshold.
} hw_part;

typedef HW_ARRAY(hw_part) hw_part_list;

hw_part hw_whole_part(hw_arena *out, const hw_problem *problem, const hw_mesh *surface);

// sides[0] is below the plane, and sides[1] above. Either may have no points.
void hw_cut_part(hw_arena *out, const hw_problem *problem, const hw_part *part, hw_plane plane,
                 hw_part sides[2]);

hw_part hw_join_parts(hw_arena *out, const hw_part *parts, size_t count);

// A copy that owns its memory.
hw_part hw_copy_part(hw_arena *out, const hw_part *part);

// The hull or box that stands for some points.
hw_fitted_hull hw_cover_points(hw_arena *out, const hw_problem *problem, const hw_vec3 *points,
                               size_t count);

void hw_cover_part(hw_arena *out, const hw_problem *problem, hw_part *part);
void hw_check_part(const hw_problem *problem, hw_part *part);

// What the search minimises. The solid's volume is fixed, so less volume is less empty space.
static inline double hw_part_cost(const hw_problem *problem, const hw_part *part) {
    return part->volume + problem->hull_price;
}

#endif
