// Repair: a closed manifold from any triangle soup. docs/surface.md gives the method.
#ifndef HW_PROCESS_WATERTIGHTEN_H
#define HW_PROCESS_WATERTIGHTEN_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_WATERTIGHT_VERSION = 5 };

// Reads `options->repair`. At level 0 it only welds.
hw_surface hw_compute_watertight(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                 const hw_options *options);

#endif
