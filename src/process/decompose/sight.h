// A part as a few hundred points, and which of them see each other: the chord between them stays
// shallow. Points that share a hull must, so this predicts the hulls that a subset needs, in well
// under a microsecond and with no geometry.
#ifndef HW_DECOMPOSE_SIGHT_H
#define HW_DECOMPOSE_SIGHT_H

#include "base/random.h"
#include "base/simd.h"
#include "process/decompose/part.h"

enum {
    HW_SAMPLES = 256,
    HW_SET_WORDS = HW_SAMPLES / 64,
    // Sight is judged against this many depths. The first is the threshold, and the stricter ones
    // tell a snug hull from one that only just fits.
    HW_SIGHT_LEVELS = 3,
};

typedef struct hw_sample_set {
    uint64_t words[HW_SET_WORDS];
} hw_sample_set;

typedef struct hw_sight {
    size_t count; // A multiple of 64.
    float x[HW_SAMPLES], y[HW_SAMPLES], z[HW_SAMPLES];
    hw_vec3 normals[HW_SAMPLES]; // Of the triangle that each lies on, or zero.
    double spacing;              // No point of the surface is much further from a sample.
    hw_sample_set seen[HW_SIGHT_LEVELS][HW_SAMPLES + 1]; // The last row is empty.
    bool has_deep_chord; // Deep enough to explain why a hull does not fit.
    bool avx2;
} hw_sight;

hw_sight *hw_survey_part(hw_arena *out, const hw_problem *problem, const hw_part *part,
                         size_t count, hw_random *random);

static inline hw_vec3 hw_sample_position(const hw_sight *sight, size_t index) {
    return hw_v3(sight->x[index], sight->y[index], sight->z[index]);
}

static inline hw_sample_set hw_all_samples(const hw_sight *sight) {
    hw_sample_set set = {0};
    for (size_t w = 0; w < sight->count / 64; w++) {
        set.words[w] = UINT64_MAX;
    }
    return set;
}

HW_INLINE hw_sample_set hw_complement(hw_sample_set set) {
    for (int w = 0; w < HW_SET_WORDS; w++) {
        set.words[w] = ~set.words[w];
    }
    return set;
}

HW_INLINE int hw_count_common(const hw_sample_set *a, const hw_sample_set *b) {
    int count = 0;
#pragma GCC unroll 8
    for (int w = 0; w < HW_SET_WORDS; w++) {
        count += __builtin_popcountll(a->words[w] & b->words[w]);
    }
    return count;
}

// Whether the set divides into two, in each of which all see each other.
bool hw_makes_two_groups(const hw_sight *sight, hw_sample_set set);

#endif
