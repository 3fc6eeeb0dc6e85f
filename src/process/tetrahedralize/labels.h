// Which Delaunay cells make up the body.
#ifndef HW_TETRAHEDRALIZE_LABELS_H
#define HW_TETRAHEDRALIZE_LABELS_H

#include "process/tetrahedralize/delaunay.h"
#include "process/tetrahedralize/shape.h"

// Labels the unlabelled cells, so that the boundary is a manifold without slivers wherever the
// sampling allows. `sites` has the site of each vertex.
void hw_label_cells(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_site *sites);

#endif
