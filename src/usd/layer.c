#include "usd/layer.h"

#include <stdlib.h>

enum { INSERTION_SORT_LIMIT = 24 };

const hw_usd_type hw_usd_unknown_type = {"unknown", HW_USD_OPAQUE, 1};
const hw_usd_type hw_usd_array_edit_type = {"array edit", HW_USD_OPAQUE, 1};
const hw_usd_type hw_usd_animation_block_type = {"animation block", HW_USD_OPAQUE, 1};

static const char *const KEY_NAMES[HW_USD_KEY_COUNT] = {
    [HW_USD_KEY_REFERENCES] = "references",
    [HW_USD_KEY_PAYLOAD] = "payload",
    [HW_USD_KEY_INHERITS] = "inheritPaths",
    [HW_USD_KEY_SPECIALIZES] = "specializes",
    [HW_USD_KEY_VARIANT_SETS] = "variantSetNames",
    [HW_USD_KEY_VARIANT_SELECTION] = "variantSelection",
    [HW_USD_KEY_ACTIVE] = "active",
    [HW_USD_KEY_INSTANCEABLE] = "instanceable",
    [HW_USD_KEY_API_SCHEMAS] = "apiSchemas",
    [HW_USD_KEY_PRIM_ORDER] = "primOrder",
    [HW_USD_KEY_CLIPS] = "clips",
    [HW_USD_KEY_CLIP_SETS] = "clipSets",
    [HW_USD_KEY_INACTIVE_IDS] = "inactiveIds",
    [HW_USD_KEY_DEFAULT] = "default",
    [HW_USD_KEY_TIME_SAMPLES] = "timeSamples",
    [HW_USD_KEY_SPLINE] = "spline",
    [HW_USD_KEY_TARGETS] = "targetPaths",
    [HW_USD_KEY_CONNECTIONS] = "connectionPaths",
    [HW_USD_KEY_SUBLAYERS] = "subLayers",
    [HW_USD_KEY_SUBLAYER_OFFSETS] = "subLayerOffsets",
    [HW_USD_KEY_RELOCATES] = "layerRelocates",
    [HW_USD_KEY_SPECIFIER] = "specifier",
    [HW_USD_KEY_TYPE_NAME] = "typeName",
    [HW_USD_KEY_CUSTOM] = "custom",
    [HW_USD_KEY_VARIABILITY] = "variability",
    [HW_USD_KEY_PRIM_CHILDREN] = "primChildren",
    [HW_USD_KEY_PROPERTIES] = "properties",
    [HW_USD_KEY_DEFAULT_PRIM] = "defaultPrim",
    [HW_USD_KEY_TIME_CODES_PER_SECOND] = "timeCodesPerSecond",
    [HW_USD_KEY_FRAMES_PER_SECOND] = "framesPerSecond",
    [HW_USD_KEY_VARIABLES] = "expressionVariables",
};

_Static_assert(HW_USD_KEY_COUNT <= 32, "hw_usd_fields has one bit for each key");

const char *const *hw_usd_intern_keys(hw_usd_names *names) {
    const char **keys = HW_ALLOC(names->arena, const char *, HW_USD_KEY_COUNT);
    for (size_t i = 0; i < HW_USD_KEY_COUNT; i++) {
        keys[i] = hw_usd_token(names, KEY_NAMES[i]);
    }
    return keys;
}

hw_usd_spec *hw_usd_add_spec(hw_arena *arena, hw_usd_layer *layer, hw_usd_path *path) {
    if (hw_usd_find_spec(layer, path)) {
        return NULL;
    }
    hw_usd_spec *spec = HW_ALLOC(arena, hw_usd_spec, 1);
    *spec = (hw_usd_spec){layer, path, .specifier = HW_USD_OVER};
    layer->spec_count++;
    if (path->spec) {
        path->has_more_specs = true;
        hw_map_insert(arena, &layer->specs, (uintptr_t)path, NULL)->pointer = spec;
    } else {
        path->spec = spec;
    }
    if (path->choice) {
        HW_PUSH(arena, &layer->variants, path);
    }
    return spec;
}

hw_usd_fields hw_usd_make_fields(const hw_usd_layer *layer, const hw_usd_field *items,
                                 size_t count) {
    hw_usd_fields fields = {items, (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        for (hw_usd_key key = 0; key < HW_USD_KEY_COUNT; key++) {
            if (items[i].key == layer->keys[key]) {
                fields.keys |= HW_USD_BIT(key);
                break;
            }
        }
    }
    return fields;
}

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_properties(const void *left, const void *right) {
    const hw_usd_property_spec *a = left, *b = right;
    return a->name != b->name ? compare_addresses(a->name, b->name)
                              : compare_addresses(a->fields.items, b->fields.items);
}

void hw_usd_sort_properties(hw_usd_property_spec *properties, size_t count) {
    if (count > INSERTION_SORT_LIMIT) {
        qsort(properties, count, sizeof *properties, compare_properties);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        hw_usd_property_spec moved = properties[i];
        size_t j = i;
        for (; j && compare_properties(&moved, &properties[j - 1]) < 0; j--) {
            properties[j] = properties[j - 1];
        }
        properties[j] = moved;
    }
}

const hw_usd_property_spec *hw_usd_find_property(const hw_usd_spec *spec, const char *name) {
    for (size_t low = 0, high = spec->property_count; low < high;) {
        size_t middle = (low + high) / 2;
        const hw_usd_property_spec *property = &spec->properties[middle];
        if (property->name == name) {
            return property;
        }
        if ((uintptr_t)property->name < (uintptr_t)name) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

const hw_usd_field *hw_usd_find_field(hw_usd_fields fields, const char *key) {
    for (size_t i = fields.count; i--;) {
        if (fields.items[i].key == key) {
            return &fields.items[i];
        }
    }
    return NULL;
}

hw_usd_value hw_usd_read_metadata(const hw_usd_reader *reader, hw_usd_key key) {
    const hw_usd_spec *spec = reader->spec;
    if (!hw_usd_has_key(spec->fields, key)) {
        return (hw_usd_value){0};
    }
    const hw_usd_field *field = hw_usd_find_field(spec->fields, spec->layer->keys[key]);
    return spec->layer->format->read_value(reader, field->handle, NULL);
}

bool hw_usd_read_flag(const hw_usd_reader *reader, hw_usd_key key, bool fallback) {
    hw_usd_value value = hw_usd_read_metadata(reader, key);
    return hw_usd_is_numeric(value) && value.count ? hw_usd_number_at(value, 0) != 0 : fallback;
}

hw_usd_list_op hw_usd_read_list_op(const hw_usd_reader *reader, hw_usd_fields fields,
                                   hw_usd_key key) {
    const hw_usd_layer *layer = reader->spec->layer;
    hw_usd_list_op op = {0};
    for (size_t i = 0; i < fields.count; i++) {
        if (fields.items[i].key == layer->keys[key]) {
            layer->format->read_list(reader, fields.items[i].handle, &op);
        }
    }
    return op;
}

static int compare_samples(const void *left, const void *right) {
    const hw_usd_sample *a = left, *b = right;
    if (a->time != b->time) {
        return a->time < b->time ? -1 : 1;
    }
    return (a->handle > b->handle) - (a->handle < b->handle);
}

hw_usd_samples hw_usd_read_samples(const hw_usd_reader *reader, hw_usd_fields fields) {
    const hw_usd_layer *layer = reader->spec->layer;
    const hw_usd_field *field = hw_usd_find_field(fields, layer->keys[HW_USD_KEY_TIME_SAMPLES]);
    hw_usd_samples samples = {0};
    if (field) {
        samples = layer->format->read_samples(reader, field->handle);
    }
    if (samples.count > 1) {
        qsort(samples.items, samples.count, sizeof *samples.items, compare_samples);
    }
    // Where text gives a time twice, the later value wins.
    size_t kept = 0;
    for (size_t i = 0; i < samples.count; i++) {
        kept -= kept && samples.items[kept - 1].time == samples.items[i].time;
        samples.items[kept++] = samples.items[i];
    }
    samples.count = kept;
    return samples;
}
