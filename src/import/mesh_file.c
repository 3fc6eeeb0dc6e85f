#include "import/mesh_file.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "geometry/mesh.h"
#include "import/readers.h"

typedef struct format {
    const char *extension;
    void (*read)(hw_mesh_reader *reader);
} format;

static const format FORMATS[] = {
    {".obj", hw_read_obj},         {".stl", hw_read_stl},         {".glb", hw_read_gltf},
    {".gltf", hw_read_gltf},       {".dae", hw_read_with_assimp}, {".ply", hw_read_with_assimp},
    {".fbx", hw_read_with_assimp},
};

static const format *find_format(const char *path) {
    for (size_t i = 0; i < HW_COUNT_OF(FORMATS); i++) {
        if (hw_has_extension(path, FORMATS[i].extension)) {
            return &FORMATS[i];
        }
    }
    return NULL;
}

bool hw_is_mesh_file(const char *path) {
    return find_format(path) != NULL;
}

static bool is_identity(hw_affine transform) {
    bool same = hw_vec3_equal(transform.translation, hw_v3(0, 0, 0));
    for (int row = 0; row < 3; row++) {
        same = same && hw_vec3_equal(hw_mat3_row(transform.linear, row), hw_unit_axis(row));
    }
    return same;
}

static void read_parts(hw_mesh_reader *reader) {
    const format *found = find_format(reader->path);
    if (!found) {
        hw_fail(reader->task, HW_ERROR_UNSUPPORTED,
                "it is not a mesh file: those end in .obj, .stl, .glb, .gltf, .dae, .ply or .fbx");
    }
    struct stat status;
    if (stat(reader->path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0) {
        hw_fail(reader->task, HW_ERROR_INPUT, "the file is empty");
    }
    found->read(reader);
    if (reader->parts.count == 0) {
        hw_fail(reader->task, HW_ERROR_INPUT,
                "it has no triangles; points and lines make no surface");
    }
}

hw_mesh_file hw_read_mesh_file(hw_task *task, hw_arena *out, const char *path) {
    const char *subject = hw_set_subject(task, path);
    hw_mesh_reader reader = {task, out, path, .appearance = true};
    read_parts(&reader);
    const char *stem = hw_path_stem(out, path);
    stem = hw_valid_utf8(out, stem, strlen(stem));
    for (hw_mesh_part *part = reader.parts.items; part < reader.parts.items + reader.parts.count;
         part++) {
        part->name = part->name && *part->name ? part->name : stem;
    }
    hw_set_subject(task, subject);
    return (hw_mesh_file){reader.parts.items,
                          reader.parts.count,
                          reader.up,
                          {reader.companions.items, reader.companions.count}};
}

hw_mesh hw_merge_mesh_parts(hw_arena *out, const hw_mesh_part *parts, size_t count,
                            hw_affine placement) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh *meshes = HW_ALLOC(scratch, hw_mesh, count);
    size_t triangle_count = 0;
    for (size_t i = 0; i < count; i++) {
        meshes[i] = *parts[i].mesh;
        triangle_count += meshes[i].triangle_count;
    }
    HW_CHECK_LIMIT(task, max_triangles, triangle_count, "triangles");
    hw_mesh merged = hw_mesh_concatenate(out, meshes, count);
    hw_scratch_end(scratch);

    // Placing the copy saves holding the mesh three times.
    hw_vec3 *vertex = (hw_vec3 *)merged.vertices;
    hw_triangle *triangle = (hw_triangle *)merged.triangles;
    for (const hw_mesh_part *part = parts; part < parts + count; part++) {
        hw_affine transform = hw_affine_mul(placement, part->transform);
        for (size_t v = 0; v < part->mesh->vertex_count; v++, vertex++) {
            *vertex = hw_affine_apply(transform, *vertex);
        }
        size_t mirrored =
            hw_mat3_determinant(transform.linear) < 0 ? part->mesh->triangle_count : 0;
        for (size_t t = 0; t < mirrored; t++) {
            triangle[t] = (hw_triangle){{triangle[t].v[0], triangle[t].v[2], triangle[t].v[1]}};
        }
        triangle += part->mesh->triangle_count;
    }
    return merged;
}

hw_mesh hw_read_mesh(hw_task *task, hw_arena *out, const char *path) {
    const char *subject = hw_set_subject(task, path);
    hw_mesh_reader reader = {task, hw_child_arena(out), path};
    read_parts(&reader);
    hw_mesh mesh = *reader.parts.items->mesh;
    if (reader.parts.count > 1 || !is_identity(reader.parts.items->transform)) {
        mesh =
            hw_merge_mesh_parts(out, reader.parts.items, reader.parts.count, hw_identity_affine());
        hw_scratch_end(reader.out);
    }
    hw_check_mesh(task, &mesh);
    hw_set_subject(task, subject);
    return mesh;
}

hw_quat hw_up_rotation(hw_file_up up) {
    const double half = sqrt(0.5);
    // COLLADA's X-up has -Y to the right and Z towards the viewer.
    return up == HW_FILE_UP_X   ? (hw_quat){0.5, 0.5, -0.5, 0.5}
           : up == HW_FILE_UP_Y ? (hw_quat){half, half, 0, 0}
                                : hw_identity_quat();
}

static hw_attributes *transform_attributes(hw_arena *out, const hw_attributes *attributes,
                                           hw_mat3 linear) {
    hw_attributes *moved = HW_COPY(out, hw_attributes, attributes, 1);
    hw_mat3 for_normals = hw_mat3_transpose(hw_mat3_inverse(linear));
    float *normals = HW_ALLOC(out, float, 3 * moved->normals.count);
    for (size_t i = 0; i < 3 * moved->normals.count; i += 3) {
        const float *from = moved->normals.values + i;
        hw_vec3 to = hw_normalize(hw_mat3_apply(for_normals, hw_v3(from[0], from[1], from[2])));
        for (int axis = 0; axis < 3; axis++) {
            normals[i + axis] = hw_vec3_finite(to) ? (float)hw_component(to, axis) : from[axis];
        }
    }
    moved->normals.values = moved->normals.values ? normals : NULL;
    return moved;
}

hw_geom hw_part_geom(hw_arena *out, const hw_mesh_part *part, hw_affine placement) {
    hw_geom geom = hw_default_geom(part->name, HW_GEOM_MESH);
    geom.mesh = part->mesh;
    geom.attributes = part->attributes;
    geom.material = part->material;
    hw_affine transform = hw_affine_mul(placement, part->transform);
    if (!hw_affine_split(transform, &geom.pose, &geom.scale)) {
        // A mirror stays in the scale, so that the attributes' triangles keep their order.
        geom.pose = (hw_pose){transform.translation, hw_identity_quat()};
        geom.scale = hw_v3(hw_mat3_determinant(transform.linear) < 0 ? -1 : 1, 1, 1);
        hw_affine baked = {hw_mat3_mul(hw_mat3_diagonal(geom.scale), transform.linear), {0, 0, 0}};
        hw_mesh mesh = hw_mesh_transform(out, part->mesh, baked);
        geom.mesh = HW_COPY(out, hw_mesh, &mesh, 1);
        if (part->attributes) {
            geom.attributes = transform_attributes(out, part->attributes, baked.linear);
        }
    }
    return geom;
}
