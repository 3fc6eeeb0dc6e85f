// Picks well-spread points to stand for a part.
#ifndef HW_DECOMPOSE_SAMPLES_H
#define HW_DECOMPOSE_SAMPLES_H

#include "process/decompose/sight.h"

// Sets the positions, normals and spacing of `sight->count` samples.
void hw_pick_samples(hw_arena *scratch, hw_sight *sight, const hw_problem *problem,
                     const hw_part *part, hw_random *random);

#endif
