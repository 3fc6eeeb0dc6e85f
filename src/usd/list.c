#include "usd/list.h"

// Up to this many items, a search beats a hash table.
enum { SMALL_SET = 12 };

static const size_t KEY_SIZE = offsetof(hw_usd_item, source);

// Distinct items, in the order in which they came.
typedef struct item_set {
    hw_arena *arena;
    hw_usd_list list;
    hw_string_map places;
} item_set;

// The item's index, or the count if it is missing.
static size_t find(const item_set *set, const hw_usd_item *item) {
    if (set->list.count > SMALL_SET) {
        const hw_map_value *place = hw_string_map_find(&set->places, item, KEY_SIZE);
        return place ? place->index : set->list.count;
    }
    size_t i = 0;
    while (i < set->list.count && memcmp(&set->list.items[i], item, KEY_SIZE) != 0) {
        i++;
    }
    return i;
}

static bool contains(const item_set *set, const hw_usd_item *item) {
    return find(set, item) < set->list.count;
}

static void add(item_set *set, const hw_usd_item *item) {
    if (contains(set, item)) {
        return;
    }
    HW_PUSH(set->arena, &set->list, *item);
    for (size_t i = set->places.count; set->list.count > SMALL_SET && i < set->list.count; i++) {
        hw_string_map_insert(set->arena, &set->places, &set->list.items[i], KEY_SIZE, NULL)->index =
            i;
    }
}

static void add_all(item_set *set, hw_usd_list items) {
    for (size_t i = 0; i < items.count; i++) {
        add(set, &items.items[i]);
    }
}

// An item that `order` names takes along the unnamed ones that follow it.
static hw_usd_list reorder(hw_arena *out, hw_usd_list list, const item_set *order) {
    size_t *starts = HW_ALLOC(out, size_t, order->list.count + 1);
    for (size_t i = 0; i < order->list.count; i++) {
        starts[i] = list.count;
    }
    hw_usd_list result = {0};
    for (size_t i = 0; i < list.count; i++) {
        size_t rank = find(order, &list.items[i]);
        starts[rank] = i;
        if (rank == order->list.count && result.count == i) {
            HW_PUSH(out, &result, list.items[i]);
        }
    }
    for (size_t rank = 0; rank < order->list.count; rank++) {
        for (size_t i = starts[rank];
             i < list.count && (i == starts[rank] || !contains(order, &list.items[i])); i++) {
            HW_PUSH(out, &result, i == starts[rank] ? order->list.items[rank] : list.items[i]);
        }
    }
    return result;
}

hw_usd_list hw_usd_apply_edit(hw_arena *out, hw_usd_list list, hw_usd_edit edit,
                              hw_usd_list items) {
    if (!items.count) {
        return edit == HW_USD_EXPLICIT ? items : list;
    }
    item_set set = {out};
    if (edit == HW_USD_DELETE || edit == HW_USD_APPEND) {
        // Backwards, since an item that is appended twice ends in its later place.
        for (size_t i = items.count; i--;) {
            add(&set, &items.items[i]);
        }
        hw_usd_list result = {0};
        for (size_t i = 0; i < list.count; i++) {
            if (!contains(&set, &list.items[i])) {
                HW_PUSH(out, &result, list.items[i]);
            }
        }
        for (size_t i = set.list.count; edit == HW_USD_APPEND && i--;) {
            HW_PUSH(out, &result, set.list.items[i]);
        }
        return result;
    }
    add_all(&set, edit == HW_USD_ADD ? list : items);
    if (edit == HW_USD_ADD || edit == HW_USD_PREPEND) {
        add_all(&set, edit == HW_USD_ADD ? items : list);
    }
    for (size_t i = 0; edit == HW_USD_ADD && i < items.count; i++) {
        set.list.items[find(&set, &items.items[i])].source = items.items[i].source;
    }
    return edit == HW_USD_REORDER ? reorder(out, list, &set) : set.list;
}

hw_usd_list hw_usd_apply_list_op(hw_arena *out, hw_usd_list list, const hw_usd_list_op *op) {
    if (op->is_explicit) {
        return hw_usd_apply_edit(out, list, HW_USD_EXPLICIT, op->edits[HW_USD_EXPLICIT]);
    }
    for (hw_usd_edit edit = HW_USD_DELETE; edit < HW_USD_EDIT_COUNT; edit++) {
        list = hw_usd_apply_edit(out, list, edit, op->edits[edit]);
    }
    return list;
}
