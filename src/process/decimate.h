// Decimation by edge collapse. docs/surface.md gives the method.
#ifndef HW_PROCESS_DECIMATE_H
#define HW_PROCESS_DECIMATE_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_DECIMATION_VERSION = 4 };

// Takes any soup, and keeps a closed manifold closed. Reads `options->decimate`.
hw_surface hw_compute_decimation(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                 const hw_options *options);

// The same on a welded mesh, down to `target` triangles or until the surface would move by more
// than `max_error`, which may be infinite.
hw_surface hw_simplify(hw_task *task, hw_arena *out, const hw_mesh *welded, size_t target,
                       double max_error);

#endif
