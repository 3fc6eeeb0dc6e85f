// A file that is written as it is made, so that a large one is never whole in memory.
#ifndef HW_BASE_STREAM_H
#define HW_BASE_STREAM_H

#include "base/output.h"

// Start with `hw_stream stream = {{arena}, outputs, path}`, append to `text`, and flush at the end.
// No other file may be added to `outputs` from the first spill until then. Without `outputs`,
// everything stays in `text`.
typedef struct hw_stream {
    hw_text text;
    hw_outputs *outputs;
    const char *path;
    bool is_begun;
} hw_stream;

// Both move `text` to the file: always, and only once it is long.
void hw_flush(hw_stream *stream);
void hw_spill(hw_stream *stream);

// Appends bytes, without copying many.
void hw_stream_bytes(hw_stream *stream, const void *bytes, size_t size);

// Appends one item, of at most the size that hw_stream_items was given. It runs on any thread.
typedef void hw_item_printer(hw_text *text, size_t index, const void *user);

// Appends `count` items in order, and prints many in parallel.
void hw_stream_items(hw_stream *stream, size_t count, size_t most_size, hw_item_printer *print,
                     const void *user);

#endif
