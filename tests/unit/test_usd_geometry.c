// What is drawn and what collides in a USD stage, and the shapes and meshes themselves.
#include "hullwright/material.h"
#include "scene_support.h"

enum { NEITHER = 0, DRAWN = 1, COLLIDES = 2, BOTH = 3 };

static int role_of(const hw_scene *scene, const char *name) {
    return (visual_named(scene, name) ? DRAWN : 0) | (collider_named(scene, name) ? COLLIDES : 0);
}

TASK_TEST(names_decide_where_there_is_no_collision_api) {
    hw_scene scene = load_stage(arena, "roles_by_name");
    assert_int_equal(role_of(&scene, "/Cube"), BOTH);
    assert_int_equal(role_of(&scene, "/ObjectA/Visual"), DRAWN);
    assert_int_equal(role_of(&scene, "/ObjectA/Collision"), COLLIDES);
    assert_int_equal(role_of(&scene, "/ObjectB/Visual/Cube"), DRAWN);
    assert_int_equal(role_of(&scene, "/ObjectB/Visual/Sphere"), DRAWN);
    assert_int_equal(role_of(&scene, "/ObjectB/Collision/Cube"), COLLIDES);
    assert_int_equal(role_of(&scene, "/ObjectC/Whatever"), BOTH);
    assert_int_equal(role_of(&scene, "/ObjectD/Hidden"), NEITHER);
    assert_int_equal(role_of(&scene, "/ObjectD/Guides/Guide"), COLLIDES);
    assert_int_equal(role_of(&scene, "/ObjectD/Visuals/CollisionToo"), BOTH);
    assert_int_equal(role_of(&scene, "/ObjectD/NoCollision"), BOTH);
    assert_int_equal(role_of(&scene, "/Scenery"), BOTH);
}

TASK_TEST(collision_api_decides_where_it_is_authored) {
    hw_scene scene = load_stage(arena, "roles_by_api");
    assert_int_equal(role_of(&scene, "/Body/Visual"), BOTH);
    assert_int_equal(role_of(&scene, "/Body/Collision"), NEITHER);
    assert_int_equal(role_of(&scene, "/Body/Hidden"), COLLIDES);
    assert_int_equal(role_of(&scene, "/Body/Off"), DRAWN);
    assert_int_equal(role_of(&scene, "/Body/Group/Member"), COLLIDES);
    assert_int_equal(role_of(&scene, "/Body/Fine/Shape"), DRAWN);
    assert_int_equal(role_of(&scene, "/Body/Coarse/Shape"), NEITHER);
    assert_int_equal(role_of(&scene, "/Bare/Shape"), BOTH);
    assert_int_equal(role_of(&scene, "/Backdrop"), DRAWN);
    assert_int_equal(role_of(&scene, "/Prop/OnlyProxy"), DRAWN);
    assert_true(link_named(&scene, "/Floor")->fixed);
    assert_int_equal(collider_named(&scene, "/Body/Group/Member")->approximation,
                     HW_APPROXIMATION_CONVEX_HULL);
    assert_int_equal(collider_named(&scene, "/Body/Group/Own")->approximation,
                     HW_APPROXIMATION_CONVEX_DECOMPOSITION);
    assert_true(was_warned(task, "\"sphereFill\" becomes convexDecomposition"));
}

TASK_TEST(patterns_of_ones_own_apply_everywhere) {
    hw_options options = hw_default_options();
    const char *patterns[] = {"ack", "(?i)o[f]{2}\\Z"};
    options.physics.collision_mesh_prim_patterns = (hw_string_list){patterns, 2};
    hw_scene scene = load_fixture(arena, "roles_by_api", &options, HW_USD_WHOLE_STAGE);
    assert_int_equal(role_of(&scene, "/Body/Visual"), DRAWN);
    assert_int_equal(role_of(&scene, "/Body/Off"), COLLIDES);
    assert_int_equal(role_of(&scene, "/Body/Hidden"), NEITHER);
    assert_int_equal(role_of(&scene, "/Backdrop"), BOTH);
}

static hw_vec3 axis_of(const hw_geom *geom) {
    return hw_rotate(geom->pose.quat, hw_unit_axis(2));
}

TASK_TEST(primitives_stay_primitives_where_their_scale_allows) {
    hw_scene scene = load_stage(arena, "shapes");
    const struct {
        const char *name;
        hw_geom_type type;
        hw_vec3 size;
        int axis;
    } shapes[] = {
        {"/Box", HW_GEOM_BOX, {1, 2, 3}, 2},      {"/Ball", HW_GEOM_SPHERE, {2, 2, 2}, 2},
        {"/Log", HW_GEOM_CYLINDER, {2, 2, 5}, 0}, {"/Pill", HW_GEOM_CAPSULE, {0.5, 0.5, 0.5}, 1},
        {"/Cone", HW_GEOM_CONE, {1, 1, 1}, 1},    {"/Tapered", HW_GEOM_CYLINDER, {3, 3, 1}, 2},
        {"/Wall", HW_GEOM_PLANE, {2, 3, 0}, 0},
    };
    for (size_t i = 0; i < HW_COUNT_OF(shapes); i++) {
        const hw_geom *geom = collider_named(&scene, shapes[i].name);
        assert_int_equal(geom->type, shapes[i].type);
        assert_near(hw_distance(geom->size, shapes[i].size), 0, 1e-9);
        assert_near(hw_distance(axis_of(geom), hw_unit_axis(shapes[i].axis)), 0, 1e-9);
    }
    assert_int_equal(role_of(&scene, "/Nothing"), NEITHER);
    assert_true(was_warned(task, "/Nothing: the shape has no faces or no size"));
}

static hw_mesh placed_mesh(hw_arena *arena, const hw_geom *geom) {
    return hw_mesh_transform(arena, geom->mesh, hw_affine_from_pose(geom->pose, geom->scale));
}

TASK_TEST(other_scales_make_meshes) {
    hw_scene scene = load_stage(arena, "shapes");
    hw_mesh egg = placed_mesh(arena, collider_named(&scene, "/Egg"));
    assert_vec3_near(hw_mesh_bounds(&egg).high, 1, 2, 3);
    assert_ptr_equal(collider_named(&scene, "/Egg")->mesh, visual_named(&scene, "/OtherEgg")->mesh);
    hw_mesh squashed = placed_mesh(arena, collider_named(&scene, "/Squashed"));
    assert_vec3_near(hw_mesh_bounds(&squashed).high, 0.5, 0.5, 2);
    hw_mesh sheared = placed_mesh(arena, collider_named(&scene, "/Stretch/Sheared"));
    assert_vec3_near(hw_mesh_bounds(&sheared).high, 2 * sqrt(2), sqrt(2), 1);
    assert_close(hw_mesh_volume(&sheared), 16);
    const hw_mesh *soft = collider_named(&scene, "/Soft")->mesh;
    assert_int_equal(soft->triangle_count, 6);
    assert_close(hw_mesh_volume(soft), 1.0 / 3);
}

// The first float of an attribute's value at a corner.
static float first_float(const hw_geom *geom, const hw_attribute *attribute, size_t width,
                         size_t triangle, int corner) {
    return attribute->values[width * hw_attribute_index(attribute, geom->mesh, triangle, corner)];
}

TASK_TEST(faces_may_be_concave_holes_or_left_handed) {
    hw_scene scene = load_stage(arena, "meshes");
    const hw_mesh *faces = collider_named(&scene, "/Faces")->mesh;
    assert_int_equal(faces->triangle_count, 5);
    assert_close(hw_mesh_area(faces), 3.5);
    const hw_geom *left = visual_named(&scene, "/Left");
    assert_close(hw_mesh_volume(left->mesh), -1.0 / 6);
    assert_close(first_float(left, &left->attributes->uvs, 2, 1, 1), 5);
}

TASK_TEST(primvars_obey_their_interpolation_and_indices) {
    hw_scene scene = load_stage(arena, "meshes");
    const hw_geom *geom = visual_named(&scene, "/Primvars");
    const hw_attributes *attributes = geom->attributes;
    for (size_t i = 0; i < 4; i++) {
        for (int k = 0; k < 3; k++) {
            uint32_t vertex = geom->mesh->triangles[i].v[k];
            assert_close(first_float(geom, &attributes->normals, 3, i, k), (double)i);
            assert_close(first_float(geom, &attributes->uvs, 2, i, k), (double)(vertex % 2));
        }
    }
    assert_memory_equal(&attributes->colors.values[4], ((float[]){1, 0, 0, 0.5F}),
                        4 * sizeof(float));
    assert_null(visual_named(&scene, "/Short")->attributes->uvs.values);
    assert_true(was_warned(task, "/Short: primvars:st has too few values"));
}

TASK_TEST(subsets_split_the_visual_and_not_the_collider) {
    hw_scene scene = load_stage(arena, "meshes");
    assert_int_equal(collider_named(&scene, "/Parts")->mesh->triangle_count, 4);
    assert_int_equal(visual_named(&scene, "/Parts")->mesh->triangle_count, 3);
    assert_null(visual_named(&scene, "/Parts/Other"));
    const hw_geom *painted = visual_named(&scene, "/Parts/Painted");
    assert_string_equal(painted->material->name, "/Paint");
    assert_true(painted->mesh->triangle_count == 1 && painted->mesh->vertex_count == 3);
    assert_vec3_near(hw_corner(painted->mesh, 0, 2), 0, 0, 1);
    assert_close(first_float(painted, &painted->attributes->uvs, 2, 0, 2), 3);
    assert_close(first_float(painted, &painted->attributes->normals, 3, 0, 2), 2);
}

TASK_TEST(instances_share_meshes_and_have_their_own_bodies) {
    hw_scene scene = load_stage(arena, "instances");
    assert_int_equal(scene.entity_count, 6);
    const hw_geom *second = collider_named(&scene, "/Second/Body");
    assert_ptr_equal(collider_named(&scene, "/First/Body")->mesh, second->mesh);
    assert_vec3_near(second->scale, 2, 2, 2);
    assert_vec3_near(link_named(&scene, "/Many[0]/Rock")->world.pos, 1, -3, 10);
    assert_int_equal(role_of(&scene, "/Many[1]/Rock"), COLLIDES);
    const hw_entity *lever = entity_with(&scene, "/Many[3]/Lever/B");
    assert_true(lever->link_count == 2 && lever->joint_count == 1);
    assert_string_equal(lever->name, "/Many[3]/Lever");
    assert_false(was_warned(task, "disagree"));
}

typedef struct attempt {
    const char *text;
    hw_options options;
} attempt;

static void import_text(hw_task *task, void *user) {
    const attempt *a = user;
    hw_arena *arena = hw_scratch_begin(task);
    hw_scene scene = hw_default_scene();
    const char *text = hw_format(arena, "#usda 1.0\n%s\n", a->text);
    hw_import_usd(task, arena, &scene, write_text(arena, temporary_folder(arena), "bad.usda", text),
                  &a->options, HW_USD_ONE_ENTITY);
}

#define TRIANGLE(points, counts, indices)                                                          \
    "def Mesh \"M\" {\n point3f[] points = [(0, 0, 0), (1, 0, 0), " points "]\n"                   \
    " int[] faceVertexCounts = [" counts "]\n int[] faceVertexIndices = [" indices "]\n}"

TASK_TEST(bad_stages_name_the_prim_and_the_fault) {
    const char *const cases[][2] = {
        {TRIANGLE("(0, nan, 0)", "3", "0, 1, 2"), "/M: point 2 is not finite"},
        {TRIANGLE("(0, 1, 0)", "3", "0, 1, -1"), "/M: a face uses point -1"},
        {TRIANGLE("(0, 1, 0)", "4", "0, 1, 2"), "/M: its faces have 4 corners"},
        {TRIANGLE("(0, 1, 0)", "4, -1", "0, 1, 2"), "/M: face 1 has -1 corners"},
        {"def Cube \"C\" {\n double size = nan\n}", "/C.size is not a finite number"},
        {"def Cone \"C\" {\n token axis = \"W\"\n}", "/C.axis is \"W\""},
        {"def Cube \"C\" {\n float3 xformOp:scale = (0, 1, 1)\n"
         " token[] xformOpOrder = [\"!invert!xformOp:scale\"]\n}",
         "/C: its transform is not finite"},
        {"def PointInstancer \"P\" {\n int[] protoIndices = [0]\n}", "uses prototype 0, of 0"},
        {"def PointInstancer \"P\" {\n int[] protoIndices = [0, 0]\n"
         " point3f[] positions = [(0, 0, 0)]\n}",
         "positions has 1 values for 2 instances"},
        {"(\n metersPerUnit = 0\n)", "metersPerUnit is 0"},
        {"def Xform \"Empty\" {\n}", "there is no body and no visible shape under /"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(cases); i++) {
        assert_fails(task, import_text, &(attempt){cases[i][0], hw_default_options()},
                     HW_ERROR_INPUT, cases[i][1]);
    }
    assert_true(was_warned(task, "no metersPerUnit") && was_warned(task, "no upAxis"));
}

#define BROKEN_MESH TRIANGLE("(0, 1, 0)", "3", "0, 1, 3")

TASK_TEST(a_broken_mesh_stops_the_import_only_where_physics_needs_it) {
    attempt a = {"def Cube \"Sound\" {\n}\n" BROKEN_MESH, hw_default_options()};
    import_text(task, &a);
    assert_true(was_warned(task, "/M: a face uses point 3, but there are 3 points, so it is left"));
    a.text = "def Cube \"Sound\" (apiSchemas = [\"PhysicsRigidBodyAPI\"]) {\n" BROKEN_MESH "\n}";
    assert_fails(task, import_text, &a, HW_ERROR_INPUT, "/Sound/M: a face uses point 3");
}

TASK_TEST(bad_options_and_endless_instancers_are_refused) {
    attempt a = {"def PointInstancer \"P\" {\n int[] protoIndices = [0]\n rel prototypes = </P>\n}",
                 hw_default_options()};
    assert_fails(task, import_text, &a, HW_ERROR_INPUT, "/P: it is inside its own prototype");
    a.options.physics.prim_path = "/Q";
    assert_fails(task, import_text, &a, HW_ERROR_INPUT, "which has /P at its root");
    a.options.physics.visual_mesh_prim_patterns = (hw_string_list){(const char *[]){"(a"}, 1};
    assert_fails(task, import_text, &a, HW_ERROR_ARGUMENT, "\"(a\" is not a regular expression");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_decide_where_there_is_no_collision_api),
        cmocka_unit_test(collision_api_decides_where_it_is_authored),
        cmocka_unit_test(patterns_of_ones_own_apply_everywhere),
        cmocka_unit_test(primitives_stay_primitives_where_their_scale_allows),
        cmocka_unit_test(other_scales_make_meshes),
        cmocka_unit_test(faces_may_be_concave_holes_or_left_handed),
        cmocka_unit_test(primvars_obey_their_interpolation_and_indices),
        cmocka_unit_test(subsets_split_the_visual_and_not_the_collider),
        cmocka_unit_test(instances_share_meshes_and_have_their_own_bodies),
        cmocka_unit_test(bad_stages_name_the_prim_and_the_fault),
        cmocka_unit_test(a_broken_mesh_stops_the_import_only_where_physics_needs_it),
        cmocka_unit_test(bad_options_and_endless_instancers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
