// The nodes of a glTF file's default scene, as parts.
#include "base/text.h"
#include "import/gltf/draco.h"
#include "import/gltf/primitive.h"

enum { MATRIX_SIZE = 16 };

// The specification wants a tree, but some writers give a node several parents, to repeat it.
typedef struct node {
    hw_gltf_object source, mesh;
    hw_affine local;
    double part_count;         // Drawn with it.
    const struct node *parent; // The first, or NULL.
    struct node **children;
    size_t child_count;
    bool hidden, is_counted;
    size_t height; // Levels from here down, or 0 until it is measured.
    double size;   // Nodes from here down, with repeats.
} node;

typedef struct scene_reader {
    hw_gltf *gltf;
    node *nodes;
    size_t node_count;
    bool *counted_meshes;
} scene_reader;

static hw_affine from_columns(const double m[MATRIX_SIZE]) {
    return (hw_affine){{{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}},
                       {m[12], m[13], m[14]}};
}

typedef struct placement {
    double translation[3], rotation[4], scale[3];
} placement;

static const placement UNMOVED = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}};

static hw_affine from_placement(placement p) {
    hw_quat quat = {p.rotation[3], p.rotation[0], p.rotation[1], p.rotation[2]};
    hw_pose pose = {{p.translation[0], p.translation[1], p.translation[2]},
                    hw_quat_normalize(quat)};
    return hw_affine_from_pose(pose, hw_v3(p.scale[0], p.scale[1], p.scale[2]));
}

static hw_affine local_transform(hw_gltf *gltf, hw_gltf_object source) {
    double matrix[MATRIX_SIZE];
    if (hw_gltf_numbers(gltf, source, "matrix", matrix, MATRIX_SIZE)) {
        return from_columns(matrix);
    }
    placement p = UNMOVED;
    hw_gltf_numbers(gltf, source, "translation", p.translation, 3);
    hw_gltf_numbers(gltf, source, "rotation", p.rotation, 4);
    hw_gltf_numbers(gltf, source, "scale", p.scale, 3);
    return from_placement(p);
}

static node *listed_node(const scene_reader *scene, hw_gltf_object owner, const char *key,
                         size_t index) {
    return &scene
                ->nodes[hw_gltf_follow_index(scene->gltf, hw_gltf_entry(owner, key, index), "nodes")
                            .index];
}

static hw_gltf_object instance_accessor(hw_gltf *gltf, hw_gltf_object source, const char *name) {
    hw_gltf_object extension = hw_gltf_extension(source, "EXT_mesh_gpu_instancing");
    return hw_gltf_follow(gltf, hw_gltf_member(extension, "attributes"), name, "accessors");
}

static size_t count_instances(hw_gltf *gltf, hw_gltf_object source) {
    static const char *const ATTRIBUTES[] = {"TRANSLATION", "ROTATION", "SCALE"};
    size_t count = 1;
    for (size_t i = 0; i < HW_COUNT_OF(ATTRIBUTES); i++) {
        hw_gltf_object accessor = instance_accessor(gltf, source, ATTRIBUTES[i]);
        count = hw_max_size(count, hw_gltf_size(gltf, accessor, "count"));
    }
    return count;
}

static void read_node(const scene_reader *scene, size_t index, size_t depth) {
    hw_gltf *gltf = scene->gltf;
    node *self = &scene->nodes[index];
    if (self->height > 0) {
        return;
    }
    if (self->source.json) {
        hw_gltf_fail(gltf, self->source, "it is its own ancestor");
    }
    HW_CHECK_LIMIT(gltf->task, max_nesting, depth, "levels of nodes");
    hw_gltf_object source = self->source = hw_gltf_item(gltf, "nodes", index);
    self->mesh = hw_gltf_follow(gltf, source, "mesh", "meshes");
    self->local = local_transform(gltf, source);
    hw_gltf_object visibility = hw_gltf_extension(source, "KHR_node_visibility");
    self->hidden = hw_gltf_is(hw_gltf_member(visibility, "visible"), HW_JSON_FALSE);
    self->child_count = hw_gltf_count(source, "children");
    self->children = HW_ALLOC(gltf->scratch, node *, self->child_count);
    self->size = 1;
    self->part_count = self->mesh.json ? (double)hw_gltf_count(self->mesh, "primitives") : 0;
    self->part_count *= (double)count_instances(gltf, source);
    size_t below = 0;
    for (size_t i = 0; i < self->child_count; i++) {
        node *child = self->children[i] = listed_node(scene, source, "children", i);
        read_node(scene, (size_t)(child - scene->nodes), depth + 1);
        child->parent = child->parent ? child->parent : self;
        self->size += child->size;
        self->part_count += child->hidden ? 0 : child->part_count;
        below = hw_max_size(below, child->height);
    }
    self->height = below + 1;
    HW_CHECK_LIMIT(gltf->task, max_nesting, self->height, "levels of nodes");
}

static hw_affine world_transform(const node *joint) {
    hw_affine world = joint->local;
    for (const node *above = joint->parent; above; above = above->parent) {
        world = hw_affine_mul(above->local, world);
    }
    return world;
}

static const hw_affine *read_joints(const scene_reader *scene, hw_gltf_object skin, size_t count) {
    hw_gltf *gltf = scene->gltf;
    hw_affine *joints = hw_gltf_recall(gltf, skin);
    if (joints) {
        return joints;
    }
    hw_elements binds = hw_gltf_accessor(
        gltf, hw_gltf_follow(gltf, skin, "inverseBindMatrices", "accessors"), MATRIX_SIZE);
    if (binds.data && binds.count < count) {
        hw_gltf_fail(gltf, skin, "it has fewer inverseBindMatrices than joints");
    }
    joints = HW_ALLOC(gltf->scratch, hw_affine, count);
    for (size_t j = 0; j < count; j++) {
        joints[j] = world_transform(listed_node(scene, skin, "joints", j));
        if (binds.data) {
            double matrix[MATRIX_SIZE];
            for (size_t i = 0; i < MATRIX_SIZE; i++) {
                matrix[i] = hw_element_number(&binds, j, i);
            }
            joints[j] = hw_affine_mul(joints[j], from_columns(matrix));
        }
    }
    return hw_gltf_remember(gltf, skin, joints);
}

static bool deforms(hw_gltf_object source) {
    return hw_gltf_count(source, "weights") > 0 || hw_gltf_member(source, "skin").json;
}

// One part for each primitive. Nodes that do not deform their mesh share them.
static const hw_mesh_part *read_mesh(const scene_reader *scene, hw_gltf_object source,
                                     hw_gltf_object mesh, hw_gltf_object skin) {
    hw_gltf *gltf = scene->gltf;
    bool weighted = hw_gltf_count(source, "weights") > 0, shared = !deforms(source);
    hw_mesh_part *parts = shared ? hw_gltf_recall(gltf, mesh) : NULL;
    if (parts) {
        return parts;
    }
    hw_gltf_pose pose = {weighted ? source : mesh, .joint_count = hw_gltf_count(skin, "joints")};
    pose.joints = skin.json ? read_joints(scene, skin, pose.joint_count) : NULL;
    size_t count = hw_gltf_count(mesh, "primitives");
    parts = HW_ALLOC(gltf->scratch, hw_mesh_part, count);
    for (size_t i = 0; i < count; i++) {
        hw_check_cancel(gltf->task);
        parts[i] = hw_gltf_read_primitive(gltf, hw_gltf_entry(mesh, "primitives", i), &pose);
    }
    return shared ? hw_gltf_remember(gltf, mesh, parts) : parts;
}

// EXT_mesh_gpu_instancing. A node without it has one instance, unmoved.
typedef struct instances {
    hw_elements translations, rotations, scales;
    size_t count;
} instances;

static instances read_instances(hw_gltf *gltf, hw_gltf_object source) {
    return (instances){hw_gltf_accessor(gltf, instance_accessor(gltf, source, "TRANSLATION"), 3),
                       hw_gltf_accessor(gltf, instance_accessor(gltf, source, "ROTATION"), 4),
                       hw_gltf_accessor(gltf, instance_accessor(gltf, source, "SCALE"), 3),
                       count_instances(gltf, source)};
}

static void read_instance_value(const hw_elements *values, size_t index, double *to, size_t width) {
    for (size_t i = 0; index < values->count && i < width; i++) {
        to[i] = hw_element_number(values, index, i);
    }
}

static hw_affine instance_transform(const instances *all, size_t index) {
    placement p = UNMOVED;
    read_instance_value(&all->translations, index, p.translation, 3);
    read_instance_value(&all->rotations, index, p.rotation, 4);
    read_instance_value(&all->scales, index, p.scale, 3);
    return from_placement(p);
}

static void add_parts(const scene_reader *scene, hw_gltf_object source, hw_gltf_object mesh,
                      hw_affine world) {
    hw_gltf *gltf = scene->gltf;
    hw_gltf_object skin = hw_gltf_follow(gltf, source, "skin", "skins");
    const hw_mesh_part *parts = read_mesh(scene, source, mesh, skin);
    size_t count = hw_gltf_count(mesh, "primitives");
    instances all = read_instances(gltf, source);
    gltf->instance_count += (double)all.count * (double)hw_max_size(count, 1);
    HW_CHECK_LIMIT(gltf->task, max_instances, gltf->instance_count, "parts");
    const char *name = hw_gltf_name(gltf, source);
    name = *name ? name : hw_gltf_name(gltf, mesh);
    for (size_t i = 0; i < all.count; i++) {
        // The joints alone place a skinned mesh.
        hw_affine transform =
            skin.json ? hw_identity_affine() : hw_affine_mul(world, instance_transform(&all, i));
        for (size_t p = 0; p < count; p++) {
            hw_mesh_part part = parts[p];
            part.name = name;
            part.transform = transform;
            hw_add_part(gltf->reader, part);
        }
    }
}

static void add_node(const scene_reader *scene, const node *self, hw_affine parent_world) {
    if (self->hidden) {
        return;
    }
    hw_affine world = hw_affine_mul(parent_world, self->local);
    if (self->mesh.json) {
        hw_check_cancel(scene->gltf->task);
        add_parts(scene, self->source, self->mesh, world);
    }
    for (size_t i = 0; i < self->child_count; i++) {
        add_node(scene, self->children[i], world);
    }
}

// The triangles that reading the node will add.
static double count_triangles(const scene_reader *scene, node *self) {
    if (self->hidden || self->is_counted) {
        return 0;
    }
    self->is_counted = true;
    double count = 0;
    if (self->mesh.json && (deforms(self->source) || !scene->counted_meshes[self->mesh.index])) {
        scene->counted_meshes[self->mesh.index] = true;
        for (size_t i = 0; i < hw_gltf_count(self->mesh, "primitives"); i++) {
            hw_gltf_object primitive = hw_gltf_entry(self->mesh, "primitives", i);
            count += (double)hw_gltf_declared_triangles(scene->gltf, primitive);
        }
    }
    for (size_t i = 0; i < self->child_count; i++) {
        count += count_triangles(scene, self->children[i]);
    }
    return count;
}

// The default scene, or else the first, or else every node, or else every mesh.
static void add_scene(const scene_reader *scene) {
    hw_gltf *gltf = scene->gltf;
    size_t scene_count = hw_gltf_count(gltf->root, "scenes");
    hw_gltf_object chosen = {0};
    if (scene_count > 0) {
        chosen = hw_gltf_item(gltf, "scenes", hw_gltf_size(gltf, gltf->root, "scene"));
    }
    if (scene_count > 1) {
        hw_warn(gltf->task, "it has %zu scenes, and only scenes[%zu] is read", scene_count,
                chosen.index);
    }
    HW_ARRAY(const node *) roots = {0};
    double size = 0, parts = 0, triangles = 0;
    for (size_t i = 0; i < (chosen.json ? hw_gltf_count(chosen, "nodes") : scene->node_count);
         i++) {
        node *root = chosen.json ? listed_node(scene, chosen, "nodes", i) : &scene->nodes[i];
        if (chosen.json || !root->parent) {
            size += root->size;
            parts += root->hidden ? 0 : root->part_count;
            triangles += count_triangles(scene, root);
            HW_PUSH(gltf->scratch, &roots, root);
        }
    }
    HW_CHECK_LIMIT(gltf->task, max_prims, size, "nodes");
    HW_CHECK_LIMIT(gltf->task, max_instances, parts, "parts");
    HW_CHECK_LIMIT(gltf->task, max_triangles, triangles, "triangles");
    for (size_t i = 0; i < roots.count; i++) {
        add_node(scene, roots.items[i], hw_identity_affine());
    }
    for (size_t i = 0; scene->node_count == 0 && i < hw_gltf_count(gltf->root, "meshes"); i++) {
        add_parts(scene, (hw_gltf_object){0}, hw_gltf_item(gltf, "meshes", i),
                  hw_identity_affine());
    }
}

void hw_read_gltf(hw_mesh_reader *reader) {
    hw_arena *scratch = hw_scratch_begin(reader->task);
    hw_gltf gltf = hw_gltf_open(reader, scratch);
    scene_reader scene = {&gltf, .node_count = hw_gltf_count(gltf.root, "nodes")};
    HW_CHECK_LIMIT(reader->task, max_prims, scene.node_count, "nodes");
    scene.counted_meshes = HW_ALLOC_ZERO(scratch, bool, hw_gltf_count(gltf.root, "meshes"));
    scene.nodes = HW_ALLOC_ZERO(scratch, node, scene.node_count);
    for (size_t i = 0; i < scene.node_count; i++) {
        read_node(&scene, i, 1);
    }
    hw_gltf_decode_draco(&gltf);
    add_scene(&scene);
    reader->up = HW_FILE_UP_Y;
    hw_scratch_end(scratch);
}
