// Plain textures, for formats that have no scale, bias or choice of channel.
//
// Each function returns NULL when no input has a texture. Otherwise the result's image alone holds
// the inputs' values, and only its wrap and uv_transform remain to be written. That is the original
// image where it is already right, and else a new one, which is baked when hw_image_files asks for
// it. A format with a factor may first move a texture's scale there, and so keep the original.
#ifndef HW_MATERIAL_FOLD_H
#define HW_MATERIAL_FOLD_H

#include "material/material.h"

// sRGB colour. With an `opacity`, which may be NULL, alpha holds its texture, or is 1 if it has
// none; the original is also kept when it has an alpha that nothing reads.
const hw_texture *hw_fold_color(hw_arena *out, const hw_color_input *color,
                                const hw_scalar_input *opacity);

// Linear, in red.
const hw_texture *hw_fold_scalar(hw_arena *out, const hw_scalar_input *input);

// Roughness in green and metallic in blue, as in glTF. The channel of an input with no texture is
// 1, so its value belongs in the factor.
const hw_texture *hw_fold_metallic_roughness(hw_arena *out, const hw_scalar_input *metallic,
                                             const hw_scalar_input *roughness);

// An ordinary normal map: 0 to 1 stands for -1 to 1. `normal` may be NULL.
const hw_texture *hw_fold_normal(hw_arena *out, const hw_texture *normal);

#endif
