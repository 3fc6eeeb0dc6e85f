// What the readers of mesh files share.
#ifndef HW_IMPORT_READERS_H
#define HW_IMPORT_READERS_H

#include "hullwright/material.h"
#include "import/mesh_file.h"

typedef struct hw_mesh_reader {
    hw_task *task;
    hw_arena *out;
    const char *path;
    bool appearance; // Without it, names, attributes and materials may be left out.
    hw_file_up up;
    HW_ARRAY(hw_mesh_part) parts;
    HW_ARRAY(const char *) companions;
} hw_mesh_reader;

void hw_read_obj(hw_mesh_reader *reader);
void hw_read_stl(hw_mesh_reader *reader);
void hw_read_gltf(hw_mesh_reader *reader);
void hw_read_with_assimp(hw_mesh_reader *reader);

// The mesh has indices in range. A part without triangles is dropped, and the name may be NULL.
void hw_add_part(hw_mesh_reader *reader, hw_mesh_part part);

void hw_add_companion(hw_mesh_reader *reader, const char *path);

// NULL when there are none.
const hw_attributes *hw_keep_attributes(hw_arena *out, hw_attributes attributes);

// Converts `count` sRGB colours with alpha in place. They run to 1, or else to 255. NaN stands for
// no colour, which is white among others.
hw_attribute hw_linear_colors(float *colors, size_t count);

// Like hw_find_file, but a path from another machine is also looked for by its last few
// names, and then by fewer.
const char *hw_locate_file(hw_arena *out, const char *folder, const char *reference);
// The image in such a file. NULL, after a warning, if it is missing or is no image.
const hw_image *hw_locate_image(hw_arena *out, const char *folder, const char *reference);

// Turns "%20" into a space, and so on.
char *hw_decode_uri(hw_arena *out, const char *uri);

// From the specular exponent of a Phong material.
double hw_roughness_from_shininess(double shininess);

#endif
