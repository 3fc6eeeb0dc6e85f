// A URDF robot as an entity. docs/urdf.md describes how it is read.
#ifndef HW_IMPORT_URDF_H
#define HW_IMPORT_URDF_H

#include "base/file.h"
#include "base/map.h"
#include "hullwright/options.h"
#include "import/mesh_file.h"

// Appends one entity to `scene`, whose arena is `out`. Morph options are left to the caller.
void hw_import_urdf(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                    const hw_options *options);

// A file that the robot names, as a mesh or as a texture.
typedef struct hw_urdf_file {
    const char *reference; // As written.
    const char *path;      // NULL if it is missing.
    hw_mesh_file meshes;
    const hw_mesh_part *solids; // The same triangles, as they collide.
    size_t solid_count;
    const struct hw_image *image;
} hw_urdf_file;

// The entity's `source`: what it takes to write the robot back with new colliders.
typedef struct hw_urdf_source {
    hw_bytes text;
    hw_string_map files; // From a reference to its hw_urdf_file.
    // From a collision geom's name to the place of its element among its link's, from 0.
    hw_string_map collisions;
} hw_urdf_source;

// The file that a reference in a URDF of `folder` means, or NULL. Each entry of `asset_map` is
// "PREFIX=DIR".
const char *hw_find_urdf_file(hw_arena *out, const char *folder, const char *reference,
                              hw_string_list asset_map);

#endif
