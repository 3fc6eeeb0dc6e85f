// Writing a USD text layer from top to bottom, and packing files as a .usdz.
//
//     hw_usd_writer writer = hw_usd_begin_layer(arena);
//     hw_usd_write_metadata(&writer, "upAxis", hw_usd_text_value(arena, "token", "Z"));
//     hw_usd_begin_prim(&writer, HW_USD_DEF, "Sphere", "ball");
//     hw_usd_write_attribute(&writer, "radius", 0, hw_usd_real_value(arena, "double", 0.5));
//     hw_usd_end_prim(&writer);
//     hw_bytes text = hw_usd_end_layer(&writer);
//
// Metadata belongs to the layer, prim or property that was begun or written last. Values and asset
// paths are escaped. Names and prim paths must be valid already: see hw_usd_identifier.
#ifndef HW_USD_WRITER_H
#define HW_USD_WRITER_H

#include "base/stream.h"
#include "usd/stage.h"

typedef struct hw_usd_writer {
    hw_stream stream; // It stays in memory, unless the caller gives it a file.
    size_t depth;
    enum { HW_USD_IN_BODY, HW_USD_AT_LAYER, HW_USD_AT_PRIM, HW_USD_AT_PROPERTY } place;
    bool in_metadata;
} hw_usd_writer;

// Flags of a property.
enum { HW_USD_UNIFORM = 1, HW_USD_CUSTOM = 2 };

hw_usd_writer hw_usd_begin_layer(hw_arena *out);
hw_bytes hw_usd_end_layer(hw_usd_writer *writer);

// `type_name` may be "".
void hw_usd_begin_prim(hw_usd_writer *writer, hw_usd_specifier specifier, const char *type_name,
                       const char *name);
void hw_usd_end_prim(hw_usd_writer *writer);

void hw_usd_write_metadata(hw_usd_writer *writer, const char *key, hw_usd_value value);
// Writes nothing for an empty list.
void hw_usd_write_api_schemas(hw_usd_writer *writer, hw_string_list schemas);
// One for each prim. Either of `asset` and `prim_path` may be NULL.
void hw_usd_write_reference(hw_usd_writer *writer, const char *asset, const char *prim_path);

// The attribute has the type of its value.
void hw_usd_write_attribute(hw_usd_writer *writer, const char *name, unsigned flags,
                            hw_usd_value value);
// An attribute without a value, such as a shader's output. A call of hw_usd_write_default or
// hw_usd_write_samples may follow at once; in those, a value without a type is a block.
void hw_usd_declare_attribute(hw_usd_writer *writer, const char *type_name, const char *name,
                              unsigned flags);
void hw_usd_write_default(hw_usd_writer *writer, hw_usd_value value);
void hw_usd_write_samples(hw_usd_writer *writer, const double *times, const hw_usd_value *values,
                          size_t count);

// Connections declare their attribute too, and take no metadata.
void hw_usd_write_connections(hw_usd_writer *writer, const char *type_name, const char *name,
                              unsigned flags, hw_string_list sources);
void hw_usd_write_relationship(hw_usd_writer *writer, const char *name, unsigned flags,
                               hw_string_list targets);

// Values of a named type, such as "quatf" or "point3f[]". `count` is in elements, so points take
// 3 * count numbers. Numbers are converted to the type, which may be an integer or "bool".
hw_usd_value hw_usd_reals_value(hw_arena *out, const char *type_name, const double *numbers,
                                size_t count);
hw_usd_value hw_usd_real_value(hw_arena *out, const char *type_name, double number);
hw_usd_value hw_usd_vec3_value(hw_arena *out, const char *type_name, hw_vec3 vector);
hw_usd_value hw_usd_quat_value(hw_arena *out, const char *type_name, hw_quat quat);
hw_usd_value hw_usd_text_value(hw_arena *out, const char *type_name, const char *text);
// Borrows items that have the type's own form (see hw_usd_scalar): floats for "texCoord2f[]",
// 32-bit integers for "int[]", strings for "token[]", entries for "dictionary".
hw_usd_value hw_usd_borrowed_value(const char *type_name, const void *items, size_t count);

// A valid prim name from any text: ASCII letters, digits and '_', with no leading digit. See also
// hw_unique_name.
const char *hw_usd_identifier(hw_arena *out, const char *text);
// The same for a property, which keeps the ':' between its parts.
const char *hw_usd_property_name(hw_arena *out, const char *text);

typedef struct hw_usd_package_file {
    const char *name; // Relative, with '/' between folders.
    hw_bytes bytes;
} hw_usd_package_file;

// The bytes of a .usdz, whose root layer is the first file.
hw_bytes hw_usd_pack(hw_arena *out, const hw_usd_package_file *files, size_t count);

#endif
