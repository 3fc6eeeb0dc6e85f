#include "geometry/flat_triangle.h"

#include "base/parallel.h"

enum { BLOCK_SIZE = 8192 };

// A triangle lower than this, in the tree's frame, has no normal.
static const double LEAST_HEIGHT = 1e-12;

typedef struct job {
    const hw_bvh *bvh;
    hw_flat_triangle *flat;
} job;

static hw_flat_triangle flatten(const hw_bvh *bvh, size_t triangle) {
    hw_vec3 corners[3];
    hw_longest_side_first(&bvh->mesh, triangle, corners);
    hw_vec3 origin = hw_scale(hw_sub(corners[0], bvh->centre), bvh->scale);
    hw_vec3 base = hw_scale(hw_sub(corners[1], corners[0]), bvh->scale);
    hw_vec3 apex = hw_scale(hw_sub(corners[2], corners[0]), bvh->scale);
    hw_vec3 x = hw_length_squared(base) > 0 ? hw_normalize(base) : hw_unit_axis(0);
    hw_vec3 z = hw_cross(x, apex);
    z = hw_length(z) > LEAST_HEIGHT ? hw_normalize(z) : hw_perpendicular(x);
    hw_vec3 axes[3] = {x, hw_cross(z, x), z};
    hw_flat_triangle flat = {
        .base = (float)hw_dot(base, x),
        .apex = {(float)hw_dot(apex, x), (float)hw_dot(apex, axes[1])},
        .inverse_squares = {(float)(1 / hw_max(hw_length_squared(apex), 1e-30)),
                            (float)(1 / hw_max(hw_distance_squared(apex, base), 1e-30))}};
    for (int k = 0; k < 3; k++) {
        flat.origin[k] = (float)hw_component(origin, k);
        for (int row = 0; row < 3; row++) {
            flat.axes[row][k] = (float)hw_component(axes[row], k);
        }
    }
    return flat;
}

static void flatten_range(size_t begin, size_t end, void *user) {
    const job *work = user;
    for (size_t t = begin; t < end; t++) {
        work->flat[t] = flatten(work->bvh, t);
    }
}

const hw_flat_triangle *hw_flatten_triangles(hw_arena *out, const hw_bvh *bvh) {
    size_t count = bvh->mesh.triangle_count;
    job work = {bvh, HW_ALLOC(out, hw_flat_triangle, count)};
    hw_parallel_ranges(hw_arena_task(out), count, BLOCK_SIZE, flatten_range, &work);
    return work.flat;
}

typedef struct packet_search {
    const hw_flat_triangle *flat;
    hw_i32x8 nearest;
} packet_search;

HW_INLINE void try_triangle_body(uint32_t triangle, hw_packet *packet, void *user) {
    packet_search *search = user;
    hw_f32x8 squared = hw_flat_squared_distances(&search->flat[triangle], packet->position);
    hw_i32x8 nearer = squared < packet->limit;
    packet->limit = hw_min8(squared, packet->limit);
    search->nearest = (nearer & (int32_t)triangle) | (~nearer & search->nearest);
}
HW_KERNEL(try_triangle, (uint32_t triangle, hw_packet *packet, void *user),
          (triangle, packet, user))

void hw_find_nearest_triangles(const hw_bvh *bvh, const hw_flat_triangle *flat, hw_packet *packet,
                               hw_i32x8 *nearest) {
    hw_packet_fn *try_triangle = HW_DISPATCH(bvh->avx2, try_triangle);
    packet_search search = {flat, *nearest};
    for (int lane = 1; lane < 8; lane += 2) {
        try_triangle((uint32_t)(*nearest)[lane], packet, &search);
    }
    hw_bvh_visit_packet(bvh, packet, try_triangle, &search);
    *nearest = search.nearest;
}
