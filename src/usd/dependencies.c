// The other layers that one layer names.
#include "options/table.h"
#include "usd/compose/stack.h"
#include "usd/expression.h"

typedef struct finder {
    hw_usd_library library;
    hw_usd_reader reader;
    hw_usd_value variables;
    hw_arena *out;
    hw_map seen; // Specs, and the tokens of asset paths.
    hw_string_map found;
    HW_ARRAY(const char *) files;
} finder;

static bool is_new(finder *f, const void *thing) {
    bool added;
    hw_map_insert(f->reader.out, &f->seen, (uintptr_t)thing, &added);
    return added;
}

static void add_asset(finder *f, const char *text) {
    const char *layer = f->reader.spec->layer->path;
    text =
        text && is_new(f, text) ? hw_usd_evaluate(f->reader.out, text, f->variables, layer) : NULL;
    hw_usd_asset asset =
        text && *text ? hw_usd_resolve(&f->library.resolver, layer, text) : (hw_usd_asset){0};
    bool added = false;
    if (asset.found) {
        hw_string_map_insert(f->reader.out, &f->found, asset.path, strlen(asset.path), &added);
    }
    if (added) {
        HW_PUSH(f->out, &f->files, hw_string_copy(f->out, asset.path));
    }
}

static void add_clips(finder *f, hw_usd_value value) {
    for (size_t i = 0; value.type && i < value.count; i++) {
        if (value.type->scalar == HW_USD_DICTIONARY) {
            add_clips(f, ((const hw_usd_entry *)value.data)[i].value);
        } else if (value.type->scalar == HW_USD_ASSET) {
            add_asset(f, ((const char *const *)value.data)[i]);
        }
    }
}

static void visit(finder *f, const hw_usd_spec *spec) {
    static const hw_usd_key ARC_KEYS[] = {HW_USD_KEY_SUBLAYERS, HW_USD_KEY_REFERENCES,
                                          HW_USD_KEY_PAYLOAD};
    f->reader.spec = spec;
    for (size_t k = 0; k < HW_COUNT_OF(ARC_KEYS); k++) {
        hw_usd_list_op op = hw_usd_read_list_op(&f->reader, spec->fields, ARC_KEYS[k]);
        hw_usd_list list = hw_usd_apply_list_op(f->reader.out, (hw_usd_list){0}, &op);
        for (size_t i = 0; i < list.count; i++) {
            add_asset(f, list.items[i].text);
        }
    }
    add_clips(f, hw_usd_read_metadata(&f->reader, HW_USD_KEY_CLIPS));
    for (size_t i = 0; i < spec->child_count; i++) {
        const hw_usd_spec *child = hw_usd_find_spec(
            spec->layer, hw_usd_append(f->reader.names, spec->path, spec->children[i], NULL));
        // A damaged crate may list a child twice, at every level.
        if (child && is_new(f, child)) {
            visit(f, child);
        }
    }
}

hw_status hw_usd_list_layers(hw_context *context, const char *path, const hw_options *options,
                             hw_string_list **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_arena *scratch = hw_scratch_begin(task);
        finder f = {.out = hw_scratch_begin(task)};
        hw_usd_begin_library(&f.library, scratch, path,
                             hw_checked_options(task, options).stage.asset_map);
        const hw_usd_layer *layer = hw_usd_open_root_layer(&f.library);
        f.reader = (hw_usd_reader){scratch, &f.library.names, layer->root};
        f.variables = hw_usd_read_metadata(&f.reader, HW_USD_KEY_VARIABLES);
        visit(&f, layer->root);
        for (size_t i = 0; i < layer->variants.count; i++) {
            visit(&f, hw_usd_find_spec(layer, layer->variants.items[i]));
        }
        hw_string_list files = {f.files.items, f.files.count};
        *result = hw_publish(f.out, &files, sizeof files);
    }
    return hw_call_end(task);
}
