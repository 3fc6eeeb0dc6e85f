// A USD stage as entities.
#ifndef HW_IMPORT_USD_IMPORT_H
#define HW_IMPORT_USD_IMPORT_H

#include "hullwright/options.h"
#include "scene/scene.h"

typedef enum hw_usd_scope {
    HW_USD_WHOLE_STAGE, // Every entity, or those under `prim_path`.
    HW_USD_ONE_ENTITY,  // All that is under `prim_path`, else the default prim, as one entity.
} hw_usd_scope;

// Appends entities and filters to `scene`, whose arena is `out`, and sets its gravity, timestep
// and missing layers. Morph options are left to the caller, as are the entities' `file` and
// `options`.
void hw_import_usd(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                   const hw_options *options, hw_usd_scope scope);

#endif
