#include "base/context.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 256 };

const char *hw_version(void) {
    return HW_VERSION;
}

hw_config hw_default_config(void) {
    return (hw_config){
        .simd = true,
        .cache = true,
        .cache_size = INT64_C(4) << 30,
        .limits =
            {
                .max_file_size = INT64_C(8) << 30,
                .max_decompressed_size = INT64_C(2) << 30,
                .max_triangles = 100000000,
                .max_prims = 10000000,
                .max_instances = 10000000,
                .max_nesting = 256,
                .max_image_pixels = 16384 * 16384,
                .max_grid_cells = 512 * 512 * 512,
            },
    };
}

static int64_t available_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static bool has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

hw_context *hw_context_create(const hw_config *config) {
    hw_context *context = calloc(1, sizeof *context);
    if (!context) {
        return NULL;
    }
    pthread_mutex_init(&context->lock, NULL);
    context->config = config ? *config : hw_default_config();
    int64_t threads = context->config.threads > 0 ? context->config.threads : available_cores();
    context->config.threads = threads < 1 ? 1 : threads > MAX_THREADS ? MAX_THREADS : threads;
    context->avx2 = context->config.simd && has_avx2();

    const char *cache_dir = context->config.cache_dir;
    context->config.cache_dir = cache_dir ? strdup(cache_dir) : NULL;
    context->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!context->c_locale || (cache_dir && !context->config.cache_dir)) {
        hw_context_destroy(context);
        return NULL;
    }
    return context;
}

void hw_context_destroy(hw_context *context) {
    if (!context) {
        return;
    }
    hw_clear_reports(context);
    if (context->c_locale) {
        freelocale(context->c_locale);
    }
    pthread_mutex_destroy(&context->lock);
    free((void *)context->config.cache_dir);
    free(context);
}

const char *hw_error_message(const hw_context *context) {
    return context->task.error.message;
}

size_t hw_warning_count(const hw_context *context) {
    return context->warning_count;
}

const char *hw_warning_at(const hw_context *context, size_t index) {
    return index < context->warning_count ? context->warnings[index] : NULL;
}

size_t hw_timing_count(const hw_context *context) {
    return context->timing_count;
}

hw_timing hw_timing_at(const hw_context *context, size_t index) {
    return index < context->timing_count ? context->timings[index] : (hw_timing){0};
}

void hw_clear_reports(hw_context *context) {
    for (size_t i = 0; i < context->warning_count; i++) {
        free(context->warnings[i]);
    }
    context->warning_count = 0;
    context->timing_count = 0;
}

void hw_cancel(hw_context *context) {
    atomic_store(&context->cancelled, true);
}
