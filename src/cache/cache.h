// The one cache of slow results. docs/cache.md describes its files.
#ifndef HW_CACHE_CACHE_H
#define HW_CACHE_CACHE_H

#include "cache/archive.h"
#include "hullwright/options.h"

// In the order of hw_cache_summary.kinds.
typedef enum hw_cache_kind {
    HW_CACHE_HULLS,
    HW_CACHE_TETS,
    HW_CACHE_SDF,
    HW_CACHE_REMESH,
    HW_CACHE_PARTICLES,
    HW_CACHE_TEXTURE,
    HW_CACHE_KIND_COUNT,
} hw_cache_kind;

typedef struct hw_cached_work {
    const char *stage; // A literal, under which the time of `compute` is recorded.
    hw_cache_kind kind;
    int version;
    const hw_bytes *inputs; // All that the result depends on.
    size_t input_count;
    void (*compute)(hw_task *task, hw_arena *out, void *result, const void *user);
    void (*describe)(hw_archive *archive, void *result);
    const void *user;
} hw_cached_work;

// Fills `result`, which starts zeroed, from the cache or else by computing and storing it. Warnings
// are the same either way. No fault of the cache fails the task.
void hw_run_cached(hw_task *task, hw_arena *out, const hw_cached_work *work, void *result);

// Describes a result that is one hw_bytes.
void hw_describe_bytes(hw_archive *archive, void *result);

// Appends bytes that are the same exactly when the named groups and single options are. `names`
// ends with NULL. It leaves out strings, which no stage reads.
void hw_append_option_values(hw_text *text, const hw_options *options, const char *const *names);

#endif
