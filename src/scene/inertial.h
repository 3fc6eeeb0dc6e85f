// Mass properties of links, from what is authored and what their geoms weigh.
#ifndef HW_SCENE_INERTIAL_H
#define HW_SCENE_INERTIAL_H

#include "scene/scene.h"

hw_mat3 hw_inertia_tensor(const hw_inertial *inertial);
hw_inertial hw_make_inertial(double mass, hw_vec3 centre, hw_mat3 tensor);

// The tensor with these principal moments along these axes.
hw_mat3 hw_tensor_from_principal(hw_vec3 moments, hw_quat axes);

// The same material after a transform, which changes its mass as it does its volume.
hw_inertial hw_transform_inertial(const hw_inertial *inertial, hw_affine transform);

// Whether a real body could have it: positive moments, none larger than the other two together.
bool hw_inertia_is_possible(hw_mat3 tensor);

// Whether what its geoms weigh has any say in the link's mass properties.
bool hw_link_needs_weighing(const hw_link *link);

// Sets each link's `inertial` by the rules of UsdPhysics: the link's authored values win, then its
// geoms', then their densities. A mesh geom weighs what its `collider->solid` does. A link with
// nothing to weigh is massless when it is welded to another or static, and else weighs the
// entity's `mass_unit`.
void hw_resolve_masses(hw_entity *entity);

#endif
