// What the fuzz targets share.
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "hullwright/hullwright.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A temporary folder that lasts as long as the process. It holds until the next call.
const char *fuzz_path(const char *name);
void fuzz_write(const char *path, const void *bytes, size_t size);

// One thread, and limits low enough that a slow input is a fault.
hw_config fuzz_config(void);

// Aborts unless the call succeeded, or blamed its input in a message. Returns whether it succeeded.
bool fuzz_check(const hw_context *context, hw_status status);

typedef enum fuzz_stage {
    STAGE_DECOMPOSE,
    STAGE_REMESH,
    STAGE_TETRAHEDRALIZE,
    STAGE_SDF,
    STAGE_SAMPLE,
    CACHED_STAGES,
    STAGE_WATERTIGHTEN = CACHED_STAGES,
    STAGE_DECIMATE,
    ALL_STAGES,
} fuzz_stage;

// Runs a stage coarsely, and aborts if its result has an index out of range. The bits of `modes`
// turn on options of the decomposition.
void fuzz_run_stage(hw_context *context, fuzz_stage stage, const hw_mesh *mesh, unsigned modes);

#endif
