// Merging of vertices that are at the same position.
#ifndef HW_GEOMETRY_WELD_H
#define HW_GEOMETRY_WELD_H

#include "geometry/mesh.h"

// A copy with one vertex for each position in use, and without the triangles that then repeat a
// vertex. Vertices and triangles keep their order.
hw_mesh hw_weld(hw_arena *out, const hw_mesh *mesh);

#endif
