// Reading files, and working with their paths.
#ifndef HW_BASE_FILE_H
#define HW_BASE_FILE_H

#include "base/arena.h"

typedef struct hw_bytes {
    const char *data;
    size_t size;
} hw_bytes;

// Zero bytes that follow what hw_read_file returns, so that a parser may look ahead.
enum { HW_FILE_PADDING = 64 };

// Both take regular files within max_file_size, and name the file when they fail.
hw_bytes hw_read_file(hw_arena *out, const char *path);
// For large binary files of which only parts are read. There is no padding.
hw_bytes hw_map_file(hw_arena *out, const char *path);

// Text as UTF-8 without a byte order mark. UTF-16 with a mark is converted, and padded.
hw_bytes hw_decode_text(hw_arena *out, hw_bytes bytes, const char *path);

// The line of `position` within `text`, from 1, for messages.
size_t hw_line_number(hw_bytes text, const char *position);

// Tells the user's `on_file`, and returns its answer.
bool hw_announce_file(const hw_task *task, const char *path, bool writes);

bool hw_is_file(const char *path);

// The file that `reference`, found in a file of `folder`, means, or NULL. A reference written on
// Windows may have backslashes and the wrong case.
const char *hw_find_file(hw_arena *out, const char *folder, const char *reference);

// For "a/b.tar.gz": "a" (or "."), "b.tar.gz", "b.tar" and ".gz" (or "").
const char *hw_path_folder(hw_arena *out, const char *path);
const char *hw_path_name(const char *path);
const char *hw_path_stem(hw_arena *out, const char *path);
const char *hw_path_extension(const char *path);

// `extension` has its dot. Case is ignored.
bool hw_has_extension(const char *path, const char *extension);

// An absolute `path` is returned as it is.
const char *hw_path_join(hw_arena *out, const char *folder, const char *path);

#endif
