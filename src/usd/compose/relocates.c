// The relocates of a layer stack: which are valid, and what they do to paths and children.
#include <stdlib.h>

#include "usd/compose/stack.h"

const hw_usd_relocate *hw_usd_find_relocate(const hw_usd_stack *stack, const hw_map *map,
                                            const hw_usd_path *path) {
    const hw_map_value *found = hw_map_find(map, (uintptr_t)path);
    return found ? &stack->relocates.all.items[found->index] : NULL;
}

static void add_ancestors(hw_arena *arena, hw_usd_relocates *relocates, const hw_usd_path *path) {
    while ((path = path->parent)) {
        hw_map_insert(arena, &relocates->ancestors, (uintptr_t)path, NULL);
    }
}

static void add_relocate(hw_arena *arena, hw_usd_relocates *relocates, hw_usd_relocate relocate) {
    size_t index = relocates->all.count;
    hw_map_insert(arena, &relocates->by_source, (uintptr_t)relocate.source, NULL)->index = index;
    add_ancestors(arena, relocates, relocate.source);
    if (relocate.target) {
        hw_map_insert(arena, &relocates->by_target, (uintptr_t)relocate.target, NULL)->index =
            index;
        add_ancestors(arena, relocates, relocate.target);
    }
    HW_PUSH(arena, &relocates->all, relocate);
}

static void warn_invalid(hw_arena *scratch, const hw_usd_layer *layer, hw_usd_relocate relocate,
                         const char *problem) {
    hw_warn(hw_arena_task(scratch), "%s: the relocate from <%s> to <%s> is ignored: %s",
            layer->path, hw_usd_path_text(scratch, relocate.source),
            hw_usd_path_text(scratch, relocate.target), problem);
}

static const char *own_problem(hw_usd_item source, hw_usd_item target) {
    if (!source.path || source.path->depth < 2 || source.text || target.text ||
        hw_usd_has_variants(source.path) || hw_usd_has_variants(target.path)) {
        return "only a prim beneath another can be moved, and without variant selections";
    }
    if (hw_usd_has_prefix(source.path, target.path) ||
        hw_usd_has_prefix(target.path, source.path)) {
        return "one path contains the other";
    }
    return NULL;
}

static bool is_within_source(const hw_usd_relocates *relocates, const hw_usd_path *path) {
    return path && (hw_map_find(&relocates->by_source, (uintptr_t)path) ||
                    is_within_source(relocates, path->parent));
}

static const char *conflict(const hw_usd_relocates *authored, const hw_map *target_counts,
                            hw_usd_relocate relocate) {
    if (relocate.target && hw_map_find(target_counts, (uintptr_t)relocate.target)->index > 1) {
        return "another has the same target";
    }
    if (hw_map_find(&authored->by_target, (uintptr_t)relocate.source) ||
        is_within_source(authored, relocate.source->parent) ||
        is_within_source(authored, relocate.target)) {
        return "another moves one of its paths";
    }
    return NULL;
}

// Undoes the relocates of ancestors, nearest first. If those form a cycle, none is undone.
static hw_usd_path *origin_of(hw_usd_names *names, const hw_usd_stack *stack, hw_usd_path *source) {
    hw_usd_path *path = source;
    size_t left = stack->relocates.all.count;
    for (const hw_usd_path *ancestor = source; ancestor && left;) {
        const hw_usd_relocate *move =
            hw_usd_find_relocate(stack, &stack->relocates.by_target, ancestor);
        if (move) {
            path = hw_usd_replace_prefix(names, path, move->target, move->source);
            left--;
        }
        ancestor = move ? move->source : ancestor->parent;
    }
    return left ? path : source;
}

void hw_usd_gather_relocates(hw_usd_library *library, hw_usd_stack *stack) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(library->names.arena));
    hw_usd_relocates authored = {0};
    hw_map target_counts = {0};
    for (size_t m = 0; m < stack->members.count; m++) {
        const hw_usd_layer *layer = stack->members.items[m].layer;
        hw_usd_reader reader = {scratch, &library->names, layer->root};
        hw_usd_list list = hw_usd_read_list_op(&reader, layer->root->fields, HW_USD_KEY_RELOCATES)
                               .edits[HW_USD_EXPLICIT];
        for (size_t i = 0; i + 1 < list.count; i += 2) {
            hw_usd_relocate relocate = {list.items[i].path, list.items[i + 1].path};
            const char *problem = own_problem(list.items[i], list.items[i + 1]);
            if (problem) {
                warn_invalid(scratch, layer, relocate, problem);
            } else if (!hw_map_find(&authored.by_source, (uintptr_t)relocate.source)) {
                add_relocate(scratch, &authored, relocate);
                hw_map_insert(scratch, &target_counts, (uintptr_t)relocate.target, NULL)->index++;
            }
        }
    }
    for (size_t i = 0; i < authored.all.count; i++) {
        const char *problem = conflict(&authored, &target_counts, authored.all.items[i]);
        if (problem) {
            warn_invalid(scratch, stack->members.items[0].layer, authored.all.items[i], problem);
        } else {
            add_relocate(library->names.arena, &stack->relocates, authored.all.items[i]);
        }
    }
    for (size_t i = 0; i < stack->relocates.all.count; i++) {
        hw_usd_relocate *relocate = &stack->relocates.all.items[i];
        relocate->origin = origin_of(&library->names, stack, relocate->source);
    }
    hw_scratch_end(scratch);
}

const hw_usd_mapping *hw_usd_with_relocates(hw_usd_names *names, const hw_usd_stack *stack,
                                            const hw_usd_path *path,
                                            const hw_usd_mapping *mapping) {
    if (!stack->relocates.all.count) {
        return mapping;
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(names->arena));
    HW_ARRAY(hw_usd_pair) pairs = {0};
    HW_PUSH(scratch, &pairs, (hw_usd_pair){names->root, names->root});
    for (size_t i = 0; i < stack->relocates.all.count; i++) {
        hw_usd_relocate move = stack->relocates.all.items[i];
        hw_usd_path *source = hw_usd_has_prefix(move.origin, path) ? move.origin : move.source;
        if (move.target && hw_usd_has_prefix(source, path)) {
            HW_PUSH(scratch, &pairs, (hw_usd_pair){source, move.target});
        }
    }
    hw_usd_mapping *moves = hw_usd_make_mapping(names, pairs.items, pairs.count, HW_USD_NO_OFFSET);
    moves->stays_apart = true;
    hw_scratch_end(scratch);
    return hw_usd_chain(names, moves, mapping);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const hw_usd_item *)a)->text, ((const hw_usd_item *)b)->text);
}

hw_usd_list hw_usd_relocate_children(hw_arena *out, const hw_usd_stack *stack,
                                     const hw_usd_path *parent, hw_usd_list children,
                                     hw_usd_list *banned) {
    if (!hw_map_find(&stack->relocates.ancestors, (uintptr_t)parent)) {
        return children;
    }
    hw_map moves = {0}, present = {0}; // By name. A move has the new name, if it keeps its parent.
    hw_usd_list arrivals = {0}, kept = {0};
    for (size_t i = 0; i < stack->relocates.all.count; i++) {
        hw_usd_relocate move = stack->relocates.all.items[i];
        const char *new_name =
            move.target && move.target->parent == parent ? move.target->name : NULL;
        if (move.source->parent == parent) {
            hw_map_insert(out, &moves, (uintptr_t)move.source->name, NULL)->pointer =
                (void *)new_name;
            HW_PUSH(out, banned, hw_usd_name_item(move.source->name));
        } else if (new_name) {
            HW_PUSH(out, &arrivals, hw_usd_name_item(new_name));
        }
    }
    for (size_t i = 0; i < children.count; i++) {
        hw_map_insert(out, &present, (uintptr_t)children.items[i].text, NULL);
    }
    for (size_t i = 0; i < children.count; i++) {
        const hw_map_value *move = hw_map_find(&moves, (uintptr_t)children.items[i].text);
        if (!move) {
            HW_PUSH(out, &kept, children.items[i]);
        } else if (move->pointer && !hw_map_find(&present, (uintptr_t)move->pointer)) {
            HW_PUSH(out, &kept, hw_usd_name_item(move->pointer));
        }
    }
    if (arrivals.count) {
        qsort(arrivals.items, arrivals.count, sizeof *arrivals.items, compare_names);
    }
    return hw_usd_apply_edit(out, kept, HW_USD_ADD, arrivals);
}
