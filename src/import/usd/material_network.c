#include "import/usd/material_network.h"

#include "material/mdl_file.h"

typedef struct reader {
    hw_task *task;
    hw_arena *arena;
    const hw_usd_stage *stage;
    hw_usd_network network;
    hw_map shaders; // By prim. An entry is NULL while its inputs are being read.
    size_t depth;
} reader;

// An attribute of a prim.
typedef struct port {
    const hw_usd_prim *prim;
    const char *name;
} port;

static const char INPUTS[] = "inputs:";
static const char OUTPUTS[] = "outputs:";

static const hw_shader *read_shader(reader *in, const hw_usd_prim *prim);

static bool is_shader_output(port at) {
    return hw_equal(at.prim->type_name, "Shader") && !hw_starts_with(at.name, INPUTS);
}

static port connection_of(reader *in, port at) {
    hw_string_list targets = hw_usd_get_targets(in->arena, at.prim, at.name);
    const hw_usd_prim *prim = targets.count ? hw_usd_find_prim(in->stage, targets.items[0]) : NULL;
    if (!prim || !prim->active) {
        return (port){NULL};
    }
    const char *dot = strchr(targets.items[0], '.');
    return (port){prim, dot ? dot + 1 : "outputs:out"};
}

static void take_value(reader *in, port at, hw_shader_input *input) {
    hw_usd_value value = hw_usd_get(in->arena, at.prim, at.name);
    if (hw_usd_is_text(value) && value.type->scalar == HW_USD_ASSET) {
        hw_usd_asset asset = hw_usd_get_asset(in->arena, at.prim, at.name);
        input->text = asset.path ? asset.path : asset.authored;
    } else if (hw_usd_is_text(value)) {
        input->text = hw_usd_string_of(value);
    } else if (hw_usd_is_numeric(value) && value.count > 0 && value.type->width <= 4) {
        input->has_numbers = true;
        input->size = (int)value.type->width;
        for (int i = 0; i < input->size; i++) {
            input->numbers[i] = hw_usd_number_at(value, (size_t)i);
        }
    } else {
        return;
    }
    const char *space =
        hw_usd_string_of(hw_usd_metadata(in->arena, at.prim, at.name, "colorSpace"));
    if (space && *space && !hw_equal(space, "auto")) {
        input->color_space = space;
    }
}

// Passes through node graphs and interface inputs, of which the outermost with a value wins, to the
// output of a shader if there is one.
static port follow(reader *in, port at, hw_shader_input *input) {
    for (size_t steps = 0; at.prim && !is_shader_output(at); steps++) {
        HW_CHECK_LIMIT(in->task, max_nesting, steps, "connections in a row");
        take_value(in, at, input);
        at = connection_of(in, at);
    }
    return at;
}

static void note_input(reader *in, const hw_shader *shader, const hw_shader_input *input) {
    hw_text *fingerprint = &in->network.fingerprint;
    const char *texts[] = {shader->id,
                           shader->name,
                           input->name,
                           input->text,
                           input->color_space,
                           input->output,
                           input->source ? input->source->name : NULL};
    for (size_t i = 0; i < HW_COUNT_OF(texts); i++) {
        hw_append(fingerprint, texts[i] ? texts[i] : "");
        hw_append_char(fingerprint, '\0');
    }
    hw_append_bytes(fingerprint, input->numbers, sizeof input->numbers);

    bool names_primvar = hw_equal(input->name, "varname") || hw_equal(input->name, "geomprop");
    if (names_primvar && input->text && !strchr(shader->id, '2')) {
        HW_PUSH(in->arena, &in->network.primvars, input->text);
    }
}

// A .mtlx file that picks channels on a connection names them in a second input.
static void pick_channels(reader *in, port at, hw_shader_input *input) {
    const char *name = hw_format(in->arena, "%s:channels", at.name);
    const char *channels = hw_usd_get_string(in->arena, at.prim, name, NULL);
    port outer = connection_of(in, at);
    channels =
        channels || !outer.prim ? channels : hw_usd_get_string(in->arena, outer.prim, name, NULL);
    if (channels) {
        hw_shader *swizzle = HW_NEW(in->arena, hw_shader);
        *swizzle = (hw_shader){"swizzle", input->source->name};
        HW_PUSH(in->arena, &swizzle->inputs, (hw_shader_input){"in", input->source, input->output});
        HW_PUSH(in->arena, &swizzle->inputs, (hw_shader_input){"channels", .text = channels});
        input->source = swizzle;
        input->output = "out";
    }
}

static void read_inputs(reader *in, const hw_usd_prim *prim, hw_shader *shader) {
    hw_usd_properties properties = hw_usd_list_properties(in->arena, prim);
    for (size_t i = 0; i < properties.count; i++) {
        const hw_usd_property *property = &properties.items[i];
        if (property->is_relationship || !hw_starts_with(property->name, INPUTS)) {
            continue;
        }
        const hw_usd_type *type = hw_usd_find_type(property->type_name, NULL);
        hw_shader_input input = {property->name + strlen(INPUTS)};
        input.size =
            type && type->scalar <= HW_USD_DOUBLE && type->width <= 4 ? (int)type->width : 0;
        port source = follow(in, (port){prim, property->name}, &input);
        input.source = source.prim ? read_shader(in, source.prim) : NULL;
        if (input.source) {
            input.output =
                source.name + (hw_starts_with(source.name, OUTPUTS) ? strlen(OUTPUTS) : 0);
            pick_channels(in, (port){prim, property->name}, &input);
        }
        if (input.source || input.has_numbers || input.text) {
            HW_PUSH(in->arena, &shader->inputs, input);
        }
    }
}

// An MDL shader is named by its material, as in "::gltf::pbr::gltf_material(color,float)".
static const char *shader_id(reader *in, const hw_usd_prim *prim) {
    hw_arena *arena = in->arena;
    const char *module = hw_usd_get_string(arena, prim, "info:mdl:sourceAsset", NULL);
    module = module ? module : hw_usd_get_asset(arena, prim, "info:mdl:sourceAsset").authored;
    const char *id = hw_usd_get_string(arena, prim, "info:id", "");
    const char *implementation = hw_usd_get_string(arena, prim, "info:implementationSource", "id");
    if (!module || (*id && hw_equal(implementation, "id"))) {
        return id;
    }
    id = hw_usd_get_string(arena, prim, "info:mdl:sourceAsset:subIdentifier", "");
    id = *id ? hw_substring(arena, id, strcspn(id, "(")) : hw_path_stem(arena, module);
    return strrchr(id, ':') ? strrchr(id, ':') + 1 : id;
}

static void read_mdl_file(reader *in, const hw_usd_prim *prim, hw_shader *shader) {
    hw_usd_asset module = hw_usd_get_asset(in->arena, prim, "info:mdl:sourceAsset");
    if (!module.found) {
        if (module.authored) {
            hw_warn(in->task, "the MDL file %s was not found", module.authored);
        }
        return;
    }
    // In a package the path is "folder/package.usdz[folder/module.mdl]".
    const char *path = module.path;
    const char *suffix = path + strlen(path);
    while (suffix > path && suffix[-1] == ']') {
        suffix--;
    }
    const char *name = suffix;
    while (name > path && name[-1] != '/' && !(*suffix && name[-1] == '[')) {
        name--;
    }
    hw_bytes text = hw_decode_text(in->arena, hw_usd_read_asset(in->arena, path), path);
    hw_apply_mdl_file(in->arena, shader, text, hw_substring(in->arena, path, (size_t)(name - path)),
                      suffix);
}

static const hw_shader *read_shader(reader *in, const hw_usd_prim *prim) {
    bool added;
    const hw_shader *known = hw_map_insert(in->arena, &in->shaders, prim->index, &added)->pointer;
    if (!added) {
        if (!known) {
            hw_warn(in->task, "shader %s depends on itself, and that connection is left out",
                    prim->name);
        }
        return known;
    }
    HW_CHECK_LIMIT(in->task, max_nesting, ++in->depth, "shaders in a row");
    hw_shader *shader = HW_NEW(in->arena, hw_shader);
    *shader = (hw_shader){shader_id(in, prim), prim->name};
    read_inputs(in, prim, shader);
    if (!hw_is_known_shader(shader)) {
        read_mdl_file(in, prim, shader);
    }
    if (hw_starts_with(shader->id, "ND_geomcolor")) {
        HW_PUSH(in->arena, &in->network.primvars, "displayColor");
    }
    for (size_t i = 0; i < shader->inputs.count; i++) {
        note_input(in, shader, &shader->inputs.items[i]);
    }
    hw_append(&in->network.fingerprint, shader->id);
    in->depth--;
    hw_map_find(&in->shaders, prim->index)->pointer = shader;
    return shader;
}

// Higher is better, and 0 is no surface.
static int rank_surface(reader *in, const char *output, const hw_usd_prim *prim) {
    static const char *const ORDER[] = {"outputs:mdl:surface", "outputs:mtlx:surface",
                                        "outputs:surface"};
    hw_shader shader = {shader_id(in, prim)};
    int rank = hw_is_known_shader(&shader) ? 1 + (int)HW_COUNT_OF(ORDER) + 1 : 1;
    for (size_t i = 0; i < HW_COUNT_OF(ORDER); i++) {
        rank += hw_equal(output, ORDER[i]) ? (int)i + 1 : 0;
    }
    return rank;
}

hw_usd_network hw_usd_read_network(hw_arena *out, const hw_usd_stage *stage,
                                   const hw_usd_prim *material, bool bake) {
    reader in = {hw_arena_task(out), out, stage, {.fingerprint = {out}}};
    const hw_usd_prim *best = NULL;
    int best_rank = 0;
    const char *passed_over = NULL;
    hw_usd_properties properties = hw_usd_list_properties(out, material);
    for (size_t i = 0; i < properties.count; i++) {
        const char *name = properties.items[i].name;
        if (!hw_starts_with(name, OUTPUTS) || !hw_equal(strrchr(name, ':'), ":surface")) {
            continue;
        }
        const hw_usd_prim *prim = follow(&in, (port){material, name}, &(hw_shader_input){0}).prim;
        int rank = prim ? rank_surface(&in, name, prim) : 0;
        if (prim && !bake && !hw_equal(shader_id(&in, prim), "UsdPreviewSurface")) {
            passed_over = shader_id(&in, prim);
        } else if (rank > best_rank) {
            best = prim;
            best_rank = rank;
        }
    }
    if (best) {
        in.network.surface = read_shader(&in, best);
    } else if (passed_over) {
        hw_warn(in.task, "%s is not read, since baking is off", passed_over);
    }
    return in.network;
}
