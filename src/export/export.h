// The exporters that hw_scene_export chooses from.
#ifndef HW_EXPORT_EXPORT_H
#define HW_EXPORT_EXPORT_H

#include "base/output.h"
#include "hullwright/options.h"

// Adds the file at `path`, after any that it refers to, to `outputs`, which the caller commits. The
// options have been checked.
typedef void hw_exporter(hw_task *task, const hw_scene *scene, const char *path,
                         const hw_options *options, hw_outputs *outputs);

hw_exporter hw_export_mjcf, hw_export_urdf, hw_export_usd, hw_export_glb, hw_export_obj;

#endif
