#include "process/decompose/patches.h"

// Shares of the limit, squared. The grid has a chance on the halves of a patch that is shallower
// and larger than the first two, and a near triangle on one that is within the next two.
static const float GRID_DEPTH = 0.95F * 0.95F, GRID_RADIUS = 0.15F * 0.15F;
static const float HOPEFUL_DEPTH = 1.1F * 1.1F, HOPEFUL_RADIUS = 0.1F * 0.1F;
// No one site is near enough to both ends of a longer edge.
static const float LONG_EDGE = 3.5F;
// Single precision cannot halve patches to much less than this.
static const double LEAST_REACH = 1e-5;

// Clears each block as it is begun, so that all of its lanes can be read.
static size_t reserve_patches(hw_patches *patches, size_t count) {
    size_t first = patches->count;
    for (int corner = 0; corner < 3 && first % 8 == 0; corner++) {
        patches->corners[corner][first / 8] = (hw_vec3x8){0};
    }
    patches->count += count;
    return first;
}

void hw_add_patch(hw_patches *patches, const hw_vec3 corners[3]) {
    size_t index = reserve_patches(patches, 1);
    for (int i = 0; i < 3; i++) {
        hw_vec3x8 *eight = &patches->corners[i][index / 8];
        eight->x[index % 8] = (float)corners[i].x;
        eight->y[index % 8] = (float)corners[i].y;
        eight->z[index % 8] = (float)corners[i].z;
    }
}

HW_INLINE hw_f32x8 furthest_squared8(const hw_patches *patches, size_t block,
                                     const hw_vec3x8 *from) {
    return hw_max8(hw_distance_squared8(&patches->corners[0][block], from),
                   hw_max8(hw_distance_squared8(&patches->corners[1][block], from),
                           hw_distance_squared8(&patches->corners[2][block], from)));
}

HW_INLINE void swap_where(hw_i32x8 mask, hw_vec3x8 *a, hw_vec3x8 *b) {
    hw_vec3x8 old = *a;
    *a = (hw_vec3x8){hw_select8(mask, b->x, a->x), hw_select8(mask, b->y, a->y),
                     hw_select8(mask, b->z, a->z)};
    *b = (hw_vec3x8){hw_select8(mask, old.x, b->x), hw_select8(mask, old.y, b->y),
                     hw_select8(mask, old.z, b->z)};
}

// Puts each patch's longest edge across from its first corner, and returns the centres.
HW_INLINE hw_vec3x8 arrange_block(hw_patches *patches, size_t block) {
    hw_vec3x8 *a = &patches->corners[0][block], *b = &patches->corners[1][block],
              *c = &patches->corners[2][block];
    swap_where(hw_distance_squared8(a, c) > hw_distance_squared8(b, c), a, b);
    swap_where(hw_distance_squared8(a, b) > hw_distance_squared8(b, c), a, c);
    const float third = 1.0F / 3;
    return (hw_vec3x8){(a->x + b->x + c->x) * third, (a->y + b->y + c->y) * third,
                       (a->z + b->z + c->z) * third};
}

// All lengths are squared.
HW_INLINE void sort_patches_body(const hw_space *space, hw_patches *patches, float limit,
                                 float too_long, hw_sorted_patches *result) {
    size_t blocks = hw_max_size((patches->count + 7) / 8, 1);
    hw_vec3x8 centres[HW_PATCH_BATCH / 8];
    for (size_t i = 0; i < blocks; i++) {
        centres[i] = arrange_block(patches, i);
    }
    hw_near_sites sites[HW_PATCH_BATCH / 8];
    hw_sites_near(space, centres, blocks, sites);
    for (size_t i = 0; i < blocks; i++) {
        hw_i32x8 certain = sites[i].certain;
        hw_i32x8 open = ~(certain & (furthest_squared8(patches, i, &sites[i].positions) <= limit));
        hw_f32x8 radius = furthest_squared8(patches, i, &centres[i]);
        hw_f32x8 depth = hw_distance_squared8(&centres[i], &sites[i].positions);
        // From the cheapest way to the dearest, each while it has a chance: the grid on the halves,
        // any near triangle, and the nearest.
        hw_i32x8 halve =
            (certain & (depth < GRID_DEPTH * limit) & (radius > GRID_RADIUS * limit)) |
            (hw_distance_squared8(&patches->corners[1][i], &patches->corners[2][i]) > too_long);
        hw_i32x8 hopeful = (depth < HOPEFUL_DEPTH * limit) & (radius > HOPEFUL_RADIUS * limit);
        result->to_halve |= (uint64_t)hw_bits8(open & halve) << 8 * i;
        result->to_judge |= (uint64_t)hw_bits8(open & ~halve) << 8 * i;
        result->hopeful |= (uint64_t)hw_bits8(hopeful) << 8 * i;
        result->certain |= (uint64_t)hw_bits8(certain) << 8 * i;
    }
}
HW_KERNEL(sort_patches,
          (const hw_space *space, hw_patches *patches, float limit, float too_long,
           hw_sorted_patches *result),
          (space, patches, limit, too_long, result))

hw_sorted_patches hw_sort_patches(const hw_space *space, hw_patches *patches, double limit,
                                  bool halves_long_ones) {
    // Sites are rounded to a thirty-second of a cell.
    double cell = space->lattice.cell_size, reach = limit - cell / 32;
    float squared = reach > LEAST_REACH ? (float)(reach * reach) : 0;
    float too_long = halves_long_ones && limit > cell ? LONG_EDGE * squared : INFINITY;
    hw_sorted_patches sorted = {0};
    HW_DISPATCH(space->avx2, sort_patches)(space, patches, squared, too_long, &sorted);
    uint64_t present = UINT64_MAX >> (64 - patches->count);
    sorted.to_halve &= present;
    sorted.to_judge &= present;
    return sorted;
}

static inline float *coordinate(const hw_patches *patches, size_t index, int corner, size_t axis) {
    return (float *)&patches->corners[corner][index / 8] + 8 * axis + index % 8;
}

void hw_halve_patches(const hw_patches *patches, uint64_t *chosen, hw_patches *halves) {
    uint64_t rest = *chosen;
    for (halves->count = 0; rest && halves->count < HW_PATCH_BATCH; rest &= rest - 1) {
        size_t from = (size_t)__builtin_ctzll(rest), to = reserve_patches(halves, 2);
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; axis++) {
            float apex = *coordinate(patches, from, 0, axis);
            float left = *coordinate(patches, from, 1, axis),
                  right = *coordinate(patches, from, 2, axis);
            float *middles = coordinate(halves, to, 0, axis),
                  *apexes = coordinate(halves, to, 1, axis);
            float *ends = coordinate(halves, to, 2, axis);
            middles[0] = middles[1] = (left + right) / 2;
            apexes[0] = apexes[1] = apex;
            ends[0] = left, ends[1] = right;
        }
    }
    *chosen = rest;
}
