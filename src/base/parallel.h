// The one way to use more than one thread.
#ifndef HW_BASE_PARALLEL_H
#define HW_BASE_PARALLEL_H

#include "base/arena.h"

// An item uses only the task and arena that it is given, and scratch arenas begun on that task.
// What it allocates from `out` lasts as long as the `out` given to hw_parallel_for.
typedef void hw_parallel_fn(hw_task *task, hw_arena *out, size_t index, void *user);

// Runs `work` for each index below `count`, and waits. Loops may nest, and cost a few microseconds
// to start. Warnings come out in index order and the failure of the lowest index wins, as in a
// plain loop. `out` may be NULL. For the same bytes at any thread count, split the work by its
// size alone, and combine results in index order.
void hw_parallel_for(hw_task *task, hw_arena *out, size_t count, hw_parallel_fn *work, void *user);

// The same over [0, count), in ranges of `block` elements, for small work that allocates nothing.
// Ranges run in no set order.
typedef void hw_range_fn(size_t begin, size_t end, void *user);
void hw_parallel_ranges(hw_task *task, size_t count, size_t block, hw_range_fn *work, void *user);

size_t hw_thread_count(const hw_task *task);

// Threads start with the first loop of a public call that has use for them.
bool hw_threads_started(const hw_task *task);

#endif
