// The CSV file of options for single assets.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "batch/batch.h"

typedef struct reader {
    batch *job;
    char *next;
    size_t line;
    char separator;
    const char **cells;
    size_t cell_count;
} reader;

static hw_status refuse(const reader *csv, const char *problem) {
    return session_fail(csv->job->run, HW_ERROR_ARGUMENT, "%s:%zu: %s",
                        csv->job->settings->batch.asset_options, csv->line, printable(problem));
}

// Unquotes a cell in place, as in RFC 4180, and returns the byte that ended it.
static char read_cell(reader *csv) {
    char *from = csv->next + strspn(csv->next, " "), *to = from;
    csv->cells = grown(csv->cells, csv->cell_count, sizeof *csv->cells);
    csv->cells[csv->cell_count++] = to;
    bool is_quoted = *from == '"';
    const char *kept = to;
    for (from += is_quoted;
         *from && (is_quoted || (*from != csv->separator && !strchr("\r\n", *from))); from++) {
        if (is_quoted && *from == '"' && from[1] != '"') {
            is_quoted = false;
            continue;
        }
        from += is_quoted && *from == '"';
        *to++ = *from;
        kept = is_quoted || *from != ' ' ? to : kept;
    }
    char ending = *from;
    csv->next = from + (ending != '\0') + (ending == '\r' && from[1] == '\n');
    *(char *)kept = '\0';
    return ending;
}

// Skips rows with nothing in them. Returns false at the end.
static bool read_row(reader *csv) {
    while (*csv->next) {
        csv->line++;
        csv->cell_count = 0;
        while (read_cell(csv) == csv->separator) {
        }
        while (csv->cell_count > 0 && !*csv->cells[csv->cell_count - 1]) {
            csv->cell_count--;
        }
        if (csv->cell_count > 0) {
            return true;
        }
    }
    return false;
}

// The column of paths is NULL among the table's columns.
static hw_status read_header(reader *csv, option_table *table) {
    table->columns = keep(calloc(csv->cell_count, sizeof *table->columns));
    table->column_count = csv->cell_count;
    size_t path_columns = 0;
    for (size_t i = 0; i < csv->cell_count; i++) {
        const char *name = csv->cells[i];
        const hw_option_group *group;
        if (has_word("path file asset", name)) {
            path_columns++;
        } else if (!(table->columns[i] = find_flag(name, strlen(name), &group)) ||
                   table->columns[i]->offset >= sizeof(hw_options)) {
            return refuse(csv,
                          format_string("the column '%s' is not path or an option's name", name));
        }
    }
    return path_columns == 1 ? HW_OK : refuse(csv, "the first row needs one column named path");
}

static hw_status add_row(reader *csv, option_table *table) {
    if (csv->cell_count > table->column_count) {
        return refuse(csv, "the row has more cells than the first; write decimals with a point");
    }
    option_row row = {"", keep(calloc(table->column_count, sizeof *row.cells))};
    settings trial = default_settings();
    for (size_t i = 0; i < csv->cell_count; i++) {
        const char *cell = csv->cells[i], *expected;
        if (!table->columns[i]) {
            for (char *backslash = (char *)cell; (backslash = strchr(backslash, '\\'));) {
                *backslash = '/';
            }
            row.path = cell + (strncmp(cell, "./", 2) == 0 ? 2 : 0);
        } else if (*cell && (expected = set_flag(&trial, table->columns[i], cell))) {
            return refuse(csv, format_string("%s must be %s, not '%s'", table->columns[i]->name,
                                             expected, cell));
        } else if (*cell) {
            row.cells[i] = cell;
        }
    }
    // A mistyped path would leave its asset at the wrong scale without a word.
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/%s", csv->job->input, row.path);
    if (!hw_reads_format(row.path) || access(file, F_OK) != 0) {
        return refuse(csv, format_string("there is no asset '%s' in %s", row.path,
                                         csv->job->settings->input));
    }
    table->rows = grown(table->rows, table->row_count, sizeof row);
    table->rows[table->row_count++] = row;
    return HW_OK;
}

hw_status read_option_table(batch *job) {
    const char *path = job->settings->batch.asset_options;
    if (!path) {
        return HW_OK;
    }
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "rb");
    ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;
    const char *problem = !file || ferror(file) ? strerror(errno)
                          : size <= 0           ? "it is empty"
                          : (size_t)size != strlen(text)
                              ? "it is not UTF-8 text; save it as CSV UTF-8"
                              : NULL;
    if (file) {
        fclose(file);
    }
    if (problem) {
        free(text);
        return session_fail(job->run, HW_ERROR_INPUT, "%s: cannot read it: %s", path, problem);
    }
    reader csv = {job, (char *)keep(text) + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0)};
    // Spreadsheets in many countries write semicolons. No column's name holds any of the three.
    const char *separator = strpbrk(csv.next, ",;\t");
    csv.separator = separator ? *separator : ',';
    if (strncasecmp(csv.next, "sep=", strlen("sep=")) == 0) { // Excel's line to say which.
        read_row(&csv);
    }
    hw_status status =
        read_row(&csv) ? read_header(&csv, &job->table) : refuse(&csv, "it is empty");
    while (status == HW_OK && read_row(&csv)) {
        status = add_row(&csv, &job->table);
    }
    free(csv.cells);
    return status;
}

void apply_option_table(const option_table *table, const char *path, settings *target) {
    for (size_t r = 0; r < table->row_count; r++) {
        const option_row *row = &table->rows[r];
        for (size_t i = 0; i < table->column_count && strcmp(row->path, path) == 0; i++) {
            if (row->cells[i]) {
                set_flag(target, table->columns[i], row->cells[i]);
            }
        }
    }
}
