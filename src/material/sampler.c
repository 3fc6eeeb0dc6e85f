#include "material/sampler.h"

const hw_byte_tables *hw_make_byte_tables(hw_arena *out) {
    hw_byte_tables *tables = HW_NEW(out, hw_byte_tables);
    int step = 0;
    for (int byte = 0; byte < 256; byte++) {
        tables->values[0][byte] = byte / 255.0;
        tables->values[1][byte] = hw_srgb_to_linear(byte / 255.0);
        double end = hw_srgb_to_linear((byte + 0.5) / 255) * HW_SRGB_STEPS;
        for (; step <= HW_SRGB_STEPS && step < end; step++) {
            tables->srgb[step] = (uint8_t)byte;
        }
    }
    return tables;
}

// The two texels that a coordinate falls between.
typedef struct texel_pair {
    size_t indices[2];
    double weights[2];
} texel_pair;

static texel_pair find_pair(double coordinate, int64_t size, hw_wrap wrap) {
    const double far = 1e15; // Past this, or for NaN, any texel will do.
    double position = hw_clamp(coordinate * (double)size - 0.5, -far, far);
    int64_t first = (int64_t)position - (position < 0);
    double fraction = position - (double)first;
    texel_pair pair = {{(size_t)first, (size_t)first + 1}, {1 - fraction, fraction}};
    if (first >= 0 && first + 1 < size) {
        return pair;
    }
    for (int i = 0; i < 2; i++) {
        int64_t index = first + i;
        if (wrap == HW_WRAP_REPEAT || wrap == HW_WRAP_MIRROR) {
            int64_t period = wrap == HW_WRAP_REPEAT ? size : 2 * size;
            index %= period;
            index += index < 0 ? period : 0;
            index = index < size ? index : period - 1 - index;
        } else if (index < 0 || index >= size) {
            index = index < 0 ? 0 : size - 1;
            pair.weights[i] *= wrap == HW_WRAP_CLAMP;
        }
        pair.indices[i] = (size_t)index;
    }
    return pair;
}

hw_footprint hw_find_footprint(const hw_pixels *pixels, hw_wrap wrap_u, hw_wrap wrap_v, double u,
                               double v) {
    texel_pair columns = find_pair(u, pixels->width, wrap_u);
    texel_pair rows = find_pair(1 - v, pixels->height, wrap_v);
    hw_footprint footprint;
    for (int i = 0; i < 4; i++) {
        size_t texel = rows.indices[i / 2] * pixels->width + columns.indices[i % 2];
        footprint.texels[i] = pixels->rgba + 4 * texel;
        footprint.weights[i] = rows.weights[i / 2] * columns.weights[i % 2];
    }
    return footprint;
}

hw_vec3 hw_sample_texture(const hw_texture *texture, const hw_pixels *pixels,
                          const hw_byte_tables *tables, double u, double v) {
    const double(*m)[3] = texture->uv_transform.m;
    hw_footprint footprint =
        hw_find_footprint(pixels, texture->wrap_u, texture->wrap_v,
                          m[0][0] * u + m[0][1] * v + m[0][2], m[1][0] * u + m[1][1] * v + m[1][2]);
    const double *values = tables->values[texture->srgb && texture->channel != HW_CHANNEL_A];
    hw_vec3 texel;
    if (texture->channel == HW_CHANNEL_RGB) {
        texel = hw_v3(hw_blend(&footprint, 0, values), hw_blend(&footprint, 1, values),
                      hw_blend(&footprint, 2, values));
    } else {
        double value = hw_blend(&footprint, (int)texture->channel, values);
        texel = hw_v3(value, value, value);
    }
    return hw_add(hw_mul(texel, texture->scale), texture->bias);
}
