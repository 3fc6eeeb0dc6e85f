#include "import/gltf/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory_resource>
#include <vector>

#include "base/number.h"

namespace {

// A larger object is sorted, so that no file can make looking up its members slow.
constexpr uint32_t MAX_UNSORTED = 16;

bool key_precedes(const hw_json &a, const hw_json &b) {
    return std::strcmp(a.key, b.key) < 0;
}

using tree_memory = std::pmr::monotonic_buffer_resource;

// Values wait on a stack until the array or object that holds them ends.
struct builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, builder> {
    tree_memory *memory;
    size_t max_depth;
    size_t depth = 0;
    const char *key = nullptr;
    std::vector<hw_json> waiting;

    builder(tree_memory *storage, size_t limit) : memory(storage), max_depth(limit) {}

    hw_json &push(hw_json_kind kind) {
        return waiting.emplace_back(hw_json{kind, 0, key, {}});
    }

    bool begin(hw_json_kind kind) {
        push(kind);
        return ++depth <= max_depth;
    }

    hw_json *end(uint32_t count) {
        auto *items =
            static_cast<hw_json *>(memory->allocate(count * sizeof(hw_json), alignof(hw_json)));
        std::copy(waiting.end() - count, waiting.end(), items);
        waiting.resize(waiting.size() - count);
        waiting.back().count = count;
        waiting.back().items = items;
        depth--;
        return items;
    }

    bool Null() {
        push(HW_JSON_NULL);
        return true;
    }
    bool Bool(bool value) {
        push(value ? HW_JSON_TRUE : HW_JSON_FALSE);
        return true;
    }
    bool RawNumber(const char *digits, rapidjson::SizeType size, bool /*copy*/) {
        double &number = push(HW_JSON_NUMBER).number;
        return hw_parse_real(digits, digits + size, &number) && std::isfinite(number);
    }
    bool String(const char *text, rapidjson::SizeType /*size*/, bool /*copy*/) {
        push(HW_JSON_STRING).string = text;
        return true;
    }
    bool Key(const char *text, rapidjson::SizeType /*size*/, bool /*copy*/) {
        key = text;
        return true;
    }
    bool StartArray() {
        return begin(HW_JSON_ARRAY);
    }
    bool StartObject() {
        return begin(HW_JSON_OBJECT);
    }
    bool EndArray(rapidjson::SizeType count) {
        end(count);
        return true;
    }
    bool EndObject(rapidjson::SizeType count) {
        hw_json *members = end(count);
        if (count > MAX_UNSORTED) {
            std::stable_sort(members, members + count, key_precedes);
        }
        return true;
    }
};

} // namespace

hw_json_tree hw_json_parse(char *text, size_t max_depth) {
    hw_json_tree tree = {};
    try {
        auto *memory = new tree_memory(std::pmr::new_delete_resource());
        tree.memory = memory;
        builder values(memory, max_depth);
        rapidjson::InsituStringStream stream(text);
        constexpr unsigned flags =
            rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
        rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, values);
        tree.depth = values.depth;
        tree.offset = result.Offset();
        if (result) {
            tree.root = new (memory->allocate(sizeof(hw_json))) hw_json(values.waiting.back());
        } else if (result.Code() == rapidjson::kParseErrorTermination) {
            tree.problem = rapidjson::GetParseError_En(rapidjson::kParseErrorNumberTooBig);
        } else {
            tree.problem = rapidjson::GetParseError_En(result.Code());
        }
    } catch (const std::bad_alloc &) {
        tree.root = nullptr;
    }
    return tree;
}

void hw_json_release(void *memory) {
    delete static_cast<tree_memory *>(memory);
}

const hw_json *hw_json_member(const hw_json *object, const char *key) {
    if (!object || object->kind != HW_JSON_OBJECT) {
        return nullptr;
    }
    const hw_json *first = object->items, *end = first + object->count;
    if (object->count > MAX_UNSORTED) {
        first = std::lower_bound(first, end, hw_json{HW_JSON_NULL, 0, key, {}}, key_precedes);
        end = first == end ? end : first + 1;
    }
    for (; first != end; first++) {
        if (*first->key == *key && std::strcmp(first->key, key) == 0) {
            return first;
        }
    }
    return nullptr;
}
