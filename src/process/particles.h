// Particles that fill a solid.
#ifndef HW_PROCESS_PARTICLES_H
#define HW_PROCESS_PARTICLES_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_PARTICLES_VERSION = 2 };

// Give it the original triangles. It reads `options->particle`, `options->repair.shell_thickness`
// and, unless the sampler is regular, `options->decompose.seed`.
hw_particles hw_compute_particles(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                  const hw_options *options);

#endif
