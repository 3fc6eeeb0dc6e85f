// Running a helper program, so that another library's crash or hang on a bad file is an error.
#ifndef HW_BASE_HELPER_H
#define HW_BASE_HELPER_H

#include "base/file.h"
#include "base/text.h"

// The records that are yet to be taken. See base/helper_protocol.h.
typedef struct hw_reply {
    hw_task *task;
    const char *library;
    hw_bytes rest;
} hw_reply;

void hw_append_record(hw_text *request, const void *bytes, size_t size);

// Fails unless `program` succeeds. Messages call it `library`. The time and memory that it may use
// grow with `input_size`.
hw_reply hw_run_helper(hw_arena *out, const char *library, const char *program,
                       const hw_text *request, size_t input_size);

// Each takes the next record, and fails if it has another shape: a file may have led the helper to
// write anything.
const void *hw_reply_array(hw_reply *reply, size_t item_size, size_t *count);
const void *hw_reply_item(hw_reply *reply, size_t size);
_Noreturn void hw_reject_reply(const hw_reply *reply);

#endif
