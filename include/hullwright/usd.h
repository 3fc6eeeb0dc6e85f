// Composing USD stages.
#ifndef HULLWRIGHT_USD_H
#define HULLWRIGHT_USD_H

#include "base.h"

typedef struct hw_stage_options {
    hw_string_list variant;   // Each is "/Prim:set=choice".
    hw_string_list asset_map; // Each is "PREFIX=DIR".
    bool allow_missing;
} hw_stage_options;

// Composes the stage at `input` and writes it to `output` as one text layer. Asset paths are
// rewritten to hold from the new place. A missing layer is a warning. Reads the `stage` options.
HW_API hw_status hw_usd_flatten(hw_context *context, const char *input, const char *output,
                                const hw_options *options);

// The files that one layer names, in any of its variants, as a sublayer, a reference, a payload or
// a value clip. Nothing is composed, and what is missing is left out. Free the list with hw_free.
HW_API hw_status hw_usd_list_layers(hw_context *context, const char *path,
                                    const hw_options *options, hw_string_list **result);

#endif
