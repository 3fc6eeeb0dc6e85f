// Whole conversions through the public calls, with a fault at each point. A sanitizer finds leaks.
#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/context.h"
#include "base/file.h"
#include "hullwright/hullwright.h"
#include "support.h"

// Points tried in each conversion, evenly spread. HULLWRIGHT_FULL tries them all.
enum { SAMPLED_POINTS = 120 };

static const char ARM[] =
    "<robot name='arm'><link name='a'><collision><geometry><mesh filename='ell.obj'/></geometry>"
    "</collision><visual><geometry><mesh filename='ell.obj'/></geometry></visual></link>"
    "<link name='b'><collision><geometry><box size='1 1 1'/></geometry></collision></link>"
    "<joint name='j' type='continuous'><parent link='a'/><child link='b'/></joint></robot>";

typedef struct conversion {
    hw_config config;
    hw_options options;
    const char *input, *output, *output_folder;
    hw_context *context;
    long files_until_cancel;
} conversion;

static size_t count_files(hw_arena *arena, const char *folder) {
    size_t count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *file; listing && (file = readdir(listing));) {
        if (!hw_equal(file->d_name, ".") && !hw_equal(file->d_name, "..")) {
            bool is_folder = file->d_type == DT_DIR;
            count +=
                1 + (is_folder ? count_files(arena, hw_path_join(arena, folder, file->d_name)) : 0);
        }
    }
    if (listing) {
        closedir(listing);
    }
    return count;
}

static bool cancel_in_time(const char *path, bool writes, void *user) {
    (void)path, (void)writes;
    conversion *job = user;
    if (__atomic_sub_fetch(&job->files_until_cancel, 1, __ATOMIC_RELAXED) == 0) {
        hw_cancel(job->context);
    }
    return true;
}

static const char *write_ell(hw_arena *arena, const char *folder) {
    const hw_mesh boxes[] = {make_box(arena, hw_v3(0, 0, 0), hw_v3(0.3, 0.1, 0.1)),
                             make_box(arena, hw_v3(0, 0, 0), hw_v3(0.1, 0.3, 0.1))};
    const char *path = hw_path_join(arena, folder, "ell.obj");
    hw_context *context = hw_context_create(NULL);
    assert_int_equal(hw_write_obj(context, boxes, 2, path), HW_OK);
    hw_context_destroy(context);
    return path;
}

static conversion plan(hw_arena *arena, const char *input, const char *output) {
    const char *folder = temporary_folder(arena);
    write_ell(arena, folder);
    write_text(arena, folder, "arm.urdf", ARM);
    conversion job = {hw_default_config(), hw_default_options(),
                      hw_path_join(arena, folder, input)};
    job.output_folder = hw_path_join(arena, folder, "out");
    job.output = write_text(arena, job.output_folder, output, "earlier");
    job.config.threads = 1;
    job.config.cache = false;
    job.config.cache_dir = hw_path_join(arena, folder, "cache");
    job.config.on_file = cancel_in_time;
    return job;
}

// After a failed step, the scene must be as it was: the step is tried again, and must succeed.
static size_t convert_with_retries(hw_arena *arena, conversion *job) {
    hw_context *context = job->context;
    hw_scene *scene = NULL;
    hw_report *report = NULL;
    size_t failures = 0;
    for (int step = 0; step < 5;) {
        size_t files = count_files(arena, job->output_folder);
        hw_status status =
            step == 0   ? hw_scene_create(context, &scene)
            : step == 1 ? hw_scene_add_stage(context, scene, job->input, &job->options)
            : step == 2 ? hw_scene_build(context, scene)
            : step == 3 ? hw_scene_report(context, scene, HW_REPORT_JSON, &report)
                        : hw_scene_export(context, scene, job->output, &job->options);
        if (status == HW_OK) {
            step++;
            continue;
        }
        if ((status != HW_ERROR_MEMORY && status != HW_ERROR_CANCELLED) || ++failures > 1) {
            fail_msg("step %d: %s", step, hw_error_message(context));
        }
        assert_string_equal(hw_read_file(arena, job->output).data, "earlier");
        assert_int_equal(count_files(arena, job->output_folder), files);
    }
    assert_int_equal(scene->entity_count, 1);
    hw_free(report);
    hw_free(scene);
    return failures;
}

// Returns the model, after a run in which allocation number `point`, or file number `file`, fails.
static hw_bytes convert_once(hw_arena *arena, conversion *job, long *point, long file,
                             size_t *failures) {
    write_text(arena, ".", job->output, "earlier");
    job->config.on_file_user = job;
    job->files_until_cancel = file;
    job->context = hw_context_create(&job->config);
    atomic_store(&job->context->allocations_until_failure, *point);
    *failures += convert_with_retries(arena, job);
    *point = atomic_load(&job->context->allocations_until_failure);
    hw_context_destroy(job->context);
    return hw_read_file(arena, job->output);
}

static void sweep(hw_arena *arena, conversion job) {
    size_t descriptors = count_files(arena, "/proc/self/fd"), failures = 0;
    long left = LONG_MAX;
    hw_bytes expected = convert_once(arena, &job, &left, 0, &failures);
    long files = -job.files_until_cancel, points = LONG_MAX - left;
    long stride = getenv("HULLWRIGHT_FULL") ? 1 : 1 + points / SAMPLED_POINTS;
    for (long trial = 1; trial <= points + files; trial += trial < points ? stride : 1) {
        hw_arena *scratch = hw_child_arena(arena);
        long point = trial <= points ? trial : 0;
        hw_bytes model = convert_once(scratch, &job, &point, trial - points, &failures);
        assert_int_equal(model.size, expected.size);
        assert_memory_equal(model.data, expected.data, expected.size);
        hw_scratch_end(scratch);
    }
    assert_true(failures > 0);
    assert_int_equal(count_files(arena, "/proc/self/fd"), descriptors);
}

TASK_TEST(a_decomposed_mesh_to_mjcf) {
    conversion job = plan(arena, "ell.obj", "model.xml");
    job.options.decompose.threshold = 0.3;
    sweep(arena, job);
}

TASK_TEST(a_kept_mesh_to_obj) {
    conversion job = plan(arena, "ell.obj", "model.obj");
    job.options.collision = (hw_collision_options){HW_OFF, HW_ON, NAN, NAN, .sdf = true};
    job.options.sdf.sdf_min_res = job.options.sdf.sdf_max_res = 16;
    sweep(arena, job);
}

TASK_TEST(a_robot_to_urdf_on_two_threads) {
    conversion job = plan(arena, "arm.urdf", "model.urdf");
    job.config.threads = 2;
    sweep(arena, job);
}

TASK_TEST(a_stage_through_the_cache) {
    const char *const outputs[] = {"model.xml", "model.usdz", "model.glb"};
    for (size_t i = 0; i < HW_COUNT_OF(outputs); i++) {
        conversion job = plan(arena, SOURCE_DIR "/examples/cabinet.usda", outputs[i]);
        job.config.cache = true;
        convert_once(arena, &job, &(long){0}, 0, &(size_t){0});
        sweep(arena, job);
    }
}

TASK_TEST(a_soft_body_to_usd) {
    conversion job = plan(arena, "ell.obj", "model.usda");
    job.options.morph.body_type = HW_AS_FEM;
    job.options.tet.tet_size_ratio = 0.5;
    sweep(arena, job);
}

TASK_TEST(textured_meshes_to_glb) {
    sweep(arena, plan(arena, SOURCE_DIR "/tests/data/meshes/features.gltf", "model.glb"));
    sweep(arena, plan(arena, SOURCE_DIR "/tests/data/meshes/crate.obj", "model.glb"));
}

static bool die_in_time(const char *path, bool writes, void *user) {
    (void)path;
    if (writes && --*(long *)user == 0) {
        raise(SIGKILL);
    }
    return true;
}

static bool convert(const conversion *job) {
    hw_context *context = hw_context_create(&job->config);
    hw_scene *scene = NULL;
    bool done = hw_scene_create(context, &scene) == HW_OK &&
                hw_scene_add_stage(context, scene, job->input, &job->options) == HW_OK &&
                hw_scene_build(context, scene) == HW_OK &&
                hw_scene_export(context, scene, job->output, &job->options) == HW_OK;
    hw_free(scene);
    hw_context_destroy(context);
    return done;
}

TASK_TEST(a_kill_between_any_two_files_leaves_the_earlier_model) {
    conversion job = plan(arena, "ell.obj", "model.xml");
    job.config.on_file = NULL;
    assert_true(convert(&job));
    const char *hull =
        hw_path_join(arena, job.output_folder, "model_xml_assets/model_ell_hull_0.stl");
    hw_bytes model = hw_read_file(arena, job.output), mesh = hw_read_file(arena, hull);
    job.options.morph.scale = hw_v3(2, 2, 2);
    job.config.on_file = die_in_time;
    for (long files = 1;; files++) {
        job.config.on_file_user = &files;
        pid_t child = fork();
        if (child == 0) {
            _exit(!convert(&job));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (!WIFSIGNALED(status)) {
            assert_true(status == 0 && files > 3);
            break;
        }
        assert_string_equal(hw_read_file(arena, job.output).data, model.data);
        assert_memory_equal(hw_read_file(arena, hull).data, mesh.data, mesh.size);
    }
    assert_string_not_equal(hw_read_file(arena, job.output).data, model.data);
}

TASK_TEST(null_arguments_are_refused) {
    hw_context *context = hw_context_create(NULL);
    hw_mesh *mesh;
    hw_hulls *hulls;
    hw_report *report;
    hw_options unstamped = {0};
    hw_mesh box = make_box(arena, hw_v3(0, 0, 0), hw_v3(1, 1, 1));
    const hw_status statuses[] = {
        hw_scene_create(context, NULL),
        hw_scene_add_stage(context, NULL, "a.obj", NULL),
        hw_scene_build(context, NULL),
        hw_scene_report(context, NULL, HW_REPORT_TREE, &report),
        hw_load_mesh(context, NULL, NULL, &mesh),
        hw_write_obj(context, NULL, 0, "a.obj"),
        hw_decompose(context, NULL, NULL, &hulls),
        hw_decompose(context, &box, NULL, NULL),
        hw_decompose(context, &box, &unstamped, &hulls),
        hw_cache_trim(context, 0, NULL),
    };
    for (size_t i = 0; i < HW_COUNT_OF(statuses); i++) {
        assert_int_equal(statuses[i], HW_ERROR_ARGUMENT);
    }
    assert_null(hulls);
    hw_context_destroy(context);
}

TASK_TEST(a_scene_grows_after_a_build_and_a_failed_file) {
    conversion job = plan(arena, "arm.urdf", "model.xml");
    job.config.on_file = NULL;
    hw_context *context = hw_context_create(&job.config);
    hw_scene *scene;
    assert_int_equal(hw_scene_create(context, &scene), HW_OK);
    assert_int_equal(hw_scene_add_entity(context, scene, job.input, NULL), HW_OK);
    assert_int_equal(hw_scene_build(context, scene), HW_OK);
    const hw_collider *first = scene->entities->links->collision_geoms->collider;
    assert_int_equal(hw_scene_add_entity(context, scene, "absent.usda", NULL), HW_ERROR_IO);
    hw_context_destroy(context);

    context = hw_context_create(&job.config);
    for (int i = 1; i <= 200; i++) {
        job.options.morph.mass = i;
        assert_int_equal(hw_scene_add_entity(context, scene, job.input, &job.options), HW_OK);
    }
    assert_int_equal(hw_scene_build(context, scene), HW_OK);
    const hw_entity *entities = scene->entities;
    assert_ptr_equal(entities[0].links->collision_geoms->collider, first);
    assert_ptr_equal(entities[1].links->collision_geoms->collider,
                     entities[200].links->collision_geoms->collider);
    assert_near(entities[200].links[0].inertial.mass + entities[200].links[1].inertial.mass, 200,
                1e-9);
    hw_free(scene);
    hw_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decomposed_mesh_to_mjcf),
        cmocka_unit_test(a_kept_mesh_to_obj),
        cmocka_unit_test(a_robot_to_urdf_on_two_threads),
        cmocka_unit_test(a_stage_through_the_cache),
        cmocka_unit_test(a_soft_body_to_usd),
        cmocka_unit_test(textured_meshes_to_glb),
        cmocka_unit_test(a_kill_between_any_two_files_leaves_the_earlier_model),
        cmocka_unit_test(null_arguments_are_refused),
        cmocka_unit_test(a_scene_grows_after_a_build_and_a_failed_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
