// Times one stage from C, for bench_python.py, which builds this file as a shared library.
#include <hullwright/hullwright.h>
#include <time.h>

typedef hw_status stage_fn(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                           void **result);

double time_stage(stage_fn *stage, const hw_mesh *mesh);

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// As a C program would call it: the context is made beforehand. Negative after a failure.
double time_stage(stage_fn *stage, const hw_mesh *mesh) {
    hw_config config = hw_default_config();
    config.threads = 1;
    config.cache = false;
    hw_context *context = hw_context_create(&config);
    void *result = NULL;
    double start = processor_seconds();
    hw_status status = context ? stage(context, mesh, NULL, &result) : HW_ERROR_MEMORY;
    hw_free(result);
    double seconds = processor_seconds() - start;
    hw_context_destroy(context);
    return status == HW_OK ? seconds : -1;
}
