// Proposes planes to cut a part with, judged on its samples alone.
#ifndef HW_DECOMPOSE_CUTS_H
#define HW_DECOMPOSE_CUTS_H

#include "process/decompose/sight.h"

typedef struct hw_cut {
    hw_plane plane;
    hw_sample_set above;
    float cost;
    float pieces[2]; // An estimate of the hulls that each side needs. 1 means that it should fit.
    int least[2];
    bool on_face; // The plane extends a face of the part.
} hw_cut;

// Fills `best` with up to `wanted` cuts that differ from each other, best first, and returns how
// many. With `must_finish`, only cuts after which both sides should fit are given.
size_t hw_propose_cuts(hw_task *task, const hw_problem *problem, const hw_sight *sight, size_t most,
                       hw_random *random, hw_cut *best, size_t wanted);

#endif
