// One file of scene description, whether text or crate. Opening it reads its structure alone: a
// field holds a handle, which the layer's format decodes on demand.
#ifndef HW_USD_LAYER_H
#define HW_USD_LAYER_H

#include "usd/list.h"
#include "usd/stage.h"

// The fields that have a meaning here. The first few make composition arcs.
typedef enum hw_usd_key {
    HW_USD_KEY_REFERENCES,
    HW_USD_KEY_PAYLOAD,
    HW_USD_KEY_INHERITS,
    HW_USD_KEY_SPECIALIZES,
    HW_USD_KEY_VARIANT_SETS,
    HW_USD_KEY_VARIANT_SELECTION,
    HW_USD_KEY_ACTIVE,
    HW_USD_KEY_INSTANCEABLE,
    HW_USD_KEY_API_SCHEMAS,
    HW_USD_KEY_PRIM_ORDER,
    HW_USD_KEY_CLIPS,
    HW_USD_KEY_CLIP_SETS,
    HW_USD_KEY_INACTIVE_IDS,
    HW_USD_KEY_DEFAULT,
    HW_USD_KEY_TIME_SAMPLES,
    HW_USD_KEY_SPLINE,
    HW_USD_KEY_TARGETS,
    HW_USD_KEY_CONNECTIONS,
    HW_USD_KEY_SUBLAYERS,
    HW_USD_KEY_SUBLAYER_OFFSETS,
    HW_USD_KEY_RELOCATES,
    HW_USD_KEY_SPECIFIER,
    HW_USD_KEY_TYPE_NAME,
    HW_USD_KEY_CUSTOM,
    HW_USD_KEY_VARIABILITY,
    HW_USD_KEY_PRIM_CHILDREN,
    HW_USD_KEY_PROPERTIES,
    HW_USD_KEY_DEFAULT_PRIM,
    HW_USD_KEY_TIME_CODES_PER_SECOND,
    HW_USD_KEY_FRAMES_PER_SECOND,
    HW_USD_KEY_VARIABLES,
    HW_USD_KEY_COUNT,
} hw_usd_key;

#define HW_USD_BIT(key) (1U << (key))

typedef struct hw_usd_field {
    const char *key; // A token, spelt as in a crate.
    uint64_t handle;
} hw_usd_field;

// In text, each edit of a list is a field of its own.
typedef struct hw_usd_fields {
    const hw_usd_field *items;
    uint32_t count;
    uint32_t keys; // A bit for each hw_usd_key among them.
} hw_usd_fields;

typedef struct hw_usd_property_spec {
    const char *name, *type_name;
    hw_usd_fields fields;
    bool is_relationship, is_custom, is_uniform;
} hw_usd_property_spec;

// What one layer says of a prim, of a variant or, at "/", of itself.
typedef struct hw_usd_spec {
    const struct hw_usd_layer *layer;
    hw_usd_path *path;
    const char *type_name; // NULL when it has none.
    hw_usd_fields fields;
    hw_usd_property_spec *properties; // In the order of their names' addresses.
    const char **children;
    uint32_t property_count, child_count;
    hw_usd_specifier specifier;
} hw_usd_spec;

// All that decoding needs. What is decoded lasts as long as `out` and `names`.
typedef struct hw_usd_reader {
    hw_arena *out;
    hw_usd_names *names;
    const hw_usd_spec *spec; // The field's prim.
} hw_usd_reader;

typedef struct hw_usd_sample {
    double time;
    uint64_t handle;
} hw_usd_sample;

typedef HW_ARRAY(hw_usd_sample) hw_usd_samples;

typedef struct hw_usd_format {
    // `type_name` is an attribute's, or NULL for metadata.
    hw_usd_value (*read_value)(const hw_usd_reader *reader, uint64_t handle, const char *type_name);
    // Adds to `op`. A plain list is explicit, and relocates alternate source and target.
    void (*read_list)(const hw_usd_reader *reader, uint64_t handle, hw_usd_list_op *op);
    hw_usd_samples (*read_samples)(const hw_usd_reader *reader, uint64_t handle);
} hw_usd_format;

typedef struct hw_usd_layer {
    const char *path;        // Absolute, and with the form "a.usdz[b.usdc]" in a package.
    const char *const *keys; // The token of each hw_usd_key.
    hw_bytes bytes;
    const hw_usd_format *format;
    const struct hw_usd_crate *crate;
    const hw_usd_spec *root;
    size_t spec_count;
    hw_map specs; // By path, for those that their path does not hold.
    HW_ARRAY(const hw_usd_path *) variants;
} hw_usd_layer;

// Opaque types of values that are not evaluated.
extern const hw_usd_type hw_usd_unknown_type, hw_usd_array_edit_type, hw_usd_animation_block_type;

const char *const *hw_usd_intern_keys(hw_usd_names *names);

// Both fill in a layer that has its path, keys and bytes. Text needs HW_FILE_PADDING.
void hw_usd_read_text(hw_usd_names *names, hw_usd_layer *layer);
void hw_usd_read_crate(hw_usd_names *names, hw_usd_layer *layer);
bool hw_usd_is_crate(hw_bytes bytes);

// A value in the text format, of the type that it looks like. Opaque if that is none.
hw_usd_value hw_usd_parse_value(const hw_usd_reader *reader, const char *text);

// For the two formats. Returns NULL if the layer has a spec at `path` already.
hw_usd_spec *hw_usd_add_spec(hw_arena *arena, hw_usd_layer *layer, hw_usd_path *path);
hw_usd_fields hw_usd_make_fields(const hw_usd_layer *layer, const hw_usd_field *items,
                                 size_t count);
// Those of one name stay in the order of their fields' addresses.
void hw_usd_sort_properties(hw_usd_property_spec *properties, size_t count);

static inline const hw_usd_spec *hw_usd_find_spec(const hw_usd_layer *layer,
                                                  const hw_usd_path *path) {
    if (!path->spec || path->spec->layer == layer) {
        return path->spec;
    }
    const hw_map_value *found =
        path->has_more_specs ? hw_map_find(&layer->specs, (uintptr_t)path) : NULL;
    return found ? found->pointer : NULL;
}

// `name` and `key` are tokens, or NULL. Of repeated fields the last wins.
const hw_usd_property_spec *hw_usd_find_property(const hw_usd_spec *spec, const char *name);
const hw_usd_field *hw_usd_find_field(hw_usd_fields fields, const char *key);

static inline bool hw_usd_has_key(hw_usd_fields fields, hw_usd_key key) {
    return fields.keys & HW_USD_BIT(key);
}

// Metadata of the reader's spec. There is no value if the field is missing.
hw_usd_value hw_usd_read_metadata(const hw_usd_reader *reader, hw_usd_key key);
bool hw_usd_read_flag(const hw_usd_reader *reader, hw_usd_key key, bool fallback);
hw_usd_list_op hw_usd_read_list_op(const hw_usd_reader *reader, hw_usd_fields fields,
                                   hw_usd_key key);
// In order of time.
hw_usd_samples hw_usd_read_samples(const hw_usd_reader *reader, hw_usd_fields fields);

#endif
