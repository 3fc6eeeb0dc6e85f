// Tetrahedra that fill any triangle soup. docs/volume.md gives the method.
#ifndef HW_PROCESS_TETRAHEDRALIZE_H
#define HW_PROCESS_TETRAHEDRALIZE_H

#include "base/arena.h"
#include "hullwright/options.h"

// Part of the cache key. Raise it when the result for some input changes.
enum { HW_TETRAHEDRALIZE_VERSION = 2 };

// Give it the original triangles, which it repairs and embeds. It reads `options->tet` and
// `options->repair.shell_thickness`.
hw_tets hw_compute_tets(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                        const hw_options *options);

// Where each point lies in the tetrahedra, or in the nearest of them. For a visual mesh other than
// the one that was filled.
hw_embedding *hw_embed_points(hw_task *task, hw_arena *out, const hw_tets *tets,
                              const hw_vec3 *points, size_t count);

#endif
