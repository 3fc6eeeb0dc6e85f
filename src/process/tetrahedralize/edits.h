// Local edits of a tetrahedral mesh. Each is made only if it raises the least quality among the
// elements that it touches, and returns whether it was.
#ifndef HW_TETRAHEDRALIZE_EDITS_H
#define HW_TETRAHEDRALIZE_EDITS_H

#include "process/tetrahedralize/tet_mesh.h"

// The least rise in quality that counts. It is above the rounding of a stored quality.
#define HW_LEAST_GAIN 1e-4

typedef struct hw_editor {
    hw_tet_mesh *mesh;
    double goal;      // No vertex moves further once its elements are this good.
    double max_drift; // The most that all edits together may move the boundary at a vertex.
    bool keeps_shape; // Flat faces stay flat, and creases stay where they are.
    hw_star star;     // Kept between edits; its vertex is HW_NO_INDEX once it is out of date.
    HW_ARRAY(uint32_t) old;
    HW_ARRAY(hw_tet) fresh;
} hw_editor;

// How far the boundary of the editor's star would move if its vertex went to `point`, or INFINITY
// if it may not.
double hw_boundary_shift(const hw_editor *editor, hw_vec3 point);

// Replaces the elements around an edge with the best set that does without it.
bool hw_flip_edge(hw_editor *editor, uint32_t a, uint32_t b);

// Replaces the two elements at a face with three.
bool hw_flip_face(hw_editor *editor, uint32_t element, uint32_t corner);

// Merges vertex `from` into `to`.
bool hw_collapse_edge(hw_editor *editor, uint32_t from, uint32_t to);

// Puts a new vertex on an edge and moves it to the best place. With `always`, it stays even if the
// quality falls.
bool hw_split_edge(hw_editor *editor, uint32_t a, uint32_t b, bool always);

// Moves a vertex uphill in quality.
bool hw_optimise_vertex(hw_editor *editor, uint32_t vertex);

// Moves each vertex towards the middle of its neighbours. This may lower a quality above the goal.
void hw_centre_vertices(hw_task *task, hw_editor *editor);

#endif
