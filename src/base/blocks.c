#include "base/blocks.h"

#include <stdatomic.h>
#include <string.h>

#include "base/math.h"

enum { BLOCK_BYTES = 1 << 20 };
// A pass over fewer blocks takes less time than starting the threads would.
enum { BLOCKS_WORTH_A_START = 16 };

static void run_blocks(hw_task *task, size_t count, size_t block, hw_range_fn *work, void *user) {
    if (count >= BLOCKS_WORTH_A_START * block || hw_threads_started(task)) {
        hw_parallel_ranges(task, count, block, work, user);
        return;
    }
    for (size_t begin = 0; begin < count; begin += block) {
        work(begin, hw_min_size(begin + block, count), user);
    }
}

void hw_for_blocks(hw_task *task, size_t count, hw_range_fn *work, void *user) {
    run_blocks(task, count, HW_BLOCK, work, user);
}

typedef struct transfer {
    char *to;
    const char *from;
    int byte;
} transfer;

static void fill_block(size_t begin, size_t end, void *user) {
    const transfer *job = user;
    memset(job->to + begin, job->byte, end - begin);
}

void *hw_alloc_filled(hw_arena *out, size_t count, size_t size, int byte) {
    transfer job = {hw_alloc(out, count, size), .byte = byte};
    run_blocks(hw_arena_task(out), count * size, BLOCK_BYTES, fill_block, &job);
    return job.to;
}

static void copy_block(size_t begin, size_t end, void *user) {
    const transfer *job = user;
    memcpy(job->to + begin, job->from + begin, end - begin);
}

void *hw_parallel_copy(hw_arena *out, const void *items, size_t count, size_t size) {
    transfer job = {hw_alloc(out, count, size), items};
    run_blocks(hw_arena_task(out), count * size, BLOCK_BYTES, copy_block, &job);
    return job.to;
}

typedef struct search {
    hw_test_fn *test;
    const void *user;
    atomic_bool found;
} search;

static void test_block(size_t begin, size_t end, void *user) {
    search *job = user;
    if (!job->found && job->test(begin, end, job->user)) {
        job->found = true;
    }
}

bool hw_any_block(hw_task *task, size_t count, hw_test_fn *test, const void *user) {
    search job = {test, user};
    hw_for_blocks(task, count, test_block, &job);
    return job.found;
}

typedef struct filter {
    char *items;
    size_t size;
    hw_keep_fn *keep;
    const void *user;
    size_t *counts;
} filter;

static void keep_block(size_t begin, size_t end, void *user) {
    const filter *job = user;
    job->counts[begin / HW_BLOCK] =
        job->keep(begin, end, job->items + begin * job->size, job->user);
}

size_t hw_parallel_keep(hw_task *task, size_t count, void *items, size_t size, hw_keep_fn *keep,
                        const void *user) {
    hw_arena *scratch = hw_scratch_begin(task);
    filter job = {items, size, keep, user, HW_ALLOC(scratch, size_t, hw_block_count(count))};
    hw_for_blocks(task, count, keep_block, &job);
    size_t kept = 0;
    for (size_t block = 0; block < hw_block_count(count); kept += job.counts[block++]) {
        if (kept < block * HW_BLOCK) {
            memmove(job.items + kept * size, job.items + block * HW_BLOCK * size,
                    job.counts[block] * size);
        }
    }
    hw_scratch_end(scratch);
    return kept;
}

static uint32_t accumulate(uint32_t *values, size_t count, uint32_t sum) {
    for (size_t i = 0; i < count; i++) {
        uint32_t value = values[i];
        values[i] = sum;
        sum += value;
    }
    return sum;
}

typedef struct summation {
    uint32_t *values, *of_block;
} summation;

static void sum_block(size_t begin, size_t end, void *user) {
    const summation *job = user;
    uint32_t sum = 0;
    for (size_t i = begin; i < end; i++) {
        sum += job->values[i];
    }
    job->of_block[begin / HW_BLOCK] = sum;
}

static void accumulate_block(size_t begin, size_t end, void *user) {
    const summation *job = user;
    accumulate(job->values + begin, end - begin, job->of_block[begin / HW_BLOCK]);
}

void hw_running_sums(hw_task *task, uint32_t *values, size_t count) {
    if (count <= HW_BLOCK) {
        values[count] = accumulate(values, count, 0);
        return;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    summation job = {values, HW_ALLOC(scratch, uint32_t, hw_block_count(count))};
    hw_for_blocks(task, count, sum_block, &job);
    values[count] = accumulate(job.of_block, hw_block_count(count), 0);
    hw_for_blocks(task, count, accumulate_block, &job);
    hw_scratch_end(scratch);
}

typedef struct deal {
    hw_deal_fn *work;
    const void *user;
    size_t bucket_count;
    uint32_t *cursors; // For each block, one for each bucket.
} deal;

static void deal_block(size_t begin, size_t end, void *user) {
    const deal *job = user;
    job->work(begin, end, job->cursors + begin / HW_BLOCK * job->bucket_count, job->user);
}

uint32_t *hw_parallel_deal(hw_arena *out, size_t count, size_t bucket_count, hw_deal_fn *tally,
                           hw_deal_fn *place, const void *user) {
    hw_task *task = hw_arena_task(out);
    uint32_t *starts = HW_ALLOC(out, uint32_t, bucket_count + 1);
    hw_arena *scratch = hw_scratch_begin(task);
    size_t cursor_count = hw_block_count(count) * bucket_count;
    deal job = {tally, user, bucket_count, HW_ALLOC_ZERO(scratch, uint32_t, cursor_count)};
    hw_for_blocks(task, count, deal_block, &job);
    uint32_t placed = 0;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        starts[bucket] = placed;
        for (size_t i = bucket; i < cursor_count; i += bucket_count) {
            placed = accumulate(&job.cursors[i], 1, placed);
        }
    }
    starts[bucket_count] = placed;
    job.work = place;
    hw_for_blocks(task, count, deal_block, &job);
    hw_scratch_end(scratch);
    return starts;
}
