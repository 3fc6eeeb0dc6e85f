// The hullwright program: runs one command, and reports on it.
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli.h"

static hw_context *volatile running_context;
static volatile sig_atomic_t stop_signal;

static void stop(int number) {
    stop_signal = number;
    if (running_context) {
        hw_cancel(running_context);
    }
}

void cancel_on_signal(hw_context *context) {
    running_context = context;
    if (context && stop_signal) {
        hw_cancel(context);
    }
}

bool interrupted(void) {
    return stop_signal != 0;
}

// The first signal cancels, which removes unfinished files. A second ends the program at once.
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    // A write past the file size limit then fails like one to a full disk.
    signal(SIGXFSZ, SIG_IGN);
}

// Stages free and allocate large blocks in turn. Keeping them saves faulting their pages in again.
static void keep_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    mallopt(M_TOP_PAD, 4 << 20);
#endif
}

static bool report_progress(const char *stage, double fraction, void *user) {
    (void)user;
    show_progress(stage, fraction, "");
    return true;
}

static void print_json(const session *run) {
    // The scene's report is already text, and may be large: its object is continued, not parsed.
    if (run->scene_report) {
        const char *text = run->scene_report->text;
        fwrite(text, 1, (size_t)(strrchr(text, '}') - text), stdout);
    }
    putchar(run->scene_report ? ',' : '{');
    json_dumpf(run->fields, stdout, JSON_EMBED | JSON_COMPACT | JSON_REAL_PRECISION(15));
    puts("}");
}

static hw_status report(session *run, hw_status status, double start) {
    clear_progress();
    add_reports(run, seconds_now() - start);
    if (run->settings->json) {
        if (status != HW_OK) {
            json_object_set_new(run->fields, "failure", text_json(session_error(run)));
        }
        print_json(run);
    } else if (!run->settings->quiet) {
        fflush(stdout);
        json_t *warnings = json_object_get(run->fields, "warnings");
        for (size_t i = 0; i < json_array_size(warnings); i++) {
            print_message("warning", json_string_value(json_array_get(warnings, i)));
        }
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == HW_OK) {
        status = session_fail(run, HW_ERROR_IO, "cannot write the report: %s", strerror(errno));
    }
    if (status != HW_OK) {
        print_message("error", session_error(run));
    }
    return status;
}

int main(int count, char **arguments) {
    double start = seconds_now();
    keep_freed_memory();
    setvbuf(stderr, NULL, _IOLBF, 0);
    settings given = parse_arguments(count, arguments);
    if (!given.quiet && isatty(STDERR_FILENO)) {
        given.config.progress = report_progress;
    }
    file_watch watch = {0};
    watch_files(&watch, &given.config);
    session run = {&given, checked(hw_context_create(&given.config)), checked(json_object())};
    cancel_on_signal(run.context);
    catch_signals();

    hw_status status = report(&run, given.command->run(&run), start);

    cancel_on_signal(NULL);
    hw_free(run.scene_report);
    json_decref(run.fields);
    hw_context_destroy(run.context);
    end_watch(&watch);
    if (status == HW_ERROR_CANCELLED && stop_signal) {
        // Dying of the signal tells a shell to stop its loop too.
        raise(stop_signal);
    }
    return status == HW_OK ? EXIT_SUCCESS : status == HW_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
}
