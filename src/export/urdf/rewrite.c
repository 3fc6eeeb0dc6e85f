// URDF to URDF: the user's own document, with new colliders and its files copied beside it.
#include <stdlib.h>

#include "export/urdf/urdf.h"
#include "import/urdf.h"
#include "material/material.h"

typedef HW_ARRAY(const char *) path_list;

// An attribute that names a file to copy.
typedef struct file_use {
    hw_xml *element;
    const char *path;
} file_use;

typedef struct rewriter {
    hw_model_files *files;
    const hw_entity *entity;
    const hw_urdf_source *source;
    path_list paths; // Absolute, each once.
    hw_string_map listed;
    HW_ARRAY(file_use) uses;
} rewriter;

static const char *absolute_path(hw_arena *arena, const char *path) {
    // The last name stays, even if it is a link, since other files refer to it.
    char *folder = realpath(hw_path_folder(arena, path), NULL);
    if (!folder) {
        return path; // Reading it will say what is wrong.
    }
    hw_defer(arena, free, folder);
    return hw_path_join(arena, folder, hw_path_name(path));
}

static const char *list_path(rewriter *w, const char *path) {
    hw_arena *arena = w->files->arena;
    path = absolute_path(arena, path);
    bool added;
    hw_string_map_insert(arena, &w->listed, path, strlen(path), &added);
    if (added) {
        HW_PUSH(arena, &w->paths, path);
    }
    return path;
}

static void list_images(rewriter *w, const hw_material *material) {
    const hw_texture *textures[] = {material->diffuse_color.texture,
                                    material->emissive_color.texture,
                                    material->opacity.texture,
                                    material->metallic.texture,
                                    material->roughness.texture,
                                    material->occlusion.texture,
                                    material->normal};
    for (size_t i = 0; i < HW_COUNT_OF(textures); i++) {
        if (textures[i] && textures[i]->image->path) {
            list_path(w, textures[i]->image->path);
        }
    }
}

// Only what was read as a mesh or an image is copied. Any other reference stays as it is.
static void use_file(rewriter *w, hw_xml *element) {
    const char *reference = hw_xml_get(element, "filename");
    const hw_map_value *slot =
        reference ? hw_string_map_find(&w->source->files, reference, strlen(reference)) : NULL;
    const hw_urdf_file *file = slot ? slot->pointer : NULL;
    if (!file || (!file->image && !file->meshes.parts)) {
        return;
    }
    HW_PUSH(w->files->arena, &w->uses, (file_use){element, list_path(w, file->path)});
    for (size_t i = 0; i < file->meshes.companions.count; i++) {
        const char *path = file->meshes.companions.items[i];
        // A mesh may name any file on the machine, and the output is made to be passed on.
        if (hw_has_extension(path, ".mtl") || hw_has_extension(path, ".bin")) {
            list_path(w, path);
        } else {
            hw_note_compromise(
                w->files, path,
                "did not copy a file that a visual mesh names, since it is no .mtl, .bin or image");
        }
    }
    for (size_t i = 0; i < file->meshes.part_count; i++) {
        if (file->meshes.parts[i].material) {
            list_images(w, file->meshes.parts[i].material);
        }
    }
}

// The files keep their places relative to each other, so that their own references hold.
static void copy_files(rewriter *w) {
    hw_model_files *files = w->files;
    size_t shared = SIZE_MAX; // The length of the folder that holds them all, with its slash.
    for (size_t i = 0; i < w->paths.count; i++) {
        const char *first = w->paths.items[0], *path = w->paths.items[i];
        size_t folder = 0;
        for (size_t k = 0; path[k] && path[k] == first[k]; k++) {
            folder = path[k] == '/' ? k + 1 : folder;
        }
        shared = hw_min_size(shared, folder);
    }
    for (size_t i = 0; i < w->paths.count; i++) {
        hw_arena *scratch = hw_scratch_begin(files->task);
        const char *path = w->paths.items[i];
        hw_add_asset(files, hw_format(files->arena, "%s/visual/%s", files->folder, path + shared),
                     hw_map_file(scratch, path));
        hw_scratch_end(scratch);
    }
    for (size_t i = 0; i < w->uses.count; i++) {
        hw_xml_set(
            w->uses.items[i].element, "filename",
            hw_format(files->arena, "%s/visual/%s", files->folder, w->uses.items[i].path + shared));
    }
}

static size_t place_of(const rewriter *w, const hw_geom *geom) {
    return hw_string_map_find(&w->source->collisions, geom->name, strlen(geom->name))->index;
}

static void replace_colliders(const rewriter *w, hw_xml *element, const hw_link *link) {
    hw_string_map names = {0};
    size_t place = 0, next_geom = 0;
    hw_xml *end = hw_xml_add(element, "end"); // New elements come after it, and then move up.
    HW_XML_EACH(old, element, "collision") {
        bool is_mesh = hw_xml_child(hw_xml_child(old, "geometry"), "mesh") != NULL;
        size_t first_geom = next_geom;
        for (; next_geom < link->collision_geom_count &&
               place_of(w, &link->collision_geoms[next_geom]) == place;
             next_geom++) {
            if (is_mesh) {
                hw_urdf_add_collider(w->files, element, &link->collision_geoms[next_geom], old,
                                     &names);
            }
        }
        while (end->next) {
            hw_xml_move_before(end->next, old);
        }
        if (is_mesh || next_geom == first_geom) {
            hw_xml_remove(old);
        }
        place++;
    }
    hw_xml_remove(end);
}

static void rewrite_link(rewriter *w, hw_xml *element, const hw_link *link) {
    const hw_morph_options *morph = &w->entity->options->morph;
    replace_colliders(w, element, link);
    HW_XML_EACH(visual, element, "visual") {
        if (!morph->visualization) {
            hw_xml_remove(visual);
            continue;
        }
        use_file(w, hw_xml_child(hw_xml_child(visual, "geometry"), "mesh"));
        use_file(w, hw_xml_child(hw_xml_child(visual, "material"), "texture"));
    }
    bool is_reweighed = morph->recompute_inertia || !isnan(morph->mass) || !isnan(morph->density);
    if (is_reweighed && link->inertial.mass > 0) {
        hw_urdf_set_inertial(element, &link->inertial);
    }
    if (!isnan(morph->friction)) {
        hw_urdf_set_friction(element, link);
    }
}

// URDF pins and places a robot with a joint from a link called "world".
static void mount_on_world(hw_xml *robot, const hw_link *root) {
    hw_xml_set(hw_xml_add(robot, "link"), "name", "world");
    hw_xml *joint = hw_xml_add(robot, "joint");
    hw_xml_set(joint, "name", hw_format(robot->arena, "world_to_%s", root->name));
    hw_xml_set(joint, "type", root->fixed ? "fixed" : "floating");
    hw_xml_set(hw_xml_add(joint, "parent"), "link", "world");
    hw_xml_set(hw_xml_add(joint, "child"), "link", root->name);
    hw_urdf_set_origin(joint, root->world);
}

hw_xml *hw_urdf_rewrite(hw_model_files *files, const hw_scene *scene) {
    const hw_entity *entity = scene->entities;
    if (scene->entity_count != 1 || !entity->source) {
        return NULL;
    }
    const hw_morph_options *morph = &entity->options->morph;
    const hw_link *root = entity->links;
    bool has_world = hw_equal(root->name, "world"), is_moved = !hw_is_identity(root->world);
    if (morph->scale.x != 1 || hw_is_deformable(entity) ||
        (has_world && (is_moved || !root->fixed))) {
        return NULL;
    }
    rewriter w = {files, entity, .source = entity->source};
    hw_string_map links = {0};
    for (hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        hw_string_map_insert(files->arena, &links, link->name, strlen(link->name), NULL)->pointer =
            link;
    }
    hw_xml *robot = hw_xml_parse(files->arena, w.source->text, entity->file);
    HW_XML_EACH(element, robot, "link") {
        const char *name = hw_xml_get(element, "name");
        rewrite_link(&w, element, hw_string_map_find(&links, name, strlen(name))->pointer);
    }
    HW_XML_EACH(material, robot, "material") {
        use_file(&w, hw_xml_child(material, "texture"));
    }
    copy_files(&w);
    if (!has_world && (is_moved || morph->fixed == HW_ON)) {
        mount_on_world(robot, root);
    }
    return robot;
}
