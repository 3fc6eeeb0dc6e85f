// Processing a scene's entities.
#ifndef HW_PIPELINE_BUILD_H
#define HW_PIPELINE_BUILD_H

#include "scene/scene.h"

// Builds those that are not yet `built`, with results in `out`. It changes them only once nothing
// can fail.
void hw_build_entities(hw_task *task, hw_arena *out, hw_entity *entities, size_t count);

// Takes away an entity's collision geoms, and keeps what they weigh as its authored mass.
void hw_drop_colliders(hw_task *task, hw_entity *entity);

#endif
