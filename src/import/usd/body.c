// RigidBodyAPI and MassAPI.
#include "import/usd/importer.h"
#include "scene/inertial.h"

hw_usd_body hw_usd_new_body(const hw_usd_prim *prim, const char *name, hw_affine world) {
    hw_usd_body body = {
        .link = hw_default_link(name),
        .prim = prim,
        .world = world,
        .outer = HW_NONE,
        .density = NAN,
        .self_collision = HW_AUTO,
    };
    hw_vec3 scale;
    hw_affine_split(world, &body.link.world, &scale);
    body.link.fixed = true;
    return body;
}

void hw_usd_read_rigid_body(const hw_usd_importer *importer, hw_usd_body *body) {
    hw_task *task = importer->task;
    const hw_usd_prim *prim = body->prim;
    hw_link *link = &body->link;
    link->fixed = !hw_usd_bool_or(task, prim, "physics:rigidBodyEnabled", true);
    link->kinematic = hw_usd_bool_or(task, prim, "physics:kinematicEnabled", false);
    link->ignores_gravity = hw_usd_bool_or(task, prim, "physxRigidBody:disableGravity", false);
    link->linear_damping = hw_usd_bound_or(task, prim, "physxRigidBody:linearDamping", 1, NAN);
    link->angular_damping = hw_usd_bound_or(task, prim, "physxRigidBody:angularDamping", 1, NAN);

    if (hw_usd_real_or(task, prim, "physxRigidBody:lockedPosAxis", 0) != 0 ||
        hw_usd_real_or(task, prim, "physxRigidBody:lockedRotAxis", 0) != 0) {
        hw_warn(task, "%s: a body's locked axes are not imported; use a joint to the world",
                hw_usd_path(importer, prim));
    }

    // Velocities are along the body's own axes. A mirror reverses the sense of a spin.
    double handedness = hw_mat3_determinant(body->world.linear) < 0 ? -1 : 1;
    hw_vec3 zero = {0, 0, 0};
    hw_vec3 linear =
        hw_mul(hw_usd_vec3_or(task, prim, "physics:velocity", zero), hw_v3(handedness, 1, 1));
    hw_vec3 angular = hw_mul(hw_usd_vec3_or(task, prim, "physics:angularVelocity", zero),
                             hw_v3(1, handedness, handedness));
    link->linear_velocity = hw_rotate(link->world.quat, hw_scale(linear, importer->metres));
    link->angular_velocity = hw_rotate(link->world.quat, hw_scale(angular, hw_radians(1)));
}

// UsdPhysics takes 0 for unset.
static double positive_or_nan(const hw_usd_importer *importer, const hw_usd_prim *prim,
                              const char *name) {
    double value = hw_usd_real_or(importer->task, prim, name, 0);
    if (value < 0 || isinf(value)) {
        hw_warn(importer->task, "%s: %s is %g, and is ignored", hw_usd_path(importer, prim), name,
                value);
    }
    return value > 0 && isfinite(value) ? value : NAN;
}

double hw_usd_read_density(const hw_usd_importer *importer, const hw_usd_prim *prim) {
    double metres = importer->metres;
    return positive_or_nan(importer, prim, "physics:density") * importer->kilograms /
           (metres * metres * metres);
}

// In the prim's frame and the stage's units, or NaN.
static hw_mat3 read_inertia(const hw_usd_importer *importer, const hw_usd_prim *prim) {
    hw_vec3 zero = {0, 0, 0};
    hw_vec3 moments = hw_usd_vec3_or(importer->task, prim, "physics:diagonalInertia", zero);
    if (!hw_vec3_equal(moments, zero)) {
        hw_quat axes = hw_usd_rotation(importer->task, prim, "physics:principalAxes");
        return hw_tensor_from_principal(moments, axes);
    }
    hw_usd_reals full = hw_usd_get_reals(importer->scratch, prim, "newton:inertia", 1);
    if (full.count == 6) {
        const double *i = full.items;
        return (hw_mat3){{{i[0], i[3], i[4]}, {i[3], i[1], i[5]}, {i[4], i[5], i[2]}}};
    }
    return hw_mat3_diagonal(hw_v3(NAN, NAN, NAN));
}

hw_inertial hw_usd_read_mass(const hw_usd_importer *importer, const hw_usd_prim *prim,
                             hw_affine world, const hw_link *link) {
    hw_affine to_link =
        hw_affine_mul(hw_affine_from_pose(hw_pose_inverse(link->world), hw_v3(1, 1, 1)), world);

    // The prim's scale moves the centre of mass, but only its mirror acts on the inertia.
    hw_pose pose;
    hw_vec3 scale;
    hw_affine_split(to_link, &pose, &scale);
    double unit = sqrt(importer->kilograms) * importer->metres;
    hw_mat3 turn = hw_affine_from_pose(pose, hw_v3(copysign(unit, scale.x), unit, unit)).linear;
    hw_mat3 tensor =
        hw_mat3_mul(turn, hw_mat3_mul(read_inertia(importer, prim), hw_mat3_transpose(turn)));

    hw_vec3 centre = {NAN, NAN, NAN};
    hw_usd_get_vec3(importer->task, prim, "physics:centerOfMass", &centre);
    return hw_make_inertial(
        positive_or_nan(importer, prim, "physics:mass") * importer->kilograms,
        hw_vec3_finite(centre) ? hw_affine_apply(to_link, centre) : hw_v3(NAN, NAN, NAN), tensor);
}

hw_switch hw_usd_read_self_collision(hw_task *task, const hw_usd_prim *prim) {
    bool enabled;
    if (hw_usd_get_bool(task, prim, "physxArticulation:enabledSelfCollisions", &enabled) ||
        hw_usd_get_bool(task, prim, "newton:selfCollisionEnabled", &enabled)) {
        return enabled ? HW_ON : HW_OFF;
    }
    return HW_AUTO;
}
