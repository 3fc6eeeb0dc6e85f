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

static const hw_link *link_at(const hw_scene *scene, hw_link_ref ref) {
    return &scene->entities[ref.entity].links[ref.link];
}

// Grouping

// A mention counts the inverted filters that allow a pair of groups, or else is this.
#define FORBIDDEN SIZE_MAX

typedef HW_ARRAY(size_t) index_list;

typedef struct group_note {
    size_t pass;  // The last over a set of links that met the group.
    size_t split; // Where that pass moves its links to.
} group_note;

typedef struct grouper {
    hw_arena *out;
    hw_link_groups groups;
    HW_ARRAY(group_note) notes;
    size_t pass;
} grouper;

static void split_off(grouper *g, hw_link_ref ref) {
    size_t *group = &g->groups.of_link[ref.entity][ref.link];
    if (g->notes.items[*group].pass != g->pass) {
        g->notes.items[*group] = (group_note){g->pass, g->notes.count};
        group_note fresh = g->notes.items[*group];
        HW_PUSH(g->out, &g->notes, fresh);
    }
    *group = g->notes.items[*group].split;
}

static void split_by_set(grouper *g, hw_link_set set) {
    g->pass++;
    for (size_t i = 0; i < set.count; i++) {
        split_off(g, set.items[i]);
    }
}

static void split_by_file(grouper *g, const hw_filter *filter) {
    g->pass++;
    for (size_t e = filter->first_entity; e - filter->first_entity < filter->entity_count; e++) {
        for (size_t i = 0; i < g->groups.scene->entities[e].link_count; i++) {
            split_off(g, (hw_link_ref){e, i});
        }
    }
}

// Numbers the groups that splitting has left, in the order of the scene, and lists their links.
static void gather_groups(grouper *g) {
    hw_link_groups *groups = &g->groups;
    g->pass++;
    for (size_t e = 0; e < groups->scene->entity_count; e++) {
        for (size_t i = 0; i < groups->scene->entities[e].link_count; i++) {
            group_note *note = &g->notes.items[groups->of_link[e][i]];
            if (note->pass != g->pass) {
                *note = (group_note){g->pass, groups->list.count};
                HW_PUSH(g->out, &groups->list, (hw_link_group){0});
            }
            groups->of_link[e][i] = note->split;
            if (groups->scene->entities[e].links[i].collision_geom_count > 0) {
                hw_link_group *group = &groups->list.items[note->split];
                HW_PUSH(g->out, &group->links, (hw_link_ref){e, i});
            }
        }
    }
}

static void list_groups_of(grouper *g, hw_link_set set, index_list *list) {
    g->pass++;
    list->count = 0;
    for (size_t i = 0; i < set.count; i++) {
        size_t group = g->groups.of_link[set.items[i].entity][set.items[i].link];
        if (g->notes.items[group].pass != g->pass && g->groups.list.items[group].links.count > 0) {
            g->notes.items[group].pass = g->pass;
            HW_PUSH(g->out, list, group);
        }
    }
}

static uint64_t pair_key(const hw_link_groups *groups, size_t group, size_t other) {
    return (uint64_t)group * groups->list.count + other;
}

static void mention(grouper *g, const hw_filter *filter, size_t index, const index_list *others) {
    hw_link_groups *groups = &g->groups;
    hw_link_group *group = &groups->list.items[index];
    HW_CHECK_LIMIT(hw_arena_task(g->out), max_instances, groups->mentions.count + others->count,
                   "pairs of collision groups");
    group->inverted = filter->inverted ? filter : group->inverted;
    group->inverted_count += filter->inverted;
    for (size_t i = 0; i < others->count; i++) {
        bool added;
        hw_map_value *count = hw_map_insert(g->out, &groups->mentions,
                                            pair_key(groups, index, others->items[i]), &added);
        count->index = filter->inverted && count->index != FORBIDDEN ? count->index + 1 : FORBIDDEN;
        if (added) {
            HW_PUSH(g->out, &group->named, others->items[i]);
        }
    }
}

hw_link_groups hw_group_links(hw_arena *out, const hw_scene *scene) {
    grouper g = {out, {scene, .of_link = HW_ALLOC(out, size_t *, scene->entity_count)}};
    double link_count = 0;
    for (size_t e = 0; e < scene->entity_count; e++) {
        g.groups.of_link[e] = HW_ALLOC_ZERO(out, size_t, scene->entities[e].link_count);
        link_count += (double)scene->entities[e].link_count;
    }
    HW_PUSH(out, &g.notes, (group_note){0});
    size_t last_file = HW_NONE;
    for (size_t i = 0; i < scene->filter_count; i++) {
        const hw_filter *filter = &scene->filters[i];
        split_by_set(&g, filter->first);
        split_by_set(&g, filter->second);
        if (filter->inverted && filter->first_entity != last_file) {
            last_file = filter->first_entity;
            split_by_file(&g, filter);
        }
        g.groups.most_pairs += (double)filter->first.count *
                               (filter->inverted ? link_count : (double)filter->second.count);
    }
    gather_groups(&g);
    index_list firsts = {0}, seconds = {0};
    for (size_t i = 0; i < scene->filter_count; i++) {
        list_groups_of(&g, scene->filters[i].first, &firsts);
        list_groups_of(&g, scene->filters[i].second, &seconds);
        for (size_t k = 0; k < firsts.count; k++) {
            mention(&g, &scene->filters[i], firsts.items[k], &seconds);
        }
    }
    return g.groups;
}

// Queries

bool hw_group_avoids(const hw_link_groups *groups, size_t group, size_t other) {
    const hw_link_group *own = &groups->list.items[group];
    const hw_map_value *found = hw_map_find(&groups->mentions, pair_key(groups, group, other));
    size_t count = found ? found->index : 0;
    size_t entity = groups->list.items[other].links.items->entity;
    return count == FORBIDDEN ||
           (count < own->inverted_count &&
            entity - own->inverted->first_entity < own->inverted->entity_count);
}

static bool could_touch(const hw_link *a, const hw_link *b) {
    return a != b && a->collision_geom_count > 0 && b->collision_geom_count > 0 &&
           !(a->fixed && b->fixed);
}

bool hw_is_filtered(const hw_link_groups *groups, hw_link_ref a, hw_link_ref b) {
    size_t first = groups->of_link[a.entity][a.link], second = groups->of_link[b.entity][b.link];
    return could_touch(link_at(groups->scene, a), link_at(groups->scene, b)) &&
           (hw_group_avoids(groups, first, second) || hw_group_avoids(groups, second, first));
}

typedef HW_ARRAY(hw_link_pair) pair_list;

static void add_pairs(hw_arena *out, const hw_scene *scene, const hw_link_group *first,
                      const hw_link_group *second, pair_list *pairs) {
    for (size_t i = 0; i < first->links.count; i++) {
        for (size_t k = 0; k < second->links.count; k++) {
            hw_link_ref a = first->links.items[i], b = second->links.items[k];
            if (could_touch(link_at(scene, a), link_at(scene, b))) {
                HW_PUSH(out, pairs,
                        compare_refs(a, b) < 0 ? (hw_link_pair){a, b} : (hw_link_pair){b, a});
            }
        }
    }
}

hw_link_pairs hw_filtered_pairs(hw_arena *out, const hw_link_groups *groups) {
    pair_list pairs = {0};
    const hw_link_group *list = groups->list.items;
    for (size_t i = 0; i < groups->list.count; i++) {
        size_t candidates = list[i].inverted ? groups->list.count : list[i].named.count;
        for (size_t k = 0; k < candidates; k++) {
            size_t other = list[i].inverted ? k : list[i].named.items[k];
            if (list[other].links.count > 0 && hw_group_avoids(groups, i, other)) {
                add_pairs(out, groups->scene, &list[i], &list[other], &pairs);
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
