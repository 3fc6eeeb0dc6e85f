#include "material/material.h"

hw_material hw_default_material(void) {
    return (hw_material){
        .name = "default",
        .diffuse_color = {{0.6, 0.6, 0.6}},
        .opacity = {1},
        .roughness = {0.5},
        .occlusion = {1},
        .ior = 1.5,
        .clearcoat_roughness = 0.01,
    };
}

hw_texture *hw_new_texture(hw_arena *out, const hw_image *image, hw_channel channel, bool srgb) {
    if (!image) {
        return NULL;
    }
    hw_texture *texture = HW_NEW(out, hw_texture);
    *texture = (hw_texture){.image = image,
                            .channel = channel,
                            .scale = {1, 1, 1},
                            .srgb = srgb,
                            .uv_transform = hw_identity_uv_transform()};
    return texture;
}

hw_texture *hw_new_normal_texture(hw_arena *out, const hw_image *image, double strength) {
    hw_texture *texture = hw_new_texture(out, image, HW_CHANNEL_RGB, false);
    if (texture) {
        texture->scale = hw_v3(2 * strength, 2 * strength, 2);
        texture->bias = hw_v3(-strength, -strength, -1);
    }
    return texture;
}

hw_uv_transform hw_uv_transform_from_placement(hw_uv_placement placement) {
    double c = cos(placement.radians);
    double s = sin(placement.radians);
    const double *scale = placement.scale;
    return (hw_uv_transform){{{c * scale[0], -s * scale[1], placement.translation[0]},
                              {s * scale[0], c * scale[1], placement.translation[1]}}};
}

hw_uv_placement hw_uv_transform_split(hw_uv_transform transform) {
    double(*m)[3] = transform.m;
    if (m[0][1] == 0 && m[1][0] == 0) {
        return (hw_uv_placement){{m[0][0], m[1][1]}, 0, {m[0][2], m[1][2]}};
    }
    double radians = atan2(m[1][0], m[0][0]);
    double scale_v = cos(radians) * m[1][1] - sin(radians) * m[0][1];
    return (hw_uv_placement){{hypot(m[0][0], m[1][0]), scale_v}, radians, {m[0][2], m[1][2]}};
}

hw_uv_transform hw_uv_transform_mul(hw_uv_transform a, hw_uv_transform b) {
    hw_uv_transform product;
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 3; column++) {
            product.m[row][column] = a.m[row][0] * b.m[0][column] + a.m[row][1] * b.m[1][column];
        }
        product.m[row][2] += a.m[row][2];
    }
    return product;
}

bool hw_uv_transform_equal(hw_uv_transform a, hw_uv_transform b) {
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 3; column++) {
            if (a.m[row][column] != b.m[row][column]) {
                return false;
            }
        }
    }
    return true;
}

double hw_srgb_to_linear(double value) {
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

double hw_linear_to_srgb(double value) {
    if (value == 1) {
        return 1; // The formula rounds to just below.
    }
    return value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055;
}

hw_vec3 hw_color_to_linear(hw_vec3 srgb) {
    return hw_v3(hw_srgb_to_linear(srgb.x), hw_srgb_to_linear(srgb.y), hw_srgb_to_linear(srgb.z));
}

hw_vec3 hw_color_to_srgb(hw_vec3 linear) {
    return hw_v3(hw_linear_to_srgb(linear.x), hw_linear_to_srgb(linear.y),
                 hw_linear_to_srgb(linear.z));
}
