// Each material gets a flat copy of the nodes that it uses, with node graphs opened out, so that a
// reference to one material alone is complete.
#include "usd/materialx.h"

#include "base/number.h"
#include "base/xml.h"
#include "material/formula.h"
#include "usd/writer.h"

enum { MAX_MATERIAL_NODES = 10000 };
// Custom nodes open out into more nodes than the file has. A copy past the ordinary number is
// written and parsed as text, and so counts as many prims.
enum { ORDINARY_COPIES = 16, PRIMS_PER_COPY = 50 };

// A node within the use of a custom node that holds it, or else with no `caller`.
typedef struct node {
    const hw_xml *element;
    const struct node *caller;
    const char *name; // Of its prim, once it has one.
} node;

typedef struct document {
    hw_task *task;
    hw_arena *arena;
    const char *path;
    hw_string_map elements;        // By parent and name.
    hw_string_map implementations; // Node graphs, by the category and type that they define.
    hw_usd_writer writer;
    size_t element_count, node_count;
    // Of the material that is being written.
    const char *material_path;
    hw_string_map nodes, names;
    HW_ARRAY(const node *) queue;
} document;

static const char *get_or(const hw_xml *element, const char *attribute, const char *fallback) {
    const char *value = hw_xml_get(element, attribute);
    return value && *value ? value : fallback;
}

static const char *inherited(const hw_xml *element, const char *attribute) {
    while (element && !hw_xml_get(element, attribute)) {
        element = element->parent;
    }
    return get_or(element, attribute, "");
}

static hw_map_value *slot_of(document *file, hw_string_map *map, const void *owner,
                             const char *name) {
    const char *key = hw_format(file->arena, "%p %s", owner, name);
    return hw_string_map_insert(file->arena, map, key, strlen(key), NULL);
}

static const hw_xml *child_named(document *file, const hw_xml *parent, const char *name) {
    return name ? slot_of(file, &file->elements, parent, name)->pointer : NULL;
}

static void index_elements(document *file, const hw_xml *parent) {
    HW_XML_EACH(child, parent, NULL) {
        slot_of(file, &file->elements, parent, get_or(child, "name", ""))->pointer = child;
        file->element_count++;
        index_elements(file, child);
    }
}

static const char *signature(document *file, const char *category, const hw_xml *typed) {
    return hw_format(file->arena, "%s_%s", category, get_or(typed, "type", "multioutput"));
}

static void index_implementations(document *file, const hw_xml *root) {
    HW_XML_EACH(graph, root, "nodegraph") {
        const hw_xml *definition = child_named(file, root, hw_xml_get(graph, "nodedef"));
        const hw_xml *output = hw_xml_child(graph, "output");
        if (hw_xml_get(definition, "node")) {
            const char *key = signature(file, hw_xml_get(definition, "node"),
                                        hw_xml_next(output, "output") ? NULL : output);
            slot_of(file, &file->implementations, NULL, key)->pointer = graph;
        }
    }
}

static node *node_of(document *file, const hw_xml *element, const node *caller) {
    const void *key[] = {element, caller};
    hw_map_value *slot = hw_string_map_insert(file->arena, &file->nodes, key, sizeof key, NULL);
    if (!slot->pointer) {
        if (file->nodes.count > MAX_MATERIAL_NODES) {
            hw_fail(file->task, HW_ERROR_INPUT,
                    "%s:%zu: a material has more than %d nodes; a custom node may contain itself",
                    file->path, element->line, MAX_MATERIAL_NODES);
        }
        double copies = (double)++file->node_count - ORDINARY_COPIES * (double)file->element_count;
        HW_CHECK_LIMIT(file->task, max_prims, PRIMS_PER_COPY * copies,
                       "prims' worth of repeated MaterialX nodes");
        slot->pointer = HW_COPY(file->arena, node, (&(node){element, caller}), 1);
    }
    return slot->pointer;
}

// An input or an output, on the way to what gives its value.
typedef struct port {
    const hw_xml *element;
    const node *caller;
    node *source; // Set at the end of the way, unless that is a value.
} port;

static const hw_xml *output_of(document *file, const hw_xml *graph, const hw_xml *reader) {
    const char *name = get_or(reader, "output", NULL);
    return name && hw_xml_next(hw_xml_child(graph, "output"), "output")
               ? child_named(file, graph, name)
               : hw_xml_child(graph, "output");
}

static port follow_interface(document *file, port at, const hw_xml *graph, const char *name) {
    const hw_xml *given = at.caller ? child_named(file, at.caller->element, name) : NULL;
    if (given) {
        return (port){given, at.caller->caller};
    }
    const hw_xml *definition = child_named(file, graph->parent, hw_xml_get(graph, "nodedef"));
    return (port){child_named(file, definition ? definition : graph, name)};
}

// One step. Returns `at` itself where it has a value.
static port follow(document *file, port at) {
    const hw_xml *owner = at.element->parent;
    bool of_graph = hw_equal(at.element->name, "output");
    const hw_xml *graph = of_graph ? owner : owner->parent;
    const char *name = get_or(at.element, "interfacename", NULL);
    if (name) {
        return follow_interface(file, at, graph, name);
    }
    if ((name = get_or(at.element, "nodegraph", NULL))) {
        return (port){output_of(file, child_named(file, graph, name), at.element), at.caller};
    }
    if ((name = get_or(at.element, "nodename", NULL))) {
        const hw_xml *element = child_named(file, graph, name);
        if (!element) {
            return (port){NULL};
        }
        node *source = node_of(file, element, at.caller);
        const char *key = signature(file, element->name, element);
        const hw_xml *inside = slot_of(file, &file->implementations, NULL, key)->pointer;
        return inside ? (port){output_of(file, inside, at.element), source}
                      : (port){at.element, at.caller, source};
    }
    name = get_or(at.element, "output", NULL);
    return name ? (port){child_named(file, graph, name), at.caller} : at;
}

static port resolve(document *file, const hw_xml *input, const node *caller) {
    port at = {input, caller};
    for (int64_t steps = 0; steps < hw_task_config(file->task)->limits.max_nesting; steps++) {
        port next = follow(file, at);
        if (!next.element) {
            break;
        }
        if (next.source || (next.element == at.element && next.caller == at.caller)) {
            return next;
        }
        at = next;
    }
    hw_warn(file->task, "%s:%zu: the connection leads nowhere, and is left out", file->path,
            input->line);
    return (port){NULL};
}

static const char *usd_type_of(const hw_xml *element) {
    static const char *const TYPES[][2] = {
        {"float", "float"},    {"integer", "float"},  {"boolean", "float"},
        {"color3", "color3f"}, {"color4", "color4f"}, {"vector2", "float2"},
        {"vector3", "float3"}, {"vector4", "float4"}, {"filename", "asset"},
    };
    for (size_t i = 0; i < HW_COUNT_OF(TYPES); i++) {
        if (hw_equal(get_or(element, "type", ""), TYPES[i][0])) {
            return TYPES[i][1];
        }
    }
    return "string";
}

static hw_usd_value parse_value(document *file, const hw_xml *element, const char *text) {
    const char *type = usd_type_of(element);
    if (hw_equal(type, "asset") && *text) {
        text = hw_format(file->arena, "%s%s", inherited(element, "fileprefix"), text);
    }
    if (hw_equal(type, "asset") || hw_equal(type, "string")) {
        return hw_usd_text_value(file->arena, type, text);
    }
    double numbers[4] = {hw_equal(text, "true")};
    const char *at = numbers[0] || hw_equal(text, "false") ? NULL : text;
    for (size_t i = 0; at && i < hw_usd_find_type(type, NULL)->width; i++) {
        at += strspn(at, ", \t\r\n");
        at = hw_parse_real(at, at + strlen(at), &numbers[i]);
        if (!at) {
            hw_warn(file->task, "%s:%zu: '%s' is not a %s, and is left out", file->path,
                    element->line, text, hw_xml_get(element, "type"));
            return (hw_usd_value){0};
        }
    }
    return hw_usd_reals_value(file->arena, type, numbers, 1);
}

static void connect(document *file, const char *type, const char *name, const char *target) {
    hw_usd_write_connections(&file->writer, type, name, 0, (hw_string_list){&target, 1});
}

// The path of a node's output. The node is written later.
static const char *output_path(document *file, port at) {
    hw_arena *arena = file->arena;
    node *source = at.source;
    if (!source->name) {
        const char *name = hw_usd_identifier(arena, get_or(source->element, "name", "node"));
        source->name = hw_unique_name(arena, &file->names, name);
        HW_PUSH(arena, &file->queue, source);
    }
    return hw_format(arena, "%s/%s.outputs:%s", file->material_path, source->name,
                     hw_usd_identifier(arena, get_or(at.element, "output", "out")));
}

static const char *input_name(document *file, const char *name) {
    return hw_format(file->arena, "inputs:%s", hw_usd_identifier(file->arena, name));
}

static bool is_input(document *file, const hw_xml *element) {
    return (hw_equal(element->name, "input") || hw_equal(element->name, "parameter")) &&
           child_named(file, element->parent, hw_xml_get(element, "name")) == element;
}

static void write_input(document *file, const hw_xml *input, const node *caller) {
    const char *name = input_name(file, hw_xml_get(input, "name"));
    port end = resolve(file, input, caller);
    if (end.source) {
        // Before 1.39, a connection could pick channels.
        const char *channels = get_or(input, "channels", NULL);
        connect(file, usd_type_of(input), name, output_path(file, end));
        if (channels) {
            hw_usd_write_attribute(&file->writer, hw_format(file->arena, "%s:channels", name), 0,
                                   hw_usd_text_value(file->arena, "string", channels));
        }
        return;
    }
    const char *text = get_or(end.element, "value", NULL);
    hw_usd_value value = text ? parse_value(file, end.element, text) : (hw_usd_value){0};
    if (!value.type) {
        return;
    }
    hw_usd_write_attribute(&file->writer, name, 0, value);
    const char *space = inherited(end.element, "colorspace");
    if (*space &&
        (value.type->scalar == HW_USD_ASSET || hw_starts_with(value.type->name, "color"))) {
        hw_usd_write_metadata(&file->writer, "colorSpace",
                              hw_usd_text_value(file->arena, "token", space));
    }
}

static void write_inputs(document *file, const node *owner) {
    HW_XML_EACH(input, owner->element, NULL) {
        if (is_input(file, input)) {
            write_input(file, input, owner->caller);
        }
    }
}

// Connects each input that we know of the surface to the material's input of the same name.
static void expose_inputs(document *file, const node *surface, const hw_node_definition *known) {
    for (const char *at = known->inputs; *at; at = strchr(at, ';') + 1) {
        at += *at == ' ';
        const char *name = hw_substring(file->arena, at, strcspn(at, " "));
        const char *property = input_name(file, name);
        connect(file, usd_type_of(child_named(file, surface->element, name)), property,
                hw_format(file->arena, "%s.%s", file->material_path, property));
    }
}

static void write_material(document *file, const hw_xml *material, const char *name) {
    hw_usd_writer *writer = &file->writer;
    file->material_path = hw_format(file->arena, "/MaterialX/Materials/%s", name);
    file->nodes = file->names = (hw_string_map){0};
    file->queue.count = 0;
    hw_usd_begin_prim(writer, HW_USD_DEF, "Material", name);
    const hw_xml *input = child_named(file, material, "surfaceshader");
    port surface = input ? resolve(file, input, NULL) : (port){NULL};
    const hw_node_definition *known = NULL;
    if (surface.source) {
        connect(file, "token", "outputs:mtlx:surface", output_path(file, surface));
        const char *category = surface.source->element->name;
        known = hw_find_node(category, strlen(category));
    }
    if (known) {
        write_inputs(file, surface.source);
    }
    for (size_t i = 0; i < file->queue.count; i++) {
        const node *shader = file->queue.items[i];
        const char *id = signature(file, shader->element->name, shader->element);
        hw_usd_begin_prim(writer, HW_USD_DEF, "Shader", shader->name);
        hw_usd_write_attribute(
            writer, "info:id", HW_USD_UNIFORM,
            hw_usd_text_value(file->arena, "token", hw_format(file->arena, "ND_%s", id)));
        if (i == 0 && known) {
            expose_inputs(file, shader, known);
        } else {
            write_inputs(file, shader);
        }
        hw_usd_end_prim(writer);
    }
    hw_usd_end_prim(writer);
}

hw_bytes hw_materialx_to_usda(hw_arena *out, hw_bytes xml, const char *path) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    const hw_xml *root = hw_xml_parse(scratch, xml, path);
    if (!hw_equal(root->name, "materialx")) {
        hw_fail(task, HW_ERROR_INPUT, "%s: this is not MaterialX: its root element is <%s>", path,
                root->name);
    }
    if (hw_xml_child(root, "material") || hw_xml_child(root, "look") ||
        hw_xml_child(root, "xi:include")) {
        hw_warn(task, "%s: <material>, <look> and <xi:include> elements are not read", path);
    }
    document file = {task, scratch, path, .writer = hw_usd_begin_layer(scratch)};
    index_elements(&file, root);
    index_implementations(&file, root);

    hw_usd_write_metadata(&file.writer, "defaultPrim",
                          hw_usd_text_value(scratch, "token", "MaterialX"));
    hw_usd_begin_prim(&file.writer, HW_USD_DEF, "", "MaterialX");
    hw_usd_begin_prim(&file.writer, HW_USD_DEF, "", "Materials");
    hw_string_map taken = {0};
    HW_XML_EACH(material, root, "surfacematerial") {
        const char *name = hw_usd_identifier(scratch, get_or(material, "name", "material"));
        write_material(&file, material, hw_unique_name(scratch, &taken, name));
    }
    hw_usd_end_prim(&file.writer);
    hw_usd_end_prim(&file.writer);

    hw_bytes text = hw_usd_end_layer(&file.writer);
    text.data = memcpy(hw_alloc_zero(out, text.size + HW_FILE_PADDING, 1), text.data, text.size);
    hw_scratch_end(scratch);
    return text;
}
