// A tetrahedral mesh that can be edited. Each vertex lists its elements, and that is all the
// adjacency there is, so the boundary need not be a manifold.
#ifndef HW_TETRAHEDRALIZE_TET_MESH_H
#define HW_TETRAHEDRALIZE_TET_MESH_H

#include "process/tetrahedralize/delaunay.h"

typedef struct hw_element {
    hw_tet tet;
    uint32_t next[4]; // In the list of each corner's vertex, as 4 * element + corner.
    float quality;
    bool removed;
} hw_element;

typedef struct hw_node {
    uint32_t first; // Of its list.
    float drift;    // How far edits have moved the boundary here.
} hw_node;

typedef struct hw_tet_mesh {
    hw_arena *arena;
    HW_ARRAY(hw_vec3) points;
    HW_ARRAY(hw_node) nodes;
    HW_ARRAY(hw_element) elements; // A removed one keeps its place.
} hw_tet_mesh;

// What surrounds a vertex. Give it an arena, and use it again and again.
typedef struct hw_star {
    hw_arena *arena;
    uint32_t vertex;
    HW_ARRAY(uint32_t) elements;
    HW_ARRAY(hw_triangle) faces;    // Opposite the vertex, in each element.
    HW_ARRAY(hw_triangle) boundary; // The boundary faces, each starting at the vertex.
    HW_ARRAY(uint32_t) ends;        // Working memory.
} hw_star;

// The squared sine of the sharpest or flattest dihedral angle, or less for a needle. It has the
// sign of the volume.
double hw_corners_quality(hw_vec3 a, hw_vec3 b, hw_vec3 c, hw_vec3 d);

static inline double hw_tet_quality(const hw_vec3 *points, hw_tet tet) {
    return hw_corners_quality(points[tet.v[0]], points[tet.v[1]], points[tet.v[2]],
                              points[tet.v[3]]);
}

// The quality of an element whose sharpest dihedral is `degrees`.
double hw_quality_of_angle(double degrees);

// Vertices and elements are put in spatial order, which edits and simulators both gain from.
hw_tet_mesh hw_take_inside_cells(hw_arena *out, const hw_delaunay *d);

uint32_t hw_add_node(hw_tet_mesh *mesh, hw_vec3 point);
void hw_add_element(hw_tet_mesh *mesh, hw_tet tet);
void hw_remove_element(hw_tet_mesh *mesh, uint32_t element);

// Finds the elements and faces. The boundary is a second step, since it costs as much again.
void hw_gather_star(const hw_tet_mesh *mesh, uint32_t vertex, hw_star *star);
void hw_find_star_boundary(hw_star *star);

// The least quality in a star: as it is, and with its vertex at `point`. The second may stop at any
// value that is not above `floor`.
double hw_star_quality(const hw_tet_mesh *mesh, const hw_star *star);
double hw_star_quality_at(const hw_tet_mesh *mesh, const hw_star *star, hw_vec3 point,
                          double floor);

void hw_move_star(hw_tet_mesh *mesh, const hw_star *star, hw_vec3 point);

// Swaps elements for others, unless two would then lie on the same side of a face.
bool hw_replace_elements(hw_tet_mesh *mesh, const uint32_t *old, size_t old_count,
                         const hw_tet *fresh, size_t fresh_count);

// The element that has this face, facing outwards, or HW_NO_INDEX.
uint32_t hw_find_face(const hw_tet_mesh *mesh, hw_triangle face);
bool hw_has_edge(const hw_tet_mesh *mesh, uint32_t a, uint32_t b);

// On all of the points. Each triangle starts at its lowest vertex, and they are in that order.
hw_mesh hw_tet_mesh_boundary(hw_arena *out, const hw_tet_mesh *mesh);

#endif
