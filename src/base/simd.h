// Kernels are written once, with vector types or loops that vectorise, and compiled twice: for
// AVX2 and for the baseline processor. Neither fuses multiply and add, so both give the same bytes.
//
//     HW_INLINE void scale_body(float *values, size_t count) { ... }
//     HW_KERNEL(scale, (float *values, size_t count), (values, count))
//     ...
//     HW_DISPATCH(hw_use_avx2(task), scale)(values, count);
#ifndef HW_BASE_SIMD_H
#define HW_BASE_SIMD_H

#include "base/task.h"

#define HW_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define HW_AVX2_TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define HW_AVX2_TARGET
#endif

#define HW_KERNEL(name, parameters, arguments)                                                     \
    static void name##_portable parameters {                                                       \
        name##_body arguments;                                                                     \
    }                                                                                              \
    HW_AVX2_TARGET static void name##_avx2 parameters {                                            \
        name##_body arguments;                                                                     \
    }

#define HW_DISPATCH(use_avx2, name) ((use_avx2) ? name##_avx2 : name##_portable)

bool hw_use_avx2(const hw_task *task);

// These may be read from and written to any address of their element type.
typedef float hw_f32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t hw_i32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef uint32_t hw_u32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int8_t hw_i8x16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef double hw_f64x4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t hw_i64x4 __attribute__((vector_size(32), aligned(8), may_alias));

HW_INLINE hw_f32x8 hw_splat8(float x) {
    return (hw_f32x8){x, x, x, x, x, x, x, x};
}

// `mask` is the result of a comparison.
HW_INLINE hw_f32x8 hw_select8(hw_i32x8 mask, hw_f32x8 yes, hw_f32x8 no) {
    return (hw_f32x8)((mask & (hw_i32x8)yes) | (~mask & (hw_i32x8)no));
}

HW_INLINE hw_f32x8 hw_min8(hw_f32x8 a, hw_f32x8 b) {
    return hw_select8(a < b, a, b);
}

HW_INLINE hw_f32x8 hw_max8(hw_f32x8 a, hw_f32x8 b) {
    return hw_select8(a > b, a, b);
}

HW_INLINE hw_i32x8 hw_max_int8(hw_i32x8 a, hw_i32x8 b) {
    for (int lane = 0; lane < 8; lane++) {
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    }
    return a;
}

HW_INLINE int32_t hw_greatest_int8(hw_i32x8 a) {
    a = hw_max_int8(a, __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
    a = hw_max_int8(a, __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5));
    return hw_max_int8(a, __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6))[0];
}

// Eight points.
typedef struct hw_vec3x8 {
    hw_f32x8 x, y, z;
} hw_vec3x8;

HW_INLINE hw_f32x8 hw_distance_squared8(const hw_vec3x8 *a, const hw_vec3x8 *b) {
    hw_f32x8 x = a->x - b->x, y = a->y - b->y, z = a->z - b->z;
    return x * x + y * y + z * z;
}

// The greatest lane, in every lane.
HW_INLINE hw_f32x8 hw_max_across8(hw_f32x8 a) {
    a = hw_max8(a, __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3));
    a = hw_max8(a, __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5));
    return hw_max8(a, __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6));
}

// Bit i is set where lane i of a comparison is true.
HW_INLINE unsigned hw_bits8(hw_i32x8 mask) {
#ifdef __x86_64__
    typedef float half __attribute__((vector_size(16)));
    hw_f32x8 lanes = (hw_f32x8)mask;
    half low = __builtin_shufflevector(lanes, lanes, 0, 1, 2, 3);
    half high = __builtin_shufflevector(lanes, lanes, 4, 5, 6, 7);
    return (unsigned)(__builtin_ia32_movmskps(low) | __builtin_ia32_movmskps(high) << 4);
#else
    unsigned bits = 0;
    for (int lane = 0; lane < 8; lane++) {
        bits |= (unsigned)(mask[lane] & 1) << lane;
    }
    return bits;
#endif
}

HW_INLINE unsigned hw_bits16(hw_i8x16 mask) {
#ifdef __x86_64__
    typedef char bytes __attribute__((vector_size(16)));
    return (unsigned)__builtin_ia32_pmovmskb128((bytes)mask);
#else
    unsigned bits = 0;
    for (int lane = 0; lane < 16; lane++) {
        bits |= (unsigned)(mask[lane] & 1) << lane;
    }
    return bits;
#endif
}

// Transposes each square of `size` by `size` bits in `size` rows. The size is 2, 4, 8, 16 or 32.
HW_INLINE void hw_transpose_bits(hw_u32x8 *rows, int size) {
#pragma GCC unroll 5
    for (int span = 1; span < size; span *= 2) {
        uint32_t low_halves = UINT32_MAX / ((1U << span) + 1);
#pragma GCC unroll 4
        for (int pair = 0; pair < size / 2; pair++) {
            int i = pair + (pair & -span);
            hw_u32x8 differing = (rows[i] >> span ^ rows[i + span]) & low_halves;
            rows[i] ^= differing << span;
            rows[i + span] ^= differing;
        }
    }
}

#endif
