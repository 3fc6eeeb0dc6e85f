// A manifold mesh, with or without borders, that edge collapses, splits and flips change in place.
// Half-edges are numbered as in topology.h, and the numbers of what is removed are not reused.
#ifndef HW_GEOMETRY_EDIT_H
#define HW_GEOMETRY_EDIT_H

#include "geometry/topology.h"

enum {
    HW_VERTEX_BORDER = 1,
    // Neither moves nor goes: the input was not manifold here, or something else is attached.
    HW_VERTEX_PINNED = 2,
};

typedef struct hw_edit_mesh {
    hw_arena *arena;
    bool avx2;
    size_t vertex_count, vertex_capacity;
    hw_vec3 *points;
    uint32_t *leaving; // A half-edge from each vertex. HW_NO_INDEX once the vertex has gone.
    uint8_t *flags;
    size_t edge_count, edge_capacity; // Of half-edges.
    uint32_t *tails;                  // HW_NO_INDEX once the triangle has gone.
    uint32_t *opposite;               // HW_NO_INDEX on a border.
    bool *creased;                    // The user's marks, which follow their edges.
    size_t triangle_count;            // Of those that remain.
    // The copies that hw_edit_begin made, and the vertex that each stands for.
    size_t first_copy, copy_count;
    const uint32_t *originals;
} hw_edit_mesh;

// Triangles keep their numbers, and so do vertices. A vertex with several fans gets a pinned copy
// for each.
hw_edit_mesh hw_edit_begin(hw_arena *arena, const hw_oriented *surface);
// The same after hw_orient. `pinned`, which may be NULL, marks more vertices to pin.
hw_edit_mesh hw_edit_begin_welded(hw_arena *arena, const hw_mesh *welded, const bool *pinned);
hw_edit_mesh hw_edit_copy(hw_arena *arena, const hw_edit_mesh *mesh);

// A copy without what has gone, in which the copies are vertices in their own right. `numbers`
// receives the new number of each vertex that remains.
hw_edit_mesh hw_edit_compact(hw_arena *arena, const hw_edit_mesh *mesh, uint32_t *numbers);

// Frees all vertices, and makes the copies vertices in their own right.
void hw_edit_unpin(hw_edit_mesh *mesh);

// The triangles that remain, with copies turned back into their originals. It borrows all of the
// vertices, also those that have gone.
hw_mesh hw_edit_result(hw_arena *out, const hw_edit_mesh *mesh);

// All vertices and triangles by their numbers, until the next split. Those that have gone are
// still there.
static inline hw_mesh hw_edit_view(const hw_edit_mesh *mesh) {
    return (hw_mesh){mesh->points, mesh->vertex_count, (const hw_triangle *)mesh->tails,
                     mesh->edge_count / 3};
}

static inline uint32_t hw_edit_head(const hw_edit_mesh *mesh, uint32_t h) {
    return mesh->tails[hw_next_edge(h)];
}
static inline uint32_t hw_edit_apex(const hw_edit_mesh *mesh, uint32_t h) {
    return mesh->tails[hw_previous_edge(h)];
}

// True of one half of each edge that remains.
static inline bool hw_edit_leads(const hw_edit_mesh *mesh, uint32_t h) {
    return (mesh->tails[h] != HW_NO_INDEX) & (h < mesh->opposite[h]);
}

enum { HW_MAX_FAN = 64 };

// The triangles around a vertex: triangle i has corners centre, ring[i] and ring[i + 1], and
// edges[i] runs from the centre to ring[i]. Off a border, ring[count] is ring[0].
typedef struct hw_fan {
    uint32_t centre, count;
    uint32_t edges[HW_MAX_FAN];
    uint32_t ring[HW_MAX_FAN + 8]; // With room to read eight at a time.
} hw_fan;

// Returns false for a vertex with more than HW_MAX_FAN triangles, which bounds the cost of an edit.
// The edges of its neighbours can still collapse, and so thin it out.
bool hw_edit_fan(const hw_edit_mesh *mesh, uint32_t vertex, hw_fan *fan);

// A half-edge with the fans of its ends.
typedef struct hw_collapse {
    uint32_t edge;
    hw_fan tail, head;
} hw_collapse;

// Whether joining the ends of `h` keeps the topology (the link condition of Dey and others, 1999).
// It does not look at pins.
bool hw_edit_plan_collapse(const hw_edit_mesh *mesh, uint32_t h, hw_collapse *plan);

// Twice the fan's area, as a vector.
hw_vec3 hw_fan_normal(const hw_edit_mesh *mesh, const hw_fan *fan);

// Whether moving the fan's centre to `position` turns no triangle to a cosine below `least_cosine`,
// which is positive. Triangles at the vertex `ignored` do not count.
bool hw_edit_keeps_facing(const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t ignored,
                          hw_vec3 position, double least_cosine);

// Moves the vertex `kept`, one of the ends, to `position`, and removes the other.
void hw_edit_collapse(hw_edit_mesh *mesh, const hw_collapse *plan, uint32_t kept, hw_vec3 position);

// Returns the new vertex. `h` then ends there.
uint32_t hw_edit_split(hw_edit_mesh *mesh, uint32_t h, hw_vec3 position);

// Joins the two apexes instead, unless `h` is on a border or they are already joined. Two
// that are pinned count as joined, as they may be in what is attached.
bool hw_edit_flip(hw_edit_mesh *mesh, uint32_t h);

// For hw_edit_cut_handle. The marks start as zero.
typedef struct hw_handle_search {
    size_t *marks; // By triangle, with room for those that cuts add.
    size_t last_mark;
    double widest; // The longest edge that a cut may follow.
} hw_handle_search;

// If `h` and two more edges go round a handle or through a tunnel, cuts the mesh there and closes
// each side with a triangle. The three vertices that it adds are copies of `sources`.
bool hw_edit_cut_handle(hw_edit_mesh *mesh, uint32_t h, hw_handle_search *search,
                        uint32_t sources[3]);

#endif
