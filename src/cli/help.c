// Help, and the manual's page of options, both made from the tables.
#include <string.h>

#include "cli.h"

enum { USAGE_WIDTH = 34 };

static const char *const PLACEHOLDERS[] = {
    [HW_OPTION_BOOL] = "",        [HW_OPTION_SWITCH] = "",      [HW_OPTION_INTEGER] = " N",
    [HW_OPTION_REAL] = " X",      [HW_OPTION_VEC3] = " X Y Z",  [HW_OPTION_QUAT] = " W X Y Z",
    [HW_OPTION_CHOICE] = " WORD", [HW_OPTION_STRING] = " TEXT", [HW_OPTION_STRINGS] = " TEXT",
};

static const char *default_text(const hw_option *flag) {
    settings defaults = default_settings();
    return flag_text(&defaults, flag);
}

static const char *choices_text(const hw_option *flag) {
    hw_string_list words = {flag->words};
    while (words.items[words.count]) {
        words.count++;
    }
    return format_string(" %s", join_words(words, "|"));
}

static const char *usage_text(const hw_option *flag) {
    bool negates = flag->type == HW_OPTION_SWITCH || (is_switch(flag) && *default_text(flag));
    const char *value =
        flag->type == HW_OPTION_CHOICE ? choices_text(flag) : PLACEHOLDERS[flag->type];
    return format_string("--%s%s%s", negates ? "[no-]" : "", dashed(flag->name), value);
}

static const char *help_text(const hw_option *flag) {
    return format_string("%s%s", flag->help, flag->type == HW_OPTION_STRINGS ? "; repeatable" : "");
}

static void print_entry(FILE *stream, const char *usage, const char *text) {
    if (strlen(usage) >= USAGE_WIDTH) {
        fprintf(stream, "  %s\n", usage);
        usage = "";
    }
    fprintf(stream, "  %-*s%s\n", USAGE_WIDTH, usage, text);
}

void print_overview(FILE *stream) {
    fputs("Hullwright turns USD scenes and mesh files into simulation-ready assets.\n\n"
          "Usage: hullwright COMMAND ... [FLAGS]\n\n",
          stream);
    const command *each;
    for (size_t i = 0; (each = command_at(i)); i++) {
        print_entry(stream, format_string("%s %s", each->name, each->operands), each->summary);
    }
    fputs("\n'hullwright COMMAND --help' lists a command's flags.\n", stream);
}

void print_command_help(const command *chosen) {
    printf("Usage: hullwright %s %s [FLAGS]\n\n%s.\n", chosen->name, chosen->operands,
           chosen->summary);
    if (chosen->formats && *chosen->formats) {
        printf("The output's extension gives its format: %s\n", chosen->formats);
    }
    const hw_option_group *group;
    for (size_t g = 0; (group = flag_group_at(g)); g++) {
        bool has_heading = false;
        for (const hw_option *flag = group->options; flag < group->options + group->count; flag++) {
            if (!flag_applies(chosen, group, flag)) {
                continue;
            }
            if (!has_heading) {
                printf("\n%s:\n", group->name);
                has_heading = true;
            }
            const char *initial = default_text(flag), *text = help_text(flag);
            print_entry(stdout, usage_text(flag),
                        *initial ? format_string("%s [%s]", text, initial) : text);
        }
    }
}

static void print_cell(const char *text, const char *quote) {
    printf(" %s", *text ? quote : "");
    for (const char *c = text; *c; c++) {
        printf("%s%c", *c == '|' ? "\\" : "", *c);
    }
    printf("%s |", *text ? quote : "");
}

// The tables bound every number, but a huge or tiny bound only stands for "any" or "positive".
static const char *range_text(const hw_option *flag) {
    if (flag->low == flag->high || flag->low <= -1e6) {
        return "";
    }
    bool is_positive = flag->low > 0 && flag->low < 1e-5;
    if (flag->high >= 1e6) {
        return is_positive ? "positive" : format_string("%g or more", flag->low);
    }
    return format_string("%g to %g", flag->low, flag->high);
}

void print_options_page(void) {
    puts("# Options\n\n"
         "`hullwright help options` prints this page from the option tables.\n\n"
         "An option has one name everywhere: the flag `--decimate-face-num`, the Python keyword\n"
         "`decimate_face_num`, and the C field `options.decimate.decimate_face_num`, where\n"
         "`decimate` is its heading below. An empty default is unset, or off. In C, an unset\n"
         "number is NaN and an unset switch is `HW_AUTO`. The last three groups are not part of\n"
         "`hw_options`: `batch` belongs to the command line, and C has the rest in `hw_config`.");
    const hw_option_group *group;
    for (size_t g = 0; (group = flag_group_at(g)); g++) {
        printf("\n## %s\n\n| Flag | Default | Range | Meaning |\n|---|---|---|---|\n", group->name);
        for (const hw_option *flag = group->options; flag < group->options + group->count; flag++) {
            putchar('|');
            print_cell(usage_text(flag), "`");
            print_cell(default_text(flag), "`");
            print_cell(range_text(flag), "");
            print_cell(help_text(flag), "");
            putchar('\n');
        }
    }
}
