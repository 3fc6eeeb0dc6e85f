// A hull that holds every one of some points, with few vertices.
#ifndef HW_DECOMPOSE_ENCLOSE_H
#define HW_DECOMPOSE_ENCLOSE_H

#include "geometry/hull.h"

// The points, whose size is about 1, are `margin` or more within the result. It is as near to their
// hull as `limits` asks and its 8 or more vertices allow.
hw_mesh hw_enclose_points(hw_arena *out, const hw_vec3 *points, size_t count, hw_hull_limits limits,
                          double margin);

#endif
