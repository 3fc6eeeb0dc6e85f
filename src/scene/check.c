#include "scene/check.h"

#include <stdio.h>

#include "geometry/mesh.h"
#include "scene/inertial.h"
#include "scene/kinematics.h"

// Metres and radians. Less is rounding in the file, which a simulator absorbs.
static const double DISTANCE_TOLERANCE = 1e-3, ANGLE_TOLERANCE = 5e-3;

static void check_inertia(hw_task *task, const hw_link *link) {
    hw_mat3 tensor = hw_inertia_tensor(&link->authored), axes;
    if (isnan(tensor.m[0][0]) || link->fixed || hw_inertia_is_possible(tensor)) {
        return;
    }
    hw_vec3 moments = hw_symmetric_eigen(tensor, &axes);
    if (moments.x != 0 || moments.z != 0) {
        hw_warn(task,
                "%s: impossible inertia: of the principal moments %g, %g and %g, each must be "
                "positive and at most the sum of the others",
                link->name, moments.x, moments.y, moments.z);
    }
}

// At most the longest side of the link's largest collider. A few vertices of a mesh are enough.
static double rough_size(const hw_link *link) {
    enum { SAMPLES = 64 };
    double size = 0;
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        const hw_geom *geom = &link->collision_geoms[i];
        size_t count = geom->mesh ? geom->mesh->triangle_count : 0;
        hw_box box = hw_empty_box();
        for (size_t k = 0; k < count; k += count / SAMPLES + 1) {
            box = hw_box_include(box, hw_mul(hw_corner(geom->mesh, k, 0), geom->scale));
        }
        size = hw_max(size, count > 0 ? hw_longest_side(box) : 2 * hw_max_component(geom->size));
    }
    return size;
}

// As when an asset was rescaled and its inertia was converted once too often.
static void check_spread_of_mass(hw_task *task, const hw_entity *entity) {
    const double least_share = 0.01;
    const hw_link *first = NULL;
    double first_radius = 0;
    size_t count = 0;
    for (const hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        const double(*inertia)[3] = link->authored.inertia;
        double radius =
            sqrt((inertia[0][0] + inertia[1][1] + inertia[2][2]) / (2 * link->authored.mass));
        if (radius > 0 && !link->fixed && radius < least_share * rough_size(link) && count++ == 0) {
            first = link;
            first_radius = radius;
        }
    }
    if (first) {
        char others[64] = "";
        if (count > 1) {
            snprintf(others, sizeof others, " (%zu links have this fault)", count);
        }
        hw_warn(task,
                "%s: its inertia is that of a body of radius %.2g m, but it is over %.2g m "
                "long%s; recompute_inertia takes it from the shape",
                first->name, first_radius, rough_size(first), others);
    }
}

// Links that are welded together move as one, so it is enough that one of them has mass.
static void check_masses(hw_task *task, const hw_entity *entity) {
    hw_arena *scratch = entity->link_count > 1 ? hw_scratch_begin(task) : NULL;
    bool alone = false;
    bool *has_mass = scratch ? HW_ALLOC_ZERO(scratch, bool, entity->link_count) : &alone;
    bool has_collider = false;
    for (size_t i = entity->link_count; i-- > 0;) {
        const hw_link *link = &entity->links[i];
        has_collider |= link->collision_geom_count > 0;
        has_mass[i] |= link->authored.mass > 0 || link->collision_geom_count > 0;
        if (hw_link_is_welded(entity, link) && link->parent != HW_NONE) {
            has_mass[link->parent] |= has_mass[i];
        }
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        const hw_link *link = &entity->links[i];
        if (!has_mass[i] && !hw_link_is_welded(entity, link)) {
            hw_warn(task, "%s: this moving link has no mass and no collider, so it weighs %g kg",
                    link->name, entity->mass_unit);
        } else if (!has_collider && hw_link_floats(link)) {
            hw_warn(task, "%s: this free body has no collider, so it falls through everything",
                    link->name);
        }
    }
    if (scratch) {
        hw_scratch_end(scratch);
    }
}

static void check_limits(hw_task *task, const hw_joint *joint) {
    for (size_t i = 0; i < joint->dof_count; i++) {
        const hw_dof *dof = &joint->dofs[i];
        double start = hw_dof_start(dof);
        if (hw_max(dof->limit.low - start, start - dof->limit.high) >
            (dof->angular ? ANGLE_TOLERANCE : DISTANCE_TOLERANCE)) {
            hw_warn(task, "%s: the joint starts at %.4g %s, outside its limits of %.4g to %.4g",
                    joint->name, start, dof->angular ? "rad" : "m", dof->limit.low,
                    dof->limit.high);
        }
    }
}

void hw_check_entity(hw_task *task, const hw_entity *entity) {
    if (entity->body.type != HW_AS_RIGID) {
        return;
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        check_inertia(task, &entity->links[i]);
    }
    check_spread_of_mass(task, entity);
    check_masses(task, entity);
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_joint_gap gap = hw_measure_joint_gap(entity, i);
        if (gap.distance > DISTANCE_TOLERANCE || gap.angle > ANGLE_TOLERANCE) {
            hw_warn(task,
                    "%s: the joint's frames disagree with the poses of its links by %.3g m and "
                    "%.3g degrees, along axes that it locks",
                    entity->joints[i].name, gap.distance, hw_degrees(gap.angle));
        }
        check_limits(task, &entity->joints[i]);
    }
}
