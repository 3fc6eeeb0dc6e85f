// The insides of contexts and tasks, for src/base and its tests alone.
#ifndef HW_BASE_CONTEXT_H
#define HW_BASE_CONTEXT_H

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/task.h"

enum { HW_MESSAGE_SIZE = 4096, HW_MAX_WARNINGS = 1000, HW_MAX_TIMINGS = 64 };

typedef struct hw_job hw_job;
typedef struct hw_pool hw_pool;
typedef struct hw_warning_log hw_warning_log;

typedef struct hw_error {
    hw_status status;
    char message[HW_MESSAGE_SIZE];
} hw_error;

struct hw_task {
    hw_context *context;
    jmp_buf *target;   // Where hw_fail goes.
    hw_arena *scratch; // The parent of this task's scratch arenas.
    const char *subject;
    hw_job *job; // The parallel loop, and the index in it, that warnings are held for.
    size_t job_index;
    hw_warning_log *log; // Outside a loop, what collects warnings in place of the context.
    hw_error error;
};

struct hw_context {
    hw_config config;
    bool avx2;
    atomic_bool cancelled;
    // When positive, the allocation that brings it to zero fails. For tests.
    atomic_long allocations_until_failure;

    // The running call.
    hw_task task;
    jmp_buf call_target;
    pthread_t caller;
    locale_t c_locale, caller_locale;
    hw_pool *pool;
    double next_progress_time;

    pthread_mutex_t lock; // Guards the rest.
    const char *stage;
    double fraction;
    char *warnings[HW_MAX_WARNINGS];
    size_t warning_count;
    hw_timing timings[HW_MAX_TIMINGS];
    size_t timing_count;
};

// Fails with an error from another task, or with one that was caught.
_Noreturn void hw_raise(hw_task *task, const hw_error *error);
// Like hw_attempt, but catches every failure and leaves scratch arenas alone.
hw_status hw_catch(hw_task *task, void (*work)(hw_task *task, void *user), void *user);

// Both take ownership of a message from malloc.
void hw_deliver_warning(hw_task *task, char *message);
void hw_hold_warning(hw_job *job, size_t index, char *message);

// Calls the progress callback, when that is due and this is the caller's thread.
void hw_poll_progress(hw_context *context);

void hw_pool_stop(hw_context *context);

// Frees the task's scratch arenas that were begun after hw_scratch_mark returned `mark`.
size_t hw_scratch_mark(const hw_task *task);
void hw_scratch_release(hw_task *task, size_t mark);

// Makes an arena a child of `parent`, whose task it then follows. An unused one is freed instead.
void hw_arena_adopt(hw_arena *parent, hw_arena *arena);
// Takes an arena from its parent, so that it outlives its task.
void hw_arena_detach(hw_arena *arena);

#endif
