#include <stdlib.h>
#include <sys/stat.h>

#include "base/context.h"
#include "mesh_files.h"

#define TILE MESH_FIXTURES "tile.ply"

TASK_TEST(collada_is_in_metres_and_in_its_own_frame) {
    const struct {
        const char *axis;
        hw_file_up up;
    } cases[] = {{"X", HW_FILE_UP_X}, {"Y", HW_FILE_UP_Y}, {"Z", HW_FILE_UP_Z}};
    hw_bytes text = hw_read_file(arena, MESH_FIXTURES "bracket.dae");
    char *axis = strstr(text.data, "Z_UP");
    for (int i = 0; i < 3; i++) {
        *axis = *cases[i].axis;
        const char *path = write_mesh_bytes(arena, "a.DAE", text);
        assert_int_equal(hw_read_mesh_file(task, arena, path).up, cases[i].up);
        assert_point(hw_rotate(hw_up_rotation(cases[i].up), hw_unit_axis(i)), 0, 0, 1);
        hw_mesh mesh = hw_read_mesh(task, arena, path);
        assert_near(hw_mesh_area(&mesh), 4, 1e-5);
        assert_point(hw_mesh_bounds(&mesh).high, 2, 3, 0.5);
    }
}

TASK_TEST(collada_has_materials) {
    const hw_mesh_part *part = hw_read_mesh_file(task, arena, MESH_FIXTURES "bracket.dae").parts;
    assert_string_equal(part->name, "raised");
    assert_string_equal(part->material->name, "paint");
    assert_int_equal(part->material->diffuse_color.texture->image->width, 2);
    assert_point(part->material->emissive_color.value, 1, 0, 0);
    assert_near(part->attributes->uvs.values[1], 0.75, 0);
}

TASK_TEST(ply_has_colors_and_no_up_axis) {
    hw_mesh_file file = hw_read_mesh_file(task, arena, TILE);
    assert_int_equal(file.up, HW_FILE_UP_UNSTATED);
    assert_int_equal(file.parts->mesh->vertex_count, 4);
    assert_near(hw_mesh_area(file.parts->mesh), 2, 0);
    assert_near(file.parts->attributes->colors.values[4], 0.2158605, 1e-6);
    assert_null(file.parts->material);
}

TASK_TEST(binary_ply_may_start_with_a_line_feed_and_must_be_whole) {
    hw_text text = {.arena = arena};
    hw_append(&text, "ply\nformat binary_little_endian 1.0\nelement vertex 3\nproperty float x\n"
                     "property float y\nproperty float z\nelement face 1\n"
                     "property list uchar int vertex_indices\nend_header\n");
    const float x = 1 + '\n' * 0x1p-23F;
    hw_append_bytes(&text, (float[]){x, 0, 0, 0, 1, 0, 0, 0, 1}, 9 * sizeof(float));
    hw_append_char(&text, 3);
    hw_append_bytes(&text, (int32_t[]){0, 1, 2}, 3 * sizeof(int32_t));
    hw_bytes bytes = {text.items, text.count};
    assert_near(hw_read_mesh(task, arena, write_mesh_bytes(arena, "a.ply", bytes)).vertices->x, x,
                0);
    bytes.size--;
    assert_unreadable(task, write_mesh_bytes(arena, "a.ply", bytes), HW_ERROR_INPUT, "truncated");
}

TASK_TEST(bad_files_are_errors) {
    assert_text_unreadable(arena, "a.dae", "<COLLADA", "Assimp cannot read it");
    assert_text_unreadable(arena, "a.fbx", "?", "Assimp cannot read it");
    assert_unreadable(task, MESH_FIXTURES "gone.ply", HW_ERROR_IO, "cannot read");
    hw_bytes text = hw_read_file(arena, TILE);
    ((char *)text.data)[text.size - 2] = '7';
    assert_unreadable(task, write_mesh_bytes(arena, "a.ply", text), HW_ERROR_INPUT, "damaged");
}

static void restore_helpers(void *unused) {
    (void)unused;
    unsetenv("HULLWRIGHT_HELPER_DIR");
}

static void replace_helper(hw_arena *arena, const char *script) {
    const char *folder = temporary_folder(arena);
    hw_defer(arena, restore_helpers, NULL);
    setenv("HULLWRIGHT_HELPER_DIR", folder, 1);
    if (script) {
        chmod(write_text(arena, folder, "hullwright-assimp",
                         hw_format(arena, "#!/bin/sh\n%s\n", script)),
              S_IRWXU);
    }
}

TASK_TEST(a_helper_that_fails_is_an_error) {
    replace_helper(arena, NULL);
    assert_unreadable(task, TILE, HW_ERROR_IO, "hullwright-assimp, which cannot be run");
    replace_helper(arena, "exit 127");
    assert_unreadable(task, TILE, HW_ERROR_IO, "check that Assimp is installed");
    replace_helper(arena, "ulimit -c 0; echo half a reply; kill -SEGV $$");
    assert_unreadable(task, TILE, HW_ERROR_INPUT, "Assimp crashed");
    replace_helper(arena, "ulimit -c 0; kill -XCPU $$");
    assert_unreadable(task, TILE, HW_ERROR_INPUT, "did not finish");
    replace_helper(arena, "head -c 1000 /dev/zero; printf HW_HELP1");
    assert_unreadable(task, TILE, HW_ERROR_INPUT, "nothing valid");
}

static bool refuse(const char *stage, double fraction, void *user) {
    (void)stage, (void)fraction, (void)user;
    return false;
}

static void read_tile(hw_task *task, void *arena) {
    hw_progress(task, "load", 0);
    task->context->config.progress = refuse;
    hw_read_mesh(task, arena, TILE);
}

TASK_TEST(a_stuck_helper_can_be_cancelled) {
    replace_helper(arena, "exec sleep 100");
    assert_int_equal(hw_catch(task, read_tile, arena), HW_ERROR_CANCELLED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collada_is_in_metres_and_in_its_own_frame),
        cmocka_unit_test(collada_has_materials),
        cmocka_unit_test(ply_has_colors_and_no_up_axis),
        cmocka_unit_test(binary_ply_may_start_with_a_line_feed_and_must_be_whole),
        cmocka_unit_test(bad_files_are_errors),
        cmocka_unit_test(a_helper_that_fails_is_an_error),
        cmocka_unit_test(a_stuck_helper_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
