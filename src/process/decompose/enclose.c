// Starts from a box around the points, and again and again cuts off the corner that is furthest
// from a rough hull of them, by a plane that just clears them all.
#include "process/decompose/enclose.h"

#include "geometry/bvh.h"
#include "geometry/large_hull.h"
#include "process/decompose/cell.h"

// The last hull is made on a grid of a millionth of its size.
static const double GRID_MARGIN = 1e-5;

static double furthest_along(hw_vec3 direction, const hw_vec3 *points, size_t count) {
    double furthest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        furthest = hw_max(furthest, hw_dot(direction, points[i]));
    }
    return furthest;
}

typedef HW_ARRAY(hw_vec3) way_list; // For each corner, from the nearest point of the rough hull.

// Drops the ways of the corners that `cell` lost since `before`, and finds those of its new ones.
static void update_ways(hw_arena *arena, way_list *ways, const hw_bvh *rough, const hw_cell *before,
                        const hw_cell *cell) {
    size_t kept = 0;
    for (size_t i = 0; i < ways->count && kept < cell->corner_count; i++) {
        ways->items[kept] = ways->items[i];
        kept += hw_distance_squared(before->corners[i].position, cell->corners[kept].position) == 0;
    }
    for (ways->count = kept; ways->count < cell->corner_count;) {
        hw_vec3 corner = cell->corners[ways->count].position;
        hw_vec3 way = hw_sub(corner, hw_bvh_nearest(rough, corner, INFINITY, HW_NO_TRIANGLE).point);
        HW_PUSH(arena, ways, way);
    }
}

static hw_vec3 longest_way(const way_list *ways) {
    hw_vec3 longest = {0, 0, 0};
    for (size_t i = 0; i < ways->count; i++) {
        longest = hw_length_squared(ways->items[i]) > hw_length_squared(longest) ? ways->items[i]
                                                                                 : longest;
    }
    return longest;
}

hw_mesh hw_enclose_points(hw_arena *out, const hw_vec3 *points, size_t count, hw_hull_limits limits,
                          double margin) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_fitted_hull rough = hw_fit_large_hull(scratch, points, count, limits);
    // The rough hull may have been thickened.
    hw_mesh all = hw_mesh_concatenate(scratch, (const hw_mesh[]){{points, count}, rough.mesh}, 2);
    margin += GRID_MARGIN;
    // A corner that is further out than this loses half of that to its cut.
    double near_enough = 2 * (rough.stick_out + margin);

    hw_bvh bvh = hw_bvh_build(scratch, &rough.mesh);
    hw_cell cell = hw_box_cell(
        scratch, hw_box_expand(hw_point_bounds(all.vertices, all.vertex_count), margin));
    way_list ways = {0};
    update_ways(scratch, &ways, &bvh, &cell, &cell);
    for (hw_vec3 way; hw_length(way = longest_way(&ways)) > near_enough;) {
        hw_vec3 normal = hw_normalize(way);
        hw_plane plane = {normal, furthest_along(normal, all.vertices, all.vertex_count) + margin};
        hw_cell halves[2];
        hw_cut_cell(scratch, &cell, plane, halves);
        if (halves[1].corner_count == 0 || halves[0].corner_count > limits.max_vertices) {
            break;
        }
        update_ways(scratch, &ways, &bvh, &cell, &halves[0]);
        cell = halves[0];
    }
    hw_mesh hull = hw_cell_hull(out, &cell);
    hw_scratch_end(scratch);
    return hull;
}
