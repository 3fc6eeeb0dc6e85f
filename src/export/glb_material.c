// Materials and their images in a GLB file.
#include "export/glb.h"
#include "import/gltf/conventions.h"
#include "material/fold.h"
#include "material/image.h"

// Display colours for the hulls of collision geometry.
static const hw_vec3 HULL_COLORS[] = {{0.35, 0.6, 0.9}, {0.95, 0.6, 0.25}, {0.4, 0.75, 0.4},
                                      {0.9, 0.4, 0.4},  {0.65, 0.5, 0.85}, {0.9, 0.8, 0.3},
                                      {0.3, 0.75, 0.75}};

typedef enum slot { BASE_COLOR, METALLIC_ROUGHNESS, NORMAL, OCCLUSION, EMISSIVE, SLOT_COUNT } slot;

// A material whose values are the factors that multiply its plain textures.
typedef struct folded {
    hw_material factors;
    const hw_texture *textures[SLOT_COUNT];
} folded;

static bool is_factor(const hw_texture *texture) {
    return hw_vec3_equal(texture->bias, hw_v3(0, 0, 0)) && hw_min_component(texture->scale) >= 0 &&
           hw_max_component(texture->scale) <= 1;
}

// Moves a texture's scale into its factor where that can hold it, which keeps the original image.
static hw_vec3 take_factor(hw_arena *arena, const hw_texture **texture, hw_vec3 value) {
    if (!*texture || !is_factor(*texture)) {
        return *texture ? hw_v3(1, 1, 1) : value;
    }
    hw_texture *unscaled = HW_COPY(arena, hw_texture, *texture, 1);
    hw_vec3 factor = unscaled->scale;
    unscaled->scale = hw_v3(1, 1, 1);
    *texture = unscaled;
    return factor;
}

static void take_scalar_factor(hw_arena *arena, hw_scalar_input *input) {
    input->value = take_factor(arena, &input->texture, hw_v3(input->value, 0, 0)).x;
}

static folded fold(hw_arena *arena, hw_material m) {
    m.diffuse_color.value = take_factor(arena, &m.diffuse_color.texture, m.diffuse_color.value);
    m.emissive_color.value = take_factor(arena, &m.emissive_color.texture, m.emissive_color.value);
    take_scalar_factor(arena, &m.opacity);
    take_scalar_factor(arena, &m.metallic);
    take_scalar_factor(arena, &m.roughness);
    hw_color_input white = {{1, 1, 1}, m.diffuse_color.texture};
    hw_scalar_input opacity = m.opacity;
    // A threshold makes the image's alpha count, as translucency does.
    opacity.value = m.opacity_threshold > 0 ? 0 : opacity.value;
    return (folded){
        m,
        {[BASE_COLOR] = hw_fold_color(arena, &white, &opacity),
         [METALLIC_ROUGHNESS] = hw_fold_metallic_roughness(arena, &m.metallic, &m.roughness),
         [NORMAL] = hw_fold_normal(arena, m.normal),
         [OCCLUSION] = hw_fold_scalar(arena, &m.occlusion),
         [EMISSIVE] = hw_fold_color(arena, &m.emissive_color, NULL)}};
}

static bool is_textured(const hw_geom *geom) {
    return geom->material &&
           (geom->type != HW_GEOM_MESH || (geom->attributes && geom->attributes->uvs.values));
}

static const folded *folded_material(hw_glb *glb, const hw_material *material) {
    hw_map_value *known = hw_map_insert(glb->arena, &glb->folded, (uintptr_t)material, NULL);
    if (!known->pointer) {
        folded made = fold(glb->arena, *material);
        known->pointer = HW_COPY(glb->arena, folded, &made, 1);
    }
    return known->pointer;
}

static size_t add_image(hw_glb *glb, const hw_image *image, const hw_image_file *file) {
    if (file->bytes.size == 0) {
        return HW_NONE;
    }
    char *data;
    json_int_t view = hw_glb_add_view(glb, file->bytes.size, &data);
    memcpy(data, file->bytes.data, file->bytes.size);
    const char *name = hw_valid_utf8(glb->arena, image->name, strlen(image->name));
    return (size_t)hw_glb_append(glb, glb->root, "images",
                                 json_pack("{ss sI ss}", "name", hw_path_stem(glb->arena, name),
                                           "bufferView", view, "mimeType", file->media_type));
}

void hw_glb_add_images(hw_glb *glb, const hw_scene *scene) {
    hw_arena *scratch = hw_scratch_begin(glb->files->task);
    HW_ARRAY(const hw_image *) images = {0};
    HW_EACH_LINK(entity, link, scene) {
        for (size_t i = 0; i < link->visual_geom_count; i++) {
            const hw_geom *geom = &link->visual_geoms[i];
            for (size_t s = 0; is_textured(geom) && s < SLOT_COUNT; s++) {
                const hw_texture *texture = folded_material(glb, geom->material)->textures[s];
                bool added = false;
                if (texture) {
                    hw_map_insert(glb->arena, &glb->images, (uintptr_t)texture->image, &added);
                }
                if (added) {
                    HW_PUSH(scratch, &images, texture->image);
                }
            }
        }
    }
    const hw_image_file *files = hw_image_files(scratch, images.items, images.count, true);
    for (size_t i = 0; i < images.count; i++) {
        const hw_map_value *first =
            hw_map_find(&glb->images, (uintptr_t)images.items[files[i].first]);
        hw_map_find(&glb->images, (uintptr_t)images.items[i])->index =
            files[i].first < i ? first->index : add_image(glb, images.items[i], &files[i]);
    }
    hw_scratch_end(scratch);
}

static void add_extension(hw_glb *glb, json_t *owner, const char *name, json_t *value) {
    if (!json_object_get(owner, "extensions")) {
        json_object_set_new(owner, "extensions", json_object());
    }
    hw_glb_set(glb, json_object_get(owner, "extensions"), name, value);
    const json_t *used = json_object_get(glb->root, "extensionsUsed");
    for (size_t i = 0; i < json_array_size(used); i++) {
        if (hw_equal(json_string_value(json_array_get(used, i)), name)) {
            return;
        }
    }
    hw_glb_append(glb, glb->root, "extensionsUsed", json_string(name));
}

static int wrap_mode(hw_glb *glb, const hw_texture *texture, hw_wrap wrap) {
    if (wrap == HW_WRAP_BLACK) {
        hw_note_compromise(glb->files, texture->image->name,
                           "GLB has no black border for a texture; clamped it");
    }
    return wrap == HW_WRAP_REPEAT   ? HW_GLTF_REPEAT
           : wrap == HW_WRAP_MIRROR ? HW_GLTF_MIRRORED_REPEAT
                                    : HW_GLTF_CLAMP_TO_EDGE;
}

static json_int_t texture_index(hw_glb *glb, const hw_texture *texture, size_t image) {
    int key[] = {(int)image, wrap_mode(glb, texture, texture->wrap_u),
                 wrap_mode(glb, texture, texture->wrap_v)};
    bool added;
    hw_map_value *known = hw_string_map_insert(glb->arena, &glb->textures, key, sizeof key, &added);
    if (added) {
        json_int_t sampler = hw_glb_append(glb, glb->root, "samplers",
                                           json_pack("{si si}", "wrapS", key[1], "wrapT", key[2]));
        known->index = (size_t)hw_glb_append(
            glb, glb->root, "textures", json_pack("{si sI}", "source", key[0], "sampler", sampler));
    }
    return (json_int_t)known->index;
}

static void set_texture(hw_glb *glb, json_t *owner, const char *key, const hw_texture *texture) {
    size_t image = texture ? hw_map_find(&glb->images, (uintptr_t)texture->image)->index : HW_NONE;
    if (image == HW_NONE) {
        return;
    }
    json_t *info =
        hw_glb_set(glb, owner, key, json_pack("{sI}", "index", texture_index(glb, texture, image)));
    if (!hw_uv_transform_equal(texture->uv_transform, hw_identity_uv_transform())) {
        hw_uv_placement p = hw_uv_transform_split(hw_flip_uv_transform(texture->uv_transform));
        add_extension(glb, info, "KHR_texture_transform",
                      json_pack("{s[ff] sf s[ff]}", "offset", p.translation[0], p.translation[1],
                                "rotation", -p.radians, "scale", p.scale[0], p.scale[1]));
    }
}

static double unit(double value) {
    return hw_clamp(value, 0, 1);
}

static void set_optics(hw_glb *glb, json_t *json, const hw_material *m) {
    if (m->opacity_threshold > 0) {
        hw_glb_set(glb, json, "alphaMode", json_string("MASK"));
        hw_glb_set(glb, json, "alphaCutoff", json_real(m->opacity_threshold));
    } else if (m->opacity.value < 1 || m->opacity.texture) {
        hw_glb_set(glb, json, "alphaMode", json_string("BLEND"));
    }
    double strength = hw_max(hw_max_component(m->emissive_color.value), 1);
    hw_vec3 glow = hw_scale(m->emissive_color.value, 1 / strength);
    if (hw_max_component(glow) > 0) {
        hw_glb_set(glb, json, "emissiveFactor",
                   json_pack("[fff]", unit(glow.x), unit(glow.y), unit(glow.z)));
    }
    if (strength > 1) {
        add_extension(glb, json, "KHR_materials_emissive_strength",
                      json_pack("{sf}", "emissiveStrength", strength));
    }
    if (m->ior >= 1 && m->ior != hw_default_material().ior) {
        add_extension(glb, json, "KHR_materials_ior", json_pack("{sf}", "ior", m->ior));
    }
    if (m->clearcoat > 0) {
        add_extension(glb, json, "KHR_materials_clearcoat",
                      json_pack("{sf sf}", "clearcoatFactor", unit(m->clearcoat),
                                "clearcoatRoughnessFactor", unit(m->clearcoat_roughness)));
    }
}

// Open surfaces are common in assets, and simulators draw both of their sides.
static size_t add_material(hw_glb *glb, const folded *from) {
    const hw_material *m = &from->factors;
    hw_vec3 color = m->diffuse_color.value;
    json_t *json = json_pack("{ss sb s{s[ffff] sf sf}}", "name", m->name, "doubleSided", true,
                             "pbrMetallicRoughness", "baseColorFactor", unit(color.x),
                             unit(color.y), unit(color.z), unit(m->opacity.value), "metallicFactor",
                             unit(m->metallic.value), "roughnessFactor", unit(m->roughness.value));
    json_int_t index = hw_glb_append(glb, glb->root, "materials", json);
    json_t *model = json_object_get(json, "pbrMetallicRoughness");
    set_texture(glb, model, "baseColorTexture", from->textures[BASE_COLOR]);
    set_texture(glb, model, "metallicRoughnessTexture", from->textures[METALLIC_ROUGHNESS]);
    set_texture(glb, json, "normalTexture", from->textures[NORMAL]);
    set_texture(glb, json, "occlusionTexture", from->textures[OCCLUSION]);
    set_texture(glb, json, "emissiveTexture", from->textures[EMISSIVE]);
    set_optics(glb, json, m);
    return (size_t)index;
}

json_int_t hw_glb_material(hw_glb *glb, const hw_geom *geom) {
    bool colored = !geom->material && geom->attributes && geom->attributes->colors.values;
    uintptr_t key[] = {(uintptr_t)geom->material, is_textured(geom), colored};
    bool added;
    hw_map_value *known =
        hw_string_map_insert(glb->arena, &glb->materials, key, sizeof key, &added);
    if (added) {
        folded plain = {geom->material ? *geom->material : hw_default_material()};
        if (colored) { // The material multiplies vertex colours.
            plain.factors.diffuse_color.value = hw_v3(1, 1, 1);
        }
        known->index =
            add_material(glb, is_textured(geom) ? folded_material(glb, geom->material) : &plain);
    }
    return (json_int_t)known->index;
}

json_int_t hw_glb_hull_material(hw_glb *glb, size_t hull) {
    size_t key = hull % HW_COUNT_OF(HULL_COLORS);
    bool added;
    hw_map_value *known =
        hw_string_map_insert(glb->arena, &glb->materials, &key, sizeof key, &added);
    if (added) {
        folded plain = {hw_default_material()};
        plain.factors.name = hw_format(glb->arena, "hull_%zu", key);
        plain.factors.diffuse_color.value = hw_color_to_linear(HULL_COLORS[key]);
        known->index = add_material(glb, &plain);
    }
    return (json_int_t)known->index;
}
