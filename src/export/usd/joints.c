// Joints as UsdPhysics has them. What it lacks goes in the schemas of PhysX and MuJoCo.
#include "export/usd/usd.h"

static const char *const AXES[] = {"X", "Y", "Z"};
static const char *const D6_AXES[] = {"transX", "transY", "transZ", "rotX", "rotY", "rotZ"};

// A degree of freedom along one of the axes of the frames that are written.
typedef struct labelled_dof {
    const hw_dof *dof;
    int place;            // In D6_AXES.
    const char *instance; // Of its DriveAPI.
    double unit;          // Takes a position to USD's: degrees or metres, along the positive axis.
} labelled_dof;

// A joint the way round that its file had it, with frames turned to put its axes on theirs.
typedef struct usd_joint {
    size_t bodies[2];
    hw_pose frames[2];
    labelled_dof dofs[6];
    size_t dof_count;
} usd_joint;

// The rotation from X, Y and Z to axes that the joint's lie along.
static hw_quat axis_frame(const hw_joint *joint, double sign) {
    bool is_aligned = true;
    for (size_t i = 0; i < joint->dof_count; i++) {
        is_aligned &= hw_max_component(hw_scale(joint->dofs[i].axis, sign)) > 1 - 1e-12;
    }
    if (is_aligned || joint->type == HW_JOINT_FREE) {
        return hw_identity_quat();
    }
    hw_vec3 x = hw_scale(joint->dofs[0].axis, sign);
    for (size_t i = 1; i < joint->dof_count; i++) {
        hw_vec3 z = hw_cross(x, hw_scale(joint->dofs[i].axis, sign));
        if (hw_length(z) > 0.5) {
            z = hw_normalize(z);
            return hw_quat_from_mat3(hw_mat3_from_columns(x, hw_cross(z, x), z));
        }
    }
    return hw_quat_between(hw_v3(1, 0, 0), x);
}

static usd_joint label_joint(const hw_joint *joint) {
    int first = joint->reversed;
    double sign = joint->reversed ? -1 : 1;
    hw_pose turn = {.quat = axis_frame(joint, sign)};
    usd_joint result = {.dof_count = joint->type == HW_JOINT_FREE ? 0 : joint->dof_count};
    result.bodies[first] = joint->parent;
    result.frames[first] = hw_pose_mul(joint->parent_frame, turn);
    result.bodies[!first] = joint->child;
    result.frames[!first] = hw_pose_mul(joint->child_frame, turn);
    for (size_t i = 0; i < result.dof_count; i++) {
        const hw_dof *dof = &joint->dofs[i];
        hw_vec3 axis = hw_rotate(hw_quat_inverse(turn.quat), hw_scale(dof->axis, sign));
        int place = hw_nearest_axis(axis) + (dof->angular ? 3 : 0);
        const char *instance = result.dof_count > 1 ? D6_AXES[place]
                               : dof->angular       ? "angular"
                                                    : "linear";
        result.dofs[i] = (labelled_dof){
            dof, place, instance,
            copysign(dof->angular ? hw_degrees(1) : 1, hw_component(axis, place % 3))};
    }
    return result;
}

static const labelled_dof *dof_in_place(const usd_joint *joint, int place) {
    for (size_t i = 0; i < joint->dof_count; i++) {
        if (joint->dofs[i].place == place) {
            return &joint->dofs[i];
        }
    }
    return NULL;
}

static bool is_limited(const hw_dof *dof) {
    return isfinite(dof->limit.low) || isfinite(dof->limit.high);
}

static bool has_state(const hw_dof *dof) {
    return fabs(hw_dof_start(dof)) > 1e-6 || dof->velocity != 0 || !isnan(dof->requested_position);
}

// DriveAPI has no damping ratio, and of a motor only the force limit. MuJoCo's actuator has both.
static bool has_drive_api(const hw_drive *drive) {
    return drive->type != HW_DRIVE_NONE && drive->damping_ratio == 0;
}

static bool needs_actuator(const hw_drive *drive) {
    return drive->type == HW_DRIVE_MOTOR || drive->damping_ratio > 0;
}

static bool has_soft_limit(const hw_dof *dof) {
    return dof->soft_limit || dof->soft_limit_damping;
}

static double passive_damping(const hw_dof *dof) {
    return dof->soft_limit_damping ? 0 : dof->damping;
}

static double passive_stiffness(const hw_dof *dof) {
    return dof->soft_limit ? 0 : dof->stiffness;
}

static bool differ(double a, double b) {
    return a != b && !(fabs(a - b) < 1e-9 * fabs(a));
}

// Whether the values that a joint has for all of its degrees would be wrong for some.
static bool needs_axis_api(const usd_joint *joint) {
    const labelled_dof *first = joint->dofs;
    for (const labelled_dof *d = first + 1; d < first + joint->dof_count; d++) {
        if (differ(d->dof->armature, first->dof->armature) ||
            differ(d->dof->frictionloss, first->dof->frictionloss) ||
            differ(passive_damping(d->dof), passive_damping(first->dof)) ||
            differ(d->dof->max_velocity * fabs(d->unit),
                   first->dof->max_velocity * fabs(first->unit))) {
            return true;
        }
    }
    return false;
}

const char *hw_articulation_schemas(const hw_planned_prim *prim) {
    if (prim != prim->owner->root) {
        return "";
    }
    return prim->owner->entity.self_collision == HW_AUTO
               ? "PhysicsArticulationRootAPI"
               : "PhysicsArticulationRootAPI PhysxArticulationAPI";
}

void hw_put_self_collision(hw_usd_export *usd, const hw_entity *entity) {
    if (entity->self_collision != HW_AUTO) {
        hw_put_real(usd, "bool", "physxArticulation:enabledSelfCollisions",
                    entity->self_collision == HW_ON);
    }
}

static const char *list_schemas(hw_usd_export *usd, const hw_planned_prim *prim,
                                const usd_joint *joint, bool is_d6) {
    hw_text text = {.arena = usd->arena};
    hw_append(&text, hw_articulation_schemas(prim));
    for (int place = 0; is_d6 && place < 6; place++) {
        const labelled_dof *d = dof_in_place(joint, place);
        if (!d || is_limited(d->dof)) {
            hw_append_format(&text, " PhysicsLimitAPI:%s", D6_AXES[place]);
        }
    }
    for (const labelled_dof *d = joint->dofs; d < joint->dofs + joint->dof_count; d++) {
        const char *schemas[] = {has_drive_api(&d->dof->drive) ? "PhysicsDriveAPI" : NULL,
                                 has_state(d->dof) ? "PhysicsJointStateAPI" : NULL,
                                 has_soft_limit(d->dof) ? "PhysxLimitAPI" : NULL,
                                 needs_axis_api(joint) ? "PhysxJointAxisAPI" : NULL};
        for (size_t i = 0; i < HW_COUNT_OF(schemas); i++) {
            if (schemas[i]) {
                hw_append_format(&text, " %s:%s", schemas[i], d->instance);
            }
        }
    }
    const hw_mimic *mimic = prim->owner->follows[prim->index];
    if (mimic) {
        hw_append_format(&text, " PhysxMimicJointAPI:rot%s",
                         AXES[joint->dofs[mimic->follower.dof].place % 3]);
    }
    hw_append(&text, joint->dof_count > 0 ? " PhysxJointAPI" : "");
    return hw_text_string(&text);
}

static void put_of(hw_usd_export *usd, const char *prefix, const char *instance, const char *name,
                   double value) {
    hw_put_real(usd, "float", hw_format(usd->arena, "%s:%s:%s", prefix, instance, name), value);
}

static void put_if_positive(hw_usd_export *usd, const char *type, const char *name, double value) {
    if (value > 0 && isfinite(value)) {
        hw_put_real(usd, type, name, value);
    }
}

static void put_drive(hw_usd_export *usd, const labelled_dof *d) {
    const hw_drive *drive = &d->dof->drive;
    hw_put_token(usd, hw_format(usd->arena, "drive:%s:physics:type", d->instance), HW_USD_UNIFORM,
                 drive->type == HW_DRIVE_ACCELERATION ? "acceleration" : "force");

    put_of(usd, "drive", d->instance, "physics:stiffness", drive->kp / fabs(d->unit));
    put_of(usd, "drive", d->instance, "physics:damping", drive->kv / fabs(d->unit));
    put_of(usd, "drive", d->instance, "physics:targetPosition", drive->target * d->unit);
    put_of(usd, "drive", d->instance, "physics:targetVelocity", drive->target_velocity * d->unit);
    double force = hw_max(-drive->force_range.low, drive->force_range.high);
    if (isfinite(force)) {
        put_of(usd, "drive", d->instance, "physics:maxForce", force);
    }
}

static void put_dof(hw_usd_export *usd, const labelled_dof *d, bool is_d6) {
    const hw_dof *dof = d->dof;
    if (is_limited(dof)) {
        double a = dof->limit.low * d->unit, b = dof->limit.high * d->unit;
        const char *prefix = is_d6 ? hw_format(usd->arena, "limit:%s:", d->instance) : "";
        hw_put_real(usd, "float",
                    hw_format(usd->arena, "%sphysics:%s", prefix, is_d6 ? "low" : "lowerLimit"),
                    hw_min(a, b));
        hw_put_real(usd, "float",
                    hw_format(usd->arena, "%sphysics:%s", prefix, is_d6 ? "high" : "upperLimit"),
                    hw_max(a, b));
    }
    if (has_drive_api(&dof->drive)) {
        put_drive(usd, d);
    }
    if (has_state(dof)) {
        put_of(usd, "state", d->instance, "physics:position", hw_dof_start(dof) * d->unit);
        put_of(usd, "state", d->instance, "physics:velocity", dof->velocity * d->unit);
    }
    if (dof->soft_limit) {
        put_of(usd, "physxLimit", d->instance, "stiffness", dof->stiffness / fabs(d->unit));
    }
    if (dof->soft_limit_damping) {
        put_of(usd, "physxLimit", d->instance, "damping", dof->damping / fabs(d->unit));
    }
}

static void put_axis_value(hw_usd_export *usd, const labelled_dof *d, const char *name,
                           double value) {
    if (value > 0 && isfinite(value)) {
        put_of(usd, "physxJointAxis", d->instance, name, value);
    }
}

static void put_axis_values(hw_usd_export *usd, const labelled_dof *d) {
    const hw_dof *dof = d->dof;
    double friction = dof->friction_is_coefficient ? 0 : dof->frictionloss;
    put_axis_value(usd, d, "armature", dof->armature);
    put_axis_value(usd, d, "maxJointVelocity", dof->max_velocity * fabs(d->unit));
    put_axis_value(usd, d, "staticFrictionEffort", friction);
    put_axis_value(usd, d, "dynamicFrictionEffort", friction);
    put_axis_value(usd, d, "viscousFrictionCoefficient", passive_damping(dof) / fabs(d->unit));
}

static void put_shared_values(hw_usd_export *usd, const labelled_dof *d) {
    const hw_dof *dof = d->dof;
    put_if_positive(usd, "float", "physxJoint:armature", dof->armature);
    put_if_positive(usd, "float", "physxJoint:maxJointVelocity", dof->max_velocity * fabs(d->unit));
    put_if_positive(usd, "double", "mjc:frictionloss",
                    dof->friction_is_coefficient ? 0 : dof->frictionloss);
    put_if_positive(usd, "double", "mjc:damping", passive_damping(dof));
}

static void put_passive_values(hw_usd_export *usd, const char *name, const usd_joint *joint) {
    const labelled_dof *first = joint->dofs;
    bool by_axis = needs_axis_api(joint);
    double stiffness = passive_stiffness(first->dof);
    double rest = first->dof->spring_position * first->unit, coefficient = 0;
    for (const labelled_dof *d = first; d < first + joint->dof_count; d++) {
        if (by_axis) {
            put_axis_values(usd, d);
        }
        coefficient = d->dof->friction_is_coefficient ? d->dof->frictionloss : coefficient;
        if (differ(passive_stiffness(d->dof), stiffness) ||
            (stiffness > 0 && differ(d->dof->spring_position * d->unit, rest))) {
            hw_note_compromise(
                usd->files, name,
                "USD has one passive spring for all of a joint's axes; wrote the first");
        }
    }
    if (!by_axis) {
        put_shared_values(usd, first);
    }
    put_if_positive(usd, "float", "physxJoint:jointFriction", coefficient);
    if (stiffness > 0) {
        hw_put_real(usd, "double", "mjc:stiffness", stiffness);
        hw_put_real(usd, "double", "mjc:springref", rest);
    }
}

// PhysX holds follower + gearing * leader + offset at 0.
static void put_mimic(hw_usd_export *usd, const hw_planned_entity *owner, const usd_joint *joint,
                      const hw_mimic *mimic) {
    labelled_dof follower = joint->dofs[mimic->follower.dof];
    labelled_dof leader =
        label_joint(&owner->entity.joints[mimic->leader.joint]).dofs[mimic->leader.dof];
    const char *instance = D6_AXES[3 + follower.place % 3];
    hw_put_target(usd, hw_format(usd->arena, "physxMimicJoint:%s:referenceJoint", instance),
                  owner->joints[mimic->leader.joint]->path);
    hw_put_token(usd, hw_format(usd->arena, "physxMimicJoint:%s:referenceJointAxis", instance),
                 HW_USD_UNIFORM, D6_AXES[3 + leader.place % 3]);
    put_of(usd, "physxMimicJoint", instance, "gearing",
           -mimic->multiplier * follower.unit / leader.unit);
    put_of(usd, "physxMimicJoint", instance, "offset", -mimic->offset * follower.unit);
}

static void put_bodies(hw_usd_export *usd, const hw_planned_entity *owner, const usd_joint *joint) {
    for (int side = 0; side < 2; side++) {
        if (joint->bodies[side] != HW_NONE) {
            hw_put_target(usd, side ? "physics:body1" : "physics:body0",
                          owner->links[joint->bodies[side]]->path);
        }
        hw_put_vec3(usd, "point3f", side ? "physics:localPos1" : "physics:localPos0",
                    hw_without_noise(joint->frames[side].pos));
        hw_usd_write_attribute(&usd->writer, side ? "physics:localRot1" : "physics:localRot0", 0,
                               hw_usd_quat_value(usd->arena, "quatf", joint->frames[side].quat));
    }
}

static void put_if_finite(hw_usd_export *usd, const char *name, double value) {
    if (isfinite(value)) {
        hw_put_real(usd, "float", name, value);
    }
}

static void put_type_attributes(hw_usd_export *usd, const hw_joint *joint,
                                const usd_joint *labelled) {
    if (joint->type == HW_JOINT_REVOLUTE || joint->type == HW_JOINT_PRISMATIC) {
        hw_put_token(usd, "physics:axis", HW_USD_UNIFORM, AXES[labelled->dofs->place % 3]);
    } else if (joint->type == HW_JOINT_SPHERICAL) {
        hw_put_token(usd, "physics:axis", HW_USD_UNIFORM, AXES[hw_nearest_axis(joint->cone_axis)]);
        put_if_finite(usd, "physics:coneAngle0Limit", hw_degrees(joint->cone_limit[0]));
        put_if_finite(usd, "physics:coneAngle1Limit", hw_degrees(joint->cone_limit[1]));
    } else if (joint->type == HW_JOINT_DISTANCE) {
        put_if_positive(usd, "float", "physics:minDistance", joint->distance.low);
        put_if_finite(usd, "physics:maxDistance", joint->distance.high);
    }
    for (int place = 0; joint->type == HW_JOINT_D6 && place < 6; place++) {
        if (!dof_in_place(labelled, place)) { // A low above the high locks an axis.
            put_of(usd, "limit", D6_AXES[place], "physics:low", 1);
            put_of(usd, "limit", D6_AXES[place], "physics:high", -1);
        }
    }
}

void hw_write_usd_joint(hw_usd_export *usd, const hw_planned_prim *prim) {
    static const char *const TYPES[] = {"PhysicsFixedJoint",     "PhysicsRevoluteJoint",
                                        "PhysicsPrismaticJoint", "PhysicsSphericalJoint",
                                        "PhysicsJoint",          "PhysicsJoint",
                                        "PhysicsDistanceJoint"};
    const hw_joint *joint = prim->subject;
    const hw_planned_entity *owner = prim->owner;
    usd_joint labelled = label_joint(joint);
    bool is_d6 = joint->type == HW_JOINT_D6;
    hw_begin_planned(usd, prim, TYPES[joint->type], list_schemas(usd, prim, &labelled, is_d6));
    put_bodies(usd, owner, &labelled);
    put_type_attributes(usd, joint, &labelled);
    for (size_t i = 0; i < labelled.dof_count; i++) {
        put_dof(usd, &labelled.dofs[i], is_d6);
    }
    if (labelled.dof_count > 0) {
        put_passive_values(usd, joint->name, &labelled);
    }
    if (owner->follows[prim->index]) {
        put_mimic(usd, owner, &labelled, owner->follows[prim->index]);
    }
    if (joint->closes_loop) {
        hw_usd_write_attribute(&usd->writer, "physics:excludeFromArticulation", HW_USD_UNIFORM,
                               hw_usd_real_value(usd->arena, "bool", true));
    }
    if (joint->links_collide) {
        hw_put_real(usd, "bool", "physics:collisionEnabled", true);
    }
    put_if_finite(usd, "physics:breakForce", joint->break_force);
    put_if_finite(usd, "physics:breakTorque", joint->break_torque);
    if (prim == owner->root || (!owner->root && prim->index == 0)) {
        hw_put_self_collision(usd, &owner->entity);
    }
}

// Tendons and motors

static void put_range(hw_usd_export *usd, const char *name, hw_range range) {
    if (isfinite(range.low) || isfinite(range.high)) {
        hw_put_real(usd, "double", hw_format(usd->arena, "%s:min", name), range.low);
        hw_put_real(usd, "double", hw_format(usd->arena, "%s:max", name), range.high);
    }
}

static void put_doubles(hw_usd_export *usd, const char *name, const double *values, size_t count) {
    hw_usd_write_attribute(&usd->writer, name, 0, hw_usd_borrowed_value("double[]", values, count));
}

static void write_actuator(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_drive *drive = prim->subject;
    hw_begin_planned(usd, prim, "MjcActuator", "");
    hw_put_target(usd, "mjc:target", prim->related.items[0]);
    if (drive->type == HW_DRIVE_MOTOR) {
        put_doubles(usd, "mjc:gainPrm", &drive->gear, 1);
    } else {
        double damping = drive->damping_ratio > 0 ? drive->damping_ratio : -drive->kv;
        put_doubles(usd, "mjc:gainPrm", drive->kp > 0 ? &drive->kp : &drive->kv, 1);
        hw_put_token(usd, "mjc:biasType", HW_USD_UNIFORM, "affine");
        put_doubles(usd, "mjc:biasPrm", (double[]){0, -drive->kp, damping}, 3);
    }
    put_range(usd, "mjc:ctrlRange", drive->control_range);
    put_range(usd, "mjc:forceRange", drive->force_range);
}

static void write_tendon(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_tendon *tendon = prim->subject;
    hw_begin_planned(usd, prim, "MjcTendon", "");
    const char **joints = HW_ALLOC(usd->arena, const char *, tendon->term_count);
    double *coefficients = HW_ALLOC(usd->arena, double, tendon->term_count);
    for (size_t i = 0; i < tendon->term_count; i++) {
        joints[i] = prim->owner->joints[tendon->terms[i].dof.joint]->path;
        coefficients[i] = tendon->terms[i].coefficient;
    }
    hw_put_token(usd, "mjc:type", HW_USD_UNIFORM, "fixed");
    hw_usd_write_relationship(&usd->writer, "mjc:path", 0,
                              (hw_string_list){joints, tendon->term_count});
    put_doubles(usd, "mjc:path:coef", coefficients, tendon->term_count);
    put_range(usd, "mjc:range", tendon->limit);
    put_if_positive(usd, "double", "mjc:stiffness", tendon->stiffness);
    put_if_positive(usd, "double", "mjc:damping", tendon->damping);
    put_if_positive(usd, "double", "mjc:frictionloss", tendon->frictionloss);
    put_doubles(usd, "mjc:springlength", (double[]){tendon->rest_length, tendon->rest_length}, 2);
}

static void plan_actuator(hw_usd_export *usd, hw_planned_prim *home, const hw_planned_prim *target,
                          const hw_drive *drive) {
    hw_planned_prim *prim = hw_plan_prim(usd, hw_plan_group(usd, home, "Actuators"), target->name,
                                         write_actuator, drive);
    HW_PUSH(usd->arena, &prim->related, target->path);
}

// A position drive stays a DriveAPI, which every simulator reads. An actuator beside it would
// drive the joint twice.
static void note_lost_controls(hw_usd_export *usd, const hw_joint *joint) {
    for (size_t i = 0; i < joint->dof_count; i++) {
        const hw_drive *drive = &joint->dofs[i].drive;
        if (needs_actuator(drive)) {
            hw_note_compromise(
                usd->files, joint->name,
                "USD has no motor or damping ratio for one of a joint's several axes");
        } else if (isfinite(drive->control_range.low) || isfinite(drive->control_range.high)) {
            hw_note_compromise(usd->files, joint->name,
                               "DriveAPI has no control range; left it out");
        }
    }
}

void hw_plan_actuators(hw_usd_export *usd, const hw_planned_entity *planned,
                       hw_planned_prim *home) {
    const hw_entity *entity = &planned->entity;
    for (size_t i = 0; i < entity->joint_count; i++) {
        const hw_joint *joint = &entity->joints[i];
        if (joint->dof_count == 1 && needs_actuator(&joint->dofs->drive)) {
            plan_actuator(usd, home, planned->joints[i], &joint->dofs->drive);
        } else {
            note_lost_controls(usd, joint);
        }
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        const hw_tendon *tendon = &entity->tendons[i];
        hw_planned_prim *prim = hw_plan_prim(usd, hw_plan_group(usd, home, "Tendons"),
                                             hw_short_name(tendon->name), write_tendon, tendon);
        prim->owner = planned;
        if (tendon->drive.type != HW_DRIVE_NONE) {
            plan_actuator(usd, home, prim, &tendon->drive);
        }
    }
}
