#include "export/mjcf/mechanism.h"

#include "export/valid_mass.h"

static const double NEAR_GIMBAL_LOCK = 1.4;       // Radians.
static const double GIMBAL_ARMATURE_SHARE = 0.01; // Of the child's inertia about the joint.

static bool pushes(const hw_dof *dof) {
    const hw_drive *drive = &dof->drive;
    bool driven = drive->type == HW_DRIVE_MOTOR ||
                  (drive->type != HW_DRIVE_NONE && (drive->kp > 0 || drive->kv > 0));
    return driven || (dof->stiffness > 0 && !dof->soft_limit);
}

// Which joints need a position of their own: something pushes on it or refers to it.
static bool *find_used_joints(hw_arena *arena, const hw_entity *entity) {
    bool *used = HW_ALLOC_ZERO(arena, bool, entity->joint_count);
    for (size_t i = 0; i < entity->joint_count; i++) {
        for (size_t k = 0; k < entity->joints[i].dof_count; k++) {
            used[i] |= pushes(&entity->joints[i].dofs[k]);
        }
    }
    for (size_t i = 0; i < entity->mimic_count; i++) {
        used[entity->mimics[i].follower.joint] = used[entity->mimics[i].leader.joint] = true;
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        for (size_t k = 0; k < entity->tendons[i].term_count; k++) {
            used[entity->tendons[i].terms[k].dof.joint] = true;
        }
    }
    return used;
}

// A free joint holds nothing, so its child may as well start a tree.
static void float_free_links(hw_entity *entity, const bool *used) {
    for (hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        if (link->joint_count == 1 && entity->joints[link->first_joint].type == HW_JOINT_FREE &&
            !used[link->first_joint]) {
            link->parent = HW_NONE;
            link->joint_count = 0;
            link->fixed = false;
        }
    }
}

static bool needs_own_link(const hw_joint *joint, bool used) {
    return joint->closes_loop &&
           (used || joint->type == HW_JOINT_PRISMATIC || joint->type == HW_JOINT_D6);
}

static void give_own_link(hw_model_files *files, hw_entity *entity, size_t index) {
    hw_joint *joint = &entity->joints[index];
    hw_link twin = hw_default_link(hw_format(files->arena, "%s_link", joint->name));
    const hw_link *child = &entity->links[joint->child];
    twin.parent = joint->parent;
    twin.first_joint = index;
    twin.joint_count = 1;
    twin.world = child->world;
    twin.inertial = child->inertial;
    twin.ignores_gravity = child->ignores_gravity;

    hw_joint weld = hw_default_joint(files->arena, hw_format(files->arena, "%s_weld", joint->name),
                                     HW_JOINT_FIXED);
    weld.parent = entity->link_count;
    weld.child = joint->child;
    weld.closes_loop = weld.links_collide = true;
    weld.parent_frame = weld.child_frame = joint->child_frame;
    joint->child = entity->link_count;
    joint->closes_loop = false;
    entity->links[entity->link_count++] = twin;
    entity->joints[entity->joint_count++] = weld;
    hw_note_compromise(files, joint->name,
                       "a loop joint that slides or is driven became a joint to an extra body, "
                       "which is welded to its child and shares its mass");
}

static void scale_mass(hw_inertial *inertial, double factor) {
    inertial->mass *= factor;
    for (int i = 0; i < 9; i++) {
        inertial->inertia[i / 3][i % 3] *= factor;
    }
}

// A link and its twins move as one, so that equal shares of its mass leave the motion as it was.
static void share_masses(hw_arena *arena, hw_entity *entity, const hw_entity *original) {
    size_t *twins = HW_ALLOC_ZERO(arena, size_t, entity->link_count);
    const hw_joint *end = entity->joints + entity->joint_count;
    for (const hw_joint *weld = entity->joints + original->joint_count; weld < end; weld++) {
        twins[weld->child]++;
    }
    for (const hw_joint *weld = entity->joints + original->joint_count; weld < end; weld++) {
        twins[weld->parent] = twins[weld->child];
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        scale_mass(&entity->links[i].inertial, 1 / (double)(1 + twins[i]));
    }
}

// Three hinges lose an axis when the middle one is at a right angle, and the mass matrix its
// inverse.
static void steady_gimbal(hw_model_files *files, const hw_entity *entity, hw_joint *joint) {
    hw_dof *hinges[3];
    size_t count = 0;
    if (joint->type != HW_JOINT_D6 || joint->closes_loop) {
        return;
    }
    joint->dofs = HW_COPY(files->arena, hw_dof, joint->dofs, joint->dof_count);
    for (size_t k = 0; k < joint->dof_count && count < 3; k++) {
        hinges[count] = &joint->dofs[k];
        count += joint->dofs[k].angular;
    }
    if (count < 3 || hw_max(-hinges[1]->limit.low, hinges[1]->limit.high) < NEAR_GIMBAL_LOCK) {
        return;
    }
    const hw_inertial *child = &entity->links[joint->child].inertial;
    double moment = child->inertia[0][0] +
                    child->mass * hw_distance_squared(child->centre, joint->child_frame.pos);
    for (size_t k = 0; k < 3; k++) {
        if (hinges[k]->armature < GIMBAL_ARMATURE_SHARE * moment) {
            hinges[k]->armature = GIMBAL_ARMATURE_SHARE * moment;
            hw_note_compromise(files, joint->name,
                               "added a little armature to three hinges that can line up");
        }
    }
}

hw_mechanism hw_prepare_mechanism(hw_model_files *files, const hw_entity *original) {
    hw_arena *arena = files->arena;
    hw_entity entity = *original;
    entity.links = HW_ALLOC(arena, hw_link, original->link_count + original->joint_count);
    entity.joints = HW_ALLOC(arena, hw_joint, 2 * original->joint_count);
    for (size_t i = 0; i < original->link_count; i++) {
        entity.links[i] = original->links[i];
    }
    const bool *used = find_used_joints(arena, original);
    for (size_t i = 0; i < original->joint_count; i++) {
        entity.joints[i] = original->joints[i];
        if (needs_own_link(&entity.joints[i], used[i])) {
            give_own_link(files, &entity, i);
        }
    }
    float_free_links(&entity, used);
    for (const hw_link *link = entity.links; link < entity.links + entity.link_count; link++) {
        if (link->joint_count == 1) {
            entity.joints[link->first_joint].parent_frame = hw_agreeing_parent_frame(&entity, link);
        }
    }
    share_masses(arena, &entity, original);

    hw_mechanism mechanism = {entity, .weld_root = hw_find_weld_roots(arena, &entity)};
    hw_make_masses_valid(files, &mechanism.entity);
    for (size_t i = 0; i < entity.joint_count; i++) {
        steady_gimbal(files, &entity, &entity.joints[i]);
    }
    hw_measure_axes(arena, &mechanism);
    return mechanism;
}
