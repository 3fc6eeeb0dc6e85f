// Sampling of a shape's surface: dense witnesses, and the well-spaced few that become vertices.
#ifndef HW_TETRAHEDRALIZE_SITES_H
#define HW_TETRAHEDRALIZE_SITES_H

#include "process/tetrahedralize/shape.h"

// Exposed sites about `step` apart on every face and crease: corners first, then creases.
hw_sites hw_scatter_sites(hw_arena *out, const hw_shape *shape, double step);

// Adds a site at each vertex of the input, since that is where bumps and spikes reach furthest.
void hw_add_vertex_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites);

// Whether two sites lie on opposite sides of a wall, which needs both however near they are.
bool hw_back_to_back(const hw_shape *shape, const hw_site *a, const hw_site *b);

// Takes each site, in order, that none taken before stands for. Those taken are measured, and the
// others in `sites` receive the measures of the one that stands for them.
hw_sites hw_choose_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites);

// Clears `taken` for each site that is within the reach of an earlier one that faces the same way.
// Creases come before faces.
void hw_thin_sites(hw_task *task, const hw_sites *sites, const double *reaches, bool *taken);

#endif
