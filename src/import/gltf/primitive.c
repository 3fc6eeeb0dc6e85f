#include "import/gltf/primitive.h"

#include "base/text.h"
#include "import/gltf/draco.h"
#include "import/gltf/material.h"

typedef enum primitive_mode { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN } primitive_mode;

enum { JOINTS_IN_SET = 4 };

typedef struct primitive_reader {
    hw_gltf *gltf;
    hw_arena *scratch;
    hw_gltf_object source;
    size_t stored_count; // Of vertices, used or not.
    hw_selection used;
    hw_vec3 *positions;
    float *normals; // Or NULL.
} primitive_reader;

static hw_elements find_attribute(const primitive_reader *reader, const char *name, size_t width) {
    hw_gltf *gltf = reader->gltf;
    hw_gltf_object accessor =
        hw_gltf_follow(gltf, hw_gltf_member(reader->source, "attributes"), name, "accessors");
    if (!accessor.json) {
        return (hw_elements){0};
    }
    hw_elements elements = hw_gltf_draco_attribute(gltf, reader->source, name);
    if (elements.data) {
        elements.unit = hw_gltf_accessor_layout(gltf, accessor).unit;
    } else {
        elements = hw_gltf_accessor(gltf, accessor, width);
    }
    if (elements.count < reader->stored_count || elements.width < width) {
        hw_gltf_fail(gltf, reader->source, "its %s is too short for its vertices", name);
    }
    return elements;
}

// NULL, or `width` numbers for each used vertex. Only a fourth may be missing from the file.
static float *read_attribute(const primitive_reader *reader, hw_arena *arena, const char *name,
                             size_t width) {
    hw_elements elements = find_attribute(reader, name, hw_min_size(width, 3));
    return elements.data ? hw_gather_floats(arena, elements, reader->used, width) : NULL;
}

static primitive_mode read_mode(hw_gltf *gltf, hw_gltf_object primitive) {
    size_t mode =
        hw_gltf_member(primitive, "mode").json ? hw_gltf_size(gltf, primitive, "mode") : TRIANGLES;
    if (mode > TRIANGLE_FAN) {
        hw_gltf_fail(gltf, primitive, "%zu is not a primitive mode", mode);
    }
    return (primitive_mode)mode;
}

static size_t triangles_of(primitive_mode mode, size_t corners) {
    return mode < TRIANGLES ? 0 : mode == TRIANGLES ? corners / 3 : hw_max_size(corners, 2) - 2;
}

size_t hw_gltf_declared_triangles(hw_gltf *gltf, hw_gltf_object primitive) {
    hw_gltf_object corners = hw_gltf_follow(gltf, primitive, "indices", "accessors");
    if (!corners.json) {
        corners =
            hw_gltf_follow(gltf, hw_gltf_member(primitive, "attributes"), "POSITION", "accessors");
    }
    return triangles_of(read_mode(gltf, primitive), hw_gltf_size(gltf, corners, "count"));
}

static hw_triangle *read_triangles(const primitive_reader *reader, primitive_mode mode,
                                   size_t *triangle_count) {
    hw_gltf *gltf = reader->gltf;
    hw_elements listed = hw_gltf_draco_indices(gltf, reader->source);
    if (listed.data) {
        mode = TRIANGLES;
    } else {
        listed =
            hw_gltf_accessor(gltf, hw_gltf_follow(gltf, reader->source, "indices", "accessors"), 1);
    }
    if (listed.data && listed.type == HW_FLOAT32) {
        hw_gltf_fail(gltf, reader->source, "its indices are not integers");
    }
    size_t count = listed.data ? listed.count : reader->stored_count;
    *triangle_count = triangles_of(mode, count);
    gltf->triangle_count += (double)*triangle_count;
    HW_CHECK_LIMIT(gltf->task, max_triangles, gltf->triangle_count, "triangles");

    hw_arena *arena = mode == TRIANGLES ? gltf->out : reader->scratch;
    uint32_t *indices =
        listed.data ? hw_gather_indices(arena, listed) : HW_ALLOC(arena, uint32_t, count);
    for (size_t i = 0; !listed.data && i < count; i++) {
        indices[i] = (uint32_t)i;
    }
    if (mode == TRIANGLES) {
        return (hw_triangle *)indices;
    }
    hw_triangle *triangles = HW_ALLOC(gltf->out, hw_triangle, *triangle_count);
    for (size_t t = 0; t < *triangle_count; t++) {
        triangles[t] =
            mode == TRIANGLE_FAN
                ? (hw_triangle){{indices[t + 1], indices[t + 2], indices[0]}}
                : (hw_triangle){{indices[t], indices[t + 1 + t % 2], indices[t + 2 - t % 2]}};
    }
    return triangles;
}

static hw_vec3 load_vector(const float *xyz) {
    return hw_v3(xyz[0], xyz[1], xyz[2]);
}

static void store_vector(float *xyz, hw_vec3 vector) {
    memcpy(xyz, (float[]){(float)vector.x, (float)vector.y, (float)vector.z}, 3 * sizeof *xyz);
}

static const float *read_offsets(const primitive_reader *reader, hw_arena *arena,
                                 hw_gltf_object target, const char *name) {
    hw_gltf *gltf = reader->gltf;
    hw_elements offsets =
        hw_gltf_accessor(gltf, hw_gltf_follow(gltf, target, name, "accessors"), 3);
    if (offsets.data && offsets.count < reader->stored_count) {
        hw_gltf_fail(gltf, target, "a morph target is too short for its vertices");
    }
    return offsets.data ? hw_gather_floats(arena, offsets, reader->used, 3) : NULL;
}

static void apply_morph_targets(primitive_reader *reader, hw_gltf_object weighted) {
    for (size_t i = 0; i < hw_gltf_count(reader->source, "targets"); i++) {
        hw_gltf_object given = hw_gltf_entry(weighted, "weights", i);
        double weight = hw_gltf_is(given, HW_JSON_NUMBER) ? given.json->number : 0;
        if (weight == 0) {
            continue;
        }
        hw_check_cancel(reader->gltf->task);
        hw_arena *scratch = hw_child_arena(reader->scratch);
        hw_gltf_object target = hw_gltf_entry(reader->source, "targets", i);
        const float *moves = read_offsets(reader, scratch, target, "POSITION");
        for (size_t v = 0; moves && v < reader->used.count; v++) {
            reader->positions[v] =
                hw_add_scaled(reader->positions[v], load_vector(moves + 3 * v), weight);
        }
        const float *turns =
            reader->normals ? read_offsets(reader, scratch, target, "NORMAL") : NULL;
        for (size_t n = 0; turns && n < 3 * reader->used.count; n++) {
            reader->normals[n] += (float)(weight * turns[n]);
        }
        hw_scratch_end(scratch);
    }
}

typedef struct blend {
    hw_vec3 position, normal;
    double weight;
} blend;

// Returns false if the primitive has no such set of joints.
static bool blend_joint_set(const primitive_reader *reader, const hw_gltf_pose *pose, size_t set,
                            blend *blends) {
    hw_arena *scratch = hw_child_arena(reader->scratch);
    const float *joints =
        read_attribute(reader, scratch, hw_format(scratch, "JOINTS_%zu", set), JOINTS_IN_SET);
    const float *weights =
        read_attribute(reader, scratch, hw_format(scratch, "WEIGHTS_%zu", set), JOINTS_IN_SET);
    for (size_t i = 0; joints && weights && i < JOINTS_IN_SET * reader->used.count; i++) {
        if (weights[i] <= 0) {
            continue;
        }
        if (!(joints[i] >= 0 && joints[i] < (double)pose->joint_count)) {
            hw_gltf_fail(reader->gltf, reader->source, "it uses joint %g of a skin of %zu",
                         joints[i], pose->joint_count);
        }
        size_t v = i / JOINTS_IN_SET;
        hw_affine joint = pose->joints[(size_t)joints[i]];
        blend *sum = &blends[v];
        sum->weight += weights[i];
        sum->position =
            hw_add_scaled(sum->position, hw_affine_apply(joint, reader->positions[v]), weights[i]);
        if (reader->normals) {
            hw_vec3 normal = hw_mat3_apply(joint.linear, load_vector(reader->normals + 3 * v));
            sum->normal = hw_add_scaled(sum->normal, normal, weights[i]);
        }
    }
    hw_scratch_end(scratch);
    return joints && weights;
}

static void apply_skin(primitive_reader *reader, const hw_gltf_pose *pose) {
    blend *blends = HW_ALLOC_ZERO(reader->scratch, blend, reader->used.count);
    for (size_t set = 0; blend_joint_set(reader, pose, set, blends); set++) {
        hw_check_cancel(reader->gltf->task);
    }
    for (size_t v = 0; v < reader->used.count; v++) {
        if (blends[v].weight > 0) {
            reader->positions[v] = hw_scale(blends[v].position, 1 / blends[v].weight);
            if (reader->normals) {
                store_vector(reader->normals + 3 * v, blends[v].normal);
            }
        }
    }
}

static void deform(primitive_reader *reader, const hw_gltf_pose *pose) {
    if (!pose->joints && hw_gltf_count(pose->weighted, "weights") == 0) {
        return;
    }
    apply_morph_targets(reader, pose->weighted);
    if (pose->joints) {
        apply_skin(reader, pose);
    }
    for (size_t v = 0; v < reader->used.count; v++) {
        if (reader->normals) {
            store_vector(reader->normals + 3 * v,
                         hw_normalize(load_vector(reader->normals + 3 * v)));
        }
        if (!hw_vec3_finite(reader->positions[v]) ||
            (reader->normals && !hw_vec3_finite(load_vector(reader->normals + 3 * v)))) {
            hw_gltf_fail(reader->gltf, reader->source, "its weights or joints make it infinite");
        }
    }
}

static void read_appearance(primitive_reader *reader, hw_mesh_part *part) {
    hw_gltf *gltf = reader->gltf;
    size_t count = reader->used.count;
    hw_gltf_material look =
        hw_gltf_read_material(gltf, hw_gltf_follow(gltf, reader->source, "material", "materials"));
    float *uvs = read_attribute(reader, gltf->out,
                                hw_format(reader->scratch, "TEXCOORD_%zu", look.uv_set), 2);
    for (size_t v = 0; uvs && v < count; v++) {
        uvs[2 * v + 1] = 1 - uvs[2 * v + 1];
    }
    const float *colors = read_attribute(reader, gltf->out, "COLOR_0", 4);
    reader->normals = read_attribute(reader, gltf->out, "NORMAL", 3);
    part->material = look.material;
    part->attributes = hw_keep_attributes(
        gltf->out, (hw_attributes){.normals = {reader->normals, reader->normals ? count : 0},
                                   .uvs = {uvs, uvs ? count : 0},
                                   .colors = {colors, colors ? count : 0}});
}

hw_mesh_part hw_gltf_read_primitive(hw_gltf *gltf, hw_gltf_object primitive,
                                    const hw_gltf_pose *pose) {
    hw_mesh *mesh = HW_NEW(gltf->out, hw_mesh);
    hw_mesh_part part = {.mesh = mesh};
    primitive_mode mode = read_mode(gltf, primitive);
    primitive_reader reader = {gltf, .source = primitive};
    hw_elements positions =
        mode >= TRIANGLES ? find_attribute(&reader, "POSITION", 3) : (hw_elements){0};
    if (!positions.data) {
        hw_warn(gltf->task, "points, lines and primitives without positions are ignored");
        return part;
    }
    reader.scratch = hw_child_arena(gltf->scratch);
    reader.stored_count = positions.count;
    hw_triangle *triangles = read_triangles(&reader, mode, &mesh->triangle_count);
    reader.used =
        hw_select_vertices(reader.scratch, triangles, mesh->triangle_count, positions.count);
    reader.positions = hw_gather_positions(gltf->out, positions, reader.used);
    *mesh = (hw_mesh){reader.positions, reader.used.count, triangles, mesh->triangle_count};
    if (gltf->reader->appearance) {
        read_appearance(&reader, &part);
    }
    deform(&reader, pose);
    hw_scratch_end(reader.scratch);
    return part;
}
