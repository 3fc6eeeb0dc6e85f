// What reading and writing glTF textures have in common.
#ifndef HW_IMPORT_GLTF_CONVENTIONS_H
#define HW_IMPORT_GLTF_CONVENTIONS_H

#include "material/material.h"

enum { HW_GLTF_REPEAT = 10497, HW_GLTF_CLAMP_TO_EDGE = 33071, HW_GLTF_MIRRORED_REPEAT = 33648 };

// The same transform where v runs the other way: glTF's is from the top of the image. There, the
// angle of KHR_texture_transform is the negative of an hw_uv_placement's.
static inline hw_uv_transform hw_flip_uv_transform(hw_uv_transform transform) {
    const hw_uv_transform flip = {{{1, 0, 0}, {0, -1, 1}}};
    return hw_uv_transform_mul(flip, hw_uv_transform_mul(transform, flip));
}

#endif
