// The statements of a text layer: prims, variants, properties and metadata. Values are only passed
// over here.
#include "usd/text/scanner.h"

enum { PRIMS_BETWEEN_CANCEL_CHECKS = 4096 };

// One line about a property, with its fields' place on the parser's stack.
typedef struct statement {
    hw_usd_property_spec property;
    size_t first_field;
} statement;

// The three stacks hold what the prims that are open have gathered so far.
typedef struct parser {
    hw_usd_scanner scanner;
    hw_usd_layer *layer;
    hw_arena *out;
    HW_ARRAY(hw_usd_field) fields;
    HW_ARRAY(statement) statements;
    HW_ARRAY(const char *) children;
    HW_ARRAY(hw_usd_property_spec) sorted;
    size_t prim_count;
} parser;

// Metadata that text and crate spell differently.
static const struct {
    const char *text, *crate;
} RENAMED_KEYS[] = {
    {"inherits", "inheritPaths"},     {"variantSets", "variantSetNames"},
    {"variants", "variantSelection"}, {"relocates", "layerRelocates"},
    {"doc", "documentation"},
};

// Records a field whose value starts here, and passes the value.
static void add_field(parser *p, const char *key, hw_usd_edit edit) {
    uint64_t offset = (uint64_t)(p->scanner.at - p->layer->bytes.data);
    HW_PUSH(p->scanner.arena, &p->fields,
            (hw_usd_field){key, offset | (uint64_t)edit << HW_USD_EDIT_SHIFT});
    hw_usd_skip_value(&p->scanner);
}

static hw_usd_edit parse_edit(hw_usd_scanner *scanner) {
    return hw_usd_accept_word(scanner, "prepend")   ? HW_USD_PREPEND
           : hw_usd_accept_word(scanner, "append")  ? HW_USD_APPEND
           : hw_usd_accept_word(scanner, "add")     ? HW_USD_ADD
           : hw_usd_accept_word(scanner, "delete")  ? HW_USD_DELETE
           : hw_usd_accept_word(scanner, "reorder") ? HW_USD_REORDER
                                                    : HW_USD_EXPLICIT;
}

static void parse_metadata_entry(parser *p) {
    hw_usd_scanner *scanner = &p->scanner;
    if (hw_usd_at_string(scanner)) {
        add_field(p, hw_usd_token(scanner->names, "comment"), HW_USD_EXPLICIT);
        return;
    }
    hw_usd_edit edit = parse_edit(scanner);
    const char *key = hw_usd_scan_name(scanner, ":", "metadata or ')'");
    for (size_t i = 0; i < HW_COUNT_OF(RENAMED_KEYS); i++) {
        if (key[0] == RENAMED_KEYS[i].text[0] && hw_equal(key, RENAMED_KEYS[i].text)) {
            key = hw_usd_token(scanner->names, RENAMED_KEYS[i].crate);
        }
    }
    hw_usd_expect(scanner, '=');
    const char *start = scanner->at;
    if (hw_equal(key, "symmetryFunction")) {
        // Its value may be left out, which only the end of the line shows.
        const char *before = start - 1;
        while (*before == ' ' || *before == '\t') {
            before--;
        }
        if (*before != '=' || !hw_usd_is_name_byte(*start)) {
            return;
        }
    }
    add_field(p, key, edit);
    // A lone reference goes on with a prim path and an offset.
    if (*start == '@' && *scanner->at == '<') {
        hw_usd_skip_value(scanner);
    }
    if ((*start == '@' || *start == '<') && *scanner->at == '(') {
        hw_usd_skip_value(scanner);
    }
}

static void parse_metadata(parser *p) {
    if (hw_usd_accept(&p->scanner, '(')) {
        while (!hw_usd_accept(&p->scanner, ')')) {
            parse_metadata_entry(p);
            hw_usd_accept(&p->scanner, ';');
        }
    }
}

// Reads any ".connect" or the like, and returns the key that a value would have.
static hw_usd_key parse_suffix(hw_usd_scanner *scanner, bool is_relationship) {
    if (!hw_usd_accept(scanner, '.')) {
        return is_relationship ? HW_USD_KEY_TARGETS : HW_USD_KEY_DEFAULT;
    }
    if (hw_usd_accept_word(scanner, "timeSamples")) {
        return HW_USD_KEY_TIME_SAMPLES;
    }
    if (is_relationship && hw_usd_accept_word(scanner, "default")) {
        return HW_USD_KEY_DEFAULT;
    }
    if (hw_usd_accept_word(scanner, "connect")) {
        return HW_USD_KEY_CONNECTIONS;
    }
    if (!hw_usd_accept_word(scanner, "spline")) {
        hw_usd_expected(scanner, "connect, timeSamples or spline");
    }
    return HW_USD_KEY_SPLINE;
}

static void parse_property(parser *p, hw_usd_edit edit) {
    hw_usd_scanner *scanner = &p->scanner;
    const char *start = scanner->at;
    statement line = {.first_field = p->fields.count};
    hw_usd_property_spec *property = &line.property;
    property->is_custom = hw_usd_accept_word(scanner, "custom");
    property->is_uniform =
        !hw_usd_accept_word(scanner, "varying") &&
        (hw_usd_accept_word(scanner, "uniform") || hw_usd_accept_word(scanner, "config"));
    property->is_relationship = hw_usd_accept_word(scanner, "rel");
    if (!hw_usd_is_name_byte(*start)) {
        hw_usd_expected(scanner, "a prim, a property or '}'");
    }
    property->type_name = property->is_relationship ? "" : hw_usd_scan_type_name(scanner);
    property->name = hw_usd_scan_name(scanner, ":", "the name of a property");
    hw_usd_key key = parse_suffix(scanner, property->is_relationship);
    if (edit != HW_USD_EXPLICIT && key != HW_USD_KEY_TARGETS && key != HW_USD_KEY_CONNECTIONS) {
        hw_usd_fail_at(scanner, start, "only relationships and connections take list edits");
    }
    if (hw_usd_accept(scanner, '=')) {
        add_field(p, p->layer->keys[key], edit);
    }
    parse_metadata(p);
    property->fields.count = (uint32_t)(p->fields.count - line.first_field);
    HW_PUSH(scanner->arena, &p->statements, line);
}

// The tops of the three stacks when a spec began.
typedef struct marks {
    size_t field, statement, child;
} marks;

// Makes one property of the statements that share its name. They are sorted in `p->sorted`.
static void merge_statements(parser *p, hw_usd_spec *spec, hw_usd_field *fields) {
    hw_usd_property_spec *sorted = p->sorted.items;
    size_t count = 0;
    for (size_t i = 0; i < p->sorted.count; count++) {
        hw_usd_property_spec merged = sorted[i];
        hw_usd_field *first = fields;
        for (; i < p->sorted.count && sorted[i].name == merged.name; i++) {
            if (!hw_equal(sorted[i].type_name, merged.type_name)) {
                hw_usd_fail_at(&p->scanner, p->scanner.at - 1,
                               hw_format(p->out, "%s.%s is declared with two types",
                                         hw_usd_path_text(p->out, spec->path), merged.name));
            }
            merged.is_custom |= sorted[i].is_custom;
            fields =
                mempcpy(fields, sorted[i].fields.items, sorted[i].fields.count * sizeof *fields);
        }
        merged.fields = hw_usd_make_fields(p->layer, first, (size_t)(fields - first));
        sorted[count] = merged;
    }
    spec->properties = HW_COPY(p->out, hw_usd_property_spec, sorted, count);
    spec->property_count = (uint32_t)count;
}

// Moves what has gathered since `from` off the stacks, into the spec.
static void finish_spec(parser *p, hw_usd_spec *spec, marks from) {
    hw_usd_field *fields = HW_ALLOC(p->out, hw_usd_field, p->fields.count - from.field);
    size_t own_count = 0, next = from.field;
    p->sorted.count = 0;
    for (size_t i = from.statement; i <= p->statements.count; i++) {
        // The fields between those of statements are the spec's own.
        statement *line = i < p->statements.count ? &p->statements.items[i] : NULL;
        while (next < (line ? line->first_field : p->fields.count)) {
            fields[own_count++] = p->fields.items[next++];
        }
        if (line) {
            line->property.fields.items = p->fields.items + next;
            next += line->property.fields.count;
            HW_PUSH(p->scanner.arena, &p->sorted, line->property);
        }
    }
    spec->fields = hw_usd_make_fields(p->layer, fields, own_count);
    hw_usd_sort_properties(p->sorted.items, p->sorted.count);
    merge_statements(p, spec, fields + own_count);
    spec->child_count = (uint32_t)(p->children.count - from.child);
    spec->children =
        HW_COPY(p->out, const char *, p->children.items + from.child, spec->child_count);
    p->fields.count = from.field;
    p->statements.count = from.statement;
    p->children.count = from.child;
}

static void parse_statement(parser *p, hw_usd_path *path);

// Reads the metadata and the body of a prim or a variant, whose name is at `start`.
static hw_usd_spec *parse_spec(parser *p, hw_usd_path *path, const char *start) {
    hw_usd_spec *spec = hw_usd_add_spec(p->out, p->layer, path);
    if (!spec) {
        hw_usd_fail_at(&p->scanner, start,
                       hw_format(p->out, "%s is given twice", hw_usd_path_text(p->out, path)));
    }
    if (++p->prim_count % PRIMS_BETWEEN_CANCEL_CHECKS == 0) {
        hw_check_cancel(hw_arena_task(p->out));
    }
    marks from = {p->fields.count, p->statements.count, p->children.count};
    parse_metadata(p);
    hw_usd_descend(&p->scanner);
    hw_usd_expect(&p->scanner, '{');
    while (!hw_usd_accept(&p->scanner, '}')) {
        parse_statement(p, path);
    }
    p->scanner.depth--;
    finish_spec(p, spec, from);
    return spec;
}

static bool parse_prim(parser *p, hw_usd_path *parent) {
    hw_usd_scanner *scanner = &p->scanner;
    hw_usd_specifier specifier = HW_USD_DEF;
    if (hw_usd_accept_word(scanner, "over")) {
        specifier = HW_USD_OVER;
    } else if (hw_usd_accept_word(scanner, "class")) {
        specifier = HW_USD_CLASS;
    } else if (!hw_usd_accept_word(scanner, "def")) {
        return false;
    }
    const char *type_name = hw_usd_at_string(scanner)
                                ? NULL
                                : hw_usd_scan_name(scanner, ".", "a type or a quoted name");
    const char *start = scanner->at, *name = hw_usd_scan_string(scanner);
    if (!hw_usd_is_name(name, "")) {
        hw_usd_fail_at(scanner, start, hw_format(p->out, "'%s' is not a valid prim name", name));
    }
    HW_PUSH(scanner->arena, &p->children, name);
    hw_usd_spec *spec = parse_spec(p, hw_usd_append(scanner->names, parent, name, NULL), start);
    spec->specifier = specifier;
    spec->type_name = type_name;
    return true;
}

static void parse_variant_set(parser *p, hw_usd_path *path) {
    hw_usd_scanner *scanner = &p->scanner;
    const char *set = hw_usd_scan_string(scanner);
    hw_usd_expect(scanner, '=');
    hw_usd_expect(scanner, '{');
    while (!hw_usd_accept(scanner, '}')) {
        const char *start = scanner->at, *choice = hw_usd_scan_string(scanner);
        parse_spec(p, hw_usd_append(scanner->names, path, set, choice), start);
    }
}

static void parse_order(parser *p, const char *key) {
    hw_usd_expect(&p->scanner, '=');
    add_field(p, hw_usd_token(p->scanner.names, key), HW_USD_EXPLICIT);
}

static void parse_statement(parser *p, hw_usd_path *path) {
    hw_usd_scanner *scanner = &p->scanner;
    if (hw_usd_accept_word(scanner, "variantSet")) {
        parse_variant_set(p, path);
    } else if (!parse_prim(p, path)) {
        hw_usd_edit edit = parse_edit(scanner);
        if (edit == HW_USD_REORDER && hw_usd_accept_word(scanner, "nameChildren")) {
            parse_order(p, "primOrder");
        } else if (edit == HW_USD_REORDER && hw_usd_accept_word(scanner, "properties")) {
            parse_order(p, "propertyOrder");
        } else {
            parse_property(p, edit);
        }
    }
    hw_usd_accept(scanner, ';');
}

static void check_header(const hw_usd_scanner *scanner) {
    if (!hw_starts_with(scanner->at, "#usda")) {
        hw_usd_fail_at(scanner, scanner->at,
                       "this is not a USD layer: it starts with neither '#usda' nor 'PXR-USDC'");
    }
}

void hw_usd_read_text(hw_usd_names *names, hw_usd_layer *layer) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(names->arena));
    parser p = {{layer, scratch, names, layer->bytes.data}, layer, names->arena};
    // So that no offset is ever taken from a null pointer.
    HW_RESERVE(scratch, &p.fields, 1);
    HW_RESERVE(scratch, &p.children, 1);
    layer->format = &hw_usd_text_format;
    check_header(&p.scanner);
    hw_usd_skip_comments(&p.scanner);
    hw_usd_spec *root = hw_usd_add_spec(p.out, layer, names->root);
    parse_metadata(&p);
    while (p.scanner.at < layer->bytes.data + layer->bytes.size) {
        if (hw_usd_accept_word(&p.scanner, "reorder") &&
            hw_usd_accept_word(&p.scanner, "rootPrims")) {
            parse_order(&p, "primOrder");
        } else if (!parse_prim(&p, names->root)) {
            hw_usd_expected(&p.scanner, "def, over or class");
        }
        hw_usd_accept(&p.scanner, ';');
    }
    finish_spec(&p, root, (marks){0});
    layer->root = root;
    hw_scratch_end(scratch);
}
