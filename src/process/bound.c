#include "process/bound.h"

#include "geometry/bvh.h"
#include "geometry/hull.h"
#include "geometry/solid.h"

enum { SEARCH_VERTICES = 64, SAMPLES_PER_SIDE = 13 };

// A turned box must save this share of the volume, so that rounding does not pick one.
static const double LEAST_GAIN = 1e-3;

// Within the frame whose axes are the rows of `axes`.
static hw_box turned_bounds(const hw_mesh *mesh, hw_mat3 axes) {
    hw_box box = hw_empty_box();
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        box = hw_box_include(box, hw_mat3_apply(axes, mesh->vertices[i]));
    }
    return box;
}

static double box_volume(hw_box box) {
    hw_vec3 size = hw_box_size(box);
    return size.x * size.y * size.z;
}

// A tight box nearly always lies on a face of the hull and along one of its edges.
static hw_mat3 find_box_axes(const hw_mesh *hull) {
    hw_mat3 best = hw_mat3_diagonal(hw_v3(1, 1, 1));
    double least = box_volume(turned_bounds(hull, best));
    for (size_t face = 0; face < hull->triangle_count; face++) {
        hw_vec3 z = hw_normalize(hw_face_normal(hull, face));
        for (int corner = 0; corner < 3; corner++) {
            hw_vec3 x = hw_normalize(
                hw_sub(hw_corner(hull, face, (corner + 1) % 3), hw_corner(hull, face, corner)));
            hw_mat3 axes = hw_mat3_transpose(hw_mat3_from_columns(x, hw_cross(z, x), z));
            double volume = box_volume(turned_bounds(hull, axes));
            if (volume > 0 && volume < least * (1 - LEAST_GAIN)) {
                least = volume;
                best = axes;
            }
        }
    }
    return best;
}

static double lattice_coordinate(size_t index) {
    return 2 * (double)(index % SAMPLES_PER_SIDE) / (SAMPLES_PER_SIDE - 1) - 1;
}

static double measure_error(hw_arena *scratch, const hw_solid *solid, const hw_bound *bound,
                            bool is_round) {
    const size_t side = SAMPLES_PER_SIDE, count = side * side * side;
    hw_vec3 *points = HW_ALLOC(scratch, hw_vec3, count);
    for (size_t i = 0; i < count; i++) {
        hw_vec3 unit = {lattice_coordinate(i), lattice_coordinate(i / side),
                        lattice_coordinate(i / (side * side))};
        if (is_round) {
            unit = hw_scale(hw_normalize(unit), hw_max_component(hw_vec3_abs(unit)));
        }
        points[i] = hw_pose_apply(bound->pose, hw_mul(unit, bound->half_size));
    }
    const uint8_t *inside = hw_solid_inside_points(scratch, solid, points, count);
    hw_bvh bvh = hw_bvh_build(scratch, &solid->mesh);
    double error = 0;
    for (size_t i = 0; i < count && solid->mesh.triangle_count > 0; i++) {
        if (!inside[i]) {
            error =
                hw_max(error, hw_bvh_nearest(&bvh, points[i], INFINITY, HW_NO_TRIANGLE).distance);
        }
    }
    return error;
}

hw_bound hw_compute_bounding_box(hw_task *task, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_solid solid = hw_make_solid(scratch, mesh);
    hw_mesh used = hw_mesh_compact(scratch, mesh);
    double thickness = hw_shell_thickness(&solid, NAN);
    hw_mesh hull =
        hw_solid_hull(scratch, used.vertices, used.vertex_count, SEARCH_VERTICES, thickness);
    hw_mat3 axes = find_box_axes(&hull), to_mesh = hw_mat3_transpose(axes);
    hw_box box = turned_bounds(&used, axes);
    hw_vec3 size = hw_vec3_max(hw_box_size(box), hw_v3(thickness, thickness, thickness));
    hw_bound bound = {{hw_mat3_apply(to_mesh, hw_box_centre(box)), hw_quat_from_mat3(to_mesh)},
                      hw_scale(size, 0.5)};
    bound.error_metres = measure_error(scratch, &solid, &bound, false);
    hw_scratch_end(scratch);
    return bound;
}

hw_bound hw_compute_bounding_sphere(hw_task *task, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_solid solid = hw_make_solid(scratch, mesh);
    hw_mesh used = hw_mesh_compact(scratch, mesh);
    hw_vec3 centre = hw_box_centre(hw_mesh_bounds(&used));
    double radius = 0;
    for (size_t i = 0; i < used.vertex_count; i++) {
        radius = hw_max(radius, hw_distance(used.vertices[i], centre));
    }
    hw_bound bound = {{centre, hw_identity_quat()}, {radius, radius, radius}};
    bound.error_metres = measure_error(scratch, &solid, &bound, true);
    hw_scratch_end(scratch);
    return bound;
}
