// What becomes of one collision mesh. docs/meshes.md gives the rules.
#ifndef HW_PIPELINE_COLLIDER_H
#define HW_PIPELINE_COLLIDER_H

#include "hullwright/options.h"
#include "scene/scene.h"

typedef struct hw_collider_request {
    const hw_options *options;
    hw_approximation approximation;
    bool on_robot;
    bool weighs; // Without it, the collider's `solid` may be left zero.
} hw_collider_request;

typedef struct hw_processed_mesh {
    hw_collider collider; // First, so that a geom's collider leads back here.
    // On a bounding route, the primitive that takes the mesh's place, in the mesh's frame.
    hw_pose bound_pose;
    hw_vec3 bound_size;
} hw_processed_mesh;

// The mesh has its final scale, and has passed hw_check_mesh.
hw_processed_mesh hw_process_collision_mesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                            const hw_collider_request *request);

// The repaired solid, at density 1.
hw_inertial hw_weigh_mesh(hw_task *task, const hw_mesh *mesh, const hw_options *options);

#endif
