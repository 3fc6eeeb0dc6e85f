// The words and punctuation of the text format.
#ifndef HW_USD_TEXT_SCANNER_H
#define HW_USD_TEXT_SCANNER_H

#include "usd/layer.h"

// A field's handle is the offset of its value, with a hw_usd_edit in the bits from this one up.
enum { HW_USD_EDIT_SHIFT = 56 };

// Between calls, `at` is on the first byte of a word or on the zero that ends the text.
typedef struct hw_usd_scanner {
    const hw_usd_layer *layer;
    hw_arena *arena; // For what is decoded.
    hw_usd_names *names;
    const char *at;
    size_t depth;
} hw_usd_scanner;

extern const hw_usd_format hw_usd_text_format;

// Fails with "file:line: expected WHAT, found ...".
_Noreturn void hw_usd_expected(const hw_usd_scanner *scanner, const char *what);
_Noreturn void hw_usd_fail_at(const hw_usd_scanner *scanner, const char *at, const char *problem);

void hw_usd_skip_comments(hw_usd_scanner *scanner);

// Moves to `at`, and past any space and comments there.
static inline void hw_usd_advance(hw_usd_scanner *scanner, const char *at) {
    while (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r') {
        at++;
    }
    scanner->at = at;
    if (*at == '#' || *at == '/') {
        hw_usd_skip_comments(scanner);
    }
}

static inline bool hw_usd_accept(hw_usd_scanner *scanner, char c) {
    if (*scanner->at != c) {
        return false;
    }
    hw_usd_advance(scanner, scanner->at + 1);
    return true;
}

static inline void hw_usd_expect(hw_usd_scanner *scanner, char c) {
    if (!hw_usd_accept(scanner, c)) {
        hw_usd_expected(scanner, (const char[]){'\'', c, '\'', '\0'});
    }
}

// Relies on the padding after the text.
static inline bool hw_usd_accept_word(hw_usd_scanner *scanner, const char *word) {
    size_t size = strlen(word);
    const char *after = scanner->at + size;
    if (memcmp(scanner->at, word, size) != 0 || hw_usd_is_name_byte(*after) || *after == ':') {
        return false;
    }
    hw_usd_advance(scanner, after);
    return true;
}

static inline bool hw_usd_at_string(const hw_usd_scanner *scanner) {
    return *scanner->at == '"' || *scanner->at == '\'';
}

// Counts a level of brackets, for the caller to take off `depth` again.
void hw_usd_descend(hw_usd_scanner *scanner);

// Each returns a token. A name may be several identifiers joined by characters of `separators`, and
// a type name may end in "[]".
const char *hw_usd_scan_name(hw_usd_scanner *scanner, const char *separators, const char *what);
const char *hw_usd_scan_type_name(hw_usd_scanner *scanner);
const char *hw_usd_scan_string(hw_usd_scanner *scanner);
const char *hw_usd_scan_asset(hw_usd_scanner *scanner);
// What stands between '<' and '>'.
hw_bytes hw_usd_scan_path(hw_usd_scanner *scanner);

// Passes one value, checking little more than that its brackets close.
void hw_usd_skip_value(hw_usd_scanner *scanner);

#endif
