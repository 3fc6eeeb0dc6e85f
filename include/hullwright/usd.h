// Composing USD stages.
#ifndef HULLWRIGHT_USD_H
#define HULLWRIGHT_USD_H

#include "base.h"

typedef struct hw_stage_options {
    bool allow_missing;
} hw_stage_options;

#endif
