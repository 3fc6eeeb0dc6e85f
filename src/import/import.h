// Any file as entities, with the morph options applied.
#ifndef HW_IMPORT_IMPORT_H
#define HW_IMPORT_IMPORT_H

#include "import/usd/import.h"

// A scene of its own for the file, in `out`. The extension gives the format, and the options have
// been checked. `scope` matters to USD alone.
hw_scene hw_import(hw_task *task, hw_arena *out, const char *path, const hw_options *options,
                   hw_usd_scope scope);

// The error for a scene from `path` that has missing layers.
const char *hw_describe_missing_layers(hw_arena *out, const hw_scene *scene, const char *path);

// The geoms of a link as one mesh, with the link at `frame`.
hw_mesh hw_merge_geoms(hw_arena *out, const hw_geom *geoms, size_t count, hw_pose frame);

#endif
