#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"

enum { LINE_SIZE = 256 }; // Shorter text is worked on in the stack.

static const char REPLACEMENT_CHARACTER[] = "\xef\xbf\xbd";

static char *make_room(hw_text *text, size_t size) {
    HW_RESERVE(text->arena, text, text->count + size + 1);
    return text->items + text->count;
}

void hw_append_bytes(hw_text *text, const void *bytes, size_t size) {
    if (size > 0) {
        memcpy(make_room(text, size), bytes, size);
        text->count += size;
    }
}

void hw_append(hw_text *text, const char *string) {
    hw_append_bytes(text, string, strlen(string));
}

static void append_arguments(hw_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char line[LINE_SIZE];
    int size = vsnprintf(line, sizeof line, format, arguments);
    if (size >= (int)sizeof line) {
        vsnprintf(make_room(text, (size_t)size), (size_t)size + 1, format, again);
        text->count += (size_t)size;
    } else if (size > 0) {
        hw_append_bytes(text, line, (size_t)size);
    }
    va_end(again);
}

void hw_append_format(hw_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_arguments(text, format, arguments);
    va_end(arguments);
}

void hw_append_integer(hw_text *text, int64_t value) {
    char *start = make_room(text, HW_NUMBER_SIZE);
    text->count += (size_t)(hw_print_integer(start, value) - start);
}

void hw_append_real(hw_text *text, double value) {
    char *start = make_room(text, HW_NUMBER_SIZE);
    text->count += (size_t)(hw_print_real(start, value) - start);
}

void hw_append_float(hw_text *text, float value) {
    char *start = make_room(text, HW_NUMBER_SIZE);
    text->count += (size_t)(hw_print_float(start, value) - start);
}

void hw_append_vec3(hw_text *text, hw_vec3 v) {
    hw_append_real(text, v.x);
    hw_append_char(text, ' ');
    hw_append_real(text, v.y);
    hw_append_char(text, ' ');
    hw_append_real(text, v.z);
}

// The bytes in the UTF-8 character at `start`, or 0 if it is not valid.
static size_t character_size(const char *start, const char *end) {
    const unsigned char *bytes = (const unsigned char *)start;
    if (bytes[0] < 0x80) {
        return 1;
    }
    size_t size = bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (size == 0 || bytes[0] > 0xf4 || size > (size_t)(end - start)) {
        return 0;
    }
    uint32_t code = bytes[0] & (0xffU >> (size + 1));
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code < 0xe000;
    bool non_character = code == 0xfffe || code == 0xffff;
    return code < least[size] || code > 0x10ffff || surrogate || non_character ? 0 : size;
}

static size_t plain_run(const char *string) {
    size_t size = 0;
    while (string[size] == ' ' || (string[size] >= '(' && string[size] <= '~' &&
                                   string[size] != '<' && string[size] != '>')) {
        size++;
    }
    return size;
}

void hw_append_xml(hw_text *text, const char *string) {
    for (const char *end = string + strlen(string); string < end;) {
        size_t size = plain_run(string);
        size = size ? size : character_size(string, end);
        if (strchr("&<>\"'\t\n\r", *string)) {
            hw_append_format(text, "&#%d;", *string);
        } else if (size == 0 || (unsigned char)*string < ' ') {
            hw_append(text, REPLACEMENT_CHARACTER);
        } else {
            hw_append_bytes(text, string, size);
        }
        string += size ? size : 1;
    }
}

char *hw_text_string(hw_text *text) {
    *make_room(text, 0) = '\0';
    return text->items;
}

char *hw_substring(hw_arena *out, const char *start, size_t size) {
    char *copy = HW_ALLOC(out, char, size + 1);
    copy[size] = '\0';
    return size ? memcpy(copy, start, size) : copy;
}

char *hw_string_copy(hw_arena *out, const char *string) {
    return hw_substring(out, string, strlen(string));
}

char *hw_format(hw_arena *out, const char *format, ...) {
    hw_text text = {.arena = out};
    va_list arguments;
    va_start(arguments, format);
    append_arguments(&text, format, arguments);
    va_end(arguments);
    return hw_text_string(&text);
}

char *hw_valid_utf8(hw_arena *out, const char *start, size_t size) {
    hw_text text = {.arena = out};
    make_room(&text, size);
    for (size_t at = 0, step; at < size; at += step ? step : 1) {
        step = start[at] ? character_size(start + at, start + size) : 0;
        if (step) {
            hw_append_bytes(&text, start + at, step);
        } else {
            hw_append(&text, REPLACEMENT_CHARACTER);
        }
    }
    return hw_text_string(&text);
}

void hw_scrub_message(char *message) {
    for (const char *end = message + strlen(message); message < end;) {
        size_t size = character_size(message, end);
        if (size == 0 || ((unsigned char)*message < ' ' && *message != '\n')) {
            *message = '?';
        }
        message += size ? size : 1;
    }
}

static hw_map_value *claim_name(hw_arena *out, hw_string_map *taken, const char *name,
                                bool *added) {
    char line[LINE_SIZE];
    size_t size = strlen(name);
    char *folded = size <= sizeof line ? line : HW_ALLOC(out, char, size);
    for (size_t i = 0; i < size; i++) {
        folded[i] = (char)tolower((unsigned char)name[i]);
    }
    return hw_string_map_insert(out, taken, size ? folded : "", size, added);
}

const char *hw_unique_name(hw_arena *out, hw_string_map *taken, const char *name) {
    // A name's entry counts the suffixes tried, so that many repeats do not take quadratic time.
    for (;;) {
        bool added;
        hw_map_value *repeats = claim_name(out, taken, name, &added);
        if (added) {
            return hw_string_copy(out, name);
        }
        const char *candidate = hw_format(out, "%s_%zu", name, ++repeats->index + 1);
        claim_name(out, taken, candidate, &added);
        if (added) {
            return candidate;
        }
    }
}
