// The structure of a crate file: its tokens, strings, fields, paths and specs.
#include "usd/crate/cursor.h"

enum {
    OLDEST_VERSION = 4,
    NEWEST_VERSION = 16,
    MAGIC_SIZE = 8,
    VERSION_SIZE = 8,
    SECTION_NAME_SIZE = 16,
    SECTION_ENTRY_SIZE = 32,
    MAX_FIELDS_IN_SPEC = 4096,
    MAX_TARGET_PATH_SIZE = 4096,
};

enum { SPEC_ATTRIBUTE = 1, SPEC_PRIM = 6, SPEC_ROOT = 7, SPEC_RELATIONSHIP = 8, SPEC_VARIANT = 10 };

// In the path tree a positive jump is to a sibling, and says that a child follows too.
enum { JUMP_SIBLING_ONLY = 0, JUMP_CHILD_ONLY = -1 };

typedef struct loader {
    hw_usd_cursor cursor; // Its arena is scratch.
    hw_usd_layer *layer;
    hw_usd_crate *crate;
    hw_usd_names *names;
    size_t contents; // Where the table of contents is.
    // All field sets in a row, each ending with a field that has no key.
    hw_usd_field *field_sets;
    size_t field_set_size;
    size_t child_total;
} loader;

bool hw_usd_is_crate(hw_bytes bytes) {
    return bytes.size >= MAGIC_SIZE && memcmp(bytes.data, "PXR-USDC", MAGIC_SIZE) == 0;
}

static void read_header(loader *l) {
    l->cursor.position = MAGIC_SIZE;
    const uint8_t *version = hw_usd_take(&l->cursor, VERSION_SIZE, 1);
    if (version[0] != 0 || version[1] < OLDEST_VERSION || version[1] > NEWEST_VERSION) {
        hw_fail(hw_arena_task(l->cursor.arena), HW_ERROR_UNSUPPORTED,
                "%s: crate version %d.%d.%d is not read, only 0.%d to 0.%d; convert it with usdcat",
                l->layer->path, version[0], version[1], version[2], OLDEST_VERSION, NEWEST_VERSION);
    }
    l->crate->version = version[1];
    l->contents = hw_usd_take_u64(&l->cursor);
}

// Moves to a section, and takes the count that each starts with.
static uint64_t enter_section(loader *l, const char *name) {
    hw_usd_cursor *cursor = &l->cursor;
    hw_check_cancel(hw_arena_task(cursor->arena));
    cursor->position = l->contents;
    for (size_t left = hw_usd_take_count(cursor, SECTION_ENTRY_SIZE); left; left--) {
        const char *found = hw_usd_take(cursor, SECTION_NAME_SIZE, 1);
        uint64_t start = hw_usd_take_u64(cursor);
        hw_usd_take_u64(cursor);
        if (strncmp(found, name, SECTION_NAME_SIZE) == 0) {
            cursor->position = start;
            return hw_usd_take_u64(cursor);
        }
    }
    hw_usd_damaged(cursor, hw_format(cursor->arena, "the %s section is missing", name));
}

static void read_tokens(loader *l) {
    uint64_t count = enter_section(l, "TOKENS");
    uint64_t size = hw_usd_take_u64(&l->cursor);
    const char *next = hw_usd_take_compressed(&l->cursor, size, 1), *end = next + size;
    const char **tokens = HW_ALLOC(l->names->arena, const char *, hw_min_size(count, size));
    for (size_t i = 0; i < count; i++) {
        const char *stop = memchr(next, '\0', (size_t)(end - next));
        if (!stop) {
            hw_usd_damaged(&l->cursor, "tokens are missing");
        }
        tokens[i] = hw_usd_intern(l->names, next, (size_t)(stop - next));
        next = stop + 1;
    }
    l->crate->tokens = tokens;
    l->crate->token_count = count;
}

static void read_strings(loader *l) {
    uint64_t count = enter_section(l, "STRINGS");
    hw_usd_cursor indices = l->cursor;
    hw_usd_take(&l->cursor, count, sizeof(uint32_t));
    l->crate->strings = HW_ALLOC(l->names->arena, const char *, count);
    l->crate->string_count = count;
    for (size_t i = 0; i < count; i++) {
        l->crate->strings[i] = hw_usd_crate_token(&indices, hw_usd_take_u32(&indices));
    }
}

static void read_field_sets(loader *l) {
    hw_usd_cursor *cursor = &l->cursor;
    uint64_t field_count = enter_section(l, "FIELDS");
    const uint32_t *keys = hw_usd_take_integers(cursor, field_count, 4);
    const uint64_t *handles = hw_usd_take_compressed(cursor, field_count, 8);
    size_t size = enter_section(l, "FIELDSETS");
    const uint32_t *members = hw_usd_take_integers(cursor, size, 4);
    l->field_sets = HW_ALLOC_ZERO(l->names->arena, hw_usd_field, size + 1);
    l->field_set_size = size;
    for (size_t i = 0; i < size; i++) {
        if (members[i] != UINT32_MAX) {
            size_t field = hw_usd_checked_index(cursor, members[i], field_count);
            l->field_sets[i] =
                (hw_usd_field){hw_usd_crate_token(cursor, keys[field]), handles[field]};
        }
    }
}

// A negative element is a property. Any other is a prim, "{set=choice}" or "[/target]".
static hw_usd_crate_path extend_path(loader *l, hw_usd_crate_path parent, int32_t element) {
    const char *name = hw_usd_crate_token(&l->cursor, element < 0 ? 0U - element : 0U + element);
    if (parent.property) {
        const char *longer =
            hw_format(l->cursor.arena, "%s%s%s", parent.property, element < 0 ? "." : "", name);
        hw_usd_checked_index(&l->cursor, strlen(longer), MAX_TARGET_PATH_SIZE);
        return (hw_usd_crate_path){parent.prim, hw_usd_token(l->names, longer)};
    }
    if (element < 0) {
        return (hw_usd_crate_path){parent.prim, name};
    }
    hw_usd_crate_path path = {0};
    if (hw_usd_is_name(name, "")) {
        path.prim = hw_usd_append(l->names, parent.prim, name, NULL);
    } else {
        path.prim = hw_usd_parse_path(l->names, name, strlen(name), parent.prim, &path.property);
    }
    return path;
}

// The paths are a tree in depth-first order, so each one's parent is known before it is reached.
static void read_paths(loader *l) {
    hw_usd_cursor *cursor = &l->cursor;
    uint64_t path_count = enter_section(l, "PATHS");
    uint64_t count = hw_usd_take_u64(cursor);
    const uint32_t *places = hw_usd_take_integers(cursor, count, 4);
    const int32_t *elements = hw_usd_take_integers(cursor, count, 4);
    const int32_t *jumps = hw_usd_take_integers(cursor, count, 4);
    // Beyond those of the tree there is little but the empty path.
    hw_usd_checked_index(cursor, path_count, count + l->layer->bytes.size);
    hw_usd_crate_path *paths = HW_ALLOC_ZERO(l->names->arena, hw_usd_crate_path, path_count);
    uint32_t *parents = HW_ALLOC_ZERO(cursor->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        size_t place = hw_usd_checked_index(cursor, places[i], path_count);
        paths[place] = i ? extend_path(l, paths[places[parents[i]]], elements[i])
                         : (hw_usd_crate_path){l->names->root};
        if (jumps[i] >= JUMP_CHILD_ONLY) {
            parents[hw_usd_checked_index(cursor, i + 1, count)] =
                jumps[i] == JUMP_SIBLING_ONLY ? parents[i] : (uint32_t)i;
        }
        if (jumps[i] > JUMP_SIBLING_ONLY) {
            parents[hw_usd_checked_index(cursor, i + (size_t)jumps[i], count)] = parents[i];
        }
    }
    l->crate->paths = paths;
    l->crate->path_count = path_count;
}

static hw_usd_fields field_set(const loader *l, uint32_t index) {
    const hw_usd_field *items =
        l->field_sets + hw_usd_checked_index(&l->cursor, index, l->field_set_size);
    size_t count = 0;
    while (items[count].key) {
        count = hw_usd_checked_index(&l->cursor, count + 1, MAX_FIELDS_IN_SPEC);
    }
    return hw_usd_make_fields(l->layer, items, count);
}

// The payload of a field, which for small values is the value. Zero if it is missing.
static uint64_t payload_of(const loader *l, hw_usd_fields fields, hw_usd_key key) {
    return hw_usd_has_key(fields, key)
               ? hw_usd_crate_payload(hw_usd_find_field(fields, l->layer->keys[key])->handle)
               : 0;
}

static const char *type_name_of(const loader *l, hw_usd_fields fields) {
    return hw_usd_has_key(fields, HW_USD_KEY_TYPE_NAME)
               ? hw_usd_crate_token(&l->cursor,
                                    (uint32_t)payload_of(l, fields, HW_USD_KEY_TYPE_NAME))
               : "";
}

static void read_children(loader *l, hw_usd_spec *spec) {
    hw_usd_cursor cursor = l->cursor;
    cursor.position = payload_of(l, spec->fields, HW_USD_KEY_PRIM_CHILDREN);
    size_t count = cursor.position ? hw_usd_take_count(&cursor, sizeof(uint32_t)) : 0;
    // Specs may share one list, but each child has a path of its own.
    l->child_total = hw_usd_checked_index(&cursor, l->child_total + count, l->crate->path_count);
    spec->children = HW_ALLOC(l->names->arena, const char *, count);
    spec->child_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        spec->children[i] = hw_usd_crate_token(&cursor, hw_usd_take_u32(&cursor));
        if (!hw_usd_is_name(spec->children[i], "")) {
            hw_usd_damaged(&cursor, "a prim's name is not valid");
        }
    }
}

static void add_prim(loader *l, hw_usd_path *path, hw_usd_fields fields) {
    hw_usd_spec *spec = hw_usd_add_spec(l->names->arena, l->layer, path);
    if (!spec) {
        hw_usd_damaged(&l->cursor, "a prim is given twice");
    }
    spec->fields = fields;
    const char *type_name = type_name_of(l, fields);
    spec->type_name = *type_name ? type_name : NULL;
    if (hw_usd_has_key(fields, HW_USD_KEY_SPECIFIER)) {
        spec->specifier = hw_usd_checked_index(
            &l->cursor, payload_of(l, fields, HW_USD_KEY_SPECIFIER), HW_USD_CLASS + 1);
    }
    read_children(l, spec);
}

typedef struct spec_table {
    const uint32_t *paths, *field_sets, *types;
    size_t count;
} spec_table;

// The prim of a row that is a property, or NULL.
static hw_usd_spec *owner_of(const loader *l, const spec_table *table, size_t row) {
    hw_usd_crate_path path = l->crate->paths[table->paths[row]];
    bool is_property =
        table->types[row] == SPEC_ATTRIBUTE || table->types[row] == SPEC_RELATIONSHIP;
    return is_property && path.prim && path.property && !strchr(path.property, '[')
               ? (hw_usd_spec *)hw_usd_find_spec(l->layer, path.prim)
               : NULL;
}

// Rows come in any order, so each prim's properties are counted first.
static void add_properties(loader *l, const spec_table *table) {
    hw_usd_spec **owners = HW_ALLOC(l->cursor.arena, hw_usd_spec *, table->count);
    for (size_t row = 0; row < table->count; row++) {
        owners[row] = owner_of(l, table, row);
        if (owners[row]) {
            owners[row]->property_count++;
        }
    }
    for (size_t row = 0; row < table->count; row++) {
        hw_usd_spec *owner = owners[row];
        if (!owner) {
            continue;
        }
        owners[row] = owner->properties ? NULL : owner;
        if (!owner->properties) {
            owner->properties =
                HW_ALLOC(l->names->arena, hw_usd_property_spec, owner->property_count);
            owner->property_count = 0;
        }
        hw_usd_fields fields = field_set(l, table->field_sets[row]);
        owner->properties[owner->property_count++] = (hw_usd_property_spec){
            l->crate->paths[table->paths[row]].property,
            type_name_of(l, fields),
            fields,
            .is_relationship = table->types[row] == SPEC_RELATIONSHIP,
            .is_custom = payload_of(l, fields, HW_USD_KEY_CUSTOM),
            .is_uniform = payload_of(l, fields, HW_USD_KEY_VARIABILITY),
        };
    }
    for (size_t row = 0; row < table->count; row++) {
        if (owners[row]) {
            hw_usd_sort_properties(owners[row]->properties, owners[row]->property_count);
        }
    }
}

static void read_specs(loader *l) {
    spec_table table = {.count = enter_section(l, "SPECS")};
    table.paths = hw_usd_take_integers(&l->cursor, table.count, 4);
    table.field_sets = hw_usd_take_integers(&l->cursor, table.count, 4);
    table.types = hw_usd_take_integers(&l->cursor, table.count, 4);
    for (size_t row = 0; row < table.count; row++) {
        hw_usd_crate_path path =
            l->crate
                ->paths[hw_usd_checked_index(&l->cursor, table.paths[row], l->crate->path_count)];
        uint32_t type = table.types[row];
        if ((type == SPEC_PRIM || type == SPEC_ROOT || type == SPEC_VARIANT) && path.prim &&
            !path.property) {
            add_prim(l, path.prim, field_set(l, table.field_sets[row]));
        }
    }
    add_properties(l, &table);
}

void hw_usd_read_crate(hw_usd_names *names, hw_usd_layer *layer) {
    static void (*const STEPS[])(loader * l) = {read_header,     read_tokens, read_strings,
                                                read_field_sets, read_paths,  read_specs};
    loader l = {{layer}, layer, HW_NEW(names->arena, hw_usd_crate), names};
    layer->crate = l.crate;
    layer->format = &hw_usd_crate_format;
    for (size_t i = 0; i < HW_COUNT_OF(STEPS); i++) {
        l.cursor.arena = hw_scratch_begin(hw_arena_task(names->arena));
        STEPS[i](&l);
        hw_scratch_end(l.cursor.arena);
    }
    hw_usd_add_spec(names->arena, layer, names->root);
    layer->root = hw_usd_find_spec(layer, names->root);
}
