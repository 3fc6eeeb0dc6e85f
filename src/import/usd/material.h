// What a prim looks like: its bound material in Hullwright's model, or else its display colour.
#ifndef HW_IMPORT_USD_MATERIAL_H
#define HW_IMPORT_USD_MATERIAL_H

#include "hullwright/material.h"
#include "usd/stage.h"

// Remembers bindings, materials and images, so that each is worked out once. It is for one thread.
typedef struct hw_usd_materials hw_usd_materials;

// Materials go to `out`. The rest lives in `scratch`, as the stage may.
hw_usd_materials *hw_usd_materials_begin(hw_arena *out, hw_arena *scratch,
                                         const hw_usd_stage *stage,
                                         const hw_material_options *options);

typedef struct hw_usd_look {
    // The same pointer for the same look. NULL when nothing is bound and there is no constant
    // displayColor or displayOpacity, or when the colours that vary over the mesh are what shows.
    const hw_material *material;
    const char *uv_primvar; // What its textures are placed by, such as "st", or NULL if unstated.
    bool tinted;            // The colours that vary over the mesh multiply the material's.
} hw_usd_look;

// Takes a shape, or a GeomSubset of one.
hw_usd_look hw_usd_find_look(hw_usd_materials *materials, const hw_usd_prim *prim);

// The Material prim that UsdShade binds for a purpose such as "physics", or else for all purposes,
// or NULL.
const hw_usd_prim *hw_usd_bound_material(hw_usd_materials *materials, const hw_usd_prim *prim,
                                         const char *purpose);

#endif
