// List operations: how one layer edits the references, targets or names of weaker ones.
#ifndef HW_USD_LIST_H
#define HW_USD_LIST_H

#include "usd/path.h"

// Takes a layer's time to that of its user: time * scale + shift.
typedef struct hw_usd_offset {
    double shift, scale;
} hw_usd_offset;

#define HW_USD_NO_OFFSET ((hw_usd_offset){0, 1})

// `inner`, then `outer`.
static inline hw_usd_offset hw_usd_chain_offsets(hw_usd_offset outer, hw_usd_offset inner) {
    return (hw_usd_offset){outer.scale * inner.shift + outer.shift, outer.scale * inner.scale};
}

// A name has `text`, and a target has `path` with any property in `text`. A reference has an asset
// path in `text`, and all three fields.
typedef struct hw_usd_item {
    const char *text; // A token.
    hw_usd_path *path;
    hw_usd_offset offset;
    const void *source; // For the caller. It is not compared, and the latest mention sets it.
} hw_usd_item;

static inline hw_usd_item hw_usd_name_item(const char *token) {
    return (hw_usd_item){token, .offset = HW_USD_NO_OFFSET};
}

typedef HW_ARRAY(hw_usd_item) hw_usd_list;

// In the order in which they apply.
typedef enum hw_usd_edit {
    HW_USD_EXPLICIT,
    HW_USD_DELETE,
    HW_USD_ADD,
    HW_USD_PREPEND,
    HW_USD_APPEND,
    HW_USD_REORDER,
    HW_USD_EDIT_COUNT,
} hw_usd_edit;

typedef struct hw_usd_list_op {
    bool is_explicit;
    hw_usd_list edits[HW_USD_EDIT_COUNT];
} hw_usd_list_op;

// The results hold no item twice.
hw_usd_list hw_usd_apply_edit(hw_arena *out, hw_usd_list list, hw_usd_edit edit, hw_usd_list items);
hw_usd_list hw_usd_apply_list_op(hw_arena *out, hw_usd_list list, const hw_usd_list_op *op);

#endif
