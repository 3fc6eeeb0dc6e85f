// Proposes planes to cut a part with, judged on its samples alone.
#ifndef HW_DECOMPOSE_CUTS_H
#define HW_DECOMPOSE_CUTS_H

#include "process/decompose/sight.h"

typedef enum hw_cut_origin {
    HW_CUT_FREE,
    HW_CUT_ON_FACE,    // The plane extends a flat face of the part,
    HW_CUT_ABOVE_FACE, // or lies a little way out from one.
} hw_cut_origin;

typedef struct hw_cut {
    hw_plane plane;
    hw_cut_origin origin;
    hw_sample_set above;
    float pieces[2]; // An estimate of the hulls that each side needs: 1 when all see each other.
    size_t least;    // The hulls that both need at the least, counting no further than 4.
    float cost;
} hw_cut;

// Fills `best` with up to `wanted` cuts that differ from each other, best first, and returns how
// many. It gives only cuts that may end in `most` hulls, which can be SIZE_MAX.
size_t hw_propose_cuts(hw_task *task, const hw_problem *problem, const hw_sight *sight, size_t most,
                       hw_random *random, hw_cut *best, size_t wanted);

#endif
