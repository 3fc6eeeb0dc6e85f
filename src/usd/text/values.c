// Decoding the values, lists and time samples of a text layer.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "usd/text/scanner.h"

static hw_usd_scanner scanner_at(const hw_usd_reader *reader, uint64_t handle) {
    const hw_usd_layer *layer = reader->spec->layer;
    size_t offset = handle & ((UINT64_C(1) << HW_USD_EDIT_SHIFT) - 1);
    return (hw_usd_scanner){layer, reader->out, reader->names, layer->bytes.data + offset};
}

static const char *text_end(const hw_usd_scanner *scanner) {
    return scanner->layer->bytes.data + scanner->layer->bytes.size;
}

static void finish_number(hw_usd_scanner *scanner, const char *end) {
    if (!end || hw_usd_is_name_byte(*end) || *end == '.') {
        hw_usd_expected(scanner, "a number");
    }
    hw_usd_advance(scanner, end);
}

static double scan_real(hw_usd_scanner *scanner) {
    double number = 0;
    finish_number(scanner, hw_parse_real(scanner->at, text_end(scanner), &number));
    return number;
}

static bool scan_bool(hw_usd_scanner *scanner) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on"};
    if (!hw_usd_at_string(scanner) && !isalpha((unsigned char)*scanner->at)) {
        return scan_real(scanner) != 0;
    }
    hw_usd_scanner start = *scanner;
    const char *word = hw_usd_at_string(scanner) ? hw_usd_scan_string(scanner)
                                                 : hw_usd_scan_name(scanner, "", "true or false");
    for (size_t i = 0; i < HW_COUNT_OF(WORDS); i++) {
        if (strcasecmp(word, WORDS[i]) == 0) {
            return i % 2;
        }
    }
    hw_usd_expected(&start, "true or false");
}

// As in OpenUSD, a real number is cut to an integer.
static int64_t scan_integer(hw_usd_scanner *scanner, int64_t low, int64_t high) {
    const char *start = scanner->at;
    int64_t number = 0;
    const char *end = hw_parse_integer(start, text_end(scanner), &number);
    bool fits = true;
    if (end && *end != '.' && (*end | 0x20) != 'e') {
        finish_number(scanner, end);
    } else {
        double real = scan_real(scanner);
        fits = fabs(real) < 0x1p63;
        number = fits ? (int64_t)real : 0;
    }
    if (!fits || number < low || number > high) {
        hw_usd_fail_at(scanner, start, "this number is out of range for its type");
    }
    return number;
}

static uint64_t scan_unsigned(hw_usd_scanner *scanner) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(scanner->at, &end, 10);
    if (!isdigit((unsigned char)*scanner->at) || number <= INT64_MAX || errno) {
        return (uint64_t)scan_integer(scanner, 0, INT64_MAX);
    }
    finish_number(scanner, end);
    return number;
}

// The nearest number with 11 significant bits, in the range of a half.
static float round_to_half(float number) {
    if (!isfinite(number)) {
        return number;
    }
    int exponent;
    frexpf(number, &exponent);
    float step = ldexpf(1, (exponent < -13 ? -13 : exponent) - 11);
    float rounded = rintf(number / step) * step;
    return fabsf(rounded) > 65504 ? copysignf(INFINITY, number) : rounded;
}

static void scan_component(hw_usd_scanner *scanner, hw_usd_scalar scalar, void *data, size_t i) {
    switch (scalar) {
    case HW_USD_BOOL:
        ((uint8_t *)data)[i] = scan_bool(scanner);
        break;
    case HW_USD_UCHAR:
        ((uint8_t *)data)[i] = (uint8_t)scan_integer(scanner, 0, UINT8_MAX);
        break;
    case HW_USD_INT:
        ((int32_t *)data)[i] = (int32_t)scan_integer(scanner, INT32_MIN, INT32_MAX);
        break;
    case HW_USD_UINT:
        ((uint32_t *)data)[i] = (uint32_t)scan_integer(scanner, 0, UINT32_MAX);
        break;
    case HW_USD_INT64:
        ((int64_t *)data)[i] = scan_integer(scanner, INT64_MIN, INT64_MAX);
        break;
    case HW_USD_UINT64:
        ((uint64_t *)data)[i] = scan_unsigned(scanner);
        break;
    case HW_USD_HALF:
        ((float *)data)[i] = round_to_half((float)scan_real(scanner));
        break;
    case HW_USD_FLOAT:
        ((float *)data)[i] = (float)scan_real(scanner);
        break;
    case HW_USD_STRING:
    case HW_USD_EXPRESSION:
        ((const char **)data)[i] = hw_usd_scan_string(scanner);
        break;
    case HW_USD_ASSET:
        ((const char **)data)[i] =
            hw_usd_at_string(scanner) ? hw_usd_scan_string(scanner) : hw_usd_scan_asset(scanner);
        break;
    default:
        ((double *)data)[i] = scan_real(scanner);
    }
}

// Reads `width` components to `first`, as a tuple of rows where they are `row` long.
static void scan_tuple(hw_usd_scanner *scanner, hw_usd_scalar scalar, void *data, size_t first,
                       size_t width, size_t row) {
    if (width == 1) {
        scan_component(scanner, scalar, data, first);
        return;
    }
    hw_usd_expect(scanner, '(');
    for (size_t i = 0; i < width; i += row) {
        if (i) {
            hw_usd_expect(scanner, ',');
        }
        if (row == 1) {
            scan_component(scanner, scalar, data, first + i);
        } else {
            scan_tuple(scanner, scalar, data, first + i, row, 1);
        }
    }
    hw_usd_accept(scanner, ',');
    hw_usd_expect(scanner, ')');
}

// Passes the comma after an item of a list, and says whether another item follows.
static bool list_goes_on(hw_usd_scanner *scanner, char close) {
    if (hw_usd_accept(scanner, ',')) {
        return !hw_usd_accept(scanner, close);
    }
    hw_usd_expect(scanner, close);
    return false;
}

static hw_usd_value scan_array(hw_usd_scanner *scanner, const hw_usd_type *type) {
    size_t size = type->width * hw_usd_scalar_size(type->scalar), row = hw_usd_row_size(type);
    size_t count = 0, capacity = 0;
    void *data = NULL;
    hw_usd_expect(scanner, '[');
    for (bool more = !hw_usd_accept(scanner, ']'); more; more = list_goes_on(scanner, ']')) {
        if (count == capacity) {
            data = hw_grow(scanner->arena, data, &capacity, count + 1, size);
        }
        scan_tuple(scanner, type->scalar, data, count++ * type->width, type->width, row);
    }
    return (hw_usd_value){type, true, count, data};
}

static hw_usd_value scan_value(hw_usd_scanner *scanner, const char *type_name);

static hw_usd_value scan_dictionary(hw_usd_scanner *scanner, const hw_usd_type *type) {
    hw_usd_descend(scanner);
    hw_usd_expect(scanner, '{');
    HW_ARRAY(hw_usd_entry) entries = {0};
    while (!hw_usd_accept(scanner, '}')) {
        const char *type_name = hw_usd_scan_type_name(scanner);
        hw_usd_entry entry = {hw_usd_at_string(scanner) ? hw_usd_scan_string(scanner)
                                                        : hw_usd_scan_name(scanner, ":", "a key")};
        hw_usd_expect(scanner, '=');
        entry.value = scan_value(scanner, type_name);
        HW_PUSH(scanner->arena, &entries, entry);
        hw_usd_accept(scanner, ';');
    }
    scanner->depth--;
    return (hw_usd_value){type, false, entries.count, entries.items};
}

static hw_usd_value scan_value(hw_usd_scanner *scanner, const char *type_name) {
    if (hw_usd_accept_word(scanner, "None")) {
        return (hw_usd_value){0};
    }
    if (hw_usd_accept_word(scanner, "AnimationBlock")) {
        return (hw_usd_value){&hw_usd_animation_block_type};
    }
    bool is_array, is_edit = hw_starts_with(scanner->at, "edit");
    const hw_usd_type *type = hw_usd_find_type(type_name, &is_array);
    if (!type || type->scalar == HW_USD_OPAQUE || (is_array && is_edit)) {
        hw_usd_skip_value(scanner);
        return (hw_usd_value){is_edit ? &hw_usd_array_edit_type : &hw_usd_unknown_type};
    }
    if (type->scalar == HW_USD_DICTIONARY) {
        return scan_dictionary(scanner, type);
    }
    if (is_array) {
        return scan_array(scanner, type);
    }
    void *data = hw_alloc(scanner->arena, type->width, hw_usd_scalar_size(type->scalar));
    scan_tuple(scanner, type->scalar, data, 0, type->width, hw_usd_row_size(type));
    return (hw_usd_value){type, false, 1, data};
}

// Metadata declares no type. Returns "" for what has none of ours.
static const char *guess_type(hw_usd_scanner scanner) {
    static const char *const BOOL_WORDS[] = {"true", "false", "True", "False"};
    bool is_array = hw_usd_accept(&scanner, '[');
    if (hw_usd_at_string(&scanner) || (is_array && *scanner.at == ']')) {
        return is_array ? "string[]" : "string";
    }
    if (*scanner.at == '@') {
        return is_array ? "asset[]" : "asset";
    }
    if (*scanner.at == '{' && !is_array) {
        hw_usd_accept(&scanner, '{');
        return *scanner.at == '}' || hw_usd_is_name_byte(*scanner.at) ? "dictionary" : "";
    }
    for (size_t i = 0; i < HW_COUNT_OF(BOOL_WORDS); i++) {
        if (hw_usd_accept_word(&scanner, BOOL_WORDS[i])) {
            return is_array ? "bool[]" : "bool";
        }
    }
    double number;
    const char *end = hw_parse_real(scanner.at, text_end(&scanner), &number);
    return !end || hw_usd_is_name_byte(*end) ? "" : is_array ? "double[]" : "double";
}

static hw_usd_value read_value(const hw_usd_reader *reader, uint64_t handle,
                               const char *type_name) {
    hw_usd_scanner scanner = scanner_at(reader, handle);
    if (handle >> HW_USD_EDIT_SHIFT != HW_USD_EXPLICIT) {
        return (hw_usd_value){&hw_usd_unknown_type};
    }
    return scan_value(&scanner, type_name ? type_name : guess_type(scanner));
}

typedef struct loose_value {
    hw_usd_scanner scanner;
    hw_usd_value value;
} loose_value;

static void scan_loose_value(hw_task *task, void *user) {
    (void)task;
    loose_value *loose = user;
    loose->value = scan_value(&loose->scanner, guess_type(loose->scanner));
}

hw_usd_value hw_usd_parse_value(const hw_usd_reader *reader, const char *text) {
    size_t size = strlen(text);
    char *padded = memcpy(HW_ALLOC_ZERO(reader->out, char, size + HW_FILE_PADDING), text, size);
    hw_usd_layer layer = {reader->spec->layer->path, .bytes = {padded, size}};
    loose_value loose = {{&layer, reader->out, reader->names, padded}, {&hw_usd_unknown_type}};
    hw_attempt(hw_arena_task(reader->out), scan_loose_value, &loose);
    return loose.value;
}

// The "(offset = 1; scale = 2)" after a sublayer or a reference.
static hw_usd_offset scan_offset(hw_usd_scanner *scanner) {
    hw_usd_offset offset = HW_USD_NO_OFFSET;
    if (!hw_usd_accept(scanner, '(')) {
        return offset;
    }
    while (!hw_usd_accept(scanner, ')')) {
        const char *key = hw_usd_scan_name(scanner, "", "offset, scale or ')'");
        hw_usd_expect(scanner, '=');
        if (hw_equal(key, "offset") || hw_equal(key, "scale")) {
            *(hw_equal(key, "offset") ? &offset.shift : &offset.scale) = scan_real(scanner);
        } else {
            hw_usd_skip_value(scanner);
        }
        hw_usd_accept(scanner, ';');
    }
    return offset;
}

static hw_usd_item scan_item(hw_usd_scanner *scanner, hw_usd_path *anchor) {
    hw_usd_item item = {.offset = HW_USD_NO_OFFSET};
    const char *start = scanner->at;
    if (hw_usd_at_string(scanner)) {
        item.text = hw_usd_scan_string(scanner);
        return item;
    }
    if (*start != '@' && *start != '<') {
        hw_usd_skip_value(scanner);
        item.text = hw_usd_intern(scanner->names, start, strspn(start, "+-0123456789"));
        return item;
    }
    item.text = *start == '@' ? hw_usd_scan_asset(scanner) : NULL;
    if (*scanner->at == '<') {
        hw_bytes text = hw_usd_scan_path(scanner);
        const char *property;
        item.path = hw_usd_parse_path(scanner->names, text.data, text.size, anchor, &property);
        if ((text.size && !item.path) || (item.text && property)) {
            hw_usd_fail_at(scanner, start, "this path is not valid");
        }
        item.text = property ? property : item.text;
    }
    item.offset = scan_offset(scanner);
    return item;
}

static void read_list(const hw_usd_reader *reader, uint64_t handle, hw_usd_list_op *op) {
    hw_usd_scanner scanner = scanner_at(reader, handle);
    hw_usd_path *anchor = hw_usd_strip_variants(reader->names, reader->spec->path);
    hw_usd_list list = {0};
    if (*scanner.at == '[' || *scanner.at == '{') {
        char close = *scanner.at == '[' ? ']' : '}';
        hw_usd_advance(&scanner, scanner.at + 1);
        for (bool more = !hw_usd_accept(&scanner, close); more;
             more = list_goes_on(&scanner, close)) {
            HW_PUSH(reader->out, &list, scan_item(&scanner, anchor));
            if (close == '}') {
                hw_usd_expect(&scanner, ':');
                HW_PUSH(reader->out, &list, scan_item(&scanner, anchor));
            }
        }
    } else if (!hw_usd_accept_word(&scanner, "None")) {
        HW_PUSH(reader->out, &list, scan_item(&scanner, anchor));
    }
    hw_usd_edit edit = handle >> HW_USD_EDIT_SHIFT;
    if (op->is_explicit != (edit == HW_USD_EXPLICIT)) {
        *op = (hw_usd_list_op){edit == HW_USD_EXPLICIT};
    }
    op->edits[edit] = list;
}

static hw_usd_samples read_samples(const hw_usd_reader *reader, uint64_t handle) {
    hw_usd_scanner scanner = scanner_at(reader, handle);
    hw_usd_samples samples = {0};
    hw_usd_expect(&scanner, '{');
    for (bool more = !hw_usd_accept(&scanner, '}'); more; more = list_goes_on(&scanner, '}')) {
        hw_usd_sample sample = {scan_real(&scanner)};
        if (isnan(sample.time)) {
            hw_usd_fail_at(&scanner, scanner.at, "the time of a sample is not a number");
        }
        hw_usd_expect(&scanner, ':');
        sample.handle = (uint64_t)(scanner.at - scanner.layer->bytes.data);
        hw_usd_skip_value(&scanner);
        HW_PUSH(reader->out, &samples, sample);
    }
    return samples;
}

const hw_usd_format hw_usd_text_format = {read_value, read_list, read_samples};
