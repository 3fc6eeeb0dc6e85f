#include "import/gltf/document.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

enum {
    GLB_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 8,
    PROBLEM_SIZE = 512,
};

static const double LARGEST_SIZE = 0x1p48;

// Others change only how a model looks, or are about things other than its meshes.
static const char *const GEOMETRY_EXTENSIONS[] = {
    "KHR_draco_mesh_compression", "KHR_mesh_quantization",   "KHR_meshopt_compression",
    "EXT_meshopt_compression",    "EXT_mesh_gpu_instancing", "KHR_node_visibility"};
static const char *const HARMLESS_PREFIXES[] = {
    "KHR_materials_", "KHR_texture_",    "EXT_texture_",   "MSFT_texture_", "KHR_lights_",
    "EXT_lights_",    "KHR_techniques_", "KHR_animation_", "KHR_xmp",       "CESIUM_RTC"};

static uint32_t word_at(hw_bytes bytes, size_t offset) {
    uint32_t word;
    memcpy(&word, bytes.data + offset, sizeof word);
    return word;
}

// Returns the JSON chunk, and keeps the binary one.
static hw_bytes split_glb(hw_gltf *gltf, hw_bytes file) {
    if (file.size < GLB_HEADER_SIZE + CHUNK_HEADER_SIZE) {
        hw_fail(gltf->task, HW_ERROR_INPUT, "it ends within the GLB header; it is truncated");
    }
    if (word_at(file, 4) != 2) {
        hw_fail(gltf->task, HW_ERROR_UNSUPPORTED, "it is GLB version %u; export it as glTF 2.0",
                word_at(file, 4));
    }
    hw_bytes json = {0};
    size_t end = hw_min_size(file.size, word_at(file, 8));
    for (size_t at = GLB_HEADER_SIZE; at + CHUNK_HEADER_SIZE <= end;) {
        hw_bytes chunk = {file.data + at + CHUNK_HEADER_SIZE, word_at(file, at)};
        const char *type = file.data + at + 4;
        if (chunk.size > file.size - at - CHUNK_HEADER_SIZE) {
            hw_fail(gltf->task, HW_ERROR_INPUT,
                    "the chunk at byte %zu runs past the end of the file; it is truncated", at);
        }
        if (memcmp(type, "JSON", 4) == 0 && !json.data) {
            json = chunk;
        } else if (memcmp(type, "BIN", 4) == 0 && !gltf->binary_chunk.data) {
            gltf->binary_chunk = chunk;
        }
        at += CHUNK_HEADER_SIZE + chunk.size;
    }
    if (!json.data) {
        hw_fail(gltf->task, HW_ERROR_INPUT, "it has no JSON chunk");
    }
    return json;
}

// The parser stops at a zero byte, with which some writers pad the JSON chunk.
static const hw_json *parse_json(const hw_gltf *gltf, hw_bytes text) {
    size_t max_depth = (size_t)hw_task_config(gltf->task)->limits.max_nesting;
    hw_json_tree tree = hw_json_parse(hw_substring(gltf->scratch, text.data, text.size), max_depth);
    hw_defer(gltf->scratch, hw_json_release, tree.memory);
    HW_CHECK_LIMIT(gltf->task, max_nesting, tree.depth, "levels of brackets");
    if (tree.problem) {
        hw_fail(gltf->task, HW_ERROR_INPUT, "line %zu, byte %zu of its JSON: %s%s",
                hw_line_number(text, text.data + tree.offset), tree.offset, tree.problem,
                tree.offset == text.size ? " The file may be truncated." : "");
    }
    if (!tree.root) {
        hw_fail(gltf->task, HW_ERROR_MEMORY, "out of memory");
    }
    return tree.root;
}

static bool is_understood(const char *extension) {
    bool understood = false;
    for (size_t i = 0; i < HW_COUNT_OF(GEOMETRY_EXTENSIONS); i++) {
        understood |= hw_equal(extension, GEOMETRY_EXTENSIONS[i]);
    }
    for (size_t i = 0; i < HW_COUNT_OF(HARMLESS_PREFIXES); i++) {
        understood |= hw_starts_with(extension, HARMLESS_PREFIXES[i]);
    }
    return understood;
}

static void check_support(const hw_gltf *gltf) {
    const char *version = hw_gltf_string(hw_gltf_member(gltf->root, "asset"), "version", NULL);
    if (!version) {
        hw_fail(gltf->task, HW_ERROR_INPUT, "it is not a glTF file: it has no asset.version");
    }
    if (version[0] != '2') {
        hw_fail(gltf->task, HW_ERROR_UNSUPPORTED, "it is glTF %s; export it as glTF 2.0", version);
    }
    for (size_t i = 0; i < hw_gltf_count(gltf->root, "extensionsRequired"); i++) {
        hw_gltf_object name = hw_gltf_entry(gltf->root, "extensionsRequired", i);
        if (hw_gltf_is(name, HW_JSON_STRING) && !is_understood(name.json->string)) {
            hw_fail(gltf->task, HW_ERROR_UNSUPPORTED,
                    "it requires the extension %s; export it without", name.json->string);
        }
    }
}

hw_gltf hw_gltf_open(hw_mesh_reader *reader, hw_arena *scratch) {
    const char *path = reader->path;
    hw_gltf gltf = {reader, reader->task, reader->out, scratch, hw_path_folder(scratch, path)};
    hw_bytes file = hw_map_file(scratch, path);
    bool binary = file.size >= 4 && memcmp(file.data, "glTF", 4) == 0;
    hw_bytes text = hw_decode_text(scratch, binary ? split_glb(&gltf, file) : file, path);
    gltf.root.json = parse_json(&gltf, text);
    check_support(&gltf);
    return gltf;
}

void hw_gltf_fail(hw_gltf *gltf, hw_gltf_object where, const char *format, ...) {
    char problem[PROBLEM_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    if (!where.collection) {
        hw_fail(gltf->task, HW_ERROR_INPUT, "%s", problem);
    }
    hw_fail(gltf->task, HW_ERROR_INPUT, "%s[%zu]: %s", where.collection, where.index, problem);
}

void *hw_gltf_recall(const hw_gltf *gltf, hw_gltf_object object) {
    const hw_map_value *entry = hw_map_find(&gltf->results, (uintptr_t)object.json);
    return entry ? entry->pointer : NULL;
}

void *hw_gltf_remember(hw_gltf *gltf, hw_gltf_object object, void *result) {
    hw_map_insert(gltf->scratch, &gltf->results, (uintptr_t)object.json, NULL)->pointer = result;
    return result;
}

size_t hw_gltf_count(hw_gltf_object object, const char *key) {
    hw_gltf_object array = hw_gltf_member(object, key);
    return hw_gltf_is(array, HW_JSON_ARRAY) ? array.json->count : 0;
}

hw_gltf_object hw_gltf_member(hw_gltf_object object, const char *key) {
    object.json = hw_json_member(object.json, key);
    object.json = hw_gltf_is(object, HW_JSON_NULL) ? NULL : object.json;
    return object;
}

hw_gltf_object hw_gltf_entry(hw_gltf_object object, const char *key, size_t index) {
    object = hw_gltf_member(object, key);
    bool present = hw_gltf_is(object, HW_JSON_ARRAY) && index < object.json->count;
    object.json = present ? &object.json->items[index] : NULL;
    return object;
}

hw_gltf_object hw_gltf_extension(hw_gltf_object object, const char *name) {
    return hw_gltf_member(hw_gltf_member(object, "extensions"), name);
}

hw_gltf_object hw_gltf_item(hw_gltf *gltf, const char *collection, size_t index) {
    hw_gltf_object item = {hw_gltf_entry(gltf->root, collection, index).json, collection, index};
    if (!hw_gltf_is(item, HW_JSON_OBJECT)) {
        hw_gltf_fail(gltf, item, "it is used, and %s",
                     item.json ? "is not an object" : "does not exist");
    }
    return item;
}

static size_t whole_number(hw_gltf *gltf, hw_gltf_object value, const char *what) {
    double number = hw_gltf_is(value, HW_JSON_NUMBER) ? value.json->number : -1;
    if (number < 0 || number >= LARGEST_SIZE || number != floor(number)) {
        hw_gltf_fail(gltf, value, "%s must be a whole number that is not negative or huge", what);
    }
    return (size_t)number;
}

hw_gltf_object hw_gltf_follow_index(hw_gltf *gltf, hw_gltf_object index, const char *collection) {
    return index.json ? hw_gltf_item(gltf, collection, whole_number(gltf, index, "an index"))
                      : index;
}

hw_gltf_object hw_gltf_follow(hw_gltf *gltf, hw_gltf_object object, const char *key,
                              const char *collection) {
    return hw_gltf_follow_index(gltf, hw_gltf_member(object, key), collection);
}

size_t hw_gltf_size(hw_gltf *gltf, hw_gltf_object object, const char *key) {
    hw_gltf_object value = hw_gltf_member(object, key);
    return value.json ? whole_number(gltf, value, key) : 0;
}

const char *hw_gltf_string(hw_gltf_object object, const char *key, const char *fallback) {
    hw_gltf_object value = hw_gltf_member(object, key);
    return hw_gltf_is(value, HW_JSON_STRING) ? value.json->string : fallback;
}

const char *hw_gltf_name(hw_gltf *gltf, hw_gltf_object object) {
    const char *name = hw_gltf_string(object, "name", "");
    return *name ? hw_valid_utf8(gltf->out, name, strlen(name)) : "";
}

double hw_gltf_number(hw_gltf *gltf, hw_gltf_object object, const char *key, double fallback) {
    hw_gltf_object value = hw_gltf_member(object, key);
    if (value.json && !hw_gltf_is(value, HW_JSON_NUMBER)) {
        hw_gltf_fail(gltf, object, "%s must be a number", key);
    }
    return value.json ? value.json->number : fallback;
}

bool hw_gltf_numbers(hw_gltf *gltf, hw_gltf_object object, const char *key, double *numbers,
                     size_t count) {
    const hw_json *array = hw_gltf_member(object, key).json;
    for (size_t i = 0; array && i < count; i++) {
        if (array->kind != HW_JSON_ARRAY || i >= array->count ||
            array->items[i].kind != HW_JSON_NUMBER) {
            hw_gltf_fail(gltf, object, "%s must be %zu numbers", key, count);
        }
        numbers[i] = array->items[i].number;
    }
    return array != NULL;
}
