// The sharp edges and corners of a mesh.
#ifndef HW_PROCESS_REMESH_FEATURES_H
#define HW_PROCESS_REMESH_FEATURES_H

#include "geometry/edit.h"

// Sets `creased` on borders and sharp edges, but not on short scattered ones, which are noise at
// the scale of `edge_length`. Returns the creases, each as a triangle that repeats a vertex.
hw_mesh hw_mark_creases(hw_arena *out, hw_edit_mesh *mesh, double edge_length);

// The creases at a vertex.
typedef struct hw_vertex_creases {
    uint32_t count;
    uint32_t ends[2]; // The far ends of the first two.
    bool is_corner;   // The vertex is not in the smooth course of one crease.
} hw_vertex_creases;

hw_vertex_creases hw_creases_at(const hw_edit_mesh *mesh, const hw_fan *fan);

#endif
