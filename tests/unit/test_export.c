// The exporters through the public calls. tests/test_mjcf.py and its neighbours check what they
// write against simulators and other readers.
#include <glob.h>
#include <unistd.h>

#include "base/context.h"
#include "base/xml.h"
#include "hullwright/hullwright.h"
#include "support.h"

static const char *const NAMES[] = {"out.xml", "out.urdf", "out.usda", "out.usdz"};

static const char WEDGE[] = "mtllib wedge.mtl\nusemtl m\nv 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\n"
                            "vt 0 0\nvt 1 0\nvn 0 0 1\nf 1/1/1 3/2/1 2/1/1\nf 1/2/1 2/1/1 4/1/1\n"
                            "f 2/1/1 3/1/1 4/1/1\nf 3/1/1 1/1/1 4/2/1\n";

#define MESH "<geometry><mesh filename='package://kit/wedge.obj' scale='-1 2 1'/></geometry>"
#define JOINT(type, parent, child, inside)                                                         \
    "<joint name='to_" child "' type='" type "'><parent link='" parent "'/><child link='" child    \
    "'/><origin xyz='0 0 .02' rpy='0 .3 0'/>" inside "</joint>"

// clang-format off
static const char ROBOT[] =
    "<robot name='r'><material name='t'><texture filename='dot.ppm'/></material>"
    "<link name='a'><visual>" MESH "</visual><collision name='c'>" MESH "<extra/></collision></link>"
    "<link name='b'><collision><geometry><capsule radius='.1' length='.2'/></geometry></collision>"
    "<visual><geometry><box size='1 1 1'/></geometry><material name='t'/></visual></link>"
    "<link name='c'><collision>" MESH "</collision></link><link name='d'/><link name='e'/>"
    "<link name='f'><inertial><mass value='1'/><inertia ixx='9' iyy='1' izz='1'/></inertial></link>"
    JOINT("revolute", "a", "b", "<limit lower='1' upper='2' effort='3'/>")
    JOINT("prismatic", "b", "c", "<axis xyz='0 -1 0'/><mimic joint='to_b' multiplier='.01'/>")
    JOINT("planar", "c", "d", "<axis xyz='1 1 0'/>")
    JOINT("spherical", "d", "e", "")
    JOINT("floating", "e", "f", "")
    "</robot>";
// clang-format on

#define BODY(type, name)                                                                           \
    "def " type " \"" name                                                                         \
    "\" (apiSchemas = [\"PhysicsRigidBodyAPI\", \"PhysicsCollisionAPI\"]) {}\n"
#define USD_JOINT(type, name, parent, child, inside)                                               \
    "def Physics" type "Joint \"" name "\" (apiSchemas = [\"PhysicsDriveAPI:angular\"]) {\n"       \
    "rel physics:body0 = </" parent ">\nrel physics:body1 = </" child ">\n" inside "\n}\n"

// clang-format off
static const char STAGE[] =
    "#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = \"Z\"\n)\n"
    BODY("Cube", "a") BODY("Cone", "b") BODY("Cylinder", "c") BODY("Plane", "d")
    USD_JOINT("Revolute", "ab", "a", "b", "float drive:angular:physics:stiffness = 1e12")
    USD_JOINT("Spherical", "bc", "b", "c", "float physics:coneAngle0Limit = 9")
    USD_JOINT("Prismatic", "ca", "c", "a", "bool physics:excludeFromArticulation = 1")
    USD_JOINT("Revolute", "dc", "d", "c", "")
    USD_JOINT("Distance", "ad", "a", "d", "float physics:maxDistance = 1")
    "def MjcTendon \"t\" {\nrel mjc:path = [</ab>, </dc>]\n}\n";
// clang-format on

static const char *write_robot(hw_arena *arena, const char *folder) {
    write_text(arena, folder, "wedge.obj", WEDGE);
    write_text(arena, folder, "wedge.mtl", "newmtl m\nmap_Kd -s 2 2 1 dot.ppm\n");
    write_text(arena, folder, "dot.ppm", "P6 1 1 255\nabc");
    return write_text(arena, folder, "robot.urdf", ROBOT);
}

static void destroy_context(void *context) {
    hw_context_destroy(context);
}

static void free_result(void *result) {
    hw_free(result);
}

static hw_context *make_context(hw_arena *arena, int64_t threads) {
    hw_config config = hw_default_config();
    config.cache = false;
    config.threads = threads;
    hw_context *context = hw_context_create(&config);
    hw_defer(arena, destroy_context, context);
    return context;
}

// The robot alone, or with the stage.
static hw_scene *load(hw_arena *arena, hw_context *context, const char *folder, bool with_stage) {
    hw_scene *scene;
    assert_int_equal(hw_scene_create(context, &scene), HW_OK);
    hw_defer(arena, free_result, scene);
    hw_scene_add_stage(context, scene, write_robot(arena, folder), NULL);
    assert_string_equal(hw_error_message(context), "");
    if (with_stage) {
        hw_scene_add_stage(context, scene, write_text(arena, folder, "stage.usda", STAGE), NULL);
        assert_string_equal(hw_error_message(context), "");
    }
    return scene;
}

static hw_bytes export_with(hw_arena *arena, int64_t threads, const char *name, bool with_stage) {
    const char *folder = temporary_folder(arena), *path = hw_path_join(arena, folder, name);
    hw_context *context = make_context(arena, threads);
    hw_scene *scene = load(arena, context, folder, with_stage);
    assert_int_equal(hw_scene_build(context, scene), HW_OK);
    hw_scene_export(context, scene, path, NULL);
    assert_string_equal(hw_error_message(context), "");
    return hw_read_file(arena, path);
}

TASK_TEST(writes_the_same_bytes_on_any_threads) {
    for (size_t i = 0; i < 2 * HW_COUNT_OF(NAMES); i++) {
        hw_bytes one = export_with(arena, 1, NAMES[i / 2], i % 2);
        hw_bytes two = export_with(arena, 2, NAMES[i / 2], i % 2);
        assert_int_equal(one.size, two.size);
        assert_memory_equal(one.data, two.data, one.size);
    }
}

TASK_TEST(hoists_a_free_joint_and_closes_a_sliding_loop) {
    const hw_xml *root = hw_xml_parse(arena, export_with(arena, 1, "out.xml", true), "out.xml");
    size_t floating = 0;
    HW_XML_EACH(body, hw_xml_child(root, "worldbody"), "body") {
        floating += hw_xml_child(body, "freejoint") != NULL;
    }
    assert_int_equal(floating, 3);
    assert_string_equal(hw_xml_get(hw_xml_child(hw_xml_child(root, "equality"), "weld"), "name"),
                        "/ca_weld");
}

static size_t count_files(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

TASK_TEST(writes_a_repeated_mesh_or_image_once) {
    const char *folder = temporary_folder(arena);
    hw_context *context = make_context(arena, 1);
    hw_scene *scene = load(arena, context, folder, false);
    const char *other_uvs = hw_format(arena, "vt .5 .5\n%s", WEDGE);
    const char *added[] = {hw_path_join(arena, folder, "robot.urdf"),
                           hw_path_join(arena, folder, "wedge.obj"),
                           write_text(arena, folder, "copy.obj", WEDGE),
                           write_text(arena, folder, "other.obj", other_uvs)};
    // The robot has a mirrored wedge and a box.
    const size_t meshes[] = {2, 3, 3, 4};
    for (size_t i = 0; i < HW_COUNT_OF(added); i++) {
        assert_int_equal(hw_scene_add_stage(context, scene, added[i], NULL), HW_OK);
        assert_int_equal(hw_scene_build(context, scene), HW_OK);
        const char *path = hw_format(arena, "%s/%zu/m.xml", folder, i);
        assert_int_equal(hw_scene_export(context, scene, path, NULL), HW_OK);
        assert_int_equal(count_files(hw_format(arena, "%s/%zu/*/*.msh", folder, i)), meshes[i]);
        assert_int_equal(count_files(hw_format(arena, "%s/%zu/*/*.png", folder, i)), 1);
    }
}

TASK_TEST(refuses_bad_requests) {
    const char *folder = temporary_folder(arena), *path = hw_path_join(arena, folder, "out.xml");
    hw_context *context = make_context(arena, 1);
    const hw_scene *scene = load(arena, context, folder, false);
    assert_int_equal(hw_scene_export(context, scene, path, NULL), HW_ERROR_ARGUMENT);
    assert_non_null(strstr(hw_error_message(context), "not built"));
    assert_int_equal(hw_scene_export(context, NULL, path, NULL), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_scene_export(context, scene, NULL, NULL), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_check_export_path(context, "a.sdf"), HW_ERROR_ARGUMENT);
    assert_int_equal(hw_check_export_path(context, "a.USDZ"), HW_OK);
}

TASK_TEST(exports_an_empty_scene) {
    hw_context *context = make_context(arena, 1);
    hw_scene *scene;
    assert_int_equal(hw_scene_create(context, &scene), HW_OK);
    hw_defer(arena, free_result, scene);
    for (size_t i = 0; i < HW_COUNT_OF(NAMES); i++) {
        const char *path = hw_path_join(arena, temporary_folder(arena), NAMES[i]);
        assert_int_equal(hw_scene_export(context, scene, path, NULL), HW_OK);
        assert_true(hw_is_file(path));
    }
}

TASK_TEST(leaves_nothing_when_memory_runs_out) {
    const char *folder = temporary_folder(arena);
    hw_context *context = make_context(arena, 1);
    hw_scene *scene = load(arena, context, folder, true);
    assert_int_equal(hw_scene_build(context, scene), HW_OK);
    for (size_t i = 0; i < HW_COUNT_OF(NAMES); i++) {
        const char *subfolder = hw_format(arena, "%s/%zu", folder, i);
        hw_status status = HW_ERROR_MEMORY;
        for (long allowed = 1; status != HW_OK; allowed += 1 + allowed / 8) {
            assert_int_equal(status, HW_ERROR_MEMORY);
            assert_int_not_equal(access(subfolder, F_OK), 0);
            context->allocations_until_failure = allowed;
            status =
                hw_scene_export(context, scene, hw_path_join(arena, subfolder, NAMES[i]), NULL);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_the_same_bytes_on_any_threads),
        cmocka_unit_test(hoists_a_free_joint_and_closes_a_sliding_loop),
        cmocka_unit_test(writes_a_repeated_mesh_or_image_once),
        cmocka_unit_test(refuses_bad_requests),
        cmocka_unit_test(exports_an_empty_scene),
        cmocka_unit_test(leaves_nothing_when_memory_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
