// Converting one asset, and the record that says how it went and what it read and wrote.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch/batch.h"

enum { PICTURE_WIDTH = 320, PICTURE_HEIGHT = 240, PICTURE_SAMPLES = 4 };

bool begin_file(const batch *job, staged_file *file) {
    snprintf(file->temporary, sizeof file->temporary, "%s/" RECORD_FOLDER "/.hullwright-XXXXXX.tmp",
             job->output);
    int descriptor = mkstemps(file->temporary, (int)strlen(".tmp"));
    if (descriptor < 0) {
        return false;
    }
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, 0666 & ~mask);
    file->stream = checked(fdopen(descriptor, "w"));
    return true;
}

bool commit_file(staged_file *file, const char *path) {
    bool is_whole = !ferror(file->stream);
    if (fclose(file->stream) == 0 && is_whole && rename(file->temporary, path) == 0) {
        return true;
    }
    int error = errno;
    unlink(file->temporary);
    errno = error;
    return false;
}

// Each format keeps its own records, so that one folder can hold several.
static void record_path(const batch *job, const asset *item, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/" RECORD_FOLDER "/%016" PRIx64 "-%d.json", job->output,
             hash_text(item->path), job->settings->batch.format);
}

json_t *load_record(const batch *job, const asset *item) {
    char path[PATH_MAX];
    record_path(job, item, path);
    json_t *record = json_load_file(path, 0, NULL);
    if (!json_is_string(json_object_get(record, "asset"))) {
        json_decref(record);
        return NULL;
    }
    return record;
}

static bool save_record(const batch *job, const char *path, const json_t *record) {
    staged_file file;
    if (!begin_file(job, &file)) {
        return false;
    }
    json_dumpf(record, file.stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
    return commit_file(&file, path);
}

static json_t *begin_record(const batch *job, const asset *item, const char *failure) {
    char output[PATH_MAX];
    output_name(job, item, output);
    return checked(json_pack("{so ss so so s[] s{}}", "asset", text_json(item->path), "status",
                             failure ? "failed" : "ok", "output",
                             failure ? json_null() : text_json(output), "failure",
                             failure ? text_json(failure) : json_null(), "warnings", "seconds"));
}

void record_failure(const batch *job, const asset *item, const char *message) {
    char path[PATH_MAX];
    record_path(job, item, path);
    json_t *record = begin_record(job, item, message);
    save_record(job, path, record);
    json_decref(record);
}

// The options that are not at their defaults.
static json_t *describe_options(const settings *given) {
    settings defaults = default_settings();
    json_t *changed = json_object();
    const hw_option_group *group;
    for (size_t g = 0; (group = hw_option_group_at(g)); g++) {
        for (const hw_option *flag = group->options; flag < group->options + group->count; flag++) {
            const char *value = flag_text(given, flag);
            if (flag_applies(given->command, group, flag) &&
                strcmp(value, flag_text(&defaults, flag)) != 0) {
                json_object_set_new(changed, flag->name, text_json(value));
            }
        }
    }
    return changed;
}

// JSON holds only UTF-8, and a path need not be that, so each byte is kept as one character.
static json_t *path_json(const char *path) {
    char *wide = keep(calloc(2 * strlen(path) + 1, 1)), *to = wide;
    for (const unsigned char *c = (const unsigned char *)path; *c; c++) {
        if (*c >= 0x80) {
            *to++ = (char)(0xc0 | *c >> 6);
        }
        *to++ = (char)(*c < 0x80 ? *c : 0x80 | (*c & 0x3f));
    }
    return json_string(wide);
}

// An entry of a list of files. One that is relative is within `folder`.
static const char *listed_path(const json_t *entry, const char *folder, char path[PATH_MAX]) {
    const char *text = json_string_value(json_array_get(entry, 0));
    const unsigned char *c = (const unsigned char *)(text ? text : "");
    size_t size = *c == '/' ? 0 : (size_t)snprintf(path, PATH_MAX, "%.*s/", PATH_MAX - 2, folder);
    for (; *c && size < PATH_MAX - 1; c += 1 + (*c >= 0x80)) {
        path[size++] = (char)(*c < 0x80 ? *c : *c << 6 | (c[1] & 0x3f));
    }
    path[size] = '\0';
    return path;
}

// Paths within `folder` are relative to it, so that a record still holds after the folder moves.
static json_t *describe_files(const file_list *files, const char *folder, bool with_time) {
    json_t *list = json_array();
    for (size_t i = 0; i < files->count; i++) {
        file_state file = with_time ? files->items[i] : look_at_file(files->items[i].path);
        const char *path = file.path + (is_within(file.path, folder) ? strlen(folder) + 1 : 0);
        json_array_append_new(list, json_pack("[oII]", path_json(path), (json_int_t)file.size,
                                              (json_int_t)(with_time ? file.modified : 0)));
    }
    return list;
}

static bool files_are_unchanged(const json_t *list, const char *folder) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        char path[PATH_MAX];
        file_state now = look_at_file(listed_path(entry, folder, path));
        json_int_t modified = json_integer_value(json_array_get(entry, 2));
        if (now.size != json_integer_value(json_array_get(entry, 1)) ||
            (modified != 0 && modified != now.modified)) {
            return false;
        }
    }
    return json_array_size(list) > 0;
}

// `recipe` has the fields that must not have changed.
static bool has_same_inputs(const batch *job, const json_t *record, json_t *recipe) {
    const json_t *files = json_object_get(record, "files");
    bool same = files_are_unchanged(json_object_get(files, "read"), job->input);
    const char *key;
    json_t *value;
    json_object_foreach(recipe, key, value) {
        same = same && json_equal(value, json_object_get(record, key));
    }
    return same;
}

static bool is_up_to_date(const batch *job, const asset *item, json_t *recipe) {
    json_t *record = load_record(job, item), *files = json_object_get(record, "files");
    bool same = has_same_inputs(job, record, recipe) &&
                files_are_unchanged(json_object_get(files, "written"), job->output) &&
                (!job->settings->batch.pictures || json_object_get(record, "picture"));
    json_decref(record);
    return same;
}

// The output folder may hold the input folder, and a link in it may lead there.
static bool may_write(const char *path, const void *user) {
    const batch *job = user;
    char real[PATH_MAX];
    bool is_nested = is_within(job->output, job->input);
    const char *target = realpath(path, real) ? real : path;
    return !is_within(target, job->input) || (is_nested && is_within(target, job->output));
}

// A model without its picture is still converted. Returns the name, or null.
static json_t *draw(const batch *job, const asset *item, session *run, const hw_scene *scene) {
    hw_options options = hw_default_options();
    options.render.vis_mode = HW_VIS_BOTH;
    options.render.width = PICTURE_WIDTH;
    options.render.height = PICTURE_HEIGHT;
    options.render.samples = PICTURE_SAMPLES;
    const char *name = format_string(PICTURE_FOLDER "/%016" PRIx64 ".png", hash_text(item->path));
    hw_status status =
        write_picture(run, scene, &options, format_string("%s/%s", job->output, name));
    return status == HW_OK ? json_string(name) : json_null();
}

static json_t *describe_totals(const hw_scene *scene) {
    scene_totals totals = add_up(scene);
    return json_pack("{sI sI sI sI so so so}", "links", (json_int_t)totals.links, "joints",
                     (json_int_t)totals.joints, "hulls", (json_int_t)totals.hulls, "primitives",
                     (json_int_t)totals.primitives, "mass", real_json(totals.mass), "error",
                     real_json(totals.error), "error_metres", real_json(totals.error_metres));
}

static json_t *convert(const batch *job, const asset *item, session *run) {
    const settings *given = run->settings;
    hw_scene *scene = NULL;
    hw_status status = load_scene(run, true, &scene);
    if (status == HW_OK) {
        status = hw_scene_export(run->context, scene, given->output, &given->options);
    }
    if (status == HW_ERROR_MEMORY) {
        return begin_record(
            job, item,
            format_string("%s: out of memory; raise asset_memory to allow more", given->input));
    }
    json_t *record = begin_record(job, item, status == HW_OK ? NULL : session_error(run));
    if (status == HW_OK) {
        json_object_update_new(record, describe_totals(scene));
    }
    if (status == HW_OK && given->batch.pictures) {
        json_object_set_new(record, "picture", draw(job, item, run, scene));
    }
    return record;
}

static settings asset_settings(const batch *job, const asset *item, int64_t threads) {
    settings given = *job->settings;
    apply_option_table(&job->table, item->path, &given);
    given.input = format_string("%s/%s", job->input, item->path);
    given.idle_flag = NULL;
    given.config.threads = threads;
    given.config.progress = NULL;
    return given;
}

static void scan_path(const batch *job, const asset *item, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/" RECORD_FOLDER "/%016" PRIx64 "-%d-scan.json", job->output,
             hash_text(item->path), job->settings->batch.format);
}

// Reads all that the file names, in every variant, through the `on_file` of its settings.
static hw_status read_named_files(const asset *item, const settings *given) {
    hw_context *context = checked(hw_context_create(&given->config));
    cancel_on_signal(context);
    if (is_urdf(item)) {
        hw_scene *scene;
        hw_status status = hw_scene_create(context, &scene);
        return status ? status : hw_scene_add_stage(context, scene, given->input, &given->options);
    }
    hw_string_list *layers;
    hw_status status = hw_usd_list_layers(context, given->input, &given->options, &layers);
    for (size_t i = 0; status == HW_OK && i < layers->count; i++) {
        given->config.on_file(layers->items[i], false, given->config.on_file_user);
    }
    return status;
}

// The process ends after this, so nothing is freed.
bool scan_file(const batch *job, const asset *item, int64_t threads) {
    settings given = asset_settings(job, item, threads);
    given.options.stage.allow_missing = true;
    json_t *recipe = json_pack("{ss so sb}", "version", hw_version(), "options",
                               describe_options(&given), "complete", true);
    char path[PATH_MAX];
    scan_path(job, item, path);
    if (has_same_inputs(job, json_load_file(path, 0, NULL), recipe)) {
        return true;
    }
    file_watch watch = {0};
    watch_files(&watch, &given.config);
    hw_status status = read_named_files(item, &given);
    json_object_update_new(recipe,
                           json_pack("{sb s{so}}", "complete", status == HW_OK, "files", "read",
                                     describe_files(&watch.read, job->input, true)));
    return !interrupted() && save_record(job, path, recipe);
}

void list_named_files(const batch *job, const asset *item,
                      void (*found)(const char *path, void *user), void *user) {
    char path[PATH_MAX];
    scan_path(job, item, path);
    json_t *record = json_load_file(path, 0, NULL);
    const json_t *list = json_object_get(json_object_get(record, "files"), "read");
    for (size_t i = 0; i < json_array_size(list); i++) {
        found(listed_path(json_array_get(list, i), job->input, path), user);
    }
    json_decref(record);
}

// The process ends after this too.
int convert_asset(const batch *job, const asset *item, int64_t threads) {
    double start = seconds_now();
    settings given = asset_settings(job, item, threads);
    char output[PATH_MAX];
    given.output = format_string("%s/%s", job->output, output_name(job, item, output));
    json_t *recipe = json_pack("{so ss so}", "output", text_json(output), "version", hw_version(),
                               "options", describe_options(&given));
    if (is_up_to_date(job, item, recipe)) {
        return ASSET_UNCHANGED;
    }
    char path[PATH_MAX];
    record_path(job, item, path);
    unlink(path);

    file_watch watch = {.may_write = may_write, .user = job};
    watch_files(&watch, &given.config);
    session run = {&given, checked(hw_context_create(&given.config))};
    cancel_on_signal(run.context);
    run.fields = convert(job, item, &run);
    if (interrupted()) {
        return ASSET_CANCELLED;
    }
    add_reports(&run, seconds_now() - start);
    json_object_update_missing(run.fields, recipe);
    bool failed = json_is_string(json_object_get(run.fields, "failure"));
    if (!failed) {
        json_object_set_new(run.fields, "files",
                            json_pack("{so so}", "read",
                                      describe_files(&watch.read, job->input, true), "written",
                                      describe_files(&watch.written, job->output, false)));
    }
    return save_record(job, path, run.fields) && !failed ? ASSET_CONVERTED : ASSET_FAILED;
}
