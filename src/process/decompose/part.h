// A part is what some convex cells hold of the solid. Its hull is that of its surface and of those
// corners of its cells that are inside the solid, so a cut needs no cap.
#ifndef HW_DECOMPOSE_PART_H
#define HW_DECOMPOSE_PART_H

#include "geometry/hull.h"
#include "process/decompose/space.h"

// What every step of one decomposition shares. The solid's longest side is 2.
typedef struct hw_problem {
    hw_space space;
    double threshold;
    hw_hull_limits hull_limits;
    double hull_price; // The empty volume that is worth one more hull.
    bool boxes;        // Parts are covered by their bounding boxes, not by their hulls.
    size_t resolution;
    double effort;
} hw_problem;

typedef struct hw_part {
    hw_mesh surface;
    size_t point_count; // The surface's vertices, and after them the inside corners.
    const struct hw_cell *cells;
    size_t cell_count;

    // Set by hw_cover_part.
    hw_fitted_hull cover;
    double volume;
    bool fits; // The cover is within the threshold.
} hw_part;

typedef HW_ARRAY(hw_part) hw_parts;

hw_part hw_whole_part(hw_arena *out, const hw_problem *problem);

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

#endif
