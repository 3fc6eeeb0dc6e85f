// Writing a set of files all at once or not at all.
#ifndef HW_BASE_OUTPUT_H
#define HW_BASE_OUTPUT_H

#include "base/text.h"

typedef struct hw_outputs hw_outputs;

// Files that are not committed when `arena` goes are removed, with the folders made for them.
hw_outputs *hw_outputs_begin(hw_arena *arena);

// Writes the bytes beside `path` under a temporary name, making folders as needed.
void hw_outputs_add(hw_outputs *outputs, const char *path, const void *bytes, size_t size);

// Appends to the file that was added last. `task` may be that of an item of a parallel loop.
void hw_outputs_extend(hw_task *task, const hw_outputs *outputs, const void *bytes, size_t size);

// Renames the files into place in the order that they were added, so add a model after its meshes.
void hw_outputs_commit(hw_outputs *outputs);

// The same for one file.
void hw_write_file(hw_task *task, const char *path, const void *bytes, size_t size);

// A short file name from any text: ASCII letters, digits, '-' and '_'. See also hw_unique_name.
const char *hw_safe_file_name(hw_arena *out, const char *name);

#endif
