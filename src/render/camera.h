// The camera, and how it frames a scene by itself.
#ifndef HW_RENDER_CAMERA_H
#define HW_RENDER_CAMERA_H

#include "render/world.h"

typedef struct hw_camera {
    hw_vec3 position, right, up, forward;
    size_t width, height;
    double pixel_size; // At a depth of 1.
    double floor;      // The height of the lowest point of the scene.
    double extent;     // The diagonal of what is framed.
} hw_camera;

// One camera for all the worlds, which are finished, so that their pictures line up.
hw_camera hw_place_camera(const hw_world *worlds, size_t count, const hw_render_options *options);

// Through a point of the picture, in pixels from its top left corner. Its t is the depth.
static inline hw_ray hw_camera_ray(const hw_camera *camera, double x, double y) {
    double across = (x - 0.5 * (double)camera->width) * camera->pixel_size;
    double above = (0.5 * (double)camera->height - y) * camera->pixel_size;
    hw_vec3 offset = hw_add_scaled(hw_scale(camera->right, across), camera->up, above);
    return (hw_ray){camera->position, hw_add(camera->forward, offset), 0, INFINITY};
}

#endif
