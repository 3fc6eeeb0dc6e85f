// Loading files into a scene, and processing their geometry.
#ifndef HULLWRIGHT_MODEL_H
#define HULLWRIGHT_MODEL_H

#include "base.h"

typedef struct hw_scene hw_scene; // Defined in scene.h.

// What an entity is made of.
typedef enum hw_body_type { HW_AS_RIGID, HW_AS_FEM, HW_AS_PARTICLES } hw_body_type;

// How a file becomes entities. NaN means unset.
typedef struct hw_morph_options {
    hw_vec3 scale;
    hw_vec3 pos;
    hw_vec3 euler; // Degrees about the fixed X, then Y, then Z.
    hw_quat quat;
    hw_switch fixed;
    bool visualization;
    bool collision;
    hw_switch file_meshes_are_zup;
    bool merge_submeshes_for_collision;
    double mass;
    double density;
    double friction;
    bool recompute_inertia;
    hw_body_type body_type;
    double youngs_modulus;
    double poissons_ratio;
} hw_morph_options;

// Which route a collision mesh takes.
typedef struct hw_collision_options {
    hw_switch convexify;
    hw_switch decimate;
    double decompose_object_error_threshold;
    double decompose_robot_error_threshold;
    bool sdf;
} hw_collision_options;

// Whether the extension is that of a USD, URDF or mesh file.
HW_API bool hw_reads_format(const char *path);

// All the triangles of a mesh file, in the file's own frame, times `options->morph.scale`. From
// USD or URDF it takes what is drawn, in metres with Z up.
HW_API hw_status hw_load_mesh(hw_context *context, const char *path, const hw_options *options,
                              hw_mesh **result);

// Writes one OBJ object for each mesh.
HW_API hw_status hw_write_obj(hw_context *context, const hw_mesh *meshes, size_t count,
                              const char *path);

// An empty scene, for hw_free.
HW_API hw_status hw_scene_create(hw_context *context, hw_scene **result);

// Both read a USD, URDF or mesh file, and append to the scene's entities; a failure leaves the
// scene as it was. From USD, the first takes all of the stage, and the second the one entity at
// `prim_path` or else at the default prim. The entities keep a copy of the options, for the build.
HW_API hw_status hw_scene_add_stage(hw_context *context, hw_scene *scene, const char *path,
                                    const hw_options *options);
HW_API hw_status hw_scene_add_entity(hw_context *context, hw_scene *scene, const char *path,
                                     const hw_options *options);

// Processes the entities that were added since the last build: collision geometry, mass
// properties, and the volumes of deformables. A failure leaves the scene as it was.
HW_API hw_status hw_scene_build(hw_context *context, hw_scene *scene);

typedef enum hw_report_format { HW_REPORT_JSON, HW_REPORT_TREE } hw_report_format;

typedef struct hw_report {
    const char *text; // UTF-8, terminated.
    size_t size;
} hw_report;

// Describes the scene as it stands, built or not. docs/cli.md lists the JSON fields.
HW_API hw_status hw_scene_report(hw_context *context, const hw_scene *scene,
                                 hw_report_format format, hw_report **result);

typedef struct hw_cache_summary {
    const char *folder;
    struct {
        const char *extension; // ".cvx", ".tet", ".gsd", ".rm", ".ptc" and ".tex".
        int64_t entries, bytes;
    } kinds[6];
    int64_t removed_entries, removed_bytes;
} hw_cache_summary;

// Removes the least recently used entries until at most `max_bytes` are left, and describes what
// is left: 0 clears the cache, and INT64_MAX only describes it. Other files are never touched.
HW_API hw_status hw_cache_trim(hw_context *context, int64_t max_bytes, hw_cache_summary **result);

#endif
