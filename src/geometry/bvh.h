// A bounding volume hierarchy with eight children to a node, over triangles or any boxes.
//
// Nodes hold floats and only cull; answers are computed in double precision. A tree never changes
// once built, so any number of threads may query it.
#ifndef HW_GEOMETRY_BVH_H
#define HW_GEOMETRY_BVH_H

#include "base/simd.h"
#include "geometry/mesh.h"

#define HW_NO_TRIANGLE UINT32_MAX

// A triangle's corners in their order, starting so that the first two are the furthest apart.
static inline void hw_longest_side_first(const hw_mesh *mesh, size_t triangle, hw_vec3 corners[3]) {
    hw_vec3 a = hw_corner(mesh, triangle, 0);
    hw_vec3 b = hw_corner(mesh, triangle, 1);
    hw_vec3 c = hw_corner(mesh, triangle, 2);
    hw_vec3 squares = {hw_distance_squared(a, b), hw_distance_squared(b, c),
                       hw_distance_squared(c, a)};
    double longest = hw_max_component(squares);
    int first = squares.x == longest ? 0 : squares.y == longest ? 1 : 2;
    for (int k = 0; k < 3; k++) {
        corners[k] = hw_corner(mesh, triangle, (first + k) % 3);
    }
}

typedef struct hw_bvh {
    hw_mesh mesh; // Borrowed. Empty in a tree over boxes.
    hw_box bounds;
    const struct hw_bvh_node *nodes;
    uint32_t root;
    hw_vec3 centre; // Nodes hold (position - centre) * scale.
    double scale;
    bool avx2;
} hw_bvh;

// Both accept a count of zero. Coordinates are finite.
hw_bvh hw_bvh_build(hw_arena *out, const hw_mesh *mesh);
hw_bvh hw_bvh_build_boxes(hw_arena *out, const hw_box *boxes, size_t count);

// Two trees for the price of one. `back` has the same mesh, but finds only the triangles after the
// first `front_count`, which is less than all.
hw_bvh hw_bvh_build_with_back(hw_arena *out, const hw_mesh *mesh, size_t front_count, hw_bvh *back);

// The indices of the points along a space-filling curve, so that neighbours are mostly close.
uint32_t *hw_spatial_order(hw_arena *out, const hw_vec3 *points, size_t count);

typedef struct hw_nearest {
    uint32_t triangle; // HW_NO_TRIANGLE when none is within the bound, which `distance` then is.
    double distance;
    hw_vec3 point;
} hw_nearest;

// The closest point of the mesh that is nearer than `bound`, which may be INFINITY. `hint` is a
// triangle to try first, such as the answer for a neighbouring point, or HW_NO_TRIANGLE.
hw_nearest hw_bvh_nearest(const hw_bvh *bvh, hw_vec3 point, double bound, uint32_t hint);

// Whether any triangle is nearer than `bound`. It stops at the first, and so is much faster than
// hw_bvh_nearest. `*hint` is tried first, and receives the triangle found.
bool hw_bvh_within(const hw_bvh *bvh, hw_vec3 point, double bound, uint32_t *hint);

// The points origin + t * direction, for t strictly between `near` and `far`. The direction need
// not have unit length, so a ray keeps its t under an instance's transform.
typedef struct hw_ray {
    hw_vec3 origin, direction;
    double near, far;
} hw_ray;

typedef struct hw_hit {
    uint32_t triangle; // HW_NO_TRIANGLE for a miss.
    double t;
    double u, v; // The barycentric weights of corners 1 and 2.
} hw_hit;

// The first hit, and whether there is any. Both sides of a triangle count, and no ray slips
// between two triangles that share an edge.
hw_hit hw_bvh_cast(const hw_bvh *bvh, hw_ray ray);
bool hw_bvh_blocked(const hw_bvh *bvh, hw_ray ray);

// The nearest `capacity` hits, in order, and their number. A ray through an edge hits both sides.
size_t hw_bvh_cast_all(const hw_bvh *bvh, hw_ray ray, hw_hit *hits, size_t capacity);

// The visits below serve both kinds of tree: `item` is the index of a triangle or a box. They may
// also offer an item whose box misses by a millionth of the tree's size. A long, slanted triangle
// has a box for each of several slices instead, and may be offered once for each.

// Offers each item whose box overlaps `box`, until `visit` returns false.
typedef bool hw_overlap_fn(uint32_t item, void *user);
void hw_bvh_visit_box(const hw_bvh *bvh, hw_box box, hw_overlap_fn *visit, void *user);

// Offers each item whose box is within `limit`, roughly nearest first, and returns the new limit:
// `limit` itself to carry on, less after a hit, or -INFINITY to stop. For a ray the limit starts as
// `ray.far`; for a point it is a squared distance.
typedef double hw_search_fn(uint32_t item, double limit, void *user);
void hw_bvh_visit_ray(const hw_bvh *bvh, hw_ray ray, hw_search_fn *visit, void *user);
void hw_bvh_visit_near(const hw_bvh *bvh, hw_vec3 point, double limit, hw_search_fn *visit,
                       void *user);

// Eight nearby points in the nodes' frame, each with a finite squared distance to search within.
typedef struct hw_packet {
    hw_f32x8 position[3];
    hw_f32x8 limit;
} hw_packet;

// Offers each item whose box is within the limit of any point. `visit` lowers the limits.
typedef void hw_packet_fn(uint32_t item, hw_packet *packet, void *user);
void hw_bvh_visit_packet(const hw_bvh *bvh, hw_packet *packet, hw_packet_fn *visit, void *user);

#endif
