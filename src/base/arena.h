// All memory comes from arenas and is freed with them. Allocation fails the task, and never
// returns NULL. One thread allocates from an arena at a time.
//
// A function that returns memory takes the arena for it, named `out`, and keeps its working memory
// in a scratch arena of its own.
#ifndef HW_BASE_ARENA_H
#define HW_BASE_ARENA_H

#include "base/task.h"

// An arena that lasts until hw_scratch_end, in any order, or else until the public call or the item
// of a parallel loop that began it ends. Cheap enough for each mesh, not for each triangle.
hw_arena *hw_scratch_begin(hw_task *task);
void hw_scratch_end(hw_arena *scratch);

// An arena that lasts until hw_scratch_end or until its parent goes.
hw_arena *hw_child_arena(hw_arena *parent);

hw_task *hw_arena_task(const hw_arena *arena);

// Memory is aligned to 16 bytes, and the multiplication is checked.
void *hw_alloc(hw_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *hw_alloc_zero(hw_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *hw_copy(hw_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#define HW_ALLOC(arena, type, count) ((type *)hw_alloc(arena, count, sizeof(type)))
#define HW_ALLOC_ZERO(arena, type, count) ((type *)hw_alloc_zero(arena, count, sizeof(type)))
#define HW_NEW(arena, type) HW_ALLOC_ZERO(arena, type, 1)
#define HW_COPY(arena, type, items, count) ((type *)hw_copy(arena, items, count, sizeof(type)))

// Gives a resource of another library to the arena: `release` runs when the arena goes, latest
// first, or at once if this call fails.
void hw_defer(hw_arena *arena, void (*release)(void *resource), void *resource);

// A growable array, empty when zeroed: `HW_ARRAY(int) list = {0}; HW_PUSH(arena, &list, 7);`.
// Growth moves the items, and always takes the same arena.
#define HW_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define HW_RESERVE(arena, array, wanted)                                                           \
    ((wanted) > (array)->capacity                                                                  \
         ? (void)((array)->items = hw_grow(arena, (array)->items, &(array)->capacity, wanted,      \
                                           sizeof *(array)->items))                                \
         : (void)0)

#define HW_PUSH(arena, array, ...)                                                                 \
    (HW_RESERVE(arena, array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__), \
     (void)(array)->count++)

void *hw_grow(hw_arena *arena, void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

// Hands an arena to the user: returns a copy of `value` that owns it, for hw_free.
void *hw_publish(hw_arena *arena, const void *value, size_t size);

// The arena of a published result, for a later call that adds to it.
hw_arena *hw_reopen(hw_task *task, const void *result);

#endif
