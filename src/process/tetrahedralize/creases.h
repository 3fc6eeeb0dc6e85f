// The sharp edges of a solid, which its tetrahedra keep.
#ifndef HW_TETRAHEDRALIZE_CREASES_H
#define HW_TETRAHEDRALIZE_CREASES_H

#include "geometry/bvh.h"
#include "geometry/solid.h"

typedef enum hw_crease_kind { HW_WALL_CREASE, HW_SHEET_FOLD, HW_SHEET_RIM } hw_crease_kind;

typedef struct hw_crease {
    uint32_t ends[2];
    bool is_corner[2];  // Creases branch, or turn sharply, at that end.
    hw_vec3 normals[2]; // Of the two faces. At a rim the second points away in the sheet's plane.
    uint32_t triangle;  // One of the two, among the walls or among the sheets.
    hw_crease_kind kind;
} hw_crease;

typedef struct hw_creases {
    const hw_crease *items;
    size_t count;
    hw_bvh bvh; // Each crease is a triangle with no area.
} hw_creases;

// Connected creases that are shorter than `min_length` in all are noise, and are left out.
hw_creases hw_find_creases(hw_arena *out, const hw_solid *solid, double min_length);

#endif
