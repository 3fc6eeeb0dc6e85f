// UsdPhysics joints: their bodies, frames and degrees of freedom.
#include <stdio.h>

#include "import/usd/importer.h"

static const struct {
    const char *name;
    hw_joint_type type;
} JOINT_SCHEMAS[] = {
    {"PhysicsRevoluteJoint", HW_JOINT_REVOLUTE},   {"PhysicsFixedJoint", HW_JOINT_FIXED},
    {"PhysicsPrismaticJoint", HW_JOINT_PRISMATIC}, {"PhysicsSphericalJoint", HW_JOINT_SPHERICAL},
    {"PhysicsDistanceJoint", HW_JOINT_DISTANCE},   {"PhysicsJoint", HW_JOINT_D6},
};

static const char *const D6_AXES[] = {"transX", "transY", "transZ", "rotX", "rotY", "rotZ"};

enum { NAME_SIZE = 64 };

bool hw_usd_is_joint(const hw_usd_prim *prim) {
    const char *type = prim->type_name;
    return hw_starts_with(type, "Phys") && strstr(type, "Joint");
}

// One side of a joint.
typedef struct joint_end {
    size_t body;   // HW_NONE for the world.
    hw_pose frame; // In the world.
    bool mirrored;
    const char *missing;          // A target that is not on the stage.
    const hw_usd_prim *left_body; // A rigid body that is not under the top prim.
} joint_end;

static hw_affine world_below(const hw_usd_importer *importer, const hw_usd_prim *prim,
                             const hw_usd_body *body) {
    if (body && prim == body->prim) {
        return body->world;
    }
    return prim->parent
               ? hw_usd_world_of(importer, prim, world_below(importer, prim->parent, body), NULL)
               : importer->stage_to_scene;
}

static void find_body(const hw_usd_importer *importer, const hw_usd_prim *target, joint_end *end) {
    for (const hw_usd_prim *prim = target; prim && end->body == HW_NONE && !end->left_body;
         prim = prim->parent) {
        end->body = hw_usd_noted(importer->notes[prim->index].body);
        if (end->body == HW_NONE && hw_usd_has_api(prim, "PhysicsRigidBodyAPI")) {
            end->left_body = prim;
        }
    }
}

static joint_end read_end(const hw_usd_importer *importer, const hw_usd_prim *prim, int side) {
    joint_end end = {.body = HW_NONE};
    hw_affine world = importer->stage_to_scene;
    hw_string_list targets =
        hw_usd_get_targets(importer->scratch, prim, side ? "physics:body1" : "physics:body0");
    if (targets.count > 0) {
        const hw_usd_prim *target = hw_usd_find_prim(importer->stage, targets.items[0]);
        if (!target || !target->active || target->specifier == HW_USD_OVER) {
            end.missing = targets.items[0];
            return end;
        }
        find_body(importer, target, &end);
        world = world_below(importer, target,
                            end.body == HW_NONE ? NULL : &importer->bodies.items[end.body]);
    }
    hw_vec3 scale,
        origin = hw_usd_vec3_or(importer->task, prim,
                                side ? "physics:localPos1" : "physics:localPos0", hw_v3(0, 0, 0));
    hw_affine_split(world, &end.frame, &scale);
    end.frame.pos = hw_affine_apply(world, origin);
    // A mirrored frame is made right-handed by reversing all three axes, which keeps the sense of
    // rotations about them. The split has already reversed X.
    end.mirrored = scale.x < 0;
    if (end.mirrored) {
        end.frame.quat = hw_quat_mul(end.frame.quat, (hw_quat){0, 1, 0, 0});
    }
    hw_quat turn =
        hw_usd_rotation(importer->task, prim, side ? "physics:localRot1" : "physics:localRot0");
    end.frame.quat = hw_quat_mul(end.frame.quat, turn);
    return end;
}

// Where only one side is mirrored, its frame can agree with the other's in just two axes or none.
// Of the ways to make it right-handed, this takes the nearest to the other frame.
static hw_quat unmirror_towards(hw_quat frame, hw_quat other) {
    static const hw_quat HALF_TURNS[] = {{0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
    hw_quat best = frame;
    for (size_t i = 0; i < HW_COUNT_OF(HALF_TURNS); i++) {
        hw_quat turned = hw_quat_mul(frame, HALF_TURNS[i]), back = hw_quat_inverse(other);
        best = fabs(hw_quat_mul(back, turned).w) > fabs(hw_quat_mul(back, best).w) ? turned : best;
    }
    return best;
}

static hw_pose frame_in_link(const hw_usd_importer *importer, const joint_end *end) {
    return end->body == HW_NONE
               ? end->frame
               : hw_pose_mul(hw_pose_inverse(importer->bodies.items[end->body].link.world),
                             end->frame);
}

static void set_frames(const hw_usd_importer *importer, joint_end ends[2], hw_joint *joint) {
    for (int side = 0; side < 2; side++) {
        joint_end *end = &ends[side];
        const joint_end *other = &ends[1 - side];
        if (end->mirrored && !other->mirrored) {
            end->frame.quat = unmirror_towards(end->frame.quat, other->frame.quat);
        }
        // A weld to the world holds the body where it is, as an articulation's root joint does.
        if (joint->type == HW_JOINT_FIXED && end->body == HW_NONE) {
            end->frame = other->frame;
        }
    }
    joint->parent = ends[0].body, joint->parent_frame = frame_in_link(importer, &ends[0]);
    joint->child = ends[1].body, joint->child_frame = frame_in_link(importer, &ends[1]);
    for (size_t i = 0; i < joint->dof_count && ends[0].mirrored && ends[1].mirrored; i++) {
        hw_dof *dof = &joint->dofs[i];
        dof->axis = dof->angular ? dof->axis : hw_sub(hw_v3(0, 0, 0), dof->axis);
    }
}

// In the stage's units. The axis is locked when low is above high.
static hw_range read_limit_api(hw_task *task, const hw_usd_prim *prim, const char *instance) {
    char name[NAME_SIZE];
    hw_range limit = hw_unbounded();
    snprintf(name, sizeof name, "PhysicsLimitAPI:%s", instance);
    if (hw_usd_has_api(prim, name)) {
        snprintf(name, sizeof name, "limit:%s:physics:low", instance);
        limit.low = hw_usd_real_or(task, prim, name, limit.low);
        snprintf(name, sizeof name, "limit:%s:physics:high", instance);
        limit.high = hw_usd_real_or(task, prim, name, limit.high);
    }
    return limit;
}

static void set_limit(const hw_usd_importer *importer, hw_dof *dof, hw_range limit) {
    double unit = hw_usd_position_unit(importer, dof);
    dof->limit =
        limit.low > limit.high ? (hw_range){0, 0} : (hw_range){limit.low * unit, limit.high * unit};
}

static void read_one_axis(const hw_usd_importer *importer, const hw_usd_prim *prim,
                          hw_joint *joint) {
    hw_dof *dof = joint->dofs;
    dof->axis = hw_unit_axis(hw_usd_axis_or(importer->scratch, prim, "physics:axis", 0));
    hw_range limit = {hw_usd_real_or(importer->task, prim, "physics:lowerLimit", -INFINITY),
                      hw_usd_real_or(importer->task, prim, "physics:upperLimit", INFINITY)};
    if (limit.low > limit.high) {
        hw_warn(importer->task, "%s: the lower limit is above the upper, which locks the joint",
                joint->name);
    }
    set_limit(importer, dof, limit);
    hw_usd_read_dof(importer, prim, joint->type, dof->angular ? "angular" : "linear", dof);
}

static void read_spherical(const hw_usd_importer *importer, const hw_usd_prim *prim,
                           hw_joint *joint) {
    hw_task *task = importer->task;
    joint->cone_axis = hw_unit_axis(hw_usd_axis_or(importer->scratch, prim, "physics:axis", 0));
    joint->cone_limit[0] =
        hw_usd_bound_or(task, prim, "physics:coneAngle0Limit", hw_radians(1), INFINITY);
    joint->cone_limit[1] =
        hw_usd_bound_or(task, prim, "physics:coneAngle1Limit", hw_radians(1), INFINITY);
    for (int i = 0; i < 3; i++) {
        hw_usd_read_dof(importer, prim, joint->type, D6_AXES[3 + i], &joint->dofs[i]);
    }
}

// The simplest type that has exactly these degrees of freedom.
static hw_joint_type classify_d6(const hw_joint *joint) {
    bool plain = true;
    for (size_t i = 0; i < joint->dof_count; i++) {
        const hw_dof *dof = &joint->dofs[i];
        plain &=
            isinf(dof->limit.low) && isinf(dof->limit.high) && dof->drive.type == HW_DRIVE_NONE;
    }
    if (joint->dof_count <= 1) {
        return joint->dof_count == 0  ? HW_JOINT_FIXED
               : joint->dofs->angular ? HW_JOINT_REVOLUTE
                                      : HW_JOINT_PRISMATIC;
    }
    if (plain && joint->dof_count == 3 && joint->dofs->angular) {
        return HW_JOINT_SPHERICAL;
    }
    return plain && joint->dof_count == HW_COUNT_OF(D6_AXES) ? HW_JOINT_FREE : HW_JOINT_D6;
}

static void read_d6(const hw_usd_importer *importer, const hw_usd_prim *prim, hw_joint *joint) {
    hw_dof dofs[HW_COUNT_OF(D6_AXES)];
    for (int i = 0; i < (int)HW_COUNT_OF(D6_AXES); i++) {
        hw_range limit = read_limit_api(importer->task, prim, D6_AXES[i]);
        if (limit.low <= limit.high) {
            hw_dof *dof = &dofs[joint->dof_count++];
            *dof = hw_default_dof(i >= 3, hw_unit_axis(i % 3));
            set_limit(importer, dof, limit);
            hw_usd_read_dof(importer, prim, HW_JOINT_D6, D6_AXES[i], dof);
        }
    }
    joint->dofs = HW_COPY(importer->out, hw_dof, dofs, joint->dof_count);
    joint->type = classify_d6(joint);

    hw_range distance = read_limit_api(importer->task, prim, "distance");
    if (isfinite(distance.high) && joint->type == HW_JOINT_FREE) {
        *joint = hw_default_joint(importer->out, joint->name, HW_JOINT_DISTANCE);
        joint->distance = (hw_range){hw_max(distance.low, 0) * importer->metres,
                                     distance.high * importer->metres};
    } else if (isfinite(distance.high)) {
        hw_warn(importer->task, "%s: a distance limit beside other limits is not imported",
                joint->name);
    }
}

static hw_joint read_motion(const hw_usd_importer *importer, hw_usd_pending source,
                            hw_joint_type type) {
    hw_task *task = importer->task;
    const hw_usd_prim *prim = source.prim;
    hw_joint joint = hw_default_joint(importer->out, source.name, type);
    if (type == HW_JOINT_REVOLUTE || type == HW_JOINT_PRISMATIC) {
        read_one_axis(importer, prim, &joint);
    } else if (type == HW_JOINT_SPHERICAL) {
        read_spherical(importer, prim, &joint);
    } else if (type == HW_JOINT_D6) {
        read_d6(importer, prim, &joint);
    } else if (type == HW_JOINT_DISTANCE) {
        joint.distance.low =
            hw_usd_bound_or(task, prim, "physics:minDistance", importer->metres, 0);
        joint.distance.high =
            hw_usd_bound_or(task, prim, "physics:maxDistance", importer->metres, INFINITY);
    }
    double force = importer->kilograms * importer->metres;
    joint.break_force = hw_usd_bound_or(task, prim, "physics:breakForce", force, INFINITY);
    joint.break_torque =
        hw_usd_bound_or(task, prim, "physics:breakTorque", force * importer->metres, INFINITY);
    joint.closes_loop |= hw_usd_bool_or(task, prim, "physics:excludeFromArticulation", false);
    joint.links_collide = hw_usd_bool_or(task, prim, "physics:collisionEnabled", false);
    return joint;
}

// Warns unless the joint is of another part of the stage than the one that is being loaded.
static bool ends_are_usable(const hw_usd_importer *importer, const char *name,
                            const joint_end ends[2]) {
    bool is_ours = ends[0].body != HW_NONE || ends[1].body != HW_NONE;
    const char *missing = ends[0].missing ? ends[0].missing : ends[1].missing;
    const hw_usd_prim *left_body = ends[0].left_body ? ends[0].left_body : ends[1].left_body;
    if (!is_ours && importer->top->parent) {
        return false;
    }
    if (missing) {
        hw_warn(importer->task, "%s: its body %s is not on the stage, so the joint is left out",
                name, missing);
    } else if (left_body) {
        hw_warn(importer->task, "%s: its body %s is not being loaded, so the joint is left out",
                name, hw_usd_path(importer, left_body));
    } else if (ends[0].body == ends[1].body) {
        hw_warn(importer->task, "%s: the joint does not connect two bodies, so it is left out",
                name);
    }
    return !missing && !left_body && ends[0].body != ends[1].body;
}

// Isaac Sim's older robots mean a fixed base by it.
static void warn_of_free_root(const hw_usd_importer *importer, const hw_usd_prim *prim,
                              const hw_joint *joint) {
    if (joint->type != HW_JOINT_FREE || (joint->parent != HW_NONE && joint->child != HW_NONE) ||
        importer->options->morph.fixed != HW_AUTO) {
        return;
    }
    while (prim && !hw_usd_has_api(prim, "PhysicsArticulationRootAPI")) {
        prim = prim->parent;
    }
    if (prim) {
        hw_warn(
            importer->task,
            "%s: this joint to the world locks no axis, so the base floats; set fixed to pin it",
            joint->name);
    }
}

void hw_usd_read_joint(hw_usd_importer *importer, hw_usd_pending source) {
    const hw_usd_prim *prim = source.prim;
    if (!hw_usd_bool_or(importer->task, prim, "physics:jointEnabled", true)) {
        return;
    }
    joint_end ends[2] = {read_end(importer, prim, 0), read_end(importer, prim, 1)};
    if (!ends_are_usable(importer, source.name, ends)) {
        return;
    }
    size_t schema = 0;
    while (!hw_equal(prim->type_name, JOINT_SCHEMAS[schema].name)) {
        if (++schema == HW_COUNT_OF(JOINT_SCHEMAS)) {
            hw_warn(importer->task, "%s: %s prims are not imported", source.name, prim->type_name);
            return;
        }
    }
    hw_joint joint = read_motion(importer, source, JOINT_SCHEMAS[schema].type);
    set_frames(importer, ends, &joint);
    warn_of_free_root(importer, prim, &joint);
    hw_switch self_collision = hw_usd_read_self_collision(importer->task, prim);
    for (int side = 0; side < 2; side++) {
        if (ends[side].body != HW_NONE) {
            hw_usd_body *body = &importer->bodies.items[ends[side].body];
            body->has_joint = true;
            body->self_collision =
                self_collision == HW_AUTO ? body->self_collision : self_collision;
        }
    }
    HW_PUSH(importer->scratch, &importer->joints, joint);
    importer->notes[prim->index].joint = (uint32_t)importer->joints.count;
}
