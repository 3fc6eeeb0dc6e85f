// Materials and textures. Every format is read into this one model, which is UsdPreviewSurface's.
#ifndef HULLWRIGHT_MATERIAL_H
#define HULLWRIGHT_MATERIAL_H

#include "base.h"

typedef struct hw_material_options {
    bool bake;
    int64_t bake_resolution;
} hw_material_options;

typedef enum hw_image_format { HW_IMAGE_PNG, HW_IMAGE_JPEG, HW_IMAGE_OTHER } hw_image_format;

// An image that has not been decoded. Exactly one of `path`, `data` and `recipe` is set.
typedef struct hw_image {
    const char *name; // For messages and file names; not unique.
    const char *path;
    const void *data; // The `size` bytes of an image file that was inside another file.
    size_t size;
    const struct hw_image_recipe *recipe; // How to bake the image, when it is first needed.
    hw_image_format format;
    uint32_t width, height;
    bool has_alpha;
    bool looks_srgb; // It says so, or it has three or four channels of 8 bits.
} hw_image;

// Rows from the top, of red, green, blue and alpha bytes. Alpha is not premultiplied.
typedef struct hw_pixels {
    uint8_t *rgba;
    uint32_t width, height;
} hw_pixels;

typedef enum hw_channel {
    HW_CHANNEL_R,
    HW_CHANNEL_G,
    HW_CHANNEL_B,
    HW_CHANNEL_A,
    HW_CHANNEL_RGB,
} hw_channel;

typedef enum hw_wrap { HW_WRAP_REPEAT, HW_WRAP_CLAMP, HW_WRAP_MIRROR, HW_WRAP_BLACK } hw_wrap;

// Takes a mesh's (u, v, 1) to the image, where (0, 0) is the bottom left corner and (1, 1) the top
// right, as in USD and OBJ.
typedef struct hw_uv_transform {
    double m[2][3];
} hw_uv_transform;

// Its value is texel * scale + bias, where the texel is `channel`, from 0 to 1, made linear first
// if `srgb`. One channel fills all three components, and a scalar input takes x.
typedef struct hw_texture {
    const hw_image *image;
    hw_channel channel;
    hw_vec3 scale, bias;
    bool srgb; // Never applies to alpha.
    hw_wrap wrap_u, wrap_v;
    hw_uv_transform uv_transform;
} hw_texture;

// A texture replaces `value`, which then stands in where the texture cannot be used.
typedef struct hw_color_input {
    hw_vec3 value; // Linear RGB.
    const hw_texture *texture;
} hw_color_input;

typedef struct hw_scalar_input {
    double value;
    const hw_texture *texture;
} hw_scalar_input;

typedef struct hw_material {
    const char *name; // From USD, the prim path.
    hw_color_input diffuse_color;
    hw_color_input emissive_color;
    hw_scalar_input opacity;
    double opacity_threshold; // Above 0, a point is opaque from this opacity up, and else a hole.
    hw_scalar_input metallic;
    hw_scalar_input roughness;
    hw_scalar_input occlusion;
    const hw_texture *normal; // Or NULL. In tangent space, from -1 to 1, with y along v.
    double ior;
    double clearcoat, clearcoat_roughness;
} hw_material;

// Reads or bakes an image of a scene that is still alive.
HW_API hw_status hw_image_pixels(hw_context *context, const hw_image *image, hw_pixels **result);

#endif
