// Numbers to and from text, exactly and in any locale: the C++ library's <charconv>.
#ifndef HW_BASE_NUMBER_H
#define HW_BASE_NUMBER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HW_NUMBER_SIZE = 32 };

// Each reads a number at `start`, and returns the byte after it, or NULL if there is none. A sign
// is allowed and leading space is not. Reals include "inf" and "nan", and overflow to infinity.
const char *hw_parse_real(const char *start, const char *end, double *value);
const char *hw_parse_float(const char *start, const char *end, float *value);
const char *hw_parse_integer(const char *start, const char *end, int64_t *value);

// Each writes at most HW_NUMBER_SIZE bytes, unterminated, and returns their end.
char *hw_print_real(char *buffer, double value);
char *hw_print_float(char *buffer, float value);
char *hw_print_rounded(char *buffer, double value, int digits); // As "%.*g", to 17 digits.
char *hw_print_integer(char *buffer, int64_t value);

#ifdef __cplusplus
}
#endif

#endif
