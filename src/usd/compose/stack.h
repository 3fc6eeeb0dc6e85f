// Layer stacks, and the library that opens each layer and stack of a stage once.
#ifndef HW_USD_COMPOSE_STACK_H
#define HW_USD_COMPOSE_STACK_H

#include "usd/compose/mapping.h"
#include "usd/layer.h"
#include "usd/resolver.h"

typedef struct hw_usd_stack hw_usd_stack;

// A layer in its place in a stack.
typedef struct hw_usd_member {
    const hw_usd_layer *layer;
    const hw_usd_stack *stack;
    hw_usd_offset offset; // To the time of the stack's root.
    double rate;          // Time codes a second.
} hw_usd_member;

typedef struct hw_usd_relocate {
    hw_usd_path *source, *target; // A target of NULL removes the prim.
    hw_usd_path *origin;          // The source, before any relocate of its ancestors.
} hw_usd_relocate;

typedef struct hw_usd_relocates {
    HW_ARRAY(hw_usd_relocate) all;
    hw_map by_source, by_target; // To indices.
    hw_map ancestors;            // Of sources and targets.
} hw_usd_relocates;

// A layer with all its sublayers, strongest first.
struct hw_usd_stack {
    HW_ARRAY(hw_usd_member) members;
    hw_usd_path *default_prim;
    hw_usd_relocates relocates;
    hw_usd_value variables;
    const hw_usd_stack *variables_source; // The last stack on the way here that added a variable.
};

typedef struct hw_usd_library {
    hw_usd_names names; // Its arena is the stage's.
    const char *const *keys;
    hw_usd_resolver resolver;
    hw_map layers;          // By the token of a path. NULL for one that is missing.
    hw_string_map stacks;   // By root layer and source of variables.
    hw_string_map anchored; // By layer and asset path.
    HW_ARRAY(const char *) files, missing;
    size_t spec_count;   // In all layers.
    size_t member_count; // In all stacks.
} hw_usd_library;

// The library must stay where it is.
void hw_usd_begin_library(hw_usd_library *library, hw_arena *arena, const char *root_layer,
                          hw_string_list asset_map);

// Both fail if the root layer cannot be read.
const hw_usd_layer *hw_usd_open_root_layer(hw_usd_library *library);
const hw_usd_stack *hw_usd_open_root_stack(hw_usd_library *library);

// Passes on the failure of an attempt. A limit, which does not know its file, gets `path`.
_Noreturn void hw_usd_fail_in_layer(hw_task *task, hw_status status, const char *path);

// The token of an asset path in `from`, evaluated and resolved, or NULL if it names nothing.
const char *hw_usd_anchor(hw_usd_library *library, const hw_usd_member *from, const char *asset);

// Takes a path from hw_usd_anchor. Returns NULL, with a warning, if the layer cannot be read.
const hw_usd_stack *hw_usd_open_stack(hw_usd_library *library, const hw_usd_member *from,
                                      const char *path);

// An offset that stops or reverses time is replaced by none, with a warning.
hw_usd_offset hw_usd_checked_offset(const hw_usd_library *library, const hw_usd_member *from,
                                    hw_usd_offset offset);

// In relocates.c. Gathers those of the stack's layers, and drops with a warning what is not valid.
void hw_usd_gather_relocates(hw_usd_library *library, hw_usd_stack *stack);
// Takes one of the stack's two maps.
const hw_usd_relocate *hw_usd_find_relocate(const hw_usd_stack *stack, const hw_map *map,
                                            const hw_usd_path *path);
// `mapping`, followed by the stack's relocates beneath `path`.
const hw_usd_mapping *hw_usd_with_relocates(hw_usd_names *names, const hw_usd_stack *stack,
                                            const hw_usd_path *path, const hw_usd_mapping *mapping);
// Renames, removes and adds children of `parent`, and adds to `banned` the names that have left.
hw_usd_list hw_usd_relocate_children(hw_arena *out, const hw_usd_stack *stack,
                                     const hw_usd_path *parent, hw_usd_list children,
                                     hw_usd_list *banned);

#endif
