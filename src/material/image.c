#include "material/image.h"

#include <limits.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/text.h"
#include "cache/cache.h"
#include "material/bake.h"
#include "material/codec.h"

static void read_header(hw_task *task, hw_image *image, hw_bytes bytes) {
    hw_codec_for(bytes).describe(task, bytes, image);
    if (image->width == 0 || image->height == 0) {
        hw_fail(task, HW_ERROR_INPUT, "it has no pixels");
    }
    HW_CHECK_LIMIT(task, max_image_pixels, (double)image->width * image->height, "pixels");
}

static hw_bytes stored_bytes(hw_arena *out, const hw_image *image) {
    return image->path ? hw_map_file(out, image->path) : (hw_bytes){image->data, image->size};
}

// Runs `work` on an image. A failure costs only the texture, and so becomes a warning.
static bool attempt(hw_task *task, const hw_image *image, void (*work)(hw_task *, void *),
                    void *user) {
    const char *subject = hw_set_subject(task, NULL);
    bool done = hw_attempt(task, work, user) == HW_OK;
    hw_set_subject(task, subject);
    if (!done) {
        hw_warn(task, "texture %s is left out: %s", image->name, hw_failure(task));
    }
    return done;
}

static void identify(hw_task *task, void *user) {
    hw_arena *scratch = hw_scratch_begin(task);
    read_header(task, user, stored_bytes(scratch, user));
    hw_scratch_end(scratch);
}

const hw_image *hw_image_from_file(hw_arena *out, const char *folder, const char *reference) {
    hw_task *task = hw_arena_task(out);
    const char *path = hw_find_file(out, folder, reference);
    // The file is read later, perhaps from another working directory.
    char absolute[PATH_MAX];
    if (!path || !realpath(path, absolute)) {
        hw_warn(task, "texture %s was not found", reference);
        return NULL;
    }
    const char *name = hw_path_name(path);
    hw_image image = {hw_valid_utf8(out, name, strlen(name)), hw_string_copy(out, absolute)};
    return attempt(task, &image, identify, &image) ? HW_COPY(out, hw_image, &image, 1) : NULL;
}

const hw_image *hw_image_from_bytes(hw_arena *out, const char *name, hw_bytes bytes) {
    hw_image image = {hw_valid_utf8(out, name, strlen(name)), NULL, bytes.data, bytes.size};
    if (!attempt(hw_arena_task(out), &image, identify, &image)) {
        return NULL;
    }
    image.data = hw_copy(out, bytes.data, bytes.size, 1);
    return HW_COPY(out, hw_image, &image, 1);
}

static hw_pixels decode_bytes(hw_arena *out, hw_bytes bytes, const hw_image *image) {
    hw_task *task = hw_arena_task(out);
    hw_image now = {0};
    read_header(task, &now, bytes);
    if (now.width != image->width || now.height != image->height) {
        hw_fail(task, HW_ERROR_INPUT, "it has changed since the scene was loaded");
    }
    hw_pixels pixels = {hw_alloc(out, (size_t)now.width * now.height, 4), now.width, now.height};
    hw_codec_for(bytes).decode(task, bytes, pixels);
    return pixels;
}

// All that an image's pixels depend on. Names are no part of it.
typedef struct ingredients {
    hw_arena *arena;
    bool by_path; // A file's path stands for its content, and no file is read.
    hw_image_set images;
    hw_text layout;
    HW_ARRAY(hw_bytes) parts;
} ingredients;

static void list_program(ingredients *all, const hw_program *program) {
    hw_append_bytes(&all->layout, &program->count, sizeof program->count);
    hw_append_bytes(&all->layout, program->rgba, sizeof program->rgba);
    for (size_t i = 0; i < program->count; i++) {
        hw_instruction term = program->terms[i];
        size_t image = term.image ? hw_image_set_add(all->arena, &all->images, term.image) : 0;
        term.image = NULL;
        hw_append_bytes(&all->layout, &term, sizeof term);
        hw_append_bytes(&all->layout, &image, sizeof image);
    }
}

static void list_ingredients(ingredients *all, const hw_image *result) {
    hw_image_set_add(all->arena, &all->images, result);
    for (size_t i = 0; i < all->images.list.count; i++) {
        const hw_image *image = all->images.list.items[i];
        hw_image_recipe recipe = image->recipe ? *image->recipe : (hw_image_recipe){0};
        uint32_t shape[] = {image->width, image->height, recipe.columns, recipe.rows, recipe.srgb};
        hw_append_bytes(&all->layout, shape, sizeof shape);
        for (uint32_t tile = 0; tile < recipe.columns * recipe.rows; tile++) {
            list_program(all, &recipe.tiles[tile]);
        }
        if (!image->recipe) {
            hw_bytes bytes = all->by_path && image->path
                                 ? (hw_bytes){image->path, strlen(image->path) + 1}
                                 : stored_bytes(all->arena, image);
            HW_PUSH(all->arena, &all->parts, bytes);
        }
    }
    HW_PUSH(all->arena, &all->parts, (hw_bytes){all->layout.items, all->layout.count});
}

size_t *hw_first_alike_images(hw_arena *out, const hw_image *const *images, size_t count) {
    size_t *firsts = HW_ALLOC(out, size_t, count);
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_string_map known = {0};
    hw_text key = {scratch};
    for (size_t i = 0; i < count; i++) {
        ingredients all = {scratch, true, .layout = {scratch}};
        list_ingredients(&all, images[i]);
        key.count = 0;
        for (size_t k = 0; k < all.parts.count; k++) {
            hw_append_bytes(&key, all.parts.items[k].data, all.parts.items[k].size);
        }
        bool added;
        hw_map_value *first = hw_string_map_insert(scratch, &known, key.items, key.count, &added);
        firsts[i] = first->index = added ? i : first->index;
    }
    hw_scratch_end(scratch);
    return firsts;
}

static void compute_png(hw_task *task, hw_arena *out, void *result, const void *user) {
    const hw_image *image = user;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_pixels pixels = image->recipe ? hw_bake_image(scratch, image)
                                     : decode_bytes(scratch, stored_bytes(scratch, image), image);
    *(hw_bytes *)result = hw_encode_png(out, pixels);
    hw_scratch_end(scratch);
}

// Bakes or converts an image, through the cache.
static hw_bytes make_png(hw_arena *out, const hw_image *image) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    ingredients all = {scratch, .layout = {scratch}};
    list_ingredients(&all, image);
    hw_cached_work work = {"bake",          HW_CACHE_TEXTURE, HW_BAKE_VERSION,   all.parts.items,
                           all.parts.count, compute_png,      hw_describe_bytes, image};
    hw_bytes png = {0};
    hw_run_cached(task, out, &work, &png);
    hw_scratch_end(scratch);
    return png;
}

// Whether a recipe costs more to run than a PNG does to decode.
static bool is_slow_to_bake(const hw_image_recipe *recipe) {
    const size_t many_terms = 40;
    const hw_program *program = recipe->tiles;
    return program->count > many_terms || hw_program_uses(program, HW_OP_PERLIN) ||
           hw_program_uses(program, HW_OP_WORLEY_DISTANCE) ||
           hw_program_uses(program, HW_OP_WORLEY_CELL);
}

hw_pixels hw_read_pixels(hw_arena *out, const hw_image *image) {
    hw_task *task = hw_arena_task(out);
    if (image->recipe && !(hw_task_config(task)->cache && is_slow_to_bake(image->recipe))) {
        return hw_bake_image(out, image);
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_bytes bytes = image->recipe ? make_png(scratch, image) : stored_bytes(scratch, image);
    hw_pixels pixels = decode_bytes(out, bytes, image);
    hw_scratch_end(scratch);
    return pixels;
}

// One image's way from its source to pixels or to a file.
typedef struct conversion {
    hw_arena *out;
    const hw_image *image;
    bool allow_jpeg;
    hw_pixels pixels;
    hw_image_file file;
} conversion;

static void convert_to_pixels(hw_task *task, void *user) {
    (void)task;
    conversion *work = user;
    work->pixels = hw_read_pixels(work->out, work->image);
}

hw_pixels hw_decode_image(hw_arena *out, const hw_image *image) {
    conversion work = {out, image};
    attempt(hw_arena_task(out), image, convert_to_pixels, &work);
    return work.pixels;
}

size_t hw_image_set_add(hw_arena *arena, hw_image_set *set, const hw_image *image) {
    bool added;
    hw_map_value *slot = hw_map_insert(arena, &set->indices, (uintptr_t)image, &added);
    if (added) {
        slot->index = set->list.count;
        HW_PUSH(arena, &set->list, image);
    }
    return slot->index;
}

typedef struct batch {
    const hw_image *const *images;
    bool allow_jpeg;
    hw_pixels *pixels;
    hw_image_file *files;
    const size_t *firsts;
} batch;

static void decode_item(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    batch *work = user;
    work->pixels[index] = hw_decode_image(out, work->images[index]);
}

hw_pixels *hw_decode_images(hw_arena *out, const hw_image_set *set) {
    batch work = {set->list.items, .pixels = HW_ALLOC(out, hw_pixels, set->list.count)};
    hw_parallel_for(hw_arena_task(out), out, set->list.count, decode_item, &work);
    return work.pixels;
}

static void convert_to_file(hw_task *task, void *user) {
    conversion *work = user;
    const hw_image *image = work->image;
    bool jpeg = image->format == HW_IMAGE_JPEG && work->allow_jpeg;
    if (!image->recipe && (jpeg || image->format == HW_IMAGE_PNG)) {
        // What is copied is checked afresh, since the file may have been replaced.
        hw_bytes bytes = image->path ? hw_read_file(work->out, image->path)
                                     : (hw_bytes){image->data, image->size};
        hw_image now = {0};
        read_header(task, &now, bytes);
        if (now.format != image->format || (!jpeg && !hw_is_whole_png(bytes))) {
            hw_fail(task, HW_ERROR_INPUT, "it is damaged");
        }
        work->file = jpeg ? (hw_image_file){bytes, ".jpg", "image/jpeg"}
                          : (hw_image_file){bytes, ".png", "image/png"};
        return;
    }
    work->file.bytes = make_png(work->out, image);
}

static void file_item(hw_task *task, hw_arena *out, size_t index, void *user) {
    batch *files = user;
    if (files->firsts[index] != index) {
        return;
    }
    conversion work = {out, files->images[index], files->allow_jpeg,
                       .file = {.extension = ".png", .media_type = "image/png"}};
    attempt(task, work.image, convert_to_file, &work);
    files->files[index] = work.file;
}

hw_image_file *hw_image_files(hw_arena *out, const hw_image *const *images, size_t count,
                              bool allow_jpeg) {
    batch work = {images, allow_jpeg, .files = HW_ALLOC(out, hw_image_file, count),
                  .firsts = hw_first_alike_images(out, images, count)};
    hw_parallel_for(hw_arena_task(out), out, count, file_item, &work);
    for (size_t i = 0; i < count; i++) {
        work.files[i] = work.files[work.firsts[i]];
        work.files[i].first = work.firsts[i];
    }
    return work.files;
}

hw_status hw_image_pixels(hw_context *context, const hw_image *image, hw_pixels **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!image || !result) {
            hw_fail(task, HW_ERROR_ARGUMENT, "hw_image_pixels needs an image and a result");
        }
        *result = NULL;
        hw_set_subject(task, image->name);
        hw_arena *out = hw_scratch_begin(task);
        hw_pixels pixels = hw_read_pixels(out, image);
        *result = hw_publish(out, &pixels, sizeof pixels);
    }
    return hw_call_end(task);
}
