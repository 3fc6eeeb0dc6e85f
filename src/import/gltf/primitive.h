// The primitives of a glTF mesh, as triangles.
#ifndef HW_IMPORT_GLTF_PRIMITIVE_H
#define HW_IMPORT_GLTF_PRIMITIVE_H

#include "import/gltf/document.h"

// How a node deforms its mesh, before any animation.
typedef struct hw_gltf_pose {
    hw_gltf_object weighted; // The node or mesh whose "weights" apply to the morph targets.
    const hw_affine *joints; // From the mesh to the world, for each joint of the skin, or NULL.
    size_t joint_count;
} hw_gltf_pose;

// A part without its name and transform. Points and lines give a mesh without triangles.
hw_mesh_part hw_gltf_read_primitive(hw_gltf *gltf, hw_gltf_object primitive,
                                    const hw_gltf_pose *pose);

// What the accessors say, without reading them.
size_t hw_gltf_declared_triangles(hw_gltf *gltf, hw_gltf_object primitive);

#endif
