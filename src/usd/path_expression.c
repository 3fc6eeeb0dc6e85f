// Path expressions, such as "/Robot/arm//{isa:Mesh} - /Robot/arm/tool", which collections use. They
// are carried to the stage's namespace, and not evaluated.
#include "usd/opinions.h"

static const char OPERATORS[] = " \t\r\n()+-&~";

// Brackets hold character classes, and braces hold predicates.
static size_t pattern_size(const char *text) {
    size_t size = 0;
    while (text[size] && !strchr(OPERATORS, text[size])) {
        const char *close = text[size] == '[' ? "]" : text[size] == '{' ? "}" : NULL;
        size += close ? strcspn(text + size, close) : 1;
    }
    return size;
}

// The start of a pattern that is a plain prim path.
static size_t prefix_size(const char *pattern, size_t size) {
    size_t plain = 0;
    for (size_t i = 0; i < size; i++) {
        char c = pattern[i];
        bool starts_property = c == '.' && i && hw_usd_is_name_byte(pattern[i - 1]);
        if (starts_property || c == ':' || (c == '/' && pattern[i + 1] == '/')) {
            return i;
        }
        if (c != '/' && c != '.' && !hw_usd_is_name_byte(c)) {
            return plain;
        }
        plain = c == '/' ? i : plain;
    }
    return size;
}

static void append_pattern(hw_text *text, hw_usd_query *query, const hw_usd_opinion *opinion,
                           const char *pattern, size_t size) {
    size_t plain = prefix_size(pattern, size);
    if (!plain && *pattern == '/') {
        hw_append_bytes(text, pattern, size);
        return;
    }
    const char *property = NULL;
    hw_usd_path *path = opinion->spec->path;
    path = plain ? hw_usd_parse_path(&query->names, pattern, plain,
                                     hw_usd_strip_variants(&query->names, path), &property)
                 : path;
    path = hw_usd_translate(query, opinion, path);
    if (!path) {
        hw_append(text, "~//"); // Matches nothing.
        return;
    }
    hw_append_format(text, "%s%s%s%.*s", hw_usd_path_text(query->out, path),
                     property ? "."
                     : plain  ? ""
                              : "/",
                     property ? property : "", (int)(size - plain), pattern + plain);
}

const char *hw_usd_translate_expression(hw_usd_query *query, const hw_usd_opinion *opinion,
                                        const char *expression, const char *weaker) {
    hw_text text = {.arena = query->out};
    for (const char *at = expression; *at;) {
        size_t size = pattern_size(at);
        if (size == 2 && hw_starts_with(at, "%_") && weaker) {
            hw_append_format(&text, "(%s)", *weaker ? weaker : "~//");
            HW_CHECK_LIMIT(hw_arena_task(query->out), max_decompressed_size, text.count,
                           "bytes in a path expression");
        } else if (size > 1 && hw_starts_with(at, "%/")) {
            hw_append_char(&text, '%');
            append_pattern(&text, query, opinion, at + 1, size - 1);
        } else if (size && *at != '%') {
            append_pattern(&text, query, opinion, at, size);
        } else {
            size += !size;
            hw_append_bytes(&text, at, size);
        }
        at += size;
    }
    return hw_text_string(&text);
}
