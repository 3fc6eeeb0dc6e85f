// The hull of millions of points.
#ifndef HW_GEOMETRY_LARGE_HULL_H
#define HW_GEOMETRY_LARGE_HULL_H

#include "geometry/hull.h"

// As hw_fit_hull, which it is for a small input. A large one is first thinned, on all threads.
hw_fitted_hull hw_fit_large_hull(hw_arena *out, const hw_vec3 *points, size_t count,
                                 hw_hull_limits limits);

#endif
