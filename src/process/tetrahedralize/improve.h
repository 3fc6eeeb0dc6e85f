// Turns Delaunay cells, among which there are always slivers, into well-shaped elements.
#ifndef HW_TETRAHEDRALIZE_IMPROVE_H
#define HW_TETRAHEDRALIZE_IMPROVE_H

#include "geometry/bvh.h"
#include "process/tetrahedralize/tet_mesh.h"

typedef struct hw_element_bounds {
    double min_dihedral; // Degrees.
    double max_volume;
    double tolerance; // Of the boundary, part of which may be spent here.
} hw_element_bounds;

// A bound up to this many degrees always holds, since an element that no edit brings up to it is
// removed. A higher one is an aim.
#define HW_SURE_DIHEDRAL 10.0

void hw_improve(hw_task *task, hw_tet_mesh *mesh, hw_element_bounds bounds);

// Flat triangles between points of a curved surface cut off some volume. This moves the vertices of
// `boundary` so that they straddle `surface` instead, and enclose `volume` as nearly as that
// allows.
void hw_restore_volume(hw_task *task, hw_tet_mesh *mesh, const hw_mesh *boundary,
                       const hw_bvh *surface, double volume, hw_element_bounds bounds);

#endif
