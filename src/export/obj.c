#include "export/obj.h"

#include "base/number.h"
#include "export/export.h"
#include "geometry/mesh.h"
#include "scene/primitive.h"

// Room for a keyword and three corners of three indices each.
enum { LINE_SIZE = 10 * (HW_NUMBER_SIZE + 1) };

static char *begin_line(hw_text *text, const char *keyword) {
    HW_RESERVE(text->arena, text, text->count + LINE_SIZE);
    return stpcpy(text->items + text->count, keyword);
}

static void end_line(hw_text *text, char *end) {
    *end++ = '\n';
    text->count = (size_t)(end - text->items);
}

// OBJ has no escapes, so what would end, split or continue the line is replaced.
static void append_name(hw_text *text, const char *keyword, const char *name) {
    hw_append(text, keyword);
    for (; *name; name++) {
        hw_append_char(text, (unsigned char)*name <= ' ' || strchr("#\\", *name) ? '_' : *name);
    }
    hw_append_char(text, '\n');
}

// What the lines of one object are printed from.
typedef struct object {
    const hw_obj_writer *writer;
    const hw_mesh *mesh;
    hw_attribute uvs, normals;
} object;

static void print_vertex(hw_text *text, size_t index, const void *user) {
    const object *from = user;
    char *end = begin_line(text, "v");
    for (int axis = 0; axis < 3; axis++) {
        *end++ = ' ';
        end = hw_print_real(end, hw_component(from->mesh->vertices[index], axis));
    }
    end_line(text, end);
}

static void print_floats(hw_text *text, const char *keyword, const float *values, size_t count) {
    char *end = begin_line(text, keyword);
    for (size_t i = 0; i < count; i++) {
        *end++ = ' ';
        end = hw_print_float(end, values[i]);
    }
    end_line(text, end);
}

static void print_uv(hw_text *text, size_t index, const void *user) {
    print_floats(text, "vt", ((const object *)user)->uvs.values + 2 * index, 2);
}

static void print_normal(hw_text *text, size_t index, const void *user) {
    print_floats(text, "vn", ((const object *)user)->normals.values + 3 * index, 3);
}

static char *print_index(char *end, size_t earlier, uint32_t index) {
    return hw_print_integer(end, (int64_t)(earlier + index + 1));
}

static void print_face(hw_text *text, size_t face, const void *user) {
    const object *from = user;
    const hw_obj_writer *writer = from->writer;
    const hw_mesh *mesh = from->mesh;
    const hw_attribute *uvs = &from->uvs, *normals = &from->normals;
    char *end = begin_line(text, "f");
    for (int corner = 0; corner < 3; corner++) {
        *end++ = ' ';
        end = print_index(end, writer->vertex_count, mesh->triangles[face].v[corner]);
        if (uvs->count || normals->count) {
            *end++ = '/';
        }
        if (uvs->count) {
            end = print_index(end, writer->uv_count, hw_attribute_index(uvs, mesh, face, corner));
        }
        if (normals->count) {
            *end++ = '/';
            end = print_index(end, writer->normal_count,
                              hw_attribute_index(normals, mesh, face, corner));
        }
    }
    end_line(text, end);
}

void hw_append_obj(hw_obj_writer *writer, const char *name, const hw_mesh *mesh,
                   const hw_attributes *attributes, const char *material) {
    object from = {writer, mesh};
    if (attributes && attributes->uvs.values) {
        from.uvs = attributes->uvs;
    }
    if (attributes && attributes->normals.values) {
        from.normals = attributes->normals;
    }
    hw_stream *file = writer->file;
    append_name(&file->text, "o ", name);
    hw_stream_items(file, mesh->vertex_count, LINE_SIZE, print_vertex, &from);
    hw_stream_items(file, from.uvs.count, LINE_SIZE, print_uv, &from);
    hw_stream_items(file, from.normals.count, LINE_SIZE, print_normal, &from);
    if (material) {
        append_name(&file->text, "usemtl ", material);
    }
    hw_stream_items(file, mesh->triangle_count, LINE_SIZE, print_face, &from);
    writer->vertex_count += mesh->vertex_count;
    writer->uv_count += from.uvs.count;
    writer->normal_count += from.normals.count;
}

typedef struct scene_writer {
    hw_arena *arena;
    hw_obj_writer obj;
    hw_string_map names; // Readers merge objects that have the same name.
} scene_writer;

static void append_placed(scene_writer *writer, const char *name, const hw_mesh *meshes,
                          size_t count, hw_affine to_world) {
    hw_arena *arena = writer->arena;
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(arena));
    for (size_t i = 0; i < count; i++) {
        hw_mesh placed = hw_mesh_transform(scratch, &meshes[i], to_world);
        const char *numbered = hw_format(scratch, "%s_%zu", hw_safe_file_name(scratch, name), i);
        hw_append_obj(&writer->obj, hw_unique_name(arena, &writer->names, numbered), &placed, NULL,
                      NULL);
    }
    hw_check_cancel(hw_arena_task(arena));
    hw_scratch_end(scratch);
}

static void append_geom(scene_writer *writer, const hw_link *link, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    if (geom->type != HW_GEOM_MESH) {
        hw_arena *scratch = hw_scratch_begin(hw_arena_task(writer->arena));
        hw_mesh mesh = hw_tessellate(scratch, geom->type, geom->size).mesh;
        append_placed(writer, geom->name, &mesh, 1, hw_geom_to_world(link, geom));
        hw_scratch_end(scratch);
    } else if (!collider) {
        append_placed(writer, geom->name, geom->mesh, 1, hw_geom_to_world(link, geom));
    } else {
        bool is_surface = collider->route == HW_ROUTE_SURFACE;
        hw_pose pose = hw_pose_mul(link->world, geom->pose);
        append_placed(writer, geom->name, is_surface ? &collider->surface : collider->hulls,
                      is_surface ? 1 : collider->hull_count,
                      hw_affine_from_pose(pose, geom->collider_scale));
    }
}

static void append_entity(scene_writer *writer, const hw_entity *entity) {
    const hw_tets *tets = entity->body.tets;
    if (tets) {
        hw_mesh boundary = {tets->vertices, tets->vertex_count, tets->boundary,
                            tets->boundary_count};
        boundary = hw_mesh_compact(writer->arena, &boundary);
        append_placed(writer, entity->name, &boundary, 1,
                      hw_affine_from_pose(entity->links[0].world, hw_v3(1, 1, 1)));
        return;
    }
    for (const hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        for (size_t i = 0; i < link->collision_geom_count; i++) {
            append_geom(writer, link, &link->collision_geoms[i]);
        }
    }
}

void hw_export_obj(hw_task *task, const hw_scene *scene, const char *path,
                   const hw_options *options, hw_outputs *outputs) {
    (void)options;
    hw_arena *scratch = hw_scratch_begin(task);
    scene_writer writer = {scratch, {&(hw_stream){{scratch}, outputs, path}}};
    for (size_t i = 0; i < scene->entity_count; i++) {
        append_entity(&writer, &scene->entities[i]);
    }
    if (writer.obj.vertex_count == 0) {
        hw_fail(task, HW_ERROR_INPUT, "%s: OBJ holds collision geometry, and the scene has none",
                path);
    }
    hw_flush(writer.obj.file);
    hw_scratch_end(scratch);
}

hw_status hw_write_obj(hw_context *context, const hw_mesh *meshes, size_t count, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!meshes || count == 0 || !path) {
            hw_fail(task, HW_ERROR_ARGUMENT, "there is no mesh to write, or the path is NULL");
        }
        double start = hw_now();
        hw_arena *scratch = hw_scratch_begin(task);
        hw_stream file = {{scratch}, hw_outputs_begin(scratch), path};
        hw_obj_writer writer = {&file};
        for (size_t i = 0; i < count; i++) {
            hw_check_mesh(task, &meshes[i]);
            hw_append_obj(&writer, hw_format(scratch, "mesh_%zu", i), &meshes[i], NULL, NULL);
        }
        hw_flush(&file);
        hw_outputs_commit(file.outputs);
        hw_record_time(task, "export", start);
    }
    return hw_call_end(task);
}
