// The geometry stages through their public calls, with an allocation failing at each point. A
// sanitizer finds leaks.
#include <limits.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/map.h"
#include "hullwright/hullwright.h"
#include "soups.h"

// Points tried in each stage, evenly spread. HULLWRIGHT_FULL tries them all.
enum { SAMPLED_POINTS = 40 };

// On success, frees the result and gives a hash of it.
typedef hw_status stage_fn(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                           uint64_t *hash);

static hw_status tetrahedralize(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                                uint64_t *hash) {
    hw_tets *tets = NULL;
    hw_status status = hw_tetrahedralize(context, mesh, options, &tets);
    assert_int_equal(tets != NULL, status == HW_OK);
    if (tets) {
        *hash = hw_hash_bytes(tets->vertices, tets->vertex_count * sizeof *tets->vertices) ^
                hw_hash_bytes(tets->tets, tets->tet_count * sizeof *tets->tets);
    }
    hw_free(tets);
    return status;
}

static hw_status sample(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                        uint64_t *hash) {
    hw_particles *particles = NULL;
    hw_status status = hw_sample(context, mesh, options, &particles);
    assert_int_equal(particles != NULL, status == HW_OK);
    if (particles) {
        *hash = hw_hash_bytes(particles->positions, particles->count * sizeof(hw_vec3));
    }
    hw_free(particles);
    return status;
}

static hw_status take_surface(hw_status status, hw_surface *surface, uint64_t *hash) {
    assert_int_equal(surface != NULL, status == HW_OK);
    if (surface) {
        *hash = hw_hash_bytes(surface->mesh.vertices, surface->mesh.vertex_count * sizeof(hw_vec3));
    }
    hw_free(surface);
    return status;
}

static hw_status decimate(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                          uint64_t *hash) {
    hw_surface *surface = NULL;
    hw_status status = hw_decimate(context, mesh, options, &surface);
    return take_surface(status, surface, hash);
}

static hw_status remesh(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                        uint64_t *hash) {
    hw_surface *surface = NULL;
    hw_status status = hw_remesh(context, mesh, options, &surface);
    return take_surface(status, surface, hash);
}

// A fault is reported, or else leaves the result as it was, and so does the next call.
static void sweep(stage_fn *stage, hw_mesh mesh, const hw_options *options, int threads) {
    hw_config config = hw_default_config();
    config.cache = false;
    config.threads = threads;
    hw_context *context = hw_context_create(&config);
    uint64_t expected = 0, hash = 0;
    atomic_store(&context->allocations_until_failure, LONG_MAX);
    assert_int_equal(stage(context, &mesh, options, &expected), HW_OK);
    long points = LONG_MAX - atomic_load(&context->allocations_until_failure), failures = 0;
    long stride = getenv("HULLWRIGHT_FULL") ? 1 : 1 + points / SAMPLED_POINTS;
    for (long point = 1; point <= points; point += stride) {
        atomic_store(&context->allocations_until_failure, point);
        hw_status status = stage(context, &mesh, options, &hash);
        assert_true(status == HW_ERROR_MEMORY || (status == HW_OK && hash == expected));
        failures += status != HW_OK;
    }
    assert_true(failures > points / stride / 2);
    atomic_store(&context->allocations_until_failure, 0);
    assert_int_equal(stage(context, &mesh, options, &hash), HW_OK);
    assert_int_equal(hash, expected);
    hw_context_destroy(context);
}

static hw_mesh box_and_sheet(hw_arena *arena) {
    return soup_join(arena, make_box(arena, hw_v3(0, 0, 0.3), hw_v3(1, 1, 1)), soup_square(arena));
}

TASK_TEST(tetrahedra) {
    hw_options options = hw_default_options();
    options.tet.tet_size_ratio = 0.3;
    options.tet.tet_tolerance = 0.15;
    sweep(tetrahedralize, make_torus(arena, 1, 0.4, 12), &options, 1);
    sweep(tetrahedralize, box_and_sheet(arena), &options, 2);
}

TASK_TEST(particles_of_each_sampler) {
    hw_options options = hw_default_options();
    options.particle.particle_size = 0.15;
    for (hw_sampler sampler = 0; sampler <= HW_SAMPLER_RELAXED; sampler++) {
        options.particle.sampler = sampler;
        sweep(sample, box_and_sheet(arena), &options, 1 + (int)sampler % 2);
    }
}

TASK_TEST(decimation_in_blocks) {
    hw_options options = hw_default_options();
    options.decimate = (hw_decimate_options){100, 8};
    sweep(decimate, make_torus(arena, 1, 0.4, 48), &options, 2);
}

TASK_TEST(surfaces_in_groups_of_parts) {
    hw_mesh pair = soup_join(arena, make_torus(arena, 1, 0.2, 24), make_torus(arena, 2, 0.2, 24));
    hw_options options = hw_default_options();
    options.decimate = (hw_decimate_options){8, 4};
    options.remesh.edge_length = 0.5;
    sweep(decimate, pair, &options, 2);
    sweep(remesh, pair, &options, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tetrahedra),
        cmocka_unit_test(particles_of_each_sampler),
        cmocka_unit_test(decimation_in_blocks),
        cmocka_unit_test(surfaces_in_groups_of_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
