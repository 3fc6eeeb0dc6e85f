#include "render/world.h"

#include "base/parallel.h"

hw_instance *hw_world_add(hw_world *world, const hw_mesh *mesh, hw_affine to_world,
                          const hw_material *material) {
    hw_arena *arena = world->arena;
    bool added;
    hw_map_value *slot = hw_map_insert(arena, &world->shapes_by_mesh, (uintptr_t)mesh, &added);
    if (added) {
        slot->pointer = HW_COPY(arena, hw_shape, &(hw_shape){*mesh}, 1);
        HW_PUSH(arena, &world->shapes, slot->pointer);
    }
    hw_instance instance = {slot->pointer, to_world, hw_affine_inverse(to_world),
                            .material = material};
    HW_PUSH(arena, &world->instances, instance);
    return &world->instances.items[world->instances.count - 1];
}

static void build_shape(hw_task *task, hw_arena *out, size_t index, void *user) {
    hw_shape *shape = ((hw_world *)user)->shapes.items[index];
    const hw_mesh *mesh = &shape->mesh;
    if (shape->radius == 0) {
        shape->bvh = hw_bvh_build(out, mesh);
        return;
    }
    hw_box *boxes = HW_ALLOC(hw_scratch_begin(task), hw_box, mesh->vertex_count);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        boxes[i] = hw_box_expand((hw_box){mesh->vertices[i], mesh->vertices[i]}, shape->radius);
    }
    shape->bvh = hw_bvh_build_boxes(out, boxes, mesh->vertex_count);
}

hw_box hw_instance_bounds(const hw_instance *instance) {
    hw_box local = instance->shape->bvh.bounds;
    hw_vec3 half = hw_scale(hw_box_size(local), 0.5);
    hw_vec3 reach = {0};
    for (int axis = 0; axis < 3; axis++) {
        hw_vec3 column = hw_vec3_abs(hw_mat3_column(instance->to_world.linear, axis));
        reach = hw_add_scaled(reach, column, hw_component(half, axis));
    }
    hw_vec3 centre = hw_affine_apply(instance->to_world, hw_box_centre(local));
    return (hw_box){hw_sub(centre, reach), hw_add(centre, reach)};
}

void hw_world_finish(hw_world *world) {
    hw_arena *arena = world->arena;
    hw_parallel_for(hw_arena_task(arena), arena, world->shapes.count, build_shape, world);
    hw_box *boxes = HW_ALLOC(arena, hw_box, world->instances.count);
    size_t kept = 0;
    for (size_t i = 0; i < world->instances.count; i++) {
        hw_instance instance = world->instances.items[i];
        boxes[kept] = hw_instance_bounds(&instance);
        // An empty shape has no bounds, and a collapsed transform has no inverse.
        if (hw_vec3_finite(hw_box_size(boxes[kept])) &&
            hw_vec3_finite(instance.from_world.translation)) {
            world->instances.items[kept++] = instance;
        }
    }
    world->instances.count = kept;
    world->bvh = hw_bvh_build_boxes(arena, boxes, kept);
}

typedef struct sphere_search {
    const hw_shape *shape;
    hw_ray ray;
    hw_hit hit;
} sphere_search;

static double visit_sphere(uint32_t item, double limit, void *user) {
    sphere_search *search = user;
    hw_vec3 direction = search->ray.direction;
    hw_vec3 to_centre = hw_sub(search->shape->mesh.vertices[item], search->ray.origin);
    double speed_squared = hw_length_squared(direction);
    double closest = hw_dot(to_centre, direction) / speed_squared;
    double half_chord_squared = search->shape->radius * search->shape->radius -
                                hw_length_squared(hw_add_scaled(to_centre, direction, -closest));
    if (half_chord_squared < 0) {
        return limit;
    }
    double t = closest - sqrt(half_chord_squared / speed_squared);
    if (t <= search->ray.near || t >= limit) {
        return limit;
    }
    search->hit = (hw_hit){item, t};
    return t;
}

static hw_hit cast_at_shape(const hw_shape *shape, hw_ray ray) {
    if (shape->radius == 0) {
        return hw_bvh_cast(&shape->bvh, ray);
    }
    sphere_search search = {shape, ray, {HW_NO_TRIANGLE}};
    hw_bvh_visit_ray(&shape->bvh, ray, visit_sphere, &search);
    return search.hit;
}

typedef struct world_search {
    const hw_world *world;
    hw_ray ray;
    hw_world_hit found;
} world_search;

static hw_ray local_ray(const hw_instance *instance, hw_ray ray, double far) {
    return (hw_ray){hw_affine_apply(instance->from_world, ray.origin),
                    hw_mat3_apply(instance->from_world.linear, ray.direction), ray.near, far};
}

static double visit_for_hit(uint32_t item, double limit, void *user) {
    world_search *search = user;
    const hw_instance *instance = &search->world->instances.items[item];
    hw_hit hit = cast_at_shape(instance->shape, local_ray(instance, search->ray, limit));
    if (hit.triangle == HW_NO_TRIANGLE) {
        return limit;
    }
    search->found = (hw_world_hit){instance, hit};
    return hit.t;
}

static double visit_for_shadow(uint32_t item, double limit, void *user) {
    world_search *search = user;
    const hw_instance *instance = &search->world->instances.items[item];
    const hw_shape *shape = instance->shape;
    if (instance->material->opacity.value < 0.5) {
        return limit;
    }
    hw_ray ray = local_ray(instance, search->ray, limit);
    if (shape->radius == 0 ? hw_bvh_blocked(&shape->bvh, ray)
                           : cast_at_shape(shape, ray).triangle != HW_NO_TRIANGLE) {
        search->found.instance = instance;
        return -INFINITY;
    }
    return limit;
}

hw_world_hit hw_world_cast(const hw_world *world, hw_ray ray) {
    world_search search = {world, ray};
    hw_bvh_visit_ray(&world->bvh, ray, visit_for_hit, &search);
    return search.found;
}

bool hw_world_blocked(const hw_world *world, hw_ray ray) {
    world_search search = {world, ray};
    hw_bvh_visit_ray(&world->bvh, ray, visit_for_shadow, &search);
    return search.found.instance != NULL;
}
