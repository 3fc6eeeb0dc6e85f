// Splits the bodies into entities, by the graph of their joints.
#include "import/usd/importer.h"

typedef struct splitter {
    hw_usd_importer *importer;
    size_t *group;        // Union-find over the bodies. A group is known by its first body.
    size_t first_entity;  // Of those in the scene that this stage adds.
    size_t *joint_places; // Of each joint, within its entity.
} splitter;

static size_t group_of(const splitter *s, size_t body) {
    while (s->group[body] != body) {
        body = s->group[body] = s->group[s->group[body]];
    }
    return body;
}

static void join(const splitter *s, size_t a, size_t b) {
    a = group_of(s, a), b = group_of(s, b);
    s->group[hw_max_size(a, b)] = hw_min_size(a, b);
}

// Some body of a joint, of which one end may be the world.
static size_t body_of_joint(const splitter *s, size_t index) {
    const hw_joint *joint = &s->importer->joints.items[index];
    return hw_min_size(joint->parent, joint->child);
}

// A rigid body inside another, with no joint of its own, moves with it.
static void weld_nested_bodies(hw_usd_importer *importer) {
    for (size_t i = 0; i < importer->bodies.count; i++) {
        hw_usd_body *body = &importer->bodies.items[i];
        if (body->outer == HW_NONE || body->has_joint) {
            continue;
        }
        const hw_link *outer = &importer->bodies.items[body->outer].link;
        if (outer->fixed) {
            continue;
        }
        if (!body->link.fixed) {
            hw_warn(importer->task,
                    "%s: this rigid body is inside %s and has no joint, so it is "
                    "welded to it",
                    hw_usd_path(importer, body->prim), outer->name);
        }
        hw_joint weld = hw_default_joint(importer->out, body->link.name, HW_JOINT_FIXED);
        weld.parent = body->outer, weld.child = i;
        weld.parent_frame = hw_pose_mul(hw_pose_inverse(outer->world), body->link.world);
        body->link.fixed = body->link.kinematic = false;
        HW_PUSH(importer->scratch, &importer->joints, weld);
    }
}

static void find_groups(const splitter *s) {
    const hw_usd_importer *importer = s->importer;
    for (size_t i = 0; i < importer->bodies.count; i++) {
        s->group[i] = i;
    }
    for (size_t i = 0; i < importer->joints.count; i++) {
        const hw_joint *joint = &importer->joints.items[i];
        if (joint->parent != HW_NONE && joint->child != HW_NONE) {
            join(s, joint->parent, joint->child);
        }
    }
    for (size_t i = 0; i < importer->mimics.count; i++) {
        const hw_mimic *mimic = &importer->mimics.items[i];
        join(s, body_of_joint(s, mimic->follower.joint), body_of_joint(s, mimic->leader.joint));
    }
    for (size_t i = 0; i < importer->tendons.count; i++) {
        const hw_tendon *tendon = &importer->tendons.items[i];
        for (size_t k = 1; k < tendon->term_count; k++) {
            join(s, body_of_joint(s, tendon->terms[0].dof.joint),
                 body_of_joint(s, tendon->terms[k].dof.joint));
        }
    }
}

static void decide_what_collides(const splitter *s) {
    hw_usd_importer *importer = s->importer;
    hw_usd_body *bodies = importer->bodies.items;
    for (size_t i = 0; i < importer->bodies.count; i++) {
        bodies[group_of(s, i)].has_collision_api |=
            bodies[i].has_collision_api || (bodies[i].is_scenery && importer->has_collision_api);
    }
    for (size_t i = 0; i < importer->shapes.count; i++) {
        hw_usd_shape_use *shape = &importer->shapes.items[i];
        bool by_api = bodies[group_of(s, shape->body)].has_collision_api;
        shape->collides = importer->roles_by_name
                              ? shape->collides_by_name
                              : shape->collision_enabled &&
                                    (by_api ? shape->collider != NULL : shape->collides_by_name);
    }
}

static hw_entity *entity_of_body(const splitter *s, hw_scene *scene, size_t body) {
    return &scene->entities[s->importer->bodies.items[body].ref.entity];
}

// Gives each body its entity and its place there. Static bodies with nothing in them get none.
static void place_bodies(const splitter *s, hw_scene *scene) {
    hw_usd_importer *importer = s->importer;
    for (size_t i = 0; i < importer->bodies.count; i++) {
        hw_usd_body *body = &importer->bodies.items[i];
        size_t first = group_of(s, i), entity = importer->bodies.items[first].ref.entity;
        if (body->is_scenery && !body->has_joint &&
            body->link.collision_geom_count + body->link.visual_geom_count == 0) {
            body->ref.entity = HW_NONE;
            continue;
        }
        if (importer->scope == HW_USD_ONE_ENTITY && scene->entity_count > s->first_entity) {
            entity = s->first_entity;
        } else if (first == i) {
            hw_entity added = hw_default_entity(body->link.name);
            added.mass_unit = importer->kilograms;
            entity = scene->entity_count;
            hw_append_entity(importer->out, scene, &added);
        }
        body->ref = (hw_link_ref){entity, scene->entities[entity].link_count++};
    }
}

static void allocate_lists(const splitter *s, hw_scene *scene) {
    const hw_usd_importer *importer = s->importer;
    for (size_t i = 0; i < importer->joints.count; i++) {
        s->joint_places[i] = entity_of_body(s, scene, body_of_joint(s, i))->joint_count++;
    }
    for (size_t i = 0; i < importer->mimics.count; i++) {
        size_t joint = importer->mimics.items[i].leader.joint;
        entity_of_body(s, scene, body_of_joint(s, joint))->mimic_count++;
    }
    for (size_t i = 0; i < importer->tendons.count; i++) {
        size_t joint = importer->tendons.items[i].terms->dof.joint;
        entity_of_body(s, scene, body_of_joint(s, joint))->tendon_count++;
    }
    for (size_t i = s->first_entity; i < scene->entity_count; i++) {
        hw_entity *entity = &scene->entities[i];
        entity->links = HW_ALLOC(importer->out, hw_link, entity->link_count);
        entity->joints = HW_ALLOC(importer->out, hw_joint, entity->joint_count);
        entity->mimics = HW_ALLOC(importer->out, hw_mimic, entity->mimic_count);
        entity->tendons = HW_ALLOC(importer->out, hw_tendon, entity->tendon_count);
        entity->mimic_count = entity->tendon_count = 0;
    }
}

static size_t link_of_body(const splitter *s, size_t body) {
    return body == HW_NONE ? HW_NONE : s->importer->bodies.items[body].ref.link;
}

static void move_joints_and_couplings(const splitter *s, hw_scene *scene) {
    const hw_usd_importer *importer = s->importer;
    for (size_t i = 0; i < importer->joints.count; i++) {
        hw_joint joint = importer->joints.items[i];
        joint.parent = link_of_body(s, joint.parent), joint.child = link_of_body(s, joint.child);
        entity_of_body(s, scene, body_of_joint(s, i))->joints[s->joint_places[i]] = joint;
    }
    for (size_t i = 0; i < importer->mimics.count; i++) {
        hw_mimic mimic = importer->mimics.items[i];
        hw_entity *entity = entity_of_body(s, scene, body_of_joint(s, mimic.leader.joint));
        mimic.follower.joint = s->joint_places[mimic.follower.joint];
        mimic.leader.joint = s->joint_places[mimic.leader.joint];
        entity->mimics[entity->mimic_count++] = mimic;
    }
    for (size_t i = 0; i < importer->tendons.count; i++) {
        hw_tendon tendon = importer->tendons.items[i];
        hw_entity *entity = entity_of_body(s, scene, body_of_joint(s, tendon.terms->dof.joint));
        for (size_t k = 0; k < tendon.term_count; k++) {
            tendon.terms[k].dof.joint = s->joint_places[tendon.terms[k].dof.joint];
        }
        entity->tendons[entity->tendon_count++] = tendon;
    }
}

// Returns for each new entity the link that is marked as its articulation's root, plus one.
static size_t *move_links(const splitter *s, hw_scene *scene) {
    const hw_usd_importer *importer = s->importer;
    size_t *roots = HW_ALLOC_ZERO(importer->scratch, size_t, scene->entity_count - s->first_entity);
    for (size_t i = importer->bodies.count; i-- > 0;) {
        const hw_usd_body *body = &importer->bodies.items[i];
        if (body->ref.entity == HW_NONE) {
            continue;
        }
        hw_entity *entity = entity_of_body(s, scene, i);
        entity->links[body->ref.link] = body->link;
        if (body->self_collision != HW_AUTO) {
            entity->self_collision = body->self_collision;
        }
        if (body->is_articulation_root) {
            roots[body->ref.entity - s->first_entity] = body->ref.link + 1;
        }
    }
    return roots;
}

// What had to wait for the starting pose.
static void settle_start(hw_entity *entity) {
    const double same = 1e-4;
    hw_derive_positions(entity);
    for (size_t i = 0; i < entity->joint_count; i++) {
        for (size_t k = 0; k < entity->joints[i].dof_count; k++) {
            hw_dof *dof = &entity->joints[i].dofs[k];
            if (fabs(dof->requested_position - dof->position) < same) {
                dof->requested_position = NAN;
            }
            dof->drive.target = isnan(dof->drive.target) ? hw_dof_start(dof) : dof->drive.target;
        }
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        hw_tendon *tendon = &entity->tendons[i];
        double length = 0;
        for (size_t k = 0; k < tendon->term_count; k++) {
            length += tendon->terms[k].coefficient *
                      hw_dof_start(hw_dof_at(entity, tendon->terms[k].dof));
        }
        tendon->drive.target = isnan(tendon->drive.target) ? length : tendon->drive.target;
        tendon->rest_length = isnan(tendon->rest_length) ? length : tendon->rest_length;
    }
}

// The path of the nearest prim that has all the links at or under it, or "".
static const char *common_ancestor(hw_arena *out, const hw_entity *entity) {
    const char *path = entity->links[0].name;
    size_t size = strlen(path);
    for (size_t i = 1; i < entity->link_count; i++) {
        const char *other = entity->links[i].name;
        while (size > 0 &&
               (strncmp(path, other, size) != 0 || (other[size] && other[size] != '/'))) {
            do {
                size--;
            } while (path[size] != '/');
        }
    }
    return hw_substring(out, path, size);
}

// An entity is named for the prim above its links, or for its root if others share that prim.
static void name_entities(const splitter *s, hw_scene *scene) {
    hw_usd_importer *importer = s->importer;
    hw_string_map uses = {0};
    for (size_t i = s->first_entity; i < scene->entity_count; i++) {
        hw_entity *entity = &scene->entities[i];
        if (entity->link_count > 1) {
            const char *name = entity->name = common_ancestor(importer->out, entity);
            hw_string_map_insert(importer->scratch, &uses, name, strlen(name), NULL)->index++;
        }
    }
    for (size_t i = 0; i < importer->bodies.count && uses.count > 0; i++) {
        const hw_usd_body *body = &importer->bodies.items[i];
        hw_entity *entity = body->ref.entity == HW_NONE ? NULL : entity_of_body(s, scene, i);
        hw_map_value *count = entity && entity->link_count == 1
                                  ? hw_string_map_find(&uses, entity->name, strlen(entity->name))
                                  : NULL;
        if (count && body->is_scenery) {
            entity->name = hw_format(importer->out, "%s:scenery", entity->name);
        } else if (count) {
            count->index++;
        }
    }
    for (size_t i = s->first_entity; i < scene->entity_count; i++) {
        hw_entity *entity = &scene->entities[i];
        if (entity->link_count > 1 &&
            (entity->name[0] == '\0' ||
             hw_string_map_find(&uses, entity->name, strlen(entity->name))->index > 1)) {
            entity->name = entity->links[0].name;
        }
    }
}

// Building a tree reorders its links, whose names then say which body each one is.
static void follow_links(const splitter *s, const hw_scene *scene) {
    hw_usd_importer *importer = s->importer;
    hw_map places = {0};
    for (size_t i = s->first_entity; i < scene->entity_count; i++) {
        const hw_entity *entity = &scene->entities[i];
        for (size_t k = 0; entity->link_count > 1 && k < entity->link_count; k++) {
            hw_map_insert(importer->scratch, &places, (uintptr_t)entity->links[k].name, NULL)
                ->index = k;
        }
    }
    for (size_t i = 0; i < importer->bodies.count; i++) {
        hw_usd_body *body = &importer->bodies.items[i];
        const hw_map_value *place = hw_map_find(&places, (uintptr_t)body->link.name);
        body->ref.link = place ? place->index : 0;
    }
}

void hw_usd_make_entities(hw_usd_importer *importer, hw_scene *scene) {
    weld_nested_bodies(importer);
    splitter s = {
        .importer = importer,
        .group = HW_ALLOC(importer->scratch, size_t, importer->bodies.count),
        .first_entity = scene->entity_count,
        .joint_places = HW_ALLOC(importer->scratch, size_t, importer->joints.count),
    };
    find_groups(&s);
    decide_what_collides(&s);
    hw_usd_make_geoms(importer);
    place_bodies(&s, scene);
    allocate_lists(&s, scene);
    move_joints_and_couplings(&s, scene);
    const size_t *roots = move_links(&s, scene);
    for (size_t i = s.first_entity; i < scene->entity_count; i++) {
        hw_entity *entity = &scene->entities[i];
        if (entity->joint_count == 0 && entity->link_count == 1) {
            entity->links->fixed |= entity->links->kinematic;
        } else {
            hw_build_tree(importer->task, entity, roots[i - s.first_entity] - 1);
            settle_start(entity);
        }
    }
    follow_links(&s, scene);
    name_entities(&s, scene);
}
