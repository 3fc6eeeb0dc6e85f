// The MJCF file as a whole: its sections, bodies and starting state.
#include <strings.h>

#include "export/export.h"
#include "export/mjcf/mjcf.h"
#include "export/valid_mass.h"

static const double DEFAULT_TIMESTEP = 0.002;
// Stands in for the missing end of a range, since MuJoCo wants both.
static const double FAR_BOUND = 1e10;
// MuJoCo's XML parser refuses deeper nesting.
enum { MAX_BODY_DEPTH = 490 };

hw_xml *hw_mjcf_add(hw_mjcf *mjcf, hw_xml *parent, const char *tag, hw_mjcf_kind kind,
                    const char *name) {
    hw_xml *element = hw_xml_add(parent, tag);
    hw_xml_set(element, "name",
               hw_unique_name(mjcf->arena, &mjcf->names[kind], *name ? name : tag));
    return element;
}

void hw_mjcf_set_pose(hw_xml *element, hw_pose pose) {
    hw_quat q = pose.quat;
    hw_vec3 pos = hw_without_noise(pose.pos);
    hw_vec3 turn = hw_without_noise(hw_scale(hw_v3(q.x, q.y, q.z), copysign(1, q.w)));
    if (hw_length(pos) > 0) {
        hw_xml_set_vec3(element, "pos", pos);
    }
    if (hw_length(turn) > 0) {
        hw_xml_set_reals(element, "quat", (double[]){fabs(q.w), turn.x, turn.y, turn.z}, 4);
    }
}

void hw_mjcf_set_range(hw_xml *element, const char *attribute, hw_range range) {
    if (range.low > -FAR_BOUND || range.high < FAR_BOUND) {
        double low = hw_max(range.low, -FAR_BOUND);
        // MuJoCo also refuses a range of one point.
        double high = hw_max(hw_min(range.high, FAR_BOUND), low + 1e-8 * hw_max(1, fabs(low)));
        hw_xml_set_reals(element, attribute, (double[]){low, high}, 2);
    }
}

void hw_mjcf_harden(const hw_mjcf *mjcf, hw_xml *element, const char *suffix) {
    // Two steps is the least time constant that MuJoCo allows.
    hw_xml_set_reals(element, hw_format(mjcf->arena, "solref%s", suffix),
                     (double[]){2.5 * mjcf->timestep, 1}, 2);
    hw_xml_set(element, hw_format(mjcf->arena, "solimp%s", suffix), "0.95 0.99 0.001");
}

static void add_inertial(hw_xml *body, const hw_inertial *inertial) {
    hw_xml *element = hw_xml_add(body, "inertial");
    hw_mat3 axes;
    hw_vec3 moments = hw_principal_moments(inertial, &axes);
    hw_xml_set(element, "pos", "0 0 0"); // Required, even when it is zero.
    hw_mjcf_set_pose(element, (hw_pose){inertial->centre, hw_quat_from_mat3(axes)});
    hw_xml_set_real(element, "mass", inertial->mass);
    hw_xml_set_vec3(element, "diaginertia", moments);
}

static hw_xml *add_body(hw_mjcf *mjcf, const hw_mjcf_entity *written, const hw_link *link) {
    bool is_root = link->parent == HW_NONE;
    hw_xml *body = hw_mjcf_add(mjcf, is_root ? mjcf->world : written->bodies[link->parent], "body",
                               HW_MJCF_BODY, link->name);
    hw_pose parent =
        is_root ? hw_identity_pose() : written->mechanism.entity.links[link->parent].world;
    hw_mjcf_set_pose(body, hw_pose_mul(hw_pose_inverse(parent), link->world));
    if (link->kinematic && is_root && link->fixed) {
        hw_xml_set(body, "mocap", "true");
    } else if (link->kinematic && !link->fixed) {
        hw_note_compromise(mjcf->files, link->name,
                           "MJCF has no kinematic link on a joint; forces will move it");
    }
    if (link->ignores_gravity) {
        hw_xml_set(body, "gravcomp", "1");
    }
    add_inertial(body, &link->inertial);
    return body;
}

static hw_mjcf_entity add_rigid_entity(hw_mjcf *mjcf, const hw_entity *original) {
    hw_mjcf_entity written = {.mechanism = hw_prepare_mechanism(mjcf->files, original)};
    const hw_entity *entity = &written.mechanism.entity;
    written.bodies = HW_ALLOC(mjcf->arena, hw_xml *, entity->link_count);
    written.joint_names = HW_ALLOC_ZERO(mjcf->arena, const char **, entity->joint_count);
    written.contype = hw_mjcf_choose_contype(mjcf, entity);
    size_t *depths = HW_ALLOC(mjcf->arena, size_t, entity->link_count);
    bool is_drawn = false;
    for (size_t i = 0; i < entity->link_count; i++) {
        const hw_link *link = &entity->links[i];
        is_drawn |= link->visual_geom_count > 0;
        depths[i] = link->parent == HW_NONE ? 1 : depths[link->parent] + 1;
        if (depths[i] == MAX_BODY_DEPTH) {
            hw_note_compromise(mjcf->files, entity->name,
                               "MuJoCo may refuse to parse a chain of so many links");
        }
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        written.bodies[i] = add_body(mjcf, &written, &entity->links[i]);
        hw_mjcf_add_joints(mjcf, &written, i);
        hw_mjcf_add_geoms(mjcf, &written, i, !is_drawn);
    }
    hw_mjcf_add_constraints(mjcf, &written);
    hw_mjcf_add_tendons(mjcf, &written);
    return written;
}

static bool any_nonzero(const double *values, size_t count) {
    while (count > 0 && values[count - 1] == 0) {
        count--;
    }
    return count > 0;
}

// The next element in the order of the file, within `top`.
static const hw_xml *next_within(const hw_xml *element, const hw_xml *top) {
    if (element->first) {
        return element->first;
    }
    while (element != top && !element->next) {
        element = element->parent;
    }
    return element == top ? NULL : element->next;
}

// The bodies carry the authored pose. Velocities, controls, and joint positions that the pose does
// not show have no place but a keyframe.
static void add_keyframe(hw_mjcf *mjcf, hw_xml *root) {
    HW_ARRAY(double) qpos = {0}, qvel = {0};
    bool is_posed = false;
    for (const hw_xml *at = mjcf->world; at; at = next_within(at, mjcf->world)) {
        const hw_map_value *slot = hw_map_find(&mjcf->states, (uintptr_t)at);
        const hw_mjcf_state *state = slot ? slot->pointer : &(hw_mjcf_state){0};
        for (size_t i = 0; i < state->dof_count + (state->dof_count > 1); i++) {
            HW_PUSH(mjcf->arena, &qpos, state->qpos[i]);
        }
        for (size_t i = 0; i < state->dof_count; i++) {
            HW_PUSH(mjcf->arena, &qvel, state->qvel[i]);
        }
        is_posed |= state->is_posed;
    }
    bool moves = any_nonzero(qvel.items, qvel.count);
    bool is_commanded = any_nonzero(mjcf->controls.items, mjcf->controls.count);
    if (!is_posed && !moves && !is_commanded) {
        return;
    }
    hw_xml *key = hw_xml_add(hw_xml_add(root, "keyframe"), "key");
    hw_xml_set(key, "name", hw_format(mjcf->arena, "%s_start", mjcf->files->stem));
    if (is_posed) {
        hw_xml_set_reals(key, "qpos", qpos.items, qpos.count);
    }
    if (moves) {
        hw_xml_set_reals(key, "qvel", qvel.items, qvel.count);
    }
    if (is_commanded) {
        hw_xml_set_reals(key, "ctrl", mjcf->controls.items, mjcf->controls.count);
    }
}

static void add_options(const hw_mjcf *mjcf, hw_xml *root, const hw_scene *scene) {
    hw_xml *compiler = hw_xml_add(root, "compiler");
    hw_xml_set(compiler, "angle", "radian");
    hw_xml_set(compiler, "autolimits", "true");

    bool is_elastic = false;
    for (size_t i = 0; i < scene->entity_count; i++) {
        is_elastic |= scene->entities[i].body.tets != NULL;
    }
    // A value that is written can conflict with a scene's, so defaults are not.
    hw_xml *option = hw_xml_add(root, "option");
    hw_xml_set(option, "integrator", is_elastic ? "discrete" : "implicitfast");
    if (mjcf->timestep != DEFAULT_TIMESTEP) {
        hw_xml_set_real(option, "timestep", mjcf->timestep);
    }
    if (hw_distance(scene->gravity, hw_v3(0, 0, -HW_STANDARD_GRAVITY)) > 1e-5) {
        hw_xml_set_vec3(option, "gravity", scene->gravity);
    }
}

// The height of the floor: 0, or lower if that would cut something. NaN if the scene has a plane.
static double floor_height(hw_model_files *files, const hw_scene *scene) {
    double height = 0;
    HW_EACH_LINK(entity, link, scene) {
        for (size_t i = 0; i < link->collision_geom_count; i++) {
            const hw_geom *geom = &link->collision_geoms[i];
            if (geom->type == HW_GEOM_PLANE && link->fixed) {
                return NAN;
            }
            hw_pieces pieces = hw_colliding_pieces(files, geom);
            hw_affine to_world =
                hw_affine_from_pose(hw_pose_mul(link->world, geom->pose), pieces.scale);
            for (const hw_mesh *mesh = pieces.meshes; mesh < pieces.meshes + pieces.count; mesh++) {
                for (size_t k = 0; k < mesh->vertex_count; k++) {
                    height = hw_min(height, hw_affine_apply(to_world, mesh->vertices[k]).z);
                }
            }
        }
        const hw_tets *tets = entity->body.tets;
        for (size_t k = 0; tets && link == entity->links && k < tets->vertex_count; k++) {
            height = hw_min(height, hw_pose_apply(link->world, tets->vertices[k]).z);
        }
    }
    return height;
}

static void add_surroundings(hw_mjcf *mjcf, const hw_scene *scene, hw_xml *world) {
    hw_xml *light = hw_xml_add(world, "light");
    hw_xml_set(light, "pos", "0 0 3");
    hw_xml_set(light, "dir", "0.2 0.3 -1");
    hw_xml_set(light, "directional", "true");
    double height = floor_height(mjcf->files, scene);
    if (!isnan(height)) {
        hw_xml *floor = hw_mjcf_add(mjcf, world, "geom", HW_MJCF_GEOM, "floor");
        hw_xml_set(floor, "type", "plane");
        hw_xml_set(floor, "size", "0 0 0.05");
        hw_mjcf_set_pose(floor, (hw_pose){{0, 0, height}, hw_identity_quat()});
        hw_xml_set(floor, "rgba", "0.35 0.4 0.45 1");
    }
}

static void add_scene_file(hw_mjcf *mjcf, const hw_scene *scene) {
    const hw_model_files *files = mjcf->files;
    hw_xml *root = hw_xml_root(mjcf->arena, "mujoco");
    hw_xml_set(root, "model", hw_format(mjcf->arena, "%s scene", files->stem));
    hw_xml_set(hw_xml_add(root, "include"), "file", hw_path_name(files->path));
    add_surroundings(mjcf, scene, hw_xml_add(root, "worldbody"));
    hw_stream file = hw_asset_stream(files, mjcf->arena, "scene.xml");
    hw_xml_print(&file, root);
    hw_flush(&file);
}

static void add_entities(hw_mjcf *mjcf, const hw_scene *scene) {
    hw_unique_name(mjcf->arena, &mjcf->names[HW_MJCF_BODY], "world");
    hw_mjcf_entity *written = HW_ALLOC_ZERO(mjcf->arena, hw_mjcf_entity, scene->entity_count);
    for (size_t i = 0; i < scene->entity_count; i++) {
        hw_progress(mjcf->files->task, "export", (double)i / (double)scene->entity_count);
        if (!hw_is_deformable(&scene->entities[i])) {
            written[i] = add_rigid_entity(mjcf, &scene->entities[i]);
        }
    }
    // These come last, since the keyframe leaves their velocities out.
    for (size_t i = 0; i < scene->entity_count; i++) {
        if (hw_is_deformable(&scene->entities[i])) {
            hw_mjcf_add_deformable(mjcf, &scene->entities[i]);
        }
    }
    hw_mjcf_add_exclusions(mjcf, scene, written);
}

static double choose_timestep(hw_task *task, const hw_scene *scene) {
    // A file's 1/60 s suits the solver that it was made for, and not MuJoCo's.
    double timestep =
        scene->timestep > 0 ? hw_min(scene->timestep, DEFAULT_TIMESTEP) : DEFAULT_TIMESTEP;
    // Everything swings and falls faster by the square root of gravity.
    double gravity = hw_length(scene->gravity), haste = round(sqrt(gravity / HW_STANDARD_GRAVITY));
    if (timestep * haste > DEFAULT_TIMESTEP) {
        timestep = DEFAULT_TIMESTEP / haste;
        hw_warn(task, "gravity is %.4g m/s^2, so the timestep is %.3g s; check the file's units",
                gravity, timestep);
    }
    return timestep;
}

void hw_export_mjcf(hw_task *task, const hw_scene *scene, const char *path,
                    const hw_options *options, hw_outputs *outputs) {
    hw_arena *arena = hw_scratch_begin(task);
    hw_mjcf mjcf = {arena, hw_begin_model(arena, scene, path, outputs), &options->output,
                    .timestep = options->output.timestep};
    mjcf.timestep = isnan(mjcf.timestep) ? choose_timestep(task, scene) : mjcf.timestep;
    hw_decompose_surfaces(mjcf.files, scene);
    hw_add_look_images(mjcf.files, scene, false);
    hw_note_lost_damping(mjcf.files, scene);

    hw_xml *root = hw_xml_root(arena, "mujoco");
    hw_xml_set(root, "model", hw_path_stem(arena, path));
    add_options(&mjcf, root, scene);
    mjcf.asset = hw_xml_add(root, "asset");
    mjcf.world = hw_xml_add(root, "worldbody");
    mjcf.contact = hw_xml_add(root, "contact");
    mjcf.tendon = hw_xml_add(root, "tendon");
    mjcf.equality = hw_xml_add(root, "equality");
    mjcf.actuator = hw_xml_add(root, "actuator");
    add_entities(&mjcf, scene);
    add_keyframe(&mjcf, root);

    bool is_scene_file = strcasecmp(hw_path_name(path), "scene.xml") == 0;
    if (options->output.scene_xml && is_scene_file) {
        add_surroundings(&mjcf, scene, mjcf.world);
    }
    HW_XML_EACH(section, root, NULL) {
        if (!section->first && !section->attributes) {
            hw_xml_remove(section);
        }
    }
    hw_xml_print(&mjcf.files->model, root);
    hw_end_model(mjcf.files);
    if (options->output.scene_xml && !is_scene_file) {
        add_scene_file(&mjcf, scene);
    }
    hw_scratch_end(arena);
}
