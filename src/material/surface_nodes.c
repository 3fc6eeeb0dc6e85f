// Surface shaders, as the nearest UsdPreviewSurface.
#include "material/nodes.h"

const hw_node_definition hw_plain_surface = {
    "plain", "",
    "Diffuse = 0.6; Emissive = 0; Opacity = 1; Threshold = 0; Metallic = 0; Roughness = 0.5;"
    "Occlusion = 1; Normal = vec(0, 0, 1); Ior = 1.5; Clearcoat = 0; ClearcoatRoughness = 0.01;"};

// The names that other shaders commonly give to the same things.
const hw_node_definition hw_unknown_surface = {
    "unknown",
    "diffuse_texture = none; albedo_texture = none; base_color_texture = none; AlbedoTexture = "
    "none;"
    "diffuse_color_constant = none; diffuse_color = none; diffuseColor = none; base_color = none;"
    "baseColor = none; albedo = none; color = none; diffuse_tint = none; roughness = none;"
    "reflection_roughness = none; metallic = none; metalness = none;",
    "Diffuse = mdl_lookup(diffuse_texture ?? albedo_texture ?? base_color_texture ?? AlbedoTexture)"
    "    ?? diffuse_color_constant ?? diffuse_color ?? diffuseColor ?? base_color ?? baseColor"
    "    ?? albedo ?? color ?? diffuse_tint;"
    "Roughness = roughness ?? reflection_roughness; Metallic = metallic ?? metalness;"};

#define FLAT "vec(0, 0, 1);"
#define MAYA_INPUTS "color = 0.5; diffuse = 0.8; transparency = 0; incandescence = 0;"
#define MAYA_BODY                                                                                  \
    "Diffuse = color * diffuse; Emissive = incandescence; Opacity = 1 - average(transparency);"
#define OMNI_PLACEMENT                                                                             \
    "texture_scale = 1; texture_translate = 0; texture_rotate = 0; project_uvw = 0;"               \
    "flip_tangent_u = 0; flip_tangent_v = 1;"
#define OMNI_COORDINATES                                                                           \
    "placed = rotate2d(uv * texture_scale + texture_translate - 0.5, texture_rotate) + 0.5;"       \
    "st = project_uvw ? note('project_uvw follows the texture coordinates instead', placed)"       \
    "                 : placed;"

// Version 1.0.0 of standard_surface, and OmniPBR's older forms, differ only in their defaults. The
// first default of a name is the one that counts.
#define STANDARD_INPUTS                                                                            \
    "base = 1; base_color = 0.8; metalness = 0; specular_roughness = 0.2; specular_IOR = 1.5;"     \
    "transmission = 0; transmission_color = 1; subsurface = 0; subsurface_color = 1; coat = 0;"    \
    "coat_color = 1; coat_roughness = 0.1; emission = 0; emission_color = 1; opacity = 1;"         \
    "sheen = 0; specular_anisotropy = 0; normal = " FLAT
#define STANDARD_BODY                                                                              \
    "tint = mix(coat_color, 1, coat); clear = transmission * (1 - metalness);"                     \
    "body = mix(subsurface_color, base * base_color, subsurface);"                                 \
    "Diffuse = tint * mix(transmission_color, body, clear);"                                       \
    "Emissive = tint * emission * emission_color;"                                                 \
    "Opacity = average(opacity) * transmitted_opacity(clear); Metallic = metalness;"               \
    "Roughness = specular_roughness; Normal = normal; Clearcoat = coat;"                           \
    "Ior = without_sheen(specular_IOR, sheen, specular_anisotropy);"                               \
    "ClearcoatRoughness = coat_roughness;"

#define OMNI_PBR_INPUTS                                                                            \
    "diffuse_color_constant = 0.2; diffuse_texture = none; albedo_desaturation = 0; albedo_add = " \
    "0;"                                                                                           \
    "albedo_brightness = 1; diffuse_tint = 1; reflection_roughness_constant = 0.5;"                \
    "reflection_roughness_texture_influence = 0; reflectionroughness_texture = none;"              \
    "metallic_constant = 0; metallic_texture_influence = 0; metallic_texture = none;"              \
    "enable_ORM_texture = 0; ORM_texture = none; ao_to_diffuse = 0; ao_texture = none;"            \
    "enable_emission = 0; emissive_color = vec(1, 0.1, 0.1); emissive_color_texture = none;"       \
    "emissive_mask_texture = none; emissive_intensity = 40; enable_opacity = 0;"                   \
    "enable_opacity_texture = 0; opacity_texture = none; opacity_constant = 1; opacity_mode = 1;"  \
    "opacity_threshold = 0; bump_factor = 1; normalmap_texture = none; enable_clearcoat = 0;"      \
    "clearcoat_weight = 1; clearcoat_reflection_roughness = 0; detail_bump_factor = 0.3;"          \
    "detail_normalmap_texture = none;" OMNI_PLACEMENT
#define OMNI_PBR_BODY                                                                              \
    OMNI_COORDINATES                                                                               \
    "albedo = mdl_lookup(diffuse_texture, st).xyz * albedo_brightness + albedo_add;"               \
    "orm = enable_ORM_texture ? mdl_lookup(ORM_texture, st, 'raw') : none;"                        \
    "Diffuse = diffuse_tint"                                                                       \
    "    * (mix(mdl_mono(albedo, 2), albedo, albedo_desaturation) ?? diffuse_color_constant);"     \
    "Roughness = (reflection_roughness_texture_influence"                                          \
    "    ? mix(orm.y ?? average(mdl_lookup(reflectionroughness_texture, st, 'raw')),"              \
    "          reflection_roughness_constant, reflection_roughness_texture_influence)"             \
    "    : none) ?? reflection_roughness_constant;"                                                \
    "Metallic = (metallic_texture_influence"                                                       \
    "    ? mix(orm.z ?? average(mdl_lookup(metallic_texture, st, 'raw')), metallic_constant,"      \
    "          metallic_texture_influence)"                                                        \
    "    : none) ?? metallic_constant;"                                                            \
    "Occlusion = ao_to_diffuse"                                                                    \
    "    ? mix(orm.x ?? average(mdl_lookup(ao_texture, st, 'raw')), 1, ao_to_diffuse) : 1;"        \
    "Emissive = enable_emission"                                                                   \
    "    ? (mdl_lookup(emissive_color_texture, st).xyz ?? emissive_color)"                         \
    "      * (mdl_lookup(emissive_mask_texture, st, 'raw').xyz ?? 1)"                              \
    "      * min(from_nits(emissive_intensity), 1)"                                                \
    "    : 0;"                                                                                     \
    "cutout = enable_opacity_texture"                                                              \
    "    ? mdl_mono(mdl_lookup(opacity_texture, st, 'raw'), opacity_mode) : none;"                 \
    "Opacity = enable_opacity ? cutout ?? opacity_constant : 1;"                                   \
    "Threshold = enable_opacity * opacity_threshold;"                                              \
    "Normal = mdl_normal(normalmap_texture, st, bump_factor, flip_tangent_u, flip_tangent_v);"     \
    "Clearcoat = without_detail(enable_clearcoat * clearcoat_weight, detail_normalmap_texture,"    \
    "    detail_bump_factor);"                                                                     \
    "ClearcoatRoughness = enable_clearcoat ? clearcoat_reflection_roughness : none;"

const hw_node_definition hw_surface_nodes[] = {
    // The model has no refraction, so clear glass keeps a quarter of its opacity and stays visible.
    {"transmitted_opacity", "transmission = 0;", "out = 1 - 0.75 * transmission;"},
    // An emissive colour of 1 stands for a thousand nits.
    {"from_nits", "nits = 0;", "out = nits / 1000;"},
    // What the model has no place for. Each passes `in` on, and warns if the effect is there.
    {"without_sheen", "in = none; sheen = 0; anisotropy = 0;",
     "plain = sheen ? note('sheen is left out', in) : in;"
     "out = anisotropy ? note('anisotropy is left out', plain) : plain;"},
    {"without_detail", "in = none; file = none; strength = 0;",
     "out = strength ? note('the detail normal map is left out', in, file) : in;"},
    {"average", "in = 0;", "out = sum(in.xyz) / 3;"},

    {"UsdPreviewSurface",
     "diffuseColor = 0.18; emissiveColor = 0; useSpecularWorkflow = 0; metallic = 0;"
     "roughness = 0.5; clearcoat = 0; clearcoatRoughness = 0.01; opacity = 1; opacityThreshold = 0;"
     "ior = 1.5; occlusion = 1; normal = " FLAT,
     "Diffuse = diffuseColor; Emissive = emissiveColor; Opacity = opacity;"
     "Threshold = opacityThreshold; Metallic = useSpecularWorkflow ? 0 : metallic;"
     "Roughness = roughness; Occlusion = occlusion; Normal = normal; Ior = ior;"
     "Clearcoat = clearcoat; ClearcoatRoughness = clearcoatRoughness;"},

    // MaterialX.
    {"standard_surface", STANDARD_INPUTS, STANDARD_BODY},
    {"standard_surface_surfaceshader_100", "base = 0.8; base_color = 1;" STANDARD_INPUTS,
     STANDARD_BODY},
    {"open_pbr_surface",
     "base_weight = 1; base_color = 0.8; base_metalness = 0; specular_roughness = 0.3;"
     "specular_ior = 1.5; transmission_weight = 0; transmission_color = 1; subsurface_weight = 0;"
     "subsurface_color = 0.8; coat_weight = 0; coat_color = 1; coat_roughness = 0;"
     "emission_luminance = 0; emission_color = 1; geometry_opacity = 1; fuzz_weight = 0;"
     "specular_roughness_anisotropy = 0; geometry_normal = " FLAT,
     "tint = mix(coat_color, 1, coat_weight); clear = transmission_weight * (1 - base_metalness);"
     "body = mix(subsurface_color, base_weight * base_color, subsurface_weight);"
     "Diffuse = tint * mix(transmission_color, body, clear);"
     "Emissive = tint * from_nits(emission_luminance) * emission_color;"
     "Opacity = geometry_opacity * transmitted_opacity(clear); Metallic = base_metalness;"
     "Roughness = specular_roughness; Normal = geometry_normal;"
     "Ior = without_sheen(specular_ior, fuzz_weight, specular_roughness_anisotropy);"
     "Clearcoat = coat_weight; ClearcoatRoughness = coat_roughness;"},
    {"gltf_pbr",
     "base_color = 1; metallic = 1; roughness = 1; occlusion = 1; transmission = 0; ior = 1.5;"
     "alpha = 1; alpha_mode = 0; alpha_cutoff = 0.5; clearcoat = 0; clearcoat_roughness = 0;"
     "emissive = 0; emissive_strength = 1; normal = " FLAT,
     "Diffuse = base_color; Emissive = emissive * emissive_strength;"
     "Opacity = (alpha_mode ? alpha : 1) * transmitted_opacity(transmission * (1 - metallic));"
     "Threshold = alpha_mode == 1 ? alpha_cutoff : 0; Metallic = metallic; Roughness = roughness;"
     "Occlusion = occlusion; Normal = normal; Ior = ior; Clearcoat = clearcoat;"
     "ClearcoatRoughness = clearcoat_roughness;"},
    {"surface_unlit", "emission = 1; emission_color = 1; transmission = 0; opacity = 1;",
     "Diffuse = 0; Emissive = emission * emission_color; Opacity = opacity * (1 - transmission);"
     "Roughness = 1;"},
    // Maya's own.
    {"lambert", MAYA_INPUTS, MAYA_BODY},
    {"phong", MAYA_INPUTS, MAYA_BODY},
    {"blinn", MAYA_INPUTS, MAYA_BODY},

    // MDL. A data texture gives one number by alpha, average, luminance or maximum.
    {"mdl_lookup", "file = none; st = uv; space = 'auto';",
     "out = sample(file, st, 'repeat', 'repeat', space);"},
    {"mdl_mono", "in = none; mode = 1;",
     "out = mode == 0 ? in.w : mode == 1 ? average(in)"
     "    : mode == 2 ? sum(in.xyz * vec(0.212671, 0.71516, 0.072169)) : max(in.x, max(in.y, "
     "in.z));"},
    {"mdl_normal", "file = none; st = uv; strength = 1; flip_u = 0; flip_v = 0;",
     "out = (mdl_lookup(file, st, 'data').xyz * 2 - 1)"
     "    * vec(strength * (1 - 2 * vec(flip_u, flip_v)), 1);"},
    {"OmniPBR", OMNI_PBR_INPUTS, OMNI_PBR_BODY},
    {"OmniPBR_Opacity", "enable_opacity = 1;" OMNI_PBR_INPUTS, OMNI_PBR_BODY},
    {"OmniPBR_ClearCoat_Opacity", "enable_opacity = 1;" OMNI_PBR_INPUTS, OMNI_PBR_BODY},
    {"OmniGlass",
     "glass_color = 1; glass_color_texture = none; glass_ior = 1.491; frosting_roughness = 0;"
     "roughness_texture = none; roughness_texture_influence = 1; normal_map_texture = none;"
     "normal_map_strength = 1; enable_opacity = 0; cutout_opacity = 1;" OMNI_PLACEMENT,
     OMNI_COORDINATES
     "Diffuse = mdl_lookup(glass_color_texture, st).xyz ?? glass_color; Ior = glass_ior;"
     "Roughness = mix(average(mdl_lookup(roughness_texture, st, 'raw')), frosting_roughness,"
     "                roughness_texture_influence) ?? frosting_roughness;"
     "Opacity = transmitted_opacity(1) * (enable_opacity ? cutout_opacity : 1);"
     "Normal = mdl_normal(normal_map_texture, st, normal_map_strength, flip_tangent_u,"
     "                    flip_tangent_v);"},
    // OmniSurface reads alpha, red, green or blue, and else we take the average.
    {"omni_channel", "file = none; st = uv; mode = 0;",
     "texel = mdl_lookup(file, st, 'raw');"
     "out = mode < 4 ? extract(texel.wxyz, mode) : average(texel);"},
    {"OmniSurface",
     "diffuse_reflection_weight = 0.8; diffuse_reflection_color = 1;"
     "diffuse_reflection_color_image = none; metalness = 0; metalness_image = none;"
     "metalness_image_alpha_mode = 1; specular_reflection_roughness = 0.2;"
     "specular_reflection_roughness_image = none; specular_reflection_roughness_image_alpha_mode = "
     "1;"
     "specular_reflection_ior = 1.5; enable_specular_transmission = 0;"
     "specular_transmission_weight = 0; specular_transmission_color = 1; coat_weight = 0;"
     "coat_color = 1; coat_roughness = 0.1; emission_weight = 0; emission_intensity = 1;"
     "emission_color = 1; emission_color_image = none; enable_opacity = 0; geometry_opacity = 1;"
     "geometry_opacity_image = none; geometry_opacity_image_alpha_mode = 1;"
     "geometry_opacity_threshold = 0; geometry_normal_image = none; geometry_normal_strength = 1;"
     "geometry_normal_image_flip_r_channel = 0; geometry_normal_image_flip_g_channel = 0;"
     "specular_retro_reflection_weight = 0; specular_reflection_anisotropy = 0; uvw_s_scale = 1;"
     "uvw_t_scale = 1; uvw_s_offset = 0; uvw_t_offset = 0; uvw_s_flip = 0; uvw_t_flip = 0;"
     "uvw_swap_st = 0; uvw_texture_coordinate_system = 0;",
     "tiled = uv * vec(uvw_s_scale, uvw_t_scale);"
     "moved = abs(uvw_s_offset) + abs(uvw_t_offset) + uvw_s_flip + uvw_t_flip + uvw_swap_st"
     "    + uvw_texture_coordinate_system;"
     "st = moved ? note('of the uvw settings, only the scale is applied', tiled) : tiled;"
     "clear = enable_specular_transmission * specular_transmission_weight;"
     "body = mdl_lookup(diffuse_reflection_color_image, st).xyz ?? diffuse_reflection_color;"
     "Diffuse = mix(coat_color, 1, coat_weight)"
     "    * mix(specular_transmission_color, diffuse_reflection_weight * body, clear);"
     "Metallic = omni_channel(metalness_image, st, metalness_image_alpha_mode) ?? metalness;"
     "Roughness = omni_channel(specular_reflection_roughness_image, st,"
     "    specular_reflection_roughness_image_alpha_mode) ?? specular_reflection_roughness;"
     "Emissive = (mdl_lookup(emission_color_image, st).xyz ?? emission_color) * emission_weight"
     "    * min(from_nits(emission_intensity), 1);"
     "cutout = omni_channel(geometry_opacity_image, st, geometry_opacity_image_alpha_mode);"
     "Opacity = transmitted_opacity(clear) * (enable_opacity ? cutout ?? geometry_opacity : 1);"
     "Threshold = enable_opacity * geometry_opacity_threshold;"
     "Normal = mdl_normal(geometry_normal_image, st, geometry_normal_strength,"
     "    geometry_normal_image_flip_r_channel, geometry_normal_image_flip_g_channel);"
     "Ior = without_sheen(specular_reflection_ior, specular_retro_reflection_weight,"
     "    specular_reflection_anisotropy);"
     "Clearcoat = coat_weight; ClearcoatRoughness = coat_roughness;"},
    // glTF's coordinates run down the image, and its wrap modes are OpenGL's constants.
    {"gltf_wrap", "mode = 0;",
     "out = mode == 33071 ? 'clamp' : mode == 33648 ? 'mirror' : 'repeat';"},
    {"gltf_texture_lookup",
     "texture = none; offset = 0; rotation = 0; scale = 1; wrap_s = 0; wrap_t = 0;",
     "p = rotate2d(vec(uv.x, 1 - uv.y) * scale, rotation * 57.29577951308232) + offset;"
     "space = (field == 'Diffuse') + (field == 'Emissive') ? 'sRGB' : 'data';"
     "out = sample(texture, vec(p.x, 1 - p.y), gltf_wrap(wrap_s), gltf_wrap(wrap_t), space);"},
    {"gltf_normal_texture_lookup",
     "texture = none; offset = 0; rotation = 0; scale = 1; wrap_s = 0; wrap_t = 0;"
     "normal_scale_factor = 1;",
     "texel = gltf_texture_lookup(texture, offset, rotation, scale, wrap_s, wrap_t);"
     "out = (texel.xyz * 2 - 1) * vec(normal_scale_factor.xx, 1);"},
    {"gltf_material",
     "base_color_factor = 1; base_color_texture = 1; metallic_factor = 1; roughness_factor = 1;"
     "metallic_roughness_texture = 1; occlusion_texture = 1; occlusion_strength = 1;"
     "emissive_texture = 1; emissive_factor = 0; emissive_strength = 1; alpha_mode = 0;"
     "base_alpha = 1; alpha_cutoff = 0.5; transmission_factor = 0; ior = 1.5; clearcoat_factor = 0;"
     "clearcoat_roughness_factor = 0; normal_texture = " FLAT,
     "Diffuse = base_color_factor * base_color_texture.xyz;"
     "Emissive = emissive_factor * emissive_strength * emissive_texture.xyz;"
     "Opacity = (alpha_mode ? base_alpha * base_color_texture.w : 1)"
     "    * transmitted_opacity(transmission_factor);"
     "Threshold = alpha_mode == 1 ? alpha_cutoff : 0;"
     "Metallic = metallic_factor * metallic_roughness_texture.z;"
     "Roughness = roughness_factor * metallic_roughness_texture.y;"
     "Occlusion = mix(occlusion_texture.x, 1, occlusion_strength); Normal = normal_texture;"
     "Ior = ior; Clearcoat = clearcoat_factor; ClearcoatRoughness = clearcoat_roughness_factor;"},
    {NULL},
};
