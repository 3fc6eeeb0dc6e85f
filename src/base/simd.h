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

#endif
