// Delaunay refinement, until the cells that lie in a shape have a boundary that follows its
// surface.
#ifndef HW_TETRAHEDRALIZE_CONFORM_H
#define HW_TETRAHEDRALIZE_CONFORM_H

#include "process/tetrahedralize/delaunay.h"
#include "process/tetrahedralize/sites.h"

// Inserts `seeds`, and further sites wherever the boundary strays or leaves a witness out. All
// cells are then labelled. Returns false if that would take more than `max_vertices`.
bool hw_conform(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_sites *seeds,
                const hw_sites *witnesses, size_t max_vertices);

// Inserts points into the inside cells, and leaves their boundary as it is. Edges grow by `growth`
// times the distance from the boundary, up to `max_size`. Returns false as above.
bool hw_fill(hw_task *task, hw_delaunay *d, double growth, double max_size, size_t max_vertices);

#endif
