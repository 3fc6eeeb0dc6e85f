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

void hw_mjcf_add_exclusions(hw_mjcf *mjcf, const hw_scene *scene, const hw_mjcf_entity *entities) {
    excluder x = {.mjcf = mjcf};
    hw_link_pairs pairs = hw_filtered_pairs(mjcf->arena, scene);
    for (size_t i = 0; i < pairs.count; i++) {
        hw_link_ref a = pairs.items[i].first, b = pairs.items[i].second;
        if (entities[a.entity].bodies && entities[b.entity].bodies) {
            exclude_bodies(&x, entities[a.entity].bodies[a.link], entities[b.entity].bodies[b.link],
                           false);
        }
    }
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
