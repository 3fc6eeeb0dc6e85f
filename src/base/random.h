// Seeded random numbers (SplitMix64), the same on every machine.
#ifndef HW_BASE_RANDOM_H
#define HW_BASE_RANDOM_H

#include "base/map.h"

typedef struct hw_random {
    uint64_t state; // Any value is a good seed.
} hw_random;

static inline uint64_t hw_random_bits(hw_random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    return hw_hash_integer(random->state);
}

// In [0, 1).
static inline double hw_random_real(hw_random *random) {
    return (double)(hw_random_bits(random) >> 11) * 0x1p-53;
}

// In [0, bound).
static inline uint32_t hw_random_below(hw_random *random, uint32_t bound) {
    return (uint32_t)(((hw_random_bits(random) >> 32) * bound) >> 32);
}

// Each coordinate is in [-1, 1).
static inline hw_vec3 hw_random_in_cube(hw_random *random) {
    double x = hw_random_real(random), y = hw_random_real(random), z = hw_random_real(random);
    return (hw_vec3){2 * x - 1, 2 * y - 1, 2 * z - 1};
}

#endif
