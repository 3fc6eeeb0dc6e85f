#include "export/model_files.h"

#include "base/parallel.h"
#include "material/fold.h"
#include "material/image.h"
#include "pipeline/stages.h"

enum { LISTED_SUBJECTS = 8 };

typedef struct hw_compromise {
    const char *what;
    const char *last_subject;
    hw_text subjects;
    size_t count;
} hw_compromise;

hw_model_files *hw_begin_model(hw_arena *arena, const hw_scene *scene, const char *path,
                               hw_outputs *outputs) {
    hw_task *task = hw_arena_task(arena);
    for (size_t i = 0; i < scene->entity_count; i++) {
        if (!scene->entities[i].built) {
            hw_fail(task, HW_ERROR_ARGUMENT, "%s is not built; build the scene before exporting it",
                    scene->entities[i].name);
        }
    }
    const char *stem = hw_path_stem(arena, path);
    const char *safe = hw_safe_file_name(arena, stem);
    if (!hw_equal(safe, stem)) { // "a b" must not share a folder with "a_b".
        safe = hw_format(arena, "%s_%08x", safe, (uint32_t)hw_hash_bytes(stem, strlen(stem)));
    }
    hw_model_files *files = HW_NEW(arena, hw_model_files);
    *files = (hw_model_files){task, arena,        outputs,
                              path, .stem = safe, .model = {{arena}, outputs, path}};
    files->folder = hw_format(arena, "%s_%s_assets", safe, hw_path_extension(path) + 1);
    return files;
}

void hw_end_model(hw_model_files *files) {
    hw_flush(&files->model);
    for (size_t i = 0; i < files->compromises.count; i++) {
        hw_compromise *compromise = &files->compromises.items[i];
        if (compromise->count > LISTED_SUBJECTS) {
            hw_append_format(&compromise->subjects, " and %zu more",
                             compromise->count - LISTED_SUBJECTS);
        }
        hw_warn(files->task, "%s: %s", compromise->what, hw_text_string(&compromise->subjects));
    }
}

void hw_note_compromise(hw_model_files *files, const char *subject, const char *what) {
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(files->arena, &files->compromise_index, what, strlen(what), &added);
    if (added) {
        slot->index = files->compromises.count;
        HW_PUSH(files->arena, &files->compromises,
                (hw_compromise){what, .subjects = {.arena = files->arena}});
    }
    hw_compromise *compromise = &files->compromises.items[slot->index];
    if (!added && hw_equal(subject, compromise->last_subject)) {
        return;
    }
    compromise->last_subject = hw_string_copy(files->arena, subject);
    if (compromise->count++ < LISTED_SUBJECTS) {
        hw_append_format(&compromise->subjects, "%s%s", added ? "" : ", ", subject);
    }
}

void hw_note_lost_damping(hw_model_files *files, const hw_scene *scene) {
    HW_EACH_LINK(entity, link, scene) {
        if (!link->fixed && (link->linear_damping > 0 || link->angular_damping > 0)) {
            hw_note_compromise(
                files, link->name,
                "this format has no linear or angular damping of a body; left it out");
        }
    }
}

const char *hw_new_asset_path(hw_model_files *files, const char *name, const char *extension) {
    // MuJoCo knows a file by its last name alone when models are packed together.
    const char *safe = hw_safe_file_name(files->arena, hw_short_name(name));
    if (!hw_starts_with(safe, files->stem)) {
        safe = hw_format(files->arena, "%s_%s", files->stem, safe);
    }
    return hw_format(files->arena, "%s/%s%s", files->folder,
                     hw_unique_name(files->arena, &files->names, safe), extension);
}

hw_stream hw_asset_stream(const hw_model_files *files, hw_arena *arena, const char *asset_path) {
    const char *path = hw_path_join(arena, hw_path_folder(arena, files->path), asset_path);
    return (hw_stream){{arena}, files->outputs, path};
}

void hw_add_asset(hw_model_files *files, const char *asset_path, hw_bytes bytes) {
    hw_arena *arena = files->arena;
    if (files->packed) {
        bytes.data = HW_COPY(arena, char, bytes.data, bytes.size);
        HW_PUSH(arena, &files->package, (hw_usd_package_file){asset_path, bytes});
    } else {
        hw_outputs_add(files->outputs, hw_asset_stream(files, arena, asset_path).path, bytes.data,
                       bytes.size);
    }
}

// Images

void hw_add_images(hw_model_files *files, const hw_image *const *images, size_t count,
                   bool allow_jpeg) {
    hw_arena *scratch = hw_scratch_begin(files->task);
    HW_ARRAY(const hw_image *) distinct = {0};
    for (size_t i = 0; i < count; i++) {
        bool added;
        hw_map_insert(files->arena, &files->images, (uintptr_t)images[i], &added);
        if (added) {
            HW_PUSH(scratch, &distinct, images[i]);
        }
    }
    const hw_image_file *made = hw_image_files(scratch, distinct.items, distinct.count, allow_jpeg);
    for (size_t i = 0; i < distinct.count; i++) {
        const char *path = hw_image_asset(files, distinct.items[made[i].first]);
        if (!path && made[i].bytes.size > 0) {
            const char *name = hw_path_stem(scratch, distinct.items[i]->name);
            path = hw_new_asset_path(files, name, made[i].extension);
            hw_add_asset(files, path, made[i].bytes);
        }
        hw_map_find(&files->images, (uintptr_t)distinct.items[i])->pointer = (void *)path;
    }
    hw_scratch_end(scratch);
}

const char *hw_image_asset(const hw_model_files *files, const hw_image *image) {
    const hw_map_value *path = hw_map_find(&files->images, (uintptr_t)image);
    return path ? path->pointer : NULL;
}

// Each material is folded once, since folding may make a new image.
static const hw_texture *color_texture(hw_model_files *files, const hw_geom *geom) {
    bool has_uvs = geom->type != HW_GEOM_MESH || (geom->attributes && geom->attributes->uvs.values);
    if (!geom->material || !has_uvs) {
        return NULL;
    }
    bool added;
    hw_map_value *slot =
        hw_map_insert(files->arena, &files->looks, (uintptr_t)geom->material, &added);
    if (added) {
        slot->pointer = (void *)hw_fold_color(files->arena, &geom->material->diffuse_color, NULL);
    }
    return slot->pointer;
}

void hw_add_look_images(hw_model_files *files, const hw_scene *scene, bool allow_jpeg) {
    HW_ARRAY(const hw_image *) images = {0};
    HW_EACH_LINK(entity, link, scene) {
        for (size_t i = 0; i < link->visual_geom_count; i++) {
            const hw_texture *texture = color_texture(files, &link->visual_geoms[i]);
            if (texture) {
                HW_PUSH(files->arena, &images, texture->image);
            }
        }
    }
    hw_add_images(files, images.items, images.count, allow_jpeg);
}

static hw_vec3 mean_color(const hw_attribute *colors) {
    hw_vec3 sum = {0, 0, 0};
    for (const float *at = colors->values; at < colors->values + 4 * colors->count; at += 4) {
        sum = hw_add(sum, hw_v3(at[0], at[1], at[2]));
    }
    return hw_scale(sum, 1 / (double)colors->count);
}

static void note_lost_inputs(hw_model_files *files, const hw_material *material) {
    if (material->normal || material->opacity.texture || material->metallic.texture ||
        material->roughness.texture || material->emissive_color.texture) {
        hw_note_compromise(files, material->name,
                           "this format keeps a material's colour texture, and no other");
    }
}

// Whether some UV falls outside an image that does not repeat.
static bool needs_other_wrap(const hw_texture *texture, const hw_geom *geom) {
    const double margin = 0.01;
    const hw_wrap wraps[] = {texture->wrap_u, texture->wrap_v};
    const hw_attribute *uvs = geom->attributes ? &geom->attributes->uvs : &(hw_attribute){0};
    for (int axis = 0; axis < 2; axis++) {
        const double *row = texture->uv_transform.m[axis];
        for (size_t i = 0; wraps[axis] != HW_WRAP_REPEAT && i < uvs->count; i++) {
            double at = row[0] * uvs->values[2 * i] + row[1] * uvs->values[2 * i + 1] + row[2];
            if (at < -margin || at > 1 + margin) {
                return true;
            }
        }
    }
    return false;
}

hw_plain_look hw_geom_look(hw_model_files *files, const hw_geom *geom) {
    hw_material material = geom->material ? *geom->material : hw_default_material();
    note_lost_inputs(files, &material);
    const hw_texture *texture = color_texture(files, geom);
    const char *image = texture ? hw_image_asset(files, texture->image) : NULL;
    if (image && needs_other_wrap(texture, geom)) {
        hw_note_compromise(files, material.name, "a texture always repeats in this format");
    }
    hw_vec3 color = image ? hw_v3(1, 1, 1) : material.diffuse_color.value;
    if (geom->attributes && geom->attributes->colors.count > 0) {
        hw_vec3 mean = mean_color(&geom->attributes->colors);
        color = geom->material ? hw_mul(color, mean) : mean;
        hw_note_compromise(files, geom->name,
                           "this format has no vertex colours; wrote their mean");
    }
    color = hw_color_to_srgb(color);
    hw_plain_look look = {{color.x, color.y, color.z, material.opacity.value},
                          image,
                          image ? texture->uv_transform : hw_identity_uv_transform()};
    for (int i = 0; i < 4; i++) {
        look.rgba[i] = round(hw_clamp(look.rgba[i], 0, 1) * 1e4) / 1e4;
    }
    return look;
}

// Shapes

enum { DRAWN_ARRAYS = 8 };

// All that a geom's mesh is drawn from. What it lacks is empty.
static void list_arrays(const hw_geom *geom, hw_bytes arrays[DRAWN_ARRAYS]) {
    static const size_t WIDTHS[] = {3, 2, 4};
    const hw_mesh *mesh = geom->mesh;
    size_t corners_size = mesh->triangle_count * sizeof(hw_triangle);
    *arrays++ = (hw_bytes){(const char *)mesh->vertices, mesh->vertex_count * sizeof(hw_vec3)};
    *arrays++ = (hw_bytes){(const char *)mesh->triangles, corners_size};
    hw_attributes given = geom->attributes ? *geom->attributes : (hw_attributes){0};
    const hw_attribute kinds[] = {given.normals, given.uvs, given.colors};
    for (size_t i = 0; i < HW_COUNT_OF(kinds); i++) {
        size_t size = kinds[i].values ? kinds[i].count * WIDTHS[i] * sizeof(float) : 0;
        *arrays++ = (hw_bytes){(const char *)kinds[i].values, size};
        *arrays++ = (hw_bytes){(const char *)kinds[i].indices, kinds[i].indices ? corners_size : 0};
    }
}

// The first geom whose mesh is drawn the same. Robots repeat a leg without instancing it, and users
// add one file many times; a simulator would load every copy.
static const hw_geom *find_alike(hw_model_files *files, const hw_geom *geom) {
    const size_t most_hashed = 1 << 20;
    hw_bytes own[DRAWN_ARRAYS], other[DRAWN_ARRAYS];
    list_arrays(geom, own);
    uint64_t hash = 0;
    for (size_t i = 0; i < DRAWN_ARRAYS; i++) {
        size_t size = hw_min_size(own[i].size, most_hashed);
        hash = hw_hash_integer(hash + own[i].size) ^ hw_hash_bytes(own[i].data, size);
    }
    hw_map_value *first = hw_map_insert(files->arena, &files->drawn_by_hash, hash >> 1, NULL);
    if (!first->pointer) {
        return first->pointer = (void *)geom;
    }
    list_arrays(first->pointer, other);
    for (size_t i = 0; i < DRAWN_ARRAYS; i++) {
        if (own[i].size != other[i].size ||
            (own[i].size > 0 && memcmp(own[i].data, other[i].data, own[i].size) != 0)) {
            return geom;
        }
    }
    return first->pointer;
}

hw_pieces hw_drawn_pieces(hw_model_files *files, const hw_geom *geom) {
    if (geom->type == HW_GEOM_MESH) {
        const void *key[] = {geom->mesh, geom->attributes};
        hw_map_value *known =
            hw_string_map_insert(files->arena, &files->drawn, (const void *)key, sizeof key, NULL);
        known->pointer = known->pointer ? known->pointer : (void *)find_alike(files, geom);
        const hw_geom *first = known->pointer;
        return (hw_pieces){first->mesh, 1, first->attributes, geom->scale};
    }
    double key[] = {geom->type, geom->size.x, geom->size.y, geom->size.z};
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(files->arena, &files->primitives, key, sizeof key, &added);
    if (added) {
        hw_tessellation made = hw_tessellate(files->arena, geom->type, geom->size);
        slot->pointer = HW_COPY(files->arena, hw_tessellation, &made, 1);
    }
    const hw_tessellation *shape = slot->pointer;
    return (hw_pieces){&shape->mesh, 1, &shape->attributes, {1, 1, 1}};
}

hw_geom hw_plane_as_box(const hw_geom *plane, double least_half_width) {
    static const double THICKNESS = 0.01; // For its width.
    hw_geom box = *plane;
    box.type = HW_GEOM_BOX;
    box.size = hw_vec3_max(plane->size, hw_v3(least_half_width, least_half_width, 0));
    box.size.z = THICKNESS * hw_max_component(box.size);
    box.pose.pos = hw_pose_apply(plane->pose, hw_v3(0, 0, -box.size.z));
    return box;
}

static bool is_concave(const hw_geom *geom) {
    return geom->type == HW_GEOM_MESH && geom->collider &&
           geom->collider->route == HW_ROUTE_SURFACE;
}

hw_pieces hw_colliding_pieces(hw_model_files *files, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    if (geom->type != HW_GEOM_MESH || !collider) {
        hw_pieces pieces = hw_drawn_pieces(files, geom);
        pieces.attributes = NULL;
        return pieces;
    }
    if (!is_concave(geom)) {
        return (hw_pieces){collider->hulls, collider->hull_count, NULL, geom->collider_scale};
    }
    const hw_map_value *slot = hw_map_find(&files->decompositions, (uintptr_t)collider);
    const hw_hulls *fine = slot ? slot->pointer : NULL;
    return (hw_pieces){fine ? fine->hulls : &collider->surface, fine ? fine->count : 1, NULL,
                       geom->collider_scale};
}

typedef struct surface_job {
    const hw_geom *geom;
    const hw_options *options;
    hw_hulls hulls;
} surface_job;

static void decompose_surface(hw_task *task, hw_arena *out, size_t index, void *user) {
    surface_job *job = (surface_job *)user + index;
    const char *subject = hw_set_subject(task, job->geom->name);
    job->hulls = hw_fine_decomposition(task, out, &job->geom->collider->surface, job->options);
    hw_set_subject(task, subject);
}

void hw_decompose_surfaces(hw_model_files *files, const hw_scene *scene) {
    HW_ARRAY(surface_job) jobs = {0};
    HW_EACH_LINK(entity, link, scene) {
        for (size_t i = 0; i < link->collision_geom_count; i++) {
            const hw_geom *geom = &link->collision_geoms[i];
            bool added = false;
            if (is_concave(geom)) {
                hw_map_insert(files->arena, &files->decompositions, (uintptr_t)geom->collider,
                              &added);
            }
            if (added) {
                HW_PUSH(files->arena, &jobs, (surface_job){geom, .options = entity->options});
            }
        }
    }
    hw_parallel_for(files->task, files->arena, jobs.count, decompose_surface, jobs.items);
    for (surface_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        hw_map_find(&files->decompositions, (uintptr_t)job->geom->collider)->pointer = &job->hulls;
        hw_note_compromise(files,
                           hw_format(files->arena, "%s (%zu hulls, error %.2g)", job->geom->name,
                                     job->hulls.count, job->hulls.error),
                           "this format has no concave colliders; wrote a fine decomposition");
    }
}
