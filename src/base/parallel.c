// A loop is a job on a shared stack. Idle threads join the newest job that has items left, and a
// thread that waits for its own job helps with the loops nested in it.
#include "base/parallel.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "base/context.h"
#include "base/math.h"

// Waking a sleeping thread takes longer than many loops do, so an idle one watches for a while.
static const double SPIN_SECONDS = 200e-6;
static const long POLL_NANOSECONDS = 20000000;
static const size_t STACK_SIZE = 8 << 20;

enum { CACHE_LINE = 64, MAX_STRETCHES = 64 };

typedef struct held_warning {
    size_t index, order;
    char *message;
} held_warning;

struct hw_job {
    hw_context *context;
    hw_parallel_fn *work;
    void *user;
    const char *subject;
    size_t count;
    atomic_size_t next_index;

    // Guarded by the pool's lock.
    hw_job *older;
    size_t serial;
    size_t visitors;
    hw_arena **outputs; // One for each thread, made when it first joins.
    held_warning *warnings;
    size_t warning_count;
    size_t failed_index;
    hw_error error;
};

struct hw_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_size_t changes;
    hw_job *newest;
    size_t jobs_begun;
    bool stopping;
    size_t worker_count;
    pthread_t workers[];
};

// One thread's turn at a job.
typedef struct visit {
    hw_job *job;
    hw_arena **out;
} visit;

size_t hw_thread_count(const hw_task *task) {
    return (size_t)task->context->config.threads;
}

bool hw_threads_started(const hw_task *task) {
    return task->context->pool != NULL;
}

void hw_hold_warning(hw_job *job, size_t index, char *message) {
    hw_pool *pool = job->context->pool;
    pthread_mutex_lock(&pool->lock);
    size_t count = job->warning_count;
    bool full = (count & (count - 1)) == 0;
    held_warning *warnings =
        full ? realloc(job->warnings, (2 * count + 1) * sizeof *warnings) : job->warnings;
    if (warnings) {
        warnings[job->warning_count++] = (held_warning){index, count, message};
        job->warnings = warnings;
    } else {
        free(message);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void run_item(hw_task *task, hw_arena *out, size_t index, hw_parallel_fn *work, void *user) {
    size_t mark = hw_scratch_mark(task);
    const char *subject = task->subject;
    hw_check_cancel(task);
    work(task, out, index, user);
    task->subject = subject;
    hw_scratch_release(task, mark);
}

static void claim_items(hw_task *task, void *user) {
    visit *turn = user;
    hw_job *job = turn->job;
    while ((task->job_index = atomic_fetch_add(&job->next_index, 1)) < job->count) {
        if (!*turn->out) {
            *turn->out = hw_scratch_begin(task);
            hw_arena_detach(*turn->out);
        }
        run_item(task, *turn->out, task->job_index, job->work, job->user);
    }
}

// Returns once no item is left to claim. Items are claimed in order, so every index below a failed
// one still runs.
static void work_on(hw_task *task, hw_job *job, hw_arena **out) {
    hw_job *outer_job = task->job;
    size_t outer_index = task->job_index;
    task->job = job;
    hw_status status = hw_catch(task, claim_items, &(visit){job, out});
    if (status != HW_OK) {
        atomic_store(&job->next_index, job->count);
        pthread_mutex_lock(&job->context->pool->lock);
        if (task->job_index < job->failed_index) {
            job->failed_index = task->job_index;
            job->error = task->error;
            job->error.status = status;
        }
        pthread_mutex_unlock(&job->context->pool->lock);
    }
    task->job = outer_job;
    task->job_index = outer_index;
}

// This and the next three are called with the pool's lock held.
static void announce(hw_pool *pool) {
    atomic_fetch_add(&pool->changes, 1);
    pthread_cond_broadcast(&pool->changed);
}

static void await_change(hw_context *context) {
    hw_pool *pool = context->pool;
    size_t seen = atomic_load(&pool->changes);
    pthread_mutex_unlock(&pool->lock);
    hw_poll_progress(context);
    double deadline = hw_now() + SPIN_SECONDS;
    while (atomic_load(&pool->changes) == seen && hw_now() < deadline) {
        sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    if (atomic_load(&pool->changes) == seen) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + POLL_NANOSECONDS;
        until =
            (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        pthread_cond_timedwait(&pool->changed, &pool->lock, &until);
    }
}

static void visit_job(hw_pool *pool, hw_job *job) {
    // A visit ends only when the items run out, so no thread makes two, and a slot is free.
    hw_arena **slot = job->outputs++;
    job->visitors++;
    pthread_mutex_unlock(&pool->lock);

    hw_task task;
    task.context = job->context;
    task.scratch = NULL;
    task.target = NULL;
    task.subject = job->subject;
    task.job = NULL;
    task.job_index = 0;
    task.log = NULL;
    task.error.status = HW_OK;
    work_on(&task, job, slot);
    hw_scratch_end(task.scratch);

    pthread_mutex_lock(&pool->lock);
    job->visitors--;
    announce(pool);
}

static void help_or_wait(hw_context *context, size_t after_serial) {
    hw_pool *pool = context->pool;
    for (hw_job *job = pool->newest; job && job->serial > after_serial; job = job->older) {
        if (atomic_load(&job->next_index) < job->count) {
            visit_job(pool, job);
            return;
        }
    }
    await_change(context);
}

static void *run_worker(void *user) {
    hw_context *context = user;
    uselocale(context->c_locale);
    pthread_mutex_lock(&context->pool->lock);
    while (!context->pool->stopping) {
        help_or_wait(context, 0);
    }
    pthread_mutex_unlock(&context->pool->lock);
    return NULL;
}

// Linux may queue a new thread behind its creator, and take milliseconds to notice. This moves it
// to another core, and leaves it free to go anywhere from there.
static void move_off_this_core(pthread_t worker) {
#ifdef __linux__
    cpu_set_t allowed;
    int own = sched_getcpu();
    if (own >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t others = allowed;
        CPU_CLR(own, &others);
        if (pthread_setaffinity_np(worker, sizeof others, &others) == 0) {
            pthread_setaffinity_np(worker, sizeof allowed, &allowed);
        }
    }
#else
    (void)worker;
#endif
}

// A thread that the system refuses only costs speed.
static void start_pool(hw_task *task) {
    hw_context *context = task->context;
    size_t wanted = hw_thread_count(task) - 1;
    hw_pool *pool = calloc(1, sizeof *pool + wanted * sizeof(pthread_t));
    if (!pool) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    context->pool = pool;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (pool->worker_count < wanted && pthread_create(&pool->workers[pool->worker_count],
                                                         &attributes, run_worker, context) == 0) {
        move_off_this_core(pool->workers[pool->worker_count++]);
    }
    pthread_attr_destroy(&attributes);
}

void hw_pool_stop(hw_context *context) {
    hw_pool *pool = context->pool;
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i], NULL);
    }
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
    context->pool = NULL;
}

static void open_job(hw_pool *pool, hw_job *job) {
    pthread_mutex_lock(&pool->lock);
    job->serial = ++pool->jobs_begun;
    job->older = pool->newest;
    pool->newest = job;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
}

static void close_job(hw_pool *pool, hw_job *job) {
    pthread_mutex_lock(&pool->lock);
    while (job->visitors > 0) {
        help_or_wait(job->context, job->serial);
    }
    hw_job **link = &pool->newest;
    while (*link != job) {
        link = &(*link)->older;
    }
    *link = job->older;
    pthread_mutex_unlock(&pool->lock);
}

static int compare_warnings(const void *left, const void *right) {
    const held_warning *a = left, *b = right;
    if (a->index != b->index) {
        return a->index < b->index ? -1 : 1;
    }
    return a->order < b->order ? -1 : 1;
}

static void release_warnings(hw_task *task, hw_job *job) {
    if (job->warning_count > 1) {
        qsort(job->warnings, job->warning_count, sizeof *job->warnings, compare_warnings);
    }
    for (size_t i = 0; i < job->warning_count; i++) {
        if (job->warnings[i].index <= job->failed_index) {
            hw_deliver_warning(task, job->warnings[i].message);
        } else {
            free(job->warnings[i].message);
        }
    }
    free(job->warnings);
}

static void run_job(hw_task *task, hw_arena *out, size_t count, hw_parallel_fn *work, void *user) {
    hw_context *context = task->context;
    if (!context->pool) {
        start_pool(task);
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_arena **outputs = HW_ALLOC_ZERO(scratch, hw_arena *, hw_thread_count(task));
    hw_job job = {
        context, work, user, task->subject, count, .outputs = outputs, .failed_index = SIZE_MAX};
    open_job(context->pool, &job);
    work_on(task, &job, &out);
    close_job(context->pool, &job);

    for (hw_arena **output = outputs; output < job.outputs; output++) {
        if (*output) {
            hw_arena_adopt(out, *output);
        }
    }
    release_warnings(task, &job);
    hw_scratch_end(scratch);
    if (job.error.status != HW_OK) {
        hw_raise(task, &job.error);
    }
}

void hw_parallel_for(hw_task *task, hw_arena *out, size_t count, hw_parallel_fn *work, void *user) {
    hw_arena *unwanted = out ? NULL : hw_scratch_begin(task);
    out = out ? out : unwanted;
    if (count > 1 && hw_thread_count(task) > 1) {
        run_job(task, out, count, work, user);
    } else {
        for (size_t index = 0; index < count; index++) {
            run_item(task, out, index, work, user);
        }
    }
    hw_scratch_end(unwanted);
}

// The blocks that one thread starts on. Stretches lie apart, since threads that fault in the same
// huge page each clear a copy of it.
typedef struct stretch {
    _Alignas(CACHE_LINE) atomic_size_t next;
    size_t end;
} stretch;

typedef struct ranges {
    size_t count, block;
    hw_range_fn *work;
    void *user;
    size_t stretch_count;
    stretch *stretches;
} ranges;

// Works through its own stretch, then helps with the others.
static void run_stretches(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out;
    const ranges *loop = user;
    for (size_t i = 0; i < loop->stretch_count; i++) {
        stretch *own = &loop->stretches[(index + i) % loop->stretch_count];
        for (size_t block; (block = atomic_fetch_add(&own->next, 1)) < own->end;) {
            size_t begin = block * loop->block;
            hw_check_cancel(task);
            loop->work(begin, hw_min_size(begin + loop->block, loop->count), loop->user);
        }
    }
}

void hw_parallel_ranges(hw_task *task, size_t count, size_t block, hw_range_fn *work, void *user) {
    if (count <= block) {
        if (count > 0) {
            work(0, count, user);
        }
        return;
    }
    size_t blocks = (count + block - 1) / block;
    size_t parts = hw_min_size(hw_thread_count(task), hw_min_size(blocks, MAX_STRETCHES));
    stretch stretches[MAX_STRETCHES];
    for (size_t i = 0; i < parts; i++) {
        atomic_init(&stretches[i].next, i * blocks / parts);
        stretches[i].end = (i + 1) * blocks / parts;
    }
    hw_parallel_for(task, NULL, hw_min_size(hw_thread_count(task), blocks), run_stretches,
                    &(ranges){count, block, work, user, parts, stretches});
}
