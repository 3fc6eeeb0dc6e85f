// Finding what will hurt in a simulator.
#ifndef HW_SCENE_CHECK_H
#define HW_SCENE_CHECK_H

#include "scene/scene.h"

// Warns of an impossible or implausible inertia, a moving link without mass or collider, joint
// frames that disagree with the links' poses, and a start outside the limits. Call it before
// building.
void hw_check_entity(hw_task *task, const hw_entity *entity);

#endif
