// Works on a large mesh piece by piece. That keeps the work in the processor's cache, and shares it
// among threads.
#ifndef HW_PROCESS_PIECES_H
#define HW_PROCESS_PIECES_H

#include "geometry/mesh.h"
#include "hullwright/surface.h"

typedef struct hw_reduction {
    hw_surface surface;
    // For each vertex of the input, the vertex of `surface` that it has become part of. A block
    // may give NULL, and the whole then has NULL.
    const uint32_t *survivors;
} hw_reduction;

// Reduces one block, and keeps the numbers of its vertices. Other blocks share the pinned ones.
typedef hw_reduction hw_block_fn(hw_arena *arena, const hw_mesh *block, const bool *pinned,
                                 const void *user);

enum { HW_BLOCK_TRIANGLES = 16384 };

// For blocks of up to HW_BLOCK_TRIANGLES. It is even, so that two threads finish together.
static inline size_t hw_count_blocks(const hw_mesh *mesh) {
    return 2 * (1 + mesh->triangle_count / ((size_t)2 * HW_BLOCK_TRIANGLES));
}

// Cuts a welded mesh into compact blocks of equal size. The error is the greatest of
// theirs.
hw_reduction hw_reduce_blocks(hw_arena *out, const hw_mesh *mesh, hw_block_fn *reduce,
                              const void *user);

// The triangles of a welded mesh, in groups that share no vertex.
typedef struct hw_part_groups {
    hw_mesh sorted;
    const size_t *starts; // Of each group, and then the end of the last.
    size_t count, part_count;
} hw_part_groups;

// Each group takes whole parts until it has `least_triangles`.
hw_part_groups hw_group_parts(hw_arena *out, const hw_mesh *mesh, size_t least_triangles);

// Joins what `remake` makes of each group. The error is the greatest of theirs.
typedef hw_surface hw_group_fn(hw_arena *arena, const hw_mesh *group, const void *user);
hw_surface hw_remake_groups(hw_arena *out, const hw_part_groups *groups, hw_group_fn *remake,
                            const void *user);

#endif
