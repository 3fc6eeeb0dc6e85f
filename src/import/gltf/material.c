#include "import/gltf/material.h"

#include "base/text.h"
#include "import/gltf/conventions.h"
#include "material/image.h"

// The model has no refraction, so clear glass keeps this much opacity, in order to be seen.
static const double GLASS_OPACITY = 0.25;

typedef struct material_reader {
    hw_gltf *gltf;
    const char *name;
    size_t uv_set; // That of the first texture, or HW_NONE. A mesh keeps one set.
} material_reader;

static const hw_image *load_image(hw_gltf *gltf, hw_gltf_object image) {
    const char *uri = hw_gltf_string(image, "uri", NULL);
    hw_bytes bytes =
        uri ? hw_gltf_embedded_data(gltf, image, uri)
            : hw_gltf_view(gltf, hw_gltf_follow(gltf, image, "bufferView", "bufferViews"));
    if (!bytes.data) {
        const char *path = hw_gltf_find_file(gltf, uri);
        return hw_image_from_file(gltf->out, path ? "." : gltf->folder, path ? path : uri);
    }
    const char *name = hw_gltf_name(gltf, image);
    name = *name ? name : hw_format(gltf->out, "image_%zu", image.index);
    return hw_image_from_bytes(gltf->out, name, bytes);
}

static const hw_image *read_image(hw_gltf *gltf, hw_gltf_object texture) {
    hw_gltf_object image = hw_gltf_follow(gltf, texture, "source", "images");
    if (!image.json) {
        hw_warn(gltf->task,
                "textures without a PNG or JPEG image, such as KTX2 or WebP, are ignored");
        return NULL;
    }
    const hw_image **known = hw_gltf_recall(gltf, image);
    if (!known) {
        known = hw_gltf_remember(gltf, image, HW_NEW(gltf->scratch, const hw_image *));
        *known = load_image(gltf, image);
    }
    return *known;
}

static hw_wrap read_wrap(hw_gltf *gltf, hw_gltf_object sampler, const char *key) {
    size_t mode = hw_gltf_size(gltf, sampler, key);
    return mode == HW_GLTF_CLAMP_TO_EDGE     ? HW_WRAP_CLAMP
           : mode == HW_GLTF_MIRRORED_REPEAT ? HW_WRAP_MIRROR
                                             : HW_WRAP_REPEAT;
}

static hw_uv_transform read_uv_transform(hw_gltf *gltf, hw_gltf_object extension) {
    hw_uv_placement placement = {{1, 1}, -hw_gltf_number(gltf, extension, "rotation", 0)};
    hw_gltf_numbers(gltf, extension, "scale", placement.scale, 2);
    hw_gltf_numbers(gltf, extension, "offset", placement.translation, 2);
    return hw_flip_uv_transform(hw_uv_transform_from_placement(placement));
}

// `key` names a textureInfo. NULL if it is absent or cannot be used.
static hw_texture *read_texture(material_reader *reader, hw_gltf_object owner, const char *key,
                                hw_channel channel, hw_vec3 scale) {
    hw_gltf *gltf = reader->gltf;
    hw_gltf_object info = hw_gltf_member(owner, key);
    hw_gltf_object source = hw_gltf_follow(gltf, info, "index", "textures");
    const hw_image *image = source.json ? read_image(gltf, source) : NULL;
    if (!image) {
        return NULL;
    }
    hw_gltf_object transform = hw_gltf_extension(info, "KHR_texture_transform");
    size_t uv_set = hw_gltf_size(
        gltf, hw_gltf_member(transform, "texCoord").json ? transform : info, "texCoord");
    if (reader->uv_set != HW_NONE && reader->uv_set != uv_set) {
        hw_warn(gltf->task,
                "material \"%s\": %s uses a second set of texture coordinates, and is ignored",
                reader->name, key);
        return NULL;
    }
    reader->uv_set = uv_set;
    hw_texture *texture = hw_new_texture(gltf->out, image, channel, channel == HW_CHANNEL_RGB);
    hw_gltf_object sampler = hw_gltf_follow(gltf, source, "sampler", "samplers");
    texture->scale = scale;
    texture->wrap_u = read_wrap(gltf, sampler, "wrapS");
    texture->wrap_v = read_wrap(gltf, sampler, "wrapT");
    texture->uv_transform = read_uv_transform(gltf, transform);
    return texture;
}

static hw_scalar_input read_scalar(material_reader *reader, hw_gltf_object owner, const char *key,
                                   hw_channel channel, double factor) {
    factor = hw_clamp(factor, 0, 1);
    return (hw_scalar_input){
        factor, read_texture(reader, owner, key, channel, hw_v3(factor, factor, factor))};
}

static void read_base_color(material_reader *reader, hw_gltf_object source, hw_gltf_object model,
                            const char *factor_key, const char *texture_key,
                            hw_material *material) {
    double rgba[4] = {1, 1, 1, 1};
    hw_gltf_numbers(reader->gltf, model, factor_key, rgba, 4);
    hw_vec3 color = {hw_clamp(rgba[0], 0, 1), hw_clamp(rgba[1], 0, 1), hw_clamp(rgba[2], 0, 1)};
    const hw_texture *texture = read_texture(reader, model, texture_key, HW_CHANNEL_RGB, color);
    material->diffuse_color = (hw_color_input){color, texture};
    const char *mode = hw_gltf_string(source, "alphaMode", "OPAQUE");
    if (hw_equal(mode, "MASK")) {
        material->opacity_threshold = hw_gltf_number(reader->gltf, source, "alphaCutoff", 0.5);
    }
    if (hw_equal(mode, "BLEND") || material->opacity_threshold > 0) {
        material->opacity = read_scalar(reader, model, texture_key, HW_CHANNEL_A, rgba[3]);
        material->opacity.texture =
            texture && texture->image->has_alpha ? material->opacity.texture : NULL;
    }
}

static void read_surface(material_reader *reader, hw_gltf_object source, hw_material *material) {
    hw_gltf *gltf = reader->gltf;
    hw_gltf_object glossy = hw_gltf_extension(source, "KHR_materials_pbrSpecularGlossiness");
    if (glossy.json) {
        read_base_color(reader, source, glossy, "diffuseFactor", "diffuseTexture", material);
        material->roughness.value =
            hw_clamp(1 - hw_gltf_number(gltf, glossy, "glossinessFactor", 1), 0, 1);
        return;
    }
    hw_gltf_object model = hw_gltf_member(source, "pbrMetallicRoughness");
    read_base_color(reader, source, model, "baseColorFactor", "baseColorTexture", material);
    material->metallic = read_scalar(reader, model, "metallicRoughnessTexture", HW_CHANNEL_B,
                                     hw_gltf_number(gltf, model, "metallicFactor", 1));
    material->roughness = read_scalar(reader, model, "metallicRoughnessTexture", HW_CHANNEL_G,
                                      hw_gltf_number(gltf, model, "roughnessFactor", 1));
}

static void read_detail(material_reader *reader, hw_gltf_object source, hw_material *material) {
    hw_gltf *gltf = reader->gltf;
    double rgb[3] = {0};
    hw_gltf_numbers(gltf, source, "emissiveFactor", rgb, 3);
    hw_gltf_object boost = hw_gltf_extension(source, "KHR_materials_emissive_strength");
    hw_vec3 glow =
        hw_scale(hw_v3(rgb[0], rgb[1], rgb[2]), hw_gltf_number(gltf, boost, "emissiveStrength", 1));
    material->emissive_color = (hw_color_input){
        glow, read_texture(reader, source, "emissiveTexture", HW_CHANNEL_RGB, glow)};

    double bump = hw_gltf_number(gltf, hw_gltf_member(source, "normalTexture"), "scale", 1);
    hw_texture *normal =
        read_texture(reader, source, "normalTexture", HW_CHANNEL_RGB, hw_v3(2 * bump, 2 * bump, 2));
    if (normal) {
        normal->srgb = false;
        normal->bias = hw_scale(normal->scale, -0.5);
    }
    material->normal = normal;

    double shade = hw_gltf_number(gltf, hw_gltf_member(source, "occlusionTexture"), "strength", 1);
    hw_texture *occlusion =
        read_texture(reader, source, "occlusionTexture", HW_CHANNEL_R, hw_v3(shade, shade, shade));
    if (occlusion) {
        occlusion->bias = hw_sub(hw_v3(1, 1, 1), occlusion->scale);
    }
    material->occlusion.texture = occlusion;
}

static void read_extensions(hw_gltf *gltf, hw_gltf_object source, hw_material *material) {
    material->ior =
        hw_gltf_number(gltf, hw_gltf_extension(source, "KHR_materials_ior"), "ior", material->ior);
    hw_gltf_object coat = hw_gltf_extension(source, "KHR_materials_clearcoat");
    if (coat.json) {
        material->clearcoat = hw_gltf_number(gltf, coat, "clearcoatFactor", 0);
        material->clearcoat_roughness = hw_gltf_number(gltf, coat, "clearcoatRoughnessFactor", 0);
    }
    hw_gltf_object glass = hw_gltf_extension(source, "KHR_materials_transmission");
    double transmission = hw_clamp(hw_gltf_number(gltf, glass, "transmissionFactor", 0), 0, 1);
    material->opacity.value *= 1 - (1 - GLASS_OPACITY) * transmission;
}

hw_gltf_material hw_gltf_read_material(hw_gltf *gltf, hw_gltf_object material) {
    if (!material.json) {
        return (hw_gltf_material){0};
    }
    hw_gltf_material *known = hw_gltf_recall(gltf, material);
    if (!known) {
        hw_material *result = HW_NEW(gltf->out, hw_material);
        *result = hw_default_material();
        const char *name = hw_gltf_name(gltf, material);
        result->name = *name ? name : hw_format(gltf->out, "material_%zu", material.index);
        material_reader reader = {gltf, result->name, HW_NONE};
        read_surface(&reader, material, result);
        read_detail(&reader, material, result);
        read_extensions(gltf, material, result);
        known = hw_gltf_remember(gltf, material, HW_NEW(gltf->scratch, hw_gltf_material));
        *known = (hw_gltf_material){result, reader.uv_set == HW_NONE ? 0 : reader.uv_set};
    }
    return *known;
}
