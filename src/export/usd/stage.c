// The stage as a whole: its tree of prims, the physics scene and the links.
#include "export/export.h"
#include "export/usd/usd.h"
#include "export/valid_mass.h"
#include "scene/inertial.h"

// UsdPhysics reads a mass of 0 as unset, and PhysX then gives a massless frame 1 kg.
static const double FRAME_MASS = 1e-7, FRAME_MOMENT = 1e-12;

// Planning

hw_planned_prim *hw_plan_prim(hw_usd_export *usd, hw_planned_prim *parent, const char *name,
                              hw_prim_writer *write, const void *subject) {
    hw_arena *arena = usd->arena;
    hw_planned_prim *prim = HW_NEW(arena, hw_planned_prim);
    // Unlike files, prims whose names differ in case are distinct.
    const char *wanted = hw_usd_identifier(arena, name);
    bool added;
    hw_string_map_insert(arena, &parent->child_names, wanted, strlen(wanted), &added);
    for (prim->name = wanted; !added;) {
        size_t repeats = ++hw_string_map_find(&parent->child_names, wanted, strlen(wanted))->index;
        prim->name = hw_format(arena, "%s_%zu", wanted, repeats + 1);
        hw_string_map_insert(arena, &parent->child_names, prim->name, strlen(prim->name), &added);
    }
    prim->path = hw_format(arena, "%s/%s", parent->path, prim->name);
    prim->parent = parent;
    prim->write = write;
    prim->subject = subject;
    prim->owner = parent->owner;
    HW_PUSH(arena, &parent->children, prim);
    return prim;
}

hw_planned_prim *hw_plan_group(hw_usd_export *usd, hw_planned_prim *parent, const char *name) {
    const char *path = hw_format(usd->arena, "%s/%s", parent->path, name);
    hw_map_value *slot = hw_string_map_insert(usd->arena, &usd->prims, path, strlen(path), NULL);
    if (!slot->pointer) {
        slot->pointer = hw_plan_prim(usd, parent, name, NULL, NULL);
    }
    return slot->pointer;
}

// A URDF name may start with a slash too.
static bool is_prim_path(const hw_entity *entity, const char *name) {
    return name[0] == '/' && !entity->source;
}

// A link or joint from USD keeps its prim path. Any other goes in `home`.
static hw_planned_prim *plan_named(hw_usd_export *usd, hw_planned_prim *home, const char *name,
                                   hw_prim_writer *write, const hw_planned_entity *owner) {
    hw_planned_prim *prim;
    if (!is_prim_path(&owner->entity, name) || !name[1]) {
        prim = hw_plan_prim(usd, home, hw_equal(name, "/") ? "scenery" : name, NULL, NULL);
    } else {
        for (prim = &usd->top; *name == '/';) {
            size_t size = strcspn(++name, "/");
            prim = hw_plan_group(usd, prim, hw_substring(usd->arena, name, size));
            name += size;
        }
        prim = prim->write ? hw_plan_prim(usd, prim->parent, prim->name, NULL, NULL) : prim;
    }
    prim->write = write;
    prim->owner = owner;
    return prim;
}

// Writing

void hw_begin_planned(hw_usd_export *usd, const hw_planned_prim *prim, const char *type,
                      const char *schemas) {
    hw_usd_begin_prim(&usd->writer, HW_USD_DEF, type, prim->name);
    hw_name_list names = {0};
    while (*(schemas += strspn(schemas, " "))) {
        size_t size = strcspn(schemas, " ");
        HW_PUSH(usd->arena, &names, hw_substring(usd->arena, schemas, size));
        schemas += size;
    }
    hw_usd_write_api_schemas(&usd->writer, (hw_string_list){names.items, names.count});
}

void hw_put_real(hw_usd_export *usd, const char *type, const char *name, double value) {
    hw_usd_write_attribute(&usd->writer, name, 0, hw_usd_real_value(usd->arena, type, value + 0.0));
}

void hw_put_vec3(hw_usd_export *usd, const char *type, const char *name, hw_vec3 value) {
    hw_usd_write_attribute(&usd->writer, name, 0, hw_usd_vec3_value(usd->arena, type, value));
}

void hw_put_token(hw_usd_export *usd, const char *name, unsigned flags, const char *value) {
    hw_usd_write_attribute(&usd->writer, name, flags,
                           hw_usd_text_value(usd->arena, "token", value));
}

void hw_put_target(hw_usd_export *usd, const char *name, const char *path) {
    hw_usd_write_relationship(&usd->writer, name, 0, (hw_string_list){&path, 1});
}

void hw_put_transform(hw_usd_export *usd, hw_pose pose, hw_vec3 scale) {
    const char *order[3];
    size_t count = 0;
    if (hw_length(hw_without_noise(pose.pos)) > 0) {
        hw_put_vec3(usd, "double3", order[count++] = "xformOp:translate",
                    hw_without_noise(pose.pos));
    }
    if (!hw_is_identity((hw_pose){.quat = pose.quat})) {
        hw_usd_write_attribute(&usd->writer, order[count++] = "xformOp:orient", 0,
                               hw_usd_quat_value(usd->arena, "quatd", pose.quat));
    }
    if (hw_distance(scale, hw_v3(1, 1, 1)) > 1e-12) {
        hw_put_vec3(usd, "double3", order[count++] = "xformOp:scale", scale);
    }
    if (count > 0) {
        hw_usd_write_attribute(&usd->writer, "xformOpOrder", HW_USD_UNIFORM,
                               hw_usd_borrowed_value("token[]", (const void *)order, count));
    }
}

static void put_mass(hw_usd_export *usd, const hw_inertial *inertial) {
    hw_mat3 axes;
    hw_vec3 moments = hw_principal_moments(inertial, &axes);
    hw_put_real(usd, "float", "physics:mass", inertial->mass > 0 ? inertial->mass : FRAME_MASS);
    hw_put_vec3(usd, "point3f", "physics:centerOfMass", hw_without_noise(inertial->centre));
    hw_put_vec3(usd, "float3", "physics:diagonalInertia",
                inertial->mass > 0 ? moments : hw_v3(FRAME_MOMENT, FRAME_MOMENT, FRAME_MOMENT));
    hw_usd_write_attribute(&usd->writer, "physics:principalAxes", 0,
                           hw_usd_quat_value(usd->arena, "quatf", hw_quat_from_mat3(axes)));
}

static void put_rigid_body(hw_usd_export *usd, const hw_link *link) {
    if (link->kinematic) {
        hw_put_real(usd, "bool", "physics:kinematicEnabled", true);
    } else if (link->fixed && link->joint_count == 0) {
        hw_put_real(usd, "bool", "physics:rigidBodyEnabled", false);
    }
    if (link->ignores_gravity) {
        hw_put_real(usd, "bool", "physxRigidBody:disableGravity", true);
    }
    if (!isnan(link->linear_damping)) {
        hw_put_real(usd, "float", "physxRigidBody:linearDamping", link->linear_damping);
    }
    if (!isnan(link->angular_damping)) {
        hw_put_real(usd, "float", "physxRigidBody:angularDamping", link->angular_damping);
    }
    hw_quat to_link = hw_quat_inverse(link->world.quat);
    if (hw_length(link->linear_velocity) + hw_length(link->angular_velocity) > 0) {
        hw_put_vec3(usd, "vector3f", "physics:velocity", hw_rotate(to_link, link->linear_velocity));
        hw_put_vec3(usd, "vector3f", "physics:angularVelocity",
                    hw_scale(hw_rotate(to_link, link->angular_velocity), hw_degrees(1)));
    }
    if (link->inertial.mass > 0 || link->joint_count > 0 || !link->fixed) {
        put_mass(usd, &link->inertial);
    }
}

static bool is_scenery(const hw_entity *entity) {
    const hw_link *link = entity->links;
    return entity->link_count == 1 && entity->joint_count == 0 && link->fixed && !link->kinematic &&
           link->collision_geom_count == 0 && link->visual_geom_count > 0 &&
           !(link->authored.mass > 0);
}

static void write_link(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_link *link = prim->subject;
    const hw_entity *entity = &prim->owner->entity;
    // A static link is a disabled rigid body, which keeps its hulls together as one link.
    bool is_rigid = !is_scenery(entity) && !hw_is_deformable(entity);
    bool needs_physx =
        link->ignores_gravity || !isnan(link->linear_damping) || !isnan(link->angular_damping);
    const char *schemas =
        hw_format(usd->arena, "%s %s %s %s",
                  is_rigid            ? "PhysicsRigidBodyAPI PhysicsMassAPI"
                  : entity->body.tets ? "PhysicsDeformableBodyAPI"
                                      : "",
                  is_rigid && needs_physx ? "PhysxRigidBodyAPI" : "", hw_articulation_schemas(prim),
                  prim->related.count ? "PhysicsFilteredPairsAPI" : "");
    hw_begin_planned(usd, prim, "Xform", schemas);

    const hw_planned_prim *outer = prim->parent;
    while (outer && outer->write != write_link) {
        outer = outer->parent;
    }
    hw_pose frame = outer ? ((const hw_link *)outer->subject)->world : hw_identity_pose();
    hw_put_transform(usd, hw_pose_mul(hw_pose_inverse(frame), link->world), hw_v3(1, 1, 1));
    if (is_rigid) {
        put_rigid_body(usd, link);
    }
    if (prim == prim->owner->root) {
        hw_put_self_collision(usd, entity);
    }
    if (prim->related.count > 0) {
        hw_usd_write_relationship(&usd->writer, "physics:filteredPairs", 0,
                                  (hw_string_list){prim->related.items, prim->related.count});
    }
}

static void write_physics_scene(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_scene *scene = prim->subject;
    double gravity = hw_length(scene->gravity);
    hw_begin_planned(usd, prim, "PhysicsScene", scene->timestep > 0 ? "PhysxSceneAPI" : "");
    hw_put_vec3(usd, "vector3f", "physics:gravityDirection",
                gravity > 0 ? hw_normalize(scene->gravity) : hw_v3(0, 0, -1));
    hw_put_real(usd, "float", "physics:gravityMagnitude", gravity);
    if (scene->timestep > 0) {
        hw_put_real(usd, "uint", "physxScene:timeStepsPerSecond",
                    round(hw_clamp(1 / scene->timestep, 1, 1e9)));
    }
}

// The values of a prim are done with once they are text, so they go in an arena of their own.
static void write_prim(hw_usd_export *usd, const hw_planned_prim *prim) {
    hw_arena *lasting = usd->arena;
    usd->arena = hw_scratch_begin(usd->files->task);
    if (prim->write) {
        prim->write(usd, prim);
    } else {
        hw_begin_planned(usd, prim, prim->parent == &usd->top ? "Xform" : "Scope", "");
    }
    hw_scratch_end(usd->arena);
    usd->arena = lasting;
}

static void write_children(hw_usd_export *usd, const hw_planned_prim *parent) {
    for (size_t i = 0; i < parent->children.count; i++) {
        const hw_planned_prim *prim = parent->children.items[i];
        hw_check_cancel(usd->files->task);
        write_prim(usd, prim);
        write_children(usd, prim);
        hw_usd_end_prim(&usd->writer);
    }
}

// Entities

// PhysX and Newton pin an articulation with a joint to the world, and not with a static base.
static void pin_base(hw_arena *arena, hw_entity *entity) {
    hw_link *base = entity->links;
    bool was_pinned = !is_prim_path(entity, base->name) ||
                      (entity->options && entity->options->morph.fixed == HW_ON);
    if (!was_pinned || !base->fixed || base->kinematic || base->joint_count > 0 ||
        entity->joint_count == 0) {
        return;
    }
    hw_joint *joints = HW_ALLOC(arena, hw_joint, entity->joint_count + 1);
    memcpy(joints, entity->joints, entity->joint_count * sizeof *joints);
    entity->joints = joints;
    base->first_joint = entity->joint_count++;
    base->joint_count = 1;
    hw_joint *pin = &joints[base->first_joint];
    *pin = hw_default_joint(arena, "root_joint", HW_JOINT_FIXED);
    pin->child = 0;
    pin->parent_frame = base->world;
}

static void plan_joints(hw_usd_export *usd, hw_planned_entity *planned, hw_planned_prim *home) {
    const hw_entity *entity = &planned->entity;
    planned->joints = HW_ALLOC(usd->arena, hw_planned_prim *, entity->joint_count);
    planned->follows = HW_ALLOC_ZERO(usd->arena, const hw_mimic *, entity->joint_count);
    for (size_t i = 0; i < entity->joint_count; i++) {
        const char *name = entity->joints[i].name;
        hw_planned_prim *group =
            is_prim_path(entity, name) ? home : hw_plan_group(usd, home, "Joints");
        planned->joints[i] = plan_named(usd, group, name, hw_write_usd_joint, planned);
        planned->joints[i]->subject = &entity->joints[i];
        planned->joints[i]->index = i;
    }
    for (size_t i = 0; i < entity->mimic_count; i++) {
        size_t follower = entity->mimics[i].follower.joint;
        if (planned->follows[follower]) {
            hw_note_compromise(usd->files, entity->joints[follower].name,
                               "wrote only the last of a joint's mimics");
        }
        planned->follows[follower] = &entity->mimics[i];
    }
    const hw_link *base = entity->links;
    if (entity->joint_count > 0 && !base->kinematic && (base->joint_count > 0 || !base->fixed)) {
        planned->root =
            base->joint_count > 0 ? planned->joints[base->first_joint] : planned->links[0];
    }
}

static hw_planned_prim *home_of(hw_usd_export *usd, const hw_scene *scene,
                                const hw_entity *entity) {
    bool needs_own =
        scene->entity_count > 1 && entity->link_count > 1 && !is_prim_path(entity, entity->name);
    return needs_own ? hw_plan_prim(usd, usd->default_prim, entity->name, NULL, NULL)
                     : usd->default_prim;
}

// The root prim of the entity with the most links, if that came from USD.
static hw_planned_prim *choose_default_prim(hw_usd_export *usd, const hw_scene *scene) {
    const hw_entity *largest = NULL;
    for (size_t i = 0; i < scene->entity_count; i++) {
        const hw_entity *entity = &scene->entities[i];
        if (!largest || entity->link_count + !entity->links->fixed >
                            largest->link_count + !largest->links->fixed) {
            largest = entity;
        }
    }
    const char *path = largest ? largest->links->name : "/";
    bool is_from_usd = path[0] == '/' && path[1];
    for (size_t i = 0; i < scene->entity_count; i++) {
        is_from_usd &= is_prim_path(&scene->entities[i], scene->entities[i].links->name);
    }
    return hw_plan_group(usd, &usd->top,
                         is_from_usd ? hw_substring(usd->arena, path + 1, strcspn(path + 1, "/"))
                                     : usd->files->stem);
}

static void plan_entities(hw_usd_export *usd, const hw_scene *scene) {
    hw_arena *arena = usd->arena;
    hw_planned_entity *all = HW_ALLOC_ZERO(arena, hw_planned_entity, scene->entity_count);
    for (size_t e = 0; e < scene->entity_count; e++) {
        hw_entity *entity = &all[e].entity;
        *entity = scene->entities[e];
        entity->links = HW_COPY(arena, hw_link, entity->links, entity->link_count);
        if (!hw_is_deformable(entity)) {
            hw_make_masses_valid(usd->files, entity);
        }
        pin_base(arena, entity);
        hw_planned_prim *home = home_of(usd, scene, entity);
        all[e].links = HW_ALLOC(arena, hw_planned_prim *, entity->link_count);
        for (size_t i = 0; i < entity->link_count; i++) {
            all[e].links[i] = plan_named(usd, home, entity->links[i].name, write_link, &all[e]);
            all[e].links[i]->subject = &entity->links[i];
        }
        plan_joints(usd, &all[e], home);
    }
    // These come last, so that no link or joint loses its name to them.
    for (size_t e = 0; e < scene->entity_count; e++) {
        for (size_t i = 0; i < all[e].entity.link_count; i++) {
            hw_plan_shapes(usd, all[e].links[i]);
        }
        hw_plan_actuators(usd, &all[e], usd->default_prim);
    }
    hw_plan_filters(usd, scene, all);
}

// Returns what has not gone to the file.
static hw_bytes write_layer(hw_usd_export *usd) {
    hw_arena *arena = usd->arena;
    hw_usd_writer *writer = &usd->writer;
    *writer = hw_usd_begin_layer(arena);
    writer->stream.outputs = usd->files->packed ? NULL : usd->files->outputs;
    writer->stream.path = usd->files->path;
    hw_usd_write_metadata(writer, "defaultPrim",
                          hw_usd_text_value(arena, "token", usd->default_prim->name));
    hw_usd_write_metadata(writer, "kilogramsPerUnit", hw_usd_real_value(arena, "double", 1));
    hw_usd_write_metadata(writer, "metersPerUnit", hw_usd_real_value(arena, "double", 1));
    hw_usd_write_metadata(writer, "upAxis", hw_usd_text_value(arena, "token", "Z"));
    write_children(usd, &usd->top);
    return hw_usd_end_layer(writer);
}

void hw_export_usd(hw_task *task, const hw_scene *scene, const char *path,
                   const hw_options *options, hw_outputs *outputs) {
    (void)options;
    hw_arena *arena = hw_scratch_begin(task);
    hw_usd_export usd = {arena, hw_begin_model(arena, scene, path, outputs), .top.path = ""};
    hw_model_files *files = usd.files;
    files->packed = hw_has_extension(path, ".usdz");
    if (files->packed) { // The root layer comes first.
        HW_PUSH(arena, &files->package,
                (hw_usd_package_file){.name = hw_format(arena, "%s.usda", files->stem)});
    }
    usd.default_prim = choose_default_prim(&usd, scene);
    plan_entities(&usd, scene);
    // An asset keeps it outside the default prim, so that a scene of many assets has only its own.
    bool is_asset =
        usd.default_prim->write != write_link || !is_scenery(&usd.default_prim->owner->entity);
    hw_plan_prim(&usd, is_asset ? &usd.top : usd.default_prim, "PhysicsScene", write_physics_scene,
                 scene);
    hw_add_images(files, usd.images.items, usd.images.count, true);

    hw_bytes bytes = write_layer(&usd);
    if (files->packed) {
        files->package.items[0].bytes = bytes;
        bytes = hw_usd_pack(arena, files->package.items, files->package.count);
        hw_stream_bytes(&files->model, bytes.data, bytes.size);
    } else {
        files->model = usd.writer.stream;
    }
    hw_end_model(files);
    hw_scratch_end(arena);
}
