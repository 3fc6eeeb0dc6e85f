// References, payloads and relocates.
#include "usd/compose/index.h"

static void add_reference(hw_usd_indexer *indexer, hw_usd_new_arc arc, hw_usd_item item) {
    hw_usd_composer *composer = indexer->composer;
    const hw_usd_member *member = item.source;
    hw_usd_offset offset = hw_usd_checked_offset(composer->library, member, item.offset);
    const hw_usd_stack *stack = item.text ? hw_usd_open_stack(composer->library, member, item.text)
                                          : arc.parent->site.stack;
    if (!stack) {
        return;
    }
    if (item.text) {
        offset = hw_usd_chain_offsets(member->offset, offset);
        offset.scale = offset.scale * member->rate / stack->members.items[0].rate;
    }
    hw_usd_path *path = item.path ? item.path : stack->default_prim;
    arc.site = (hw_usd_site){stack, path};
    if (!path || !path->parent || hw_usd_has_variants(path)) {
        hw_usd_warn_arc(composer, arc.arc, arc.site,
                        path ? "does not name a prim"
                             : "names no prim, and the layer has no defaultPrim");
        return;
    }
    arc.mapping = hw_usd_arc_mapping(composer->names, arc.parent, path, offset, !item.text);
    arc.with_ancestors = path->depth > 1;
    hw_usd_add_arc(indexer, arc);
}

void hw_usd_add_references(hw_usd_indexer *indexer, const hw_usd_job *job) {
    if (!hw_usd_contributes(job->node)) {
        return;
    }
    bool are_payloads = job->kind == HW_USD_JOB_PAYLOADS;
    hw_usd_list list = hw_usd_site_list(indexer->composer, job->node->site,
                                        are_payloads ? HW_USD_KEY_PAYLOAD : HW_USD_KEY_REFERENCES);
    hw_usd_new_arc arc = {are_payloads ? HW_USD_ARC_PAYLOAD : HW_USD_ARC_REFERENCE, job->node};
    for (; arc.number < list.count; arc.number++) {
        add_reference(indexer, arc, list.items[arc.number]);
    }
}

// Opinions that another relocate takes elsewhere would otherwise make two prims.
static void elide_moved(hw_usd_node *parent) {
    for (hw_usd_node *node = parent->first_child; node; node = node->next) {
        if (node->arc == HW_USD_ARC_RELOCATE) {
            continue;
        }
        if (hw_usd_contributes(node) &&
            hw_map_find(&node->site.stack->relocates.by_source, (uintptr_t)node->site.path)) {
            hw_usd_elide(node);
        } else {
            elide_moved(node);
        }
    }
}

// The mappings of the arcs beneath already hold the move, so this arc has none of its own.
void hw_usd_add_relocate(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_node *node = job->node;
    if (!hw_usd_contributes(node)) {
        return;
    }
    // The prim that arrives replaces any that the ancestors' arcs put there.
    for (hw_usd_node *child = node->first_child; child; child = child->next) {
        if (child->arc != HW_USD_ARC_VARIANT) {
            hw_usd_elide(child);
        }
    }
    const hw_usd_stack *stack = node->site.stack;
    hw_usd_site source = {
        stack, hw_usd_find_relocate(stack, &stack->relocates.by_target, node->site.path)->source};
    hw_usd_node *added = hw_usd_add_arc(
        indexer, (hw_usd_new_arc){HW_USD_ARC_RELOCATE, node, source, indexer->composer->identity,
                                  .inert = true, .with_ancestors = true});
    if (added && added->has_specs) {
        hw_usd_warn_arc(indexer->composer, added->arc, source,
                        "finds opinions at the old path, which are ignored");
    }
    if (added) {
        elide_moved(added);
    }
}

// Tells each stronger layer stack where the prim came from.
void hw_usd_imply_relocate(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_node *node = job->node, *above = node->parent->parent;
    hw_usd_path *source =
        above ? hw_usd_map(indexer->composer->names, node->parent->to_parent, node->site.path)
              : NULL;
    if (!source) {
        return;
    }
    for (const hw_usd_node *child = above->first_child; child; child = child->next) {
        if (child->arc == HW_USD_ARC_RELOCATE && child->site.path == source) {
            return;
        }
    }
    hw_usd_add_arc(indexer, (hw_usd_new_arc){HW_USD_ARC_RELOCATE,
                                             above,
                                             {above->site.stack, source},
                                             indexer->composer->identity,
                                             .origin = node,
                                             .inert = true});
}
