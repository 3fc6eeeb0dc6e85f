#include "usd/expression.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/number.h"
#include "usd/path.h"

// Variables that use each other could otherwise double the work at each level.
enum { MAX_STEPS = 100000, MAX_STRING_SIZE = 65536 };

typedef enum term_kind { NONE, BOOLEAN, INTEGER, STRING, LIST } term_kind;

typedef struct term {
    term_kind kind;
    int64_t number; // Or the length of a list.
    const char *string;
    const struct term *items;
} term;

typedef HW_ARRAY(term) term_list;

typedef struct evaluator {
    hw_arena *arena;
    hw_usd_value variables;
    const char *at;
    bool skipping; // In the branch of an `if` that is not taken.
    size_t depth, steps;
    const char *result;
} evaluator;

static void require(const evaluator *e, bool holds, const char *problem) {
    if (!holds) {
        hw_fail(hw_arena_task(e->arena), HW_ERROR_INPUT, "%s", problem);
    }
}

bool hw_usd_is_expression(const char *text) {
    size_t size = strlen(text);
    return size >= 2 && text[0] == '`' && text[size - 1] == '`';
}

static bool accept(evaluator *e, const char *symbol) {
    e->at += strspn(e->at, " \t\r\n");
    bool found = hw_starts_with(e->at, symbol);
    e->at += found ? strlen(symbol) : 0;
    return found;
}

static const char *parse_name(evaluator *e) {
    const char *start = e->at;
    while (hw_usd_is_name_byte(*e->at)) {
        e->at++;
    }
    require(e, e->at > start, "a value or a name is missing");
    return hw_substring(e->arena, start, (size_t)(e->at - start));
}

static term parse_term(evaluator *e);

static term evaluate_text(evaluator *e, const char *text) {
    if (!hw_usd_is_expression(text)) {
        return (term){STRING, .string = text};
    }
    const char *resume = e->at;
    e->at = text + 1;
    term result = parse_term(e);
    require(e, accept(e, "`") && !*e->at, "it goes on after its value");
    e->at = resume;
    return result;
}

static term element_of(evaluator *e, hw_usd_value value, size_t index) {
    hw_usd_scalar scalar = value.type->scalar;
    if (scalar == HW_USD_STRING) {
        return evaluate_text(e, ((const char *const *)value.data)[index]);
    }
    require(e, value.type->width == 1 && scalar <= HW_USD_INT64,
            "a variable is not a string, a bool or an integer");
    return (term){scalar == HW_USD_BOOL ? BOOLEAN : INTEGER,
                  scalar == HW_USD_INT64 ? ((const int64_t *)value.data)[index]
                                         : (int64_t)hw_usd_number_at(value, index)};
}

// Reads "NAME}". Within a string, a variable without a value stays as it is written.
static term parse_variable(evaluator *e, bool in_string) {
    const char *name = parse_name(e);
    require(e, *e->at++ == '}', "a '}' is missing");
    hw_usd_value value = hw_usd_lookup(e->variables, name);
    if (e->skipping || !value.type) {
        require(e, e->skipping || in_string, hw_format(e->arena, "%s has no value", name));
        return (term){STRING, .string = hw_format(e->arena, "${%s}", name)};
    }
    if (!value.is_array) {
        return element_of(e, value, 0);
    }
    term *items = HW_ALLOC(e->arena, term, value.count);
    for (size_t i = 0; i < value.count; i++) {
        require(e, ++e->steps < MAX_STEPS, "it is too long");
        items[i] = element_of(e, value, i);
    }
    return (term){LIST, (int64_t)value.count, .items = items};
}

static term parse_string(evaluator *e, char quote) {
    hw_text text = {.arena = e->arena};
    while (*e->at != quote) {
        require(e, *e->at && text.count < MAX_STRING_SIZE, "a string is too long, or never ends");
        if (hw_starts_with(e->at, "${")) {
            e->at += 2;
            term part = parse_variable(e, true);
            require(e, part.kind == STRING || part.kind == NONE, "only a string fits in a string");
            hw_append(&text, part.kind == STRING ? part.string : "");
        } else {
            e->at += e->at[0] == '\\' && e->at[1];
            hw_append_char(&text, *e->at++);
        }
    }
    e->at++;
    return (term){STRING, .string = hw_text_string(&text)};
}

static int compare(const evaluator *e, term a, term b) {
    require(e, a.kind == b.kind && a.kind != LIST,
            "lists, or values of different types, are compared");
    if (a.kind == STRING) {
        return strcmp(a.string, b.string);
    }

    return (a.number > b.number) - (a.number < b.number);
}

static bool truth(const evaluator *e, term value) {
    require(e, value.kind == BOOLEAN, "a condition is not a bool");
    return value.number;
}

static int64_t length(const evaluator *e, term value) {
    require(e, value.kind == STRING || value.kind == LIST, "a list or a string is needed");
    return value.kind == STRING ? (int64_t)strlen(value.string) : value.number;
}

static bool contains(const evaluator *e, term whole, term part) {
    if (whole.kind == STRING && part.kind == STRING) {
        return strstr(whole.string, part.string);
    }
    require(e, whole.kind == LIST, "a list, or two strings, are needed");
    for (int64_t i = 0; i < whole.number; i++) {
        if (compare(e, whole.items[i], part) == 0) {
            return true;
        }
    }
    return false;
}

static term element_at(const evaluator *e, term whole, term index) {
    int64_t size = length(e, whole);
    require(e, index.kind == INTEGER && index.number >= -size && index.number < size,
            "an index is out of range");
    int64_t i = index.number < 0 ? index.number + size : index.number;
    return whole.kind == LIST
               ? whole.items[i]
               : (term){STRING, .string = hw_substring(e->arena, whole.string + i, 1)};
}

static bool matches(const evaluator *e, term subject, term pattern) {
    for (int64_t i = 0; subject.kind == LIST && i < subject.number; i++) {
        if (matches(e, subject.items[i], pattern)) {
            return true;
        }
    }
    if (subject.kind == LIST) {
        return false;
    }
    require(e, subject.kind == STRING && pattern.kind == STRING, "two strings are needed");
    int error;
    PCRE2_SIZE place;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.string, PCRE2_ZERO_TERMINATED, 0, &error, &place, NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int status =
        pcre2_match(code, (PCRE2_SPTR)subject.string, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL);
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    require(e, status >= PCRE2_ERROR_NOMATCH, "a regular expression is not valid");
    return status != PCRE2_ERROR_NOMATCH;
}

static term call_binary(const evaluator *e, const char *name, term a, term b) {
    // Whether each holds when the first value is less, equal or greater.
    static const struct {
        const char *name;
        bool holds[3];
    } COMPARISONS[] = {{"eq", {0, 1, 0}},  {"neq", {1, 0, 1}}, {"lt", {1, 0, 0}},
                       {"leq", {1, 1, 0}}, {"gt", {0, 0, 1}},  {"geq", {0, 1, 1}}};
    for (size_t i = 0; i < HW_COUNT_OF(COMPARISONS); i++) {
        if (hw_equal(name, COMPARISONS[i].name)) {
            int order = compare(e, a, b);
            return (term){BOOLEAN, COMPARISONS[i].holds[1 + (order > 0) - (order < 0)]};
        }
    }
    if (hw_equal(name, "at")) {
        return element_at(e, a, b);
    }
    bool is_search = hw_equal(name, "contains");
    require(e, is_search || hw_equal(name, "matches_regex"), "a function is unknown");
    return (term){BOOLEAN, (is_search ? contains : matches)(e, a, b)};
}

static term call(const evaluator *e, const char *name, term_list arguments) {
    const term *first = arguments.items;
    size_t count = arguments.count, held = 0;
    if (hw_equal(name, "if") && (count == 2 || count == 3)) {
        return truth(e, *first) ? first[1] : count == 3 ? first[2] : (term){NONE};
    }
    if (count > 1 && (hw_equal(name, "and") || hw_equal(name, "or"))) {
        for (size_t i = 0; i < count; i++) {
            held += truth(e, first[i]);
        }
        return (term){BOOLEAN, hw_equal(name, "or") ? held > 0 : held == count};
    }
    if (count && hw_equal(name, "defined")) {
        for (size_t i = 0; i < count; i++) {
            require(e, first[i].kind == STRING, "the name of a variable is not a string");
            held += hw_usd_lookup(e->variables, first[i].string).type != NULL;
        }
        return (term){BOOLEAN, held == count};
    }
    if (count == 1 && hw_equal(name, "not")) {
        return (term){BOOLEAN, !truth(e, *first)};
    }
    if (count == 1 && hw_equal(name, "len")) {
        return (term){INTEGER, length(e, *first)};
    }
    require(e, count == 2, "a function is unknown, or has the wrong number of arguments");
    return call_binary(e, name, first[0], first[1]);
}

static term_list parse_terms(evaluator *e, const char *close, bool are_branches) {
    term_list terms = {0};
    bool was_skipping = e->skipping;
    while (!accept(e, close)) {
        require(e, !terms.count || accept(e, ","), "a ',' or a closing bracket is missing");
        e->skipping = was_skipping || (are_branches && terms.count &&
                                       truth(e, terms.items[0]) != (terms.count == 1));
        HW_PUSH(e->arena, &terms, parse_term(e));
    }
    e->skipping = was_skipping;
    return terms;
}

static term parse_word(evaluator *e) {
    const char *name = parse_name(e);
    if (accept(e, "(")) {
        term_list arguments = parse_terms(e, ")", hw_equal(name, "if"));
        return e->skipping ? (term){NONE} : call(e, name, arguments);
    }
    if (hw_equal(name, "None") || hw_equal(name, "none")) {
        return (term){NONE};
    }
    bool is_true = hw_equal(name, "True") || hw_equal(name, "true");
    require(e, is_true || hw_equal(name, "False") || hw_equal(name, "false"), "a word is unknown");
    return (term){BOOLEAN, is_true};
}

static term parse_term(evaluator *e) {
    int64_t max_depth = hw_task_config(hw_arena_task(e->arena))->limits.max_nesting;
    require(e, (int64_t)++e->depth <= max_depth && ++e->steps < MAX_STEPS,
            "it is too long, or a variable uses itself");
    term result = {INTEGER};
    if (accept(e, "${")) {
        result = parse_variable(e, false);
    } else if (accept(e, "\"") || accept(e, "'")) {
        result = parse_string(e, e->at[-1]);
    } else if (accept(e, "[")) {
        term_list items = parse_terms(e, "]", false);
        result = (term){LIST, (int64_t)items.count, .items = items.items};
    } else {
        const char *end =
            hw_parse_integer(e->at, e->at + strspn(e->at, "-0123456789"), &result.number);
        e->at = end ? end : e->at;
        result = end ? result : parse_word(e);
    }
    e->depth--;
    return result;
}

static void evaluate_to_string(hw_task *task, void *user) {
    (void)task;
    evaluator *e = user;
    term result = evaluate_text(e, e->at);
    require(e, result.kind == STRING || result.kind == NONE, "its value is not a string");
    e->result = result.kind == STRING ? result.string : "";
}

const char *hw_usd_evaluate(hw_arena *out, const char *text, hw_usd_value variables,
                            const char *layer) {
    if (!hw_usd_is_expression(text)) {
        return text;
    }
    hw_task *task = hw_arena_task(out);
    evaluator e = {hw_scratch_begin(task), variables, text};
    const char *subject = hw_set_subject(task, NULL);
    hw_status status = hw_attempt(task, evaluate_to_string, &e);
    hw_set_subject(task, subject);
    if (status != HW_OK) {
        hw_warn(task, "%s: the expression %s is ignored: %s", layer, text, hw_failure(task));
    }
    const char *result = status == HW_OK ? hw_string_copy(out, e.result) : NULL;
    hw_scratch_end(e.arena);
    return result;
}
