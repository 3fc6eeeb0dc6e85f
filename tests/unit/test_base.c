#include "support.h"

#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/random.h"

enum { ITEMS = 200 };

static void square(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    size_t value = index * index;
    ((size_t **)user)[index] = HW_COPY(out, size_t, &value, 1);
}

static void sum_squares(hw_task *task, hw_arena *out, size_t index, void *user) {
    size_t *squares[ITEMS];
    hw_parallel_for(task, out, index, square, squares);
    for (size_t i = 0; i < index; i++) {
        ((size_t *)user)[index] += *squares[i];
    }
}

TASK_TEST(nested_loops_run_each_item_once) {
    size_t sums[ITEMS] = {0};
    hw_parallel_for(task, arena, ITEMS, sum_squares, sums);
    for (size_t n = 1; n < ITEMS; n++) {
        assert_int_equal(sums[n], (n - 1) * n * (2 * n - 1) / 6);
    }
}

static void warn_then_fail(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out, (void)user;
    usleep(100);
    hw_warn(task, "%zu", index);
    if (index >= 50) {
        hw_fail(task, HW_ERROR_INPUT, "item %zu", index);
    }
}

static void threads_report_as_a_plain_loop_would(void **state) {
    (void)state;
    hw_config config = hw_default_config();
    config.threads = 4;
    hw_context *context = hw_context_create(&config);
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_parallel_for(task, NULL, ITEMS, warn_then_fail, NULL);
    }
    assert_int_equal(hw_call_end(task), HW_ERROR_INPUT);
    assert_string_equal(hw_error_message(context), "item 50");
    assert_int_equal(hw_warning_count(context), 51);
    for (int64_t i = 0, seen; i < 51; i++) {
        const char *warning = hw_warning_at(context, (size_t)i);
        hw_parse_integer(warning, warning + strlen(warning), &seen);
        assert_int_equal(seen, i);
    }
    hw_context_destroy(context);
}

TASK_TEST(containers_keep_their_items_as_they_grow) {
    HW_ARRAY(size_t) list = {0};
    hw_map map = {0};
    for (size_t i = 0; i < 50000; i++) {
        HW_PUSH(arena, &list, 3 * i);
        hw_map_insert(arena, &map, 3 * i, NULL)->index = i;
    }
    for (size_t i = 0; i < list.count; i++) {
        assert_int_equal(hw_map_find(&map, list.items[i])->index, i);
        assert_null(hw_map_find(&map, list.items[i] + 1));
    }
}

TASK_TEST(names_stay_text) {
    hw_text text = {.arena = arena};
    hw_append_xml(&text, "<é\"\x01\xff");
    assert_string_equal(hw_text_string(&text), "&#60;é&#34;\xef\xbf\xbd\xef\xbf\xbd");
    assert_string_equal(hw_safe_file_name(arena, "../../etc/pass wd"), "etc_pass_wd");
    hw_string_map taken = {0};
    assert_string_equal(hw_unique_name(arena, &taken, "a_2"), "a_2");
    assert_string_equal(hw_unique_name(arena, &taken, "a"), "a");
    assert_string_equal(hw_unique_name(arena, &taken, "A"), "A_3");
}

TASK_TEST(numbers_saturate) {
    const char *huge = "+1e999", *tiny = "1e-999";
    double value;
    assert_ptr_equal(hw_parse_real(huge, huge + 6, &value), huge + 6);
    assert_true(isinf(value));
    assert_ptr_equal(hw_parse_real(tiny, tiny + 6, &value), tiny + 6);
    assert_true(value == 0);
}

TASK_TEST(windows_references_and_encodings_are_read) {
    const char *folder = temporary_folder(arena);
    const char *path = write_text(arena, folder, "Parts/Lid.obj", "\xef\xbb\xbfv");
    assert_string_equal(hw_find_file(arena, folder, "parts\\LID.OBJ"), path);
    assert_string_equal(hw_decode_text(arena, hw_read_file(arena, path), path).data, "v");
    assert_string_equal(hw_decode_text(arena, (hw_bytes){"\xff\xfe\xe9\0", 4}, path).data, "é");
}

TASK_TEST(uncommitted_output_leaves_nothing) {
    const char *folder = temporary_folder(arena);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_outputs_add(hw_outputs_begin(scratch), hw_path_join(arena, folder, "a/b/c.txt"), "x", 1);
    hw_scratch_end(scratch);
    assert_int_equal(rmdir(folder), 0);
}

TASK_TEST(rotations_survive_each_representation) {
    hw_random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        hw_vec3 angles = {6 * hw_random_real(&random) - 3, 3 * hw_random_real(&random) - 1.5, 2};
        hw_pose pose = {{1, 2, 3}, hw_quat_from_euler(angles)}, split;
        hw_vec3 scale;
        assert_true(hw_affine_split(hw_affine_from_pose(pose, hw_v3(-2, 3, 4)), &split, &scale));
        assert_near(hw_distance(scale, hw_v3(-2, 3, 4)), 0, 1e-12);
        assert_near(hw_distance(hw_quat_to_euler(split.quat), angles), 0, 1e-9);

        hw_mat3 turn = hw_mat3_from_quat(pose.quat), axes;
        hw_mat3 tensor = hw_mat3_mul(hw_mat3_mul(turn, hw_mat3_diagonal(hw_v3(1, 5, 2))),
                                     hw_mat3_transpose(turn));
        assert_near(hw_distance(hw_symmetric_eigen(tensor, &axes), hw_v3(5, 2, 1)), 0, 1e-12);
        assert_near(fabs(hw_dot(hw_mat3_column(axes, 0), hw_mat3_column(turn, 1))), 1, 1e-12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_each_item_once),
        cmocka_unit_test(threads_report_as_a_plain_loop_would),
        cmocka_unit_test(containers_keep_their_items_as_they_grow),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(numbers_saturate),
        cmocka_unit_test(windows_references_and_encodings_are_read),
        cmocka_unit_test(uncommitted_output_leaves_nothing),
        cmocka_unit_test(rotations_survive_each_representation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
