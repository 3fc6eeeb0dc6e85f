#include "scene/scene.h"

#include "base/text.h"
#include "hullwright/options.h"

const char *hw_geom_type_name(hw_geom_type type) {
    static const char *const NAMES[] = {"mesh",     "box",  "sphere", "capsule",
                                        "cylinder", "cone", "plane"};
    return (size_t)type < HW_COUNT_OF(NAMES) ? NAMES[type] : "";
}

const char *hw_joint_type_name(hw_joint_type type) {
    static const char *const NAMES[] = {"fixed", "revolute", "prismatic", "spherical",
                                        "free",  "d6",       "distance"};
    return (size_t)type < HW_COUNT_OF(NAMES) ? NAMES[type] : "";
}

const char *hw_route_name(hw_route route) {
    static const char *const NAMES[] = {"hull", "decomposition", "surface", "bounding_box",
                                        "bounding_sphere"};
    return (size_t)route < HW_COUNT_OF(NAMES) ? NAMES[route] : "";
}

const char *hw_approximation_name(hw_approximation approximation) {
    static const char *const NAMES[] = {
        "",    "none",         "convexHull",    "convexDecomposition", "meshSimplification",
        "sdf", "boundingCube", "boundingSphere"};
    return (size_t)approximation < HW_COUNT_OF(NAMES) ? NAMES[approximation] : "";
}

hw_scene hw_default_scene(void) {
    return (hw_scene){.gravity = {0, 0, -HW_STANDARD_GRAVITY}, .timestep = NAN};
}

hw_entity hw_default_entity(const char *name) {
    return (hw_entity){
        .name = name,
        .self_collision = HW_AUTO,
        .mass_unit = 1,
        .body = {.youngs_modulus = NAN, .poisson_ratio = NAN, .density = NAN},
    };
}

hw_inertial hw_unset_inertial(void) {
    return (hw_inertial){NAN, {NAN, NAN, NAN}, {{NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}}};
}

hw_link hw_default_link(const char *name) {
    return (hw_link){
        .name = name,
        .parent = HW_NONE,
        .world = hw_identity_pose(),
        .linear_damping = NAN,
        .angular_damping = NAN,
        .authored = hw_unset_inertial(),
        .inertial = hw_unset_inertial(),
    };
}

hw_geom hw_default_geom(const char *name, hw_geom_type type) {
    return (hw_geom){
        .name = name,
        .type = type,
        .pose = hw_identity_pose(),
        .scale = {1, 1, 1},
        .contact = {NAN, NAN, NAN},
        .density = NAN,
        .collider_scale = {1, 1, 1},
    };
}

hw_drive hw_default_drive(void) {
    return (hw_drive){.force_range = hw_unbounded(), .control_range = hw_unbounded(), .gear = 1};
}

hw_dof hw_default_dof(bool angular, hw_vec3 axis) {
    return (hw_dof){
        .angular = angular,
        .axis = axis,
        .limit = hw_unbounded(),
        .requested_position = NAN,
        .max_velocity = INFINITY,
        .drive = hw_default_drive(),
    };
}

hw_joint hw_default_joint(hw_arena *out, const char *name, hw_joint_type type) {
    size_t linear = type == HW_JOINT_FREE ? 3 : type == HW_JOINT_PRISMATIC;
    size_t angular =
        type == HW_JOINT_FREE || type == HW_JOINT_SPHERICAL ? 3 : type == HW_JOINT_REVOLUTE;
    hw_joint joint = {
        .name = name,
        .type = type,
        .parent = HW_NONE,
        .child = HW_NONE,
        .parent_frame = hw_identity_pose(),
        .child_frame = hw_identity_pose(),
        .dofs = HW_ALLOC(out, hw_dof, linear + angular),
        .dof_count = linear + angular,
        .closes_loop = type == HW_JOINT_DISTANCE,
        .distance = {0, INFINITY},
        .cone_axis = {1, 0, 0},
        .cone_limit = {INFINITY, INFINITY},
        .break_force = INFINITY,
        .break_torque = INFINITY,
    };
    for (size_t i = 0; i < joint.dof_count; i++) {
        joint.dofs[i] = hw_default_dof(i >= linear, hw_unit_axis((int)(i % 3)));
    }
    return joint;
}

hw_entity hw_single_link_entity(hw_arena *out, const char *name) {
    hw_link link = hw_default_link(name);
    hw_entity entity = hw_default_entity(name);
    entity.links = HW_COPY(out, hw_link, &link, 1);
    entity.link_count = 1;
    return entity;
}

hw_entity *hw_append_entity(hw_arena *out, hw_scene *scene, const hw_entity *entity) {
    if (scene->entity_count == scene->entity_capacity) {
        scene->entities = hw_grow(out, scene->entities, &scene->entity_capacity,
                                  scene->entity_count + 1, sizeof(hw_entity));
    }
    scene->entities[scene->entity_count] = *entity;
    return &scene->entities[scene->entity_count++];
}

void hw_append_filter(hw_arena *out, hw_scene *scene, hw_filter filter) {
    if (scene->filter_count == scene->filter_capacity) {
        scene->filters = hw_grow(out, scene->filters, &scene->filter_capacity,
                                 scene->filter_count + 1, sizeof(hw_filter));
    }
    scene->filters[scene->filter_count++] = filter;
}

static void copy_option_strings(hw_arena *out, hw_options *options, const hw_option *option) {
    void *field = (char *)options + option->offset;
    if (option->type == HW_OPTION_STRING) {
        const char **string = field;
        *string = *string ? hw_string_copy(out, *string) : NULL;
    } else if (option->type == HW_OPTION_STRINGS) {
        hw_string_list *list = field;
        const char **items = HW_ALLOC(out, const char *, list->count);
        for (size_t i = 0; i < list->count; i++) {
            items[i] = hw_string_copy(out, list->items[i]);
        }
        list->items = items;
    }
}

const hw_options *hw_copy_options(hw_arena *out, const hw_options *options) {
    hw_options *copy = HW_COPY(out, hw_options, options, 1);
    for (size_t index = 0; hw_option_group_at(index); index++) {
        const hw_option_group *group = hw_option_group_at(index);
        for (size_t i = 0; i < group->count; i++) {
            copy_option_strings(out, copy, &group->options[i]);
        }
    }
    return copy;
}

bool hw_is_articulated(const hw_entity *entity) {
    for (size_t i = 0; i < entity->joint_count; i++) {
        const hw_joint *joint = &entity->joints[i];
        if (joint->dof_count > 0 && joint->type != HW_JOINT_FREE && !joint->closes_loop) {
            return true;
        }
    }
    return false;
}

bool hw_link_is_welded(const hw_entity *entity, const hw_link *link) {
    return link->joint_count == 0 ? link->fixed : entity->joints[link->first_joint].dof_count == 0;
}
