// Tells a cabinet, a bin or a drawer from a shape that is merely concave.
#ifndef HW_DECOMPOSE_CONTAINER_H
#define HW_DECOMPOSE_CONTAINER_H

#include "process/decompose/space.h"

// Whether the solid has a cavity that is a quarter of its size or more, and is walled on five
// sides. `hull` is its convex hull.
bool hw_is_container(const hw_space *space, const hw_mesh *hull);

#endif
