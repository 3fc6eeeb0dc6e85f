// The statements of an OBJ file, between parsing them and sorting them into parts.
#ifndef HW_IMPORT_OBJ_H
#define HW_IMPORT_OBJ_H

#include "base/arena.h"
#include "base/math.h"

// What a corner indexes, in the order of "v/vt/vn".
typedef enum hw_obj_kind { HW_OBJ_POSITION, HW_OBJ_UV, HW_OBJ_NORMAL, HW_OBJ_KINDS } hw_obj_kind;

// The index of a texture coordinate or normal that a corner lacks.
#define HW_OBJ_NONE UINT32_MAX

typedef enum hw_obj_label_kind {
    HW_OBJ_OBJECT,
    HW_OBJ_GROUP,
    HW_OBJ_MATERIAL,
    HW_OBJ_LIBRARY,
    HW_OBJ_LABEL_KINDS,
} hw_obj_label_kind;

// An "o", "g", "usemtl" or "mtllib" statement.
typedef struct hw_obj_label {
    hw_obj_label_kind kind;
    const char *name;
    size_t first_triangle; // The one that follows it.
} hw_obj_label;

typedef struct hw_obj {
    size_t counts[HW_OBJ_KINDS];
    hw_vec3 *positions;
    float *uvs, *normals;
    float *colors; // NULL, or RGBA as written for each position, and NaN where it has none.
    hw_triangle *triangles[HW_OBJ_KINDS]; // Of each kind that the file has.
    size_t triangle_count;
    HW_ARRAY(hw_obj_label) labels;
} hw_obj;

// Without `appearance`, only positions are read.
hw_obj hw_parse_obj(hw_task *task, hw_arena *out, const char *path, bool appearance);

#endif
