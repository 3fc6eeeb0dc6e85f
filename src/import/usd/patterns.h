// Regular expressions for prim names, with the meaning of Python's re.match.
#ifndef HW_IMPORT_USD_PATTERNS_H
#define HW_IMPORT_USD_PATTERNS_H

#include "base/arena.h"

typedef struct hw_usd_patterns hw_usd_patterns;

// `option` names the list in messages.
hw_usd_patterns *hw_usd_compile_patterns(hw_arena *out, hw_string_list list, const char *option);

// Whether any pattern matches at the start of the name.
bool hw_usd_patterns_match(hw_usd_patterns *patterns, const char *name);

#endif
