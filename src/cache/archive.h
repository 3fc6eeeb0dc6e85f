// The bytes of a cache entry. One function describes a result, and serves to write and to read it.
#ifndef HW_CACHE_ARCHIVE_H
#define HW_CACHE_ARCHIVE_H

#include "base/file.h"
#include "base/text.h"

// It writes when it has `written`. Otherwise it reads `unread` into `out`, and fails with
// HW_ERROR_INPUT on bytes that it cannot have written.
typedef struct hw_archive {
    hw_text *written;
    hw_bytes unread;
    hw_arena *out;
} hw_archive;

// For values without pointers or padding.
#define HW_ARCHIVE_VALUE(archive, value) hw_archive_bytes(archive, &(value), sizeof(value))
void hw_archive_bytes(hw_archive *archive, void *value, size_t size);

// The same for an array and its length. `items` is assigned.
#define HW_ARCHIVE_ARRAY(archive, items, count)                                                    \
    ((items) = hw_archive_array(archive, items, &(count), sizeof *(items)))
const void *hw_archive_array(hw_archive *archive, const void *items, size_t *count, size_t size);

// For an array whose items the caller then describes one by one: writes or reads only its length,
// and returns the items, which are zeroed when read.
void *hw_archive_list(hw_archive *archive, const void *items, size_t *count, size_t size);

void hw_archive_mesh(hw_archive *archive, hw_mesh *mesh);
void hw_archive_strings(hw_archive *archive, hw_string_list *strings);

// Checks on what was read.
void hw_archive_require(hw_archive *archive, bool condition);
void hw_archive_check_indices(hw_archive *archive, const void *indices, size_t count, size_t limit);

#endif
