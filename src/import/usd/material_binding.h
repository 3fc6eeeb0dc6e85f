// Which material is bound to a prim, by the rules of UsdShadeMaterialBindingAPI.
#ifndef HW_IMPORT_USD_MATERIAL_BINDING_H
#define HW_IMPORT_USD_MATERIAL_BINDING_H

#include "usd/stage.h"

// Reads each prim's bindings once.
typedef struct hw_usd_bindings hw_usd_bindings;

hw_usd_bindings *hw_usd_bindings_begin(hw_arena *scratch, const hw_usd_stage *stage);

// For exactly this purpose, where "" is the binding for all purposes. NULL if there is none.
const hw_usd_prim *hw_usd_resolve_binding(hw_usd_bindings *bindings, const hw_usd_prim *prim,
                                          const char *purpose);

#endif
