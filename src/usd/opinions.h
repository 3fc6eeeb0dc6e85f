// What a stage keeps of each prim's index, and value resolution over that. For src/usd alone.
#ifndef HW_USD_OPINIONS_H
#define HW_USD_OPINIONS_H

#include "usd/compose/stack.h"

struct hw_usd_stage {
    hw_usd_library library;
    hw_usd_prim root;
    size_t prim_count;
};

typedef struct hw_usd_opinion {
    const hw_usd_spec *spec;
    const hw_usd_member *member;
    const hw_usd_mapping *to_root;
} hw_usd_opinion;

// The descendants of instances share these with those of the first such instance.
typedef struct hw_usd_opinions {
    const hw_usd_stage *stage;
    hw_usd_path *path; // Where they were composed.
    const void *data_id;
    hw_string_list api_schemas;
    uint32_t count;
    bool has_clips;
    hw_usd_opinion items[]; // Strongest first.
} hw_usd_opinions;

// One reading of a prim or a property.
typedef struct hw_usd_query {
    hw_arena *out;
    hw_usd_names names;
    const hw_usd_prim *prim;
    const char *property; // A token, or NULL for the prim.
    bool anchors_assets;  // Asset paths come out in a form that holds from anywhere.
} hw_usd_query;

// Takes any string for the property.
hw_usd_query hw_usd_begin_query(hw_arena *out, const hw_usd_prim *prim, const char *property);

// An opinion's fields for the prim or the property.
hw_usd_fields hw_usd_query_fields(const hw_usd_query *query, const hw_usd_opinion *opinion);

// `key` is a token.
hw_usd_value hw_usd_query_metadata(hw_usd_query *query, const char *key);
hw_usd_list hw_usd_query_list(hw_usd_query *query, hw_usd_key key);

// Returns the opinion that gives the default or blocks it, or NULL.
const hw_usd_opinion *hw_usd_query_default(hw_usd_query *query, hw_usd_value *value);

typedef struct hw_usd_timeline {
    const hw_usd_opinion *opinion;
    double *times; // On the stage.
    hw_usd_value *values;
    size_t count;
} hw_usd_timeline;

// The first `limit` time samples, unless a stronger default hides them.
hw_usd_timeline hw_usd_query_samples(hw_usd_query *query, size_t limit);

// Takes a path of an opinion's layer to the stage. NULL if it has no place there.
hw_usd_path *hw_usd_translate(hw_usd_query *query, const hw_usd_opinion *opinion,
                              hw_usd_path *path);

// In path_expression.c. Translates the paths in one, and puts `weaker` in place of "%_".
const char *hw_usd_translate_expression(hw_usd_query *query, const hw_usd_opinion *opinion,
                                        const char *expression, const char *weaker);

// Warns "/Prim.property: PROBLEM".
void hw_usd_warn_query(const hw_usd_query *query, const char *problem);

#endif
