// Meshes with faults, and checks of a surface that share no code with the library's topology.
#ifndef TESTS_SOUPS_H
#define TESTS_SOUPS_H

#include "base/random.h"
#include "support.h"

hw_mesh soup_join(hw_arena *arena, hw_mesh a, hw_mesh b);
hw_mesh soup_reverse(hw_arena *arena, hw_mesh mesh);
hw_mesh soup_two_sided(hw_arena *arena, hw_mesh mesh);
// Without the triangles whose normal is `normal`.
hw_mesh soup_without_side(hw_arena *arena, hw_mesh mesh, hw_vec3 normal);
// Gives each triangle its own corners, each moved by up to `noise` along every axis.
hw_mesh soup_shatter(hw_arena *arena, hw_mesh mesh, double noise);
// Cuts each triangle into four, `times` over. The result is not welded.
hw_mesh soup_subdivide(hw_arena *arena, hw_mesh mesh, int times);
// The unit square in the XY plane, facing up.
hw_mesh soup_square(hw_arena *arena);
// The side of a cylinder around Z, from 0 to `height`.
hw_mesh soup_tube(hw_arena *arena, double radius, double height, uint32_t segments);
// Loose triangles and damaged boxes on a small lattice, so that much of it coincides.
hw_mesh soup_random(hw_arena *arena, hw_random *random);

// Once equal positions are merged, each edge is used once in each direction.
void assert_closed_surface(hw_arena *arena, const hw_mesh *mesh);
void assert_same_surface(const hw_mesh *a, const hw_mesh *b);
// The furthest that a random point of either mesh is from the other.
double sampled_hausdorff(hw_arena *arena, const hw_mesh *a, const hw_mesh *b);

#endif
