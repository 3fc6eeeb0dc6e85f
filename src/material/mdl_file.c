#include "material/mdl_file.h"

#include <ctype.h>

#include "base/number.h"
#include "base/text.h"

// A preset may be a preset of another in the same file.
enum { MAX_PRESETS = 16 };

typedef struct source {
    hw_arena *arena;
    const char *folder, *suffix;
    HW_ARRAY(const char *) tokens; // A string keeps its opening quote.
} source;

// Tokens from `begin` up to `end`.
typedef struct span {
    size_t begin, end;
} span;

static const char *token_end(const char *at, const char *end) {
    if (*at == '"') {
        for (at++; at < end && *at != '"'; at++) {
            at += *at == '\\' && at + 1 < end;
        }
        return at;
    }
    double value;
    const char *after = isalpha((unsigned char)*at) ? NULL : hw_parse_real(at, end, &value);
    after = after ? after : at;
    while (after < end && (isalnum((unsigned char)*after) || *after == '_')) {
        after++;
    }
    return after > at ? after : at + 1 + (at + 1 < end && at[0] == ':' && at[1] == ':');
}

static void split_tokens(source *file, hw_bytes text) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; at < end;) {
        if (at + 1 < end && at[0] == '/' && at[1] == '/') {
            while (at < end && *at != '\n' && *at != '\r') {
                at++;
            }
        } else if (at + 1 < end && at[0] == '/' && at[1] == '*') {
            at = memmem(at + 2, (size_t)(end - at - 2), "*/", 2);
            at = at ? at + 2 : end;
        } else if ((unsigned char)*at <= ' ') {
            at++;
        } else {
            const char *after = token_end(at, end);
            HW_PUSH(file->arena, &file->tokens,
                    hw_substring(file->arena, at, (size_t)(after - at)));
            at = after + (*at == '"' && after < end);
        }
    }
}

static const char *token(const source *file, size_t index) {
    return index < file->tokens.count ? file->tokens.items[index] : "";
}

// The first of these characters that is outside brackets, or the end of the brackets that `from` is
// within.
static size_t find_outside(const source *file, size_t from, const char *characters) {
    size_t depth = 0;
    for (; from < file->tokens.count; from++) {
        char first = token(file, from)[0];
        if (depth == 0 && (strchr(characters, first) || strchr(")]}", first))) {
            break;
        }
        depth += strchr("([{", first) != NULL;
        depth -= strchr(")]}", first) != NULL;
    }
    return from;
}

static void read_texture(const source *file, span value, hw_shader_input *input) {
    for (size_t i = value.begin; i < value.end; i++) {
        const char *word = token(file, i);
        if (word[0] == '"' && word[1]) {
            const char *name = word + (hw_starts_with(word, "\"./") ? 3 : 1);
            input->text = hw_format(file->arena, "%s%s%s", file->folder, name, file->suffix);
        } else if (hw_equal(word, "gamma_srgb") || hw_equal(word, "gamma_linear")) {
            input->color_space = word + strlen("gamma_");
        }
    }
}

// A number, a truth value, a mono_mode, or a constructor of numbers.
static bool read_numbers(const source *file, span value, hw_shader_input *input) {
    static const struct {
        const char *word;
        double number;
    } NAMED[] = {{"false", 0},        {"true", 1},           {"mono_alpha", 0},
                 {"mono_average", 1}, {"mono_luminance", 2}, {"mono_maximum", 3}};
    for (size_t i = value.begin; i < value.end; i++) {
        const char *word = token(file, i);
        double number;
        bool is_number =
            !isalpha((unsigned char)*word) && hw_parse_real(word, word + strlen(word), &number);
        for (size_t k = 0; k < HW_COUNT_OF(NAMED) && !is_number; k++) {
            is_number = hw_equal(word, NAMED[k].word);
            number = NAMED[k].number;
        }
        if (is_number && input->size < 4) {
            input->numbers[input->size++] = number;
        } else if (!strchr("(,):", *word) && !hw_equal(token(file, i + 1), "::") &&
                   !hw_equal(word, "color") && !hw_starts_with(word, "float")) {
            return false;
        }
    }
    return input->size > 0;
}

// `outer` has the parameters that a value may name.
static void add_input(const source *file, hw_shader *shader, const char *name, span value,
                      const hw_shader *outer) {
    const size_t most = 1024; // Keeps the searches by name short.
    hw_shader_input input = {0};
    const hw_shader_input *parameter = hw_find_shader_input(outer, token(file, value.begin));
    if (parameter && value.end == value.begin + 1) {
        input = *parameter;
    } else if (hw_equal(token(file, value.begin), "texture_2d")) {
        read_texture(file, value, &input);
    } else if (!(input.has_numbers = read_numbers(file, value, &input))) {
        return;
    }
    input.name = name;
    if (shader->inputs.count < most && !hw_find_shader_input(shader, name)) {
        HW_PUSH(file->arena, &shader->inputs, input);
    }
}

// Reads `name <separator> value, ...` from `at`, and returns the token after the closing bracket.
static size_t add_inputs(const source *file, size_t at, const char *separator, hw_shader *shader,
                         const hw_shader *outer) {
    do {
        size_t end = find_outside(file, at, ",");
        size_t mark = at;
        while (mark < end && !hw_equal(token(file, mark), separator)) {
            mark++;
        }
        if (mark < end) {
            span value = {mark + 1, find_outside(file, mark + 1, ",[")};
            add_input(file, shader, token(file, mark - 1), value, outer);
        }
        at = end + 1;
    } while (hw_equal(token(file, at - 1), ","));
    return at;
}

// Returns whether the shader became a call of another material.
static bool apply_material(const source *file, hw_shader *shader) {
    size_t at = 2;
    while (at < file->tokens.count && !(hw_equal(token(file, at - 2), "material") &&
                                        hw_equal(token(file, at - 1), shader->id))) {
        at++;
    }
    if (!hw_equal(token(file, at), "(")) {
        return false;
    }
    bool is_variant = hw_equal(token(file, at + 1), "*");
    at = find_outside(file, add_inputs(file, at + 1, "=", shader, shader), "=;") + 1;
    if (hw_equal(token(file, at), "let")) {
        at = find_outside(file, at + 2, "") + 2;
    }
    at = find_outside(file, at, "(;");
    if (!hw_equal(token(file, at), "(") || hw_equal(token(file, at - 1), "material")) {
        return false;
    }
    // A variant has the parameters of what it calls, so the shader's own inputs carry over.
    hw_shader outer = *shader;
    *shader = is_variant ? outer : (hw_shader){.name = outer.name};
    outer.inputs.count *= !is_variant;
    shader->id = token(file, at - 1);
    add_inputs(file, at + 1, ":", shader, &outer);
    return true;
}

void hw_apply_mdl_file(hw_arena *out, hw_shader *shader, hw_bytes text, const char *folder,
                       const char *suffix) {
    source file = {out, folder, suffix};
    split_tokens(&file, text);
    for (int count = 0; count < MAX_PRESETS && apply_material(&file, shader); count++) {
    }
}
