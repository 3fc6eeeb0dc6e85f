// What a ray finds at a hit: the normals there, and the material's values.
#ifndef HW_RENDER_SURFACE_H
#define HW_RENDER_SURFACE_H

#include "material/image.h"
#include "material/sampler.h"
#include "render/world.h"

typedef struct hw_textures {
    const hw_byte_tables *tables;
    hw_image_set images;
    hw_pixels *pixels; // For each image.
} hw_textures;

// Decodes the images that the world shows, shrunk to at most `max_side` pixels each way.
hw_textures hw_load_textures(hw_arena *out, const hw_world *world, size_t max_side);

typedef struct hw_surface {
    const hw_instance *instance;
    hw_hit hit;
    hw_vec3 position;
    hw_vec3 face_normal, normal; // Both are unit vectors on the ray's side.
    hw_vec3 edges[2];            // Of the triangle, from its first corner.
    const float *uvs[3];         // At its corners, or NULL.
    double opacity;
} hw_surface;

hw_surface hw_surface_at(const hw_textures *textures, hw_ray ray, hw_world_hit found);

typedef struct hw_finish {
    hw_vec3 color, emission;
    hw_vec3 normal; // With the normal map.
    double metallic, roughness, occlusion;
} hw_finish;

// `pixel_size` is a length at the surface, for drawing outlines.
hw_finish hw_finish_at(const hw_textures *textures, const hw_surface *surface, double pixel_size);

#endif
