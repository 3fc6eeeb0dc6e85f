#include "export/export.h"

#include "base/file.h"
#include "options/table.h"

static const struct {
    const char *extension;
    hw_exporter *write;
} FORMATS[] = {
    {".xml", hw_export_mjcf}, // MJCF
    {".urdf", hw_export_urdf}, {".usda", hw_export_usd}, {".usdz", hw_export_usd},
    {".glb", hw_export_glb},   {".obj", hw_export_obj},
};

static hw_exporter *find_exporter(hw_task *task, const char *path) {
    if (!path) {
        hw_fail(task, HW_ERROR_ARGUMENT, "the output path is NULL");
    }
    for (size_t i = 0; i < HW_COUNT_OF(FORMATS); i++) {
        if (hw_has_extension(path, FORMATS[i].extension) && FORMATS[i].write) {
            return FORMATS[i].write;
        }
    }
    hw_fail(task, HW_ERROR_ARGUMENT,
            "%s: unknown output format; end the name with .xml (MJCF), .urdf, .usda, .usdz, .glb "
            "or .obj",
            path);
}

hw_status hw_check_export_path(hw_context *context, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        find_exporter(task, path);
    }
    return hw_call_end(task);
}

hw_status hw_scene_export(hw_context *context, const hw_scene *scene, const char *path,
                          const hw_options *options) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        double start = hw_now();
        hw_options checked = hw_checked_options(task, options);
        hw_exporter *write = find_exporter(task, path);
        if (!scene) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the scene is NULL");
        }
        hw_outputs *outputs = hw_outputs_begin(hw_scratch_begin(task));
        write(task, scene, path, &checked, outputs);
        hw_outputs_commit(outputs);
        hw_record_time(task, "export", start);
    }
    return hw_call_end(task);
}
