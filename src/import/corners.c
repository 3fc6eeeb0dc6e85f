// Each block of triangles finds its own distinct corners. Where there are several blocks, those are
// then compared with each other.
#include "import/corners.h"

#include "base/blocks.h"
#include "base/twins.h"
#include "geometry/topology.h"

enum {
    BLOCK_TRIANGLES = 1 << 17, // Below this a second thread takes too long to start.
    SLOTS_PER_TRIANGLE = 4,    // Room for every corner, and eight times what a closed mesh needs.
    // Hashing a batch before looking any of it up hides the wait for the table.
    BATCH_TRIANGLES = 32,
    READ_AHEAD = 2 * BATCH_TRIANGLES,
};

typedef struct corner_table {
    uint32_t *slots;
    size_t slot_count;
    char *corners;
    uint32_t count;
} corner_table;

// A corner is put at the end of the list before it is looked up, and an empty slot stands for that
// place. So whether it is new, which no processor can predict, takes no branch.
HW_INLINE uint32_t index_corner(corner_table *table, const char *corner, size_t slot, size_t size) {
    hw_item_key key = hw_load_key(corner, size);
    memcpy(table->corners + table->count * size, corner, size);
    for (;; slot = slot + 1 < table->slot_count ? slot + 1 : 0) {
        uint32_t held = table->slots[slot], index = held < table->count ? held : table->count;
        if (__builtin_expect(hw_same_key(key, hw_load_key(table->corners + index * size, size)),
                             1)) {
            table->slots[slot] = index;
            table->count += held == HW_NO_INDEX;
            return index;
        }
    }
}

HW_INLINE uint32_t index_all(corner_table table, hw_corner_list list, hw_triangle *triangles,
                             size_t size) {
    for (size_t done = 0; done < list.triangle_count; done += BATCH_TRIANGLES) {
        const char *batch = (const char *)list.first + done * list.stride;
        size_t count = hw_min_size(BATCH_TRIANGLES, list.triangle_count - done);
        uint32_t homes[BATCH_TRIANGLES][3];
        for (size_t t = 0; t < count; t++) {
#pragma GCC unroll 3
            for (size_t k = 0; k < 3; k++) {
                uint64_t hash = hw_hash_key(hw_load_key(batch + t * list.stride + k * size, size));
                homes[t][k] = (uint32_t)hw_hash_slot(hash, table.slot_count);
                __builtin_prefetch(&table.slots[homes[t][k]]);
            }
        }
        for (size_t t = 0; t < count; t++) {
            __builtin_prefetch(batch + hw_min_size(t + READ_AHEAD, list.triangle_count - done - 1) *
                                           list.stride);
#pragma GCC unroll 3
            for (size_t k = 0; k < 3; k++) {
                triangles[done + t].v[k] =
                    index_corner(&table, batch + t * list.stride + k * size, homes[t][k], size);
            }
        }
    }
    return table.count;
}

static hw_distinct_corners index_block(hw_task *task, hw_arena *out, hw_corner_list list,
                                       hw_triangle *triangles) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t size = list.corner_size, slot_count = SLOTS_PER_TRIANGLE * list.triangle_count;
    corner_table table = {
        memset(HW_ALLOC(scratch, uint32_t, slot_count), 0xff, slot_count * sizeof(uint32_t)),
        slot_count, hw_alloc(scratch, 3 * list.triangle_count, size)};
    // With a constant size, copies and comparisons are a few instructions.
    size_t count = size == 4    ? index_all(table, list, triangles, 4)
                   : size == 12 ? index_all(table, list, triangles, 12)
                   : size == 16 ? index_all(table, list, triangles, 16)
                                : index_all(table, list, triangles, 24);
    hw_distinct_corners distinct = {hw_copy(out, table.corners, count, size), count};
    hw_scratch_end(scratch);
    return distinct;
}

typedef struct indexer {
    hw_corner_list list;
    hw_triangle *triangles;
    hw_distinct_corners *of_block;
    uint32_t *starts; // Of each block's corners among the candidates.
    char *candidates;
    uint32_t *firsts;
    const uint32_t *ranks;
    char *distinct;
} indexer;

static void index_own_corners(hw_task *task, hw_arena *out, size_t block, void *user) {
    const indexer *job = user;
    size_t begin = block * BLOCK_TRIANGLES;
    hw_corner_list list = job->list;
    list.first = (const char *)list.first + begin * list.stride;
    list.triangle_count = hw_min_size(BLOCK_TRIANGLES, list.triangle_count - begin);
    job->of_block[block] = index_block(task, out, list, job->triangles + begin);
    job->starts[block] = (uint32_t)job->of_block[block].count;
}

static void collect_candidates(size_t begin, size_t end, void *user) {
    const indexer *job = user;
    size_t size = job->list.corner_size;
    for (size_t block = begin; block < end; block++) {
        memcpy(job->candidates + job->starts[block] * size, job->of_block[block].items,
               job->of_block[block].count * size);
    }
}

static void renumber_block(size_t begin, size_t end, void *user) {
    indexer job = *(const indexer *)user;
    size_t size = job.list.corner_size;
    const uint32_t *start = &job.starts[begin / BLOCK_TRIANGLES];
    for (uint32_t i = start[0]; i < start[1]; i++) {
        if (job.firsts[i] == i) {
            memcpy(job.distinct + job.ranks[i] * size, job.candidates + i * size, size);
        }
    }
    for (uint32_t i = start[0]; i < start[1]; i++) {
        job.firsts[i] = job.ranks[job.firsts[i]];
    }
    for (size_t t = begin; t < end; t++) {
        job.triangles[t] = hw_renumbered(job.triangles[t], job.firsts + start[0]);
    }
}

hw_distinct_corners hw_index_corners(hw_arena *out, hw_corner_list list, hw_triangle *triangles) {
    hw_task *task = hw_arena_task(out);
    if (list.triangle_count <= BLOCK_TRIANGLES) {
        return index_block(task, out, list, triangles);
    }
    if (list.triangle_count >= UINT32_MAX / 3) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu triangles are too many for one mesh",
                list.triangle_count);
    }
    hw_arena *scratch = hw_scratch_begin(task), *for_blocks = hw_child_arena(scratch);
    size_t blocks = (list.triangle_count + BLOCK_TRIANGLES - 1) / BLOCK_TRIANGLES;
    indexer job = {list, triangles, HW_ALLOC(scratch, hw_distinct_corners, blocks),
                   HW_ALLOC(scratch, uint32_t, blocks + 1)};
    hw_parallel_for(task, for_blocks, blocks, index_own_corners, &job);
    hw_running_sums(task, job.starts, blocks);
    size_t count = job.starts[blocks];
    job.candidates = hw_alloc(scratch, count, list.corner_size);
    hw_parallel_ranges(task, blocks, 1, collect_candidates, &job);
    hw_scratch_end(for_blocks);

    job.firsts = hw_find_twins(scratch, job.candidates, count, list.corner_size).firsts;
    job.ranks = hw_rank_firsts(scratch, job.firsts, count);
    count = job.ranks[count];
    job.distinct = hw_alloc(out, count, list.corner_size);
    hw_parallel_ranges(task, list.triangle_count, BLOCK_TRIANGLES, renumber_block, &job);
    hw_scratch_end(scratch);
    return (hw_distinct_corners){job.distinct, count};
}

HW_INLINE void find_highest_body(const uint32_t *indices, size_t count, uint32_t *result) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = indices[i] > highest ? indices[i] : highest;
    }
    *result = highest;
}
HW_KERNEL(find_highest, (const uint32_t *indices, size_t count, uint32_t *result),
          (indices, count, result))

static bool uses_exactly(hw_task *task, const hw_triangle *triangles, size_t triangle_count,
                         size_t count) {
    uint32_t highest;
    HW_DISPATCH(hw_use_avx2(task), find_highest)
    ((const uint32_t *)triangles, 3 * triangle_count, &highest);
    if ((size_t)highest + 1 != count) {
        return false;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    bool *used = HW_ALLOC_ZERO(scratch, bool, count);
#pragma GCC unroll 4
    for (size_t t = 0; t < triangle_count; t++) {
        hw_triangle triangle = triangles[t];
        used[triangle.v[0]] = used[triangle.v[1]] = used[triangle.v[2]] = true;
    }
    bool exactly = !memchr(used, false, count);
    hw_scratch_end(scratch);
    return exactly;
}

hw_selection hw_select_used(hw_arena *out, hw_triangle *triangles, size_t triangle_count,
                            size_t value_count) {
    if (value_count <= 3 * triangle_count &&
        uses_exactly(hw_arena_task(out), triangles, triangle_count, value_count)) {
        return (hw_selection){NULL, value_count};
    }
    hw_corner_list list = {triangles, triangle_count, sizeof *triangles, sizeof(uint32_t)};
    hw_distinct_corners used = hw_index_corners(out, list, triangles);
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
