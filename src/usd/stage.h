// A composed USD stage: its prims, and their resolved properties and metadata.
//
// Only what is authored is here; schemas and their fallback values are the caller's business. An
// open stage never changes, so any number of threads may read it. Values are decoded each time that
// they are asked for, and a malformed one fails the task then, naming its file.
#ifndef HW_USD_STAGE_H
#define HW_USD_STAGE_H

#include "base/file.h"
#include "base/math.h"
#include "hullwright/usd.h"
#include "usd/value.h"

typedef struct hw_usd_stage hw_usd_stage;
typedef struct hw_usd_prim hw_usd_prim;

typedef enum hw_usd_specifier { HW_USD_DEF, HW_USD_OVER, HW_USD_CLASS } hw_usd_specifier;

// The descendants of an instance are prims like any other, at their own paths.
struct hw_usd_prim {
    const char *name;          // "" for the root.
    const char *type_name;     // "" when it has none.
    const hw_usd_prim *parent; // NULL for the root.
    // All of them, with overs, classes and inactive prims. See hw_usd_first_child.
    const hw_usd_prim *children;
    uint32_t child_count;
    uint32_t index;    // Below hw_usd_prim_count, for side tables. A parent's is the lower.
    uint8_t specifier; // hw_usd_specifier
    bool active;       // An inactive prim has no children.
    bool is_instance;
    bool in_instance; // What OpenUSD calls an instance proxy.
    const struct hw_usd_opinions *opinions;
};

// The stage lasts as long as `out`, and has all its payloads loaded. `options` may be NULL. Errors
// of composition, such as cycles and missing layers, are warnings, and the rest still composes.
const hw_usd_stage *hw_usd_open_stage(hw_task *task, hw_arena *out, const char *path,
                                      const hw_stage_options *options);

// The layers that could not be found or read, each as "@path@ (named in file)". Whether that stops
// the job, given `allow_missing`, is for the caller to say.
hw_string_list hw_usd_missing_layers(const hw_usd_stage *stage);

// The files that were read, the root first.
hw_string_list hw_usd_layer_files(const hw_usd_stage *stage);

// The prim at "/". Its metadata is the stage's: "upAxis", "metersPerUnit", "defaultPrim" ...
const hw_usd_prim *hw_usd_root(const hw_usd_stage *stage);
size_t hw_usd_prim_count(const hw_usd_stage *stage);

// Any prim by its absolute path, or NULL. A trailing ".property" is ignored.
const hw_usd_prim *hw_usd_find_prim(const hw_usd_stage *stage, const char *path);
const char *hw_usd_prim_path(hw_arena *out, const hw_usd_prim *prim);

// These visit active `def` prims only, as OpenUSD's traversal does, and return NULL at the end.
const hw_usd_prim *hw_usd_first_child(const hw_usd_prim *prim);
const hw_usd_prim *hw_usd_next_sibling(const hw_usd_prim *prim);
// Depth first, within `top`: `for (prim = top; prim; prim = hw_usd_next(prim, top))`.
const hw_usd_prim *hw_usd_next(const hw_usd_prim *prim, const hw_usd_prim *top);
// The same, passing over the descendants of `prim`.
const hw_usd_prim *hw_usd_skip(const hw_usd_prim *prim, const hw_usd_prim *top);

// Equal for prims whose attributes come from the same place and so have the same values, as with
// instances and repeated references. It says nothing of their children or their targets.
const void *hw_usd_data_id(const hw_usd_prim *prim);

// The composed `apiSchemas`, such as "PhysicsDriveAPI:angular". The test is for the whole name.
hw_string_list hw_usd_api_schemas(const hw_usd_prim *prim);
bool hw_usd_has_api(const hw_usd_prim *prim, const char *schema);

// Metadata of a property, such as "interpolation", or of the prim when `property` is NULL.
// Dictionaries are merged over all opinions.
hw_usd_value hw_usd_metadata(hw_arena *out, const hw_usd_prim *prim, const char *property,
                             const char *key);

typedef struct hw_usd_property {
    const char *name;
    const char *type_name; // As declared, such as "point3f[]". "" for a relationship.
    bool is_relationship, is_custom, is_uniform;
} hw_usd_property;

typedef struct hw_usd_properties {
    const hw_usd_property *items;
    size_t count;
} hw_usd_properties;

// Every authored property, sorted by name.
hw_usd_properties hw_usd_list_properties(hw_arena *out, const hw_usd_prim *prim);
// Whether it is authored at all, even without a value.
bool hw_usd_has_property(const hw_usd_prim *prim, const char *name);

// An attribute's default value or, where it has only time samples, the first of those. Warns where
// a value clip, a spline or an array edit has a say in it. Asset paths are as authored.
hw_usd_value hw_usd_get(hw_arena *out, const hw_usd_prim *prim, const char *name);

// The same, converted from any numeric type of the right width. Each returns false and leaves
// `value` alone, so that it can hold a fallback, if there is no value or, with a warning, if it has
// another shape. hw_usd_get_numbers reads `width` components.
bool hw_usd_get_numbers(hw_task *task, const hw_usd_prim *prim, const char *name, size_t width,
                        double *value);
bool hw_usd_get_bool(hw_task *task, const hw_usd_prim *prim, const char *name, bool *value);
bool hw_usd_get_real(hw_task *task, const hw_usd_prim *prim, const char *name, double *value);
bool hw_usd_get_vec3(hw_task *task, const hw_usd_prim *prim, const char *name, hw_vec3 *value);
bool hw_usd_get_quat(hw_task *task, const hw_usd_prim *prim, const char *name, hw_quat *value);

// A token or a string, else `fallback`.
const char *hw_usd_get_string(hw_arena *out, const hw_usd_prim *prim, const char *name,
                              const char *fallback);

// Arrays, of `count` elements that have `width` components each. They are empty in the cases above,
// and a single value counts as an array of one. Items may point into the stage's memory.
typedef struct hw_usd_reals {
    const double *items;
    size_t count;
} hw_usd_reals;

typedef struct hw_usd_floats {
    const float *items;
    size_t count;
} hw_usd_floats;

typedef struct hw_usd_ints {
    const int32_t *items;
    size_t count;
} hw_usd_ints;

hw_usd_reals hw_usd_get_reals(hw_arena *out, const hw_usd_prim *prim, const char *name,
                              size_t width);
hw_usd_floats hw_usd_get_floats(hw_arena *out, const hw_usd_prim *prim, const char *name,
                                size_t width);
hw_usd_ints hw_usd_get_ints(hw_arena *out, const hw_usd_prim *prim, const char *name);
hw_string_list hw_usd_get_strings(hw_arena *out, const hw_usd_prim *prim, const char *name);

// The targets of a relationship or the connections of an attribute, as absolute paths on the stage:
// "/Robot/base" or "/Looks/Steel/Shader.outputs:surface". They need not exist.
hw_string_list hw_usd_get_targets(hw_arena *out, const hw_usd_prim *prim, const char *name);

typedef struct hw_usd_asset {
    const char *authored; // With any expression evaluated. NULL when there is no value, or "".
    // Anchored to the layer that authored it, through `asset_map`. Within a package it has the form
    // "/folder/robot.usdz[textures/steel.png]".
    const char *path;
    bool found;
} hw_usd_asset;

// Takes an attribute of type asset, string or token. A path with "<UDIM>" is found if a tile is.
hw_usd_asset hw_usd_get_asset(hw_arena *out, const hw_usd_prim *prim, const char *name);

// Both take a `path` as above, or that of a plain file, and need no stage.
bool hw_usd_asset_exists(hw_task *task, const char *path);
hw_bytes hw_usd_read_asset(hw_arena *out, const char *path);

#endif
