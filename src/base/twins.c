// All threads fill one hash table. Whichever item takes a slot stands for its equals, and they tell
// it the least of their indices, so the order of arrival leaves no trace.
#include "base/twins.h"

#include <stdatomic.h>

#include "base/blocks.h"
#include "base/math.h"

// Hashing a batch before looking any of it up hides the wait for a table that outgrows the cache.
enum { BATCH = 128, CACHED_SLOTS = 1 << 20 };
// A table is half full, but a small one can afford to be emptier, which saves collisions.
enum { SPARE_SLOTS = 1 << 17, SPARE_SLOTS_EACH = 6 };

static const uint32_t EMPTY = UINT32_MAX;

typedef struct twin_finder {
    const char *items;
    size_t size;
    bool are_points;
    uint32_t *slots; // An index, and in the bits above it some of the item's hash.
    size_t slot_count;
    uint32_t index_mask;
    uint32_t *firsts;
    atomic_bool any, out_of_order;
} twin_finder;

HW_INLINE hw_item_key key_at(const char *items, size_t index, size_t size, bool are_points) {
    if (!are_points) {
        return hw_load_key(items + index * size, size);
    }
    // Adding zero turns -0 into 0.
    hw_vec3 point = hw_add(((const hw_vec3 *)items)[index], hw_v3(0, 0, 0));
    return hw_load_key((const char *)&point, sizeof point);
}

HW_INLINE uint32_t tag_of(const twin_finder *finder, uint64_t hash) {
    return (uint32_t)(hash >> 8) & ~finder->index_mask;
}

// Returns the item that stands for this one.
HW_INLINE uint32_t insert(const twin_finder *finder, uint32_t index, uint64_t hash, size_t size,
                          bool are_points) {
    uint32_t mask = finder->index_mask, tag = tag_of(finder, hash);
    for (size_t slot = hw_hash_slot(hash, finder->slot_count);;
         slot = slot + 1 < finder->slot_count ? slot + 1 : 0) {
        uint32_t held = __atomic_load_n(&finder->slots[slot], __ATOMIC_ACQUIRE);
        if (held == EMPTY &&
            __atomic_compare_exchange_n(&finder->slots[slot], &held, tag | index, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            return index;
        }
        if ((held & ~mask) == tag &&
            hw_same_key(key_at(finder->items, held & mask, size, are_points),
                        key_at(finder->items, index, size, are_points))) {
            return held & mask;
        }
    }
}

static void offer_first(twin_finder *finder, uint32_t holder, uint32_t index) {
    uint32_t least = hw_load_shared(&finder->firsts[holder]);
    while (index < least &&
           !__atomic_compare_exchange_n(&finder->firsts[holder], &least, index, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    if (!finder->out_of_order) {
        finder->out_of_order = true;
    }
}

HW_INLINE void insert_range(twin_finder *finder, size_t begin, size_t end, size_t size,
                            bool are_points) {
    bool any = false;
    for (; begin < end; begin += BATCH) {
        size_t count = hw_min_size(BATCH, end - begin);
        uint64_t hashes[BATCH];
        for (size_t i = 0; i < count; i++) {
            hashes[i] = hw_hash_key(key_at(finder->items, begin + i, size, are_points));
            __builtin_prefetch(&finder->slots[hw_hash_slot(hashes[i], finder->slot_count)]);
            finder->firsts[begin + i] = (uint32_t)(begin + i);
        }
        for (size_t i = 0; finder->slot_count > CACHED_SLOTS && i < count; i++) {
            uint32_t held =
                hw_load_shared(&finder->slots[hw_hash_slot(hashes[i], finder->slot_count)]);
            bool likely = (held & ~finder->index_mask) == tag_of(finder, hashes[i]);
            __builtin_prefetch(finder->items + (likely ? held & finder->index_mask : begin) * size);
        }
        for (uint32_t index = (uint32_t)begin; index < begin + count; index++) {
            uint32_t holder = insert(finder, index, hashes[index - begin], size, are_points);
            if (holder != index) {
                finder->firsts[index] = holder;
                any = true;
            }
            if (holder > index) {
                offer_first(finder, holder, index);
            }
        }
    }
    if (any) {
        finder->any = true;
    }
}

static void insert_block(size_t begin, size_t end, void *user) {
    twin_finder *finder = user;
    if (finder->are_points) {
        insert_range(finder, begin, end, sizeof(hw_vec3), true);
    } else if (finder->size == 12) {
        insert_range(finder, begin, end, 12, false);
    } else {
        insert_range(finder, begin, end, finder->size, false);
    }
}

static void settle_block(size_t begin, size_t end, void *user) {
    uint32_t *firsts = user;
    for (size_t i = begin; i < end; i++) {
        uint32_t holder = firsts[i], least = hw_load_shared(&firsts[holder]);
        hw_store_shared(&firsts[i], least < holder ? least : holder);
    }
}

static hw_twins find(hw_arena *out, twin_finder *finder, size_t count) {
    hw_task *task = hw_arena_task(out);
    if (count > INT32_MAX - SPARE_SLOTS) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu vertices are too many for one mesh", count);
    }
    finder->firsts = HW_ALLOC(out, uint32_t, count);
    hw_arena *scratch = hw_scratch_begin(task);
    finder->slot_count = 2 * count + hw_min_size(SPARE_SLOTS_EACH * count, SPARE_SLOTS);
    finder->slots = hw_alloc_filled(scratch, finder->slot_count, sizeof(uint32_t), 0xff);
    finder->index_mask = UINT32_MAX >> __builtin_clz((uint32_t)count | 1);
    hw_for_blocks(task, count, insert_block, finder);
    hw_scratch_end(scratch);
    if (finder->out_of_order) {
        hw_for_blocks(task, count, settle_block, finder->firsts);
    }
    return (hw_twins){finder->firsts, finder->any};
}

hw_twins hw_find_twins(hw_arena *out, const void *items, size_t count, size_t size) {
    return find(out, &(twin_finder){items, size}, count);
}

hw_twins hw_find_twin_points(hw_arena *out, const hw_vec3 *points, size_t count) {
    return find(out, &(twin_finder){(const char *)points, sizeof *points, true}, count);
}

typedef struct ranking {
    const uint32_t *firsts;
    uint32_t *ranks;
} ranking;

static void mark_firsts(size_t begin, size_t end, void *user) {
    const ranking *job = user;
    for (size_t i = begin; i < end; i++) {
        job->ranks[i] = job->firsts[i] == (uint32_t)i;
    }
}

uint32_t *hw_rank_firsts(hw_arena *out, const uint32_t *firsts, size_t count) {
    ranking job = {firsts, HW_ALLOC(out, uint32_t, count + 1)};
    hw_for_blocks(hw_arena_task(out), count, mark_firsts, &job);
    hw_running_sums(hw_arena_task(out), job.ranks, count);
    return job.ranks;
}
