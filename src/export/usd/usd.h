// The parts of the USD exporter. docs/export.md describes what they write.
//
// A layer is written from top to bottom, and a prim may refer to a later one, so the exporter first
// plans the tree of prims and their paths, and then has each write itself.
#ifndef HW_EXPORT_USD_USD_H
#define HW_EXPORT_USD_USD_H

#include "export/model_files.h"

typedef struct hw_usd_export hw_usd_export;
typedef struct hw_planned_prim hw_planned_prim;

// Begins the prim and writes its properties. The caller adds its planned children, and ends it.
typedef void hw_prim_writer(hw_usd_export *usd, const hw_planned_prim *prim);

typedef HW_ARRAY(const char *) hw_name_list;

// An entity with valid masses, and the prims of its parts.
typedef struct hw_planned_entity {
    hw_entity entity;
    hw_planned_prim **links, **joints;
    const hw_mimic **follows;    // By joint, or NULL.
    const hw_planned_prim *root; // The link or joint that has ArticulationRootAPI, or NULL.
} hw_planned_entity;

struct hw_planned_prim {
    const char *name, *path;
    hw_planned_prim *parent;
    HW_ARRAY(hw_planned_prim *) children;
    hw_string_map child_names;
    hw_prim_writer *write; // NULL for a prim that only groups others.
    const hw_planned_entity *owner;
    const void *subject;              // What it stands for, of the type that `write` expects.
    size_t index;                     // Of a joint, in its entity.
    hw_name_list related;             // What a link or a group filters, or an actuator's target.
    const hw_planned_prim *colliders; // The child of a link that has them, or NULL.
};

struct hw_usd_export {
    hw_arena *arena; // While a prim is written, it lasts only as long as that.
    hw_model_files *files;
    hw_usd_writer writer;
    hw_planned_prim top, *default_prim, *prototypes, *materials;
    hw_string_map prims;  // By the path that each was asked for at.
    hw_string_map shared; // Materials and meshes, by what defines them.
    HW_ARRAY(const hw_image *) images;
};

// stage.c

// A new child, whose name is `name` made valid and unique.
hw_planned_prim *hw_plan_prim(hw_usd_export *usd, hw_planned_prim *parent, const char *name,
                              hw_prim_writer *write, const void *subject);
// The child of this name, made if need be, that groups others.
hw_planned_prim *hw_plan_group(hw_usd_export *usd, hw_planned_prim *parent, const char *name);

// `schemas` is a list with spaces between its names.
void hw_begin_planned(hw_usd_export *usd, const hw_planned_prim *prim, const char *type,
                      const char *schemas);
// Attributes of the prim that is open. `type` is as in hw_usd_reals_value.
void hw_put_real(hw_usd_export *usd, const char *type, const char *name, double value);
void hw_put_vec3(hw_usd_export *usd, const char *type, const char *name, hw_vec3 value);
void hw_put_token(hw_usd_export *usd, const char *name, unsigned flags, const char *value);
void hw_put_target(hw_usd_export *usd, const char *name, const char *path);
void hw_put_transform(hw_usd_export *usd, hw_pose pose, hw_vec3 scale);

// shapes.c: a link's geoms, or a deformable entity's.
void hw_plan_shapes(hw_usd_export *usd, hw_planned_prim *prim);

// materials.c. Each returns the path of a material, planned on its first use.
const char *hw_plan_look(hw_usd_export *usd, const hw_material *material);
const char *hw_plan_contact(hw_usd_export *usd, hw_contact contact);
const char *hw_plan_substance(hw_usd_export *usd, const hw_entity *entity);

// filters.c, once the shapes are planned.
void hw_plan_filters(hw_usd_export *usd, const hw_scene *scene, const hw_planned_entity *entities);

// joints.c
hw_prim_writer hw_write_usd_joint;
void hw_plan_actuators(hw_usd_export *usd, const hw_planned_entity *planned, hw_planned_prim *home);
// The schemas and attributes of an articulation's root, if `prim` is one.
const char *hw_articulation_schemas(const hw_planned_prim *prim);
void hw_put_self_collision(hw_usd_export *usd, const hw_entity *entity);

#endif
