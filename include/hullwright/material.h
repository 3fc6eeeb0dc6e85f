// Materials and textures.
#ifndef HULLWRIGHT_MATERIAL_H
#define HULLWRIGHT_MATERIAL_H

#include "base.h"

typedef struct hw_material_options {
    bool bake;
} hw_material_options;

#endif
