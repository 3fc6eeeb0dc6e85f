#include "export/valid_mass.h"

#include "scene/inertial.h"

// What a link that moves is given when it has no mass: a share of its entity's, or else a gram.
static const double SMALL_MASS_SHARE = 1e-4, SMALL_MASS = 1e-3;
// The radius of gyration, in metres, of a mass that comes with no inertia.
static const double SMALL_RADIUS = 0.01;
// MuJoCo refuses moments under 1e-15, and cannot factor ones that differ too widely.
static const double LEAST_MOMENT = 1e-14, LEAST_MOMENT_SHARE = 1e-6;

size_t *hw_find_weld_roots(hw_arena *out, const hw_entity *entity) {
    size_t *roots = HW_ALLOC(out, size_t, entity->link_count);
    for (size_t i = 0; i < entity->link_count; i++) {
        const hw_link *link = &entity->links[i];
        bool moves = hw_link_floats(link);
        for (size_t k = 0; k < link->joint_count; k++) {
            moves |= entity->joints[link->first_joint + k].dof_count > 0;
        }
        roots[i] = moves ? i : link->parent == HW_NONE ? HW_NONE : roots[link->parent];
    }
    return roots;
}

// Returns whether it had to change.
static bool make_inertia_valid(hw_inertial *inertial) {
    hw_mat3 axes;
    hw_vec3 given = hw_symmetric_eigen(hw_inertia_tensor(inertial), &axes);
    hw_vec3 moments = given;
    if (!hw_vec3_finite(given) || given.x <= 0) {
        axes = hw_mat3_diagonal(hw_v3(1, 1, 1));
        moments = hw_scale(hw_v3(1, 1, 1), inertial->mass * SMALL_RADIUS * SMALL_RADIUS);
    }
    double least = hw_max(LEAST_MOMENT, LEAST_MOMENT_SHARE * moments.x);
    moments = hw_vec3_max(moments, hw_v3(least, least, least));
    // The two smaller moments grow to reach the largest, with room for rounding in the file.
    double shortfall = hw_max(0, moments.x * (1 + 1e-8) - moments.y - moments.z);
    moments = hw_add(moments, hw_v3(0, shortfall / 2, shortfall / 2));
    hw_vec3 centre = hw_vec3_finite(inertial->centre) ? inertial->centre : hw_v3(0, 0, 0);
    *inertial = hw_make_inertial(inertial->mass, centre,
                                 hw_tensor_from_principal(moments, hw_quat_from_mat3(axes)));
    return !(hw_distance(moments, given) <= 1e-4 * moments.x);
}

void hw_make_masses_valid(hw_model_files *files, hw_entity *entity) {
    const size_t *weld_root = hw_find_weld_roots(files->arena, entity);
    double *welded_mass = HW_ALLOC_ZERO(files->arena, double, entity->link_count);
    double total = 0;
    for (size_t i = 0; i < entity->link_count; i++) {
        if (!(entity->links[i].inertial.mass > LEAST_MOMENT)) {
            entity->links[i].inertial = (hw_inertial){0};
        } else if (weld_root[i] != HW_NONE) {
            welded_mass[weld_root[i]] += entity->links[i].inertial.mass;
            total += entity->links[i].inertial.mass;
        }
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        if (weld_root[i] == i && welded_mass[i] == 0) {
            link->inertial.mass = total > 0 ? SMALL_MASS_SHARE * total : SMALL_MASS;
            make_inertia_valid(&link->inertial);
            hw_note_compromise(files, link->name, "gave a small mass to a moving link with none");
        } else if (link->inertial.mass > 0 && make_inertia_valid(&link->inertial) &&
                   weld_root[i] != HW_NONE) {
            hw_note_compromise(files, link->name, "wrote a possible inertia for an impossible one");
        }
    }
}

hw_vec3 hw_principal_moments(const hw_inertial *inertial, hw_mat3 *axes) {
    hw_mat3 tensor = hw_inertia_tensor(inertial);
    hw_vec3 diagonal = {tensor.m[0][0], tensor.m[1][1], tensor.m[2][2]};
    *axes = hw_mat3_diagonal(hw_v3(1, 1, 1));
    double products = fabs(tensor.m[0][1]) + fabs(tensor.m[0][2]) + fabs(tensor.m[1][2]);
    return products > 1e-12 * hw_max_component(diagonal) ? hw_symmetric_eigen(tensor, axes)
                                                         : diagonal;
}
