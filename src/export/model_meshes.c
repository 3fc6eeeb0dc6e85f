// The mesh files of model_files.h. Binary ones are little-endian, as our processors are.
#include "export/model_files.h"
#include "export/obj.h"
#include "geometry/mesh.h"
#include "material/material.h"

enum {
    STL_HEADER_SIZE = 80,
    STL_FACE_SIZE = 50,
    MSH_MIN_VERTICES = 4,
    // Copies of a vertex that are compared before another is made, so that the apex of a fan of
    // flat faces does not take quadratic time.
    MAX_COPIES_SEARCHED = 12,
};

static const uint32_t NO_COPY = UINT32_MAX;

static void store_floats(float *floats, hw_vec3 v) {
    floats[0] = (float)v.x;
    floats[1] = (float)v.y;
    floats[2] = (float)v.z;
}

static void print_stl_face(hw_text *text, size_t face, const void *mesh) {
    float record[13] = {0}; // The last two bytes of a face are zero.
    store_floats(record, hw_normalize(hw_face_normal(mesh, face)));
    for (int corner = 0; corner < 3; corner++) {
        store_floats(record + 3 + 3 * corner, hw_corner(mesh, face, corner));
    }
    hw_append_bytes(text, record, STL_FACE_SIZE);
}

static void append_stl(hw_stream *file, const hw_mesh *mesh) {
    static const char HEADER[STL_HEADER_SIZE] = "Hullwright";
    uint32_t count = (uint32_t)mesh->triangle_count;
    hw_stream_bytes(file, HEADER, sizeof HEADER);
    hw_stream_bytes(file, &count, sizeof count);
    hw_stream_items(file, count, STL_FACE_SIZE, print_stl_face, mesh);
}

// MSH has one normal and one UV for each vertex, so a vertex on a seam is copied.
typedef struct msh_vertex {
    float position[3], normal[3], uv[2];
    uint32_t previous_copy;
} msh_vertex;

static msh_vertex corner_vertex(const hw_mesh *mesh, const hw_attributes *attributes,
                                size_t triangle, int corner) {
    msh_vertex vertex = {0};
    store_floats(vertex.position, hw_corner(mesh, triangle, corner));
    if (attributes->normals.values) {
        size_t index = hw_attribute_index(&attributes->normals, mesh, triangle, corner);
        memcpy(vertex.normal, attributes->normals.values + 3 * index, sizeof vertex.normal);
    }
    if (attributes->uvs.values) {
        size_t index = hw_attribute_index(&attributes->uvs, mesh, triangle, corner);
        vertex.uv[0] = attributes->uvs.values[2 * index];
        vertex.uv[1] = 1 - attributes->uvs.values[2 * index + 1]; // MuJoCo's v runs down.
    }
    return vertex;
}

static uint32_t find_copy(const msh_vertex *vertices, uint32_t copy, const msh_vertex *wanted) {
    for (int searched = 0; copy != NO_COPY && searched < MAX_COPIES_SEARCHED; searched++) {
        if (memcmp(&vertices[copy], wanted, offsetof(msh_vertex, previous_copy)) == 0) {
            return copy;
        }
        copy = vertices[copy].previous_copy;
    }
    return NO_COPY;
}

static void print_msh_position(hw_text *text, size_t index, const void *vertices) {
    float position[3];
    store_floats(position, ((const hw_vec3 *)vertices)[index]);
    hw_append_bytes(text, position, sizeof position);
}

// Without normals or UVs there are no seams.
static void append_bare_msh(hw_stream *file, const hw_mesh *mesh) {
    uint32_t header[] = {(uint32_t)mesh->vertex_count, 0, 0, (uint32_t)mesh->triangle_count};
    hw_stream_bytes(file, header, sizeof header);
    hw_stream_items(file, mesh->vertex_count, sizeof(float[3]), print_msh_position, mesh->vertices);
    hw_stream_bytes(file, mesh->triangles, mesh->triangle_count * sizeof *mesh->triangles);
}

static void append_msh(hw_stream *file, const hw_mesh *mesh, const hw_attributes *attributes) {
    // A small part of a large mesh may list all the vertices, and takes the way that drops some.
    if (!attributes->normals.values && !attributes->uvs.values &&
        mesh->vertex_count >= MSH_MIN_VERTICES && mesh->vertex_count <= mesh->triangle_count) {
        append_bare_msh(file, mesh);
        return;
    }
    hw_arena *arena = file->text.arena;
    HW_ARRAY(msh_vertex) vertices = {0};
    HW_RESERVE(arena, &vertices, mesh->vertex_count);
    uint32_t *latest = HW_ALLOC(arena, uint32_t, mesh->vertex_count);
    memset(latest, 0xff, mesh->vertex_count * sizeof *latest);
    hw_triangle *faces = HW_ALLOC(arena, hw_triangle, mesh->triangle_count);
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            msh_vertex vertex = corner_vertex(mesh, attributes, i, corner);
            uint32_t *copies = &latest[mesh->triangles[i].v[corner]];
            vertex.previous_copy = *copies;
            faces[i].v[corner] = find_copy(vertices.items, *copies, &vertex);
            if (faces[i].v[corner] == NO_COPY) {
                faces[i].v[corner] = *copies = (uint32_t)vertices.count;
                HW_PUSH(arena, &vertices, vertex);
            }
        }
    }
    while (vertices.count < MSH_MIN_VERTICES) {
        HW_PUSH(arena, &vertices, corner_vertex(mesh, attributes, 0, 0));
    }

    uint32_t count = (uint32_t)vertices.count;
    uint32_t header[] = {count, attributes->normals.values ? count : 0,
                         attributes->uvs.values ? count : 0, (uint32_t)mesh->triangle_count};
    hw_stream_bytes(file, header, sizeof header);
    for (size_t i = 0; i < header[0]; i++) {
        hw_stream_bytes(file, vertices.items[i].position, sizeof(float[3]));
    }
    for (size_t i = 0; i < header[1]; i++) {
        hw_stream_bytes(file, vertices.items[i].normal, sizeof(float[3]));
    }
    for (size_t i = 0; i < header[2]; i++) {
        hw_stream_bytes(file, vertices.items[i].uv, sizeof(float[2]));
    }
    hw_stream_bytes(file, faces, mesh->triangle_count * sizeof *faces);
}

static const hw_triangle *reversed(hw_arena *out, const hw_triangle *triangles, size_t count) {
    if (!triangles) {
        return NULL;
    }
    hw_triangle *result = HW_ALLOC(out, hw_triangle, count);
    for (size_t i = 0; i < count; i++) {
        result[i] = (hw_triangle){{triangles[i].v[0], triangles[i].v[2], triangles[i].v[1]}};
    }
    return result;
}

static void mirror(hw_arena *out, hw_mesh *mesh, hw_attributes *attributes, hw_vec3 signs) {
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, mesh->vertex_count);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        vertices[i] = hw_mul(mesh->vertices[i], signs);
    }
    mesh->vertices = vertices;
    hw_attribute *normals = &attributes->normals;
    if (normals->values) {
        float *values = HW_ALLOC(out, float, 3 * normals->count);
        for (size_t i = 0; i < 3 * normals->count; i++) {
            values[i] = normals->values[i] * (float)hw_component(signs, (int)(i % 3));
        }
        normals->values = values;
    }
    if (signs.x * signs.y * signs.z < 0) {
        mesh->triangles = reversed(out, mesh->triangles, mesh->triangle_count);
        normals->indices = reversed(out, normals->indices, mesh->triangle_count);
        attributes->uvs.indices = reversed(out, attributes->uvs.indices, mesh->triangle_count);
    }
}

static void move_uvs(hw_arena *out, hw_attribute *uvs, hw_uv_transform transform) {
    float *values = HW_ALLOC(out, float, 2 * uvs->count);
    for (size_t i = 0; i < 2 * uvs->count; i++) {
        const double *row = transform.m[i % 2];
        const float *uv = uvs->values + i / 2 * 2;
        values[i] = (float)(row[0] * uv[0] + row[1] * uv[1] + row[2]);
    }
    uvs->values = values;
}

// Returns the name of the file, whose one material is called "look".
static const char *add_mtl(hw_model_files *files, const char *name, const hw_plain_look *look) {
    hw_text text = {.arena = files->arena};
    hw_append_format(&text, "newmtl look\nKd %g %g %g\nd %g\n", look->rgba[0], look->rgba[1],
                     look->rgba[2], look->rgba[3]);
    if (look->image) {
        hw_append_format(&text, "map_Kd %s\n", hw_path_name(look->image));
    }
    const char *path = hw_new_asset_path(files, hw_format(files->arena, "%s_look", name), ".mtl");
    hw_add_asset(files, path, (hw_bytes){text.items, text.count});
    return hw_path_name(path);
}

// All that decides a file's bytes. It has no padding, and so can be a key.
typedef struct mesh_recipe {
    const hw_mesh *mesh;
    const hw_attributes *attributes;
    hw_vec3 signs;
    hw_plain_look look;
    int32_t encoding, with_material;
} mesh_recipe;

static const char *add_mesh(hw_model_files *files, const char *name, const mesh_recipe *recipe) {
    static const char *const EXTENSIONS[] = {".stl", ".msh", ".obj"};
    hw_arena *scratch = hw_scratch_begin(files->task);
    hw_mesh mesh = *recipe->mesh;
    hw_attributes attributes = recipe->attributes ? *recipe->attributes : (hw_attributes){0};
    if (hw_min_component(recipe->signs) < 0) {
        mirror(scratch, &mesh, &attributes, recipe->signs);
    }
    if (attributes.uvs.values &&
        !hw_uv_transform_equal(recipe->look.uv_transform, hw_identity_uv_transform())) {
        move_uvs(scratch, &attributes.uvs, recipe->look.uv_transform);
    }
    const char *path = hw_new_asset_path(files, name, EXTENSIONS[recipe->encoding]);
    hw_stream file = hw_asset_stream(files, scratch, path);
    if (recipe->encoding == HW_ENCODE_STL) {
        append_stl(&file, &mesh);
    } else if (recipe->encoding == HW_ENCODE_MSH) {
        append_msh(&file, &mesh, &attributes);
    } else {
        if (recipe->with_material) {
            hw_append_format(&file.text, "mtllib %s\n", add_mtl(files, name, &recipe->look));
        }
        hw_append_obj(&(hw_obj_writer){&file}, hw_short_name(name), &mesh, &attributes,
                      recipe->with_material ? "look" : NULL);
    }
    hw_flush(&file);
    hw_scratch_end(scratch);
    return path;
}

const char *hw_mesh_asset(hw_model_files *files, const char *name, hw_pieces pieces, size_t index,
                          hw_mesh_encoding encoding, const hw_plain_look *look,
                          bool with_material) {
    hw_vec3 scale = pieces.scale;
    mesh_recipe recipe = {&pieces.meshes[index],
                          encoding == HW_ENCODE_STL ? NULL : pieces.attributes,
                          {copysign(1, scale.x), copysign(1, scale.y), copysign(1, scale.z)},
                          {.uv_transform = look ? look->uv_transform : hw_identity_uv_transform()},
                          encoding,
                          with_material};
    if (look && with_material) {
        recipe.look = *look;
    }
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(files->arena, &files->meshes, &recipe, sizeof recipe, &added);
    if (added) {
        slot->pointer = (void *)add_mesh(files, name, &recipe);
    }
    return slot->pointer;
}
