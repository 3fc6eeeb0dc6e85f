// DAE, PLY and FBX, which Assimp reads in a helper process. Polygons are triangulated here.
#include "base/helper.h"
#include "base/helper_protocol.h"
#include "geometry/triangulate.h"
#include "import/elements.h"
#include "import/readers.h"
#include "material/image.h"
#include "material/material.h"

typedef struct reply_reader {
    hw_mesh_reader *file;
    hw_arena *scratch;
    hw_reply reply;
    hw_string_map images;
    const hw_material **materials;
    size_t material_count;
} reply_reader;

static hw_bytes take_bytes(reply_reader *reader) {
    hw_bytes bytes;
    bytes.data = hw_reply_array(&reader->reply, 1, &bytes.size);
    return bytes;
}

static const char *take_name(reply_reader *reader) {
    hw_bytes name = take_bytes(reader);
    return hw_valid_utf8(reader->file->out, name.data, name.size);
}

static const hw_image *take_image(reply_reader *reader) {
    hw_arena *out = reader->file->out;
    const char *name = take_name(reader);
    hw_bytes embedded = take_bytes(reader);
    if (!*name || !reader->file->appearance) {
        return NULL;
    }
    bool added;
    hw_map_value *entry =
        hw_string_map_insert(reader->scratch, &reader->images, name, strlen(name), &added);
    if (added) {
        const char *folder = hw_path_folder(reader->scratch, reader->file->path);
        entry->pointer = (void *)(embedded.size ? hw_image_from_bytes(out, name, embedded)
                                                : hw_locate_image(out, folder, name));
    }
    return entry->pointer;
}

static hw_vec3 linear_color(const float rgb[3]) {
    return hw_color_to_linear(
        hw_v3(hw_clamp(rgb[0], 0, 1), hw_clamp(rgb[1], 0, 1), hw_clamp(rgb[2], 0, 1)));
}

static const hw_material *take_material(reply_reader *reader) {
    hw_arena *out = reader->file->out;
    const hw_assimp_material *values = hw_reply_item(&reader->reply, sizeof *values);
    hw_material material = hw_default_material();
    const char *name = take_name(reader);
    material.name = *name ? name : material.name;
    material.diffuse_color.value = linear_color(values->diffuse);
    material.diffuse_color.texture = hw_new_texture(out, take_image(reader), HW_CHANNEL_RGB, true);
    material.emissive_color.value = linear_color(values->emissive);
    material.emissive_color.texture = hw_new_texture(out, take_image(reader), HW_CHANNEL_RGB, true);
    material.normal = hw_new_normal_texture(out, take_image(reader), 1);
    // Writers disagree on which way COLLADA's transparency runs, and none means "invisible".
    material.opacity.value = values->opacity > 0 ? hw_min(values->opacity, 1) : 1;
    if (values->shininess > 0) {
        material.roughness.value = hw_roughness_from_shininess(values->shininess);
    }
    return values->authored ? HW_COPY(out, hw_material, &material, 1) : NULL;
}

static hw_elements take_floats(reply_reader *reader, size_t width, size_t vertex_count) {
    size_t count;
    const void *values = hw_reply_array(&reader->reply, width * sizeof(float), &count);
    if (count > 0 && count < vertex_count) {
        hw_reject_reply(&reader->reply);
    }
    return hw_float_elements(count ? values : NULL, count, width);
}

typedef struct polygons {
    const uint32_t *sizes, *indices;
    size_t count, index_count;
} polygons;

static size_t count_triangles(const reply_reader *reader, polygons faces, size_t vertex_count) {
    size_t triangle_count = 0, index_count = 0;
    bool valid = true;
    for (size_t f = 0; f < faces.count; f++) {
        triangle_count += hw_max_size(faces.sizes[f], 2) - 2;
        index_count += faces.sizes[f];
        valid &= faces.sizes[f] > 0;
    }
    for (size_t i = 0; i < faces.index_count; i++) {
        valid &= faces.indices[i] < vertex_count;
    }
    if (!valid || index_count != faces.index_count) {
        hw_reject_reply(&reader->reply);
    }
    HW_CHECK_LIMIT(reader->file->task, max_triangles, triangle_count, "triangles");
    return triangle_count;
}

static void triangulate_all(hw_task *task, polygons faces, const hw_vec3 *points,
                            hw_triangle *next) {
    for (size_t f = 0; f < faces.count; faces.indices += faces.sizes[f++]) {
        if (faces.sizes[f] < 3) {
            continue;
        }
        hw_triangulate(task, points, faces.indices, faces.sizes[f], next);
        for (const hw_triangle *end = next + faces.sizes[f] - 2; next < end; next++) {
            *next = (hw_triangle){
                {faces.indices[next->v[0]], faces.indices[next->v[1]], faces.indices[next->v[2]]}};
        }
    }
}

static hw_attribute gather_attribute(const hw_mesh_reader *file, hw_elements values,
                                     hw_selection used, size_t width) {
    return values.data && file->appearance
               ? (hw_attribute){hw_gather_floats(file->out, values, used, width), used.count}
               : (hw_attribute){0};
}

static hw_mesh_part take_mesh(reply_reader *reader) {
    hw_mesh_reader *file = reader->file;
    hw_arena *scratch = hw_child_arena(reader->scratch);
    uint32_t material = *(const uint32_t *)hw_reply_item(&reader->reply, sizeof material);
    polygons faces;
    faces.sizes = hw_reply_array(&reader->reply, sizeof(uint32_t), &faces.count);
    faces.indices = hw_reply_array(&reader->reply, sizeof(uint32_t), &faces.index_count);
    hw_elements positions = take_floats(reader, 3, 0);

    size_t triangle_count = count_triangles(reader, faces, positions.count);
    hw_triangle *triangles = HW_ALLOC(file->out, hw_triangle, triangle_count);
    triangulate_all(file->task, faces,
                    hw_gather_positions(scratch, positions, hw_select_all(positions)), triangles);
    hw_selection used = hw_select_vertices(scratch, triangles, triangle_count, positions.count);
    hw_mesh mesh = {hw_gather_positions(file->out, positions, used), used.count, triangles,
                    triangle_count};

    hw_attributes found;
    found.normals = gather_attribute(file, take_floats(reader, 3, positions.count), used, 3);
    found.uvs = gather_attribute(file, take_floats(reader, 3, positions.count), used, 2);
    found.colors = gather_attribute(file, take_floats(reader, 4, positions.count), used, 4);
    found.colors = hw_linear_colors((float *)found.colors.values, found.colors.count);
    hw_scratch_end(scratch);
    return (hw_mesh_part){
        .mesh = HW_COPY(file->out, hw_mesh, &mesh, 1),
        .attributes = hw_keep_attributes(file->out, found),
        .material = material < reader->material_count ? reader->materials[material] : NULL};
}

static void take_instance(reply_reader *reader, const hw_mesh_part *meshes, size_t mesh_count) {
    const hw_assimp_instance *instance = hw_reply_item(&reader->reply, sizeof *instance);
    if (instance->mesh >= mesh_count) {
        hw_reject_reply(&reader->reply);
    }
    const double(*m)[4] = instance->transform;
    hw_mesh_part part = meshes[instance->mesh];
    part.name = take_name(reader);
    for (int row = 0; row < 3; row++) {
        memcpy(part.transform.linear.m[row], m[row], sizeof part.transform.linear.m[row]);
    }
    part.transform.translation = hw_v3(m[0][3], m[1][3], m[2][3]);
    hw_add_part(reader->file, part);
}

void hw_read_with_assimp(hw_mesh_reader *reader) {
    hw_arena *scratch = hw_scratch_begin(reader->task);
    size_t file_size = hw_map_file(scratch, reader->path).size;
    hw_text request = {.arena = scratch};
    hw_append_record(&request, reader->path, strlen(reader->path) + 1);
    reply_reader from = {
        reader, scratch,
        hw_run_helper(scratch, "Assimp", "hullwright-assimp", &request, file_size)};
    const hw_assimp_header *header = hw_reply_item(&from.reply, sizeof *header);
    if ((size_t)header->material_count + header->mesh_count > from.reply.rest.size) {
        hw_reject_reply(&from.reply);
    }
    reader->up = (hw_file_up)(HW_FILE_UP_X + header->up_axis);
    from.materials = HW_ALLOC(scratch, const hw_material *, header->material_count);
    for (; from.material_count < header->material_count; from.material_count++) {
        from.materials[from.material_count] = take_material(&from);
    }
    hw_mesh_part *meshes = HW_ALLOC(scratch, hw_mesh_part, header->mesh_count);
    for (size_t i = 0; i < header->mesh_count; i++) {
        meshes[i] = take_mesh(&from);
    }
    for (size_t i = 0; i < header->instance_count; i++) {
        take_instance(&from, meshes, header->mesh_count);
    }
    hw_scratch_end(scratch);
}
