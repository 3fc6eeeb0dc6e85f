// The elements within a URDF link.
#include "export/urdf/urdf.h"

static const double GROUND_HALF_WIDTH = 25; // Metres, of the box that stands for an endless plane.

// The child of this name, emptied, or else a new one.
static hw_xml *fresh_child(hw_xml *parent, const char *name) {
    hw_xml *old = hw_xml_child(parent, name);
    hw_xml *child = hw_xml_add(parent, name);
    if (old) {
        hw_xml_move_before(child, old);
        hw_xml_remove(old);
    }
    return child;
}

void hw_urdf_set_origin(hw_xml *owner, hw_pose pose) {
    hw_xml *origin = fresh_child(owner, "origin");
    hw_xml_set_vec3(origin, "xyz", hw_without_noise(pose.pos));
    hw_xml_set_vec3(origin, "rpy", hw_without_noise(hw_quat_to_euler(pose.quat)));
}

void hw_urdf_set_inertial(hw_xml *link, const hw_inertial *inertial) {
    static const char *const NAMES[3][3] = {
        {"ixx", "ixy", "ixz"}, {NULL, "iyy", "iyz"}, {NULL, NULL, "izz"}};
    hw_xml *element = fresh_child(link, "inertial");
    hw_urdf_set_origin(element, (hw_pose){inertial->centre, hw_identity_quat()});
    hw_xml_set_real(hw_xml_add(element, "mass"), "value", inertial->mass);
    hw_xml *tensor = hw_xml_add(element, "inertia");
    double noise = 1e-14 * (inertial->inertia[0][0] + inertial->inertia[1][1]);
    for (int row = 0; row < 3; row++) {
        for (int column = row; column < 3; column++) {
            double value = inertial->inertia[row][column];
            hw_xml_set_real(tensor, NAMES[row][column], fabs(value) < noise ? 0 : value);
        }
    }
}

void hw_urdf_set_friction(hw_xml *element, const hw_link *link) {
    double friction =
        link->collision_geom_count ? hw_single_friction(link->collision_geoms->contact) : NAN;
    if (friction >= 0) {
        hw_xml *contact = hw_xml_child(element, "contact");
        contact = contact ? contact : hw_xml_add(element, "contact");
        hw_xml_set_real(fresh_child(contact, "lateral_friction"), "value", friction);
    }
}

// A geom as shapes that every URDF reader has.
typedef struct shapes {
    hw_geom geoms[3];
    size_t count;
} shapes;

static shapes plain_shapes(hw_model_files *files, const hw_geom *geom, double least_plane) {
    shapes result = {{*geom, *geom, *geom}, 1};
    if (geom->type == HW_GEOM_PLANE) {
        result.geoms[0] = hw_plane_as_box(geom, least_plane);
        hw_note_compromise(files, geom->name, "URDF has no plane; wrote a box");
    } else if (geom->type == HW_GEOM_CAPSULE) {
        result.geoms[0].type = geom->size.z > 0 ? HW_GEOM_CYLINDER : HW_GEOM_SPHERE;
        for (; result.count < 3 && geom->size.z > 0; result.count++) {
            hw_geom *cap = &result.geoms[result.count];
            cap->type = HW_GEOM_SPHERE;
            cap->pose.pos = hw_pose_apply(
                geom->pose, hw_v3(0, 0, result.count == 1 ? geom->size.z : -geom->size.z));
        }
    }
    return result;
}

static bool is_primitive(const hw_geom *geom) {
    return geom->type != HW_GEOM_MESH && geom->type != HW_GEOM_CONE;
}

static void set_primitive(hw_xml *owner, const hw_geom *geom) {
    hw_urdf_set_origin(owner, geom->pose);
    hw_xml *shape = hw_xml_add(fresh_child(owner, "geometry"), hw_geom_type_name(geom->type));
    if (geom->type == HW_GEOM_BOX) {
        hw_xml_set_vec3(shape, "size", hw_scale(geom->size, 2));
        return;
    }
    hw_xml_set_real(shape, "radius", geom->size.x);
    if (geom->type == HW_GEOM_CYLINDER) {
        hw_xml_set_real(shape, "length", 2 * geom->size.z);
    }
}

static void set_mesh(hw_xml *owner, hw_pose pose, const char *file, hw_vec3 scale) {
    hw_urdf_set_origin(owner, pose);
    hw_xml *mesh = hw_xml_add(fresh_child(owner, "geometry"), "mesh");
    hw_xml_set(mesh, "filename", file);
    if (hw_distance(hw_vec3_abs(scale), hw_v3(1, 1, 1)) > 1e-12) {
        hw_xml_set_vec3(mesh, "scale", hw_vec3_abs(scale));
    }
}

static hw_xml *add_collision(hw_xml *link, const hw_xml *pattern, hw_string_map *names) {
    hw_xml *element = pattern ? hw_xml_add_copy(link, pattern) : hw_xml_add(link, "collision");
    const char *name = hw_xml_get(pattern, "name");
    if (name) {
        hw_xml_set(element, "name", hw_unique_name(link->arena, names, name));
    }
    return element;
}

void hw_urdf_add_collider(hw_model_files *files, hw_xml *link, const hw_geom *geom,
                          const hw_xml *pattern, hw_string_map *names) {
    if (is_primitive(geom)) {
        shapes parts = plain_shapes(files, geom, GROUND_HALF_WIDTH);
        for (size_t i = 0; i < parts.count; i++) {
            set_primitive(add_collision(link, pattern, names), &parts.geoms[i]);
        }
        return;
    }
    hw_pieces pieces = hw_colliding_pieces(files, geom);
    for (size_t i = 0; i < pieces.count; i++) {
        const char *name = hw_format(files->arena, "%s_hull_%zu", geom->name, i);
        set_mesh(add_collision(link, pattern, names), geom->pose,
                 hw_mesh_asset(files, name, pieces, i, HW_ENCODE_STL, NULL, false), pieces.scale);
    }
}

// Readers keep the first material of a name, so each look has its own.
static void add_material(hw_xml *visual, const hw_geom *geom, const hw_plain_look *look,
                         hw_string_map *materials, hw_string_map *names) {
    bool added;
    hw_map_value *slot = hw_string_map_insert(visual->arena, materials, look, sizeof *look, &added);
    if (added) {
        const char *name = geom->material ? hw_short_name(geom->material->name) : "default";
        slot->pointer = (void *)hw_unique_name(visual->arena, names, name);
    }
    hw_xml *material = hw_xml_add(visual, "material");
    hw_xml_set(material, "name", slot->pointer);
    hw_xml_set_reals(hw_xml_add(material, "color"), "rgba", look->rgba, 4);
    if (look->image) {
        hw_xml_set(hw_xml_add(material, "texture"), "filename", look->image);
    }
}

void hw_urdf_add_visual(hw_model_files *files, hw_xml *link, const hw_geom *geom,
                        hw_string_map *materials, hw_string_map *names) {
    hw_plain_look look = hw_geom_look(files, geom);
    bool as_primitive = is_primitive(geom) && !look.image;
    shapes parts = as_primitive ? plain_shapes(files, geom, 1e-3) : (shapes){.count = 1};
    for (size_t i = 0; i < parts.count; i++) {
        hw_xml *visual = hw_xml_add(link, "visual");
        if (as_primitive) {
            set_primitive(visual, &parts.geoms[i]);
        } else {
            hw_pieces pieces = hw_drawn_pieces(files, geom);
            // Some readers take a texture from the MTL file, and others from <material>.
            set_mesh(visual, geom->pose,
                     hw_mesh_asset(files, geom->name, pieces, 0, HW_ENCODE_OBJ, &look,
                                   look.image != NULL),
                     pieces.scale);
        }
        add_material(visual, geom, &look, materials, names);
    }
}
