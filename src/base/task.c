#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/context.h"
#include "base/simd.h"
#include "base/text.h"

static const double PROGRESS_INTERVAL = 0.05;

struct hw_warning_log {
    char *messages[64];
    size_t count;
};

static void clear_error(hw_task *task) {
    task->error.status = HW_OK;
    task->error.message[0] = '\0';
}

hw_task *hw_call_begin(hw_context *context) {
    hw_task *task = &context->task;
    task->context = context;
    task->target = &context->call_target;
    task->subject = NULL;
    task->job = NULL;
    clear_error(task);
    context->caller = pthread_self();
    context->caller_locale = uselocale(context->c_locale);
    context->next_progress_time = hw_now() + PROGRESS_INTERVAL;
    context->stage = "working";
    context->fraction = 0;
    return task;
}

jmp_buf *hw_call_target(hw_task *task) {
    return task->target;
}

hw_status hw_call_end(hw_task *task) {
    hw_context *context = task->context;
    hw_pool_stop(context);
    hw_scratch_end(task->scratch);
    task->scratch = NULL;
    uselocale(context->caller_locale);
    if (task->error.status == HW_ERROR_CANCELLED) {
        atomic_store(&context->cancelled, false);
    } else if (task->error.status == HW_OK) {
        clear_error(task);
    }
    return task->error.status;
}

static void write_message(char message[HW_MESSAGE_SIZE], const char *subject, const char *format,
                          va_list arguments) {
    int used = subject ? snprintf(message, HW_MESSAGE_SIZE, "%.1024s: ", subject) : 0;
    vsnprintf(message + used, (size_t)(HW_MESSAGE_SIZE - used), format, arguments);
    // Messages quote bytes from files, and end up in terminals and in JSON.
    hw_scrub_message(message);
}

void hw_raise(hw_task *task, const hw_error *error) {
    if (error != &task->error) {
        task->error = *error;
    }
    longjmp(*task->target, 1);
}

void hw_fail(hw_task *task, hw_status status, const char *format, ...) {
    // An argument may be the previous message, so the new one is made apart from it.
    hw_error error;
    error.status = status;
    va_list arguments;
    va_start(arguments, format);
    write_message(error.message, task->subject, format, arguments);
    va_end(arguments);
    hw_raise(task, &error);
}

static void keep_warning(hw_context *context, char *message) {
    size_t count = context->warning_count;
    bool wanted = count < HW_MAX_WARNINGS;
    for (size_t i = 0; wanted && i < count; i++) {
        wanted = !hw_equal(context->warnings[i], message);
    }
    if (wanted && count == HW_MAX_WARNINGS - 1) {
        free(message);
        message = strdup("there are more warnings, which are not listed");
    }
    if (wanted && message) {
        context->warnings[context->warning_count++] = message;
    } else {
        free(message);
    }
}

void hw_deliver_warning(hw_task *task, char *message) {
    if (task->job) {
        hw_hold_warning(task->job, task->job_index, message);
    } else if (!task->log) {
        keep_warning(task->context, message);
    } else if (task->log->count < HW_COUNT_OF(task->log->messages)) {
        task->log->messages[task->log->count++] = message;
    } else {
        free(message);
    }
}

void hw_warn(hw_task *task, const char *format, ...) {
    char message[HW_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    write_message(message, task->subject, format, arguments);
    va_end(arguments);
    char *copy = strdup(message);
    if (!copy) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    hw_deliver_warning(task, copy);
}

const char *hw_set_subject(hw_task *task, const char *subject) {
    const char *previous = task->subject;
    task->subject = subject;
    return previous;
}

hw_status hw_catch(hw_task *task, void (*work)(hw_task *task, void *user), void *user) {
    jmp_buf target;
    jmp_buf *outer = task->target;
    const char *subject = task->subject;
    task->target = &target;
    if (setjmp(target) == 0) {
        work(task, user);
    }
    task->target = outer;
    task->subject = subject;
    hw_status status = task->error.status;
    task->error.status = HW_OK;
    return status;
}

hw_status hw_attempt(hw_task *task, void (*work)(hw_task *task, void *user), void *user) {
    size_t mark = hw_scratch_mark(task);
    hw_status status = hw_catch(task, work, user);
    if (status == HW_ERROR_CANCELLED || status == HW_ERROR_MEMORY) {
        task->error.status = status;
        hw_raise(task, &task->error);
    }
    if (status != HW_OK) {
        hw_scratch_release(task, mark);
    }
    return status;
}

static void free_log(void *resource) {
    const hw_warning_log *log = resource;
    for (size_t i = 0; i < log->count; i++) {
        free(log->messages[i]);
    }
}

hw_string_list hw_collect_warnings(hw_task *task, hw_arena *out,
                                   void (*work)(hw_task *task, void *user), void *user) {
    hw_warning_log *log = HW_NEW(out, hw_warning_log), *outer_log = task->log;
    hw_defer(out, free_log, log);
    hw_job *job = task->job;
    const char *subject = hw_set_subject(task, NULL);
    task->job = NULL;
    task->log = log;
    hw_status status = hw_catch(task, work, user);
    task->job = job;
    task->log = outer_log;
    task->subject = status == HW_ERROR_CANCELLED ? NULL : subject;
    if (status != HW_OK) {
        hw_fail(task, status, "%s", hw_failure(task));
    }
    return (hw_string_list){(const char *const *)log->messages, log->count};
}

const char *hw_failure(const hw_task *task) {
    return task->error.message;
}

const hw_config *hw_task_config(const hw_task *task) {
    return &task->context->config;
}

bool hw_use_avx2(const hw_task *task) {
    return task->context->avx2;
}

void hw_check_limit(hw_task *task, double amount, int64_t limit, const char *field,
                    const char *what) {
    if (!(amount <= (double)limit)) {
        hw_fail(task, HW_ERROR_LIMIT, "%.0f %s is past the limit of %lld; raise %s to allow it",
                amount, what, (long long)limit, field);
    }
}

void hw_poll_progress(hw_context *context) {
    const hw_config *config = &context->config;
    if (!config->progress || !pthread_equal(pthread_self(), context->caller) ||
        hw_now() < context->next_progress_time) {
        return;
    }
    pthread_mutex_lock(&context->lock);
    const char *stage = context->stage;
    double fraction = context->fraction;
    pthread_mutex_unlock(&context->lock);

    uselocale(context->caller_locale);
    if (!config->progress(stage, fraction, config->progress_user)) {
        hw_cancel(context);
    }
    uselocale(context->c_locale);
    context->next_progress_time = hw_now() + PROGRESS_INTERVAL;
}

void hw_check_cancel(hw_task *task) {
    hw_poll_progress(task->context);
    if (atomic_load_explicit(&task->context->cancelled, memory_order_relaxed)) {
        task->subject = NULL;
        hw_fail(task, HW_ERROR_CANCELLED, "cancelled");
    }
}

void hw_progress(hw_task *task, const char *stage, double fraction) {
    hw_context *context = task->context;
    if (context->config.progress) {
        pthread_mutex_lock(&context->lock);
        context->stage = stage;
        context->fraction = fraction;
        pthread_mutex_unlock(&context->lock);
    }
    hw_check_cancel(task);
}

double hw_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void hw_record_time(hw_task *task, const char *stage, double start) {
    hw_context *context = task->context;
    double seconds = hw_now() - start;
    pthread_mutex_lock(&context->lock);
    size_t i = 0;
    while (i < context->timing_count && !hw_equal(context->timings[i].stage, stage)) {
        i++;
    }
    if (i < context->timing_count) {
        context->timings[i].seconds += seconds;
    } else if (i < HW_MAX_TIMINGS) {
        context->timings[context->timing_count++] = (hw_timing){stage, seconds};
    }
    pthread_mutex_unlock(&context->lock);
}
