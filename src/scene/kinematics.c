#include "scene/kinematics.h"

// A joint's motion is a sequence of steps: one degree of freedom, or the three of a ball.
static size_t step_size(const hw_joint *joint, size_t dof) {
    bool has_ball = joint->type == HW_JOINT_SPHERICAL || joint->type == HW_JOINT_FREE;
    return has_ball && joint->dofs[dof].angular ? 3 : 1;
}

static hw_pose step_motion(const hw_dof *dofs, size_t size) {
    hw_vec3 sum = {0, 0, 0};
    for (size_t i = 0; i < size; i++) {
        sum = hw_add_scaled(sum, dofs[i].axis, dofs[i].position);
    }
    return dofs->angular
               ? (hw_pose){{0, 0, 0}, hw_quat_from_axis_angle(hw_normalize(sum), hw_length(sum))}
               : (hw_pose){sum, hw_identity_quat()};
}

static hw_pose motion_between(const hw_joint *joint, size_t begin, size_t end) {
    hw_pose motion = hw_identity_pose();
    for (size_t i = begin; i < end; i += step_size(joint, i)) {
        motion = hw_pose_mul(motion, step_motion(&joint->dofs[i], step_size(joint, i)));
    }
    return motion;
}

hw_pose hw_joint_motion(const hw_joint *joint) {
    return motion_between(joint, 0, joint->dof_count);
}

hw_pose hw_link_world(const hw_entity *entity, size_t link) {
    return link == HW_NONE ? hw_identity_pose() : entity->links[link].world;
}

// The joints that together place one link, or one joint that closes a loop.
typedef struct stack {
    hw_joint *joints;
    size_t count;
} stack;

static stack stack_of(const hw_entity *entity, size_t joint) {
    const hw_link *child = &entity->links[entity->joints[joint].child];
    return entity->joints[joint].closes_loop
               ? (stack){&entity->joints[joint], 1}
               : (stack){&entity->joints[child->first_joint], child->joint_count};
}

static hw_pose apply_joints(hw_pose child, const hw_joint *joints, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hw_pose frame = joints[i].child_frame;
        child = hw_pose_mul(hw_pose_mul(child, frame),
                            hw_pose_mul(hw_joint_motion(&joints[i]), hw_pose_inverse(frame)));
    }
    return child;
}

// The child's world pose after the first `count` joints of the stack.
static hw_pose pose_after(const hw_entity *entity, stack s, size_t count) {
    hw_pose frame = hw_pose_mul(hw_link_world(entity, s.joints->parent), s.joints->parent_frame);
    return apply_joints(hw_pose_mul(frame, hw_pose_inverse(s.joints->child_frame)), s.joints,
                        count);
}

// The motion that a joint must make to put the child where it is, given the others of its stack.
static hw_pose needed_motion(const hw_entity *entity, stack s, size_t index) {
    const hw_joint *joint = &s.joints[index];
    hw_pose later = apply_joints(hw_identity_pose(), joint + 1, s.count - index - 1);
    hw_pose from = hw_pose_mul(pose_after(entity, s, index), joint->child_frame);
    hw_pose to = hw_pose_mul(entity->links[joint->child].world, hw_pose_inverse(later));
    return hw_pose_mul(hw_pose_inverse(from), hw_pose_mul(to, joint->child_frame));
}

void hw_pose_links(hw_entity *entity) {
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        if (link->joint_count > 0) {
            link->world =
                pose_after(entity, stack_of(entity, link->first_joint), link->joint_count);
            link->world.quat = hw_quat_normalize(link->world.quat);
        }
    }
}

static hw_vec3 rotation_vector(hw_quat q) {
    hw_vec3 axis = hw_scale(hw_v3(q.x, q.y, q.z), q.w < 0 ? -1 : 1);
    return hw_scale(hw_normalize(axis), 2 * atan2(hw_length(axis), fabs(q.w)));
}

// Of the angles that differ by whole turns, the one nearest the present position within the limits.
static double nearest_turn(const hw_dof *dof, double angle) {
    double wanted = hw_clamp(dof->position, dof->limit.low, dof->limit.high);
    angle = wanted + remainder(angle - wanted, 2 * HW_PI);
    double other = angle + (angle > wanted ? -2 * HW_PI : 2 * HW_PI);
    const double slack = 1e-4;
    bool outside = angle < dof->limit.low - slack || angle > dof->limit.high + slack;
    return outside && other >= dof->limit.low && other <= dof->limit.high ? other : angle;
}

// Brings one step as near as it can to `motion`, and returns how far it moved.
static double fit_step(hw_dof *dofs, size_t size, hw_pose motion) {
    hw_quat q = motion.quat;
    double change = 0;
    for (hw_dof *dof = dofs; dof < dofs + size; dof++) {
        double position =
            !dof->angular ? hw_dot(motion.pos, dof->axis)
            : size == 3
                ? hw_dot(rotation_vector(q), dof->axis)
                : nearest_turn(dof, 2 * atan2(hw_dot(hw_v3(q.x, q.y, q.z), dof->axis), q.w));
        change += fabs(position - dof->position);
        dof->position = position;
    }
    return change;
}

static double fit_joint(hw_joint *joint, hw_pose motion) {
    double change = 0;
    for (size_t i = 0; i < joint->dof_count; i += step_size(joint, i)) {
        size_t size = step_size(joint, i);
        hw_pose before = hw_pose_inverse(motion_between(joint, 0, i));
        hw_pose after = hw_pose_inverse(motion_between(joint, i + size, joint->dof_count));
        change += fit_step(&joint->dofs[i], size, hw_pose_mul(before, hw_pose_mul(motion, after)));
    }
    return change;
}

// Coordinate descent, which is exact at once for a single hinge, slide or ball.
static void fit_stack(const hw_entity *entity, stack s) {
    enum { MAX_SWEEPS = 500 };
    const double settled = 1e-12;
    // Frames are single precision, and a pose that is meant to be zero should read as zero.
    const double noise = 1e-6;
    double change = INFINITY;
    for (int sweep = 0; sweep < MAX_SWEEPS && change > settled; sweep++) {
        change = 0;
        for (size_t i = 0; i < s.count; i++) {
            change += fit_joint(&s.joints[i], needed_motion(entity, s, i));
        }
    }
    for (hw_joint *joint = s.joints; joint < s.joints + s.count; joint++) {
        for (hw_dof *dof = joint->dofs; dof < joint->dofs + joint->dof_count; dof++) {
            dof->position = fabs(dof->position) < noise ? 0 : dof->position;
        }
    }
}

void hw_derive_positions(hw_entity *entity) {
    for (size_t i = 0; i < entity->joint_count; i += stack_of(entity, i).count) {
        fit_stack(entity, stack_of(entity, i));
    }
}

hw_joint_gap hw_measure_joint_gap(const hw_entity *entity, size_t index) {
    const hw_joint *joint = &entity->joints[index];
    stack s = stack_of(entity, index);
    hw_pose needed = needed_motion(entity, s, (size_t)(joint - s.joints));
    if (joint->type == HW_JOINT_DISTANCE) {
        double length = hw_length(needed.pos);
        return (hw_joint_gap){
            fabs(length - hw_clamp(length, joint->distance.low, joint->distance.high)), 0};
    }
    hw_pose rest = hw_pose_mul(hw_pose_inverse(hw_joint_motion(joint)), needed);
    return (hw_joint_gap){hw_length(rest.pos), hw_length(rotation_vector(rest.quat))};
}
