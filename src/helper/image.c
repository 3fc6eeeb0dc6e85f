// hullwright-image: reads the rarer image formats with stb_image. See base/helper_protocol.h.
#include <stb_image.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "helper/serve.h"

typedef struct unread_bytes {
    const char *data;
    size_t size;
} unread_bytes;

static size_t within(const unread_bytes *unread, int count) {
    return (size_t)count < unread->size ? (size_t)count : unread->size;
}

// The decoder does not notice that a TGA or PNM file is cut short, and would leave whatever was in
// memory as its pixels. So it reads through these, which give zeros past the end.
static void skip_bytes(void *user, int count) {
    unread_bytes *unread = user;
    size_t skipped = within(unread, count);
    *unread = (unread_bytes){unread->data + skipped, unread->size - skipped};
}

static int take_bytes(void *user, char *to, int count) {
    const unread_bytes *unread = user;
    size_t taken = within(unread, count);
    memcpy(to, unread->data, taken);
    memset(to + taken, 0, (size_t)count - taken);
    skip_bytes(user, count);
    return (int)taken;
}

static int is_exhausted(void *user) {
    return ((const unread_bytes *)user)->size == 0;
}

static void describe(const char *file, size_t size) {
    int width = 0, height = 0, channels = 0;
    bool known =
        stbi_info_from_memory((const stbi_uc *)file, (int)size, &width, &height, &channels);
    // A BMP that is stored from the top has a negative height.
    hw_image_header header = {
        (uint32_t)width, (uint32_t)llabs(height), known ? (uint32_t)channels : 0,
        known && stbi_is_16_bit_from_memory((const stbi_uc *)file, (int)size)};
    if (header.is_deep && *file == 'P') { // stb_image 2.27 overruns its buffer on these.
        serve_end("it is a 16-bit PNM image; save it as a PNG");
    }
    serve_write(&header, sizeof header);
}

static void decode(const char *file, size_t size) {
    // The decoder works with these as it goes, so they must be three variables.
    int width, height, channels;
    const stbi_io_callbacks reader = {take_bytes, skip_bytes, is_exhausted};
    stbi_uc *rgba = stbi_load_from_callbacks(&reader, &(unread_bytes){file, size}, &width, &height,
                                             &channels, STBI_rgb_alpha);
    if (!rgba) {
        serve_end("it is damaged");
    }
    serve_write(rgba, 4 * (size_t)width * (size_t)height);
}

int main(int argument_count, char **arguments) {
    serve_begin(argument_count, arguments);
    size_t size = 0;
    const char *wants_pixels = serve_read(&size), *file = serve_read(&size);
    if (!file) {
        serve_end("the request is incomplete");
    }
    (*(const uint32_t *)wants_pixels ? decode : describe)(file, size);
    serve_end("");
}
