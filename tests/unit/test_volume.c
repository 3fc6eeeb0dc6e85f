// Distance grids, particles, and the writers.
#include "base/file.h"
#include "process/particles.h"
#include "process/sdf.h"
#include "support.h"

static hw_vec3 node_of(const hw_sdf *sdf, size_t index) {
    size_t row = index / sdf->resolution[2];
    size_t layer = row / sdf->resolution[1];
    hw_vec3 steps = {(double)layer, (double)(row % sdf->resolution[1]),
                     (double)(index % sdf->resolution[2])};
    return hw_add(sdf->origin, hw_mul(steps, sdf->cell_size));
}

static size_t node_count(const hw_sdf *sdf) {
    return sdf->resolution[0] * sdf->resolution[1] * sdf->resolution[2];
}

static double box_distance(hw_vec3 point, hw_vec3 half) {
    hw_vec3 past = hw_sub(hw_vec3_abs(point), half);
    return hw_length(hw_vec3_max(past, hw_v3(0, 0, 0))) + hw_min(hw_max_component(past), 0);
}

static hw_options with_resolution(int64_t fewest, int64_t most) {
    hw_options options = hw_default_options();
    options.sdf.sdf_min_res = fewest;
    options.sdf.sdf_max_res = most;
    return options;
}

static const hw_vec3 SQUARE[] = {{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}, {-1, 1, 0}};
static const hw_triangle HALVES[] = {{{0, 1, 2}}, {{0, 2, 3}}};

TASK_TEST(a_box_has_its_known_field) {
    hw_vec3 half = {0.5, 0.3, 0.2};
    hw_vec3 place = {1e4, -2e3, 5};
    hw_mesh box = make_box(arena, hw_sub(place, half), hw_add(place, half));
    hw_options options = with_resolution(21, 21);
    hw_sdf sdf = hw_compute_sdf(task, arena, &box, &options);
    assert_int_equal(node_count(&sdf), 21 * 21 * 21);
    for (size_t i = 0; i < node_count(&sdf); i++) {
        hw_vec3 node = hw_sub(node_of(&sdf, i), place);
        assert_near(sdf.distance[i], box_distance(node, half), 1e-6);
        // Going back along the gradient by the distance reaches the surface.
        hw_vec3 gradient = {sdf.gradient[3 * i], sdf.gradient[3 * i + 1], sdf.gradient[3 * i + 2]};
        assert_near(hw_length(gradient), 1, 1e-6);
        assert_near(box_distance(hw_add_scaled(node, gradient, -sdf.distance[i]), half), 0, 1e-6);
    }
}

TASK_TEST(a_torus_with_a_hole_and_flipped_faces_keeps_its_sign) {
    hw_mesh torus = make_torus(arena, 1, 0.4, 48);
    hw_triangle *triangles = HW_COPY(arena, hw_triangle, torus.triangles, torus.triangle_count);
    for (size_t t = 0; t < torus.triangle_count; t += 7) {
        triangles[t] = (hw_triangle){{triangles[t].v[1], triangles[t].v[0], triangles[t].v[2]}};
    }
    torus.triangles = triangles + 5;
    torus.triangle_count -= 5;
    hw_options options = with_resolution(24, 24);
    hw_sdf sdf = hw_compute_sdf(task, arena, &torus, &options);
    for (size_t i = 0; i < node_count(&sdf); i++) {
        hw_vec3 node = node_of(&sdf, i);
        assert_near(sdf.distance[i], hypot(hypot(node.x, node.y) - 1, node.z) - 0.4, 0.015);
    }
}

TASK_TEST(a_sheet_is_a_shell) {
    hw_options options = with_resolution(17, 17);
    options.repair.shell_thickness = 0.1;
    hw_sdf sdf = hw_compute_sdf(task, arena, &(hw_mesh){SQUARE, 4, HALVES, 2}, &options);
    for (size_t i = 0; i < node_count(&sdf); i++) {
        assert_near(sdf.distance[i], box_distance(node_of(&sdf, i), hw_v3(1, 1, 0)) - 0.05, 1e-6);
    }
}

TASK_TEST(each_axis_has_its_own_cells) {
    hw_mesh box = make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 0.405, 0.01));
    hw_options options = with_resolution(20, 40);
    options.sdf.sdf_cell_size = 0.02;
    hw_sdf sdf = hw_compute_sdf(task, arena, &box, &options);
    assert_int_equal(sdf.resolution[0], 40);
    assert_int_equal(sdf.resolution[1], 32);
    assert_int_equal(sdf.resolution[2], 20);
    assert_near(sdf.cell_size.y, 0.02, 0);
    assert_near(sdf.origin.x, -0.1, 1e-12);
}

typedef struct request {
    hw_mesh mesh;
    hw_options options;
} request;

static void run_sdf(hw_task *task, void *user) {
    request *r = user;
    hw_compute_sdf(task, hw_scratch_begin(task), &r->mesh, &r->options);
}

static void run_particles(hw_task *task, void *user) {
    request *r = user;
    hw_compute_particles(task, hw_scratch_begin(task), &r->mesh, &r->options);
}

TASK_TEST(hopeless_work_is_refused) {
    request r = {make_torus(arena, 1, 0.1, 12), with_resolution(2000, 2000)};
    assert_fails(task, run_sdf, &r, HW_ERROR_LIMIT, "136.00 GB");
    r.options.sdf.sdf_max_res = 16;
    assert_fails(task, run_sdf, &r, HW_ERROR_ARGUMENT, "sdf_min_res");
    r.options.particle.particle_size = 1e-4;
    assert_fails(task, run_particles, &r, HW_ERROR_LIMIT, "raise particle_size");
    r.options.particle = (hw_particle_options){5, HW_SAMPLER_REGULAR, 100};
    assert_fails(task, run_particles, &r, HW_ERROR_INPUT, "lower particle_size");
}

static hw_particles sample(hw_task *task, hw_arena *arena, hw_mesh mesh, hw_sampler sampler,
                           double size) {
    hw_options options = hw_default_options();
    options.particle.sampler = sampler;
    options.particle.particle_size = size;
    return hw_compute_particles(task, arena, &mesh, &options);
}

static double least_gap(const hw_particles *particles) {
    double least = INFINITY;
    for (size_t i = 0; i < particles->count; i++) {
        for (size_t j = 0; j < i; j++) {
            least = hw_min(least, hw_distance(particles->positions[i], particles->positions[j]));
        }
    }
    return least / particles->particle_size;
}

TASK_TEST(regular_particles_start_half_a_size_in) {
    hw_mesh box = make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 0.5, 0.3));
    hw_particles particles = sample(task, arena, box, HW_SAMPLER_REGULAR, 0.1);
    assert_int_equal(particles.count, 150);
    assert_near(particles.particle_volume, 1e-3, 1e-15);
    assert_near(hw_distance(particles.positions[0], hw_v3(0.05, 0.05, 0.05)), 0, 1e-12);
    assert_near(least_gap(&particles), 1, 1e-9);
}

TASK_TEST(particles_fill_a_torus) {
    hw_mesh torus = make_torus(arena, 1, 0.4, 32);
    double volume = hw_mesh_volume(&torus);
    for (hw_sampler sampler = 0; sampler <= HW_SAMPLER_RELAXED; sampler++) {
        hw_particles particles = sample(task, arena, torus, sampler, 0.12);
        assert_near(particles.particle_volume * (double)particles.count, volume, 1e-9);
        assert_near(particles.particle_volume / pow(0.12, 3), 1, 0.08);
        double clearance = INFINITY;
        for (size_t i = 0; i < particles.count; i++) {
            hw_vec3 p = particles.positions[i];
            clearance = hw_min(clearance, 0.4 - hypot(hypot(p.x, p.y) - 1, p.z));
        }
        assert_true(clearance > (sampler == HW_SAMPLER_RELAXED ? 0.25 * 0.12 : -0.005));
        assert_true((least_gap(&particles) > 0.75) == (sampler != HW_SAMPLER_RANDOM));
    }
}

TASK_TEST(a_sheet_gets_one_layer) {
    hw_mesh sheet = {SQUARE, 4, HALVES, 2};
    assert_int_equal(sample(task, arena, sheet, HW_SAMPLER_REGULAR, 0.1).count, 400);
    hw_particles relaxed = sample(task, arena, sheet, HW_SAMPLER_RELAXED, 0.1);
    assert_near(relaxed.particle_volume * (double)relaxed.count, 4 * 0.005, 1e-12);
    for (size_t i = 0; i < relaxed.count; i++) {
        assert_near(relaxed.positions[i].z, 0, 0);
    }
    assert_true(least_gap(&relaxed) > 0.6);
}

static void assert_file_has(hw_arena *arena, const char *path, const char *fragment) {
    hw_bytes bytes = hw_read_file(arena, path);
    assert_non_null(memmem(bytes.data, bytes.size, fragment, strlen(fragment)));
}

TASK_TEST(writers_follow_the_extension) {
    const hw_vec3 corners[] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 0.5}};
    hw_tets tets = {corners, 4, &(hw_tet){{0, 1, 2, 3}}, 1, HALVES, 1};
    const float values[6] = {0};
    hw_sdf sdf = {{2, 1, 1}, .distance = values, .gradient = values};
    hw_particles particles = {corners, 4, 1, 1};
    const char *folder = temporary_folder(arena);
    hw_context *context = hw_context_create(NULL);
    const char *const expected[][2] = {{"a.MESH", "Tetrahedra\n1\n1 2 3 4 1\nEnd"},
                                       {"a.msh", "3 1 4 1\n1 1 2 3 4\n$EndElements"},
                                       {"a.vtk", "0 0 0.5\nCELLS 1 5\n4 0 1 2 3\n"}};
    for (size_t i = 0; i < HW_COUNT_OF(expected); i++) {
        const char *path = hw_path_join(arena, folder, expected[i][0]);
        assert_int_equal(hw_write_tets(context, &tets, path), HW_OK);
        assert_file_has(arena, path, expected[i][1]);
    }
    const char *npz = hw_path_join(arena, folder, "a.npz");
    const char *ply = hw_path_join(arena, folder, "a.ply");
    assert_int_equal(hw_write_tets(context, &tets, npz), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_write_particles(context, &particles, npz), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_write_sdf(context, &sdf, ply), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_write_sdf(context, NULL, npz), HW_ERROR_ARGUMENT);
    assert_false(hw_is_file(npz) || hw_is_file(ply));
    assert_int_equal(hw_write_sdf(context, &sdf, npz), HW_OK);
    assert_file_has(arena, npz, "'shape': (2, 1, 1, 3)");
    assert_int_equal(hw_write_particles(context, &particles, ply), HW_OK);
    assert_file_has(arena, ply, "element vertex 4\n");
    hw_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_has_its_known_field),
        cmocka_unit_test(a_torus_with_a_hole_and_flipped_faces_keeps_its_sign),
        cmocka_unit_test(a_sheet_is_a_shell),
        cmocka_unit_test(each_axis_has_its_own_cells),
        cmocka_unit_test(hopeless_work_is_refused),
        cmocka_unit_test(regular_particles_start_half_a_size_in),
        cmocka_unit_test(particles_fill_a_torus),
        cmocka_unit_test(a_sheet_gets_one_layer),
        cmocka_unit_test(writers_follow_the_extension),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
