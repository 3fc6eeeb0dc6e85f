// Loading files into a scene, and processing their geometry.
#ifndef HULLWRIGHT_MODEL_H
#define HULLWRIGHT_MODEL_H

#include "base.h"

typedef struct hw_morph_options {
    bool visualization;
} hw_morph_options;

typedef struct hw_collision_options {
    hw_switch convexify;
} hw_collision_options;

#endif
