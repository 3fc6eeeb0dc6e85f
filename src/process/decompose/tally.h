// Estimates the hulls that each side of a cut needs. A sample that sees n of its side needs 1/n of
// a hull, and the sum over the side is the Caro-Wei bound, which is exact for separate convex
// pieces.
//
// All samples are counted at once. Sight is mutual, so adding up the rows of a side's members tells
// every sample how many of them it sees, and the adding is done on bits (Harley and Seal).
#ifndef HW_DECOMPOSE_TALLY_H
#define HW_DECOMPOSE_TALLY_H

#include "process/decompose/sight.h"

enum { HW_WHOLE_HULL = 1 << 23 }; // In the fixed point that shares are summed in.

// A byte for each sample. That of sample 8b + k is byte b of vector k.
typedef struct hw_tally {
    hw_u32x8 vectors[8];
} hw_tally;

// The samples, in two sides.
typedef struct hw_division {
    hw_sample_set smaller;
    int smaller_count, smaller_side;
    uint16_t members[HW_SAMPLES / 2 + 8]; // Of the smaller side, padded with the empty row.
} hw_division;

HW_INLINE void hw_divide_samples(hw_division *division, hw_sample_set above) {
    division->smaller_side = hw_count_common(&above, &above) <= HW_SAMPLES / 2;
    division->smaller = division->smaller_side ? above : hw_complement(above);
    uint16_t *next = division->members;
    for (int w = 0; w < HW_SET_WORDS; w++) {
        for (uint64_t rest = division->smaller.words[w]; rest; rest &= rest - 1) {
            *next++ = (uint16_t)(64 * w + __builtin_ctzll(rest));
        }
    }
    division->smaller_count = (int)(next - division->members);
    for (int i = 0; i < 8; i++) {
        next[i] = HW_SAMPLES;
    }
}

// How many others each sample sees.
HW_INLINE void hw_tally_others(hw_tally *tally, const hw_sample_set *seen) {
    for (int i = 0; i < HW_SAMPLES; i++) {
        ((uint8_t *)&tally->vectors[i % 8])[i / 8] =
            (uint8_t)(hw_count_common(&seen[i], &seen[i]) - 1);
    }
}

// Adds two rows of bits to a third, and returns the carry.
HW_INLINE hw_u32x8 hw_add_bits(hw_u32x8 *sum, hw_u32x8 a, hw_u32x8 b) {
    hw_u32x8 odd = a ^ b, carry = (a & b) | (odd & *sum);
    *sum ^= odd;
    return carry;
}

HW_INLINE hw_u32x8 hw_add_four_rows(hw_u32x8 *digits, const hw_sample_set *seen,
                                    const uint16_t *members) {
    const hw_u32x8 *rows = (const hw_u32x8 *)seen;
    hw_u32x8 twos = hw_add_bits(&digits[0], rows[members[0]], rows[members[1]]);
    return hw_add_bits(&digits[1], twos,
                       hw_add_bits(&digits[0], rows[members[2]], rows[members[3]]));
}

// How many of the smaller side each sample sees.
HW_INLINE hw_tally hw_tally_smaller(const hw_sample_set *seen, const hw_division *division) {
    hw_tally tally = {0};
    hw_u32x8 *digits = tally.vectors;
    for (int i = 0; i < division->smaller_count; i += 8) {
        hw_u32x8 fours = hw_add_four_rows(digits, seen, division->members + i);
        hw_u32x8 carry = hw_add_bits(&digits[2], fours,
                                     hw_add_four_rows(digits, seen, division->members + i + 4));
#pragma GCC unroll 8
        for (int digit = 3; digit < 8; digit++) {
            carry = hw_add_bits(&digits[digit], carry, (hw_u32x8){0});
        }
    }
    hw_transpose_bits(digits, 8);
    return tally;
}

// Exactly 1 when each of the side has the same share, as when all see each other.
HW_INLINE float hw_hulls_from_shares(hw_u32x8 shares, int count) {
    uint32_t total = 0;
    for (int lane = 0; lane < 8; lane++) {
        total += shares[lane];
    }
    return 1 + (float)(total - (count ? HW_WHOLE_HULL / count * count : 0)) / HW_WHOLE_HULL;
}

// `others` is from hw_tally_others.
HW_INLINE void hw_estimate_hulls(const hw_sample_set *seen, const hw_tally *others,
                                 const hw_division *division, float hulls[2]) {
    hw_tally smaller = hw_tally_smaller(seen, division);
    hw_u32x8 all_shares = {0}, smaller_shares = {0};
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        hw_u32x8 is_member = *(const hw_u32x8 *)&division->smaller >> k & 0x01010101;
        hw_u32x8 mask = (is_member << 8) - is_member, counts = smaller.vectors[k];
        // The others of its own side that each sees. No byte borrows from the next.
        counts = (counts & mask) - is_member + (others->vectors[k] & ~mask) - (counts & ~mask);
#pragma GCC unroll 4
        for (int shift = 0; shift < 32; shift += 8) {
            hw_f32x8 n = __builtin_convertvector((hw_i32x8)(counts >> shift & 255) + 1, hw_f32x8);
            hw_u32x8 share = (hw_u32x8) __builtin_convertvector((float)HW_WHOLE_HULL / n, hw_i32x8);
            all_shares += share;
            smaller_shares += share & (hw_u32x8)((hw_i32x8)(mask << (24 - shift)) >> 31);
        }
    }
    hulls[division->smaller_side] = hw_hulls_from_shares(smaller_shares, division->smaller_count);
    hulls[!division->smaller_side] =
        hw_hulls_from_shares(all_shares - smaller_shares, HW_SAMPLES - division->smaller_count);
}

#endif
