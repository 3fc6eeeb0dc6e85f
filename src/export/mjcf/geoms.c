// Geoms, with their meshes, materials and textures.
#include "export/mjcf/mjcf.h"
#include "geometry/mesh.h"
#include "material/material.h"

// By the convention of MuJoCo's own models. Its viewer starts with groups 0 to 2 on.
enum { SHOWN_COLLIDER_GROUP = 0, VISUAL_GROUP = 2, COLLIDER_GROUP = 3 };
enum { MAX_STL_TRIANGLES = 200000, MIN_STL_TRIANGLES = 4 }; // What MuJoCo reads.

// MuJoCo refuses a mesh with a volume or an area near 1e-15, even one that it only draws.
static const double SMALL_VOLUME = 1e-12, LEAST_AREA = 1e-12;
static const double LEAST_SIZE = 1e-6; // Of a primitive, since MuJoCo refuses 0.

// Returns the name of the asset that `key` defines. If it is new, `*added` is its element.
static const char *find_asset(hw_mjcf *mjcf, const void *key, size_t size, hw_mjcf_kind kind,
                              const char *name, hw_xml **added) {
    bool is_new;
    hw_map_value *slot = hw_string_map_insert(mjcf->arena, &mjcf->assets, key, size, &is_new);
    *added = NULL;
    if (is_new) {
        const char *tag = kind == HW_MJCF_MESH      ? "mesh"
                          : kind == HW_MJCF_TEXTURE ? "texture"
                                                    : "material";
        slot->pointer = *added = hw_mjcf_add(mjcf, mjcf->asset, tag, kind, name);
    }
    return hw_mjcf_name(slot->pointer);
}

static hw_mesh_encoding choose_encoding(const hw_mjcf *mjcf, hw_pieces pieces, size_t index) {
    size_t triangles = pieces.meshes[index].triangle_count;
    const hw_attributes *attributes = pieces.attributes;
    bool is_bare = !attributes || (!attributes->normals.values && !attributes->uvs.values);
    if (triangles < MIN_STL_TRIANGLES) {
        return HW_ENCODE_MSH; // The one that can be padded to the four vertices that MuJoCo wants.
    }
    if (is_bare && triangles <= MAX_STL_TRIANGLES) {
        return HW_ENCODE_STL;
    }
    return mjcf->options->obj_meshes ? HW_ENCODE_OBJ : HW_ENCODE_MSH;
}

// `look` is NULL for a collider.
static void set_mesh(hw_mjcf *mjcf, hw_xml *element, const char *name, hw_pieces pieces,
                     size_t index, const hw_plain_look *look) {
    struct {
        const char *file;
        hw_vec3 scale;
    } key = {hw_mesh_asset(mjcf->files, name, pieces, index, choose_encoding(mjcf, pieces, index),
                           look, false),
             hw_vec3_abs(pieces.scale)};
    hw_xml *mesh;
    hw_xml_set(element, "type", "mesh");
    hw_xml_set(element, "mesh",
               find_asset(mjcf, &key, sizeof key, HW_MJCF_MESH, hw_path_stem(mjcf->arena, key.file),
                          &mesh));
    if (!mesh) {
        return;
    }
    hw_xml_set(mesh, "file", key.file);
    if (hw_distance(key.scale, hw_v3(1, 1, 1)) > 1e-12) {
        hw_xml_set_vec3(mesh, "scale", key.scale);
    }
    // The body's inertia is written, but MuJoCo works out each mesh's anyway, and fails on a flat
    // one.
    if (look || hw_mesh_volume(&pieces.meshes[index]) * key.scale.x * key.scale.y * key.scale.z <
                    SMALL_VOLUME) {
        hw_xml_set(mesh, "inertia", "shell");
    }
}

static const char *find_texture(hw_mjcf *mjcf, const char *file) {
    hw_xml *texture;
    const char *name = find_asset(mjcf, &file, sizeof file, HW_MJCF_TEXTURE,
                                  hw_path_stem(mjcf->arena, file), &texture);
    if (texture) {
        hw_xml_set(texture, "type", "2d");
        hw_xml_set(texture, "file", file);
    }
    return name;
}

static void set_look(hw_mjcf *mjcf, hw_xml *element, const hw_material *material,
                     const hw_plain_look *look) {
    if (!material) {
        hw_xml_set_reals(element, "rgba", look->rgba, 4);
        return;
    }
    struct {
        const hw_material *material;
        hw_plain_look look;
    } key = {material, *look};
    const char *name =
        hw_format(mjcf->arena, "%s_%s", mjcf->files->stem, hw_short_name(material->name));
    hw_xml *added;
    hw_xml_set(element, "material",
               find_asset(mjcf, &key, sizeof key, HW_MJCF_MATERIAL, name, &added));
    if (!added) {
        return;
    }
    if (look->image) {
        hw_xml_set(added, "texture", find_texture(mjcf, look->image));
    }
    hw_xml_set_reals(added, "rgba", look->rgba, 4);
    // MuJoCo's classic renderer reads the first two, and its others the last two.
    double smoothness = hw_clamp(1 - material->roughness.value, 0, 1);
    hw_xml_set_real(added, "specular", round(100 * smoothness) / 100);
    hw_xml_set_real(added, "shininess", round(100 * smoothness) / 100);
    hw_xml_set_real(added, "metallic", round(1e4 * material->metallic.value) / 1e4);
    hw_xml_set_real(added, "roughness", round(1e4 * material->roughness.value) / 1e4);
    if (!material->emissive_color.texture && hw_max_component(material->emissive_color.value) > 0) {
        hw_xml_set_real(added, "emission",
                        hw_min(1, hw_max_component(material->emissive_color.value)));
    }
}

static bool is_native(const hw_geom *geom) {
    return geom->type != HW_GEOM_MESH && geom->type != HW_GEOM_CONE;
}

// MuJoCo takes a plane only on a body that cannot move, which a mocap body can.
static bool is_moving_plane(const hw_mjcf_entity *entity, size_t link, const hw_geom *geom) {
    if (geom->type != HW_GEOM_PLANE) {
        return false;
    }
    const hw_xml *mocap = entity->bodies[link];
    while (mocap && !hw_xml_get(mocap, "mocap")) {
        mocap = mocap->parent;
    }
    return mocap || entity->mechanism.weld_root[link] != HW_NONE;
}

static void set_primitive(hw_xml *element, const hw_geom *geom, bool as_box) {
    hw_geom shape = *geom;
    if (as_box) {
        shape = hw_plane_as_box(geom, LEAST_SIZE);
        hw_mjcf_set_pose(element, shape.pose);
    } else if (shape.type == HW_GEOM_CAPSULE && shape.size.z == 0) {
        shape.type = HW_GEOM_SPHERE;
    }
    hw_xml_set(element, "type", hw_geom_type_name(shape.type));
    hw_vec3 size = hw_vec3_max(shape.size, hw_v3(LEAST_SIZE, LEAST_SIZE, LEAST_SIZE));
    if (shape.type == HW_GEOM_PLANE) { // The last number spaces the grid that it is drawn with.
        hw_xml_set_vec3(element, "size", hw_v3(shape.size.x, shape.size.y, 1));
    } else if (shape.type == HW_GEOM_BOX) {
        hw_xml_set_vec3(element, "size", size);
    } else {
        hw_xml_set_reals(element, "size", (double[]){size.x, size.z},
                         shape.type == HW_GEOM_SPHERE ? 1 : 2);
    }
}

static bool has_area(const hw_geom *geom) {
    double scale = hw_min_component(hw_vec3_abs(geom->scale));
    double area = 0;
    for (size_t i = 0; i < geom->mesh->triangle_count && area <= LEAST_AREA; i++) {
        area += hw_length(hw_face_normal(geom->mesh, i)) / 2 * scale * scale;
    }
    return area > LEAST_AREA;
}

static void add_visual(hw_mjcf *mjcf, const hw_mjcf_entity *entity, size_t link,
                       const hw_geom *geom) {
    if (geom->type == HW_GEOM_MESH && !has_area(geom)) {
        hw_note_compromise(mjcf->files, geom->name, "left out a visual mesh that has no area");
        return;
    }
    const char *name = hw_format(mjcf->arena, "%s_visual", geom->name);
    hw_xml *element = hw_mjcf_add(mjcf, entity->bodies[link], "geom", HW_MJCF_GEOM, name);
    hw_mjcf_set_pose(element, geom->pose);
    hw_plain_look look = hw_geom_look(mjcf->files, geom);
    if (is_native(geom) && !look.image) {
        set_primitive(element, geom, is_moving_plane(entity, link, geom));
    } else {
        set_mesh(mjcf, element, geom->name, hw_drawn_pieces(mjcf->files, geom), 0, &look);
    }
    set_look(mjcf, element, geom->material, &look);
    hw_xml_set(element, "contype", "0");
    hw_xml_set(element, "conaffinity", "0");
    hw_xml_set_real(element, "group", VISUAL_GROUP);
}

void hw_mjcf_set_friction(hw_mjcf *mjcf, hw_xml *element, const hw_geom *geom) {
    hw_contact contact = geom->contact;
    double friction = hw_single_friction(contact);
    if (friction >= 0) {
        hw_xml_set_real(element, "friction", friction);
    }
    if (fabs(contact.static_friction - friction) > 1e-6) {
        hw_note_compromise(mjcf->files, geom->name,
                           "MuJoCo has one coefficient of friction; wrote the dynamic one");
    }
}

// A contact is a spring whose damping ratio decides how much speed a bounce keeps.
static void set_restitution(const hw_mjcf *mjcf, hw_xml *element, double restitution) {
    if (restitution > 0) {
        double decay = -log(hw_min(restitution, 0.95));
        double ratio = decay / hypot(HW_PI, decay);
        double frequency = 0.2 / mjcf->timestep; // A bounce lasts some fifteen steps.
        hw_xml_set_reals(element, "solref",
                         (double[]){-frequency * frequency, -2 * ratio * frequency}, 2);
    }
}

static void add_collider(hw_mjcf *mjcf, const hw_mjcf_entity *entity, size_t link,
                         const hw_geom *geom, bool is_shown) {
    hw_pieces pieces =
        is_native(geom) ? (hw_pieces){.count = 1} : hw_colliding_pieces(mjcf->files, geom);
    if (is_moving_plane(entity, link, geom)) {
        hw_note_compromise(mjcf->files, geom->name, "MuJoCo has no moving plane; wrote a thin box");
    }
    for (size_t i = 0; i < pieces.count; i++) {
        const char *name =
            pieces.count > 1 ? hw_format(mjcf->arena, "%s_%zu", geom->name, i) : geom->name;
        hw_xml *element = hw_mjcf_add(mjcf, entity->bodies[link], "geom", HW_MJCF_GEOM, name);
        hw_mjcf_set_pose(element, geom->pose);
        if (is_native(geom)) {
            set_primitive(element, geom, is_moving_plane(entity, link, geom));
        } else {
            set_mesh(mjcf, element, hw_format(mjcf->arena, "%s_hull_%zu", geom->name, i), pieces, i,
                     NULL);
        }
        hw_mjcf_set_friction(mjcf, element, geom);
        set_restitution(mjcf, element, geom->contact.restitution);
        if (entity->contype) {
            hw_xml_set_real(element, "contype", entity->contype);
            hw_xml_set_real(element, "conaffinity", INT32_MAX & ~entity->contype);
        }
        hw_xml_set_real(element, "group", is_shown ? SHOWN_COLLIDER_GROUP : COLLIDER_GROUP);
    }
}

void hw_mjcf_add_geoms(hw_mjcf *mjcf, const hw_mjcf_entity *entity, size_t link,
                       bool show_colliders) {
    const hw_link *owner = &entity->mechanism.entity.links[link];
    for (size_t i = 0; i < owner->visual_geom_count; i++) {
        add_visual(mjcf, entity, link, &owner->visual_geoms[i]);
    }
    for (size_t i = 0; i < owner->collision_geom_count; i++) {
        add_collider(mjcf, entity, link, &owner->collision_geoms[i], show_colliders);
    }
}
