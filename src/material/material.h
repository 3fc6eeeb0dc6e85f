// Defaults of the material model, and its colour and texture coordinate conventions.
#ifndef HW_MATERIAL_MATERIAL_H
#define HW_MATERIAL_MATERIAL_H

#include "base/arena.h"
#include "base/math.h"
#include "hullwright/material.h"

// Opaque light grey plastic, named "default": what a mesh with no material looks like.
hw_material hw_default_material(void);

// Repeating and untransformed, with scale 1 and bias 0, for the caller to adjust. NULL for a NULL
// image.
hw_texture *hw_new_texture(hw_arena *out, const hw_image *image, hw_channel channel, bool srgb);

// The same for an ordinary normal map, whose x and y are multiplied by `strength`.
hw_texture *hw_new_normal_texture(hw_arena *out, const hw_image *image, double strength);

static inline hw_uv_transform hw_identity_uv_transform(void) {
    return (hw_uv_transform){{{1, 0, 0}, {0, 1, 0}}};
}

// Scales, then rotates counter-clockwise, then translates, as UsdTransform2d does.
typedef struct hw_uv_placement {
    double scale[2];
    double radians;
    double translation[2];
} hw_uv_placement;

hw_uv_transform hw_uv_transform_from_placement(hw_uv_placement placement);
// The reverse. A shear is lost.
hw_uv_placement hw_uv_transform_split(hw_uv_transform transform);
// Applies `b`, then `a`.
hw_uv_transform hw_uv_transform_mul(hw_uv_transform a, hw_uv_transform b);
bool hw_uv_transform_equal(hw_uv_transform a, hw_uv_transform b);

// MTL's Kd and MJCF's and URDF's rgba are display (sRGB) colours; USD's and glTF's are linear.
double hw_srgb_to_linear(double value);
double hw_linear_to_srgb(double value);
hw_vec3 hw_color_to_linear(hw_vec3 srgb);
hw_vec3 hw_color_to_srgb(hw_vec3 linear);

#endif
