// Passes over long arrays, a block at a time, on every thread. Each gives what a plain loop would.
#ifndef HW_BASE_BLOCKS_H
#define HW_BASE_BLOCKS_H

#include "base/parallel.h"

// Elements that are worth handing to another thread, and whose data stays in a core's cache.
enum { HW_BLOCK = 16384 };

static inline size_t hw_block_count(size_t count) {
    return (count + HW_BLOCK - 1) / HW_BLOCK;
}

// A range's block is number `begin / HW_BLOCK`.
void hw_for_blocks(hw_task *task, size_t count, hw_range_fn *work, void *user);

// For an element that another thread may use during the same pass. They order nothing else.
static inline uint32_t hw_load_shared(const uint32_t *element) {
    return __atomic_load_n(element, __ATOMIC_RELAXED);
}
// NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes to it.
static inline void hw_store_shared(uint32_t *element, uint32_t value) {
    __atomic_store_n(element, value, __ATOMIC_RELAXED);
}

// The first touch of new memory costs more than most passes over it, so these share that out.
void *hw_alloc_filled(hw_arena *out, size_t count, size_t size, int byte);
void *hw_parallel_copy(hw_arena *out, const void *items, size_t count, size_t size);

// Whether `test` holds for any block. Not all are tried.
typedef bool hw_test_fn(size_t begin, size_t end, const void *user);
bool hw_any_block(hw_task *task, size_t count, hw_test_fn *test, const void *user);

// Filters [0, count) into `items`, which has room for an item from each, and returns how many there
// are. `keep` writes a block's items to `kept`, and returns how many.
typedef size_t hw_keep_fn(size_t begin, size_t end, void *kept, const void *user);
size_t hw_parallel_keep(hw_task *task, size_t count, void *items, size_t size, hw_keep_fn *keep,
                        const void *user);

// Replaces each value by the sum of those before it. `values[count]` receives the sum of all.
void hw_running_sums(hw_task *task, uint32_t *values, size_t count);

// A stable counting sort of [0, count) into buckets. `tally` adds one to the cursor of each
// element's bucket, and `place` does the same after putting the element at that cursor. Returns
// where each bucket starts, and then where the last one ends.
typedef void hw_deal_fn(size_t begin, size_t end, uint32_t *cursors, const void *user);
uint32_t *hw_parallel_deal(hw_arena *out, size_t count, size_t bucket_count, hw_deal_fn *tally,
                           hw_deal_fn *place, const void *user);

#endif
