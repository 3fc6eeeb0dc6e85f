// A .mtlx file as a USD layer, so that a stage can reference it.
#ifndef HW_USD_MATERIALX_H
#define HW_USD_MATERIALX_H

#include "base/file.h"

// Returns USD text, padded as hw_read_file pads. As in OpenUSD, each material is at
// /MaterialX/Materials/<name> and has its surface's inputs, for other layers to override.
hw_bytes hw_materialx_to_usda(hw_arena *out, hw_bytes xml, const char *path);

#endif
