// Which links do not collide.
#ifndef HW_SCENE_FILTER_H
#define HW_SCENE_FILTER_H

#include "base/map.h"
#include "scene/scene.h"

typedef struct hw_link_pair {
    hw_link_ref first, second; // `first` comes earlier in the scene.
} hw_link_pair;

typedef struct hw_link_pairs {
    hw_link_pair *items;
    size_t count;
} hw_link_pairs;

// Links that every filter treats alike. Each link is in one group.
typedef struct hw_link_group {
    HW_ARRAY(hw_link_ref) links; // Those that have colliders.
    HW_ARRAY(size_t) named;      // The groups that its filters name.
    const hw_filter *inverted;   // One of its inverted filters, or NULL.
    size_t inverted_count;
} hw_link_group;

// The scene's filters, in a form that does not grow with the square of the number of links.
typedef struct hw_link_groups {
    const hw_scene *scene;
    HW_ARRAY(hw_link_group) list;
    size_t **of_link;  // By entity, then link.
    hw_map mentions;   // By pair of groups.
    double most_pairs; // No more pairs of links than this are filtered.
} hw_link_groups;

// Past this many pairs of links, a file that lists them all is too large to use.
#define HW_MAX_LISTED_PAIRS 1000000

hw_link_groups hw_group_links(hw_arena *out, const hw_scene *scene);

// Whether the filters of `group` keep it from `other`, which has links. Those of `other` may too.
bool hw_group_avoids(const hw_link_groups *groups, size_t group, size_t other);

// Whether a filter parts two links that have colliders and are not both fixed. Joints and
// `self_collision` do not count.
bool hw_is_filtered(const hw_link_groups *groups, hw_link_ref a, hw_link_ref b);

// All such pairs, sorted. There are up to `most_pairs`.
hw_link_pairs hw_filtered_pairs(hw_arena *out, const hw_link_groups *groups);

#endif
