// A task is one thread's share of one public call. Errors, warnings and progress go through it.
//
// hw_fail unwinds to the public call with longjmp. That is safe because every resource belongs to
// an arena (see arena.h), so internal functions return their results and check no status.
#ifndef HW_BASE_TASK_H
#define HW_BASE_TASK_H

#include <setjmp.h>

#include "hullwright/base.h"

#define HW_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#define HW_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct hw_task hw_task;
typedef struct hw_arena hw_arena;

// A public function has this shape:
//
//     hw_task *task = hw_call_begin(context);
//     if (HW_TRY(task)) {
//         hw_arena *out = hw_scratch_begin(task);
//         hw_thing thing = hw_compute_thing(task, out, ...);
//         *result = hw_publish(out, &thing, sizeof thing);
//     }
//     return hw_call_end(task);
//
// Within it the thread's locale is "C".
hw_task *hw_call_begin(hw_context *context);
hw_status hw_call_end(hw_task *task);
jmp_buf *hw_call_target(hw_task *task);
#define HW_TRY(task) setjmp(*hw_call_target(task)) == 0

// Messages start in lower case, have no full stop, and say what to do where that is not plain.
_Noreturn void hw_fail(hw_task *task, hw_status status, const char *format, ...) HW_PRINTF(3);
// A repeated warning is kept once.
void hw_warn(hw_task *task, const char *format, ...) HW_PRINTF(2);

// Runs `work`, and returns its first warnings, without a subject, rather than reporting them.
hw_string_list hw_collect_warnings(hw_task *task, hw_arena *out,
                                   void (*work)(hw_task *task, void *user), void *user);

// Makes errors and warnings start with "subject: ", such as a file or a prim path. Returns the
// previous subject, for the caller to put back. The string is borrowed, and may be NULL.
const char *hw_set_subject(hw_task *task, const char *subject);

// Runs `work`, and returns its failure rather than passing it on; scratch arenas that it began are
// then freed. Cancellation and lack of memory still pass on. hw_failure gives the message.
hw_status hw_attempt(hw_task *task, void (*work)(hw_task *task, void *user), void *user);
const char *hw_failure(const hw_task *task);

const hw_config *hw_task_config(const hw_task *task);

// Fails when `amount` of `what` ("triangles") is past the named field of hw_limits.
#define HW_CHECK_LIMIT(task, field, amount, what)                                                  \
    hw_check_limit(task, (double)(amount), hw_task_config(task)->limits.field, #field, what)
void hw_check_limit(hw_task *task, double amount, int64_t limit, const char *field,
                    const char *what);

// Both fail if the call was cancelled. Long loops call one every few milliseconds. `stage` is a
// string literal, here and below.
void hw_progress(hw_task *task, const char *stage, double fraction);
void hw_check_cancel(hw_task *task);

// Adds the time since `start`, a value of hw_now, to a stage's total.
void hw_record_time(hw_task *task, const char *stage, double start);
double hw_now(void);

#endif
