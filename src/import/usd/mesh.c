#include "import/usd/mesh.h"

#include "base/parallel.h"
#include "base/text.h"
#include "geometry/mesh.h"
#include "geometry/triangulate.h"

hw_usd_mesh *hw_usd_request_mesh(hw_arena *scratch, hw_usd_meshes *meshes, const hw_usd_part *parts,
                                 size_t part_count) {
    uint64_t *key = HW_ALLOC(scratch, uint64_t, 2 * part_count);
    for (size_t i = 0; i < part_count; i++) {
        const char *uv = parts[i].uv_primvar ? parts[i].uv_primvar : "st";
        key[2 * i] = (uintptr_t)hw_usd_data_id(parts[i].prim);
        key[2 * i + 1] = hw_hash_bytes(uv, strlen(uv));
    }
    hw_map_value *slot =
        hw_string_map_insert(scratch, &meshes->by_source, key, 2 * part_count * sizeof *key, NULL);
    if (!slot->pointer) {
        hw_usd_mesh *mesh = slot->pointer = HW_NEW(scratch, hw_usd_mesh);
        mesh->prim = parts[part_count - 1].prim;
        mesh->parts = HW_COPY(scratch, hw_usd_part, parts, part_count);
        mesh->part_count = part_count;
        HW_PUSH(scratch, &meshes->list, mesh);
    }
    hw_usd_mesh *mesh = slot->pointer;
    for (size_t i = 0; i < part_count; i++) {
        mesh->parts[i].hides_colors &= parts[i].hides_colors;
    }
    return mesh;
}

// One mesh, as it is being read.
typedef struct reader {
    hw_task *task;
    hw_arena *out, *scratch;
    const hw_usd_prim *prim;
    hw_usd_ints counts, indices;
    hw_mesh mesh;
    hw_triangle *corners; // For each triangle, its places in `indices`,
    uint32_t *faces;      // and its face.
} reader;

// Triangles turned outwards, by the order of a tetrahedron's vertices.
static const int TET_FACES[4][3] = {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}};

static size_t *count_tet_face(reader *r, hw_string_map *uses, const int32_t *tet, int face) {
    int32_t a = tet[TET_FACES[face][0]], b = tet[TET_FACES[face][1]], c = tet[TET_FACES[face][2]];
    int64_t key[3] = {(int64_t)hw_min(a, hw_min(b, c)), (int64_t)hw_max(a, hw_max(b, c)),
                      (int64_t)a + b + c};
    return &hw_string_map_insert(r->scratch, uses, key, sizeof key, NULL)->index;
}

// The faces that only one tetrahedron has.
static void read_tet_faces(reader *r) {
    hw_usd_value tets = hw_usd_get(r->scratch, r->prim, "tetVertexIndices");
    if (!tets.type || tets.type->scalar != HW_USD_INT || tets.type->width != 4) {
        return;
    }
    const int32_t *vertices = tets.data;
    hw_string_map uses = {0};
    for (size_t i = 0; i < 4 * tets.count; i++) {
        ++*count_tet_face(r, &uses, &vertices[i / 4 * 4], (int)(i % 4));
    }
    HW_ARRAY(int32_t) counts = {0}, indices = {0};
    for (size_t i = 0; i < 4 * tets.count; i++) {
        if (*count_tet_face(r, &uses, &vertices[i / 4 * 4], (int)(i % 4)) == 1) {
            HW_PUSH(r->scratch, &counts, 3);
            for (int k = 0; k < 3; k++) {
                HW_PUSH(r->scratch, &indices, vertices[i / 4 * 4 + TET_FACES[i % 4][k]]);
            }
        }
    }
    r->counts = (hw_usd_ints){counts.items, counts.count};
    r->indices = (hw_usd_ints){indices.items, indices.count};
}

static void read_arrays(reader *r) {
    hw_usd_value points = hw_usd_get(r->scratch, r->prim, "points");
    if (hw_usd_is_numeric(points) && points.type->width == 3) {
        hw_vec3 *vertices = HW_ALLOC(r->out, hw_vec3, points.count);
        const float *floats = points.type->scalar == HW_USD_FLOAT ? points.data : NULL;
        for (size_t i = 0; i < 3 * points.count; i += 3) {
            vertices[i / 3] =
                floats ? hw_v3(floats[i], floats[i + 1], floats[i + 2])
                       : hw_v3(hw_usd_number_at(points, i), hw_usd_number_at(points, i + 1),
                               hw_usd_number_at(points, i + 2));
        }
        r->mesh.vertices = vertices;
        r->mesh.vertex_count = points.count;
    }
    r->counts = hw_usd_get_ints(r->scratch, r->prim, "faceVertexCounts");
    r->indices = hw_usd_get_ints(r->scratch, r->prim, "faceVertexIndices");
    if (r->counts.count == 0) {
        read_tet_faces(r);
    }
}

static const char *find_fault(const reader *r) {
    size_t corner_count = 0;
    for (size_t i = 0; i < r->counts.count; i++) {
        if (r->counts.items[i] < 0) {
            return hw_format(r->out, "face %zu has %d corners", i, r->counts.items[i]);
        }
        corner_count += (size_t)r->counts.items[i];
    }
    if (corner_count != r->indices.count) {
        return hw_format(r->out, "its faces have %zu corners, but there are %zu indices",
                         corner_count, r->indices.count);
    }
    for (size_t i = 0; i < corner_count; i++) {
        if ((size_t)r->indices.items[i] >= r->mesh.vertex_count) {
            return hw_format(r->out, "a face uses point %d, but there are %zu points",
                             r->indices.items[i], r->mesh.vertex_count);
        }
    }
    for (size_t i = 0; i < r->mesh.vertex_count; i++) {
        if (!hw_vec3_finite(r->mesh.vertices[i])) {
            return hw_format(r->out, "point %zu is not finite", i);
        }
    }
    return NULL;
}

// Sets `marks` to `value` at each of the faces that an attribute lists.
static void mark_faces(const reader *r, const hw_usd_prim *prim, const char *name, uint32_t *marks,
                       uint32_t value) {
    hw_usd_ints faces = hw_usd_get_ints(r->scratch, prim, name);
    for (size_t i = 0; i < faces.count; i++) {
        if ((size_t)faces.items[i] < r->counts.count) {
            marks[faces.items[i]] = value;
        }
    }
}

static void triangulate_faces(reader *r) {
    uint32_t *is_hole = HW_ALLOC_ZERO(r->scratch, uint32_t, r->counts.count);
    mark_faces(r, r->prim, "holeIndices", is_hole, true);
    size_t capacity = 0, count = 0;
    for (size_t i = 0; i < r->counts.count; i++) {
        capacity += r->counts.items[i] < 3 || is_hole[i] ? 0 : (size_t)r->counts.items[i] - 2;
    }
    HW_CHECK_LIMIT(r->task, max_triangles, capacity, "triangles");
    hw_triangle *triangles = HW_ALLOC(r->out, hw_triangle, capacity);
    r->corners = HW_ALLOC(r->scratch, hw_triangle, capacity);
    r->faces = HW_ALLOC(r->scratch, uint32_t, capacity);
    bool left_handed =
        hw_equal(hw_usd_get_string(r->scratch, r->prim, "orientation", ""), "leftHanded");
    const uint32_t *indices = (const uint32_t *)r->indices.items;
    for (uint32_t face = 0, first = 0; face < r->counts.count; first += r->counts.items[face++]) {
        size_t size = (size_t)r->counts.items[face];
        if (size < 3 || is_hole[face]) {
            continue;
        }
        r->corners[count] = (hw_triangle){{0, 1, 2}};
        if (size > 3) {
            hw_triangulate(r->task, r->mesh.vertices, &indices[first], size, &r->corners[count]);
        }
        for (size_t end = count + size - 2; count < end; count++) {
            const uint32_t *v = r->corners[count].v;
            hw_triangle c = {
                {first + v[0], first + v[1 + left_handed], first + v[2 - left_handed]}};
            r->corners[count] = c;
            r->faces[count] = face;
            triangles[count] = (hw_triangle){{indices[c.v[0]], indices[c.v[1]], indices[c.v[2]]}};
        }
    }
    r->mesh.triangles = triangles;
    r->mesh.triangle_count = count;
}

typedef enum interpolation { CONSTANT, UNIFORM, VERTEX, FACE_VARYING } interpolation;

static size_t values_needed(const reader *r, interpolation kind) {
    const size_t counts[] = {1, r->counts.count, r->mesh.vertex_count, r->indices.count};
    return counts[kind];
}

// Where none is declared, exporters mean the one that fits the number of values.
static interpolation read_interpolation(const reader *r, const char *name, size_t count) {
    const char *word =
        hw_usd_string_of(hw_usd_metadata(r->scratch, r->prim, name, "interpolation"));
    if (word) {
        return hw_equal(word, "constant")      ? CONSTANT
               : hw_equal(word, "uniform")     ? UNIFORM
               : hw_equal(word, "faceVarying") ? FACE_VARYING
                                               : VERTEX;
    }
    return count == values_needed(r, VERTEX)         ? VERTEX
           : count == values_needed(r, FACE_VARYING) ? FACE_VARYING
           : count == values_needed(r, UNIFORM)      ? UNIFORM
                                                     : CONSTANT;
}

static bool indices_in_range(hw_usd_ints indices, size_t count) {
    size_t i = 0;
    while (i < indices.count && (size_t)indices.items[i] < count) {
        i++;
    }
    return i == indices.count;
}

// A primvar over the whole mesh, in scratch memory.
static hw_attribute read_primvar(const reader *r, const char *name, size_t width) {
    hw_usd_floats values = hw_usd_get_floats(r->scratch, r->prim, name, width);
    if (values.count == 0) {
        return (hw_attribute){0};
    }
    hw_usd_ints lookup =
        hw_usd_get_ints(r->scratch, r->prim, hw_format(r->scratch, "%s:indices", name));
    size_t count = lookup.count > 0 ? lookup.count : values.count;
    interpolation kind = read_interpolation(r, name, count);
    if (count < values_needed(r, kind) || !indices_in_range(lookup, values.count)) {
        hw_warn(r->task, "%s: %s has too few values, and is ignored",
                hw_usd_prim_path(r->scratch, r->prim), name);
        return (hw_attribute){0};
    }
    if (lookup.count == 0 && (kind == VERTEX || kind == FACE_VARYING)) {
        return (hw_attribute){values.items, values_needed(r, kind),
                              kind == VERTEX ? NULL : r->corners};
    }
    hw_triangle *indices = HW_ALLOC(r->scratch, hw_triangle, r->mesh.triangle_count);
    for (size_t i = 0; i < r->mesh.triangle_count; i++) {
        for (int k = 0; k < 3; k++) {
            uint32_t element = kind == FACE_VARYING ? r->corners[i].v[k]
                               : kind == VERTEX     ? r->mesh.triangles[i].v[k]
                               : kind == UNIFORM    ? r->faces[i]
                                                    : 0;
            indices[i].v[k] = lookup.count > 0 ? (uint32_t)lookup.items[element] : element;
        }
    }
    return (hw_attribute){values.items, values.count, indices};
}

static const char *find_uv_primvar(const reader *r, const char *wanted) {
    const char *const names[] = {wanted, "st", "st0", "st_0", "uv", "UVMap"};
    for (size_t i = wanted ? 0 : 1; i < HW_COUNT_OF(names); i++) {
        const char *name = hw_format(r->scratch, "primvars:%s", names[i]);
        if (hw_usd_has_property(r->prim, name)) {
            return name;
        }
    }
    hw_usd_properties all = hw_usd_list_properties(r->scratch, r->prim);
    for (size_t i = 0; i < all.count; i++) {
        if (hw_starts_with(all.items[i].type_name, "texCoord2")) {
            return all.items[i].name;
        }
    }
    return "primvars:st";
}

static const float *value_at(const reader *r, hw_attribute attribute, size_t width, size_t corner) {
    const hw_triangle *indices = attribute.indices ? attribute.indices : r->mesh.triangles;
    return &attribute.values[width * indices[corner / 3].v[corner % 3]];
}

// Colour and opacity may each have their own interpolation, so they join at the corners.
static hw_attribute read_colors(const reader *r) {
    hw_attribute color = read_primvar(r, "primvars:displayColor", 3);
    hw_attribute opacity = read_primvar(r, "primvars:displayOpacity", 1);
    if (color.count <= 1 && opacity.count <= 1) {
        return (hw_attribute){0};
    }
    bool by_vertex = !color.indices && (!opacity.indices || opacity.count == 1);
    size_t count = by_vertex ? r->mesh.vertex_count : r->indices.count;
    const hw_triangle *places = by_vertex ? r->mesh.triangles : r->corners;
    float *values = HW_ALLOC_ZERO(r->scratch, float, 4 * count);
    for (size_t corner = 0; corner < 3 * r->mesh.triangle_count; corner++) {
        float *rgba = &values[4 * (size_t)places[corner / 3].v[corner % 3]];
        for (int k = 0; k < 3; k++) {
            rgba[k] = color.values ? value_at(r, color, 3, corner)[k] : 1;
        }
        rgba[3] = opacity.values ? *value_at(r, opacity, 1, corner) : 1;
    }
    return (hw_attribute){values, count, by_vertex ? NULL : places};
}

// Some triangles of the mesh, and room to renumber what they use.
typedef struct selection {
    const uint32_t *triangles; // NULL for all.
    size_t count;
    HW_ARRAY(uint32_t) renumbered; // One more than each item's new index. Zero between uses.
    HW_ARRAY(uint32_t) used;
} selection;

// Copies the items that the selected triangles use, and gives the triangles' new indices.
static void *take_items(const reader *r, selection *s, const void *items, size_t *count,
                        size_t size, const hw_triangle **indices) {
    if (!s->triangles) {
        *indices = *indices ? HW_COPY(r->out, hw_triangle, *indices, s->count) : NULL;
        return hw_copy(r->out, items, *count, size);
    }
    while (s->renumbered.count < *count) {
        HW_PUSH(r->scratch, &s->renumbered, 0);
    }
    const hw_triangle *old = *indices ? *indices : r->mesh.triangles;
    hw_triangle *taken = HW_ALLOC(*indices ? r->out : r->scratch, hw_triangle, s->count);
    s->used.count = 0;
    for (size_t i = 0; i < s->count; i++) {
        for (int k = 0; k < 3; k++) {
            uint32_t item = old[s->triangles[i]].v[k];
            if (s->renumbered.items[item] == 0) {
                HW_PUSH(r->scratch, &s->used, item);
                s->renumbered.items[item] = (uint32_t)s->used.count;
            }
            taken[i].v[k] = s->renumbered.items[item] - 1;
        }
    }
    char *copy = hw_alloc(r->out, s->used.count, size);
    for (size_t i = 0; i < s->used.count; i++) {
        memcpy(copy + i * size, (const char *)items + s->used.items[i] * size, size);
        s->renumbered.items[s->used.items[i]] = 0;
    }
    *count = s->used.count;
    *indices = *indices ? taken : NULL;
    return copy;
}

static hw_attribute take_attribute(const reader *r, selection *s, hw_attribute a, size_t width) {
    if (a.values) {
        float *values = take_items(r, s, a.values, &a.count, width * sizeof(float), &a.indices);
        for (size_t i = 0; i < a.count * width; i++) {
            values[i] = isfinite(values[i]) ? values[i] : 0;
        }
        a.values = values;
    }
    return a;
}

static const hw_mesh *take_mesh(const reader *r, selection *s) {
    hw_mesh mesh = r->mesh;
    mesh.vertices =
        take_items(r, s, mesh.vertices, &mesh.vertex_count, sizeof(hw_vec3), &mesh.triangles);
    mesh.triangle_count = s->count;
    return HW_COPY(r->out, hw_mesh, &mesh, 1);
}

// Returns the triangles in the order of their parts, where part i ends at ends[i].
static const uint32_t *sort_into_parts(const reader *r, const hw_usd_mesh *mesh, size_t *ends) {
    uint32_t rest = (uint32_t)mesh->part_count - 1;
    uint32_t *part_of = HW_ALLOC(r->scratch, uint32_t, r->counts.count);
    for (size_t i = 0; i < r->counts.count; i++) {
        part_of[i] = rest;
    }
    for (uint32_t i = 0; i < rest; i++) {
        mark_faces(r, mesh->parts[i].prim, "indices", part_of, i);
    }
    for (size_t i = 0; i < r->mesh.triangle_count; i++) {
        ends[part_of[r->faces[i]] + 1]++;
    }
    for (size_t i = 1; i <= rest; i++) {
        ends[i] += ends[i - 1];
    }
    uint32_t *order = HW_ALLOC(r->scratch, uint32_t, r->mesh.triangle_count);
    for (uint32_t i = 0; i < r->mesh.triangle_count; i++) {
        order[ends[part_of[r->faces[i]]]++] = i;
    }
    return order;
}

static void read_parts(const reader *r, hw_usd_mesh *mesh) {
    hw_attributes all = {.normals = read_primvar(r, "primvars:normals", 3)};
    all.normals = all.normals.values ? all.normals : read_primvar(r, "normals", 3);
    all.colors = read_colors(r);
    size_t *ends = HW_ALLOC_ZERO(r->scratch, size_t, mesh->part_count + 1);
    const uint32_t *order = sort_into_parts(r, mesh, ends);
    const char *uv_name = "";
    selection s = {0};
    for (size_t i = 0, begin = 0; i < mesh->part_count; begin = ends[i++]) {
        hw_usd_part *part = &mesh->parts[i];
        s.count = ends[i] - begin;
        s.triangles = s.count < r->mesh.triangle_count ? &order[begin] : NULL;
        if (s.count == 0) {
            continue;
        }
        const char *name = find_uv_primvar(r, part->uv_primvar);
        all.uvs = hw_equal(name, uv_name) ? all.uvs : read_primvar(r, name, 2);
        uv_name = name;
        hw_attributes *own = HW_NEW(r->out, hw_attributes);
        own->normals = take_attribute(r, &s, all.normals, 3);
        own->uvs = take_attribute(r, &s, all.uvs, 2);
        own->colors = part->hides_colors ? own->colors : take_attribute(r, &s, all.colors, 4);
        part->attributes = own;
        part->mesh = s.triangles ? take_mesh(r, &s) : mesh->whole;
    }
}

static void read_mesh(hw_task *task, hw_arena *out, size_t index, void *user) {
    hw_usd_mesh *mesh = ((hw_usd_meshes *)user)->list.items[index];
    if (!mesh->collides && !mesh->drawn) {
        return;
    }
    reader r = {.task = task, .out = out, .scratch = hw_scratch_begin(task), .prim = mesh->prim};
    read_arrays(&r);
    mesh->fault = r.counts.count > 0 ? find_fault(&r) : NULL;
    if (r.counts.count > 0 && !mesh->fault) {
        triangulate_faces(&r);
    }
    if (r.mesh.triangle_count > 0 && hw_longest_side(hw_mesh_bounds(&r.mesh)) > 0) {
        mesh->whole = HW_COPY(out, hw_mesh, &r.mesh, 1);
        if (mesh->drawn) {
            read_parts(&r, mesh);
        }
    }
    hw_scratch_end(r.scratch);
}

void hw_usd_read_meshes(hw_task *task, hw_arena *out, hw_usd_meshes *meshes) {
    hw_parallel_for(task, out, meshes->list.count, read_mesh, meshes);
}
