// Image file formats. libpng and libjpeg are fit for any file, and stb_image, which reads the rarer
// formats, is not: it runs in a helper program.
#ifndef HW_MATERIAL_CODEC_H
#define HW_MATERIAL_CODEC_H

#include "base/file.h"
#include "hullwright/material.h"

typedef struct hw_codec {
    // Sets the format, the size, `has_alpha` and `looks_srgb`.
    void (*describe)(hw_task *task, hw_bytes file, hw_image *image);
    // Fills `pixels`, which has the size that was described.
    void (*decode)(hw_task *task, hw_bytes file, hw_pixels pixels);
} hw_codec;

hw_codec hw_codec_for(hw_bytes file);
hw_codec hw_png_codec(void);
hw_codec hw_jpeg_codec(void);

// Whether its chunks lead to the last one.
bool hw_is_whole_png(hw_bytes file);

// Alpha is written only if some pixel is not opaque.
hw_bytes hw_encode_png(hw_arena *out, hw_pixels pixels);

#endif
