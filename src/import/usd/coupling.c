// What ties joints together or drives them from outside: mimics, fixed tendons and actuators.
#include "import/usd/importer.h"

typedef struct coupler {
    hw_usd_importer *importer;
    hw_task *task;
    hw_arena *scratch;
    hw_map tendon_of_prim;
    hw_map joint_prim_of_child;   // By body.
    hw_string_map root_of_axis;   // By the key of an axis: see axis_key.
    hw_string_map tendon_of_root; // By the key of its root axis.
} coupler;

bool hw_usd_is_coupling(const hw_usd_prim *prim) {
    const char *type = prim->type_name;
    return hw_equal(type, "MjcActuator") || hw_equal(type, "MjcTendon") ||
           hw_equal(type, "NewtonActuator");
}

static size_t joint_of(const coupler *c, const hw_usd_prim *prim) {
    return prim ? hw_usd_noted(c->importer->notes[prim->index].joint) : HW_NONE;
}

static hw_dof *dof_at(const coupler *c, hw_dof_ref ref) {
    return &c->importer->joints.items[ref.joint].dofs[ref.dof];
}

// The degree of freedom that `axis`, such as "rotX", names; a joint that has one ignores it. Its
// `joint` is HW_NONE if there is none.
static hw_dof_ref find_dof(const coupler *c, const hw_usd_prim *prim, const char *axis) {
    size_t index = joint_of(c, prim);
    const hw_joint *joint = index == HW_NONE ? NULL : &c->importer->joints.items[index];
    for (size_t i = 0; joint && joint->type != HW_JOINT_FREE && i < joint->dof_count; i++) {
        const hw_dof *dof = &joint->dofs[i];
        const char *letter = hw_usd_instance_of(axis, dof->angular ? "rot" : "trans");
        if (joint->dof_count == 1 || (letter && *letter >= 'X' && *letter <= 'Z' &&
                                      hw_component(dof->axis, *letter - 'X') != 0)) {
            return (hw_dof_ref){index, i};
        }
    }
    return (hw_dof_ref){HW_NONE, 0};
}

static const hw_usd_prim *first_target(const coupler *c, const hw_usd_prim *prim,
                                       const char *name) {
    hw_string_list targets = hw_usd_get_targets(c->scratch, prim, name);
    return targets.count > 0 ? hw_usd_find_prim(c->importer->stage, targets.items[0]) : NULL;
}

static double finite_or(const coupler *c, const hw_usd_prim *prim, const char *name,
                        double fallback) {
    double value = hw_usd_real_or(c->task, prim, name, fallback);
    return isfinite(value) ? value : fallback;
}

static double element_or(const coupler *c, const hw_usd_prim *prim, const char *name, size_t index,
                         double fallback) {
    hw_usd_reals values = hw_usd_get_reals(c->scratch, prim, name, 1);
    return index < values.count && isfinite(values.items[index]) ? values.items[index] : fallback;
}

// MuJoCo's schemas keep angles in radians.
static double unit_of(const coupler *c, hw_dof_ref ref, bool radians) {
    const hw_dof *dof = dof_at(c, ref);
    return radians && dof->angular ? 1 : hw_usd_position_unit(c->importer, dof);
}

static void add_mimic(const coupler *c, const char *name, hw_mimic mimic, bool radians) {
    if (mimic.follower.joint == HW_NONE || mimic.leader.joint == HW_NONE ||
        dof_at(c, mimic.follower) == dof_at(c, mimic.leader)) {
        hw_warn(c->task, "%s: it mimics no other moving joint, so it moves on its own", name);
        return;
    }
    mimic.offset *= unit_of(c, mimic.follower, radians);
    mimic.multiplier *= unit_of(c, mimic.follower, radians) / unit_of(c, mimic.leader, radians);
    HW_PUSH(c->scratch, &c->importer->mimics, mimic);
}

static void read_physx_mimic(const coupler *c, hw_usd_pending joint, const char *instance) {
    const hw_usd_prim *prim = joint.prim;
    const char *prefix = hw_format(c->scratch, "physxMimicJoint:%s:", instance);
    const char *axis = hw_usd_get_string(
        c->scratch, prim, hw_format(c->scratch, "%sreferenceJointAxis", prefix), "rotX");
    hw_mimic mimic = {
        find_dof(c, prim, instance),
        find_dof(c, first_target(c, prim, hw_format(c->scratch, "%sreferenceJoint", prefix)), axis),
        0 - finite_or(c, prim, hw_format(c->scratch, "%sgearing", prefix), 1),
        0 - finite_or(c, prim, hw_format(c->scratch, "%soffset", prefix), 0),
    };
    add_mimic(c, joint.name, mimic, false);
}

// An asset for several simulators says the same thing in each one's schema, so one is read.
static void read_mimics(const coupler *c, hw_usd_pending joint) {
    const hw_usd_prim *prim = joint.prim;
    hw_string_list schemas = hw_usd_api_schemas(prim);
    bool has_physx = false;
    for (size_t i = 0; i < schemas.count; i++) {
        const char *instance = hw_usd_instance_of(schemas.items[i], "PhysxMimicJointAPI:");
        if (instance) {
            read_physx_mimic(c, joint, instance);
            has_physx = true;
        }
    }
    if (has_physx || !hw_usd_bool_or(c->task, prim, "newton:mimicEnabled", true)) {
        return;
    }
    bool newton = hw_usd_has_property(prim, "newton:mimicJoint");
    if (newton || hw_usd_has_api(prim, "MjcEqualityJointAPI")) {
        hw_mimic mimic = {
            find_dof(c, prim, ""),
            find_dof(c, first_target(c, prim, newton ? "newton:mimicJoint" : "mjc:target"), ""),
            finite_or(c, prim, newton ? "newton:mimicCoef1" : "mjc:coef1", 1),
            finite_or(c, prim, newton ? "newton:mimicCoef0" : "mjc:coef0", 0),
        };
        add_mimic(c, joint.name, mimic, !newton);
    }
}

static hw_tendon *add_tendon(coupler *c, const char *name) {
    hw_tendon tendon = {.name = name, .limit = hw_unbounded(), .drive = hw_default_drive()};
    HW_PUSH(c->scratch, &c->importer->tendons, tendon);
    return &c->importer->tendons.items[c->importer->tendons.count - 1];
}

static void add_term(const coupler *c, hw_tendon *tendon, hw_tendon_term term) {
    // The room doubles at each power of two.
    size_t count = tendon->term_count;
    if ((count & (count - 1)) == 0) {
        hw_tendon_term *terms = HW_ALLOC(c->importer->out, hw_tendon_term, 2 * count + 1);
        tendon->terms = count > 0 ? memcpy(terms, tendon->terms, count * sizeof *terms) : terms;
    }
    tendon->terms[tendon->term_count++] = term;
}

static const char *tendon_attribute(const coupler *c, const char *instance, const char *name) {
    return hw_format(c->scratch, "physxTendon:%s:%s", instance, name);
}

static const char *axis_key(const coupler *c, const hw_usd_prim *joint, const char *instance) {
    return hw_format(c->scratch, "%u:%s", joint->index, instance);
}

static hw_tendon *physx_tendon_at(coupler *c, const hw_usd_prim *root, const char *instance) {
    hw_usd_importer *importer = c->importer;
    const char *key = axis_key(c, root, instance);
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(c->scratch, &c->tendon_of_root, key, strlen(key), &added);
    if (!added) {
        return &importer->tendons.items[slot->index];
    }
    slot->index = importer->tendons.count;
    const char *joint = importer->joints.items[joint_of(c, root)].name;
    hw_tendon *tendon = add_tendon(c, hw_format(importer->out, "%s:%s", joint, instance));
    double offset = finite_or(c, root, tendon_attribute(c, instance, "offset"), 0);
    double low = finite_or(c, root, tendon_attribute(c, instance, "lowerLimit"), -INFINITY);
    double high = finite_or(c, root, tendon_attribute(c, instance, "upperLimit"), INFINITY);
    double rest = finite_or(c, root, tendon_attribute(c, instance, "restLength"), 0);
    tendon->limit =
        (hw_range){(low - offset) * importer->metres, (high - offset) * importer->metres};
    tendon->rest_length = (rest - offset) * importer->metres;
    tendon->stiffness =
        finite_or(c, root, tendon_attribute(c, instance, "stiffness"), 0) * importer->kilograms;
    tendon->damping =
        finite_or(c, root, tendon_attribute(c, instance, "damping"), 0) * importer->kilograms;
    return tendon;
}

// A tendon runs down the tree from its root joint. Two robots may each have one of the same name.
static const hw_usd_prim *find_tendon_root(const coupler *c, const hw_usd_prim *prim,
                                           const char *instance) {
    const char *schema = hw_format(c->scratch, "PhysxTendonAxisRootAPI:%s", instance);
    for (size_t steps = 0; steps <= c->joint_prim_of_child.count; steps++) {
        if (hw_usd_has_api(prim, schema)) {
            return prim;
        }
        const char *key = axis_key(c, prim, instance);
        const hw_map_value *known = hw_string_map_find(&c->root_of_axis, key, strlen(key));
        if (known) {
            return known->pointer;
        }
        size_t parent = c->importer->joints.items[joint_of(c, prim)].parent;
        const hw_map_value *above =
            parent == HW_NONE ? NULL : hw_map_find(&c->joint_prim_of_child, parent);
        if (!above) {
            break;
        }
        prim = above->pointer;
    }
    return NULL;
}

static void read_physx_tendons(coupler *c, hw_usd_pending joint) {
    hw_string_list schemas = hw_usd_api_schemas(joint.prim);
    for (size_t i = 0; i < schemas.count; i++) {
        const char *instance = hw_usd_instance_of(schemas.items[i], "PhysxTendonAxisRootAPI:");
        instance =
            instance ? instance : hw_usd_instance_of(schemas.items[i], "PhysxTendonAxisAPI:");
        if (!instance) {
            continue;
        }
        const hw_usd_prim *root = find_tendon_root(c, joint.prim, instance);
        const char *key = axis_key(c, joint.prim, instance);
        hw_string_map_insert(c->scratch, &c->root_of_axis, key, strlen(key), NULL)->pointer =
            (void *)root;
        const char *axis = hw_usd_string_of(
            hw_usd_get(c->scratch, joint.prim, tendon_attribute(c, instance, "jointAxis")));
        hw_dof_ref dof = find_dof(c, joint.prim, axis ? axis : "rotX");
        if (!root) {
            hw_warn(c->task, "%s: no joint above it is the root of the tendon %s", joint.name,
                    instance);
        } else if (dof.joint != HW_NONE) {
            double gearing =
                element_or(c, joint.prim, tendon_attribute(c, instance, "gearing"), 0, 1);
            hw_tendon *tendon = physx_tendon_at(c, root, instance);
            if (tendon->term_count == 0 ||
                tendon->terms[tendon->term_count - 1].dof.joint != dof.joint) {
                add_term(
                    c, tendon,
                    (hw_tendon_term){dof, gearing * c->importer->metres / unit_of(c, dof, false)});
            }
        }
    }
}

// MuJoCo's ranges hold when they are not empty, unless a token switches them off.
static hw_range read_mujoco_range(const coupler *c, const hw_usd_prim *prim, const char *name,
                                  const char *limited) {
    hw_range range = {hw_usd_real_or(c->task, prim, hw_format(c->scratch, "%s:min", name), 0),
                      hw_usd_real_or(c->task, prim, hw_format(c->scratch, "%s:max", name), 0)};
    bool off = hw_equal(hw_usd_get_string(c->scratch, prim, limited, ""), "false");
    return range.low < range.high && !off ? range : hw_unbounded();
}

// A prim that is not under the top is read only for the joints that are.
static void warn_if_loaded(const coupler *c, hw_usd_pending source, const char *problem) {
    const hw_usd_prim *above = source.prim;
    while (above && above != c->importer->top) {
        above = above->parent;
    }
    if (above) {
        hw_warn(c->task, "%s: %s", source.name, problem);
    }
}

static void read_mujoco_tendon(coupler *c, hw_usd_pending source) {
    const hw_usd_prim *prim = source.prim;
    hw_string_list path = hw_usd_get_targets(c->scratch, prim, "mjc:path");
    hw_usd_ints order = hw_usd_get_ints(c->scratch, prim, "mjc:path:indices");
    hw_usd_reals coefficients = hw_usd_get_reals(c->scratch, prim, "mjc:path:coef", 1);
    size_t count = order.count > 0 ? order.count : path.count;
    hw_tendon *tendon = add_tendon(c, source.name);
    for (size_t i = 0; i < count; i++) {
        size_t target = order.count > 0 ? (size_t)order.items[i] : i;
        const hw_usd_prim *joint =
            target < path.count ? hw_usd_find_prim(c->importer->stage, path.items[target]) : NULL;
        hw_tendon_term term = {find_dof(c, joint, ""),
                               i < coefficients.count ? coefficients.items[i] : 1};
        if (term.dof.joint != HW_NONE && isfinite(term.coefficient)) {
            add_term(c, tendon, term);
        }
    }
    if (count == 0 || tendon->term_count < count) {
        c->importer->tendons.count--;
        warn_if_loaded(c, source, "only fixed tendons, over hinges and slides, are imported");
        return;
    }
    tendon->limit = read_mujoco_range(c, prim, "mjc:range", "mjc:limited");
    tendon->stiffness = finite_or(c, prim, "mjc:stiffness", 0);
    tendon->damping = finite_or(c, prim, "mjc:damping", 0);
    tendon->frictionloss = finite_or(c, prim, "mjc:frictionloss", 0);
    double rest = element_or(c, prim, "mjc:springlength", 0, -1);
    tendon->rest_length = rest == -1 ? NAN : rest;
    hw_map_insert(c->scratch, &c->tendon_of_prim, prim->index, NULL)->index =
        c->importer->tendons.count - 1;
}

static hw_range map_range(hw_range range, double factor, double offset) {
    double a = range.low * factor + offset, b = range.high * factor + offset;
    return factor == 0 ? hw_unbounded() : (hw_range){hw_min(a, b), hw_max(a, b)};
}

// The actuator's force is gain * control + bias[0] + bias[1] * length + bias[2] * speed, where the
// length is `gear` times the position. A servo's control is restated as a target position.
static hw_drive read_mujoco_drive(const coupler *c, const hw_usd_prim *prim, hw_range limit) {
    double gear = element_or(c, prim, "mjc:gear", 0, 1);
    double gain = element_or(c, prim, "mjc:gainPrm", 0, 1), bias[3] = {0};
    bool affine = hw_equal(hw_usd_get_string(c->scratch, prim, "mjc:biasType", ""), "affine");
    for (size_t i = 0; affine && i < HW_COUNT_OF(bias); i++) {
        bias[i] = element_or(c, prim, "mjc:biasPrm", i, 0);
    }
    hw_drive drive = hw_default_drive();
    hw_range control = read_mujoco_range(c, prim, "mjc:ctrlRange", "mjc:ctrlLimited");
    drive.force_range =
        map_range(read_mujoco_range(c, prim, "mjc:forceRange", "mjc:forceLimited"), gear, 0);
    if (gear == 0 || (bias[1] >= 0 && bias[2] >= 0)) {
        drive.type = HW_DRIVE_MOTOR;
        drive.gear = gear * gain;
        drive.control_range = control;
        return drive;
    }
    drive.type = HW_DRIVE_FORCE;
    drive.kv = hw_max(0 - bias[2], 0) * gear * gear;
    if (bias[1] < 0) {
        drive.kp = -bias[1] * gear * gear;
        drive.damping_ratio = hw_max(bias[2], 0);
        drive.target = NAN;
        drive.control_range =
            finite_or(c, prim, "mjc:inheritRange", 0) > 0
                ? limit
                : map_range(control, gain * gear / drive.kp, bias[0] * gear / drive.kp);
    }
    return drive;
}

static hw_drive read_newton_drive(const coupler *c, const hw_usd_prim *prim) {
    hw_drive drive = hw_default_drive();
    double effort = fabs(hw_usd_real_or(c->task, prim, "newton:maxEffort", INFINITY));
    drive.type = HW_DRIVE_FORCE;
    drive.kp = finite_or(c, prim, "newton:kp", 0);
    drive.kv = finite_or(c, prim, "newton:kd", 0);
    drive.target = NAN;
    drive.force_range = (hw_range){-effort, effort};
    return drive;
}

static hw_range intersect(hw_range a, hw_range b) {
    return (hw_range){hw_max(a.low, b.low), hw_min(a.high, b.high)};
}

// `dof` is what `slot` drives, or has no joint for a tendon.
static void set_drive(coupler *c, hw_usd_pending source, const hw_usd_prim *target, hw_drive *slot,
                      hw_dof_ref dof) {
    hw_range limit = dof.joint == HW_NONE ? hw_unbounded() : dof_at(c, dof)->limit;
    hw_drive drive = hw_equal(source.prim->type_name, "MjcActuator")
                         ? read_mujoco_drive(c, source.prim, limit)
                         : read_newton_drive(c, source.prim);
    hw_range cap = read_mujoco_range(c, target, "mjc:actuatorfrcrange", "mjc:actuatorfrclimited");
    drive.force_range = intersect(drive.force_range, intersect(cap, slot->force_range));
    if (slot->type == HW_DRIVE_MOTOR || slot->kp != 0 || slot->kv != 0) {
        hw_warn(c->task, "%s: its joint already has a drive, which is used in its place",
                source.name);
    } else if (slot->type == HW_DRIVE_NONE || drive.type == HW_DRIVE_MOTOR ||
               dof.joint == HW_NONE) {
        *slot = drive;
    } else {
        // The joint keeps the gains of 0 that its DriveAPI gives, and the servo acts beside it.
        hw_tendon *tendon = add_tendon(c, source.name);
        add_term(c, tendon, (hw_tendon_term){dof, 1});
        tendon->drive = drive;
    }
}

static void read_actuator(coupler *c, hw_usd_pending source) {
    bool is_mujoco = hw_equal(source.prim->type_name, "MjcActuator");
    hw_string_list targets =
        hw_usd_get_targets(c->scratch, source.prim, is_mujoco ? "mjc:target" : "newton:targets");
    for (size_t i = 0; i < targets.count; i++) {
        const hw_usd_prim *target = hw_usd_find_prim(c->importer->stage, targets.items[i]);
        const hw_map_value *index = target ? hw_map_find(&c->tendon_of_prim, target->index) : NULL;
        hw_dof_ref dof = find_dof(c, target, "");
        if (index) {
            set_drive(c, source, target, &c->importer->tendons.items[index->index].drive, dof);
        } else if (dof.joint != HW_NONE) {
            set_drive(c, source, target, &dof_at(c, dof)->drive, dof);
        } else {
            warn_if_loaded(c, source,
                           "only actuators on a hinge, slide or fixed tendon are imported");
        }
    }
}

void hw_usd_read_couplings(hw_usd_importer *importer, const hw_usd_pending *prims, size_t count) {
    coupler c = {.importer = importer, .task = importer->task, .scratch = importer->scratch};
    for (size_t i = 0; i < count; i++) {
        size_t index = joint_of(&c, prims[i].prim);
        const hw_joint *joint = index == HW_NONE ? NULL : &importer->joints.items[index];
        if (joint && joint->child != HW_NONE && !joint->closes_loop) {
            hw_map_insert(c.scratch, &c.joint_prim_of_child, joint->child, NULL)->pointer =
                (void *)prims[i].prim;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (joint_of(&c, prims[i].prim) != HW_NONE) {
            read_mimics(&c, prims[i]);
            read_physx_tendons(&c, prims[i]);
        } else if (hw_equal(prims[i].prim->type_name, "MjcTendon")) {
            read_mujoco_tendon(&c, prims[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (strstr(prims[i].prim->type_name, "Actuator")) {
            read_actuator(&c, prims[i]);
        }
    }
}
