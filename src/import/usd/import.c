// What holds for a whole stage: its units, its gravity, and which part of it is loaded.
#include "import/usd/importer.h"

static const double FALLBACK_METRES_PER_UNIT = 0.01;

static double stage_number(const hw_usd_importer *importer, const char *key, double fallback) {
    hw_usd_value value =
        hw_usd_metadata(importer->scratch, hw_usd_root(importer->stage), NULL, key);
    if (!hw_usd_is_numeric(value) || value.count == 0) {
        return fallback;
    }
    double number = hw_usd_number_at(value, 0);
    if (!(number > 0 && isfinite(number))) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s is %g, and must be above 0", key, number);
    }
    return number;
}

static const char *stage_word(const hw_usd_importer *importer, const char *key) {
    return hw_usd_string_of(
        hw_usd_metadata(importer->scratch, hw_usd_root(importer->stage), NULL, key));
}

static void read_units(hw_usd_importer *importer) {
    const hw_physics_options *options = &importer->options->physics;
    double metres = options->meters_per_unit;
    metres = isnan(metres) ? stage_number(importer, "metersPerUnit", NAN) : metres;
    if (isnan(metres)) {
        metres = FALLBACK_METRES_PER_UNIT;
        hw_warn(importer->task, "the stage has no metersPerUnit, so it is read in centimetres; "
                                "set meters_per_unit if that is wrong");
    }
    const char *up = options->up_axis == HW_UP_FROM_STAGE ? stage_word(importer, "upAxis")
                     : options->up_axis == HW_UP_AXIS_Z   ? "Z"
                                                          : "Y";
    if (!up || !(hw_equal(up, "Y") || hw_equal(up, "Z"))) {
        up = "Y";
        hw_warn(importer->task, "the stage has no upAxis of Y or Z, so it is read with Y up; "
                                "set up_axis if that is wrong");
    }
    importer->metres = metres;
    importer->kilograms = stage_number(importer, "kilogramsPerUnit", 1);
    importer->stage_to_scene.linear =
        hw_equal(up, "Z") ? hw_mat3_diagonal(hw_v3(metres, metres, metres))
                          : (hw_mat3){{{metres, 0, 0}, {0, 0, -metres}, {0, metres, 0}}};
}

static void read_physics_scene(hw_usd_importer *importer, hw_scene *scene) {
    hw_task *task = importer->task;
    const hw_usd_prim *root = hw_usd_root(importer->stage), *prim = root;
    while (prim && !hw_equal(prim->type_name, "PhysicsScene")) {
        prim = hw_usd_next(prim, root);
    }
    importer->mujoco_degrees =
        !prim ||
        !hw_equal(hw_usd_get_string(importer->scratch, prim, "mjc:compiler:angle", ""), "radian");
    if (!prim) {
        return;
    }
    importer->inverts_groups =
        hw_usd_bool_or(task, prim, "physxScene:invertCollisionGroupFilter", false);
    // No direction is down, and a negative magnitude is the Earth's.
    hw_vec3 down = hw_usd_vec3_or(task, prim, "physics:gravityDirection", hw_v3(0, 0, 0));
    down = hw_normalize(hw_mat3_apply(importer->stage_to_scene.linear, down));
    double magnitude = hw_usd_real_or(task, prim, "physics:gravityMagnitude", -1);
    scene->gravity = hw_scale(hw_length(down) > 0 ? down : hw_v3(0, 0, -1),
                              magnitude >= 0 && isfinite(magnitude) ? magnitude * importer->metres
                                                                    : HW_STANDARD_GRAVITY);
    double rate = hw_usd_real_or(task, prim, "newton:timeStepsPerSecond",
                                 hw_usd_real_or(task, prim, "physxScene:timeStepsPerSecond", NAN));
    double timestep = hw_usd_real_or(task, prim, "mjc:option:timestep", 1 / rate);
    scene->timestep = timestep > 0 && isfinite(timestep) ? timestep : scene->timestep;
}

static const char *list_root_prims(const hw_usd_importer *importer) {
    enum { MOST = 8 };
    hw_text text = {.arena = importer->scratch};
    const hw_usd_prim *prim = hw_usd_first_child(hw_usd_root(importer->stage));
    for (int i = 0; prim && i < MOST; i++, prim = hw_usd_next_sibling(prim)) {
        hw_append_format(&text, "%s/%s", i > 0 ? ", " : "", prim->name);
    }
    hw_append(&text, prim ? " ..." : text.count == 0 ? "nothing" : "");
    return hw_text_string(&text);
}

static const hw_usd_prim *find_from_root(const hw_usd_importer *importer, const char *path) {
    const hw_usd_prim *prim = hw_usd_find_prim(
        importer->stage, path[0] == '/' ? path : hw_format(importer->scratch, "/%s", path));
    return prim && prim->active ? prim : NULL;
}

static const hw_usd_prim *find_top(const hw_usd_importer *importer) {
    const char *path = importer->options->physics.prim_path;
    const hw_usd_prim *top = path ? find_from_root(importer, path) : NULL;
    if (path && !top) {
        hw_fail(importer->task, HW_ERROR_INPUT,
                "prim_path %s is not an active prim of the stage, which has %s at its root", path,
                list_root_prims(importer));
    }
    if (!path && importer->scope == HW_USD_ONE_ENTITY) {
        const char *name = stage_word(importer, "defaultPrim");
        top = name ? find_from_root(importer, name) : NULL;
    }
    return top ? top : hw_usd_root(importer->stage);
}

static bool same_strings(hw_string_list a, hw_string_list b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++) {
        if (!hw_equal(a.items[i], b.items[i])) {
            return false;
        }
    }
    return a.count == b.count;
}

static void prepare_roles(hw_usd_importer *importer) {
    const hw_physics_options *given = &importer->options->physics;
    hw_physics_options usual = hw_default_options().physics;
    importer->collision_patterns = hw_usd_compile_patterns(
        importer->scratch, given->collision_mesh_prim_patterns, "collision_mesh_prim_patterns");
    importer->visual_patterns = hw_usd_compile_patterns(
        importer->scratch, given->visual_mesh_prim_patterns, "visual_mesh_prim_patterns");
    importer->roles_by_name =
        given->geometry_roles == HW_ROLES_PATTERNS ||
        !same_strings(given->collision_mesh_prim_patterns, usual.collision_mesh_prim_patterns) ||
        !same_strings(given->visual_mesh_prim_patterns, usual.visual_mesh_prim_patterns);
}

static hw_string_list copy_missing_layers(const hw_usd_importer *importer) {
    hw_string_list missing = hw_usd_missing_layers(importer->stage);
    const char **items = HW_ALLOC(importer->out, const char *, missing.count);
    for (size_t i = 0; i < missing.count; i++) {
        items[i] = hw_string_copy(importer->out, missing.items[i]);
    }
    return (hw_string_list){items, missing.count};
}

void hw_usd_report_fault(hw_usd_importer *importer, const hw_usd_prim *prim, const char *fault,
                         bool has_physics) {
    const char *message =
        hw_format(importer->scratch, "%s: %s", hw_usd_path(importer, prim), fault);
    if (has_physics) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s", message);
    }
    importer->first_fault = importer->first_fault ? importer->first_fault : message;
    hw_warn(importer->task, "%s, so it is left out", message);
}

static void explain_nothing(const hw_usd_importer *importer) {
    if (importer->first_fault) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s", importer->first_fault);
    }
    bool lacks_layers = hw_usd_missing_layers(importer->stage).count > 0;
    const char *message = hw_format(
        importer->scratch, "there is no body and no visible shape under %s%s",
        hw_usd_path(importer, importer->top), lacks_layers ? ", and some layers are missing" : "");
    if (importer->scope == HW_USD_ONE_ENTITY && !lacks_layers) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s", message);
    }
    hw_warn(importer->task, "%s", message);
}

void hw_import_usd(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                   const hw_options *options, hw_usd_scope scope) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_usd_importer importer = {
        .task = task,
        .out = out,
        .scratch = scratch,
        .options = options,
        .scope = scope,
        .store = {.out = out, .scratch = scratch},
    };
    prepare_roles(&importer);
    importer.stage = hw_usd_open_stage(task, scratch, path, &options->stage);
    const char *subject = hw_set_subject(task, path);
    importer.materials = hw_usd_materials_begin(out, scratch, importer.stage, &options->material);
    importer.notes = HW_ALLOC_ZERO(scratch, hw_usd_prim_note, hw_usd_prim_count(importer.stage));
    importer.top = find_top(&importer);
    read_units(&importer);
    read_physics_scene(&importer, scene);
    scene->missing_layers = copy_missing_layers(&importer);

    size_t entity_count = scene->entity_count;
    hw_usd_walk(&importer);
    hw_usd_make_entities(&importer, scene);
    hw_usd_make_filters(&importer, scene, entity_count);
    if (scene->entity_count == entity_count) {
        explain_nothing(&importer);
    }
    hw_set_subject(task, subject);
    hw_scratch_end(scratch);
}
