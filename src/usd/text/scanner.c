#include "usd/text/scanner.h"

#include <ctype.h>

enum { MAX_QUOTED_SIZE = 24 };

void hw_usd_fail_at(const hw_usd_scanner *scanner, const char *at, const char *problem) {
    hw_fail(hw_arena_task(scanner->arena), HW_ERROR_INPUT, "%s:%zu: %s", scanner->layer->path,
            hw_line_number(scanner->layer->bytes, at), problem);
}

void hw_usd_expected(const hw_usd_scanner *scanner, const char *what) {
    const hw_bytes text = scanner->layer->bytes;
    int size = (int)hw_min_size(strcspn(scanner->at, " \t\r\n"), MAX_QUOTED_SIZE);
    const char *found = size ? hw_format(scanner->arena, "'%.*s'", size, scanner->at)
                        : scanner->at < text.data + text.size ? "a zero byte"
                                                              : "the end of the file";
    hw_usd_fail_at(scanner, scanner->at,
                   hw_format(scanner->arena, "expected %s, found %s", what, found));
}

// The end of the comment at `at`, or `at` if none starts there.
static const char *comment_end(const hw_usd_scanner *scanner, const char *at) {
    if (at[0] == '#' || (at[0] == '/' && at[1] == '/')) {
        return at + strcspn(at, "\r\n");
    }
    if (at[0] != '/' || at[1] != '*') {
        return at;
    }
    const char *close = strstr(at + 2, "*/");
    if (!close) {
        hw_usd_fail_at(scanner, at, "this comment never ends");
    }
    return close + 2;
}

void hw_usd_skip_comments(hw_usd_scanner *scanner) {
    for (const char *end; (end = comment_end(scanner, scanner->at)) != scanner->at;) {
        scanner->at = end + strspn(end, " \t\r\n");
    }
}

void hw_usd_descend(hw_usd_scanner *scanner) {
    hw_task *task = hw_arena_task(scanner->arena);
    int64_t limit = hw_task_config(task)->limits.max_nesting;
    if ((int64_t)++scanner->depth > limit) {
        HW_CHECK_LIMIT(task, max_nesting, scanner->depth,
                       hw_format(scanner->arena, "levels of brackets at %s:%zu",
                                 scanner->layer->path,
                                 hw_line_number(scanner->layer->bytes, scanner->at)));
    }
}

static const char *name_end(const hw_usd_scanner *scanner, const char *separators,
                            const char *what) {
    const char *at = scanner->at;
    for (;;) {
        if (!hw_usd_is_name_byte(*at) || isdigit((unsigned char)*at)) {
            hw_usd_expected(scanner, what);
        }
        while (hw_usd_is_name_byte(*at)) {
            at++;
        }
        if (*at != ':' && *at != '.') {
            return at;
        }
        size_t gap = strspn(at, separators);
        if (!gap) {
            return at;
        }
        at += gap;
    }
}

const char *hw_usd_scan_name(hw_usd_scanner *scanner, const char *separators, const char *what) {
    const char *start = scanner->at, *end = name_end(scanner, separators, what);
    hw_usd_advance(scanner, end);
    return hw_usd_intern(scanner->names, start, (size_t)(end - start));
}

const char *hw_usd_scan_type_name(hw_usd_scanner *scanner) {
    const char *start = scanner->at, *end = name_end(scanner, ":", "a type");
    size_t size = (size_t)(end - start);
    hw_usd_advance(scanner, end);
    if (!hw_usd_accept(scanner, '[')) {
        return hw_usd_intern(scanner->names, start, size);
    }
    hw_usd_expect(scanner, ']');
    if (end[0] == '[' && end[1] == ']') {
        return hw_usd_intern(scanner->names, start, size + 2);
    }
    return hw_usd_token(scanner->names, hw_format(scanner->arena, "%.*s[]", (int)size, start));
}

// Text between two fences, of one character or three.
typedef struct fenced {
    const char *start, *end, *after;
} fenced;

static fenced find_string(const hw_usd_scanner *scanner, const char *open) {
    char quote = *open;
    size_t fence = open[1] == quote && open[2] == quote ? 3 : 1;
    for (const char *at = open + fence; *at && (fence == 3 || *at != '\n'); at++) {
        if (*at == '\\' && at[1]) {
            at++;
        } else if (*at == quote && (fence == 1 || (at[1] == quote && at[2] == quote))) {
            return (fenced){open + fence, at, at + fence};
        }
    }
    hw_usd_fail_at(scanner, open, "this string never ends");
}

static fenced find_asset(const hw_usd_scanner *scanner, const char *open) {
    size_t fence = hw_starts_with(open, "@@@") ? 3 : 1;
    for (const char *at = open + fence; *at && *at != '\n'; at++) {
        if (fence == 3 && hw_starts_with(at, "\\@@@")) {
            at += 3;
        } else if (fence == 1 ? *at == '@' : hw_starts_with(at, "@@@")) {
            // Up to two more belong to the path.
            at += fence == 3 ? hw_min_size(strspn(at + 3, "@"), 2) : 0;
            return (fenced){open + fence, at, at + fence};
        }
    }
    hw_usd_fail_at(scanner, open, "this asset path never ends");
}

static fenced find_path(const hw_usd_scanner *scanner, const char *open) {
    const char *close = open + strcspn(open, ">\n");
    if (*close != '>') {
        hw_usd_fail_at(scanner, open, "this path never ends");
    }
    return (fenced){open + 1, close, close + 1};
}

// Reads what follows a backslash.
static char read_escape(const char **at, const char *end) {
    static const char LETTERS[] = "abfnrtv", MEANINGS[] = "\a\b\f\n\r\t\v",
                      DIGITS[] = "0123456789abcdef";
    const char *letter = strchr(LETTERS, **at);
    bool hexadecimal = **at == 'x';
    if (!hexadecimal && (**at < '0' || **at > '7')) {
        char c = *(*at)++;
        return letter ? MEANINGS[letter - LETTERS] : c;
    }
    *at += hexadecimal;
    unsigned code = 0, base = hexadecimal ? 16 : 8;
    for (int left = hexadecimal ? 2 : 3; left && *at < end; left--, ++*at) {
        const char *digit = memchr(DIGITS, tolower((unsigned char)**at), base);
        if (!digit) {
            break;
        }
        code = code * base + (unsigned)(digit - DIGITS);
    }
    return (char)code;
}

const char *hw_usd_scan_string(hw_usd_scanner *scanner) {
    if (!hw_usd_at_string(scanner)) {
        hw_usd_expected(scanner, "a quoted string");
    }
    fenced string = find_string(scanner, scanner->at);
    hw_usd_advance(scanner, string.after);
    size_t size = (size_t)(string.end - string.start);
    if (!memchr(string.start, '\\', size)) {
        return hw_usd_intern(scanner->names, string.start, size);
    }
    hw_text text = {.arena = scanner->arena};
    for (const char *at = string.start; at < string.end;) {
        char c = *at++;
        hw_append_char(&text, c == '\\' ? read_escape(&at, string.end) : c);
    }
    return hw_usd_token(scanner->names, hw_text_string(&text));
}

const char *hw_usd_scan_asset(hw_usd_scanner *scanner) {
    if (*scanner->at != '@') {
        hw_usd_expected(scanner, "an asset path such as @file.usd@");
    }
    fenced asset = find_asset(scanner, scanner->at);
    hw_usd_advance(scanner, asset.after);
    if (asset.after == asset.end + 1) {
        return hw_usd_intern(scanner->names, asset.start, (size_t)(asset.end - asset.start));
    }
    hw_text text = {.arena = scanner->arena};
    for (const char *at = asset.start; at < asset.end; at++) {
        at += hw_starts_with(at, "\\@@@");
        hw_append_char(&text, *at);
    }
    return hw_usd_token(scanner->names, hw_text_string(&text));
}

hw_bytes hw_usd_scan_path(hw_usd_scanner *scanner) {
    if (*scanner->at != '<') {
        hw_usd_expected(scanner, "a path such as </World>");
    }
    fenced path = find_path(scanner, scanner->at);
    hw_usd_advance(scanner, path.after);
    return (hw_bytes){path.start, (size_t)(path.end - path.start)};
}

// The end of whatever may hide a bracket: a string, an asset, a path or a comment.
static const char *quoted_end(const hw_usd_scanner *scanner, const char *at) {
    if (*at == '"' || *at == '\'') {
        return find_string(scanner, at).after;
    }
    if (*at == '@' || *at == '<') {
        return (*at == '@' ? find_asset : find_path)(scanner, at).after;
    }
    const char *end = comment_end(scanner, at);
    return end > at ? end : at + 1;
}

// Only brackets of the opening kind are counted, so a long array is passed at memory speed.
static void skip_brackets(hw_usd_scanner *scanner) {
    const char *at = scanner->at;
    const char open = *at, close = open == '[' ? ']' : open == '(' ? ')' : '}';
    const char stops[] = {open, close, '"', '\'', '@', '<', '#', '/', '\0'};
    size_t depth = 0;
    do {
        at += strcspn(at, stops);
        if (!*at) {
            hw_usd_fail_at(scanner, scanner->at, "this bracket never closes");
        }
        depth += *at == open;
        depth -= *at == close;
        at = *at == open || *at == close ? at + 1 : quoted_end(scanner, at);
    } while (depth);
    hw_usd_advance(scanner, at);
}

void hw_usd_skip_value(hw_usd_scanner *scanner) {
    const char *at = scanner->at;
    if (*at == '[' || *at == '(' || *at == '{') {
        skip_brackets(scanner);
    } else if (hw_usd_at_string(scanner) || *at == '@' || *at == '<') {
        hw_usd_advance(scanner, quoted_end(scanner, at));
    } else if (hw_usd_accept_word(scanner, "edit")) {
        if (*scanner->at == '[') {
            skip_brackets(scanner);
        }
    } else {
        while (hw_usd_is_name_byte(*at) || *at == '.' || *at == '-' || *at == '+') {
            at++;
        }
        if (at == scanner->at) {
            hw_usd_expected(scanner, "a value");
        }
        hw_usd_advance(scanner, at);
    }
}
