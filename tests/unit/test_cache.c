#include <dirent.h>
#include <unistd.h>

#include "base/output.h"
#include "cache/cache.h"
#include "support.h"

typedef struct trial {
    hw_context *context;
    const char *folder;
    int computed;
    bool fails;
} trial;

static void compute(hw_task *task, hw_arena *out, void *result, const void *user) {
    trial *state = (trial *)user;
    state->computed++;
    hw_warn(task, "a wall is 100%% thin");
    if (state->fails) {
        hw_fail(task, HW_ERROR_INPUT, "no good");
    }
    *(hw_mesh *)result = make_box(out, hw_v3(0, 0, 0), hw_v3(1, 2, 3));
}

static void describe(hw_archive *archive, void *result) {
    hw_archive_mesh(archive, result);
}

static void destroy_context(void *context) {
    hw_context_destroy(context);
}

static trial begin_trial(hw_arena *arena) {
    hw_config config = hw_default_config();
    config.cache_dir = temporary_folder(arena);
    trial state = {hw_context_create(&config), config.cache_dir};
    hw_defer(arena, destroy_context, state.context);
    return state;
}

static hw_status look_up(trial *state, const char *subject, int version, const char *first,
                         const char *second) {
    hw_clear_reports(state->context);
    hw_task *task = hw_call_begin(state->context);
    if (HW_TRY(task)) {
        const hw_bytes inputs[] = {{first, strlen(first)}, {second, strlen(second)}};
        hw_cached_work work = {"test", HW_CACHE_REMESH, version,  inputs,
                               2,      compute,         describe, state};
        hw_mesh mesh = {0};
        hw_set_subject(task, subject);
        hw_run_cached(task, hw_scratch_begin(task), &work, &mesh);
        assert_near(hw_mesh_volume(&mesh), 6, 1e-12);
    }
    return hw_call_end(task);
}

static const char *find_entry(hw_arena *arena, const char *folder) {
    const char *path = NULL;
    DIR *listing = opendir(folder);
    for (const struct dirent *file; (file = readdir(listing));) {
        path = hw_has_extension(file->d_name, ".rm") ? hw_path_join(arena, folder, file->d_name)
                                                     : path;
    }
    closedir(listing);
    return path;
}

TASK_TEST(a_hit_repeats_the_warnings_under_its_own_subject) {
    trial state = begin_trial(arena);
    const char *const subjects[] = {"first.obj", "second.obj"};
    for (size_t i = 0; i < HW_COUNT_OF(subjects); i++) {
        assert_int_equal(look_up(&state, subjects[i], 1, "a", "b"), HW_OK);
        assert_int_equal(hw_warning_count(state.context), 1);
        assert_string_equal(hw_warning_at(state.context, 0),
                            hw_format(arena, "%s: a wall is 100%% thin", subjects[i]));
    }
    assert_int_equal(state.computed, 1);
}

TASK_TEST(the_version_and_the_bounds_of_inputs_are_in_the_key) {
    trial state = begin_trial(arena);
    look_up(&state, NULL, 1, "ab", "c");
    look_up(&state, NULL, 2, "ab", "c");
    look_up(&state, NULL, 1, "a", "bc");
    assert_int_equal(state.computed, 3);
}

TASK_TEST(a_failure_is_not_stored) {
    trial state = begin_trial(arena);
    state.fails = true;
    assert_int_equal(look_up(&state, "a.obj", 1, "a", "b"), HW_ERROR_INPUT);
    assert_string_equal(hw_error_message(state.context), "a.obj: no good");
    assert_null(find_entry(arena, state.folder));
}

TASK_TEST(any_damage_is_recomputed_and_mended) {
    trial state = begin_trial(arena);
    look_up(&state, NULL, 1, "a", "b");
    const char *path = find_entry(arena, state.folder);
    hw_bytes whole = hw_read_file(arena, path);
    for (size_t at = 0; at < whole.size; at++) {
        char *changed = HW_COPY(arena, char, whole.data, whole.size);
        changed[at] ^= 0x40;
        hw_write_file(task, path, changed, whole.size);
        assert_int_equal(look_up(&state, NULL, 1, "a", "b"), HW_OK);
        assert_int_equal(truncate(path, (off_t)at), 0);
        assert_int_equal(look_up(&state, NULL, 1, "a", "b"), HW_OK);
        assert_int_equal(state.computed, 1 + 2 * (at + 1));
    }
    assert_memory_equal(hw_read_file(arena, path).data, whole.data, whole.size);
}

static void read_mesh_and_strings(hw_task *task, void *bytes) {
    hw_archive archive = {.unread = *(hw_bytes *)bytes, .out = hw_scratch_begin(task)};
    hw_mesh mesh = {0};
    hw_string_list strings = {0};
    hw_archive_mesh(&archive, &mesh);
    hw_archive_strings(&archive, &strings);
    hw_mesh_area(&mesh);
    for (size_t i = 0; i < strings.count; i++) {
        assert_true(strlen(strings.items[i]) < ((hw_bytes *)bytes)->size);
    }
}

// Anyone who can write to the folder can also give damaged bytes a valid checksum.
TASK_TEST(an_archive_is_checked_without_the_checksum) {
    hw_text text = {.arena = arena};
    hw_mesh box = make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 1, 1));
    hw_archive writer = {.written = &text};
    hw_archive_mesh(&writer, &box);
    hw_archive_strings(&writer, &(hw_string_list){(const char *[]){"one", ""}, 2});
    size_t refused = 0;
    for (size_t at = 0; at < text.count; at++) {
        assert_fails(task, read_mesh_and_strings, &(hw_bytes){text.items, at}, HW_ERROR_INPUT,
                     "damaged");
        text.items[at] ^= 0x40;
        refused +=
            hw_attempt(task, read_mesh_and_strings, &(hw_bytes){text.items, text.count}) != HW_OK;
        text.items[at] ^= 0x40;
    }
    // Only positions and letters may be anything.
    assert_int_equal(refused, text.count - 8 * sizeof(hw_vec3) - strlen("one"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hit_repeats_the_warnings_under_its_own_subject),
        cmocka_unit_test(the_version_and_the_bounds_of_inputs_are_in_the_key),
        cmocka_unit_test(a_failure_is_not_stored),
        cmocka_unit_test(any_damage_is_recomputed_and_mended),
        cmocka_unit_test(an_archive_is_checked_without_the_checksum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
