// Strings, and a buffer to build text or binary output in.
#ifndef HW_BASE_TEXT_H
#define HW_BASE_TEXT_H

#include <string.h>

#include "base/arena.h"
#include "base/map.h"

// Start with `hw_text text = {.arena = arena}`.
typedef struct hw_text {
    hw_arena *arena;
    char *items;
    size_t count, capacity;
} hw_text;

void hw_append_bytes(hw_text *text, const void *bytes, size_t size);
void hw_append(hw_text *text, const char *string);
void hw_append_format(hw_text *text, const char *format, ...) HW_PRINTF(2);
void hw_append_integer(hw_text *text, int64_t value);
// The shortest digits that read back as the same double, or float.
void hw_append_real(hw_text *text, double value);
void hw_append_float(hw_text *text, float value);
// "x y z".
void hw_append_vec3(hw_text *text, hw_vec3 v);
// Escaped for an XML or HTML attribute or element. What XML cannot hold becomes U+FFFD.
void hw_append_xml(hw_text *text, const char *string);

static inline void hw_append_char(hw_text *text, char c) {
    HW_PUSH(text->arena, text, c);
}

// The text so far, terminated. It holds until the next append.
char *hw_text_string(hw_text *text);

char *hw_string_copy(hw_arena *out, const char *string);
char *hw_substring(hw_arena *out, const char *start, size_t size);
char *hw_format(hw_arena *out, const char *format, ...) HW_PRINTF(2);

// A terminated copy in which each byte that is not valid UTF-8 is U+FFFD. Readers pass names
// through it, so that every string in a scene is valid.
char *hw_valid_utf8(hw_arena *out, const char *start, size_t size);

// Replaces invalid UTF-8, and control characters other than a newline, with '?'.
void hw_scrub_message(char *message);

// `name`, or else the first of name_2, name_3 ... that is not in `taken`, to which it is added.
// ASCII case is ignored, since some file systems ignore it.
const char *hw_unique_name(hw_arena *out, hw_string_map *taken, const char *name);

static inline bool hw_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool hw_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

#endif
