// A box or a sphere around a mesh.
#ifndef HW_PROCESS_BOUND_H
#define HW_PROCESS_BOUND_H

#include "geometry/mesh.h"

typedef struct hw_bound {
    hw_pose pose;
    hw_vec3 half_size;   // Of a sphere, the radius three times.
    double error_metres; // The furthest that it reaches into empty space, among samples of it.
} hw_bound;

// The box is turned to fit. Neither is always the smallest possible.
hw_bound hw_compute_bounding_box(hw_task *task, const hw_mesh *mesh);
hw_bound hw_compute_bounding_sphere(hw_task *task, const hw_mesh *mesh);

#endif
