// Which Delaunay cells make up the body.
#ifndef HW_TETRAHEDRALIZE_LABELS_H
#define HW_TETRAHEDRALIZE_LABELS_H

#include "process/tetrahedralize/delaunay.h"
#include "process/tetrahedralize/shape.h"

typedef struct hw_ruling {
    uint32_t cell;
    hw_label label;
} hw_ruling;

typedef HW_ARRAY(hw_ruling) hw_rulings;

// Labels the unlabelled cells, so that the boundary is a manifold without slivers wherever the
// sampling allows. `sites` has the site of each vertex. `rulings` are labels that the caller has
// found to be right; a cell that has since been replaced ignores its own. They are used up.
void hw_label_cells(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_site *sites,
                    hw_rulings *rulings);

#endif
