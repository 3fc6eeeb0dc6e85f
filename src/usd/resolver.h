// From an asset path in a layer to a file, on disk or in a package.
#ifndef HW_USD_RESOLVER_H
#define HW_USD_RESOLVER_H

#include "base/map.h"
#include "usd/stage.h"

typedef struct hw_usd_resolver {
    hw_arena *arena;
    hw_string_list asset_map;
    const char *root_layer;
    hw_string_map packages;             // Those that are open, by path.
    const struct hw_usd_resolver *base; // Its packages are used too.
} hw_usd_resolver;

// Copies and checks the options' asset map.
hw_usd_resolver hw_usd_make_resolver(hw_arena *arena, const char *root_layer,
                                     hw_string_list asset_map);

// A private extension of `base`, for a thread that reads a stage.
static inline hw_usd_resolver hw_usd_extend_resolver(hw_arena *arena, const hw_usd_resolver *base) {
    return (hw_usd_resolver){arena, base->asset_map, base->root_layer, .base = base};
}

// `layer` is the path of the layer that holds `authored`.
hw_usd_asset hw_usd_resolve(hw_usd_resolver *resolver, const char *layer, const char *authored);

// The path as the file system and the package spell it, or NULL if there is no such file.
const char *hw_usd_locate(hw_usd_resolver *resolver, const char *path);

// The bytes of a layer, with padding if they are not a crate. A package gives its first file, and
// `path` then changes to that.
hw_bytes hw_usd_load_layer(hw_usd_resolver *resolver, const char **path);

#endif
