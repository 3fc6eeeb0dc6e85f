// What a shape will cost to fill, from a few probes of its thickness, and the coating of the walls
// that would cost too much.
#ifndef HW_TETRAHEDRALIZE_SURVEY_H
#define HW_TETRAHEDRALIZE_SURVEY_H

#include "process/tetrahedralize/shape.h"

// Leaves out the sheets that lie inside the walls or close to them, such as decals and doubled
// faces, which a coat would turn into lumps.
void hw_drop_covered_sheets(hw_arena *out, hw_shape *shape);

typedef struct hw_survey {
    const double *thicknesses; // Each stands for an equal part of the walls.
    size_t count;
    double area_per_probe;
    double sheet_area;
} hw_survey;

hw_survey hw_survey_shape(hw_arena *out, const hw_shape *shape);

// The number of sites that the walls and sheets need, if they were flat.
double hw_estimate_sites(const hw_survey *survey, const hw_shape *shape);

// The share of the walls that is under `min_thickness`.
double hw_thin_share(const hw_survey *survey, const hw_shape *shape);

// Marks each triangle of the walls that is exposed and under `min_thickness`.
void hw_mark_thin_walls(hw_task *task, const hw_shape *shape, bool *marks);

// Makes the marked triangles of the walls the shape's coat.
void hw_coat_walls(hw_arena *out, hw_shape *shape, const bool *marks);

#endif
