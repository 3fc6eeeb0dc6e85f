// The drive, state and passive values of one degree of freedom, from UsdPhysics and from the
// schemas of PhysX, MuJoCo and Newton.
#include "import/usd/importer.h"

typedef struct dof_reader {
    const hw_usd_importer *importer;
    const hw_usd_prim *prim;
    const char *instance;
    char name[64];
    // In SI, one unit of a position, of an effort, and of a position that is in radians.
    double position_unit, effort_unit, plain_unit;
} dof_reader;

// `prefix`, the instance and `suffix`. It holds until the next call.
static const char *name_of(dof_reader *r, const char *prefix, const char *suffix) {
    stpcpy(stpcpy(stpcpy(r->name, prefix), r->instance), suffix);
    return r->name;
}

static double real_or(const dof_reader *r, const char *name, double fallback) {
    return hw_usd_real_or(r->importer->task, r->prim, name, fallback);
}

// A gain of infinity asks for as stiff a drive as can be had, which exporters then bound.
static double finite_or_zero(const dof_reader *r, const char *name) {
    return hw_clamp(real_or(r, name, 0), -HW_USD_HUGE, HW_USD_HUGE);
}

static void read_drive(dof_reader *r, hw_dof *dof) {
    if (!hw_usd_has_api(r->prim, name_of(r, "PhysicsDriveAPI:", ""))) {
        return;
    }
    const char *type =
        hw_usd_get_string(r->importer->scratch, r->prim, name_of(r, "drive:", ":physics:type"), "");
    hw_drive *drive = &dof->drive;
    drive->type = hw_equal(type, "acceleration") ? HW_DRIVE_ACCELERATION : HW_DRIVE_FORCE;
    double gain_unit =
        (drive->type == HW_DRIVE_FORCE ? r->effort_unit : r->plain_unit) / r->position_unit;
    drive->kp = finite_or_zero(r, name_of(r, "drive:", ":physics:stiffness")) * gain_unit;
    drive->kv = finite_or_zero(r, name_of(r, "drive:", ":physics:damping")) * gain_unit;
    drive->target =
        finite_or_zero(r, name_of(r, "drive:", ":physics:targetPosition")) * r->position_unit;
    drive->target_velocity =
        finite_or_zero(r, name_of(r, "drive:", ":physics:targetVelocity")) * r->position_unit;
    double force =
        hw_usd_bound_or(r->importer->task, r->prim, name_of(r, "drive:", ":physics:maxForce"),
                        r->effort_unit, INFINITY);
    drive->force_range = (hw_range){0 - force, force};
}

static void read_state(dof_reader *r, hw_dof *dof) {
    double position = real_or(r, name_of(r, "state:", ":physics:position"), NAN);
    dof->requested_position = isfinite(position) ? position * r->position_unit : NAN;
    // The links' poses give an angle only to within whole turns.
    dof->position = isfinite(position) ? dof->requested_position : 0;
    dof->velocity = finite_or_zero(r, name_of(r, "state:", ":physics:velocity")) * r->position_unit;
    hw_task *task = r->importer->task;
    double speed =
        hw_usd_bound_or(task, r->prim, "newton:velocityLimit", r->position_unit, INFINITY);
    dof->max_velocity =
        hw_usd_bound_or(task, r->prim, "physxJoint:maxJointVelocity", r->position_unit, speed);
}

typedef struct found_value {
    const char *name; // "" when there is none.
    double value;
} found_value;

static found_value first_of(const dof_reader *r, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!isnan(real_or(r, names[i], NAN))) {
            return (found_value){names[i], finite_or_zero(r, names[i])};
        }
    }
    return (found_value){"", 0};
}

// The user's candidates, and where those give nothing, what other simulators call the same thing.
static found_value find_value(const dof_reader *r, hw_string_list candidates, const char *mujoco,
                              const char *newton) {
    found_value found = first_of(r, candidates.items, candidates.count);
    return found.value != 0 ? found : first_of(r, (const char *[]){mujoco, newton}, newton ? 2 : 1);
}

// Stiffness and damping are for each degree in these schemas, and for each radian elsewhere.
static double gain_in_si(const dof_reader *r, found_value gain) {
    bool stage_angles = hw_starts_with(gain.name, "physx") || hw_starts_with(gain.name, "drive:") ||
                        hw_starts_with(gain.name, "newton:");
    return gain.value * r->effort_unit / (stage_angles ? r->position_unit : r->plain_unit);
}

static bool is_limit_softness(found_value gain) {
    return gain.value != 0 &&
           (hw_starts_with(gain.name, "physxLimit:") || strstr(gain.name, ":limit"));
}

// `suffix` is that of PhysX's attribute for an axis of a D6, and `limit_suffix` of Newton's.
static found_value find_gain(dof_reader *r, hw_string_list candidates, found_value vendor,
                             const char *suffix, const char *limit_suffix) {
    found_value found = first_of(r, candidates.items, candidates.count);
    found = found.value != 0 ? found : vendor;
    if (found.value == 0 && suffix) {
        found = first_of(r, (const char *[]){name_of(r, "physxLimit:", suffix)}, 1);
    }
    return found.value != 0 ? found
                            : first_of(r, (const char *[]){name_of(r, "newton:", limit_suffix)}, 1);
}

static void read_springs(dof_reader *r, hw_joint_type type, hw_dof *dof) {
    const hw_physics_options *options = &r->importer->options->physics;
    hw_string_list none = {0}, stiffness_names = none, damping_names = none;
    if (type == HW_JOINT_REVOLUTE) {
        stiffness_names = options->revolute_joint_stiffness_attr_candidates;
        damping_names = options->revolute_joint_damping_attr_candidates;
    } else if (type == HW_JOINT_PRISMATIC) {
        stiffness_names = options->prismatic_joint_stiffness_attr_candidates;
        damping_names = options->prismatic_joint_damping_attr_candidates;
    }
    bool is_d6 = type == HW_JOINT_D6;
    found_value stiffness =
        find_gain(r, stiffness_names, find_value(r, none, "mjc:stiffness", NULL),
                  is_d6 ? ":stiffness" : NULL, ":limitStiffness");
    dof->stiffness = gain_in_si(r, stiffness);
    dof->soft_limit = is_limit_softness(stiffness);
    found_value damping =
        find_gain(r, damping_names, find_value(r, none, "mjc:damping", "newton:damping"),
                  is_d6 ? ":damping" : NULL, ":limitDamping");
    dof->damping = gain_in_si(r, damping);
    dof->soft_limit_damping = is_limit_softness(damping);
    dof->spring_position = finite_or_zero(r, "mjc:springref") *
                           (r->importer->mujoco_degrees ? r->position_unit : r->plain_unit);
}

// PhysxJointAxisAPI overrides, for one degree, what the joint has for all.
static void read_axis_values(dof_reader *r, hw_dof *dof) {
    if (!hw_usd_has_api(r->prim, name_of(r, "PhysxJointAxisAPI:", ""))) {
        return;
    }
    hw_task *task = r->importer->task;
    const char *prefix = "physxJointAxis:";
    dof->armature = hw_usd_bound_or(task, r->prim, name_of(r, prefix, ":armature"),
                                    r->effort_unit / r->plain_unit, dof->armature);
    dof->max_velocity = hw_usd_bound_or(task, r->prim, name_of(r, prefix, ":maxJointVelocity"),
                                        r->position_unit, dof->max_velocity);
    double friction = finite_or_zero(r, name_of(r, prefix, ":dynamicFrictionEffort"));
    friction =
        friction > 0 ? friction : finite_or_zero(r, name_of(r, prefix, ":staticFrictionEffort"));
    if (friction > 0) {
        dof->frictionloss = friction * r->effort_unit;
        dof->friction_is_coefficient = false;
    }
    double damping = finite_or_zero(r, name_of(r, prefix, ":viscousFrictionCoefficient"));
    if (damping > 0) {
        dof->damping = damping * r->effort_unit / r->position_unit;
        dof->soft_limit_damping = false;
    }
}

void hw_usd_read_dof(const hw_usd_importer *importer, const hw_usd_prim *prim, hw_joint_type type,
                     const char *instance, hw_dof *dof) {
    const hw_physics_options *options = &importer->options->physics;
    dof_reader r = {
        .importer = importer,
        .prim = prim,
        .instance = instance,
        .position_unit = hw_usd_position_unit(importer, dof),
        .effort_unit = hw_usd_effort_unit(importer, dof),
        .plain_unit = dof->angular ? 1 : importer->metres,
    };
    read_drive(&r, dof);
    read_state(&r, dof);
    read_springs(&r, type, dof);
    found_value armature =
        find_value(&r, options->joint_armature_attr_candidates, "mjc:armature", "newton:armature");
    dof->armature = armature.value * r.effort_unit / r.plain_unit;
    found_value friction = find_value(&r, options->joint_friction_attr_candidates,
                                      "mjc:frictionloss", "newton:friction");
    dof->friction_is_coefficient = hw_equal(friction.name, "physxJoint:jointFriction");
    dof->frictionloss = friction.value * (dof->friction_is_coefficient ? 1 : r.effort_unit);
    read_axis_values(&r, dof);
}
