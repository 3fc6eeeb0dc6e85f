// What the parts of the USD importer share. A walk of the stage lists bodies, shapes, joints and
// couplings; the meshes are then read in parallel, and the lists are split into entities.
#ifndef HW_IMPORT_USD_IMPORTER_H
#define HW_IMPORT_USD_IMPORTER_H

#include "base/text.h"
#include "import/usd/import.h"
#include "import/usd/material.h"
#include "import/usd/mesh.h"
#include "import/usd/patterns.h"
#include "scene/kinematics.h"

// Past this, exporters mean infinity: they write the largest float, in any unit.
#define HW_USD_HUGE 1e29

// A link to be: a rigid body, a static collider, or the scenery.
typedef struct hw_usd_body {
    hw_link link;
    const hw_usd_prim *prim;
    hw_affine world; // From the prim's own space to the scene's.
    size_t outer;    // The rigid body that it is nested in and moves with, or HW_NONE.
    double density;
    hw_switch self_collision;
    bool is_scenery, is_articulation_root, has_joint, has_collision_api;
    hw_link_ref ref; // Where it ends up.
} hw_usd_body;

// A geometry prim, or one instance of it.
typedef struct hw_usd_shape_use {
    const char *name;
    const hw_usd_prim *prim;
    const hw_usd_prim *collider;    // The prim whose CollisionAPI covers it, or NULL.
    const hw_usd_prim *proxy_scope; // A proxy is not drawn if there is render geometry under this.
    size_t body;
    size_t mass_group;   // Into `mass_groups`, or HW_NONE.
    size_t previous_use; // Of the same prim, or HW_NONE.
    hw_affine world;
    const struct hw_usd_geometry *geometry;
    double density;
    bool drawn, collides_by_name, collision_enabled;
    bool collides; // Decided with its entity.
} hw_usd_shape_use;

// MassAPI on a collider, or on a prim above several, which then share it by volume.
typedef struct hw_usd_mass_group {
    hw_inertial inertial; // In the link's frame.
    double volume;
} hw_usd_mass_group;

// What is known of each prim. Under a PointInstancer, it is of the latest instance.
typedef struct hw_usd_prim_note {
    uint32_t body, joint, shape; // One more than the index, so that 0 is none.
    bool has_render_geometry, is_being_instanced;
    struct hw_usd_geometry *geometry;
    const struct hw_usd_instancer *instancer;
    struct hw_usd_tally *tally; // Of an instancer.
} hw_usd_prim_note;

// A prim that refers to others, and so is read after the walk.
typedef struct hw_usd_pending {
    const hw_usd_prim *prim;
    const char *name;
} hw_usd_pending;

typedef struct hw_usd_importer {
    hw_task *task;
    hw_arena *out, *scratch;
    const hw_options *options;
    const hw_usd_stage *stage;
    const hw_usd_prim *top;
    hw_usd_scope scope;
    double metres, kilograms; // In one unit of the stage.
    hw_affine stage_to_scene;
    bool mujoco_degrees; // The unit of mjc:springref.
    bool inverts_groups; // PhysX's switch for all collision groups.
    const char *first_fault;
    bool roles_by_name, has_collision_api;

    hw_usd_materials *materials;
    hw_usd_patterns *collision_patterns, *visual_patterns;
    hw_usd_meshes meshes;
    hw_shape_store store;
    hw_usd_prim_note *notes;

    // Joints refer to `bodies`, and couplings to `joints`, until they move to their entities.
    HW_ARRAY(hw_usd_body) bodies;
    HW_ARRAY(hw_usd_shape_use) shapes;
    HW_ARRAY(hw_usd_mass_group) mass_groups;
    HW_ARRAY(hw_joint) joints;
    HW_ARRAY(hw_mimic) mimics;
    HW_ARRAY(hw_tendon) tendons;
    HW_ARRAY(hw_usd_pending) pending;
    HW_ARRAY(const hw_usd_prim *) filter_prims;
} hw_usd_importer;

// The index that a field of a note stands for, or HW_NONE.
static inline size_t hw_usd_noted(uint32_t field) {
    return (size_t)field - 1;
}

static inline const char *hw_usd_path(const hw_usd_importer *importer, const hw_usd_prim *prim) {
    return hw_usd_prim_path(importer->scratch, prim);
}

// import.c. Leaves out a malformed prim with a warning. That is an error if physics depends on the
// prim, or if in the end nothing else is left.
void hw_usd_report_fault(hw_usd_importer *importer, const hw_usd_prim *prim, const char *fault,
                         bool has_physics);

// attribute.c. Each gives the attribute, else `fallback`. NaN fails the task, as does an infinite
// vector or rotation.
double hw_usd_real_or(hw_task *task, const hw_usd_prim *prim, const char *name, double fallback);
bool hw_usd_bool_or(hw_task *task, const hw_usd_prim *prim, const char *name, bool fallback);
// An upper bound times `unit`. One that is negative, huge or not there is `none`.
double hw_usd_bound_or(hw_task *task, const hw_usd_prim *prim, const char *name, double unit,
                       double none);
hw_vec3 hw_usd_vec3_or(hw_task *task, const hw_usd_prim *prim, const char *name, hw_vec3 fallback);
hw_quat hw_usd_rotation(hw_task *task, const hw_usd_prim *prim, const char *name);
// 0, 1 or 2 for the token X, Y or Z.
int hw_usd_axis_or(hw_arena *scratch, const hw_usd_prim *prim, const char *name, int fallback);
// The instance name of an applied schema such as "PhysicsDriveAPI:", or NULL for another schema.
const char *hw_usd_instance_of(const char *applied, const char *schema);

// transform.c. The world transform of a prim whose parent has `parent`. `resets`, unless it is
// NULL, is set if the prim ignores its parent's.
hw_affine hw_usd_world_of(const hw_usd_importer *importer, const hw_usd_prim *prim,
                          hw_affine parent, bool *resets);

// walk.c. Fills the lists from what is under `top`.
void hw_usd_walk(hw_usd_importer *importer);

// body.c
hw_usd_body hw_usd_new_body(const hw_usd_prim *prim, const char *name, hw_affine world);
void hw_usd_read_rigid_body(const hw_usd_importer *importer, hw_usd_body *body);
// The MassAPI of a prim at `world`, in the frame of a link.
hw_inertial hw_usd_read_mass(const hw_usd_importer *importer, const hw_usd_prim *prim,
                             hw_affine world, const hw_link *link);
// In kg/m³, or NaN.
double hw_usd_read_density(const hw_usd_importer *importer, const hw_usd_prim *prim);
hw_switch hw_usd_read_self_collision(hw_task *task, const hw_usd_prim *prim);

// geometry.c. NULL for a prim that is no shape, or is one that cannot be used.
const struct hw_usd_geometry *hw_usd_find_geometry(hw_usd_importer *importer,
                                                   const hw_usd_prim *prim);
// Gives the bodies their geoms, once the meshes are read and `collides` is decided.
void hw_usd_make_geoms(hw_usd_importer *importer);

// joint.c
bool hw_usd_is_joint(const hw_usd_prim *prim);
void hw_usd_read_joint(hw_usd_importer *importer, hw_usd_pending source);

// dof.c. Reads all but the limit. `instance` is that of its schemas: "angular", "rotX" ...
void hw_usd_read_dof(const hw_usd_importer *importer, const hw_usd_prim *prim, hw_joint_type type,
                     const char *instance, hw_dof *dof);
// Radians or metres in one unit of a position on the stage.
static inline double hw_usd_position_unit(const hw_usd_importer *importer, const hw_dof *dof) {
    return dof->angular ? hw_radians(1) : importer->metres;
}
// Newton metres or newtons in one unit of an effort.
static inline double hw_usd_effort_unit(const hw_usd_importer *importer, const hw_dof *dof) {
    return importer->kilograms * importer->metres * (dof->angular ? importer->metres : 1);
}

// coupling.c. Reads the mimics, tendons and actuators of prims whose joints have been read. An
// actuator that has no target of its own gets NaN, which stands for the starting position.
bool hw_usd_is_coupling(const hw_usd_prim *prim);
void hw_usd_read_couplings(hw_usd_importer *importer, const hw_usd_pending *prims, size_t count);

// entity.c
void hw_usd_make_entities(hw_usd_importer *importer, hw_scene *scene);

// filter.c. The stage's entities are the scene's from `first_entity` on.
void hw_usd_make_filters(hw_usd_importer *importer, hw_scene *scene, size_t first_entity);

#endif
