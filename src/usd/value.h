// USD's value types, and a decoded value of any of them.
#ifndef HW_USD_VALUE_H
#define HW_USD_VALUE_H

#include "base/arena.h"

// What the components of a value are, with the C type that holds one.
typedef enum hw_usd_scalar {
    HW_USD_BOOL,       // uint8_t
    HW_USD_UCHAR,      // uint8_t
    HW_USD_INT,        // int32_t
    HW_USD_UINT,       // uint32_t
    HW_USD_INT64,      // int64_t
    HW_USD_UINT64,     // uint64_t
    HW_USD_HALF,       // float
    HW_USD_FLOAT,      // float
    HW_USD_DOUBLE,     // double
    HW_USD_TIMECODE,   // double
    HW_USD_DURATION,   // double
    HW_USD_STRING,     // const char *, for tokens too
    HW_USD_ASSET,      // const char *
    HW_USD_EXPRESSION, // const char *: a path expression
    HW_USD_DICTIONARY, // hw_usd_entry, of which there are `count`
    HW_USD_OPAQUE,     // Nothing.
} hw_usd_scalar;

typedef enum hw_usd_shape {
    HW_USD_VECTOR,     // Or a single component.
    HW_USD_QUATERNION, // The real part comes first.
    HW_USD_MATRIX,     // Row after row, as USD writes them.
} hw_usd_shape;

typedef struct hw_usd_type {
    const char *name; // "point3f"
    hw_usd_scalar scalar;
    size_t width; // Components in one element.
    hw_usd_shape shape;
} hw_usd_type;

typedef struct hw_usd_value {
    const hw_usd_type *type; // NULL when there is no value, or it is blocked.
    bool is_array;
    size_t count; // Elements.
    const void *data;
} hw_usd_value;

typedef struct hw_usd_entry {
    const char *key;
    hw_usd_value value;
} hw_usd_entry;

// Takes a name such as "point3f" or "int[]". Returns NULL for an unknown one. `is_array` may be
// NULL.
const hw_usd_type *hw_usd_find_type(const char *name, bool *is_array);

// Bytes in one component.
size_t hw_usd_scalar_size(hw_usd_scalar scalar);

// Components in one row of a matrix, and 1 for other types.
static inline size_t hw_usd_row_size(const hw_usd_type *type) {
    return type->shape != HW_USD_MATRIX ? 1 : type->width == 4 ? 2 : type->width == 9 ? 3 : 4;
}

static inline bool hw_usd_is_numeric(hw_usd_value value) {
    return value.type && value.type->scalar <= HW_USD_DURATION;
}

static inline bool hw_usd_is_text(hw_usd_value value) {
    return value.type && value.type->scalar >= HW_USD_STRING &&
           value.type->scalar <= HW_USD_EXPRESSION;
}

static inline bool hw_usd_is_dictionary(hw_usd_value value) {
    return value.type && value.type->scalar == HW_USD_DICTIONARY;
}

// One of the count * width components of a numeric value.
double hw_usd_number_at(hw_usd_value value, size_t index);
// Sets a component of a numeric array, to the nearest number that the type has room for.
void hw_usd_store_number(hw_usd_scalar scalar, void *data, size_t index, double number);

// The first string of a value, or NULL if it has none.
const char *hw_usd_string_of(hw_usd_value value);

// The value under `key`. There is none if the key is missing or this is no dictionary.
hw_usd_value hw_usd_lookup(hw_usd_value dictionary, const char *key);

// Two dictionaries become one, at every level. Of other values `strong` wins, if there is one.
hw_usd_value hw_usd_merge(hw_arena *out, hw_usd_value strong, hw_usd_value weak);

#endif
