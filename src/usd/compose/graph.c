// The rules of strength are those of chapter 10.4 of the AOUSD core specification, with ties broken
// as OpenUSD breaks them.
#include "usd/compose/graph.h"

int64_t hw_usd_depth_below_arc(const hw_usd_node *node) {
    return node->parent ? (int64_t)node->parent->site.path->prim_depth - node->arc_depth : 0;
}

hw_usd_path *hw_usd_path_at_arc(const hw_usd_node *node) {
    hw_usd_path *path = node->site.path;
    for (int64_t left = hw_usd_depth_below_arc(node); left > 0 && path->parent;
         path = path->parent) {
        left -= !path->choice;
    }
    return path;
}

void hw_usd_scan_site(hw_usd_node *node) {
    const hw_usd_stack *stack = node->site.stack;
    node->has_specs = false;
    node->keys = 0;
    for (size_t i = 0; i < stack->members.count; i++) {
        const hw_usd_spec *spec = hw_usd_find_spec(stack->members.items[i].layer, node->site.path);
        if (spec) {
            node->has_specs = true;
            node->keys |= spec->fields.keys;
        }
    }
    node->has_clips |= !node->inert && (node->keys & HW_USD_BIT(HW_USD_KEY_CLIPS));
}

void hw_usd_make_inert(hw_usd_node *node) {
    node->inert = true;
    node->silent_depth = node->silent_depth ? node->silent_depth : node->site.path->depth;
}

void hw_usd_elide(hw_usd_node *top) {
    for (hw_usd_node *node = top; node; node = hw_usd_next_node(node, top)) {
        node->culled = true;
        node->silent_depth = 1;
    }
}

static bool is_implied(const hw_usd_node *node) {
    return node->origin != node->parent;
}

// The authored arc that a node comes from, and in how many steps.
static const hw_usd_node *first_origin(const hw_usd_node *node, int *steps) {
    for (*steps = 0; is_implied(node); ++*steps) {
        node = node->origin;
    }
    return node;
}

static bool can_cull(const hw_usd_node *root, const hw_usd_node *node) {
    if ((node->has_specs && hw_usd_contributes(node)) || node->has_clips ||
        hw_usd_depth_below_arc(node) == 0) {
        return false;
    }
    int steps;
    return node->arc != HW_USD_ARC_INHERIT || node->site.stack != root->site.stack ||
           hw_usd_path_at_arc(first_origin(node, &steps))->depth == 1;
}

// Returns whether all of the node's children are culled.
static bool cull_children(const hw_usd_node *root, hw_usd_node *parent) {
    bool all = true;
    for (hw_usd_node *node = parent->first_child; node; node = node->next) {
        if (cull_children(root, node) && !node->culled && can_cull(root, node)) {
            node->culled = true;
            node->silent_depth = node->silent_depth ? node->silent_depth : node->site.path->depth;
        }
        node->needed = false;
        all &= node->culled;
    }
    return all;
}

// A node needs its ancestors, and the origins that decide its strength.
static void mark_needed(hw_usd_node *node) {
    for (; node && !node->needed; node = node->parent) {
        node->needed = true;
        if (is_implied(node)) {
            mark_needed(node->origin);
        }
    }
}

void hw_usd_cull(hw_usd_node *root) {
    cull_children(root, root);
    for (hw_usd_node *node = root; node; node = hw_usd_next_node(node, root)) {
        if (!node->culled) {
            mark_needed(node);
        }
    }
}

bool hw_usd_is_hoisted(const hw_usd_node *node) {
    return node->arc == HW_USD_ARC_SPECIALIZE && !node->parent->parent &&
           hw_usd_same_site(node->site, node->origin->site);
}

static hw_usd_node *authored_place(hw_usd_node *node) {
    return hw_usd_is_hoisted(node) ? node->origin : node;
}

hw_usd_node *hw_usd_class_chain_start(hw_usd_node *node, hw_usd_node **first_class) {
    *first_class = node = authored_place(node);
    int64_t depth = hw_usd_depth_below_arc(node);
    while (hw_usd_is_class_arc(node->arc) && hw_usd_depth_below_arc(node) == depth) {
        *first_class = node;
        node = authored_place(node->parent);
    }
    return node;
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

size_t hw_usd_level(const hw_usd_node *node) {
    size_t level = 0;
    while ((node = node->parent)) {
        level++;
    }
    return level;
}

// Moves both nodes up until they have one parent. They meet if one was beneath the other, and the
// result is then negative if `a` was the higher.
static int climb_to_siblings(const hw_usd_node **a, const hw_usd_node **b) {
    int64_t gap = (int64_t)hw_usd_level(*a) - (int64_t)hw_usd_level(*b);
    for (int64_t left = gap; left > 0; left--) {
        *a = (*a)->parent;
    }
    for (int64_t left = gap; left < 0; left++) {
        *b = (*b)->parent;
    }
    while ((*a)->parent != (*b)->parent) {
        *a = (*a)->parent;
        *b = (*b)->parent;
    }
    return compare_numbers(gap, 0);
}

// By where the nodes stand in the tree now.
static int compare_places(const hw_usd_node *a, const hw_usd_node *b) {
    int order = climb_to_siblings(&a, &b);
    if (a == b) {
        return order;
    }
    while (a && a != b) {
        a = a->next;
    }
    return a ? -1 : 1;
}

static bool is_within(const hw_usd_node *node, const hw_usd_node *top) {
    while (node && node != top) {
        node = hw_usd_is_hoisted(node) ? node->origin : node->parent;
    }
    return node;
}

// The depth of the arc to the prim whose chain of classes implies the node.
static uint32_t chain_depth(const hw_usd_node *node) {
    if (!is_implied(node)) {
        return 0;
    }
    hw_usd_node *first_class, *start = hw_usd_class_chain_start(node->origin, &first_class);
    while (start->arc == HW_USD_ARC_RELOCATE) {
        start = start->parent;
    }
    return start->arc_depth;
}

// An implied class is more local than the hoisted copy of its origin.
static int compare_locality(const hw_usd_node *a, const hw_usd_node *b) {
    return hw_usd_same_site(a->site, a->origin->site) - hw_usd_same_site(b->site, b->origin->site);
}

static int compare_specializes(const hw_usd_node *root, const hw_usd_node *a,
                               const hw_usd_node *b) {
    int a_steps, b_steps;
    const hw_usd_node *a_first = first_origin(a, &a_steps), *b_first = first_origin(b, &b_steps);
    if (a->arc_depth != b->arc_depth && !is_within(a_first, b_first) &&
        !is_within(b_first, a_first)) {
        return compare_numbers(b->arc_depth, a->arc_depth);
    }
    if (a->origin == b->origin) {
        return is_implied(a) ? compare_locality(a, b) : compare_numbers(a->number, b->number);
    }
    if (a_first != b_first) {
        return compare_places(a_first, b_first);
    }
    int order = compare_numbers(chain_depth(a), chain_depth(b));
    order = order ? order : compare_numbers(b_steps, a_steps);
    if (!order && a->site.stack == root->site.stack && b->site.stack == root->site.stack &&
        is_implied(a) && is_implied(b)) {
        order = compare_locality(a, b);
    }
    return order ? order : compare_places(a->origin, b->origin);
}

static int compare_siblings(const hw_usd_node *root, const hw_usd_node *a, const hw_usd_node *b) {
    if (a->arc != b->arc) {
        return compare_numbers(a->arc, b->arc);
    }
    if (a->arc == HW_USD_ARC_SPECIALIZE) {
        return compare_specializes(root, a, b);
    }
    int order = compare_numbers(b->arc_depth, a->arc_depth);
    order = order ? order : compare_places(a->origin, b->origin);
    return order ? order : compare_numbers(a->number, b->number);
}

void hw_usd_insert_node(hw_usd_node *root, hw_usd_node *node) {
    hw_usd_node *parent = node->parent, **link = &parent->first_child;
    if (*link && compare_siblings(root, node, *link) >= 0) {
        if (compare_siblings(root, node, parent->last_child) >= 0) {
            link = &parent->last_child->next;
        }
        while (*link && compare_siblings(root, node, *link) >= 0) {
            link = &(*link)->next;
        }
    }
    node->next = *link;
    *link = node;
    parent->last_child = node->next ? parent->last_child : node;
}

int hw_usd_compare_strength(const hw_usd_node *root, const hw_usd_node *a, const hw_usd_node *b) {
    int order = climb_to_siblings(&a, &b);
    return a == b ? order : compare_siblings(root, a, b);
}
