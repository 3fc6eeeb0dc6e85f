// What the readers of mesh files share.
#ifndef HW_IMPORT_READERS_H
#define HW_IMPORT_READERS_H

#include "import/mesh_file.h"

typedef struct hw_mesh_reader {
    hw_task *task;
    hw_arena *out;
    const char *path;
    bool appearance; // Without it, names, attributes and materials may be left out.
    hw_file_up up;
    HW_ARRAY(hw_mesh_part) parts;
} hw_mesh_reader;

void hw_read_obj(hw_mesh_reader *reader);
void hw_read_stl(hw_mesh_reader *reader);

// The mesh has indices in range. A part without triangles is dropped, and the name may be NULL.
void hw_add_part(hw_mesh_reader *reader, hw_mesh_part part);

#endif
