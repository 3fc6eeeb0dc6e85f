// Approximate convex decomposition of any triangle soup. docs/decomposition.md gives the method.
#ifndef HW_PROCESS_DECOMPOSE_H
#define HW_PROCESS_DECOMPOSE_H

#include "geometry/solid.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_DECOMPOSE_VERSION = 12 };

// Give both the solid of the original triangles, since the tolerance is measured against what
// they are given. They read `options->decompose` and
// `options->repair.shell_thickness`.
hw_hulls hw_compute_decomposition(hw_task *task, hw_arena *out, const hw_solid *solid,
                                  const hw_options *options);

// What decides between one hull and many.
typedef struct hw_single_hull {
    hw_hulls hulls;    // One hull, within `max_ch_vertex`, and its error.
    bool is_container; // Has a cavity a quarter of its size or more, walled on five sides.
} hw_single_hull;

hw_single_hull hw_compute_single_hull(hw_task *task, hw_arena *out, const hw_solid *solid,
                                      const hw_options *options);

#endif
