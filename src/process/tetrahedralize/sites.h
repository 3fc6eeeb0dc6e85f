// Sampling of a shape's surface: dense witnesses, and the well-spaced few that become vertices.
#ifndef HW_TETRAHEDRALIZE_SITES_H
#define HW_TETRAHEDRALIZE_SITES_H

#include "process/tetrahedralize/shape.h"

// Sites about `step` apart: corners first, then creases, then faces. Only the last may be buried.
hw_sites hw_scatter_sites(hw_arena *out, const hw_shape *shape, double step);

// Keeps one in `stride` of the sites on faces.
void hw_skip_face_sites(hw_sites *sites, size_t stride);

// Adds a site at each vertex of the input, since that is where bumps and spikes reach furthest.
void hw_add_vertex_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites);

// Of a site's two normals, the one that is nearer to `normal`.
static inline hw_vec3 hw_nearer_normal(const hw_site *site, hw_vec3 normal) {
    return site->normals[hw_dot(site->normals[1], normal) > hw_dot(site->normals[0], normal)];
}

// Whether two sites lie on opposite sides of a wall, which needs both however near they are.
bool hw_back_to_back(const hw_shape *shape, const hw_site *a, const hw_site *b);

// Takes each site, in order, that none taken before stands for, and keeps the exposed. Those taken
// are measured, and the others in `sites` receive the measures of the one that stands for them.
hw_sites hw_choose_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites);

#endif
