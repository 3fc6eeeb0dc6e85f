// Passes that go block by block, on inputs of many blocks, against plain loops and known answers.
#include "base/blocks.h"
#include "base/twins.h"
#include "geometry/bvh.h"
#include "geometry/distance.h"
#include "geometry/large_hull.h"
#include "geometry/locality.h"
#include "geometry/solid.h"
#include "geometry/topology.h"
#include "geometry/weld.h"
#include "hullwright/hullwright.h"
#include "import/corners.h"
#include "process/watertighten.h"
#include "soups.h"

enum { MANY = 5 * HW_BLOCK + 123, SEGMENTS = 200 };

static hw_mesh shuffled(hw_arena *arena, hw_mesh mesh) {
    hw_triangle *triangles = HW_COPY(arena, hw_triangle, mesh.triangles, mesh.triangle_count);
    hw_random random = {3};
    for (uint32_t t = (uint32_t)mesh.triangle_count; t > 1; t--) {
        uint32_t other = hw_random_below(&random, t);
        hw_triangle last = triangles[t - 1];
        triangles[t - 1] = triangles[other];
        triangles[other] = last;
    }
    mesh.triangles = triangles;
    return mesh;
}

static hw_mesh moved(hw_arena *arena, hw_mesh mesh, hw_vec3 step) {
    return hw_mesh_transform(arena, &mesh, (hw_affine){hw_identity_affine().linear, step});
}

// Lacks every so many triangles, none of which touch.
static hw_mesh pierced(hw_arena *arena, hw_mesh mesh) {
    hw_triangle *kept = HW_ALLOC(arena, hw_triangle, mesh.triangle_count);
    size_t count = 0;
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        kept[count] = mesh.triangles[t];
        count += t % 1237 != 0;
    }
    return (hw_mesh){mesh.vertices, mesh.vertex_count, kept, count};
}

static size_t keep_sevenths(size_t begin, size_t end, void *kept, const void *user) {
    (void)user;
    size_t count = 0;
    for (size_t i = begin; i < end; i++) {
        ((size_t *)kept)[count] = i;
        count += i % 7 == 0;
    }
    return count;
}

static bool holds_index(size_t begin, size_t end, const void *user) {
    return begin <= *(const size_t *)user && *(const size_t *)user < end;
}

TASK_TEST(blocks_join_up) {
    size_t *kept = HW_ALLOC(arena, size_t, MANY);
    assert_int_equal(hw_parallel_keep(task, MANY, kept, sizeof *kept, keep_sevenths, NULL),
                     (MANY + 6) / 7);
    uint32_t *sums = hw_alloc_sets(arena, MANY + 1);
    hw_running_sums(task, sums, MANY);
    for (size_t i = 0; i <= MANY; i++) {
        assert_int_equal(sums[i], i * (i - 1) / 2);
        assert_true(7 * i >= MANY || kept[i] == 7 * i);
    }
    assert_true(hw_any_block(task, MANY, holds_index, &(size_t){MANY - 1}));
    assert_false(hw_any_block(task, MANY, holds_index, &(size_t){MANY}));
}

TASK_TEST(twins_name_the_first) {
    enum { KINDS = 30000 };
    hw_vec3 *points = HW_ALLOC(arena, hw_vec3, MANY);
    uint32_t *expected = HW_ALLOC(arena, uint32_t, MANY), *first = hw_alloc_indices(arena, KINDS);
    hw_random random = {1};
    for (uint32_t i = 0; i < MANY; i++) {
        uint32_t kind = hw_random_below(&random, KINDS), row = kind / 100;
        points[i] = hw_v3(i % 2 ? 0.0 : -0.0, kind % 100, row);
        expected[i] = first[kind] = first[kind] == HW_NO_INDEX ? i : first[kind];
    }
    hw_twins twins = hw_find_twin_points(arena, points, MANY);
    assert_true(twins.any);
    assert_memory_equal(twins.firsts, expected, MANY * sizeof *expected);
    assert_false(hw_find_twins(arena, hw_alloc_sets(arena, MANY), MANY, sizeof(uint32_t)).any);
}

TASK_TEST(corners_are_numbered_by_first_use) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 2 * SEGMENTS);
    for (size_t size = 12; size <= 24; size += size < 16 ? 4 : 8) {
        hw_mesh mesh = size == 16 ? torus : shuffled(arena, torus);
        size_t count = 3 * mesh.triangle_count;
        char *corners = hw_alloc_zero(arena, count, size);
        for (uint32_t h = 0; h < count; h++) {
            memcpy(corners + (h + 1) * size - 4, &(uint32_t){hw_tail(&mesh, h)}, 4);
        }
        hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, mesh.triangle_count);
        hw_distinct_corners distinct = hw_index_corners(
            arena, (hw_corner_list){corners, mesh.triangle_count, 3 * size, size}, triangles);
        assert_int_equal(distinct.count, mesh.vertex_count);
        for (uint32_t h = 0, seen = 0; h < count; h++) {
            uint32_t index = triangles[h / 3].v[h % 3];
            assert_true(index <= seen);
            seen += index == seen;
            assert_memory_equal((const char *)distinct.items + index * size, corners + h * size,
                                size);
        }
    }
}

static uint64_t edge_key(const hw_mesh *mesh, uint32_t h) {
    uint64_t a = hw_tail(mesh, h), b = hw_head(mesh, h);
    return a < b ? a << 32 | b : b << 32 | a;
}

// Half of the triangles share one vertex, and many edges are crowded.
TASK_TEST(rings_descend_through_each_edge) {
    enum { VERTICES = 9000 };
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, MANY);
    hw_random random = {2};
    for (size_t t = 0; t < MANY; t++) {
        uint32_t v = 1 + hw_random_below(&random, VERTICES - 9);
        triangles[t] = (hw_triangle){{v + 1 + hw_random_below(&random, 3), v, t % 2 ? 0 : v + 7}};
    }
    hw_mesh mesh = {NULL, VERTICES, triangles, MANY};
    const uint32_t *rings = hw_edge_rings(arena, &mesh);
    hw_map latest = {0};
    for (int lap = 0; lap < 2; lap++) {
        for (uint32_t h = 0; h < 3 * MANY; h++) {
            hw_map_value *before = hw_map_insert(arena, &latest, edge_key(&mesh, h), NULL);
            assert_true(lap == 0 || rings[h] == before->index);
            before->index = h;
        }
    }
}

TASK_TEST(mixed_parts_are_told_apart) {
    hw_mesh one = make_torus(arena, 1, 0.3, SEGMENTS);
    hw_mesh two = shuffled(arena, soup_join(arena, one, moved(arena, one, hw_v3(0, 0, 5))));
    const uint32_t *rings = hw_edge_rings(arena, &two);
    hw_parts parts = hw_find_parts(arena, rings, two.triangle_count);
    assert_int_equal(parts.count, 2);
    for (size_t t = 0; t < two.triangle_count; t++) {
        assert_int_equal(parts.of_triangle[t],
                         fabs(hw_corner(&two, t, 0).z - hw_corner(&two, 0, 0).z) > 1);
    }
    assert_true(hw_is_closed_manifold(task, &two, rings));

    hw_mesh low = make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 1, 1));
    hw_mesh touching = soup_join(arena, low, moved(arena, low, hw_v3(1, 1, 1)));
    touching = hw_weld(arena, &touching);
    assert_false(hw_is_closed_manifold(task, &touching, hw_edge_rings(arena, &touching)));
}

TASK_TEST(a_clean_mesh_is_borrowed) {
    hw_mesh torus = make_torus(arena, 1, 0.3, SEGMENTS);
    hw_solid solid = hw_make_solid(arena, &torus);
    assert_true(solid.was_clean);
    assert_ptr_equal(solid.mesh.vertices, torus.vertices);
    assert_ptr_equal(solid.mesh.triangles, torus.triangles);
    assert_ptr_not_equal(hw_weld(arena, &torus).vertices, torus.vertices);
}

TASK_TEST(a_pierced_hollow_torus_has_its_moments) {
    hw_mesh outer = pierced(arena, make_torus(arena, 1, 0.3, SEGMENTS));
    hw_mesh inner = soup_reverse(arena, make_torus(arena, 1, 0.2, SEGMENTS));
    hw_vec3 place = {100, -50, 7};
    hw_mesh mesh = moved(arena, shuffled(arena, soup_join(arena, outer, inner)), place);
    mesh = soup_shatter(arena, mesh, 0);
    hw_solid solid = hw_make_solid(arena, &mesh);
    assert_int_equal(solid.part_count, 2);
    assert_int_equal(solid.cavity_count, 1);
    assert_int_equal(solid.cap_count, inner.triangle_count - outer.triangle_count);
    hw_moments moments = hw_solid_moments(task, &solid, 0);
    assert_near(moments.volume, 2 * HW_PI * HW_PI * (0.09 - 0.04), 2e-3);
    assert_near(hw_distance(moments.centroid, place), 0, 1e-6);
    assert_near(moments.covariance.m[2][2], HW_PI * HW_PI / 2 * (0.0081 - 0.0016), 1e-4);
}

TASK_TEST(only_a_scattered_mesh_is_sorted) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 2 * SEGMENTS), mixed = shuffled(arena, torus);
    assert_ptr_equal(hw_mesh_localised(arena, &torus).triangles, torus.triangles);
    hw_solid solid = hw_make_solid_in_any_order(arena, &mixed);
    assert_ptr_not_equal(solid.mesh.triangles, mixed.triangles);
    assert_true(solid.was_clean);
    assert_near(hw_mesh_volume(&solid.mesh), hw_mesh_volume(&torus), 1e-9);
    assert_ptr_equal(hw_mesh_localised(arena, &solid.mesh).triangles, solid.mesh.triangles);
    hw_options options = hw_default_options();
    hw_surface repaired = hw_compute_watertight(task, arena, &mixed, &options);
    assert_same_surface(&repaired.mesh, &mixed);
}

static void assert_nearest(const hw_bvh *bvh, size_t first, hw_vec3 point) {
    const hw_mesh *mesh = &bvh->mesh;
    double least = INFINITY;
    for (size_t t = first; t < mesh->triangle_count; t++) {
        hw_vec3 closest = hw_closest_on_triangle(point, hw_corner(mesh, t, 0),
                                                 hw_corner(mesh, t, 1), hw_corner(mesh, t, 2));
        least = hw_min(least, hw_distance(point, closest));
    }
    assert_true(hw_bvh_nearest(bvh, point, INFINITY, HW_NO_TRIANGLE).distance == least);
}

static bool count_offer(uint32_t item, void *user) {
    ((uint32_t *)user)[item]++;
    return true;
}

// The tube's slivers are sliced, and the far box crowds the rest into one cell of the curve.
TASK_TEST(a_large_tree_finds_everything) {
    hw_mesh tube = soup_tube(arena, 0.5, 3, 300);
    hw_quat turn = hw_quat_normalize((hw_quat){1, 0.3, 0.2, 0});
    tube = hw_mesh_transform(arena, &tube, (hw_affine){hw_mat3_from_quat(turn)});
    hw_mesh mesh = soup_join(arena, tube, shuffled(arena, make_torus(arena, 1, 0.3, 300)));
    hw_random random = {4};
    for (int round = 0; round < 2; round++) {
        hw_bvh back, all = hw_bvh_build_with_back(arena, &mesh, tube.triangle_count, &back);
        uint32_t *offers = HW_ALLOC_ZERO(arena, uint32_t, mesh.triangle_count);
        hw_bvh_visit_box(&back, all.bounds, count_offer, offers);
        for (size_t t = 0; t < mesh.triangle_count; t++) {
            assert_int_equal(offers[t] > 0, t >= tube.triangle_count);
        }
        for (int i = 0; i < 6; i++) {
            hw_vec3 point = hw_random_in_cube(&random);
            assert_nearest(&all, 0, point);
            assert_nearest(&back, tube.triangle_count, point);
        }
        mesh = soup_join(arena, mesh, make_box(arena, hw_v3(1e4, 0, 0), hw_v3(1e4 + 1, 1, 1)));
    }
}

// The torus's first blocks are followed by flat ones.
TASK_TEST(a_thinned_hull_keeps_its_tolerance) {
    hw_mesh torus = make_torus(arena, 1, 0.3, 2 * SEGMENTS);
    hw_vec3 *points = HW_COPY(arena, hw_vec3, torus.vertices, torus.vertex_count);
    for (size_t v = torus.vertex_count - 2 * (size_t)HW_BLOCK; v < torus.vertex_count; v++) {
        points[v].z = 0.5;
    }
    hw_fitted_hull hull =
        hw_fit_large_hull(arena, points, torus.vertex_count, (hw_hull_limits){0.01, SIZE_MAX, 0});
    assert_true(hull.stick_out <= 0.01);
    hw_bvh bvh = hw_bvh_build(arena, &hull.mesh);
    for (size_t v = 0; v < torus.vertex_count; v += 37) {
        assert_true(hw_hull_contains(&hull.mesh, points[v], &(size_t){0}) ||
                    hw_bvh_within(&bvh, points[v], hull.stick_out + 1e-5, &(uint32_t){0}));
    }
}

TASK_TEST(threads_do_not_change_a_result) {
    hw_mesh mesh = shuffled(arena, pierced(arena, make_torus(arena, 1, 0.3, SEGMENTS)));
    mesh = soup_shatter(arena, mesh, 0);
    hw_options options = hw_default_options();
    options.repair.watertighten = 1;
    hw_hulls *hulls[2];
    hw_surface *surfaces[2];
    for (int i = 0; i < 2; i++) {
        hw_config config = *hw_task_config(task);
        config.threads = i ? 5 : 1;
        hw_context *context = hw_context_create(&config);
        assert_int_equal(hw_decompose(context, &mesh, &options, &hulls[i]), HW_OK);
        assert_int_equal(hw_watertighten(context, &mesh, &options, &surfaces[i]), HW_OK);
        hw_context_destroy(context);
    }
    assert_closed_surface(arena, &surfaces[0]->mesh);
    assert_same_surface(&surfaces[0]->mesh, &surfaces[1]->mesh);
    assert_int_equal(hulls[0]->count, hulls[1]->count);
    for (size_t i = 0; i < hulls[0]->count; i++) {
        assert_same_surface(&hulls[0]->hulls[i], &hulls[1]->hulls[i]);
    }
    for (int i = 0; i < 2; i++) {
        hw_free(hulls[i]);
        hw_free(surfaces[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_join_up),
        cmocka_unit_test(twins_name_the_first),
        cmocka_unit_test(corners_are_numbered_by_first_use),
        cmocka_unit_test(rings_descend_through_each_edge),
        cmocka_unit_test(mixed_parts_are_told_apart),
        cmocka_unit_test(a_clean_mesh_is_borrowed),
        cmocka_unit_test(a_pierced_hollow_torus_has_its_moments),
        cmocka_unit_test(only_a_scattered_mesh_is_sorted),
        cmocka_unit_test(a_large_tree_finds_everything),
        cmocka_unit_test(a_thinned_hull_keeps_its_tolerance),
        cmocka_unit_test(threads_do_not_change_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
