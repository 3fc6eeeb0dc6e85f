// Collision groups and filtered pairs, as sets of links.
#include "import/usd/collection.h"
#include "import/usd/importer.h"

typedef HW_ARRAY(size_t) index_list;

typedef struct group {
    const hw_usd_prim *prim;
    size_t merged_into; // The first group of the same mergeGroupName, or itself.
    index_list shapes;  // Of all that are merged into it.
    index_list filtered;
    bool inverted;
    hw_link_set links; // Once a filter needs them.
} group;

typedef struct resolver {
    hw_usd_importer *importer;
    hw_arena *scratch;
    hw_scene *scene;
    size_t *seen_in;      // For each shape, the last set that it was counted in.
    size_t *shape_counts; // For each body. Zero between uses.
    size_t set_count, total_links;
    size_t first_entity; // Of this stage, in the scene.
    HW_ARRAY(group) groups;
    hw_map group_of_prim;
} resolver;

// With `only`, takes just the shapes of that body.
static void add_shapes_of(const resolver *r, const hw_usd_prim *prim, size_t only,
                          index_list *shapes) {
    const hw_usd_importer *importer = r->importer;
    for (size_t i = hw_usd_noted(importer->notes[prim->index].shape); i != HW_NONE;
         i = importer->shapes.items[i].previous_use) {
        const hw_usd_shape_use *shape = &importer->shapes.items[i];
        if (shape->collides && (only == HW_NONE || importer->bodies.items[shape->body].prim ==
                                                       importer->bodies.items[only].prim)) {
            HW_PUSH(r->scratch, shapes, i);
        }
    }
}

// A rigid body stands for its own colliders, and not for those of bodies that are nested in it.
static void add_shapes_under(const resolver *r, const hw_usd_prim *top, index_list *shapes) {
    size_t body = hw_usd_noted(r->importer->notes[top->index].body);
    for (const hw_usd_prim *prim = top; prim; prim = hw_usd_next(prim, top)) {
        add_shapes_of(r, prim, body, shapes);
    }
}

static void add_members(const resolver *r, const hw_usd_prim *prim, index_list *shapes) {
    const char *path =
        hw_format(r->scratch, "%s.collection:colliders", hw_usd_path(r->importer, prim));
    const hw_usd_collection *collection =
        hw_usd_read_collection(r->scratch, r->importer->stage, path);
    for (size_t i = 0; i < collection->included.count; i++) {
        const hw_usd_prim *top = collection->included.items[i];
        for (const hw_usd_prim *at = top; at; at = hw_usd_next(at, top)) {
            if (r->importer->notes[at->index].shape && hw_usd_collection_has(collection, at)) {
                add_shapes_of(r, at, HW_NONE, shapes);
            }
        }
    }
}

// The links that have any of these shapes or, with `only_whole`, that have no others.
static hw_link_set links_of(resolver *r, const hw_usd_prim *source, const index_list *shapes,
                            bool only_whole) {
    const hw_usd_importer *importer = r->importer;
    index_list bodies = {0};
    r->set_count++;
    for (size_t i = 0; i < shapes->count; i++) {
        size_t shape = shapes->items[i], body = importer->shapes.items[shape].body;
        if (r->seen_in[shape] != r->set_count && r->shape_counts[body]++ == 0) {
            HW_PUSH(r->scratch, &bodies, body);
        }
        r->seen_in[shape] = r->set_count;
    }
    r->total_links += bodies.count;
    HW_CHECK_LIMIT(importer->task, max_instances, r->total_links, "links in collision filters");
    hw_link_ref *links = HW_ALLOC(importer->out, hw_link_ref, bodies.count);
    size_t count = 0;
    for (size_t i = 0; i < bodies.count; i++) {
        const hw_usd_body *body = &importer->bodies.items[bodies.items[i]];
        bool is_whole = r->shape_counts[bodies.items[i]] >= body->link.collision_geom_count;
        if (!is_whole) {
            hw_warn(importer->task,
                    "%s: the filter names only some colliders of %s, and applies to all of them",
                    hw_usd_path(importer, source), body->link.name);
        }
        r->shape_counts[bodies.items[i]] = 0;
        if (is_whole || !only_whole) {
            links[count++] = body->ref;
        }
    }
    return (hw_link_set){links, count};
}

static void add_filter(const resolver *r, hw_link_set first, hw_link_set second) {
    if (first.count > 0 && second.count > 0) {
        hw_append_filter(r->importer->out, r->scene, (hw_filter){first, second});
    }
}

static void read_filtered_pairs(resolver *r, const hw_usd_prim *prim) {
    hw_string_list targets = hw_usd_get_targets(r->scratch, prim, "physics:filteredPairs");
    index_list own = {0}, others = {0};
    for (size_t i = 0; i < targets.count; i++) {
        const hw_usd_prim *target = hw_usd_find_prim(r->importer->stage, targets.items[i]);
        if (target) {
            add_shapes_under(r, target, &others);
        }
    }
    if (others.count > 0) {
        add_shapes_under(r, prim, &own);
        hw_link_set first = links_of(r, prim, &own, false);
        add_filter(r, first, links_of(r, prim, &others, false));
    }
}

static void add_group(resolver *r, const hw_usd_prim *prim, hw_string_map *merged) {
    size_t index = r->groups.count, first = index;
    const char *name = hw_usd_get_string(r->scratch, prim, "physics:mergeGroup", "");
    if (name[0]) {
        bool added;
        hw_map_value *slot = hw_string_map_insert(r->scratch, merged, name, strlen(name), &added);
        first = slot->index = added ? index : slot->index;
    }
    HW_PUSH(r->scratch, &r->groups, (group){.prim = prim, .merged_into = first});
    hw_map_insert(r->scratch, &r->group_of_prim, (uintptr_t)prim, NULL)->index = first;
    add_members(r, prim, &r->groups.items[first].shapes);
}

static void link_groups(const resolver *r, const group *own) {
    group *whole = &r->groups.items[own->merged_into];
    whole->inverted |=
        r->importer->inverts_groups ||
        hw_usd_bool_or(r->importer->task, own->prim, "physics:invertFilteredGroups", false);
    hw_string_list targets = hw_usd_get_targets(r->scratch, own->prim, "physics:filteredGroups");
    for (size_t i = 0; i < targets.count; i++) {
        const hw_usd_prim *target = hw_usd_find_prim(r->importer->stage, targets.items[i]);
        const hw_map_value *other = hw_map_find(&r->group_of_prim, (uintptr_t)target);
        if (other) {
            HW_PUSH(r->scratch, &whole->filtered, other->index);
        }
    }
}

static hw_link_set links_of_group(resolver *r, group *g) {
    g->links = g->links.count > 0 ? g->links : links_of(r, g->prim, &g->shapes, false);
    return g->links;
}

static void add_inverted_filter(resolver *r, group *g) {
    index_list named = {0};
    for (size_t i = 0; i < g->filtered.count; i++) {
        const index_list *shapes = &r->groups.items[g->filtered.items[i]].shapes;
        for (size_t k = 0; k < shapes->count; k++) {
            HW_PUSH(r->scratch, &named, shapes->items[k]);
        }
    }
    hw_link_set own = links_of_group(r, g);
    hw_append_filter(r->importer->out, r->scene,
                     (hw_filter){own, links_of(r, g->prim, &named, true), true, r->first_entity,
                                 r->scene->entity_count - r->first_entity});
}

static void filter_groups(resolver *r) {
    for (size_t i = 0; i < r->groups.count; i++) {
        link_groups(r, &r->groups.items[i]);
    }
    for (size_t i = 0; i < r->groups.count; i++) {
        group *g = &r->groups.items[i];
        if (g->inverted && g->shapes.count > 0) {
            add_inverted_filter(r, g);
        }
        for (size_t k = 0; k < g->filtered.count && !g->inverted; k++) {
            group *other = &r->groups.items[g->filtered.items[k]];
            if (g->shapes.count > 0 && other->shapes.count > 0) {
                hw_link_set own = links_of_group(r, g);
                add_filter(r, own, links_of_group(r, other));
            }
        }
    }
}

void hw_usd_make_filters(hw_usd_importer *importer, hw_scene *scene, size_t first_entity) {
    if (importer->filter_prims.count == 0) {
        return;
    }
    resolver r = {
        .importer = importer,
        .scratch = importer->scratch,
        .scene = scene,
        .first_entity = first_entity,
        .seen_in = HW_ALLOC_ZERO(importer->scratch, size_t, importer->shapes.count),
        .shape_counts = HW_ALLOC_ZERO(importer->scratch, size_t, importer->bodies.count),
    };
    hw_string_map merged = {0};
    hw_map done = {0}; // A prim under a PointInstancer is listed for each instance.
    for (size_t i = 0; i < importer->filter_prims.count; i++) {
        const hw_usd_prim *prim = importer->filter_prims.items[i];
        bool is_new;
        hw_map_insert(r.scratch, &done, prim->index, &is_new);
        if (is_new && hw_equal(prim->type_name, "PhysicsCollisionGroup")) {
            add_group(&r, prim, &merged);
        } else if (is_new) {
            read_filtered_pairs(&r, prim);
        }
    }
    filter_groups(&r);
}
