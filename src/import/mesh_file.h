// Mesh files: OBJ, STL, glTF and GLB, and DAE, PLY and FBX. The extension gives the format.
// Errors and warnings name the file.
#ifndef HW_IMPORT_MESH_FILE_H
#define HW_IMPORT_MESH_FILE_H

#include "scene/scene.h"

// Triangles of one material, in one place.
typedef struct hw_mesh_part {
    const char *name;    // Of its object, group or node, or else of the file. Not unique.
    const hw_mesh *mesh; // Instances hold the same pointer. Every vertex is finite, and is used.
    const hw_attributes *attributes;    // Or NULL.
    const struct hw_material *material; // Or NULL.
    // To the file's frame, and to metres where the file states its units. It may mirror and shear.
    hw_affine transform;
} hw_mesh_part;

typedef enum hw_file_up {
    HW_FILE_UP_UNSTATED, // OBJ, STL and PLY.
    HW_FILE_UP_X,
    HW_FILE_UP_Y,
    HW_FILE_UP_Z,
} hw_file_up;

typedef struct hw_mesh_file {
    const hw_mesh_part *parts; // At least one.
    size_t part_count;
    hw_file_up up;             // No part has been turned for it.
    hw_string_list companions; // Other files that were read, but for images: .mtl and .bin.
} hw_mesh_file;

bool hw_is_mesh_file(const char *path);

hw_mesh_file hw_read_mesh_file(hw_task *task, hw_arena *out, const char *path);

// All of the file as one mesh in the file's frame, which has passed hw_check_mesh. It is quicker
// than reading the parts, since it skips how they look. Vertices may repeat.
hw_mesh hw_read_mesh(hw_task *task, hw_arena *out, const char *path);

// The parts as one mesh, moved by `placement` after their own transforms.
hw_mesh hw_merge_mesh_parts(hw_arena *out, const hw_mesh_part *parts, size_t count,
                            hw_affine placement);

// The rotation that stands a file upright in a Z-up world.
hw_quat hw_up_rotation(hw_file_up up);

// A part as a geom, moved by `placement` after its own transform. A geom cannot shear, so a part
// that does gets a mesh of its own.
hw_geom hw_part_geom(hw_arena *out, const hw_mesh_part *part, hw_affine placement);

#endif
