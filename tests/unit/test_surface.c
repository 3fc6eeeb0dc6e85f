// Repair, decimation and remeshing.
#include "geometry/topology.h"
#include "geometry/weld.h"
#include "options/table.h"
#include "process/decimate.h"
#include "process/remesh.h"
#include "process/watertighten.h"
#include "soups.h"

static hw_mesh unit_cube(hw_arena *arena, hw_vec3 low) {
    return make_box(arena, low, hw_add(low, hw_v3(1, 1, 1)));
}

static hw_surface repair(hw_arena *arena, hw_mesh mesh, int level) {
    hw_options options = hw_checked_options(hw_arena_task(arena), NULL);
    options.repair.watertighten = level;
    return hw_compute_watertight(hw_arena_task(arena), arena, &mesh, &options);
}

static hw_surface decimate(hw_arena *arena, hw_mesh mesh, int target, int aggressiveness) {
    hw_options options = hw_checked_options(hw_arena_task(arena), NULL);
    options.decimate = (hw_decimate_options){target, aggressiveness};
    return hw_compute_decimation(hw_arena_task(arena), arena, &mesh, &options);
}

static hw_surface remesh(hw_arena *arena, hw_mesh mesh, double length) {
    hw_options options = hw_checked_options(hw_arena_task(arena), NULL);
    options.remesh.edge_length = length;
    return hw_compute_remesh(hw_arena_task(arena), arena, &mesh, &options);
}

// A torus with ripples and thin spikes, which quadric error alone underrates.
static hw_mesh rough_torus(hw_arena *arena, uint32_t segments) {
    hw_mesh torus = make_torus(arena, 1, 0.3, segments);
    hw_vec3 *points = (hw_vec3 *)torus.vertices;
    for (size_t v = 0; v < torus.vertex_count; v++) {
        double spike = v % 397 == 0 && points[v].z > 0.2 ? 0.2 : 0;
        points[v].z += 0.03 * sin(9 * points[v].x) * cos(7 * points[v].y) + spike;
    }
    return torus;
}

static long euler_number(const hw_mesh *closed) {
    return (long)closed->vertex_count - (long)closed->triangle_count / 2;
}

static double smallest_angle(const hw_mesh *mesh) {
    double smallest = 180;
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        hw_vec3 corner = mesh->vertices[hw_tail(mesh, h)];
        hw_vec3 a = hw_normalize(hw_sub(mesh->vertices[hw_head(mesh, h)], corner));
        hw_vec3 b = hw_normalize(hw_sub(mesh->vertices[hw_apex(mesh, h)], corner));
        smallest = hw_min(smallest, hw_degrees(acos(hw_dot(a, b))));
    }
    return smallest;
}

TASK_TEST(repair_leaves_a_clean_mesh_alone) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 64);
    hw_surface result = repair(arena, soup_shatter(arena, torus, 0), 8);
    assert_same_surface(&result.mesh, &torus);
    assert_true(result.error_metres == 0);
    hw_mesh square = soup_square(arena);
    result = repair(arena, square, 0);
    assert_same_surface(&result.mesh, &square);
}

TASK_TEST(a_higher_level_simplifies_a_repaired_mesh_more) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 96), holed = torus;
    holed.triangle_count -= 3;
    size_t previous = SIZE_MAX;
    for (int level = 1; level <= 7; level += 3) {
        hw_surface result = repair(arena, holed, level);
        assert_closed_surface(arena, &result.mesh);
        assert_true(result.mesh.triangle_count < previous);
        assert_true(result.error_metres <= (level - 1) * 2.5e-4 * 2.6);
        assert_near(hw_mesh_volume(&result.mesh) / hw_mesh_volume(&torus), 1, 0.005);
        previous = result.mesh.triangle_count;
    }
}

TASK_TEST(sheets_become_shells_and_stay_open) {
    hw_surface floor = repair(arena, soup_two_sided(arena, soup_square(arena)), 7);
    assert_closed_surface(arena, &floor.mesh);
    assert_near(hw_mesh_volume(&floor.mesh), 0.0025, 1e-12);
    assert_near(floor.error_metres, 0.00125, 1e-12);
    hw_surface bin =
        repair(arena, soup_without_side(arena, unit_cube(arena, (hw_vec3){0}), hw_v3(0, 0, 1)), 7);
    assert_closed_surface(arena, &bin.mesh);
    assert_near(hw_mesh_volume(&bin.mesh) / (5 * 0.0025), 1, 0.1);
}

TASK_TEST(repair_parts_solids_that_touch_and_drops_buried_sheets) {
    hw_mesh square = soup_square(arena);
    hw_mesh buried = hw_mesh_transform(
        arena, &square, (hw_affine){hw_mat3_diagonal(hw_v3(0.5, 0.5, 1)), {0.2, 0.2, 0.5}});
    hw_vec3 neighbours[] = {{1, 0, 0}, {1, 1, 0}, {1, 1, 1}};
    for (size_t i = 0; i < HW_COUNT_OF(neighbours); i++) {
        hw_mesh pair =
            soup_join(arena, unit_cube(arena, (hw_vec3){0}), unit_cube(arena, neighbours[i]));
        hw_surface result = repair(arena, soup_join(arena, pair, buried), 7);
        assert_closed_surface(arena, &result.mesh);
        assert_near(hw_mesh_volume(&result.mesh), 2, 1e-4);
        assert_true(result.mesh.triangle_count <= 24);
    }
}

TASK_TEST(any_soup_is_repaired_and_then_stays_closed) {
    hw_random random = {5};
    for (int round = 0; round < 300; round++) {
        hw_arena *scratch = hw_child_arena(arena);
        hw_mesh closed = repair(scratch, soup_random(scratch, &random), 7).mesh;
        assert_closed_surface(scratch, &closed);
        assert_true(hw_mesh_volume(&closed) > 0);
        hw_mesh next = round % 10 ? decimate(scratch, closed, 20, round % 9).mesh
                                  : remesh(scratch, closed, 0.7).mesh;
        assert_closed_surface(scratch, &next);
        hw_scratch_end(scratch);
    }
}

TASK_TEST(any_soup_is_decimated_and_remeshed_as_it_is) {
    hw_random random = {6};
    for (int round = 0; round < 200; round++) {
        hw_arena *scratch = hw_child_arena(arena);
        hw_mesh soup = soup_subdivide(scratch, soup_random(scratch, &random), round % 2);
        hw_surface result =
            round % 5 ? decimate(scratch, soup, 4, round % 9) : remesh(scratch, soup, 0.7);
        hw_check_mesh(task, &result.mesh);
        assert_true(result.error_metres < 4);
        hw_scratch_end(scratch);
    }
}

TASK_TEST(decimation_keeps_to_the_error_of_each_level) {
    const double shares[] = {1e-6, 0.001, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16};
    hw_mesh torus = rough_torus(arena, 64);
    for (int level = 0; level < 8; level++) {
        hw_surface result = decimate(arena, torus, 4, level);
        assert_closed_surface(arena, &result.mesh);
        assert_int_equal(euler_number(&result.mesh), 0);
        double error = sampled_hausdorff(arena, &torus, &result.mesh);
        assert_true(error <= shares[level] * 2.6);
        assert_true(error <= 1.25 * result.error_metres + 1e-12);
        assert_true(level < 2 || result.mesh.triangle_count < torus.triangle_count >> (level - 1));
    }
}

TASK_TEST(lossless_decimation_empties_flat_faces) {
    hw_mesh cube = unit_cube(arena, hw_v3(5, 6, 7));
    hw_affine turn = {hw_mat3_from_quat(hw_quat_from_euler(hw_v3(0.3, 0.5, 0.7)))};
    hw_surface result =
        decimate(arena, soup_subdivide(arena, hw_mesh_transform(arena, &cube, turn), 4), 4, 0);
    assert_int_equal(result.mesh.triangle_count, 12);
    assert_near(hw_mesh_volume(&result.mesh), 1, 1e-6);
    result = decimate(arena, soup_subdivide(arena, soup_square(arena), 4), 4, 0);
    assert_true(result.mesh.triangle_count <= 4);
    assert_near(hw_mesh_area(&result.mesh), 1, 1e-6);
}

TASK_TEST(the_highest_level_meets_the_target) {
    hw_mesh torus = rough_torus(arena, 64);
    for (int target = 40; target < 2000; target *= 5) {
        hw_surface result = decimate(arena, torus, target, 8);
        assert_int_equal(result.mesh.triangle_count, target);
        assert_closed_surface(arena, &result.mesh);
        assert_near(result.error_metres / sampled_hausdorff(arena, &torus, &result.mesh), 1, 0.35);
    }
    hw_surface cube = decimate(arena, unit_cube(arena, (hw_vec3){0}), 4, 8);
    assert_int_equal(cube.mesh.triangle_count, 4);
    assert_true(hw_mesh_volume(&cube.mesh) > 0);
}

// Equilateral triangles with their corners on a sphere sink into it by a sixth of the square of
// their side. Quadric error alone is far worse.
TASK_TEST(the_highest_level_nearly_matches_an_even_polyhedron) {
    hw_mesh sphere = soup_subdivide(arena, unit_cube(arena, hw_v3(-0.5, -0.5, -0.5)), 5);
    hw_vec3 *points = (hw_vec3 *)sphere.vertices;
    for (size_t v = 0; v < sphere.vertex_count; v++) {
        points[v] = hw_normalize(points[v]);
    }
    hw_surface result = decimate(arena, sphere, 500, 8);
    assert_closed_surface(arena, &result.mesh);
    double side_squared = 4 * HW_PI / 500 / (sqrt(3) / 4);
    assert_true(sampled_hausdorff(arena, &sphere, &result.mesh) < 1.15 * side_squared / 6);
}

TASK_TEST(every_part_of_an_assembly_keeps_to_the_error) {
    enum { PARTS = 12 };
    hw_mesh parts[PARTS], torus = make_torus(arena, 1, 0.3, 24);
    for (int i = 0; i < PARTS; i++) {
        hw_pose pose = {{0.2 * i, 0, 0}, hw_quat_from_euler(hw_v3(i, 2 * i, 0))};
        parts[i] = hw_mesh_transform(arena, &torus, hw_affine_from_pose(pose, hw_v3(1, 1, 1)));
    }
    hw_mesh assembly = hw_mesh_concatenate(arena, parts, PARTS);
    hw_surface result = decimate(arena, assembly, 4, 4);
    assert_closed_surface(arena, &result.mesh);
    assert_int_equal(euler_number(&result.mesh), 0);
    assert_true(result.mesh.triangle_count < assembly.triangle_count / 4);
    assert_true(sampled_hausdorff(arena, &assembly, &result.mesh) <
                0.02 * hw_longest_side(hw_mesh_bounds(&assembly)));
}

TASK_TEST(many_open_parts_do_not_fall_below_the_target) {
    enum { PARTS = 40 };
    hw_mesh parts[PARTS], sheet = soup_subdivide(arena, soup_square(arena), 3);
    for (int i = 0; i < PARTS; i++) {
        parts[i] = hw_mesh_transform(arena, &sheet,
                                     (hw_affine){hw_mat3_diagonal(hw_v3(1, 1, 1)), {0, 0, i}});
    }
    hw_surface result = decimate(arena, hw_mesh_concatenate(arena, parts, PARTS), 4 * PARTS, 1);
    assert_in_range(result.mesh.triangle_count, 4 * PARTS - 1, 4 * PARTS);
}

// A slab with a narrow hole in each of its cells.
static hw_mesh make_sieve(hw_arena *arena, int cells) {
    hw_mesh sheet = {0};
    const hw_vec3 outer[] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    for (int i = 0; i < 4 * cells * cells; i++) {
        int column = i / 4 % cells, row = i / 4 / cells;
        hw_vec3 low = hw_v3(column, row, 0), centre = hw_add(low, hw_v3(0.5, 0.5, 0));
        hw_vec3 a = hw_add(low, outer[i % 4]), b = hw_add(low, outer[(i + 1) % 4]);
        hw_vec3 quad[] = {a, b, hw_lerp(centre, b, 0.125), hw_lerp(centre, a, 0.125)};
        sheet = soup_join(arena, sheet,
                          (hw_mesh){quad, 4, (hw_triangle[]){{{0, 1, 2}}, {{0, 2, 3}}}, 2});
    }
    hw_options options = hw_checked_options(hw_arena_task(arena), NULL);
    options.repair = (hw_repair_options){1, 0.2};
    return hw_compute_watertight(hw_arena_task(arena), arena, &sheet, &options).mesh;
}

TASK_TEST(only_the_highest_level_cuts_handles_that_block_the_target) {
    hw_mesh sieve = make_sieve(arena, 8);
    hw_surface bounded = decimate(arena, sieve, 60, 4), forced = decimate(arena, sieve, 60, 8);
    assert_int_equal(euler_number(&bounded.mesh), 2 - 2 * 64);
    assert_int_equal(forced.mesh.triangle_count, 60);
    assert_closed_surface(arena, &forced.mesh);
    assert_near(hw_mesh_area(&forced.mesh) / hw_mesh_area(&sieve), 1, 0.3);
}

static void assert_decimates_alike(hw_arena *arena, int level, double error) {
    hw_mesh torus = rough_torus(arena, 272);
    assert_true(torus.triangle_count > 131072);
    hw_options options = hw_default_options();
    options.decimate = (hw_decimate_options){4000, level};
    hw_surface *results[2];
    for (int i = 0; i < 2; i++) {
        hw_config config = hw_default_config();
        config.cache = false;
        config.threads = 1 + 2 * i;
        config.simd = i;
        hw_context *context = hw_context_create(&config);
        assert_int_equal(hw_decimate(context, &torus, &options, &results[i]), HW_OK);
        hw_context_destroy(context);
    }
    assert_same_surface(&results[0]->mesh, &results[1]->mesh);
    assert_closed_surface(arena, &results[0]->mesh);
    assert_true(results[0]->mesh.triangle_count < torus.triangle_count / 10);
    assert_true(sampled_hausdorff(arena, &torus, &results[0]->mesh) < error);
    hw_free(results[0]);
    hw_free(results[1]);
}

TASK_TEST(a_large_mesh_decimates_alike_on_one_thread_and_on_three) {
    assert_decimates_alike(arena, 2, 0.005 * 2.6);
    assert_decimates_alike(arena, 8, 0.01 * 2.6);
}

TASK_TEST(remeshing_keeps_the_edges_and_corners_of_a_box) {
    hw_mesh box = make_box(arena, (hw_vec3){0}, hw_v3(3, 1, 0.5));
    hw_surface result = remesh(arena, box, 0.1);
    assert_closed_surface(arena, &result.mesh);
    assert_near(hw_mesh_volume(&result.mesh), 1.5, 1e-9);
    assert_true(smallest_angle(&result.mesh) > 25);
    assert_near((double)result.mesh.triangle_count / (10 / (sqrt(3) / 4 * 0.01)), 1, 0.25);
    assert_true(result.error_metres < 1e-6);
}

TASK_TEST(remeshing_evens_out_slivers_and_dense_meshes) {
    hw_mesh rod = repair(arena, soup_tube(arena, 0.2, 6, 300), 1).mesh,
            torus = make_torus(arena, 1, 0.4, 150);
    for (int i = 0; i < 2; i++) {
        const hw_mesh *input = i ? &rod : &torus;
        hw_surface result = remesh(arena, *input, 0.08);
        assert_closed_surface(arena, &result.mesh);
        assert_int_equal(euler_number(&result.mesh), euler_number(input));
        assert_true(smallest_angle(&result.mesh) > 25);
        assert_near(hw_mesh_volume(&result.mesh) / hw_mesh_volume(input), 1, 0.03);
        assert_true(sampled_hausdorff(arena, input, &result.mesh) < 0.012);
    }
}

TASK_TEST(remeshing_keeps_cloth_open_and_thin_things_thick) {
    hw_surface cloth = remesh(arena, soup_square(arena), 0.05);
    assert_near(hw_mesh_area(&cloth.mesh), 1, 1e-9);
    assert_true(smallest_angle(&cloth.mesh) > 25);
    hw_mesh plate = make_box(arena, (hw_vec3){0}, hw_v3(1, 1, 0.002));
    hw_surface result = remesh(arena, plate, 0.1);
    assert_near(hw_mesh_volume(&result.mesh) / 0.002, 1, 0.05);
    hw_mesh wire = make_torus(arena, 1, 0.01, 64);
    result = remesh(arena, wire, 0.2);
    // A triangle in a circle has 41% of its area.
    assert_true(hw_mesh_volume(&result.mesh) > 0.35 * hw_mesh_volume(&wire));
}

TASK_TEST(a_mesh_that_is_thinned_in_blocks_stays_closed) {
    hw_mesh torus = make_torus(arena, 1, 0.4, 272);
    hw_surface result = remesh(arena, torus, 0.15);
    assert_closed_surface(arena, &result.mesh);
    assert_int_equal(euler_number(&result.mesh), 0);
    assert_true(smallest_angle(&result.mesh) > 25);
    assert_true(sampled_hausdorff(arena, &torus, &result.mesh) < 0.025);
}

static void remesh_too_finely(hw_task *task, void *user) {
    (void)user;
    hw_arena *arena = hw_scratch_begin(task);
    remesh(arena, soup_square(arena), 1e-6);
}

TASK_TEST(too_fine_a_remesh_is_refused_beforehand) {
    assert_fails(task, remesh_too_finely, NULL, HW_ERROR_LIMIT, "raise edge_length");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repair_leaves_a_clean_mesh_alone),
        cmocka_unit_test(a_higher_level_simplifies_a_repaired_mesh_more),
        cmocka_unit_test(sheets_become_shells_and_stay_open),
        cmocka_unit_test(repair_parts_solids_that_touch_and_drops_buried_sheets),
        cmocka_unit_test(any_soup_is_repaired_and_then_stays_closed),
        cmocka_unit_test(any_soup_is_decimated_and_remeshed_as_it_is),
        cmocka_unit_test(decimation_keeps_to_the_error_of_each_level),
        cmocka_unit_test(lossless_decimation_empties_flat_faces),
        cmocka_unit_test(the_highest_level_meets_the_target),
        cmocka_unit_test(the_highest_level_nearly_matches_an_even_polyhedron),
        cmocka_unit_test(every_part_of_an_assembly_keeps_to_the_error),
        cmocka_unit_test(many_open_parts_do_not_fall_below_the_target),
        cmocka_unit_test(only_the_highest_level_cuts_handles_that_block_the_target),
        cmocka_unit_test(a_large_mesh_decimates_alike_on_one_thread_and_on_three),
        cmocka_unit_test(remeshing_keeps_the_edges_and_corners_of_a_box),
        cmocka_unit_test(remeshing_evens_out_slivers_and_dense_meshes),
        cmocka_unit_test(remeshing_keeps_cloth_open_and_thin_things_thick),
        cmocka_unit_test(a_mesh_that_is_thinned_in_blocks_stays_closed),
        cmocka_unit_test(too_fine_a_remesh_is_refused_beforehand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
