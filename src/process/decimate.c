// Quadric error only estimates distance, so the result is measured against the input. Within an
// error, the collapses are done again with a smaller allowance where it strays too far. To a count,
// its vertices are fitted to what was measured.
#include "process/decimate.h"

#include "base/parallel.h"
#include "geometry/deviation.h"
#include "geometry/weld.h"
#include "process/decimate_collapse.h"
#include "process/decimate_fit.h"
#include "process/pieces.h"

// The error allowed at each aggressiveness, as a share of the longest side. The first is about the
// rounding of the single-precision numbers that most meshes have been through.
static const double ERROR_SHARES[] = {1e-6, 0.001, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, INFINITY};

// What is kept of the error allowed, for the peaks between samples.
static const double SAMPLING_MARGIN = 0.9;
// Samples are this many times the error allowed apart, within these shares of the longest side.
static const double SPACING_RATIO = 2, FINEST_SPACING = 0.002, COARSEST_SPACING = 0.08;
// The first allowance, as a share of the error allowed: the estimate is a mean, not a maximum.
static const double FIRST_ALLOWANCE = 0.45;
// What is allowed of a cost that proved too high, and the cost that is only rounding.
static const float TIGHTENING = 0.3F, FREE_COST = 1e-14F;
// After the local rounds, each round tightens everywhere.
enum { LOCAL_ROUNDS = 4, MAX_ROUNDS = 12 };

// With fewer triangles than the first for each handle, handles are cut until there are the second.
static const double CRAMPED_HANDLE = 20, ROOMY_HANDLE = 100;
// One more than a tetrahedron has, so that small parts do not leave the large ones with nothing.
enum { TRIANGLES_PER_PART = 5 };

// A mesh that is far from its target first has each block reduced by itself.
enum { BLOCK_REDUCTION = 8, LEAST_REDUCTION = 12 };
// Within an error, that is done for this many triangles or more, and each round of blocks may spend
// a share of the error that is left.
enum { LEAST_BOUNDED_TRIANGLES = 8 * HW_BLOCK_TRIANGLES };
static const double BLOCK_ERROR_SHARE = 0.1;
// To a count, it is done for this many triangles or more, and leaves a multiple of the target.
enum { LEAST_ROUGH_TRIANGLES = 4096, ROUGH_SURPLUS = 4 };
// Such a block may stray by this many longest sides, over the target. That is about a quarter
// of what the target costs a rounded shape.
static const double ROUGH_ERROR_SIDES = 1.5;
// Parts are reduced apart, in groups of about this size, when the target is no more than a
// tetrahedron for each.
enum { GROUP_TRIANGLES = 1024, TETRAHEDRON = 4 };

typedef struct goal {
    size_t target;
    double max_error;
    double size;    // The longest side of the whole mesh.
    double spacing; // Of the samples that measure the error.
} goal;

typedef struct attempt {
    hw_edit_mesh edited;
    hw_collapse_record record;
    hw_mesh remaining;                  // On all of the vertices.
    bool *input_strays, *result_strays; // By triangle.
    double error;
} attempt;

static hw_deviation_query make_query(goal wanted) {
    double limit = SAMPLING_MARGIN * wanted.max_error;
    return (hw_deviation_query){hw_min(limit, ERROR_SHARES[0] * wanted.size), limit,
                                wanted.spacing};
}

static void measure(hw_arena *arena, attempt *made, const hw_bvh *input, goal wanted) {
    hw_task *task = hw_arena_task(arena);
    hw_deviation_query query = make_query(wanted);
    hw_mesh result = hw_mesh_compact(arena, &made->remaining);
    hw_bvh tree = hw_bvh_build(arena, &result);
    query.strays = made->input_strays = HW_ALLOC(arena, bool, input->mesh.triangle_count);
    query.least = hw_deviation(task, &input->mesh, &tree, query);
    query.strays = made->result_strays = HW_ALLOC(arena, bool, result.triangle_count);
    made->error = hw_deviation(task, &result, input, query);
}

// Lowers the allowance of every vertex that went into a corner of a stray triangle.
static void tighten(hw_arena *arena, const attempt *made, const hw_edit_mesh *input,
                    float *allowances) {
    const uint32_t *survivor = made->record.survivor;
    bool *blamed = HW_ALLOC_ZERO(arena, bool, input->vertex_count);
    for (size_t t = 0, kept = 0; t < input->triangle_count; t++) {
        bool strays = made->input_strays[t];
        if (made->edited.tails[3 * t] != HW_NO_INDEX) {
            strays |= made->result_strays[kept++];
        }
        for (size_t h = 3 * t; strays && h < 3 * t + 3; h++) {
            blamed[survivor[input->tails[h]]] = true;
        }
    }
    for (size_t v = 0; v < input->vertex_count; v++) {
        if (blamed[survivor[v]]) {
            // Some collapses cost nothing and still move the surface, as at the tip of a needle.
            float cost = made->record.cost[survivor[v]];
            allowances[v] = cost < FREE_COST ? -1 : TIGHTENING * cost;
        }
    }
}

// `error` is a share of the longest side.
static float *allow_everywhere(hw_arena *out, size_t vertex_count, double error) {
    float *allowances = HW_ALLOC(out, float, vertex_count);
    for (size_t v = 0; v < vertex_count; v++) {
        allowances[v] = (float)(error * error);
    }
    return allowances;
}

// Vertices keep their numbers, so most of the result's are unused. `pinned` may be NULL.
static hw_surface reduce_within_error(hw_arena *arena, const hw_mesh *mesh, const bool *pinned,
                                      goal wanted) {
    hw_edit_mesh input = hw_edit_begin_welded(arena, mesh, pinned);
    hw_mesh view = hw_edit_view(&input);
    hw_bvh tree = hw_bvh_build(arena, &view);
    size_t vertex_count = input.vertex_count;
    float *allowances =
        allow_everywhere(arena, vertex_count, FIRST_ALLOWANCE * wanted.max_error / wanted.size);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        hw_arena *work = hw_child_arena(arena);
        attempt made = {.edited = hw_edit_copy(work, &input)};
        made.record = hw_collapse_edges(work, &made.edited,
                                        (hw_collapse_goal){wanted.target, wanted.size, allowances});
        made.remaining = hw_edit_result(work, &made.edited);
        measure(work, &made, &tree, wanted);
        if (made.error <= SAMPLING_MARGIN * wanted.max_error) {
            return (hw_surface){made.remaining, made.error};
        }
        tighten(work, &made, &input, allowances);
        for (size_t v = 0; round >= LOCAL_ROUNDS && v < vertex_count; v++) {
            allowances[v] *= TIGHTENING;
        }
        hw_scratch_end(work);
    }
    return (hw_surface){hw_edit_result(arena, &input), 0};
}

// A pinned vertex holds about two triangles, beside those that the block is to keep.
static size_t block_target(const hw_mesh *block, const bool *pinned, size_t least) {
    size_t target = hw_max_size(block->triangle_count / BLOCK_REDUCTION, least);
    for (size_t v = 0; v < block->vertex_count; v++) {
        target += 2 * (size_t)pinned[v];
    }
    return target;
}

static hw_reduction reduce_block_within_error(hw_arena *arena, const hw_mesh *block,
                                              const bool *pinned, const void *user) {
    goal wanted = *(const goal *)user;
    wanted.target = block_target(block, pinned, 0);
    return (hw_reduction){reduce_within_error(arena, block, pinned, wanted)};
}

// `before` is the count before the last round of blocks, or SIZE_MAX.
static bool is_worth_blocks(const hw_mesh *mesh, size_t least, size_t target, size_t before) {
    size_t count = mesh->triangle_count;
    return count >= least && count / LEAST_REDUCTION > target && count < before / 2;
}

static hw_surface reduce_in_stages(hw_arena *arena, const hw_mesh *input, const void *user) {
    goal wanted = *(const goal *)user;
    hw_mesh mesh = *input;
    double spent = 0;
    for (size_t before = SIZE_MAX;
         is_worth_blocks(&mesh, LEAST_BOUNDED_TRIANGLES, wanted.target, before);) {
        before = mesh.triangle_count;
        hw_progress(hw_arena_task(arena), "decimate",
                    1 - (double)before / (double)input->triangle_count);
        goal share = {0, BLOCK_ERROR_SHARE * (wanted.max_error - spent), wanted.size,
                      wanted.spacing};
        hw_surface reduced =
            hw_reduce_blocks(arena, &mesh, reduce_block_within_error, &share).surface;
        mesh = reduced.mesh;
        spent += reduced.error_metres;
    }
    wanted.max_error -= spent;
    hw_surface reduced = reduce_within_error(arena, &mesh, NULL, wanted);
    return (hw_surface){reduced.mesh, spent + reduced.error_metres};
}

// In groups, a part that strays has only its own group done again.
static hw_surface simplify_within_error(hw_arena *arena, const hw_mesh *mesh, goal wanted) {
    hw_part_groups groups = hw_group_parts(arena, mesh, GROUP_TRIANGLES);
    if (groups.count > 1 && TETRAHEDRON * groups.part_count >= wanted.target) {
        goal utmost = {0, wanted.max_error, wanted.size, wanted.spacing};
        hw_surface reduced = hw_remake_groups(arena, &groups, reduce_in_stages, &utmost);
        if (reduced.mesh.triangle_count >= wanted.target) {
            return reduced;
        }
    }
    return reduce_in_stages(arena, mesh, &wanted);
}

// Parts and handles take some triangles however small they are. Where that leaves too few for the
// shape, this has handles cut, and raises the target for the parts.
static hw_collapse_goal fit_to_topology(hw_arena *arena, const hw_edit_mesh *mesh, goal wanted) {
    size_t parts = hw_find_parts(arena, mesh->opposite, mesh->triangle_count).count,
           border_count = 0;
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        border_count += mesh->flags[v] & HW_VERTEX_BORDER;
    }
    // By Euler's formula, in which a hole counts as half a handle.
    double handles = (double)parts + (double)(mesh->triangle_count + border_count) / 4 -
                     (double)mesh->vertex_count / 2;
    bool is_cramped = handles * CRAMPED_HANDLE > (double)wanted.target;
    double cuts = is_cramped ? handles - (double)wanted.target / ROOMY_HANDLE : 0;
    size_t target = hw_max_size(wanted.target, TRIANGLES_PER_PART * (parts - 1));
    return (hw_collapse_goal){target, wanted.size, NULL, (size_t)cuts};
}

typedef struct rough_goal {
    goal whole;
    size_t block_count;
} rough_goal;

// Any one block may hold most of the detail, so each keeps the whole target if that is few.
static hw_reduction rough_out_block(hw_arena *arena, const hw_mesh *block, const bool *pinned,
                                    const void *user) {
    const rough_goal *wanted = user;
    size_t target = wanted->whole.target;
    size_t least = hw_max_size(ROUGH_SURPLUS * target / wanted->block_count,
                               hw_min_size(target, 2 * block->triangle_count / BLOCK_REDUCTION));
    hw_edit_mesh mesh = hw_edit_begin_welded(arena, block, pinned);
    hw_collapse_goal aim = {
        block_target(block, pinned, least), wanted->whole.size,
        allow_everywhere(arena, mesh.vertex_count, ROUGH_ERROR_SIDES / (double)target)};
    aim.is_rough = true;
    const uint32_t *survivors = hw_collapse_edges(arena, &mesh, aim).survivor;
    return (hw_reduction){{hw_edit_result(arena, &mesh), 0}, survivors};
}

// A mesh a few times the size of the target, which stands in for the input. It is not measured.
static hw_reduction rough_out(hw_arena *arena, const hw_mesh *input, goal wanted) {
    uint32_t *survivors = hw_alloc_sets(arena, input->vertex_count);
    hw_mesh mesh = *input;
    for (size_t before = SIZE_MAX;
         is_worth_blocks(&mesh, LEAST_ROUGH_TRIANGLES, wanted.target, before);) {
        before = mesh.triangle_count;
        hw_progress(hw_arena_task(arena), "decimate",
                    1 - (double)before / (double)input->triangle_count);
        rough_goal aim = {wanted, hw_count_blocks(&mesh)};
        hw_reduction reduced = hw_reduce_blocks(arena, &mesh, rough_out_block, &aim);
        mesh = reduced.surface.mesh;
        for (size_t v = 0; v < input->vertex_count; v++) {
            survivors[v] = reduced.survivors[survivors[v]];
        }
    }
    return (hw_reduction){{mesh, 0}, survivors};
}

typedef struct count_job {
    const hw_mesh *input;
    goal wanted;
    hw_reduction rough;
    hw_edit_mesh edited;
    const uint32_t *survivors;
    hw_fit_input fit;
} count_job;

static void collapse_or_prepare(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    count_job *job = user;
    if (index == 0) {
        job->edited = hw_edit_begin_welded(out, &job->rough.surface.mesh, NULL);
        hw_edit_unpin(&job->edited);
        hw_collapse_goal aim = fit_to_topology(out, &job->edited, job->wanted);
        job->survivors = hw_collapse_edges(out, &job->edited, aim).survivor;
    } else {
        job->fit = hw_prepare_fit(out, job->input, &job->rough, job->wanted.target);
    }
}

static hw_surface simplify_to_count(hw_arena *arena, const hw_mesh *mesh, goal wanted) {
    count_job job = {mesh, wanted, rough_out(arena, mesh, wanted)};
    hw_parallel_for(hw_arena_task(arena), arena, 2, collapse_or_prepare, &job);
    return hw_fit_to_input(arena, &job.edited, job.survivors, &job.fit);
}

hw_surface hw_simplify(hw_task *task, hw_arena *out, const hw_mesh *welded, size_t target,
                       double max_error) {
    if (welded->triangle_count <= target) {
        return (hw_surface){hw_mesh_copy(out, welded), 0};
    }
    hw_arena *scratch = hw_scratch_begin(task);
    double size = hw_longest_side(hw_point_bounds(welded->vertices, welded->vertex_count));
    goal wanted = {target, max_error, size,
                   hw_clamp(SPACING_RATIO * SAMPLING_MARGIN * max_error, FINEST_SPACING * size,
                            COARSEST_SPACING * size)};
    hw_surface reduced = isinf(max_error) ? simplify_to_count(scratch, welded, wanted)
                                          : simplify_within_error(scratch, welded, wanted);
    // Parts that touch may have been given the same corners.
    double parting = hw_min(HW_PARTING * size, (1 - SAMPLING_MARGIN) * max_error / 4);
    hw_surface result = hw_part_twins(out, &reduced.mesh, parting);
    result.error_metres += reduced.error_metres;
    hw_scratch_end(scratch);
    return result;
}

hw_surface hw_compute_decimation(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                 const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh welded = hw_welded(scratch, mesh);
    double size = hw_longest_side(hw_point_bounds(welded.vertices, welded.vertex_count));
    hw_surface result = hw_simplify(task, out, &welded, (size_t)options->decimate.decimate_face_num,
                                    ERROR_SHARES[options->decimate.decimate_aggressiveness] * size);
    hw_scratch_end(scratch);
    return result;
}
