// meshoptimizer does the decoding, but for the two things that KHR_meshopt_compression added after
// the version that distributions ship: the version 1 attribute stream and the colour filter. Those
// follow appendices A and B of the extension's specification.
#include "import/gltf/meshopt.h"

#include <dlfcn.h>
#include <meshoptimizer.h>

#include "base/text.h"

enum {
    VERSION_1 = 0xa1,
    MAX_STRIDE = 256,
    MAX_RATIO = 1024, // No stream expands by more.
    CHANNEL_SIZE = 4,
    GROUP_SIZE = 16,
    MAX_BLOCK_ELEMENTS = 256,
    MAX_BLOCK_SIZE = 8192,
    MIN_TAIL_SIZE = 24,
};

typedef enum control { NARROW_GROUPS, WIDE_GROUPS, ALL_ZERO, LITERAL } control;
typedef enum channel_mode { BYTE_DELTAS, SHORT_DELTAS, ROTATED_XOR } channel_mode;

// Reading past the end gives zeros, and is found out afterwards.
typedef struct stream {
    const uint8_t *data;
    size_t size, at;
} stream;

static uint8_t byte_at(const stream *in, size_t offset) {
    return offset < in->size ? in->data[offset] : 0;
}

static unsigned two_bits(const stream *in, size_t first_byte, size_t index) {
    return (byte_at(in, first_byte + index / 4) >> (index % 4 * 2)) & 3;
}

// A value with all of its bits set stands for a whole byte that follows the packed ones.
static void decode_group(stream *in, unsigned bits, uint8_t deltas[GROUP_SIZE]) {
    size_t packed = in->at;
    unsigned sentinel = (1U << bits) - 1;
    in->at += GROUP_SIZE * bits / 8;
    for (unsigned i = 0; i < GROUP_SIZE; i++) {
        unsigned shift = bits == 1 ? i % 8 : 8 - bits - i * bits % 8;
        unsigned value = (byte_at(in, packed + i * bits / 8) >> shift) & sentinel;
        deltas[i] = value == sentinel && bits % 8 != 0 ? byte_at(in, in->at++) : (uint8_t)value;
    }
}

// The deltas of one byte of each of a block's elements.
static void decode_deltas(stream *in, control mode, size_t count, uint8_t *deltas) {
    static const unsigned widths[] = {0, 1, 2, 4, 8};
    if (mode == ALL_ZERO || mode == LITERAL) {
        for (size_t i = 0; i < count; i++) {
            deltas[i] = mode == LITERAL ? byte_at(in, in->at++) : 0;
        }
        return;
    }
    size_t header = in->at, group_count = (count + GROUP_SIZE - 1) / GROUP_SIZE;
    in->at += (group_count + 3) / 4;
    for (size_t group = 0; group < group_count; group++) {
        decode_group(in, widths[two_bits(in, header, group) + (mode == WIDE_GROUPS)],
                     deltas + group * GROUP_SIZE);
    }
}

static uint32_t apply_delta(uint32_t previous, uint32_t delta, uint8_t channel) {
    if ((channel & 15) == ROTATED_XOR) {
        unsigned turn = channel >> 4;
        return previous ^ (delta >> turn | delta << ((32 - turn) & 31));
    }
    unsigned bits = channel == SHORT_DELTAS ? 16 : 8;
    uint32_t mask = (1U << bits) - 1, value = 0;
    for (unsigned shift = 0; shift < 32; shift += bits) {
        uint32_t zigzag = (delta >> shift) & mask;
        value |= (((previous >> shift) + ((zigzag >> 1) ^ (0 - (zigzag & 1)))) & mask) << shift;
    }
    return value;
}

static void decode_block(stream *in, uint8_t *elements, size_t count, size_t stride,
                         const uint8_t *previous, const uint8_t *channels) {
    size_t controls = in->at;
    in->at += stride / CHANNEL_SIZE;
    for (size_t offset = 0; offset < stride; offset += CHANNEL_SIZE) {
        uint8_t deltas[CHANNEL_SIZE][MAX_BLOCK_ELEMENTS];
        for (size_t byte = 0; byte < CHANNEL_SIZE; byte++) {
            decode_deltas(in, (control)two_bits(in, controls, offset + byte), count, deltas[byte]);
        }
        uint32_t value;
        memcpy(&value, previous + offset, sizeof value);
        for (size_t i = 0; i < count; i++) {
            uint32_t delta = deltas[0][i] | deltas[1][i] << 8 | deltas[2][i] << 16 |
                             (uint32_t)deltas[3][i] << 24;
            value = apply_delta(value, delta, channels[offset / CHANNEL_SIZE]);
            memcpy(elements + i * stride + offset, &value, sizeof value);
        }
    }
}

static bool decode_version_1(uint8_t *elements, size_t count, size_t stride, stream in) {
    size_t tail_size = stride + stride / CHANNEL_SIZE;
    size_t padded_tail_size = hw_max_size(tail_size, MIN_TAIL_SIZE);
    if (in.size <= padded_tail_size) {
        return false;
    }
    const uint8_t *baseline = in.data + in.size - tail_size, *channels = baseline + stride;
    size_t block =
        hw_min_size(MAX_BLOCK_SIZE / stride / GROUP_SIZE * GROUP_SIZE, MAX_BLOCK_ELEMENTS);
    in.at = 1;
    for (size_t done = 0; done < count && in.at < in.size; done += block) {
        uint8_t *first = elements + done * stride;
        decode_block(&in, first, hw_min_size(block, count - done), stride,
                     done ? first - stride : baseline, channels);
    }
    return in.at == in.size - padded_tail_size;
}

// From YCoCg, with the precision given by the highest bit of alpha, to RGBA.
static void decode_colors(uint8_t *data, size_t count, size_t stride) {
    size_t size = stride / 4;
    hw_elements whole = {(const char *)data, count, stride, 4, size == 1 ? HW_UINT8 : HW_UINT16};
    hw_elements signs = whole;
    signs.type = size == 1 ? HW_INT8 : HW_INT16;
    for (size_t i = 0; i < count; i++) {
        double y = hw_element_number(&whole, i, 0);
        double orange = hw_element_number(&signs, i, 1), green = hw_element_number(&signs, i, 2);
        unsigned marked = (unsigned)hw_element_number(&whole, i, 3);
        unsigned range = UINT32_MAX >> __builtin_clz(marked | 1), alpha = marked & range >> 1;
        double rgba[4] = {y + orange - green, y + green, y - orange - green,
                          alpha << 1 | (alpha & 1)};
        for (size_t c = 0; c < 4; c++) {
            double full = size == 1 ? UINT8_MAX : UINT16_MAX;
            uint16_t value = (uint16_t)round(hw_clamp(rgba[c] / range, 0, 1) * full);
            memcpy(data + i * stride + c * size, &value, size);
        }
    }
}

static void close_library(void *library) {
    dlclose(library);
}

// The library is loaded when a file needs it. Linking it, and the C++ runtime with it, would double
// the time that the program takes to start.
static void *find_function(hw_gltf *gltf, const char *name) {
    void *library = dlopen(HW_MESHOPTIMIZER, RTLD_NOW);
    if (library) {
        hw_defer(gltf->scratch, close_library, library);
    }
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        hw_fail(gltf->task, HW_ERROR_IO, "reading it needs meshoptimizer; install it (%s)",
                dlerror());
    }
    return function;
}

#define MESHOPT(gltf, name) ((__typeof__(name) *)find_function(gltf, #name))

// meshoptimizer asserts on strides and counts that the extension forbids, so they are checked here.
static bool decode(hw_gltf *gltf, const char *mode, void *data, size_t count, size_t stride,
                   stream in) {
    if (hw_equal(mode, "ATTRIBUTES") && stride % CHANNEL_SIZE == 0) {
        return byte_at(&in, 0) == VERSION_1 ? decode_version_1(data, count, stride, in)
                                            : MESHOPT(gltf, meshopt_decodeVertexBuffer)(
                                                  data, count, stride, in.data, in.size) == 0;
    }
    if (stride != 2 && stride != 4) {
        return false;
    }
    if (hw_equal(mode, "TRIANGLES") && count % 3 == 0) {
        return MESHOPT(gltf, meshopt_decodeIndexBuffer)(data, count, stride, in.data, in.size) == 0;
    }
    return hw_equal(mode, "INDICES") &&
           MESHOPT(gltf, meshopt_decodeIndexSequence)(data, count, stride, in.data, in.size) == 0;
}

static bool apply_filter(hw_gltf *gltf, const char *filter, void *data, size_t count,
                         size_t stride) {
    bool four_integers = stride == 4 || stride == 8;
    if (hw_equal(filter, "OCTAHEDRAL") && four_integers) {
        MESHOPT(gltf, meshopt_decodeFilterOct)(data, count, stride);
    } else if (hw_equal(filter, "QUATERNION") && stride == 8) {
        MESHOPT(gltf, meshopt_decodeFilterQuat)(data, count, stride);
    } else if (hw_equal(filter, "EXPONENTIAL") && stride % 4 == 0) {
        MESHOPT(gltf, meshopt_decodeFilterExp)(data, count, stride);
    } else if (hw_equal(filter, "COLOR") && four_integers) {
        decode_colors(data, count, stride);
    } else {
        return hw_equal(filter, "NONE");
    }
    return true;
}

hw_bytes hw_gltf_decode_meshopt(hw_gltf *gltf, hw_gltf_object extension) {
    hw_bytes packed = hw_gltf_buffer_range(gltf, extension);
    size_t count = hw_gltf_size(gltf, extension, "count");
    size_t stride = hw_gltf_size(gltf, extension, "byteStride");
    if (stride > 0 && stride <= MAX_STRIDE && count * stride <= packed.size * MAX_RATIO) {
        char *data = hw_gltf_expand(gltf, count, stride);
        stream in = {(const uint8_t *)packed.data, packed.size};
        if (decode(gltf, hw_gltf_string(extension, "mode", ""), data, count, stride, in) &&
            apply_filter(gltf, hw_gltf_string(extension, "filter", "NONE"), data, count, stride)) {
            return (hw_bytes){data, count * stride};
        }
    }
    hw_gltf_fail(gltf, extension, "its meshopt data is damaged, or does not match its description");
}
