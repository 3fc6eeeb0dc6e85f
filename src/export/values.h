// Small conversions that the MJCF, URDF and USD exporters share.
#ifndef HW_EXPORT_VALUES_H
#define HW_EXPORT_VALUES_H

#include "base/file.h"
#include "base/text.h"
#include "scene/kinematics.h"

// Zeroes what rounding has left of a zero in a position, an axis or an angle.
static inline hw_vec3 hw_without_noise(hw_vec3 v) {
    const double noise = 1e-13;
    return hw_v3(fabs(v.x) < noise ? 0 : v.x, fabs(v.y) < noise ? 0 : v.y,
                 fabs(v.z) < noise ? 0 : v.z);
}

static inline bool hw_is_identity(hw_pose pose) {
    return hw_length(pose.pos) + hw_length(hw_v3(pose.quat.x, pose.quat.y, pose.quat.z)) < 1e-12;
}

// 0, 1 or 2.
static inline int hw_nearest_axis(hw_vec3 direction) {
    hw_vec3 size = hw_vec3_abs(direction);
    return size.x >= hw_max(size.y, size.z) ? 0 : size.y >= size.z ? 1 : 2;
}

// The last part of a prim path, and any other name whole.
static inline const char *hw_short_name(const char *name) {
    return name[0] == '/' ? hw_path_name(name) : name;
}

// A joint of several degrees names each for its kind and its nearest axis, as in "hip_rotX".
static inline const char *hw_dof_name(hw_arena *out, const hw_joint *joint, const hw_dof *dof) {
    return joint->dof_count == 1
               ? joint->name
               : hw_format(out, "%s_%s%c", joint->name, dof->angular ? "rot" : "trans",
                           'X' + hw_nearest_axis(dof->axis));
}

// The parent's frame of a link's one joint, moved to agree with the links' poses where the file's
// does not. A tree of bodies has no way to say that a joint starts apart.
static inline hw_pose hw_agreeing_parent_frame(const hw_entity *entity, const hw_link *link) {
    const hw_joint *joint = &entity->joints[link->first_joint];
    hw_pose child = hw_pose_mul(hw_pose_inverse(hw_link_world(entity, joint->parent)), link->world);
    return hw_pose_mul(hw_pose_mul(child, joint->child_frame),
                       hw_pose_inverse(hw_joint_motion(joint)));
}

// The most force that a drive gives in either direction.
static inline double hw_force_limit(const hw_drive *drive) {
    double limit = hw_max(-drive->force_range.low, drive->force_range.high);
    double control = hw_max(-drive->control_range.low, drive->control_range.high);
    return drive->type == HW_DRIVE_MOTOR ? hw_min(control * fabs(drive->gear), limit) : limit;
}

// The dynamic friction, or NaN. A material that gives only the static one leaves the other at 0.
static inline double hw_single_friction(hw_contact contact) {
    return contact.dynamic_friction > 0 || isnan(contact.static_friction) ? contact.dynamic_friction
                                                                          : contact.static_friction;
}

static inline bool hw_is_deformable(const hw_entity *entity) {
    return entity->body.tets || entity->body.particles;
}

static inline double hw_body_density(const hw_entity *entity) {
    return entity->body.density > 0 ? entity->body.density : HW_DEFAULT_DENSITY;
}

#endif
