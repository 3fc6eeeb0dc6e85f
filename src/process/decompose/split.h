// Cuts a part until every piece fits.
#ifndef HW_DECOMPOSE_SPLIT_H
#define HW_DECOMPOSE_SPLIT_H

#include "process/decompose/part.h"

// What pieces may come to. A search that is given a limit abandons early what cannot meet it.
typedef struct hw_budget {
    size_t pieces; // 2, 3 or SIZE_MAX.
    double cost;   // Their volume, and the price of each hull.
    int misses;    // Cuts on the way to this part that should have finished it.
} hw_budget;

static inline hw_budget hw_no_budget(void) {
    return (hw_budget){SIZE_MAX, INFINITY, 0};
}

// The pieces, each covered and in `out`, or none if it finds no way within the budget. The part
// itself is always cut.
hw_part_list hw_split_part(hw_task *task, hw_arena *out, const hw_problem *problem,
                           const hw_part *part, hw_budget budget, uint64_t seed);

// A rough and quick test, which most parts that need three hulls fail.
bool hw_may_split_in_two(hw_arena *scratch, const hw_problem *problem, const hw_part *part);

#endif
