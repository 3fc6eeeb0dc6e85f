// What holds bodies beside the tree: loops, distance joints, cone limits and mimics.
#include "export/mjcf/mjcf.h"

static const double LEAST_LEVER = 0.01, SMALL_GAP = 0.01; // Metres.

static const double OFF_CENTRE = 1e-4; // Radians.
static const double SPRING_RADIANS_PER_STEP = 0.03;

typedef struct site_pair {
    const char *parent, *child;
} site_pair;

// A joint being written.
typedef struct constraint {
    hw_mjcf *mjcf;
    const hw_mjcf_entity *entity;
    const hw_joint *joint;
    bool starts_apart; // It then keeps MuJoCo's soft default, since a hard one would snap shut.
} constraint;

static const char *add_site(const constraint *c, size_t link, const char *side, hw_pose pose) {
    hw_mjcf *mjcf = c->mjcf;
    hw_xml *body = link == HW_NONE ? mjcf->world : c->entity->bodies[link];
    hw_xml *site = hw_mjcf_add(mjcf, body, "site", HW_MJCF_SITE,
                               hw_format(mjcf->arena, "%s_%s", c->joint->name, side));
    hw_mjcf_set_pose(site, pose);
    hw_xml_set(site, "group", "4"); // Hidden.
    return hw_mjcf_name(site);
}

// The points are in the joint's frames.
static site_pair add_sites(const constraint *c, hw_vec3 on_parent, hw_vec3 on_child) {
    const hw_joint *joint = c->joint;
    hw_pose parent = {hw_pose_apply(joint->parent_frame, on_parent), joint->parent_frame.quat};
    hw_pose child = {hw_pose_apply(joint->child_frame, on_child), joint->child_frame.quat};
    site_pair sites = {.parent = add_site(c, joint->parent, "parent", parent)};
    sites.child = add_site(c, joint->child, "child", child);
    return sites;
}

// The size of the child, so that two points this far apart hold an angle as one holds a position.
static double lever(const constraint *c) {
    const hw_inertial *child = &c->entity->mechanism.entity.links[c->joint->child].inertial;
    double spread = child->inertia[0][0] + child->inertia[1][1] + child->inertia[2][2];
    double reach = hw_distance(child->centre, c->joint->child_frame.pos);
    return hw_max(LEAST_LEVER, child->mass > 0 ? hw_max(reach, sqrt(spread / child->mass)) : 0);
}

static void add_equality(const constraint *c, const char *tag, hw_vec3 point) {
    site_pair sites = add_sites(c, point, point);
    hw_xml *element =
        hw_mjcf_add(c->mjcf, c->mjcf->equality, tag, HW_MJCF_EQUALITY, c->joint->name);
    hw_xml_set(element, "site1", sites.parent);
    hw_xml_set(element, "site2", sites.child);
    if (!c->starts_apart) {
        hw_mjcf_harden(c->mjcf, element, "");
    }
}

// A limit that starts broken pulls without bound where the joints cannot follow it, as along a
// straight chain. A spring does not.
static void set_slack_spring(const constraint *c, hw_xml *rope, hw_range length) {
    double mass = c->entity->mechanism.entity.links[c->joint->child].inertial.mass;
    double frequency = SPRING_RADIANS_PER_STEP / c->mjcf->timestep;
    hw_mjcf_set_range(rope, "springlength", length);
    hw_xml_set_real(rope, "stiffness", mass * frequency * frequency);
    hw_note_compromise(c->mjcf->files, c->joint->name,
                       "a distance joint that starts outside its range became a spring");
}

static void add_rope(const constraint *c, hw_vec3 on_parent, hw_vec3 on_child, hw_range length) {
    site_pair sites = add_sites(c, on_parent, on_child);
    hw_xml *element =
        hw_mjcf_add(c->mjcf, c->mjcf->tendon, "spatial", HW_MJCF_TENDON, c->joint->name);
    if (c->starts_apart && c->joint->type == HW_JOINT_DISTANCE) {
        set_slack_spring(c, element, length);
    } else {
        hw_mjcf_set_range(element, "range", length);
        hw_mjcf_harden(c->mjcf, element, "limit");
    }
    hw_xml_set(element, "group", "4");
    hw_xml_set(hw_xml_add(element, "site"), "site", sites.parent);
    hw_xml_set(hw_xml_add(element, "site"), "site", sites.child);
}

// Keeps a unit vector of the child within `angle` of where it is when turned by `middle` about
// `axis`, with a rope between the two tips.
static void limit_angle(const constraint *c, hw_vec3 spoke, hw_vec3 axis, double middle,
                        double angle) {
    if (angle < HW_PI) {
        // MuJoCo weighs a rope by its direction at the start, so it must have some length then.
        hw_vec3 centre = hw_rotate(hw_quat_from_axis_angle(axis, middle + OFF_CENTRE), spoke);
        double radius = lever(c);
        add_rope(c, hw_scale(centre, radius), hw_scale(spoke, radius),
                 (hw_range){-INFINITY, 2 * radius * sin(hw_max(angle, OFF_CENTRE) / 2)});
    }
}

// A ball's own range would also stop it twisting, and would be centred on the starting pose.
static void add_cone_limit(const constraint *c) {
    const hw_joint *joint = c->joint;
    if (joint->cone_limit[0] != joint->cone_limit[1]) {
        hw_note_compromise(c->mjcf->files, joint->name,
                           "MJCF has no elliptic cone limit; wrote a round one of the wider angle");
    }
    limit_angle(c, joint->cone_axis, hw_perpendicular(joint->cone_axis), 0,
                hw_max(joint->cone_limit[0], joint->cone_limit[1]));
}

static void add_loop_hinge(const constraint *c) {
    const hw_dof *dof = &c->joint->dofs[0];
    add_equality(c, "connect", hw_v3(0, 0, 0));
    add_equality(c, "connect", hw_scale(dof->axis, lever(c)));
    double half_range = (dof->limit.high - dof->limit.low) / 2;
    if (isfinite(half_range)) {
        limit_angle(c, hw_perpendicular(dof->axis), dof->axis, dof->limit.low + half_range,
                    half_range);
    }
}

static void close_loop(const constraint *c) {
    const hw_joint *joint = c->joint;
    hw_vec3 origin = {0, 0, 0};
    if (joint->type == HW_JOINT_DISTANCE &&
        (joint->distance.low > 0 || isfinite(joint->distance.high))) {
        add_rope(c, origin, origin, joint->distance);
    } else if (joint->type == HW_JOINT_REVOLUTE) {
        add_loop_hinge(c);
    } else if (joint->type == HW_JOINT_FIXED || joint->type == HW_JOINT_SPHERICAL) {
        add_equality(c, joint->type == HW_JOINT_FIXED ? "weld" : "connect", origin);
    }
    for (const hw_dof *dof = joint->dofs; dof < joint->dofs + joint->dof_count; dof++) {
        if (dof->damping > 0 || dof->frictionloss > 0 || dof->armature > 0) {
            hw_note_compromise(
                c->mjcf->files, joint->name,
                "a joint that closes a loop has no damping, friction or armature in MJCF");
        }
    }
}

static void add_mimic(hw_mjcf *mjcf, const hw_mjcf_entity *entity, const hw_mimic *mimic) {
    const hw_entity *model = &entity->mechanism.entity;
    const char *follower = entity->joint_names[mimic->follower.joint][mimic->follower.dof];
    const char *leader = entity->joint_names[mimic->leader.joint][mimic->leader.dof];
    if (!follower || !leader || follower == leader) {
        hw_note_compromise(mjcf->files, model->joints[mimic->follower.joint].name,
                           "left out a mimic that is not between two hinges or slides");
        return;
    }
    hw_xml *element = hw_mjcf_add(mjcf, mjcf->equality, "joint", HW_MJCF_EQUALITY, follower);
    hw_xml_set(element, "joint1", follower);
    hw_xml_set(element, "joint2", leader);
    // MuJoCo measures both from their starting positions.
    double offset = mimic->offset + mimic->multiplier * hw_dof_at(model, mimic->leader)->position -
                    hw_dof_at(model, mimic->follower)->position;
    hw_xml_set_reals(element, "polycoef", (double[]){offset, mimic->multiplier, 0, 0, 0}, 5);
    hw_mjcf_harden(mjcf, element, "");
}

static void note_lost_limits(hw_model_files *files, const hw_joint *joint) {
    // Files write the largest float, or a round number near it, for no limit.
    static const double UNREACHABLE_FORCE = 1e30, UNREACHABLE_SPEED = 1e3;
    if (hw_min(joint->break_force, joint->break_torque) < UNREACHABLE_FORCE) {
        hw_note_compromise(files, joint->name, "joints do not break in MuJoCo");
    }
    for (size_t k = 0; k < joint->dof_count; k++) {
        if (joint->dofs[k].max_velocity < UNREACHABLE_SPEED) {
            hw_note_compromise(files, joint->name, "MJCF has no limit on a joint's speed");
        }
    }
}

void hw_mjcf_add_constraints(hw_mjcf *mjcf, const hw_mjcf_entity *entity) {
    const hw_entity *model = &entity->mechanism.entity;
    for (size_t i = 0; i < model->joint_count; i++) {
        constraint c = {mjcf, entity, &model->joints[i], false};
        c.starts_apart =
            c.joint->closes_loop && hw_measure_joint_gap(model, i).distance > SMALL_GAP;
        note_lost_limits(mjcf->files, c.joint);
        if (c.joint->type == HW_JOINT_SPHERICAL) {
            add_cone_limit(&c);
        }
        if (c.joint->closes_loop) {
            close_loop(&c);
        }
    }
    for (size_t i = 0; i < model->mimic_count; i++) {
        add_mimic(mjcf, entity, &model->mimics[i]);
    }
}
