// Stages that turn one surface into another: repair, decimation and remeshing.
#ifndef HULLWRIGHT_SURFACE_H
#define HULLWRIGHT_SURFACE_H

#include "base.h"

typedef struct hw_repair_options {
    int64_t watertighten;
    double shell_thickness; // Metres. NaN is 0.25% of the longest side.
} hw_repair_options;

typedef struct hw_decimate_options {
    int64_t decimate_face_num;
    int64_t decimate_aggressiveness;
} hw_decimate_options;

typedef struct hw_remesh_options {
    double edge_length; // Metres. NaN takes `edge_length_ratio` of the longest side.
    double edge_length_ratio;
} hw_remesh_options;

typedef struct hw_surface {
    hw_mesh mesh;
    double error_metres; // How far the result strays from the input.
} hw_surface;

HW_API hw_status hw_watertighten(hw_context *context, const hw_mesh *mesh,
                                 const hw_options *options, hw_surface **result);
HW_API hw_status hw_decimate(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                             hw_surface **result);
HW_API hw_status hw_remesh(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                           hw_surface **result);

#endif
