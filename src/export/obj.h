// Wavefront OBJ text.
#ifndef HW_EXPORT_OBJ_H
#define HW_EXPORT_OBJ_H

#include "base/stream.h"
#include "hullwright/scene.h"

// Start with `hw_obj_writer writer = {stream}`.
typedef struct hw_obj_writer {
    hw_stream *file;
    size_t vertex_count, uv_count, normal_count; // So far: indices run through the whole file.
} hw_obj_writer;

// Adds one object, with the normals and UVs of `attributes`. That and `material` may be NULL.
void hw_append_obj(hw_obj_writer *writer, const char *name, const hw_mesh *mesh,
                   const hw_attributes *attributes, const char *material);

#endif
