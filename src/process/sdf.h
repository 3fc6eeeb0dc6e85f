// Exact signed distances on a grid.
#ifndef HW_PROCESS_SDF_H
#define HW_PROCESS_SDF_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_SDF_VERSION = 1 };

// Give it the original triangles. It reads `options->sdf` and `options->repair.shell_thickness`.
hw_sdf hw_compute_sdf(hw_task *task, hw_arena *out, const hw_mesh *mesh, const hw_options *options);

#endif
