// A scene as JSON. A value that jansson cannot allocate is NULL, which makes its holder NULL too.
#include <jansson.h>
#include <stdlib.h>

#include "export/report.h"
#include "hullwright/volume.h"
#include "scene/inertial.h"

// Both take over their arguments, as the format "o" does.
static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) {
        return array;
    }
    json_decref(array);
    return NULL;
}

static json_t *merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0) {
        return object;
    }
    json_decref(object);
    return NULL;
}

static json_t *number(double value) {
    // Adding 0 turns -0 into 0.
    return isfinite(value) ? json_real(value + 0.0) : json_null();
}

static json_t *numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        array = append(array, number(values[i]));
    }
    return array;
}

static json_t *vector(hw_vec3 v) {
    return numbers((double[]){v.x, v.y, v.z}, 3);
}

static json_t *rotation(hw_quat q) {
    return numbers((double[]){q.w, q.x, q.y, q.z}, 4);
}

static json_t *range(hw_range bounds) {
    return numbers((double[]){bounds.low, bounds.high}, 2);
}

static json_t *integer(size_t value) {
    return json_integer((json_int_t)value);
}

static json_t *describe_geom(const hw_geom *geom) {
    json_t *object =
        json_pack("{ss ss so so so}", "name", geom->name, "type", hw_geom_type_name(geom->type),
                  "triangles", integer(hw_geom_triangle_count(geom)), "pos", vector(geom->pose.pos),
                  "quat", rotation(geom->pose.quat));
    bool is_mesh = geom->type == HW_GEOM_MESH;
    return merge(object, json_pack("{so}", is_mesh ? "scale" : "size",
                                   vector(is_mesh ? geom->scale : geom->size)));
}

static json_t *describe_route(const hw_entity *entity, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    if (!collider) {
        bool is_rigid = entity->body.type == HW_AS_RIGID;
        const hw_tets *tets = entity->body.tets;
        return json_pack("{ss sf sf}", "route",
                         is_rigid ? "primitive" : hw_body_type_name(entity->body.type), "error",
                         tets ? tets->error : 0, "error_metres", tets ? tets->error_metres : 0);
    }
    json_t *object = json_pack("{ss ss? so so so so}", "route", hw_route_name(collider->route),
                               "reason", collider->reason, "hulls", integer(collider->hull_count),
                               "error", number(collider->error), "error_metres",
                               number(collider->error_metres * geom->collider_scale.x),
                               "source_triangles", integer(geom->mesh->triangle_count));
    if (collider->sdf) {
        const size_t *sides = collider->sdf->resolution;
        object = merge(object, json_pack("{s[ooo]}", "sdf_resolution", integer(sides[0]),
                                         integer(sides[1]), integer(sides[2])));
    }
    return object;
}

static json_t *describe_collision_geom(const hw_entity *entity, const hw_geom *geom) {
    bool is_authored = geom->approximation != HW_APPROXIMATION_UNSET;
    json_t *object =
        merge(describe_geom(geom),
              json_pack("{ss? so so so so}", "approximation",
                        is_authored ? hw_approximation_name(geom->approximation) : NULL,
                        "static_friction", number(geom->contact.static_friction),
                        "dynamic_friction", number(geom->contact.dynamic_friction), "restitution",
                        number(geom->contact.restitution), "density", number(geom->density)));
    return entity->built ? merge(object, describe_route(entity, geom)) : object;
}

static const char *link_name(const hw_entity *entity, size_t link) {
    return link == HW_NONE ? NULL : entity->links[link].name;
}

static json_t *describe_inertial(const hw_entity *entity, const hw_link *link) {
    const hw_inertial *inertial = entity->built ? &link->inertial : &link->authored;
    hw_mat3 tensor = hw_inertia_tensor(inertial);
    json_t *rows = isnan(tensor.m[0][0])
                       ? json_null()
                       : json_pack("[ooo]", numbers(tensor.m[0], 3), numbers(tensor.m[1], 3),
                                   numbers(tensor.m[2], 3));
    return json_pack("{so so so}", "mass", number(hw_reported_mass(entity, link)), "centre_of_mass",
                     hw_vec3_finite(inertial->centre) ? vector(inertial->centre) : json_null(),
                     "inertia", rows);
}

static json_t *describe_link(const hw_entity *entity, const hw_link *link) {
    json_t *colliders = json_array(), *visuals = json_array();
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        colliders = append(colliders, describe_collision_geom(entity, &link->collision_geoms[i]));
    }
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        visuals = append(visuals, describe_geom(&link->visual_geoms[i]));
    }
    json_t *object = json_pack("{ss ss? sb sb so so}", "name", link->name, "parent",
                               link_name(entity, link->parent), "fixed", link->fixed, "kinematic",
                               link->kinematic, "world_pos", vector(link->world.pos), "world_quat",
                               rotation(link->world.quat));
    object = merge(object, describe_inertial(entity, link));
    return merge(object,
                 json_pack("{so so}", "collision_geoms", colliders, "visual_geoms", visuals));
}

#define DOF_FIELD(name, member)                                                                    \
    { "dofs_" name, offsetof(hw_dof, member), sizeof((hw_dof){0}.member) / sizeof(double) }

static const struct {
    const char *name;
    size_t offset, width;
} DOF_FIELDS[] = {
    DOF_FIELD("axis", axis),
    DOF_FIELD("limit", limit),
    DOF_FIELD("position", position),
    DOF_FIELD("velocity", velocity),
    DOF_FIELD("force_range", drive.force_range),
    DOF_FIELD("kp", drive.kp),
    DOF_FIELD("kv", drive.kv),
    DOF_FIELD("target", drive.target),
    DOF_FIELD("target_velocity", drive.target_velocity),
    DOF_FIELD("stiffness", stiffness),
    DOF_FIELD("damping", damping),
    DOF_FIELD("armature", armature),
    DOF_FIELD("frictionloss", frictionloss),
};

static json_t *describe_dofs(const hw_joint *joint) {
    static const char *const DRIVES[] = {"none", "force", "acceleration", "motor"};
    json_t *angular = json_array(), *drives = json_array();
    for (size_t i = 0; i < joint->dof_count; i++) {
        angular = append(angular, json_boolean(joint->dofs[i].angular));
        drives = append(drives, json_string(DRIVES[joint->dofs[i].drive.type]));
    }
    json_t *object = json_pack("{so so}", "dofs_angular", angular, "dofs_drive", drives);
    for (size_t f = 0; f < HW_COUNT_OF(DOF_FIELDS); f++) {
        json_t *column = json_array();
        for (size_t i = 0; i < joint->dof_count; i++) {
            const double *field =
                (const double *)((const char *)&joint->dofs[i] + DOF_FIELDS[f].offset);
            size_t width = DOF_FIELDS[f].width;
            column = append(column, width == 1 ? number(*field) : numbers(field, width));
        }
        object = merge(object, json_pack("{so}", DOF_FIELDS[f].name, column));
    }
    return object;
}

static json_t *describe_joint(const hw_entity *entity, const hw_joint *joint) {
    json_t *object =
        json_pack("{ss ss ss? ss? sb sb sb so so so so so so}", "name", joint->name, "type",
                  hw_joint_type_name(joint->type), "parent", link_name(entity, joint->parent),
                  "child", link_name(entity, joint->child), "closes_loop", joint->closes_loop,
                  "reversed", joint->reversed, "links_collide", joint->links_collide, "parent_pos",
                  vector(joint->parent_frame.pos), "parent_quat",
                  rotation(joint->parent_frame.quat), "child_pos", vector(joint->child_frame.pos),
                  "child_quat", rotation(joint->child_frame.quat), "break_force",
                  number(joint->break_force), "break_torque", number(joint->break_torque));
    if (joint->type == HW_JOINT_DISTANCE) {
        object = merge(object, json_pack("{so}", "distance", range(joint->distance)));
    } else if (joint->type == HW_JOINT_SPHERICAL) {
        object = merge(object, json_pack("{so so}", "cone_axis", vector(joint->cone_axis),
                                         "cone_limit", numbers(joint->cone_limit, 2)));
    }
    return merge(object, describe_dofs(joint));
}

static json_t *describe_mimic(const hw_entity *entity, const hw_mimic *mimic) {
    return json_pack("{ss ss so so}", "follower", entity->joints[mimic->follower.joint].name,
                     "leader", entity->joints[mimic->leader.joint].name, "multiplier",
                     number(mimic->multiplier), "offset", number(mimic->offset));
}

static json_t *describe_tendon(const hw_entity *entity, const hw_tendon *tendon) {
    json_t *terms = json_array();
    for (const hw_tendon_term *term = tendon->terms; term < tendon->terms + tendon->term_count;
         term++) {
        terms = append(terms, json_pack("{ss so}", "joint", entity->joints[term->dof.joint].name,
                                        "coefficient", number(term->coefficient)));
    }
    return json_pack("{ss so so}", "name", tendon->name, "terms", terms, "limit",
                     range(tendon->limit));
}

static json_t *describe_body(const hw_body *body) {
    json_t *object = json_pack("{ss}", "body_type", hw_body_type_name(body->type));
    if (body->type == HW_AS_RIGID) {
        return object;
    }
    return merge(object,
                 json_pack("{so so so so so}", "youngs_modulus", number(body->youngs_modulus),
                           "poissons_ratio", number(body->poisson_ratio), "density",
                           number(body->density), "tetrahedra",
                           body->tets ? integer(body->tets->tet_count) : json_null(), "particles",
                           body->particles ? integer(body->particles->count) : json_null()));
}

static json_t *describe_entity(const hw_entity *entity) {
    json_t *links = json_array(), *joints = json_array();
    json_t *mimics = json_array(), *tendons = json_array();
    for (size_t i = 0; i < entity->link_count; i++) {
        links = append(links, describe_link(entity, &entity->links[i]));
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        joints = append(joints, describe_joint(entity, &entity->joints[i]));
    }
    for (size_t i = 0; i < entity->mimic_count; i++) {
        mimics = append(mimics, describe_mimic(entity, &entity->mimics[i]));
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        tendons = append(tendons, describe_tendon(entity, &entity->tendons[i]));
    }
    json_t *object = merge(json_pack("{ss}", "name", entity->name), describe_body(&entity->body));
    return merge(object, json_pack("{so so so so}", "links", links, "joints", joints, "mimics",
                                   mimics, "tendons", tendons));
}

// Takes over `value`.
static void append_value(hw_text *text, json_t *value) {
    hw_task *task = hw_arena_task(text->arena);
    char *dumped = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
    if (!dumped) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    hw_defer(text->arena, free, dumped);
    hw_append(text, dumped);
    hw_check_cancel(task);
}

// One entity at a time, since a tree of values takes many times the memory of its text.
void hw_append_json_report(hw_text *text, const hw_scene *scene) {
    hw_append(text, "{\"entities\":[");
    for (size_t i = 0; i < scene->entity_count; i++) {
        hw_append(text, i > 0 ? "," : "");
        append_value(text, describe_entity(&scene->entities[i]));
    }
    hw_append(text, "],\"gravity\":");
    append_value(text, vector(scene->gravity));
    hw_append(text, ",\"missing_layers\":[");
    for (size_t i = 0; i < scene->missing_layers.count; i++) {
        const char *layer = scene->missing_layers.items[i];
        hw_append(text, i > 0 ? "," : "");
        append_value(text, json_string(hw_valid_utf8(text->arena, layer, strlen(layer))));
    }
    hw_append(text, "]}");
}
