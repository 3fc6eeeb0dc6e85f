// From the words of a command line to settings.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli.h"

enum { MAX_NAME = 64, MAX_COMPONENTS = 4 };

typedef struct parser {
    settings *result;
    char **next, **end;
} parser;

typedef struct suggestion {
    const char *typed;
    size_t length;
    const char *best;
    size_t best_distance;
} suggestion;

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t edit_distance(const char *name, const char *typed, size_t length) {
    size_t row[MAX_NAME + 1];
    length = least(length, MAX_NAME);
    for (size_t j = 0; j <= length; j++) {
        row[j] = j;
    }
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool same = *name == (typed[j - 1] == '-' ? '_' : typed[j - 1]);
            size_t distance = least(diagonal + !same, least(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = distance;
        }
    }
    return row[length];
}

// Keeps the nearest name, among those within a slip or two and those that start with what was
// typed.
static void consider(suggestion *guess, const char *name) {
    size_t distance = edit_distance(name, guess->typed, guess->length);
    bool is_near = distance <= 1 + guess->length / 3 ||
                   (guess->length > 2 && strncmp(name, guess->typed, guess->length) == 0);
    if (is_near && (!guess->best || distance < guess->best_distance)) {
        guess->best = name;
        guess->best_distance = distance;
    }
}

static const command *find_command(const char *name) {
    suggestion guess = {name, strlen(name)};
    for (size_t i = 0; command_at(i); i++) {
        if (strcmp(command_at(i)->name, name) == 0) {
            return command_at(i);
        }
        consider(&guess, command_at(i)->name);
    }
    if (guess.best) {
        usage_error("there is no command '%s'; did you mean '%s'?", name, guess.best);
    }
    if (hw_reads_format(name)) {
        usage_error("a command comes first, as in 'hullwright convert %s -o model.xml'", name);
    }
    usage_error("there is no command '%s'; 'hullwright --help' lists them", name);
}

static _Noreturn void refuse_flag(const parser *state, const char *word, size_t length) {
    size_t dashes = strspn(word, "-");
    const char *negation = strncmp(word + dashes, "no-", 3) == 0 ? "no-" : "";
    size_t skipped = dashes + strlen(negation);
    suggestion guess = {word + skipped, length - skipped};
    if (has_word("unit units mm", format_string("%.*s", (int)guess.length, guess.typed))) {
        usage_error("there is no flag %.*s; --scale 0.001 reads millimetres", (int)length, word);
    }
    const hw_option_group *group;
    for (size_t g = 0; (group = flag_group_at(g)); g++) {
        for (size_t i = 0; i < group->count; i++) {
            consider(&guess, group->options[i].name);
        }
    }
    if (guess.best) {
        // An exact match after "no-" is an option that is not a switch.
        usage_error("there is no flag %.*s; did you mean --%s%s?", (int)length, word,
                    guess.best_distance ? negation : "", dashed(guess.best));
    }
    usage_error("there is no flag %.*s; 'hullwright %s --help' lists them", (int)length, word,
                state->result->command->name);
}

static bool parse_truth(const char *text, bool *value) {
    *value = has_word("true yes on 1", text);
    return *value || has_word("false no off 0", text);
}

// Reads numbers that spaces or commas separate. Returns their count, or 0 for anything else.
static size_t parse_reals(const char *text, double values[MAX_COMPONENTS]) {
    size_t count = 0;
    for (char *end; *text; text = end + strspn(end, ", ")) {
        double value = strtod(text, &end);
        if (end == text || isnan(value) || count == MAX_COMPONENTS || !strchr(", ", *end)) {
            return 0;
        }
        values[count++] = value;
    }
    return count;
}

static const char *check_range(const hw_option *flag, double value) {
    if (value >= flag->low && value <= flag->high) {
        return NULL;
    }
    return value < flag->low && flag->high >= 1e6
               ? format_string("at least %g", flag->low)
               : format_string("from %g to %g", flag->low, flag->high);
}

static const char *set_reals(double *field, const hw_option *flag, const char *text) {
    double values[MAX_COMPONENTS];
    size_t wanted = component_count(flag), count = parse_reals(text, values);
    bool is_scale = flag->offset == offsetof(settings, options.morph.scale);
    if (count != wanted && !(is_scale && count == 1)) {
        bool takes_one = wanted == 1 || is_scale;
        return format_string("%s%s",
                             is_scale    ? "1 or 3 numbers"
                             : takes_one ? "a number"
                                         : format_string("%zu numbers", wanted),
                             takes_one && count == 2 && strchr(text, ',') ? " with a decimal point"
                                                                          : "");
    }
    const char *problem = NULL;
    for (size_t i = 0; i < wanted && !problem; i++) {
        field[i] = values[i % count];
        problem = check_range(flag, field[i]);
    }
    return problem;
}

static const char *set_integer(int64_t *field, const hw_option *flag, const char *text) {
    static const char BYTE_UNITS[] = "KMGT";
    char *end;
    long double value = strtold(text, &end);
    const char *unit = *end ? strchr(BYTE_UNITS, *end & ~' ') : NULL;
    if (end != text && unit && *unit && is_byte_count(flag)) {
        value = floorl(ldexpl(value, 10 * (int)(unit - BYTE_UNITS + 1)));
        end += has_word("B iB", end + 1) ? strlen(end) : 1;
    }
    if (end == text || *end || value != floorl(value) || fabsl(value) >= 0x1p63L) {
        return "a whole number";
    }
    *field = (int64_t)value;
    return check_range(flag, (double)value);
}

static const char *set_choice(int *field, const hw_option *flag, const char *text) {
    char choices[MESSAGE_SIZE] = "one of";
    for (int i = 0; flag->words[i]; i++) {
        if (strcasecmp(flag->words[i], text) == 0) {
            *field = i;
            return NULL;
        }
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s %s", i ? "," : "", flag->words[i]);
    }
    return format_string("%s", choices);
}

// The first use of the flag replaces the default, and an empty text empties the list.
static void append_string(hw_string_list *list, const hw_option *flag, const char *text) {
    size_t kept = list->items == flag->words || !*text ? 0 : list->count;
    const char **items = keep(malloc((kept + 1) * sizeof *items));
    for (size_t i = 0; i < kept; i++) {
        items[i] = list->items[i];
    }
    items[kept] = text;
    *list = (hw_string_list){items, kept + (*text != '\0')};
}

const char *set_flag(settings *target, const hw_option *flag, const char *text) {
    void *field = (char *)target + flag->offset;
    bool truth;
    switch (flag->type) {
    case HW_OPTION_BOOL:
        return parse_truth(text, field) ? NULL : "true or false";
    case HW_OPTION_SWITCH:
        *(hw_switch *)field = parse_truth(text, &truth) ? (hw_switch)truth : HW_AUTO;
        return *(hw_switch *)field != HW_AUTO || has_word("auto", text) ? NULL : "true or false";
    case HW_OPTION_INTEGER:
        return set_integer(field, flag, text);
    case HW_OPTION_CHOICE:
        return set_choice(field, flag, text);
    case HW_OPTION_STRING:
        *(const char **)field = text;
        return NULL;
    case HW_OPTION_STRINGS:
        append_string(field, flag, text);
        return NULL;
    default:
        return set_reals(field, flag, text);
    }
}

// The words after a flag that make its value.
static const char *take_value(parser *state, const hw_option *flag) {
    bool has_next = state->next < state->end;
    if (is_switch(flag)) {
        return has_next && has_word("true false", *state->next) ? *state->next++ : "true";
    }
    if (!has_next || strncmp(*state->next, "--", 2) == 0) {
        usage_error("--%s needs a value", dashed(flag->name));
    }
    const char *text = *state->next++;
    double values[MAX_COMPONENTS];
    while (state->next < state->end && component_count(flag) > 1 &&
           parse_reals(text, values) < component_count(flag) && parse_reals(*state->next, values)) {
        text = format_string("%s %s", text, *state->next++);
    }
    return text;
}

static const char *long_form(const char *word) {
    static const char *const SHORT_FLAGS[][2] = {
        {"-o", "--output"}, {"-q", "--quiet"}, {"-h", "--help"}};
    for (size_t i = 0; i < COUNT_OF(SHORT_FLAGS); i++) {
        if (strcmp(word, SHORT_FLAGS[i][0]) == 0) {
            return SHORT_FLAGS[i][1];
        }
    }
    return word;
}

static void parse_flag(parser *state, const char *word) {
    size_t length = strcspn(word, "=");
    const char *text = word[length] ? word + length + 1 : NULL;
    const hw_option_group *group;
    const hw_option *flag = word[1] == '-' ? find_flag(word + 2, length - 2, &group) : NULL;
    if (!flag && !text && strncmp(word, "--no-", 5) == 0) {
        flag = find_flag(word + 5, length - 5, &group);
        flag = flag && is_switch(flag) ? flag : NULL;
        text = "false";
    }
    if (!flag) {
        refuse_flag(state, word, length);
    }
    text = text ? text : take_value(state, flag);
    const char *expected = set_flag(state->result, flag, text);
    if (expected) {
        usage_error("--%s must be %s, not '%s'", dashed(flag->name), expected, text);
    }
    if (!flag_applies(state->result->command, group, flag)) {
        state->result->idle_flag = dashed(flag->name);
    }
}

static bool is_folder(const char *path) {
    struct stat status;
    return (*path && path[strlen(path) - 1] == '/') ||
           (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static void check_operands(const settings *given) {
    const command *chosen = given->command;
    if (!given->input || (chosen->formats && !given->output)) {
        usage_error("%s; usage: hullwright %s %s",
                    given->input ? "the output is missing" : "an operand is missing", chosen->name,
                    chosen->operands);
    }
    if (strncmp(chosen->operands, "IN", 2) == 0 && is_folder(given->input)) {
        usage_error("'%s' is a folder; name a file in it, or convert all with 'hullwright batch'",
                    given->input);
    }
    if (!chosen->formats) {
        if (given->output) {
            usage_error("%s writes no file, so it takes no --output", chosen->name);
        }
        return;
    }
    if (*chosen->formats && is_folder(given->output)) {
        usage_error("'%s' is a folder; name a file in it that ends in one of: %s", given->output,
                    chosen->formats);
    }
    const char *extension = strrchr(given->output, '.');
    if (*chosen->formats && !(extension && has_word(chosen->formats, extension))) {
        usage_error("%s cannot write '%s'; its output ends in one of: %s", chosen->name,
                    given->output, chosen->formats);
    }
    if (is_same_file(look_at_file(given->input), look_at_file(given->output))) {
        usage_error("'%s' is both the input and the output; choose another output", given->output);
    }
}

// Handles what comes in place of a command, and ends the program.
static void run_without_command(int count, char **arguments) {
    const char *word = count > 1 ? long_form(arguments[1]) : NULL;
    if (!word) {
        print_overview(stderr);
        exit(EXIT_USAGE);
    } else if (has_word("--version version", word)) {
        printf("hullwright %s\n", hw_version());
    } else if (!has_word("--help help", word)) {
        return;
    } else if (count == 2) {
        print_overview(stdout);
    } else if (strcmp(arguments[2], "options") == 0) {
        print_options_page();
    } else {
        print_command_help(find_command(arguments[2]));
    }
    exit(EXIT_SUCCESS);
}

settings parse_arguments(int count, char **arguments) {
    run_without_command(count, arguments);
    settings result = default_settings();
    result.command = find_command(arguments[1]);
    parser state = {&result, arguments + 2, arguments + count};
    bool takes_flags = true;
    while (state.next < state.end) {
        const char *word = *state.next++;
        if (takes_flags && strcmp(word, "--") == 0) {
            takes_flags = false;
        } else if (takes_flags && word[0] == '-' && word[1]) {
            parse_flag(&state, long_form(word));
        } else if (result.input) {
            usage_error("'%s' is one operand too many; usage: hullwright %s %s", word,
                        result.command->name, result.command->operands);
        } else {
            result.input = word;
        }
    }
    if (result.help) {
        print_command_help(result.command);
        exit(EXIT_SUCCESS);
    }
    check_operands(&result);
    return result;
}
