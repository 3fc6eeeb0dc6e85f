// Pictures of a scene.
#ifndef HULLWRIGHT_RENDER_H
#define HULLWRIGHT_RENDER_H

#include "base.h"

typedef struct hw_render_options {
    double camera_fov;
} hw_render_options;

#endif
