// Looking into scenes from tests.
#ifndef TESTS_SCENE_SUPPORT_H
#define TESTS_SCENE_SUPPORT_H

#include "import/usd/import.h"
#include "mesh_files.h"
#include "support.h"

// Imports and checks tests/data/physics/NAME.usda. `options` may be NULL.
hw_scene load_fixture(hw_arena *arena, const char *name, const hw_options *options,
                      hw_usd_scope scope);

static inline hw_scene load_stage(hw_arena *arena, const char *name) {
    return load_fixture(arena, name, NULL, HW_USD_WHOLE_STAGE);
}

// These fail the test when there is none.
hw_entity *entity_with(const hw_scene *scene, const char *link);
hw_link *link_named(const hw_scene *scene, const char *name);

// These return NULL when there is none.
hw_joint *joint_named(const hw_scene *scene, const char *name);
const hw_geom *collider_named(const hw_scene *scene, const char *name);
const hw_geom *visual_named(const hw_scene *scene, const char *name);

#define assert_vec3_near(actual, ...)                                                              \
    check_near(hw_distance(actual, hw_v3(__VA_ARGS__)), 0, 1e-6, "the error of " #actual,          \
               __FILE__, __LINE__)

// To the precision of a float.
#define assert_close(actual, expected)                                                             \
    assert_near(actual, expected, 1e-6 * fabs((double)(expected)) + 1e-15)

#endif
