#include "process/decompose/decompose.h"

#include <string.h>

#include "base/parallel.h"
#include "process/decompose/container.h"
#include "process/decompose/merge.h"
#include "process/decompose/reach.h"
#include "process/decompose/recut.h"
#include "process/decompose/split.h"

// Shares of the hulls' tolerance. A lone hull can afford to be finer, so that a wheel still rolls.
static const double LONE_HULL_TOLERANCE = 0.1, SLIVER_WIDTH = 0.05;

typedef struct finishing {
    const hw_problem *problem;
    const hw_decompose_options *options;
    const hw_part_list *parts;
    hw_mesh *hulls;
    double *errors;
    double known_error;
} finishing;

static hw_part cover_whole(hw_arena *out, const hw_problem *problem) {
    hw_problem finer = *problem;
    finer.hull_limits.tolerance *= LONE_HULL_TOLERANCE;
    hw_part whole = hw_whole_part(out, problem, &problem->space.solid.mesh);
    hw_cover_part(out, &finer, &whole);
    return whole;
}

static hw_part_list one_part(hw_arena *out, hw_part part) {
    return (hw_part_list){HW_COPY(out, hw_part, &part, 1), 1, 1};
}

static hw_part_list find_parts(hw_task *task, hw_arena *out, hw_problem *problem,
                               const hw_decompose_options *options) {
    hw_part whole = hw_whole_part(out, problem, &problem->surface.mesh);
    hw_cover_part(out, problem, &whole);
    hw_check_part(problem, &whole);
    if (whole.fits || options->max_convex_hull == 1) {
        hw_part fine = cover_whole(out, problem);
        hw_check_part(problem, &fine);
        if (whole.fits && !fine.fits) {
            return one_part(out, whole);
        }
        problem->surface = (hw_surface){fine.surface, 0};
        return one_part(out, fine);
    }
    uint64_t seed = (uint64_t)options->seed;
    hw_progress(task, "decompose", 0.1);
    hw_part_list parts = hw_split_part(task, out, problem, &whole, hw_no_budget(), seed);
    if (options->merge) {
        parts = hw_recut_parts(task, out, problem, parts, seed);
    }
    if (options->max_convex_hull > 0 && parts.count > (size_t)options->max_convex_hull) {
        hw_board board = hw_make_board(out, problem, parts);
        hw_force_merges(task, &board, (size_t)options->max_convex_hull);
        parts = hw_live_parts(out, &board);
    }
    return parts;
}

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

static void finish_hull(hw_task *task, hw_arena *out, size_t index, void *user) {
    const finishing *f = user;
    const hw_problem *problem = f->problem;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_fitted_hull cover =
        f->options->extrude ? extrude(scratch, f, index) : f->parts->items[index].cover;
    double width = hw_min(SLIVER_WIDTH * problem->hull_limits.tolerance,
                          problem->hull_limits.min_thickness / 4);
    hw_mesh hull = hw_remove_slivers(scratch, &cover.mesh, width);
    double known = hw_max(f->known_error, cover.stick_out + problem->surface.error_metres);
    f->errors[index] = hw_hull_reach(&problem->space, &hull, known);
    f->hulls[index] = hw_mesh_transform(out, &hull, problem->to_input);
}

static hw_hulls finish_hulls(hw_task *task, hw_arena *out, const hw_problem *problem,
                             const hw_decompose_options *options, hw_part_list parts) {
    hw_arena *scratch = hw_scratch_begin(task);
    finishing f = {problem, options, &parts, HW_ALLOC(out, hw_mesh, parts.count),
                   HW_ALLOC(scratch, double, parts.count)};
    // An error that is already known saves measuring the shallower hulls closely.
    for (size_t i = 0; i < parts.count; i++) {
        f.known_error =
            hw_hull_depth_sampled(&problem->space, &parts.items[i].cover.mesh, f.known_error);
    }
    hw_parallel_for(task, out, parts.count, finish_hull, &f);
    double error = 0;
    for (size_t i = 0; i < parts.count; i++) {
        error = hw_max(error, f.errors[i] + problem->repair_error);
    }
    hw_scratch_end(scratch);
    return (hw_hulls){f.hulls, parts.count, error, error * problem->metres_per_unit};
}

hw_hulls hw_compute_decomposition(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                  const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_problem problem = hw_pose_problem(task, scratch, mesh, options, true);
    hw_part_list parts = find_parts(task, scratch, &problem, &options->decompose);
    hw_hulls hulls = finish_hulls(task, out, &problem, &options->decompose, parts);
    hw_scratch_end(scratch);
    return hulls;
}

hw_single_hull hw_compute_single_hull(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                      const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_problem problem = hw_pose_problem(task, scratch, mesh, options, false);
    hw_part whole = cover_whole(scratch, &problem);
    hw_single_hull single = {
        finish_hulls(task, out, &problem, &options->decompose, one_part(scratch, whole)),
        hw_is_container(&problem.space, &whole.cover.mesh)};
    hw_scratch_end(scratch);
    return single;
}
