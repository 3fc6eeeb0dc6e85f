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

static void append_attribute(hw_text *text, const char *keyword, const hw_attribute *attribute,
                             size_t width) {
    for (size_t i = 0; i < attribute->count; i++) {
        char *end = begin_line(text, keyword);
        for (size_t k = 0; k < width; k++) {
            *end++ = ' ';
            end = hw_print_float(end, attribute->values[i * width + k]);
        }
        end_line(text, end);
    }
}

static char *print_index(char *end, size_t earlier, uint32_t index) {
    return hw_print_integer(end, (int64_t)(earlier + index + 1));
}

static void append_face(hw_obj_writer *writer, const hw_mesh *mesh, const hw_attribute *uvs,
                        const hw_attribute *normals, size_t face) {
    char *end = begin_line(&writer->text, "f");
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
    end_line(&writer->text, end);
}

void hw_append_obj(hw_obj_writer *writer, const char *name, const hw_mesh *mesh,
                   const hw_attributes *attributes, const char *material) {
    static const hw_attribute ABSENT;
    const hw_attribute *uvs = attributes && attributes->uvs.values ? &attributes->uvs : &ABSENT;
    const hw_attribute *normals =
        attributes && attributes->normals.values ? &attributes->normals : &ABSENT;
    hw_text *text = &writer->text;
    append_name(text, "o ", name);
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        char *end = begin_line(text, "v");
        for (int axis = 0; axis < 3; axis++) {
            *end++ = ' ';
            end = hw_print_real(end, hw_component(mesh->vertices[i], axis));
        }
        end_line(text, end);
    }
    append_attribute(text, "vt", uvs, 2);
    append_attribute(text, "vn", normals, 3);
    if (material) {
        append_name(text, "usemtl ", material);
    }
    for (size_t face = 0; face < mesh->triangle_count; face++) {
        append_face(writer, mesh, uvs, normals, face);
    }
    writer->vertex_count += mesh->vertex_count;
    writer->uv_count += uvs->count;
    writer->normal_count += normals->count;
}

typedef struct scene_writer {
    hw_obj_writer obj;
    hw_string_map names; // Readers merge objects that have the same name.
} scene_writer;

static void append_placed(scene_writer *writer, const char *name, const hw_mesh *meshes,
                          size_t count, hw_affine to_world) {
    hw_arena *arena = writer->obj.text.arena;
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
        hw_mesh mesh = hw_tessellate(writer->obj.text.arena, geom->type, geom->size).mesh;
        append_placed(writer, geom->name, &mesh, 1, hw_geom_to_world(link, geom));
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
        boundary = hw_mesh_compact(writer->obj.text.arena, &boundary);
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
    scene_writer writer = {.obj.text.arena = scratch};
    for (size_t i = 0; i < scene->entity_count; i++) {
        append_entity(&writer, &scene->entities[i]);
    }
    if (writer.obj.vertex_count == 0) {
        hw_fail(task, HW_ERROR_INPUT, "%s: OBJ holds collision geometry, and the scene has none",
                path);
    }
    hw_outputs_add(outputs, path, writer.obj.text.items, writer.obj.text.count);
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
        hw_obj_writer writer = {.text.arena = scratch};
        for (size_t i = 0; i < count; i++) {
            hw_check_mesh(task, &meshes[i]);
            hw_append_obj(&writer, hw_format(scratch, "mesh_%zu", i), &meshes[i], NULL, NULL);
        }
        hw_check_cancel(task);
        hw_write_file(task, path, writer.text.items, writer.text.count);
        hw_record_time(task, "export", start);
    }
    return hw_call_end(task);
}
