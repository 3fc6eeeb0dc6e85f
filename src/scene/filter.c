#include "scene/filter.h"

#include <stdlib.h>

static int compare_refs(hw_link_ref a, hw_link_ref b) {
    size_t first = a.entity != b.entity ? a.entity : a.link;
    size_t second = a.entity != b.entity ? b.entity : b.link;
    return (first > second) - (first < second);
}

static int compare_pairs(const void *first, const void *second) {
    const hw_link_pair *a = first, *b = second;
    int order = compare_refs(a->first, b->first);
    return order != 0 ? order : compare_refs(a->second, b->second);
}

static bool could_touch(const hw_scene *scene, hw_link_ref first, hw_link_ref second) {
    const hw_link *a = &scene->entities[first.entity].links[first.link];
    const hw_link *b = &scene->entities[second.entity].links[second.link];
    return a != b && a->collision_geom_count > 0 && b->collision_geom_count > 0 &&
           !(a->fixed && b->fixed);
}

hw_link_pairs hw_filtered_pairs(hw_arena *out, const hw_scene *scene) {
    hw_task *task = hw_arena_task(out);
    HW_ARRAY(hw_link_pair) pairs = {0};
    for (size_t index = 0; index < scene->filter_count; index++) {
        const hw_filter *filter = &scene->filters[index];
        HW_CHECK_LIMIT(task, max_instances,
                       (double)pairs.count + (double)filter->first.count * filter->second.count,
                       "filtered pairs of links");
        for (size_t i = 0; i < filter->first.count; i++) {
            for (size_t k = 0; k < filter->second.count; k++) {
                hw_link_ref a = filter->first.items[i], b = filter->second.items[k];
                if (could_touch(scene, a, b)) {
                    HW_PUSH(out, &pairs,
                            compare_refs(a, b) < 0 ? (hw_link_pair){a, b} : (hw_link_pair){b, a});
                }
            }
        }
    }
    if (pairs.count > 1) {
        qsort(pairs.items, pairs.count, sizeof *pairs.items, compare_pairs);
    }
    size_t count = 0;
    for (size_t i = 0; i < pairs.count; i++) {
        if (count == 0 || compare_pairs(&pairs.items[count - 1], &pairs.items[i]) != 0) {
            pairs.items[count++] = pairs.items[i];
        }
    }
    return (hw_link_pairs){pairs.items, count};
}
