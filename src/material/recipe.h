// From terms of a graph to textures: an existing image where that is exact, and else a recipe.
#ifndef HW_MATERIAL_RECIPE_H
#define HW_MATERIAL_RECIPE_H

#include "material/graph.h"

// The terms that a value needs, and no others.
typedef struct hw_program {
    hw_instruction *terms;
    size_t count;
    hw_term rgba[4];
} hw_program;

// Each program fills one tile, over which its u and v go from 0 to 1.
typedef struct hw_image_recipe {
    const hw_program *tiles; // Rows from the bottom.
    uint32_t columns, rows;
    bool srgb;
} hw_image_recipe;

// A value of fewer than four lanes is opaque.
hw_program hw_extract_program(hw_arena *out, hw_graph *graph, hw_value value);

bool hw_program_uses(const hw_program *program, hw_op op);

// The texture that is exactly `value`, of size 1 or 3, or NULL if that takes baking.
hw_texture *hw_match_texture(hw_arena *out, const hw_graph *graph, hw_value value);

// A texture to be baked from `value`, clamped to [0, 1]. A `resolution` of 0 follows the images.
hw_texture *hw_recipe_texture(hw_arena *out, hw_graph *graph, hw_value value, const char *name,
                              bool srgb, uint32_t resolution);

enum { HW_UDIM_COLUMNS = 10, HW_UDIM_ROWS = 10, HW_UDIM_FIRST = 1001 };

// One texture from a set of UDIM tiles, where tiles[0] is number 1001, or NULL if all are NULL.
// The gaps are black.
hw_texture *hw_udim_texture(hw_arena *out, const hw_image *const *tiles, const char *name);

#endif
