// The stages of src/process, timed, and through the cache where they are slow.
#ifndef HW_PIPELINE_STAGES_H
#define HW_PIPELINE_STAGES_H

#include "process/decompose/decompose.h"

// A mesh that several stages work on, so that they share its solid. A cache hit needs none.
typedef struct hw_source {
    const hw_mesh *mesh;
    hw_arena *arena; // For the solid.
    const hw_solid *solid;
} hw_source;

// Makes the solid on first use.
const hw_solid *hw_source_solid(hw_source *source);

// Each is its hw_compute_ function. Hulls also keep within `decimate_face_num`, unless `decimate`
// is off.
hw_hulls hw_run_decomposition(hw_task *task, hw_arena *out, hw_source *source,
                              const hw_options *options);
hw_single_hull hw_run_single_hull(hw_task *task, hw_arena *out, hw_source *source,
                                  const hw_options *options);
hw_surface hw_run_watertight(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options);
hw_surface hw_run_decimation(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options);
hw_surface hw_run_remesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                         const hw_options *options);
hw_tets hw_run_tets(hw_task *task, hw_arena *out, const hw_mesh *mesh, const hw_options *options);
hw_sdf hw_run_sdf(hw_task *task, hw_arena *out, const hw_mesh *mesh, const hw_options *options);
hw_particles hw_run_particles(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                              const hw_options *options);

// What stands for a concave collider in a simulator that has only convex ones. `options` may be
// NULL.
hw_hulls hw_fine_decomposition(hw_task *task, hw_arena *out, const hw_mesh *surface,
                               const hw_options *options);

// Warns of a `decimate_face_num` so low that shapes suffer.
void hw_check_face_target(hw_task *task, const hw_options *options);

#endif
