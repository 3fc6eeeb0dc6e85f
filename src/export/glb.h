// The insides of the GLB exporter.
#ifndef HW_EXPORT_GLB_H
#define HW_EXPORT_GLB_H

#include <jansson.h>

#include "export/model_files.h"

typedef struct hw_glb {
    hw_model_files *files;
    hw_arena *arena;
    json_t *root;
    hw_text binary;
    hw_string_map shapes, meshes, materials, textures;
    hw_map folded, images;
} hw_glb;

// These two own `value` even when they fail, and take NULL for a lack of memory. The first adds to
// an array, which it makes when needed, and returns the index.
json_int_t hw_glb_append(hw_glb *glb, json_t *object, const char *key, json_t *value);
json_t *hw_glb_set(hw_glb *glb, json_t *object, const char *key, json_t *value);

// Returns the index of a new buffer view, whose `size` bytes are to be written at `*data`.
json_int_t hw_glb_add_view(hw_glb *glb, size_t size, char **data);

// Adds the images of the scene's visual geoms. It comes before the next call.
void hw_glb_add_images(hw_glb *glb, const hw_scene *scene);
// The index of the material that a geom is drawn with.
json_int_t hw_glb_material(hw_glb *glb, const hw_geom *geom);
// The index of a plain material that sets a hull apart from its neighbours.
json_int_t hw_glb_hull_material(hw_glb *glb, size_t hull);

#endif
