#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/output.h"

void run_in_task(test_body *body) {
    hw_config config = hw_default_config();
    config.cache = false;
    config.threads = 2;
    hw_context *context = hw_context_create(&config);
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        body(task, hw_scratch_begin(task));
    }
    if (hw_call_end(task) != HW_OK) {
        fail_msg("%s", hw_error_message(context));
    }
    hw_context_destroy(context);
}

void check_near(double actual, double expected, double tolerance, const char *expression,
                const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%s is %.17g, not %.17g within %g\n", expression, actual, expected, tolerance);
        _fail(file, line);
    }
}

void assert_fails(hw_task *task, void (*work)(hw_task *task, void *user), void *user,
                  hw_status status, const char *fragment) {
    assert_int_equal(hw_attempt(task, work, user), status);
    if (!strstr(hw_failure(task), fragment)) {
        fail_msg("\"%s\" is not in \"%s\"", fragment, hw_failure(task));
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(void *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(hw_arena *arena) {
    char *path = hw_string_copy(arena, P_tmpdir "/hullwright-test-XXXXXX");
    assert_non_null(mkdtemp(path));
    hw_defer(arena, remove_tree, path);
    return path;
}

const char *write_text(hw_arena *arena, const char *folder, const char *name, const char *text) {
    const char *path = hw_path_join(arena, folder, name);
    hw_write_file(hw_arena_task(arena), path, text, strlen(text));
    return path;
}

hw_mesh make_box(hw_arena *arena, hw_vec3 low, hw_vec3 high) {
    static const hw_triangle triangles[] = {
        {{0, 2, 1}}, {{1, 2, 3}}, {{4, 5, 6}}, {{5, 7, 6}}, {{0, 1, 4}}, {{1, 5, 4}},
        {{2, 6, 3}}, {{3, 6, 7}}, {{0, 4, 2}}, {{2, 4, 6}}, {{1, 3, 5}}, {{3, 7, 5}},
    };
    hw_vec3 *vertices = HW_ALLOC(arena, hw_vec3, 8);
    for (int i = 0; i < 8; i++) {
        vertices[i] = hw_v3(i & 1 ? high.x : low.x, i & 2 ? high.y : low.y, i & 4 ? high.z : low.z);
    }
    return (hw_mesh){vertices, 8, triangles, HW_COUNT_OF(triangles)};
}

hw_mesh make_torus(hw_arena *arena, double major_radius, double minor_radius, uint32_t segments) {
    size_t count = (size_t)segments * segments;
    hw_vec3 *vertices = HW_ALLOC(arena, hw_vec3, count);
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, 2 * count);
    for (uint32_t i = 0; i < segments; i++) {
        for (uint32_t j = 0; j < segments; j++) {
            double around = 2 * HW_PI * i / segments, across = 2 * HW_PI * j / segments;
            double radius = major_radius + minor_radius * cos(across);
            uint32_t row = i * segments, next_row = (i + 1) % segments * segments;
            uint32_t next = (j + 1) % segments;
            vertices[row + j] =
                hw_v3(radius * cos(around), radius * sin(around), minor_radius * sin(across));
            triangles[2 * (row + j)] = (hw_triangle){{row + j, next_row + j, next_row + next}};
            triangles[2 * (row + j) + 1] = (hw_triangle){{row + j, next_row + next, row + next}};
        }
    }
    return (hw_mesh){vertices, count, triangles, 2 * count};
}
