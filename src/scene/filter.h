// Which links do not collide.
#ifndef HW_SCENE_FILTER_H
#define HW_SCENE_FILTER_H

#include "scene/scene.h"

typedef struct hw_link_pair {
    hw_link_ref first, second; // `first` comes earlier in the scene.
} hw_link_pair;

typedef struct hw_link_pairs {
    hw_link_pair *items;
    size_t count;
} hw_link_pairs;

// The scene's filters as sorted pairs, each once, of links that have colliders and are not both
// fixed. Joints and `self_collision` add none.
hw_link_pairs hw_filtered_pairs(hw_arena *out, const hw_scene *scene);

#endif
