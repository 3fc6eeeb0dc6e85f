#include "import/corners.h"

#include <string.h>

#include "base/math.h"
#include "base/simd.h"

// Hashing a batch before looking any of it up hides the wait for a table that outgrows the cache.
enum { BATCH_TRIANGLES = 64, BATCHES_BETWEEN_CANCEL_CHECKS = 1024 };

typedef struct corner_table {
    uint32_t *slots; // The index of a corner plus one, or zero.
    size_t slot_count;
    int shift; // From a hash to its slot.
    char *corners;
    size_t count, capacity;
} corner_table;

HW_INLINE uint64_t hash_corner(const char *corner, size_t size) {
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, corner + at, hw_min_size(sizeof word, size - at));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash * 0xbf58476d1ce4e5b9U;
}

// The slot that holds `corner`, or else the empty one where it belongs.
HW_INLINE uint32_t *find_slot(const corner_table *table, size_t slot, const char *corner,
                              size_t size) {
    while (table->slots[slot] &&
           memcmp(table->corners + (table->slots[slot] - 1) * size, corner, size) != 0) {
        slot = (slot + 1) & (table->slot_count - 1);
    }
    return &table->slots[slot];
}

// Keeps the table at most half full.
static void reserve(hw_arena *out, hw_arena *scratch, corner_table *table, size_t wanted,
                    size_t size) {
    if (wanted >= UINT32_MAX) {
        hw_fail(hw_arena_task(out), HW_ERROR_LIMIT, "there are too many vertices for one mesh");
    }
    table->corners = hw_grow(out, table->corners, &table->capacity, wanted, size);
    table->shift = __builtin_clzll(2 * table->capacity - 1);
    table->slot_count = (size_t)1 << (64 - table->shift);
    table->slots = HW_ALLOC_ZERO(scratch, uint32_t, table->slot_count);
    for (size_t i = 0; i < table->count; i++) {
        const char *corner = table->corners + i * size;
        *find_slot(table, hash_corner(corner, size) >> table->shift, corner, size) = i + 1;
    }
}

HW_INLINE void index_batch(corner_table *shared, hw_corner_list batch, hw_triangle *triangles,
                           size_t size) {
    corner_table table = *shared;
    size_t homes[BATCH_TRIANGLES][3];
    for (size_t t = 0; t < batch.triangle_count; t++) {
        for (size_t c = 0; c < 3; c++) {
            const char *corner = (const char *)batch.first + t * batch.stride + c * size;
            homes[t][c] = hash_corner(corner, size) >> table.shift;
            __builtin_prefetch(&table.slots[homes[t][c]]);
        }
    }
    for (size_t t = 0; t < batch.triangle_count; t++) {
        for (size_t c = 0; c < 3; c++) {
            const char *corner = (const char *)batch.first + t * batch.stride + c * size;
            uint32_t *slot = find_slot(&table, homes[t][c], corner, size);
            if (!*slot) {
                memcpy(table.corners + table.count * size, corner, size);
                *slot = (uint32_t)++table.count;
            }
            triangles[t].v[c] = *slot - 1;
        }
    }
    shared->count = table.count;
}

hw_distinct_corners hw_index_corners(hw_arena *out, hw_corner_list list, hw_triangle *triangles) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    corner_table table = {0};
    for (size_t done = 0; done < list.triangle_count; done += BATCH_TRIANGLES) {
        hw_corner_list batch = list;
        batch.first = (const char *)list.first + done * list.stride;
        batch.triangle_count = hw_min_size(BATCH_TRIANGLES, list.triangle_count - done);
        size_t wanted = table.count + 3 * batch.triangle_count;
        if (wanted > table.capacity) {
            // A closed mesh has half as many vertices as triangles; the rest is for seams.
            reserve(out, scratch, &table, wanted + list.triangle_count / 8 * 5, list.corner_size);
        }
        // With a constant size, copies and comparisons are a few instructions.
        if (list.corner_size == 4) {
            index_batch(&table, batch, triangles + done, 4);
        } else if (list.corner_size == 12) {
            index_batch(&table, batch, triangles + done, 12);
        } else if (list.corner_size == 16) {
            index_batch(&table, batch, triangles + done, 16);
        } else {
            index_batch(&table, batch, triangles + done, 24);
        }
        if (done / BATCH_TRIANGLES % BATCHES_BETWEEN_CANCEL_CHECKS == 0) {
            hw_check_cancel(task);
        }
    }
    hw_scratch_end(scratch);
    return (hw_distinct_corners){table.corners, table.count};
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
