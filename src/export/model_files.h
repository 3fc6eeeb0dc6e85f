// What the MJCF, URDF and USD exporters share: the folder of meshes and images beside a model, and
// the report of what a format cannot say.
#ifndef HW_EXPORT_MODEL_FILES_H
#define HW_EXPORT_MODEL_FILES_H

#include "base/file.h"
#include "base/stream.h"
#include "export/values.h"
#include "hullwright/material.h"
#include "scene/primitive.h"
#include "usd/writer.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them.
#define HW_EACH_LINK(entity, link, scene)                                                          \
    for (const hw_entity *entity = (scene)->entities;                                              \
         entity != NULL && entity < (scene)->entities + (scene)->entity_count; entity++)           \
        for (const hw_link *link = entity->links; link < entity->links + entity->link_count; link++)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct hw_model_files {
    hw_task *task;
    hw_arena *arena;
    hw_outputs *outputs;
    const char *path;   // Of the model.
    const char *stem;   // Its name, fit for a file's.
    const char *folder; // Of its assets, relative to it. No other model's is the same.
    hw_stream model;    // Written after its assets.
    bool packed;        // Assets gather in `package`, and do not go to disk.
    HW_ARRAY(hw_usd_package_file) package;
    hw_string_map names, meshes, drawn, primitives, compromise_index;
    hw_map drawn_by_hash, images, looks, decompositions;
    HW_ARRAY(struct hw_compromise) compromises;
} hw_model_files;

// Fails unless the scene is built. Everything that the calls below return lives in `arena`.
hw_model_files *hw_begin_model(hw_arena *arena, const hw_scene *scene, const char *path,
                               hw_outputs *outputs);
// Ends the model's own file, and warns of the compromises.
void hw_end_model(hw_model_files *files);

// Records that `subject` suffers from `what`, a string literal. Each kind becomes one warning.
void hw_note_compromise(hw_model_files *files, const char *subject, const char *what);

// For a format that cannot damp a link's own motion.
void hw_note_lost_damping(hw_model_files *files, const hw_scene *scene);

// Assets are known by their path from the model.
const char *hw_new_asset_path(hw_model_files *files, const char *name, const char *extension);
hw_stream hw_asset_stream(const hw_model_files *files, hw_arena *arena, const char *asset_path);
void hw_add_asset(hw_model_files *files, const char *asset_path, hw_bytes bytes);

// Writes the images, which may repeat, in parallel. hw_image_asset then gives NULL for a damaged
// one.
void hw_add_images(hw_model_files *files, const hw_image *const *images, size_t count,
                   bool allow_jpeg);
const char *hw_image_asset(const hw_model_files *files, const hw_image *image);

// All that MJCF and URDF keep of a material.
typedef struct hw_plain_look {
    double rgba[4];    // For display, and white under an image.
    const char *image; // An asset, or NULL.
    hw_uv_transform uv_transform;
} hw_plain_look;

// Writes the images that hw_geom_look names.
void hw_add_look_images(hw_model_files *files, const hw_scene *scene, bool allow_jpeg);
hw_plain_look hw_geom_look(hw_model_files *files, const hw_geom *geom);

// Meshes in a geom's frame, once they are multiplied by `scale`.
typedef struct hw_pieces {
    const hw_mesh *meshes;
    size_t count;
    const hw_attributes *attributes; // Of a single mesh, or NULL.
    hw_vec3 scale;
} hw_pieces;

// Geoms of the same shape give the same pointers, primitives included.
hw_pieces hw_drawn_pieces(hw_model_files *files, const hw_geom *geom);
// Convex, but for a concave collider that hw_decompose_surfaces has not replaced.
hw_pieces hw_colliding_pieces(hw_model_files *files, const hw_geom *geom);

// For a format whose simulators take the hull of every mesh.
void hw_decompose_surfaces(hw_model_files *files, const hw_scene *scene);

typedef enum hw_mesh_encoding {
    HW_ENCODE_STL,
    HW_ENCODE_MSH, // MuJoCo's binary format, which has normals and UVs.
    HW_ENCODE_OBJ,
} hw_mesh_encoding;

// Writes a piece unless it was written before. A mirror goes into the file, since few readers take
// one, so the absolute value of the scale is left to apply. `look` may be NULL. It moves the UVs,
// and with `with_material` an OBJ gets it as an MTL file.
const char *hw_mesh_asset(hw_model_files *files, const char *name, hw_pieces pieces, size_t index,
                          hw_mesh_encoding encoding, const hw_plain_look *look, bool with_material);

// The box that stands for a plane where a format has none: as wide as it is drawn, and below it.
hw_geom hw_plane_as_box(const hw_geom *plane, double least_half_width);

#endif
