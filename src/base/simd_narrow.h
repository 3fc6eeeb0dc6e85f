// Vectors of 16 bytes, which every processor has, for code that is compiled only once.
#ifndef HW_BASE_SIMD_NARROW_H
#define HW_BASE_SIMD_NARROW_H

#include "base/simd.h"

typedef float hw_f32x4 __attribute__((vector_size(16)));
typedef double hw_f64x2 __attribute__((vector_size(16), aligned(8), may_alias));

// GCC makes four instructions of the selection, where the processor has one.
#ifdef __x86_64__
#define HW_EXTREME(instruction, a, beats, b) __builtin_ia32_##instruction(a, b)
#else
#define HW_EXTREME(instruction, a, beats, b)                                                       \
    ((__typeof__(a))((((a)beats(b)) & (__typeof__((a) < (b)))(a)) |                                \
                     (~((a)beats(b)) & (__typeof__((a) < (b)))(b))))
#endif

HW_INLINE hw_f64x2 hw_min2(hw_f64x2 a, hw_f64x2 b) {
    return HW_EXTREME(minpd, a, <, b);
}

HW_INLINE hw_f64x2 hw_max2(hw_f64x2 a, hw_f64x2 b) {
    return HW_EXTREME(maxpd, a, >, b);
}

HW_INLINE hw_f32x4 hw_min4(hw_f32x4 a, hw_f32x4 b) {
    return HW_EXTREME(minps, a, <, b);
}

HW_INLINE hw_f32x4 hw_max4(hw_f32x4 a, hw_f32x4 b) {
    return HW_EXTREME(maxps, a, >, b);
}

#endif
