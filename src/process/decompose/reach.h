// How far a convex hull reaches into empty space.
#ifndef HW_DECOMPOSE_REACH_H
#define HW_DECOMPOSE_REACH_H

#include "process/decompose/space.h"

// True only when no point of the hull is deeper than `limit`, the threshold of the space.
bool hw_hull_fits(const hw_space *space, const hw_mesh *hull, double limit);

// The depth of the hull's deepest point, to within 5% or 0.006, or `known` if that is more.
double hw_hull_reach(const hw_space *space, const hw_mesh *hull, double known);

// A plane through the hull's deepest point, facing the surface that is nearest there. Its normal is
// zero if no point is deeper than `known`.
hw_plane hw_plane_at_deepest(const hw_space *space, const hw_mesh *hull, double known);

// A quick lower bound on the same, which sees no depth of less than a cell.
double hw_hull_depth_sampled(const hw_space *space, const hw_mesh *hull, double known);

#endif
