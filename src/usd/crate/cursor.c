#include "usd/crate/cursor.h"

#include <limits.h>
#include <lz4.h>

enum { MAX_LZ4_RATIO = 255, CODES_PER_BYTE = 4 };

void hw_usd_damaged(const hw_usd_cursor *cursor, const char *problem) {
    hw_fail(hw_arena_task(cursor->arena), HW_ERROR_INPUT, "%s: damaged near byte %zu: %s",
            cursor->layer->path, cursor->position, problem);
}

static void check_room(const hw_usd_cursor *cursor, uint64_t count, size_t size) {
    size_t total = cursor->layer->bytes.size;
    uint64_t needed;
    if (cursor->position > total || __builtin_mul_overflow(count, size, &needed) ||
        needed > total - cursor->position) {
        hw_usd_damaged(cursor, "data runs past the end of the file, which may be cut short");
    }
}

const void *hw_usd_take(hw_usd_cursor *cursor, uint64_t count, size_t size) {
    check_room(cursor, count, size);
    const char *data = cursor->layer->bytes.data + cursor->position;
    cursor->position += count * size;
    return data;
}

uint32_t hw_usd_take_u32(hw_usd_cursor *cursor) {
    uint32_t number;
    memcpy(&number, hw_usd_take(cursor, 1, sizeof number), sizeof number);
    return number;
}

uint64_t hw_usd_take_u64(hw_usd_cursor *cursor) {
    uint64_t number;
    memcpy(&number, hw_usd_take(cursor, 1, sizeof number), sizeof number);
    return number;
}

size_t hw_usd_take_count(hw_usd_cursor *cursor, size_t size) {
    uint64_t count = hw_usd_take_u64(cursor);
    check_room(cursor, count, size);
    return count;
}

// A block starts with its number of chunks, each of which has a size. Zero means one, without.
static hw_bytes expand(hw_usd_cursor *cursor, hw_arena *out, size_t block_size, size_t capacity) {
    size_t end = cursor->position + block_size;
    size_t chunks = *(const uint8_t *)hw_usd_take(cursor, 1, 1);
    char *data = hw_alloc(out, capacity, 1);
    size_t size = 0;
    for (size_t i = 0; i < hw_max_size(chunks, 1); i++) {
        size_t chunk_size = chunks ? hw_usd_take_u32(cursor) : block_size - 1;
        const char *chunk = hw_usd_take(cursor, chunk_size, 1);
        int written = LZ4_decompress_safe(chunk, data + size, (int)hw_min_size(chunk_size, INT_MAX),
                                          (int)hw_min_size(capacity - size, INT_MAX));
        if (written < 0) {
            hw_usd_damaged(cursor, "a compressed block cannot be expanded");
        }
        size += (size_t)written;
    }
    cursor->position = end;
    return (hw_bytes){data, size};
}

// Takes the size of a block, and checks that it could hold what it is said to.
static size_t take_block_size(hw_usd_cursor *cursor, uint64_t count, size_t size,
                              size_t items_per_byte) {
    size_t block_size = hw_usd_take_count(cursor, 1);
    if (count / items_per_byte / MAX_LZ4_RATIO > block_size) {
        hw_usd_damaged(cursor, "a compressed block is too short");
    }
    HW_CHECK_LIMIT(hw_arena_task(cursor->arena), max_decompressed_size, count * size,
                   "bytes in a compressed block");
    return block_size;
}

const void *hw_usd_take_compressed(hw_usd_cursor *cursor, uint64_t count, size_t size) {
    size_t block_size = take_block_size(cursor, count, size, 1);
    hw_bytes bytes = expand(cursor, cursor->arena, block_size, count * size);
    if (bytes.size != count * size) {
        hw_usd_damaged(cursor, "a compressed block is too short");
    }
    return bytes.data;
}

// The coding is the commonest step, two bits for each integer, and the other steps, at a quarter,
// half or all of the width. This writes whole groups of four, and may read a group and a word past
// `end`. Returns where the steps stop.
__attribute__((always_inline)) static inline const uint8_t *
decode_steps(const uint8_t *coded, const uint8_t *end, char *integers, size_t groups, size_t size) {
    uint64_t common = 0, total = 0;
    memcpy(&common, coded, size);
    // Branches on a code would be mispredicted, so tables give its width and its sign bit.
    const size_t widths[] = {0, size / 4, size / 2, size};
    const uint64_t signs[] = {0, UINT64_C(1) << (2 * size - 1), UINT64_C(1) << (4 * size - 1),
                              UINT64_C(1) << (8 * size - 1)};
    const uint64_t masks[] = {0, 2 * signs[1] - 1, 2 * signs[2] - 1, 2 * signs[3] - 1};
    const uint64_t biases[] = {common, -signs[1], -signs[2], -signs[3]};
    const uint8_t *next = coded + size + groups;
    for (size_t group = 0; group < groups && next <= end; group++) {
        unsigned codes = coded[size + group];
        // Face sizes are mostly runs of one number.
        if (!codes) {
            for (size_t i = 0; i < CODES_PER_BYTE; i++, integers += size) {
                total += common;
                memcpy(integers, &total, size);
            }
            continue;
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < CODES_PER_BYTE; i++, integers += size) {
            unsigned code = codes >> 2 * i & 3;
            uint64_t word;
            memcpy(&word, next, sizeof word);
            total += ((word & masks[code]) ^ signs[code]) + biases[code];
            next += widths[code];
            memcpy(integers, &total, size);
        }
    }
    return next;
}

void *hw_usd_take_integers(hw_usd_cursor *cursor, uint64_t count, size_t size) {
    size_t block_size = take_block_size(cursor, count, size, CODES_PER_BYTE);
    size_t groups = (count + CODES_PER_BYTE - 1) / CODES_PER_BYTE;
    char *integers = hw_alloc(cursor->arena, groups, CODES_PER_BYTE * size);
    if (!count) {
        cursor->position += block_size;
        return integers;
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(cursor->arena));
    size_t longest = size + groups + count * size;
    hw_bytes coded =
        expand(cursor, scratch, block_size, longest + CODES_PER_BYTE * size + sizeof(uint64_t));
    const uint8_t *start = (const uint8_t *)coded.data;
    const uint8_t *end = start + hw_min_size(coded.size, longest);
    if ((size == 4 ? decode_steps(start, end, integers, groups, 4)
                   : decode_steps(start, end, integers, groups, 8)) > end) {
        hw_usd_damaged(cursor, "compressed integers are cut short");
    }
    hw_scratch_end(scratch);
    return integers;
}
