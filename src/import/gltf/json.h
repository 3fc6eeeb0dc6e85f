// JSON as a read-only tree, parsed by RapidJSON. A glTF file of many parts is mostly JSON, and
// Jansson, which writes ours, would take most of the time to load it.
#ifndef HW_IMPORT_GLTF_JSON_H
#define HW_IMPORT_GLTF_JSON_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum hw_json_kind {
    HW_JSON_NULL,
    HW_JSON_FALSE,
    HW_JSON_TRUE,
    HW_JSON_NUMBER, // Finite.
    HW_JSON_STRING, // Not checked to be UTF-8.
    HW_JSON_ARRAY,
    HW_JSON_OBJECT,
} hw_json_kind;

typedef struct hw_json {
    hw_json_kind kind;
    uint32_t count;  // Of `items`.
    const char *key; // Within an object.
    union {
        double number;
        const char *string;
        const struct hw_json *items;
    };
} hw_json;

typedef struct hw_json_tree {
    const hw_json *root; // NULL after a failure.
    const char *problem; // After one, unless memory ran out.
    size_t offset;       // Of the problem.
    size_t depth;        // Of brackets there, which is past the limit if that is the problem.
    void *memory;        // For hw_json_release, also after a failure.
} hw_json_tree;

// `text` is terminated. It is overwritten, and the tree points into it.
hw_json_tree hw_json_parse(char *text, size_t max_depth);
void hw_json_release(void *memory);

// NULL unless `object` is an object with that member.
const hw_json *hw_json_member(const hw_json *object, const char *key);

#ifdef __cplusplus
}
#endif

#endif
