// The materials of an OBJ file.
#ifndef HW_IMPORT_MTL_H
#define HW_IMPORT_MTL_H

#include "import/readers.h"

typedef struct hw_mtl_library hw_mtl_library;

// The library lives in `scratch`, and the materials that it gives out in the reader's arena.
hw_mtl_library *hw_mtl_begin(hw_mesh_reader *reader, hw_arena *scratch);

// Takes the text after "mtllib": one file name, or several. A missing file warns.
void hw_mtl_load(hw_mtl_library *library, const char *files);

// The material that "usemtl" names, or NULL. Only those asked for are read, with their textures.
const hw_material *hw_mtl_find(hw_mtl_library *library, const char *name);

#endif
