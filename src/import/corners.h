// Turns triangles that spell out each corner into triangles that index distinct corners.
#ifndef HW_IMPORT_CORNERS_H
#define HW_IMPORT_CORNERS_H

#include "base/arena.h"

// Each triangle is three corners in a row, at any alignment.
typedef struct hw_corner_list {
    const void *first;
    size_t triangle_count;
    size_t stride;      // Bytes from one triangle to the next.
    size_t corner_size; // 4, 12, 16 or 24 bytes.
} hw_corner_list;

typedef struct hw_distinct_corners {
    const void *items; // In order of first use. Corners are the same when their bytes are.
    size_t count;
} hw_distinct_corners;

// Fills `triangles`, which has room for all of the list, and may be the list itself.
hw_distinct_corners hw_index_corners(hw_arena *out, hw_corner_list list, hw_triangle *triangles);

// Some of an array's values.
typedef struct hw_selection {
    const uint32_t *chosen; // Their indices, or NULL for all of them.
    size_t count;
} hw_selection;

// Selects those of `value_count` values that `triangles` use, and renumbers the triangles to match.
// An index that is out of range is chosen like any other, for the caller to judge.
hw_selection hw_select_used(hw_arena *out, hw_triangle *triangles, size_t triangle_count,
                            size_t value_count);

// The same, but fails at an index that is out of range.
hw_selection hw_select_vertices(hw_arena *out, hw_triangle *triangles, size_t triangle_count,
                                size_t vertex_count);

#endif
