// The values that a .mdl file gives to a material. The file is not compiled or run.
#ifndef HW_MATERIAL_MDL_FILE_H
#define HW_MATERIAL_MDL_FILE_H

#include "base/file.h"
#include "material/shader.h"

// Finds the material that `shader->id` names, and adds its parameters' defaults to the inputs that
// `shader` lacks. If it is a preset, `material Oak(*) = OmniPBR(diffuse_texture: ...)`, the shader
// becomes that call. Only literals are read. Images are named by `folder`, their name and `suffix`.
void hw_apply_mdl_file(hw_arena *out, hw_shader *shader, hw_bytes text, const char *folder,
                       const char *suffix);

#endif
