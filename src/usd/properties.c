// The properties of a prim, and their values in the types that callers want.
#include <stdlib.h>

#include "usd/opinions.h"

typedef struct ranked_property {
    const hw_usd_property_spec *spec;
    size_t rank; // Of its opinion.
} ranked_property;

static int compare_properties(const void *left, const void *right) {
    const ranked_property *a = left, *b = right;
    return a->spec->name != b->spec->name ? strcmp(a->spec->name, b->spec->name)
                                          : (a->rank > b->rank) - (a->rank < b->rank);
}

hw_usd_properties hw_usd_list_properties(hw_arena *out, const hw_usd_prim *prim) {
    const hw_usd_opinions *opinions = prim->opinions;
    size_t total = 0, count = 0;
    for (size_t i = 0; i < opinions->count; i++) {
        total += opinions->items[i].spec->property_count;
    }
    ranked_property *all = HW_ALLOC(out, ranked_property, total);
    for (size_t i = 0; i < opinions->count; i++) {
        const hw_usd_spec *spec = opinions->items[i].spec;
        for (size_t j = 0; j < spec->property_count; j++) {
            all[count++] = (ranked_property){&spec->properties[j], i};
        }
    }
    qsort(all, total, sizeof *all, compare_properties);
    hw_usd_property *items = HW_ALLOC(out, hw_usd_property, total);
    count = 0;
    for (size_t i = 0; i < total; i++) {
        const hw_usd_property_spec *spec = all[i].spec;
        if (!count || items[count - 1].name != spec->name) {
            items[count++] = (hw_usd_property){spec->name, spec->type_name, spec->is_relationship};
        }
        items[count - 1].is_custom |= spec->is_custom;
        items[count - 1].is_uniform = spec->is_uniform;
    }
    return (hw_usd_properties){items, count};
}

static const hw_usd_property_spec *strongest_spec(const hw_usd_prim *prim, const char *name) {
    const hw_usd_opinions *opinions = prim->opinions;
    const char *token = hw_usd_find_token(&opinions->stage->library.names, name, strlen(name));
    const hw_usd_property_spec *spec = NULL;
    for (size_t i = 0; token && !spec && i < opinions->count; i++) {
        spec = hw_usd_find_property(opinions->items[i].spec, token);
    }
    return spec;
}

bool hw_usd_has_property(const hw_usd_prim *prim, const char *name) {
    return strongest_spec(prim, name);
}

// There is no value unless it is text, for a `width` of zero, or else numbers of that width.
static hw_usd_value get_shaped(hw_arena *out, const hw_usd_prim *prim, const char *name,
                               size_t width) {
    hw_usd_value value = hw_usd_get(out, prim, name);
    if (!value.type ||
        (width ? hw_usd_is_numeric(value) && value.type->width == width : hw_usd_is_text(value))) {
        return value;
    }
    hw_usd_query query = hw_usd_begin_query(out, prim, name);
    hw_usd_warn_query(&query,
                      hw_format(out, "a value of type %s%s does not fit here, and is ignored",
                                value.type->name, value.is_array ? "[]" : ""));
    return (hw_usd_value){0};
}

bool hw_usd_get_numbers(hw_task *task, const hw_usd_prim *prim, const char *name, size_t width,
                        double *value) {
    if (!hw_usd_has_property(prim, name) && !prim->opinions->has_clips) {
        return false;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_usd_value found = get_shaped(scratch, prim, name, width);
    for (size_t i = 0; found.count && i < width; i++) {
        value[i] = hw_usd_number_at(found, i);
    }
    hw_scratch_end(scratch);
    return found.count;
}

bool hw_usd_get_bool(hw_task *task, const hw_usd_prim *prim, const char *name, bool *value) {
    double number;
    if (!hw_usd_get_numbers(task, prim, name, 1, &number)) {
        return false;
    }
    *value = number != 0;
    return true;
}

bool hw_usd_get_real(hw_task *task, const hw_usd_prim *prim, const char *name, double *value) {
    return hw_usd_get_numbers(task, prim, name, 1, value);
}

bool hw_usd_get_vec3(hw_task *task, const hw_usd_prim *prim, const char *name, hw_vec3 *value) {
    double v[3];
    if (!hw_usd_get_numbers(task, prim, name, 3, v)) {
        return false;
    }
    *value = hw_v3(v[0], v[1], v[2]);
    return true;
}

bool hw_usd_get_quat(hw_task *task, const hw_usd_prim *prim, const char *name, hw_quat *value) {
    double q[4];
    if (!hw_usd_get_numbers(task, prim, name, 4, q)) {
        return false;
    }
    *value = (hw_quat){q[0], q[1], q[2], q[3]};
    return true;
}

const char *hw_usd_get_string(hw_arena *out, const hw_usd_prim *prim, const char *name,
                              const char *fallback) {
    const char *string = hw_usd_string_of(get_shaped(out, prim, name, 0));
    return string ? string : fallback;
}

static hw_usd_value get_converted(hw_arena *out, const hw_usd_prim *prim, const char *name,
                                  size_t width, hw_usd_scalar scalar) {
    hw_usd_value value = get_shaped(out, prim, name, width);
    if (!value.type || value.type->scalar == scalar) {
        return value;
    }
    size_t total = value.count * width;
    void *data = hw_alloc(out, total, hw_usd_scalar_size(scalar));
    if (value.type->scalar == HW_USD_FLOAT && scalar == HW_USD_DOUBLE) {
        // Points and normals, in a loop that the compiler vectorises.
        for (size_t i = 0; i < total; i++) {
            ((double *)data)[i] = ((const float *)value.data)[i];
        }
    } else {
        for (size_t i = 0; i < total; i++) {
            hw_usd_store_number(scalar, data, i, hw_usd_number_at(value, i));
        }
    }
    value.data = data;
    return value;
}

hw_usd_reals hw_usd_get_reals(hw_arena *out, const hw_usd_prim *prim, const char *name,
                              size_t width) {
    hw_usd_value value = get_converted(out, prim, name, width, HW_USD_DOUBLE);
    return (hw_usd_reals){value.data, value.count};
}

hw_usd_floats hw_usd_get_floats(hw_arena *out, const hw_usd_prim *prim, const char *name,
                                size_t width) {
    hw_usd_value value = get_converted(out, prim, name, width, HW_USD_FLOAT);
    return (hw_usd_floats){value.data, value.count};
}

hw_usd_ints hw_usd_get_ints(hw_arena *out, const hw_usd_prim *prim, const char *name) {
    hw_usd_value value = get_converted(out, prim, name, 1, HW_USD_INT);
    return (hw_usd_ints){value.data, value.count};
}

hw_string_list hw_usd_get_strings(hw_arena *out, const hw_usd_prim *prim, const char *name) {
    hw_usd_value value = get_shaped(out, prim, name, 0);
    return (hw_string_list){value.data, value.count};
}

hw_string_list hw_usd_get_targets(hw_arena *out, const hw_usd_prim *prim, const char *name) {
    const hw_usd_property_spec *spec = strongest_spec(prim, name);
    if (!spec) {
        return (hw_string_list){0};
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_usd_query query = hw_usd_begin_query(scratch, prim, name);
    hw_usd_list list = hw_usd_query_list(&query, spec->is_relationship ? HW_USD_KEY_TARGETS
                                                                       : HW_USD_KEY_CONNECTIONS);
    const char **paths = HW_ALLOC(out, const char *, list.count);
    for (size_t i = 0; i < list.count; i++) {
        const char *path = hw_usd_path_text(scratch, list.items[i].path),
                   *property = list.items[i].text;
        paths[i] = property ? hw_format(out, "%s.%s", path, property) : hw_string_copy(out, path);
    }
    hw_scratch_end(scratch);
    return (hw_string_list){paths, list.count};
}
