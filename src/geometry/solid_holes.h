// The holes of an open surface, and triangles that would close them.
#ifndef HW_GEOMETRY_SOLID_HOLES_H
#define HW_GEOMETRY_SOLID_HOLES_H

#include "geometry/topology.h"

// Only this many holes, the largest, are compared with each other.
enum { HW_MAJOR_HOLES = 256 };

typedef struct hw_hole {
    hw_mesh cap; // On the surface's vertices, and facing the same way.
    uint32_t part;
    double area;
    hw_vec3 normal; // As long as the area seen along it.
    hw_box bounds;
} hw_hole;

typedef struct hw_holes {
    const hw_hole *items; // Largest first.
    size_t count;
} hw_holes;

// A hole may lie between parts, as a crack or a missing rim does. Those parts become one.
hw_holes hw_find_holes(hw_arena *out, const hw_oriented *surface, hw_parts *parts);

#endif
