// EXT_meshopt_compression and KHR_meshopt_compression.
#ifndef HW_IMPORT_GLTF_MESHOPT_H
#define HW_IMPORT_GLTF_MESHOPT_H

#include "import/gltf/document.h"

// The content of the buffer view that has this `extension` object.
hw_bytes hw_gltf_decode_meshopt(hw_gltf *gltf, hw_gltf_object extension);

#endif
