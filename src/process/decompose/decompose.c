#include "process/decompose/decompose.h"

#include "process/decompose/container.h"
#include "process/decompose/finish.h"
#include "process/decompose/merge.h"
#include "process/decompose/recut.h"
#include "process/decompose/split.h"

// A share of the usual. A lone hull can afford to be finer, so that a wheel still rolls.
static const double LONE_HULL_TOLERANCE = 0.1;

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

// A part from cover_whole owes nothing to the proxy.
static hw_part_list adopt_whole(hw_arena *out, hw_problem *problem, hw_part whole) {
    problem->surface = (hw_surface){whole.surface, 0};
    return one_part(out, whole);
}

static hw_part_list find_parts(hw_task *task, hw_arena *out, hw_problem *problem,
                               const hw_decompose_options *options) {
    if (options->max_convex_hull == 1) {
        return adopt_whole(out, problem, cover_whole(out, problem));
    }
    hw_part whole = hw_whole_part(out, problem, &problem->surface.mesh);
    hw_cover_part(out, problem, &whole);
    hw_check_part(problem, &whole);
    if (whole.fits) {
        hw_part fine = cover_whole(out, problem);
        hw_check_part(problem, &fine);
        return fine.fits ? adopt_whole(out, problem, fine) : one_part(out, whole);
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

hw_hulls hw_compute_decomposition(hw_task *task, hw_arena *out, const hw_solid *solid,
                                  const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_problem problem = hw_pose_problem(task, scratch, solid, options, true);
    hw_part_list parts = find_parts(task, scratch, &problem, &options->decompose);
    hw_hulls hulls = hw_finish_hulls(task, out, &problem, &options->decompose, parts);
    hw_scratch_end(scratch);
    return hulls;
}

// A measured error can be a little low, and the route turns on whether it is within the threshold.
// So one that is close is proved, or else raised to just beyond.
static void settle_near_miss(const hw_problem *problem, hw_part *whole, hw_hulls *hulls) {
    const double close = 0.7, beyond = 1.002;
    double just_beyond = beyond * (problem->threshold + problem->repair_error);
    if (hulls->error > close * problem->threshold && hulls->error < just_beyond) {
        hw_check_part(problem, whole);
        hulls->error = whole->fits ? hulls->error : just_beyond;
        hulls->error_metres = hulls->error * problem->metres_per_unit;
    }
}

hw_single_hull hw_compute_single_hull(hw_task *task, hw_arena *out, const hw_solid *solid,
                                      const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_problem problem = hw_pose_problem(task, scratch, solid, options, false);
    hw_part whole = cover_whole(scratch, &problem);
    hw_single_hull single = {
        hw_finish_hulls(task, out, &problem, &options->decompose, one_part(scratch, whole)),
        hw_is_container(&problem.space, &whole.cover.mesh)};
    settle_near_miss(&problem, &whole, &single.hulls);
    hw_scratch_end(scratch);
    return single;
}
