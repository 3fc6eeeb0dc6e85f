// The public calls that make, fill and build a scene.
#include "base/text.h"
#include "import/import.h"
#include "options/table.h"
#include "pipeline/build.h"
#include "scene/check.h"

typedef struct owned_scene {
    hw_scene scene;
    const char *refusal; // Why it may not be built: layers that are missing without leave.
} owned_scene;

hw_status hw_scene_create(hw_context *context, hw_scene **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!result) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the result is NULL");
        }
        *result = NULL;
        owned_scene empty = {hw_default_scene()};
        *result = hw_publish(hw_scratch_begin(task), &empty, sizeof empty);
    }
    return hw_call_end(task);
}

static hw_link_set renumber(hw_arena *out, hw_link_set set, size_t earlier_entities) {
    hw_link_ref *items = HW_COPY(out, hw_link_ref, set.items, set.count);
    for (size_t i = 0; i < set.count; i++) {
        items[i].entity += earlier_entities;
    }
    return (hw_link_set){items, set.count};
}

static hw_string_list join_lists(hw_arena *out, hw_string_list first, hw_string_list second) {
    const char **items = HW_ALLOC(out, const char *, first.count + second.count);
    for (size_t i = 0; i < first.count + second.count; i++) {
        items[i] = i < first.count ? first.items[i] : second.items[i - first.count];
    }
    return (hw_string_list){items, first.count + second.count};
}

// `home` is the scene's arena, and `out` that of the part.
static void append_part(hw_arena *home, hw_arena *out, hw_scene *scene, const hw_scene *part) {
    hw_string_list missing = join_lists(out, scene->missing_layers, part->missing_layers);
    size_t earlier = scene->entity_count;
    for (size_t i = 0; i < part->filter_count; i++) {
        hw_filter filter = part->filters[i];
        if (earlier > 0) {
            filter.first = renumber(out, filter.first, earlier);
            filter.second = renumber(out, filter.second, earlier);
            filter.first_entity += earlier;
        }
        hw_append_filter(home, scene, filter);
    }
    for (size_t i = 0; i < part->entity_count; i++) {
        hw_append_entity(home, scene, &part->entities[i]);
    }
    scene->missing_layers = missing;
    scene->timestep = isnan(part->timestep) ? scene->timestep : part->timestep;
    if (!hw_vec3_equal(part->gravity, hw_default_scene().gravity)) {
        scene->gravity = part->gravity;
    }
}

static void add_file(hw_arena *home, hw_arena *out, owned_scene *owned, const char *path,
                     const hw_options *options, hw_usd_scope scope) {
    hw_task *task = hw_arena_task(out);
    double start = hw_now();
    hw_scene part = hw_import(task, out, path, options, scope);
    const char *subject = hw_set_subject(task, path);
    for (size_t i = 0; i < part.entity_count; i++) {
        hw_check_entity(task, &part.entities[i]);
        if (!options->morph.collision) {
            hw_drop_colliders(task, &part.entities[i]);
        }
    }
    hw_set_subject(task, subject);
    const char *refusal = owned->refusal;
    if (part.missing_layers.count > 0 && !options->stage.allow_missing) {
        refusal = hw_format(out, "%s%s%s", refusal ? refusal : "", refusal ? "\n" : "",
                            hw_describe_missing_layers(out, &part, path));
    }
    append_part(home, out, &owned->scene, &part);
    owned->refusal = refusal;
    hw_record_time(task, "import", start);
}

static hw_status add(hw_context *context, hw_scene *scene, const char *path,
                     const hw_options *options, hw_usd_scope scope) {
    const hw_scene before = scene ? *scene : hw_default_scene();
    hw_arena *volatile out = NULL;
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!scene || !path) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the scene or the path is NULL");
        }
        hw_options checked = hw_checked_options(task, options);
        hw_check_cancel(task);
        hw_arena *home = hw_reopen(task, scene);
        out = hw_child_arena(home);
        add_file(home, out, (owned_scene *)scene, path, &checked, scope);
    } else if (out) {
        scene->entity_count = before.entity_count;
        scene->filter_count = before.filter_count;
        hw_scratch_end(out);
    }
    return hw_call_end(task);
}

hw_status hw_scene_add_stage(hw_context *context, hw_scene *scene, const char *path,
                             const hw_options *options) {
    return add(context, scene, path, options, HW_USD_WHOLE_STAGE);
}

hw_status hw_scene_add_entity(hw_context *context, hw_scene *scene, const char *path,
                              const hw_options *options) {
    return add(context, scene, path, options, HW_USD_ONE_ENTITY);
}

hw_status hw_scene_build(hw_context *context, hw_scene *scene) {
    hw_arena *volatile out = NULL;
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!scene) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the scene is NULL");
        }
        const char *refusal = ((const owned_scene *)scene)->refusal;
        if (refusal) {
            hw_fail(task, HW_ERROR_INPUT, "%s", refusal);
        }
        hw_check_cancel(task);
        out = hw_child_arena(hw_reopen(task, scene));
        hw_build_entities(task, out, scene->entities, scene->entity_count);
    } else {
        hw_scratch_end(out);
    }
    return hw_call_end(task);
}
