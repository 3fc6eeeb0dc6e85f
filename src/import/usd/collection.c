#include "import/usd/collection.h"

#include "base/text.h"

typedef enum rule { EXCLUDED, INCLUDED_ALONE, INCLUDED_WITH_DESCENDANTS } rule;

typedef struct reader {
    hw_arena *arena;
    const hw_usd_stage *stage;
    hw_usd_collection *collection;
    hw_string_map visited; // Collections may include each other, even in a cycle.
} reader;

static void list_prim(reader *r, const char *path, rule kind) {
    const hw_usd_prim *prim = hw_usd_find_prim(r->stage, path);
    if (prim && !strchr(path, '.')) {
        hw_map_insert(r->arena, &r->collection->rules, prim->index, NULL)->index = kind;
        if (kind != EXCLUDED) {
            HW_PUSH(r->arena, &r->collection->included, prim);
        }
    }
}

static void add_collection(reader *r, const char *path, size_t depth) {
    hw_arena *arena = r->arena;
    hw_task *task = hw_arena_task(arena);
    const char *name = strstr(path, ".collection:");
    const hw_usd_prim *owner = name ? hw_usd_find_prim(r->stage, path) : NULL;
    bool is_new = false;
    if (owner) {
        hw_string_map_insert(arena, &r->visited, path, strlen(path), &is_new);
    }
    if (!is_new) {
        return;
    }
    name++;
    HW_CHECK_LIMIT(task, max_nesting, depth, "collections within collections");
    const char *expansion =
        hw_usd_get_string(arena, owner, hw_format(arena, "%s:expansionRule", name), "");
    rule kind = hw_equal(expansion, "explicitOnly") ? INCLUDED_ALONE : INCLUDED_WITH_DESCENDANTS;
    bool includes_root = false;
    hw_usd_get_bool(task, owner, hw_format(arena, "%s:includeRoot", name), &includes_root);
    if (includes_root) {
        list_prim(r, "/", kind);
    }
    hw_string_list includes =
        hw_usd_get_targets(arena, owner, hw_format(arena, "%s:includes", name));
    for (size_t i = 0; i < includes.count; i++) {
        add_collection(r, includes.items[i], depth + 1);
        list_prim(r, includes.items[i], kind);
    }
    hw_string_list excludes =
        hw_usd_get_targets(arena, owner, hw_format(arena, "%s:excludes", name));
    for (size_t i = 0; i < excludes.count; i++) {
        list_prim(r, excludes.items[i], EXCLUDED);
    }
    if (*hw_usd_get_string(arena, owner, hw_format(arena, "%s:membershipExpression", name), "")) {
        hw_warn(task, "%s: a membershipExpression is not read, and adds no prims", path);
    }
}

hw_usd_collection *hw_usd_read_collection(hw_arena *out, const hw_usd_stage *stage,
                                          const char *path) {
    reader r = {.arena = out, .stage = stage, .collection = HW_NEW(out, hw_usd_collection)};
    add_collection(&r, path, 0);
    return r.collection;
}

bool hw_usd_collection_has(const hw_usd_collection *collection, const hw_usd_prim *prim) {
    for (const hw_usd_prim *at = prim; at; at = at->parent) {
        const hw_map_value *listed = hw_map_find(&collection->rules, at->index);
        if (listed && (at == prim || listed->index != INCLUDED_ALONE)) {
            return listed->index != EXCLUDED;
        }
    }
    return false;
}
