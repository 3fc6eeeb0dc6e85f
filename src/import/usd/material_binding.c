#include "import/usd/material_binding.h"

#include "base/text.h"

static const char BINDING[] = "material:binding";

// The prims that a collection names. Each decides for its descendants, up to the next that does.
typedef enum membership {
    UNLISTED,
    EXCLUDED,
    INCLUDED_ALONE,
    INCLUDED_WITH_DESCENDANTS
} membership;

typedef struct binding {
    const char *purpose;
    const hw_usd_prim *material;
    hw_map *collection; // Of memberships by prim, or NULL for a direct binding.
    bool stronger;      // Than the bindings of descendants.
} binding;

// Collection bindings come first, in order.
typedef HW_ARRAY(binding) binding_list;

struct hw_usd_bindings {
    hw_task *task;
    hw_arena *arena;
    const hw_usd_stage *stage;
    binding_list **of_prim; // NULL until read.
};

hw_usd_bindings *hw_usd_bindings_begin(hw_arena *scratch, const hw_usd_stage *stage) {
    hw_usd_bindings *bindings = HW_NEW(scratch, hw_usd_bindings);
    *bindings = (hw_usd_bindings){hw_arena_task(scratch), scratch, stage,
                                  HW_ALLOC_ZERO(scratch, binding_list *, hw_usd_prim_count(stage))};
    return bindings;
}

static void list_prim(const hw_usd_bindings *all, hw_map *collection, const char *path,
                      membership kind) {
    const hw_usd_prim *prim = hw_usd_find_prim(all->stage, path);
    if (prim && !strchr(path, '.')) {
        hw_map_insert(all->arena, collection, prim->index, NULL)->index = kind;
    }
}

// `path` is "/prim.collection:name". Collections may include each other, even in a cycle.
static void read_collection(const hw_usd_bindings *all, const char *path, hw_string_map *visited,
                            hw_map *collection, size_t depth) {
    hw_arena *arena = all->arena;
    const hw_usd_prim *owner = hw_usd_find_prim(all->stage, path);
    const char *name = strstr(path, ".collection:");
    bool added;
    hw_string_map_insert(arena, visited, path, strlen(path), &added);
    if (!owner || !name++ || !added) {
        return;
    }
    HW_CHECK_LIMIT(all->task, max_nesting, depth, "collections within collections");
    const char *rule =
        hw_usd_get_string(arena, owner, hw_format(arena, "%s:expansionRule", name), "");
    membership kind = hw_equal(rule, "explicitOnly") ? INCLUDED_ALONE : INCLUDED_WITH_DESCENDANTS;
    bool includes_root = false;
    hw_usd_get_bool(all->task, owner, hw_format(arena, "%s:includeRoot", name), &includes_root);
    if (includes_root) {
        list_prim(all, collection, "/", kind);
    }
    hw_string_list includes =
        hw_usd_get_targets(arena, owner, hw_format(arena, "%s:includes", name));
    for (size_t i = 0; i < includes.count; i++) {
        read_collection(all, includes.items[i], visited, collection, depth + 1);
        list_prim(all, collection, includes.items[i], kind);
    }
    hw_string_list excludes =
        hw_usd_get_targets(arena, owner, hw_format(arena, "%s:excludes", name));
    for (size_t i = 0; i < excludes.count; i++) {
        list_prim(all, collection, excludes.items[i], EXCLUDED);
    }
    if (*hw_usd_get_string(arena, owner, hw_format(arena, "%s:membershipExpression", name), "")) {
        hw_warn(all->task, "%s: a membershipExpression is not read, and binds no material", path);
    }
}

static bool is_member(const hw_map *collection, const hw_usd_prim *prim) {
    for (const hw_usd_prim *at = prim; at; at = at->parent) {
        const hw_map_value *listed = hw_map_find(collection, at->index);
        if (listed && (at == prim || listed->index != INCLUDED_ALONE)) {
            return listed->index != EXCLUDED;
        }
    }
    return false;
}

// `name` is "material:binding[:purpose]" or "material:binding:collection[:purpose]:name".
static void read_binding(const hw_usd_bindings *all, const hw_usd_prim *prim, const char *name,
                         bool by_collection, binding_list *list) {
    hw_arena *arena = all->arena;
    const char *purpose = name + strlen(by_collection ? "material:binding:collection" : BINDING);
    const char *end = by_collection ? strrchr(name, ':') : name + strlen(name);
    purpose += purpose < end;
    binding result = {hw_substring(arena, purpose, (size_t)(end - purpose))};

    hw_string_list targets = hw_usd_get_targets(arena, prim, name);
    for (size_t i = 0; i < targets.count && targets.count == 1U + by_collection; i++) {
        if (by_collection && strchr(targets.items[i], '.')) {
            result.collection = HW_NEW(arena, hw_map);
            read_collection(all, targets.items[i], &(hw_string_map){0}, result.collection, 0);
            continue;
        }
        result.material = hw_usd_find_prim(all->stage, targets.items[i]);
        if (!result.material) {
            hw_warn(all->task, "the material %s is bound, but is not there", targets.items[i]);
        }
    }
    if (result.material && result.material->active &&
        hw_equal(result.material->type_name, "Material") &&
        by_collection == (result.collection != NULL)) {
        const char *strength =
            hw_usd_string_of(hw_usd_metadata(arena, prim, name, "bindMaterialAs"));
        result.stronger = strength && hw_equal(strength, "strongerThanDescendants");
        HW_PUSH(arena, list, result);
    }
}

static const binding_list *bindings_of(hw_usd_bindings *all, const hw_usd_prim *prim) {
    if (all->of_prim[prim->index]) {
        return all->of_prim[prim->index];
    }
    binding_list *list = all->of_prim[prim->index] = HW_NEW(all->arena, binding_list);
    hw_arena *scratch = hw_scratch_begin(all->task);
    hw_usd_properties properties = hw_usd_list_properties(scratch, prim);
    for (int by_collection = 1; by_collection >= 0; by_collection--) {
        for (size_t i = 0; i < properties.count; i++) {
            const char *name = properties.items[i].name;
            if (properties.items[i].is_relationship &&
                (hw_equal(name, BINDING) || hw_starts_with(name, "material:binding:")) &&
                hw_starts_with(name, "material:binding:collection:") == by_collection) {
                read_binding(all, prim, name, by_collection, list);
            }
        }
    }
    hw_scratch_end(scratch);
    return list;
}

const hw_usd_prim *hw_usd_resolve_binding(hw_usd_bindings *bindings, const hw_usd_prim *prim,
                                          const char *purpose) {
    const hw_usd_prim *material = NULL;
    for (const hw_usd_prim *at = prim; at->parent; at = at->parent) {
        const binding_list *list = bindings_of(bindings, at);
        for (size_t i = 0; i < list->count; i++) {
            const binding *offer = &list->items[i];
            if (hw_equal(offer->purpose, purpose) && (!material || offer->stronger) &&
                (!offer->collection || is_member(offer->collection, prim))) {
                material = offer->material;
                break;
            }
        }
    }
    return material;
}
