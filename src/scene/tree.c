// A spanning tree of the joint graph, by Kruskal's algorithm over ranks of joints.
#include "scene/kinematics.h"

// Edges join the tree in this order, so a loop is cut at the joint that comes last. Simulators
// close a loop most easily at a ball joint, and cannot drive or limit the joint that closes it.
typedef enum rank {
    RANK_WELD,
    RANK_STATIC_LINK,
    RANK_DRIVEN_OR_SLIDING,
    RANK_LIMITED_HINGE,
    RANK_HINGE,
    RANK_BALL,
    RANK_FLAGGED,
    RANK_KINEMATIC_LINK,
    RANK_FREE,
    RANK_COUNT,
} rank;

// Nodes are the links, and after them the world.
typedef struct forest {
    hw_arena *scratch;
    hw_entity *entity;
    size_t world;
    size_t *set;        // Union-find.
    size_t *parent;     // Of each node. HW_NONE until it is reached.
    bool *anchored;     // Nodes that are roots because they are static or kinematic.
    bool *in_tree;      // For each joint.
    hw_map last_joint;  // The latest tree joint between each pair of nodes.
    size_t *stacked_on; // For each joint, the one before it between the same pair, or HW_NONE.
} forest;

enum { MAX_STACKED_DOFS = 6 };

static size_t *filled(hw_arena *out, size_t count, size_t value) {
    size_t *items = HW_ALLOC(out, size_t, count);
    for (size_t i = 0; i < count; i++) {
        items[i] = value;
    }
    return items;
}

static size_t node_of(const forest *f, size_t link) {
    return link == HW_NONE ? f->world : link;
}

static size_t find_set(forest *f, size_t node) {
    while (f->set[node] != node) {
        node = f->set[node] = f->set[f->set[node]];
    }
    return node;
}

static bool join_sets(forest *f, size_t a, size_t b) {
    a = find_set(f, a), b = find_set(f, b);
    f->set[hw_min_size(a, b)] = hw_max_size(a, b);
    return a != b;
}

static rank rank_of(const hw_joint *joint) {
    if (joint->type == HW_JOINT_DISTANCE) {
        return RANK_COUNT;
    }
    if (joint->type == HW_JOINT_FREE) {
        return RANK_FREE;
    }
    if (joint->closes_loop) {
        return RANK_FLAGGED;
    }
    if (joint->dof_count == 0) {
        return RANK_WELD;
    }
    const hw_dof *dof = &joint->dofs[0];
    bool driven = dof->drive.type == HW_DRIVE_MOTOR || dof->drive.kp > 0 || dof->drive.kv > 0;
    if (driven || !dof->angular || joint->type == HW_JOINT_D6) {
        return RANK_DRIVEN_OR_SLIDING;
    }
    if (joint->type == HW_JOINT_SPHERICAL) {
        return RANK_BALL;
    }
    return isfinite(dof->limit.low) || isfinite(dof->limit.high) ? RANK_LIMITED_HINGE : RANK_HINGE;
}

// Whether two joints between the same links allow one motion twice, as a door's two hinges do.
static bool repeats_motion(const hw_joint *a, const hw_joint *b) {
    const double tolerance = 1e-4;
    if (a->type == HW_JOINT_SPHERICAL || b->type == HW_JOINT_SPHERICAL) {
        return a->dofs[a->dof_count - 1].angular && b->dofs[b->dof_count - 1].angular;
    }
    if (a->dof_count != 1 || b->dof_count != 1 || a->dofs->angular != b->dofs->angular) {
        return false;
    }
    hw_pose first = a->child_frame;
    hw_pose second = b->child == a->child ? b->child_frame : b->parent_frame;
    hw_vec3 axis = hw_rotate(first.quat, a->dofs->axis);
    return hw_length(hw_cross(axis, hw_rotate(second.quat, b->dofs->axis))) < tolerance &&
           (!a->dofs->angular ||
            hw_length(hw_cross(axis, hw_sub(second.pos, first.pos))) < tolerance);
}

static bool can_stack(const forest *f, const hw_joint *joint, size_t top) {
    size_t dof_count = joint->dof_count;
    if (joint->closes_loop || dof_count == 0) {
        return false;
    }
    for (size_t i = top; i != HW_NONE; i = f->stacked_on[i]) {
        const hw_joint *other = &f->entity->joints[i];
        dof_count += other->dof_count;
        if (other->dof_count == 0 || dof_count > MAX_STACKED_DOFS || repeats_motion(other, joint)) {
            return false;
        }
    }
    return true;
}

static void offer_joint(forest *f, size_t index) {
    const hw_joint *joint = &f->entity->joints[index];
    size_t a = node_of(f, joint->parent), b = node_of(f, joint->child);
    uint64_t pair = hw_min_size(a, b) * (f->world + 1) + hw_max_size(a, b);
    const hw_map_value *top = hw_map_find(&f->last_joint, pair);
    if (join_sets(f, a, b) || (top && can_stack(f, joint, top->index))) {
        f->in_tree[index] = true;
        f->stacked_on[index] = top ? top->index : HW_NONE;
        hw_map_insert(f->scratch, &f->last_joint, pair, NULL)->index = index;
    }
}

static void choose_edges(forest *f) {
    const hw_entity *entity = f->entity;
    for (rank r = 0; r < RANK_COUNT; r++) {
        for (size_t i = 0; i < entity->link_count; i++) {
            if (r == RANK_STATIC_LINK ? entity->links[i].fixed
                                      : r == RANK_KINEMATIC_LINK && entity->links[i].kinematic) {
                f->anchored[i] |= join_sets(f, i, f->world);
            }
        }
        for (size_t i = 0; i < entity->joint_count; i++) {
            if (rank_of(&entity->joints[i]) == r) {
                offer_joint(f, i);
            }
        }
    }
}

// Hangs each tree that does not reach the world from one of its links.
static void choose_roots(forest *f, size_t root) {
    const hw_entity *entity = f->entity;
    bool *is_child = HW_ALLOC_ZERO(f->scratch, bool, f->world + 1);
    for (size_t i = 0; i < entity->joint_count; i++) {
        is_child[node_of(f, entity->joints[i].child)] |= f->in_tree[i];
    }
    if (root != HW_NONE && join_sets(f, root, f->world)) {
        f->parent[root] = f->world;
    }
    for (int any_will_do = 0; any_will_do < 2; any_will_do++) {
        for (size_t i = 0; i < entity->link_count; i++) {
            if (f->anchored[i] || ((any_will_do || !is_child[i]) && join_sets(f, i, f->world))) {
                f->parent[i] = f->world;
            }
        }
    }
}

static void find_parents(forest *f) {
    const hw_entity *entity = f->entity;
    // Each joint has two ends, 2i and 2i + 1, in the lists of its two nodes.
    size_t *first_end = filled(f->scratch, f->world + 1, HW_NONE);
    size_t *next_end = HW_ALLOC(f->scratch, size_t, 2 * entity->joint_count);
    for (size_t end = 0; end < 2 * entity->joint_count; end++) {
        const hw_joint *joint = &entity->joints[end / 2];
        size_t node = node_of(f, end % 2 ? joint->child : joint->parent);
        if (f->in_tree[end / 2]) {
            next_end[end] = first_end[node];
            first_end[node] = end;
        }
    }
    size_t *queue = HW_ALLOC(f->scratch, size_t, f->world + 1), count = 0;
    f->parent[f->world] = f->world;
    for (size_t node = 0; node <= f->world; node++) {
        if (f->parent[node] != HW_NONE) {
            queue[count++] = node;
        }
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t end = first_end[queue[i]]; end != HW_NONE; end = next_end[end]) {
            const hw_joint *joint = &entity->joints[end / 2];
            size_t other = node_of(f, end % 2 ? joint->parent : joint->child);
            if (f->parent[other] == HW_NONE) {
                f->parent[other] = queue[i];
                queue[count++] = other;
            }
        }
    }
}

// Each node's place in depth-first order, where siblings keep theirs. The world's is HW_NONE.
static size_t *depth_first_places(const forest *f) {
    size_t *first_child = filled(f->scratch, f->world + 1, HW_NONE);
    size_t *next_sibling = HW_ALLOC(f->scratch, size_t, f->world);
    for (size_t i = f->world; i-- > 0;) {
        next_sibling[i] = first_child[f->parent[i]];
        first_child[f->parent[i]] = i;
    }
    size_t *place = filled(f->scratch, f->world + 1, HW_NONE);
    for (size_t node = f->world, count = 0; count < f->world;) {
        size_t child = first_child[node];
        if (child == HW_NONE) {
            node = f->parent[node];
        } else {
            first_child[node] = next_sibling[child];
            place[child] = count++;
            node = child;
        }
    }
    return place;
}

// Swaps the joint's ends and inverts its motion, so that positions keep their meaning.
static void reverse_joint(hw_joint *joint) {
    hw_joint old = *joint;
    joint->parent = old.child, joint->parent_frame = old.child_frame;
    joint->child = old.parent, joint->child_frame = old.parent_frame;
    joint->reversed = !old.reversed;
    for (size_t i = 0; i < old.dof_count && old.type != HW_JOINT_FREE; i++) {
        joint->dofs[i].axis = hw_sub(hw_v3(0, 0, 0), joint->dofs[i].axis); // Makes no -0.
    }
    for (size_t i = 0; i < old.dof_count / 2 && old.type == HW_JOINT_D6; i++) {
        hw_dof dof = joint->dofs[i];
        joint->dofs[i] = joint->dofs[old.dof_count - 1 - i];
        joint->dofs[old.dof_count - 1 - i] = dof;
    }
}

// Where each joint went, and whether its degrees of freedom are now in reverse order.
typedef struct joint_move {
    size_t place;
    bool backwards;
} joint_move;

static void follow_move(const hw_entity *entity, const joint_move *moves, hw_dof_ref *ref) {
    joint_move move = moves[ref->joint];
    ref->joint = move.place;
    ref->dof = move.backwards ? entity->joints[move.place].dof_count - 1 - ref->dof : ref->dof;
}

static void follow_moves(hw_entity *entity, const joint_move *moves) {
    for (size_t i = 0; i < entity->mimic_count; i++) {
        follow_move(entity, moves, &entity->mimics[i].follower);
        follow_move(entity, moves, &entity->mimics[i].leader);
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        for (size_t k = 0; k < entity->tendons[i].term_count; k++) {
            follow_move(entity, moves, &entity->tendons[i].terms[k].dof);
        }
    }
}

static void reorder_links(const forest *f, const size_t *place) {
    hw_entity *entity = f->entity;
    const hw_link *links = HW_COPY(f->scratch, hw_link, entity->links, entity->link_count);
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[place[i]];
        *link = links[i];
        link->parent = place[f->parent[i]];
        link->fixed = f->anchored[i];
        link->joint_count = 0;
    }
}

static void reorder_joints(const forest *f, const size_t *place) {
    hw_entity *entity = f->entity;
    hw_joint *joints = HW_COPY(f->scratch, hw_joint, entity->joints, entity->joint_count);
    joint_move *moves = HW_ALLOC_ZERO(f->scratch, joint_move, entity->joint_count);
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_joint *joint = &joints[i];
        joint->closes_loop = !f->in_tree[i];
        if (joint->child == HW_NONE ||
            (f->in_tree[i] && f->parent[joint->child] != node_of(f, joint->parent))) {
            reverse_joint(joint);
            moves[i].backwards = joint->type == HW_JOINT_D6;
        }
        joint->parent = place[node_of(f, joint->parent)];
        joint->child = place[joint->child];
        entity->links[joint->child].joint_count += f->in_tree[i];
    }
    size_t next = 0;
    for (size_t i = 0; i < entity->link_count; i++) {
        entity->links[i].first_joint = next;
        next += entity->links[i].joint_count;
        entity->links[i].joint_count = 0;
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        hw_link *child = &entity->links[joints[i].child];
        moves[i].place = f->in_tree[i] ? child->first_joint + child->joint_count++ : next++;
        entity->joints[moves[i].place] = joints[i];
    }
    follow_moves(entity, moves);
}

static void propagate_fixed(hw_entity *entity) {
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        link->fixed = hw_link_is_welded(entity, link) &&
                      (link->parent == HW_NONE || entity->links[link->parent].fixed);
    }
}

void hw_build_tree(hw_task *task, hw_entity *entity, size_t root) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t node_count = entity->link_count + 1;
    forest f = {
        .scratch = scratch,
        .entity = entity,
        .world = entity->link_count,
        .set = HW_ALLOC(scratch, size_t, node_count),
        .parent = filled(scratch, node_count, HW_NONE),
        .anchored = HW_ALLOC_ZERO(scratch, bool, node_count),
        .in_tree = HW_ALLOC_ZERO(scratch, bool, entity->joint_count),
        .stacked_on = HW_ALLOC(scratch, size_t, entity->joint_count),
    };
    for (size_t i = 0; i < node_count; i++) {
        f.set[i] = i;
    }
    choose_edges(&f);
    choose_roots(&f, root);
    find_parents(&f);
    const size_t *place = depth_first_places(&f);
    reorder_links(&f, place);
    reorder_joints(&f, place);
    propagate_fixed(entity);
    hw_scratch_end(scratch);
}

static void skip_removed_joint(hw_dof_ref *ref, size_t removed) {
    ref->joint -= ref->joint > removed;
}

// No mimic or tendon refers to the joint: it is fixed or free.
static void remove_root_joint(hw_entity *entity, hw_link *root) {
    size_t removed = root->first_joint;
    root->joint_count = 0;
    entity->joint_count--;
    for (size_t i = removed; i < entity->joint_count; i++) {
        entity->joints[i] = entity->joints[i + 1];
    }
    for (size_t i = 0; i < entity->link_count; i++) {
        entity->links[i].first_joint -= entity->links[i].first_joint > removed;
    }
    for (size_t i = 0; i < entity->mimic_count; i++) {
        skip_removed_joint(&entity->mimics[i].follower, removed);
        skip_removed_joint(&entity->mimics[i].leader, removed);
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        for (size_t k = 0; k < entity->tendons[i].term_count; k++) {
            skip_removed_joint(&entity->tendons[i].terms[k].dof, removed);
        }
    }
}

void hw_set_entity_fixed(hw_entity *entity, bool fixed) {
    hw_joint_type opposite = fixed ? HW_JOINT_FREE : HW_JOINT_FIXED;
    for (size_t i = 0; i < entity->link_count; i++) {
        hw_link *link = &entity->links[i];
        if (link->parent != HW_NONE) {
            continue;
        }
        if (link->joint_count == 1 && entity->joints[link->first_joint].type == opposite) {
            remove_root_joint(entity, link);
        }
        if (link->joint_count == 0) {
            link->fixed = fixed;
            link->kinematic &= fixed;
        }
    }
    propagate_fixed(entity);
}
