#include "material/functions.h"

#include <strings.h>

#include "base/text.h"

static const hw_value NO_VALUE = {0};
static const hw_value ZERO = {1};

static hw_task *task_of(const hw_evaluation *evaluation) {
    return hw_arena_task(evaluation->graph->arena);
}

hw_value hw_apply_to_lanes(hw_graph *graph, hw_op op, hw_value a, hw_value b, hw_value c) {
    if (!a.size || !b.size || !c.size) {
        return NO_VALUE;
    }
    hw_value result = {(int)hw_max(a.size, hw_max(b.size, c.size))};
    for (int lane = 0; lane < result.size; lane++) {
        hw_instruction term = {op, {hw_lane(a, lane), hw_lane(b, lane), hw_lane(c, lane)}};
        result.lanes[lane] = hw_graph_add(graph, term);
    }
    return result;
}

hw_value hw_swizzle(hw_graph *graph, hw_value value, const char *letters, size_t count) {
    static const char LANES[] = "xyzwrgba";
    hw_value result = {value.size ? (int)hw_min_size(count, 4) : 0};
    for (int lane = 0; lane < result.size; lane++) {
        const char *found = strchr(LANES, letters[lane]);
        result.lanes[lane] = found ? hw_lane(value, (int)(found - LANES) % 4)
                                   : hw_graph_constant(graph, letters[lane] == '1');
    }
    return result;
}

hw_value hw_resize(hw_graph *graph, hw_value value, int size) {
    if (size == 0 || size == value.size) {
        return value;
    }
    return hw_swizzle(graph, value, value.size == 1 ? "xxxx" : "xyz1", (size_t)size);
}

static const char *const LINEAR = "lin_rec709";
static const char *const SRGB = "srgb_texture";

static const char *usual_space_name(const char *space) {
    static const char *const ALIASES[][2] = {
        {"raw", "lin_rec709"},
        {"data", "lin_rec709"},
        {"none", "lin_rec709"},
        {"linear", "lin_rec709"},
        {"lin_srgb", "lin_rec709"},
        {"lin_rec709_scene", "lin_rec709"},
        {"Linear Rec.709 (sRGB)", "lin_rec709"},
        {"sRGB", "srgb_texture"},
        {"sRGB - Texture", "srgb_texture"},
        {"srgb_rec709_scene", "srgb_texture"},
        {"gamma18", "g18_rec709"},
        {"g18_rec709_scene", "g18_rec709"},
        {"gamma22", "g22_rec709"},
        {"g22_rec709_scene", "g22_rec709"},
        {"gamma24", "rec709_display"},
        {"Gamma 2.4 Rec.709 - Texture", "rec709_display"},
        {"ACEScg", "acescg"},
        {"lin_ap1", "acescg"},
        {"lin_ap1_scene", "acescg"},
        {"Linear P3-D65", "lin_displayp3"},
        {"lin_p3d65_scene", "lin_displayp3"},
        {"srgb_p3d65_scene", "srgb_displayp3"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(ALIASES); i++) {
        if (strcasecmp(space, ALIASES[i][0]) == 0) {
            return ALIASES[i][1];
        }
    }
    return space;
}

hw_value hw_from_color_space(hw_evaluation *evaluation, hw_value color, const char *space) {
    space = usual_space_name(space);
    if (hw_equal(space, LINEAR)) {
        return color;
    }
    const char *name = hw_format(evaluation->graph->arena, "%s_to_%s", space, LINEAR);
    const hw_node_definition *conversion = hw_find_node(name, strlen(name));
    if (!conversion) {
        hw_warn(task_of(evaluation), "the colour space '%s' is not known, and is read as linear",
                space);
        return color;
    }
    return hw_resize(evaluation->graph, hw_evaluate_call(evaluation, conversion, color),
                     color.size);
}

static const char *text_of(const hw_call *call, int index) {
    return call->arguments[index].text ? call->arguments[index].text : "";
}

static hw_wrap wrap_of(const char *mode) {
    if (hw_equal(mode, "black") || hw_equal(mode, "constant")) {
        return HW_WRAP_BLACK;
    }
    if (hw_equal(mode, "clamp")) {
        return HW_WRAP_CLAMP;
    }
    return hw_equal(mode, "mirror") ? HW_WRAP_MIRROR : HW_WRAP_REPEAT;
}

// What the file's input says wins over what the node expects, unless the node reads plain data.
static const char *space_of_image(const hw_call *call, const hw_image *image) {
    const char *space = text_of(call, 4);
    if (call->arguments[0].color_space && !hw_equal(space, "data")) {
        space = call->arguments[0].color_space;
    }
    if (hw_equal(space, "auto") || !*space) {
        return image->looks_srgb && !hw_equal(call->evaluation->field, "Normal") ? SRGB : LINEAR;
    }
    return usual_space_name(space);
}

// sample(file, coordinates, wrap along u, wrap along v, colour space)
static hw_value sample(const hw_call *call) {
    const hw_shader_host *host = call->evaluation->host;
    hw_graph *graph = call->evaluation->graph;
    const char *path = text_of(call, 0);
    const hw_texture *loaded = *path ? host->load_image(host->user, path) : NULL;
    if (!loaded) {
        return NO_VALUE;
    }
    const char *space = space_of_image(call, loaded->image);
    hw_texture texture = *loaded;
    texture.srgb = hw_equal(space, SRGB);
    if (!texture.image->recipe) {
        texture.wrap_u = wrap_of(text_of(call, 2));
        texture.wrap_v = wrap_of(text_of(call, 3));
    }
    hw_value texel = hw_graph_texel(graph, &texture, call->arguments[1].value);
    return texture.srgb ? texel : hw_from_color_space(call->evaluation, texel, space);
}

// A mesh has one set of texture coordinates, which any primvar of two numbers is taken to be.
static hw_value primvar(const hw_call *call) {
    hw_evaluation *evaluation = call->evaluation;
    const char *name = text_of(call, 0);
    if (call->width != 2) {
        double numbers[4];
        int size = evaluation->host->read_primvar(evaluation->host->user, name, numbers);
        return hw_graph_numbers(evaluation->graph, numbers, size);
    }
    if (*name && !evaluation->uv_primvar) {
        evaluation->uv_primvar = name;
    } else if (*name && !hw_equal(name, evaluation->uv_primvar)) {
        hw_warn(task_of(evaluation),
                "a mesh keeps one set of texture coordinates, so '%s' stands in for '%s'",
                evaluation->uv_primvar, name);
    }
    return hw_graph_uv(evaluation->graph);
}

static hw_value join(const hw_call *call) {
    hw_value result = {0};
    for (int i = 0; i < call->count; i++) {
        hw_value part = call->arguments[i].value;
        if (!part.size) {
            return NO_VALUE;
        }
        for (int lane = 0; lane < part.size && result.size < 4; lane++) {
            result.lanes[result.size++] = part.lanes[lane];
        }
    }
    return result;
}

static hw_value sum(const hw_call *call) {
    hw_value value = call->arguments[0].value;
    hw_term total = 0;
    for (int lane = 0; lane < value.size; lane++) {
        total = hw_graph_apply(call->evaluation->graph, HW_OP_ADD, total, value.lanes[lane]);
    }
    return value.size ? hw_scalar_value(total) : NO_VALUE;
}

static hw_value swizzle(const hw_call *call) {
    const char *letters = text_of(call, 1);
    return hw_swizzle(call->evaluation->graph, call->arguments[0].value, letters, strlen(letters));
}

// note(warning, value), or note(warning, value, file), which is silent unless a file is named.
static hw_value note(const hw_call *call) {
    if (call->count < 3 || *text_of(call, 2)) {
        hw_warn(task_of(call->evaluation), "%s", text_of(call, 0));
    }
    return call->arguments[1].value;
}

// noise(point, channels, jitter)
static hw_value noise(const hw_call *call, hw_op op) {
    hw_graph *graph = call->evaluation->graph;
    hw_value point = call->arguments[0].value;
    hw_value result = point.size ? call->arguments[1].value : NO_VALUE;
    double jitter = 1;
    if (!hw_graph_is_constant(graph, call->arguments[2].value.lanes[0], &jitter)) {
        hw_warn(task_of(call->evaluation), "a jitter that varies is taken as 1");
    }
    for (int lane = 0; lane < result.size; lane++) {
        hw_instruction term = {op,
                               {hw_lane(point, 0), hw_lane(point, 1), hw_lane(point, 2)},
                               {point.size, jitter},
                               .channel = (hw_channel)graph->terms.items[result.lanes[lane]].k[0]};
        result.lanes[lane] = hw_graph_add(graph, term);
    }
    return result;
}

bool hw_call_function(const hw_call *call, const char *name, size_t size, hw_operand *result) {
    static const struct {
        const char *name;
        hw_op op;
        hw_value (*function)(const hw_call *call);
    } FUNCTIONS[] = {
        {"vec", .function = join},
        {"sum", .function = sum},
        {"sample", .function = sample},
        {"primvar", .function = primvar},
        {"swizzle", .function = swizzle},
        {"note", .function = note},
        {"min", HW_OP_MIN},
        {"max", HW_OP_MAX},
        {"pow", HW_OP_POWER},
        {"atan2", HW_OP_ATAN2},
        {"floor", HW_OP_FLOOR},
        {"abs", HW_OP_ABS},
        {"sqrt", HW_OP_SQRT},
        {"sin", HW_OP_SIN},
        {"cos", HW_OP_COS},
        {"tan", HW_OP_TAN},
        {"asin", HW_OP_ASIN},
        {"acos", HW_OP_ACOS},
        {"log", HW_OP_LOG},
        {"exp", HW_OP_EXP},
        {"perlin", HW_OP_PERLIN},
        {"cell", HW_OP_CELL},
        {"worley_distance", HW_OP_WORLEY_DISTANCE},
        {"worley_cell", HW_OP_WORLEY_CELL},
    };
    for (size_t i = 0; i < HW_COUNT_OF(FUNCTIONS); i++) {
        if (strncmp(FUNCTIONS[i].name, name, size) != 0 || FUNCTIONS[i].name[size]) {
            continue;
        }
        hw_op op = FUNCTIONS[i].op;
        if (FUNCTIONS[i].function) {
            result->value = FUNCTIONS[i].function(call);
        } else if (op >= HW_OP_PERLIN) {
            result->value = noise(call, op);
        } else {
            hw_value second = call->count > 1 ? call->arguments[1].value : ZERO;
            result->value = hw_apply_to_lanes(call->evaluation->graph, op, call->arguments[0].value,
                                              second, ZERO);
        }
        return true;
    }
    return false;
}
