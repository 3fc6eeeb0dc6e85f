// Which prims are in a collection, by the rules of UsdCollectionAPI.
#ifndef HW_IMPORT_USD_COLLECTION_H
#define HW_IMPORT_USD_COLLECTION_H

#include "base/map.h"
#include "usd/stage.h"

// Each prim that it lists decides for its descendants, down to the next that does.
typedef struct hw_usd_collection {
    hw_map rules;                           // By the prim's index.
    HW_ARRAY(const hw_usd_prim *) included; // Every member is at or under one of these.
} hw_usd_collection;

// `path` is "/prim.collection:name". One that is not there is empty.
hw_usd_collection *hw_usd_read_collection(hw_arena *out, const hw_usd_stage *stage,
                                          const char *path);

bool hw_usd_collection_has(const hw_usd_collection *collection, const hw_usd_prim *prim);

#endif
