// Where each degree of freedom lies and what inertia it feels. The inertias are the diagonals of
// the mass matrix and of its inverse, found in linear time by the composite and articulated body
// recursions of Featherstone's "Rigid Body Dynamics Algorithms".
#include "export/mjcf/mechanism.h"

#include "scene/inertial.h"

// Angular part first, along the world's axes, about the entity's first link.
typedef struct spatial_vector {
    double v[6];
} spatial_vector;

typedef struct spatial_matrix {
    double m[6][6];
} spatial_matrix;

// A degree of freedom, with the links that are welded after it.
typedef struct node {
    size_t parent;
    hw_axis *axis; // NULL in a floating root.
    bool angular;
    hw_vec3 anchor;
    spatial_vector motion;
    double armature;
    spatial_matrix composite, articulated;
    double pivot;            // The articulated inertia along `motion`.
    spatial_vector coupling; // articulated * motion / pivot.
    spatial_matrix response; // From a force on the links to their acceleration.
} node;

typedef struct tree {
    hw_arena *arena;
    HW_ARRAY(node) nodes;
    hw_vec3 origin;
} tree;

static double dot(const spatial_vector *a, const spatial_vector *b) {
    double sum = 0;
    for (int i = 0; i < 6; i++) {
        sum += a->v[i] * b->v[i];
    }
    return sum;
}

static spatial_vector apply(const spatial_matrix *matrix, const spatial_vector *vector) {
    spatial_vector result = {0};
    for (int i = 0; i < 36; i++) {
        result.v[i / 6] += matrix->m[i / 6][i % 6] * vector->v[i % 6];
    }
    return result;
}

static void add_outer(spatial_matrix *sum, double weight, const spatial_vector *a,
                      const spatial_vector *b) {
    for (int i = 0; i < 36; i++) {
        sum->m[i / 6][i % 6] += weight * a->v[i / 6] * b->v[i % 6];
    }
}

static void add_matrix(spatial_matrix *sum, const spatial_matrix *term) {
    for (int i = 0; i < 36; i++) {
        sum->m[i / 6][i % 6] += term->m[i / 6][i % 6];
    }
}

static spatial_vector spatial(hw_vec3 angular, hw_vec3 linear) {
    return (spatial_vector){{angular.x, angular.y, angular.z, linear.x, linear.y, linear.z}};
}

static void add_link_inertia(const tree *t, node *carrier, const hw_link *link) {
    hw_vec3 centre = hw_sub(hw_pose_apply(link->world, link->inertial.centre), t->origin);
    hw_mat3 rotation = hw_mat3_from_quat(link->world.quat);
    hw_mat3 tensor = hw_mat3_mul(hw_mat3_mul(rotation, hw_inertia_tensor(&link->inertial)),
                                 hw_mat3_transpose(rotation));
    for (int i = 0; i < 3; i++) {
        spatial_vector speed = spatial(hw_cross(centre, hw_unit_axis(i)), hw_unit_axis(i));
        add_outer(&carrier->composite, link->inertial.mass, &speed, &speed);
        for (int k = 0; k < 3; k++) {
            carrier->composite.m[i][k] += tensor.m[i][k];
        }
    }
    carrier->articulated = carrier->composite;
}

static size_t add_node(tree *t, size_t parent, const hw_link *link, const hw_dof *dof,
                       hw_axis *axis) {
    hw_vec3 direction = hw_rotate(link->world.quat, axis ? axis->direction : dof->axis);
    hw_vec3 anchor =
        hw_sub(axis ? hw_pose_apply(link->world, axis->anchor) : link->world.pos, t->origin);
    spatial_vector motion = dof->angular ? spatial(direction, hw_cross(anchor, direction))
                                         : spatial(hw_v3(0, 0, 0), direction);
    HW_PUSH(t->arena, &t->nodes,
            (node){parent, axis, dof->angular, anchor, motion, .armature = dof->armature});
    return t->nodes.count - 1;
}

// MuJoCo takes each axis in the child's frame as it starts, which the later degrees have moved.
static void place_axes(hw_arena *out, hw_mechanism *mechanism, const hw_link *link) {
    hw_pose later = hw_identity_pose();
    for (size_t index = link->first_joint + link->joint_count; index-- > link->first_joint;) {
        const hw_joint *joint = &mechanism->entity.joints[index];
        bool has_ball = joint->type == HW_JOINT_SPHERICAL || joint->type == HW_JOINT_FREE;
        hw_axis *axes = mechanism->axes[index] = HW_ALLOC_ZERO(out, hw_axis, joint->dof_count);
        hw_pose frame = hw_pose_mul(later, joint->child_frame);
        hw_vec3 turn = {0, 0, 0};
        for (size_t k = joint->dof_count; k-- > 0;) {
            const hw_dof *dof = &joint->dofs[k];
            axes[k].direction = hw_rotate(frame.quat, dof->axis);
            axes[k].anchor = frame.pos;
            hw_vec3 back = hw_scale(dof->axis, -dof->position);
            if (!dof->angular) {
                frame.pos = hw_pose_apply(frame, back);
                continue;
            }
            turn = hw_add(turn, back); // A ball's three positions are one rotation.
            if (!has_ball || k + 3 == joint->dof_count) {
                hw_quat undo = hw_quat_from_axis_angle(hw_normalize(turn), hw_length(turn));
                frame.quat = hw_quat_mul(frame.quat, undo);
                turn = hw_v3(0, 0, 0);
            }
        }
        later = hw_pose_mul(frame, hw_pose_inverse(joint->child_frame));
    }
}

// Returns the node that carries the link.
static size_t add_link(tree *t, const hw_mechanism *mechanism, const hw_link *link, size_t last) {
    for (int k = 0; k < 6 && hw_link_floats(link); k++) {
        hw_dof dof = hw_default_dof(k >= 3, hw_unit_axis(k % 3));
        last = add_node(t, last, link, &dof, NULL);
    }
    for (size_t index = link->first_joint; index - link->first_joint < link->joint_count; index++) {
        const hw_joint *joint = &mechanism->entity.joints[index];
        for (size_t k = 0; k < joint->dof_count; k++) {
            last = add_node(t, last, link, &joint->dofs[k], &mechanism->axes[index][k]);
        }
    }
    if (last != HW_NONE) {
        add_link_inertia(t, &t->nodes.items[last], link);
    }
    return last;
}

static double bulk_of(const node *n) {
    if (!n->angular) {
        return n->composite.m[5][5];
    }
    double trace = 0;
    for (int i = 0; i < 3; i++) {
        spatial_vector turn = spatial(hw_unit_axis(i), hw_cross(n->anchor, hw_unit_axis(i)));
        spatial_vector momentum = apply(&n->composite, &turn);
        trace += dot(&turn, &momentum);
    }
    return trace / 2;
}

static void gather_inertia(node *child, node *parent) {
    spatial_vector momentum = apply(&child->composite, &child->motion);
    double locked = dot(&child->motion, &momentum) + child->armature;
    if (child->axis) {
        child->axis->locked_inertia = locked;
        child->axis->carried_mass = child->composite.m[5][5];
        child->axis->bulk = bulk_of(child);
    }
    momentum = apply(&child->articulated, &child->motion);
    // Two axes in line, with no mass between them, would leave nothing to divide by.
    child->pivot = hw_max(dot(&child->motion, &momentum) + child->armature, 1e-9 * locked);
    for (int i = 0; i < 6; i++) {
        child->coupling.v[i] = momentum.v[i] / child->pivot;
    }
    if (parent) {
        add_matrix(&parent->composite, &child->composite);
        add_matrix(&parent->articulated, &child->articulated);
        add_outer(&parent->articulated, -1, &momentum, &child->coupling);
    }
}

static void spread_response(node *child, const node *parent) {
    if (parent) {
        child->response = parent->response;
    }
    spatial_vector recoil = apply(&child->response, &child->coupling);
    double inverse_inertia = 1 / child->pivot + dot(&child->coupling, &recoil);
    add_outer(&child->response, -1, &child->motion, &recoil);
    add_outer(&child->response, -1, &recoil, &child->motion);
    add_outer(&child->response, inverse_inertia, &child->motion, &child->motion);
    if (child->axis) {
        child->axis->free_inertia = 1 / inverse_inertia;
    }
}

void hw_measure_axes(hw_arena *out, hw_mechanism *mechanism) {
    const hw_entity *entity = &mechanism->entity;
    mechanism->axes = HW_ALLOC_ZERO(out, hw_axis *, entity->joint_count);
    if (entity->joint_count == 0) {
        return;
    }
    tree t = {hw_scratch_begin(hw_arena_task(out)), .origin = entity->links[0].world.pos};
    size_t *carriers = HW_ALLOC(t.arena, size_t, entity->link_count);
    for (size_t i = 0; i < entity->link_count; i++) {
        const hw_link *link = &entity->links[i];
        place_axes(out, mechanism, link);
        carriers[i] = add_link(&t, mechanism, link,
                               link->parent == HW_NONE ? HW_NONE : carriers[link->parent]);
    }
    node *nodes = t.nodes.items;
    for (size_t i = t.nodes.count; i-- > 0;) {
        gather_inertia(&nodes[i], nodes[i].parent == HW_NONE ? NULL : &nodes[nodes[i].parent]);
    }
    for (size_t i = 0; i < t.nodes.count; i++) {
        spread_response(&nodes[i], nodes[i].parent == HW_NONE ? NULL : &nodes[nodes[i].parent]);
    }
    hw_scratch_end(t.arena);
}
