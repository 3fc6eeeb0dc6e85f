// The parts of the MJCF exporter. docs/mjcf.md describes what they write.
#ifndef HW_EXPORT_MJCF_MJCF_H
#define HW_EXPORT_MJCF_MJCF_H

#include "base/xml.h"
#include "export/mjcf/mechanism.h"
#include "hullwright/options.h"

// MuJoCo has a namespace for each kind of element.
typedef enum hw_mjcf_kind {
    HW_MJCF_BODY,
    HW_MJCF_JOINT,
    HW_MJCF_GEOM,
    HW_MJCF_SITE,
    HW_MJCF_MESH,
    HW_MJCF_TEXTURE,
    HW_MJCF_MATERIAL,
    HW_MJCF_TENDON,
    HW_MJCF_EQUALITY,
    HW_MJCF_ACTUATOR,
    HW_MJCF_KINDS,
} hw_mjcf_kind;

// A joint's share of the starting keyframe.
typedef struct hw_mjcf_state {
    size_t dof_count; // A quaternion makes the positions one more.
    double qpos[7], qvel[6];
    bool is_posed; // Whether `qpos` differs from the bodies' poses.
} hw_mjcf_state;

typedef struct hw_mjcf {
    hw_arena *arena;
    hw_model_files *files;
    const hw_output_options *options;
    double timestep;
    hw_xml *asset, *world, *contact, *tendon, *equality, *actuator; // Sections of the file.
    hw_string_map names[HW_MJCF_KINDS];
    hw_string_map assets;      // From what defines an asset to its name.
    hw_map states;             // From a joint's element to its hw_mjcf_state.
    HW_ARRAY(double) controls; // At the start, for each actuator.
    size_t masked_entities;    // Those that took a bit of contype.
} hw_mjcf;

// A rigid entity as it is written.
typedef struct hw_mjcf_entity {
    hw_mechanism mechanism;
    hw_xml **bodies; // By link.
    const char **
        *joint_names; // By joint, then degree of freedom. NULL for all but hinges and slides.
    int32_t contype;  // The bit that keeps its geoms from each other, or 0.
} hw_mjcf_entity;

// Adds an element whose name is `name`, made unique.
hw_xml *hw_mjcf_add(hw_mjcf *mjcf, hw_xml *parent, const char *tag, hw_mjcf_kind kind,
                    const char *name);
void hw_mjcf_set_pose(hw_xml *element, hw_pose pose);
// Writes nothing for a range with no bound.
void hw_mjcf_set_range(hw_xml *element, const char *attribute, hw_range range);
// Makes a limit or an equality as hard as the timestep allows. The attributes end in `suffix`.
void hw_mjcf_harden(const hw_mjcf *mjcf, hw_xml *element, const char *suffix);

static inline const char *hw_mjcf_name(const hw_xml *element) {
    return hw_xml_get(element, "name");
}

// geoms.c
void hw_mjcf_add_geoms(hw_mjcf *mjcf, const hw_mjcf_entity *entity, size_t link,
                       bool show_colliders);
void hw_mjcf_set_friction(hw_mjcf *mjcf, hw_xml *element, const hw_geom *geom);

// joints.c: a link's joints and drives.
void hw_mjcf_add_joints(hw_mjcf *mjcf, hw_mjcf_entity *entity, size_t link);
void hw_mjcf_add_tendons(hw_mjcf *mjcf, const hw_mjcf_entity *entity);

// constraints.c: loops, cone limits and mimics, once the bodies and joints are written.
void hw_mjcf_add_constraints(hw_mjcf *mjcf, const hw_mjcf_entity *entity);

// contacts.c
int32_t hw_mjcf_choose_contype(hw_mjcf *mjcf, const hw_entity *entity);
void hw_mjcf_add_exclusions(hw_mjcf *mjcf, const hw_scene *scene, const hw_mjcf_entity *entities);

// deformable.c
void hw_mjcf_add_deformable(hw_mjcf *mjcf, const hw_entity *entity);

#endif
