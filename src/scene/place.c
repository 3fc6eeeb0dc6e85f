// Transforming geoms and whole entities.
#include "geometry/mesh.h"
#include "scene/inertial.h"
#include "scene/kinematics.h"
#include "scene/primitive.h"

// Scales in files are often single precision.
static bool nearly_equal(double a, double b) {
    return fabs(a - b) <= 1e-5 * hw_max(fabs(a), fabs(b));
}

static bool is_uniform(hw_vec3 scale) {
    return nearly_equal(scale.x, scale.y) && nearly_equal(scale.x, scale.z);
}

static bool keeps_shape(hw_geom_type type, hw_vec3 stretch) {
    if (type == HW_GEOM_SPHERE || type == HW_GEOM_CAPSULE) {
        return is_uniform(stretch);
    }
    return type == HW_GEOM_BOX || nearly_equal(stretch.x, stretch.y);
}

// The stored shape for `key`. A new one has no triangles yet.
static hw_tessellation *stored_shape(hw_shape_store *store, const void *key, size_t size) {
    hw_map_value *slot = hw_string_map_insert(store->scratch, &store->shapes, key, size, NULL);
    if (!slot->pointer) {
        slot->pointer = HW_NEW(store->out, hw_tessellation);
    }
    return slot->pointer;
}

// Turns a primitive into a mesh, and returns the scale that the mesh then needs. Only capsules
// differ by more than a scale.
static hw_vec3 become_mesh(hw_shape_store *store, hw_geom *geom) {
    hw_vec3 scale = geom->size, size = {1, 1, 1};
    if (geom->type == HW_GEOM_CAPSULE) {
        scale.z = scale.x;
        size.z = geom->size.z / geom->size.x;
    }
    const double key[] = {geom->type, size.z};
    hw_tessellation *shape = stored_shape(store, key, sizeof key);
    if (shape->mesh.triangle_count == 0) {
        *shape = hw_tessellate(store->out, geom->type, size);
    }
    geom->type = HW_GEOM_MESH;
    geom->size = hw_v3(0, 0, 0);
    geom->mesh = &shape->mesh;
    geom->attributes = &shape->attributes;
    geom->approximation = HW_APPROXIMATION_CONVEX_HULL;
    return scale;
}

static const float *shear_normals(hw_arena *out, hw_attribute normals, hw_mat3 shear) {
    hw_mat3 matrix = hw_mat3_transpose(hw_mat3_inverse(shear));
    float *values = HW_ALLOC(out, float, 3 * normals.count);
    for (size_t i = 0; i < 3 * normals.count; i += 3) {
        const float *old = &normals.values[i];
        hw_vec3 normal = hw_normalize(hw_mat3_apply(matrix, hw_v3(old[0], old[1], old[2])));
        values[i] = (float)normal.x, values[i + 1] = (float)normal.y;
        values[i + 2] = (float)normal.z;
    }
    return values;
}

// `shear` does not mirror, so the triangles keep their corners.
static void bake_shear(hw_shape_store *store, hw_geom *geom, hw_mat3 shear) {
    // Rounded, so that instances which differ only by their pose find the same shape.
    const double steps = 1e9;
    double key[11] = {(double)(uintptr_t)geom->mesh, (double)(uintptr_t)geom->attributes};
    for (int i = 0; i < 9; i++) {
        key[2 + i] = round(shear.m[i / 3][i % 3] * steps) + 0.0;
    }
    hw_tessellation *shape = stored_shape(store, key, sizeof key);
    if (shape->mesh.triangle_count == 0) {
        shape->mesh = hw_mesh_transform(store->out, geom->mesh, (hw_affine){.linear = shear});
        shape->attributes = geom->attributes ? *geom->attributes : (hw_attributes){0};
        if (shape->attributes.normals.values) {
            shape->attributes.normals.values =
                shear_normals(store->out, shape->attributes.normals, shear);
        }
    }
    geom->mesh = &shape->mesh;
    geom->attributes = geom->attributes ? &shape->attributes : NULL;
}

void hw_transform_geom(hw_shape_store *store, hw_geom *geom, hw_affine transform) {
    if (geom->authored) {
        hw_inertial share = hw_transform_inertial(geom->authored, transform);
        geom->authored = HW_COPY(store->out, hw_inertial, &share, 1);
    }
    hw_affine whole = hw_affine_mul(transform, hw_affine_from_pose(geom->pose, geom->scale));
    hw_vec3 scale;
    bool square = hw_affine_split(whole, &geom->pose, &scale);
    hw_vec3 stretch = hw_vec3_abs(scale);
    if (geom->type == HW_GEOM_PLANE ||
        (geom->type != HW_GEOM_MESH && square && keeps_shape(geom->type, stretch))) {
        geom->size = hw_mul(geom->size, stretch);
        geom->size.y =
            geom->type == HW_GEOM_BOX || geom->type == HW_GEOM_PLANE ? geom->size.y : geom->size.x;
        geom->size.z = geom->type == HW_GEOM_SPHERE ? geom->size.x : geom->size.z;
        return;
    }
    if (geom->type != HW_GEOM_MESH) {
        hw_vec3 size = become_mesh(store, geom);
        whole.linear = hw_mat3_mul(whole.linear, hw_mat3_diagonal(size));
        scale = hw_mul(scale, size);
    }
    geom->scale = scale;
    if (!square && hw_mat3_determinant(whole.linear) != 0) {
        hw_mat3 kept = hw_affine_from_pose(geom->pose, scale).linear;
        bake_shear(store, geom, hw_mat3_mul(hw_mat3_inverse(kept), whole.linear));
    }
}

// A scale along the world's axes, as a link sees it.
static hw_affine scale_in_link(const hw_entity *entity, size_t link, hw_vec3 scale) {
    if (scale.x == scale.y && scale.x == scale.z) {
        return (hw_affine){.linear = hw_mat3_diagonal(scale)};
    }
    hw_mat3 rotation = hw_mat3_from_quat(hw_link_world(entity, link).quat);
    return (hw_affine){.linear = hw_mat3_mul(hw_mat3_transpose(rotation),
                                             hw_mat3_mul(hw_mat3_diagonal(scale), rotation))};
}

static void scale_link(hw_shape_store *store, hw_link *link, hw_affine scale) {
    link->authored = hw_transform_inertial(&link->authored, scale);
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        hw_transform_geom(store, &link->collision_geoms[i], scale);
    }
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        hw_transform_geom(store, &link->visual_geoms[i], scale);
    }
}

static hw_range scale_range(hw_range range, double factor) {
    return (hw_range){range.low * factor, range.high * factor};
}

// Gains grow as mass does, and forces and torques as the loads of gravity do.
static void scale_dof(hw_dof *dof, double scale) {
    double mass = scale * scale * scale;
    double length = dof->angular ? 1 : scale, lever = dof->angular ? scale : 1;
    dof->limit = scale_range(dof->limit, length);
    dof->position *= length, dof->requested_position *= length, dof->spring_position *= length;
    dof->velocity *= length, dof->max_velocity *= length;
    dof->stiffness *= mass, dof->damping *= mass;
    dof->armature *= mass * lever * lever;
    dof->frictionloss *= dof->friction_is_coefficient ? 1 : mass * lever;
    hw_drive *drive = &dof->drive;
    drive->target *= length, drive->target_velocity *= length;
    drive->force_range = scale_range(drive->force_range, mass * lever);
    if (drive->type == HW_DRIVE_MOTOR) {
        drive->gear *= mass * lever;
    } else {
        drive->control_range = scale_range(drive->control_range, length);
    }
    if (drive->type == HW_DRIVE_FORCE) {
        drive->kp *= mass, drive->kv *= mass;
    }
}

static void scale_couplings(hw_entity *entity, double scale) {
    for (hw_mimic *mimic = entity->mimics; mimic != entity->mimics + entity->mimic_count; mimic++) {
        double follower = hw_dof_at(entity, mimic->follower)->angular ? 1 : scale;
        mimic->multiplier *= follower / (hw_dof_at(entity, mimic->leader)->angular ? 1 : scale);
        mimic->offset *= follower;
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        for (size_t k = 0; k < entity->tendons[i].term_count; k++) {
            hw_tendon_term *term = &entity->tendons[i].terms[k];
            term->coefficient /= hw_dof_at(entity, term->dof)->angular ? 1 : scale;
        }
    }
}

static void scale_entity(hw_arena *out, hw_entity *entity, hw_vec3 scale) {
    hw_task *task = hw_arena_task(out);
    if (hw_is_articulated(entity) && !(is_uniform(scale) && scale.x > 0)) {
        hw_fail(task, HW_ERROR_ARGUMENT,
                "%s has moving joints, so scale must be one positive number", entity->name);
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_joint *joint = &entity->joints[i];
        joint->parent_frame.pos =
            hw_affine_apply(scale_in_link(entity, joint->parent, scale), joint->parent_frame.pos);
        joint->child_frame.pos =
            hw_affine_apply(scale_in_link(entity, joint->child, scale), joint->child_frame.pos);
        joint->distance = scale_range(joint->distance, fabs(scale.x));
        for (size_t k = 0; k < joint->dof_count; k++) {
            scale_dof(&joint->dofs[k], fabs(scale.x));
        }
    }
    scale_couplings(entity, scale.x);
    hw_shape_store store = {.out = out, .scratch = hw_scratch_begin(task)};
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        scale_link(&store, link, scale_in_link(entity, i, scale));
        link->world.pos = hw_mul(link->world.pos, scale);
        link->linear_velocity = hw_mul(link->linear_velocity, scale);
    }
    hw_scratch_end(store.scratch);
}

void hw_place_entity(hw_arena *out, hw_entity *entity, hw_pose pose, hw_vec3 scale) {
    if (!hw_vec3_equal(scale, hw_v3(1, 1, 1))) {
        scale_entity(out, entity, scale);
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        link->world = hw_pose_mul(pose, link->world);
        link->linear_velocity = hw_rotate(pose.quat, link->linear_velocity);
        link->angular_velocity = hw_rotate(pose.quat, link->angular_velocity);
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_joint *joint = &entity->joints[i];
        if (joint->parent == HW_NONE) {
            joint->parent_frame = hw_pose_mul(pose, joint->parent_frame);
        }
    }
}
