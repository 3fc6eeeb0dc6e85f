// How an arc renames paths and shifts time.
#ifndef HW_USD_COMPOSE_MAPPING_H
#define HW_USD_COMPOSE_MAPPING_H

#include "usd/list.h"

// A target of NULL keeps the source from being mapped.
typedef struct hw_usd_pair {
    hw_usd_path *source, *target;
} hw_usd_pair;

// A one-to-one function, given by prefixes of which the longest that fits applies. It never
// changes, and lives in the arena of the names that made it.
typedef struct hw_usd_mapping {
    hw_usd_offset offset;
    // Merging relocates into other pairs would cost time at every arc, and let through some paths
    // that they stop. So what involves them has no pairs, and applies `inner` and then `outer`.
    const struct hw_usd_mapping *outer, *inner;
    bool stays_apart;
    uint32_t count;
    hw_usd_pair pairs[]; // By depth of source. None is implied by the others.
} hw_usd_mapping;

hw_usd_mapping *hw_usd_make_mapping(hw_usd_names *names, const hw_usd_pair *pairs, size_t count,
                                    hw_usd_offset offset);

// Both return NULL for a path outside the function.
hw_usd_path *hw_usd_map(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_path *source);
hw_usd_path *hw_usd_unmap(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_path *target);

// `inner`, then `outer`.
const hw_usd_mapping *hw_usd_chain(hw_usd_names *names, const hw_usd_mapping *outer,
                                   const hw_usd_mapping *inner);

// Also takes every path that no pair speaks of to itself.
const hw_usd_mapping *hw_usd_widen(hw_usd_names *names, const hw_usd_mapping *mapping);

// What the arc to a class does in the namespace that `transfer` leads to.
const hw_usd_mapping *hw_usd_transfer_mapping(hw_usd_names *names, const hw_usd_mapping *transfer,
                                              const hw_usd_mapping *arc);

bool hw_usd_same_mapping(hw_usd_names *names, const hw_usd_mapping *a, const hw_usd_mapping *b);

#endif
