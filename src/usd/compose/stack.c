#include "usd/compose/stack.h"

#include <strings.h>

#include "usd/expression.h"
#include "usd/materialx.h"

// A layer may be in many stacks, and in each many times, so a few files could make endless ones.
// Uses past the ordinary count against the limit on prims.
enum { ORDINARY_USES = 256, PRIMS_PER_USE = 200 };

static const double DEFAULT_RATE = 24;

static hw_task *task_of(const hw_usd_library *library) {
    return hw_arena_task(library->names.arena);
}

// Brackets follow the extension in a package.
static bool is_materialx(const char *path) {
    const char *extension = hw_path_extension(path);
    return strncasecmp(extension, ".mtlx", strlen(".mtlx")) == 0;
}

static const hw_usd_layer *read_layer(hw_usd_library *library, const char *path) {
    hw_arena *arena = library->names.arena;
    hw_usd_layer *layer = HW_NEW(arena, hw_usd_layer);
    *layer = (hw_usd_layer){path, library->keys};
    layer->bytes = hw_usd_load_layer(&library->resolver, &layer->path);
    if (hw_usd_is_crate(layer->bytes)) {
        hw_usd_read_crate(&library->names, layer);
    } else {
        layer->bytes = (is_materialx(layer->path) ? hw_materialx_to_usda : hw_decode_text)(
            arena, layer->bytes, layer->path);
        hw_usd_read_text(&library->names, layer);
    }
    HW_PUSH(arena, &library->files, path);
    library->spec_count += layer->spec_count;
    hw_map_insert(arena, &library->layers, (uintptr_t)path, NULL)->pointer = layer;
    // A package and its first file are one layer.
    const char *inner = hw_usd_token(&library->names, layer->path);
    hw_map_insert(arena, &library->layers, (uintptr_t)inner, NULL)->pointer = layer;
    return layer;
}

void hw_usd_fail_in_layer(hw_task *task, hw_status status, const char *path) {
    bool is_nameless = status == HW_ERROR_LIMIT && *hw_failure(task) != '/';
    hw_set_subject(task, is_nameless ? path : NULL);
    hw_fail(task, status, "%s", hw_failure(task));
}

typedef struct request {
    hw_usd_library *library;
    const char *path;
    const hw_usd_layer *layer;
} request;

static void read_if_there(hw_task *task, void *user) {
    (void)task;
    request *r = user;
    if (*r->path == '/' && hw_usd_locate(&r->library->resolver, r->path)) {
        r->layer = read_layer(r->library, r->path);
    }
}

static const hw_usd_layer *open_layer(hw_usd_library *library, const hw_usd_layer *from,
                                      const char *path) {
    hw_arena *arena = library->names.arena;
    bool is_new;
    const hw_map_value *known = hw_map_insert(arena, &library->layers, (uintptr_t)path, &is_new);
    if (!is_new) {
        return known->pointer;
    }
    hw_task *task = task_of(library);
    request r = {library, path};
    const char *subject = hw_set_subject(task, NULL);
    hw_status status = hw_attempt(task, read_if_there, &r);
    hw_set_subject(task, subject);
    if (status == HW_ERROR_LIMIT) {
        hw_usd_fail_in_layer(task, status, path);
    }
    if (r.layer) {
        return r.layer;
    }
    const char *name = hw_format(arena, "@%s@ (named in %s)", path, from->path);
    if (status != HW_OK) {
        hw_warn(task, "cannot read the layer %s: %s", name, hw_failure(task));
    } else {
        hw_warn(task, "cannot find the layer %s%s", name,
                *path == '/' ? "" : "; point asset_map at a local copy");
    }
    // A model is whole without the materials of a MaterialX file.
    if (!is_materialx(path)) {
        HW_PUSH(arena, &library->missing, name);
    }
    return NULL;
}

const char *hw_usd_anchor(hw_usd_library *library, const hw_usd_member *from, const char *asset) {
    hw_arena *arena = library->names.arena;
    const void *key[] = {from->layer,
                         hw_usd_is_expression(asset) ? from->stack->variables_source : NULL, asset};
    const hw_map_value *known = hw_string_map_find(&library->anchored, key, sizeof key);
    if (known) {
        return known->pointer;
    }
    hw_usd_resolver resolver =
        hw_usd_extend_resolver(hw_scratch_begin(task_of(library)), &library->resolver);
    const char *path =
        hw_usd_evaluate(resolver.arena, asset, from->stack->variables, from->layer->path);
    path = path && *path ? hw_usd_token(&library->names,
                                        hw_usd_resolve(&resolver, from->layer->path, path).path)
                         : NULL;
    hw_scratch_end(resolver.arena);
    hw_string_map_insert(arena, &library->anchored, key, sizeof key, NULL)->pointer = (void *)path;
    return path;
}

static hw_usd_reader layer_reader(hw_usd_library *library, const hw_usd_layer *layer) {
    return (hw_usd_reader){library->names.arena, &library->names, layer->root};
}

static double rate_of(hw_usd_library *library, const hw_usd_layer *layer) {
    hw_usd_reader reader = layer_reader(library, layer);
    hw_usd_value rate = hw_usd_read_metadata(&reader, HW_USD_KEY_TIME_CODES_PER_SECOND);
    rate = rate.type ? rate : hw_usd_read_metadata(&reader, HW_USD_KEY_FRAMES_PER_SECOND);
    double number = hw_usd_is_numeric(rate) && rate.count ? hw_usd_number_at(rate, 0) : 0;
    return isnormal(number) && number > 0 ? number : DEFAULT_RATE;
}

hw_usd_offset hw_usd_checked_offset(const hw_usd_library *library, const hw_usd_member *from,
                                    hw_usd_offset offset) {
    if (isfinite(offset.shift) && isnormal(offset.scale) && offset.scale > 0) {
        return offset;
    }
    hw_warn(task_of(library),
            "%s: the layer offset (offset = %g, scale = %g) is not valid, and is ignored",
            from->layer->path, offset.shift, offset.scale);
    return HW_USD_NO_OFFSET;
}

// The layers that lead to a sublayer, innermost first.
typedef struct lineage {
    const hw_usd_layer *layer;
    const struct lineage *parent;
    size_t depth;
} lineage;

static bool descends_from(const lineage *line, const hw_usd_layer *layer) {
    return line && (line->layer == layer || descends_from(line->parent, layer));
}

static void add_member(hw_usd_library *library, hw_usd_stack *stack, hw_usd_member member,
                       const lineage *parent) {
    lineage line = {member.layer, parent, parent ? parent->depth + 1 : 1};
    HW_CHECK_LIMIT(task_of(library), max_nesting, line.depth, "levels of sublayers");
    double uses = (double)++library->member_count - ORDINARY_USES * (double)library->files.count;
    HW_CHECK_LIMIT(task_of(library), max_prims, PRIMS_PER_USE * uses,
                   "prims' worth of repeated layers");
    HW_PUSH(library->names.arena, &stack->members, member);
    hw_usd_reader reader = layer_reader(library, member.layer);
    reader.out = hw_scratch_begin(task_of(library));
    hw_usd_fields fields = reader.spec->fields;
    hw_usd_list names =
        hw_usd_read_list_op(&reader, fields, HW_USD_KEY_SUBLAYERS).edits[HW_USD_EXPLICIT];
    hw_usd_list offsets =
        hw_usd_read_list_op(&reader, fields, HW_USD_KEY_SUBLAYER_OFFSETS).edits[HW_USD_EXPLICIT];
    for (size_t i = 0; i < names.count; i++) {
        const char *asset = names.items[i].text;
        const char *path = asset ? hw_usd_anchor(library, &member, asset) : NULL;
        const hw_usd_layer *layer = path ? open_layer(library, member.layer, path) : NULL;
        if (layer && descends_from(&line, layer)) {
            hw_warn(task_of(library), "%s: the sublayer @%s@ makes a cycle, and is ignored",
                    member.layer->path, asset);
        } else if (layer) {
            hw_usd_member sublayer = {layer, stack, .rate = rate_of(library, layer)};
            hw_usd_offset offset = hw_usd_checked_offset(
                library, &member, (i < offsets.count ? offsets : names).items[i].offset);
            offset.scale = offset.scale * member.rate / sublayer.rate;
            sublayer.offset = hw_usd_chain_offsets(member.offset, offset);
            add_member(library, stack, sublayer, &line);
        }
    }
    hw_scratch_end(reader.out);
}

// The variables of the stack that refers to this one override its own.
static void inherit_variables(hw_usd_library *library, hw_usd_stack *stack,
                              const hw_usd_layer *layer, const hw_usd_stack *source) {
    hw_usd_reader reader = layer_reader(library, layer);
    hw_usd_value own = hw_usd_read_metadata(&reader, HW_USD_KEY_VARIABLES);
    hw_usd_value inherited = source ? source->variables : (hw_usd_value){0};
    stack->variables =
        hw_usd_is_dictionary(own) ? hw_usd_merge(reader.out, inherited, own) : inherited;
    stack->variables_source = stack->variables.count > inherited.count ? stack : source;
}

static const hw_usd_stack *make_stack(hw_usd_library *library, const hw_usd_layer *layer,
                                      const hw_usd_stack *variables_source) {
    hw_usd_stack *stack = HW_NEW(library->names.arena, hw_usd_stack);
    inherit_variables(library, stack, layer, variables_source);
    add_member(library, stack,
               (hw_usd_member){layer, stack, HW_USD_NO_OFFSET, rate_of(library, layer)}, NULL);
    hw_usd_gather_relocates(library, stack);
    hw_usd_reader reader = layer_reader(library, layer);
    const char *name = hw_usd_string_of(hw_usd_read_metadata(&reader, HW_USD_KEY_DEFAULT_PRIM));
    const char *property = NULL;
    hw_usd_path *path =
        name ? hw_usd_parse_path(reader.names, name, strlen(name), reader.names->root, &property)
             : NULL;
    stack->default_prim =
        path && path->parent && !property && !hw_usd_has_variants(path) ? path : NULL;
    return stack;
}

void hw_usd_begin_library(hw_usd_library *library, hw_arena *arena, const char *root_layer,
                          hw_string_list asset_map) {
    *library = (hw_usd_library){hw_usd_make_names(arena)};
    library->keys = hw_usd_intern_keys(&library->names);
    library->resolver = hw_usd_make_resolver(arena, root_layer, asset_map);
}

const hw_usd_layer *hw_usd_open_root_layer(hw_usd_library *library) {
    const char *path = library->resolver.root_layer;
    const char *found = hw_usd_locate(&library->resolver, path);
    return read_layer(library, hw_usd_token(&library->names, found ? found : path));
}

// As in OpenUSD, this is not the stack that a reference to the same file gets.
const hw_usd_stack *hw_usd_open_root_stack(hw_usd_library *library) {
    return make_stack(library, hw_usd_open_root_layer(library), NULL);
}

const hw_usd_stack *hw_usd_open_stack(hw_usd_library *library, const hw_usd_member *from,
                                      const char *path) {
    const hw_usd_layer *layer = open_layer(library, from->layer, path);
    const void *key[] = {layer, from->stack->variables_source};
    const hw_map_value *known = hw_string_map_find(&library->stacks, key, sizeof key);
    if (known || !layer) {
        return known ? known->pointer : NULL;
    }
    const hw_usd_stack *stack = make_stack(library, layer, from->stack->variables_source);
    hw_string_map_insert(library->names.arena, &library->stacks, key, sizeof key, NULL)->pointer =
        (void *)stack;
    return stack;
}
