// Polygons to triangles.
#ifndef HW_GEOMETRY_TRIANGULATE_H
#define HW_GEOMETRY_TRIANGULATE_H

#include "base/task.h"

// Splits the polygon whose corner i is at points[indices[i]] into exactly count - 2 triangles with
// the polygon's winding. They hold corner numbers, from 0 to count - 1, so that the caller can look
// up any attribute of a corner. `count` is at least 3.
//
// A convex polygon becomes a fan from corner 0. A concave one, with or without bridges to holes, is
// covered exactly. One that is bent, crosses itself or has no area still gets triangles that share
// its outline, so a closed mesh stays closed.
void hw_triangulate(hw_task *task, const hw_vec3 *points, const uint32_t *indices, size_t count,
                    hw_triangle *triangles);

#endif
