#include "import/usd/patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct hw_usd_patterns {
    hw_task *task;
    const char *option;
    pcre2_code **codes;
    size_t count;
    pcre2_match_data *match;
};

enum { MESSAGE_SIZE = 256 };

static void free_code(void *code) {
    pcre2_code_free(code);
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

static pcre2_code *compile(hw_arena *out, const char *pattern, const char *option) {
    int error;
    PCRE2_SIZE offset;
    // ALT_BSUX reads \uXXXX as Python does.
    uint32_t flags = PCRE2_ANCHORED | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_ALT_BSUX;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, flags, &error, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[MESSAGE_SIZE];
        pcre2_get_error_message(error, message, sizeof message);
        hw_fail(hw_arena_task(out), HW_ERROR_ARGUMENT,
                "%s: \"%s\" is not a regular expression: %s at position %zu", option, pattern,
                (const char *)message, offset);
    }
    hw_defer(out, free_code, code);
    return code;
}

hw_usd_patterns *hw_usd_compile_patterns(hw_arena *out, hw_string_list list, const char *option) {
    hw_usd_patterns *patterns = HW_NEW(out, hw_usd_patterns);
    patterns->task = hw_arena_task(out);
    patterns->option = option;
    patterns->codes = HW_ALLOC(out, pcre2_code *, list.count);
    for (; patterns->count < list.count; patterns->count++) {
        patterns->codes[patterns->count] = compile(out, list.items[patterns->count], option);
    }
    patterns->match = pcre2_match_data_create(1, NULL);
    if (!patterns->match) {
        hw_fail(patterns->task, HW_ERROR_MEMORY, "out of memory");
    }
    hw_defer(out, free_match, patterns->match);
    return patterns;
}

bool hw_usd_patterns_match(hw_usd_patterns *patterns, const char *name) {
    for (size_t i = 0; i < patterns->count; i++) {
        int result = pcre2_match(patterns->codes[i], (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
                                 patterns->match, NULL);
        if (result >= 0) {
            return true;
        }
        if (result != PCRE2_ERROR_NOMATCH) {
            hw_fail(patterns->task, HW_ERROR_ARGUMENT,
                    "%s: pattern %zu backtracks too much on the name \"%s\"; simplify it",
                    patterns->option, i + 1, name);
        }
    }
    return false;
}
