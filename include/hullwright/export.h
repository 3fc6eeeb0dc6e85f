// Writing a scene for a simulator.
#ifndef HULLWRIGHT_EXPORT_H
#define HULLWRIGHT_EXPORT_H

#include "base.h"
#include "scene.h"

typedef struct hw_output_options {
    bool scene_xml;
    double timestep; // Seconds. NaN is MuJoCo's default, or the scene's own if that is smaller.
    bool absolute_controls;
    bool obj_meshes;
    bool flex_full_dofs;
} hw_output_options;

// Writes a built scene in the format of the extension: .xml (MJCF), .urdf, .usda, .usdz, .glb or
// .obj. Meshes and textures go in a folder beside the file. After a failure nothing is left.
HW_API hw_status hw_scene_export(hw_context *context, const hw_scene *scene, const char *path,
                                 const hw_options *options);

// Fails unless hw_scene_export knows the extension, so that a caller finds out before slow work.
HW_API hw_status hw_check_export_path(hw_context *context, const char *path);

#endif
