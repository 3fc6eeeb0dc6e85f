// The JSON Lines report and the review page, from the records of all assets that have one.
#include <ctype.h>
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
    "th button { all: unset; cursor: pointer }\n"
    "th button:focus-visible { outline: auto }\n"
    "[aria-sort=ascending] button::after { content: ' \\25b2' }\n"
    "[aria-sort=descending] button::after { content: ' \\25bc' }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums }\n"
    ".text { overflow-wrap: anywhere; white-space: pre-line; min-width: 10rem }\n"
    ".failed { background: #e5484d22 }\n"
    "th:last-child { width: 28% }\n"
    "img { display: block; width: 480px; height: 180px }\n"
    "ul { margin: 0; padding-left: 1.2rem; max-height: 180px; overflow-y: auto; font-size: .85rem "
    "}\n"
    "small { display: block; opacity: .7 }\n"
    "nav { display: none; gap: .7rem; align-items: center; margin: .7rem 0 }\n"
    "input, select, nav button { font: inherit; padding: .2rem .5rem }\n"
    ".scripted nav { display: flex }\n"
    ".scripted tbody tr:nth-child(n + 101) { display: none }\n"
    "</style>\n"
    "<script>document.documentElement.className = 'scripted'</script>\n"
    "<h1>Hullwright batch review</h1>\n";

static const char TABLE_START[] =
    "<nav>\n"
    "<input type=\"search\" size=\"32\" aria-label=\"Search\" placeholder=\"Search names and "
    "messages\">\n"
    "<select aria-label=\"Show\"><option value=\"tr\">All<option value=\".failed\">Failed\n"
    "<option value=\":not(.failed)\">Converted<option value=\".warned\">With warnings</select>\n"
    "<span></span>\n"
    "</nav>\n"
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

// A browser takes seconds to lay out ten thousand rows, so the table holds a page of them. The
// style hides the rest until this has run.
static const char PAGE_END[] =
    "</tbody>\n"
    "</table>\n"
    "<nav><button id=\"previous\">Previous</button><button "
    "id=\"next\">Next</button><span></span></nav>\n"
    "<script>\n"
    "const PAGE = 100, find = selector => document.querySelector(selector);\n"
    "const body = find('tbody');\n"
    "let rows = Array.from(body.rows), first = 0;\n"
    "function show(start) {\n"
    "  const words = find('input').value.toLowerCase(), kind = find('select').value;\n"
    "  const found = rows.filter(\n"
    "    row => row.matches(kind) && row.textContent.toLowerCase().includes(words));\n"
    "  const last = Math.min(start + PAGE, found.length);\n"
    "  body.replaceChildren(...found.slice(first = start, last));\n"
    "  for (const place of document.querySelectorAll('nav span')) {\n"
    "    place.textContent = last ? `${first + 1} to ${last} of ${found.length}` : 'None';\n"
    "  }\n"
    "  find('#previous').disabled = first === 0;\n"
    "  find('#next').disabled = last === found.length;\n"
    "}\n"
    "for (const button of document.querySelectorAll('th button')) {\n"
    "  button.onclick = () => {\n"
    "    const heading = button.parentNode, column = heading.cellIndex;\n"
    "    const orders = column ? ['descending', 'ascending'] : ['ascending', 'descending'];\n"
    "    const order = orders[Number(heading.getAttribute('aria-sort') === orders[0])];\n"
    "    find('[aria-sort]').removeAttribute('aria-sort');\n"
    "    heading.setAttribute('aria-sort', order);\n"
    "    const sign = order === 'ascending' ? 1 : -1;\n"
    "    const key = cell => column ? Number(cell.dataset.key) : cell.textContent.toLowerCase();\n"
    "    rows = rows.map(row => [key(row.cells[column]), row])\n"
    "      .sort(([a], [b]) => sign * ((a > b) - (a < b))).map(([, row]) => row);\n"
    "    show(0);\n"
    "  };\n"
    "}\n"
    "find('input').oninput = find('select').onchange = () => show(0);\n"
    "find('#previous').onclick = () => { show(first - PAGE); scrollTo(0, 0); };\n"
    "find('#next').onclick = () => { show(first + PAGE); scrollTo(0, 0); };\n"
    "show(0);\n"
    "</script>\n"
    "</html>\n";

// A failure sorts above any number.
static const double FAILURE_KEY = 1e300;

typedef struct ranked {
    double error;
    uint32_t warnings, index;
} ranked;

// Paths in the input folder, which `job` gives if it is not NULL, are shown from there.
static void print_escaped(FILE *page, const json_t *string, const batch *job) {
    size_t folder_size = job ? strlen(job->input) : 0;
    for (const char *c = json_is_string(string) ? json_string_value(string) : ""; *c; c++) {
        if (folder_size > 1 && strncmp(c, job->input, folder_size) == 0 && c[folder_size] == '/') {
            c += folder_size;
        } else {
            fprintf(page, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
        }
    }
}

static void print_url(FILE *page, const char *path) {
    for (const unsigned char *c = (const unsigned char *)path; *c; c++) {
        fprintf(page, isalnum(*c) || strchr("/._-", *c) ? "%c" : "%%%02X", *c);
    }
}

static void print_name(FILE *page, const batch *job, const asset *item, const json_t *record) {
    static const char *const PARTS[] = {"links", "joints", "primitives"};
    char output[PATH_MAX];
    fputs("<a href=\"", page);
    print_url(page, output_name(job, item, output));
    fputs("\">", page);
    print_escaped(page, json_object_get(record, "asset"), NULL);
    fputs("</a>", page);
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        json_int_t count = json_integer_value(json_object_get(record, PARTS[i]));
        if (count > (i == 0)) { // One link goes without saying.
            fprintf(page, "<small> %lld %.*s</small>", count, (int)strlen(PARTS[i]) - (count == 1),
                    PARTS[i]);
        }
    }
}

static void print_picture(FILE *page, const char *path) {
    fputs("<a href=\"", page);
    print_url(page, path);
    fputs("\"><img loading=\"lazy\" alt=\"Visual and collision geometry\" src=\"", page);
    print_url(page, path);
    fputs("\"></a>", page);
}

static void print_number(FILE *page, const json_t *number, double factor, bool failed) {
    double value = factor * json_number_value(number);
    fprintf(page, "<td class=\"number\" data-key=\"%.9g\">", failed ? FAILURE_KEY : value);
    if (json_is_number(number)) {
        fprintf(page, json_is_integer(number) || value >= 1000 ? "%.0f" : "%.3g",
                value < 1e-9 ? 0 : value);
    }
}

static void print_row(FILE *page, const batch *job, const asset *item, const json_t *record) {
    const json_t *failure = json_object_get(record, "failure");
    const json_t *picture = json_object_get(record, "picture");
    const json_t *warnings = json_object_get(record, "warnings");
    bool failed = json_is_string(failure);
    fprintf(page, "<tr class=\"%s %s\"><td class=\"text\">", failed ? "failed" : "",
            json_array_size(warnings) ? "warned" : "");
    if (failed) {
        print_escaped(page, json_object_get(record, "asset"), NULL);
        fputs("<td class=\"text\"><strong>Failed.</strong> ", page);
        print_escaped(page, failure, job);
    } else {
        print_name(page, job, item, record);
        fputs("<td>", page);
    }
    if (json_is_string(picture)) {
        print_picture(page, json_string_value(picture));
    }
    print_number(page, json_object_get(record, "hulls"), 1, failed);
    print_number(page, json_object_get(record, "error"), 1, failed);
    print_number(page, json_object_get(record, "error_metres"), 1000, failed);
    print_number(page, json_object_get(record, "mass"), 1, failed);
    print_number(page, json_object_get(json_object_get(record, "seconds"), "total"), 1, false);
    fprintf(page, "<td class=\"text\" data-key=\"%zu\"><ul>", json_array_size(warnings));
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        fputs("<li>", page);
        print_escaped(page, json_array_get(warnings, i), job);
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
                     (uint32_t)json_array_size(json_object_get(record, "warnings")), (uint32_t)i};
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
        const asset *item = &job->assets[ranks[i].index];
        json_t *record = load_record(job, item);
        if (record) {
            print_row(page, job, item, record);
        }
        json_decref(record);
    }
    fputs(PAGE_END, page);
}

hw_status write_review(const batch *job) {
    ranked *ranks = checked(calloc(job->asset_count, sizeof *ranks));
    staged_file file;
    const char *path = format_string("%s/report.jsonl", job->output);
    bool is_written = begin_file(job, &file);
    size_t count = is_written ? print_report(job, file.stream, ranks) : 0;
    is_written = is_written && commit_file(&file, path) && begin_file(job, &file);
    if (is_written) {
        path = format_string("%s/index.html", job->output);
        print_page(job, file.stream, ranks, count);
        is_written = commit_file(&file, path);
    }
    int error = errno;
    free(ranks);
    return is_written ? HW_OK
                      : session_fail(job->run, HW_ERROR_IO, "%s: cannot write it: %s", path,
                                     strerror(error));
}
