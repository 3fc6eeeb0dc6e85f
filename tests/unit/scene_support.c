#include "scene_support.h"

#include "scene/check.h"

hw_scene load_fixture(hw_arena *arena, const char *name, const hw_options *options,
                      hw_usd_scope scope) {
    hw_task *task = hw_arena_task(arena);
    hw_options defaults = hw_default_options();
    hw_scene scene = hw_default_scene();
    hw_import_usd(task, arena, &scene,
                  hw_format(arena, SOURCE_DIR "/tests/data/physics/%s.usda", name),
                  options ? options : &defaults, scope);
    for (size_t i = 0; i < scene.entity_count; i++) {
        hw_check_entity(task, &scene.entities[i]);
    }
    return scene;
}

static hw_link_ref find_link(const hw_scene *scene, const char *name) {
    for (size_t i = 0; i < scene->entity_count; i++) {
        for (size_t k = 0; k < scene->entities[i].link_count; k++) {
            if (hw_equal(scene->entities[i].links[k].name, name)) {
                return (hw_link_ref){i, k};
            }
        }
    }
    fail_msg("there is no link %s", name);
    return (hw_link_ref){0, 0};
}

hw_entity *entity_with(const hw_scene *scene, const char *link) {
    return &scene->entities[find_link(scene, link).entity];
}

hw_link *link_named(const hw_scene *scene, const char *name) {
    return &entity_with(scene, name)->links[find_link(scene, name).link];
}

hw_joint *joint_named(const hw_scene *scene, const char *name) {
    for (size_t i = 0; i < scene->entity_count; i++) {
        for (size_t k = 0; k < scene->entities[i].joint_count; k++) {
            if (hw_equal(scene->entities[i].joints[k].name, name)) {
                return &scene->entities[i].joints[k];
            }
        }
    }
    return NULL;
}

static const hw_geom *find_geom(const hw_scene *scene, const char *name, bool visual) {
    for (size_t i = 0; i < scene->entity_count; i++) {
        for (size_t k = 0; k < scene->entities[i].link_count; k++) {
            const hw_link *link = &scene->entities[i].links[k];
            const hw_geom *geoms = visual ? link->visual_geoms : link->collision_geoms;
            for (size_t g = 0; g < (visual ? link->visual_geom_count : link->collision_geom_count);
                 g++) {
                if (hw_equal(geoms[g].name, name)) {
                    return &geoms[g];
                }
            }
        }
    }
    return NULL;
}

const hw_geom *collider_named(const hw_scene *scene, const char *name) {
    return find_geom(scene, name, false);
}

const hw_geom *visual_named(const hw_scene *scene, const char *name) {
    return find_geom(scene, name, true);
}
