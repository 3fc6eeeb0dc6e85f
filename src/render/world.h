// What a picture shows: instances of shapes, and the rays that find them.
#ifndef HW_RENDER_WORLD_H
#define HW_RENDER_WORLD_H

#include "base/map.h"
#include "geometry/bvh.h"
#include "hullwright/render.h"

// Triangles, or else spheres about the mesh's vertices.
typedef struct hw_shape {
    hw_mesh mesh;
    double radius;
    hw_bvh bvh;
} hw_shape;

typedef struct hw_instance {
    hw_shape *shape;
    hw_affine to_world, from_world;
    const hw_attributes *attributes; // Or NULL.
    const hw_material *material;
    bool outlined;  // Its triangles' edges are drawn.
    bool is_static; // It may be a floor, which framing leaves out.
} hw_instance;

typedef struct hw_world {
    hw_arena *arena;
    HW_ARRAY(hw_shape *) shapes;
    HW_ARRAY(hw_instance) instances;
    hw_map shapes_by_mesh;
    hw_bvh bvh; // Over the instances.
} hw_world;

// Start with `hw_world world = {.arena = arena}`, add to it, and finish it. `mesh` is borrowed, and
// instances of one mesh share its tree. The result holds until the next addition.
hw_instance *hw_world_add(hw_world *world, const hw_mesh *mesh, hw_affine to_world,
                          const hw_material *material);
void hw_world_finish(hw_world *world);

hw_box hw_instance_bounds(const hw_instance *instance);

typedef struct hw_world_hit {
    const hw_instance *instance; // NULL for a miss.
    hw_hit hit;                  // For spheres, `triangle` is the vertex.
} hw_world_hit;

hw_world_hit hw_world_cast(const hw_world *world, hw_ray ray);
// What is mostly transparent casts no shadow.
bool hw_world_blocked(const hw_world *world, hw_ray ray);

#endif
