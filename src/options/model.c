#include "options/table.h"

static const char *const BODY_TYPES[] = {"rigid", "fem", "particles", NULL};

static const hw_option MORPH[] = {
    {HW_FIELD(morph, scale), HW_OPTION_VEC3, 1, 1e-12, 1e15,
     .help = "Scale: one factor, or one for each axis of a mesh file"},
    {HW_FIELD(morph, pos), HW_OPTION_VEC3, 0, -1e15, 1e15, .help = "Position in metres"},
    {HW_FIELD(morph, euler), HW_OPTION_VEC3, NAN, -1e15, 1e15,
     .help = "Rotation in degrees about the fixed X, then Y, then Z"},
    {HW_FIELD(morph, quat), HW_OPTION_QUAT, NAN, -1e15, 1e15,
     .help = "Rotation as a quaternion (w, x, y, z), in place of euler"},
    {HW_FIELD(morph, fixed), HW_OPTION_SWITCH, HW_AUTO,
     .help = "Pin the base to the world, or free it; unset follows the file"},
    {HW_FIELD(morph, visualization), HW_OPTION_BOOL, true, .help = "Keep visual geometry"},
    {HW_FIELD(morph, collision), HW_OPTION_BOOL, true, .help = "Keep collision geometry"},
    {HW_FIELD(morph, file_meshes_are_zup), HW_OPTION_SWITCH, HW_AUTO,
     .help = "Whether a mesh file is Z-up or Y-up; unset follows its format"},
    {HW_FIELD(morph, merge_submeshes_for_collision), HW_OPTION_BOOL, true,
     .help = "Treat a mesh file as one solid, rather than each of its objects as one"},
    {HW_FIELD(morph, mass), HW_OPTION_REAL, NAN, 1e-15, 1e15,
     .help = "Kilograms for each entity, shared among its links in proportion"},
    {HW_FIELD(morph, density), HW_OPTION_REAL, NAN, 1e-15, 1e15,
     .help = "Kilograms per cubic metre where no mass is authored; unset is the file's, or 1000"},
    {HW_FIELD(morph, friction), HW_OPTION_REAL, NAN, 0, 1e15,
     .help = "Friction coefficient of every collider; unset follows the file"},
    {HW_FIELD(morph, recompute_inertia), HW_OPTION_BOOL, false,
     .help = "Compute mass, centre of mass and inertia even where the file has them"},
    {HW_FIELD(morph, body_type), HW_OPTION_CHOICE, HW_AS_RIGID, .words = BODY_TYPES,
     .help = "Make a rigid body, an elastic body of tetrahedra, or a body of particles"},
    {HW_FIELD(morph, youngs_modulus), HW_OPTION_REAL, 1e6, 1e-15, 1e15,
     .help = "Stiffness E of a deformable body, in pascals"},
    {HW_FIELD(morph, poissons_ratio), HW_OPTION_REAL, 0.2, 0, 0.4999,
     .help = "Poisson's ratio nu of a deformable body"},
};

HW_DEFINE_GROUP(morph, MORPH);

static const hw_option COLLISION[] = {
    {HW_FIELD(collision, convexify), HW_OPTION_SWITCH, HW_AUTO,
     .help = "Replace collision meshes with convex hulls; unset does, for rigid bodies"},
    {HW_FIELD(collision, decimate), HW_OPTION_SWITCH, HW_AUTO,
     .help = "Reduce collision meshes to decimate_face_num; unset follows convexify"},
    {HW_FIELD(collision, decompose_object_error_threshold), HW_OPTION_REAL, NAN, 0, INFINITY,
     .help = "Volume error up to which an object gets one hull; unset is 0.15, within threshold"},
    {HW_FIELD(collision, decompose_robot_error_threshold), HW_OPTION_REAL, NAN, 0, INFINITY,
     .help = "The same for a robot's link; unset is inf, except for containers"},
    {HW_FIELD(collision, sdf), HW_OPTION_BOOL, false,
     .help = "Give each collision mesh that is not convexified a distance grid"},
};

HW_DEFINE_GROUP(collision, COLLISION);
