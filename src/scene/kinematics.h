// The tree of links, and how joints place them.
#ifndef HW_SCENE_KINEMATICS_H
#define HW_SCENE_KINEMATICS_H

#include "base/map.h"
#include "scene/scene.h"

// Turns links and joints in any order into the tree that hw_entity describes. It reads the joints'
// `parent` and `child` (either may be the world), `closes_loop` as a wish to be cut first, and the
// links' `fixed` as "static". It reorders both lists, reverses joints, and sets the links'
// `parent`, `first_joint`, `joint_count` and `fixed`, and the joints' `closes_loop`. Mimics and
// tendons follow their joints. A floating tree is rooted at `root`, or for HW_NONE at the first
// link that is no joint's child.
void hw_build_tree(hw_task *task, hw_entity *entity, size_t root);

// The child's joint frame within the parent's, at the positions of the joint's degrees of freedom.
hw_pose hw_joint_motion(const hw_joint *joint);

// The world pose of a link, or the identity for HW_NONE.
hw_pose hw_link_world(const hw_entity *entity, size_t link);

// Sets `world` of each link that has joints, from their frames and positions.
void hw_pose_links(hw_entity *entity);

// The reverse: sets the positions from `world`, as nearly as the joints allow.
void hw_derive_positions(hw_entity *entity);

// How far the child is from where a joint puts it: metres and radians.
typedef struct hw_joint_gap {
    double distance, angle;
} hw_joint_gap;

hw_joint_gap hw_measure_joint_gap(const hw_entity *entity, size_t index);

// The shapes that hw_transform_geom has made, so that geoms which need the same one share it.
typedef struct hw_shape_store {
    hw_arena *out, *scratch;
    hw_string_map shapes;
} hw_shape_store;

// Applies any transform to a geom, within its link. A primitive that would lose its shape becomes a
// mesh, and a mesh is copied only if it is sheared.
void hw_transform_geom(hw_shape_store *store, hw_geom *geom, hw_affine transform);

// Scales an entity about the world's origin at the same density, then moves it. Call it before
// building. An entity with moving joints takes only a uniform, positive scale.
void hw_place_entity(hw_arena *out, hw_entity *entity, hw_pose pose, hw_vec3 scale);

// Pins the floating roots to the world, or frees the roots that are static or welded to it.
void hw_set_entity_fixed(hw_entity *entity, bool fixed);

#endif
