// What every step of one decomposition shares.
#ifndef HW_DECOMPOSE_PROBLEM_H
#define HW_DECOMPOSE_PROBLEM_H

#include "geometry/hull.h"
#include "hullwright/options.h"
#include "process/decompose/space.h"

// Lengths are in a frame where the input's longest side is 2.
typedef struct hw_problem {
    hw_affine to_input;
    double metres_per_unit;
    hw_space space;
    double
        repair_error; // How far the solid strays from the input, which `threshold` leaves room for.

    hw_surface surface; // What is cut up and covered: the solid's own, or a likeness of it.

    double threshold;
    hw_hull_limits hull_limits;
    double hull_price; // The empty volume that is worth one more hull.
    bool boxes;        // Parts are covered by their bounding boxes, not by their hulls.
    bool encloses;     // A cover holds every point of its part,
    double margin;     // by this much.
    size_t resolution;
    double effort;
} hw_problem;

// A problem that is not `to_be_cut` is quicker to set up, and serves to measure one hull.
hw_problem hw_pose_problem(hw_task *task, hw_arena *out, const hw_solid *input,
                           const hw_options *options, bool to_be_cut);

#endif
