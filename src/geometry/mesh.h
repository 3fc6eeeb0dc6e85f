// Measures and simple copies of triangle meshes.
#ifndef HW_GEOMETRY_MESH_H
#define HW_GEOMETRY_MESH_H

#include "base/arena.h"
#include "base/math.h"

static inline hw_vec3 hw_corner(const hw_mesh *mesh, size_t triangle, int corner) {
    return mesh->vertices[mesh->triangles[triangle].v[corner]];
}

// Its length is twice the triangle's area.
static inline hw_vec3 hw_face_normal(const hw_mesh *mesh, size_t triangle) {
    return hw_triangle_normal(hw_corner(mesh, triangle, 0), hw_corner(mesh, triangle, 1),
                              hw_corner(mesh, triangle, 2));
}

static inline hw_triangle hw_reversed(hw_triangle t) {
    return (hw_triangle){{t.v[0], t.v[2], t.v[1]}};
}

static inline hw_triangle hw_renumbered(hw_triangle t, const uint32_t *numbers) {
    return (hw_triangle){{numbers[t.v[0]], numbers[t.v[1]], numbers[t.v[2]]}};
}

// A view of some of the triangles, with all of the vertices.
static inline hw_mesh hw_mesh_range(const hw_mesh *mesh, size_t first, size_t count) {
    return (hw_mesh){mesh->vertices, mesh->vertex_count, mesh->triangles + first, count};
}

// Fails unless the mesh has triangles, indices in range, finite positions and some extent. Every
// stage may assume that its input has passed.
void hw_check_mesh(hw_task *task, const hw_mesh *mesh);

// Of the vertices that triangles use.
hw_box hw_mesh_bounds(const hw_mesh *mesh);
hw_box hw_point_bounds(const hw_vec3 *points, size_t count);
// The same, for what may be millions.
hw_box hw_parallel_mesh_bounds(hw_task *task, const hw_mesh *mesh);
hw_box hw_parallel_point_bounds(hw_task *task, const hw_vec3 *points, size_t count);

// The columns are the directions in which the points spread, widest first.
hw_mat3 hw_principal_axes(const hw_vec3 *points, size_t count);

double hw_mesh_area(const hw_mesh *mesh);
// Signed, and meaningful for a closed mesh.
double hw_mesh_volume(const hw_mesh *mesh);

hw_mesh hw_mesh_copy(hw_arena *out, const hw_mesh *mesh);
// A mirroring transform also reverses the triangles, so that they still face outwards.
hw_mesh hw_mesh_transform(hw_arena *out, const hw_mesh *mesh, hw_affine transform);
hw_mesh hw_mesh_concatenate(hw_arena *out, const hw_mesh *meshes, size_t count);
// A copy without the vertices that no triangle uses.
hw_mesh hw_mesh_compact(hw_arena *out, const hw_mesh *mesh);

// As hw_mesh_transform and hw_mesh_compact, but the arrays that stay the same are borrowed.
hw_mesh hw_mesh_moved(hw_arena *out, const hw_mesh *mesh, hw_affine transform);
hw_mesh hw_mesh_trimmed(hw_arena *out, const hw_mesh *mesh);

#endif
