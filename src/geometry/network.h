// Networks of segments that are joined at their ends, such as a mesh's sharp edges.
#ifndef HW_GEOMETRY_NETWORK_H
#define HW_GEOMETRY_NETWORK_H

#include "geometry/mesh.h"

// A segment is a triangle that repeats a vertex, so that a BVH can hold it.
static inline hw_triangle hw_segment(uint32_t a, uint32_t b) {
    return (hw_triangle){{a, b, b}};
}

// For each segment, the length of all those that are connected to it, and its own.
const double *hw_network_lengths(hw_arena *out, const hw_mesh *segments);

#endif
