// Scanning the line-based formats: OBJ, MTL and ASCII STL. The text comes from hw_read_file, so a
// zero byte follows it, and that ends a line like CR and LF do.
#ifndef HW_IMPORT_LINES_H
#define HW_IMPORT_LINES_H

#include "base/file.h"

static inline bool hw_is_line_end(char c) {
    return c == '\n' || c == '\r' || c == '\0';
}

static inline bool hw_is_word_end(char c) {
    return (unsigned char)c <= ' ';
}

static inline const char *hw_skip_blanks(const char *at) {
    while (hw_is_word_end(*at) && !hw_is_line_end(*at)) {
        at++;
    }
    return at;
}

const char *hw_line_end(const char *at);
const char *hw_word_end(const char *at);

// What follows `keyword` and its blanks, or NULL if another word is at `at`. `keyword` is in lower
// case, and the text may be in any.
static inline const char *hw_after_keyword(const char *at, const char *keyword) {
    for (; *keyword; at++, keyword++) {
        if ((*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *keyword) {
            return NULL;
        }
    }
    return hw_is_word_end(*at) ? hw_skip_blanks(at) : NULL;
}

// The rest of the line, without blanks at its end.
char *hw_rest_of_line(hw_arena *out, const char *at);

// Fails with the line number, what was `expected` at `at`, and what is there.
_Noreturn void hw_fail_expected(hw_task *task, hw_bytes text, const char *at, const char *expected);

// Where to cut `text` into pieces that are parsed in parallel: `*count` + 1 positions, from its
// start to its end. `next_cut` gives the first good place at or after `at`, or one past the end.
const char **hw_cut_text(hw_arena *out, hw_bytes text,
                         const char *(*next_cut)(const char *at, const char *end), size_t *count);

#endif
