#include "import/usd/material.h"

#include "import/usd/material_binding.h"
#include "import/usd/material_network.h"
#include "material/image.h"
#include "material/recipe.h"

// A Material prim, and any others that are the same.
typedef struct source {
    const hw_usd_prim *prim;
    const char *path;
    hw_usd_network network;
    bool shows_display_color;
} source;

struct hw_usd_materials {
    hw_task *task;
    hw_arena *out, *scratch;
    const hw_usd_stage *stage;
    hw_material_options options;
    hw_usd_bindings *bindings;
    hw_map sources_by_prim;
    hw_string_map sources_by_content;
    hw_string_map conversions;    // By source, and the values of the primvars that it reads.
    hw_string_map display_colors; // Materials by colour and opacity.
    hw_string_map images;         // Textures by path.
};

hw_usd_materials *hw_usd_materials_begin(hw_arena *out, hw_arena *scratch,
                                         const hw_usd_stage *stage,
                                         const hw_material_options *options) {
    hw_usd_materials *materials = HW_NEW(scratch, hw_usd_materials);
    *materials = (hw_usd_materials){
        hw_arena_task(out), out, scratch, stage, *options, hw_usd_bindings_begin(scratch, stage)};
    return materials;
}

const hw_usd_prim *hw_usd_bound_material(hw_usd_materials *materials, const hw_usd_prim *prim,
                                         const char *purpose) {
    const hw_usd_prim *material = hw_usd_resolve_binding(materials->bindings, prim, purpose);
    return material ? material : hw_usd_resolve_binding(materials->bindings, prim, "");
}

typedef struct primvar {
    double mean[4];
    int32_t size; // 0 if there is none.
    int32_t varies;
} primvar;

static primvar summarise(hw_arena *scratch, const hw_usd_prim *prim, const char *name) {
    hw_usd_value value = hw_usd_get(scratch, prim, name);
    if (!hw_usd_is_numeric(value) || value.count == 0 || value.type->width > 4) {
        return (primvar){0};
    }
    size_t width = value.type->width;
    hw_usd_ints indices = hw_usd_get_ints(scratch, prim, hw_format(scratch, "%s:indices", name));
    const char *interpolation =
        hw_usd_string_of(hw_usd_metadata(scratch, prim, name, "interpolation"));
    size_t count = indices.count ? indices.count : value.count;
    count = interpolation && !hw_equal(interpolation, "constant") ? count : 1;
    primvar result = {.size = (int32_t)width};
    for (size_t i = 0; i < count; i++) {
        size_t element = hw_min_size(indices.count ? (size_t)indices.items[i] : i, value.count - 1);
        for (size_t k = 0; k < width; k++) {
            double number = hw_usd_number_at(value, element * width + k);
            number = isfinite(number) ? number : 0;
            result.varies |= i > 0 && number != result.mean[k];
            result.mean[k] += (number - result.mean[k]) / (double)(i + 1);
        }
    }
    return result;
}

// The prim's own, or else the nearest that it inherits.
static primvar find_primvar(hw_task *task, const hw_usd_prim *prim, const char *name) {
    hw_arena *scratch = hw_scratch_begin(task);
    const char *property = hw_format(scratch, "primvars:%s", name);
    primvar found = {0};
    for (; prim && !found.size; prim = prim->parent) {
        found = hw_usd_has_property(prim, property) ? summarise(scratch, prim, property) : found;
    }
    hw_scratch_end(scratch);
    return found;
}

static const hw_material *display_material(hw_usd_materials *materials, const hw_usd_prim *prim) {
    primvar color = find_primvar(materials->task, prim, "displayColor");
    primvar opacity = find_primvar(materials->task, prim, "displayOpacity");
    if ((!color.size && !opacity.size) || color.varies || opacity.varies) {
        return NULL;
    }
    hw_material material = hw_default_material();
    material.name = "displayColor";
    if (color.size >= 3) {
        material.diffuse_color.value = hw_v3(color.mean[0], color.mean[1], color.mean[2]);
    }
    material.opacity.value = opacity.size ? hw_clamp(opacity.mean[0], 0, 1) : 1;
    hw_vec3 rgb = material.diffuse_color.value;
    double key[] = {rgb.x, rgb.y, rgb.z, material.opacity.value};
    hw_map_value *slot =
        hw_string_map_insert(materials->scratch, &materials->display_colors, key, sizeof key, NULL);
    if (!slot->pointer) {
        slot->pointer = HW_COPY(materials->out, hw_material, &material, 1);
    }
    return slot->pointer;
}

static const hw_image *read_image(const hw_usd_materials *materials, const char *path) {
    size_t length = strlen(path);
    if (path[length - 1] != ']' || !hw_usd_asset_exists(materials->task, path)) {
        return hw_image_from_file(materials->out, ".", path);
    }
    hw_arena *scratch = hw_scratch_begin(materials->task);
    const char *inner = strrchr(path, '[') ? strrchr(path, '[') + 1 : path;
    const char *name = hw_path_name(hw_substring(scratch, inner, strcspn(inner, "]")));
    const hw_image *image =
        hw_image_from_bytes(materials->out, name, hw_usd_read_asset(scratch, path));
    hw_scratch_end(scratch);
    return image;
}

static hw_texture *read_udim_set(const hw_usd_materials *materials, const char *path,
                                 const char *mark) {
    hw_arena *scratch = hw_scratch_begin(materials->task);
    const hw_image *tiles[HW_UDIM_COLUMNS * HW_UDIM_ROWS] = {0};
    const char *name = NULL;
    for (int i = 0; i < HW_UDIM_COLUMNS * HW_UDIM_ROWS; i++) {
        const char *tile = hw_format(scratch, "%.*s%d%s", (int)(mark - path), path,
                                     HW_UDIM_FIRST + i, mark + strlen("<UDIM>"));
        tiles[i] = hw_usd_asset_exists(materials->task, tile) ? read_image(materials, tile) : NULL;
        name = !name && tiles[i] ? tiles[i]->name : name;
    }
    hw_scratch_end(scratch);
    if (!name) {
        hw_warn(materials->task, "texture %s has no tile that can be read", path);
    }
    return hw_udim_texture(materials->out, tiles, name);
}

// One material, as it is for one prim.
typedef struct conversion {
    hw_usd_materials *materials;
    source *from;
    const hw_usd_prim *prim;
    hw_converted_material result;
} conversion;

static const hw_texture *load_image(void *user, const char *path) {
    hw_usd_materials *materials = ((conversion *)user)->materials;
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(materials->scratch, &materials->images, path, strlen(path), &added);
    const char *mark = strstr(path, "<UDIM>");
    if (added) {
        slot->pointer = mark ? read_udim_set(materials, path, mark)
                             : hw_new_texture(materials->scratch, read_image(materials, path),
                                              HW_CHANNEL_RGB, false);
    }
    return slot->pointer;
}

// Whether the surface's colour is displayColor, which then goes nowhere else.
static bool shows_display_color(const hw_usd_network *network) {
    const hw_shader *surface = network->surface;
    const hw_shader_input *color = hw_find_shader_input(surface, "diffuseColor");
    const hw_shader_input *name = color ? hw_find_shader_input(color->source, "varname") : NULL;
    if (!name || !name->text || !hw_equal(name->text, "displayColor")) {
        return false;
    }
    size_t uses = 0;
    for (size_t i = 0; i < surface->inputs.count; i++) {
        uses += surface->inputs.items[i].source == color->source;
    }
    return uses == 1;
}

// Such a material becomes white where the mesh keeps its own colours.
static bool is_tinted(const conversion *work) {
    const hw_usd_prim *prim = work->prim;
    return work->from->shows_display_color &&
           (hw_equal(prim->type_name, "Mesh") || hw_equal(prim->type_name, "GeomSubset")) &&
           find_primvar(work->materials->task, prim, "displayColor").varies;
}

// A material may give a primvar a value for the prims that lack it.
static primvar primvar_for(const conversion *work, const char *name) {
    if (hw_equal(name, "displayColor") && is_tinted(work)) {
        return (primvar){{1, 1, 1}, 3};
    }
    primvar found = find_primvar(work->materials->task, work->prim, name);
    return found.size ? found : find_primvar(work->materials->task, work->from->prim, name);
}

static int read_primvar(void *user, const char *name, double numbers[4]) {
    const conversion *work = user;
    primvar found = primvar_for(work, name);
    if (found.varies) {
        hw_warn(work->materials->task,
                "the primvar '%s' varies over a mesh, and takes its mean value", name);
    }
    memcpy(numbers, found.mean, sizeof found.mean);
    return found.size;
}

static void read_network(hw_task *task, void *user) {
    (void)task;
    conversion *work = user;
    const hw_usd_materials *materials = work->materials;
    work->from->network = hw_usd_read_network(materials->scratch, materials->stage,
                                              work->from->prim, materials->options.bake);
}

static void convert_network(hw_task *task, void *user) {
    (void)task;
    conversion *work = user;
    const hw_usd_materials *materials = work->materials;
    hw_shader_host host = {load_image, read_primvar, work,
                           (uint32_t)materials->options.bake_resolution};
    work->result = hw_convert_surface(materials->out, work->from->network.surface,
                                      work->from->prim->name, &host);
    work->result.material.name = hw_string_copy(materials->out, work->from->path);
}

// A material that is broken costs only its look, and so gives a warning.
static void attempt(conversion *work, void (*step)(hw_task *task, void *user)) {
    hw_task *task = work->materials->task;
    const char *subject = hw_set_subject(task, work->from->path);
    hw_status status = hw_attempt(task, step, work);
    hw_set_subject(task, subject);
    if (status != HW_OK) {
        hw_warn(task, "%s; the material is left out", hw_failure(task));
    }
}

static source *source_of(hw_usd_materials *materials, const hw_usd_prim *material) {
    hw_arena *scratch = materials->scratch;
    hw_map_value *slot = hw_map_insert(scratch, &materials->sources_by_prim, material->index, NULL);
    if (slot->pointer) {
        return slot->pointer;
    }
    source *fresh = HW_NEW(scratch, source);
    *fresh = (source){material, hw_usd_prim_path(scratch, material), {.fingerprint = {scratch}}};
    attempt(&(conversion){materials, fresh}, read_network);
    fresh->shows_display_color = shows_display_color(&fresh->network);
    hw_text *key = &fresh->network.fingerprint;
    const void *origin = hw_usd_data_id(material);
    hw_append_bytes(key, &origin, sizeof origin);
    hw_map_value *same =
        hw_string_map_insert(scratch, &materials->sources_by_content, key->items, key->count, NULL);
    same->pointer = same->pointer ? same->pointer : fresh;
    return slot->pointer = same->pointer;
}

static const hw_converted_material *converted(hw_usd_materials *materials, source *from,
                                              const hw_usd_prim *prim) {
    conversion work = {materials, from, prim};
    hw_text key = {hw_scratch_begin(materials->task)};
    hw_append_integer(&key, from->prim->index);
    for (size_t i = 0; i < from->network.primvars.count; i++) {
        primvar value = primvar_for(&work, from->network.primvars.items[i]);
        hw_append_bytes(&key, &value, sizeof value);
    }
    bool added;
    hw_map_value *slot = hw_string_map_insert(materials->scratch, &materials->conversions,
                                              key.items, key.count, &added);
    hw_scratch_end(key.arena);
    if (added) {
        attempt(&work, convert_network);
        slot->pointer = HW_COPY(materials->out, hw_converted_material, &work.result, 1);
    }
    return slot->pointer;
}

hw_usd_look hw_usd_find_look(hw_usd_materials *materials, const hw_usd_prim *prim) {
    const hw_usd_prim *bound = hw_usd_bound_material(materials, prim, "preview");
    bound = bound ? bound : hw_usd_resolve_binding(materials->bindings, prim, "full");
    source *from = bound ? source_of(materials, bound) : NULL;
    const hw_converted_material *result =
        from && from->network.surface ? converted(materials, from, prim) : NULL;
    if (result && result->has_color) {
        return (hw_usd_look){&result->material, result->uv_primvar,
                             is_tinted(&(conversion){materials, from, prim})};
    }
    return (hw_usd_look){display_material(materials, prim)};
}
