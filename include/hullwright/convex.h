// Convex hulls and convex decomposition.
#ifndef HULLWRIGHT_CONVEX_H
#define HULLWRIGHT_CONVEX_H

#include "base.h"

typedef enum hw_preprocess_mode {
    HW_PREPROCESS_AUTO,
    HW_PREPROCESS_ON,
    HW_PREPROCESS_OFF,
} hw_preprocess_mode;

typedef enum hw_apx_mode { HW_APX_HULL, HW_APX_BOX } hw_apx_mode;

// Lengths are in units where the mesh's longest side is 2, unless `real_metric` is set.
typedef struct hw_decompose_options {
    double threshold;
    bool real_metric;
    int64_t max_convex_hull;
    int64_t max_ch_vertex;
    int64_t resolution;
    double effort;
    hw_preprocess_mode preprocess_mode;
    bool merge;
    bool pca;
    bool extrude;
    bool enclose;
    double extrude_margin;
    hw_apx_mode apx_mode;
    int64_t seed;
} hw_decompose_options;

typedef struct hw_hulls {
    const hw_mesh *hulls; // Each is closed, convex and has volume.
    size_t count;
    // The furthest that a hull reaches into empty space or the input sticks out of the hulls:
    double error;        // where the longest side is 2, as `threshold` is,
    double error_metres; // and in the mesh's own units.
} hw_hulls;

// Covers any triangle soup with few convex hulls, to within `options->decompose.threshold`.
HW_API hw_status hw_decompose(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                              hw_hulls **result);

#endif
