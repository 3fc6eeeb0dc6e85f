// Primitives as triangles, and their exact mass properties.
#ifndef HW_SCENE_PRIMITIVE_H
#define HW_SCENE_PRIMITIVE_H

#include "scene/scene.h"

typedef struct hw_tessellation {
    hw_mesh mesh;             // Closed, convex and welded, except that a plane is two triangles.
    hw_attributes attributes; // Normals and UVs.
} hw_tessellation;

// `size` is that of hw_geom. A round shape strays from its true surface by under 1% of its radius.
hw_tessellation hw_tessellate(hw_arena *out, hw_geom_type type, hw_vec3 size);
size_t hw_primitive_triangle_count(hw_geom_type type);

// At density 1, in the geom's frame. A plane has no mass.
hw_inertial hw_primitive_solid(hw_geom_type type, hw_vec3 size);

#endif
