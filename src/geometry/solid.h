// The one answer to "what is inside this triangle soup".
#ifndef HW_GEOMETRY_SOLID_H
#define HW_GEOMETRY_SOLID_H

#include "geometry/mesh.h"

// A soup, welded by position and without collapsed or repeated triangles. Only vertices on cracks
// may have moved. The triangles of `mesh` are three ranges, in this order: caps, walls, sheets.
//
// Caps and walls together have no boundary, and face outwards (into a cavity, around one). Parts
// may overlap or cross themselves: a point is inside where their winding number is not zero.
typedef struct hw_solid {
    hw_mesh mesh;
    size_t cap_count;    // New triangles, which close holes.
    size_t wall_count;   // Input triangles that bound the solid.
    size_t sheet_count;  // Input triangles with no thickness: a floor quad, a single-walled bin.
    size_t part_count;   // Connected pieces among the walls.
    size_t cavity_count; // Those of them that face inwards.
    // The input, once welded, faced outwards and had two triangles at every edge. The walls are
    // then its triangles in their order. Its parts may still overlap.
    bool was_clean;
    double crack_width; // The furthest that a vertex moved.
    hw_box bounds;
} hw_solid;

// The solid borrows those of the mesh's arrays that need no change.
hw_solid hw_make_solid(hw_arena *out, const hw_mesh *mesh);
// The same, but a large mesh in a random order is sorted, which speeds up every later pass.
hw_solid hw_make_solid_in_any_order(hw_arena *out, const hw_mesh *mesh);

// Views of the ranges. Each has all of the vertices, and may have no triangles.
static inline hw_mesh hw_solid_range(const hw_solid *solid, size_t first, size_t count) {
    return hw_mesh_range(&solid->mesh, first, count);
}
// Caps and walls: what encloses the inside.
static inline hw_mesh hw_solid_boundary(const hw_solid *solid) {
    return hw_solid_range(solid, 0, solid->cap_count + solid->wall_count);
}
// Walls and sheets: the input's own surface.
static inline hw_mesh hw_solid_original(const hw_solid *solid) {
    return hw_solid_range(solid, solid->cap_count, solid->wall_count + solid->sheet_count);
}
static inline hw_mesh hw_solid_sheets(const hw_solid *solid) {
    return hw_solid_range(solid, solid->cap_count + solid->wall_count, solid->sheet_count);
}

// Node (x, y, z) is at origin + cell_size * (x, y, z), and has index
// (x * size[1] + y) * size[2] + z.
typedef struct hw_lattice {
    hw_vec3 origin;
    double cell_size;
    size_t size[3];
} hw_lattice;

// For each node, 1 if it is inside and else 0. Sheets have no inside, and a node on the surface
// may get either answer. The lattice need not cover the solid.
uint8_t *hw_solid_inside_lattice(hw_arena *out, const hw_solid *solid, const hw_lattice *lattice);

// The same for any points. Each call passes over all triangles, so give it many points.
uint8_t *hw_solid_inside_points(hw_arena *out, const hw_solid *solid, const hw_vec3 *points,
                                size_t count);

// Integrals over a body of unit density.
typedef struct hw_moments {
    double volume;
    hw_vec3 centroid;
    hw_mat3 covariance; // The integral of (p - centroid)(p - centroid)^T over the volume.
} hw_moments;

// Exact where no parts overlap. An overlap counts once, and a sheet as a shell of the given
// thickness.
hw_moments hw_solid_moments(hw_task *task, const hw_solid *solid, double shell_thickness);

// The thickness of sheets: `option` (the value of `shell_thickness`), or its default when NaN.
double hw_shell_thickness(const hw_solid *solid, double option);

#endif
