// Pictures, made on the processor: no display or graphics card is needed.
#ifndef HULLWRIGHT_RENDER_H
#define HULLWRIGHT_RENDER_H

#include "material.h"
#include "scene.h"
#include "volume.h"

typedef enum hw_vis_mode {
    HW_VIS_VISUAL,
    HW_VIS_COLLISION, // A colour for each hull; tetrahedra or particles for a deformable body.
    HW_VIS_BOTH,      // Side by side, in a picture twice as wide.
} hw_vis_mode;

// A camera position or look-at point that is NaN is chosen to frame the scene.
typedef struct hw_render_options {
    hw_vis_mode vis_mode;
    int64_t width, height;
    int64_t samples;
    hw_vec3 camera_pos, camera_lookat;
    double camera_fov;
    double cutaway;
} hw_render_options;

// For collision geometry, build the scene first; until then a mesh is drawn as it was loaded.
// Under HW_VIS_VISUAL, an entity that was added with HW_VIS_COLLISION is drawn that way.
HW_API hw_status hw_render(hw_context *context, const hw_scene *scene, const hw_options *options,
                           hw_pixels **result);

// The results of single stages. These ignore `vis_mode`, and give each mesh its own colour.
HW_API hw_status hw_render_meshes(hw_context *context, const hw_mesh *meshes, size_t count,
                                  const hw_options *options, hw_pixels **result);
HW_API hw_status hw_render_tets(hw_context *context, const hw_tets *tets, const hw_options *options,
                                hw_pixels **result);
HW_API hw_status hw_render_particles(hw_context *context, const hw_particles *particles,
                                     const hw_options *options, hw_pixels **result);

HW_API hw_status hw_write_png(hw_context *context, const hw_pixels *pixels, const char *path);

#endif
