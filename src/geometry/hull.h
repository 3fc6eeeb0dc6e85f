// The convex hull of points in space.
#ifndef HW_GEOMETRY_HULL_H
#define HW_GEOMETRY_HULL_H

#include "geometry/mesh.h"

// A closed mesh on the given points, convex to within a millionth of its size. It has no
// triangles when the points lie in a plane.
hw_mesh hw_convex_hull(hw_arena *out, const hw_vec3 *points, size_t count);

// A hull that a simulator accepts, for any points: at least `min_thickness` (above 0) thick, and
// with at most `max_vertices` (4 or more), which are then the ones that matter most.
hw_mesh hw_solid_hull(hw_arena *out, const hw_vec3 *points, size_t count, size_t max_vertices,
                      double min_thickness);

#endif
