#include "import/import.h"

#include "base/file.h"
#include "base/text.h"
#include "geometry/mesh.h"
#include "import/mesh_file.h"
#include "import/urdf.h"
#include "options/table.h"
#include "scene/kinematics.h"
#include "scene/primitive.h"

// Longest sides, in metres, past which a file was probably made in other units.
static const double SMALLEST_PLAUSIBLE = 0.001, LARGEST_MOVABLE = 10, LARGEST_STATIC = 1000;

static bool is_usd(const char *path) {
    return hw_has_extension(path, ".usd") || hw_has_extension(path, ".usda") ||
           hw_has_extension(path, ".usdc") || hw_has_extension(path, ".usdz");
}

bool hw_reads_format(const char *path) {
    return path && (hw_is_mesh_file(path) || is_usd(path) || hw_has_extension(path, ".urdf"));
}

static hw_affine scaling(hw_vec3 scale) {
    return (hw_affine){hw_mat3_diagonal(scale)};
}

static hw_pose morph_pose(hw_task *task, const hw_morph_options *morph) {
    hw_quat q = morph->quat;
    if (!isnan(q.w) && !isnan(morph->euler.x)) {
        hw_fail(task, HW_ERROR_ARGUMENT, "give euler or quat, not both");
    }
    if (q.w == 0 && q.x == 0 && q.y == 0 && q.z == 0) {
        hw_fail(task, HW_ERROR_ARGUMENT, "quat is zero, which is no rotation; 1 0 0 0 is none");
    }
    if (!isnan(morph->euler.x)) {
        return (hw_pose){morph->pos, hw_quat_from_euler(hw_scale(morph->euler, hw_radians(1)))};
    }
    return (hw_pose){morph->pos, isnan(q.w) ? hw_identity_quat() : hw_quat_normalize(q)};
}

// One collider for several parts, since a change of material is no edge of the solid.
static hw_geom merge_parts(hw_arena *out, const char *name, const hw_mesh_part *parts, size_t count,
                           hw_affine placement) {
    hw_mesh merged = hw_merge_mesh_parts(out, parts, count, placement);
    hw_geom geom = hw_default_geom(name, HW_GEOM_MESH);
    geom.mesh = HW_COPY(out, hw_mesh, &merged, 1);
    return geom;
}

static void add_colliders(hw_arena *out, hw_link *link, const hw_mesh_file *file,
                          hw_affine placement, bool merges_all) {
    link->collision_geoms = HW_ALLOC(out, hw_geom, merges_all ? 1 : file->part_count);
    for (size_t first = 0, end; first < file->part_count; first = end) {
        const hw_mesh_part *part = &file->parts[first];
        end = first + 1;
        while (end < file->part_count &&
               (merges_all || hw_equal(file->parts[end].name, part->name))) {
            end++;
        }
        link->collision_geoms[link->collision_geom_count++] =
            end - first == 1 ? link->visual_geoms[first]
                             : merge_parts(out, merges_all ? link->name : part->name, part,
                                           end - first, placement);
    }
}

static void import_mesh_file(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                             const hw_morph_options *morph) {
    hw_mesh_file file = hw_read_mesh_file(task, out, path);
    hw_file_up up = morph->file_meshes_are_zup == HW_AUTO ? file.up
                    : morph->file_meshes_are_zup == HW_ON ? HW_FILE_UP_Z
                                                          : HW_FILE_UP_Y;
    hw_affine upright = {hw_mat3_from_quat(hw_up_rotation(up))};
    for (int i = 0; i < 9; i++) {
        upright.linear.m[i / 3][i % 3] = round(upright.linear.m[i / 3][i % 3]);
    }
    hw_affine placement = hw_affine_mul(scaling(morph->scale), upright);

    const char *stem = hw_path_stem(out, path);
    hw_entity entity = hw_single_link_entity(out, hw_valid_utf8(out, stem, strlen(stem)));
    hw_link *link = entity.links;
    link->visual_geoms = HW_ALLOC(out, hw_geom, file.part_count);
    link->visual_geom_count = file.part_count;
    for (size_t i = 0; i < file.part_count; i++) {
        link->visual_geoms[i] = hw_part_geom(out, &file.parts[i], placement);
    }
    const char *subject = hw_set_subject(task, path);
    add_colliders(out, link, &file, placement, morph->merge_submeshes_for_collision);
    hw_set_subject(task, subject);
    hw_append_entity(out, scene, &entity);
}

// What to do with a file that people take for one of ours.
static const char *advice_for(const char *path) {
    static const char *const ADVICE[][2] = {
        {".xacro", "run xacro on it first; "},
        {".xml .mjcf", "MJCF is written but not read, and a URDF file must end in .urdf; "},
        {".step .stp .iges .igs .sldprt .sldasm .f3d .blend", "export it as a mesh first; "},
    };
    const char *extension = hw_path_extension(path);
    for (size_t i = 0; i < HW_COUNT_OF(ADVICE) && *extension; i++) {
        const char *found = strcasestr(ADVICE[i][0], extension);
        if (found && found[strlen(extension)] <= ' ') {
            return ADVICE[i][1];
        }
    }
    return "";
}

static void warn_of_idle_options(hw_task *task, const char *path, const hw_options *options) {
    const hw_morph_options *morph = &options->morph, usual = hw_default_options().morph;
    if (is_usd(path) && morph->file_meshes_are_zup != HW_AUTO) {
        hw_warn(task, "%s: file_meshes_are_zup does not apply to USD; use up_axis", path);
    }
    if (!is_usd(path) && options->physics.up_axis != HW_UP_FROM_STAGE) {
        hw_warn(task, "%s: up_axis applies only to USD; use file_meshes_are_zup", path);
    }
    if (!is_usd(path) && !isnan(options->physics.meters_per_unit)) {
        hw_warn(task, "%s: meters_per_unit applies only to USD; use scale", path);
    }
    if (morph->body_type == HW_AS_RIGID && (morph->youngs_modulus != usual.youngs_modulus ||
                                            morph->poissons_ratio != usual.poissons_ratio)) {
        hw_warn(task,
                "%s: the body is rigid, so its elasticity has no effect; set body_type to fem",
                path);
    }
}

// Returns the scale that is left to apply.
static hw_vec3 read_entities(hw_task *task, hw_arena *out, hw_scene *scene, const char *path,
                             const hw_options *options, hw_usd_scope scope) {
    const hw_morph_options *morph = &options->morph;
    warn_of_idle_options(task, path, options);
    if (hw_is_mesh_file(path)) {
        import_mesh_file(task, out, scene, path, morph);
        return hw_v3(1, 1, 1);
    }
    if (!hw_reads_format(path)) {
        hw_fail(task, HW_ERROR_UNSUPPORTED,
                "%s: unknown format; %sHullwright reads .usd, .usda, .usdc, .usdz, .urdf, .obj, "
                ".stl, .gltf, .glb, .dae, .ply and .fbx",
                path, advice_for(path));
    }
    if (hw_min_component(morph->scale) != hw_max_component(morph->scale)) {
        hw_fail(task, HW_ERROR_ARGUMENT, "%s: only a mesh file takes a scale for each axis", path);
    }
    if (!is_usd(path)) {
        hw_import_urdf(task, out, scene, path, options);
    } else {
        hw_import_usd(task, out, scene, path, options, scope);
    }
    return morph->scale;
}

static void override_physics(hw_link *link, const hw_morph_options *morph) {
    if (morph->recompute_inertia) {
        link->authored = hw_unset_inertial();
    }
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        hw_geom *geom = &link->collision_geoms[i];
        geom->authored = morph->recompute_inertia ? NULL : geom->authored;
        geom->density = isnan(morph->density) ? geom->density : morph->density;
        if (!isnan(morph->friction)) {
            geom->contact.static_friction = geom->contact.dynamic_friction = morph->friction;
        }
    }
}

static void apply_morph(hw_entity *entity, const hw_morph_options *morph) {
    if (morph->fixed != HW_AUTO) {
        hw_set_entity_fixed(entity, morph->fixed == HW_ON);
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        override_physics(&entity->links[i], morph);
        if (!morph->visualization) {
            entity->links[i].visual_geom_count = 0;
        }
    }
    if (morph->body_type != HW_AS_RIGID) {
        entity->body = (hw_body){morph->body_type, morph->youngs_modulus, morph->poissons_ratio,
                                 isnan(morph->density) ? HW_DEFAULT_DENSITY : morph->density};
    }
}

// `sizes` remembers the meshes that were measured.
static double longest_side(hw_arena *scratch, hw_map *sizes, const hw_geom *geom) {
    if (geom->type != HW_GEOM_MESH) {
        return geom->type == HW_GEOM_PLANE ? 0 : 2 * hw_max_component(geom->size);
    }
    hw_map_value *known = hw_map_insert(scratch, sizes, (uintptr_t)geom->mesh, NULL);
    if (!known->pointer) {
        hw_vec3 size = hw_box_size(hw_parallel_point_bounds(
            hw_arena_task(scratch), geom->mesh->vertices, geom->mesh->vertex_count));
        known->pointer = HW_COPY(scratch, hw_vec3, &size, 1);
    }
    return hw_max_component(hw_vec3_abs(hw_mul(*(hw_vec3 *)known->pointer, geom->scale)));
}

static void check_size(hw_task *task, const hw_scene *scene, const char *path) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_map sizes = {0};
    double largest = 0, movable = 0;
    for (size_t e = 0; e < scene->entity_count; e++) {
        const hw_entity *entity = &scene->entities[e];
        for (const hw_link *link = entity->links; link < entity->links + entity->link_count;
             link++) {
            for (size_t i = 0; i < link->collision_geom_count; i++) {
                double side = longest_side(scratch, &sizes, &link->collision_geoms[i]);
                largest = hw_max(largest, side);
                movable = link->fixed ? movable : hw_max(movable, side);
            }
        }
    }
    if (movable > LARGEST_MOVABLE || largest > LARGEST_STATIC) {
        hw_warn(task,
                "%s: a shape is %.4g m long, which is implausible; if the file is in millimetres, "
                "set scale to 0.001",
                path, movable > LARGEST_MOVABLE ? movable : largest);
    } else if (largest > 0 && largest < SMALLEST_PLAUSIBLE) {
        hw_warn(task,
                "%s: the largest shape is %.4g m long, which is implausible; check the file's "
                "units, and set scale",
                path, largest);
    }
    hw_scratch_end(scratch);
}

hw_scene hw_import(hw_task *task, hw_arena *out, const char *path, const hw_options *options,
                   hw_usd_scope scope) {
    const hw_morph_options *morph = &options->morph;
    hw_pose pose = morph_pose(task, morph);
    if (!morph->visualization && !morph->collision) {
        hw_fail(task, HW_ERROR_ARGUMENT,
                "with visualization and collision both off, nothing is left");
    }
    hw_scene scene = hw_default_scene();
    hw_vec3 scale = read_entities(task, out, &scene, path, options, scope);
    const char *file = hw_string_copy(out, path);
    const hw_options *kept = hw_copy_options(out, options);
    for (hw_entity *entity = scene.entities; entity < scene.entities + scene.entity_count;
         entity++) {
        entity->file = file;
        entity->options = kept;
        hw_place_entity(out, entity, pose, scale);
        apply_morph(entity, morph);
    }
    check_size(task, &scene, path);
    return scene;
}

// The geoms that a single stage works on: what is drawn, or else what collides.
static hw_mesh flatten_scene(hw_task *task, hw_arena *out, const hw_scene *scene) {
    hw_arena *scratch = hw_scratch_begin(task);
    HW_ARRAY(hw_mesh) meshes = {0};
    size_t triangles = 0;
    for (size_t e = 0; e < scene->entity_count; e++) {
        const hw_entity *entity = &scene->entities[e];
        for (const hw_link *link = entity->links; link < entity->links + entity->link_count;
             link++) {
            bool is_drawn = link->visual_geom_count > 0;
            hw_mesh mesh = hw_merge_geoms(
                scratch, is_drawn ? link->visual_geoms : link->collision_geoms,
                is_drawn ? link->visual_geom_count : link->collision_geom_count, link->world);
            triangles += mesh.triangle_count;
            HW_CHECK_LIMIT(task, max_triangles, triangles, "triangles");
            HW_PUSH(scratch, &meshes, mesh);
        }
    }
    hw_mesh whole = hw_mesh_concatenate(out, meshes.items, meshes.count);
    hw_scratch_end(scratch);
    return whole;
}

hw_mesh hw_merge_geoms(hw_arena *out, const hw_geom *geoms, size_t count, hw_pose frame) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    HW_ARRAY(hw_mesh) meshes = {0};
    size_t triangles = 0;
    for (const hw_geom *geom = geoms; geom < geoms + count; geom++) {
        hw_mesh mesh = geom->type == HW_GEOM_MESH
                           ? *geom->mesh
                           : hw_tessellate(scratch, geom->type, geom->size).mesh;
        triangles += mesh.triangle_count;
        HW_CHECK_LIMIT(task, max_triangles, triangles, "triangles");
        hw_affine placement = hw_affine_from_pose(hw_pose_mul(frame, geom->pose), geom->scale);
        HW_PUSH(scratch, &meshes, hw_mesh_transform(scratch, &mesh, placement));
    }
    hw_mesh merged = hw_mesh_concatenate(out, meshes.items, meshes.count);
    hw_scratch_end(scratch);
    return merged;
}

static hw_mesh load_mesh(hw_task *task, hw_arena *out, const char *path,
                         const hw_options *options) {
    hw_vec3 scale = hw_v3(1, 1, 1);
    hw_mesh mesh;
    if (hw_is_mesh_file(path)) {
        mesh = hw_read_mesh(task, out, path);
        if (hw_vec3_equal(options->morph.scale, scale)) {
            return mesh;
        }
        scale = options->morph.scale;
    } else {
        hw_arena *scratch = hw_scratch_begin(task);
        hw_scene scene = hw_default_scene();
        scale = read_entities(task, scratch, &scene, path, options, HW_USD_WHOLE_STAGE);
        if (scene.missing_layers.count > 0 && !options->stage.allow_missing) {
            hw_fail(task, HW_ERROR_INPUT, "%s", hw_describe_missing_layers(scratch, &scene, path));
        }
        hw_set_subject(task, path);
        mesh = flatten_scene(task, scratch, &scene);
    }
    hw_set_subject(task, path);
    mesh = hw_mesh_transform(out, &mesh, scaling(scale));
    hw_check_mesh(task, &mesh);
    return mesh;
}

const char *hw_describe_missing_layers(hw_arena *out, const hw_scene *scene, const char *path) {
    hw_text text = {.arena = out};
    hw_append_format(&text,
                     "%s: the model would be incomplete; point asset_map at copies, or set "
                     "allow_missing to go on without these layers (%zu):",
                     path, scene->missing_layers.count);
    for (size_t i = 0; i < scene->missing_layers.count; i++) {
        hw_append_format(&text, "\n  %s", scene->missing_layers.items[i]);
    }
    return hw_text_string(&text);
}

hw_status hw_load_mesh(hw_context *context, const char *path, const hw_options *options,
                       hw_mesh **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!path || !result) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the path or the result is NULL");
        }
        *result = NULL;
        double start = hw_now();
        hw_options checked = hw_checked_options(task, options);
        hw_arena *out = hw_scratch_begin(task);
        hw_mesh mesh = load_mesh(task, out, path, &checked);
        *result = hw_publish(out, &mesh, sizeof mesh);
        hw_record_time(task, "import", start);
    }
    return hw_call_end(task);
}
