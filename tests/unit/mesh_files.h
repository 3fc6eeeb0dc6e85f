// What the tests of mesh readers share.
#ifndef TESTS_MESH_FILES_H
#define TESTS_MESH_FILES_H

#include "base/file.h"
#include "hullwright/material.h"
#include "import/mesh_file.h"
#include "support.h"

#define MESH_FIXTURES SOURCE_DIR "/tests/data/meshes/"

// Each writes the file to a new temporary folder.
const char *write_mesh_bytes(hw_arena *arena, const char *name, hw_bytes bytes);
hw_mesh_file read_mesh_text(hw_arena *arena, const char *name, const char *text);

void assert_unreadable(hw_task *task, const char *path, hw_status status, const char *fragment);
void assert_text_unreadable(hw_arena *arena, const char *name, const char *text,
                            const char *fragment);

bool was_warned(const hw_task *task, const char *fragment);
hw_limits *task_limits(hw_task *task);

// An attribute's `width` numbers at a corner.
const float *corner_value(const hw_mesh_part *part, const hw_attribute *attribute, size_t width,
                          size_t triangle, int corner);

#define assert_point(actual, x, y, z) assert_near(hw_distance(actual, hw_v3(x, y, z)), 0, 1e-5)

#endif
