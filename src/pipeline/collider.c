#include "pipeline/collider.h"

#include "geometry/hull.h"
#include "geometry/solid.h"
#include "pipeline/stages.h"
#include "process/bound.h"
#include "scene/inertial.h"

enum { MANY_FACES = 5000, ROUGH_HULL_VERTICES = 48, ROUGH_HULL_SAMPLES = 20000 };

static const double OBJECT_VOLUME_ERROR = 0.15;

static hw_inertial weigh(hw_task *task, hw_source *source, const hw_options *options) {
    double start = hw_now();
    const hw_solid *solid = hw_source_solid(source);
    hw_moments moments =
        hw_solid_moments(task, solid, hw_shell_thickness(solid, options->repair.shell_thickness));
    const hw_mat3 *spread = &moments.covariance;
    double trace = spread->m[0][0] + spread->m[1][1] + spread->m[2][2];
    hw_mat3 tensor;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            tensor.m[row][column] = (row == column ? trace : 0) - spread->m[row][column];
        }
    }
    hw_record_time(task, "mass", start);
    return hw_make_inertial(moments.volume, moments.centroid, tensor);
}

hw_inertial hw_weigh_mesh(hw_task *task, const hw_mesh *mesh, const hw_options *options) {
    hw_source source = {mesh, hw_scratch_begin(task)};
    hw_inertial inertial = weigh(task, &source, options);
    hw_scratch_end(source.arena);
    return inertial;
}

static hw_collider from_hulls(hw_route route, hw_hulls hulls, const char *reason) {
    return (hw_collider){route,
                         reason,
                         hulls.hulls,
                         hulls.count,
                         .error = hulls.error,
                         .error_metres = hulls.error_metres};
}

static hw_collider decompose(hw_task *task, hw_arena *out, hw_source *source,
                             const hw_options *options, const char *reason) {
    return from_hulls(HW_ROUTE_DECOMPOSITION, hw_run_decomposition(task, out, source, options),
                      reason);
}

// Why a mesh that passes an unset volume threshold is decomposed all the same, or NULL.
static const char *find_exception(const hw_single_hull *single,
                                  const hw_collider_request *request) {
    const hw_decompose_options *settings = &request->options->decompose;
    double error = settings->real_metric ? single->hulls.error_metres : single->hulls.error;
    if (error <= settings->threshold) {
        return NULL;
    }
    if (request->on_robot) {
        return single->is_container ? "it is a container, which one hull would fill" : NULL;
    }
    return "one hull would miss the threshold";
}

// A hull on a few of the vertices is quick to find, and lies within the true one.
static double least_volume_error(hw_task *task, const hw_mesh *mesh, double volume) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t count = hw_min_size(mesh->vertex_count, ROUGH_HULL_SAMPLES);
    hw_vec3 *samples = HW_ALLOC(scratch, hw_vec3, count);
    for (size_t i = 0; i < count; i++) {
        samples[i] = mesh->vertices[i * mesh->vertex_count / count];
    }
    hw_hull_limits limits = {.max_vertices = ROUGH_HULL_VERTICES};
    hw_mesh hull = hw_fit_hull(scratch, samples, count, limits).mesh;
    double error = hull.triangle_count > 0 ? hw_mesh_volume(&hull) / volume - 1 : -1;
    hw_scratch_end(scratch);
    return error;
}

// NaN when unset.
static double given_volume_error(const hw_collider_request *request) {
    const hw_collision_options *asked = &request->options->collision;
    return request->on_robot ? asked->decompose_robot_error_threshold
                             : asked->decompose_object_error_threshold;
}

static double allowed_volume_error(const hw_collider_request *request) {
    double given = given_volume_error(request);
    return !isnan(given) ? given : request->on_robot ? INFINITY : OBJECT_VOLUME_ERROR;
}

static hw_collider convexify(hw_task *task, hw_arena *out, hw_source *source,
                             const hw_collider_request *request, double volume) {
    const hw_options *options = request->options;
    double allowed = allowed_volume_error(request);
    if (allowed == 0 ||
        (isfinite(allowed) &&
         least_volume_error(task, &hw_source_solid(source)->mesh, volume) > allowed)) {
        return decompose(task, out, source, options, NULL);
    }
    hw_single_hull single = hw_run_single_hull(task, out, source, options);
    if (hw_mesh_volume(single.hulls.hulls) / volume - 1 > allowed) {
        return decompose(task, out, source, options, NULL);
    }
    const char *exception =
        isnan(given_volume_error(request)) ? find_exception(&single, request) : NULL;
    return exception ? decompose(task, out, source, options, exception)
                     : from_hulls(HW_ROUTE_HULL, single.hulls, NULL);
}

static hw_collider keep_surface(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                const hw_options *options, bool decimates, bool has_sdf) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_surface surface = hw_run_watertight(task, decimates ? scratch : out, mesh, options);
    double error = surface.error_metres;
    if (decimates) {
        hw_surface light = hw_run_decimation(task, out, &surface.mesh, options);
        surface.mesh = light.mesh;
        error += light.error_metres;
    }
    hw_scratch_end(scratch);
    hw_collider collider = {HW_ROUTE_SURFACE, .surface = surface.mesh, .error_metres = error,
                            .error =
                                2 * error / hw_longest_side(hw_parallel_mesh_bounds(task, mesh))};
    if (has_sdf) {
        hw_sdf sdf = hw_run_sdf(task, out, mesh, options);
        collider.sdf = HW_COPY(out, hw_sdf, &sdf, 1);
    }
    return collider;
}

static hw_collider follow_options(hw_task *task, hw_arena *out, hw_source *source,
                                  const hw_collider_request *request, double volume) {
    const hw_collision_options *asked = &request->options->collision;
    const hw_mesh *mesh = source->mesh;
    bool convex = asked->convexify == HW_AUTO ? !asked->sdf : asked->convexify == HW_ON;
    bool decimates = asked->decimate == HW_AUTO ? convex : asked->decimate == HW_ON;
    if (!decimates && mesh->triangle_count > MANY_FACES) {
        hw_warn(task,
                "it has %zu faces and is not decimated; more than %d slow a simulator, so "
                "consider turning decimate on",
                mesh->triangle_count, MANY_FACES);
    }
    return convex ? convexify(task, out, source, request, volume)
                  : keep_surface(task, out, mesh, request->options, decimates, asked->sdf);
}

static hw_processed_mesh bound(hw_task *task, const hw_mesh *mesh, bool is_box) {
    hw_bound fit =
        is_box ? hw_compute_bounding_box(task, mesh) : hw_compute_bounding_sphere(task, mesh);
    hw_collider collider = {is_box ? HW_ROUTE_BOUNDING_BOX : HW_ROUTE_BOUNDING_SPHERE,
                            .error = 2 * fit.error_metres /
                                     hw_longest_side(hw_parallel_mesh_bounds(task, mesh)),
                            .error_metres = fit.error_metres};
    return (hw_processed_mesh){collider, fit.pose, fit.half_size};
}

static hw_processed_mesh take_route(hw_task *task, hw_arena *out, hw_source *source,
                                    const hw_collider_request *request, double volume) {
    const hw_options *options = request->options;
    hw_approximation asked = request->approximation;
    switch (asked) {
    case HW_APPROXIMATION_UNSET:
        return (hw_processed_mesh){follow_options(task, out, source, request, volume)};
    case HW_APPROXIMATION_CONVEX_HULL:
        return (hw_processed_mesh){
            from_hulls(HW_ROUTE_HULL, hw_run_single_hull(task, out, source, options).hulls, NULL)};
    case HW_APPROXIMATION_CONVEX_DECOMPOSITION:
        return (hw_processed_mesh){decompose(task, out, source, options, NULL)};
    case HW_APPROXIMATION_BOUNDING_CUBE:
    case HW_APPROXIMATION_BOUNDING_SPHERE:
        return bound(task, source->mesh, asked == HW_APPROXIMATION_BOUNDING_CUBE);
    default:
        return (hw_processed_mesh){keep_surface(
            task, out, source->mesh, options, asked == HW_APPROXIMATION_MESH_SIMPLIFICATION,
            asked == HW_APPROXIMATION_SDF || options->collision.sdf)};
    }
}

hw_processed_mesh hw_process_collision_mesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                            const hw_collider_request *request) {
    bool volume_decides =
        request->approximation == HW_APPROXIMATION_UNSET && isfinite(allowed_volume_error(request));
    hw_source source = {mesh, hw_scratch_begin(task)};
    hw_inertial solid = request->weighs || volume_decides ? weigh(task, &source, request->options)
                                                          : (hw_inertial){0};
    hw_processed_mesh processed = take_route(task, out, &source, request, solid.mass);
    hw_scratch_end(source.arena);
    if (request->approximation != HW_APPROXIMATION_UNSET) {
        processed.collider.reason = "the file's physics:approximation asks for it";
    }
    processed.collider.solid = solid;
    return processed;
}
