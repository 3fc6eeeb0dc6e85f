// Triangles of a hull's surface, which the grid judges in batches, eight to a vector. Rounding them
// to single precision is within the threshold's margin.
#ifndef HW_DECOMPOSE_PATCHES_H
#define HW_DECOMPOSE_PATCHES_H

#include "process/decompose/space.h"

enum { HW_PATCH_BATCH = 64 };

typedef struct hw_patches {
    hw_vec3x8 corners[3][HW_PATCH_BATCH / 8];
    size_t count;
} hw_patches;

// Bit i is for patch i.
typedef struct hw_sorted_patches {
    uint64_t to_halve, to_judge; // The rest are shallow.
    uint64_t hopeful;            // Any near triangle may well settle it,
    uint64_t certain;            // or the grid may on its halves.
} hw_sorted_patches;

static inline hw_vec3 hw_patch_corner(const hw_patches *patches, size_t index, int corner) {
    const hw_vec3x8 *eight = &patches->corners[corner][index / 8];
    return hw_v3(eight->x[index % 8], eight->y[index % 8], eight->z[index % 8]);
}

void hw_add_patch(hw_patches *patches, const hw_vec3 corners[3]);

// What the grid says of each patch's depth against `limit`. There must be at least one. It also
// puts each patch's longest edge across from its first corner.
hw_sorted_patches hw_sort_patches(const hw_space *space, hw_patches *patches, double limit,
                                  bool halves_long_ones);

// Halves as many of the `chosen` sorted patches as there is room for, and clears their bits.
void hw_halve_patches(const hw_patches *patches, uint64_t *chosen, hw_patches *halves);

#endif
