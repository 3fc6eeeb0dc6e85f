// Exact predicates on points with integer coordinates. 128-bit integers hold every term, so there
// is neither a filter nor a slow path.
#ifndef HW_GEOMETRY_PREDICATES_H
#define HW_GEOMETRY_PREDICATES_H

#include <stdbool.h>
#include <stdint.h>

// No coordinate may be further from zero.
enum { HW_EXACT_RANGE = 1 << 23 };

typedef struct hw_exact_point {
    int32_t x, y, z;
} hw_exact_point;

typedef struct hw_exact_offset {
    int64_t x, y, z;
} hw_exact_offset;

static inline hw_exact_offset hw_exact_sub(hw_exact_point a, hw_exact_point b) {
    return (hw_exact_offset){a.x - b.x, a.y - b.y, a.z - b.z};
}

static inline int64_t hw_exact_minor(hw_exact_offset a, hw_exact_offset b) {
    return a.x * b.y - a.y * b.x;
}

static inline __int128 hw_exact_determinant(hw_exact_offset a, hw_exact_offset b,
                                            hw_exact_offset c) {
    return (__int128)a.z * hw_exact_minor(b, c) - (__int128)b.z * hw_exact_minor(a, c) +
           (__int128)c.z * hw_exact_minor(a, b);
}

static inline int64_t hw_exact_square(hw_exact_offset a) {
    return a.x * a.x + a.y * a.y + a.z * a.z;
}

// Whether, seen from `d`, the other three run counter-clockwise. False when all lie in a plane.
static inline bool hw_is_above(hw_exact_point a, hw_exact_point b, hw_exact_point c,
                               hw_exact_point d) {
    return hw_exact_determinant(hw_exact_sub(b, a), hw_exact_sub(c, a), hw_exact_sub(d, a)) > 0;
}

// Whether `point` is strictly within the sphere through four corners for which hw_is_above holds.
static inline bool hw_is_in_sphere(const hw_exact_point corners[4], hw_exact_point point) {
    hw_exact_offset a = hw_exact_sub(corners[0], point);
    hw_exact_offset b = hw_exact_sub(corners[1], point);
    hw_exact_offset c = hw_exact_sub(corners[2], point);
    hw_exact_offset d = hw_exact_sub(corners[3], point);
    return hw_exact_determinant(b, c, d) * hw_exact_square(a) +
               hw_exact_determinant(a, b, d) * hw_exact_square(c) >
           hw_exact_determinant(a, c, d) * hw_exact_square(b) +
               hw_exact_determinant(a, b, c) * hw_exact_square(d);
}

#endif
