#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/context.h"

// Small allocations share chunks. From LARGE_SIZE up each has a block of its own, which realloc can
// grow. Under AddressSanitizer all do, so that it sees every overrun.
#if defined(__SANITIZE_ADDRESS__)
#define SEPARATE_BLOCKS
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SEPARATE_BLOCKS
#endif
#endif

#ifdef SEPARATE_BLOCKS
static const size_t LARGE_SIZE = 1;
#else
static const size_t LARGE_SIZE = 16384;
#endif

enum { ALIGNMENT = 16, FIRST_CHUNK_SIZE = 2048, LAST_CHUNK_SIZE = 65536, HUGE_SIZE = 4 << 20 };

// A link in a circular list, and the header of each block from malloc.
typedef struct ring {
    _Alignas(ALIGNMENT) struct ring *previous;
    struct ring *next;
} ring;

typedef struct cleanup {
    struct cleanup *next;
    void (*release)(void *resource);
    void *resource;
} cleanup;

struct hw_arena {
    ring siblings; // First, so that a link is also its arena.
    ring children;
    ring blocks;
    hw_arena *parent;
    hw_task *task; // NULL follows the parent's.
    size_t serial; // Its place among the children that its parent has had, from 1.
    size_t children_begun;
    cleanup *cleanups;
    char *free_space;
    size_t free_size;
    size_t chunk_size;
};

// What comes before a published result.
typedef struct result_header {
    _Alignas(ALIGNMENT) hw_arena *arena;
} result_header;

static void ring_clear(ring *link) {
    link->previous = link->next = link;
}

static void ring_append(ring *list, ring *link) {
    *link = (ring){list->previous, list};
    link->previous->next = list->previous = link;
}

hw_task *hw_arena_task(const hw_arena *arena) {
    while (!arena->task) {
        arena = arena->parent;
    }
    return arena->task;
}

static void *try_reallocate(hw_task *task, void *memory, size_t size) {
    atomic_long *countdown = &task->context->allocations_until_failure;
    bool injected = atomic_load_explicit(countdown, memory_order_relaxed) > 0 &&
                    atomic_fetch_sub(countdown, 1) == 1;
    void *moved = injected ? NULL : realloc(memory, size);
#ifdef MADV_HUGEPAGE
    // Page faults cost more than the first pass over a big array. The advice covers every page of
    // the block, since realloc cannot move a mapping that it has split.
    if (moved && size >= HUGE_SIZE) {
        size_t into_page = (uintptr_t)moved % (size_t)getpagesize();
        madvise((char *)moved - into_page, into_page + size, MADV_HUGEPAGE);
    }
#endif
    return moved;
}

static void *reallocate(hw_task *task, void *memory, size_t size) {
    void *moved = try_reallocate(task, memory, size);
    if (!moved) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory, asking for %zu bytes", size);
    }
    return moved;
}

static size_t checked_size(hw_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        hw_fail(hw_arena_task(arena), HW_ERROR_MEMORY, "out of memory, asking for %zu items",
                count);
    }
    return bytes;
}

static hw_arena *create_arena(hw_task *task) {
    hw_arena *arena = reallocate(task, NULL, sizeof *arena);
    *arena = (hw_arena){.task = task, .chunk_size = FIRST_CHUNK_SIZE};
    ring_clear(&arena->siblings);
    ring_clear(&arena->children);
    ring_clear(&arena->blocks);
    return arena;
}

static void attach(hw_arena *parent, hw_arena *arena) {
    arena->parent = parent;
    arena->task = NULL;
    arena->serial = ++parent->children_begun;
    ring_append(&parent->children, &arena->siblings);
}

void hw_arena_detach(hw_arena *arena) {
    arena->task = arena->parent ? hw_arena_task(arena) : arena->task;
    arena->parent = NULL;
    arena->siblings.previous->next = arena->siblings.next;
    arena->siblings.next->previous = arena->siblings.previous;
    ring_clear(&arena->siblings);
}

void hw_arena_adopt(hw_arena *parent, hw_arena *arena) {
    if (arena->blocks.next == &arena->blocks && arena->children.next == &arena->children) {
        hw_scratch_end(arena);
    } else {
        attach(parent, arena);
    }
}

hw_arena *hw_child_arena(hw_arena *parent) {
    hw_arena *arena = create_arena(hw_arena_task(parent));
    attach(parent, arena);
    return arena;
}

hw_arena *hw_scratch_begin(hw_task *task) {
    if (!task->scratch) {
        task->scratch = create_arena(task);
    }
    return hw_child_arena(task->scratch);
}

void hw_scratch_end(hw_arena *scratch) {
    if (!scratch) {
        return;
    }
    while (scratch->children.previous != &scratch->children) {
        hw_scratch_end((hw_arena *)scratch->children.previous);
    }
    for (cleanup *entry = scratch->cleanups; entry; entry = entry->next) {
        entry->release(entry->resource);
    }
    for (ring *block = scratch->blocks.next, *next; block != &scratch->blocks; block = next) {
        next = block->next;
        free(block);
    }
    hw_arena_detach(scratch);
    free(scratch);
}

size_t hw_scratch_mark(const hw_task *task) {
    return task->scratch ? task->scratch->children_begun : 0;
}

void hw_scratch_release(hw_task *task, size_t mark) {
    hw_arena *root = task->scratch;
    while (root && root->children.previous != &root->children &&
           ((hw_arena *)root->children.previous)->serial > mark) {
        hw_scratch_end((hw_arena *)root->children.previous);
    }
}

static void *allocate_block(hw_arena *arena, size_t size) {
    ring *block = reallocate(hw_arena_task(arena), NULL, sizeof(ring) + size);
    ring_append(&arena->blocks, block);
    return block + 1;
}

void *hw_alloc(hw_arena *arena, size_t count, size_t size) {
    size_t bytes = checked_size(arena, count, size);
    if (bytes >= LARGE_SIZE) {
        return allocate_block(arena, bytes);
    }
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (bytes > arena->free_size || !arena->free_space) {
        size_t chunk_size = arena->chunk_size > 2 * bytes ? arena->chunk_size : 2 * bytes;
        arena->free_space = allocate_block(arena, chunk_size);
        arena->free_size = chunk_size;
        arena->chunk_size = 2 * chunk_size < LAST_CHUNK_SIZE ? 2 * chunk_size : LAST_CHUNK_SIZE;
    }
    void *memory = arena->free_space;
    arena->free_space += bytes;
    arena->free_size -= bytes;
    return memory;
}

void *hw_alloc_zero(hw_arena *arena, size_t count, size_t size) {
    void *memory = hw_alloc(arena, count, size);
    return memset(memory, 0, count * size);
}

void *hw_copy(hw_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = hw_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *hw_grow(hw_arena *arena, void *items, size_t *capacity, size_t wanted, size_t size) {
    size_t grown = *capacity < 4 ? 4 : 2 * *capacity;
    grown = grown > wanted ? grown : wanted;
    size_t old_bytes = *capacity * size;
    void *moved;
    if (old_bytes >= LARGE_SIZE) {
        ring *block = reallocate(hw_arena_task(arena), (ring *)items - 1,
                                 sizeof(ring) + checked_size(arena, grown, size));
        block->previous->next = block->next->previous = block;
        moved = block + 1;
    } else {
        moved = hw_alloc(arena, grown, size);
        if (old_bytes) {
            memcpy(moved, items, old_bytes);
        }
    }
    *capacity = grown;
    return moved;
}

void hw_defer(hw_arena *arena, void (*release)(void *resource), void *resource) {
    hw_task *task = hw_arena_task(arena);
    ring *block = try_reallocate(task, NULL, sizeof(ring) + sizeof(cleanup));
    if (!block) {
        release(resource);
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    ring_append(&arena->blocks, block);
    cleanup *entry = (cleanup *)(block + 1);
    *entry = (cleanup){arena->cleanups, release, resource};
    arena->cleanups = entry;
}

void *hw_publish(hw_arena *arena, const void *value, size_t size) {
    result_header *header = hw_alloc(arena, 1, sizeof *header + size);
    header->arena = arena;
    hw_arena_detach(arena);
    return memcpy(header + 1, value, size);
}

hw_arena *hw_reopen(hw_task *task, const void *result) {
    hw_arena *arena = ((const result_header *)result - 1)->arena;
    arena->task = task;
    return arena;
}

void hw_free(const void *result) {
    if (result) {
        hw_scratch_end(((const result_header *)result - 1)->arena);
    }
}
