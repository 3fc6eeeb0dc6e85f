// How a USD stage becomes entities.
#ifndef HULLWRIGHT_USD_PHYSICS_H
#define HULLWRIGHT_USD_PHYSICS_H

#include "base.h"

typedef struct hw_physics_options {
    const char *prim_path;
} hw_physics_options;

#endif
