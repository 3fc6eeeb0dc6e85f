// Loads the input as a file called INPUT_NAME, and reports on it; with DRAW, it also bakes and
// draws it. A line "=== name" starts another file beside it, such as an MTL file or a USD layer.
#include <stdio.h>
#include <string.h>

#include "harness.h"

#ifndef INPUT_NAME
#define INPUT_NAME "input.obj"
#endif

enum { MAX_FILES = 8, NAME_SIZE = 32 };

static const char SEPARATOR[] = "\n=== ";

typedef struct file_names {
    char items[MAX_FILES][NAME_SIZE];
    size_t count;
} file_names;

static void write_files(const char *at, const char *end, file_names *names) {
    strcpy(names->items[0], INPUT_NAME);
    for (names->count = 1;; names->count++) {
        const char *next = names->count < MAX_FILES
                               ? memmem(at, (size_t)(end - at), SEPARATOR, strlen(SEPARATOR))
                               : NULL;
        fuzz_write(fuzz_path(names->items[names->count - 1]), at,
                   (size_t)((next ? next + 1 : end) - at));
        if (!next) {
            return;
        }
        // Only letters, and dots after the first, so that no name leads out of the folder.
        char *name = names->items[names->count];
        size_t size = 0;
        for (at = next + strlen(SEPARATOR); at < end && *at != '\n'; at++) {
            if (size < NAME_SIZE - 1 && ((*at >= 'a' && *at <= 'z') || (*at == '.' && size > 0))) {
                name[size++] = *at;
            }
        }
        strcpy(name + size, size ? "" : "unnamed");
        at += at < end;
    }
}

static void examine(hw_context *context, const hw_scene *scene) {
    hw_report *report = NULL;
    fuzz_check(context, hw_scene_report(context, scene, HW_REPORT_JSON, &report));
    hw_free(report);
#ifdef DRAW
    hw_options options = hw_default_options();
    options.render.width = options.render.height = 16;
    options.render.samples = 1;
    hw_pixels *pixels = NULL;
    fuzz_check(context, hw_render(context, scene, &options, &pixels));
    hw_free(pixels);
#endif
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    file_names names;
    write_files((const char *)data, (const char *)data + size, &names);
    hw_config config = fuzz_config();
    hw_context *context = hw_context_create(&config);
    hw_options options = hw_default_options();
    options.material.bake_resolution = 16;
    hw_scene *scene = NULL;
    fuzz_check(context, hw_scene_create(context, &scene));
    if (fuzz_check(context, hw_scene_add_stage(context, scene, fuzz_path(INPUT_NAME), &options))) {
        examine(context, scene);
    }
    // Flattening decodes the values that loading has no use for.
    if (strstr(INPUT_NAME, ".usd")) {
        char flat[FILENAME_MAX];
        snprintf(flat, sizeof flat, "%s", fuzz_path("flat_1.usda"));
        fuzz_check(context, hw_usd_flatten(context, fuzz_path(INPUT_NAME), flat, &options));
    }
    hw_free(scene);
    hw_context_destroy(context);
    for (size_t i = 0; i < names.count; i++) {
        remove(fuzz_path(names.items[i]));
    }
    return 0;
}
