#include "import/lines.h"

#include "base/math.h"
#include "base/text.h"

enum { PIECE_SIZE = 1 << 17, MAX_QUOTED = 40 };

const char *hw_line_end(const char *at) {
    return at + strcspn(at, "\r\n");
}

const char *hw_word_end(const char *at) {
    while (!hw_is_word_end(*at)) {
        at++;
    }
    return at;
}

char *hw_rest_of_line(hw_arena *out, const char *at) {
    const char *end = hw_line_end(at);
    while (end > at && hw_is_word_end(end[-1])) {
        end--;
    }
    return hw_substring(out, at, (size_t)(end - at));
}

void hw_fail_expected(hw_task *task, hw_bytes text, const char *at, const char *expected) {
    size_t line = hw_line_number(text, at);
    size_t size = (size_t)(hw_word_end(at) - at);
    if (size == 0) {
        hw_fail(task, HW_ERROR_INPUT, "line %zu: expected %s, and the %s", line, expected,
                at < text.data + text.size ? "line ends" : "file ends; it may be truncated");
    }
    hw_fail(task, HW_ERROR_INPUT, "line %zu: expected %s, and found \"%.*s\"%s", line, expected,
            (int)hw_min_size(size, MAX_QUOTED), at,
            memchr(at, ',', size) ? "; save the file with decimal points, not commas" : "");
}

const char **hw_cut_text(hw_arena *out, hw_bytes text,
                         const char *(*next_cut)(const char *at, const char *end), size_t *count) {
    const char **cuts = HW_ALLOC(out, const char *, text.size / PIECE_SIZE + 2);
    const char *end = text.data + text.size;
    *count = 0;
    for (cuts[0] = text.data; cuts[*count] < end; ++*count) {
        const char *at = cuts[*count];
        at = end - at > PIECE_SIZE ? next_cut(at + PIECE_SIZE, end) : end;
        cuts[*count + 1] = at < end ? at : end;
    }
    return cuts;
}
