#include "cache/archive.h"

void hw_archive_require(hw_archive *archive, bool condition) {
    if (!condition && !archive->written) {
        hw_fail(hw_arena_task(archive->out), HW_ERROR_INPUT, "the cache entry is damaged");
    }
}

void hw_archive_check_indices(hw_archive *archive, const void *indices, size_t count,
                              size_t limit) {
    bool in_range = true;
    for (size_t i = 0; i < count; i++) {
        in_range &= ((const uint32_t *)indices)[i] < limit;
    }
    hw_archive_require(archive, in_range);
}

void hw_archive_bytes(hw_archive *archive, void *value, size_t size) {
    if (size == 0) {
        return;
    }
    if (archive->written) {
        hw_append_bytes(archive->written, value, size);
        return;
    }
    hw_archive_require(archive, size <= archive->unread.size);
    memcpy(value, archive->unread.data, size);
    archive->unread = (hw_bytes){archive->unread.data + size, archive->unread.size - size};
}

// Each item takes at least `least_size` bytes, which bounds what a damaged length can ask for.
static void *begin_array(hw_archive *archive, const void *items, size_t *count, size_t size,
                         size_t least_size) {
    HW_ARCHIVE_VALUE(archive, *count);
    hw_archive_require(archive, *count <= archive->unread.size / least_size);
    return archive->written ? (void *)items : hw_alloc_zero(archive->out, *count, size);
}

const void *hw_archive_array(hw_archive *archive, const void *items, size_t *count, size_t size) {
    void *array = begin_array(archive, items, count, size, size);
    hw_archive_bytes(archive, array, *count * size);
    return array;
}

void *hw_archive_list(hw_archive *archive, const void *items, size_t *count, size_t size) {
    return begin_array(archive, items, count, size, sizeof(size_t));
}

void hw_archive_mesh(hw_archive *archive, hw_mesh *mesh) {
    HW_ARCHIVE_ARRAY(archive, mesh->vertices, mesh->vertex_count);
    HW_ARCHIVE_ARRAY(archive, mesh->triangles, mesh->triangle_count);
    hw_archive_check_indices(archive, mesh->triangles, 3 * mesh->triangle_count,
                             mesh->vertex_count);
}

void hw_archive_strings(hw_archive *archive, hw_string_list *strings) {
    const char **items = hw_archive_list(archive, strings->items, &strings->count, sizeof *items);
    for (size_t i = 0; i < strings->count; i++) {
        size_t size = items[i] ? strlen(items[i]) + 1 : 0;
        HW_ARCHIVE_ARRAY(archive, items[i], size);
        hw_archive_require(archive, size > 0 && items[i][size - 1] == '\0');
    }
    strings->items = items;
}
