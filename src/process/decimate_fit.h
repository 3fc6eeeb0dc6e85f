// The last step of decimation to a count: moving vertices so that the greatest error falls.
#ifndef HW_PROCESS_DECIMATE_FIT_H
#define HW_PROCESS_DECIMATE_FIT_H

#include "geometry/bvh.h"
#include "geometry/edit.h"

typedef struct hw_fit_sample {
    hw_vec3 point;
    uint32_t vertex; // Of the input, nearby.
} hw_fit_sample;

// What a fit needs of the mesh before any collapse, which it borrows.
typedef struct hw_fit_input {
    hw_bvh tree;
    HW_ARRAY(hw_fit_sample) samples; // Besides the vertices.
} hw_fit_input;

// `target` is about the number of triangles that will be left.
hw_fit_input hw_prepare_fit(hw_arena *out, const hw_mesh *mesh, size_t target);

// Returns the furthest that a sample of either surface is from the other. `survivors` is from
// hw_collapse_edges. Unless `may_move`, it only measures.
double hw_fit_to_input(hw_edit_mesh *mesh, const hw_fit_input *input, const uint32_t *survivors,
                       bool may_move);

#endif
