// Reading the shaders under a Material prim.
#ifndef HW_IMPORT_USD_MATERIAL_NETWORK_H
#define HW_IMPORT_USD_MATERIAL_NETWORK_H

#include "base/text.h"
#include "material/shader.h"
#include "usd/stage.h"

typedef struct hw_usd_network {
    const hw_shader *surface; // NULL if there is none to read.
    // Those that it reads, other than texture coordinates.
    HW_ARRAY(const char *) primvars;
    // Equal for networks that have the same nodes and values, such as those of instances.
    hw_text fingerprint;
} hw_usd_network;

// Of a material's surfaces, takes the first that we know: the universal one, MaterialX's, MDL's,
// and then any other. Without `bake`, only a UsdPreviewSurface will do.
hw_usd_network hw_usd_read_network(hw_arena *out, const hw_usd_stage *stage,
                                   const hw_usd_prim *material, bool bake);

#endif
