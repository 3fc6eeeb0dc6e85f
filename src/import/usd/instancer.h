// The instances of a UsdGeomPointInstancer.
#ifndef HW_IMPORT_USD_INSTANCER_H
#define HW_IMPORT_USD_INSTANCER_H

#include "base/map.h"
#include "usd/stage.h"

typedef struct hw_usd_instancer {
    const hw_usd_prim **prototypes; // NULL for one that is not on the stage, or is inactive.
    size_t prototype_count;
    hw_usd_ints indices; // One for each instance.
    hw_usd_reals positions, orientations, scales;
    hw_usd_value ids;
    hw_map hidden;     // By id.
    const char *fault; // How it is malformed, or NULL. Then it has no instances to ask for.
} hw_usd_instancer;

const hw_usd_instancer *hw_usd_read_instancer(hw_arena *out, const hw_usd_stage *stage,
                                              const hw_usd_prim *prim);

typedef struct hw_usd_instance {
    const hw_usd_prim *prototype; // NULL if the instance is inactive or has none.
    hw_affine transform;          // Within the instancer.
    bool invisible;
} hw_usd_instance;

hw_usd_instance hw_usd_instance_at(const hw_usd_instancer *set, size_t index);

#endif
