// Sorts an OBJ file's triangles into parts: one for each material of each object.
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "geometry/mesh.h"
#include "import/corners.h"
#include "import/mtl.h"
#include "import/obj.h"
#include "import/readers.h"

typedef struct run {
    size_t first, count;
} run;

typedef struct part {
    const char *name, *material;
    HW_ARRAY(run) runs;
    size_t triangle_count;
    hw_mesh_part result;
} part;

typedef struct sorter {
    const hw_obj *obj;
    bool in_place; // There is one part, which may keep the file's arrays.
    HW_ARRAY(part) parts;
} sorter;

// Objects name the parts. Groups do so only in a file without objects, since beside objects they
// tend to be selections, of which there may be one for each face.
static void find_parts(hw_arena *scratch, sorter *sorted) {
    const hw_obj *obj = sorted->obj;
    hw_obj_label_kind naming = HW_OBJ_GROUP;
    for (size_t i = 0; i < obj->labels.count; i++) {
        naming = obj->labels.items[i].kind == HW_OBJ_OBJECT ? HW_OBJ_OBJECT : naming;
    }
    const char *current[HW_OBJ_LABEL_KINDS] = {"", "", "", ""};
    hw_string_map known = {0};
    hw_text key = {.arena = scratch};
    for (size_t i = 0, first = 0; i <= obj->labels.count; i++) {
        const hw_obj_label *label = i < obj->labels.count ? &obj->labels.items[i] : NULL;
        size_t end = label ? label->first_triangle : obj->triangle_count;
        if (end > first) {
            key.count = 0;
            hw_append_format(&key, "%s\n%s", current[naming], current[HW_OBJ_MATERIAL]);
            bool added;
            hw_map_value *slot =
                hw_string_map_insert(scratch, &known, key.items, key.count, &added);
            if (added) {
                slot->index = sorted->parts.count;
                HW_PUSH(scratch, &sorted->parts, (part){current[naming], current[HW_OBJ_MATERIAL]});
            }
            part *owner = &sorted->parts.items[slot->index];
            HW_PUSH(scratch, &owner->runs, (run){first, end - first});
            owner->triangle_count += end - first;
            first = end;
        }
        if (label) {
            current[label->kind] = label->name;
        }
    }
}

// The positions, texture coordinates or normals of one part.
typedef struct selection {
    hw_triangle *triangles;
    const uint32_t *chosen; // Indices into the file's values, or NULL for all of them.
    size_t count;
} selection;

static selection select_values(hw_arena *out, hw_arena *scratch, const sorter *sorted,
                               const part *owner, hw_obj_kind kind) {
    const hw_obj *obj = sorted->obj;
    hw_triangle *all = obj->triangles[kind];
    if (!all) {
        return (selection){0};
    }
    hw_triangle *triangles = all;
    if (!sorted->in_place) {
        hw_triangle *next = triangles = HW_ALLOC(out, hw_triangle, owner->triangle_count);
        for (const run *from = owner->runs.items; from < owner->runs.items + owner->runs.count;
             next += from++->count) {
            memcpy(next, all + from->first, from->count * sizeof *next);
        }
    }
    hw_selection used =
        hw_select_used(scratch, triangles, owner->triangle_count, obj->counts[kind]);
    return (selection){triangles, used.chosen, used.count};
}

// A value that corners lack is zero.
static void *pick_values(hw_arena *out, const sorter *sorted, selection picked, void *values,
                         size_t size) {
    if (!picked.chosen) {
        return sorted->in_place ? values : hw_copy(out, values, picked.count, size);
    }
    char *copy = hw_alloc_zero(out, picked.count, size);
    for (size_t i = 0; i < picked.count; i++) {
        if (picked.chosen[i] != HW_OBJ_NONE) {
            memcpy(copy + i * size, (const char *)values + picked.chosen[i] * size, size);
        }
    }
    return copy;
}

static bool is_absent(selection picked) {
    return !picked.triangles ||
           (picked.chosen && picked.count == 1 && picked.chosen[0] == HW_OBJ_NONE);
}

// Corners that lack a normal, among others that have one, take their triangle's.
static hw_attribute pick_normals(hw_arena *out, const sorter *sorted, selection picked,
                                 const hw_mesh *mesh) {
    hw_attribute given = {pick_values(out, sorted, picked, sorted->obj->normals, 3 * sizeof(float)),
                          picked.count, picked.triangles};
    HW_ARRAY(float) normals = {(float *)given.values, 3 * given.count, 3 * given.count};
    for (size_t i = 0; picked.chosen && i < 3 * mesh->triangle_count; i++) {
        uint32_t *index = &picked.triangles[i / 3].v[i % 3];
        if (picked.chosen[*index] == HW_OBJ_NONE) {
            hw_vec3 normal = hw_normalize(hw_face_normal(mesh, i / 3));
            *index = (uint32_t)(normals.count / 3);
            for (int axis = 0; axis < 3; axis++) {
                HW_PUSH(out, &normals, (float)hw_component(normal, axis));
            }
        }
    }
    return (hw_attribute){normals.items, normals.count / 3, picked.triangles};
}

static void build_part(hw_task *task, hw_arena *out, size_t index, void *user) {
    const sorter *sorted = user;
    const hw_obj *obj = sorted->obj;
    part *owner = &sorted->parts.items[index];
    hw_arena *scratch = hw_scratch_begin(task);
    selection positions = select_values(out, scratch, sorted, owner, HW_OBJ_POSITION);
    hw_mesh *mesh = HW_NEW(out, hw_mesh);
    *mesh = (hw_mesh){pick_values(out, sorted, positions, obj->positions, sizeof(hw_vec3)),
                      positions.count, positions.triangles, owner->triangle_count};

    hw_attributes found = {0};
    selection uvs = select_values(out, scratch, sorted, owner, HW_OBJ_UV);
    if (!is_absent(uvs)) {
        found.uvs = (hw_attribute){pick_values(out, sorted, uvs, obj->uvs, 2 * sizeof(float)),
                                   uvs.count, uvs.triangles};
    }
    selection normals = select_values(out, scratch, sorted, owner, HW_OBJ_NORMAL);
    if (!is_absent(normals)) {
        found.normals = pick_normals(out, sorted, normals, mesh);
    }
    if (obj->colors) {
        found.colors = hw_linear_colors(
            pick_values(out, sorted, positions, obj->colors, 4 * sizeof(float)), positions.count);
    }
    owner->result = (hw_mesh_part){.name = hw_valid_utf8(out, owner->name, strlen(owner->name)),
                                   .mesh = mesh,
                                   .attributes = hw_keep_attributes(out, found),
                                   .transform = hw_identity_affine()};
    hw_scratch_end(scratch);
}

static void bind_materials(hw_mesh_reader *reader, hw_arena *scratch, const sorter *sorted) {
    hw_mtl_library *library = hw_mtl_begin(reader, scratch);
    for (size_t i = 0; i < sorted->obj->labels.count; i++) {
        if (sorted->obj->labels.items[i].kind == HW_OBJ_LIBRARY) {
            hw_mtl_load(library, sorted->obj->labels.items[i].name);
        }
    }
    for (size_t i = 0; i < sorted->parts.count; i++) {
        part *owner = &sorted->parts.items[i];
        owner->result.material = hw_mtl_find(library, owner->material);
    }
}

void hw_read_obj(hw_mesh_reader *reader) {
    hw_arena *scratch = hw_scratch_begin(reader->task), *parsed = hw_child_arena(reader->out);
    hw_obj obj = hw_parse_obj(reader->task, parsed, reader->path, reader->appearance);
    obj.labels.count = reader->appearance ? obj.labels.count : 0;
    sorter sorted = {&obj};
    find_parts(scratch, &sorted);
    HW_CHECK_LIMIT(reader->task, max_instances, sorted.parts.count, "parts");
    sorted.in_place = sorted.parts.count == 1;
    hw_parallel_for(reader->task, reader->out, sorted.parts.count, build_part, &sorted);
    bind_materials(reader, scratch, &sorted);
    for (size_t i = 0; i < sorted.parts.count; i++) {
        hw_add_part(reader, sorted.parts.items[i].result);
    }
    if (!sorted.in_place) {
        hw_scratch_end(parsed);
    }
    hw_scratch_end(scratch);
}
