#include "options/table.h"

static const char *const UP_AXES[] = {"auto", "Y", "Z", NULL};
static const char *const ROLES[] = {"auto", "patterns", NULL};
static const char *const COLLISION_PATTERNS[] = {"^([cC]ollision).*", NULL};
static const char *const VISUAL_PATTERNS[] = {"^([vV]isual).*", NULL};
static const char *const FRICTION[] = {"physxJoint:jointFriction", "physics:jointFriction",
                                       "jointFriction", "friction", NULL};
static const char *const ARMATURE[] = {"physxJoint:armature", "physics:armature", "armature", NULL};
static const char *const REVOLUTE_STIFFNESS[] = {"physxLimit:angular:stiffness",
                                                 "physics:stiffness", "stiffness", NULL};
static const char *const REVOLUTE_DAMPING[] = {"physxLimit:angular:damping",
                                               "physics:angular:damping", "angular:damping", NULL};
static const char *const PRISMATIC_STIFFNESS[] = {"physxLimit:linear:stiffness",
                                                  "physxLimit:X:stiffness",
                                                  "physxLimit:Y:stiffness",
                                                  "physxLimit:Z:stiffness",
                                                  "physics:linear:stiffness",
                                                  "linear:stiffness",
                                                  NULL};
static const char *const PRISMATIC_DAMPING[] = {"physxLimit:linear:damping",
                                                "physxLimit:X:damping",
                                                "physxLimit:Y:damping",
                                                "physxLimit:Z:damping",
                                                "physics:linear:damping",
                                                "linear:damping",
                                                NULL};

static const hw_option PHYSICS[] = {
    {HW_FIELD(physics, prim_path), HW_OPTION_STRING, .help = "Load only what is under this prim"},
    {HW_FIELD(physics, meters_per_unit), HW_OPTION_REAL, NAN, 1e-12, 1e12,
     .help = "Metres in one unit of a USD stage, in place of its metersPerUnit"},
    {HW_FIELD(physics, up_axis), HW_OPTION_CHOICE, HW_UP_FROM_STAGE, .words = UP_AXES,
     .help = "The axis that points up in a USD stage, in place of its upAxis"},
    {HW_FIELD(physics, geometry_roles), HW_OPTION_CHOICE, HW_ROLES_AUTO, .words = ROLES,
     .help = "What collides: CollisionAPI where a stage has it, or always the name patterns"},
    {HW_FIELD(physics, collision_mesh_prim_patterns), HW_OPTION_STRINGS,
     .words = COLLISION_PATTERNS,
     .help = "Regular expressions for the start of the names of prims that only collide"},
    {HW_FIELD(physics, visual_mesh_prim_patterns), HW_OPTION_STRINGS, .words = VISUAL_PATTERNS,
     .help = "Regular expressions for the start of the names of prims that are only drawn"},
    {HW_FIELD(physics, joint_friction_attr_candidates), HW_OPTION_STRINGS, .words = FRICTION,
     .help = "Attributes to try in turn for a joint's friction"},
    {HW_FIELD(physics, joint_armature_attr_candidates), HW_OPTION_STRINGS, .words = ARMATURE,
     .help = "Attributes to try in turn for a joint's armature"},
    {HW_FIELD(physics, revolute_joint_stiffness_attr_candidates), HW_OPTION_STRINGS,
     .words = REVOLUTE_STIFFNESS,
     .help = "Attributes to try in turn for a revolute joint's passive stiffness"},
    {HW_FIELD(physics, revolute_joint_damping_attr_candidates), HW_OPTION_STRINGS,
     .words = REVOLUTE_DAMPING,
     .help = "Attributes to try in turn for a revolute joint's passive damping"},
    {HW_FIELD(physics, prismatic_joint_stiffness_attr_candidates), HW_OPTION_STRINGS,
     .words = PRISMATIC_STIFFNESS,
     .help = "Attributes to try in turn for a prismatic joint's passive stiffness"},
    {HW_FIELD(physics, prismatic_joint_damping_attr_candidates), HW_OPTION_STRINGS,
     .words = PRISMATIC_DAMPING,
     .help = "Attributes to try in turn for a prismatic joint's passive damping"},
};

HW_DEFINE_GROUP(physics, PHYSICS);
