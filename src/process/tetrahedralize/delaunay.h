// An incremental Delaunay tetrahedralisation (Bowyer and Watson), whose cells carry a label.
//
// Points are rounded to a fine lattice for the predicates alone, so a cell that is flat to within a
// millionth of the size may be inverted in their true coordinates.
#ifndef HW_TETRAHEDRALIZE_DELAUNAY_H
#define HW_TETRAHEDRALIZE_DELAUNAY_H

#include "geometry/predicates.h"
#include "geometry/topology.h"
#include "process/tetrahedralize/tet.h"

// The first vertices are the corners of a tetrahedron around all the others.
enum { HW_OUTER_VERTICES = 4 };

typedef enum hw_label { HW_UNUSED, HW_UNLABELLED, HW_INSIDE, HW_OUTSIDE } hw_label;

// Face 4 * c + k is the one opposite corner k of cell c.
typedef struct hw_cell {
    hw_tet tet;
    uint32_t across[4]; // The same face in the neighbouring cell, or HW_NO_INDEX.
    uint32_t visit;
    uint8_t label;
    // For the caller, and zero in a new cell: counts, and a bit for each face.
    uint8_t relabellings, passed, failed;
} hw_cell;

typedef struct hw_cavity_wall {
    hw_triangle triangle; // Faces away from the new point.
    uint32_t across;
} hw_cavity_wall;

typedef struct hw_delaunay_vertex {
    hw_exact_point rounded;
    uint32_t cell;
    uint32_t first_spoke; // Working memory of an insertion.
} hw_delaunay_vertex;

typedef struct hw_delaunay {
    hw_arena *arena;
    double quanta_per_unit;
    HW_ARRAY(hw_vec3) points;
    HW_ARRAY(hw_delaunay_vertex) vertices;
    HW_ARRAY(hw_cell) cells;
    HW_ARRAY(uint32_t) unused;
    // The insertion under way:
    uint32_t visit;
    HW_ARRAY(uint32_t) cavity;
    HW_ARRAY(hw_cavity_wall) walls;
    HW_ARRAY(struct hw_spoke) spokes;
} hw_delaunay;

// For points with no coordinate beyond `reach`.
hw_delaunay hw_delaunay_begin(hw_arena *arena, double reach);

// Finds `walls`, the faces that would be joined to `point`, starting from a cell near it. With
// `stay_inside`, only inside cells give way. Returns false if the point cannot be inserted.
bool hw_delaunay_dig(hw_delaunay *d, hw_vec3 point, uint32_t cell, bool stay_inside);

// Inserts the point that was just dug for, and gives the new cells a label.
void hw_delaunay_commit(hw_delaunay *d, hw_vec3 point, hw_label label);

// For a face of an inside cell.
static inline bool hw_is_boundary(const hw_delaunay *d, uint32_t across) {
    return d->cells.items[across / 4].label != HW_INSIDE;
}

// The faces between inside cells and others, on all of the points. `faces`, unless it is NULL,
// receives their numbers.
hw_mesh hw_delaunay_boundary(hw_arena *out, const hw_delaunay *d, const uint32_t **faces);

#endif
