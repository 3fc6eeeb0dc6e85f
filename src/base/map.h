// Hash maps, empty when zeroed. Nothing is removed, and there is no order to iterate in.
#ifndef HW_BASE_MAP_H
#define HW_BASE_MAP_H

#include "base/arena.h"

typedef union hw_map_value {
    size_t index;
    void *pointer;
} hw_map_value;

// Keyed by any integer but UINT64_MAX, or by a pointer cast to uintptr_t.
typedef struct hw_map {
    struct hw_map_slot *slots;
    size_t count, capacity;
} hw_map;

// Keyed by bytes, which it copies.
typedef struct hw_string_map {
    struct hw_string_slot *slots;
    size_t count, capacity;
} hw_string_map;

// `find` returns NULL for a missing key. `insert` adds it with a zero value, and says so in `added`
// unless that is NULL. The pointer holds until the next insertion.
hw_map_value *hw_map_find(const hw_map *map, uint64_t key);
hw_map_value *hw_map_insert(hw_arena *arena, hw_map *map, uint64_t key, bool *added);
hw_map_value *hw_string_map_find(const hw_string_map *map, const void *key, size_t size);
hw_map_value *hw_string_map_insert(hw_arena *arena, hw_string_map *map, const void *key,
                                   size_t size, bool *added);

uint64_t hw_hash_bytes(const void *bytes, size_t size);

// The finaliser of SplitMix64.
static inline uint64_t hw_hash_integer(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

#endif
