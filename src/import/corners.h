// Turns triangles that spell out each corner into triangles that index distinct corners.
#ifndef HW_IMPORT_CORNERS_H
#define HW_IMPORT_CORNERS_H

#include "base/arena.h"

// Each triangle is three corners in a row, at any alignment.
typedef struct hw_corner_list {
    const void *first;
    size_t triangle_count;
    size_t stride;      // Bytes from one triangle to the next.
    size_t corner_size; // 4, 12 or 24 bytes.
} hw_corner_list;

typedef struct hw_distinct_corners {
    const void *items; // In order of first use. Corners are the same when their bytes are.
    size_t count;
} hw_distinct_corners;

// Fills `triangles`, which has room for all of the list, and may be the list itself.
hw_distinct_corners hw_index_corners(hw_arena *out, hw_corner_list list, hw_triangle *triangles);

#endif
