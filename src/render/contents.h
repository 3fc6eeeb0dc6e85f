// Filling a world with what a scene or a single stage holds.
#ifndef HW_RENDER_CONTENTS_H
#define HW_RENDER_CONTENTS_H

#include "render/world.h"

// `mode` is visual or collision.
void hw_show_scene(hw_world *world, const hw_scene *scene, hw_vis_mode mode,
                   const hw_render_options *options);

// Each call takes the next colour.
hw_instance *hw_show_colored(hw_world *world, const hw_mesh *mesh, hw_affine to_world);

// Both are cut away on the side that faces the camera.
void hw_show_tets(hw_world *world, const hw_tets *tets, hw_pose pose,
                  const hw_render_options *options);
void hw_show_particles(hw_world *world, const hw_particles *particles, hw_pose pose,
                       const hw_render_options *options);

#endif
