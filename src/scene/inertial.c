#include "scene/inertial.h"

#include <string.h>

#include "scene/primitive.h"

// UsdPhysics takes a body that has nothing to measure for a ball of this radius, in metres.
static const double FALLBACK_RADIUS = 0.1;

hw_mat3 hw_inertia_tensor(const hw_inertial *inertial) {
    hw_mat3 tensor;
    memcpy(tensor.m, inertial->inertia, sizeof tensor.m);
    return tensor;
}

hw_inertial hw_make_inertial(double mass, hw_vec3 centre, hw_mat3 tensor) {
    hw_inertial inertial = {.mass = mass, .centre = centre};
    memcpy(inertial.inertia, tensor.m, sizeof tensor.m);
    return inertial;
}

static hw_mat3 conjugate(hw_mat3 by, hw_mat3 tensor) {
    return hw_mat3_mul(by, hw_mat3_mul(tensor, hw_mat3_transpose(by)));
}

static double trace(hw_mat3 a) {
    return a.m[0][0] + a.m[1][1] + a.m[2][2];
}

// diagonal * identity + factor * a
static hw_mat3 shifted(double diagonal, double factor, hw_mat3 a) {
    for (int i = 0; i < 9; i++) {
        a.m[i / 3][i % 3] = (i % 4 == 0 ? diagonal : 0) + factor * a.m[i / 3][i % 3];
    }
    return a;
}

hw_mat3 hw_tensor_from_principal(hw_vec3 moments, hw_quat axes) {
    return conjugate(hw_mat3_from_quat(axes), hw_mat3_diagonal(moments));
}

hw_inertial hw_transform_inertial(const hw_inertial *inertial, hw_affine transform) {
    // The second moments of the mass transform linearly, where its inertia does not.
    double growth = fabs(hw_mat3_determinant(transform.linear));
    hw_mat3 tensor = hw_inertia_tensor(inertial);
    hw_mat3 moments = conjugate(transform.linear, shifted(trace(tensor) / 2, -1, tensor));
    return hw_make_inertial(inertial->mass * growth, hw_affine_apply(transform, inertial->centre),
                            shifted(growth * trace(moments), -growth, moments));
}

bool hw_inertia_is_possible(hw_mat3 tensor) {
    // A flat plate lies on the bound, and files round their moments.
    const double slack = 1 + 1e-4;
    hw_mat3 axes;
    hw_vec3 moments = hw_symmetric_eigen(tensor, &axes);
    return moments.z > 0 && moments.x <= (moments.y + moments.z) * slack;
}

static hw_inertial with_mass(hw_inertial inertial, double mass) {
    hw_mat3 tensor = inertial.mass > 0
                         ? shifted(0, mass / inertial.mass, hw_inertia_tensor(&inertial))
                         : shifted(0.4 * mass * FALLBACK_RADIUS * FALLBACK_RADIUS, 0, (hw_mat3){0});
    return hw_make_inertial(mass, inertial.centre, tensor);
}

static hw_inertial with_authored(hw_inertial inertial, const hw_inertial *authored) {
    if (authored->mass > 0) {
        inertial = with_mass(inertial, authored->mass);
    }
    if (hw_vec3_finite(authored->centre)) {
        inertial.centre = authored->centre;
    }
    if (trace(hw_inertia_tensor(authored)) > 0) {
        memcpy(inertial.inertia, authored->inertia, sizeof inertial.inertia);
    }
    return inertial;
}

bool hw_link_needs_weighing(const hw_link *link) {
    const hw_inertial *authored = &link->authored;
    return !(authored->mass > 0 && hw_vec3_finite(authored->centre) &&
             trace(hw_inertia_tensor(authored)) > 0);
}

static hw_inertial weigh_geom(const hw_geom *geom) {
    bool is_mesh = geom->type == HW_GEOM_MESH;
    hw_inertial solid = is_mesh && geom->collider ? geom->collider->solid
                                                  : hw_primitive_solid(geom->type, geom->size);
    solid = hw_transform_inertial(
        &solid, hw_affine_from_pose(geom->pose, is_mesh ? geom->collider_scale : hw_v3(1, 1, 1)));
    solid = with_mass(solid, solid.mass * (geom->density > 0 ? geom->density : HW_DEFAULT_DENSITY));
    return geom->authored ? with_authored(solid, geom->authored) : solid;
}

static hw_inertial combine(hw_inertial a, hw_inertial b) {
    if (!(b.mass > 0)) {
        return a;
    }
    double mass = a.mass + b.mass, reduced = a.mass * b.mass / mass;
    hw_vec3 gap = hw_sub(b.centre, a.centre);
    hw_mat3 outer =
        hw_mat3_from_columns(hw_scale(gap, gap.x), hw_scale(gap, gap.y), hw_scale(gap, gap.z));
    hw_mat3 tensor = shifted(reduced * trace(outer), -reduced, outer);
    for (int i = 0; i < 9; i++) {
        tensor.m[i / 3][i % 3] += a.inertia[i / 3][i % 3] + b.inertia[i / 3][i % 3];
    }
    return hw_make_inertial(mass, hw_lerp(a.centre, b.centre, b.mass / mass), tensor);
}

static hw_inertial weigh_link(const hw_link *link) {
    hw_inertial sum = {0};
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        sum = combine(sum, weigh_geom(&link->collision_geoms[i]));
    }
    return with_authored(sum, &link->authored);
}

void hw_resolve_masses(hw_entity *entity) {
    for (size_t i = 0; i < entity->link_count; i++) {
        entity->links[i].inertial.mass = NAN;
    }
    // Children come first, and give a mass of 0 to a parent that they are welded to and weigh down.
    for (size_t i = entity->link_count; i-- > 0;) {
        hw_link *link = &entity->links[i];
        bool welded = hw_link_is_welded(entity, link), carries_mass = link->inertial.mass == 0;
        link->inertial = weigh_link(link);
        carries_mass |= link->inertial.mass > 0;
        if (welded && carries_mass && link->parent != HW_NONE) {
            entity->links[link->parent].inertial.mass = 0;
        }
        if (!welded && !carries_mass) {
            link->inertial =
                with_authored(with_mass(link->inertial, entity->mass_unit), &link->authored);
        } else if (link->inertial.mass == 0) {
            link->inertial = (hw_inertial){.centre = link->inertial.centre};
        }
    }
}
