#include "process/decompose/cell.h"

#include "geometry/hull.h"

hw_cell hw_box_cell(hw_arena *out, hw_box box) {
    hw_cell cell = {HW_ALLOC(out, hw_cell_corner, 8), 8, 6};
    for (uint32_t i = 0; i < 8; i++) {
        cell.corners[i] =
            (hw_cell_corner){{i & 1 ? box.high.x : box.low.x, i & 2 ? box.high.y : box.low.y,
                              i & 4 ? box.high.z : box.low.z},
                             {i & 1, 2 + (i >> 1 & 1), 4 + (i >> 2)}};
    }
    return cell;
}

// Lists the planes that two corners share, and returns whether those make an edge.
static bool share_edge(const hw_cell_corner *a, const hw_cell_corner *b, uint32_t shared[3]) {
    int count = 0;
    for (int i = 0; i < 3; i++) {
        uint32_t plane = a->planes[i];
        if (plane == b->planes[0] || plane == b->planes[1] || plane == b->planes[2]) {
            shared[count++] = plane;
        }
    }
    return count == 2;
}

// Rounding would put the corners that lie on a plane on either side of it at random, in a pattern
// that no convex cell has. So the plane steps clear of them.
static hw_plane clear_of_corners(const hw_cell *cell, hw_plane plane) {
    const double clearance = 1e-10;
    for (size_t i = 0; i < cell->corner_count;) {
        bool touches = fabs(hw_plane_height(plane, cell->corners[i].position)) < clearance;
        plane.offset += touches ? 3 * clearance : 0;
        i = touches ? 0 : i + 1;
    }
    return plane;
}

size_t hw_cut_cell(hw_arena *out, const hw_cell *cell, hw_plane plane, hw_cell halves[2]) {
    plane = clear_of_corners(cell, plane);
    HW_ARRAY(hw_cell_corner) sides[2] = {0};
    for (size_t i = 0; i < cell->corner_count; i++) {
        int side = hw_plane_height(plane, cell->corners[i].position) > 0;
        HW_PUSH(out, &sides[side], cell->corners[i]);
    }
    size_t below = sides[0].count, above = sides[1].count;
    for (size_t i = 0; i < below; i++) {
        for (size_t j = 0; j < above; j++) {
            const hw_cell_corner *low = &sides[0].items[i], *high = &sides[1].items[j];
            hw_cell_corner crossing = {0};
            if (!share_edge(low, high, crossing.planes)) {
                continue;
            }
            double depth = -hw_plane_height(plane, low->position);
            double share = depth / (depth + hw_plane_height(plane, high->position));
            crossing.position = hw_lerp(low->position, high->position, share);
            crossing.planes[2] = cell->planes_used;
            HW_PUSH(out, &sides[0], crossing);
            HW_PUSH(out, &sides[1], crossing);
        }
    }
    for (int side = 0; side < 2; side++) {
        halves[side] = (hw_cell){sides[side].items, sides[side].count, cell->planes_used + 1};
    }
    return sides[0].count - below;
}

hw_mesh hw_cell_hull(hw_arena *out, const hw_cell *cell) {
    hw_vec3 *points = HW_ALLOC(out, hw_vec3, cell->corner_count);
    for (size_t i = 0; i < cell->corner_count; i++) {
        points[i] = cell->corners[i].position;
    }
    return hw_convex_hull(out, points, cell->corner_count);
}
