// Quadric error only estimates distance. So the result is measured against the input, and where it
// strays too far the collapses are done again with a smaller allowance there.
#include "process/decimate.h"

#include <string.h>

#include "base/map.h"
#include "base/parallel.h"
#include "geometry/deviation.h"
#include "geometry/weld.h"
#include "process/decimate_collapse.h"
#include "process/decimate_fit.h"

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

// A mesh of many blocks, and far from its target, first has each block reduced by itself. That
// keeps the work in the processor's cache, and shares it among threads.
enum { BLOCK_TRIANGLES = 16384, LEAST_BLOCKS = 8, BLOCK_REDUCTION = 8, LEAST_REDUCTION = 16 };
// Of the error allowed, for each round of blocks.
static const double BLOCK_ERROR_SHARE = 0.1;
enum { CURVE_BITS = 6, CURVE_CELLS = 1 << 3 * CURVE_BITS };

typedef struct goal {
    size_t target;
    double max_error;
    double size;        // The longest side of the whole mesh.
    const bool *pinned; // By vertex, in a block. NULL for a whole mesh.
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
    return (hw_deviation_query){.least = hw_min(limit, ERROR_SHARES[0] * wanted.size),
                                .limit = limit,
                                .spacing =
                                    hw_clamp(SPACING_RATIO * limit, FINEST_SPACING * wanted.size,
                                             COARSEST_SPACING * wanted.size)};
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

static hw_edit_mesh begin_editing(hw_arena *arena, const hw_oriented *surface, const bool *pinned) {
    hw_edit_mesh mesh = hw_edit_begin(arena, surface);
    for (size_t v = 0; pinned && v < surface->mesh.vertex_count; v++) {
        mesh.flags[v] |= pinned[v] ? HW_VERTEX_PINNED : 0;
    }
    return mesh;
}

static hw_surface reduce_within_error(hw_arena *arena, const hw_oriented *surface, goal wanted) {
    hw_edit_mesh input = begin_editing(arena, surface, wanted.pinned);
    hw_bvh tree = hw_bvh_build(arena, &surface->mesh);
    size_t vertex_count = input.vertex_count;
    double first = FIRST_ALLOWANCE * wanted.max_error / wanted.size;
    float *allowances = HW_ALLOC(arena, float, vertex_count);
    for (size_t v = 0; v < vertex_count; v++) {
        allowances[v] = (float)(first * first);
    }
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
    return (hw_surface){surface->mesh, 0};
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

typedef struct free_job {
    const hw_mesh *input;
    goal wanted;
    hw_edit_mesh edited;
    const uint32_t *survivors;
    hw_fit_input fit;
} free_job;

static void collapse_freely(hw_arena *out, free_job *job) {
    hw_oriented surface = hw_orient(out, job->input, 0);
    job->edited = begin_editing(out, &surface, job->wanted.pinned);
    hw_collapse_goal aim = {job->wanted.target, job->wanted.size};
    if (!job->wanted.pinned) {
        hw_edit_unpin(&job->edited);
        aim = fit_to_topology(out, &job->edited, job->wanted);
    }
    job->survivors = hw_collapse_edges(out, &job->edited, aim).survivor;
}

static void run_free_job(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    free_job *job = user;
    if (index == 0) {
        collapse_freely(out, job);
    } else {
        job->fit = hw_prepare_fit(out, job->input, job->wanted.target);
    }
}

// A block will be reduced further, so it is only measured.
static hw_surface reduce_freely(hw_arena *arena, const hw_mesh *mesh, goal wanted) {
    free_job job = {mesh, wanted};
    hw_parallel_for(hw_arena_task(arena), arena, 2, run_free_job, &job);
    double error = hw_fit_to_input(&job.edited, &job.fit, job.survivors, !wanted.pinned);
    return (hw_surface){hw_edit_result(arena, &job.edited), error};
}

// Vertices keep their numbers, so most of the result's are unused.
static hw_surface reduce(hw_arena *arena, const hw_mesh *mesh, goal wanted) {
    if (isinf(wanted.max_error)) {
        return reduce_freely(arena, mesh, wanted);
    }
    hw_oriented surface = hw_orient(arena, mesh, 0);
    return reduce_within_error(arena, &surface, wanted);
}

// The cell of a point along a Z-order curve through the cube at `origin`.
static uint32_t curve_cell(hw_vec3 point, hw_vec3 origin, double side) {
    hw_vec3 cell = hw_scale(hw_sub(point, origin), ((1 << CURVE_BITS) - 0.5) / side);
    uint32_t code = 0;
    for (int bit = 0; bit < CURVE_BITS; bit++) {
        code |= (((uint32_t)cell.x >> bit & 1) | ((uint32_t)cell.y >> bit & 1) << 1 |
                 ((uint32_t)cell.z >> bit & 1) << 2)
                << 3 * bit;
    }
    return code;
}

static hw_triangle *sort_along_curve(hw_arena *out, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_box bounds = hw_point_bounds(mesh->vertices, mesh->vertex_count);
    uint32_t *cells = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        cells[v] = curve_cell(mesh->vertices[v], bounds.low, hw_longest_side(bounds));
    }
    size_t *starts = HW_ALLOC_ZERO(scratch, size_t, CURVE_CELLS + 1);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        starts[cells[mesh->triangles[t].v[0]] + 1]++;
    }
    for (size_t cell = 0; cell < CURVE_CELLS; cell++) {
        starts[cell + 1] += starts[cell];
    }
    hw_triangle *sorted = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        sorted[starts[cells[mesh->triangles[t].v[0]]]++] = mesh->triangles[t];
    }
    hw_scratch_end(scratch);
    return sorted;
}

typedef struct block_job {
    hw_mesh sorted;
    const bool *shared; // By vertex: more than one block uses it.
    goal wanted;
    hw_vec3 *vertices;   // Each block moves its own.
    hw_surface *results; // Without vertices.
} block_job;

static const bool *find_shared(hw_arena *out, const hw_mesh *sorted) {
    bool *shared = HW_ALLOC_ZERO(out, bool, sorted->vertex_count);
    uint32_t *user = hw_alloc_indices(out, sorted->vertex_count);
    for (size_t t = 0; t < sorted->triangle_count; t++) {
        for (int k = 0; k < 3; k++) {
            uint32_t v = sorted->triangles[t].v[k], block = (uint32_t)(t / BLOCK_TRIANGLES);
            shared[v] |= (user[v] != HW_NO_INDEX) & (user[v] != block);
            user[v] = block;
        }
    }
    return shared;
}

static void simplify_block(hw_task *task, hw_arena *out, size_t index, void *user) {
    block_job *job = user;
    hw_arena *scratch = hw_scratch_begin(task);
    size_t first = index * BLOCK_TRIANGLES;
    size_t count = hw_min_size(BLOCK_TRIANGLES, job->sorted.triangle_count - first);
    hw_triangle *triangles = HW_COPY(scratch, hw_triangle, job->sorted.triangles + first, count);
    hw_vec3 *vertices = HW_ALLOC(scratch, hw_vec3, 3 * count);
    bool *pinned = HW_ALLOC(scratch, bool, 3 * count);
    uint32_t *sources = HW_ALLOC(scratch, uint32_t, 3 * count);
    hw_map numbers = {0};
    for (size_t t = 0; t < count; t++) {
        for (uint32_t *v = triangles[t].v; v < triangles[t].v + 3; v++) {
            bool added;
            hw_map_value *number = hw_map_insert(scratch, &numbers, *v, &added);
            if (added) {
                number->index = numbers.count - 1;
                sources[number->index] = *v;
                vertices[number->index] = job->sorted.vertices[*v];
                pinned[number->index] = job->shared[*v];
            }
            *v = (uint32_t)number->index;
        }
    }
    goal wanted = job->wanted;
    wanted.pinned = pinned;
    wanted.target = count / BLOCK_REDUCTION;
    for (size_t v = 0; v < numbers.count; v++) {
        wanted.target += 2 * (size_t)pinned[v];
    }
    hw_mesh block = {vertices, numbers.count, triangles, count};
    hw_surface reduced = reduce(scratch, &block, wanted);
    for (size_t v = 0; v < numbers.count; v++) {
        if (!pinned[v]) {
            job->vertices[sources[v]] = reduced.mesh.vertices[v];
        }
    }
    uint32_t *corners = HW_ALLOC(out, uint32_t, 3 * reduced.mesh.triangle_count);
    for (uint32_t h = 0; h < 3 * reduced.mesh.triangle_count; h++) {
        corners[h] = sources[hw_tail(&reduced.mesh, h)];
    }
    reduced.mesh = (hw_mesh){NULL, 0, (const hw_triangle *)corners, reduced.mesh.triangle_count};
    job->results[index] = reduced;
    hw_scratch_end(scratch);
}

static hw_surface simplify_blocks(hw_task *task, hw_arena *out, const hw_mesh *mesh, goal wanted) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t count = (mesh->triangle_count + BLOCK_TRIANGLES - 1) / BLOCK_TRIANGLES;
    block_job job = {*mesh, NULL, wanted,
                     HW_COPY(scratch, hw_vec3, mesh->vertices, mesh->vertex_count),
                     HW_ALLOC(scratch, hw_surface, count)};

    hw_triangle *triangles = sort_along_curve(scratch, mesh);
    job.sorted.triangles = triangles;
    job.shared = find_shared(scratch, &job.sorted);
    hw_parallel_for(task, scratch, count, simplify_block, &job);
    hw_surface joined = {{job.vertices, mesh->vertex_count, triangles, 0}, 0};
    for (const hw_surface *block = job.results; block < job.results + count; block++) {
        memcpy(triangles + joined.mesh.triangle_count, block->mesh.triangles,
               block->mesh.triangle_count * sizeof *triangles);
        joined.mesh.triangle_count += block->mesh.triangle_count;
        joined.error_metres = hw_max(joined.error_metres, block->error_metres);
    }
    joined.mesh = hw_mesh_compact(out, &joined.mesh);
    hw_scratch_end(scratch);
    return joined;
}

hw_surface hw_simplify(hw_task *task, hw_arena *out, const hw_mesh *welded, size_t target,
                       double max_error) {
    if (welded->triangle_count <= target) {
        return (hw_surface){hw_mesh_copy(out, welded), 0};
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh mesh = *welded;
    double size = hw_longest_side(hw_point_bounds(mesh.vertices, mesh.vertex_count)), spent = 0;
    for (size_t before = SIZE_MAX; mesh.triangle_count > (size_t)LEAST_BLOCKS * BLOCK_TRIANGLES &&
                                   mesh.triangle_count / LEAST_REDUCTION > target &&
                                   mesh.triangle_count < before / 2;) {
        before = mesh.triangle_count;
        hw_progress(task, "decimate", 1 - (double)before / (double)welded->triangle_count);
        goal share = {0, BLOCK_ERROR_SHARE * (max_error - spent), size};
        hw_surface reduced = simplify_blocks(task, scratch, &mesh, share);
        mesh = reduced.mesh;
        spent += reduced.error_metres;
    }
    hw_surface reduced = reduce(scratch, &mesh, (goal){target, max_error - spent, size});
    // Parts that touch may have been given the same corners.
    double parting = hw_min(HW_PARTING * size, (1 - SAMPLING_MARGIN) * max_error / 4);
    hw_surface result = hw_part_twins(out, &reduced.mesh, parting);
    result.error_metres += spent + reduced.error_metres;
    hw_scratch_end(scratch);
    return result;
}

hw_surface hw_compute_decimation(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                 const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh welded = hw_weld(scratch, mesh);
    double size = hw_longest_side(hw_point_bounds(welded.vertices, welded.vertex_count));
    hw_surface result = hw_simplify(task, out, &welded, (size_t)options->decimate.decimate_face_num,
                                    ERROR_SHARES[options->decimate.decimate_aggressiveness] * size);
    hw_scratch_end(scratch);
    return result;
}
