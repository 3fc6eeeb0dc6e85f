// An entity made fit for MuJoCo, and the inertia that each of its joints feels.
#ifndef HW_EXPORT_MJCF_MECHANISM_H
#define HW_EXPORT_MJCF_MECHANISM_H

#include "export/model_files.h"

// One degree of freedom of the tree, at the starting pose.
typedef struct hw_axis {
    hw_vec3 direction, anchor; // In the child link's frame.
    double locked_inertia;     // With every other joint held.
    double free_inertia;       // With every other joint loose: the least that a force meets.
    double carried_mass;
    double bulk; // The most locked inertia that it could have, were the carried links turned across
                 // it.
} hw_axis;

typedef struct hw_mechanism {
    // A copy in which every link's inertia is valid, and free joints are floating roots. A loop
    // joint that constraints cannot express is a tree joint here: it moves a link of its own, added
    // after the others, which a new loop joint welds to the real child.
    hw_entity entity;
    hw_axis **axes;    // By joint, then degree of freedom. NULL for a joint outside the tree.
    size_t *weld_root; // From hw_find_weld_roots.
} hw_mechanism;

hw_mechanism hw_prepare_mechanism(hw_model_files *files, const hw_entity *original);

// Fills `axes`, for hw_prepare_mechanism.
void hw_measure_axes(hw_arena *out, hw_mechanism *mechanism);

#endif
