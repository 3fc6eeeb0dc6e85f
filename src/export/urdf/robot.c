// Any scene as a URDF robot. URDF has one root, one degree of freedom to a joint, and each link's
// frame at its joint, so links of almost no mass are added where the scene differs.
#include "export/export.h"
#include "export/urdf/urdf.h"
#include "export/valid_mass.h"
#include "scene/inertial.h"

// URDF requires every limit, so this stands for none.
static const double NO_LIMIT = 1e6;
// An added link's inertial, as a share of that of the link which it leads to. PyBullet would give
// 1 kg to one with none.
static const double ADDED_MASS_SHARE = 1e-4, LEAST_MASS = 1e-6, LEAST_MOMENT = 1e-10;

typedef struct writer {
    hw_arena *arena;
    hw_model_files *files;
    hw_xml *robot;
    hw_string_map link_names, joint_names, material_names, materials;
    const char *world; // The root that fixed links hang from, once there is one.
    // Of the entity being written.
    hw_entity entity;
    const char **links;
    hw_xml ***joints; // By joint, then degree of freedom.
} writer;

// Where a chain of joints has got to.
typedef struct chain {
    const char *link;
    hw_pose offset; // From that link.
} chain;

static hw_xml *add_named(writer *w, const char *tag, hw_string_map *names, const char *name) {
    hw_xml *element = hw_xml_add(w->robot, tag);
    name = hw_short_name(name);
    hw_xml_set(element, "name", hw_unique_name(w->arena, names, *name ? name : tag));
    return element;
}

static const char *add_light_link(writer *w, const char *name, const hw_link *next) {
    hw_xml *element = add_named(w, "link", &w->link_names, name);
    double moment = hw_max(LEAST_MOMENT, ADDED_MASS_SHARE * next->inertial.inertia[0][0]);
    hw_inertial inertial =
        hw_make_inertial(hw_max(LEAST_MASS, ADDED_MASS_SHARE * next->inertial.mass), hw_v3(0, 0, 0),
                         hw_mat3_diagonal(hw_v3(moment, moment, moment)));
    hw_urdf_set_inertial(element, &inertial);
    return hw_xml_get(element, "name");
}

static const char *world_link(writer *w) {
    if (!w->world) {
        w->world = hw_xml_get(add_named(w, "link", &w->link_names, "world"), "name");
    }
    return w->world;
}

static hw_xml *add_joint(writer *w, const char *name, const char *type, chain from,
                         const char *child) {
    hw_xml *element = add_named(w, "joint", &w->joint_names, name);
    hw_xml_set(element, "type", type);
    hw_xml_set(hw_xml_add(element, "parent"), "link", from.link);
    hw_xml_set(hw_xml_add(element, "child"), "link", child);
    hw_urdf_set_origin(element, from.offset);
    return element;
}

static void note_lost_settings(writer *w, const char *name, const hw_dof *dof) {
    if (dof->drive.kp > 0 || dof->drive.kv > 0 || dof->stiffness > 0 || dof->armature > 0) {
        hw_note_compromise(w->files, name, "URDF has no drive gains, springs or armature");
    }
    if (fabs(dof->position) > 1e-4 || dof->velocity != 0) {
        hw_note_compromise(w->files, name,
                           "URDF has no starting state, so these joints start at 0");
    }
}

static hw_xml *add_moving_joint(writer *w, const char *name, const hw_dof *dof, hw_vec3 axis,
                                chain from, const char *child) {
    bool is_endless = dof->angular && isinf(dof->limit.low) && isinf(dof->limit.high);
    hw_xml *element = add_joint(w, name,
                                is_endless     ? "continuous"
                                : dof->angular ? "revolute"
                                               : "prismatic",
                                from, child);
    hw_xml_set_vec3(hw_xml_add(element, "axis"), "xyz", hw_without_noise(axis));
    hw_xml *limit = hw_xml_add(element, "limit");
    if (!is_endless) {
        hw_xml_set_real(limit, "lower", hw_max(dof->limit.low, -NO_LIMIT));
        hw_xml_set_real(limit, "upper", hw_min(dof->limit.high, NO_LIMIT));
    }
    hw_xml_set_real(limit, "effort", hw_min(hw_force_limit(&dof->drive), NO_LIMIT));
    hw_xml_set_real(limit, "velocity", hw_min(dof->max_velocity, NO_LIMIT));
    double damping = dof->soft_limit_damping ? 0 : dof->damping;
    double friction = dof->friction_is_coefficient ? 0 : dof->frictionloss;
    if (damping > 0 || friction > 0) {
        hw_xml *dynamics = hw_xml_add(element, "dynamics");
        hw_xml_set_real(dynamics, "damping", damping);
        hw_xml_set_real(dynamics, "friction", friction);
    }
    note_lost_settings(w, name, dof);
    return element;
}

// Adds a joint for each degree of freedom. The last leads straight to the link if `ends_chain`.
static chain add_dofs(writer *w, size_t index, chain at, bool ends_chain) {
    const hw_joint *joint = &w->entity.joints[index];
    hw_pose to_child = hw_pose_inverse(joint->child_frame);
    at.offset = hw_pose_mul(at.offset, joint->child_frame);
    w->joints[index] = HW_ALLOC(w->arena, hw_xml *, joint->dof_count);
    if (joint->type == HW_JOINT_SPHERICAL) {
        hw_note_compromise(w->files, joint->name,
                           "URDF has no ball joint; wrote three hinges with no limit");
    }
    for (size_t k = 0; k < joint->dof_count; k++) {
        const hw_dof *dof = &joint->dofs[k];
        const char *name = hw_dof_name(w->arena, joint, dof);
        // A slide is the same anywhere, and a hinge anywhere along its axis.
        bool passes_origin = !dof->angular || hw_length(hw_cross(to_child.pos, dof->axis)) < 1e-7;
        if (ends_chain && k + 1 == joint->dof_count && passes_origin) {
            at.offset = hw_pose_mul(at.offset, to_child);
            hw_vec3 axis = hw_rotate(joint->child_frame.quat, dof->axis);
            w->joints[index][k] = add_moving_joint(w, name, dof, axis, at, w->links[joint->child]);
            return (chain){w->links[joint->child], hw_identity_pose()};
        }
        const char *next = add_light_link(w, hw_format(w->arena, "%s_frame", name),
                                          &w->entity.links[joint->child]);
        w->joints[index][k] = add_moving_joint(w, name, dof, dof->axis, at, next);
        at = (chain){next, hw_identity_pose()};
    }

    return (chain){at.link, hw_pose_mul(at.offset, to_child)};
}

static void join_to_parent(writer *w, size_t index) {
    const hw_link *link = &w->entity.links[index];
    const hw_joint *first = &w->entity.joints[link->first_joint];
    hw_pose frame =
        link->joint_count == 1 ? hw_agreeing_parent_frame(&w->entity, link) : first->parent_frame;
    chain at = {link->parent == HW_NONE ? world_link(w) : w->links[link->parent],
                hw_pose_mul(frame, hw_pose_inverse(first->child_frame))};
    if (link->joint_count == 1 && first->type == HW_JOINT_FREE) {
        at.offset =
            hw_pose_mul(hw_pose_inverse(hw_link_world(&w->entity, link->parent)), link->world);
        add_joint(w, first->name, "floating", at, w->links[index]);
        return;
    }
    bool moves = false;
    for (size_t k = 0; k < link->joint_count; k++) {
        at = add_dofs(w, link->first_joint + k, at, k + 1 == link->joint_count);
        moves |= first[k].dof_count > 0;
    }
    if (at.link != w->links[index]) {
        add_joint(w, moves ? hw_format(w->arena, "%s_offset", first->name) : first->name, "fixed",
                  at, w->links[index]);
    }
}

// `is_alone` if the scene has no other root.
static void join_root(writer *w, size_t index, bool is_alone) {
    const hw_link *link = &w->entity.links[index];
    const char *name = hw_format(w->arena, "%s_base", w->links[index]);
    if (link->fixed || !is_alone) {
        add_joint(w, name, link->fixed ? "fixed" : "floating", (chain){world_link(w), link->world},
                  w->links[index]);
    } else if (!hw_is_identity(link->world)) {
        // Under a world link, PyBullet would pin it.
        add_joint(w, name, "fixed", (chain){add_light_link(w, "origin", link), link->world},
                  w->links[index]);
    }
}

static const char *add_link(writer *w, const hw_link *link) {
    hw_xml *element = add_named(w, "link", &w->link_names, link->name);
    hw_urdf_set_inertial(element, &link->inertial);
    hw_urdf_set_friction(element, link);
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        hw_urdf_add_visual(w->files, element, &link->visual_geoms[i], &w->materials,
                           &w->material_names);
    }
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        hw_urdf_add_collider(w->files, element, &link->collision_geoms[i], NULL, NULL);
    }
    return hw_xml_get(element, "name");
}

static void add_couplings(writer *w) {
    const hw_entity *entity = &w->entity;
    for (size_t i = 0; i < entity->mimic_count; i++) {
        const hw_mimic *mimic = &entity->mimics[i];
        hw_xml **follower = w->joints[mimic->follower.joint],
               **leader = w->joints[mimic->leader.joint];
        if (!follower || !leader || hw_xml_child(follower[mimic->follower.dof], "mimic")) {
            hw_note_compromise(w->files, entity->joints[mimic->follower.joint].name,
                               "left out a mimic that URDF cannot hold");
            continue;
        }
        hw_xml *element = hw_xml_add(follower[mimic->follower.dof], "mimic");
        hw_xml_set(element, "joint", hw_xml_get(leader[mimic->leader.dof], "name"));
        hw_xml_set_real(element, "multiplier", mimic->multiplier);
        hw_xml_set_real(element, "offset", mimic->offset);
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        if (entity->joints[i].closes_loop) {
            hw_note_compromise(w->files, entity->joints[i].name,
                               "URDF has no loops; left out the joints that close them");
        }
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        hw_note_compromise(w->files, entity->tendons[i].name, "URDF has no tendons");
    }
}

static void add_entity(writer *w, const hw_entity *entity, bool is_alone) {
    w->entity = *entity;
    w->entity.links = HW_COPY(w->arena, hw_link, entity->links, entity->link_count);
    hw_make_masses_valid(w->files, &w->entity);
    w->links = HW_ALLOC(w->arena, const char *, entity->link_count);
    w->joints = HW_ALLOC_ZERO(w->arena, hw_xml **, entity->joint_count);
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &w->entity.links[i];
        if (is_alone && i == 0 && link->joint_count == 1 &&
            entity->joints[link->first_joint].type == HW_JOINT_FREE) {
            link->joint_count = 0; // A root floats without one, and PyBullet would pin it with one.
        }
        if (hw_equal(link->name, "world") && link->fixed && i == 0 && !w->world &&
            hw_is_identity(link->world)) {
            w->world = w->links[i] = add_link(w, link);
            continue;
        }
        if (link->parent == HW_NONE && (link->fixed || link->joint_count > 0 || !is_alone)) {
            world_link(w); // Before a link of the scene can take its name.
        }
        w->links[i] = add_link(w, link);
        if (link->joint_count > 0) {
            join_to_parent(w, i);
        } else {
            join_root(w, i, is_alone);
        }
    }
    add_couplings(w);
    if (hw_is_deformable(entity)) {
        hw_note_compromise(w->files, entity->name,
                           "URDF has no deformable bodies; wrote a rigid one");
    }
    if (entity->source) {
        hw_note_compromise(w->files, entity->name,
                           "a robot that is scaled or is part of a scene is written anew, without "
                           "its extension tags");
    }
}

static hw_xml *write_robot(hw_model_files *files, const hw_scene *scene) {
    writer w = {files->arena, files, .robot = hw_xml_root(files->arena, "robot")};
    hw_xml_set(w.robot, "name", hw_path_stem(w.arena, files->path));
    // Older releases of MuJoCo would otherwise look for the meshes beside the file.
    hw_xml_set(hw_xml_add(hw_xml_add(w.robot, "mujoco"), "compiler"), "strippath", "false");
    hw_add_look_images(files, scene, true);
    size_t roots = 0;
    HW_EACH_LINK(entity, link, scene) {
        roots += link->parent == HW_NONE;
    }
    for (size_t i = 0; i < scene->entity_count; i++) {
        hw_progress(files->task, "export", (double)i / (double)scene->entity_count);
        add_entity(&w, &scene->entities[i], roots == 1);
    }
    if (roots == 0) {
        world_link(&w);
    }
    hw_note_lost_damping(files, scene);
    if (scene->filter_count > 0) {
        hw_note_compromise(files, files->path, "URDF has no collision filters");
    }
    return w.robot;
}

void hw_export_urdf(hw_task *task, const hw_scene *scene, const char *path,
                    const hw_options *options, hw_outputs *outputs) {
    (void)options;
    hw_arena *arena = hw_scratch_begin(task);
    hw_model_files *files = hw_begin_model(arena, scene, path, outputs);
    hw_decompose_surfaces(files, scene);
    const hw_xml *robot = hw_urdf_rewrite(files, scene);
    hw_xml_print(&files->model, robot ? robot : write_robot(files, scene));
    hw_end_model(files);
    hw_scratch_end(arena);
}
