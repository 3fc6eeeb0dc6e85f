// The option tables, one file for each group, and the checks that they drive.
#ifndef HW_OPTIONS_TABLE_H
#define HW_OPTIONS_TABLE_H

#include <math.h>

#include "base/task.h"
#include "hullwright/options.h"

// Starts a row: `{HW_FIELD(repair, watertighten), HW_OPTION_INTEGER, 7, 0, 8, .help = "..."}`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member designator cannot have them.
#define HW_FIELD(group, field) #field, offsetof(hw_options, group.field)

// Defines hw_<group>_group from an array of rows.
#define HW_DEFINE_GROUP(group, rows)                                                               \
    const hw_option_group hw_##group##_group = {#group, rows, HW_COUNT_OF(rows)}

extern const hw_option_group hw_morph_group, hw_stage_group, hw_physics_group, hw_material_group,
    hw_collision_group, hw_repair_group, hw_decimate_group, hw_decompose_group, hw_remesh_group,
    hw_tet_group, hw_sdf_group, hw_particle_group, hw_output_group, hw_render_group;

// The options that a public call was given, or the defaults for NULL. Fails on a value out of
// range.
hw_options hw_checked_options(hw_task *task, const hw_options *options);

#endif
