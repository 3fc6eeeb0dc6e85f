// Which bodies do not collide.
#include "export/mjcf/mjcf.h"

#include "geometry/bvh.h"
#include "geometry/mesh.h"
#include "geometry/overlap.h"
#include "scene/filter.h"

enum {
    // An entity that does not collide with itself excludes each pair of its links, which holds in
    // any scene. Past this many links it takes a bit of contype, of which there are few.
    MAX_LINKS_IN_PAIRS = 128,
    CONTYPE_BITS = 30,
};

// Colliders that are no deeper in each other than this, in metres, only touch.
static const double TOUCHING_DEPTH = 1e-5;
// What is near an entity: for its longest side, and in metres if it has a plane.
static const double ROOM_TO_MOVE = 0.5, PLANE_REACH = 1e4;

typedef struct excluder {
    hw_mjcf *mjcf;
    hw_string_map excluded; // Pairs of bodies.
} excluder;

int32_t hw_mjcf_choose_contype(hw_mjcf *mjcf, const hw_entity *entity) {
    if (entity->self_collision != HW_OFF || entity->link_count <= MAX_LINKS_IN_PAIRS) {
        return 0;
    }
    hw_note_compromise(mjcf->files, entity->name,
                       "turned self-collision off with a bit of contype; entities that share a "
                       "bit, such as two attached copies, pass through each other");
    return 2 << (mjcf->masked_entities++ % CONTYPE_BITS);
}

// Returns whether the pair is new. With `dry_run` it only asks.
static bool exclude_bodies(excluder *x, const hw_xml *a, const hw_xml *b, bool dry_run) {
    bool in_order = (uintptr_t)a < (uintptr_t)b;
    const hw_xml *key[] = {in_order ? a : b, in_order ? b : a};
    if (hw_string_map_find(&x->excluded, key, sizeof key)) {
        return false;
    }
    if (!dry_run) {
        hw_string_map_insert(x->mjcf->arena, &x->excluded, key, sizeof key, NULL);
        hw_xml *element = hw_xml_add(x->mjcf->contact, "exclude");
        hw_xml_set(element, "body1", hw_mjcf_name(a));
        hw_xml_set(element, "body2", hw_mjcf_name(b));
    }
    return true;
}

static bool could_collide(const hw_mechanism *mechanism, size_t a, size_t b) {
    const hw_link *links = mechanism->entity.links;
    return a != HW_NONE && b != HW_NONE && links[a].collision_geom_count > 0 &&
           links[b].collision_geom_count > 0 && mechanism->weld_root[a] != mechanism->weld_root[b];
}

static void exclude_links(excluder *x, const hw_mjcf_entity *entity, size_t a, size_t b) {
    if (could_collide(&entity->mechanism, a, b)) {
        exclude_bodies(x, entity->bodies[a], entity->bodies[b], false);
    }
}

// Whether MuJoCo skips the pair by itself: `child` hangs by one moving link from `parent`, which
// also moves.
static bool is_filtered_as_parent(const hw_mechanism *mechanism, size_t parent, size_t child) {
    size_t root = mechanism->weld_root[child];
    size_t above = root == HW_NONE ? HW_NONE : mechanism->entity.links[root].parent;
    return above != HW_NONE && mechanism->weld_root[parent] != HW_NONE &&
           mechanism->weld_root[above] == mechanism->weld_root[parent];
}

static void exclude_jointed(excluder *x, const hw_mjcf_entity *entity, const hw_entity *original) {
    // A link with no collider, such as a gimbal's ring, stands for the nearest above it with one.
    size_t *solid = HW_ALLOC(x->mjcf->arena, size_t, original->link_count);
    for (size_t i = 0; i < original->link_count; i++) {
        const hw_link *link = &original->links[i];
        solid[i] = link->collision_geom_count > 0 ? i
                   : link->parent == HW_NONE      ? HW_NONE
                                                  : solid[link->parent];
    }
    for (size_t i = 0; i < original->joint_count; i++) {
        const hw_joint *joint = &original->joints[i];
        size_t parent = joint->parent == HW_NONE ? HW_NONE : solid[joint->parent];
        if (!joint->links_collide) {
            exclude_links(x, entity, parent, joint->child);
        } else if (could_collide(&entity->mechanism, parent, joint->child) &&
                   is_filtered_as_parent(&entity->mechanism, parent, joint->child)) {
            hw_note_compromise(x->mjcf->files, joint->name,
                               "MuJoCo keeps a joint's two links from colliding unless the "
                               "filterparent flag is off");
        }
    }
}

// Overlaps at the start

typedef struct placed_shape {
    size_t link;
    hw_convex_shape convex; // In the world.
} placed_shape;

typedef struct overlap_search {
    excluder *excluder;
    const hw_mjcf_entity *entity;
    hw_arena *scratch;
    HW_ARRAY(placed_shape) shapes;
    HW_ARRAY(hw_box) boxes;
    size_t current;
} overlap_search;

static void place_shape(overlap_search *search, size_t link, hw_affine to_world,
                        hw_convex_shape local) {
    hw_vec3 *points = HW_ALLOC(search->scratch, hw_vec3, local.count);
    for (size_t i = 0; i < local.count; i++) {
        points[i] = hw_affine_apply(to_world, local.points[i]);
    }
    HW_PUSH(search->scratch, &search->shapes,
            (placed_shape){link, {points, local.count, local.radius}});
    HW_PUSH(search->scratch, &search->boxes,
            hw_box_expand(hw_point_bounds(points, local.count), local.radius));
}

static void place_geom(overlap_search *search, size_t link, const hw_geom *geom) {
    hw_pose pose = hw_pose_mul(search->entity->mechanism.entity.links[link].world, geom->pose);
    if (geom->type == HW_GEOM_SPHERE || geom->type == HW_GEOM_CAPSULE) {
        double half = geom->type == HW_GEOM_CAPSULE ? geom->size.z : 0;
        hw_vec3 ends[] = {{0, 0, -half}, {0, 0, half}};
        place_shape(search, link, hw_affine_from_pose(pose, hw_v3(1, 1, 1)),
                    (hw_convex_shape){ends, 2, geom->size.x});
    } else if (geom->type != HW_GEOM_PLANE) {
        hw_pieces pieces = hw_colliding_pieces(search->excluder->mjcf->files, geom);
        if (geom->type == HW_GEOM_CYLINDER) {
            pieces.scale = hw_v3(1.01, 1.01, 1); // MuJoCo's is round, and so outside our facets.
        }
        for (const hw_mesh *mesh = pieces.meshes; mesh < pieces.meshes + pieces.count; mesh++) {
            place_shape(search, link, hw_affine_from_pose(pose, pieces.scale),
                        (hw_convex_shape){mesh->vertices, mesh->vertex_count, 0});
        }
    }
}

static bool exclude_if_overlapping(uint32_t item, void *user) {
    overlap_search *search = user;
    const hw_mechanism *mechanism = &search->entity->mechanism;
    const placed_shape *a = &search->shapes.items[search->current],
                       *b = &search->shapes.items[item];
    hw_xml *const *bodies = search->entity->bodies;
    if (a->link < b->link && could_collide(mechanism, a->link, b->link) &&
        !is_filtered_as_parent(mechanism, a->link, b->link) &&
        !is_filtered_as_parent(mechanism, b->link, a->link) &&
        exclude_bodies(search->excluder, bodies[a->link], bodies[b->link], true) &&
        hw_convex_shapes_overlap(a->convex, b->convex, TOUCHING_DEPTH)) {
        hw_mjcf *mjcf = search->excluder->mjcf;
        exclude_links(search->excluder, search->entity, a->link, b->link);
        hw_note_compromise(mjcf->files,
                           hw_format(mjcf->arena, "%s with %s",
                                     mechanism->entity.links[a->link].name,
                                     mechanism->entity.links[b->link].name),
                           "links whose colliders overlap at the start will not collide");
    }
    return true;
}

// Links that start inside each other would be thrown apart, or jam their joints.
static void exclude_overlapping(excluder *x, const hw_mjcf_entity *entity) {
    const hw_entity *model = &entity->mechanism.entity;
    overlap_search search = {x, entity, .scratch = hw_scratch_begin(x->mjcf->files->task)};
    for (size_t i = 0; i < model->link_count; i++) {
        for (size_t k = 0; k < model->links[i].collision_geom_count; k++) {
            place_geom(&search, i, &model->links[i].collision_geoms[k]);
        }
    }
    if (search.shapes.count > 1) {
        hw_bvh bvh = hw_bvh_build_boxes(search.scratch, search.boxes.items, search.boxes.count);
        for (; search.current < search.shapes.count; search.current++) {
            hw_bvh_visit_box(&bvh, search.boxes.items[search.current], exclude_if_overlapping,
                             &search);
        }
    }
    hw_scratch_end(search.scratch);
}

// Filters

typedef struct filter_search {
    excluder *excluder;
    const hw_mjcf_entity *entities;
    hw_link_groups groups;
    size_t current;
    double tried; // Pairs of links.
} filter_search;

static void exclude_filtered(filter_search *search, hw_link_ref a, hw_link_ref b) {
    hw_xml **first = search->entities[a.entity].bodies,
           **second = search->entities[b.entity].bodies;
    if (first && second) {
        exclude_bodies(search->excluder, first[a.link], second[b.link], false);
    }
}

// The box around an entity's colliders at the start, with room for it to move.
static hw_box surroundings(excluder *x, const hw_mjcf_entity *entity) {
    const hw_entity *model = &entity->mechanism.entity;
    overlap_search search = {x, entity, .scratch = hw_scratch_begin(x->mjcf->files->task)};
    hw_vec3 origin = model->link_count > 0 ? model->links->world.pos : hw_v3(0, 0, 0);
    hw_box box = hw_point_bounds(&origin, 1);
    for (size_t i = 0; i < model->link_count; i++) {
        for (size_t k = 0; k < model->links[i].collision_geom_count; k++) {
            const hw_geom *geom = &model->links[i].collision_geoms[k];
            place_geom(&search, i, geom);
            box = geom->type == HW_GEOM_PLANE ? hw_box_expand(box, PLANE_REACH) : box;
        }
    }
    for (size_t i = 0; i < search.boxes.count; i++) {
        box = hw_box_union(box, search.boxes.items[i]);
    }
    hw_scratch_end(search.scratch);
    return hw_box_expand(box, ROOM_TO_MOVE * hw_longest_side(box));
}

static bool exclude_neighbour(uint32_t item, void *user) {
    filter_search *search = user;
    if (item < search->current) {
        return true;
    }
    const hw_entity *entities = search->groups.scene->entities;
    size_t own_count = entities[search->current].link_count, count = entities[item].link_count;
    search->tried += (double)own_count * (double)count;
    HW_CHECK_LIMIT(search->excluder->mjcf->files->task, max_instances, search->tried,
                   "pairs of neighbouring links");
    for (hw_link_ref a = {search->current, 0}; a.link < own_count; a.link++) {
        for (hw_link_ref b = {item, 0}; b.link < count; b.link++) {
            if (hw_is_filtered(&search->groups, a, b)) {
                exclude_filtered(search, a, b);
            }
        }
    }
    return true;
}

static void apply_filters(excluder *x, const hw_scene *scene, const hw_mjcf_entity *entities) {
    hw_arena *arena = x->mjcf->arena;
    filter_search search = {x, entities, hw_group_links(arena, scene)};
    if (search.groups.most_pairs <= HW_MAX_LISTED_PAIRS) {
        hw_link_pairs pairs = hw_filtered_pairs(arena, &search.groups);
        for (size_t i = 0; i < pairs.count; i++) {
            exclude_filtered(&search, pairs.items[i].first, pairs.items[i].second);
        }
        return;
    }
    hw_note_compromise(x->mjcf->files, x->mjcf->files->path,
                       "MJCF lists filtered pairs one by one, and there are too many; wrote those "
                       "of entities that start near each other");
    hw_box *boxes = HW_ALLOC(arena, hw_box, scene->entity_count);
    for (size_t i = 0; i < scene->entity_count; i++) {
        boxes[i] = surroundings(x, &entities[i]);
    }
    hw_bvh bvh = hw_bvh_build_boxes(arena, boxes, scene->entity_count);
    for (; search.current < scene->entity_count; search.current++) {
        hw_bvh_visit_box(&bvh, boxes[search.current], exclude_neighbour, &search);
    }
}

void hw_mjcf_add_exclusions(hw_mjcf *mjcf, const hw_scene *scene, const hw_mjcf_entity *entities) {
    excluder x = {.mjcf = mjcf};
    apply_filters(&x, scene, entities);
    for (size_t i = 0; i < scene->entity_count; i++) {
        const hw_entity *entity = &scene->entities[i];
        if (!entities[i].bodies || entities[i].contype || entity->link_count < 2) {
            continue;
        }
        if (entity->self_collision != HW_OFF) {
            exclude_jointed(&x, &entities[i], entity);
            exclude_overlapping(&x, &entities[i]);
            continue;
        }
        for (size_t a = 0; a < entity->link_count; a++) {
            for (size_t b = a + 1; b < entity->link_count; b++) {
                exclude_links(&x, &entities[i], a, b);
            }
        }
    }
}
