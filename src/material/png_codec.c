#include <png.h>
#include <zlib.h>

#include "base/text.h"
#include "material/codec.h"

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

bool hw_is_whole_png(hw_bytes file) {
    return has_png_chunk(file, "IEND", "IEND");
}

static void ignore_png(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

typedef struct png_reader {
    png_structp png;
    png_infop info;
    hw_bytes unread;
} png_reader;

static void fail_reading(png_structp png, png_const_charp message) {
    hw_fail(png_get_error_ptr(png), HW_ERROR_INPUT, "it is damaged: %s", message);
}

static void take_bytes(png_structp png, png_bytep to, size_t size) {
    png_reader *reader = png_get_io_ptr(png);
    if (size > reader->unread.size) {
        png_error(png, "it is cut short");
    }
    memcpy(to, reader->unread.data, size);
    reader->unread = (hw_bytes){reader->unread.data + size, reader->unread.size - size};
}

static void release_reader(void *resource) {
    png_reader *reader = resource;
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
}

static png_reader *open_png(hw_arena *scratch, hw_bytes file) {
    hw_task *task = hw_arena_task(scratch);
    png_reader *reader = HW_NEW(scratch, png_reader);
    reader->unread = file;
    hw_defer(scratch, release_reader, reader);
    reader->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, task, fail_reading, ignore_png);
    reader->info = png_create_info_struct(reader->png);
    if (!reader->info) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    png_set_read_fn(reader->png, reader, take_bytes);
    // Text and profiles are of no use, and the pixels have a checksum of their own.
    png_set_keep_unknown_chunks(reader->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_crc_action(reader->png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_read_info(reader->png, reader->info);
    return reader;
}

static void describe(hw_task *task, hw_bytes file, hw_image *image) {
    hw_arena *scratch = hw_scratch_begin(task);
    const png_reader *reader = open_png(scratch, file);
    int depth, type;
    png_get_IHDR(reader->png, reader->info, &image->width, &image->height, &depth, &type, NULL,
                 NULL, NULL);
    image->format = HW_IMAGE_PNG;
    image->has_alpha =
        type & PNG_COLOR_MASK_ALPHA || png_get_valid(reader->png, reader->info, PNG_INFO_tRNS);
    image->looks_srgb =
        (type & PNG_COLOR_MASK_COLOR && depth <= 8) || has_png_chunk(file, "sRGB", "IDAT");
    hw_scratch_end(scratch);
}

static void decode(hw_task *task, hw_bytes file, hw_pixels pixels) {
    hw_arena *scratch = hw_scratch_begin(task);
    const png_reader *reader = open_png(scratch, file);
    png_structp png = reader->png;
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT8_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, reader->info);
    if (png_get_rowbytes(png, reader->info) != 4 * (size_t)pixels.width) {
        png_error(png, "its rows have the wrong size");
    }
    for (size_t i = 0; i < (size_t)passes * pixels.height; i++) {
        hw_check_cancel(task);
        png_read_row(png, pixels.rgba + 4 * (i % pixels.height) * pixels.width, NULL);
    }
    hw_scratch_end(scratch);
}

hw_codec hw_png_codec(void) {
    return (hw_codec){describe, decode};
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

static void fail_writing(png_structp png, png_const_charp message) {
    hw_fail(png_get_error_ptr(png), HW_ERROR_UNSUPPORTED, "cannot write a PNG: %s", message);
}

static void release_writer(void *resource) {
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
    hw_defer(scratch, release_writer, writer);
    writer->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, task, fail_writing, ignore_png);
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
