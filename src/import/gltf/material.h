// glTF materials.
#ifndef HW_IMPORT_GLTF_MATERIAL_H
#define HW_IMPORT_GLTF_MATERIAL_H

#include "hullwright/material.h"
#include "import/gltf/document.h"

typedef struct hw_gltf_material {
    const hw_material *material; // NULL for an absent one.
    size_t uv_set;               // The TEXCOORD_n that its textures use.
} hw_gltf_material;

hw_gltf_material hw_gltf_read_material(hw_gltf *gltf, hw_gltf_object material);

#endif
