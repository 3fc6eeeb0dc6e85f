// UsdPreviewSurface materials, and those of UsdPhysics.
#include "export/usd/usd.h"
#include "material/fold.h"

// An input of UsdPreviewSurface.
typedef struct input {
    const char *name, *type;
    hw_vec3 value; // A scalar's is in x.
    const hw_texture *texture;
} input;

enum { INPUT_COUNT = 11 };

typedef struct look {
    input inputs[INPUT_COUNT];
} look;

static hw_planned_prim *plan_material(hw_usd_export *usd, const char *name, hw_prim_writer *write,
                                      const void *subject) {
    if (!usd->materials) {
        usd->materials = hw_plan_prim(usd, usd->default_prim, "Materials", NULL, NULL);
    }
    return hw_plan_prim(usd, usd->materials, name, write, subject);
}

static void begin_shader(hw_usd_export *usd, const char *name, const char *id) {
    hw_usd_begin_prim(&usd->writer, HW_USD_DEF, "Shader", name);
    hw_put_token(usd, "info:id", HW_USD_UNIFORM, id);
}

static void end_shader(hw_usd_export *usd, const char *output_type, const char *output) {
    hw_usd_declare_attribute(&usd->writer, output_type, output, 0);
    hw_usd_end_prim(&usd->writer);
}

static void put_connection(hw_usd_export *usd, const char *type, const char *name,
                           const hw_planned_prim *material, const char *shader,
                           const char *output) {
    const char *source = hw_format(usd->arena, "%s/%s.%s", material->path, shader, output);
    hw_usd_write_connections(&usd->writer, type, name, 0, (hw_string_list){&source, 1});
}

static void put_reals(hw_usd_export *usd, const char *type, const char *name,
                      const double *values) {
    hw_usd_write_attribute(&usd->writer, name, 0, hw_usd_reals_value(usd->arena, type, values, 1));
}

static const char *output_of(const hw_texture *texture) {
    static const char *const OUTPUTS[] = {"outputs:r", "outputs:g", "outputs:b", "outputs:a",
                                          "outputs:rgb"};
    return OUTPUTS[texture->channel];
}

// Returns the shader that gives the texture its coordinates.
static const char *write_placement(hw_usd_export *usd, const hw_planned_prim *material,
                                   const input *in) {
    if (hw_uv_transform_equal(in->texture->uv_transform, hw_identity_uv_transform())) {
        return "st";
    }
    const char *name = hw_format(usd->arena, "%s_st", in->name);
    hw_uv_placement placement = hw_uv_transform_split(in->texture->uv_transform);
    begin_shader(usd, name, "UsdTransform2d");
    put_connection(usd, "float2", "inputs:in", material, "st", "outputs:result");
    put_reals(usd, "float2", "inputs:scale", placement.scale);
    hw_put_real(usd, "float", "inputs:rotation", hw_degrees(placement.radians));
    put_reals(usd, "float2", "inputs:translation", placement.translation);
    end_shader(usd, "float2", "outputs:result");
    return name;
}

static void write_texture(hw_usd_export *usd, const hw_planned_prim *material, const input *in,
                          const char *file) {
    static const char *const WRAPS[] = {"repeat", "clamp", "mirror", "black"};
    const hw_texture *texture = in->texture;
    const char *coordinates = write_placement(usd, material, in);
    begin_shader(usd, in->name, "UsdUVTexture");
    hw_usd_write_attribute(
        &usd->writer, "inputs:file", 0,
        hw_usd_text_value(usd->arena, "asset", hw_format(usd->arena, "./%s", file)));
    put_connection(usd, "float2", "inputs:st", material, coordinates, "outputs:result");
    hw_put_token(usd, "inputs:sourceColorSpace", 0, texture->srgb ? "sRGB" : "raw");
    hw_put_token(usd, "inputs:wrapS", 0, WRAPS[texture->wrap_u]);
    hw_put_token(usd, "inputs:wrapT", 0, WRAPS[texture->wrap_v]);
    hw_vec3 s = texture->scale, b = texture->bias;
    bool is_rgb = texture->channel == HW_CHANNEL_RGB;
    put_reals(usd, "float4", "inputs:scale",
              is_rgb ? (double[]){s.x, s.y, s.z, 1} : (double[]){s.x, s.x, s.x, s.x});
    put_reals(usd, "float4", "inputs:bias",
              is_rgb ? (double[]){b.x, b.y, b.z, 0} : (double[]){b.x, b.x, b.x, b.x});
    end_shader(usd, is_rgb ? "float3" : "float", output_of(texture));
}

static const char *file_of(const hw_usd_export *usd, const input *in) {
    return in->texture ? hw_image_asset(usd->files, in->texture->image) : NULL;
}

static void write_look(hw_usd_export *usd, const hw_planned_prim *prim) {
    const input *inputs = ((const look *)prim->subject)->inputs;
    hw_begin_planned(usd, prim, "Material", "");
    put_connection(usd, "token", "outputs:surface", prim, "surface", "outputs:surface");
    begin_shader(usd, "surface", "UsdPreviewSurface");
    bool has_textures = false;
    for (const input *in = inputs; in < inputs + INPUT_COUNT; in++) {
        const char *name = hw_format(usd->arena, "inputs:%s", in->name);
        if (file_of(usd, in)) {
            put_connection(usd, in->type, name, prim, in->name, output_of(in->texture));
            has_textures = true;
        } else {
            put_reals(usd, in->type, name, (double[]){in->value.x, in->value.y, in->value.z});
        }
    }
    end_shader(usd, "token", "outputs:surface");
    if (has_textures) {
        begin_shader(usd, "st", "UsdPrimvarReader_float2");
        hw_usd_write_attribute(&usd->writer, "inputs:varname", 0,
                               hw_usd_text_value(usd->arena, "string", "st"));
        end_shader(usd, "float2", "outputs:result");
    }
    for (const input *in = inputs; in < inputs + INPUT_COUNT; in++) {
        if (file_of(usd, in)) {
            write_texture(usd, prim, in, file_of(usd, in));
        }
    }
}

// A colour input takes only the three channels together, so a single one is baked into them.
static input color_input(hw_arena *arena, const char *name, const hw_color_input *color) {
    const hw_texture *texture = color->texture;
    if (texture && texture->channel != HW_CHANNEL_RGB) {
        hw_texture *folded = HW_COPY(arena, hw_texture, hw_fold_color(arena, color, NULL), 1);
        folded->channel = HW_CHANNEL_RGB;
        folded->srgb = true;
        folded->scale = hw_v3(1, 1, 1);
        folded->bias = hw_v3(0, 0, 0);
        texture = folded;
    }
    return (input){name, "color3f", color->value, texture};
}

static input scalar_input(hw_arena *arena, const char *name, hw_scalar_input scalar) {
    if (scalar.texture && scalar.texture->channel == HW_CHANNEL_RGB) {
        hw_texture *red = HW_COPY(arena, hw_texture, scalar.texture, 1);
        red->channel = HW_CHANNEL_R;
        scalar.texture = red;
    }
    return (input){name, "float", {scalar.value, 0, 0}, scalar.texture};
}

// USD's validators take no other scale and bias for a normal map of eight bits.
static input normal_input(hw_arena *arena, const hw_texture *normal) {
    hw_texture *plain =
        normal ? HW_COPY(arena, hw_texture, hw_fold_normal(arena, normal), 1) : NULL;
    if (plain) {
        plain->channel = HW_CHANNEL_RGB;
        plain->srgb = false;
        plain->scale = hw_v3(2, 2, 2);
        plain->bias = hw_v3(-1, -1, -1);
    }
    return (input){"normal", "normal3f", {0, 0, 1}, plain};
}

const char *hw_plan_look(hw_usd_export *usd, const hw_material *m) {
    hw_arena *arena = usd->arena;
    hw_map_value *slot =
        hw_string_map_insert(arena, &usd->shared, (const void *)&m, sizeof(void *), NULL);
    if (slot->pointer) {
        return slot->pointer;
    }
    look made = {{
        color_input(arena, "diffuseColor", &m->diffuse_color),
        color_input(arena, "emissiveColor", &m->emissive_color),
        scalar_input(arena, "metallic", m->metallic),
        scalar_input(arena, "roughness", m->roughness),
        scalar_input(arena, "opacity", m->opacity),
        scalar_input(arena, "opacityThreshold", (hw_scalar_input){m->opacity_threshold}),
        scalar_input(arena, "occlusion", m->occlusion),
        scalar_input(arena, "ior", (hw_scalar_input){m->ior}),
        scalar_input(arena, "clearcoat", (hw_scalar_input){m->clearcoat}),
        scalar_input(arena, "clearcoatRoughness", (hw_scalar_input){m->clearcoat_roughness}),
        normal_input(arena, m->normal),
    }};
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        if (made.inputs[i].texture) {
            HW_PUSH(arena, &usd->images, made.inputs[i].texture->image);
        }
    }
    slot->pointer = (void *)plan_material(usd, hw_short_name(m->name), write_look,
                                          HW_COPY(arena, look, &made, 1))
                        ->path;
    return slot->pointer;
}

static void put_if_given(hw_usd_export *usd, const char *name, double value) {
    if (!isnan(value)) {
        hw_put_real(usd, "float", name, value);
    }
}

static void write_contact(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_contact *contact = prim->subject;
    hw_begin_planned(usd, prim, "Material", "PhysicsMaterialAPI");
    put_if_given(usd, "physics:staticFriction", contact->static_friction);
    put_if_given(usd, "physics:dynamicFriction", contact->dynamic_friction);
    put_if_given(usd, "physics:restitution", contact->restitution);
}

const char *hw_plan_contact(hw_usd_export *usd, hw_contact contact) {
    if (isnan(contact.static_friction) && isnan(contact.dynamic_friction) &&
        isnan(contact.restitution)) {
        return NULL;
    }
    hw_map_value *slot =
        hw_string_map_insert(usd->arena, &usd->shared, &contact, sizeof contact, NULL);
    if (!slot->pointer) {
        slot->pointer = (void *)plan_material(usd, "contact", write_contact,
                                              HW_COPY(usd->arena, hw_contact, &contact, 1))
                            ->path;
    }
    return slot->pointer;
}

static void write_substance(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_entity *entity = prim->subject;
    hw_begin_planned(usd, prim, "Material",
                     "PhysicsMaterialAPI PhysicsVolumeDeformableMaterialAPI");
    hw_put_real(usd, "float", "physics:density", hw_body_density(entity));
    put_if_given(usd, "physics:youngsModulus", entity->body.youngs_modulus);
    put_if_given(usd, "physics:poissonsRatio", entity->body.poisson_ratio);
}

const char *hw_plan_substance(hw_usd_export *usd, const hw_entity *entity) {
    return plan_material(usd, "elastic", write_substance, entity)->path;
}
