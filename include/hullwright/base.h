// The context that every call runs in, and the plain types that all headers share.
#ifndef HULLWRIGHT_BASE_H
#define HULLWRIGHT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HW_API extern "C" __attribute__((visibility("default")))
#else
#define HW_API __attribute__((visibility("default")))
#endif

#define HW_VERSION "0.1.0"

typedef enum hw_status {
    HW_OK,
    HW_ERROR_ARGUMENT,    // A bad option or argument: the caller's mistake.
    HW_ERROR_INPUT,       // A file or mesh that is malformed or cannot be used.
    HW_ERROR_UNSUPPORTED, // Valid input that asks for something Hullwright does not do.
    HW_ERROR_IO,          // The system would not read or write a file.
    HW_ERROR_LIMIT,       // Input past one of hw_limits.
    HW_ERROR_MEMORY,
    HW_ERROR_CANCELLED,
    HW_ERROR_INTERNAL, // A fault in Hullwright.
} hw_status;

typedef struct hw_vec3 {
    double x, y, z;
} hw_vec3;

typedef struct hw_quat {
    double w, x, y, z;
} hw_quat;

// A rigid transform: rotate, then translate.
typedef struct hw_pose {
    hw_vec3 pos;
    hw_quat quat;
} hw_pose;

// Vertex indices, counter-clockwise seen from outside.
typedef struct hw_triangle {
    uint32_t v[3];
} hw_triangle;

// A view of a triangle mesh. The arrays have the layout of N x 3 arrays of double and uint32_t.
typedef struct hw_mesh {
    const hw_vec3 *vertices;
    size_t vertex_count;
    const hw_triangle *triangles;
    size_t triangle_count;
} hw_mesh;

typedef struct hw_string_list {
    const char *const *items;
    size_t count;
} hw_string_list;

// A switch whose default follows from other options or from the file.
typedef enum hw_switch { HW_AUTO = -1, HW_OFF = 0, HW_ON = 1 } hw_switch;

// Defined in options.h. Every call that takes options also takes NULL, for the defaults.
typedef struct hw_options hw_options;

// Input past a limit is refused with HW_ERROR_LIMIT, in a message that names the field.
typedef struct hw_limits {
    int64_t max_file_size;         // Bytes in one file.
    int64_t max_decompressed_size; // Bytes that one compressed block may expand to.
    int64_t max_triangles;         // In one mesh.
    int64_t max_prims;             // USD prims or glTF nodes, after composition.
    int64_t max_instances;         // Geoms in one scene, after instancing.
    int64_t max_nesting;           // Depth of brackets, hierarchies, arcs and node graphs.
    int64_t max_image_pixels;      // In one texture or picture.
    int64_t max_grid_cells;        // In one distance grid or lattice.
} hw_limits;

// Called about twenty times a second during long work, on the thread that made the call.
// `fraction` is from 0 to 1. Return false to cancel.
typedef bool hw_progress_fn(const char *stage, double fraction, void *user);

// Called, on any thread, before a file is looked for, read or written, those of the cache among
// them. Return false to fail a write.
typedef bool hw_file_fn(const char *path, bool writes, void *user);

typedef struct hw_config {
    int64_t threads;       // 0 is one for each available core. Results do not depend on it.
    bool simd;             // Use AVX2 where the processor has it. Results do not depend on it.
    bool cache;            // Keep the results of slow stages on disk.
    const char *cache_dir; // NULL is $HULLWRIGHT_CACHE_DIR, else the XDG cache folder.
    int64_t cache_size;    // Bytes, past which the least recently used entries go.
    hw_limits limits;
    hw_progress_fn *progress;
    void *progress_user;
    hw_file_fn *on_file;
    void *on_file_user;
} hw_config;

// Holds the configuration, and what calls report. One thread uses a context at a time. No thread
// outlives a call, so a context keeps working in a child after fork.
typedef struct hw_context hw_context;

// Time spent in one stage, summed over the meshes that went through it.
typedef struct hw_timing {
    const char *stage;
    double seconds;
} hw_timing;

HW_API const char *hw_version(void);

HW_API hw_config hw_default_config(void);

// `config` is copied, and may be NULL for the defaults. Returns NULL when out of memory.
HW_API hw_context *hw_context_create(const hw_config *config);
HW_API void hw_context_destroy(hw_context *context);

// Why the last call failed: the file, the place in it, and what to do. Empty after a success.
HW_API const char *hw_error_message(const hw_context *context);

// Warnings and timings gather over calls until hw_clear_reports.
HW_API size_t hw_warning_count(const hw_context *context);
HW_API const char *hw_warning_at(const hw_context *context, size_t index);
HW_API size_t hw_timing_count(const hw_context *context);
HW_API hw_timing hw_timing_at(const hw_context *context, size_t index);
HW_API void hw_clear_reports(hw_context *context);

// Makes the running call, or else the next, return HW_ERROR_CANCELLED. Safe from any thread and
// from a signal handler.
HW_API void hw_cancel(hw_context *context);

// Frees a result of any call, with all that it points to. Results outlive their context.
HW_API void hw_free(const void *result);

#endif
