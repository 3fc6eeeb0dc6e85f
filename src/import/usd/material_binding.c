#include "import/usd/material_binding.h"

#include "base/text.h"
#include "import/usd/collection.h"

static const char BINDING[] = "material:binding";

typedef struct binding {
    const char *purpose;
    const hw_usd_prim *material;
    const hw_usd_collection *collection; // NULL for a direct binding.
    bool stronger;                       // Than the bindings of descendants.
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
            result.collection = hw_usd_read_collection(arena, all->stage, targets.items[i]);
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
                (!offer->collection || hw_usd_collection_has(offer->collection, prim))) {
                material = offer->material;
                break;
            }
        }
    }
    return material;
}
