// The distance from eight points at once to a triangle, in floats and in the frame of a BVH.
#ifndef HW_GEOMETRY_FLAT_TRIANGLE_H
#define HW_GEOMETRY_FLAT_TRIANGLE_H

#include "geometry/bvh.h"

// A triangle in a frame of its own, where its corners are (0, 0), (base, 0) and `apex`. The base is
// the longest side, which keeps needles accurate in floats.
typedef struct hw_flat_triangle {
    float origin[3];
    float axes[3][3];
    float base, apex[2];
    float inverse_squares[2]; // Of the lengths of the sides that meet at the apex.
} hw_flat_triangle;

// Of the tree's mesh, as its vertices are now.
const hw_flat_triangle *hw_flatten_triangles(hw_arena *out, const hw_bvh *bvh);

// `nearest` holds triangles to try first, such as the last packet's answers. Each is replaced by
// the nearest to its point, if any is within the limit.
void hw_find_nearest_triangles(const hw_bvh *bvh, const hw_flat_triangle *flat, hw_packet *packet,
                               hw_i32x8 *nearest);

// The squared distance in a plane to the segment from the origin to (end_x, end_y).
HW_INLINE hw_f32x8 hw_flat_side(hw_f32x8 x, hw_f32x8 y, float end_x, float end_y,
                                float inverse_square) {
    hw_f32x8 along = (x * end_x + y * end_y) * inverse_square;
    along = hw_min8(hw_max8(along, hw_splat8(0)), hw_splat8(1));
    x -= along * end_x;
    y -= along * end_y;
    return x * x + y * y;
}

HW_INLINE hw_f32x8 hw_flat_squared_distances(const hw_flat_triangle *flat,
                                             const hw_f32x8 position[3]) {
    hw_f32x8 dx = position[0] - flat->origin[0];
    hw_f32x8 dy = position[1] - flat->origin[1];
    hw_f32x8 dz = position[2] - flat->origin[2];
    hw_f32x8 x = dx * flat->axes[0][0] + dy * flat->axes[0][1] + dz * flat->axes[0][2];
    hw_f32x8 y = dx * flat->axes[1][0] + dy * flat->axes[1][1] + dz * flat->axes[1][2];
    hw_f32x8 z = dx * flat->axes[2][0] + dy * flat->axes[2][1] + dz * flat->axes[2][2];

    hw_f32x8 back_x = flat->base - x;
    float back_apex = flat->base - flat->apex[0];
    hw_f32x8 past_base = hw_min8(hw_min8(x, back_x), hw_splat8(0));
    hw_f32x8 in_plane =
        hw_min8(hw_flat_side(x, y, flat->apex[0], flat->apex[1], flat->inverse_squares[0]),
                hw_flat_side(back_x, y, back_apex, flat->apex[1], flat->inverse_squares[1]));
    in_plane = hw_min8(in_plane, past_base * past_base + y * y);
    hw_i32x8 over = (y > 0) & (y * flat->apex[0] < x * flat->apex[1]) &
                    (y * back_apex < back_x * flat->apex[1]);
    return z * z + hw_select8(over, hw_splat8(0), in_plane);
}

#endif
