// Decoding the values, lists and time samples of a crate file.
#include <inttypes.h>

#include "usd/crate/cursor.h"

// The numbers of types are the format's.
enum {
    TYPE_DICTIONARY = 31,
    TYPE_TOKEN_LIST_OP = 32,
    TYPE_STRING_LIST_OP = 33,
    TYPE_PATH_LIST_OP = 34,
    TYPE_REFERENCE_LIST_OP = 35,
    TYPE_INT64_LIST_OP = 37,
    TYPE_TOKEN_VECTOR = 41,
    TYPE_VARIANT_SELECTIONS = 45,
    TYPE_TIME_SAMPLES = 46,
    TYPE_PAYLOAD = 47,
    TYPE_DOUBLE_VECTOR = 48,
    TYPE_OFFSET_VECTOR = 49,
    TYPE_STRING_VECTOR = 50,
    TYPE_BLOCK = 51,
    TYPE_INDIRECT = 52,
    TYPE_UNREGISTERED = 53,
    TYPE_PAYLOAD_LIST_OP = 55,
    TYPE_RELOCATES = 58,
    TYPE_ANIMATION_BLOCK = 60,
};

static const char *const TYPE_NAMES[] = {
    [1] = "bool",
    "uchar",
    "int",
    "uint",
    "int64",
    "uint64",
    "half",
    "float",
    "double",
    "string",
    "token",
    "asset",
    "matrix2d",
    "matrix3d",
    "matrix4d",
    "quatd",
    "quatf",
    "quath",
    "double2",
    "float2",
    "half2",
    "int2",
    "double3",
    "float3",
    "half3",
    "int3",
    "double4",
    "float4",
    "half4",
    "int4",
    [56] = "timecode",
    [57] = "pathExpression",
    [61] = "duration",
};

static const uint64_t IS_ARRAY = UINT64_C(1) << 63, IS_INLINED = UINT64_C(1) << 62,
                      IS_COMPRESSED = UINT64_C(1) << 61, IS_ARRAY_EDIT = UINT64_C(1) << 60;

// The versions that changed a layout.
enum { NO_RANK_VERSION = 5, LONG_COUNT_VERSION = 7, PAYLOAD_OFFSET_VERSION = 8 };

enum { MIN_COMPRESSED_COUNT = 16, HALF_SIZE = 2 };

typedef struct decoder {
    const hw_usd_reader *reader;
    size_t depth;
    size_t entries; // Dictionaries may share parts, and so stand for more than the file holds.
} decoder;

static unsigned type_of(uint64_t handle) {
    return handle >> 48 & 0xff;
}

static hw_usd_cursor cursor_at(const hw_usd_reader *reader, uint64_t handle) {
    return (hw_usd_cursor){reader->spec->layer, reader->out, hw_usd_crate_payload(handle)};
}

static const char *string_at(const hw_usd_cursor *cursor, uint32_t index) {
    const hw_usd_crate *crate = cursor->layer->crate;
    return crate->strings[hw_usd_checked_index(cursor, index, crate->string_count)];
}

static const char *take_string(hw_usd_cursor *cursor) {
    return string_at(cursor, hw_usd_take_u32(cursor));
}

static double take_double(hw_usd_cursor *cursor) {
    double number;
    memcpy(&number, hw_usd_take(cursor, 1, sizeof number), sizeof number);
    return number;
}

// Follows an offset that counts from its own place.
static void jump(hw_usd_cursor *cursor) {
    size_t start = cursor->position;
    cursor->position = start + hw_usd_take_u64(cursor);
}

static float half_to_float(const uint8_t *bytes) {
    int exponent = bytes[1] >> 2 & 31, fraction = (bytes[1] & 3) << 8 | bytes[0];
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return bytes[1] & 0x80 ? -size : size;
}

static size_t stored_size(hw_usd_scalar scalar) {
    return scalar == HW_USD_HALF ? HALF_SIZE : hw_usd_scalar_size(scalar);
}

// Numbers as the file stores them, in the form of a value. They stay in place if they can.
static const void *load_numbers(hw_arena *out, const hw_usd_type *type, const void *stored,
                                size_t count) {
    size_t size = hw_usd_scalar_size(type->scalar), total = count * type->width;
    char *data;
    if (type->scalar == HW_USD_HALF) {
        float *numbers = HW_ALLOC(out, float, total);
        for (size_t i = 0; i < total; i++) {
            numbers[i] = half_to_float((const uint8_t *)stored + HALF_SIZE * i);
        }
        data = (char *)numbers;
    } else if (type->shape == HW_USD_QUATERNION || (uintptr_t)stored % size) {
        data = hw_copy(out, stored, total, size);
    } else {
        return stored;
    }
    // The file has a quaternion's real part last.
    for (size_t i = 0; type->shape == HW_USD_QUATERNION && i < count; i++) {
        char real[sizeof(double)], *quaternion = data + 4 * size * i;
        memcpy(real, quaternion + 3 * size, size);
        memmove(quaternion + size, quaternion, 3 * size);
        memcpy(quaternion, real, size);
    }
    return data;
}

static const void *take_numbers(hw_usd_cursor *cursor, const hw_usd_type *type, uint64_t count) {
    const void *stored = hw_usd_take(cursor, count, type->width * stored_size(type->scalar));
    return load_numbers(cursor->arena, type, stored, count);
}

// Reals are compressed as integers ('i'), or as indices into a table ('t').
static const void *take_compressed_reals(hw_usd_cursor *cursor, const hw_usd_type *type,
                                         uint64_t count) {
    char method = *(const char *)hw_usd_take(cursor, 1, 1);
    if (method != 'i' && method != 't') {
        hw_usd_damaged(cursor, "an array's compression is unknown");
    }
    hw_usd_value table = {type, true, method == 't' ? hw_usd_take_u32(cursor) : 0};
    table.data = take_numbers(cursor, type, table.count);
    const int32_t *integers = hw_usd_take_integers(cursor, count, 4);
    void *data = hw_alloc(cursor->arena, count, hw_usd_scalar_size(type->scalar));
    for (size_t i = 0; i < count; i++) {
        double number = integers[i];
        if (method == 't') {
            number = hw_usd_number_at(
                table, hw_usd_checked_index(cursor, (uint32_t)integers[i], table.count));
        }
        hw_usd_store_number(type->scalar, data, i, number);
    }
    return data;
}

static const void *take_elements(hw_usd_cursor *cursor, const hw_usd_type *type, uint64_t count) {
    if (type->scalar < HW_USD_STRING) {
        return take_numbers(cursor, type, count);
    }
    hw_usd_cursor indices = *cursor;
    hw_usd_take(cursor, count, sizeof(uint32_t));
    const char **strings = HW_ALLOC(cursor->arena, const char *, count);
    bool are_tokens = hw_equal(type->name, "token");
    for (size_t i = 0; i < count; i++) {
        strings[i] =
            (are_tokens ? hw_usd_crate_token : string_at)(cursor, hw_usd_take_u32(&indices));
    }
    return strings;
}

static hw_usd_value take_array(hw_usd_cursor *cursor, const hw_usd_type *type, bool compressed) {
    hw_usd_value value = {type, true};
    if (!cursor->position) {
        return value;
    }
    unsigned version = cursor->layer->crate->version;
    hw_usd_take(cursor, version < NO_RANK_VERSION, sizeof(uint32_t));
    value.count = version < LONG_COUNT_VERSION ? hw_usd_take_u32(cursor) : hw_usd_take_u64(cursor);
    if (!compressed || value.count < MIN_COMPRESSED_COUNT) {
        value.data = take_elements(cursor, type, value.count);
    } else if (type->width != 1 || type->scalar < HW_USD_INT || !hw_usd_is_numeric(value)) {
        hw_usd_damaged(cursor, "an array of this type cannot be compressed");
    } else if (type->scalar < HW_USD_HALF) {
        value.data = hw_usd_take_integers(cursor, value.count, hw_usd_scalar_size(type->scalar));
    } else {
        value.data = take_compressed_reals(cursor, type, value.count);
    }
    return value;
}

static hw_usd_value take_vector(hw_usd_cursor *cursor, const char *type_name) {
    hw_usd_value value = {hw_usd_find_type(type_name, NULL), true};
    value.count = cursor->position ? hw_usd_take_u64(cursor) : 0;
    value.data = take_elements(cursor, value.type, value.count);
    return value;
}

// A value that stands in its handle: whole if it fits in four bytes, else narrowed.
static const void *expand_inlined(const hw_usd_cursor *cursor, const hw_usd_type *type) {
    union {
        uint32_t bits;
        int32_t integer;
        float real;
        int8_t small[4];
    } payload = {(uint32_t)cursor->position};
    hw_arena *out = cursor->arena;
    if (type->scalar >= HW_USD_STRING) {
        bool is_token = type->scalar == HW_USD_ASSET || hw_equal(type->name, "token");
        const char *string = (is_token ? hw_usd_crate_token : string_at)(cursor, payload.bits);
        return HW_COPY(out, const char *, &string, 1);
    }
    if (type->width * stored_size(type->scalar) <= sizeof payload) {
        return load_numbers(out, type, hw_copy(out, &payload, 1, sizeof payload), 1);
    }
    void *data = hw_alloc_zero(out, type->width, hw_usd_scalar_size(type->scalar));
    if (type->width == 1) {
        hw_usd_store_number(type->scalar, data, 0,
                            type->scalar == HW_USD_INT64    ? (double)payload.integer
                            : type->scalar == HW_USD_UINT64 ? (double)payload.bits
                                                            : (double)payload.real);
        return data;
    }
    // A vector has a byte for each component, and a matrix for each of its diagonal.
    size_t stride = type->shape == HW_USD_MATRIX ? hw_usd_row_size(type) + 1 : 1;
    for (size_t i = 0; i * stride < type->width; i++) {
        hw_usd_store_number(type->scalar, data, i * stride, payload.small[i]);
    }
    return data;
}

static hw_usd_value decode(decoder *d, uint64_t handle);

static hw_usd_value take_nested(decoder *d, hw_usd_cursor *cursor) {
    if (++d->entries > cursor->layer->bytes.size) {
        hw_usd_damaged(cursor, "a dictionary is larger than its file");
    }
    HW_CHECK_LIMIT(hw_arena_task(cursor->arena), max_nesting, ++d->depth, "levels in a dictionary");
    jump(cursor);
    hw_usd_value value = decode(d, hw_usd_take_u64(cursor));
    d->depth--;
    return value;
}

// Variant selections are a dictionary of strings, with a layout of their own.
static hw_usd_value take_dictionary(decoder *d, hw_usd_cursor *cursor, bool of_strings) {
    size_t count = hw_usd_take_count(cursor, 2 * sizeof(uint32_t));
    HW_ARRAY(hw_usd_entry) entries = {0};
    for (size_t i = 0; i < count; i++) {
        hw_usd_entry entry = {take_string(cursor)};
        if (of_strings) {
            const hw_usd_type *type = hw_usd_find_type("string", NULL);
            entry.value = (hw_usd_value){type, false, 1, take_elements(cursor, type, 1)};
        } else {
            entry.value = take_nested(d, cursor);
        }
        HW_PUSH(cursor->arena, &entries, entry);
    }
    return (hw_usd_value){hw_usd_find_type("dictionary", NULL), false, count, entries.items};
}

static hw_usd_value decode_structure(decoder *d, hw_usd_cursor *cursor, uint64_t handle) {
    switch (type_of(handle)) {
    case TYPE_DICTIONARY:
    case TYPE_VARIANT_SELECTIONS:
        return handle & IS_INLINED ? (hw_usd_value){hw_usd_find_type("dictionary", NULL)}
                                   : take_dictionary(d, cursor, type_of(handle) != TYPE_DICTIONARY);
    case TYPE_TOKEN_VECTOR:
        return take_vector(cursor, "token");
    case TYPE_STRING_VECTOR:
        return take_vector(cursor, "string");
    case TYPE_DOUBLE_VECTOR:
        return take_vector(cursor, "double");
    case TYPE_INDIRECT:
        return take_nested(d, cursor);
    case TYPE_UNREGISTERED: {
        // Metadata that its writer did not know is kept as the text that it came from.
        hw_usd_value value = take_nested(d, cursor);
        const char *text = hw_usd_string_of(value);
        return text ? hw_usd_parse_value(d->reader, text) : value;
    }
    case TYPE_BLOCK:
        return (hw_usd_value){0};
    case TYPE_ANIMATION_BLOCK:
        return (hw_usd_value){&hw_usd_animation_block_type};
    default:
        return (hw_usd_value){&hw_usd_unknown_type};
    }
}

static hw_usd_value decode(decoder *d, uint64_t handle) {
    hw_usd_cursor cursor = cursor_at(d->reader, handle);
    const char *name =
        type_of(handle) < HW_COUNT_OF(TYPE_NAMES) ? TYPE_NAMES[type_of(handle)] : NULL;
    if (!name) {
        return decode_structure(d, &cursor, handle);
    }
    if (handle & IS_ARRAY_EDIT) {
        return (hw_usd_value){&hw_usd_array_edit_type};
    }
    const hw_usd_type *type = hw_usd_find_type(name, NULL);
    if (handle & IS_ARRAY) {
        return take_array(&cursor, type, handle & IS_COMPRESSED);
    }
    return (hw_usd_value){type, false, 1,
                          handle & IS_INLINED ? expand_inlined(&cursor, type)
                                              : take_elements(&cursor, type, 1)};
}

static hw_usd_value read_value(const hw_usd_reader *reader, uint64_t handle,
                               const char *type_name) {
    (void)type_name;
    return decode(&(decoder){reader}, handle);
}

static hw_usd_crate_path take_path(hw_usd_cursor *cursor) {
    const hw_usd_crate *crate = cursor->layer->crate;
    return crate->paths[hw_usd_checked_index(cursor, hw_usd_take_u32(cursor), crate->path_count)];
}

static hw_usd_offset take_offset(hw_usd_cursor *cursor) {
    double shift = take_double(cursor);
    return (hw_usd_offset){shift, take_double(cursor)};
}

static hw_usd_item take_item(decoder *d, hw_usd_cursor *cursor, unsigned type) {
    hw_usd_item item = {.offset = HW_USD_NO_OFFSET};
    if (type == TYPE_TOKEN_LIST_OP || type == TYPE_TOKEN_VECTOR) {
        item.text = hw_usd_crate_token(cursor, hw_usd_take_u32(cursor));
    } else if (type == TYPE_STRING_LIST_OP || type == TYPE_STRING_VECTOR) {
        item.text = take_string(cursor);
    } else if (type == TYPE_INT64_LIST_OP) {
        int64_t number = (int64_t)hw_usd_take_u64(cursor);
        item.text = hw_usd_token(d->reader->names, hw_format(cursor->arena, "%" PRId64, number));
    } else if (type == TYPE_PATH_LIST_OP || type == TYPE_RELOCATES) {
        hw_usd_crate_path path = take_path(cursor);
        item.path = path.prim;
        item.text = path.property;
    } else if (type == TYPE_OFFSET_VECTOR) {
        item.offset = take_offset(cursor);
    } else {
        item.text = take_string(cursor);
        item.text = *item.text ? item.text : NULL;
        item.path = take_path(cursor).prim;
        if (type == TYPE_REFERENCE_LIST_OP ||
            cursor->layer->crate->version >= PAYLOAD_OFFSET_VERSION) {
            item.offset = take_offset(cursor);
        }
        if (type == TYPE_REFERENCE_LIST_OP) {
            take_dictionary(d, cursor, false);
        }
    }
    return item;
}

static hw_usd_list take_list(decoder *d, hw_usd_cursor *cursor, unsigned type) {
    size_t count = hw_usd_take_count(cursor, sizeof(uint32_t)) * (type == TYPE_RELOCATES ? 2 : 1);
    hw_usd_list list = {HW_ALLOC(cursor->arena, hw_usd_item, count), count, count};
    for (size_t i = 0; i < count; i++) {
        list.items[i] = take_item(d, cursor, type);
    }
    return list;
}

static void take_list_op(decoder *d, hw_usd_cursor *cursor, unsigned type, hw_usd_list_op *op) {
    // The parts in the order of the file, with the bit of the header that announces each.
    static const struct {
        hw_usd_edit edit;
        unsigned bit;
    } PARTS[] = {{HW_USD_EXPLICIT, 2}, {HW_USD_ADD, 4},    {HW_USD_PREPEND, 32},
                 {HW_USD_APPEND, 64},  {HW_USD_DELETE, 8}, {HW_USD_REORDER, 16}};
    unsigned header = *(const uint8_t *)hw_usd_take(cursor, 1, 1);
    op->is_explicit = header & 1;
    for (size_t i = 0; i < HW_COUNT_OF(PARTS); i++) {
        if (header & PARTS[i].bit) {
            op->edits[PARTS[i].edit] = take_list(d, cursor, type);
        }
    }
}

static void read_list(const hw_usd_reader *reader, uint64_t handle, hw_usd_list_op *op) {
    decoder d = {reader};
    hw_usd_cursor cursor = cursor_at(reader, handle);
    unsigned type = type_of(handle);
    switch (handle & IS_INLINED ? 0 : type) {
    case TYPE_TOKEN_LIST_OP:
    case TYPE_STRING_LIST_OP:
    case TYPE_PATH_LIST_OP:
    case TYPE_REFERENCE_LIST_OP:
    case TYPE_INT64_LIST_OP:
    case TYPE_PAYLOAD_LIST_OP:
        take_list_op(&d, &cursor, type, op);
        break;
    case TYPE_TOKEN_VECTOR:
    case TYPE_STRING_VECTOR:
    case TYPE_OFFSET_VECTOR:
    case TYPE_RELOCATES:
        *op = (hw_usd_list_op){true, {take_list(&d, &cursor, type)}};
        break;
    case TYPE_PAYLOAD: {
        hw_usd_item item = take_item(&d, &cursor, type);
        *op = (hw_usd_list_op){true};
        if (item.text) {
            HW_PUSH(reader->out, &op->edits[HW_USD_EXPLICIT], item);
        }
        break;
    }
    default:
        break; // As in OpenUSD, a field of the wrong type says nothing.
    }
}

static hw_usd_samples read_samples(const hw_usd_reader *reader, uint64_t handle) {
    hw_usd_samples samples = {0};
    if (type_of(handle) != TYPE_TIME_SAMPLES) {
        return samples;
    }
    hw_usd_cursor cursor = cursor_at(reader, handle);
    hw_usd_value times = take_nested(&(decoder){reader}, &cursor);
    jump(&cursor);
    size_t count = hw_usd_take_count(&cursor, sizeof(uint64_t));
    if (!hw_usd_is_numeric(times) || times.count != count) {
        hw_usd_damaged(&cursor, "time samples do not match their times");
    }
    for (size_t i = 0; i < count; i++) {
        hw_usd_sample sample = {hw_usd_number_at(times, i), hw_usd_take_u64(&cursor)};
        if (isnan(sample.time)) {
            hw_usd_damaged(&cursor, "the time of a sample is not a number");
        }
        HW_PUSH(reader->out, &samples, sample);
    }
    return samples;
}

const hw_usd_format hw_usd_crate_format = {read_value, read_list, read_samples};
