// Finds the equal items of a long array.
#ifndef HW_BASE_TWINS_H
#define HW_BASE_TWINS_H

#include <string.h>

#include "base/arena.h"
#include "base/simd.h"

// An item of up to 24 bytes, padded with zeros. With a constant size it stays in registers.
typedef struct hw_item_key {
    uint64_t a, b, c;
} hw_item_key;

// The next 8 bytes of the `left` that an item has, or else its last 4.
HW_INLINE uint64_t hw_load_word(const char *at, size_t left) {
    uint32_t half;
    uint64_t whole;
    if (left < sizeof whole) {
        memcpy(&half, at, sizeof half);
        return half;
    }
    memcpy(&whole, at, sizeof whole);
    return whole;
}

// `size` is 4, 12, 16 or 24.
HW_INLINE hw_item_key hw_load_key(const char *item, size_t size) {
    return (hw_item_key){hw_load_word(item, size), size > 8 ? hw_load_word(item + 8, size - 8) : 0,
                         size > 16 ? hw_load_word(item + 16, size - 16) : 0};
}

HW_INLINE bool hw_same_key(hw_item_key x, hw_item_key y) {
    return ((x.a ^ y.a) | (x.b ^ y.b) | (x.c ^ y.c)) == 0;
}

// The highest bits are the best mixed.
HW_INLINE uint64_t hw_hash_key(hw_item_key key) {
    uint64_t hash = key.a * 0x9e3779b97f4a7c15U;
    return (hash ^ hash >> 32 ^ key.b ^ (key.c << 29 | key.c >> 35)) * 0xbf58476d1ce4e5b9U;
}

HW_INLINE size_t hw_hash_slot(uint64_t hash, size_t slot_count) {
    return (hash >> 32) * slot_count >> 32;
}

typedef struct hw_twins {
    uint32_t *firsts; // For each item, the index of the first that equals it.
    bool any;         // Some item is not its own first.
} hw_twins;

// Items are equal when their bytes are. `size` is as for hw_load_key.
hw_twins hw_find_twins(hw_arena *out, const void *items, size_t count, size_t size);

// The same for positions, where -0 equals 0.
hw_twins hw_find_twin_points(hw_arena *out, const hw_vec3 *points, size_t count);

// For each index up to and including `count`, how many items before it are their own first.
uint32_t *hw_rank_firsts(hw_arena *out, const uint32_t *firsts, size_t count);

#endif
