#include "render/contents.h"

#include "hullwright/options.h"
#include "material/material.h"
#include "scene/primitive.h"

static const hw_vec3 PLAIN_COLOR = {0.68, 0.72, 0.78};
static const hw_vec3 SKIN_COLOR = {0.42, 0.63, 0.87};
static const hw_vec3 CUT_COLOR = {0.98, 0.74, 0.38};

// `color` is sRGB.
static const hw_material *plastic(hw_arena *out, hw_vec3 color) {
    hw_material material = hw_default_material();
    material.diffuse_color.value = hw_color_to_linear(color);
    return HW_COPY(out, hw_material, &material, 1);
}

// Steps of the golden ratio around the colour wheel keep any run of colours far apart.
static hw_vec3 distinct_color(size_t index) {
    double hue = 0.58 + 0.618034 * (double)index;
    double lightness = 0.67 - 0.06 * (double)(index % 3);
    double rgb[3];
    for (int channel = 0; channel < 3; channel++) {
        rgb[channel] = lightness + 0.29 * cos(2 * HW_PI * (hue - channel / 3.0));
    }
    return hw_v3(rgb[0], rgb[1], rgb[2]);
}

hw_instance *hw_show_colored(hw_world *world, const hw_mesh *mesh, hw_affine to_world) {
    hw_vec3 color = distinct_color(world->instances.count);
    return hw_world_add(world, mesh, to_world, plastic(world->arena, color));
}

// What lies above the plane is cut away. It is square to the axis nearest the camera.
static hw_plane cutting_plane(const hw_vec3 *points, size_t count, hw_pose pose,
                              const hw_render_options *options) {
    hw_box bounds = hw_point_bounds(points, count);
    hw_vec3 centre = hw_box_centre(bounds);
    hw_pose to_local = hw_pose_inverse(pose);
    hw_vec3 toward = hw_vec3_finite(options->camera_pos)
                         ? hw_sub(hw_pose_apply(to_local, options->camera_pos), centre)
                         : hw_rotate(to_local.quat, hw_v3(0, -1, 0));
    int axis = fabs(toward.y) >= fabs(toward.x);
    axis = fabs(toward.z) > fabs(hw_component(toward, axis)) ? 2 : axis;
    hw_vec3 normal = hw_scale(hw_unit_axis(axis), copysign(1, hw_component(toward, axis)));
    double height = (0.5 - options->cutaway) * hw_component(hw_box_size(bounds), axis);
    return (hw_plane){normal, options->cutaway > 0 ? hw_dot(normal, centre) + height : INFINITY};
}

static int count_above(const hw_tets *tets, hw_plane plane, const uint32_t *corners, int count) {
    int above = 0;
    for (int i = 0; i < count; i++) {
        above += hw_plane_height(plane, tets->vertices[corners[i]]) > 0;
    }
    return above;
}

// An element stays if any corner is below the plane. The cut is then made of the faces of such
// elements that are wholly above it, so that no neighbours need be found.
void hw_show_tets(hw_world *world, const hw_tets *tets, hw_pose pose,
                  const hw_render_options *options) {
    hw_arena *arena = world->arena;
    hw_plane plane = cutting_plane(tets->vertices, tets->vertex_count, pose, options);
    HW_ARRAY(hw_triangle) parts[2] = {0}; // The skin and the cut.
    for (size_t i = 0; i < tets->boundary_count; i++) {
        if (count_above(tets, plane, tets->boundary[i].v, 3) < 3) {
            HW_PUSH(arena, &parts[0], tets->boundary[i]);
        }
    }
    for (size_t i = 0; i < tets->tet_count; i++) {
        const uint32_t *v = tets->tets[i].v;
        bool on_cut = count_above(tets, plane, v, 4) == 3;
        for (int k = 0; k < 4 && on_cut; k++) {
            if (count_above(tets, plane, &v[k], 1) == 0) {
                HW_PUSH(arena, &parts[1],
                        (hw_triangle){{v[(k + 1) % 4], v[(k + 2) % 4], v[(k + 3) % 4]}});
            }
        }
    }
    for (int i = 0; i < 2; i++) {
        hw_mesh *mesh = HW_NEW(arena, hw_mesh);
        *mesh = (hw_mesh){tets->vertices, tets->vertex_count, parts[i].items, parts[i].count};
        hw_world_add(world, mesh, hw_affine_from_pose(pose, hw_v3(1, 1, 1)),
                     plastic(arena, i ? CUT_COLOR : SKIN_COLOR))
            ->outlined = true;
    }
}

void hw_show_particles(hw_world *world, const hw_particles *particles, hw_pose pose,
                       const hw_render_options *options) {
    hw_arena *arena = world->arena;
    hw_plane plane = cutting_plane(particles->positions, particles->count, pose, options);
    HW_ARRAY(hw_vec3) parts[2] = {0}; // The bulk, and the layer along the cut.
    for (size_t i = 0; i < particles->count; i++) {
        double height = hw_plane_height(plane, particles->positions[i]);
        if (height <= 0) {
            HW_PUSH(arena, &parts[height > -particles->particle_size], particles->positions[i]);
        }
    }
    for (int i = 0; i < 2; i++) {
        hw_mesh *mesh = HW_NEW(arena, hw_mesh);
        *mesh = (hw_mesh){parts[i].items, parts[i].count};
        hw_world_add(world, mesh, hw_affine_from_pose(pose, hw_v3(1, 1, 1)),
                     plastic(arena, i ? CUT_COLOR : SKIN_COLOR))
            ->shape->radius = particles->particle_size / 2;
    }
}

typedef struct scene_view {
    hw_world *world;
    hw_vis_mode mode;
    hw_string_map tessellations;
    const hw_material *plain, *white;
} scene_view;

static const hw_tessellation *tessellation_of(scene_view *view, const hw_geom *geom) {
    hw_arena *arena = view->world->arena;
    double key[] = {geom->type, geom->size.x, geom->size.y, geom->size.z};
    bool added;
    hw_map_value *slot = hw_string_map_insert(arena, &view->tessellations, key, sizeof key, &added);
    if (added) {
        hw_tessellation tessellation = hw_tessellate(arena, geom->type, geom->size);
        slot->pointer = HW_COPY(arena, hw_tessellation, &tessellation, 1);
    }
    return slot->pointer;
}

// A shape that a scale of 0 has flattened is still seen.
static hw_affine placement(const hw_link *link, const hw_geom *geom, hw_vec3 scale) {
    double least = 1e-9 * hw_max_component(hw_vec3_abs(scale));
    scale = hw_v3(scale.x ? scale.x : least, scale.y ? scale.y : least, scale.z ? scale.z : least);
    return hw_affine_from_pose(hw_pose_mul(link->world, geom->pose), scale);
}

static void show_geom(scene_view *view, const hw_link *link, const hw_geom *geom) {
    const hw_mesh *mesh = geom->mesh;
    const hw_attributes *attributes = view->mode == HW_VIS_VISUAL ? geom->attributes : NULL;
    if (geom->type != HW_GEOM_MESH) {
        const hw_tessellation *tessellation = tessellation_of(view, geom);
        mesh = &tessellation->mesh;
        attributes = &tessellation->attributes;
    }
    const hw_material *material = geom->material;
    if (!material) {
        material = attributes && attributes->colors.values ? view->white : view->plain;
    }
    hw_affine to_world = placement(link, geom, geom->scale);
    hw_instance *instance = view->mode == HW_VIS_VISUAL || geom->type == HW_GEOM_PLANE
                                ? hw_world_add(view->world, mesh, to_world, material)
                                : hw_show_colored(view->world, mesh, to_world);
    instance->attributes = attributes;
}

static void show_collider(scene_view *view, const hw_link *link, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    hw_affine to_world = placement(link, geom, geom->collider_scale);
    for (size_t i = 0; i < collider->hull_count; i++) {
        hw_show_colored(view->world, &collider->hulls[i], to_world);
    }
    if (collider->hull_count == 0) {
        hw_show_colored(view->world, &collider->surface, to_world);
    }
}

static void show_link(scene_view *view, const hw_link *link) {
    bool visual = view->mode == HW_VIS_VISUAL;
    const hw_geom *geoms = visual ? link->visual_geoms : link->collision_geoms;
    size_t count = visual ? link->visual_geom_count : link->collision_geom_count;
    size_t first = view->world->instances.count;
    for (size_t i = 0; i < count; i++) {
        if (!visual && geoms[i].collider) {
            show_collider(view, link, &geoms[i]);
        } else {
            show_geom(view, link, &geoms[i]);
        }
    }
    for (size_t i = first; i < view->world->instances.count; i++) {
        view->world->instances.items[i].is_static = link->fixed;
    }
}

void hw_show_scene(hw_world *world, const hw_scene *scene, hw_vis_mode mode,
                   const hw_render_options *options) {

    scene_view view = {world, mode, .plain = plastic(world->arena, PLAIN_COLOR),
                       .white = plastic(world->arena, hw_v3(1, 1, 1))};
    for (size_t i = 0; i < scene->entity_count; i++) {
        const hw_entity *entity = &scene->entities[i];
        bool asks_for_collision =
            entity->options && entity->options->render.vis_mode == HW_VIS_COLLISION;
        view.mode =
            options->vis_mode == HW_VIS_VISUAL && asks_for_collision ? HW_VIS_COLLISION : mode;
        if (view.mode == HW_VIS_COLLISION && entity->body.tets) {
            hw_show_tets(world, entity->body.tets, entity->links[0].world, options);
        } else if (view.mode == HW_VIS_COLLISION && entity->body.particles) {
            hw_show_particles(world, entity->body.particles, entity->links[0].world, options);
        } else {
            for (size_t link = 0; link < entity->link_count; link++) {
                show_link(&view, &entity->links[link]);
            }
        }
    }
}
