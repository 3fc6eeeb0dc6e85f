// How a USD stage becomes entities.
#ifndef HULLWRIGHT_USD_PHYSICS_H
#define HULLWRIGHT_USD_PHYSICS_H

#include "base.h"

typedef enum hw_geometry_roles {
    HW_ROLES_AUTO,     // CollisionAPI where it is authored, and else the name patterns.
    HW_ROLES_PATTERNS, // The name patterns everywhere.
} hw_geometry_roles;

typedef enum hw_up_axis { HW_UP_FROM_STAGE, HW_UP_AXIS_Y, HW_UP_AXIS_Z } hw_up_axis;

typedef struct hw_physics_options {
    const char *prim_path;
    double meters_per_unit; // NaN takes the stage's.
    hw_up_axis up_axis;
    hw_geometry_roles geometry_roles;
    hw_string_list collision_mesh_prim_patterns;
    hw_string_list visual_mesh_prim_patterns;
    hw_string_list joint_friction_attr_candidates;
    hw_string_list joint_armature_attr_candidates;
    hw_string_list revolute_joint_stiffness_attr_candidates;
    hw_string_list revolute_joint_damping_attr_candidates;
    hw_string_list prismatic_joint_stiffness_attr_candidates;
    hw_string_list prismatic_joint_damping_attr_candidates;
} hw_physics_options;

#endif
