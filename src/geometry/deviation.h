// How far one surface strays from another.
#ifndef HW_GEOMETRY_DEVIATION_H
#define HW_GEOMETRY_DEVIATION_H

#include "geometry/bvh.h"

typedef struct hw_deviation_query {
    double least;   // A distance that is already known, or too small to matter.
    double limit;   // Triangles that stray further are marked. May be infinite.
    double spacing; // Of the samples within triangles.
    bool *strays;   // Receives a mark for each triangle, unless NULL.
} hw_deviation_query;

// The furthest that a vertex or a sample of `from` lies from `to`, or else `query.least`.
double hw_deviation(hw_task *task, const hw_mesh *from, const hw_bvh *to, hw_deviation_query query);

#endif
