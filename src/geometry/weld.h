// Merging of vertices that are at the same position.
#ifndef HW_GEOMETRY_WELD_H
#define HW_GEOMETRY_WELD_H

#include "geometry/mesh.h"

// A copy with one vertex for each position in use, and without the triangles that then repeat a
// vertex. Vertices and triangles keep their order. Fails if that leaves none of its triangles.
hw_mesh hw_weld(hw_arena *out, const hw_mesh *mesh);

// The widest crack that is welded, as a share of the longest side.
#define HW_CRACK_WIDTH 1e-3

// Merges border vertices of a welded mesh that nearly coincide, as where patches were tessellated
// apart. `rings` is from hw_edge_rings. Returns whether it has replaced the mesh.
bool hw_weld_cracks(hw_arena *out, hw_mesh *mesh, const uint32_t *rings);

#endif
