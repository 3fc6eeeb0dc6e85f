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
// half or all of the width. Returns where they stop, and may read eight past `end`.
static inline const uint8_t *decode_steps(const uint8_t *coded, const uint8_t *end, void *integers,
                                          size_t count, size_t size) {
    uint64_t common = 0, total = 0;
    memcpy(&common, coded, size);
    const uint8_t *codes = coded + size;
    const uint8_t *next = codes + (count + CODES_PER_BYTE - 1) / CODES_PER_BYTE;
    for (size_t i = 0; i < count && next <= end; i++) {
        unsigned code = codes[i / CODES_PER_BYTE] >> (2 * (i % CODES_PER_BYTE)) & 3;
        // Branches on the code would be mispredicted, so every width takes one path.
        unsigned bytes = (unsigned)(size << code) >> 3 & -(unsigned)(code != 0);
        unsigned shift = (64 - 8 * bytes) & 63;
        uint64_t word;
        memcpy(&word, next, sizeof word);
        uint64_t step = (uint64_t)((int64_t)(word << shift) >> shift);
        uint64_t is_common = -(uint64_t)(code == 0);
        total += (common & is_common) | (step & ~is_common);
        next += bytes;
        memcpy((char *)integers + i * size, &total, size);
    }
    return next;
}

void *hw_usd_take_integers(hw_usd_cursor *cursor, uint64_t count, size_t size) {
    size_t block_size = take_block_size(cursor, count, size, CODES_PER_BYTE);
    void *integers = hw_alloc(cursor->arena, count, size);
    if (!count) {
        cursor->position += block_size;
        return integers;
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(cursor->arena));
    size_t longest = size + count / CODES_PER_BYTE + 1 + count * size;
    hw_bytes coded = expand(cursor, scratch, block_size, longest + sizeof(uint64_t));
    const uint8_t *start = (const uint8_t *)coded.data;
    const uint8_t *end = start + hw_min_size(coded.size, longest);
    if ((size == 4 ? decode_steps(start, end, integers, count, 4)
                   : decode_steps(start, end, integers, count, 8)) > end) {
        hw_usd_damaged(cursor, "compressed integers are cut short");
    }
    hw_scratch_end(scratch);
    return integers;
}
