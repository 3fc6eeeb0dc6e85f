// The index of a prim: a tree of the places that have a say in it, joined by composition arcs.
// Visiting it depth first gives them strongest first.
#ifndef HW_USD_COMPOSE_GRAPH_H
#define HW_USD_COMPOSE_GRAPH_H

#include "usd/compose/stack.h"

// Strongest first.
typedef enum hw_usd_arc {
    HW_USD_ARC_ROOT,
    HW_USD_ARC_INHERIT,
    HW_USD_ARC_VARIANT,
    HW_USD_ARC_RELOCATE,
    HW_USD_ARC_REFERENCE,
    HW_USD_ARC_PAYLOAD,
    HW_USD_ARC_SPECIALIZE,
} hw_usd_arc;

typedef struct hw_usd_site {
    const hw_usd_stack *stack;
    hw_usd_path *path;
} hw_usd_site;

typedef struct hw_usd_node {
    struct hw_usd_node *parent, *first_child, *last_child, *next;
    // The parent for an arc that was authored. For one that is implied, the node that implies it.
    struct hw_usd_node *origin;
    struct hw_usd_node *copy; // While the index is copied for a child prim.
    hw_usd_site site;
    const hw_usd_mapping *to_parent, *to_root;
    hw_usd_arc arc;
    uint32_t number;       // Its place in the list that authored it.
    uint32_t arc_depth;    // Of the prim that has the arc, which may be an ancestor.
    uint32_t silent_depth; // From this many path elements on, it has no say. Zero if it has one.
    uint32_t serial;       // Nodes that were made later have higher ones.
    uint32_t keys;         // Of all fields at the site.
    bool has_specs, has_clips;
    bool inert;         // It has no say, and is there for the sake of other nodes.
    bool culled;        // Neither it nor anything beneath it has a say.
    bool needed;        // Child prims keep it, though it may be culled.
    bool from_ancestor; // Its arc was added for an ancestor prim.
    bool is_direct;     // It came through an arc of this very prim.
} hw_usd_node;

static inline bool hw_usd_same_site(hw_usd_site a, hw_usd_site b) {
    return a.stack == b.stack && a.path == b.path;
}

static inline bool hw_usd_is_class_arc(hw_usd_arc arc) {
    return arc == HW_USD_ARC_INHERIT || arc == HW_USD_ARC_SPECIALIZE;
}

static inline bool hw_usd_contributes(const hw_usd_node *node) {
    return !node->inert && !node->culled;
}

// Whether an instance shares the node with others.
static inline bool hw_usd_is_shared(const hw_usd_node *node) {
    return node->parent && node->is_direct && node->has_specs && hw_usd_contributes(node);
}

// Depth first within `top`. The second passes over what is beneath `node`.
static inline hw_usd_node *hw_usd_skip_node(const hw_usd_node *node, const hw_usd_node *top) {
    while (node != top && !node->next) {
        node = node->parent;
    }
    return node == top ? NULL : node->next;
}

static inline hw_usd_node *hw_usd_next_node(const hw_usd_node *node, const hw_usd_node *top) {
    return node->first_child ? node->first_child : hw_usd_skip_node(node, top);
}

// The arcs between a node and its root.
size_t hw_usd_level(const hw_usd_node *node);

// How far the prim is beneath the one that has the arc, and the path that the arc names.
int64_t hw_usd_depth_below_arc(const hw_usd_node *node);
hw_usd_path *hw_usd_path_at_arc(const hw_usd_node *node);

// Sets `has_specs`, `keys` and `has_clips`.
void hw_usd_scan_site(hw_usd_node *node);
void hw_usd_make_inert(hw_usd_node *node);
// Takes away the say of a subtree, that about ancestors too.
void hw_usd_elide(hw_usd_node *top);
// Marks what has no opinions, and then what child prims need.
void hw_usd_cull(hw_usd_node *root);

// Links a node that has its parent among the other children, by strength.
void hw_usd_insert_node(hw_usd_node *root, hw_usd_node *node);
// Negative if `a` is the stronger.
int hw_usd_compare_strength(const hw_usd_node *root, const hw_usd_node *a, const hw_usd_node *b);

// A specializes arc leaves an inert node where it was authored, and a copy under the root, which is
// weaker than everything else.
bool hw_usd_is_hoisted(const hw_usd_node *node);

// Follows a chain of class arcs up to the node that starts it. `first_class` gets the last class.
hw_usd_node *hw_usd_class_chain_start(hw_usd_node *node, hw_usd_node **first_class);

#endif
