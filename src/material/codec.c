#include "material/codec.h"

#include "base/helper.h"
#include "base/helper_protocol.h"
#include "base/math.h"

enum { LONGEST_HEADER = 1 << 16, PIXELS_PER_BYTE = 16 };

static hw_reply ask_helper(hw_arena *scratch, hw_bytes file, size_t pixel_count) {
    hw_text request = {scratch};
    hw_append_record(&request, &(uint32_t){pixel_count > 0}, sizeof(uint32_t));
    hw_append_record(&request, file.data, file.size);
    return hw_run_helper(scratch, "stb_image", "hullwright-image", &request,
                         file.size + pixel_count / PIXELS_PER_BYTE);
}

static void describe(hw_task *task, hw_bytes file, hw_image *image) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_reply reply =
        ask_helper(scratch, (hw_bytes){file.data, hw_min_size(file.size, LONGEST_HEADER)}, 0);
    const hw_image_header *header = hw_reply_item(&reply, sizeof *header);
    if (header->channels == 0) {
        hw_fail(task, HW_ERROR_UNSUPPORTED,
                "it is not a PNG, JPEG, BMP, TGA, GIF, PSD, HDR or PNM image");
    }
    image->format = HW_IMAGE_OTHER;
    image->width = header->width;
    image->height = header->height;
    image->has_alpha = header->channels % 2 == 0;
    image->looks_srgb = header->channels >= 3 && !header->is_deep;
    hw_scratch_end(scratch);
}

static void decode(hw_task *task, hw_bytes file, hw_pixels pixels) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t count = (size_t)pixels.width * pixels.height;
    hw_reply reply = ask_helper(scratch, file, count);
    memcpy(pixels.rgba, hw_reply_item(&reply, 4 * count), 4 * count);
    hw_scratch_end(scratch);
}

static bool starts_with(hw_bytes file, const char *magic) {
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

hw_codec hw_codec_for(hw_bytes file) {
    if (starts_with(file, "\x89PNG")) {
        return hw_png_codec();
    }
    return starts_with(file, "\xff\xd8") ? hw_jpeg_codec() : (hw_codec){describe, decode};
}
