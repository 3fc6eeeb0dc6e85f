// Streams give the bytes that a plain loop would, in a file and in memory.
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/stream.h"
#include "support.h"

static void print_index(hw_text *text, size_t index, const void *user) {
    hw_append_integer(text, (int64_t)index);
    hw_append(text, user);
}

static void assert_same(hw_bytes actual, hw_text expected) {
    assert_int_equal(actual.size, expected.count);
    assert_true(memcmp(actual.data, expected.items, expected.count) == 0);
}

TASK_TEST(items_keep_their_order_at_any_count) {
    const char *path = hw_path_join(arena, temporary_folder(arena), "items.txt");
    static const size_t COUNTS[] = {0, 1, 8192, 8193, 65535, 65536, 65537, 200000};
    for (size_t c = 0; c < HW_COUNT_OF(COUNTS); c++) {
        hw_text expected = {arena};
        hw_append(&expected, "start ");
        for (size_t i = 0; i < COUNTS[c]; i++) {
            hw_append_format(&expected, "%zu\n", i);
        }
        size_t half = expected.count;
        hw_stream streams[] = {{{arena}}, {{arena}, hw_outputs_begin(arena), path}};
        for (hw_stream *stream = streams; stream < streams + 2; stream++) {
            hw_append(&stream->text, "start ");
            hw_stream_items(stream, COUNTS[c], HW_NUMBER_SIZE + 1, print_index, "\n");
            hw_stream_bytes(stream, expected.items, half);
            hw_flush(stream);
        }
        hw_outputs_commit(streams[1].outputs);
        hw_append_bytes(&expected, hw_copy(arena, expected.items, half, 1), half);
        assert_same((hw_bytes){streams[0].text.items, streams[0].text.count}, expected);
        assert_same(hw_read_file(arena, path), expected);
    }
}

TASK_TEST(a_stream_that_is_not_committed_leaves_nothing) {
    const char *folder = hw_path_join(arena, temporary_folder(arena), "new");
    hw_arena *scratch = hw_scratch_begin(task);
    hw_stream stream = {{scratch}, hw_outputs_begin(scratch), hw_path_join(arena, folder, "a")};
    hw_stream_items(&stream, 100000, HW_NUMBER_SIZE + 1, print_index, "\n");
    assert_int_equal(access(folder, F_OK), 0);
    hw_scratch_end(scratch);
    assert_int_not_equal(access(folder, F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_keep_their_order_at_any_count),
        cmocka_unit_test(a_stream_that_is_not_committed_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
