// From parts to the hulls that the user gets.
#ifndef HW_DECOMPOSE_FINISH_H
#define HW_DECOMPOSE_FINISH_H

#include "process/decompose/part.h"

// Extrudes and caps each part's hull as asked, measures the error, and returns to the input's
// frame.
hw_hulls hw_finish_hulls(hw_task *task, hw_arena *out, const hw_problem *problem,
                         const hw_decompose_options *options, hw_part_list parts);

#endif
