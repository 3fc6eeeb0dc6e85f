// KHR_draco_mesh_compression.
#ifndef HW_IMPORT_GLTF_DRACO_H
#define HW_IMPORT_GLTF_DRACO_H

#include "import/gltf/document.h"

// Decodes every compressed primitive of the file, for the two functions below.
void hw_gltf_decode_draco(hw_gltf *gltf);

// Neither has data unless the primitive is compressed, and has that attribute. Indices are a list
// of triangles.
hw_elements hw_gltf_draco_indices(hw_gltf *gltf, hw_gltf_object primitive);
hw_elements hw_gltf_draco_attribute(hw_gltf *gltf, hw_gltf_object primitive, const char *name);

#endif
