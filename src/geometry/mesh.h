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

// Fails unless the mesh has triangles, indices in range, finite positions and some extent. Every
// stage may assume that its input has passed.
void hw_check_mesh(hw_task *task, const hw_mesh *mesh);

// Of the vertices that triangles use.
hw_box hw_mesh_bounds(const hw_mesh *mesh);
hw_box hw_point_bounds(const hw_vec3 *points, size_t count);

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

#endif
