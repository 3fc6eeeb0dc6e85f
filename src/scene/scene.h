// Building the scene model, and small questions about it.
#ifndef HW_SCENE_SCENE_H
#define HW_SCENE_SCENE_H

#include "base/arena.h"
#include "base/math.h"
#include "hullwright/scene.h"

#define HW_STANDARD_GRAVITY 9.81
#define HW_DEFAULT_DENSITY 1000.0

static inline hw_range hw_unbounded(void) {
    return (hw_range){-INFINITY, INFINITY};
}

// Each part starts from its default: nothing authored, no limits, identity poses. Names are
// borrowed.
hw_scene hw_default_scene(void);
hw_entity hw_default_entity(const char *name);
hw_link hw_default_link(const char *name);
hw_geom hw_default_geom(const char *name, hw_geom_type type);
hw_drive hw_default_drive(void);
hw_dof hw_default_dof(bool angular, hw_vec3 axis);
hw_inertial hw_unset_inertial(void);
// With the degrees of freedom of its type, along X where there is one. A D6 has none yet.
hw_joint hw_default_joint(hw_arena *out, const char *name, hw_joint_type type);

// An entity of one floating link that has the same name.
hw_entity hw_single_link_entity(hw_arena *out, const char *name);

// `out` is the scene's arena. The entity's pointer holds until the next one is added.
hw_entity *hw_append_entity(hw_arena *out, hw_scene *scene, const hw_entity *entity);
void hw_append_filter(hw_arena *out, hw_scene *scene, hw_filter filter);

// A copy with its own strings and lists.
const hw_options *hw_copy_options(hw_arena *out, const hw_options *options);

static inline bool hw_link_floats(const hw_link *link) {
    return link->parent == HW_NONE && link->joint_count == 0 && !link->fixed;
}

// Whether the link cannot move against its parent, which may be the world.
bool hw_link_is_welded(const hw_entity *entity, const hw_link *link);

// Whether some joint of the entity's tree moves, other than a free one.
bool hw_is_articulated(const hw_entity *entity);

static inline hw_dof *hw_dof_at(const hw_entity *entity, hw_dof_ref ref) {
    return &entity->joints[ref.joint].dofs[ref.dof];
}

// Where a simulation starts, once the file's joint state is applied.
static inline double hw_dof_start(const hw_dof *dof) {
    return isnan(dof->requested_position) ? dof->position : dof->requested_position;
}

// From the geom's mesh, or its tessellated primitive, to the world.
static inline hw_affine hw_geom_to_world(const hw_link *link, const hw_geom *geom) {
    return hw_affine_from_pose(hw_pose_mul(link->world, geom->pose), geom->scale);
}

// Which of an attribute's values a corner has.
static inline uint32_t hw_attribute_index(const hw_attribute *attribute, const hw_mesh *mesh,
                                          size_t triangle, int corner) {
    return (attribute->indices ? attribute->indices : mesh->triangles)[triangle].v[corner];
}

#endif
