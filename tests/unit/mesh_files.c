#include "mesh_files.h"

#include "base/context.h"
#include "base/output.h"

const char *write_mesh_bytes(hw_arena *arena, const char *name, hw_bytes bytes) {
    const char *path = hw_path_join(arena, temporary_folder(arena), name);
    hw_write_file(hw_arena_task(arena), path, bytes.data, bytes.size);
    return path;
}

hw_mesh_file read_mesh_text(hw_arena *arena, const char *name, const char *text) {
    return hw_read_mesh_file(hw_arena_task(arena), arena,
                             write_text(arena, temporary_folder(arena), name, text));
}

static void read_path(hw_task *task, void *path) {
    hw_read_mesh_file(task, hw_scratch_begin(task), path);
}

void assert_unreadable(hw_task *task, const char *path, hw_status status, const char *fragment) {
    assert_fails(task, read_path, (void *)path, status, fragment);
    assert_true(hw_starts_with(hw_failure(task), path));
}

void assert_text_unreadable(hw_arena *arena, const char *name, const char *text,
                            const char *fragment) {
    const char *path = write_text(arena, temporary_folder(arena), name, text);
    assert_unreadable(hw_arena_task(arena), path, HW_ERROR_INPUT, fragment);
}

bool was_warned(const hw_task *task, const char *fragment) {
    for (size_t i = 0; i < hw_warning_count(task->context); i++) {
        if (strstr(hw_warning_at(task->context, i), fragment)) {
            return true;
        }
    }
    return false;
}

hw_limits *task_limits(hw_task *task) {
    return &task->context->config.limits;
}

const float *corner_value(const hw_mesh_part *part, const hw_attribute *attribute, size_t width,
                          size_t triangle, int corner) {
    uint32_t index = hw_attribute_index(attribute, part->mesh, triangle, corner);
    assert_true(index < attribute->count);
    return attribute->values + width * index;
}
