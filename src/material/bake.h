// Running the programs of recipes.
#ifndef HW_MATERIAL_BAKE_H
#define HW_MATERIAL_BAKE_H

#include "material/recipe.h"

// Part of the cache key. Raise it when the same recipe gives other bytes.
enum { HW_BAKE_VERSION = 3 };

// Of an image that has a recipe.
hw_pixels hw_bake_image(hw_arena *out, const hw_image *image);

// The mean red, green and blue over the unit square. Images are not read, and count as mid grey.
hw_vec3 hw_program_mean(hw_task *task, const hw_program *program);

#endif
