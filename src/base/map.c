// Open addressing with linear probing, at most half full.
#include "base/map.h"

#include <string.h>

struct hw_map_slot {
    uint64_t tag; // The key plus one, so that a zeroed slot is free.
    hw_map_value value;
};

struct hw_string_slot {
    const void *key; // NULL in a free slot.
    size_t size;
    uint64_t hash;
    hw_map_value value;
};

enum { FIRST_CAPACITY = 8 };

uint64_t hw_hash_bytes(const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t hash = size;
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++) {
        tail = tail << 8 | next[i];
    }
    return hw_hash_integer(hash ^ tail << 8);
}

static struct hw_map_slot *probe(const hw_map *map, uint64_t tag) {
    size_t mask = map->capacity - 1;
    size_t i = hw_hash_integer(tag) & mask;
    while (map->slots[i].tag && map->slots[i].tag != tag) {
        i = (i + 1) & mask;
    }
    return &map->slots[i];
}

hw_map_value *hw_map_find(const hw_map *map, uint64_t key) {
    struct hw_map_slot *slot = map->count ? probe(map, key + 1) : NULL;
    return slot && slot->tag ? &slot->value : NULL;
}

hw_map_value *hw_map_insert(hw_arena *arena, hw_map *map, uint64_t key, bool *added) {
    if (2 * map->count >= map->capacity) {
        hw_map old = *map;
        size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        *map = (hw_map){HW_ALLOC_ZERO(arena, struct hw_map_slot, capacity), old.count, capacity};
        for (size_t i = 0; i < old.capacity; i++) {
            if (old.slots[i].tag) {
                *probe(map, old.slots[i].tag) = old.slots[i];
            }
        }
    }
    struct hw_map_slot *slot = probe(map, key + 1);
    if (added) {
        *added = !slot->tag;
    }
    map->count += !slot->tag;
    slot->tag = key + 1;
    return &slot->value;
}

static struct hw_string_slot *probe_string(const hw_string_map *map, const void *key, size_t size,
                                           uint64_t hash) {
    size_t mask = map->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct hw_string_slot *slot = &map->slots[i];
        if (!slot->key || (slot->hash == hash && slot->size == size &&
                           (size == 0 || memcmp(slot->key, key, size) == 0))) {
            return slot;
        }
    }
}

hw_map_value *hw_string_map_find(const hw_string_map *map, const void *key, size_t size) {
    struct hw_string_slot *slot =
        map->count ? probe_string(map, key, size, hw_hash_bytes(key, size)) : NULL;
    return slot && slot->key ? &slot->value : NULL;
}

hw_map_value *hw_string_map_insert(hw_arena *arena, hw_string_map *map, const void *key,
                                   size_t size, bool *added) {
    if (2 * map->count >= map->capacity) {
        hw_string_map old = *map;
        size_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        *map = (hw_string_map){HW_ALLOC_ZERO(arena, struct hw_string_slot, capacity), old.count,
                               capacity};
        for (const struct hw_string_slot *slot = old.slots; old.capacity--; slot++) {
            if (slot->key) {
                *probe_string(map, slot->key, slot->size, slot->hash) = *slot;
            }
        }
    }
    uint64_t hash = hw_hash_bytes(key, size);
    struct hw_string_slot *slot = probe_string(map, key, size, hash);
    if (added) {
        *added = !slot->key;
    }
    if (!slot->key) {
        *slot = (struct hw_string_slot){hw_copy(arena, key, size, 1), size, hash, {0}};
        map->count++;
    }
    return &slot->value;
}
