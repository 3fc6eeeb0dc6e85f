// The side of base/helper_protocol.h that helper programs share.
#ifndef HW_HELPER_SERVE_H
#define HW_HELPER_SERVE_H

#include "base/helper_protocol.h"

#ifdef __cplusplus
extern "C" {
#endif

// Applies the limits in the arguments, or exits if a person ran the program.
void serve_begin(int argument_count, char **arguments);

// The next record of the request, from malloc, or NULL at its end.
char *serve_read(size_t *size);
void serve_write(const void *bytes, size_t size);

// Ends the reply, with `error` empty for a success, and exits.
__attribute__((noreturn)) void serve_end(const char *error);

#ifdef __cplusplus
}
#endif

#endif
