#include "process/tetrahedralize/improve.h"

// A volume this near to the true one is left alone, so that the vertices stay on the surface.
static const double CLOSE_ENOUGH = 0.005;
// Over a paraboloid, a triangle's mean gap is this share of the gap at its centroid.
static const double MEAN_GAP_SHARE = 0.75;
// Holds a vertex back in the directions that its faces say little about.
static const double DAMPING = 0.03;
static const double MAX_GAIN = 1.6;
// Degrees above the bound that a move leaves to an element.
static const double ANGLE_MARGIN = 2;

// The least-squares problem of moving a vertex so that each of its faces closes its gap.
typedef struct vertex_fit {
    hw_mat3 stiffness;
    hw_vec3 pull;
    hw_vec3 volume_gradient;
} vertex_fit;

static void add_face(vertex_fit *fit, hw_vec3 area_normal, double gap) {
    hw_vec3 unit = hw_normalize(area_normal);
    double weight = hw_length(area_normal);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            fit->stiffness.m[i][j] +=
                weight * (hw_component(unit, i) * hw_component(unit, j) + DAMPING * (i == j));
        }
    }
    fit->pull = hw_add_scaled(fit->pull, area_normal, gap);
    fit->volume_gradient = hw_add_scaled(fit->volume_gradient, area_normal, 1.0 / 6);
}

static vertex_fit *measure_gaps(hw_arena *out, const hw_mesh *boundary, const hw_bvh *surface,
                                double tolerance) {
    vertex_fit *fits = HW_ALLOC_ZERO(out, vertex_fit, boundary->vertex_count);
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t t = 0; t < boundary->triangle_count; t++) {
        hw_vec3 centroid =
            hw_lerp(hw_lerp(hw_corner(boundary, t, 0), hw_corner(boundary, t, 1), 0.5),
                    hw_corner(boundary, t, 2), 1.0 / 3);
        hw_vec3 normal = hw_face_normal(boundary, t);
        hw_nearest nearest = hw_bvh_nearest(surface, centroid, tolerance, hint);
        hint = nearest.triangle;
        double gap = MEAN_GAP_SHARE * hw_dot(hw_normalize(normal), hw_sub(nearest.point, centroid));
        for (int k = 0; k < 3; k++) {
            add_face(&fits[boundary->triangles[t].v[k]], normal, gap);
        }
    }
    return fits;
}

static bool stays_in_bounds(const hw_tet_mesh *mesh, const hw_star *star, hw_vec3 point,
                            double floor, double max_volume) {
    const hw_vec3 *p = mesh->points.items;
    for (size_t i = 0; i < star->faces.count; i++) {
        const uint32_t *v = star->faces.items[i].v;
        if (hw_corners_volume(point, p[v[0]], p[v[1]], p[v[2]]) > max_volume) {
            return false;
        }
    }
    floor = hw_min(floor, hw_star_quality(mesh, star));
    return hw_star_quality_at(mesh, star, point, floor) > floor;
}

void hw_restore_volume(hw_task *task, hw_tet_mesh *mesh, const hw_mesh *boundary,
                       const hw_bvh *surface, double volume, hw_element_bounds bounds) {
    double missing = volume - hw_mesh_volume(boundary);
    if (fabs(missing) <= CLOSE_ENOUGH * volume) {
        return;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    const vertex_fit *fits = measure_gaps(scratch, boundary, surface, bounds.tolerance);
    hw_vec3 *moves = HW_ALLOC_ZERO(scratch, hw_vec3, boundary->vertex_count);
    double gained = 0;
    for (size_t v = 0; v < boundary->vertex_count; v++) {
        if (fits[v].stiffness.m[0][0] > 0) {
            moves[v] = hw_mat3_apply(hw_mat3_inverse(fits[v].stiffness), fits[v].pull);
            gained += hw_dot(moves[v], fits[v].volume_gradient);
        }
    }
    double gain = gained * missing > 0 ? hw_min(missing / gained, MAX_GAIN) : 0;
    double floor = hw_quality_of_angle(bounds.min_dihedral + ANGLE_MARGIN);
    hw_star star = {scratch};
    for (uint32_t v = 0; v < boundary->vertex_count && gain > 0; v++) {
        if (hw_length_squared(moves[v]) > 0) {
            hw_vec3 point = hw_add_scaled(mesh->points.items[v], moves[v], gain);
            hw_gather_star(mesh, v, &star);
            if (stays_in_bounds(mesh, &star, point, floor, bounds.max_volume)) {
                hw_move_star(mesh, &star, point);
            }
        }
    }
    hw_scratch_end(scratch);
}
