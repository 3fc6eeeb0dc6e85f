// Joints and fixed tendons, with their springs and drives.
//
// MuJoCo integrates a spring explicitly, so a step of h on an inertia m with implicit damping d is
// stable only while h^2 k < 4 m + 2 h d. A drive's own damping counts only while the drive is
// within its force limit; past it, the drive chatters unless h kv < 2 m too. The bounds here keep a
// margin for neighbouring joints, and for poses where the inertia is less than at the start.
#include "export/mjcf/mjcf.h"

static const double MAX_SPRING = 1;           // h^2 k / (m + h d)
static const double MAX_LIMITED_KP = 0.25;    // h^2 kp / (m + h d)
static const double MAX_EXPLICIT_KV = 0.8;    // h kv / (m + h d)
static const double MAX_ARMATURE_SHARE = 0.1; // Of the bulk of what a joint carries.
static const double TYPICAL_IMPEDANCE = 0.95; // MuJoCo's default, past the first millimetre.
// A drive whose limit takes this error in radians or metres, and this speed, never saturates.
static const double FAR_ERROR = 10, FAR_SPEED = 100;

// What acts along one coordinate of a joint or a tendon.
typedef struct coordinate {
    const char *name;
    double free_inertia, locked_inertia, bulk; // As in hw_axis.
    double stiffness, damping, armature;       // Passive.
    bool can_damp; // Whether MuJoCo is sure to integrate `damping` implicitly.
    hw_drive drive;
    bool damps_in_joint; // Whether the drive's kv went into `damping`.
} coordinate;

static void bound(hw_mjcf *mjcf, const coordinate *c, const char *label, double *gain,
                  double most) {
    if (*gain > most * (1 + 1e-9)) {
        hw_note_compromise(
            mjcf->files,
            hw_format(mjcf->arena, "%s (%s %.3g to %.3g)", c->name, label, *gain, most),
            "lowered a gain that the timestep cannot carry; a smaller timestep keeps more of it");
        *gain = most;
    }
}

static void resolve_gains(coordinate *c) {
    hw_drive *drive = &c->drive;
    if (drive->type == HW_DRIVE_NONE || drive->type == HW_DRIVE_MOTOR ||
        drive->force_range.low >= drive->force_range.high) {
        drive->kp = drive->kv = 0;
    } else if (drive->type == HW_DRIVE_ACCELERATION) {
        drive->kp *= c->locked_inertia;
        drive->kv *= c->locked_inertia;
    } else if (drive->damping_ratio > 0) {
        drive->kv = 2 * drive->damping_ratio * sqrt(drive->kp * c->locked_inertia);
    }
}

// A light link between two joints in line would leave their drives almost no gain for the arm that
// they carry. A motor's rotor is what steadies a real one. Returns the armature that was added.
static double add_armature(hw_mjcf *mjcf, coordinate *c, double lacking) {
    double added = hw_min(lacking, MAX_ARMATURE_SHARE * c->bulk - c->free_inertia);
    if (added <= 0) {
        return 0;
    }
    hw_note_compromise(mjcf->files, hw_format(mjcf->arena, "%s (%.3g)", c->name, added),
                       "added armature, for the timestep to carry a joint's gains");
    c->armature += added;
    return added;
}

static void fit_to_timestep(hw_mjcf *mjcf, coordinate *c) {
    double h = mjcf->timestep;
    hw_drive *drive = &c->drive;
    resolve_gains(c);
    if (!c->can_damp) {
        bound(mjcf, c, "damping", &c->damping, MAX_EXPLICIT_KV * c->free_inertia / h);
    }
    double force = hw_min(-drive->force_range.low, drive->force_range.high);
    bool is_explicit = !c->can_damp || force < drive->kp * FAR_ERROR + drive->kv * FAR_SPEED;
    double inertia = c->free_inertia + (c->can_damp ? h * c->damping : 0);
    double most_kp =
        (is_explicit ? MAX_LIMITED_KP : MAX_SPRING) / (h * h); // For each unit of inertia,
    double most_kv = MAX_EXPLICIT_KV / h;                      // as is this.
    if (!is_explicit && drive->kv > most_kv * inertia) {
        // With no limit in reach, the joint's damping can stand in for the drive's. It is implicit
        // even in a scene that uses the Euler integrator.
        c->damping += drive->kv;
        inertia += h * drive->kv;
        c->damps_in_joint = true;
    }
    double needed = hw_max(drive->kp / most_kp, c->stiffness * h * h / MAX_SPRING);
    inertia +=
        add_armature(mjcf, c, hw_max(needed, is_explicit ? drive->kv / most_kv : 0) - inertia);
    bound(mjcf, c, "kp", &drive->kp, most_kp * inertia);
    bound(mjcf, c, "kv", &drive->kv, is_explicit ? most_kv * inertia : INFINITY);
    bound(mjcf, c, "stiffness", &c->stiffness, MAX_SPRING * inertia / (h * h));
}

static void set_if_positive(hw_xml *element, const char *attribute, double value) {
    if (value > 0) {
        hw_xml_set_real(element, attribute, value);
    }
}

// Returns the actuator, or NULL if there is no drive. `target` is a joint or a tendon.
static hw_xml *add_actuator(hw_mjcf *mjcf, const coordinate *c, const hw_xml *target) {
    hw_drive drive = c->drive;
    if (drive.type == HW_DRIVE_NONE) {
        return NULL;
    }
    if (drive.force_range.low >= drive.force_range.high) {
        hw_note_compromise(mjcf->files, c->name, "left out a drive whose force limit is 0");
        return NULL;
    }
    bool is_servo = drive.kp > 0 || drive.kv > 0;
    hw_xml *actuator = hw_mjcf_add(mjcf, mjcf->actuator, is_servo ? "general" : "motor",
                                   HW_MJCF_ACTUATOR, c->name);
    hw_xml_set(actuator, hw_equal(target->name, "joint") ? "joint" : "tendon",
               hw_mjcf_name(target));
    double control = 0;
    if (is_servo) {
        // MuJoCo starts every control at 0, so the targets go in the bias unless asked otherwise.
        double gain = drive.kp > 0 ? drive.kp : drive.kv;
        double setpoint = drive.kp > 0 ? drive.target : drive.target_velocity;
        control = mjcf->options->absolute_controls ? setpoint : 0;
        double bias = drive.kp * drive.target + drive.kv * drive.target_velocity - gain * control;
        hw_xml_set_real(actuator, "gainprm", gain);
        hw_xml_set(actuator, "biastype", "affine");
        hw_xml_set_reals(actuator, "biasprm",
                         (double[]){bias, -drive.kp, c->damps_in_joint ? 0 : -drive.kv}, 3);
        drive.control_range.low += control - setpoint;
        drive.control_range.high += control - setpoint;
    } else if (drive.gear != 1 && drive.gear != 0) {
        hw_xml_set_real(actuator, "gear", drive.gear);
        // MuJoCo limits the force before the gear.
        double a = drive.force_range.low / drive.gear, b = drive.force_range.high / drive.gear;
        drive.force_range = (hw_range){hw_min(a, b), hw_max(a, b)};
    }
    hw_mjcf_set_range(actuator, "ctrlrange", drive.control_range);
    hw_mjcf_set_range(actuator, "forcerange", drive.force_range);
    HW_PUSH(mjcf->arena, &mjcf->controls, control);
    return actuator;
}

static void set_limit(const hw_mjcf *mjcf, hw_xml *element, const hw_dof *dof,
                      const hw_axis *axis) {
    hw_mjcf_set_range(element, "range", dof->limit);
    if (!hw_xml_get(element, "range")) {
        return;
    }
    // At rest, MuJoCo's limit is a spring of k m / (1 - impedance).
    double scale = (1 - TYPICAL_IMPEDANCE) / axis->free_inertia;
    double stiffness = dof->soft_limit ? dof->stiffness * scale : 0;
    double hardest = 1 / (2.5 * mjcf->timestep);
    if (stiffness > 0 && stiffness < hardest * hardest) {
        double damping = dof->soft_limit_damping ? dof->damping * scale : 0;
        damping = hw_clamp(damping, 2 * sqrt(stiffness), 2 * hardest);
        hw_xml_set_reals(element, "solreflimit", (double[]){-stiffness, -damping}, 2);
    } else {
        hw_mjcf_harden(mjcf, element, "limit");
    }
}

static coordinate dof_coordinate(hw_mjcf *mjcf, const char *name, const hw_dof *dof,
                                 const hw_axis *axis) {
    coordinate c = {
        .name = name,
        .free_inertia = axis->free_inertia,
        .locked_inertia = axis->locked_inertia,
        .bulk = axis->bulk,
        .stiffness = dof->soft_limit ? 0 : dof->stiffness,
        .damping = dof->soft_limit_damping ? 0 : dof->damping,
        .armature = dof->armature,
        .can_damp = true,
        .drive = dof->drive,
    };
    fit_to_timestep(mjcf, &c);
    return c;
}

static void set_passive_forces(hw_mjcf *mjcf, hw_xml *element, const coordinate *c,
                               const hw_dof *dof, const hw_axis *axis) {
    set_if_positive(element, "stiffness", c->stiffness);
    set_if_positive(element, "damping", c->damping);
    set_if_positive(element, "armature", c->armature);
    double friction = dof->frictionloss;
    if (dof->friction_is_coefficient && friction > 0) {
        // The load of a hinge is a torque: the weight, at the radius of gyration.
        double lever = dof->angular ? sqrt(axis->locked_inertia / axis->carried_mass) : 1;
        friction *= axis->carried_mass * HW_STANDARD_GRAVITY * lever;
        hw_note_compromise(mjcf->files, c->name,
                           "MuJoCo's joint friction does not follow the load; wrote that of the "
                           "weight which the joint carries");
    }
    set_if_positive(element, "frictionloss", friction);
}

static void set_state(hw_mjcf *mjcf, const hw_xml *joint, hw_mjcf_state state) {
    hw_map_insert(mjcf->arena, &mjcf->states, (uintptr_t)joint, NULL)->pointer =
        HW_COPY(mjcf->arena, hw_mjcf_state, &state, 1);
}

static hw_xml *add_joint(hw_mjcf *mjcf, hw_xml *body, const char *name, const char *type,
                         hw_vec3 anchor) {
    hw_xml *element = hw_mjcf_add(mjcf, body, "joint", HW_MJCF_JOINT, name);
    hw_xml_set(element, "type", type);
    hw_mjcf_set_pose(element, (hw_pose){anchor, hw_identity_quat()});
    return element;
}

static const char *add_scalar_joint(hw_mjcf *mjcf, hw_xml *body, const char *name,
                                    const hw_dof *dof, const hw_axis *axis) {
    hw_xml *element = add_joint(mjcf, body, name, dof->angular ? "hinge" : "slide", axis->anchor);
    hw_xml_set_vec3(element, "axis", hw_without_noise(axis->direction));
    if (fabs(dof->position) > 1e-12) {
        hw_xml_set_real(element, "ref", dof->position);
    }
    set_limit(mjcf, element, dof, axis);
    coordinate c = dof_coordinate(mjcf, name, dof, axis);
    set_passive_forces(mjcf, element, &c, dof, axis);
    if (c.stiffness > 0 && dof->spring_position != 0) {
        hw_xml_set_real(element, "springref", dof->spring_position);
    }
    set_state(
        mjcf, element,
        (hw_mjcf_state){1, {hw_dof_start(dof)}, {dof->velocity}, !isnan(dof->requested_position)});
    add_actuator(mjcf, &c, element);
    return hw_mjcf_name(element);
}

// The last three degrees of a joint. MuJoCo gives them one spring and damper, and counts their
// positions from the starting pose.
static void add_ball(hw_mjcf *mjcf, hw_xml *body, const hw_joint *joint, const hw_axis *axes) {
    size_t first = joint->dof_count - 3;
    hw_xml *element = add_joint(mjcf, body, joint->name, "ball", axes[first].anchor);
    hw_vec3 spin = {0, 0, 0};
    coordinate shared = {joint->name, .stiffness = INFINITY};
    for (size_t k = first; k < joint->dof_count; k++) {
        const hw_dof *dof = &joint->dofs[k];
        coordinate c = dof_coordinate(mjcf, hw_dof_name(mjcf->arena, joint, dof), dof, &axes[k]);
        shared.stiffness = hw_min(shared.stiffness, c.stiffness);
        shared.damping = hw_max(shared.damping, c.damping);
        shared.armature = hw_max(shared.armature, c.armature);
        c.drive.target -= dof->position;
        hw_xml *actuator = add_actuator(mjcf, &c, element);
        if (actuator) {
            double gear = hw_xml_get(actuator, "gear") ? c.drive.gear : 1;
            hw_xml_set_vec3(actuator, "gear", hw_without_noise(hw_scale(axes[k].direction, gear)));
        }
        spin = hw_add_scaled(spin, axes[k].direction, dof->velocity);
    }
    set_passive_forces(mjcf, element, &shared, &joint->dofs[first], &axes[first]);
    set_state(mjcf, element, (hw_mjcf_state){3, {1, 0, 0, 0}, {spin.x, spin.y, spin.z}});
}

static void add_free_joint(hw_mjcf *mjcf, hw_xml *body, const hw_link *link) {
    const char *name = hw_format(mjcf->arena, "%s_free", link->name);
    hw_xml *element = hw_mjcf_add(mjcf, body, "freejoint", HW_MJCF_JOINT, name);
    // MuJoCo takes the velocity of the frame's origin, and the spin in the link's own axes.
    hw_vec3 lever = hw_rotate(link->world.quat, link->inertial.centre);
    hw_vec3 speed = hw_sub(link->linear_velocity, hw_cross(link->angular_velocity, lever));
    hw_vec3 spin = hw_rotate(hw_quat_inverse(link->world.quat), link->angular_velocity);
    hw_vec3 p = link->world.pos;
    hw_quat q = link->world.quat;
    set_state(mjcf, element,
              (hw_mjcf_state){6,
                              {p.x, p.y, p.z, q.w, q.x, q.y, q.z},
                              {speed.x, speed.y, speed.z, spin.x, spin.y, spin.z}});
}

void hw_mjcf_add_joints(hw_mjcf *mjcf, hw_mjcf_entity *entity, size_t link) {
    const hw_link *child = &entity->mechanism.entity.links[link];
    hw_xml *body = entity->bodies[link];
    if (hw_link_floats(child)) {
        add_free_joint(mjcf, body, child);
    }
    for (size_t index = child->first_joint; index - child->first_joint < child->joint_count;
         index++) {
        const hw_joint *joint = &entity->mechanism.entity.joints[index];
        const hw_axis *axes = entity->mechanism.axes[index];
        bool has_ball = joint->type == HW_JOINT_SPHERICAL || joint->type == HW_JOINT_FREE;
        const char **names = HW_ALLOC_ZERO(mjcf->arena, const char *, joint->dof_count);
        entity->joint_names[index] = names;
        for (size_t k = 0; k < joint->dof_count - (has_ball ? 3 : 0); k++) {
            const hw_dof *dof = &joint->dofs[k];
            names[k] =
                add_scalar_joint(mjcf, body, hw_dof_name(mjcf->arena, joint, dof), dof, &axes[k]);
        }
        if (has_ball) {
            add_ball(mjcf, body, joint, axes);
        }
    }
}

// Returns the inertia along the tendon, or 0 if it has no term that MuJoCo takes.
static double add_terms(hw_mjcf *mjcf, const hw_mjcf_entity *entity, const hw_tendon *tendon,
                        hw_xml *element) {
    double mobility = 0;
    for (size_t i = 0; i < tendon->term_count; i++) {
        hw_tendon_term term = tendon->terms[i];
        const char *joint = entity->joint_names[term.dof.joint][term.dof.dof];
        if (!joint) {
            hw_note_compromise(mjcf->files, tendon->name, "left a ball joint out of a tendon");
            continue;
        }
        hw_xml *child = hw_xml_add(element, "joint");
        hw_xml_set(child, "joint", joint);
        hw_xml_set_real(child, "coef", term.coefficient);
        // At worst, every joint gives way together.
        mobility += fabs(term.coefficient) /
                    sqrt(entity->mechanism.axes[term.dof.joint][term.dof.dof].free_inertia);
    }
    return mobility > 0 ? 1 / (mobility * mobility) : 0;
}

void hw_mjcf_add_tendons(hw_mjcf *mjcf, const hw_mjcf_entity *entity) {
    for (size_t i = 0; i < entity->mechanism.entity.tendon_count; i++) {
        const hw_tendon *tendon = &entity->mechanism.entity.tendons[i];
        hw_xml *element = hw_mjcf_add(mjcf, mjcf->tendon, "fixed", HW_MJCF_TENDON, tendon->name);
        double inertia = add_terms(mjcf, entity, tendon, element);
        if (inertia == 0) {
            hw_xml_remove(element);
            continue;
        }
        coordinate c = {tendon->name,
                        inertia,
                        inertia,
                        .stiffness = tendon->stiffness,
                        .damping = tendon->damping,
                        .drive = tendon->drive};
        fit_to_timestep(mjcf, &c);
        hw_mjcf_set_range(element, "range", tendon->limit);
        if (hw_xml_get(element, "range")) {
            hw_mjcf_harden(mjcf, element, "limit");
        }
        set_if_positive(element, "stiffness", c.stiffness);
        set_if_positive(element, "damping", c.damping);
        set_if_positive(element, "frictionloss", tendon->frictionloss);
        if (c.stiffness > 0 && isfinite(tendon->rest_length)) {
            hw_xml_set_real(element, "springlength", tendon->rest_length);
        }
        add_actuator(mjcf, &c, element);
    }
}
