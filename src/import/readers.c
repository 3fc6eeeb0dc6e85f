#include "import/readers.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "material/image.h"
#include "material/material.h"

void hw_add_part(hw_mesh_reader *reader, hw_mesh_part part) {
    if (part.mesh->triangle_count == 0) {
        return;
    }
    hw_vec3 sum = hw_affine_apply(part.transform, hw_v3(1, 1, 1));
    if (!hw_vec3_finite(sum)) {
        hw_fail(reader->task, HW_ERROR_INPUT, "a mesh is placed by a transform that is not finite");
    }
    HW_CHECK_LIMIT(reader->task, max_instances, reader->parts.count + 1, "parts");
    HW_PUSH(reader->out, &reader->parts, part);
}

void hw_add_companion(hw_mesh_reader *reader, const char *path) {
    HW_PUSH(reader->out, &reader->companions, hw_string_copy(reader->out, path));
}

const hw_attributes *hw_keep_attributes(hw_arena *out, hw_attributes attributes) {
    bool any = attributes.normals.values || attributes.uvs.values || attributes.colors.values;
    return any ? HW_COPY(out, hw_attributes, &attributes, 1) : NULL;
}

hw_attribute hw_linear_colors(float *colors, size_t count) {
    float brightest = -1;
    for (size_t i = 0; i < 4 * count; i++) {
        brightest = i % 4 < 3 && colors[i] > brightest ? colors[i] : brightest;
    }
    double range = brightest >= 2 ? 255 : 1;
    for (size_t i = 0; i < 4 * count; i++) {
        double value = i % 4 == 3 && colors[i] <= 1 ? colors[i] : colors[i] / range;
        value = isnan(value) ? 1 : hw_clamp(value, 0, 1);
        colors[i] = (float)(i % 4 < 3 ? hw_srgb_to_linear(value) : value);
    }
    return brightest < 0 ? (hw_attribute){0} : (hw_attribute){colors, count};
}

const char *hw_locate_file(hw_arena *out, const char *folder, const char *reference) {
    enum { MAX_NAMES = 8 };
    const char *path = hw_find_file(out, folder, reference), *tails[MAX_NAMES];
    size_t count = 0;
    for (const char *at = reference + strlen(reference); at > reference && count < MAX_NAMES;
         at--) {
        if (strchr("/\\", at[-1]) && !strchr("/\\", *at)) {
            tails[count++] = at;
        }
    }
    while (!path && count > 0) {
        path = hw_find_file(out, folder, tails[--count]);
    }
    return path;
}

char *hw_decode_uri(hw_arena *out, const char *uri) {
    char *name = hw_string_copy(out, uri), *to = name;
    for (const char *from = uri; *from; from++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return name;
}

const hw_image *hw_locate_image(hw_arena *out, const char *folder, const char *reference) {
    const char *path = hw_locate_file(out, folder, reference);
    return hw_image_from_file(out, path ? "." : folder, path ? path : reference);
}

// The inverse of what Blender writes.
double hw_roughness_from_shininess(double shininess) {
    const double largest = 1000;
    return 1 - sqrt(hw_clamp(shininess / largest, 0, 1));
}
