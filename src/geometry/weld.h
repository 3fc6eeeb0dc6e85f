// Merging of vertices that are at the same position.
#ifndef HW_GEOMETRY_WELD_H
#define HW_GEOMETRY_WELD_H

#include "geometry/mesh.h"
#include "hullwright/surface.h"

// A copy with one vertex for each position in use, and without the triangles that then repeat a
// vertex. Vertices and triangles keep their order. Fails if that leaves none of its triangles.
hw_mesh hw_weld(hw_arena *out, const hw_mesh *mesh);
// The same, but a mesh that needs no change is borrowed.
hw_mesh hw_welded(hw_arena *out, const hw_mesh *mesh);

// A step that survives a round trip through single precision, as a share of the longest side.
#define HW_PARTING 1e-5

// The reverse: moves vertices that share a position by about `step`, towards their own neighbours,
// so that no reader welds them. The error is the furthest that one moved.
hw_surface hw_part_twins(hw_arena *out, const hw_mesh *mesh, double step);

// A gap up to this share of the longest side is a crack, and not a feature.
#define HW_CRACK_WIDTH 1e-3

// Merges border vertices of a welded mesh that are within `width`, as where patches were
// tessellated apart. `rings` is from hw_edge_rings. Returns the furthest that a vertex moved: 0 if
// the mesh is as it was.
double hw_weld_cracks(hw_arena *out, hw_mesh *mesh, const uint32_t *rings, double width);

#endif
