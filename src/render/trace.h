// From a world and a camera to pixels.
#ifndef HW_RENDER_TRACE_H
#define HW_RENDER_TRACE_H

#include "render/camera.h"

// Draws into the columns of `picture` from `left`, as many as the camera has.
void hw_trace_view(hw_task *task, const hw_world *world, const hw_camera *camera, size_t samples,
                   hw_pixels picture, size_t left);

#endif
