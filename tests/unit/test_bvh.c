#include "base/random.h"
#include "base/simd.h"
#include "geometry/bvh.h"
#include "geometry/distance.h"
#include "support.h"

static hw_vec3 random_point(hw_random *random, double reach) {
    double x = hw_random_real(random);
    double y = hw_random_real(random);
    double z = hw_random_real(random);
    return hw_scale(hw_v3(x - 0.5, y - 0.5, z - 0.5), 2 * reach);
}

static double triangle_distance(const hw_mesh *mesh, size_t triangle, hw_vec3 point) {
    return hw_distance(point, hw_closest_on_triangle(point, hw_corner(mesh, triangle, 0),
                                                     hw_corner(mesh, triangle, 1),
                                                     hw_corner(mesh, triangle, 2)));
}

// A point of a convex set is the closest when no corner lies nearer along the way to the query.
TASK_TEST(closest_point_is_optimal) {
    hw_random random = {1};
    for (int i = 0; i < 20000; i++) {
        hw_vec3 corners[3] = {random_point(&random, 1), random_point(&random, 1)};
        corners[2] = i % 4 ? random_point(&random, 1) : hw_lerp(corners[0], corners[1], i % 3);
        hw_vec3 point = random_point(&random, 2);
        hw_vec3 closest = hw_closest_on_triangle(point, corners[0], corners[1], corners[2]);
        double squared = hw_distance_squared(point, closest);
        assert_false(hw_surely_beyond(point, corners[0], corners[1], corners[2], squared));
        double parts = 0;
        for (int k = 0; k < 3; k++) {
            assert_true(hw_dot(hw_sub(point, closest), hw_sub(corners[k], closest)) < 1e-12);
            parts += hw_length(hw_triangle_normal(closest, corners[k], corners[(k + 1) % 3]));
        }
        assert_near(parts, hw_length(hw_triangle_normal(corners[0], corners[1], corners[2])),
                    1e-12);
    }
}

// A small torus beside a vast box, far from the origin.
static hw_mesh make_uneven_mesh(hw_arena *arena, hw_vec3 place) {
    hw_mesh parts[] = {make_torus(arena, 1, 0.3, 24),
                       make_box(arena, hw_v3(-1e4, -1e4, -3), hw_v3(1e4, 1e4, -2))};
    hw_mesh mesh = hw_mesh_concatenate(arena, parts, 2);
    hw_affine move = hw_identity_affine();
    move.translation = place;
    return hw_mesh_transform(arena, &mesh, move);
}

TASK_TEST(nearest_matches_a_full_scan) {
    hw_vec3 place = {1e6, -2e6, 0};
    hw_mesh mesh = make_uneven_mesh(arena, place);
    hw_bvh bvh = hw_bvh_build(arena, &mesh);
    hw_random random = {2};
    uint32_t hint = HW_NO_TRIANGLE;
    for (int i = 0; i < 400; i++) {
        bvh.avx2 = hw_use_avx2(task) && i % 2;
        hw_vec3 point = hw_add(place, random_point(&random, i % 10 ? 2 : 1e7));
        double least = INFINITY;
        for (size_t triangle = 0; triangle < mesh.triangle_count; triangle++) {
            least = hw_min(least, triangle_distance(&mesh, triangle, point));
        }
        hw_nearest nearest = hw_bvh_nearest(&bvh, point, INFINITY, hint);
        assert_true(nearest.distance == least);
        assert_true(triangle_distance(&mesh, nearest.triangle, point) == least);
        assert_true(hw_bvh_nearest(&bvh, point, least * 0.999, hint).triangle == HW_NO_TRIANGLE);
        assert_false(hw_bvh_within(&bvh, point, least * 0.999, &hint));
        assert_true(hw_bvh_within(&bvh, point, least * 1.001, &hint));
    }
}

TASK_TEST(rays_do_not_slip_through_corners_or_edges) {
    hw_mesh mesh = make_box(arena, hw_v3(-1, -1, -1), hw_v3(1, 1, 1));
    hw_bvh bvh = hw_bvh_build(arena, &mesh);
    hw_random random = {3};
    for (size_t i = 0; i < 3000; i++) {
        hw_vec3 origin = random_point(&random, 0.9);
        hw_vec3 target = hw_lerp(hw_corner(&mesh, i % 12, 0), hw_corner(&mesh, i % 12, 1),
                                 i % 5 ? hw_random_real(&random) : 0);
        hw_ray ray = {origin, hw_sub(target, origin), 0, INFINITY};
        hw_hit hit = hw_bvh_cast(&bvh, ray);
        assert_near(hit.t, 1, 1e-12);
        hw_vec3 at = hw_scale(hw_corner(&mesh, hit.triangle, 0), 1 - hit.u - hit.v);
        at = hw_add_scaled(at, hw_corner(&mesh, hit.triangle, 1), hit.u);
        at = hw_add_scaled(at, hw_corner(&mesh, hit.triangle, 2), hit.v);
        assert_near(hw_distance(at, target), 0, 1e-12);
        assert_true(hw_bvh_blocked(&bvh, ray));
        ray.far = 0.99;
        assert_false(hw_bvh_blocked(&bvh, ray));
    }
}

TASK_TEST(a_ray_meets_the_walls_of_a_torus_in_order) {
    hw_mesh mesh = make_torus(arena, 1, 0.25, 32);
    hw_bvh bvh = hw_bvh_build(arena, &mesh);
    hw_ray ray = {{-1000, 0, 0}, {2, 0, 0}, 0, INFINITY};
    const double walls[] = {-1.25, -0.75, 0.75, 1.25};
    for (int i = 0; i < 4; i++) {
        hw_hit hit = hw_bvh_cast(&bvh, ray);
        assert_near(hit.t * 2 - 1000, walls[i], 1e-6);
        ray.near = hit.t + 1e-3;
    }
    assert_false(hw_bvh_blocked(&bvh, ray));
}

// Each is cut into slices, and must still be found all along, and hit only once.
TASK_TEST(slanted_slivers_are_found_everywhere) {
    enum { COUNT = 200 };
    hw_random random = {5};
    hw_vec3 points[3 * COUNT];
    hw_triangle triangles[COUNT];
    for (uint32_t i = 0; i < 3 * COUNT; i++) {
        points[i] = random_point(&random, 1);
        if (i % 3 == 2) {
            points[i] = hw_add_scaled(
                hw_lerp(points[i - 2], points[i - 1], hw_random_real(&random)), points[i], 0.03);
        }
        triangles[i / 3].v[i % 3] = i;
    }
    hw_mesh mesh = {points, HW_COUNT_OF(points), triangles, COUNT};
    hw_bvh bvh = hw_bvh_build(arena, &mesh);
    for (size_t i = 0; i < 5000; i++) {
        size_t t = i % COUNT;
        hw_vec3 point =
            hw_lerp(hw_corner(&mesh, t, 0), hw_corner(&mesh, t, 1), hw_random_real(&random));
        point = hw_lerp(point, hw_corner(&mesh, t, 2), hw_random_real(&random));
        assert_int_equal(hw_bvh_nearest(&bvh, point, 1e-9, HW_NO_TRIANGLE).triangle, t);
        hw_hit hits[8];
        hw_ray ray = {point, random_point(&random, 1), -0.05, 0.05};
        int found = 0;
        for (size_t k = hw_bvh_cast_all(&bvh, ray, hits, 8); k-- > 0;) {
            found += hits[k].triangle == t;
            assert_true(k == 0 || hits[k - 1].t <= hits[k].t);
        }
        assert_int_equal(found, 1);
    }
}

static bool mark_item(uint32_t item, void *user) {
    ((int *)user)[item]++;
    return true;
}

static double mark_searched(uint32_t item, double limit, void *user) {
    mark_item(item, user);
    return limit;
}

TASK_TEST(visits_offer_each_touching_box_once) {
    enum { COUNT = 600 };
    hw_box boxes[COUNT];
    hw_random random = {4};
    for (int i = 0; i < COUNT; i++) {
        hw_vec3 centre = i % 3 ? random_point(&random, 1) : hw_v3(0, 0, 0);
        boxes[i] = hw_box_expand((hw_box){centre, centre}, 0.1);
    }
    hw_bvh bvh = hw_bvh_build_boxes(arena, boxes, COUNT);
    for (int query = 0; query < 50; query++) {
        hw_vec3 point = random_point(&random, 1);
        hw_box line = {{-9, point.y, point.z}, {9, point.y, point.z}};
        int by_box[COUNT] = {0};
        int by_ray[COUNT] = {0};
        int by_point[COUNT] = {0};
        hw_bvh_visit_box(&bvh, line, mark_item, by_box);
        hw_bvh_visit_ray(&bvh, (hw_ray){line.high, {-1, 0, 0}, 0, 18}, mark_searched, by_ray);
        hw_bvh_visit_near(&bvh, point, 0.09, mark_searched, by_point);
        for (int i = 0; i < COUNT; i++) {
            hw_vec3 closest = hw_vec3_max(boxes[i].low, hw_vec3_min(boxes[i].high, point));
            assert_int_equal(by_box[i], hw_boxes_overlap(line, boxes[i]));
            assert_int_equal(by_ray[i], by_box[i]);
            assert_int_equal(by_point[i], hw_distance(point, closest) <= 0.3);
        }
    }
}

TASK_TEST(an_empty_tree_finds_nothing) {
    hw_mesh mesh = {0};
    hw_bvh bvh = hw_bvh_build(arena, &mesh);
    hw_vec3 origin = {0, 0, 0};
    assert_true(hw_bvh_nearest(&bvh, origin, INFINITY, HW_NO_TRIANGLE).triangle == HW_NO_TRIANGLE);
    assert_false(hw_bvh_blocked(&bvh, (hw_ray){origin, {1, 1, 0}, 0, INFINITY}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closest_point_is_optimal),
        cmocka_unit_test(nearest_matches_a_full_scan),
        cmocka_unit_test(rays_do_not_slip_through_corners_or_edges),
        cmocka_unit_test(a_ray_meets_the_walls_of_a_torus_in_order),
        cmocka_unit_test(slanted_slivers_are_found_everywhere),
        cmocka_unit_test(visits_offer_each_touching_box_once),
        cmocka_unit_test(an_empty_tree_finds_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
