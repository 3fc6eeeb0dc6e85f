// Inherits and specializes. Unlike other arcs they stay live: each implies one like it in every
// stronger layer stack, so that a scene can restyle the classes of its assets.
#include "usd/compose/index.h"

typedef HW_ARRAY(hw_usd_node *) node_list;

// A copy, for loops that add nodes.
static node_list children_of(const hw_usd_indexer *indexer, const hw_usd_node *parent) {
    node_list list = {0};
    for (hw_usd_node *child = parent->first_child; child; child = child->next) {
        HW_PUSH(indexer->composer->scratch, &list, child);
    }
    return list;
}

static hw_usd_node *child_at(const hw_usd_node *parent, hw_usd_site site) {
    hw_usd_node *child = parent->first_child;
    while (child && !hw_usd_same_site(child->site, site)) {
        child = child->next;
    }
    return child;
}

// The node that holds the children of `node`: its hoisted copy, if it has one.
static hw_usd_node *holder_of(const hw_usd_indexer *indexer, hw_usd_node *node) {
    hw_usd_node *holder = node;
    hw_usd_node *child = node->arc == HW_USD_ARC_SPECIALIZE ? indexer->root->first_child : NULL;
    for (; child; child = child->next) {
        holder = child->origin == node && hw_usd_is_hoisted(child) ? child : holder;
    }
    return holder;
}

static bool has_classes(const hw_usd_indexer *indexer, hw_usd_node *node) {
    const hw_usd_node *child = holder_of(indexer, node)->first_child;
    while (child && !hw_usd_is_class_arc(child->arc)) {
        child = child->next;
    }
    return child;
}

// A chain of classes is implied as a whole, from the prim that starts it. If that prim is itself in
// a class, the outer chain counts too, unless the inner class lies within the outer.
void hw_usd_queue_implied_classes(hw_usd_indexer *indexer, hw_usd_node *node) {
    if (!hw_usd_is_class_arc(node->arc) && !has_classes(indexer, node)) {
        return;
    }
    while (hw_usd_is_class_arc(node->arc)) {
        hw_usd_node *first_class;
        node = hw_usd_class_chain_start(node, &first_class);
        if (hw_usd_has_prefix(first_class->site.path, hw_usd_path_at_arc(node))) {
            break;
        }
    }
    hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_IMPLIED_CLASSES, node});
}

static bool only_passes_through(const hw_usd_node *node) {
    return node->parent != node->origin && node->parent->arc == HW_USD_ARC_RELOCATE &&
           hw_usd_same_site(node->parent->site, node->site);
}

static hw_usd_node *hoist(hw_usd_indexer *indexer, hw_usd_node *node) {
    hw_usd_node *existing = child_at(indexer->root, node->site);
    if (existing) {
        return existing;
    }
    return hw_usd_add_arc(indexer, (hw_usd_new_arc){node->arc, indexer->root, node->site,
                                                    node->to_root, node->number, .origin = node,
                                                    .with_ancestors = node->site.path->depth > 1,
                                                    .unique = true, .is_hoisted = true});
}

static void hoist_subtree(hw_usd_indexer *indexer, hw_usd_node *node) {
    if (only_passes_through(node)) {
        return;
    }
    if (node->arc == HW_USD_ARC_SPECIALIZE) {
        hoist(indexer, node);
    }
    node_list children = children_of(indexer, node);
    for (size_t i = 0; i < children.count; i++) {
        hoist_subtree(indexer, children.items[i]);
    }
}

void hw_usd_hoist_specializes(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hoist_subtree(indexer, job->node);
}

static hw_usd_node *find_same_arc(const hw_usd_indexer *indexer, const hw_usd_new_arc *arc) {
    if (hw_usd_arc_to(indexer, arc->parent) != HW_USD_ARC_RELOCATE) {
        return child_at(arc->parent, arc->site);
    }
    // Beneath a relocate, different classes may have one path.
    hw_usd_node *child = arc->parent->first_child;
    while (child &&
           !(child->arc == arc->arc &&
             hw_usd_depth_below_arc(child->origin) == hw_usd_depth_below_arc(arc->origin) &&
             hw_usd_same_mapping(indexer->composer->names, child->to_parent, arc->mapping))) {
        child = child->next;
    }
    return child;
}

// Marks where a specializes arc was authored. An inner index leaves the hoisting to the outermost.
static hw_usd_node *add_distant_specialize(hw_usd_indexer *indexer, hw_usd_new_arc arc) {
    arc.inert = arc.without_jobs = true;
    hw_usd_node *marker = hw_usd_add_arc(indexer, arc);
    if (indexer->outer || !marker || only_passes_through(marker)) {
        return marker;
    }
    hw_usd_node *hoisted = hoist(indexer, marker);
    if (hoisted && hoisted->origin != marker) {
        hw_usd_queue_implied_classes(indexer, marker);
    }
    return hoisted;
}

// Returns the class's node, which may have been there before.
static hw_usd_node *add_class(hw_usd_indexer *indexer, hw_usd_new_arc arc) {
    bool is_implied = arc.origin != arc.parent;
    hw_usd_node *existing = find_same_arc(indexer, &arc);
    if (existing) {
        if (arc.arc != HW_USD_ARC_SPECIALIZE || arc.parent->parent || !is_implied ||
            hw_usd_compare_strength(indexer->root, arc.origin, existing->origin) >= 0) {
            return existing;
        }
        for (hw_usd_node *node = existing; node; node = hw_usd_next_node(node, existing)) {
            hw_usd_make_inert(node);
        }
    }
    if (arc.arc == HW_USD_ARC_SPECIALIZE && (arc.parent->parent || indexer->outer)) {
        return add_distant_specialize(indexer, arc);
    }
    // A class that maps to itself adds nothing here, but must still be implied further up.
    arc.inert = arc.site.path == arc.parent->site.path ||
                (is_implied && hw_usd_same_site(arc.site, arc.origin->site));
    arc.unique = !arc.inert;
    arc.with_ancestors = !arc.inert && arc.site.path->depth > 1;
    return hw_usd_add_arc(indexer, arc);
}

void hw_usd_add_classes(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_node *node = job->node;
    if (!hw_usd_contributes(node)) {
        return;
    }
    hw_usd_composer *composer = indexer->composer;
    bool inherits = job->kind == HW_USD_JOB_INHERITS;
    hw_usd_list list = hw_usd_site_list(composer, node->site,
                                        inherits ? HW_USD_KEY_INHERITS : HW_USD_KEY_SPECIALIZES);
    hw_usd_new_arc arc = {inherits ? HW_USD_ARC_INHERIT : HW_USD_ARC_SPECIALIZE, node, node->site,
                          .origin = node};
    for (; arc.number < list.count; arc.number++) {
        hw_usd_path *path = arc.site.path = list.items[arc.number].path;
        if (!path || !path->parent || list.items[arc.number].text || hw_usd_has_variants(path)) {
            hw_usd_warn_arc(composer, arc.arc, arc.site, "does not name a prim");
        } else {
            arc.mapping = hw_usd_arc_mapping(composer->names, node, path, HW_USD_NO_OFFSET, true);
            add_class(indexer, arc);
        }
    }
}

// Where `parent` keeps its own version of a class: in the same variant, if the class is in one.
static hw_usd_path *implied_path(hw_usd_names *names, const hw_usd_node *parent,
                                 const hw_usd_node *origin, const hw_usd_mapping *transfer) {
    hw_usd_path *path =
        hw_usd_map(names, transfer, hw_usd_strip_variants(names, origin->site.path));
    hw_usd_path *variant = parent->site.path;
    while (variant && !variant->choice) {
        variant = variant->parent;
    }
    return hw_usd_replace_prefix(names, path, hw_usd_strip_variants(names, variant), variant);
}

static hw_usd_node *imply_class(hw_usd_indexer *indexer, hw_usd_node *parent, hw_usd_node *origin,
                                const hw_usd_mapping *transfer) {
    for (hw_usd_node *child = parent->first_child; child; child = child->next) {
        if (child->origin == origin && !hw_usd_is_hoisted(child)) {
            return child;
        }
    }
    hw_usd_names *names = indexer->composer->names;
    hw_usd_site site = {parent->site.stack, implied_path(names, parent, origin, transfer)};
    if (!site.path) {
        return NULL;
    }
    return add_class(indexer,
                     (hw_usd_new_arc){origin->arc, parent, site,
                                      hw_usd_transfer_mapping(names, transfer, origin->to_parent),
                                      origin->number, origin});
}

// Repeats the classes of `from`, and theirs, beneath `to`.
static void imply_tree(hw_usd_indexer *indexer, hw_usd_node *to, hw_usd_node *from,
                       const hw_usd_mapping *transfer, bool is_top) {
    if (to->arc == HW_USD_ARC_RELOCATE) {
        imply_tree(indexer, to->parent, from, transfer, is_top);
        hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_IMPLIED_CLASSES, to});
        return;
    }
    node_list children = children_of(indexer, holder_of(indexer, from));
    for (size_t i = 0; i < children.count; i++) {
        hw_usd_node *child = children.items[i];
        // The class of a class is not a class of the prim.
        bool continues_chain = is_top && hw_usd_is_class_arc(from->arc) &&
                               hw_usd_depth_below_arc(from) == hw_usd_depth_below_arc(child);
        hw_usd_node *implied = hw_usd_is_class_arc(child->arc) && !continues_chain
                                   ? imply_class(indexer, to, child, transfer)
                                   : NULL;
        if (implied && has_classes(indexer, child)) {
            imply_tree(indexer, holder_of(indexer, implied), child, transfer, false);
        }
    }
}

void hw_usd_imply_classes(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_node *node = job->node;
    if (node->parent && has_classes(indexer, node)) {
        // Wide, so that a class outside the referenced prim keeps its name.
        imply_tree(indexer, node->parent, node,
                   hw_usd_widen(indexer->composer->names, node->to_parent), true);
    }
}
