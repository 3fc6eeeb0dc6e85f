#include "support.h"

#include "base/random.h"
#include "geometry/bvh.h"
#include "geometry/hull.h"
#include "geometry/solid.h"
#include "process/decompose/decompose.h"
#include "process/decompose/tally.h"

static const double RING = 0.75, TUBE = 0.25; // A torus whose longest side is 2.

static const hw_solid *solid_of(hw_arena *arena, const hw_mesh *mesh) {
    hw_solid solid = hw_make_solid(arena, mesh);
    return HW_COPY(arena, hw_solid, &solid, 1);
}

static bool is_covered(hw_hulls hulls, hw_vec3 point) {
    for (size_t i = 0; i < hulls.count; i++) {
        if (hw_hull_contains(&hulls.hulls[i], point, &(size_t){0})) {
            return true;
        }
    }
    return false;
}

static double total_volume(hw_hulls hulls) {
    double volume = 0;
    for (size_t i = 0; i < hulls.count; i++) {
        volume += hw_mesh_volume(&hulls.hulls[i]);
    }
    return volume;
}

static hw_vec3 point_on(const hw_mesh *mesh, hw_random *random) {
    size_t t = hw_random_below(random, (uint32_t)mesh->triangle_count);
    hw_vec3 edge = hw_lerp(hw_corner(mesh, t, 0), hw_corner(mesh, t, 1), hw_random_real(random));
    return hw_lerp(edge, hw_corner(mesh, t, 2), hw_random_real(random));
}

// The error by sampling, for a mesh whose longest side is 2. It shares no step with the search.
static double sampled_error(hw_arena *arena, const hw_mesh *mesh, hw_hulls hulls) {
    enum { COUNT = 3000 };
    hw_mesh all = hw_mesh_concatenate(arena, hulls.hulls, hulls.count);
    hw_bvh input = hw_bvh_build(arena, mesh), output = hw_bvh_build(arena, &all);
    hw_random random = {5};
    hw_vec3 *points = HW_ALLOC(arena, hw_vec3, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        points[i] =
            i % 3 == 0 ? hw_random_in_cube(&random) : point_on(i % 3 == 1 ? &all : mesh, &random);
    }
    hw_solid solid = hw_make_solid(arena, mesh);
    const uint8_t *inside = hw_solid_inside_points(arena, &solid, points, COUNT);
    double error = 0;
    for (size_t i = 0; i < COUNT; i++) {
        bool of_input = inside[i] || i % 3 == 2,
             of_hulls = i % 3 == 1 || is_covered(hulls, points[i]);
        if (of_input != of_hulls) {
            const hw_bvh *other = of_input ? &output : &input;
            error =
                hw_max(error, hw_bvh_nearest(other, points[i], INFINITY, HW_NO_TRIANGLE).distance);
        }
    }
    return error;
}

static hw_hulls checked(hw_arena *arena, const hw_mesh *mesh, const hw_options *options) {
    hw_hulls hulls =
        hw_compute_decomposition(hw_arena_task(arena), arena, solid_of(arena, mesh), options);
    double error = sampled_error(arena, mesh, hulls);
    assert_true(error <= options->decompose.threshold);
    assert_true(hulls.error <= options->decompose.threshold);
    assert_true(error <= 1.05 * hulls.error + 0.006);
    return hulls;
}

// Five overlapping slabs, open at the top.
static hw_mesh make_bin(hw_arena *arena, double wall) {
    hw_mesh slabs[] = {
        make_box(arena, hw_v3(-1, -0.8, -0.5), hw_v3(1, 0.8, wall - 0.5)),
        make_box(arena, hw_v3(-1, -0.8, -0.5), hw_v3(wall - 1, 0.8, 0.5)),
        make_box(arena, hw_v3(1 - wall, -0.8, -0.5), hw_v3(1, 0.8, 0.5)),
        make_box(arena, hw_v3(-1, -0.8, -0.5), hw_v3(1, wall - 0.8, 0.5)),
        make_box(arena, hw_v3(-1, 0.8 - wall, -0.5), hw_v3(1, 0.8, 0.5)),
    };
    return hw_mesh_concatenate(arena, slabs, HW_COUNT_OF(slabs));
}

TASK_TEST(a_box_is_its_own_hull) {
    hw_mesh box = make_box(arena, hw_v3(10, 10, 10), hw_v3(11, 12, 13));
    hw_options options = hw_default_options();
    hw_hulls hulls = hw_compute_decomposition(task, arena, solid_of(arena, &box), &options);
    assert_int_equal(hulls.count, 1);
    assert_int_equal(hulls.hulls[0].vertex_count, 8);
    assert_near(total_volume(hulls), 6, 1e-9);
    assert_near(hulls.error, 0, 1e-6);
}

TASK_TEST(a_bin_is_its_five_walls) {
    hw_mesh bin = make_bin(arena, 0.15);
    hw_options options = hw_default_options();
    hw_hulls hulls = checked(arena, &bin, &options);
    assert_int_equal(hulls.count, 5);
    assert_near(total_volume(hulls), 2 * 1.6 - 1.7 * 1.3 * 0.85, 0.01);
}

// A prism in the inside edge through `corner` along `axis`, for a cavity around the origin.
static hw_mesh make_fillet(hw_arena *arena, hw_vec3 corner, int axis, double size) {
    hw_vec3 points[6];
    for (int i = 0; i < 6; i++) {
        int across = i / 2;
        double inward = across == axis ? 0 : -copysign(size, hw_component(corner, across));
        points[i] = hw_add_scaled(corner, hw_unit_axis(across), inward);
        points[i] =
            hw_add_scaled(points[i], hw_unit_axis(axis), -2 * (i % 2) * hw_component(corner, axis));
    }
    return hw_convex_hull(arena, points, 6);
}

TASK_TEST(fillets_do_not_tilt_a_drawer_s_walls) {
    const double fillet = 0.018;
    hw_mesh pieces[9] = {make_bin(arena, 0.15)};
    for (int i = 0; i < 4; i++) {
        hw_vec3 corner = {i % 2 ? 0.85 : -0.85, i / 2 ? 0.65 : -0.65, -0.35};
        pieces[1 + i] = make_fillet(arena, corner, i % 2, fillet);
        pieces[5 + i] = make_fillet(arena, corner, 2, fillet);
    }
    hw_mesh drawer = hw_mesh_concatenate(arena, pieces, 9);
    hw_options options = hw_default_options();
    for (options.decompose.seed = 0; options.decompose.seed < 6; options.decompose.seed++) {
        hw_hulls hulls = checked(arena, &drawer, &options);
        assert_int_equal(hulls.count, 5);
        assert_true(hulls.error < 3 * fillet);
    }
}

// Each hole is just too wide to fill. Slicing the plate thinner would leave them in every slice.
TASK_TEST(a_plate_is_cut_through_its_holes) {
    hw_mesh bars[6];
    const double edges[] = {-1, -0.53, -0.47, 0.47, 0.53, 1};
    for (size_t i = 0; i < 3; i++) {
        double from = edges[2 * i], to = edges[2 * i + 1];
        bars[i] = make_box(arena, hw_v3(from, -1, -0.1), hw_v3(to, 1, 0.1));
        bars[i + 3] = make_box(arena, hw_v3(-1, from, -0.1), hw_v3(1, to, 0.1));
    }
    hw_mesh plate = hw_mesh_concatenate(arena, bars, 6);
    hw_options options = hw_default_options();
    options.decompose.threshold = 0.027;
    for (options.decompose.seed = 0; options.decompose.seed < 4; options.decompose.seed++) {
        assert_in_range(checked(arena, &plate, &options).count, 3, 10);
    }
}

// Samples in separate groups, each of which sees only itself, need a hull for each group.
TASK_TEST(the_estimate_counts_separate_groups_exactly) {
    hw_random random = {9};
    for (uint32_t trial = 0; trial < 200; trial++) {
        uint32_t groups[HW_SAMPLES], sides_of_group[40] = {0};
        hw_sample_set seen[HW_SAMPLES + 1] = {0}, above = {0};
        for (int i = 0; i < HW_SAMPLES; i++) {
            groups[i] = hw_random_below(&random, 1 + trial % 40);
            bool is_above = i == 0 || (i > 1 && hw_random_below(&random, 200) < trial);
            above.words[i / 64] |= (uint64_t)is_above << i % 64;
            sides_of_group[groups[i]] |= 1U << is_above;
        }
        for (int i = 0; i < HW_SAMPLES * HW_SAMPLES; i++) {
            int row = i / HW_SAMPLES, column = i % HW_SAMPLES;
            seen[row].words[column / 64] |= (uint64_t)(groups[row] == groups[column])
                                            << column % 64;
        }
        hw_tally others;
        hw_division division;
        float hulls[2];
        hw_tally_others(&others, seen);
        hw_divide_samples(&division, above);
        hw_estimate_hulls(seen, &others, &division, hulls);
        for (int side = 0; side < 2; side++) {
            uint32_t expected = 0;
            for (int group = 0; group < 40; group++) {
                expected += sides_of_group[group] >> side & 1;
            }
            assert_near(hulls[side], expected, expected == 1 ? 0 : 1e-3);
        }
    }
}

// A chord of the hole's circle is 0.1 deep over 74 degrees, so five hulls is the least.
TASK_TEST(a_torus_takes_few_hulls_at_each_threshold) {
    hw_mesh torus = make_torus(arena, RING, TUBE, 40);
    hw_options options = hw_default_options();
    const double thresholds[] = {0.1, 0.05, 0.02};
    const size_t most[] = {6, 9, 16};
    for (int i = 0; i < 3; i++) {
        options.decompose.threshold = thresholds[i];
        assert_in_range(checked(arena, &torus, &options).count, 5, most[i]);
    }
}

TASK_TEST(the_threshold_holds_on_random_heaps) {
    hw_random random = {3};
    for (int trial = 0; trial < 8; trial++) {
        hw_mesh pieces[5];
        for (int i = 0; i < 5; i++) {
            hw_vec3 half = hw_add(hw_vec3_abs(hw_random_in_cube(&random)), hw_v3(0.01, 0.01, 0.01));
            hw_mesh box = make_box(arena, hw_negate(half), half);
            box.triangle_count = i == 0 && trial % 2 ? 2 : 12; // A bare quad.
            hw_pose pose = {hw_random_in_cube(&random),
                            hw_quat_from_euler(hw_random_in_cube(&random))};
            pieces[i] = hw_mesh_transform(arena, &box, hw_affine_from_pose(pose, hw_v3(1, 1, 1)));
        }
        hw_mesh heap = hw_mesh_concatenate(arena, pieces, 5);
        hw_box bounds = hw_mesh_bounds(&heap);
        double scale = 2 / hw_longest_side(bounds);
        hw_pose centred = {hw_scale(hw_box_centre(bounds), -scale), hw_identity_quat()};
        heap = hw_mesh_transform(arena, &heap,
                                 hw_affine_from_pose(centred, hw_v3(scale, scale, scale)));
        hw_options options = hw_default_options();
        options.decompose.seed = trial;
        options.decompose.threshold = trial < 4 ? 0.1 : 0.04;
        checked(arena, &heap, &options);
    }
}

// Corners on or just off a small lattice make needles, and coincident and coplanar triangles.
TASK_TEST(degenerate_soups_take_few_hulls) {
    const hw_vec3 scales[] = {{1, 1, 1}, {0.1, 0.3, 0.7}, {1, 1, 1e-3}, {1, 1e-9, 1}};
    const double nudges[] = {0, 1e-15, 1e-9, -1e-6, 1e-3, 0.4};
    hw_random random = {11};
    for (int trial = 0; trial < 60; trial++) {
        hw_vec3 vertices[12];
        const hw_triangle triangles[] = {{{0, 1, 2}}, {{3, 4, 5}}, {{6, 7, 8}}, {{9, 10, 11}}};
        for (int i = 0; i < 12; i++) {
            hw_vec3 p = hw_scale(hw_random_in_cube(&random), 2);
            p = hw_v3(floor(p.x) + nudges[hw_random_below(&random, 6)], floor(p.y), floor(p.z));
            vertices[i] = hw_mul(i == 2 && trial % 2 ? hw_lerp(vertices[0], vertices[1], 0.5) : p,
                                 scales[trial % 4]);
            vertices[i].z += 1e-9 * i * i;
        }
        hw_mesh soup = {vertices, 12, triangles, 1 + (size_t)trial / 15};
        hw_options options = hw_default_options();
        options.decompose.threshold = trial % 3 ? 0.1 : 0.3;
        hw_hulls hulls = hw_compute_decomposition(task, arena, solid_of(arena, &soup), &options);
        assert_in_range(hulls.count, 1, 5 * soup.triangle_count);
        assert_true(hulls.error <= options.decompose.threshold);
    }
}

TASK_TEST(a_bottle_stays_hollow_and_a_sealed_void_is_filled) {
    hw_mesh bin = make_bin(arena, 0.15);
    hw_mesh parts[] = {bin, make_box(arena, hw_v3(-1, -0.8, 0.4), hw_v3(0.75, 0.8, 0.5))};
    hw_mesh bottle = hw_mesh_concatenate(arena, parts, 2);
    hw_options options = hw_default_options();
    assert_false(is_covered(checked(arena, &bottle, &options), hw_v3(0, 0, 0)));

    parts[0] = make_box(arena, hw_v3(-1, -1, -1), hw_v3(1, 1, 1));
    parts[1] = make_box(arena, hw_v3(0.9, -0.9, -0.9), hw_v3(-0.9, 0.9, 0.9));
    hw_mesh hollow = hw_mesh_concatenate(arena, parts, 2);
    assert_int_equal(
        hw_compute_decomposition(task, arena, solid_of(arena, &hollow), &options).count, 1);
}

TASK_TEST(a_quad_becomes_a_shell) {
    hw_mesh quad = make_box(arena, hw_v3(-1, -1, 0), hw_v3(1, 1, 1));
    quad.triangle_count = 2;
    hw_options options = hw_default_options();
    assert_near(total_volume(checked(arena, &quad, &options)), 4 * 0.005, 1e-6);
}

TASK_TEST(caps_on_hulls_and_vertices_are_obeyed) {
    hw_mesh torus = make_torus(arena, RING, TUBE, 24);
    hw_options options = hw_default_options();
    hw_mesh bin = make_bin(arena, 0.15);
    hw_hulls hulls;
    for (int64_t cap = 4; cap <= 16; cap += 3) {
        options.decompose.max_ch_vertex = cap;
        hulls = checked(arena, cap % 2 ? &bin : &torus, &options);
        assert_in_range(hulls.count, 5, 1200 / cap);
        for (size_t i = 0; i < hulls.count; i++) {
            assert_in_range(hulls.hulls[i].vertex_count, 4, cap);
        }
    }
    options = hw_default_options();
    options.decompose.max_convex_hull = 1;
    hulls = hw_compute_decomposition(task, arena, solid_of(arena, &torus), &options);
    assert_int_equal(hulls.count, 1);
    assert_near(hulls.error, hypot(RING, TUBE) - TUBE, 0.03);

    hw_mesh apart[3];
    for (int i = 0; i < 3; i++) {
        apart[i] = make_box(arena, hw_v3(i * i, 0, 0), hw_v3(i * i + 0.1, 1, 1));
    }
    hw_mesh row = hw_mesh_concatenate(arena, apart, 3);
    options.decompose.max_convex_hull = 2;
    hulls = hw_compute_decomposition(task, arena, solid_of(arena, &row), &options);
    assert_int_equal(hulls.count, 2);
    assert_near(total_volume(hulls), 1.2, 1e-6);
}

TASK_TEST(every_mode_keeps_the_threshold) {
    hw_mesh torus = make_torus(arena, RING, TUBE, 24);
    const hw_options defaults = hw_default_options();
    hw_options modes[] = {defaults, defaults, defaults, defaults, defaults, defaults, defaults};
    modes[0].decompose.apx_mode = HW_APX_BOX;
    modes[1].decompose.extrude = true;
    modes[2].decompose.pca = true;
    modes[3].decompose.merge = false;
    modes[4].decompose.preprocess_mode = HW_PREPROCESS_ON;
    modes[5].decompose.resolution = 1;
    modes[6].decompose.effort = 0.01;
    hw_hulls results[HW_COUNT_OF(modes)];
    for (size_t i = 0; i < HW_COUNT_OF(modes); i++) {
        results[i] = checked(arena, &torus, &modes[i]);
    }
    for (size_t i = 0; i < results[0].count; i++) {
        hw_vec3 size = hw_box_size(hw_mesh_bounds(&results[0].hulls[i]));
        assert_near(hw_mesh_volume(&results[0].hulls[i]), size.x * size.y * size.z, 1e-9);
    }
    assert_true(total_volume(results[1]) > total_volume(checked(arena, &torus, &defaults)));
}

TASK_TEST(enclosing_hulls_hold_the_whole_surface_within_the_threshold) {
    hw_pose turned = {{0, 0, 0}, hw_quat_from_euler(hw_v3(0.1, 0.2, 0.05))};
    hw_mesh shapes[] = {make_torus(arena, RING, TUBE, 40), make_torus(arena, RING, TUBE, 12),
                        make_bin(arena, 0.001)};
    shapes[1] = hw_mesh_transform(arena, &shapes[1], hw_affine_from_pose(turned, hw_v3(1, 1, 1)));
    shapes[1].triangle_count -= 30;
    hw_random random = {2};
    for (int trial = 0; trial < 12; trial++) {
        const hw_mesh *mesh = &shapes[trial % 3];
        hw_options options = hw_default_options();
        options.decompose.enclose = true;
        options.decompose.max_ch_vertex = trial < 6 ? 256 : 12;
        options.decompose.apx_mode = trial / 3 == 1 ? HW_APX_BOX : HW_APX_HULL;
        options.decompose.max_convex_hull = trial < 9 ? -1 : 2;
        hw_hulls hulls =
            trial < 9 ? checked(arena, mesh, &options)
                      : hw_compute_decomposition(task, arena, solid_of(arena, mesh), &options);
        for (size_t i = 0; i < hulls.count; i++) {
            assert_in_range(hulls.hulls[i].vertex_count, 4, options.decompose.max_ch_vertex);
        }
        for (size_t i = 0; i < 1000; i++) {
            size_t triangle = hw_random_below(&random, (uint32_t)mesh->triangle_count);
            assert_true(
                is_covered(hulls, i % 2 ? point_on(mesh, &random) : hw_corner(mesh, triangle, 0)));
        }
    }
}

TASK_TEST(a_very_fine_mesh_is_cut_through_a_proxy) {
    hw_mesh torus = make_torus(arena, RING, TUBE, 200);
    hw_options options = hw_default_options();
    options.decompose.effort = 0.1;
    assert_in_range(checked(arena, &torus, &options).count, 5, 7);
}

static void decompose_too_finely(hw_task *task, void *mesh) {
    hw_options options = hw_default_options();
    options.decompose.real_metric = true;
    options.decompose.threshold = 0.001;
    hw_compute_decomposition(task, hw_scratch_begin(task), solid_of(hw_scratch_begin(task), mesh),
                             &options);
}

TASK_TEST(a_threshold_in_metres_follows_the_size) {
    hw_mesh torus = make_torus(arena, 10 * RING, 10 * TUBE, 24);
    hw_options options = hw_default_options();
    options.decompose.real_metric = true;
    options.decompose.threshold = 0.5;
    hw_hulls hulls = hw_compute_decomposition(task, arena, solid_of(arena, &torus), &options);
    assert_near(hulls.error_metres, 0.4, 0.1);
    assert_near(hulls.error_metres, 10 * hulls.error, 1e-9);
    assert_fails(task, decompose_too_finely, &torus, HW_ERROR_ARGUMENT, "use 0.01 or more");
}

TASK_TEST(only_a_walled_cavity_makes_a_container) {
    hw_options options = hw_default_options();
    hw_mesh bin = make_bin(arena, 0.05), torus = make_torus(arena, RING, TUBE, 24);
    hw_pose tilt = {{0, 0, 0}, hw_quat_from_euler(hw_v3(0.7, 0.6, 0.8))};
    hw_mesh tilted = hw_mesh_transform(arena, &bin, hw_affine_from_pose(tilt, hw_v3(1, 1, 1)));
    hw_mesh tray = hw_mesh_transform(arena, &bin, hw_affine_from_pose(tilt, hw_v3(1, 1, 0.1)));
    hw_mesh bracket = bin;
    bracket.triangle_count = 36;
    assert_true(hw_compute_single_hull(task, arena, solid_of(arena, &bin), &options).is_container);
    assert_true(
        hw_compute_single_hull(task, arena, solid_of(arena, &tilted), &options).is_container);
    assert_false(
        hw_compute_single_hull(task, arena, solid_of(arena, &tray), &options).is_container);
    assert_false(
        hw_compute_single_hull(task, arena, solid_of(arena, &bracket), &options).is_container);
    assert_false(
        hw_compute_single_hull(task, arena, solid_of(arena, &torus), &options).is_container);
    assert_near(hw_compute_single_hull(task, arena, solid_of(arena, &bin), &options).hulls.error,
                0.75, 0.04);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_is_its_own_hull),
        cmocka_unit_test(a_bin_is_its_five_walls),
        cmocka_unit_test(fillets_do_not_tilt_a_drawer_s_walls),
        cmocka_unit_test(a_plate_is_cut_through_its_holes),
        cmocka_unit_test(the_estimate_counts_separate_groups_exactly),
        cmocka_unit_test(a_torus_takes_few_hulls_at_each_threshold),
        cmocka_unit_test(the_threshold_holds_on_random_heaps),
        cmocka_unit_test(degenerate_soups_take_few_hulls),
        cmocka_unit_test(a_bottle_stays_hollow_and_a_sealed_void_is_filled),
        cmocka_unit_test(a_quad_becomes_a_shell),
        cmocka_unit_test(caps_on_hulls_and_vertices_are_obeyed),
        cmocka_unit_test(every_mode_keeps_the_threshold),
        cmocka_unit_test(enclosing_hulls_hold_the_whole_surface_within_the_threshold),
        cmocka_unit_test(a_very_fine_mesh_is_cut_through_a_proxy),
        cmocka_unit_test(a_threshold_in_metres_follows_the_size),
        cmocka_unit_test(only_a_walled_cavity_makes_a_container),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
