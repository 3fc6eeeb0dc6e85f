#include "usd/writer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"

static const char *const SPECIFIER_WORDS[] = {"def", "over", "class"};

static void begin_line(hw_usd_writer *writer, size_t depth) {
    hw_append_char(&writer->stream.text, '\n');
    for (size_t i = 0; i < depth; i++) {
        hw_append_bytes(&writer->stream.text, "    ", 4);
    }
}

static void append_quoted(hw_text *text, const char *string) {
    hw_append_char(text, '"');
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\') {
            hw_append_char(text, '\\');
            hw_append_char(text, *c);
        } else if (*c == '\n') {
            hw_append(text, "\\n");
        } else if (iscntrl((unsigned char)*c)) {
            hw_append_format(text, "\\x%02x", (unsigned)*c);
        } else {
            hw_append_char(text, *c);
        }
    }
    hw_append_char(text, '"');
}

static void append_asset(hw_text *text, const char *path) {
    const char *fence = strchr(path, '@') ? "@@@" : "@";
    hw_append(text, fence);
    for (const char *c = path; *c; c++) {
        if (hw_starts_with(c, "@@@")) {
            hw_append(text, "\\@@@");
            c += 2;
        } else {
            // An asset path can hold no control character, and a backslash must not escape the
            // closing fence.
            bool escapes_fence = *c == '\\' && fence[1] && strspn(c + 1, "@") == strlen(c + 1);
            hw_append_char(text, iscntrl((unsigned char)*c) ? '?' : escapes_fence ? '/' : *c);
        }
    }
    hw_append(text, fence);
}

static void append_component(hw_text *text, hw_usd_value value, size_t index) {
    switch (value.type->scalar) {
    case HW_USD_STRING:
    case HW_USD_EXPRESSION:
        append_quoted(text, ((const char *const *)value.data)[index]);
        return;
    case HW_USD_ASSET:
        append_asset(text, ((const char *const *)value.data)[index]);
        return;
    case HW_USD_INT64:
        hw_append_integer(text, ((const int64_t *)value.data)[index]);
        return;
    case HW_USD_UINT64:
        hw_append_format(text, "%" PRIu64, ((const uint64_t *)value.data)[index]);
        return;
    default:
        break;
    }
    double number = hw_usd_number_at(value, index);
    if (value.type->scalar == HW_USD_BOOL && !value.is_array) {
        hw_append(text, number != 0 ? "true" : "false");
    } else if (value.type->scalar < HW_USD_HALF) {
        hw_append_integer(text, (int64_t)number);
    } else if (isnan(number)) {
        hw_append(text, "nan"); // USD reads no "-nan".
    } else if (value.type->scalar <= HW_USD_FLOAT) {
        hw_append_float(text, (float)number);
    } else {
        hw_append_real(text, number);
    }
}

// Writes `width` components from `first`, as a tuple of rows where they are `row` long.
static void append_tuple(hw_text *text, hw_usd_value value, size_t first, size_t width,
                         size_t row) {
    if (width == 1) {
        append_component(text, value, first);
        return;
    }
    hw_append_char(text, '(');
    for (size_t i = 0; i < width; i += row) {
        hw_append_bytes(text, ", ", i ? 2 : 0);
        append_tuple(text, value, first + i, row, 1);
    }
    hw_append_char(text, ')');
}

static void append_element(hw_text *text, size_t index, const void *user) {
    const hw_usd_value *value = user;
    size_t width = value->type->width;
    hw_append_bytes(text, ", ", index ? 2 : 0);
    append_tuple(text, *value, index * width, width, hw_usd_row_size(value->type));
}

static void append_elements(hw_stream *stream, hw_usd_value value) {
    if (value.is_array && value.type->scalar <= HW_USD_DOUBLE) {
        size_t most_size = value.type->width * (HW_NUMBER_SIZE + sizeof "), (");
        hw_stream_items(stream, value.count, most_size, append_element, &value);
        return;
    }
    for (size_t i = 0; i < value.count; i++) {
        append_element(&stream->text, i, &value);
    }
}

static void append_type(hw_text *text, hw_usd_value value) {
    hw_append(text, value.type->name);
    hw_append(text, value.is_array ? "[] " : " ");
}

static void append_value(hw_usd_writer *writer, hw_usd_value value, size_t depth);

static void append_dictionary(hw_usd_writer *writer, hw_usd_value dictionary, size_t depth) {
    hw_append_char(&writer->stream.text, '{');
    const hw_usd_entry *entries = dictionary.data;
    for (size_t i = 0; i < dictionary.count; i++) {
        if (entries[i].value.type && entries[i].value.type->scalar != HW_USD_OPAQUE) {
            begin_line(writer, depth + 1);
            append_type(&writer->stream.text, entries[i].value);
            append_quoted(&writer->stream.text, entries[i].key);
            hw_append(&writer->stream.text, " = ");
            append_value(writer, entries[i].value, depth + 1);
        }
    }
    begin_line(writer, depth);
    hw_append_char(&writer->stream.text, '}');
}

static void append_value(hw_usd_writer *writer, hw_usd_value value, size_t depth) {
    hw_text *text = &writer->stream.text;
    if (!value.type || value.type->scalar == HW_USD_OPAQUE) {
        hw_append(text, "None");
    } else if (value.type->scalar == HW_USD_DICTIONARY) {
        append_dictionary(writer, value, depth);
    } else {
        hw_append(text, value.is_array ? "[" : "");
        append_elements(&writer->stream, value);
        hw_append(text, value.is_array ? "]" : "");
    }
}

// Ends the metadata of whatever was written last, and opens the body of a prim.
static void enter_body(hw_usd_writer *writer) {
    if (writer->in_metadata) {
        begin_line(writer, writer->depth);
        hw_append_char(&writer->stream.text, ')');
        writer->in_metadata = false;
    }
    if (writer->place == HW_USD_AT_PRIM) {
        begin_line(writer, writer->depth++);
        hw_append_char(&writer->stream.text, '{');
    }
    writer->place = HW_USD_IN_BODY;
}

static void begin_metadata_line(hw_usd_writer *writer, const char *key) {
    if (!writer->in_metadata) {
        hw_append(&writer->stream.text, writer->place == HW_USD_AT_LAYER ? "\n(" : " (");
        writer->in_metadata = true;
    }
    begin_line(writer, writer->depth + 1);
    // A comment is a string on its own.
    if (!hw_equal(key, "comment")) {
        hw_append(&writer->stream.text, key);
        hw_append(&writer->stream.text, " = ");
    }
}

hw_usd_writer hw_usd_begin_layer(hw_arena *out) {
    hw_usd_writer writer = {.stream.text.arena = out, .place = HW_USD_AT_LAYER};
    hw_append(&writer.stream.text, "#usda 1.0");
    return writer;
}

hw_bytes hw_usd_end_layer(hw_usd_writer *writer) {
    enter_body(writer);
    hw_append_char(&writer->stream.text, '\n');
    const char *text = hw_text_string(&writer->stream.text);
    return (hw_bytes){text, writer->stream.text.count};
}

void hw_usd_begin_prim(hw_usd_writer *writer, hw_usd_specifier specifier, const char *type_name,
                       const char *name) {
    enter_body(writer);
    hw_text *text = &writer->stream.text;
    if (text->items[text->count - 1] != '{') {
        hw_append_char(text, '\n');
    }
    hw_spill(&writer->stream);
    begin_line(writer, writer->depth);
    hw_append(text, SPECIFIER_WORDS[specifier]);
    hw_append(text, *type_name ? " " : "");
    hw_append(text, type_name);
    hw_append_char(text, ' ');
    append_quoted(text, name);
    writer->place = HW_USD_AT_PRIM;
}

void hw_usd_end_prim(hw_usd_writer *writer) {
    enter_body(writer);
    begin_line(writer, --writer->depth);
    hw_append_char(&writer->stream.text, '}');
}

void hw_usd_write_metadata(hw_usd_writer *writer, const char *key, hw_usd_value value) {
    begin_metadata_line(writer, key);
    append_value(writer, value, writer->depth + 1);
}

void hw_usd_write_api_schemas(hw_usd_writer *writer, hw_string_list schemas) {
    if (schemas.count) {
        hw_usd_write_metadata(writer, "prepend apiSchemas",
                              hw_usd_borrowed_value("token[]", schemas.items, schemas.count));
    }
}

static void append_path(hw_text *text, const char *path) {
    hw_append_char(text, '<');
    hw_append(text, path);
    hw_append_char(text, '>');
}

void hw_usd_write_reference(hw_usd_writer *writer, const char *asset, const char *prim_path) {
    begin_metadata_line(writer, "prepend references");
    if (asset) {
        append_asset(&writer->stream.text, asset);
    }
    if (prim_path || !asset) {
        append_path(&writer->stream.text, prim_path ? prim_path : "");
    }
}

static void begin_property(hw_usd_writer *writer, unsigned flags) {
    enter_body(writer);
    begin_line(writer, writer->depth);
    hw_append(&writer->stream.text, flags & HW_USD_CUSTOM ? "custom " : "");
    hw_append(&writer->stream.text, flags & HW_USD_UNIFORM ? "uniform " : "");
    writer->place = HW_USD_AT_PROPERTY;
}

void hw_usd_declare_attribute(hw_usd_writer *writer, const char *type_name, const char *name,
                              unsigned flags) {
    begin_property(writer, flags);
    hw_append(&writer->stream.text, type_name);
    hw_append_char(&writer->stream.text, ' ');
    hw_append(&writer->stream.text, name);
}

void hw_usd_write_default(hw_usd_writer *writer, hw_usd_value value) {
    hw_append(&writer->stream.text, " = ");
    append_value(writer, value, writer->depth);
}

void hw_usd_write_attribute(hw_usd_writer *writer, const char *name, unsigned flags,
                            hw_usd_value value) {
    begin_property(writer, flags);
    append_type(&writer->stream.text, value);
    hw_append(&writer->stream.text, name);
    hw_usd_write_default(writer, value);
}

void hw_usd_write_samples(hw_usd_writer *writer, const double *times, const hw_usd_value *values,
                          size_t count) {
    hw_append(&writer->stream.text, ".timeSamples = {");
    for (size_t i = 0; i < count; i++) {
        begin_line(writer, writer->depth + 1);
        hw_append_real(&writer->stream.text, times[i]);
        hw_append(&writer->stream.text, ": ");
        append_value(writer, values[i], writer->depth + 1);
        hw_append_char(&writer->stream.text, ',');
    }
    begin_line(writer, writer->depth);
    hw_append_char(&writer->stream.text, '}');
}

static void append_paths(hw_text *text, hw_string_list paths) {
    hw_append(text, paths.count == 1 ? " = " : " = [");
    for (size_t i = 0; i < paths.count; i++) {
        hw_append(text, i ? ", " : "");
        append_path(text, paths.items[i]);
    }
    hw_append(text, paths.count == 1 ? "" : "]");
}

void hw_usd_write_connections(hw_usd_writer *writer, const char *type_name, const char *name,
                              unsigned flags, hw_string_list sources) {
    hw_usd_declare_attribute(writer, type_name, name, flags);
    hw_append(&writer->stream.text, ".connect");
    append_paths(&writer->stream.text, sources);
}

void hw_usd_write_relationship(hw_usd_writer *writer, const char *name, unsigned flags,
                               hw_string_list targets) {
    hw_usd_declare_attribute(writer, "rel", name, flags & HW_USD_CUSTOM);
    if (targets.count) {
        append_paths(&writer->stream.text, targets);
    }
}

hw_usd_value hw_usd_borrowed_value(const char *type_name, const void *items, size_t count) {
    hw_usd_value value = {.count = count, .data = items};
    value.type = hw_usd_find_type(type_name, &value.is_array);
    return value;
}

hw_usd_value hw_usd_reals_value(hw_arena *out, const char *type_name, const double *numbers,
                                size_t count) {
    hw_usd_value value = hw_usd_borrowed_value(type_name, NULL, count);
    if (!hw_usd_is_numeric(value)) {
        hw_fail(hw_arena_task(out), HW_ERROR_INTERNAL, "%s is not a numeric type", type_name);
    }
    size_t total = count * value.type->width;
    void *data = hw_alloc(out, total, hw_usd_scalar_size(value.type->scalar));
    for (size_t i = 0; i < total; i++) {
        hw_usd_store_number(value.type->scalar, data, i, numbers[i]);
    }
    value.data = data;
    return value;
}

hw_usd_value hw_usd_real_value(hw_arena *out, const char *type_name, double number) {
    return hw_usd_reals_value(out, type_name, &number, 1);
}

hw_usd_value hw_usd_vec3_value(hw_arena *out, const char *type_name, hw_vec3 vector) {
    return hw_usd_reals_value(out, type_name, (double[]){vector.x, vector.y, vector.z}, 1);
}

hw_usd_value hw_usd_quat_value(hw_arena *out, const char *type_name, hw_quat quat) {
    return hw_usd_reals_value(out, type_name, (double[]){quat.w, quat.x, quat.y, quat.z}, 1);
}

hw_usd_value hw_usd_text_value(hw_arena *out, const char *type_name, const char *text) {
    return hw_usd_borrowed_value(type_name, HW_COPY(out, const char *, &text, 1), 1);
}

static const char *safe_name(hw_arena *out, const char *text, char separator) {
    hw_text name = {.arena = out};
    bool at_start = true;
    for (const char *c = text; *c; c++) {
        bool separates = *c == separator && !at_start && c[1];
        if (at_start && isdigit((unsigned char)*c)) {
            hw_append_char(&name, '_');
        }
        hw_append_char(&name, separates || isalnum((unsigned char)*c) ? *c : '_');
        at_start = separates;
    }
    return name.count ? hw_text_string(&name) : "_";
}

const char *hw_usd_identifier(hw_arena *out, const char *text) {
    return safe_name(out, text, '\0');
}

const char *hw_usd_property_name(hw_arena *out, const char *text) {
    return safe_name(out, text, ':');
}
