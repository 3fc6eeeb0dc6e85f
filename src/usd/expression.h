// Variable expressions, which stand between backticks in asset paths and variant selections.
#ifndef HW_USD_EXPRESSION_H
#define HW_USD_EXPRESSION_H

#include "usd/value.h"

bool hw_usd_is_expression(const char *text);

// Text that is no expression comes back as it is, and None as "". If the expression has an error,
// the result is NULL, with a warning that names `layer`.
const char *hw_usd_evaluate(hw_arena *out, const char *text, hw_usd_value variables,
                            const char *layer);

#endif
