// A scene as JSON. It is written as it is walked: a tree of values would take many times the time
// and the memory of its text.
#include <jansson.h>

#include "base/number.h"
#include "export/report.h"
#include "hullwright/volume.h"
#include "scene/inertial.h"

enum { DIGITS = 15 };

// Each `put` and `begin` adds a member of the open object, or with a NULL `key` an item of the open
// array.
static void put_raw(hw_text *text, const char *key, const char *value) {
    char last = text->items[text->count - 1];
    if (last != '{' && last != '[') {
        hw_append_char(text, ',');
    }
    if (key) {
        hw_append_char(text, '"');
        hw_append(text, key);
        hw_append(text, "\":");
    }
    hw_append(text, value);
}

static void begin_object(hw_text *text) {
    put_raw(text, NULL, "{");
}

static void end_object(hw_text *text) {
    hw_append_char(text, '}');
}

static void begin_array(hw_text *text, const char *key) {
    put_raw(text, key, "[");
}

static void end_array(hw_text *text) {
    hw_append_char(text, ']');
}

static void put_string(hw_text *text, const char *key, const char *string) {
    put_raw(text, key, string ? "" : "null");
    if (!string) {
        return;
    }
    size_t room = (strlen(string) + 1) * sizeof "\\u0000";
    HW_RESERVE(text->arena, text, text->count + room);
    json_t *value = json_string(string);
    size_t size = json_dumpb(value, text->items + text->count, room, JSON_ENCODE_ANY);
    json_decref(value);
    if (size == 0) {
        hw_fail(hw_arena_task(text->arena), HW_ERROR_MEMORY, "out of memory");
    }
    text->count += size;
}

static void put_bool(hw_text *text, const char *key, bool value) {
    put_raw(text, key, value ? "true" : "false");
}

static void put_count(hw_text *text, const char *key, size_t count) {
    put_raw(text, key, count == HW_NONE ? "null" : "");
    if (count != HW_NONE) {
        hw_append_integer(text, (int64_t)count);
    }
}

static void put_number(hw_text *text, const char *key, double value) {
    char digits[HW_NUMBER_SIZE + 1] = "null";
    if (isfinite(value)) {
        *hw_print_rounded(digits, value + 0.0, DIGITS) = '\0'; // Adding 0 turns -0 into 0.
    }
    put_raw(text, key, digits);
    if (isfinite(value) && !strpbrk(digits, ".e")) {
        hw_append(text, ".0"); // For readers that tell reals from integers.
    }
}

static void put_numbers(hw_text *text, const char *key, const double *values, size_t count) {
    begin_array(text, key);
    for (size_t i = 0; i < count; i++) {
        put_number(text, NULL, values[i]);
    }
    end_array(text);
}

static void put_vector(hw_text *text, const char *key, hw_vec3 v) {
    put_numbers(text, key, (double[]){v.x, v.y, v.z}, 3);
}

static void put_pose(hw_text *text, const char *pos_key, const char *quat_key, hw_pose pose) {
    hw_quat q = pose.quat;
    put_vector(text, pos_key, pose.pos);
    put_numbers(text, quat_key, (double[]){q.w, q.x, q.y, q.z}, 4);
}

static void put_range(hw_text *text, const char *key, hw_range bounds) {
    put_numbers(text, key, (double[]){bounds.low, bounds.high}, 2);
}

static void put_shape(hw_text *text, const hw_geom *geom) {
    bool is_mesh = geom->type == HW_GEOM_MESH;
    put_string(text, "name", geom->name);
    put_string(text, "type", hw_geom_type_name(geom->type));
    put_count(text, "triangles", hw_geom_triangle_count(geom));
    put_pose(text, "pos", "quat", geom->pose);
    put_vector(text, is_mesh ? "scale" : "size", is_mesh ? geom->scale : geom->size);
}

static void put_route(hw_text *text, const hw_entity *entity, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    if (!collider) {
        bool is_rigid = entity->body.type == HW_AS_RIGID;
        const hw_tets *tets = entity->body.tets;
        put_string(text, "route", is_rigid ? "primitive" : hw_body_type_name(entity->body.type));
        put_number(text, "error", tets ? tets->error : 0);
        put_number(text, "error_metres", tets ? tets->error_metres : 0);
        return;
    }
    put_string(text, "route", hw_route_name(collider->route));
    put_string(text, "reason", collider->reason);
    put_count(text, "hulls", collider->hull_count);
    put_number(text, "error", collider->error);
    put_number(text, "error_metres", collider->error_metres * geom->collider_scale.x);
    put_count(text, "source_triangles", geom->mesh->triangle_count);
    if (collider->sdf) {
        begin_array(text, "sdf_resolution");
        for (int axis = 0; axis < 3; axis++) {
            put_count(text, NULL, collider->sdf->resolution[axis]);
        }
        end_array(text);
    }
}

static void put_collision_geom(hw_text *text, const hw_entity *entity, const hw_geom *geom) {
    bool is_authored = geom->approximation != HW_APPROXIMATION_UNSET;
    begin_object(text);
    put_shape(text, geom);
    put_string(text, "approximation",
               is_authored ? hw_approximation_name(geom->approximation) : NULL);
    put_number(text, "static_friction", geom->contact.static_friction);
    put_number(text, "dynamic_friction", geom->contact.dynamic_friction);
    put_number(text, "restitution", geom->contact.restitution);
    put_number(text, "density", geom->density);
    if (entity->built) {
        put_route(text, entity, geom);
    }
    end_object(text);
}

static const char *link_name(const hw_entity *entity, size_t link) {
    return link == HW_NONE ? NULL : entity->links[link].name;
}

static void put_inertial(hw_text *text, const hw_entity *entity, const hw_link *link) {
    const hw_inertial *inertial = entity->built ? &link->inertial : &link->authored;
    put_number(text, "mass", hw_reported_mass(entity, link));
    if (hw_vec3_finite(inertial->centre)) {
        put_vector(text, "centre_of_mass", inertial->centre);
    } else {
        put_raw(text, "centre_of_mass", "null");
    }
    hw_mat3 tensor = hw_inertia_tensor(inertial);
    if (isnan(tensor.m[0][0])) {
        put_raw(text, "inertia", "null");
        return;
    }
    begin_array(text, "inertia");
    for (int row = 0; row < 3; row++) {
        put_numbers(text, NULL, tensor.m[row], 3);
    }
    end_array(text);
}

static void put_link(hw_text *text, const hw_entity *entity, const hw_link *link) {
    hw_check_cancel(hw_arena_task(text->arena));
    begin_object(text);
    put_string(text, "name", link->name);
    put_string(text, "parent", link_name(entity, link->parent));
    put_bool(text, "fixed", link->fixed);
    put_bool(text, "kinematic", link->kinematic);
    put_pose(text, "world_pos", "world_quat", link->world);
    put_inertial(text, entity, link);
    begin_array(text, "collision_geoms");
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        put_collision_geom(text, entity, &link->collision_geoms[i]);
    }
    end_array(text);
    begin_array(text, "visual_geoms");
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        begin_object(text);
        put_shape(text, &link->visual_geoms[i]);
        end_object(text);
    }
    end_array(text);
    end_object(text);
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

static void put_dofs(hw_text *text, const hw_joint *joint) {
    static const char *const DRIVES[] = {"none", "force", "acceleration", "motor"};
    begin_array(text, "dofs_angular");
    for (size_t i = 0; i < joint->dof_count; i++) {
        put_bool(text, NULL, joint->dofs[i].angular);
    }
    end_array(text);
    begin_array(text, "dofs_drive");
    for (size_t i = 0; i < joint->dof_count; i++) {
        put_string(text, NULL, DRIVES[joint->dofs[i].drive.type]);
    }
    end_array(text);
    for (size_t f = 0; f < HW_COUNT_OF(DOF_FIELDS); f++) {
        begin_array(text, DOF_FIELDS[f].name);
        for (size_t i = 0; i < joint->dof_count; i++) {
            const double *field =
                (const double *)((const char *)&joint->dofs[i] + DOF_FIELDS[f].offset);
            if (DOF_FIELDS[f].width == 1) {
                put_number(text, NULL, *field);
            } else {
                put_numbers(text, NULL, field, DOF_FIELDS[f].width);
            }
        }
        end_array(text);
    }
}

static void put_joint(hw_text *text, const hw_entity *entity, const hw_joint *joint) {
    begin_object(text);
    put_string(text, "name", joint->name);
    put_string(text, "type", hw_joint_type_name(joint->type));
    put_string(text, "parent", link_name(entity, joint->parent));
    put_string(text, "child", link_name(entity, joint->child));
    put_bool(text, "closes_loop", joint->closes_loop);
    put_bool(text, "reversed", joint->reversed);
    put_bool(text, "links_collide", joint->links_collide);
    put_pose(text, "parent_pos", "parent_quat", joint->parent_frame);
    put_pose(text, "child_pos", "child_quat", joint->child_frame);
    put_number(text, "break_force", joint->break_force);
    put_number(text, "break_torque", joint->break_torque);
    if (joint->type == HW_JOINT_DISTANCE) {
        put_range(text, "distance", joint->distance);
    } else if (joint->type == HW_JOINT_SPHERICAL) {
        put_vector(text, "cone_axis", joint->cone_axis);
        put_numbers(text, "cone_limit", joint->cone_limit, 2);
    }
    put_dofs(text, joint);
    end_object(text);
}

static void put_mimic(hw_text *text, const hw_entity *entity, const hw_mimic *mimic) {
    begin_object(text);
    put_string(text, "follower", entity->joints[mimic->follower.joint].name);
    put_string(text, "leader", entity->joints[mimic->leader.joint].name);
    put_number(text, "multiplier", mimic->multiplier);
    put_number(text, "offset", mimic->offset);
    end_object(text);
}

static void put_tendon(hw_text *text, const hw_entity *entity, const hw_tendon *tendon) {
    begin_object(text);
    put_string(text, "name", tendon->name);
    begin_array(text, "terms");
    for (size_t i = 0; i < tendon->term_count; i++) {
        begin_object(text);
        put_string(text, "joint", entity->joints[tendon->terms[i].dof.joint].name);
        put_number(text, "coefficient", tendon->terms[i].coefficient);
        end_object(text);
    }
    end_array(text);
    put_range(text, "limit", tendon->limit);
    end_object(text);
}

static void put_body(hw_text *text, const hw_body *body) {
    put_string(text, "body_type", hw_body_type_name(body->type));
    if (body->type != HW_AS_RIGID) {
        put_number(text, "youngs_modulus", body->youngs_modulus);
        put_number(text, "poissons_ratio", body->poisson_ratio);
        put_number(text, "density", body->density);
        put_count(text, "tetrahedra", body->tets ? body->tets->tet_count : HW_NONE);
        put_count(text, "particles", body->particles ? body->particles->count : HW_NONE);
    }
}

static void put_entity(hw_text *text, const hw_entity *entity) {
    begin_object(text);
    put_string(text, "name", entity->name);
    put_body(text, &entity->body);
    begin_array(text, "links");
    for (size_t i = 0; i < entity->link_count; i++) {
        put_link(text, entity, &entity->links[i]);
    }
    end_array(text);
    begin_array(text, "joints");
    for (size_t i = 0; i < entity->joint_count; i++) {
        put_joint(text, entity, &entity->joints[i]);
    }
    end_array(text);
    begin_array(text, "mimics");
    for (size_t i = 0; i < entity->mimic_count; i++) {
        put_mimic(text, entity, &entity->mimics[i]);
    }
    end_array(text);
    begin_array(text, "tendons");
    for (size_t i = 0; i < entity->tendon_count; i++) {
        put_tendon(text, entity, &entity->tendons[i]);
    }
    end_array(text);
    end_object(text);
}

void hw_append_json_report(hw_text *text, const hw_scene *scene) {
    hw_append_char(text, '{');
    begin_array(text, "entities");
    for (size_t i = 0; i < scene->entity_count; i++) {
        put_entity(text, &scene->entities[i]);
    }
    end_array(text);
    put_vector(text, "gravity", scene->gravity);
    begin_array(text, "missing_layers");
    for (size_t i = 0; i < scene->missing_layers.count; i++) {
        const char *layer = scene->missing_layers.items[i];
        put_string(text, NULL, hw_valid_utf8(text->arena, layer, strlen(layer)));
    }
    end_array(text);
    end_object(text);
}
