// The last step of decimation to a count: moving vertices so that the greatest error falls.
#ifndef HW_PROCESS_DECIMATE_FIT_H
#define HW_PROCESS_DECIMATE_FIT_H

#include "geometry/edit.h"
#include "geometry/flat_triangle.h"
#include "process/pieces.h"

typedef struct hw_fit_sample {
    hw_vec3 point;
    uint32_t vertex; // Of the rough mesh, nearby.
} hw_fit_sample;

// What a fit needs of the input, and of the rough mesh on which the last collapses begin. It
// borrows both.
typedef struct hw_fit_input {
    const hw_mesh *mesh;
    const uint32_t *rough_vertices; // For each of its vertices.
    hw_bvh rough;
    const hw_flat_triangle *rough_flat;
    HW_ARRAY(hw_fit_sample) samples; // Along the rough mesh's long edges.
} hw_fit_input;

// `target` is about the number of triangles that will be left.
hw_fit_input hw_prepare_fit(hw_arena *out, const hw_mesh *mesh, const hw_reduction *rough,
                            size_t target);

// `survivors` gives the vertex of `collapsed` for each of the rough mesh's. The error is the
// furthest that a vertex of the input is from the result, or a sample of the result from the rough
// mesh.
hw_surface hw_fit_to_input(hw_arena *out, const hw_edit_mesh *collapsed, const uint32_t *survivors,
                           const hw_fit_input *input);

#endif
