// Keeps track of which parts are neighbours, and joins those that one hull can cover.
#ifndef HW_DECOMPOSE_MERGE_H
#define HW_DECOMPOSE_MERGE_H

#include "process/decompose/part.h"

typedef struct hw_neighbours {
    uint32_t a, b;
    double added; // The volume that one hull around both would add.
    bool fits;    // That hull is worth having, and not known to pass the threshold.
} hw_neighbours;

// Parts are only ever appended, so that an index keeps its meaning.
typedef struct hw_board {
    const hw_problem *problem;
    hw_arena *arena;
    hw_part_list parts;
    HW_ARRAY(hw_box) boxes; // Of the parts that have been paired. Empty for one that is retired.
    HW_ARRAY(hw_neighbours) pairs;
    double gap; // Parts with boxes this close are neighbours.
} hw_board;

hw_board hw_make_board(hw_arena *arena, const hw_problem *problem, hw_part_list parts);

static inline bool hw_is_live(const hw_board *board, uint32_t part) {
    return part >= board->boxes.count || isfinite(board->boxes.items[part].low.x);
}

static inline void hw_retire(hw_board *board, uint32_t part) {
    board->boxes.items[part] = hw_empty_box();
}

hw_part_list hw_live_parts(hw_arena *out, const hw_board *board);

// Joins neighbours while that lowers the cost. Afterwards, `pairs` has all live neighbours.
void hw_merge_parts(hw_task *task, hw_board *board);

// Joins the neighbours that add the least volume, whatever the threshold, until `most` are left.
void hw_force_merges(hw_task *task, hw_board *board, size_t most);

#endif
