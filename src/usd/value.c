#include "usd/value.h"

#include "base/text.h"

// The commonest come first, since the search is linear.
static const hw_usd_type TYPES[] = {
    {"token", HW_USD_STRING, 1},
    {"float", HW_USD_FLOAT, 1},
    {"int", HW_USD_INT, 1},
    {"double3", HW_USD_DOUBLE, 3},
    {"float3", HW_USD_FLOAT, 3},
    {"point3f", HW_USD_FLOAT, 3},
    {"bool", HW_USD_BOOL, 1},
    {"double", HW_USD_DOUBLE, 1},
    {"string", HW_USD_STRING, 1},
    {"quatf", HW_USD_FLOAT, 4, HW_USD_QUATERNION},
    {"quatd", HW_USD_DOUBLE, 4, HW_USD_QUATERNION},
    {"matrix4d", HW_USD_DOUBLE, 16, HW_USD_MATRIX},
    {"normal3f", HW_USD_FLOAT, 3},
    {"color3f", HW_USD_FLOAT, 3},
    {"texCoord2f", HW_USD_FLOAT, 2},
    {"asset", HW_USD_ASSET, 1},
    {"dictionary", HW_USD_DICTIONARY, 1},
    {"uchar", HW_USD_UCHAR, 1},
    {"uint", HW_USD_UINT, 1},
    {"int64", HW_USD_INT64, 1},
    {"uint64", HW_USD_UINT64, 1},
    {"half", HW_USD_HALF, 1},
    {"timecode", HW_USD_TIMECODE, 1},
    {"duration", HW_USD_DURATION, 1},
    {"pathExpression", HW_USD_EXPRESSION, 1},
    {"opaque", HW_USD_OPAQUE, 1},
    {"group", HW_USD_OPAQUE, 1},
    {"int2", HW_USD_INT, 2},
    {"int3", HW_USD_INT, 3},
    {"int4", HW_USD_INT, 4},
    {"half2", HW_USD_HALF, 2},
    {"half3", HW_USD_HALF, 3},
    {"half4", HW_USD_HALF, 4},
    {"float2", HW_USD_FLOAT, 2},
    {"float4", HW_USD_FLOAT, 4},
    {"double2", HW_USD_DOUBLE, 2},
    {"double4", HW_USD_DOUBLE, 4},
    {"point3h", HW_USD_HALF, 3},
    {"point3d", HW_USD_DOUBLE, 3},
    {"vector3h", HW_USD_HALF, 3},
    {"vector3f", HW_USD_FLOAT, 3},
    {"vector3d", HW_USD_DOUBLE, 3},
    {"normal3h", HW_USD_HALF, 3},
    {"normal3d", HW_USD_DOUBLE, 3},
    {"color3h", HW_USD_HALF, 3},
    {"color3d", HW_USD_DOUBLE, 3},
    {"color4h", HW_USD_HALF, 4},
    {"color4f", HW_USD_FLOAT, 4},
    {"color4d", HW_USD_DOUBLE, 4},
    {"texCoord2h", HW_USD_HALF, 2},
    {"texCoord2d", HW_USD_DOUBLE, 2},
    {"texCoord3h", HW_USD_HALF, 3},
    {"texCoord3f", HW_USD_FLOAT, 3},
    {"texCoord3d", HW_USD_DOUBLE, 3},
    {"quath", HW_USD_HALF, 4, HW_USD_QUATERNION},
    {"matrix2d", HW_USD_DOUBLE, 4, HW_USD_MATRIX},
    {"matrix3d", HW_USD_DOUBLE, 9, HW_USD_MATRIX},
    {"frame4d", HW_USD_DOUBLE, 16, HW_USD_MATRIX},
};

// Names from before USD was public, which OpenUSD still reads.
static const struct {
    const char *old, *name;
} LEGACY_NAMES[] = {
    {"Vec2i", "int2"},           {"Vec3i", "int3"},         {"Vec4i", "int4"},
    {"Vec2h", "half2"},          {"Vec3h", "half3"},        {"Vec4h", "half4"},
    {"Vec2f", "float2"},         {"Vec3f", "float3"},       {"Vec4f", "float4"},
    {"Vec2d", "double2"},        {"Vec3d", "double3"},      {"Vec4d", "double4"},
    {"Point", "point3d"},        {"PointFloat", "point3f"}, {"Normal", "normal3d"},
    {"NormalFloat", "normal3f"}, {"Vector", "vector3d"},    {"VectorFloat", "vector3f"},
    {"Color", "color3d"},        {"ColorFloat", "color3f"}, {"Quath", "quath"},
    {"Quatf", "quatf"},          {"Quatd", "quatd"},        {"Matrix2d", "matrix2d"},
    {"Matrix3d", "matrix3d"},    {"Matrix4d", "matrix4d"},  {"Frame", "frame4d"},
    {"Transform", "matrix4d"},   {"PointIndex", "int"},     {"EdgeIndex", "int"},
    {"FaceIndex", "int"},
};

static bool is_named(const char *name, const char *start, size_t size) {
    return name[0] == start[0] && strncmp(name, start, size) == 0 && name[size] == '\0';
}

const hw_usd_type *hw_usd_find_type(const char *name, bool *is_array) {
    size_t size = strlen(name);
    bool brackets = size > 2 && name[size - 2] == '[' && name[size - 1] == ']';
    size -= brackets ? 2 : 0;
    if (is_array) {
        *is_array = brackets;
    }
    for (size_t i = 0; i < HW_COUNT_OF(TYPES); i++) {
        if (is_named(TYPES[i].name, name, size)) {
            return &TYPES[i];
        }
    }
    for (size_t i = 0; i < HW_COUNT_OF(LEGACY_NAMES); i++) {
        if (is_named(LEGACY_NAMES[i].old, name, size)) {
            return hw_usd_find_type(LEGACY_NAMES[i].name, NULL);
        }
    }
    return NULL;
}

size_t hw_usd_scalar_size(hw_usd_scalar scalar) {
    switch (scalar) {
    case HW_USD_BOOL:
    case HW_USD_UCHAR:
        return 1;
    case HW_USD_INT:
    case HW_USD_UINT:
    case HW_USD_HALF:
    case HW_USD_FLOAT:
        return 4;
    case HW_USD_STRING:
    case HW_USD_ASSET:
    case HW_USD_EXPRESSION:
        return sizeof(const char *);
    case HW_USD_DICTIONARY:
        return sizeof(hw_usd_entry);
    default:
        return 8;
    }
}

double hw_usd_number_at(hw_usd_value value, size_t index) {
    switch (value.type->scalar) {
    case HW_USD_BOOL:
    case HW_USD_UCHAR:
        return ((const uint8_t *)value.data)[index];
    case HW_USD_INT:
        return ((const int32_t *)value.data)[index];
    case HW_USD_UINT:
        return ((const uint32_t *)value.data)[index];
    case HW_USD_INT64:
        return (double)((const int64_t *)value.data)[index];
    case HW_USD_UINT64:
        return (double)((const uint64_t *)value.data)[index];
    case HW_USD_HALF:
    case HW_USD_FLOAT:
        return ((const float *)value.data)[index];
    default:
        return ((const double *)value.data)[index];
    }
}

// Converting a double that is out of range is undefined in C.
static double saturate(double number, double low, double high) {
    return number >= high ? high : number >= low ? number : low;
}

void hw_usd_store_number(hw_usd_scalar scalar, void *data, size_t index, double number) {
    switch (scalar) {
    case HW_USD_BOOL:
        ((uint8_t *)data)[index] = number != 0;
        break;
    case HW_USD_UCHAR:
        ((uint8_t *)data)[index] = (uint8_t)saturate(number, 0, UINT8_MAX);
        break;
    case HW_USD_INT:
        ((int32_t *)data)[index] = (int32_t)saturate(number, INT32_MIN, INT32_MAX);
        break;
    case HW_USD_UINT:
        ((uint32_t *)data)[index] = (uint32_t)saturate(number, 0, UINT32_MAX);
        break;
    case HW_USD_INT64:
        ((int64_t *)data)[index] = (int64_t)saturate(number, -0x1p63, 0x1.fffffffffffffp62);
        break;
    case HW_USD_UINT64:
        ((uint64_t *)data)[index] = (uint64_t)saturate(number, 0, 0x1.fffffffffffffp63);
        break;
    case HW_USD_HALF:
    case HW_USD_FLOAT:
        ((float *)data)[index] = (float)number;
        break;
    default:
        ((double *)data)[index] = number;
    }
}

const char *hw_usd_string_of(hw_usd_value value) {
    return hw_usd_is_text(value) && value.count ? *(const char *const *)value.data : NULL;
}

hw_usd_value hw_usd_lookup(hw_usd_value dictionary, const char *key) {
    if (hw_usd_is_dictionary(dictionary)) {
        // Of repeated keys the last wins.
        const hw_usd_entry *entries = dictionary.data;
        for (size_t i = dictionary.count; i--;) {
            if (hw_equal(entries[i].key, key)) {
                return entries[i].value;
            }
        }
    }
    return (hw_usd_value){0};
}

hw_usd_value hw_usd_merge(hw_arena *out, hw_usd_value strong, hw_usd_value weak) {
    if (!hw_usd_is_dictionary(strong) || !hw_usd_is_dictionary(weak)) {
        return strong.type ? strong : weak;
    }
    hw_usd_entry *entries = HW_ALLOC(out, hw_usd_entry, strong.count + weak.count);
    hw_string_map places = {0};
    size_t count = 0;
    for (size_t i = 0; i < strong.count + weak.count; i++) {
        hw_usd_entry entry = i < strong.count ? ((const hw_usd_entry *)strong.data)[i]
                                              : ((const hw_usd_entry *)weak.data)[i - strong.count];
        bool added;
        hw_map_value *place =
            hw_string_map_insert(out, &places, entry.key, strlen(entry.key), &added);
        if (added) {
            place->index = count;
            entries[count++] = entry;
        } else {
            hw_usd_value *value = &entries[place->index].value;
            *value = hw_usd_merge(out, *value, entry.value);
        }
    }
    return (hw_usd_value){strong.type, false, count, entries};
}
