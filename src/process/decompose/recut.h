// Makes a set of fitting parts fewer and snugger, by cutting small groups of them afresh.
#ifndef HW_DECOMPOSE_RECUT_H
#define HW_DECOMPOSE_RECUT_H

#include "process/decompose/part.h"

// The result is in `out`, or shares the memory of `parts`, and costs no more than they do.
hw_part_list hw_recut_parts(hw_task *task, hw_arena *out, const hw_problem *problem,
                            hw_part_list parts, uint64_t seed);

#endif
