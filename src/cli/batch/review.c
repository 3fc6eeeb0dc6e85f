// The JSON Lines report and the review page, from the records of all assets that have one.
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "batch/batch.h"

static const char PAGE_START[] =
    "<!doctype html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<title>Hullwright batch review</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }\n"
    "body { margin: 1.5rem }\n"
    "h1 { font-size: 1.3rem; margin: 0 }\n"
    "table { border-collapse: collapse; width: 100% }\n"
    "th { position: sticky; top: 0; background: Canvas; white-space: nowrap }\n"
    "th, td { padding: .4rem .7rem; border-bottom: 1px solid #8885; text-align: left;\n"
    "  vertical-align: top }\n"
    "button { all: unset; cursor: pointer }\n"
    "button:focus-visible { outline: auto }\n"
    "[aria-sort=ascending] button::after { content: ' \\25b2' }\n"
    "[aria-sort=descending] button::after { content: ' \\25bc' }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums }\n"
    ".text { overflow-wrap: anywhere; white-space: pre-line; min-width: 10rem }\n"
    ".failed { background: #e5484d22 }\n"
    "img { display: block; width: 400px; height: 150px }\n"
    "ul { margin: 0; padding-left: 1rem; max-height: 150px; overflow-y: auto }\n"
    "</style>\n"
    "<h1>Hullwright batch review</h1>\n";

static const char TABLE_START[] =
    "<table>\n<thead><tr>"
    "<th><button>Asset</button>"
    "<th>Visual and collision"
    "<th class=\"number\"><button>Hulls</button>"
    "<th class=\"number\" aria-sort=\"descending\"><button>Error</button>"
    "<th class=\"number\"><button>Error (mm)</button>"
    "<th class=\"number\"><button>Mass (kg)</button>"
    "<th class=\"number\"><button>Seconds</button>"
    "<th><button>Warnings</button>"
    "</thead>\n<tbody>\n";

static const char PAGE_END[] =
    "</tbody>\n</table>\n"
    "<script>\n"
    "const body = document.querySelector('tbody');\n"
    "for (const button of document.querySelectorAll('th button')) {\n"
    "  button.onclick = () => {\n"
    "    const heading = button.parentNode, column = heading.cellIndex;\n"
    "    const [first, second] = column ? ['descending', 'ascending'] : ['ascending', "
    "'descending'];\n"
    "    const order = heading.getAttribute('aria-sort') === first ? second : first;\n"
    "    document.querySelector('[aria-sort]').removeAttribute('aria-sort');\n"
    "    heading.setAttribute('aria-sort', order);\n"
    "    const sign = order === 'ascending' ? 1 : -1;\n"
    "    const key = cell => column ? Number(cell.dataset.key) : cell.textContent.toLowerCase();\n"
    "    const rows = Array.from(body.rows, row => [key(row.cells[column]), row]);\n"
    "    rows.sort(([a], [b]) => sign * ((a > b) - (a < b)));\n"
    "    body.replaceChildren();\n"
    "    for (const [, row] of rows) body.append(row);\n"
    "  };\n"
    "}\n"
    "</script>\n</html>\n";

// A failure sorts above any number.
static const double FAILURE_KEY = 1e300;

typedef struct ranked {
    double error;
    size_t warnings, index;
} ranked;

static void print_escaped(FILE *page, const json_t *string) {
    for (const char *c = json_is_string(string) ? json_string_value(string) : ""; *c; c++) {
        fprintf(page, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
    }
}

static void print_number(FILE *page, const json_t *number, double factor, bool failed) {
    double value = factor * json_number_value(number);
    fprintf(page, "<td class=\"number\" data-key=\"%.9g\">", failed ? FAILURE_KEY : value);
    if (json_is_number(number)) {
        fprintf(page, json_is_integer(number) || value >= 1000 ? "%.0f" : "%.3g",
                value < 1e-9 ? 0 : value);
    }
}

static void print_row(FILE *page, const json_t *record) {
    const json_t *failure = json_object_get(record, "failure");
    const json_t *picture = json_object_get(record, "picture");
    const json_t *warnings = json_object_get(record, "warnings");
    bool failed = json_is_string(failure);
    fprintf(page, "<tr%s><td class=\"text\">", failed ? " class=\"failed\"" : "");
    print_escaped(page, json_object_get(record, "asset"));
    fputs("<td class=\"text\">", page);
    if (failed) {
        fputs("<strong>Failed.</strong> ", page);
        print_escaped(page, failure);
    } else if (json_is_string(picture)) {
        fputs("<img loading=\"lazy\" alt=\"Visual and collision geometry\" src=\"", page);
        print_escaped(page, picture);
        fputs("\">", page);
    }
    print_number(page, json_object_get(record, "hulls"), 1, failed);
    print_number(page, json_object_get(record, "error"), 1, failed);
    print_number(page, json_object_get(record, "error_metres"), 1000, failed);
    print_number(page, json_object_get(record, "mass"), 1, failed);
    print_number(page, json_object_get(json_object_get(record, "seconds"), "total"), 1, false);
    fprintf(page, "<td class=\"text\" data-key=\"%zu\"><ul>", json_array_size(warnings));
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        fputs("<li>", page);
        print_escaped(page, json_array_get(warnings, i));
    }
    fputs("</ul></tr>\n", page);
}

static int compare_worst_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->error != b->error) {
        return a->error > b->error ? -1 : 1;
    }
    if (a->warnings != b->warnings) {
        return a->warnings > b->warnings ? -1 : 1;
    }
    return a->index < b->index ? -1 : 1;
}

// Returns how many assets have a record, and fills `ranks` for them.
static size_t print_report(const batch *job, FILE *report, ranked *ranks) {
    size_t count = 0;
    for (size_t i = 0; i < job->asset_count; i++) {
        json_t *record = load_record(job, &job->assets[i]);
        if (!record) {
            continue;
        }
        bool failed = json_is_string(json_object_get(record, "failure"));
        ranks[count++] =
            (ranked){failed ? FAILURE_KEY : json_number_value(json_object_get(record, "error")),
                     json_array_size(json_object_get(record, "warnings")), i};
        json_object_del(record, "files");
        json_dumpf(record, report, JSON_COMPACT | JSON_REAL_PRECISION(15));
        fputc('\n', report);
        json_decref(record);
    }
    return count;
}

// Records are read a second time rather than kept, so that memory does not grow with them.
static void print_page(const batch *job, FILE *page, ranked *ranks, size_t count) {
    qsort(ranks, count, sizeof *ranks, compare_worst_first);
    size_t failed = 0;
    while (failed < count && ranks[failed].error == FAILURE_KEY) {
        failed++;
    }
    fprintf(page,
            "%s<p>%s: %zu converted, %zu failed, %zu not yet run. Error is how far collision "
            "geometry strays from its mesh, where the longest side is 2.</p>\n%s",
            PAGE_START, counted(job->asset_count, "asset"), count - failed, failed,
            job->asset_count - count, TABLE_START);
    for (size_t i = 0; i < count; i++) {
        json_t *record = load_record(job, &job->assets[ranks[i].index]);
        if (record) {
            print_row(page, record);
        }
        json_decref(record);
    }
    fputs(PAGE_END, page);
}

hw_status write_review(const batch *job) {
    ranked *ranks = keep(calloc(job->asset_count, sizeof *ranks));
    staged_file file;
    const char *path = format_string("%s/report.jsonl", job->output);
    if (begin_file(job, &file)) {
        size_t count = print_report(job, file.stream, ranks);
        if (commit_file(&file, path) && begin_file(job, &file)) {
            path = format_string("%s/index.html", job->output);
            print_page(job, file.stream, ranks, count);
            if (commit_file(&file, path)) {
                return HW_OK;
            }
        }
    }
    return session_fail(job->run, HW_ERROR_IO, "%s: cannot write it: %s", path, strerror(errno));
}
