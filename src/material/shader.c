#include "material/shader.h"

#include "base/text.h"
#include "material/bake.h"
#include "material/functions.h"

// Brighter baked emission is clipped, since a texture has only 256 levels to spread.
static const double MAX_BAKED_EMISSION = 16;

typedef struct conversion {
    hw_arena *out;
    const hw_shader *surface;
    const char *name;
    hw_evaluation evaluation;
} conversion;

// One field of a material.
typedef struct field {
    hw_value value;
    hw_vec3 mean;
    bool is_given, is_textured;
} field;

static field read_field(conversion *work, const char *name, int size) {
    hw_graph *graph = work->evaluation.graph;
    work->evaluation.field = name;
    hw_value value = hw_evaluate_surface(&work->evaluation, work->surface);
    field result = {.is_given = value.size > 0};
    result.value =
        hw_resize(graph, value.size ? value : hw_evaluate_plain_surface(&work->evaluation), size);

    double lanes[3];
    bool is_constant = true;
    for (int lane = 0; lane < 3; lane++) {
        is_constant &= hw_graph_is_constant(graph, hw_lane(result.value, lane), &lanes[lane]);
    }
    if (is_constant) {
        result.mean = hw_v3(lanes[0], lanes[1], lanes[2]);
        return result;
    }
    hw_task *task = hw_arena_task(graph->arena);
    hw_program program = hw_extract_program(graph->arena, graph, result.value);
    result.mean = hw_program_mean(task, &program);
    result.is_textured = !hw_program_uses(&program, HW_OP_POSITION);
    if (!result.is_textured) {
        hw_warn(task,
                "a pattern that depends on position cannot be baked, and takes its mean value");
    } else if (hw_program_uses(&program, HW_OP_SAMPLE) && !hw_equal(name, "Diffuse")) {
        // Without its image, half metal or half transparent would be a poor guess.
        hw_graph_is_constant(graph, hw_evaluate_plain_surface(&work->evaluation).lanes[0],
                             &lanes[0]);
        result.mean = hw_v3(lanes[0], lanes[0], lanes[0]);
    }
    return result;
}

// The value must lie from `low` to `high`.
static const hw_texture *make_texture(conversion *work, hw_value value, bool srgb, double low,
                                      double high) {
    hw_graph *graph = work->evaluation.graph;
    hw_texture *texture = hw_match_texture(work->out, graph, value);
    if (texture) {
        return texture;
    }
    for (int lane = 0; lane < value.size; lane++) {
        value.lanes[lane] =
            hw_graph_linear(graph, value.lanes[lane], 1 / (high - low), -low / (high - low));
    }
    const char *name = hw_format(graph->arena, "%s_%s", work->name, work->evaluation.field);
    texture = hw_recipe_texture(work->out, graph, value, name, srgb,
                                work->evaluation.host->bake_resolution);
    texture->scale = hw_v3(high - low, high - low, high - low);
    texture->bias = hw_v3(low, low, low);
    return texture;
}

static hw_color_input color_input(conversion *work, field color, double limit) {
    double high = 1;
    for (int lane = 0; lane < 3; lane++) {
        double bound = work->evaluation.graph->bounds.items[color.value.lanes[lane]].high;
        high = isfinite(bound) ? hw_clamp(bound, high, limit) : high;
    }
    return (hw_color_input){hw_vec3_max(color.mean, hw_v3(0, 0, 0)),
                            color.is_textured ? make_texture(work, color.value, true, 0, high)
                                              : NULL};
}

static hw_scalar_input read_scalar(conversion *work, const char *name) {
    field scalar = read_field(work, name, 1);
    return (hw_scalar_input){hw_clamp(scalar.mean.x, 0, 1),
                             scalar.is_textured ? make_texture(work, scalar.value, false, 0, 1)
                                                : NULL};
}

static double read_number(conversion *work, const char *name) {
    field number = read_field(work, name, 1);
    if (number.is_textured) {
        hw_warn(hw_arena_task(work->out), "%s cannot have a texture, and is taken as %g", name,
                number.mean.x);
    }
    return number.mean.x;
}

// A normal is normalised again where it is used, and without that it may be a plain image.
static hw_value without_normalising(const hw_graph *graph, hw_value normal) {
    hw_value direction = normal;
    const hw_instruction *terms = graph->terms.items;
    hw_term length = terms[normal.lanes[2]].in[1];
    for (int lane = 0; lane < 3; lane++) {
        const hw_instruction *term = &terms[normal.lanes[lane]];
        if (term->op != HW_OP_DIVIDE || term->in[1] != length || terms[length].op != HW_OP_SQRT) {
            return normal;
        }
        direction.lanes[lane] = term->in[0];
    }
    return direction;
}

static const hw_texture *read_normal(conversion *work) {
    hw_graph *graph = work->evaluation.graph;
    field normal = read_field(work, "Normal", 3);
    if (!normal.is_textured) {
        return NULL;
    }
    hw_texture *texture =
        hw_match_texture(work->out, graph, without_normalising(graph, normal.value));
    if (!texture) {
        return make_texture(work, normal.value, false, -1, 1);
    }
    // Many files leave out the scale and bias, without which no normal could lean left or down.
    if (hw_vec3_equal(texture->scale, hw_v3(1, 1, 1)) &&
        hw_vec3_equal(texture->bias, hw_v3(0, 0, 0))) {
        texture->scale = hw_v3(2, 2, 2);
        texture->bias = hw_v3(-1, -1, -1);
    }
    return texture;
}

hw_converted_material hw_convert_surface(hw_arena *out, const hw_shader *surface, const char *name,
                                         const hw_shader_host *host) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    conversion work = {out, surface, name, {hw_graph_create(scratch), host}};
    field diffuse = read_field(&work, "Diffuse", 3);
    hw_material material = {.diffuse_color = color_input(&work, diffuse, 1)};
    material.emissive_color =
        color_input(&work, read_field(&work, "Emissive", 3), MAX_BAKED_EMISSION);
    material.opacity = read_scalar(&work, "Opacity");
    material.opacity_threshold = read_number(&work, "Threshold");
    material.metallic = read_scalar(&work, "Metallic");
    material.roughness = read_scalar(&work, "Roughness");
    material.occlusion = read_scalar(&work, "Occlusion");
    material.normal = read_normal(&work);
    material.ior = read_number(&work, "Ior");
    material.clearcoat = read_number(&work, "Clearcoat");
    material.clearcoat_roughness = read_number(&work, "ClearcoatRoughness");
    const char *primvar = work.evaluation.uv_primvar;
    hw_converted_material result = {material, primvar ? hw_string_copy(out, primvar) : NULL,
                                    diffuse.is_given};
    hw_scratch_end(scratch);
    return result;
}
