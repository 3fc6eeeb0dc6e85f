// Most repeats of a corner are near each other in the list. Each block sifts those out through a
// small table that may forget, and so needs no branch. The few that are left are compared exactly.
#include "import/corners.h"

#include "base/blocks.h"
#include "base/twins.h"
#include "geometry/mesh.h"

enum { BLOCK_TRIANGLES = 8192, MOST_TABLE_BITS = 13 };

typedef struct indexer {
    hw_corner_list list;
    hw_triangle *triangles; // After sifting, they index their block's candidates.
    uint32_t *starts;       // Of each block's candidates.
    char *candidates;
    uint32_t *firsts;
    const uint32_t *ranks;
    char *distinct;
} indexer;

// With a constant size, copies and comparisons are a few instructions.
#define WITH_CONSTANT_SIZE(function, job, begin, end)                                              \
    ((job)->list.corner_size == 4    ? function(job, begin, end, 4)                                \
     : (job)->list.corner_size == 12 ? function(job, begin, end, 12)                               \
     : (job)->list.corner_size == 16 ? function(job, begin, end, 16)                               \
                                     : function(job, begin, end, 24))

HW_INLINE void sift(const indexer *job, size_t begin, size_t end, size_t size) {
    size_t stride = job->list.stride;
    const char *block = (const char *)job->list.first + begin * stride;
    int shift = (int)hw_max_size((size_t)__builtin_clzll(4 * (end - begin)), 64 - MOST_TABLE_BITS);
    // For each hash, the latest corner's offset in the block, above the number of its candidate.
    // Zero stands for the block's first corner, which is candidate 0.
    uint64_t table[1 << MOST_TABLE_BITS];
    memset(table, 0, sizeof *table << (64 - shift));
    uint32_t *indices = (uint32_t *)(job->triangles + begin), count = 1;
    for (size_t t = 0; t < end - begin; t++) {
#pragma GCC unroll 3
        for (size_t k = 0; k < 3; k++) {
            size_t offset = t * stride + k * size;
            hw_item_key key = hw_load_key(block + offset, size);
            uint64_t *slot = &table[hw_hash_key(key) >> shift];
            uint32_t is_new = !hw_same_key(key, hw_load_key(block + (*slot >> 32), size));
            uint32_t index = (uint32_t)*slot ^ (((uint32_t)*slot ^ count) & -is_new);
            *slot = (uint64_t)offset << 32 | index;
            indices[3 * t + k] = index;
            count += is_new;
        }
    }
    job->starts[begin / BLOCK_TRIANGLES] = count;
}

static void sift_block(size_t begin, size_t end, void *user) {
    WITH_CONSTANT_SIZE(sift, (const indexer *)user, begin, end);
}

HW_INLINE void collect(const indexer *job, size_t begin, size_t end, size_t size) {
    char *candidates = job->candidates + job->starts[begin / BLOCK_TRIANGLES] * size;
    hw_corner_list list = job->list;
    const hw_triangle *triangles = job->triangles;
    for (size_t t = begin; t < end; t++) {
#pragma GCC unroll 3
        for (size_t k = 0; k < 3; k++) {
            memcpy(candidates + triangles[t].v[k] * size,
                   (const char *)list.first + t * list.stride + k * size, size);
        }
    }
}

static void collect_block(size_t begin, size_t end, void *user) {
    WITH_CONSTANT_SIZE(collect, (const indexer *)user, begin, end);
}

HW_INLINE void renumber(const indexer *shared, size_t begin, size_t end, size_t size) {
    indexer job = *shared;
    const uint32_t *start = &job.starts[begin / BLOCK_TRIANGLES];
    for (uint32_t i = start[0]; i < start[1]; i++) {
        if (job.firsts[i] == i) {
            memcpy(job.distinct + job.ranks[i] * size, job.candidates + i * size, size);
        }
        job.firsts[i] = job.ranks[job.firsts[i]];
    }
    const uint32_t *numbers = job.firsts + start[0];
    for (size_t t = begin; t < end; t++) {
        job.triangles[t] = hw_renumbered(job.triangles[t], numbers);
    }
}

static void renumber_block(size_t begin, size_t end, void *user) {
    WITH_CONSTANT_SIZE(renumber, (const indexer *)user, begin, end);
}

hw_distinct_corners hw_index_corners(hw_arena *out, hw_corner_list list, hw_triangle *triangles) {
    hw_task *task = hw_arena_task(out);
    if (list.triangle_count >= UINT32_MAX / 3) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu triangles are too many for one mesh",
                list.triangle_count);
    }
    hw_arena *scratch = hw_scratch_begin(task);
    size_t blocks = (list.triangle_count + BLOCK_TRIANGLES - 1) / BLOCK_TRIANGLES;
    indexer job = {list, triangles, HW_ALLOC(scratch, uint32_t, blocks + 1)};
    hw_parallel_ranges(task, list.triangle_count, BLOCK_TRIANGLES, sift_block, &job);
    hw_running_sums(task, job.starts, blocks);
    size_t count = job.starts[blocks];
    job.candidates = hw_alloc(scratch, count, list.corner_size);
    hw_parallel_ranges(task, list.triangle_count, BLOCK_TRIANGLES, collect_block, &job);

    job.firsts = hw_find_twins(scratch, job.candidates, count, list.corner_size).firsts;
    job.ranks = hw_rank_firsts(scratch, job.firsts, count);
    count = job.ranks[count];
    job.distinct = hw_alloc(out, count, list.corner_size);
    hw_parallel_ranges(task, list.triangle_count, BLOCK_TRIANGLES, renumber_block, &job);
    hw_scratch_end(scratch);
    return (hw_distinct_corners){job.distinct, count};
}

static bool uses_exactly(hw_task *task, const hw_triangle *triangles, size_t triangle_count,
                         size_t count) {
    hw_arena *scratch = hw_scratch_begin(task);
    bool *used = HW_ALLOC_ZERO(scratch, bool, count + 1);
    for (size_t t = 0; t < triangle_count; t++) {
        const uint32_t *v = triangles[t].v;
        used[hw_min_size(v[0], count)] = true;
        used[hw_min_size(v[1], count)] = true;
        used[hw_min_size(v[2], count)] = true;
    }
    bool exactly = memchr(used, false, count + 1) == used + count;
    hw_scratch_end(scratch);
    return exactly;
}

hw_selection hw_select_used(hw_arena *out, hw_triangle *triangles, size_t triangle_count,
                            size_t value_count) {
    if (value_count <= 3 * triangle_count &&
        uses_exactly(hw_arena_task(out), triangles, triangle_count, value_count)) {
        return (hw_selection){NULL, value_count};
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_corner_list list = {hw_parallel_copy(scratch, triangles, triangle_count, sizeof *triangles),
                           triangle_count, sizeof *triangles, sizeof(uint32_t)};
    hw_distinct_corners used = hw_index_corners(out, list, triangles);
    hw_scratch_end(scratch);
    return (hw_selection){used.items, used.count};
}

hw_selection hw_select_vertices(hw_arena *out, hw_triangle *triangles, size_t triangle_count,
                                size_t vertex_count) {
    hw_selection used = hw_select_used(out, triangles, triangle_count, vertex_count);
    for (size_t i = 0; used.chosen && i < used.count; i++) {
        if (used.chosen[i] >= vertex_count) {
            hw_fail(hw_arena_task(out), HW_ERROR_INPUT,
                    "a face uses vertex %u, and its mesh has only %zu", used.chosen[i],
                    vertex_count);
        }
    }
    return used;
}
