// From URIs to buffers, to buffer views, to accessors.
#include <limits.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/text.h"
#include "import/gltf/document.h"
#include "import/gltf/meshopt.h"

enum { MAX_STRIDE = 4096 };

hw_bytes hw_gltf_embedded_data(hw_gltf *gltf, hw_gltf_object where, const char *uri) {
    if (!hw_starts_with(uri, "data:")) {
        return (hw_bytes){0};
    }
    const char *marker = ";base64,", *digits = strstr(uri, marker);
    if (digits) {
        digits += strlen(marker);
        size_t count = strlen(digits);
        unsigned char *data = HW_ALLOC(gltf->scratch, unsigned char, count / 4 * 3 + 3);
        int size =
            count < INT_MAX ? EVP_DecodeBlock(data, (const unsigned char *)digits, (int)count) : -1;
        if (size >= 3) {
            size -= (digits[count - 1] == '=') + (digits[count - 2] == '=');
        }
        if (size >= 0) {
            return (hw_bytes){(const char *)data, (size_t)size};
        }
    }
    hw_gltf_fail(gltf, where, "its data URI is not valid base64");
}

// Writers differ in whether they escape a name, so both readings are tried.
const char *hw_gltf_find_file(hw_gltf *gltf, const char *uri) {
    const char *name = hw_decode_uri(gltf->scratch, uri);
    const char *path = hw_locate_file(gltf->scratch, gltf->folder, name);
    return path ? path : hw_find_file(gltf->scratch, gltf->folder, uri);
}

void *hw_gltf_expand(hw_gltf *gltf, size_t count, size_t size) {
    gltf->expanded_size += (double)count * (double)size;
    HW_CHECK_LIMIT(gltf->task, max_decompressed_size, gltf->expanded_size, "bytes of vertex data");
    return hw_alloc(gltf->scratch, count, size);
}

static hw_bytes load_buffer(hw_gltf *gltf, hw_gltf_object buffer) {
    const char *uri = hw_gltf_string(buffer, "uri", NULL);
    if (!uri) {
        if (buffer.index != 0 || !gltf->binary_chunk.data) {
            hw_gltf_fail(gltf, buffer, "it has no uri, and the file has no binary chunk for it");
        }
        return gltf->binary_chunk;
    }
    hw_bytes embedded = hw_gltf_embedded_data(gltf, buffer, uri);
    if (embedded.data) {
        return embedded;
    }
    const char *path = hw_gltf_find_file(gltf, uri);
    if (!path) {
        hw_gltf_fail(gltf, buffer, "its file \"%.200s\" is missing; put it beside this file", uri);
    }
    hw_add_companion(gltf->reader, path);
    return hw_map_file(gltf->scratch, path);
}

// The bytes that `load` gives for an object, which it is asked for once.
static hw_bytes cached_bytes(hw_gltf *gltf, hw_gltf_object object,
                             hw_bytes (*load)(hw_gltf *gltf, hw_gltf_object object)) {
    const hw_bytes *known = hw_gltf_recall(gltf, object);
    if (known) {
        return *known;
    }
    hw_bytes bytes = load(gltf, object);
    hw_gltf_remember(gltf, object, HW_COPY(gltf->scratch, hw_bytes, &bytes, 1));
    return bytes;
}

hw_bytes hw_gltf_buffer_range(hw_gltf *gltf, hw_gltf_object object) {
    hw_gltf_object buffer = hw_gltf_follow(gltf, object, "buffer", "buffers");
    if (!buffer.json) {
        hw_gltf_fail(gltf, object, "a buffer view or its buffer is missing");
    }
    hw_bytes all = cached_bytes(gltf, buffer, load_buffer);
    size_t offset = hw_gltf_size(gltf, object, "byteOffset");
    size_t size = hw_gltf_size(gltf, object, "byteLength");
    if (offset + size > all.size) {
        hw_gltf_fail(gltf, object, "it ends at byte %zu of a buffer of %zu, which may be truncated",
                     offset + size, all.size);
    }
    return (hw_bytes){all.data + offset, size};
}

hw_bytes hw_gltf_view(hw_gltf *gltf, hw_gltf_object view) {
    hw_gltf_object meshopt = hw_gltf_extension(view, "KHR_meshopt_compression");
    meshopt = meshopt.json ? meshopt : hw_gltf_extension(view, "EXT_meshopt_compression");
    return meshopt.json ? cached_bytes(gltf, meshopt, hw_gltf_decode_meshopt)
                        : hw_gltf_buffer_range(gltf, view);
}

static hw_number_type component_type(hw_gltf *gltf, hw_gltf_object object) {
    size_t type = hw_gltf_size(gltf, object, "componentType");
    if (type > HW_FLOAT32 || hw_number_size((hw_number_type)type) == 0) {
        hw_gltf_fail(gltf, object, "%zu is not a componentType", type);
    }
    return (hw_number_type)type;
}

hw_elements hw_gltf_accessor_layout(hw_gltf *gltf, hw_gltf_object accessor) {
    static const struct {
        const char *name;
        size_t width;
    } shapes[] = {{"SCALAR", 1}, {"VEC2", 2}, {"VEC3", 3}, {"VEC4", 4}, {"MAT4", 16}};
    hw_elements layout = {.count = hw_gltf_size(gltf, accessor, "count"),
                          .type = component_type(gltf, accessor)};
    const char *shape = hw_gltf_string(accessor, "type", "");
    for (size_t i = 0; i < HW_COUNT_OF(shapes); i++) {
        layout.width = hw_equal(shape, shapes[i].name) ? shapes[i].width : layout.width;
    }
    if (layout.width == 0) {
        hw_gltf_fail(gltf, accessor, "\"%.20s\" is not a type that a mesh can use", shape);
    }
    size_t size = hw_number_size(layout.type);
    layout.stride = layout.width * size;
    if (hw_gltf_is(hw_gltf_member(accessor, "normalized"), HW_JSON_TRUE) &&
        layout.type != HW_FLOAT32) {
        bool is_signed = layout.type == HW_INT8 || layout.type == HW_INT16;
        layout.unit = ldexp(1, (int)(CHAR_BIT * size) - is_signed) - 1;
    }
    return layout;
}

// Points tightly packed `elements` at the bufferView and byteOffset of `object`.
static hw_elements place_in_view(hw_gltf *gltf, hw_gltf_object object, hw_elements elements) {
    hw_gltf_object view = hw_gltf_follow(gltf, object, "bufferView", "bufferViews");
    hw_bytes bytes = hw_gltf_view(gltf, view);
    size_t offset = hw_gltf_size(gltf, object, "byteOffset"), size = elements.stride;
    size_t stride = hw_gltf_size(gltf, view, "byteStride");
    if (stride > MAX_STRIDE || (stride > 0 && stride < size)) {
        hw_gltf_fail(gltf, view, "a byteStride of %zu does not suit elements of %zu bytes", stride,
                     size);
    }
    elements.stride = stride ? stride : size;
    size_t end = offset + (elements.count ? (elements.count - 1) * elements.stride + size : 0);
    if (end > bytes.size) {
        hw_gltf_fail(gltf, object, "it ends at byte %zu of a buffer view of %zu", end, bytes.size);
    }
    elements.data = bytes.data + offset;
    return elements;
}

// The data of an accessor that is sparse, or that has no buffer view and so is zero.
static hw_bytes expand_accessor(hw_gltf *gltf, hw_gltf_object accessor) {
    hw_elements layout = hw_gltf_accessor_layout(gltf, accessor);
    size_t size = layout.stride;
    char *data = hw_gltf_expand(gltf, layout.count, size);
    if (hw_gltf_member(accessor, "bufferView").json) {
        hw_elements base = place_in_view(gltf, accessor, layout);
        for (size_t i = 0; i < base.count; i++) {
            memcpy(data + i * size, base.data + i * base.stride, size);
        }
    } else {
        memset(data, 0, layout.count * size);
    }
    hw_gltf_object sparse = hw_gltf_member(accessor, "sparse");
    if (sparse.json) {
        hw_gltf_object listed = hw_gltf_member(sparse, "indices");
        hw_elements values = layout;
        values.count = hw_gltf_size(gltf, sparse, "count");
        values = place_in_view(gltf, hw_gltf_member(sparse, "values"), values);
        hw_elements indices = {
            .count = values.count, .width = 1, .type = component_type(gltf, listed)};
        indices.stride = hw_number_size(indices.type);
        indices = place_in_view(gltf, listed, indices);
        for (size_t i = 0; i < indices.count; i++) {
            double index = hw_element_number(&indices, i, 0);
            if (!(index >= 0 && index < (double)layout.count)) {
                hw_gltf_fail(gltf, accessor, "the sparse index %g is out of range", index);
            }
            memcpy(data + (size_t)index * size, values.data + i * values.stride, size);
        }
    }
    return (hw_bytes){data, layout.count * size};
}

hw_elements hw_gltf_accessor(hw_gltf *gltf, hw_gltf_object accessor, size_t width) {
    if (!accessor.json) {
        return (hw_elements){0};
    }
    hw_elements elements = hw_gltf_accessor_layout(gltf, accessor);
    if (elements.width < width) {
        hw_gltf_fail(gltf, accessor, "its elements have %zu numbers, and %zu are needed",
                     elements.width, width);
    }
    if (hw_gltf_member(accessor, "bufferView").json && !hw_gltf_member(accessor, "sparse").json) {
        return place_in_view(gltf, accessor, elements);
    }
    elements.data = cached_bytes(gltf, accessor, expand_accessor).data;
    return elements;
}
