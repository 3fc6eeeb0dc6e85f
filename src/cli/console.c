// Messages, progress and JSON values.
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"

enum { BAR_WIDTH = 24 };

static bool progress_is_shown;

// What `keep` was given, so that a leak checker finds it still in use.
static struct kept {
    struct kept *next;
    void *allocation;
} *volatile all_kept;

void *checked(void *allocation) {
    if (!allocation) {
        print_message("error", "out of memory");
        exit(EXIT_FAILURE);
    }
    return allocation;
}

void *keep(void *allocation) {
    struct kept *entry = checked(malloc(sizeof *entry));
    *entry = (struct kept){all_kept, checked(allocation)};
    all_kept = entry;
    return allocation;
}

void *grown(void *items, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? checked(reallocarray(items, count ? 2 * count : 1, size)) : items;
}

char *format_string(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return keep(size < 0 ? NULL : text);
}

const char *printable(const char *text) {
    char *copy = format_string("%s", text);
    for (char *c = copy; *c; c++) {
        *c = (unsigned char)*c < ' ' ? '?' : *c;
    }
    return copy;
}

void show_progress(const char *label, double fraction, const char *note) {
    static const char BAR[BAR_WIDTH + 1] = "########################";
    fraction = fmin(fmax(fraction, 0), 1);
    fprintf(stderr, "\r%-14s [%-*.*s] %3.0f%% %s\033[K", label, BAR_WIDTH,
            (int)(fraction * BAR_WIDTH), BAR, 100 * fraction, note);
    fflush(stderr);
    progress_is_shown = true;
}

void clear_progress(void) {
    if (progress_is_shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
        progress_is_shown = false;
    }
}

void print_message(const char *kind, const char *message) {
    clear_progress();
    fprintf(stderr, "hullwright: %s: ", kind);
    while (*message) {
        // Only a name with an underscore is surely an option's, rather than a plain word.
        size_t length = strcspn(message, " ,;\n");
        const hw_option_group *group;
        const hw_option *flag =
            memchr(message, '_', length) ? find_flag(message, length, &group) : NULL;
        if (flag) {
            fprintf(stderr, "--%s", dashed(flag->name));
        } else {
            length += length == 0;
            fwrite(message, 1, length, stderr);
        }
        message += length;
    }
    fputc('\n', stderr);
    fflush(stderr);
}

void usage_error(const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    print_message("error", message);
    exit(EXIT_USAGE);
}

hw_status session_fail(session *run, hw_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->error, sizeof run->error, format, arguments);
    va_end(arguments);
    return status;
}

const char *session_error(const session *run) {
    return *run->error ? run->error : hw_error_message(run->context);
}

void say(const session *run, const char *format, ...) {
    if (run->settings->quiet || run->settings->json) {
        return;
    }
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

json_t *text_json(const char *text) {
    json_t *string = json_string(text);
    if (string) {
        return string;
    }
    // A file's name need not be UTF-8.
    char *ascii = format_string("%s", text);
    for (char *c = ascii; *c; c++) {
        *c = (unsigned char)*c < 0x80 ? *c : '?';
    }
    return json_string(ascii);
}

json_t *real_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

void add_reports(session *run, double total_seconds) {
    json_t *warnings = json_array(), *seconds = json_object();
    const settings *given = run->settings;
    if (given->idle_flag) {
        json_array_append_new(warnings, json_sprintf("--%s has no effect on %s", given->idle_flag,
                                                     given->command->name));
    }
    for (size_t i = 0; i < hw_warning_count(run->context); i++) {
        json_array_append_new(warnings, text_json(hw_warning_at(run->context, i)));
    }
    for (size_t i = 0; i < hw_timing_count(run->context); i++) {
        hw_timing timing = hw_timing_at(run->context, i);
        json_object_set_new(seconds, timing.stage, json_real(timing.seconds));
    }
    json_object_set_new(seconds, "total", json_real(total_seconds));
    json_object_set_new(run->fields, "warnings", warnings);
    json_object_set_new(run->fields, "seconds", seconds);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
