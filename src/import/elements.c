#include "import/elements.h"

#include <float.h>
#include <stdatomic.h>
#include <string.h>

#include "base/blocks.h"
#include "base/math.h"
#include "base/simd.h"

enum { INDICES_IN_BLOCK = 1 << 20 };

typedef struct gather {
    hw_elements from;
    const uint32_t *chosen;
    size_t width;
    void *to;
    bool avx2;
    atomic_bool not_finite;
} gather;

size_t hw_number_size(hw_number_type type) {
    switch (type) {
    case HW_INT8:
    case HW_UINT8:
        return 1;
    case HW_INT16:
    case HW_UINT16:
        return 2;
    case HW_UINT32:
    case HW_FLOAT32:
        return 4;
    }
    return 0;
}

static inline int64_t integer_at(const char *element, size_t component, hw_number_type type) {
    uint16_t two;
    uint32_t four;
    switch (type) {
    case HW_INT8:
        return (int8_t)element[component];
    case HW_UINT8:
        return (uint8_t)element[component];
    case HW_INT16:
    case HW_UINT16:
        memcpy(&two, element + component * sizeof two, sizeof two);
        return type == HW_INT16 ? (int16_t)two : two;
    default:
        memcpy(&four, element + component * sizeof four, sizeof four);
        return four;
    }
}

static inline double number_at(const hw_elements *from, const char *element, size_t component) {
    double number;
    if (from->type == HW_FLOAT32) {
        float stored;
        memcpy(&stored, element + component * sizeof stored, sizeof stored);
        number = stored;
    } else {
        number = (double)integer_at(element, component, from->type);
    }
    return from->unit > 0 ? hw_max(number / from->unit, -1) : number;
}

double hw_element_number(const hw_elements *elements, size_t index, size_t component) {
    return number_at(elements, elements->data + index * elements->stride, component);
}

typedef float stored_float __attribute__((aligned(1), may_alias));

// The floats of a range where they follow one another, as in most files, so that loops over them
// vectorise. Otherwise NULL.
static const stored_float *packed_floats(const gather *job, size_t begin) {
    const hw_elements *from = &job->from;
    bool packed = !job->chosen && from->type == HW_FLOAT32 && from->unit == 0 &&
                  from->width == job->width && from->stride == job->width * sizeof(float);
    return packed ? (const stored_float *)(from->data + begin * from->stride) : NULL;
}

static void gather_floats(size_t begin, size_t end, void *user) {
    const gather *job = user;
    hw_elements from = job->from;
    float *to = (float *)job->to + begin * job->width;
    const stored_float *packed = packed_floats(job, begin);
    if (packed) {
        for (size_t i = 0, count = (end - begin) * from.width; i < count; i++) {
            to[i] = fabsf(packed[i]) <= FLT_MAX ? packed[i] : 0;
        }
        return;
    }
    for (size_t i = begin; i < end; i++) {
        const char *element = from.data + (job->chosen ? job->chosen[i] : i) * from.stride;
        for (size_t c = 0; c < job->width; c++) {
            double number = c < from.width ? number_at(&from, element, c) : 1;
            *to++ = isfinite(number) ? (float)number : 0;
        }
    }
}

float *hw_gather_floats(hw_arena *out, hw_elements elements, hw_selection selection, size_t width) {
    gather job = {elements, selection.chosen, width, HW_ALLOC(out, float, selection.count *width)};
    hw_for_blocks(hw_arena_task(out), selection.count, gather_floats, &job);
    return job.to;
}

HW_INLINE void widen_body(const stored_float *restrict from, size_t count, double *restrict to,
                          int *all_finite) {
    int finite = 1;
    for (size_t i = 0; i < count; i++) {
        finite &= fabsf(from[i]) <= FLT_MAX;
        to[i] = from[i];
    }
    *all_finite = finite;
}
HW_KERNEL(widen, (const stored_float *from, size_t count, double *to, int *all_finite),
          (from, count, to, all_finite))

static void gather_positions(size_t begin, size_t end, void *user) {
    gather *job = user;
    hw_elements from = job->from;
    double *to = (double *)job->to + 3 * begin;
    int finite = 1;
    const stored_float *packed = packed_floats(job, begin);
    if (packed) {
        HW_DISPATCH(job->avx2, widen)(packed, 3 * (end - begin), to, &finite);
    }
    for (size_t i = begin; !packed && i < end; i++) {
        const char *element = from.data + (job->chosen ? job->chosen[i] : i) * from.stride;
        for (size_t c = 0; c < 3; c++, to++) {
            *to = number_at(&from, element, c);
            finite &= fabs(*to) <= DBL_MAX;
        }
    }
    if (!finite) {
        job->not_finite = true;
    }
}

hw_vec3 *hw_gather_positions(hw_arena *out, hw_elements elements, hw_selection selection) {
    hw_vec3 *positions = HW_ALLOC(out, hw_vec3, selection.count);
    gather job = {elements, selection.chosen, 3, positions, hw_use_avx2(hw_arena_task(out))};
    hw_for_blocks(hw_arena_task(out), selection.count, gather_positions, &job);
    for (const hw_vec3 *p = positions; job.not_finite; p++) {
        if (!hw_vec3_finite(*p)) {
            hw_fail(hw_arena_task(out), HW_ERROR_INPUT,
                    "a vertex is at (%g, %g, %g), which is not a finite position", p->x, p->y,
                    p->z);
        }
    }
    return positions;
}

static void gather_indices(size_t begin, size_t end, void *user) {
    const gather *job = user;
    hw_elements from = job->from;
    uint32_t *to = job->to;
    if (from.type == HW_UINT32 && from.stride == sizeof *to) {
        memcpy(to + begin, from.data + begin * sizeof *to, (end - begin) * sizeof *to);
        return;
    }
    if (from.type == HW_UINT16 && from.stride == sizeof(uint16_t)) {
        for (size_t i = begin; i < end; i++) {
            to[i] = (uint32_t)integer_at(from.data, i, HW_UINT16);
        }
        return;
    }
    for (size_t i = begin; i < end; i++) {
        to[i] = (uint32_t)integer_at(from.data + i * from.stride, 0, from.type);
    }
}

uint32_t *hw_gather_indices(hw_arena *out, hw_elements elements) {
    gather job = {elements, .to = HW_ALLOC(out, uint32_t, elements.count)};
    hw_parallel_ranges(hw_arena_task(out), elements.count, INDICES_IN_BLOCK, gather_indices, &job);
    return job.to;
}
