// Edge collapse in order of quadric error.
#ifndef HW_PROCESS_DECIMATE_COLLAPSE_H
#define HW_PROCESS_DECIMATE_COLLAPSE_H

#include "geometry/edit.h"

// A cost estimates the square of a distance from the surface, in units of `size`.
typedef struct hw_collapse_goal {
    size_t target; // Triangles.
    double size;
    // By vertex, the greatest cost of a collapse that it takes part in. NULL allows any.
    const float *allowances;
    size_t cuts;   // How many handles may be cut, where they stop a collapse. Needs no allowances.
    bool is_rough; // More collapses will follow, so speed matters more than their order.
} hw_collapse_goal;

// Both are by vertex.
typedef struct hw_collapse_record {
    uint32_t *survivor; // The vertex that it has become part of, which may be itself.
    float *cost;        // For a survivor, the greatest among the collapses that made it.
} hw_collapse_record;

// Collapses edges until the target is met or none can go.
hw_collapse_record hw_collapse_edges(hw_arena *out, hw_edit_mesh *mesh, hw_collapse_goal goal);

#endif
