// Puts a large mesh in an order that suits the processor's cache.
#ifndef HW_GEOMETRY_LOCALITY_H
#define HW_GEOMETRY_LOCALITY_H

#include "geometry/mesh.h"

// The same surface, with vertices and triangles that are near in space also near in memory. A mesh
// that is small, or in good order already, is borrowed.
hw_mesh hw_mesh_localised(hw_arena *out, const hw_mesh *mesh);

#endif
