// Images: recognising them by their content, and decoding and encoding them when they are needed.
#ifndef HW_MATERIAL_IMAGE_H
#define HW_MATERIAL_IMAGE_H

#include "base/file.h"
#include "base/map.h"
#include "hullwright/material.h"
#include "material/codec.h"

// Both read only the header. They warn and return NULL unless the content is an image that we can
// decode (PNG, JPEG, BMP, TGA, GIF, PSD, HDR or PNM) within max_image_pixels.
// `reference` is as written in a file of `folder`: see hw_find_file.
const hw_image *hw_image_from_file(hw_arena *out, const char *folder, const char *reference);
// `bytes` are copied.
const hw_image *hw_image_from_bytes(hw_arena *out, const char *name, hw_bytes bytes);

// Decodes or bakes. Where the first fails, the second warns and gives a NULL `rgba`.
hw_pixels hw_read_pixels(hw_arena *out, const hw_image *image);
hw_pixels hw_decode_image(hw_arena *out, const hw_image *image);

// Distinct images, in the order that they were added. Empty when zeroed.
typedef struct hw_image_set {
    HW_ARRAY(const hw_image *) list;
    hw_map indices;
} hw_image_set;

// Returns the image's index, adding it if it is new.
size_t hw_image_set_add(hw_arena *arena, hw_image_set *set, const hw_image *image);

// For each image, the index of the first that is made in the same way from the same files. A scene
// has such repeats when one file was added to it many times.
size_t *hw_first_alike_images(hw_arena *out, const hw_image *const *images, size_t count);

// Decodes each image of the set, in parallel.
hw_pixels *hw_decode_images(hw_arena *out, const hw_image_set *set);

typedef struct hw_image_file {
    hw_bytes bytes;        // Empty, after a warning, for a damaged image.
    const char *extension; // ".png" or ".jpg".
    const char *media_type;
    size_t first; // Of the images alike, whose file this one shares. It may be its own index.
} hw_image_file;

// The files for an exporter to write, made in parallel, in the order of `images`. A PNG, and a JPEG
// if `allow_jpeg`, keeps its bytes; any other image becomes a PNG.
hw_image_file *hw_image_files(hw_arena *out, const hw_image *const *images, size_t count,
                              bool allow_jpeg);

#endif
