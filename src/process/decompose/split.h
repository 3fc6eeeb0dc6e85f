// Cuts a part until every piece fits.
#ifndef HW_DECOMPOSE_SPLIT_H
#define HW_DECOMPOSE_SPLIT_H

#include "process/decompose/part.h"

// The pieces, each covered and in `out`. Gives none if it finds no way within `most` pieces, which
// may be SIZE_MAX. The part itself is always cut.
hw_parts hw_split_part(hw_task *task, hw_arena *out, const hw_problem *problem, const hw_part *part,
                       size_t most, uint64_t seed);

#endif
