#include "process/decompose/decompose.h"

#include "process/decompose/improve.h"
#include "process/decompose/reach.h"
#include "process/decompose/split.h"
#include "tune.h"

typedef struct frame {
    hw_affine to_unit, from_unit;
    double metres_per_unit;
} frame;

static hw_problem pose_problem(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                               const hw_options *options, frame *f) {
    const hw_decompose_options *o = &options->decompose;
    hw_solid solid = hw_make_solid(out, mesh);
    f->metres_per_unit = hw_longest_side(solid.bounds) / 2;
    double thickness =
        hw_shell_thickness(&solid, options->repair.shell_thickness) / f->metres_per_unit;
    f->from_unit = (hw_affine){hw_mat3_diagonal(hw_scale(hw_v3(1, 1, 1), f->metres_per_unit)),
                               hw_box_centre(solid.bounds)};
    f->to_unit = hw_affine_inverse(f->from_unit);
    solid.mesh = hw_mesh_transform(out, &solid.mesh, f->to_unit);
    solid.bounds = hw_point_bounds(solid.mesh.vertices, solid.mesh.vertex_count);
    double threshold = o->real_metric ? o->threshold / f->metres_per_unit : o->threshold;
    return (hw_problem){
        .space = hw_map_space(task, out, &solid, threshold),
        .threshold = threshold,
        .hull_limits = {threshold * T(EPS, 0.08), (size_t)o->max_ch_vertex,
                        hw_min(thickness, threshold)},
        .hull_price = T(PRICE, 3) * threshold * threshold,
        .resolution = (size_t)o->resolution,
        .effort = o->effort,
    };
}

hw_hulls hw_compute_decomposition(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                  const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    frame f;
    hw_problem problem = pose_problem(task, scratch, mesh, options, &f);
    hw_part whole = hw_whole_part(scratch, &problem);
    hw_cover_part(scratch, &problem, &whole);
    hw_parts parts = {0};
    if (whole.fits) {
        HW_PUSH(scratch, &parts, whole);
    } else {
        parts = hw_split_part(task, scratch, &problem, &whole, SIZE_MAX,
                              (uint64_t)options->decompose.seed);
    }
    hw_recut_parts(task, scratch, &problem, &parts, (uint64_t)options->decompose.seed);
    hw_mesh *hulls = HW_ALLOC(out, hw_mesh, parts.count);
    double error = 0;
    for (size_t i = 0; i < parts.count; i++) {
        error = hw_max(error, parts.items[i].cover.stick_out);
        error = hw_hull_reach(&problem.space, &parts.items[i].cover.mesh, error);
        hw_mesh tidy = hw_remove_slivers(scratch, &parts.items[i].cover.mesh, 5e-4);
        hulls[i] = hw_mesh_transform(out, &tidy, f.from_unit);
    }
    hw_scratch_end(scratch);
    return (hw_hulls){hulls, parts.count, error, error * f.metres_per_unit};
}

hw_single_hull hw_compute_single_hull(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                      const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    frame f;
    hw_problem problem = pose_problem(task, scratch, mesh, options, &f);
    hw_part whole = hw_whole_part(scratch, &problem);
    hw_cover_part(scratch, &problem, &whole);
    double error = hw_hull_reach(&problem.space, &whole.cover.mesh, whole.cover.stick_out);
    hw_mesh hull = hw_mesh_transform(out, &whole.cover.mesh, f.from_unit);
    double volume =
        hw_solid_moments(task, &problem.space.solid, problem.hull_limits.min_thickness).volume;
    hw_scratch_end(scratch);
    return (hw_single_hull){{HW_COPY(out, hw_mesh, &hull, 1), 1, error, error * f.metres_per_unit},
                            whole.volume / volume - 1};
}
