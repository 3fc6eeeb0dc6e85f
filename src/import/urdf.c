#include "import/urdf.h"

#include <ctype.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/xml.h"
#include "geometry/mesh.h"
#include "import/import.h"
#include "material/image.h"
#include "material/material.h"
#include "scene/inertial.h"
#include "scene/kinematics.h"

// Kilograms, for a moving link that has no mass and no collider: it stands between two joints.
static const double FRAME_MASS = 1e-4;

typedef struct reader {
    hw_task *task;
    hw_arena *out, *scratch;
    const char *folder;
    const hw_options *options;
    hw_urdf_source *source;
    hw_entity entity;
    hw_string_map links, joints; // From a name to an index.
    hw_string_map materials, geom_names;
    size_t geom_count;
} reader;

typedef HW_ARRAY(hw_geom) geom_list;

// Values

static _Noreturn void fail_at(const reader *r, const hw_xml *element, const char *problem) {
    hw_fail(r->task, HW_ERROR_INPUT, "line %zu: <%s> %s", element->line, element->name, problem);
}

static const hw_xml *required_child(const reader *r, const hw_xml *element, const char *name) {
    const hw_xml *child = hw_xml_child(element, name);
    if (!child) {
        fail_at(r, element, hw_format(r->scratch, "needs <%s>", name ? name : "a shape"));
    }
    return child;
}

static const char *required(const reader *r, const hw_xml *element, const char *attribute) {
    const char *value = hw_xml_get(element, attribute);
    if (!value) {
        fail_at(r, element, hw_format(r->scratch, "needs the attribute %s", attribute));
    }
    return value;
}

static const char *skip_space(const char *at) {
    while (isspace((unsigned char)*at)) {
        at++;
    }
    return at;
}

// Leaves `values` alone if the element or the attribute is missing.
static void read_reals(const reader *r, const hw_xml *element, const char *attribute,
                       double *values, size_t count) {
    const char *text = hw_xml_get(element, attribute);
    if (!text) {
        return;
    }
    bool is_bound = hw_equal(element->name, "limit"); // Only those may be infinite.
    const char *at = text, *end = text + strlen(text);
    for (size_t i = 0; at && i < count; i++) {
        at = hw_parse_real(skip_space(at), end, &values[i]);
        bool is_sane = at && (is_bound ? !isnan(values[i]) : fabs(values[i]) < 1e30);
        at = is_sane && (at == end || isspace((unsigned char)*at)) ? at : NULL;
    }
    if (!at || *skip_space(at)) {
        fail_at(r, element,
                hw_format(r->scratch, "%s=\"%s\" is not %zu finite number%s%s", attribute, text,
                          count, count == 1 ? "" : "s",
                          strchr(text, '$')   ? "; run xacro on the file first"
                          : strchr(text, ',') ? "; write decimal points, and spaces between numbers"
                                              : ""));
    }
}

static double read_real(const reader *r, const hw_xml *element, const char *attribute,
                        double fallback) {
    read_reals(r, element, attribute, &fallback, 1);
    return fallback;
}

static hw_vec3 read_vec3(const reader *r, const hw_xml *element, const char *attribute,
                         hw_vec3 fallback) {
    double values[] = {fallback.x, fallback.y, fallback.z};
    read_reals(r, element, attribute, values, 3);
    return hw_v3(values[0], values[1], values[2]);
}

static double read_amount(const reader *r, const hw_xml *element, const char *attribute) {
    required(r, element, attribute);
    double amount = read_real(r, element, attribute, 0);
    if (amount < 0) {
        fail_at(r, element, hw_format(r->scratch, "has a negative %s", attribute));
    }
    return amount;
}

static hw_pose read_origin(const reader *r, const hw_xml *owner) {
    const hw_xml *origin = hw_xml_child(owner, "origin");
    hw_vec3 zero = {0, 0, 0};
    hw_pose pose = {.pos = read_vec3(r, origin, "xyz", zero)};
    pose.quat = hw_quat_from_euler(read_vec3(r, origin, "rpy", zero));
    if (hw_xml_get(origin, "quat_xyzw")) { // Since URDF 1.1.
        double q[4];
        read_reals(r, origin, "quat_xyzw", q, 4);
        pose.quat = hw_quat_normalize((hw_quat){q[3], q[0], q[1], q[2]});
    }
    return pose;
}

// Files

// Returns the file, and says in `added` whether this is its first use.
static hw_urdf_file *use_file(reader *r, const hw_xml *element, bool *added) {
    const char *reference = required(r, element, "filename");
    hw_map_value *slot =
        hw_string_map_insert(r->out, &r->source->files, reference, strlen(reference), added);
    if (*added) {
        hw_urdf_file *file = slot->pointer = HW_NEW(r->out, hw_urdf_file);
        const char *path =
            hw_find_urdf_file(r->scratch, r->folder, reference, r->options->stage.asset_map);
        file->reference = hw_string_copy(r->out, reference);
        file->path = path ? hw_string_copy(r->out, path) : NULL;
    }
    return slot->pointer;
}

// The normals of a closed surface, weighted by area, cancel.
static bool looks_closed(const hw_mesh *mesh) {
    hw_vec3 sum = {0, 0, 0};
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        sum = hw_add(sum, hw_face_normal(mesh, i));
    }
    return hw_length(sum) < 1e-6 * hw_mesh_area(mesh);
}

// A file of closed parts is somebody's decomposition, and stays one. Other parts are patches of one
// surface.
static void find_solids(hw_arena *out, hw_urdf_file *file) {
    file->solids = file->meshes.parts;
    file->solid_count = file->meshes.part_count;
    size_t closed = 0;
    while (file->solid_count > 1 && closed < file->solid_count &&
           looks_closed(file->solids[closed].mesh)) {
        closed++;
    }
    if (file->solid_count > 1 && closed < file->solid_count) {
        hw_geom *geoms = HW_ALLOC(out, hw_geom, file->solid_count);
        for (size_t i = 0; i < file->solid_count; i++) {
            geoms[i] = hw_part_geom(out, &file->solids[i], hw_identity_affine());
        }
        hw_mesh merged = hw_merge_geoms(out, geoms, file->solid_count, hw_identity_pose());
        hw_mesh_part whole = {file->solids->name, HW_COPY(out, hw_mesh, &merged, 1),
                              .transform = hw_identity_affine()};
        file->solids = HW_COPY(out, hw_mesh_part, &whole, 1);
        file->solid_count = 1;
    }
}

static void load_mesh(hw_task *task, hw_arena *out, size_t index, void *files) {
    hw_urdf_file *file = ((hw_urdf_file **)files)[index];
    const char *subject = hw_set_subject(task, NULL);
    file->meshes = hw_read_mesh_file(task, out, file->path);
    hw_set_subject(task, subject);
}

static void load_meshes(reader *r, const hw_xml *robot) {
    HW_ARRAY(hw_urdf_file *) files = {0};
    hw_text missing = {.arena = r->scratch};
    HW_XML_EACH(link, robot, "link") {
        HW_XML_EACH(shape, link, NULL) {
            const hw_xml *mesh = hw_xml_child(hw_xml_child(shape, "geometry"), "mesh");
            bool is_used = hw_equal(shape->name, "collision") ||
                           (hw_equal(shape->name, "visual") && r->options->morph.visualization);
            bool added = false;
            hw_urdf_file *file = mesh && is_used ? use_file(r, mesh, &added) : NULL;
            if (added && file->path) {
                HW_PUSH(r->scratch, &files, file);
            } else if (added) {
                hw_append_format(&missing, "\n  line %zu: %s", mesh->line, file->reference);
            }
        }
    }
    if (missing.count > 0 && !r->options->stage.allow_missing) {
        hw_fail(
            r->task, HW_ERROR_INPUT,
            "the model would be incomplete; set ROS_PACKAGE_PATH, point asset_map at copies, or "
            "set allow_missing to go on without these meshes:%s",
            hw_text_string(&missing));
    }
    if (missing.count > 0) {
        hw_warn(r->task, "going on without these meshes:%s", hw_text_string(&missing));
    }
    hw_parallel_for(r->task, r->out, files.count, load_mesh, (void *)files.items);
}

// Materials

static const hw_image *read_texture(reader *r, const hw_xml *texture) {
    const char *reference = hw_xml_get(texture, "filename");
    if (!reference || !*reference) {
        return NULL;
    }
    bool added;
    hw_urdf_file *file = use_file(r, texture, &added);
    if (added && file->path) {
        file->image = hw_image_from_file(r->out, ".", file->path);
    } else if (added) {
        hw_warn(r->task, "line %zu: the texture %s is missing", texture->line, reference);
    }
    return file->image;
}

// NULL for an element that only names a material.
static hw_material *define_material(reader *r, const hw_xml *element) {
    const hw_xml *color = hw_xml_child(element, "color");
    const hw_image *image = read_texture(r, hw_xml_child(element, "texture"));
    if (!color && !image) {
        return NULL;
    }
    double rgba[] = {1, 1, 1, 1};
    read_reals(r, color, "rgba", rgba, 4);
    hw_material material = hw_default_material();
    const char *name = hw_xml_get(element, "name");
    material.name = hw_string_copy(r->out, name && *name ? name : "material");
    material.diffuse_color.value = hw_color_to_linear(hw_v3(rgba[0], rgba[1], rgba[2]));
    material.diffuse_color.texture = hw_new_texture(r->out, image, HW_CHANNEL_RGB, true);
    material.opacity.value = rgba[3];
    return HW_COPY(r->out, hw_material, &material, 1);
}

// A material may be defined at the top or in any visual, before or after it is named.
static const hw_material *read_material(reader *r, const hw_xml *element) {
    if (!element) {
        return NULL;
    }
    const char *name = hw_xml_get(element, "name") ? hw_xml_get(element, "name") : "";
    hw_material *own = define_material(r, element);
    hw_map_value *named = hw_string_map_insert(r->scratch, &r->materials, name, strlen(name), NULL);
    if (!named->pointer && *name) {
        named->pointer = own;
    }
    return own ? own : named->pointer;
}

static void name_materials(reader *r, const hw_xml *robot) {
    HW_XML_EACH(material, robot, "material") {
        read_material(r, material);
    }
    HW_XML_EACH(link, robot, "link") {
        HW_XML_EACH(visual, link, "visual") {
            read_material(r, hw_xml_child(visual, "material"));
        }
    }
}

// Links

static hw_geom read_primitive(const reader *r, const hw_xml *shape) {
    hw_geom geom = hw_default_geom(NULL, HW_GEOM_BOX);
    if (hw_equal(shape->name, "box")) {
        required(r, shape, "size");
        geom.size = hw_scale(hw_vec3_abs(read_vec3(r, shape, "size", geom.size)), 0.5);
    } else if (hw_equal(shape->name, "sphere")) {
        geom.type = HW_GEOM_SPHERE;
        geom.size = hw_scale(hw_v3(1, 1, 1), read_amount(r, shape, "radius"));
    } else if (hw_equal(shape->name, "cylinder") || hw_equal(shape->name, "capsule")) {
        geom.type = hw_equal(shape->name, "capsule") ? HW_GEOM_CAPSULE : HW_GEOM_CYLINDER;
        geom.size.x = geom.size.y = read_amount(r, shape, "radius");
        geom.size.z = read_amount(r, shape, "length") / 2;
    } else {
        fail_at(r, shape, "is no shape; URDF has box, sphere, cylinder, capsule and mesh");
    }
    return geom;
}

// ROS takes a mesh's axes as they are, whatever a DAE file says is up. Only glTF is turned.
static hw_quat upright(const reader *r, const char *path) {
    hw_switch is_z_up = r->options->morph.file_meshes_are_zup;
    bool is_gltf = hw_has_extension(path, ".glb") || hw_has_extension(path, ".gltf");
    return hw_up_rotation(is_z_up == HW_OFF || (is_z_up == HW_AUTO && is_gltf) ? HW_FILE_UP_Y
                                                                               : HW_FILE_UP_Z);
}

static void add_mesh_geoms(reader *r, geom_list *geoms, const hw_xml *mesh, hw_pose origin,
                           bool collides) {
    bool added;
    hw_urdf_file *file = use_file(r, mesh, &added);
    hw_vec3 scale = read_vec3(r, mesh, "scale", hw_v3(1, 1, 1));
    if (hw_min_component(hw_vec3_abs(scale)) == 0) {
        fail_at(r, mesh, "has a scale of 0");
    }
    if (!file->path) {
        return;
    }
    if (collides && !file->solids) {
        find_solids(r->out, file);
    }
    hw_affine turn = {.linear = hw_mat3_from_quat(upright(r, file->path))};
    hw_affine placement = hw_affine_mul(hw_affine_from_pose(origin, scale), turn);
    for (size_t i = 0; i < (collides ? file->solid_count : file->meshes.part_count); i++) {
        HW_CHECK_LIMIT(r->task, max_instances, ++r->geom_count, "geoms");
        HW_PUSH(
            r->out, geoms,
            hw_part_geom(r->out, collides ? &file->solids[i] : &file->meshes.parts[i], placement));
    }
}

// `tag` is "visual" or "collision".
static geom_list read_geoms(reader *r, const hw_xml *link, const char *tag) {
    bool collides = hw_equal(tag, "collision");
    // PyBullet's extension.
    const hw_xml *friction = hw_xml_child(hw_xml_child(link, "contact"), "lateral_friction");
    geom_list geoms = {0};
    size_t place = 0;
    HW_XML_EACH(element, link, tag) {
        size_t first = geoms.count;
        const hw_xml *shape = required_child(r, required_child(r, element, "geometry"), NULL);
        if (hw_equal(shape->name, "mesh")) {
            add_mesh_geoms(r, &geoms, shape, read_origin(r, element), collides);
        } else {
            HW_PUSH(r->out, &geoms, read_primitive(r, shape));
            geoms.items[first].pose = read_origin(r, element);
        }
        const char *name = hw_xml_get(element, "name");
        name = name && *name ? name
                             : hw_format(r->scratch, "%s%s", hw_xml_get(link, "name"),
                                         collides ? "_collision" : "");
        const hw_material *material =
            collides ? NULL : read_material(r, hw_xml_child(element, "material"));
        for (hw_geom *geom = geoms.items + first;
             first < geoms.count && geom < geoms.items + geoms.count; geom++) {
            geom->name = hw_string_copy(r->out, hw_unique_name(r->scratch, &r->geom_names, name));
            if (collides) {
                geom->contact.static_friction = geom->contact.dynamic_friction =
                    read_real(r, friction, "value", NAN);
                hw_string_map_insert(r->out, &r->source->collisions, geom->name, strlen(geom->name),
                                     NULL)
                    ->index = place;
            } else if (!geom->material) { // As in RViz, a mesh's own material wins.
                geom->material = material;
            }
        }
        place++;
    }
    return geoms;
}

static hw_inertial read_inertial(const reader *r, const hw_xml *element) {
    static const char *const NAMES[3][3] = {
        {"ixx", "ixy", "ixz"}, {"ixy", "iyy", "iyz"}, {"ixz", "iyz", "izz"}};
    double mass = element ? read_amount(r, required_child(r, element, "mass"), "value") : 0;
    hw_inertial inertial = hw_unset_inertial();
    if (mass == 0) {
        return inertial;
    }
    hw_pose origin = read_origin(r, element);
    hw_mat3 tensor, turn = hw_mat3_from_quat(origin.quat);
    for (int i = 0; i < 9; i++) {
        tensor.m[i / 3][i % 3] =
            read_real(r, hw_xml_child(element, "inertia"), NAMES[i / 3][i % 3], 0);
    }
    if (tensor.m[0][0] + tensor.m[1][1] + tensor.m[2][2] == 0) {
        tensor = hw_inertia_tensor(&inertial);
    }
    return hw_make_inertial(mass, origin.pos,
                            hw_mat3_mul(hw_mat3_mul(turn, tensor), hw_mat3_transpose(turn)));
}

// Returns the element's name, which no other in `names` may have.
static const char *claim_name(reader *r, hw_string_map *names, const hw_xml *element,
                              size_t index) {
    const char *name = required(r, element, "name");
    bool added;
    hw_string_map_insert(r->scratch, names, name, strlen(name), &added)->index = index;
    if (!added) {
        fail_at(r, element, hw_format(r->scratch, "repeats the name \"%s\"", name));
    }
    return hw_string_copy(r->out, name);
}

static hw_link read_link(reader *r, const hw_xml *element) {
    hw_link link = hw_default_link(claim_name(r, &r->links, element, r->entity.link_count));
    link.authored = read_inertial(r, hw_xml_child(element, "inertial"));
    geom_list geoms = read_geoms(r, element, "collision");
    link.collision_geoms = geoms.items;
    link.collision_geom_count = geoms.count;
    if (r->options->morph.visualization) {
        geoms = read_geoms(r, element, "visual");
        link.visual_geoms = geoms.items;
        link.visual_geom_count = geoms.count;
    }
    return link;
}

// Joints

static size_t find_named(const reader *r, const hw_string_map *names, const hw_xml *element,
                         const char *kind) {
    const char *name = required(r, element, kind);
    const hw_map_value *found = hw_string_map_find(names, name, strlen(name));
    if (!found) {
        fail_at(r, element,
                hw_format(r->scratch, "names the %s \"%s\", which is not in the file", kind, name));
    }
    return found->index;
}

static hw_joint_type read_joint_type(const reader *r, const hw_xml *element) {
    static const struct {
        const char *name;
        hw_joint_type type;
    } TYPES[] = {{"fixed", HW_JOINT_FIXED},         {"revolute", HW_JOINT_REVOLUTE},
                 {"continuous", HW_JOINT_REVOLUTE}, {"prismatic", HW_JOINT_PRISMATIC},
                 {"planar", HW_JOINT_D6},           {"floating", HW_JOINT_FREE},
                 {"spherical", HW_JOINT_SPHERICAL}};
    const char *name = required(r, element, "type");
    for (size_t i = 0; i < HW_COUNT_OF(TYPES); i++) {
        if (hw_equal(name, TYPES[i].name)) {
            return TYPES[i].type;
        }
    }
    fail_at(r, element, hw_format(r->scratch, "has the unknown type \"%s\"", name));
}

static hw_vec3 read_axis(const reader *r, const hw_xml *joint) {
    const hw_xml *axis = hw_xml_child(joint, "axis");
    hw_vec3 direction = hw_normalize(read_vec3(r, axis, "xyz", hw_v3(1, 0, 0)));
    if (hw_length(direction) == 0) {
        fail_at(r, axis, "is zero");
    }
    return direction;
}

static void read_limit(const reader *r, const hw_xml *joint, hw_dof *dof) {
    const hw_xml *limit = hw_xml_child(joint, "limit");
    bool has_range = hw_xml_get(limit, "lower") || hw_xml_get(limit, "upper");
    hw_range range = {.low = read_real(r, limit, "lower", 0)};
    range.high = read_real(r, limit, "upper", 0);
    // PyBullet's robots write "no limit" as a range that is the wrong way round.
    if (has_range && !hw_equal(hw_xml_get(joint, "type"), "continuous") &&
        range.low <= range.high && range.low < INFINITY && range.high > -INFINITY) {
        dof->limit = range;
        dof->position = hw_clamp(0, range.low, range.high);
    }
    if (dof->limit.low == 0 && dof->limit.high == 0) {
        hw_warn(r->task,
                "line %zu: joint %s cannot move, since its limits are 0 and 0, as a CAD exporter "
                "leaves them; set them, or make it continuous",
                limit->line, hw_xml_get(joint, "name"));
    }
    // CAD exporters write 0 for a limit that nobody gave.
    double velocity = read_real(r, limit, "velocity", 0), effort = read_real(r, limit, "effort", 0);
    dof->max_velocity = velocity > 0 ? velocity : INFINITY;
    if (effort > 0) {
        dof->drive.type = hw_xml_child(joint, "mimic") ? HW_DRIVE_NONE : HW_DRIVE_MOTOR;
        dof->drive.force_range = dof->drive.control_range = (hw_range){-effort, effort};
    }
}

static void make_planar(const reader *r, hw_joint *joint, hw_vec3 normal) {
    hw_quat turn = hw_quat_between(hw_v3(0, 0, 1), normal);
    joint->dofs = HW_ALLOC(r->out, hw_dof, 3);
    joint->dof_count = 3;
    for (int i = 0; i < 3; i++) {
        joint->dofs[i] = hw_default_dof(i == 2, hw_rotate(turn, hw_unit_axis(i)));
    }
}

static hw_joint read_joint(reader *r, const hw_xml *element) {
    const char *name = claim_name(r, &r->joints, element, r->entity.joint_count);
    hw_joint joint = hw_default_joint(r->out, name, read_joint_type(r, element));
    joint.parent = find_named(r, &r->links, required_child(r, element, "parent"), "link");
    joint.child = find_named(r, &r->links, required_child(r, element, "child"), "link");
    if (joint.parent == joint.child) {
        fail_at(r, element, "joins a link to itself");
    }
    joint.parent_frame = read_origin(r, element);
    if (joint.type == HW_JOINT_D6) {
        make_planar(r, &joint, read_axis(r, element));
    } else if (joint.dof_count == 1) {
        joint.dofs->axis = read_axis(r, element);
        read_limit(r, element, joint.dofs);
    }
    const hw_xml *dynamics = hw_xml_child(element, "dynamics");
    for (size_t i = 0; i < joint.dof_count && joint.type != HW_JOINT_FREE; i++) {
        joint.dofs[i].damping = read_real(r, dynamics, "damping", 0);
        joint.dofs[i].frictionloss = read_real(r, dynamics, "friction", 0);
    }
    return joint;
}

// Puts a follower where its leader wants it, after that leader if it follows another.
static void start_follower(reader *r, const hw_mimic **follows, size_t joint, int64_t depth) {
    const hw_mimic *mimic = follows[joint];
    follows[joint] = NULL;
    if (mimic && depth < hw_task_config(r->task)->limits.max_nesting) {
        start_follower(r, follows, mimic->leader.joint, depth + 1);
        hw_dof_at(&r->entity, mimic->follower)->position =
            mimic->offset + mimic->multiplier * hw_dof_at(&r->entity, mimic->leader)->position;
    }
}

static void read_mimics(reader *r, const hw_xml *robot) {
    hw_entity *entity = &r->entity;
    entity->mimics = HW_ALLOC(r->out, hw_mimic, entity->joint_count);
    const hw_mimic **follows = HW_ALLOC_ZERO(r->scratch, const hw_mimic *, entity->joint_count);
    size_t follower = 0;
    for (const hw_xml *joint = hw_xml_child(robot, "joint"); joint;
         joint = hw_xml_next(joint, "joint"), follower++) {
        const hw_xml *element = hw_xml_child(joint, "mimic");
        if (!element || entity->joints[follower].dof_count == 0) {
            continue;
        }
        size_t leader = find_named(r, &r->joints, element, "joint");
        if (leader == follower || entity->joints[leader].dof_count != 1 ||
            entity->joints[follower].dof_count != 1) {
            hw_warn(r->task, "line %zu: ignored a mimic that is not between two hinges or slides",
                    element->line);
            continue;
        }
        hw_mimic *mimic = &entity->mimics[entity->mimic_count++];
        *mimic = (hw_mimic){
            {follower, 0}, {leader, 0}, .multiplier = read_real(r, element, "multiplier", 1)};
        mimic->offset = read_real(r, element, "offset", 0);
        follows[follower] = mimic;
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        start_follower(r, follows, i, 0);
    }
}

// The tree

// Fails unless the joints make one tree, and returns the element of its root.
static const hw_xml *find_root(const reader *r, const hw_xml *robot) {
    const hw_entity *entity = &r->entity;
    bool *is_child = HW_ALLOC_ZERO(r->scratch, bool, entity->link_count);
    size_t index = 0;
    HW_XML_EACH(joint, robot, "joint") {
        size_t child = entity->joints[index++].child;
        if (is_child[child]) {
            fail_at(r, joint,
                    hw_format(r->scratch, "gives \"%s\" a second parent; URDF has no loops",
                              entity->links[child].name));
        }
        is_child[child] = true;
    }
    const hw_xml *root = NULL;
    index = 0;
    HW_XML_EACH(link, robot, "link") {
        if (!is_child[index++] && root) {
            fail_at(r, link,
                    hw_format(r->scratch, "\"%s\" is a second root, beside \"%s\"; join them",
                              hw_xml_get(link, "name"), hw_xml_get(root, "name")));
        }
        root = is_child[index - 1] ? root : link;
    }
    if (!root) {
        fail_at(r, robot, entity->link_count ? "has joints that form a loop" : "has no <link>");
    }
    return root;
}

static void build_tree(reader *r, const hw_xml *robot) {
    hw_entity *entity = &r->entity;
    const hw_xml *element = find_root(r, robot);
    size_t root = find_named(r, &r->links, element, "name");
    // ROS pins a robot with a link called "world", and PyBullet with a solid base of mass 0.
    bool weighs_nothing =
        hw_xml_child(element, "inertial") && isnan(entity->links[root].authored.mass);
    entity->links[root].fixed = hw_equal(entity->links[root].name, "world") ||
                                (weighs_nothing && entity->links[root].collision_geom_count > 0);
    hw_build_tree(r->task, entity, root);
    if (entity->joint_count > 0 && entity->joints[entity->joint_count - 1].closes_loop) {
        fail_at(r, robot, "has joints that form a loop");
    }
    hw_pose_links(entity);

    bool *has_mass = HW_ALLOC_ZERO(r->scratch, bool, entity->link_count);
    for (size_t i = entity->link_count; i-- > 1;) {
        hw_link *link = &entity->links[i];
        has_mass[i] |= link->authored.mass > 0 || link->collision_geom_count > 0;
        if (entity->joints[link->first_joint].dof_count == 0) {
            has_mass[link->parent] |= has_mass[i];
        } else if (!has_mass[i]) {
            link->authored.mass = FRAME_MASS;
        }
    }
}

static void check_robot(const reader *r, const hw_xml *robot, size_t *element_count) {
    if (!hw_equal(robot->name, "robot")) {
        fail_at(r, robot, "is not <robot>, so this is no URDF file");
    }
    HW_XML_EACH(element, robot, NULL) {
        if (hw_starts_with(element->name, "xacro:")) {
            fail_at(r, element, "is a macro; run xacro on the file first");
        }
        ++*element_count;
    }
}

void hw_import_urdf(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                    const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    reader r = {task,    out,
                scratch, hw_path_folder(scratch, path),
                options, .source = HW_NEW(out, hw_urdf_source)};
    r.source->text = hw_read_file(out, path);
    const hw_xml *robot = hw_xml_parse(scratch, r.source->text, path);
    const char *subject = hw_set_subject(task, path);
    size_t element_count = 0;
    check_robot(&r, robot, &element_count);
    load_meshes(&r, robot);
    name_materials(&r, robot);

    const char *name = hw_xml_get(robot, "name");
    name = name && *name ? name : hw_path_stem(scratch, path);
    r.entity = hw_default_entity(hw_valid_utf8(out, name, strlen(name)));
    r.entity.source = r.source;
    r.entity.links = HW_ALLOC(out, hw_link, element_count);
    r.entity.joints = HW_ALLOC(out, hw_joint, element_count);
    HW_XML_EACH(element, robot, "link") {
        r.entity.links[r.entity.link_count] = read_link(&r, element);
        r.entity.link_count++;
    }
    HW_XML_EACH(element, robot, "joint") {
        r.entity.joints[r.entity.joint_count] = read_joint(&r, element);
        r.entity.joint_count++;
    }
    read_mimics(&r, robot);
    build_tree(&r, robot);
    hw_append_entity(out, scene, &r.entity);
    hw_set_subject(task, subject);
    hw_scratch_end(scratch);
}
