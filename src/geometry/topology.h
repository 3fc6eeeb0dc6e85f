// How the triangles of a welded mesh join.
//
// Half-edge 3 * t + k runs from corner k of triangle t, its tail, to the next corner, its head.
#ifndef HW_GEOMETRY_TOPOLOGY_H
#define HW_GEOMETRY_TOPOLOGY_H

#include "geometry/mesh.h"

// No vertex, half-edge or part.
#define HW_NO_INDEX UINT32_MAX

static inline uint32_t hw_next_edge(uint32_t h) {
    return h % 3 == 2 ? h - 2 : h + 1;
}
static inline uint32_t hw_previous_edge(uint32_t h) {
    return h % 3 == 0 ? h + 2 : h - 1;
}
static inline uint32_t hw_tail(const hw_mesh *mesh, uint32_t h) {
    return ((const uint32_t *)mesh->triangles)[h];
}
static inline uint32_t hw_head(const hw_mesh *mesh, uint32_t h) {
    return hw_tail(mesh, hw_next_edge(h));
}
// The corner that is not on the half-edge.
static inline uint32_t hw_apex(const hw_mesh *mesh, uint32_t h) {
    return hw_tail(mesh, hw_previous_edge(h));
}

static inline bool hw_repeats_vertex(hw_triangle t) {
    return t.v[0] == t.v[1] || t.v[1] == t.v[2] || t.v[2] == t.v[0];
}

// An array filled with HW_NO_INDEX.
uint32_t *hw_alloc_indices(hw_arena *out, size_t count);

// Disjoint sets of the numbers below `count`. The least member of a set names it, and each number
// points to itself or to a lesser member. Threads may find and unite at once.
uint32_t *hw_alloc_sets(hw_arena *out, size_t count);
uint32_t hw_find_set(uint32_t *sets, uint32_t member);
void hw_unite_sets(uint32_t *sets, uint32_t a, uint32_t b);

// Links the half-edges between each pair of vertices into a cycle, and gives each one's successor.
// A half-edge on a border is its own.
uint32_t *hw_edge_rings(hw_arena *out, const hw_mesh *mesh);

static inline bool hw_has_two_faces(const uint32_t *rings, uint32_t h) {
    return rings[h] != h && rings[rings[h]] == h;
}

// Every edge has two triangles, which agree and are not each other's back, and the triangles around
// each vertex are one fan.
bool hw_is_closed_manifold(hw_task *task, const hw_mesh *mesh, const uint32_t *rings);

// For each half-edge, the one that runs against it in the neighbouring triangle, or HW_NO_INDEX.
// Where more than two triangles meet, those that enclose a wedge of solid are neighbours. A
// triangle marked in `two_sided`, which may be NULL, encloses none.
uint32_t *hw_pair_edges(hw_arena *out, const hw_mesh *mesh, const uint32_t *rings,
                        const bool *two_sided);

// In order, the half-edges that are alone in their rings, and those that have no opposite.
typedef HW_ARRAY(uint32_t) hw_edge_list;
hw_edge_list hw_lone_edges(hw_arena *out, const uint32_t *rings, size_t triangle_count);
hw_edge_list hw_unpaired_edges(hw_arena *out, const uint32_t *opposite, size_t triangle_count);

// Sets of triangles that are joined through their edges, numbered in order of appearance.
typedef struct hw_parts {
    uint32_t *of_triangle;
    size_t count;
} hw_parts;

hw_parts hw_find_parts(hw_arena *out, const uint32_t *opposite, size_t triangle_count);

// Gives each further fan of triangles around a vertex a copy of the vertex, after the mesh's own.
// Half-edges keep their numbers.
hw_mesh hw_split_fans(hw_arena *out, const hw_mesh *mesh, const uint32_t *opposite);

// A welded mesh in which no triangle is repeated, and neighbours face the same way where they can.
typedef struct hw_oriented {
    hw_mesh mesh;
    const uint32_t *opposite; // As from hw_pair_edges.
    const bool *two_sided;    // The triangle was given facing both ways.
    bool was_closed;          // Nothing was changed, and every edge has two triangles.
    double crack_width;       // The furthest that a vertex moved.
} hw_oriented;

// Welds cracks, unless `widest_crack` is 0. Where neighbours disagree, the way that most of their
// area faces wins.
hw_oriented hw_orient(hw_arena *out, const hw_mesh *welded, double widest_crack);

#endif
