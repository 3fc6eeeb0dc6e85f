// Writing a composed stage as one text layer.
#include <stdlib.h>

#include "base/output.h"
#include "options/table.h"
#include "usd/opinions.h"
#include "usd/writer.h"

// What is written in some other way, or has been used up by composition.
static const uint32_t STRUCTURAL_KEYS =
    ~(HW_USD_BIT(HW_USD_KEY_ACTIVE) | HW_USD_BIT(HW_USD_KEY_DEFAULT_PRIM) |
      HW_USD_BIT(HW_USD_KEY_TIME_CODES_PER_SECOND) | HW_USD_BIT(HW_USD_KEY_FRAMES_PER_SECOND));

// Bookkeeping of crate files, and metadata from before USD was public that has its own syntax.
static const char *const UNWRITTEN_KEYS[] = {
    "variantSetChildren",  "variantChildren",     "targetChildren",   "connectionChildren",
    "propertyOrder",       "permission",          "symmetryFunction", "displayUnit",
    "prefixSubstitutions", "suffixSubstitutions", "relocates",
};

// The descendants of an instance, which are written once for all like it.
typedef struct prototype {
    const hw_usd_prim *instance;
    const char *path;
} prototype;

typedef struct flattener {
    hw_task *task;
    hw_arena *arena;
    hw_usd_writer writer;
    const hw_usd_stage *stage;
    HW_ARRAY(prototype) prototypes;
    hw_map prototype_paths; // By the opinions of the first child. NULL where none can be shared.
    size_t last_number;
    // While a prototype is written: its instance's path, and its own.
    const char *old_prefix, *new_prefix;
} flattener;

// A crate can hold any text as a name.
static const char *checked_name(const hw_usd_query *query, const char *name,
                                const char *separators) {
    if (!hw_usd_is_name(name, separators)) {
        hw_fail(hw_arena_task(query->out), HW_ERROR_INPUT, "%s: %s has the invalid name '%s'",
                query->prim->opinions->stage->library.files.items[0],
                hw_usd_prim_path(query->out, query->prim), name);
    }
    return name;
}

static bool is_written(const hw_usd_layer *layer, const hw_usd_field *field) {
    if (hw_usd_make_fields(layer, field, 1).keys & STRUCTURAL_KEYS) {
        return false;
    }
    for (size_t i = 0; i < HW_COUNT_OF(UNWRITTEN_KEYS); i++) {
        if (hw_equal(field->key, UNWRITTEN_KEYS[i])) {
            return false;
        }
    }
    return true;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_metadata(flattener *f, hw_usd_query *query) {
    const hw_usd_opinions *opinions = query->prim->opinions;
    HW_ARRAY(const char *) keys = {0};
    for (const hw_usd_opinion *o = opinions->items; o < opinions->items + opinions->count; o++) {
        hw_usd_fields fields = hw_usd_query_fields(query, o);
        for (size_t i = 0; i < fields.count; i++) {
            if (is_written(o->spec->layer, &fields.items[i])) {
                HW_PUSH(query->out, &keys, fields.items[i].key);
            }
        }
    }
    if (keys.count) {
        qsort(keys.items, keys.count, sizeof *keys.items, compare_strings);
    }
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = keys.items[i];
        if (i && key == keys.items[i - 1]) {
            continue;
        }
        hw_usd_value value = hw_usd_query_metadata(query, key);
        if (value.type && value.type->scalar != HW_USD_OPAQUE) {
            hw_usd_write_metadata(
                &f->writer, hw_equal(key, "documentation") ? "doc" : checked_name(query, key, ":"),
                value);
        } else if (value.type) {
            hw_warn(f->task, "the metadata '%s' has a form that flatten leaves out", key);
        }
    }
}

static const char *after_prefix(const char *path, const char *prefix) {
    const char *rest = hw_starts_with(path, prefix) ? path + strlen(prefix) : NULL;
    return rest && !hw_usd_is_name_byte(*rest) ? rest : NULL;
}

static hw_string_list targets_of(const flattener *f, const hw_usd_query *query) {
    hw_string_list targets = hw_usd_get_targets(query->out, query->prim, query->property);
    const char **paths = HW_COPY(query->out, const char *, targets.items, targets.count);
    for (size_t i = 0; i < targets.count; i++) {
        if (strpbrk(paths[i], "<>\r\n")) {
            checked_name(query, paths[i], "");
        }
        const char *rest = f->old_prefix ? after_prefix(paths[i], f->old_prefix) : NULL;
        paths[i] = rest ? hw_format(query->out, "%s%s", f->new_prefix, rest) : paths[i];
    }
    return (hw_string_list){paths, targets.count};
}

static bool fits(const hw_usd_type *type, bool is_array, hw_usd_value value) {
    return !value.type ||
           (type && type->scalar == value.type->scalar && type->width == value.type->width &&
            type->shape == value.type->shape && is_array == value.is_array);
}

// A weaker layer may give a value of another type than the strongest declares. The value wins.
static const char *type_to_write(const hw_usd_query *query, const char *declared,
                                 hw_usd_value value) {
    bool is_array;
    const hw_usd_type *type = hw_usd_find_type(declared, &is_array);
    if (!fits(type, is_array, value)) {
        return hw_format(query->out, "%s%s", value.type->name, value.is_array ? "[]" : "");
    }
    if (!type) {
        checked_name(
            query, hw_substring(query->out, declared, strlen(declared) - (is_array ? 2 : 0)), ":");
    }
    return declared;
}

static bool is_unknown(const hw_usd_query *query, hw_usd_value value) {
    bool unknown = value.type && value.type->scalar >= HW_USD_DICTIONARY;
    if (unknown) {
        hw_usd_warn_query(query, "the value's type is unknown, so it is left out");
    }
    return unknown;
}

static void write_attribute(flattener *f, hw_usd_query *query, const hw_usd_property *property,
                            unsigned flags) {
    hw_usd_value value;
    bool has_default = hw_usd_query_default(query, &value) && !is_unknown(query, value);
    value = has_default ? value : (hw_usd_value){0};
    hw_usd_timeline line = hw_usd_query_samples(query, SIZE_MAX);
    hw_usd_value typical = value;
    for (size_t i = 0; i < line.count; i++) {
        line.count = is_unknown(query, line.values[i]) ? 0 : line.count;
        typical = typical.type || !line.count ? typical : line.values[i];
    }
    const char *type_name = type_to_write(query, property->type_name, typical);
    for (size_t i = 0; i < line.count; i++) {
        if (!fits(typical.type, typical.is_array, line.values[i])) {
            hw_usd_warn_query(query, "time samples of another type are left out");
            line.count = 0;
        }
    }
    hw_usd_declare_attribute(&f->writer, type_name, property->name, flags);
    if (has_default) {
        hw_usd_write_default(&f->writer, value);
    }
    write_metadata(f, query);
    flags &= HW_USD_UNIFORM;
    if (line.count) {
        hw_usd_declare_attribute(&f->writer, type_name, property->name, flags);
        hw_usd_write_samples(&f->writer, line.times, line.values, line.count);
    }
    hw_string_list sources = targets_of(f, query);
    if (sources.count) {
        hw_usd_write_connections(&f->writer, type_name, property->name, flags, sources);
    }
}

static void write_properties(flattener *f, hw_usd_query *query) {
    hw_usd_properties properties = hw_usd_list_properties(query->out, query->prim);
    for (size_t i = 0; i < properties.count; i++) {
        const hw_usd_property *property = &properties.items[i];
        query->property = checked_name(query, property->name, ":");
        unsigned flags =
            (property->is_custom ? HW_USD_CUSTOM : 0) | (property->is_uniform ? HW_USD_UNIFORM : 0);
        if (property->is_relationship) {
            hw_usd_write_relationship(&f->writer, property->name, flags, targets_of(f, query));
            write_metadata(f, query);
        } else {
            write_attribute(f, query, property, flags);
        }
    }
}

// Whether nothing beneath the prim points outside `top`, which may differ between instances.
static bool is_self_contained(hw_task *task, const hw_usd_prim *prim, const char *top) {
    bool contained = true;
    for (size_t c = 0; c < prim->child_count && contained; c++) {
        const hw_usd_prim *child = &prim->children[c];
        hw_arena *scratch = hw_scratch_begin(task);
        hw_usd_properties properties = hw_usd_list_properties(scratch, child);
        for (size_t p = 0; p < properties.count; p++) {
            contained &= !hw_starts_with(properties.items[p].type_name, "pathExpression");
            hw_string_list targets = hw_usd_get_targets(scratch, child, properties.items[p].name);
            for (size_t i = 0; i < targets.count; i++) {
                contained &= after_prefix(targets.items[i], top) != NULL;
            }
        }
        hw_scratch_end(scratch);
        contained = contained && is_self_contained(task, child, top);
    }
    return contained;
}

// The path of the prim's prototype, or NULL if its children must be written in place.
static const char *prototype_of(flattener *f, const hw_usd_prim *prim) {
    if (!prim->is_instance || !prim->child_count) {
        return NULL;
    }
    bool is_new;
    hw_map_value *known =
        hw_map_insert(f->arena, &f->prototype_paths, (uintptr_t)prim->children->opinions, &is_new);
    if (is_new && is_self_contained(f->task, prim, hw_usd_prim_path(f->arena, prim))) {
        do {
            known->pointer = hw_format(f->arena, "/Flattened_Prototype_%zu", ++f->last_number);
        } while (hw_usd_find_prim(f->stage, known->pointer));
        HW_PUSH(f->arena, &f->prototypes, (prototype){prim, known->pointer});
    }
    return known->pointer;
}

static hw_usd_query query_for(const flattener *f, const hw_usd_prim *prim) {
    hw_usd_query query = hw_usd_begin_query(hw_scratch_begin(f->task), prim, NULL);
    query.anchors_assets = true;
    return query;
}

static void write_children(flattener *f, const hw_usd_prim *parent) {
    hw_check_cancel(f->task);
    for (size_t i = 0; i < parent->child_count; i++) {
        const hw_usd_prim *prim = &parent->children[i];
        hw_usd_query query = query_for(f, prim);
        hw_usd_begin_prim(&f->writer, prim->specifier,
                          *prim->type_name ? checked_name(&query, prim->type_name, ".") : "",
                          prim->name);
        hw_usd_write_api_schemas(&f->writer, hw_usd_api_schemas(prim));
        write_metadata(f, &query);
        hw_usd_value ids = hw_usd_metadata(query.out, prim, NULL, "inactiveIds");
        if (ids.type) {
            hw_usd_write_metadata(&f->writer, "inactiveIds", ids);
        }
        const char *shared = prototype_of(f, prim);
        if (shared) {
            hw_usd_write_metadata(&f->writer, "instanceable",
                                  hw_usd_real_value(query.out, "bool", 1));
            hw_usd_write_reference(&f->writer, NULL, shared);
        }
        if (prim->opinions->has_clips && !parent->opinions->has_clips) {
            hw_usd_warn_query(&query, "value clips are not read");
        }
        write_properties(f, &query);
        hw_scratch_end(query.out);
        if (!shared) {
            write_children(f, prim);
        }
        hw_usd_end_prim(&f->writer);
    }
}

static hw_bytes flatten(hw_task *task, hw_arena *out, const hw_usd_stage *stage) {
    flattener f = {task, out, hw_usd_begin_layer(out), stage};
    hw_usd_query query = query_for(&f, &stage->root);
    write_metadata(&f, &query);
    hw_scratch_end(query.out);
    write_children(&f, &stage->root);
    // Writing one may bring up more.
    for (size_t i = 0; i < f.prototypes.count; i++) {
        prototype next = f.prototypes.items[i];
        f.old_prefix = hw_usd_prim_path(out, next.instance);
        f.new_prefix = next.path;
        hw_usd_begin_prim(&f.writer, HW_USD_OVER, "", next.path + 1);
        write_children(&f, next.instance);
        hw_usd_end_prim(&f.writer);
    }
    return hw_usd_end_layer(&f.writer);
}

hw_status hw_usd_flatten(hw_context *context, const char *input, const char *output,
                         const hw_options *options) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_options checked = hw_checked_options(task, options);
        if (!hw_has_extension(output, ".usda") && !hw_has_extension(output, ".usd")) {
            hw_fail(task, HW_ERROR_ARGUMENT, "%s: a flattened stage is text, so name it .usda",
                    output);
        }
        hw_arena *scratch = hw_scratch_begin(task);
        double start = hw_now();
        const hw_usd_stage *stage = hw_usd_open_stage(task, scratch, input, &checked.stage);
        hw_record_time(task, "compose", start);
        start = hw_now();
        hw_bytes text = flatten(task, scratch, stage);
        hw_write_file(task, output, text.data, text.size);
        hw_record_time(task, "write", start);
    }
    return hw_call_end(task);
}
