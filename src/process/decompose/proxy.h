// A light likeness of a very fine mesh, for the search to cut up in its place.
#ifndef HW_DECOMPOSE_PROXY_H
#define HW_DECOMPOSE_PROXY_H

#include "geometry/mesh.h"
#include "hullwright/surface.h"

// Keeps one vertex in each cell of a grid. The error is the furthest that a vertex moved. The mesh
// spans fewer than a million cells.
hw_surface hw_cluster_vertices(hw_arena *out, const hw_mesh *mesh, double cell_size);

#endif
