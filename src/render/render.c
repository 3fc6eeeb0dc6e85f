#include "hullwright/render.h"

#include "base/output.h"
#include "material/image.h"
#include "options/table.h"
#include "render/contents.h"
#include "render/trace.h"

// One of these is set.
typedef struct request {
    const hw_scene *scene;
    const hw_mesh *meshes;
    size_t mesh_count;
    const hw_tets *tets;
    const hw_particles *particles;
} request;

static void fill_world(hw_world *world, const request *shown, hw_vis_mode mode,
                       const hw_render_options *options) {
    hw_task *task = hw_arena_task(world->arena);
    if (shown->scene) {
        hw_show_scene(world, shown->scene, mode, options);
    } else if (shown->tets) {
        hw_show_tets(world, shown->tets, hw_identity_pose(), options);
    } else if (shown->particles) {
        hw_show_particles(world, shown->particles, hw_identity_pose(), options);
    } else if (shown->meshes) {
        for (size_t i = 0; i < shown->mesh_count; i++) {
            hw_check_mesh(task, &shown->meshes[i]);
            hw_show_colored(world, &shown->meshes[i], hw_identity_affine());
        }
    } else {
        hw_fail(task, HW_ERROR_ARGUMENT, "what is to be rendered is NULL");
    }
    hw_world_finish(world);
    if (world->instances.count == 0) {
        hw_warn(task, "the picture is empty: there is no %s geometry",
                mode == HW_VIS_COLLISION ? "collision" : "visual");
    }
}

static hw_pixels draw(hw_task *task, hw_arena *out, const request *shown,
                      const hw_render_options *options) {
    if (hw_vec3_equal(options->camera_pos, options->camera_lookat)) {
        hw_fail(task, HW_ERROR_ARGUMENT, "camera_pos and camera_lookat are the same point");
    }
    size_t views = shown->scene && options->vis_mode == HW_VIS_BOTH ? 2 : 1;
    hw_pixels picture = {NULL, (uint32_t)(views * (size_t)options->width),
                         (uint32_t)options->height};
    HW_CHECK_LIMIT(task, max_image_pixels, (double)picture.width * picture.height,
                   "pixels in the picture");
    picture.rgba = hw_alloc(out, (size_t)picture.width * picture.height, 4);

    hw_arena *scratch = hw_scratch_begin(task);
    hw_world worlds[2] = {{scratch}, {scratch}};
    for (size_t i = 0; i < views; i++) {
        fill_world(&worlds[i], shown, views == 2 ? (hw_vis_mode)i : options->vis_mode, options);
    }
    hw_camera camera = hw_place_camera(worlds, views, options);
    for (size_t i = 0; i < views; i++) {
        hw_trace_view(task, &worlds[i], &camera, (size_t)options->samples, picture,
                      i * camera.width);
    }
    hw_scratch_end(scratch);
    return picture;
}

static hw_status render(hw_context *context, const request *shown, const hw_options *options,
                        hw_pixels **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!result) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the place for the picture is NULL");
        }
        *result = NULL;
        double start = hw_now();
        hw_options checked = hw_checked_options(task, options);
        hw_arena *out = hw_scratch_begin(task);
        hw_pixels picture = draw(task, out, shown, &checked.render);
        hw_record_time(task, "render", start);
        *result = hw_publish(out, &picture, sizeof picture);
    }
    return hw_call_end(task);
}

hw_status hw_render(hw_context *context, const hw_scene *scene, const hw_options *options,
                    hw_pixels **result) {
    return render(context, &(request){.scene = scene}, options, result);
}

hw_status hw_render_meshes(hw_context *context, const hw_mesh *meshes, size_t count,
                           const hw_options *options, hw_pixels **result) {
    return render(context, &(request){.meshes = meshes, .mesh_count = count}, options, result);
}

hw_status hw_render_tets(hw_context *context, const hw_tets *tets, const hw_options *options,
                         hw_pixels **result) {
    return render(context, &(request){.tets = tets}, options, result);
}

hw_status hw_render_particles(hw_context *context, const hw_particles *particles,
                              const hw_options *options, hw_pixels **result) {
    return render(context, &(request){.particles = particles}, options, result);
}

hw_status hw_write_png(hw_context *context, const hw_pixels *pixels, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!pixels || !pixels->rgba || !path) {
            hw_fail(task, HW_ERROR_ARGUMENT, "hw_write_png needs pixels and a path");
        }
        hw_bytes png = hw_encode_png(hw_scratch_begin(task), *pixels);
        hw_write_file(task, path, png.data, png.size);
    }
    return hw_call_end(task);
}
