#include "process/decompose/finish.h"

#include <string.h>

#include "base/parallel.h"
#include "process/decompose/reach.h"

static const double SLIVER_WIDTH = 0.05; // Of the hulls' tolerance.

typedef struct finishing {
    const hw_problem *problem;
    const hw_decompose_options *options;
    const hw_part_list *parts;
    hw_mesh_list *hulls; // For each part.
    double *errors;
    double known_error;
} finishing;

static bool borders_another(const finishing *f, size_t index, size_t face) {
    const hw_mesh *hull = &f->parts->items[index].cover.mesh;
    hw_vec3 sum = hw_add(hw_corner(hull, face, 0),
                         hw_add(hw_corner(hull, face, 1), hw_corner(hull, face, 2)));
    hw_vec3 beyond = hw_add_scaled(hw_scale(sum, 1.0 / 3), hw_face_plane(hull, face).normal,
                                   2 * f->problem->hull_limits.tolerance);
    for (size_t i = 0; i < f->parts->count; i++) {
        if (i != index && hw_hull_contains(&f->parts->items[i].cover.mesh, beyond, &(size_t){0})) {
            return true;
        }
    }
    return false;
}

// Pushes out the faces that touch another hull, by as much of the margin as the threshold allows.
static hw_fitted_hull extrude(hw_arena *out, const finishing *f, size_t index) {
    const hw_part *part = &f->parts->items[index];
    const hw_mesh *hull = &part->cover.mesh;
    HW_ARRAY(size_t) shared = {0};
    for (size_t face = 0; face < hull->triangle_count; face++) {
        if (borders_another(f, index, face)) {
            HW_PUSH(out, &shared, face);
        }
    }
    size_t count = hull->vertex_count + 3 * shared.count;
    hw_vec3 *points = HW_ALLOC(out, hw_vec3, count);
    memcpy(points, hull->vertices, hull->vertex_count * sizeof *points);
    for (int halvings = 0; halvings < 4 && shared.count > 0; halvings++) {
        double margin = ldexp(f->options->extrude_margin, -halvings);
        for (size_t i = 0; i < 3 * shared.count; i++) {
            size_t face = shared.items[i / 3];
            points[hull->vertex_count + i] = hw_add_scaled(
                hw_corner(hull, face, (int)(i % 3)), hw_face_plane(hull, face).normal, margin);
        }
        hw_part wider = {.cover = hw_cover_points(out, f->problem, points, count)};
        wider.cover.stick_out += part->cover.stick_out;
        hw_check_part(f->problem, &wider);
        if (wider.fits) {
            return wider.cover;
        }
    }
    return part->cover;
}

// Drops vertices down to the cap. Where the surface would then stick out too far, the hull is
// divided instead, unless the hulls are capped too. Returns how far the surface sticks out.
static double meet_vertex_cap(hw_arena *out, const finishing *f, hw_fitted_hull cover,
                              hw_mesh_list *hulls) {
    const hw_problem *problem = f->problem;
    const hw_mesh *hull = &cover.mesh;
    size_t cap = (size_t)f->options->max_ch_vertex;
    double stick_out = cover.stick_out + problem->surface.error_metres;
    if (hull->vertex_count <= cap) {
        HW_PUSH(out, hulls, *hull);
        return stick_out;
    }
    double allowed = hw_max(0, (problem->threshold - stick_out) / 2);
    hw_fitted_hull capped =
        hw_fit_hull(out, hull->vertices, hull->vertex_count, (hw_hull_limits){0, cap, 0});
    if (capped.stick_out <= allowed || f->options->max_convex_hull > 0) {
        HW_PUSH(out, hulls, capped.mesh);
    } else {
        capped = hw_fit_hull(out, hull->vertices, hull->vertex_count,
                             (hw_hull_limits){allowed, SIZE_MAX, 0});
        hw_divide_hull(out, &capped.mesh, cap, hulls);
    }
    return stick_out + capped.stick_out;
}

static void finish_part(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    const finishing *f = user;
    const hw_problem *problem = f->problem;
    hw_fitted_hull cover =
        f->options->extrude ? extrude(out, f, index) : f->parts->items[index].cover;
    double width = hw_min(SLIVER_WIDTH * problem->hull_limits.tolerance,
                          problem->hull_limits.min_thickness / 4);
    cover.mesh = problem->encloses ? cover.mesh : hw_remove_slivers(out, &cover.mesh, width);
    hw_mesh_list *hulls = &f->hulls[index];
    f->errors[index] = hw_max(f->known_error, meet_vertex_cap(out, f, cover, hulls));
    for (size_t i = 0; i < hulls->count; i++) {
        f->errors[index] = hw_hull_reach(&problem->space, &hulls->items[i], f->errors[index]);
    }
}

hw_hulls hw_finish_hulls(hw_task *task, hw_arena *out, const hw_problem *problem,
                         const hw_decompose_options *options, hw_part_list parts) {
    hw_arena *scratch = hw_scratch_begin(task);
    finishing f = {problem, options, &parts, HW_ALLOC_ZERO(scratch, hw_mesh_list, parts.count),
                   HW_ALLOC(scratch, double, parts.count)};
    // An error that is already known saves measuring the shallower hulls closely.
    for (size_t i = 0; i < parts.count; i++) {
        f.known_error =
            hw_hull_depth_sampled(&problem->space, &parts.items[i].cover.mesh, f.known_error);
    }
    hw_parallel_for(task, scratch, parts.count, finish_part, &f);
    hw_mesh_list hulls = {0};
    double error = 0;
    for (size_t i = 0; i < parts.count; i++) {
        error = hw_max(error, f.errors[i] + problem->repair_error);
        for (size_t k = 0; k < f.hulls[i].count; k++) {
            HW_PUSH(out, &hulls, hw_mesh_transform(out, &f.hulls[i].items[k], problem->to_input));
        }
    }
    hw_scratch_end(scratch);
    return (hw_hulls){hulls.items, hulls.count, error, error * problem->metres_per_unit};
}
