// A shader network as it was authored, whether UsdPreviewSurface, MaterialX or MDL, and its
// conversion to Hullwright's model.
#ifndef HW_MATERIAL_SHADER_H
#define HW_MATERIAL_SHADER_H

#include "material/material.h"

typedef struct hw_shader hw_shader;

// An input may be connected and also have a value, which then serves if the source gives nothing.
typedef struct hw_shader_input {
    const char *name;
    const hw_shader *source;
    const char *output; // Of the source.
    int size;           // Of its declared type, or 0 if that is not numeric.
    bool has_numbers;
    double numbers[4];
    const char *text;        // A string, or the path of an image.
    const char *color_space; // Of a colour or an image, or NULL.
} hw_shader_input;

// A network has no cycles.
struct hw_shader {
    const char *id; // Such as "UsdUVTexture", "ND_mix_color3" or "OmniPBR".
    const char *name;
    HW_ARRAY(hw_shader_input) inputs;
};

const hw_shader_input *hw_find_shader_input(const hw_shader *shader, const char *name);

// What a network reads from outside itself.
typedef struct hw_shader_host {
    // A texture that reads the image plainly, or NULL after a warning.
    const hw_texture *(*load_image)(void *user, const char *path);
    // Returns how many numbers the mesh's primvar has, or 0 if there is none.
    int (*read_primvar)(void *user, const char *name, double numbers[4]);
    void *user;
    uint32_t bake_resolution;
} hw_shader_host;

// Whether we know what the shader computes.
bool hw_is_known_shader(const hw_shader *shader);

typedef struct hw_converted_material {
    hw_material material; // Without a name.
    const char *uv_primvar;
    bool has_color; // False for an unknown surface that has no input that looks like a colour.
} hw_converted_material;

// `name` is for baked images. What cannot be expressed is warned of.
hw_converted_material hw_convert_surface(hw_arena *out, const hw_shader *surface, const char *name,
                                         const hw_shader_host *host);

#endif
