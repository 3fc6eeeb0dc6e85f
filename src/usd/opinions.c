// Value resolution: which opinion wins, and what its value means on the stage.
#include "usd/opinions.h"

#include <stdlib.h>

#include "usd/expression.h"

hw_usd_query hw_usd_begin_query(hw_arena *out, const hw_usd_prim *prim, const char *property) {
    hw_usd_query query = {out, hw_usd_extend_names(out, &prim->opinions->stage->library.names),
                          prim};
    if (property) {
        const char *token = hw_usd_find_token(query.names.base, property, strlen(property));
        query.property = token ? token : property;
    }
    return query;
}

void hw_usd_warn_query(const hw_usd_query *query, const char *problem) {
    hw_warn(hw_arena_task(query->out), "%s%s%s: %s", hw_usd_prim_path(query->out, query->prim),
            query->property ? "." : "", query->property ? query->property : "", problem);
}

static const hw_usd_opinion *end_of(const hw_usd_query *query) {
    return query->prim->opinions->items + query->prim->opinions->count;
}

hw_usd_fields hw_usd_query_fields(const hw_usd_query *query, const hw_usd_opinion *opinion) {
    if (!query->property) {
        return opinion->spec->fields;
    }
    const hw_usd_property_spec *property = hw_usd_find_property(opinion->spec, query->property);
    return property ? property->fields : (hw_usd_fields){0};
}

static hw_usd_offset offset_of(const hw_usd_opinion *opinion) {
    return hw_usd_chain_offsets(opinion->to_root->offset, opinion->member->offset);
}

hw_usd_path *hw_usd_translate(hw_usd_query *query, const hw_usd_opinion *opinion,
                              hw_usd_path *path) {
    hw_usd_names *names = &query->names;
    path = hw_usd_map(names, opinion->to_root, hw_usd_strip_variants(names, path));
    // What points into the first instance points, from a later one, into that.
    for (const hw_usd_prim *prim = query->prim; prim->in_instance; prim = prim->parent) {
        if (prim->parent->is_instance) {
            path = hw_usd_replace_prefix(names, path, prim->opinions->path->parent,
                                         prim->parent->opinions->path);
        }
    }
    return path;
}

static hw_usd_asset resolve_asset(hw_arena *out, const hw_usd_prim *prim,
                                  const hw_usd_opinion *opinion, const char *text) {
    const hw_usd_member *member = opinion->member;
    text = text ? hw_usd_evaluate(out, text, member->stack->variables, member->layer->path) : NULL;
    if (!text || !*text) {
        return (hw_usd_asset){0};
    }
    hw_usd_resolver resolver = hw_usd_extend_resolver(hw_scratch_begin(hw_arena_task(out)),
                                                      &prim->opinions->stage->library.resolver);
    hw_usd_asset asset = hw_usd_resolve(&resolver, member->layer->path, text);
    asset.path = hw_string_copy(out, asset.path);
    hw_scratch_end(resolver.arena);
    return asset;
}

// A name such as "OmniPBR.mdl" that is not here is for another program's search path.
static const char *anchored_text(hw_usd_query *query, const hw_usd_opinion *opinion,
                                 const char *text) {
    hw_usd_asset asset = resolve_asset(query->out, query->prim, opinion, text);
    return !asset.authored                           ? ""
           : asset.found || asset.authored[0] == '.' ? asset.path
                                                     : asset.authored;
}

// Brings the times and asset paths in a value to the stage.
static hw_usd_value localize(hw_usd_query *query, const hw_usd_opinion *opinion,
                             hw_usd_value value) {
    hw_usd_scalar scalar = value.type ? value.type->scalar : HW_USD_OPAQUE;
    if (scalar != HW_USD_TIMECODE && scalar != HW_USD_DURATION && scalar != HW_USD_DICTIONARY &&
        !(scalar == HW_USD_ASSET && query->anchors_assets)) {
        return value;
    }
    void *data = hw_copy(query->out, value.data, value.count, hw_usd_scalar_size(scalar));
    hw_usd_offset offset = offset_of(opinion);
    for (size_t i = 0; i < value.count; i++) {
        if (scalar == HW_USD_DICTIONARY) {
            hw_usd_entry *entry = (hw_usd_entry *)data + i;
            entry->value = localize(query, opinion, entry->value);
        } else if (scalar == HW_USD_ASSET) {
            ((const char **)data)[i] = anchored_text(query, opinion, ((const char **)data)[i]);
        } else {
            double *time = (double *)data + i;
            *time = *time * offset.scale + (scalar == HW_USD_TIMECODE ? offset.shift : 0);
        }
    }
    value.data = data;
    return value;
}

static hw_usd_value decode(hw_usd_query *query, const hw_usd_opinion *opinion, uint64_t handle,
                           bool is_metadata) {
    const hw_usd_spec *spec = opinion->spec;
    hw_usd_reader reader = {query->out, &query->names, spec};
    const char *type_name =
        is_metadata ? NULL : hw_usd_find_property(spec, query->property)->type_name;
    return localize(query, opinion, spec->layer->format->read_value(&reader, handle, type_name));
}

hw_usd_value hw_usd_query_metadata(hw_usd_query *query, const char *key) {
    hw_usd_value value = {0};
    for (const hw_usd_opinion *o = query->prim->opinions->items;
         o < end_of(query) && (!value.type || hw_usd_is_dictionary(value)); o++) {
        const hw_usd_field *field = hw_usd_find_field(hw_usd_query_fields(query, o), key);
        if (field) {
            value = hw_usd_merge(query->out, value, decode(query, o, field->handle, true));
        }
    }
    return value;
}

static hw_usd_list translate_all(hw_usd_query *query, const hw_usd_opinion *opinion,
                                 hw_usd_list list, bool warns) {
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        hw_usd_item item = list.items[i];
        item.path = hw_usd_translate(query, opinion, item.path);
        if (item.path) {
            list.items[kept++] = item;
        } else if (warns && list.items[i].path) {
            hw_usd_warn_query(
                query,
                hw_format(query->out,
                          "the target <%s> in %s is outside what is referenced, and is ignored",
                          hw_usd_path_text(query->out, list.items[i].path),
                          opinion->spec->layer->path));
        }
    }
    list.count = kept;
    return list;
}

hw_usd_list hw_usd_query_list(hw_usd_query *query, hw_usd_key key) {
    hw_usd_list list = {0};
    bool has_paths = key == HW_USD_KEY_TARGETS || key == HW_USD_KEY_CONNECTIONS;
    // Nothing weaker than an explicit list matters, so that is where to start.
    HW_ARRAY(hw_usd_list_op) ops = {0};
    for (const hw_usd_opinion *o = query->prim->opinions->items;
         o < end_of(query) && !(ops.count && ops.items[ops.count - 1].is_explicit); o++) {
        hw_usd_fields fields = hw_usd_query_fields(query, o);
        if (!hw_usd_has_key(fields, key)) {
            continue;
        }
        hw_usd_list_op op =
            hw_usd_read_list_op(&(hw_usd_reader){query->out, &query->names, o->spec}, fields, key);
        for (hw_usd_edit edit = 0; has_paths && edit < HW_USD_EDIT_COUNT; edit++) {
            op.edits[edit] = translate_all(query, o, op.edits[edit], edit != HW_USD_DELETE);
        }
        HW_PUSH(query->out, &ops, op);
    }
    while (ops.count--) {
        list = hw_usd_apply_list_op(query->out, list, &ops.items[ops.count]);
    }
    return list;
}

// The first opinion from `from` on that has a default, which `value` gets as it is in the layer.
static const hw_usd_opinion *next_default(hw_usd_query *query, const hw_usd_opinion *from,
                                          hw_usd_value *value) {
    for (const hw_usd_opinion *o = from; o < end_of(query); o++) {
        hw_usd_fields fields = hw_usd_query_fields(query, o);
        if (!hw_usd_has_key(fields, HW_USD_KEY_DEFAULT)) {
            continue;
        }
        const char *key = o->spec->layer->keys[HW_USD_KEY_DEFAULT];
        *value = decode(query, o, hw_usd_find_field(fields, key)->handle, false);
        if (value->type == &hw_usd_array_edit_type) {
            hw_usd_warn_query(query, "array edits are not applied");
        } else if (value->type != &hw_usd_animation_block_type) {
            return o;
        }
    }
    *value = (hw_usd_value){0};
    return NULL;
}

static bool is_expression(hw_usd_value value) {
    return value.type && value.type->scalar == HW_USD_EXPRESSION;
}

static hw_usd_value translate_expressions(hw_usd_query *query, const hw_usd_opinion *opinion,
                                          hw_usd_value value, size_t depth) {
    HW_CHECK_LIMIT(hw_arena_task(query->out), max_nesting, depth, "levels in a path expression");
    const char **texts = HW_COPY(query->out, const char *, value.data, value.count);
    const char *weaker = NULL;
    if (!value.is_array && strstr(*texts, "%_")) {
        hw_usd_value next;
        const hw_usd_opinion *source = next_default(query, opinion + 1, &next);
        weaker = is_expression(next)
                     ? hw_usd_string_of(translate_expressions(query, source, next, depth + 1))
                     : NULL;
    }
    for (size_t i = 0; i < value.count; i++) {
        texts[i] = hw_usd_translate_expression(query, opinion, texts[i], weaker);
    }
    value.data = texts;
    return value;
}

const hw_usd_opinion *hw_usd_query_default(hw_usd_query *query, hw_usd_value *value) {
    const hw_usd_opinion *opinion = next_default(query, query->prim->opinions->items, value);
    if (is_expression(*value)) {
        *value = translate_expressions(query, opinion, *value, 1);
    }
    return opinion;
}

static hw_usd_timeline decode_samples(hw_usd_query *query, const hw_usd_opinion *opinion,
                                      hw_usd_samples samples, size_t limit) {
    size_t count = hw_min_size(samples.count, limit);
    hw_usd_timeline line = {opinion, HW_ALLOC(query->out, double, count),
                            HW_ALLOC(query->out, hw_usd_value, count)};
    hw_usd_offset offset = offset_of(opinion);
    for (size_t i = 0; i < samples.count && line.count < count; i++) {
        hw_usd_value value = decode(query, opinion, samples.items[i].handle, false);
        if (value.type == &hw_usd_array_edit_type) {
            hw_usd_warn_query(query, "array edits are not applied");
            continue;
        }
        line.times[line.count] = samples.items[i].time * offset.scale + offset.shift;
        line.values[line.count++] =
            is_expression(value) ? translate_expressions(query, opinion, value, 1) : value;
    }
    return line;
}

hw_usd_timeline hw_usd_query_samples(hw_usd_query *query, size_t limit) {
    for (const hw_usd_opinion *o = query->prim->opinions->items; o < end_of(query); o++) {
        hw_usd_fields fields = hw_usd_query_fields(query, o);
        hw_usd_samples samples =
            hw_usd_read_samples(&(hw_usd_reader){query->out, &query->names, o->spec}, fields);
        if (samples.count) {
            return decode_samples(query, o, samples, limit);
        }
        if (hw_usd_has_key(fields, HW_USD_KEY_SPLINE)) {
            hw_usd_warn_query(query, "splines are not evaluated");
            break;
        }
        if (hw_usd_has_key(fields, HW_USD_KEY_DEFAULT)) {
            break;
        }
    }
    return (hw_usd_timeline){0};
}

static const hw_usd_opinion *resolve(hw_arena *out, const hw_usd_prim *prim, const char *name,
                                     hw_usd_value *value) {
    hw_usd_query query = hw_usd_begin_query(out, prim, name);
    const hw_usd_opinion *opinion = hw_usd_query_default(&query, value);
    if (!value->type) {
        hw_usd_timeline line = hw_usd_query_samples(&query, 1);
        *value = line.count ? line.values[0] : *value;
        opinion = line.count ? line.opinion : opinion;
    }
    if (!opinion && prim->opinions->has_clips) {
        query.property = NULL;
        hw_usd_warn_query(&query, "value clips are not read");
    }
    return opinion;
}

hw_usd_value hw_usd_get(hw_arena *out, const hw_usd_prim *prim, const char *name) {
    hw_usd_value value;
    resolve(out, prim, name, &value);
    return value;
}

hw_usd_asset hw_usd_get_asset(hw_arena *out, const hw_usd_prim *prim, const char *name) {
    hw_usd_value value;
    const hw_usd_opinion *opinion = resolve(out, prim, name, &value);
    return opinion ? resolve_asset(out, prim, opinion, hw_usd_string_of(value)) : (hw_usd_asset){0};
}

hw_usd_value hw_usd_metadata(hw_arena *out, const hw_usd_prim *prim, const char *property,
                             const char *key) {
    hw_usd_query query = hw_usd_begin_query(out, prim, property);
    key = hw_usd_find_token(&query.names, key, strlen(key));
    if (key != prim->opinions->stage->library.keys[HW_USD_KEY_INACTIVE_IDS]) {
        return hw_usd_query_metadata(&query, key);
    }
    hw_usd_list list = hw_usd_query_list(&query, HW_USD_KEY_INACTIVE_IDS);
    int64_t *ids = HW_ALLOC(out, int64_t, list.count);
    for (size_t i = 0; i < list.count; i++) {
        ids[i] = list.items[i].text ? strtoll(list.items[i].text, NULL, 10) : 0;
    }
    return (hw_usd_value){list.count ? hw_usd_find_type("int64", NULL) : NULL, true, list.count,
                          ids};
}
