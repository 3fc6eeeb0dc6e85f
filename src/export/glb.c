// GLB: the visual or the collision geometry, as `vis_mode` says. Under a root that turns Z-up into
// glTF's Y-up, each entity has a node for each link, at its world pose, with a node for each geom.
#include "export/glb.h"

#include <stdlib.h>

#include "export/export.h"
#include "import/elements.h"

enum { ARRAY_BUFFER = 34962, ELEMENT_ARRAY_BUFFER = 34963, ALIGNMENT = 4, ATTRIBUTE_KINDS = 3 };

// Normals further than this from unit length are invalid in glTF.
static const double NORMAL_TOLERANCE = 5e-4;

static void check_memory(const hw_glb *glb, int result) {
    if (result != 0) {
        hw_fail(glb->files->task, HW_ERROR_MEMORY, "out of memory");
    }
}

json_t *hw_glb_set(hw_glb *glb, json_t *object, const char *key, json_t *value) {
    check_memory(glb, json_object_set_new(object, key, value));
    return value;
}

json_int_t hw_glb_append(hw_glb *glb, json_t *object, const char *key, json_t *value) {
    if (!json_object_get(object, key)) {
        json_object_set_new(object, key, json_array());
    }
    json_t *array = json_object_get(object, key);
    check_memory(glb, json_array_append_new(array, value));
    return (json_int_t)json_array_size(array) - 1;
}

static void pad(hw_text *text, char filler) {
    while (text->count % ALIGNMENT != 0) {
        hw_append_char(text, filler);
    }
}

json_int_t hw_glb_add_view(hw_glb *glb, size_t size, char **data) {
    hw_text *binary = &glb->binary;
    size_t offset = binary->count;
    HW_RESERVE(glb->arena, binary, offset + size + ALIGNMENT);
    binary->count += size;
    pad(binary, '\0');
    *data = binary->items + offset;
    return hw_glb_append(glb, glb->root, "bufferViews",
                         json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)offset,
                                   "byteLength", (json_int_t)size));
}

static json_t *item_at(const hw_glb *glb, const char *collection, json_int_t index) {
    return json_array_get(json_object_get(glb->root, collection), (size_t)index);
}

static json_t *vector_json(hw_vec3 v) {
    return json_pack("[fff]", v.x, v.y, v.z);
}

// One number an element makes it a list of indices.
static json_int_t add_accessor(hw_glb *glb, hw_number_type type, size_t width, size_t count,
                               char **data) {
    static const char *const shapes[] = {NULL, "SCALAR", "VEC2", "VEC3", "VEC4"};
    json_int_t view = hw_glb_add_view(glb, count * width * hw_number_size(type), data);
    hw_glb_set(glb, item_at(glb, "bufferViews", view), "target",
               json_integer(width == 1 ? ELEMENT_ARRAY_BUFFER : ARRAY_BUFFER));
    return hw_glb_append(glb, glb->root, "accessors",
                         json_pack("{sI si sI ss}", "bufferView", view, "componentType", (int)type,
                                   "count", (json_int_t)count, "type", shapes[width]));
}

// In glTF one index selects all of a vertex's values.
typedef struct vertex {
    uint32_t position, attributes[ATTRIBUTE_KINDS];
} vertex;

typedef struct shape {
    const hw_mesh *mesh;
    hw_attribute attributes[ATTRIBUTE_KINDS]; // Normals, UVs and colours.
    const hw_triangle *triangles;
    const vertex *vertices; // NULL where the mesh's own vertices serve.
    size_t vertex_count;
} shape;

static void split_at_seams(hw_arena *scratch, shape *split) {
    const hw_mesh *mesh = split->mesh;
    vertex *corners = HW_ALLOC(scratch, vertex, 3 * mesh->triangle_count);
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        corners[i].position = mesh->triangles[i / 3].v[i % 3];
        for (size_t kind = 0; kind < ATTRIBUTE_KINDS; kind++) {
            corners[i].attributes[kind] =
                hw_attribute_index(&split->attributes[kind], mesh, i / 3, (int)(i % 3));
        }
    }
    hw_triangle *triangles = HW_ALLOC(scratch, hw_triangle, mesh->triangle_count);
    hw_corner_list list = {corners, mesh->triangle_count, 3 * sizeof(vertex), sizeof(vertex)};
    hw_distinct_corners distinct = hw_index_corners(scratch, list, triangles);
    split->triangles = triangles;
    split->vertices = distinct.items;
    split->vertex_count = distinct.count;
}

static json_int_t add_positions(hw_glb *glb, const shape *from) {
    char *data;
    json_int_t index = add_accessor(glb, HW_FLOAT32, 3, from->vertex_count, &data);
    hw_box bounds = hw_empty_box();
    for (size_t v = 0; v < from->vertex_count; v++) {
        hw_vec3 p = from->mesh->vertices[from->vertices ? from->vertices[v].position : v];
        float xyz[3] = {(float)p.x, (float)p.y, (float)p.z};
        memcpy(data + v * sizeof xyz, xyz, sizeof xyz);
        bounds = hw_box_include(bounds, p);
    }
    for (int end = 0; end < 2; end++) {
        hw_vec3 p = end ? bounds.high : bounds.low;
        if (!isfinite((float)hw_max_component(hw_vec3_abs(p)))) {
            hw_fail(glb->files->task, HW_ERROR_INPUT, "a mesh is too large for glTF's numbers");
        }
        hw_glb_set(glb, item_at(glb, "accessors", index), end ? "max" : "min",
                   json_pack("[fff]", (float)p.x, (float)p.y, (float)p.z));
    }
    return index;
}

static void convert_normal(float *xyz) {
    hw_vec3 normal = {xyz[0], xyz[1], xyz[2]};
    double length = hw_length(normal);
    for (int axis = 0; !(fabs(length - 1) < NORMAL_TOLERANCE) && axis < 3; axis++) {
        xyz[axis] = length > 0 ? (float)(xyz[axis] / length) : (float)(axis == 2);
    }
}

static void convert_uv(float *uv) {
    uv[1] = 1 - uv[1];
}

static void convert_color(float *rgba) {
    for (int i = 0; i < 4; i++) {
        rgba[i] = (float)hw_clamp(rgba[i], 0, 1);
    }
}

static void add_attribute(hw_glb *glb, json_t *listed, const shape *from, size_t kind) {
    static const struct {
        const char *name;
        size_t width;
        void (*convert)(float *value);
    } kinds[] = {{"NORMAL", 3, convert_normal},
                 {"TEXCOORD_0", 2, convert_uv},
                 {"COLOR_0", 4, convert_color}};
    size_t width = kinds[kind].width;
    char *data;
    json_int_t index = add_accessor(glb, HW_FLOAT32, width, from->vertex_count, &data);
    for (size_t v = 0; v < from->vertex_count; v++) {
        float *value = (float *)data + v * width;
        size_t source = from->vertices ? from->vertices[v].attributes[kind] : v;
        memcpy(value, from->attributes[kind].values + source * width, width * sizeof *value);
        kinds[kind].convert(value);
    }
    hw_glb_set(glb, listed, kinds[kind].name, json_integer(index));
}

static json_int_t add_indices(hw_glb *glb, const shape *from) {
    size_t count = 3 * from->mesh->triangle_count;
    bool wide = from->vertex_count > UINT16_MAX;
    char *data;
    json_int_t index = add_accessor(glb, wide ? HW_UINT32 : HW_UINT16, 1, count, &data);
    if (wide) {
        memcpy(data, from->triangles, count * sizeof(uint32_t));
    }
    for (size_t i = 0; !wide && i < count; i++) {
        ((uint16_t *)data)[i] = (uint16_t)from->triangles[i / 3].v[i % 3];
    }
    return index;
}

static void write_shape(hw_glb *glb, json_t *primitive, const hw_mesh *mesh, hw_attributes given) {
    hw_arena *scratch = hw_scratch_begin(glb->files->task);
    shape from = {
        mesh, {given.normals, given.uvs, given.colors}, mesh->triangles, NULL, mesh->vertex_count};
    if (given.normals.indices || given.uvs.indices || given.colors.indices) {
        split_at_seams(scratch, &from);
    }
    json_t *listed = hw_glb_set(glb, primitive, "attributes", json_object());
    hw_glb_set(glb, listed, "POSITION", json_integer(add_positions(glb, &from)));
    for (size_t kind = 0; kind < ATTRIBUTE_KINDS; kind++) {
        if (from.attributes[kind].values) {
            add_attribute(glb, listed, &from, kind);
        }
    }
    hw_glb_set(glb, primitive, "indices", json_integer(add_indices(glb, &from)));
    hw_scratch_end(scratch);
}

// A shape is written once, whatever materials it has.
static void add_primitive(hw_glb *glb, json_t *owner, const hw_mesh *mesh,
                          const hw_attributes *attributes, json_int_t material) {
    const void *key[] = {mesh, attributes};
    hw_map_value *known = hw_string_map_insert(glb->arena, &glb->shapes, key, sizeof key, NULL);
    json_t *primitive = known->pointer ? json_copy(known->pointer) : json_object();
    hw_glb_append(glb, owner, "primitives", primitive);
    if (!known->pointer) {
        known->pointer = primitive;
        write_shape(glb, primitive, mesh, attributes ? *attributes : (hw_attributes){0});
    }
    hw_glb_set(glb, primitive, "material", json_integer(material));
}

// A primitive for each piece. `material` is negative for collision geometry.
static json_int_t add_mesh(hw_glb *glb, const char *name, hw_pieces pieces, json_int_t material) {
    uintptr_t key[] = {(uintptr_t)pieces.meshes, (uintptr_t)pieces.attributes, (uintptr_t)material};
    bool added;
    hw_map_value *known = hw_string_map_insert(glb->arena, &glb->meshes, key, sizeof key, &added);
    if (added) {
        json_t *mesh = json_pack("{ss}", "name", name);
        known->index = (size_t)hw_glb_append(glb, glb->root, "meshes", mesh);
        for (size_t i = 0; i < pieces.count; i++) {
            hw_check_cancel(glb->files->task);
            add_primitive(glb, mesh, &pieces.meshes[i], pieces.attributes,
                          material < 0 ? hw_glb_hull_material(glb, known->index + i) : material);
        }
    }
    return (json_int_t)known->index;
}

static json_t *add_node(hw_glb *glb, json_t *parent, const char *name, hw_pose pose) {
    json_t *node = json_pack("{ss}", "name", name);
    json_int_t index = hw_glb_append(glb, glb->root, "nodes", node);
    if (parent) {
        hw_glb_append(glb, parent, "children", json_integer(index));
    }
    if (!hw_vec3_equal(pose.pos, hw_v3(0, 0, 0))) {
        hw_glb_set(glb, node, "translation", vector_json(pose.pos));
    }
    hw_quat q = pose.quat;
    if (q.x != 0 || q.y != 0 || q.z != 0) {
        hw_glb_set(glb, node, "rotation", json_pack("[ffff]", q.x, q.y, q.z, q.w));
    }
    return node;
}

static void add_geom(hw_glb *glb, json_t *link, const hw_geom *geom, bool drawn) {
    hw_pieces pieces =
        drawn ? hw_drawn_pieces(glb->files, geom) : hw_colliding_pieces(glb->files, geom);
    if (pieces.count == 0 || pieces.meshes->triangle_count == 0) {
        return;
    }
    json_int_t mesh = add_mesh(glb, geom->name, pieces, drawn ? hw_glb_material(glb, geom) : -1);
    json_t *node = add_node(glb, link, geom->name, geom->pose);
    hw_glb_set(glb, node, "mesh", json_integer(mesh));
    if (!hw_vec3_equal(pieces.scale, hw_v3(1, 1, 1))) {
        hw_glb_set(glb, node, "scale", vector_json(pieces.scale));
    }
}

static void add_entity(hw_glb *glb, json_t *world, const hw_entity *entity, hw_vis_mode mode) {
    json_t *group = add_node(glb, world, entity->name, hw_identity_pose());
    if (hw_is_articulated(entity)) {
        hw_note_compromise(glb->files, entity->name,
                           "GLB has no joints; wrote the links where they start");
    }
    for (const hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        json_t *node = add_node(glb, group, link->name, link->world);
        for (size_t i = 0; mode != HW_VIS_COLLISION && i < link->visual_geom_count; i++) {
            add_geom(glb, node, &link->visual_geoms[i], true);
        }
        for (size_t i = 0; mode != HW_VIS_VISUAL && i < link->collision_geom_count; i++) {
            add_geom(glb, node, &link->collision_geoms[i], false);
        }
    }
}

static void assemble(hw_glb *glb) {
    hw_glb_append(glb, glb->root, "buffers",
                  json_pack("{sI}", "byteLength", (json_int_t)glb->binary.count));
    char *json = json_dumps(glb->root, JSON_COMPACT);
    check_memory(glb, json == NULL);
    hw_defer(glb->arena, free, json);

    struct header {
        char magic[4];
        uint32_t version, size, json_size;
        char json_type[4];
    } header = {{'g', 'l', 'T', 'F'}, 2, .json_type = {'J', 'S', 'O', 'N'}};
    size_t json_size = strlen(json), padding = -json_size % ALIGNMENT;
    struct {
        uint32_t size;
        char type[4];
    } binary_header = {(uint32_t)glb->binary.count, "BIN"};
    size_t size = sizeof header + json_size + padding + sizeof binary_header + glb->binary.count;
    if (size > UINT32_MAX) {
        hw_fail(glb->files->task, HW_ERROR_LIMIT, "a GLB file cannot hold more than 4 GB");
    }
    header.size = (uint32_t)size;
    header.json_size = (uint32_t)(json_size + padding);
    hw_stream *file = &glb->files->model;
    hw_stream_bytes(file, &header, sizeof header);
    hw_stream_bytes(file, json, json_size);
    hw_stream_bytes(file, "   ", padding);
    hw_stream_bytes(file, &binary_header, sizeof binary_header);
    hw_stream_bytes(file, glb->binary.items, glb->binary.count);
}

static void release_json(void *json) {
    json_decref(json);
}

void hw_export_glb(hw_task *task, const hw_scene *scene, const char *path,
                   const hw_options *options, hw_outputs *outputs) {
    hw_arena *arena = hw_scratch_begin(task);
    hw_vis_mode mode = options->render.vis_mode;
    hw_glb glb = {hw_begin_model(arena, scene, path, outputs), arena, .binary.arena = arena};
    glb.root = json_pack("{s{ss ss} si s[{s[i]}]}", "asset", "version", "2.0", "generator",
                         "Hullwright " HW_VERSION, "scene", 0, "scenes", "nodes", 0);
    hw_defer(arena, release_json, glb.root);
    if (mode != HW_VIS_COLLISION) {
        hw_glb_add_images(&glb, scene);
    }
    hw_pose y_up = {.quat = {sqrt(0.5), -sqrt(0.5), 0, 0}};
    json_t *world = add_node(&glb, NULL, "z_up", y_up);
    for (size_t i = 0; i < scene->entity_count; i++) {
        add_entity(&glb, world, &scene->entities[i], mode);
    }
    if (glb.meshes.count == 0) {
        hw_fail(task, HW_ERROR_INPUT, "the scene has no %s geometry to write",
                mode == HW_VIS_COLLISION ? "collision" : "visual");
    }
    assemble(&glb);
    hw_end_model(glb.files);
    hw_scratch_end(arena);
}
