// Whether two convex shapes overlap.
#ifndef HW_GEOMETRY_OVERLAP_H
#define HW_GEOMETRY_OVERLAP_H

#include "base/math.h"

// The hull of some points, grown by a radius: a polytope, or else a sphere or a capsule.
typedef struct hw_convex_shape {
    const hw_vec3 *points;
    size_t count;
    double radius;
} hw_convex_shape;

// False when they are apart or only touch, and true when no move shorter than `tolerance` (above 0)
// parts them. In between it may be either.
bool hw_convex_shapes_overlap(hw_convex_shape a, hw_convex_shape b, double tolerance);

#endif
