// What the library and its helper programs say to each other.
//
// A helper takes the processor seconds and the bytes of memory that it may use as its arguments.
// It reads a request from its standard input, and writes a reply to its standard output. Both are
// series of records: a uint64_t size, that many bytes, and padding to HW_RECORD_ALIGNMENT. The last
// record of a reply is an hw_helper_ending, without which the helper did not finish.
#ifndef HW_BASE_HELPER_PROTOCOL_H
#define HW_BASE_HELPER_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

enum { HW_RECORD_ALIGNMENT = 8, HW_HELPER_ERROR_SIZE = 504 };

#define HW_HELPER_SIGNATURE UINT64_C(0x31504c45485f5748) // Change it with any layout below.

static inline size_t hw_record_padding(size_t size) {
    return (0 - size) % HW_RECORD_ALIGNMENT;
}

typedef struct hw_helper_ending {
    char error[HW_HELPER_ERROR_SIZE]; // Empty after a success.
    uint64_t signature;
} hw_helper_ending;

// hullwright-image takes a uint32_t and an image file. If the first is zero it replies with one of
// these, and otherwise with the RGBA bytes.
typedef struct hw_image_header {
    uint32_t width, height;
    uint32_t channels; // Zero for a file that is not an image.
    uint32_t is_deep;  // Has 16 bits a channel.
} hw_image_header;

// hullwright-draco takes a record for each compressed mesh. For each it replies with a record of
// uint32_t indices, a record of these, and a record of floats for each of them.
typedef struct hw_draco_attribute {
    uint32_t id;
    uint32_t width;
} hw_draco_attribute;

// hullwright-assimp takes a path with its terminator, and replies with:
//   an hw_assimp_header;
//   for each material, an hw_assimp_material, its name, and for its diffuse, emissive and
//     normal maps, a file name and the bytes of that file if it is embedded;
//   for each mesh, a uint32_t material, the uint32_t size of each face, their uint32_t indices,
//     and float positions, normals and texture coordinates (three each) and colours (four);
//   for each instance, an hw_assimp_instance and its name.
// What is absent is an empty record.
typedef struct hw_assimp_header {
    uint32_t material_count, mesh_count, instance_count;
    int32_t up_axis; // From 0 for X, or -1.
} hw_assimp_header;

typedef struct hw_assimp_material {
    float diffuse[3], emissive[3];
    float opacity, shininess;
    uint32_t authored; // Zero for one that Assimp made up.
} hw_assimp_material;

typedef struct hw_assimp_instance {
    double transform[3][4];
    uint64_t mesh;
} hw_assimp_instance;

#endif
