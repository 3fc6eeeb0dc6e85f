// A glTF 2.0 file: its JSON, and the binary data that the JSON describes. Everything is read when
// it is first asked for, and checked then.
#ifndef HW_IMPORT_GLTF_DOCUMENT_H
#define HW_IMPORT_GLTF_DOCUMENT_H

#include "base/file.h"
#include "base/map.h"
#include "import/elements.h"
#include "import/gltf/json.h"
#include "import/readers.h"

// An object of the JSON, or none if `json` is NULL. Messages place it as "collection[index]".
typedef struct hw_gltf_object {
    const hw_json *json;
    const char *collection;
    size_t index;
} hw_gltf_object;

typedef struct hw_gltf {
    hw_mesh_reader *reader;
    hw_task *task;
    hw_arena *out;
    hw_arena *scratch; // Lasts while the file is read.
    const char *folder;
    hw_gltf_object root;
    hw_bytes binary_chunk;
    hw_map results;        // See hw_gltf_recall.
    double expanded_size;  // Bytes made by decompressing, so far.
    double triangle_count; // Read so far, not counting instances.
    double instance_count; // Of primitives, placed so far.
} hw_gltf;

hw_gltf hw_gltf_open(hw_mesh_reader *reader, hw_arena *scratch);

_Noreturn void hw_gltf_fail(hw_gltf *gltf, hw_gltf_object where, const char *format, ...)
    HW_PRINTF(3);

// What was made of an object before, or NULL, so that it is made once.
void *hw_gltf_recall(const hw_gltf *gltf, hw_gltf_object object);
void *hw_gltf_remember(hw_gltf *gltf, hw_gltf_object object, void *result);

// These take an absent object, as one without members.

static inline bool hw_gltf_is(hw_gltf_object object, hw_json_kind kind) {
    return object.json && object.json->kind == kind;
}

size_t hw_gltf_count(hw_gltf_object object, const char *key);
// Of the top-level array `collection`.
hw_gltf_object hw_gltf_item(hw_gltf *gltf, const char *collection, size_t index);
// The item of `collection` whose index is the member `key`, or is `index` itself.
hw_gltf_object hw_gltf_follow(hw_gltf *gltf, hw_gltf_object object, const char *key,
                              const char *collection);
hw_gltf_object hw_gltf_follow_index(hw_gltf *gltf, hw_gltf_object index, const char *collection);
hw_gltf_object hw_gltf_member(hw_gltf_object object, const char *key);
hw_gltf_object hw_gltf_entry(hw_gltf_object object, const char *key, size_t index);
hw_gltf_object hw_gltf_extension(hw_gltf_object object, const char *name);

const char *hw_gltf_string(hw_gltf_object object, const char *key, const char *fallback);
// The member "name" as valid UTF-8 in `gltf->out`, or an empty string.
const char *hw_gltf_name(hw_gltf *gltf, hw_gltf_object object);
double hw_gltf_number(hw_gltf *gltf, hw_gltf_object object, const char *key, double fallback);
// Leaves `numbers` alone, and returns false, when the member is absent.
bool hw_gltf_numbers(hw_gltf *gltf, hw_gltf_object object, const char *key, double *numbers,
                     size_t count);
// A whole number below 2^48, so that a product with a stride cannot overflow. Absent, it is 0.
size_t hw_gltf_size(hw_gltf *gltf, hw_gltf_object object, const char *key);

// The bytes of a "data:" URI, or none for any other URI.
hw_bytes hw_gltf_embedded_data(hw_gltf *gltf, hw_gltf_object where, const char *uri);
// The file that a URI names, or NULL.
const char *hw_gltf_find_file(hw_gltf *gltf, const char *uri);

// Memory for data that takes more room than it does in the file, within max_decompressed_size.
void *hw_gltf_expand(hw_gltf *gltf, size_t count, size_t size);

// `object` is a buffer view, or its meshopt extension: it has buffer, byteOffset and byteLength.
hw_bytes hw_gltf_buffer_range(hw_gltf *gltf, hw_gltf_object object);
hw_bytes hw_gltf_view(hw_gltf *gltf, hw_gltf_object view);

// An accessor's type and count, without data.
hw_elements hw_gltf_accessor_layout(hw_gltf *gltf, hw_gltf_object accessor);
// No data for an absent accessor. Otherwise it has at least `width` numbers in an element.
hw_elements hw_gltf_accessor(hw_gltf *gltf, hw_gltf_object accessor, size_t width);

#endif
