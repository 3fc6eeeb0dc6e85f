// Where rays along X cross a closed surface.
//
// Whether a ray passes to the left or the right of an edge is computed from that edge alone, in the
// same way for all triangles that share it. So a ray through an edge or a vertex is neither lost
// nor counted twice, however the arithmetic rounds.
#ifndef HW_GEOMETRY_SOLID_RAYS_H
#define HW_GEOMETRY_SOLID_RAYS_H

#include "base/simd.h"
#include "geometry/mesh.h"

// The segment in which a plane of constant Y cuts a triangle. Rays with start.z <= z < end.z cross
// it, and their winding number then changes by `step`.
typedef struct hw_slice {
    hw_vec3 start, end;
    int step;
} hw_slice;

HW_INLINE hw_vec3 hw_cut_edge(hw_vec3 low, hw_vec3 high, double y) {
    return hw_lerp(low, high, (y - low.y) / (high.y - low.y));
}

// The plane must have a corner above it, and one that is not.
HW_INLINE hw_slice hw_slice_triangle(const hw_vec3 corners[3], double y) {
    bool above[3] = {corners[0].y > y, corners[1].y > y, corners[2].y > y};
    int lone = above[0] == above[1] ? 2 : above[0] == above[2];
    hw_vec3 tip = corners[lone], next = corners[(lone + 1) % 3], last = corners[(lone + 2) % 3];
    hw_vec3 rising = above[lone] ? hw_cut_edge(last, tip, y) : hw_cut_edge(tip, next, y);
    hw_vec3 falling = above[lone] ? hw_cut_edge(next, tip, y) : hw_cut_edge(tip, last, y);
    return rising.z < falling.z ? (hw_slice){rising, falling, -1} : (hw_slice){falling, rising, 1};
}

HW_INLINE double hw_slice_depth(const hw_slice *slice, double z) {
    double along = (z - slice->start.z) / (slice->end.z - slice->start.z);
    return slice->start.x + (slice->end.x - slice->start.x) * along;
}

// The first whole number from 0 to `limit` that is not below `x`, or else `limit`.
HW_INLINE size_t hw_node_from(double x, size_t limit) {
    double clamped = hw_clamp(x, 0, (double)(int64_t)limit);
    int64_t whole = (int64_t)clamped;
    return (size_t)(whole + ((double)whole < clamped));
}

typedef void hw_crossing_fn(void *user, size_t y, size_t z, double x, int step);

// Rays at whole Y and Z from 0 to below the counts, where a point is (p - origin) * scale.
typedef struct hw_ray_grid {
    hw_vec3 origin;
    double scale;
    size_t y_count, z_count;
} hw_ray_grid;

// Reports each crossing, in the grid's frame.
HW_INLINE void hw_cast_rays(const hw_mesh *mesh, hw_ray_grid grid, hw_crossing_fn *report,
                            void *user) {
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_vec3 p[3] = {hw_corner(mesh, t, 0), hw_corner(mesh, t, 1), hw_corner(mesh, t, 2)};
        double low = hw_min(p[0].y, hw_min(p[1].y, p[2].y));
        double high = hw_max(p[0].y, hw_max(p[1].y, p[2].y));
        size_t y = hw_node_from((low - grid.origin.y) * grid.scale, grid.y_count);
        size_t y_end = hw_node_from((high - grid.origin.y) * grid.scale, grid.y_count);
        for (int k = 0; y < y_end && k < 3; k++) {
            p[k] = hw_scale(hw_sub(p[k], grid.origin), grid.scale);
        }
        for (; y < y_end; y++) {
            hw_slice slice = hw_slice_triangle(p, (double)(int64_t)y);
            size_t z_end = hw_node_from(slice.end.z, grid.z_count);
            for (size_t z = hw_node_from(slice.start.z, grid.z_count); z < z_end; z++) {
                report(user, y, z, hw_slice_depth(&slice, (double)(int64_t)z), slice.step);
            }
        }
    }
}

// The winding number of a closed mesh at each point.
int32_t *hw_winding_numbers(hw_arena *out, const hw_mesh *closed, const hw_vec3 *points,
                            size_t count);

#endif
