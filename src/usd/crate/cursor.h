// Bounds-checked reading of a crate file, and the tables that its values refer to.
#ifndef HW_USD_CRATE_CURSOR_H
#define HW_USD_CRATE_CURSOR_H

#include "usd/layer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "crate arrays are used in place");

typedef struct hw_usd_crate_path {
    hw_usd_path *prim;
    const char *property; // NULL for a prim.
} hw_usd_crate_path;

typedef struct hw_usd_crate {
    unsigned version; // The middle number.
    const char **tokens;
    const char **strings;
    hw_usd_crate_path *paths;
    size_t token_count, string_count, path_count;
} hw_usd_crate;

typedef struct hw_usd_cursor {
    const hw_usd_layer *layer;
    hw_arena *arena; // For what is decoded.
    size_t position;
} hw_usd_cursor;

extern const hw_usd_format hw_usd_crate_format;

// Fails with "file: damaged at byte N: PROBLEM".
_Noreturn void hw_usd_damaged(const hw_usd_cursor *cursor, const char *problem);

// Passes `count` items, and returns them. They may be unaligned.
const void *hw_usd_take(hw_usd_cursor *cursor, uint64_t count, size_t size);
uint32_t hw_usd_take_u32(hw_usd_cursor *cursor);
uint64_t hw_usd_take_u64(hw_usd_cursor *cursor);
// A count of items that follow, each of at least `size` bytes.
size_t hw_usd_take_count(hw_usd_cursor *cursor, size_t size);

// Takes the size of an LZ4 block and the block, and expands it to `count` items.
const void *hw_usd_take_compressed(hw_usd_cursor *cursor, uint64_t count, size_t size);
// The same for integers of 4 or 8 bytes, which are delta-coded too.
void *hw_usd_take_integers(hw_usd_cursor *cursor, uint64_t count, size_t size);

// `index`, once it is known to be below `count`.
static inline size_t hw_usd_checked_index(const hw_usd_cursor *cursor, uint64_t index,
                                          size_t count) {
    if (index >= count) {
        hw_usd_damaged(cursor, "an index is out of range");
    }
    return index;
}

static inline const char *hw_usd_crate_token(const hw_usd_cursor *cursor, uint32_t index) {
    const hw_usd_crate *crate = cursor->layer->crate;
    return crate->tokens[hw_usd_checked_index(cursor, index, crate->token_count)];
}

// A field's handle: 48 bits of offset or of the value itself, a type, and flags.
static inline uint64_t hw_usd_crate_payload(uint64_t handle) {
    return handle & ((UINT64_C(1) << 48) - 1);
}

#endif
