#include "pipeline/stages.h"

#include "cache/cache.h"
#include "geometry/mesh.h"
#include "options/table.h"
#include "process/decimate.h"
#include "process/particles.h"
#include "process/remesh.h"
#include "process/sdf.h"
#include "process/tetrahedralize/tetrahedralize.h"
#include "process/watertighten.h"

enum { LEAST_RELIABLE_FACES = 100 };

// The share of `threshold` that a decomposition gets when the user asked for the mesh itself.
static const double FINE_THRESHOLD_SHARE = 0.3;

static void describe_hulls(hw_archive *archive, void *result) {
    hw_hulls *hulls = result;
    hw_mesh *meshes = hw_archive_list(archive, hulls->hulls, &hulls->count, sizeof(hw_mesh));
    for (size_t i = 0; i < hulls->count; i++) {
        hw_archive_mesh(archive, &meshes[i]);
    }
    hulls->hulls = meshes;
    HW_ARCHIVE_VALUE(archive, hulls->error);
    HW_ARCHIVE_VALUE(archive, hulls->error_metres);
}

static void describe_single_hull(hw_archive *archive, void *result) {
    hw_single_hull *single = result;
    describe_hulls(archive, &single->hulls);
    hw_archive_require(archive, single->hulls.count == 1);
    uint8_t is_container = single->is_container;
    HW_ARCHIVE_VALUE(archive, is_container);
    single->is_container = is_container;
}

static void describe_surface(hw_archive *archive, void *result) {
    hw_surface *surface = result;
    hw_archive_mesh(archive, &surface->mesh);
    HW_ARCHIVE_VALUE(archive, surface->error_metres);
}

static void describe_tets(hw_archive *archive, void *result) {
    hw_tets *tets = result;
    HW_ARCHIVE_ARRAY(archive, tets->vertices, tets->vertex_count);
    HW_ARCHIVE_ARRAY(archive, tets->tets, tets->tet_count);
    HW_ARCHIVE_ARRAY(archive, tets->boundary, tets->boundary_count);
    hw_archive_check_indices(archive, tets->tets, 4 * tets->tet_count, tets->vertex_count);
    hw_archive_check_indices(archive, tets->boundary, 3 * tets->boundary_count, tets->vertex_count);
    hw_embedding *points =
        hw_archive_list(archive, tets->embedding, &tets->embedding_count, sizeof(hw_embedding));
    for (size_t i = 0; i < tets->embedding_count; i++) {
        HW_ARCHIVE_VALUE(archive, points[i].tet);
        HW_ARCHIVE_VALUE(archive, points[i].weights);
        hw_archive_require(archive, points[i].tet < tets->tet_count);
    }
    tets->embedding = points;
    HW_ARCHIVE_VALUE(archive, tets->volume);
    HW_ARCHIVE_VALUE(archive, tets->min_dihedral);
    HW_ARCHIVE_VALUE(archive, tets->error);
    HW_ARCHIVE_VALUE(archive, tets->error_metres);
    HW_ARCHIVE_VALUE(archive, tets->thickened_to);
}

static void describe_sdf(hw_archive *archive, void *result) {
    hw_sdf *sdf = result;
    HW_ARCHIVE_VALUE(archive, sdf->resolution);
    HW_ARCHIVE_VALUE(archive, sdf->origin);
    HW_ARCHIVE_VALUE(archive, sdf->cell_size);
    const size_t *sides = sdf->resolution;
    size_t nodes = sides[0] * sides[1] * sides[2], components = 3 * nodes;
    HW_ARCHIVE_ARRAY(archive, sdf->distance, nodes);
    HW_ARCHIVE_ARRAY(archive, sdf->gradient, components);
    double expected = (double)sides[0] * (double)sides[1] * (double)sides[2];
    hw_archive_require(archive, (double)nodes == expected && components == 3 * nodes);
}

static void describe_particles(hw_archive *archive, void *result) {
    hw_particles *particles = result;
    HW_ARCHIVE_ARRAY(archive, particles->positions, particles->count);
    HW_ARCHIVE_VALUE(archive, particles->particle_volume);
    HW_ARCHIVE_VALUE(archive, particles->particle_size);
}

const hw_solid *hw_source_solid(hw_source *source) {
    if (!source->solid) {
        hw_solid solid = hw_make_solid_in_any_order(source->arena, source->mesh);
        source->solid = HW_COPY(source->arena, hw_solid, &solid, 1);
    }
    return source->solid;
}

static const hw_mesh *source_mesh(const hw_source *source) {
    return source->mesh;
}

typedef struct stage_input {
    hw_source *source;
    const hw_options *options;
} stage_input;

// `names` are the groups and single options that the stage reads.
static void run_stage(hw_task *task, hw_arena *out, hw_cached_work work, const char *const *names,
                      stage_input input, void *result) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_text values = {.arena = scratch};
    hw_append_option_values(&values, input.options, names);
    const hw_mesh *mesh = input.source->mesh;
    const hw_bytes inputs[] = {
        {values.items, values.count},
        {(const char *)mesh->vertices, mesh->vertex_count * sizeof(hw_vec3)},
        {(const char *)mesh->triangles, mesh->triangle_count * sizeof(hw_triangle)},
    };
    work.inputs = inputs;
    work.input_count = HW_COUNT_OF(inputs);
    work.user = &input;
    hw_run_cached(task, out, &work, result);
    hw_scratch_end(scratch);
}

// Defines `cached`, which is `function` through the cache. `view` gives it the source's mesh or
// solid, and the last arguments name its options.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them.
#define DEFINE_STAGE(cached, name, kind, version, type, function, view, describer, ...)            \
    static void function##_into(hw_task *task, hw_arena *out, void *result, const void *user) {    \
        const stage_input *input = user;                                                           \
        *(type *)result = function(task, out, view(input->source), input->options);                \
    }                                                                                              \
    static type cached(hw_task *task, hw_arena *out, hw_source *source,                            \
                       const hw_options *options) {                                                \
        static const char *const NAMES[] = {__VA_ARGS__, NULL};                                    \
        hw_cached_work work = {name, kind, version, .compute = function##_into,                    \
                               .describe = describer};                                             \
        type result = {0};                                                                         \
        run_stage(task, out, work, NAMES, (stage_input){source, options}, &result);                \
        return result;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_STAGE(cached_decomposition, "decompose", HW_CACHE_HULLS, HW_DECOMPOSE_VERSION, hw_hulls,
             hw_compute_decomposition, hw_source_solid, describe_hulls, "decompose",
             "shell_thickness")

DEFINE_STAGE(cached_single_hull, "hull", HW_CACHE_HULLS, HW_DECOMPOSE_VERSION, hw_single_hull,
             hw_compute_single_hull, hw_source_solid, describe_single_hull, "decompose",
             "shell_thickness")

DEFINE_STAGE(cached_remesh, "remesh", HW_CACHE_REMESH, HW_REMESH_VERSION, hw_surface,
             hw_compute_remesh, source_mesh, describe_surface, "remesh")

DEFINE_STAGE(cached_tets, "tetrahedralize", HW_CACHE_TETS, HW_TETRAHEDRALIZE_VERSION, hw_tets,
             hw_compute_tets, source_mesh, describe_tets, "tet", "shell_thickness")

DEFINE_STAGE(cached_sdf, "sdf", HW_CACHE_SDF, HW_SDF_VERSION, hw_sdf, hw_compute_sdf, source_mesh,
             describe_sdf, "sdf_cell_size", "sdf_min_res", "sdf_max_res", "shell_thickness")

DEFINE_STAGE(cached_particles, "sample", HW_CACHE_PARTICLES, HW_PARTICLES_VERSION, hw_particles,
             hw_compute_particles, source_mesh, describe_particles, "particle", "seed",
             "shell_thickness")

void hw_check_face_target(hw_task *task, const hw_options *options) {
    if (options->collision.decimate != HW_OFF &&
        options->decimate.decimate_face_num < LEAST_RELIABLE_FACES) {
        hw_warn(task, "decimate_face_num is %lld; below %d, too much of a shape may be lost",
                (long long)options->decimate.decimate_face_num, LEAST_RELIABLE_FACES);
    }
}

// A hull of V vertices has 2V - 4 faces.
static hw_options with_face_cap(const hw_options *options) {
    hw_options capped = *options;
    int64_t vertices = options->decimate.decimate_face_num / 2 + 2;
    if (options->collision.decimate != HW_OFF && vertices < options->decompose.max_ch_vertex) {
        capped.decompose.max_ch_vertex = vertices;
    }
    return capped;
}

hw_hulls hw_run_decomposition(hw_task *task, hw_arena *out, hw_source *source,
                              const hw_options *options) {
    hw_options capped = with_face_cap(options);
    return cached_decomposition(task, out, source, &capped);
}

hw_single_hull hw_run_single_hull(hw_task *task, hw_arena *out, hw_source *source,
                                  const hw_options *options) {
    hw_options capped = with_face_cap(options);
    return cached_single_hull(task, out, source, &capped);
}

static hw_hulls decompose_mesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                               const hw_options *options) {
    hw_source source = {mesh, hw_scratch_begin(task)};
    hw_hulls hulls = hw_run_decomposition(task, out, &source, options);
    hw_scratch_end(source.arena);
    return hulls;
}

hw_hulls hw_fine_decomposition(hw_task *task, hw_arena *out, const hw_mesh *surface,
                               const hw_options *options) {
    hw_options fine = hw_checked_options(task, options);
    fine.decompose.threshold *= FINE_THRESHOLD_SHARE;
    return decompose_mesh(task, out, surface, &fine);
}

hw_surface hw_run_watertight(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options) {
    double start = hw_now();
    hw_surface surface = hw_compute_watertight(task, out, mesh, options);
    hw_record_time(task, "watertighten", start);
    return surface;
}

hw_surface hw_run_decimation(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options) {
    double start = hw_now();
    hw_surface surface = hw_compute_decimation(task, out, mesh, options);
    hw_record_time(task, "decimate", start);
    return surface;
}

hw_surface hw_run_remesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                         const hw_options *options) {
    // An option that another makes idle stays out of the key, here and below.
    hw_options used = *options;
    if (!isnan(used.remesh.edge_length)) {
        used.remesh.edge_length_ratio = hw_default_options().remesh.edge_length_ratio;
    }
    return cached_remesh(task, out, &(hw_source){mesh}, &used);
}

hw_tets hw_run_tets(hw_task *task, hw_arena *out, const hw_mesh *mesh, const hw_options *options) {
    return cached_tets(task, out, &(hw_source){mesh}, options);
}

hw_sdf hw_run_sdf(hw_task *task, hw_arena *out, const hw_mesh *mesh, const hw_options *options) {
    return cached_sdf(task, out, &(hw_source){mesh}, options);
}

hw_particles hw_run_particles(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                              const hw_options *options) {
    hw_options used = *options;
    if (used.particle.sampler == HW_SAMPLER_REGULAR) {
        used.decompose.seed = 0;
    }
    return cached_particles(task, out, &(hw_source){mesh}, &used);
}

static hw_options check_call(hw_task *task, const hw_mesh *mesh, const hw_options *options,
                             const void *result) {
    if (!mesh || !result) {
        hw_fail(task, HW_ERROR_ARGUMENT, "the mesh or the result is NULL");
    }
    hw_options checked = hw_checked_options(task, options);
    hw_check_mesh(task, mesh);
    hw_check_cancel(task);
    return checked;
}

// Defines a public call over `run`, which returns `type`.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them.
#define DEFINE_CALL(name, type, run, reads_face_target)                                            \
    hw_status name(hw_context *context, const hw_mesh *mesh, const hw_options *options,            \
                   type **result) {                                                                \
        hw_task *task = hw_call_begin(context);                                                    \
        if (result) {                                                                              \
            *result = NULL;                                                                        \
        }                                                                                          \
        if (HW_TRY(task)) {                                                                        \
            hw_options checked = check_call(task, mesh, options, result);                          \
            if (reads_face_target) {                                                               \
                hw_check_face_target(task, &checked);                                              \
            }                                                                                      \
            hw_arena *out = hw_scratch_begin(task);                                                \
            type value = run(task, out, mesh, &checked);                                           \
            *result = hw_publish(out, &value, sizeof value);                                       \
        }                                                                                          \
        return hw_call_end(task);                                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_CALL(hw_decompose, hw_hulls, decompose_mesh, true)
DEFINE_CALL(hw_watertighten, hw_surface, hw_run_watertight, false)
DEFINE_CALL(hw_decimate, hw_surface, hw_run_decimation, true)
DEFINE_CALL(hw_remesh, hw_surface, hw_run_remesh, false)
DEFINE_CALL(hw_tetrahedralize, hw_tets, hw_run_tets, false)
DEFINE_CALL(hw_signed_distance, hw_sdf, hw_run_sdf, false)
DEFINE_CALL(hw_sample, hw_particles, hw_run_particles, false)
