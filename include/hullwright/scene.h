// The scene model: entities, links, joints and geoms.
#ifndef HULLWRIGHT_SCENE_H
#define HULLWRIGHT_SCENE_H

#include "base.h"

typedef struct hw_scene hw_scene;

#endif
