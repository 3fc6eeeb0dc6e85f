#include "material/image.h"

#include <limits.h>
#include <png.h>
#include <stb_image.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/parallel.h"
#include "base/text.h"
#include "cache/cache.h"
#include "material/bake.h"

static bool starts_with(hw_bytes bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

// Follows the chunks, and so also finds out whether the file is whole as far as this one.
static bool has_png_chunk(hw_bytes png, const char *type, const char *before) {
    const size_t frame = 12; // Length, type and checksum.
    for (size_t at = 8; at + frame <= png.size;) {
        if (memcmp(png.data + at + 4, type, 4) == 0) {
            return true;
        }
        if (memcmp(png.data + at + 4, before, 4) == 0) {
            break;
        }
        at += frame + png_get_uint_32((png_const_bytep)png.data + at);
    }
    return false;
}

static void read_header(hw_task *task, hw_image *image, hw_bytes bytes) {
    const stbi_uc *data = (const stbi_uc *)bytes.data;
    int size = (int)hw_min_size(bytes.size, INT_MAX);
    int width;
    int height;
    int channels;
    if (size == 0 || !stbi_info_from_memory(data, size, &width, &height, &channels)) {
        hw_fail(task, HW_ERROR_UNSUPPORTED,
                "it is not a PNG, JPEG, BMP, TGA, GIF, PSD, HDR or PNM image");
    }
    // A BMP that is stored from the top has a negative height.
    image->width = (uint32_t)width;
    image->height = (uint32_t)llabs(height);
    if (image->width == 0 || image->height == 0) {
        hw_fail(task, HW_ERROR_INPUT, "it has no pixels");
    }
    HW_CHECK_LIMIT(task, max_image_pixels, (double)image->width * image->height, "pixels");
    bool is_deep = stbi_is_16_bit_from_memory(data, size);
    if (is_deep && starts_with(bytes, "P")) { // stb_image 2.27 overruns its buffer on these.
        hw_fail(task, HW_ERROR_UNSUPPORTED, "16-bit PNM images are not read; save it as a PNG");
    }
    image->has_alpha = channels % 2 == 0;
    image->looks_srgb = channels >= 3 && !is_deep;
    image->format = starts_with(bytes, "\xff\xd8\xff") ? HW_IMAGE_JPEG : HW_IMAGE_OTHER;
    if (starts_with(bytes, "\x89PNG")) {
        image->format = HW_IMAGE_PNG;
        image->has_alpha |= has_png_chunk(bytes, "tRNS", "IDAT");
        image->looks_srgb |= has_png_chunk(bytes, "sRGB", "IDAT");
    }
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

typedef struct png_writer {
    png_structp png;
    png_infop info;
    hw_text text;
} png_writer;

static void append_png(png_structp png, png_bytep bytes, size_t size) {
    png_writer *writer = png_get_io_ptr(png);
    hw_append_bytes(&writer->text, bytes, size);
}

static void fail_png(png_structp png, png_const_charp message) {
    hw_fail(png_get_error_ptr(png), HW_ERROR_UNSUPPORTED, "cannot write a PNG: %s", message);
}

static void ignore_png(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void release_png(void *resource) {
    png_writer *writer = resource;
    png_destroy_write_struct(&writer->png, &writer->info);
}

static bool is_opaque(hw_pixels pixels) {
    uint8_t alpha = UINT8_MAX;
    for (size_t i = 0; i < (size_t)pixels.width * pixels.height; i++) {
        alpha &= pixels.rgba[4 * i + 3];
    }
    return alpha == UINT8_MAX;
}

hw_bytes hw_encode_png(hw_arena *out, hw_pixels pixels) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    png_writer *writer = HW_NEW(scratch, png_writer);
    writer->text.arena = out;
    hw_defer(scratch, release_png, writer);
    writer->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, task, fail_png, ignore_png);
    writer->info = png_create_info_struct(writer->png);
    if (!writer->info) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    png_structp png = writer->png;
    png_set_write_fn(png, writer, append_png, NULL);
    // On textures this is several times as fast as the defaults, for files a little larger.
    png_set_filter(png, 0, PNG_FILTER_UP);
    png_set_compression_strategy(png, Z_RLE);

    bool opaque = is_opaque(pixels);
    png_set_IHDR(png, writer->info, pixels.width, pixels.height, 8,
                 opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, writer->info);
    if (opaque) {
        png_set_filler(png, 0, PNG_FILLER_AFTER);
    }
    for (size_t row = 0; row < pixels.height; row++) {
        hw_check_cancel(task);
        png_write_row(png, pixels.rgba + 4 * row * pixels.width);
    }
    png_write_end(png, NULL);
    hw_bytes bytes = {writer->text.items, writer->text.count};
    hw_scratch_end(scratch);
    return bytes;
}

// The decoder does not notice that a TGA or PNM file is cut short, and would leave whatever was in
// memory as its pixels. So it reads through these, which give zeros past the end.
static void skip_bytes(void *user, int count) {
    hw_bytes *unread = user;
    size_t skipped = hw_min_size((size_t)count, unread->size);
    *unread = (hw_bytes){unread->data + skipped, unread->size - skipped};
}

static int take_bytes(void *user, char *to, int count) {
    const hw_bytes *unread = user;
    size_t taken = hw_min_size((size_t)count, unread->size);
    memcpy(to, unread->data, taken);
    memset(to + taken, 0, (size_t)count - taken);
    skip_bytes(user, count);
    return (int)taken;
}

static int is_exhausted(void *user) {
    return ((const hw_bytes *)user)->size == 0;
}

static hw_pixels decode_bytes(hw_arena *out, hw_bytes bytes, const hw_image *image) {
    hw_task *task = hw_arena_task(out);
    hw_image now = {0};
    read_header(task, &now, bytes);
    if (now.width != image->width || now.height != image->height) {
        hw_fail(task, HW_ERROR_INPUT, "it has changed since the scene was loaded");
    }
    // The decoder works with these as it goes, so they must be three variables.
    int width, height, channels;
    static const stbi_io_callbacks READER = {take_bytes, skip_bytes, is_exhausted};
    uint8_t *rgba =
        stbi_load_from_callbacks(&READER, &bytes, &width, &height, &channels, STBI_rgb_alpha);
    if (!rgba) {
        hw_fail(task, HW_ERROR_INPUT, "it is damaged");
    }
    hw_defer(out, stbi_image_free, rgba);
    if ((uint32_t)width != image->width || (uint32_t)height != image->height) {
        hw_fail(task, HW_ERROR_INPUT, "it is damaged");
    }
    return (hw_pixels){rgba, image->width, image->height};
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
        if (now.format != image->format || (!jpeg && !has_png_chunk(bytes, "IEND", "IEND"))) {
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
