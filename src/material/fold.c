#include "material/fold.h"

#include "base/file.h"
#include "base/text.h"
#include "material/recipe.h"

static bool is_unscaled(const hw_texture *texture) {
    return hw_vec3_equal(texture->scale, hw_v3(1, 1, 1)) &&
           hw_vec3_equal(texture->bias, hw_v3(0, 0, 0));
}

static bool is_plain_scalar(const hw_texture *texture, hw_channel channel) {
    return texture->channel == channel && texture->scale.x == 1 && texture->bias.x == 0 &&
           (!texture->srgb || channel == HW_CHANNEL_A);
}

static bool same_texels(const hw_texture *a, const hw_texture *b) {
    return a->image == b->image && a->wrap_u == b->wrap_u && a->wrap_v == b->wrap_v &&
           hw_uv_transform_equal(a->uv_transform, b->uv_transform);
}

// What one channel of a folded image holds: a component of a texture, or else a number.
typedef struct source {
    const hw_texture *texture;
    int component;
    double value;
} source;

static const hw_texture *combine(hw_arena *out, const source sources[4], const char *role,
                                 bool srgb) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_graph *graph = hw_graph_create(scratch);
    hw_value value = {4};
    const char *name = NULL;
    for (int lane = 3; lane >= 0; lane--) {
        const source *from = &sources[lane];
        if (from->texture) {
            hw_value texel = hw_graph_texture(graph, from->texture, hw_graph_uv(graph));
            value.lanes[lane] = texel.lanes[from->component];
            name = from->texture->image->name;
        } else {
            value.lanes[lane] = hw_graph_constant(graph, from->value);
        }
    }
    name = hw_format(scratch, "%s_%s", hw_path_stem(scratch, name), role);
    const hw_texture *texture = hw_recipe_texture(out, graph, value, name, srgb, 0);
    hw_scratch_end(scratch);
    return texture;
}

const hw_texture *hw_fold_color(hw_arena *out, const hw_color_input *color,
                                const hw_scalar_input *opacity) {
    const hw_texture *rgb = color->texture;
    const hw_texture *alpha = opacity ? opacity->texture : NULL;
    if (!rgb && !alpha) {
        return NULL;
    }
    if (rgb && rgb->channel == HW_CHANNEL_RGB && rgb->srgb && is_unscaled(rgb)) {
        // An alpha that nothing reads would show through a translucent material.
        bool stray_alpha = opacity && opacity->value < 1 && rgb->image->has_alpha;
        if (alpha ? is_plain_scalar(alpha, HW_CHANNEL_A) && same_texels(rgb, alpha)
                  : !stray_alpha) {
            return rgb;
        }
    }
    hw_vec3 plain = color->value;
    source sources[] = {{rgb, 0, plain.x}, {rgb, 1, plain.y}, {rgb, 2, plain.z}, {alpha, 0, 1}};
    return combine(out, sources, "color", true);
}

const hw_texture *hw_fold_scalar(hw_arena *out, const hw_scalar_input *input) {
    const hw_texture *texture = input->texture;
    if (!texture || is_plain_scalar(texture, HW_CHANNEL_R)) {
        return texture;
    }
    return combine(out, (source[]){{texture}, {texture}, {texture}, {.value = 1}}, "grey", false);
}

const hw_texture *hw_fold_metallic_roughness(hw_arena *out, const hw_scalar_input *metallic,
                                             const hw_scalar_input *roughness) {
    const hw_texture *blue = metallic->texture;
    const hw_texture *green = roughness->texture;
    if (!blue && !green) {
        return NULL;
    }
    if (blue && green && is_plain_scalar(blue, HW_CHANNEL_B) &&
        is_plain_scalar(green, HW_CHANNEL_G) && same_texels(blue, green)) {
        return green;
    }
    source sources[] = {{.value = 1}, {green, 0, 1}, {blue, 0, 1}, {.value = 1}};
    return combine(out, sources, "metallic_roughness", false);
}

const hw_texture *hw_fold_normal(hw_arena *out, const hw_texture *normal) {
    if (!normal) {
        return NULL;
    }
    hw_texture stored = *normal;
    stored.scale = hw_scale(normal->scale, 0.5);
    stored.bias = hw_lerp(normal->bias, hw_v3(1, 1, 1), 0.5);
    if (stored.channel == HW_CHANNEL_RGB && !stored.srgb && is_unscaled(&stored)) {
        return HW_COPY(out, hw_texture, &stored, 1);
    }
    source sources[] = {{&stored, 0}, {&stored, 1}, {&stored, 2}, {.value = 1}};
    return combine(out, sources, "normal", false);
}
