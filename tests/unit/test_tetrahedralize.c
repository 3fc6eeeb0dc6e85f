#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "geometry/bvh.h"
#include "process/tetrahedralize/delaunay.h"
#include "process/tetrahedralize/measure.h"
#include "process/tetrahedralize/tetrahedralize.h"
#include "support.h"

static hw_mesh boundary_of(const hw_tets *tets) {
    return (hw_mesh){tets->vertices, tets->vertex_count, tets->boundary, tets->boundary_count};
}

// From the parts of two edges that are at right angles to a third, as the mesher does not.
static double least_dihedral(const hw_tets *tets, hw_tet tet) {
    static const int EDGES[6][4] = {{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 3, 1, 2},
                                    {1, 2, 0, 3}, {1, 3, 0, 2}, {2, 3, 0, 1}};
    double least = 180;
    for (int e = 0; e < 6; e++) {
        hw_vec3 ways[4];
        for (int k = 1; k < 4; k++) {
            ways[k] =
                hw_sub(tets->vertices[tet.v[EDGES[e][k]]], tets->vertices[tet.v[EDGES[e][0]]]);
        }
        double cosine = hw_dot(hw_normalize(hw_cross(ways[1], ways[2])),
                               hw_normalize(hw_cross(ways[1], ways[3])));
        least = hw_min(least, hw_degrees(acos(cosine)));
    }
    return least;
}

static uint64_t face_key(hw_triangle face) {
    const uint32_t *v = face.v;
    int first = v[0] < v[1] && v[0] < v[2] ? 0 : v[1] < v[2] ? 1 : 2;
    return (uint64_t)v[first] << 42 | (uint64_t)v[(first + 1) % 3] << 21 | v[(first + 2) % 3];
}

// No two elements lie on the same side of a face, and the boundary is the faces with one element.
static void check_faces(hw_arena *arena, const hw_tets *tets) {
    hw_map faces = {0};
    for (size_t i = 0; i < 4 * tets->tet_count; i++) {
        bool added = false;
        hw_map_insert(arena, &faces, face_key(hw_tet_face(tets->tets[i / 4], i % 4)), &added);
        assert_true(added);
    }
    size_t open = 0;
    for (size_t i = 0; i < 4 * tets->tet_count; i++) {
        open += !hw_map_find(&faces, face_key(hw_reversed(hw_tet_face(tets->tets[i / 4], i % 4))));
    }
    assert_int_equal(open, tets->boundary_count);
    for (size_t i = 0; i < tets->boundary_count; i++) {
        assert_non_null(hw_map_find(&faces, face_key(tets->boundary[i])));
        assert_null(hw_map_find(&faces, face_key(hw_reversed(tets->boundary[i]))));
    }
}

static void check_embedding(const hw_tets *tets, const hw_mesh *mesh) {
    double size = hw_longest_side(hw_mesh_bounds(mesh));
    assert_int_equal(tets->embedding_count, mesh->vertex_count);
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        hw_embedding e = tets->embedding[v];
        hw_vec3 sum = {0, 0, 0};
        for (int k = 0; k < 4; k++) {
            hw_vec3 corner = tets->vertices[tets->tets[e.tet].v[k]];
            sum = hw_add_scaled(sum, hw_sub(corner, mesh->vertices[v]), e.weights[k]);
        }
        assert_near(e.weights[0] + e.weights[1] + e.weights[2] + e.weights[3], 1, 1e-9);
        assert_near(hw_length(sum), 0, 1e-7 * size);
    }
}

// Fills a mesh, and checks all that is promised of any result.
static hw_tets fill(hw_task *task, hw_arena *arena, hw_mesh mesh, const hw_options *options) {
    hw_tets tets = hw_compute_tets(task, arena, &mesh, options);
    assert_in_range(tets.tet_count, 1, options->tet.max_tets);
    double volume = 0;
    double least = 180;
    for (size_t i = 0; i < tets.tet_count; i++) {
        assert_true(hw_tet_volume(tets.vertices, tets.tets[i]) > 0);
        volume += hw_tet_volume(tets.vertices, tets.tets[i]);
        least = hw_min(least, least_dihedral(&tets, tets.tets[i]));
    }
    assert_near(tets.volume / volume, 1, 1e-6);
    assert_near(tets.min_dihedral, least, 1e-3);
    assert_true(least >= hw_min(options->tet.mindihedral, 10));
    check_faces(arena, &tets);
    check_embedding(&tets, &mesh);
    return tets;
}

static hw_options sized(double ratio) {
    hw_options options = hw_default_options();
    options.tet.tet_size_ratio = ratio;
    return options;
}

static hw_mesh turned(hw_arena *arena, hw_mesh mesh, uint64_t seed) {
    hw_random random = {seed};
    double parts[4];
    for (int k = 0; k < 4; k++) {
        parts[k] = hw_random_real(&random) - 0.5;
    }
    hw_quat turn = hw_quat_normalize((hw_quat){parts[0], parts[1], parts[2], parts[3]});
    return hw_mesh_transform(arena, &mesh, (hw_affine){hw_mat3_from_quat(turn), {3, -2, 1}});
}

static hw_mesh inside_out(hw_arena *arena, hw_mesh mesh) {
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, mesh.triangle_count);
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        triangles[t] = hw_reversed(mesh.triangles[t]);
    }
    mesh.triangles = triangles;
    return mesh;
}

static hw_mesh centred_box(hw_arena *arena, double x, double y, double z) {
    return make_box(arena, hw_v3(-x, -y, -z), hw_v3(x, y, z));
}

// Lattice points are cospherical and coplanar in every way.
TASK_TEST(delaunay_cells_have_empty_spheres) {
    hw_delaunay d = hw_delaunay_begin(arena, 1);
    hw_random random = {1};
    for (int i = 0; i < 300; i++) {
        uint32_t n = hw_random_below(&random, 125);
        uint32_t digits[3] = {n % 5, n / 5 % 5, n / 25};
        hw_vec3 point = hw_scale(hw_v3(digits[0], digits[1], digits[2]), 0.25);
        point.x -= i % 2 ? hw_random_real(&random) : 0;
        if (hw_delaunay_dig(&d, point, d.vertices.items[0].cell, false)) {
            hw_delaunay_commit(&d, point, HW_OUTSIDE);
        }
    }
    assert_in_range(d.points.count, 200, 280); // Repeats are refused.
    double volume = 0;
    for (size_t c = 0; c < d.cells.count; c++) {
        hw_tet tet = d.cells.items[c].tet;
        if (d.cells.items[c].label == HW_UNUSED) {
            continue;
        }
        hw_exact_point p[4];
        for (int k = 0; k < 4; k++) {
            p[k] = d.vertices.items[tet.v[k]].rounded;
        }
        assert_true(hw_is_above(p[0], p[1], p[2], p[3]));
        for (size_t v = 0; v < d.points.count; v++) {
            assert_false(hw_is_in_sphere(p, d.vertices.items[v].rounded));
        }
        volume += hw_tet_volume(d.points.items, tet);
    }
    assert_near(volume, hw_tet_volume(d.points.items, (hw_tet){{0, 1, 2, 3}}), 1e-6);
}

TASK_TEST(a_cube_keeps_its_volume_edges_and_corners) {
    for (uint64_t seed = 0; seed < 4; seed++) {
        hw_mesh cube = centred_box(arena, 0.5, 0.5, 0.5);
        cube = seed ? turned(arena, cube, seed) : cube;
        hw_options options = sized(seed == 0 ? NAN : 0.1 * (double)seed);
        hw_tets tets = fill(task, arena, cube, &options);
        assert_near(tets.volume, 1, 1e-6);
        hw_mesh boundary = boundary_of(&tets);
        assert_near(hw_mesh_area(&boundary), 6, 1e-6);
        assert_true(tets.thickened_to == 0);
    }
}

TASK_TEST(edges_have_the_size_asked_for_and_grow_inside) {
    hw_mesh cube = centred_box(arena, 1, 1, 1);
    hw_options options = hw_default_options();
    options.tet.tet_size = 0.125;
    hw_tets graded = fill(task, arena, cube, &options);
    hw_mesh boundary = boundary_of(&graded);
    double total = 0;
    for (size_t t = 0; t < boundary.triangle_count; t++) {
        total += hw_distance(hw_corner(&boundary, t, 0), hw_corner(&boundary, t, 1));
    }
    assert_near(total / (double)boundary.triangle_count, 0.125, 0.025);
    options.tet.tet_grading = false;
    assert_true(fill(task, arena, cube, &options).tet_count > graded.tet_count * 3 / 2);
}

TASK_TEST(no_element_exceeds_maxvolume) {
    hw_options options = sized(0.2);
    options.tet.maxvolume = 1e-3;
    hw_tets tets = fill(task, arena, make_torus(arena, 1, 0.3, 32), &options);
    for (size_t i = 0; i < tets.tet_count; i++) {
        assert_true(hw_tet_volume(tets.vertices, tets.tets[i]) <= 1e-3);
    }
}

TASK_TEST(a_higher_angle_is_reached) {
    hw_options options = sized(0.1);
    options.tet.mindihedral = 22;
    assert_true(fill(task, arena, make_torus(arena, 1, 0.4, 32), &options).min_dihedral >= 22);
}

TASK_TEST(a_thin_ring_keeps_its_volume) {
    hw_options options = hw_default_options();
    hw_mesh ring = turned(arena, make_torus(arena, 1, 0.015, 48), 5);
    hw_tets tets = fill(task, arena, ring, &options);
    assert_near(tets.volume / hw_mesh_volume(&ring), 1, 0.02);
    assert_true(tets.error <= 0.02);
}

TASK_TEST(a_cavity_behind_thin_walls_stays_empty) {
    hw_mesh parts[] = {centred_box(arena, 1, 0.3, 0.2),
                       inside_out(arena, centred_box(arena, 0.98, 0.28, 0.18))};
    hw_mesh hollow = turned(arena, hw_mesh_concatenate(arena, parts, 2), 6);
    hw_options options = hw_default_options();
    hw_tets tets = fill(task, arena, hollow, &options);
    assert_near(tets.volume / hw_mesh_volume(&hollow), 1, 0.01);
    assert_true(tets.thickened_to == 0);
}

TASK_TEST(overlapping_and_touching_parts_are_united) {
    hw_mesh parts[] = {centred_box(arena, 1, 0.2, 0.2), centred_box(arena, 0.3, 0.8, 0.1),
                       make_box(arena, hw_v3(0.5, -0.1, 0.2), hw_v3(0.9, 0.1, 0.7))};
    hw_options options = hw_default_options();
    hw_tets tets = fill(task, arena, hw_mesh_concatenate(arena, parts, 3), &options);
    assert_near(tets.volume, 0.32 + 0.144 + 0.04, 0.005);
    // One piece with no hollow is a sphere, by Euler's formula.
    bool *used = HW_ALLOC_ZERO(arena, bool, tets.vertex_count);
    size_t count = 0;
    for (size_t i = 0; i < 3 * tets.boundary_count; i++) {
        count += !used[tets.boundary[i / 3].v[i % 3]];
        used[tets.boundary[i / 3].v[i % 3]] = true;
    }
    assert_int_equal(count - tets.boundary_count / 2, 2);
}

TASK_TEST(a_sheet_becomes_a_slab) {
    const hw_vec3 corners[] = {{0, 0, 0},   {1, 0, 0},   {1, 0.5, 0},
                               {0, 0.5, 0}, {0, 0, 0.3}, {0, 0.5, 0.3}};
    const hw_triangle halves[] = {{{0, 1, 2}}, {{0, 2, 3}}, {{0, 3, 5}}, {{0, 5, 4}}};
    hw_options options = hw_default_options();
    hw_tets flat = fill(task, arena, (hw_mesh){corners, 4, halves, 2}, &options);
    assert_near(flat.thickened_to, 0.008, 1e-12);
    assert_near(flat.volume, 0.5 * 0.008, 1e-5);
    assert_true(flat.error <= 0.02);
    options.repair.shell_thickness = 0.05;
    assert_near(fill(task, arena, (hw_mesh){corners, 6, halves, 4}, &options).volume, 0.65 * 0.05,
                0.002);
}

TASK_TEST(a_wall_too_thin_for_the_budget_is_thickened) {
    hw_mesh foil = centred_box(arena, 1, 0.3, 0.002);
    hw_options options = hw_default_options();
    options.tet.max_tets = 10000;
    hw_tets tets = fill(task, arena, foil, &options);
    assert_true(tets.thickened_to > 0);
    assert_true(tets.error <= 0.02);
    assert_true(tets.volume > hw_mesh_volume(&foil));
}

TASK_TEST(a_hair_on_a_block_is_covered) {
    hw_mesh parts[] = {make_box(arena, hw_v3(-1, -0.3, -0.3), hw_v3(-0.5, 0.3, 0.3)),
                       make_box(arena, hw_v3(-0.6, 0, 0), hw_v3(1, 1e-4, 1e-4))};
    hw_options options = sized(0.1);
    hw_tets tets = fill(task, arena, hw_mesh_concatenate(arena, parts, 2), &options);
    hw_mesh boundary = boundary_of(&tets);
    hw_bvh tree = hw_bvh_build(arena, &boundary);
    for (int i = 0; i <= 100; i++) {
        hw_vec3 point = {-0.5 + 0.015 * i, 0, 0};
        assert_true(hw_bvh_nearest(&tree, point, INFINITY, HW_NO_TRIANGLE).distance <= 0.02);
    }
}

TASK_TEST(a_knife_edge_is_blunted_within_the_tolerance) {
    hw_mesh wedge = make_box(arena, hw_v3(0, 0, -0.04), hw_v3(1, 0.3, 0.04));
    hw_vec3 *points = HW_COPY(arena, hw_vec3, wedge.vertices, wedge.vertex_count);
    for (size_t v = 0; v < wedge.vertex_count; v++) {
        points[v].z *= points[v].x;
    }
    wedge.vertices = points;
    hw_options options = hw_default_options();
    hw_tets tets = fill(task, arena, wedge, &options);
    assert_near(tets.volume / 0.012, 1, 0.02);
    assert_true(tets.error <= 0.02);
}

TASK_TEST(a_lone_needle_becomes_a_rod) {
    const hw_vec3 corners[] = {{0, 1e-9, 0}, {0, 0, 0}, {1, 0, 0}};
    hw_options options = hw_default_options();
    hw_tets tets = fill(task, arena, (hw_mesh){corners, 3, &(hw_triangle){{0, 1, 2}}, 1}, &options);
    assert_true(tets.error <= 0.02);
    assert_near(hw_longest_side(hw_point_bounds(tets.vertices, tets.vertex_count)), 1, 0.02);
}

TASK_TEST(random_triangles_are_filled) {
    enum { COUNT = 6 };
    hw_random random = {7};
    hw_vec3 points[3 * COUNT];
    hw_triangle triangles[COUNT];
    for (uint32_t i = 0; i < 3 * COUNT; i++) {
        points[i].x = hw_random_real(&random);
        points[i].y = hw_random_real(&random);
        points[i].z = hw_random_real(&random);
        triangles[i / 3].v[i % 3] = i;
    }
    hw_options options = hw_default_options();
    options.tet.tet_tolerance = 0.05;
    hw_mesh soup = {points, HW_COUNT_OF(points), triangles, COUNT};
    assert_true(fill(task, arena, soup, &options).error <= 0.05);
}

TASK_TEST(a_small_budget_gives_a_coarse_mesh) {
    hw_options options = hw_default_options();
    options.tet.max_tets = 400;
    hw_mesh torus = make_torus(arena, 1, 0.3, 32);
    assert_near(fill(task, arena, torus, &options).volume / hw_mesh_volume(&torus), 1, 0.05);
}

static void fill_finely(hw_task *task, void *user) {
    hw_options options = sized(1e-4);
    hw_compute_tets(task, hw_scratch_begin(task), user, &options);
}

TASK_TEST(hopeless_work_is_refused) {
    hw_mesh cube = centred_box(arena, 1, 1, 1);
    assert_fails(task, fill_finely, &cube, HW_ERROR_LIMIT, "raise tet_size_ratio or max_tets");
    const hw_vec3 line[] = {{0, 0, 0}, {1, 0, 0}, {2, 0, 0}};
    assert_fails(task, fill_finely, &(hw_mesh){line, 3, &(hw_triangle){{0, 1, 2}}, 1},
                 HW_ERROR_INPUT, "a line or a point");
}

static bool cancel_at_once(const char *stage, double fraction, void *user) {
    (void)stage, (void)fraction, (void)user;
    return false;
}

static hw_status fill_with(hw_config config, const hw_mesh *mesh, double ratio, hw_tets **result) {
    config.cache = false;
    hw_context *context = hw_context_create(&config);
    hw_options options = sized(ratio);
    hw_status status = hw_tetrahedralize(context, mesh, &options, result);
    hw_context_destroy(context);
    return status;
}

TASK_TEST(threads_and_simd_change_nothing) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 48);
    hw_tets *results[2];
    for (int i = 0; i < 2; i++) {
        hw_config config = hw_default_config();
        config.threads = 1 + 3 * i;
        config.simd = i;
        assert_int_equal(fill_with(config, &torus, 0.04, &results[i]), HW_OK);
    }
    const hw_tets *a = results[0];
    const hw_tets *b = results[1];
    assert_int_equal(a->tet_count, b->tet_count);
    assert_memory_equal(a->tets, b->tets, a->tet_count * sizeof *a->tets);
    assert_memory_equal(a->vertices, b->vertices, a->vertex_count * sizeof *a->vertices);
    assert_memory_equal(a->embedding, b->embedding, a->embedding_count * sizeof *a->embedding);
    hw_free(a);
    hw_free(b);
}

TASK_TEST(long_work_can_be_cancelled) {
    hw_mesh cube = centred_box(arena, 1, 1, 1);
    hw_config config = hw_default_config();
    config.progress = cancel_at_once;
    hw_tets *result = NULL;
    assert_int_equal(fill_with(config, &cube, 0.008, &result), HW_ERROR_CANCELLED);
}

// A cube from -1 to 1 with a funnel in its top, of which the rim is a square of half side `radius`.
static hw_mesh pitted_cube(hw_arena *arena, hw_vec3 tip, double radius) {
    static const hw_vec3 SQUARE[] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};
    hw_vec3 *points = HW_ALLOC(arena, hw_vec3, 14);
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, 24), *next = triangles;
    points[12] = tip;
    points[13] = hw_v3(0, 0, -1);
    for (uint32_t a = 0; a < 4; a++) {
        uint32_t b = (a + 1) % 4;
        points[a] = hw_add(SQUARE[a], hw_v3(0, 0, -1));
        points[4 + a] = hw_add(SQUARE[a], hw_v3(0, 0, 1));
        points[8 + a] = hw_add_scaled(hw_v3(tip.x, tip.y, 1), SQUARE[a], radius);
        for (uint32_t ring = 0; ring < 8; ring += 4) {
            *next++ = (hw_triangle){{ring + a, ring + b, ring + 4 + b}};
            *next++ = (hw_triangle){{ring + a, ring + 4 + b, ring + 4 + a}};
        }
        *next++ = (hw_triangle){{8 + a, 8 + b, 12}};
        *next++ = (hw_triangle){{b, a, 13}};
    }
    return (hw_mesh){points, 14, triangles, 24};
}

static double measure(hw_arena *arena, hw_mesh input, hw_mesh boundary, bool *missed) {
    hw_shape shape = {.solid.mesh = input, .walls = hw_bvh_build(arena, &input)};
    shape.coats[HW_SHEET_COAT].bvh = hw_bvh_build(arena, &(hw_mesh){0});
    return hw_measure_tet_error(hw_arena_task(arena), &shape, &boundary, 0.02, 0.02, missed);
}

// The lid of the funnel is furthest from its walls at the centre, which is no vertex of either
// mesh.
TASK_TEST(a_narrow_peak_of_error_is_never_missed) {
    hw_random random = {3};
    hw_mesh cube = make_box(arena, hw_v3(-1, -1, -1), hw_v3(1, 1, 1));
    for (int trial = 0; trial < 20; trial++) {
        double x = 1.6 * hw_random_real(&random) - 0.8, y = 1.6 * hw_random_real(&random) - 0.8;
        double radius = 0.0205 + 0.001 * trial, depth = 0.5;
        double exact = radius * depth / hypot(radius, depth);
        hw_mesh pitted = pitted_cube(arena, hw_v3(x, y, 1 - depth), radius);
        bool missed[24] = {0};
        // The funnel is within the cube, so only the lid strays.
        double error = measure(arena, pitted, cube, missed);
        assert_true(error >= exact && error <= 1.05 * exact);
        assert_null(memchr(missed, true, sizeof missed));
        // The other way round, the tip strays most, and the lid is left out.
        pitted = pitted_cube(arena, hw_v3(x, y, 1 - 2 * radius), 4 * radius);
        error = measure(arena, cube, pitted, missed);
        assert_true(error >= 2 * radius - 1e-12 && error <= 2.1 * radius);
        assert_non_null(memchr(missed, true, sizeof missed));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delaunay_cells_have_empty_spheres),
        cmocka_unit_test(a_cube_keeps_its_volume_edges_and_corners),
        cmocka_unit_test(edges_have_the_size_asked_for_and_grow_inside),
        cmocka_unit_test(no_element_exceeds_maxvolume),
        cmocka_unit_test(a_higher_angle_is_reached),
        cmocka_unit_test(a_thin_ring_keeps_its_volume),
        cmocka_unit_test(a_cavity_behind_thin_walls_stays_empty),
        cmocka_unit_test(overlapping_and_touching_parts_are_united),
        cmocka_unit_test(a_sheet_becomes_a_slab),
        cmocka_unit_test(a_wall_too_thin_for_the_budget_is_thickened),
        cmocka_unit_test(a_hair_on_a_block_is_covered),
        cmocka_unit_test(a_knife_edge_is_blunted_within_the_tolerance),
        cmocka_unit_test(a_lone_needle_becomes_a_rod),
        cmocka_unit_test(random_triangles_are_filled),
        cmocka_unit_test(a_small_budget_gives_a_coarse_mesh),
        cmocka_unit_test(hopeless_work_is_refused),
        cmocka_unit_test(threads_and_simd_change_nothing),
        cmocka_unit_test(long_work_can_be_cancelled),
        cmocka_unit_test(a_narrow_peak_of_error_is_never_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
