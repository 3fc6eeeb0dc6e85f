#include "support.h"

#include "base/random.h"
#include "geometry/distance.h"
#include "geometry/hull.h"

// By brute force: 0 inside.
static double distance_outside(const hw_mesh *hull, hw_vec3 point) {
    double height = 0, least = INFINITY;
    for (size_t f = 0; f < hull->triangle_count; f++) {
        height = hw_max(height, hw_plane_height(hw_face_plane(hull, f), point));
        hw_vec3 closest = hw_closest_on_triangle(point, hw_corner(hull, f, 0),
                                                 hw_corner(hull, f, 1), hw_corner(hull, f, 2));
        least = hw_min(least, hw_distance(point, closest));
    }
    return height > 0 ? least : 0;
}

static void assert_closed(hw_arena *arena, const hw_mesh *hull) {
    hw_map edges = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < 3 * hull->triangle_count; i++) {
            uint64_t a = hull->triangles[i / 3].v[i % 3], b = hull->triangles[i / 3].v[(i + 1) % 3];
            bool added;
            hw_map_insert(arena, &edges, pass ? b << 32 | a : a << 32 | b, &added);
            assert_true(added == (pass == 0));
        }
    }
    assert_int_equal(hull->triangle_count, 2 * hull->vertex_count - 4);
    assert_true(hw_mesh_volume(hull) > 0);
}

TASK_TEST(a_lattice_gives_its_eight_corners) {
    hw_vec3 points[216];
    for (int i = 0; i < 216; i++) {
        int shuffled = i * 101 % 216, row = shuffled / 6, layer = row / 6;
        points[i] = hw_v3(shuffled % 6, row % 6, layer);
    }
    hw_mesh hull = hw_convex_hull(arena, points, 216);
    assert_closed(arena, &hull);
    assert_int_equal(hull.vertex_count, 8);
    assert_near(hw_mesh_volume(&hull), 125, 1e-9);
}

TASK_TEST(no_point_sticks_out_further_than_reported) {
    hw_random random = {7};
    for (int trial = 0; trial < 120; trial++) {
        // Balls, spheres and lenses with sharp rims, far from the origin.
        hw_vec3 points[300], squash = {1, 1, trial % 3 ? 1 : 0.004};
        hw_quat turn = hw_quat_from_euler(hw_random_in_cube(&random));
        for (int i = 0; i < 300; i++) {
            hw_vec3 p =
                trial % 2 ? hw_normalize(hw_random_in_cube(&random)) : hw_random_in_cube(&random);
            points[i] = hw_add(hw_rotate(turn, hw_mul(p, squash)), hw_v3(1000, 0, 0));
        }
        hw_hull_limits limits = {trial % 5 * 0.01, trial % 4 ? SIZE_MAX : 12, 0};
        hw_fitted_hull hull = hw_fit_hull(arena, points, 300, limits);
        assert_closed(arena, &hull.mesh);
        assert_true(hull.mesh.vertex_count <= limits.max_vertices);
        assert_true(limits.max_vertices == 12 || hull.stick_out <= limits.tolerance + 1e-12);
        for (int i = 0; i < 300; i++) {
            assert_true(distance_outside(&hull.mesh, points[i]) <= hull.stick_out + 2e-4);
        }
    }
}

TASK_TEST(flat_input_is_thickened_on_request) {
    const hw_vec3 square[] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {1, 1, 0}};
    assert_int_equal(hw_convex_hull(arena, square, 4).triangle_count, 0);
    const double volumes[] = {0, 1e-6, 1e-4, 0.005, 0.01};
    for (size_t count = 1; count <= 4; count++) {
        hw_mesh hull = hw_solid_hull(arena, square, count, 64, 0.01);
        assert_closed(arena, &hull);
        assert_near(hw_mesh_volume(&hull), volumes[count], 1e-9);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lattice_gives_its_eight_corners),
        cmocka_unit_test(no_point_sticks_out_further_than_reported),
        cmocka_unit_test(flat_input_is_thickened_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
