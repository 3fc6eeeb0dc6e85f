// Collision filters: as pairs, which every reader knows, or as groups where the pairs are too many.
#include "export/usd/usd.h"
#include "scene/filter.h"

typedef struct planned_group {
    hw_name_list members;
    bool inverted;
} planned_group;

static void write_group(hw_usd_export *usd, const hw_planned_prim *prim) {
    const planned_group *group = prim->subject;
    hw_begin_planned(usd, prim, "PhysicsCollisionGroup", "");
    hw_usd_write_relationship(&usd->writer, "collection:colliders:includes", 0,
                              (hw_string_list){group->members.items, group->members.count});
    if (prim->related.count > 0) {
        hw_usd_write_relationship(&usd->writer, "physics:filteredGroups", 0,
                                  (hw_string_list){prim->related.items, prim->related.count});
    }
    if (group->inverted) {
        hw_put_real(usd, "bool", "physics:invertFilteredGroups", true);
    }
}

static hw_planned_prim *plan_group(hw_usd_export *usd, const hw_link_group *group,
                                   const hw_planned_entity *entities) {
    planned_group *planned = HW_NEW(usd->arena, planned_group);
    planned->inverted = group->inverted != NULL;
    for (size_t i = 0; i < group->links.count; i++) {
        hw_link_ref ref = group->links.items[i];
        const hw_planned_prim *link = entities[ref.entity].links[ref.link];
        HW_PUSH(usd->arena, &planned->members,
                link->colliders ? link->colliders->path : link->path);
    }
    return hw_plan_prim(usd, hw_plan_group(usd, usd->default_prim, "CollisionGroups"), "group",
                        write_group, planned);
}

static void plan_groups(hw_usd_export *usd, const hw_link_groups *groups,
                        const hw_planned_entity *entities) {
    const hw_link_group *list = groups->list.items;
    hw_planned_prim **prims = HW_ALLOC(usd->arena, hw_planned_prim *, groups->list.count);
    for (size_t i = 0; i < groups->list.count; i++) {
        prims[i] = list[i].links.count > 0 ? plan_group(usd, &list[i], entities) : NULL;
    }
    for (size_t i = 0; i < groups->list.count; i++) {
        // An inverted group lists what it collides with, which includes all of other files.
        bool inverted = list[i].inverted != NULL;
        bool tries_all = inverted && list[i].inverted->entity_count < groups->scene->entity_count;
        for (size_t k = 0; k < (tries_all ? groups->list.count : list[i].named.count); k++) {
            size_t other = tries_all ? k : list[i].named.items[k];
            if (prims[other] && hw_group_avoids(groups, i, other) != inverted) {
                HW_PUSH(usd->arena, &prims[i]->related, prims[other]->path);
            }
        }
    }
}

void hw_plan_filters(hw_usd_export *usd, const hw_scene *scene, const hw_planned_entity *entities) {
    hw_link_groups groups = hw_group_links(usd->arena, scene);
    if (groups.most_pairs > HW_MAX_LISTED_PAIRS) {
        plan_groups(usd, &groups, entities);
        return;
    }
    hw_link_pairs pairs = hw_filtered_pairs(usd->arena, &groups);
    for (size_t i = 0; i < pairs.count; i++) {
        hw_link_ref a = pairs.items[i].first, b = pairs.items[i].second;
        HW_PUSH(usd->arena, &entities[a.entity].links[a.link]->related,
                entities[b.entity].links[b.link]->path);
    }
}
