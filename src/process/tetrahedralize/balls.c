// Each ball is listed in the cells that its box touches, in a lattice whose cells are at least as
// wide as it is. A search then reads one cell of each lattice.
#include "process/tetrahedralize/balls.h"

enum { LEVEL_COUNT = 24 };

typedef struct hw_ball_entry {
    uint32_t ball;
    uint32_t earlier; // In the same cell, counted from 1.
} ball_entry;

static double cells_per_unit(int level) {
    return (1 << level) / 8.0;
}

static uint64_t key_of(hw_vec3 point, int level) {
    return (uint64_t)level << HW_CELL_KEY_BITS | hw_cell_key(point, cells_per_unit(level));
}

void hw_add_ball(hw_balls *balls, hw_ball ball) {
    int level = 0;
    while (level + 1 < LEVEL_COUNT && 2 * ball.radius * cells_per_unit(level + 1) <= 1) {
        level++;
    }
    balls->levels |= 1U << level;
    balls->last = balls->items.count;
    HW_PUSH(balls->arena, &balls->items, ball);
    uint64_t keys[8];
    for (int corner = 0; corner < 8; corner++) {
        hw_vec3 signs = {corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner & 4 ? 1 : -1};
        uint64_t key = keys[corner] = key_of(hw_add_scaled(ball.centre, signs, ball.radius), level);
        bool repeats = false;
        for (int bit = 1; bit < 8; bit *= 2) {
            repeats |= corner & bit && keys[corner - bit] == key;
        }
        if (!repeats) {
            hw_map_value *latest = hw_map_insert(balls->arena, &balls->cells, key, NULL);
            HW_PUSH(balls->arena, &balls->entries,
                    (ball_entry){(uint32_t)balls->last, (uint32_t)latest->index});
            latest->index = balls->entries.count;
        }
    }
}

static inline bool passes(const hw_ball *ball, hw_vec3 point, hw_ball_test *test, void *user) {
    double squared = hw_distance_squared(point, ball->centre);
    return squared < ball->radius * ball->radius &&
           test(ball, squared / (ball->radius * ball->radius), user);
}

const hw_ball *hw_find_ball(hw_balls *balls, hw_vec3 point, hw_ball_test *test, void *user) {
    if (balls->items.count > 0 && passes(&balls->items.items[balls->last], point, test, user)) {
        return &balls->items.items[balls->last];
    }
    for (uint32_t levels = balls->levels; levels; levels &= levels - 1) {
        const hw_map_value *latest =
            hw_map_find(&balls->cells, key_of(point, __builtin_ctz(levels)));
        for (size_t at = latest ? latest->index : 0; at > 0;) {
            ball_entry entry = balls->entries.items[at - 1];
            if (passes(&balls->items.items[entry.ball], point, test, user)) {
                balls->last = entry.ball;
                return &balls->items.items[entry.ball];
            }
            at = entry.earlier;
        }
    }
    return NULL;
}
