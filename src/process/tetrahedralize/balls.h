// A growing set of balls of any sizes, which finds those that hold a point.
#ifndef HW_TETRAHEDRALIZE_BALLS_H
#define HW_TETRAHEDRALIZE_BALLS_H

#include "base/map.h"
#include "base/math.h"

typedef struct hw_ball {
    hw_vec3 centre;
    double radius;
    size_t owner; // For the caller.
} hw_ball;

// Start with `hw_balls balls = {.arena = arena}`.
typedef struct hw_balls {
    hw_arena *arena;
    HW_ARRAY(hw_ball) items;
    hw_map cells; // From a cell to its latest entry.
    HW_ARRAY(struct hw_ball_entry) entries;
    uint32_t levels; // A bit for each size of cell in use.
    size_t last;     // The ball that was last found, which is tried first.
} hw_balls;

void hw_add_ball(hw_balls *balls, hw_ball ball);

// `share` is the point's squared distance from the centre, over the squared radius.
typedef bool hw_ball_test(const hw_ball *ball, double share, void *user);

// Some ball that holds the point and passes the test, or NULL.
const hw_ball *hw_find_ball(hw_balls *balls, hw_vec3 point, hw_ball_test *test, void *user);

// A key for the cell of a lattice that holds a point, in the low HW_CELL_KEY_BITS. Cells that are
// half a million apart share a key.
enum { HW_CELL_KEY_BITS = 57 };

static inline uint64_t hw_cell_key(hw_vec3 point, double cells_per_unit) {
    enum { BITS = HW_CELL_KEY_BITS / 3 };
    // The offset makes truncation round down.
    hw_vec3 cell = hw_add_scaled(hw_v3(0x1p40, 0x1p40, 0x1p40), point, cells_per_unit);
    uint64_t mask = (1U << BITS) - 1;
    return ((uint64_t)(int64_t)cell.x & mask) << 2 * BITS |
           ((uint64_t)(int64_t)cell.y & mask) << BITS | ((uint64_t)(int64_t)cell.z & mask);
}

#endif
