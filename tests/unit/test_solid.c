#include "geometry/solid.h"
#include "geometry/weld.h"
#include "soups.h"

static const hw_vec3 UP = {0, 0, 1}, DOWN = {0, 0, -1};

static hw_mesh cube(hw_arena *arena, double low, double high) {
    return make_box(arena, hw_v3(low, low, low), hw_v3(high, high, high));
}

static hw_solid solid_of(hw_arena *arena, hw_mesh mesh) {
    return hw_make_solid(arena, &mesh);
}

static double volume_of(hw_arena *arena, hw_mesh mesh) {
    hw_solid solid = solid_of(arena, mesh);
    return hw_solid_moments(hw_arena_task(arena), &solid, 0).volume;
}

static bool contains(hw_arena *arena, const hw_solid *solid, hw_vec3 point) {
    return hw_solid_inside_points(arena, solid, &point, 1)[0];
}

TASK_TEST(welding_merges_equal_positions_and_both_zeros) {
    hw_vec3 points[] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {-0.0, 0, 0}, {0, 0, 1}, {9, 9, 9}};
    hw_triangle triangles[] = {{{0, 1, 2}}, {{3, 4, 1}}, {{0, 3, 5}}};
    hw_mesh welded = hw_weld(arena, &(hw_mesh){points, 6, triangles, 3});
    assert_int_equal(welded.vertex_count, 4);
    assert_int_equal(welded.triangle_count, 2);
    assert_int_equal(welded.triangles[1].v[0], 0);
}

static void make_solid_of(hw_task *task, void *mesh) {
    hw_make_solid(hw_scratch_begin(task), mesh);
}

TASK_TEST(a_mesh_with_no_area_is_refused) {
    hw_vec3 points[] = {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}};
    hw_triangle triangles[] = {{{0, 1, 2}}, {{0, 1, 1}}};
    for (size_t i = 0; i < 2; i++) {
        assert_fails(task, make_solid_of, &(hw_mesh){points, 3, &triangles[i], 1}, HW_ERROR_INPUT,
                     "a line or a point");
    }
}

TASK_TEST(a_clean_mesh_keeps_its_triangles) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 16);
    hw_solid solid = solid_of(arena, soup_shatter(arena, torus, 0));
    assert_true(solid.was_clean);
    assert_int_equal(solid.part_count, 1);
    assert_same_surface(&solid.mesh, &torus);
}

TASK_TEST(damaged_copies_have_the_volume_of_the_original) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 24), flipped = hw_mesh_copy(arena, &torus),
            holed = flipped;
    hw_triangle *turned = (hw_triangle *)flipped.triangles,
                *kept = HW_ALLOC(arena, hw_triangle, torus.triangle_count);
    holed.triangles = kept;
    holed.triangle_count = 0;
    hw_random random = {3};
    for (size_t t = 0; t < torus.triangle_count; t++) {
        kept[holed.triangle_count] = turned[t];
        holed.triangle_count += hw_random_below(&random, 8) > 0;
        if (hw_random_below(&random, 3) == 0) {
            turned[t] = (hw_triangle){{turned[t].v[1], turned[t].v[0], turned[t].v[2]}};
        }
    }
    hw_mesh copies[] = {flipped,
                        holed,
                        soup_reverse(arena, torus),
                        soup_two_sided(arena, torus),
                        soup_join(arena, torus, torus),
                        soup_shatter(arena, torus, 1e-4),
                        soup_shatter(arena, torus, 3e-3)};
    for (size_t i = 0; i < HW_COUNT_OF(copies); i++) {
        hw_solid solid = solid_of(arena, copies[i]);
        assert_false(solid.was_clean);
        assert_near(hw_solid_moments(task, &solid, 0).volume / hw_mesh_volume(&torus), 1, 0.01);
        assert_true(contains(arena, &solid, hw_v3(1, 0, 0)));
        assert_false(contains(arena, &solid, hw_v3(0, 0, 0)));
    }
}

TASK_TEST(faces_that_meet_at_t_junctions_make_a_solid) {
    hw_mesh box = cube(arena, 0, 1), faces = {0};
    for (size_t t = 0; t < box.triangle_count; t++) {
        hw_mesh one = {box.vertices, box.vertex_count, box.triangles + t, 1};
        faces = soup_join(arena, faces, soup_subdivide(arena, one, (int)(t % 4)));
    }
    assert_int_equal(solid_of(arena, faces).sheet_count, 0);
    assert_near(volume_of(arena, faces), 1, 1e-9);
}

TASK_TEST(a_bin_is_a_shell_and_a_missing_underside_is_capped) {
    hw_mesh bin = soup_without_side(arena, cube(arena, 0, 1), UP);
    assert_int_equal(solid_of(arena, bin).sheet_count, 10);
    assert_int_equal(solid_of(arena, soup_reverse(arena, bin)).sheet_count, 10);
    hw_mesh scan = soup_without_side(arena, cube(arena, 0, 1), DOWN);
    assert_int_equal(solid_of(arena, scan).cap_count, 2);
    assert_near(volume_of(arena, scan), 1, 1e-12);
    assert_near(volume_of(arena, soup_reverse(arena, scan)), 1, 1e-12);
    assert_int_equal(solid_of(arena, soup_two_sided(arena, scan)).sheet_count, 10);
}

TASK_TEST(a_hole_that_another_part_covers_is_capped) {
    hw_mesh leg = soup_without_side(arena, cube(arena, 0, 1), UP);
    hw_mesh seat = make_box(arena, hw_v3(-1, -1, 1), hw_v3(2, 2, 2));
    assert_near(volume_of(arena, soup_join(arena, leg, seat)), 10, 1e-6);
    hw_mesh lid = soup_without_side(
        arena, make_box(arena, hw_v3(-0.2, -0.2, 0.7), hw_v3(1.2, 1.2, 1.2)), DOWN);
    hw_solid jar = solid_of(arena, soup_join(arena, leg, lid));
    assert_true(contains(arena, &jar, hw_v3(0.5, 0.5, 0.3)));
}

TASK_TEST(missing_rims_are_closed_and_leave_the_bore_open) {
    hw_mesh pipe = soup_join(arena, soup_tube(arena, 1, 2, 200),
                             soup_reverse(arena, soup_tube(arena, 0.8, 2, 150)));
    hw_solid solid = solid_of(arena, pipe);
    assert_int_equal(solid.part_count, 1);
    assert_closed_surface(arena, &solid.mesh);
    double rim = HW_PI * (1 - 0.8 * 0.8);
    hw_mesh caps = hw_solid_range(&solid, 0, solid.cap_count);
    assert_near(hw_mesh_area(&caps), 2 * rim, 0.05 * rim);
    assert_near(volume_of(arena, pipe), 2 * rim, 0.01 * rim);
}

TASK_TEST(cavities_stay_and_inverted_parts_turn) {
    hw_mesh hollow = soup_join(arena, cube(arena, 0, 3), soup_reverse(arena, cube(arena, 1, 2)));
    assert_true(solid_of(arena, hollow).was_clean);
    assert_near(volume_of(arena, hollow), 26, 1e-9);
    assert_near(volume_of(arena, soup_reverse(arena, hollow)), 26, 1e-9);
    assert_near(volume_of(arena, soup_join(arena, hollow, soup_reverse(arena, cube(arena, 4, 5)))),
                27, 1e-9);
}

TASK_TEST(boxes_that_share_faces_and_edges_are_one_solid) {
    hw_mesh blocks = {0};
    for (int i = 0; i < 27; i++) {
        int row = i / 3 % 3, layer = i / 9;
        hw_vec3 low = hw_v3(i % 3, row, layer);
        blocks = i % 5 ? soup_join(arena, blocks, make_box(arena, low, hw_add(low, hw_v3(1, 1, 1))))
                       : blocks;
    }
    assert_near(volume_of(arena, blocks), 21, 1e-6);
}

TASK_TEST(moments_are_those_of_a_box_with_overlaps_counted_once) {
    hw_vec3 far = {1e6, -2e6, 3e6};
    hw_mesh whole = make_box(arena, far, hw_add(far, hw_v3(3, 2, 1)));
    hw_mesh halves =
        soup_join(arena, make_box(arena, far, hw_add(far, hw_v3(2, 2, 1))),
                  make_box(arena, hw_add(far, hw_v3(0.5, 0, 0)), hw_add(far, hw_v3(3, 2, 1))));
    for (int i = 0; i < 2; i++) {
        hw_solid solid = solid_of(arena, i ? halves : whole);
        hw_moments moments = hw_solid_moments(task, &solid, 0);
        double tolerance = i ? 2e-3 : 1e-9;
        assert_near(moments.volume, 6, tolerance);
        assert_near(hw_distance(moments.centroid, hw_add(far, hw_v3(1.5, 1, 0.5))), 0, tolerance);
        assert_near(moments.covariance.m[0][0], 6 * 9 / 12.0, tolerance);
        assert_near(moments.covariance.m[2][2], 6 * 1 / 12.0, tolerance);
        assert_near(moments.covariance.m[0][1], 0, tolerance);
    }
}

TASK_TEST(a_sheet_weighs_the_same_however_its_back_is_given) {
    hw_mesh square = soup_square(arena);
    hw_affine mirror = {hw_mat3_diagonal(hw_v3(-1, 1, 1)), {1, 0, 0}};
    hw_mesh other_diagonal = soup_reverse(arena, hw_mesh_transform(arena, &square, mirror));
    hw_mesh floors[] = {square, soup_two_sided(arena, square),
                        soup_join(arena, square, other_diagonal)};
    for (size_t i = 0; i < HW_COUNT_OF(floors); i++) {
        hw_solid solid = solid_of(arena, floors[i]);
        assert_near(hw_shell_thickness(&solid, NAN), 0.0025, 1e-15);
        hw_moments moments = hw_solid_moments(task, &solid, 0.1);
        assert_near(moments.volume, 0.1, 1e-12);
        assert_near(moments.covariance.m[2][2], 0.1 * 0.01 / 12, 1e-12);
    }
}

// Rays run along edges and through vertices here.
TASK_TEST(both_inside_tests_know_an_octahedron_on_their_own_lattice) {
    hw_vec3 tips[] = {{4, 0, 0}, {0, 4, 0}, {-4, 0, 0}, {0, -4, 0}, {0, 0, 4}, {0, 0, -4}};
    hw_triangle faces[8];
    for (uint32_t i = 0; i < 4; i++) {
        faces[i] = (hw_triangle){{i, (i + 1) % 4, 4}};
        faces[4 + i] = (hw_triangle){{(i + 1) % 4, i, 5}};
    }
    hw_solid solid = solid_of(arena, soup_subdivide(arena, (hw_mesh){tips, 6, faces, 8}, 1));
    hw_lattice lattice = {{-2.5, -5, -5}, 0.5, {16, 21, 12}};
    const uint8_t *nodes = hw_solid_inside_lattice(arena, &solid, &lattice);
    size_t count = lattice.size[0] * lattice.size[1] * lattice.size[2];
    hw_vec3 *points = HW_ALLOC(arena, hw_vec3, count);
    for (size_t i = 0; i < count; i++) {
        size_t x = i / 12 / 21, y = i / 12 % 21, z = i % 12;
        points[i] = hw_add_scaled(lattice.origin, hw_v3((double)x, (double)y, (double)z), 0.5);
    }
    const uint8_t *inside = hw_solid_inside_points(arena, &solid, points, count);
    for (size_t i = 0; i < count; i++) {
        double reach = fabs(points[i].x) + fabs(points[i].y) + fabs(points[i].z);
        assert_true(reach == 4 || (nodes[i] == (reach < 4) && inside[i] == (reach < 4)));
    }
    assert_non_null(hw_solid_inside_points(arena, &solid, NULL, 0));
}

TASK_TEST(any_soup_gives_a_boundary_that_no_ray_leaks_through) {
    hw_random random = {11};
    for (int round = 0; round < 300; round++) {
        hw_arena *scratch = hw_child_arena(arena);
        hw_solid solid = solid_of(scratch, soup_random(scratch, &random));
        hw_lattice beyond = {{5, -0.25, -0.25}, 0.25, {1, 20, 20}};
        const uint8_t *nodes = hw_solid_inside_lattice(scratch, &solid, &beyond);
        for (size_t i = 0; i < 400; i++) {
            assert_false(nodes[i]);
        }
        hw_scratch_end(scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(welding_merges_equal_positions_and_both_zeros),
        cmocka_unit_test(a_mesh_with_no_area_is_refused),
        cmocka_unit_test(a_clean_mesh_keeps_its_triangles),
        cmocka_unit_test(damaged_copies_have_the_volume_of_the_original),
        cmocka_unit_test(faces_that_meet_at_t_junctions_make_a_solid),
        cmocka_unit_test(a_bin_is_a_shell_and_a_missing_underside_is_capped),
        cmocka_unit_test(a_hole_that_another_part_covers_is_capped),
        cmocka_unit_test(missing_rims_are_closed_and_leave_the_bore_open),
        cmocka_unit_test(cavities_stay_and_inverted_parts_turn),
        cmocka_unit_test(boxes_that_share_faces_and_edges_are_one_solid),
        cmocka_unit_test(moments_are_those_of_a_box_with_overlaps_counted_once),
        cmocka_unit_test(a_sheet_weighs_the_same_however_its_back_is_given),
        cmocka_unit_test(both_inside_tests_know_an_octahedron_on_their_own_lattice),
        cmocka_unit_test(any_soup_gives_a_boundary_that_no_ray_leaks_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
