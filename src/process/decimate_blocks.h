// Reduces a large mesh piece by piece. That keeps the work in the processor's cache, and shares it
// among threads.
#ifndef HW_PROCESS_DECIMATE_BLOCKS_H
#define HW_PROCESS_DECIMATE_BLOCKS_H

#include "geometry/mesh.h"
#include "hullwright/surface.h"

typedef struct hw_reduction {
    hw_surface surface;
    // For each vertex of the input, the vertex of `surface` that it has become part of.
    const uint32_t *survivors;
} hw_reduction;

// Reduces one block, and keeps the numbers of its vertices. Other blocks share the pinned ones.
typedef hw_reduction hw_block_fn(hw_arena *arena, const hw_mesh *block, const bool *pinned,
                                 const void *user);

// Cuts a welded mesh into `count` compact blocks of equal size. The error is the greatest of
// theirs.
hw_reduction hw_reduce_blocks(hw_arena *out, const hw_mesh *mesh, size_t count, hw_block_fn *reduce,
                              const void *user);

// The triangles of a welded mesh, in groups that share no vertex.
typedef struct hw_part_groups {
    hw_mesh sorted;
    const size_t *starts; // Of each group, and then the end of the last.
    size_t count, part_count;
} hw_part_groups;

// Each group takes whole parts until it has `least_triangles`.
hw_part_groups hw_group_parts(hw_arena *out, const hw_mesh *mesh, size_t least_triangles);

typedef hw_surface hw_group_fn(hw_arena *arena, const hw_mesh *group, const void *user);
hw_surface hw_reduce_groups(hw_arena *out, const hw_part_groups *groups, hw_group_fn *reduce,
                            const void *user);

#endif
