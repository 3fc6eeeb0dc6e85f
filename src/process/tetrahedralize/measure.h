// How far the boundary of a finished mesh is from the input.
#ifndef HW_TETRAHEDRALIZE_MEASURE_H
#define HW_TETRAHEDRALIZE_MEASURE_H

#include "process/tetrahedralize/shape.h"

// The further of: `boundary` from the input, and the input from what `boundary` encloses. No point
// of either is further than the greater of the result and `tolerance`, which counts as no less than
// about a thousandth of the root of the area.
//
// Triangles of the walls around a point that is left out by more than `bound` are marked in
// `missed`.
double hw_measure_tet_error(hw_task *task, const hw_shape *shape, const hw_mesh *boundary,
                            double tolerance, double bound, bool *missed);

#endif
