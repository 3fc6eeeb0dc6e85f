// Every mesh fixture, cut short, with bytes changed, and short of memory.
#include "base/context.h"
#include "base/output.h"
#include "base/random.h"
#include "mesh_files.h"

enum { CUTS = 40, CHANGES = 160, STEP_WITH_HELPER = 7 };

static const char *const NAMES[] = {"crate.obj",        "crate.mtl",     "wedge.stl",
                                    "wedge_binary.stl", "features.gltf", "grid_meshopt.glb",
                                    "wedge_draco.glb",  "bracket.dae",   "tile.ply"};
enum { FIRST_WITH_HELPER = 6 };

static void check_attribute(const hw_mesh_part *part, const hw_attribute *attribute, size_t width) {
    for (size_t i = 0; attribute->values && i < 3 * part->mesh->triangle_count; i++) {
        const float *value = corner_value(part, attribute, width, i / 3, (int)(i % 3));
        assert_true(isfinite(value[0]) && isfinite(value[width - 1]));
    }
}

static void read_and_check(hw_task *task, void *path) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh_file file = hw_read_mesh_file(task, scratch, path);
    for (const hw_mesh_part *part = file.parts; part < file.parts + file.part_count; part++) {
        assert_int_equal(hw_mesh_compact(scratch, part->mesh).vertex_count,
                         part->mesh->vertex_count);
        assert_true(hw_vec3_finite(hw_mesh_bounds(part->mesh).low));
        if (part->attributes) {
            check_attribute(part, &part->attributes->normals, 3);
            check_attribute(part, &part->attributes->uvs, 2);
            check_attribute(part, &part->attributes->colors, 4);
        }
    }
    hw_scratch_end(scratch);
}

static hw_bytes damage(hw_arena *arena, hw_bytes good, size_t round, hw_random *random) {
    if (round < CUTS) {
        return (hw_bytes){good.data, good.size * round / CUTS};
    }
    char *data = HW_COPY(arena, char, good.data, good.size);
    for (size_t i = 0; i <= round % 3; i++) {
        // Digits get past the syntax, to the counts and indices.
        uint32_t byte =
            round % 2 ? '0' + hw_random_below(random, 10) : hw_random_below(random, 256);
        data[hw_random_below(random, (uint32_t)good.size)] = (char)byte;
    }
    return (hw_bytes){data, good.size};
}

TASK_TEST(a_damaged_file_gives_a_valid_mesh_or_an_error_that_names_it) {
    hw_random random = {1};
    for (size_t n = 0; n < HW_COUNT_OF(NAMES); n++) {
        const char *folder = temporary_folder(arena), *path = hw_path_join(arena, folder, NAMES[n]);
        write_text(arena, folder, "crate.obj", hw_read_file(arena, MESH_FIXTURES "crate.obj").data);
        const char *model =
            hw_has_extension(path, ".mtl") ? hw_path_join(arena, folder, "crate.obj") : path;
        hw_bytes good = hw_read_file(arena, hw_path_join(arena, MESH_FIXTURES, NAMES[n]));
        for (size_t round = 0; round < CUTS + CHANGES;
             round += n < FIRST_WITH_HELPER ? 1 : STEP_WITH_HELPER) {
            hw_bytes bad = damage(arena, good, round, &random);
            hw_write_file(task, path, bad.data, bad.size);
            hw_status status = hw_attempt(task, read_and_check, (void *)model);
            assert_true(status != HW_ERROR_INTERNAL && status != HW_ERROR_IO);
            assert_true(status == HW_OK || hw_starts_with(hw_failure(task), folder));
        }
    }
}

// The sanitizers see any leak.
TASK_TEST(any_allocation_may_fail) {
    for (size_t n = 0; n < HW_COUNT_OF(NAMES); n++) {
        const char *path = hw_path_join(arena, MESH_FIXTURES, NAMES[n]);
        hw_status status = hw_is_mesh_file(path) ? HW_ERROR_MEMORY : HW_OK;
        for (long allowed = 1; status == HW_ERROR_MEMORY;
             allowed += n < FIRST_WITH_HELPER ? 1 : 3) {
            size_t mark = hw_scratch_mark(task);
            task->context->allocations_until_failure = allowed;
            status = hw_catch(task, read_and_check, (void *)path);
            task->context->allocations_until_failure = 0;
            hw_scratch_release(task, mark);
        }
        assert_int_equal(status, HW_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_file_gives_a_valid_mesh_or_an_error_that_names_it),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
