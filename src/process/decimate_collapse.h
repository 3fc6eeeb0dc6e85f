// Edge collapse in order of quadric error.
#ifndef HW_PROCESS_DECIMATE_COLLAPSE_H
#define HW_PROCESS_DECIMATE_COLLAPSE_H

#include "geometry/edit.h"

// A cost estimates the square of a distance from the surface. All arrays are by vertex.
typedef struct hw_collapse_record {
    uint32_t *survivor; // The vertex that it has become part of, which may be itself.
    float *cost;        // For a survivor, the greatest among the collapses that made it.
} hw_collapse_record;

// Collapses edges until `target` triangles remain, or none can go at a cost within the allowances
// of all the vertices that it would have merged.
hw_collapse_record hw_collapse_edges(hw_arena *out, hw_edit_mesh *mesh, size_t target,
                                     const float *allowances);

#endif
