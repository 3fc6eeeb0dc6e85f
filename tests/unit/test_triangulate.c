#include "base/random.h"
#include "geometry/triangulate.h"
#include "support.h"

typedef HW_ARRAY(hw_vec3) outline;

// Checks that the triangles' edges cancel, but for the outline, and returns them as a mesh.
static hw_mesh triangulate(hw_arena *arena, const hw_vec3 *points, size_t count) {
    uint32_t *indices = HW_ALLOC(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)i;
    }
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, count - 2);
    hw_triangulate(hw_arena_task(arena), points, indices, count, triangles);
    hw_map edges = {0};
    for (size_t i = 0; i < 3 * (count - 2); i++) {
        uint64_t from = triangles[i / 3].v[i % 3], to = triangles[i / 3].v[(i + 1) % 3];
        bool added;
        hw_map_insert(arena, &edges, from << 32 | to, &added);
        assert_true(added && from < count);
    }
    for (size_t i = 0; i < 3 * (count - 2); i++) {
        uint64_t from = triangles[i / 3].v[i % 3], to = triangles[i / 3].v[(i + 1) % 3];
        assert_true((to == (from + 1) % count) != (hw_map_find(&edges, to << 32 | from) != NULL));
    }
    return (hw_mesh){points, count, triangles, count - 2};
}

// Triangles that overlap or stick out would have more area than the shoelace formula gives.
static void assert_covered(hw_arena *arena, const hw_vec3 *points, size_t count) {
    hw_vec3 twice = {0, 0, 0};
    for (size_t i = 0; i < count; i++) {
        twice = hw_add(twice, hw_cross(points[i], points[(i + 1) % count]));
    }
    hw_mesh mesh = triangulate(arena, points, count);
    assert_near(hw_mesh_area(&mesh), hw_length(twice) / 2, 1e-9 * hw_length(twice));
}

static void assert_covered_from_each_corner(hw_arena *arena, const hw_vec3 *points, size_t count) {
    hw_vec3 *turned = HW_ALLOC(arena, hw_vec3, count);
    for (size_t start = 0; start < 2 * count; start++) {
        for (size_t i = 0; i < count; i++) {
            turned[start < count ? i : count - 1 - i] = points[(start + i) % count];
        }
        assert_covered(arena, turned, count);
    }
}

TASK_TEST(convex_polygons_are_fans) {
    const hw_vec3 bent[] = {{0, 0, 0}, {1, 0, 0.2}, {1.5, 1, 0}, {1, 2, 0.2}, {0, 1, 0}};
    hw_mesh mesh = triangulate(arena, bent, 5);
    const hw_triangle fan[] = {{{0, 1, 2}}, {{0, 2, 3}}, {{0, 3, 4}}};
    assert_memory_equal(mesh.triangles, fan, sizeof fan);
}

TASK_TEST(concave_polygons_are_covered) {
    const hw_vec3 dart[] = {{0, 0}, {2, 1}, {0, 2}, {1, 1}};
    const hw_vec3 on_diagonal[] = {{0, 0}, {2, 0}, {2, 1}, {1, 1}, {1, 2}, {0, 2}};
    const hw_vec3 bridged[] = {{0, 0}, {4, 0}, {4, 4}, {0, 4}, {0, 0},
                               {1, 1}, {1, 3}, {3, 3}, {3, 1}, {1, 1}};
    const hw_vec3 repeats[] = {{0, 0}, {3, 0}, {3, 0}, {3, 3}, {2, 1}, {2, 1}, {0, 3}, {0, 0}};
    const hw_vec3 spike[] = {{0, 0}, {4, 0}, {4, 4}, {2, 4}, {2, 1}, {2, 4}, {0, 4}};
    assert_covered_from_each_corner(arena, dart, HW_COUNT_OF(dart));
    assert_covered_from_each_corner(arena, on_diagonal, HW_COUNT_OF(on_diagonal));
    assert_covered_from_each_corner(arena, bridged, HW_COUNT_OF(bridged));
    assert_covered_from_each_corner(arena, repeats, HW_COUNT_OF(repeats));
    assert_covered_from_each_corner(arena, spike, HW_COUNT_OF(spike));
}

TASK_TEST(corners_along_an_edge_make_no_slivers) {
    const hw_vec3 square[] = {{0, 0}, {1, 0}, {2, 0}, {2, 1}, {2, 2}, {1, 2}, {0, 2}, {0, 1}};
    hw_mesh mesh = triangulate(arena, square, HW_COUNT_OF(square));
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        assert_true(hw_face_normal(&mesh, t).z >= 1);
    }
}

TASK_TEST(random_stars_in_any_plane_are_covered) {
    hw_random random = {1};
    for (size_t count = 4; count < 200; count++) {
        hw_quat turn = hw_quat_from_euler(hw_v3((double)count, 2.0 * (double)count, 3));
        outline star = {0};
        for (size_t i = 0; i < count; i++) {
            double angle = 2 * HW_PI * (double)i / (double)count,
                   radius = 0.05 + hw_random_real(&random);
            HW_PUSH(arena, &star,
                    hw_rotate(turn, hw_v3(radius * cos(angle), radius * sin(angle), 0)));
        }
        assert_covered(arena, star.items, count);
    }
}

// Columns of whole heights have many corners in line with each other and with diagonals.
TASK_TEST(random_skylines_are_covered) {
    hw_random random = {2};
    for (uint32_t width = 2; width < 80; width++) {
        outline skyline = {0};
        HW_PUSH(arena, &skyline, hw_v3(width, 0, 0));
        for (uint32_t x = width; x > 0; x--) {
            double height = 1 + hw_random_below(&random, 4);
            HW_PUSH(arena, &skyline, hw_v3(x, height, 0));
            HW_PUSH(arena, &skyline, hw_v3(x - 1, height, 0));
        }
        HW_PUSH(arena, &skyline, hw_v3(0, 0, 0));
        assert_covered(arena, skyline.items, skyline.count);
    }
}

TASK_TEST(a_long_spiral_is_covered) {
    enum { SIDE = 10000 };
    hw_vec3 *spiral = HW_ALLOC(arena, hw_vec3, (size_t)2 * SIDE);
    for (size_t i = 0; i < SIDE; i++) {
        double angle = 0.01 * (double)i;
        hw_vec3 direction = {cos(angle), sin(angle), 0};
        spiral[i] = hw_scale(direction, angle + 4);
        spiral[2 * SIDE - 1 - i] = hw_scale(direction, angle + 1);
    }
    assert_covered(arena, spiral, (size_t)2 * SIDE);
}

TASK_TEST(hopeless_polygons_keep_their_outline) {
    hw_random random = {3};
    for (size_t count = 4; count < 150; count++) {
        hw_vec3 *points = HW_ALLOC(arena, hw_vec3, count);
        for (size_t i = 0; i < count; i++) {
            hw_vec3 p = {hw_random_below(&random, 5), hw_random_below(&random, 5),
                         hw_random_below(&random, 5)};
            const hw_vec3 kinds[] = {p, {p.x, 0, 0}, {1, 1, 1}, {p.x, p.y ? p.y : NAN, 0}};
            points[i] = kinds[count % 4];
        }
        triangulate(arena, points, count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convex_polygons_are_fans),
        cmocka_unit_test(concave_polygons_are_covered),
        cmocka_unit_test(corners_along_an_edge_make_no_slivers),
        cmocka_unit_test(random_stars_in_any_plane_are_covered),
        cmocka_unit_test(random_skylines_are_covered),
        cmocka_unit_test(a_long_spiral_is_covered),
        cmocka_unit_test(hopeless_polygons_keep_their_outline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
