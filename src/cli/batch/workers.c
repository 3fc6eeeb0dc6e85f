// A process for each item, as many at a time as there are cores.
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "batch/batch.h"

enum { MAX_WORKERS = 256, NOTE_SIZE = 96 };

// Long work gives news this often, and spends at most this share of its time on that.
static const double NEWS_SECONDS = 60, NEWS_SHARE = 0.02;

typedef struct crew {
    struct {
        pid_t id;
        size_t index;
    } running[MAX_WORKERS];
    size_t running_count, size;
    size_t started, finished, timed;
    double start, next_news;
} crew;

static size_t crew_size(int64_t threads) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : cores;
#endif
    int64_t size = threads > 0 ? threads : cores;
    return size < 1 ? 1 : size > MAX_WORKERS ? MAX_WORKERS : (size_t)size;
}

static void limit_process(const batch_settings *caps) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
#ifndef HW_SANITIZED // A sanitizer reserves terabytes.
    struct rlimit memory;
    if (caps->asset_memory > 0 && getrlimit(RLIMIT_DATA, &memory) == 0 &&
        (rlim_t)caps->asset_memory < memory.rlim_cur) {
        memory.rlim_cur = (rlim_t)caps->asset_memory;
        setrlimit(RLIMIT_DATA, &memory);
    }
#endif
    double whole, fraction = modf(caps->asset_seconds, &whole);
    struct itimerval timer = {.it_value = {(time_t)whole, (suseconds_t)(fraction * 999999) + 1}};
    signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &timer, NULL);
}

static bool start_worker(const batch *job, const worker_task *task, crew *workers) {
    size_t index = workers->started;
    // The last items would leave cores idle, so they use threads.
    int64_t threads = task->count - index <= workers->size ? (int64_t)workers->size : 1;
    fflush(NULL);
    pid_t id = fork();
    if (id == 0) {
        limit_process(&job->settings->batch);
        _exit(task->work(job, index, threads, task->user));
    }
    if (id > 0) {
        workers->running[workers->running_count].id = id;
        workers->running[workers->running_count++].index = workers->started++;
    }
    return id > 0;
}

static void describe_progress(const worker_task *task, const crew *workers, char note[NOTE_SIZE]) {
    int used = snprintf(note, NOTE_SIZE, "%zu of %zu", workers->finished, task->count);
    if (workers->timed > 0) {
        double each = (seconds_now() - workers->start) / (double)workers->timed;
        long left = lround(each * (double)(task->count - workers->finished));
        snprintf(note + used, NOTE_SIZE - (size_t)used, ", %ld:%02ld:%02ld left", left / 3600,
                 left / 60 % 60, left % 60);
    }
}

// A terminal has a bar, and a job's log gets a line now and then.
static void give_news(const batch *job, const worker_task *task, crew *workers) {
    char note[NOTE_SIZE];
    describe_progress(task, workers, note);
    double now = seconds_now();
    if (job->settings->config.progress) {
        show_progress(task->label, (double)workers->finished / (double)task->count, note);
    } else if (now >= workers->next_news && !job->settings->quiet) {
        print_message(task->label, note);
    }
    if (now >= workers->next_news) {
        if (task->now_and_then) {
            task->now_and_then(job);
        }
        workers->next_news = now + fmax(NEWS_SECONDS, (seconds_now() - now) / NEWS_SHARE);
    }
}

// The program that waits for the --json report has died, as a cluster's worker may. Its task will
// be run again elsewhere, so this run should not go on beside that one.
static bool is_abandoned(const batch *job) {
    struct pollfd output = {STDOUT_FILENO};
    return job->settings->json && poll(&output, 1, 0) > 0 && (output.revents & POLLERR);
}

static void await_worker(batch *job, const worker_task *task, crew *workers) {
    int status;
    pid_t id = wait(&status);
    for (size_t i = 0; i < workers->running_count; i++) {
        if (workers->running[i].id == id) {
            size_t index = workers->running[i].index;
            workers->running[i] = workers->running[--workers->running_count];
            workers->finished++;
            workers->timed += task->finish(job, index, status, task->user);
            break;
        }
    }
    if (!interrupted() && is_abandoned(job)) {
        raise(SIGTERM);
    }
    give_news(job, task, workers);
}

hw_status run_workers(batch *job, const worker_task *task) {
    crew workers = {.size = crew_size(job->settings->config.threads), .start = seconds_now()};
    workers.next_news = workers.start + NEWS_SECONDS;
    // A parent that ignores this signal would leave nothing to wait for.
    signal(SIGCHLD, SIG_DFL);
    while (workers.finished < task->count && !interrupted()) {
        bool has_room = workers.started < task->count && workers.running_count < workers.size;
        if (has_room && start_worker(job, task, &workers)) {
            continue;
        }
        if (workers.running_count == 0) {
            return session_fail(job->run, HW_ERROR_IO, "cannot start a process: %s",
                                strerror(errno));
        }
        await_worker(job, task, &workers);
    }
    for (size_t i = 0; i < workers.running_count; i++) {
        kill(workers.running[i].id, SIGTERM);
    }
    while (workers.running_count > 0) {
        await_worker(job, task, &workers);
    }
    return interrupted() ? session_fail(job->run, HW_ERROR_CANCELLED, "cancelled") : HW_OK;
}
