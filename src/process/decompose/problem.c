#include "process/decompose/problem.h"

#include "base/parallel.h"
#include "geometry/topology.h"
#include "geometry/weld.h"
#include "process/decompose/proxy.h"
#include "process/watertighten.h"

static const double LEAST_THRESHOLD = 0.001;
// Leaves room for hulls to be written in single precision.
static const double ROUNDING_MARGIN = 0.999, FLOAT_ERROR = 2e-7;
// The map of space needs no finer grid than this threshold gives to measure one hull.
static const double COARSE_THRESHOLD = 0.15;

// Shares of the threshold, or of this one where it is looser.
static const double LOOSE_THRESHOLD = 0.1;
static const double HULL_TOLERANCE = 0.07;
static const double PROXY_CELL = 0.25;

// In squares of the threshold, as the empty volume in a hull on a curved surface goes.
static const double HULL_PRICE = 5;

// A lower cap on a hull's vertices is met after the search, which would only cut in vain.
enum { SEARCH_VERTICES = 256 };

// A proxy pays from this many triangles, and from this many in each of its cells.
enum { PROXY_FROM = 12000, PROXY_FROM_EACH = 5 };

typedef struct posing {
    hw_problem *problem;
    const hw_solid *solid;
    const hw_options *options;
    double grid_threshold;
    bool to_be_cut;
} posing;

// Without repair, a mesh that is not closed has no inside.
static hw_solid apply_mode(const hw_solid *solid, hw_preprocess_mode mode) {
    if (mode == HW_PREPROCESS_OFF && !solid->was_clean) {
        hw_mesh input = hw_solid_original(solid);
        return (hw_solid){input, .sheet_count = input.triangle_count, .bounds = solid->bounds,
                          .crack_width = solid->crack_width};
    }
    return *solid;
}

// Nothing can get into a sealed void, so hulls may as well fill it. Its walls are a closed surface
// that faces inwards.
static void fill_sealed_voids(hw_arena *out, hw_solid *solid) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    const hw_mesh *mesh = &solid->mesh;
    uint32_t *sets = hw_alloc_sets(scratch, mesh->vertex_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_unite_sets(sets, mesh->triangles[t].v[0], mesh->triangles[t].v[1]);
        hw_unite_sets(sets, mesh->triangles[t].v[0], mesh->triangles[t].v[2]);
    }
    double *volumes = HW_ALLOC_ZERO(scratch, double, mesh->vertex_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        bool is_wall = t >= solid->cap_count && t < solid->cap_count + solid->wall_count;
        volumes[hw_find_set(sets, mesh->triangles[t].v[0])] +=
            is_wall ? hw_dot(hw_face_normal(mesh, t), hw_corner(mesh, t, 0)) : INFINITY;
    }
    hw_triangle *kept = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
    size_t count = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        kept[count] = mesh->triangles[t];
        count += volumes[hw_find_set(sets, mesh->triangles[t].v[0])] > -1e-6;
    }
    if (count > 0 && count < mesh->triangle_count) {
        solid->wall_count -= mesh->triangle_count - count;
        solid->mesh =
            hw_mesh_compact(out, &(hw_mesh){mesh->vertices, mesh->vertex_count, kept, count});
    }
    hw_scratch_end(scratch);
}

static void normalise(hw_arena *out, hw_problem *problem, hw_solid *solid, bool pca) {
    double unit = problem->metres_per_unit = hw_longest_side(solid->bounds) / 2;
    hw_mat3 axes = pca ? hw_principal_axes(solid->mesh.vertices, solid->mesh.vertex_count)
                       : hw_mat3_diagonal(hw_v3(1, 1, 1));
    problem->to_input = (hw_affine){hw_mat3_mul(axes, hw_mat3_diagonal(hw_v3(unit, unit, unit))),
                                    hw_box_centre(solid->bounds)};
    solid->mesh = hw_mesh_moved(out, &solid->mesh, hw_affine_inverse(problem->to_input));
    solid->bounds = hw_parallel_point_bounds(hw_arena_task(out), solid->mesh.vertices,
                                             solid->mesh.vertex_count);
}

static void adopt_surface(hw_problem *problem, hw_surface surface) {
    surface.error_metres += problem->surface.error_metres;
    if (surface.error_metres < problem->threshold / 2) {
        problem->surface = surface;
    }
}

static void choose_surface(hw_task *task, hw_arena *out, const posing *p) {
    hw_problem *problem = p->problem;
    problem->surface = (hw_surface){p->solid->mesh, 0};
    if (problem->encloses) {
        return; // A hull around a likeness need not hold the original.
    }
    if (p->options->decompose.preprocess_mode == HW_PREPROCESS_ON) {
        hw_options defaults = hw_default_options();
        defaults.repair.shell_thickness = problem->hull_limits.min_thickness;
        adopt_surface(problem, hw_compute_watertight(task, out, &problem->surface.mesh, &defaults));
    }
    double cell = PROXY_CELL * hw_min(problem->threshold, LOOSE_THRESHOLD);
    size_t count = problem->surface.mesh.triangle_count;
    if (p->to_be_cut && count > PROXY_FROM &&
        (double)count * cell * cell > PROXY_FROM_EACH * hw_mesh_area(&problem->surface.mesh)) {
        adopt_surface(problem, hw_cluster_vertices(out, &problem->surface.mesh, cell));
    }
}

static void prepare(hw_task *task, hw_arena *out, size_t step, void *user) {
    const posing *p = user;
    if (step == 0) {
        choose_surface(task, out, p);
    } else {
        p->problem->space = hw_map_space(task, out, p->solid, p->grid_threshold);
    }
}

static double unit_threshold(hw_task *task, const hw_decompose_options *options, double unit) {
    double scale = options->real_metric ? unit : 1;
    if (options->threshold / scale < LEAST_THRESHOLD) {
        hw_fail(task, HW_ERROR_ARGUMENT,
                "a threshold of %g is finer than hulls can follow; for this mesh use %g or more",
                options->threshold, LEAST_THRESHOLD * scale);
    }
    // Any hull of the mesh is within this.
    return hw_min(options->threshold / scale, 4);
}

hw_problem hw_pose_problem(hw_task *task, hw_arena *out, const hw_solid *input,
                           const hw_options *options, bool to_be_cut) {
    const hw_decompose_options *asked = &options->decompose;
    if (asked->enclose && asked->max_ch_vertex < 8) {
        hw_fail(
            task, HW_ERROR_ARGUMENT,
            "enclose needs a max_ch_vertex of 8 or more, and a decimate_face_num of 12 or more");
    }
    hw_problem problem = {.boxes = asked->apx_mode == HW_APX_BOX,
                          .encloses = asked->enclose,
                          .resolution = (size_t)asked->resolution,
                          .effort = asked->effort};
    hw_solid solid = apply_mode(input, asked->preprocess_mode);
    double thickness = hw_shell_thickness(&solid, options->repair.shell_thickness);
    normalise(out, &problem, &solid, asked->pca);
    if (to_be_cut && solid.cavity_count > 0) {
        fill_sealed_voids(out, &solid);
    }
    double threshold = unit_threshold(task, asked, problem.metres_per_unit);
    problem.repair_error = solid.crack_width / problem.metres_per_unit;
    threshold = problem.threshold =
        hw_max(ROUNDING_MARGIN * threshold - problem.repair_error, threshold / 2);
    if (asked->enclose) {
        double rounding =
            FLOAT_ERROR * (1 + hw_length(hw_box_centre(input->bounds)) / problem.metres_per_unit);
        problem.margin = hw_min(problem.repair_error + rounding, threshold / 8);
    }
    problem.hull_price = HULL_PRICE * threshold * threshold;
    problem.hull_limits = (hw_hull_limits){
        HULL_TOLERANCE * hw_min(threshold, LOOSE_THRESHOLD),
        hw_max_size((size_t)asked->max_ch_vertex,
                    to_be_cut && !asked->enclose ? SEARCH_VERTICES : 0),
        hw_clamp(thickness / problem.metres_per_unit, LEAST_THRESHOLD / 10, threshold / 2)};
    posing p = {&problem, &solid, options, to_be_cut ? threshold : COARSE_THRESHOLD, to_be_cut};
    hw_parallel_for(task, out, 2, prepare, &p);
    return problem;
}
