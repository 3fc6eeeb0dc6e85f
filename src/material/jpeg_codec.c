#include <stdio.h>
// After stdio.h, which these need.
#include <jerror.h>
#include <jpeglib.h>

#include "material/codec.h"

// Real files have about ten, and each takes a pass over the whole image.
enum { MOST_SCANS = 200 };

typedef struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
} jpeg_reader;

static void fail_reading(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    hw_fail(jpeg->client_data, HW_ERROR_INPUT, "it is damaged: %s", message);
}

// libjpeg would carry on past missing data, and make it grey.
static void heed_warning(j_common_ptr jpeg, int level) {
    if (level < 0 && jpeg->err->msg_code == JWRN_HIT_MARKER) {
        fail_reading(jpeg);
    }
}

static void check_progress(j_common_ptr jpeg) {
    hw_check_cancel(jpeg->client_data);
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        hw_fail(jpeg->client_data, HW_ERROR_INPUT, "it has more than %d scans", MOST_SCANS);
    }
}

static void release_reader(void *resource) {
    jpeg_destroy_decompress(resource);
}

static j_decompress_ptr open_jpeg(hw_arena *scratch, hw_bytes file) {
    jpeg_reader *reader = HW_NEW(scratch, jpeg_reader);
    j_decompress_ptr jpeg = &reader->jpeg;
    jpeg->client_data = hw_arena_task(scratch);
    jpeg->err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = fail_reading;
    reader->errors.emit_message = heed_warning;
    hw_defer(scratch, release_reader, jpeg);
    jpeg_create_decompress(jpeg);
    reader->progress.progress_monitor = check_progress;
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, (const unsigned char *)file.data, file.size);
    jpeg_read_header(jpeg, TRUE);
    return jpeg;
}

static void describe(hw_task *task, hw_bytes file, hw_image *image) {
    hw_arena *scratch = hw_scratch_begin(task);
    j_decompress_ptr jpeg = open_jpeg(scratch, file);
    image->format = HW_IMAGE_JPEG;
    image->width = jpeg->image_width;
    image->height = jpeg->image_height;
    image->has_alpha = false;
    image->looks_srgb = jpeg->num_components >= 3;
    hw_scratch_end(scratch);
}

// Inks are stored inverted, as Photoshop does it.
static void inks_to_rgba(uint8_t *row, size_t width) {
    for (uint8_t *pixel = row; pixel < row + 4 * width; pixel += 4) {
        for (int channel = 0; channel < 3; channel++) {
            pixel[channel] = (uint8_t)((pixel[channel] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
        }
        pixel[3] = UINT8_MAX;
    }
}

static void decode(hw_task *task, hw_bytes file, hw_pixels pixels) {
    hw_arena *scratch = hw_scratch_begin(task);
    j_decompress_ptr jpeg = open_jpeg(scratch, file);
    bool has_inks = jpeg->out_color_space == JCS_CMYK;
    jpeg->out_color_space = has_inks ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(jpeg);
    for (size_t y = 0; y < pixels.height; y++) {
        JSAMPROW row = pixels.rgba + 4 * y * pixels.width;
        jpeg_read_scanlines(jpeg, &row, 1);
        inks_to_rgba(row, has_inks ? pixels.width : 0);
    }
    hw_scratch_end(scratch);
}

hw_codec hw_jpeg_codec(void) {
    return (hw_codec){describe, decode};
}
