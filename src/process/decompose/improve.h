// Makes a set of fitting parts fewer and snugger.
#ifndef HW_DECOMPOSE_IMPROVE_H
#define HW_DECOMPOSE_IMPROVE_H

#include "process/decompose/part.h"

// Joins neighbours whose common hull fits, and adds less empty space than a hull is worth.
void hw_merge_parts(hw_task *task, hw_arena *out, const hw_problem *problem, hw_parts *parts);

// Cuts small groups of neighbours afresh, keeping what costs less in hulls and empty space.
void hw_recut_parts(hw_task *task, hw_arena *out, const hw_problem *problem, hw_parts *parts,
                    uint64_t seed);

#endif
