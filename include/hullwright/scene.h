// The scene model: entities, links, joints and geoms, as plain data.
//
// Everything is in SI units and radians, with Z up. A number that the file did not give is NaN, and
// a bound that it did not give is infinite. From USD, a name is a prim path. A scene owns all that
// it points to, and adding to it may move its `entities` and `filters`.
#ifndef HULLWRIGHT_SCENE_H
#define HULLWRIGHT_SCENE_H

#include "model.h"

// An index that refers to nothing. As a link, it is the world.
#define HW_NONE SIZE_MAX

struct hw_material;
struct hw_particles;
struct hw_sdf;
struct hw_tets;

typedef struct hw_range {
    double low, high;
} hw_range;

// Where a file gives only some of these, the others are NaN.
typedef struct hw_inertial {
    double mass;
    hw_vec3 centre;
    double inertia[3][3]; // About the centre, along the axes of the owner's frame.
} hw_inertial;

// Values at the corners of a mesh's triangles. `indices` has an entry for each triangle, or is NULL
// when there is one value for each vertex. A mesh without the attribute has no `values`.
typedef struct hw_attribute {
    const float *values;
    size_t count; // Of values, each of which is several floats.
    const hw_triangle *indices;
} hw_attribute;

typedef struct hw_attributes {
    hw_attribute normals; // x y z, in the mesh's frame.
    hw_attribute uvs;     // u v, from the bottom left of the image, as in OBJ and USD.
    hw_attribute colors;  // Linear r g b a.
} hw_attributes;

// Primitives are centred on the geom's frame. The comments give the meaning of hw_geom.size.
typedef enum hw_geom_type {
    HW_GEOM_MESH,
    HW_GEOM_BOX,      // Half of each side.
    HW_GEOM_SPHERE,   // The radius, three times.
    HW_GEOM_CAPSULE,  // The radius, twice, and half the length along Z between the caps.
    HW_GEOM_CYLINDER, // The radius, twice, and half the height along Z.
    HW_GEOM_CONE,     // The same, with the tip at +Z.
    HW_GEOM_PLANE,    // Half the sides that are drawn, and 0. It faces +Z, and collides endlessly.
} hw_geom_type;

// How the file asks for a mesh to collide.
typedef enum hw_approximation {
    HW_APPROXIMATION_UNSET, // The options decide.
    HW_APPROXIMATION_NONE,
    HW_APPROXIMATION_CONVEX_HULL,
    HW_APPROXIMATION_CONVEX_DECOMPOSITION,
    HW_APPROXIMATION_MESH_SIMPLIFICATION,
    HW_APPROXIMATION_SDF,
    HW_APPROXIMATION_BOUNDING_CUBE,
    HW_APPROXIMATION_BOUNDING_SPHERE,
} hw_approximation;

// What processing made of a mesh.
typedef enum hw_route {
    HW_ROUTE_HULL,
    HW_ROUTE_DECOMPOSITION,
    HW_ROUTE_SURFACE, // It stays concave.
    HW_ROUTE_BOUNDING_BOX,
    HW_ROUTE_BOUNDING_SPHERE,
} hw_route;

// A processed mesh, shared by the geoms that use it. Each scales it by its `collider_scale`.
typedef struct hw_collider {
    hw_route route;
    const char *reason; // Why it took that route, where that is not what the options say, or NULL.
    const hw_mesh *hulls;
    size_t hull_count;
    hw_mesh surface;     // For HW_ROUTE_SURFACE.
    double error;        // How far it strays from the mesh, where the longest side is 2,
    double error_metres; // and before `collider_scale`.
    hw_inertial solid;   // Of the repaired solid at density 1, so that `mass` is its volume.
    const struct hw_sdf *sdf;
} hw_collider;

typedef struct hw_contact {
    double static_friction, dynamic_friction, restitution;
} hw_contact;

// A shape that is drawn or that collides. One that does both is in both lists of its link.
typedef struct hw_geom {
    const char *name;
    hw_geom_type type;
    hw_pose pose;        // In the link's frame.
    hw_vec3 size;        // Of a primitive.
    const hw_mesh *mesh; // Of HW_GEOM_MESH. Geoms that repeat a mesh hold the same pointer.
    hw_vec3 scale;       // Applies to `mesh` before `pose`. A negative one mirrors it.

    // For drawing. Either may be NULL.
    const hw_attributes *attributes;
    const struct hw_material *material;

    // For colliding.
    hw_approximation approximation;
    int64_t max_hulls, max_hull_vertices; // The file's caps on its collider, or 0.
    hw_contact contact;
    double density;
    const hw_inertial *authored; // This geom's own share, in the link's frame, or NULL.
    const hw_collider *collider; // NULL for a primitive, and until the scene is built.
    hw_vec3 collider_scale;      // Applies to `collider` before `pose`, in place of `scale`.
} hw_geom;

// A rigid body. Its joints are those of the entity's `joints` from `first_joint`: several act one
// after another. A root link that has none floats freely, unless it is `fixed`.
typedef struct hw_link {
    const char *name;
    size_t parent; // An earlier link of the entity, or HW_NONE for a root.
    size_t first_joint, joint_count;
    hw_pose world;  // The authored frame, at the start.
    bool fixed;     // It cannot move: it is static, or welded to what is.
    bool kinematic; // The user moves it, and forces do not. As a root it is also `fixed`.
    bool ignores_gravity;
    double linear_damping, angular_damping;    // Deceleration for each unit of speed.
    hw_vec3 linear_velocity, angular_velocity; // At the start, of the centre of mass, in the world.
    hw_inertial authored;                      // What the file or the options give.
    hw_inertial inertial;                      // Complete once the scene is built; NaN until then.
    hw_geom *collision_geoms;
    size_t collision_geom_count;
    hw_geom *visual_geoms;
    size_t visual_geom_count;
} hw_link;

typedef enum hw_drive_type {
    HW_DRIVE_NONE,
    HW_DRIVE_FORCE,        // kp (target - position) + kv (target_velocity - velocity) is a force,
    HW_DRIVE_ACCELERATION, // or an acceleration.
    HW_DRIVE_MOTOR,        // The force is `gear` times the control.
} hw_drive_type;

typedef struct hw_drive {
    hw_drive_type type;
    double kp, kv;
    double damping_ratio; // Above 0, it stands for `kv`: 1 is critical damping of the joint's load.
    double target, target_velocity;
    hw_range force_range;
    hw_range control_range;
    double gear;
} hw_drive;

// One degree of freedom. Its position is 0 where the joint's two frames coincide.
typedef struct hw_dof {
    bool angular;
    hw_vec3 axis; // A unit vector in the joint's frame.
    hw_range limit;
    double position, velocity; // At the start. The links' `world` poses are at this position.
    double requested_position; // Where the file's joint state moves it before the first step.
    double max_velocity;
    double stiffness, spring_position, damping, armature, frictionloss;
    // PhysX's attributes fill the values above, but mean something else. With `soft_limit`,
    // `stiffness` acts only past the limit; with `soft_limit_damping`, so does `damping`; with
    // `friction_is_coefficient`, `frictionloss` is a share of the joint's load and not a force.
    bool soft_limit, soft_limit_damping, friction_is_coefficient;
    hw_drive drive;
} hw_dof;

typedef enum hw_joint_type {
    HW_JOINT_FIXED,
    HW_JOINT_REVOLUTE,
    HW_JOINT_PRISMATIC,
    HW_JOINT_SPHERICAL, // Three angular degrees, whose positions are a rotation vector.
    HW_JOINT_FREE,      // Three linear degrees, then three as for HW_JOINT_SPHERICAL.
    HW_JOINT_D6,        // Slides then hinges, or the reverse if `reversed`. Each carries the rest.
    HW_JOINT_DISTANCE,  // No degrees. It always has `closes_loop`.
} hw_joint_type;

// parent.world * parent_frame * motion(positions) = child.world * child_frame. Where a link has
// several joints, each later one moves it further, about that joint's `child_frame`.
typedef struct hw_joint {
    const char *name;
    hw_joint_type type;
    size_t parent, child; // Links of the entity. `parent` may be HW_NONE, the world.
    hw_pose parent_frame, child_frame;
    hw_dof *dofs;
    size_t dof_count;
    bool closes_loop;   // It is a constraint beside the tree of links, and no edge of it.
    bool reversed;      // The file has the two links the other way round. Signs are the file's.
    bool links_collide; // With each other.
    hw_range distance;  // Between the frames' origins, for HW_JOINT_DISTANCE.
    // For HW_JOINT_SPHERICAL: how far `cone_axis` may swing towards each of the next two axes.
    hw_vec3 cone_axis;
    double cone_limit[2];
    double break_force, break_torque;
} hw_joint;

typedef struct hw_dof_ref {
    size_t joint, dof; // Within the entity, and within that joint.
} hw_dof_ref;

// follower = offset + multiplier * leader.
typedef struct hw_mimic {
    hw_dof_ref follower, leader;
    double multiplier, offset;
} hw_mimic;

typedef struct hw_tendon_term {
    hw_dof_ref dof;
    double coefficient;
} hw_tendon_term;

// A fixed tendon, whose length is the sum of its terms.
typedef struct hw_tendon {
    const char *name;
    hw_tendon_term *terms;
    size_t term_count;
    hw_range limit;
    double stiffness, damping, rest_length, frictionloss;
    hw_drive drive;
} hw_tendon;

// What an entity is made of. Building fills a deformable one, in the frame of its first link.
typedef struct hw_body {
    hw_body_type type;
    double youngs_modulus, poisson_ratio, density;
    const struct hw_tets *tets;
    const struct hw_particles *particles;
} hw_body;

// Links that joints connect, or one link alone.
typedef struct hw_entity {
    const char *name;
    const char *file;
    const void *source; // What an importer keeps of the file, to write it back in the same format.
    const hw_options *options; // A copy of those that it was added with.
    hw_link *links;            // Depth first. There may be several roots.
    size_t link_count;
    hw_joint *joints; // In the order of their children, and then those that close loops.
    size_t joint_count;
    hw_mimic *mimics;
    size_t mimic_count;
    hw_tendon *tendons;
    size_t tendon_count;
    hw_switch
        self_collision; // Between links that no joint connects. HW_AUTO if the file is silent.
    double mass_unit;   // The file's, which a moving link with nothing to weigh is given.
    hw_body body;
    bool built;
} hw_entity;

typedef struct hw_link_ref {
    size_t entity, link;
} hw_link_ref;

typedef struct hw_link_set {
    const hw_link_ref *items;
    size_t count;
} hw_link_set;

// No link of `first` collides with a link of `second`. If it is `inverted`, they collide with those
// alone, among the links of the `entity_count` entities from `first_entity`, which are their
// file's.
typedef struct hw_filter {
    hw_link_set first, second;
    bool inverted;
    size_t first_entity, entity_count;
} hw_filter;

typedef struct hw_scene {
    hw_entity *entities;
    size_t entity_count;
    hw_filter *filters;
    size_t filter_count;
    hw_vec3 gravity;
    double timestep;               // What the file asks for, or NaN.
    hw_string_list missing_layers; // Files that a USD stage names and that were not found.
    size_t entity_capacity, filter_capacity;
} hw_scene;

// Words for reports: "mesh", "revolute", "decomposition", "convexHull".
HW_API const char *hw_geom_type_name(hw_geom_type type);
HW_API const char *hw_joint_type_name(hw_joint_type type);
HW_API const char *hw_route_name(hw_route route);
HW_API const char *hw_approximation_name(hw_approximation approximation);

#endif
