// Isotropic remeshing that keeps sharp edges and corners. docs/surface.md gives the method.
#ifndef HW_PROCESS_REMESH_H
#define HW_PROCESS_REMESH_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_REMESH_VERSION = 3 };

// Takes any soup and keeps its topology: a closed manifold stays one, and cloth stays open. Reads
// `options->remesh`.
hw_surface hw_compute_remesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options);

#endif
