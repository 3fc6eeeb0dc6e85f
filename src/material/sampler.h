// Reading decoded images at any point, and turning linear values back into bytes.
#ifndef HW_MATERIAL_SAMPLER_H
#define HW_MATERIAL_SAMPLER_H

#include "material/material.h"

// Fine enough that every sRGB byte survives the round trip.
enum { HW_SRGB_STEPS = 16383 };

typedef struct hw_byte_tables {
    double values[2][256]; // Of a byte: as it is, and from sRGB to linear.
    uint8_t srgb[HW_SRGB_STEPS + 1];
} hw_byte_tables;

const hw_byte_tables *hw_make_byte_tables(hw_arena *out);

// Clamps, and takes NaN as 0.
static inline uint8_t hw_to_byte(const hw_byte_tables *tables, double value, bool srgb) {
    double rounded = hw_clamp(value, 0, 1) * (srgb ? HW_SRGB_STEPS : UINT8_MAX) + 0.5;
    return srgb ? tables->srgb[(int)rounded] : (uint8_t)rounded;
}

// The four texels that a bilinear sample blends.
typedef struct hw_footprint {
    const uint8_t *texels[4];
    double weights[4];
} hw_footprint;

hw_footprint hw_find_footprint(const hw_pixels *pixels, hw_wrap wrap_u, hw_wrap wrap_v, double u,
                               double v);

// `values` is a row of hw_byte_tables.
static inline double hw_blend(const hw_footprint *footprint, int channel, const double *values) {
    double sum = 0;
    for (int i = 0; i < 4; i++) {
        sum += footprint->weights[i] * values[footprint->texels[i][channel]];
    }
    return sum;
}

// The value of a texture whose image is `pixels`, at a mesh's (u, v).
hw_vec3 hw_sample_texture(const hw_texture *texture, const hw_pixels *pixels,
                          const hw_byte_tables *tables, double u, double v);

#endif
