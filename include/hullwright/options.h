// Every option in one struct, and the table that describes them.
#ifndef HULLWRIGHT_OPTIONS_H
#define HULLWRIGHT_OPTIONS_H

#include "base.h"
#include "convex.h"
#include "export.h"
#include "material.h"
#include "model.h"
#include "render.h"
#include "surface.h"
#include "usd.h"
#include "usd_physics.h"
#include "volume.h"

// Start from hw_default_options. docs/options.md explains each field. Strings are borrowed for the
// length of the call that takes the options.
struct hw_options {
    hw_morph_options morph;
    hw_stage_options stage;
    hw_physics_options physics;
    hw_material_options material;
    hw_collision_options collision;
    hw_repair_options repair;
    hw_decimate_options decimate;
    hw_decompose_options decompose;
    hw_remesh_options remesh;
    hw_tet_options tet;
    hw_sdf_options sdf;
    hw_particle_options particle;
    hw_output_options output;
    hw_render_options render;
    uint32_t stamp; // Tells a struct from hw_default_options from an uninitialised one.
};

typedef enum hw_option_type {
    HW_OPTION_BOOL,    // bool
    HW_OPTION_SWITCH,  // hw_switch
    HW_OPTION_INTEGER, // int64_t
    HW_OPTION_REAL,    // double
    HW_OPTION_VEC3,    // hw_vec3
    HW_OPTION_QUAT,    // hw_quat
    HW_OPTION_CHOICE,  // An enum that indexes `words`.
    HW_OPTION_STRING,  // const char *, NULL by default
    HW_OPTION_STRINGS, // hw_string_list
} hw_option_type;

typedef struct hw_option {
    const char *name; // The field, the Python keyword and, with dashes, the flag.
    size_t offset;    // Within hw_options.
    hw_option_type type;
    double initial;           // The default, of every component. NaN means unset.
    double low, high;         // The range of a number, inclusive.
    const char *const *words; // NULL-terminated: the choices, or the default of a list.
    const char *help;
} hw_option;

typedef struct hw_option_group {
    const char *name; // The field of hw_options.
    const hw_option *options;
    size_t count;
} hw_option_group;

HW_API hw_options hw_default_options(void);

// Returns NULL past the last group.
HW_API const hw_option_group *hw_option_group_at(size_t index);

#endif
