#include "geometry/topology.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/blocks.h"
#include "base/twins.h"
#include "geometry/weld.h"

// Orders coincident faces around an edge so that the parts that they bound stay apart.
static const double COINCIDENT_TURN = 1e-6;

uint32_t *hw_alloc_indices(hw_arena *out, size_t count) {
    return hw_alloc_filled(out, count, sizeof(uint32_t), 0xff);
}

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static void number_block(size_t begin, size_t end, void *user) {
    uint32_t *sets = user;
    for (size_t i = begin; i < end; i++) {
        sets[i] = (uint32_t)i;
    }
}

uint32_t *hw_alloc_sets(hw_arena *out, size_t count) {
    uint32_t *sets = HW_ALLOC(out, uint32_t, count);
    hw_for_blocks(hw_arena_task(out), count, number_block, sets);
    return sets;
}

static inline uint32_t find_set(uint32_t *sets, uint32_t member) {
    for (;;) {
        uint32_t parent = hw_load_shared(&sets[member]), above = hw_load_shared(&sets[parent]);
        if (above == parent) {
            return parent;
        }
        hw_store_shared(&sets[member], above);
        member = above;
    }
}

uint32_t hw_find_set(uint32_t *sets, uint32_t member) {
    return find_set(sets, member);
}

void hw_unite_sets(uint32_t *sets, uint32_t a, uint32_t b) {
    for (;;) {
        a = find_set(sets, a);
        b = find_set(sets, b);
        uint32_t least = lesser(a, b), other = a ^ b ^ least;
        if (a == b || __atomic_compare_exchange_n(&sets[other], &other, least, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            return;
        }
    }
}

typedef struct edge_search {
    const uint32_t *links;
    bool links_to_itself; // On a border. Otherwise it links to HW_NO_INDEX.
    hw_edge_list *of_block;
    size_t count;
} edge_search;

static void list_border_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    (void)task;
    edge_search job = *(const edge_search *)user;
    hw_edge_list found = {0};
    size_t end = hw_min_size((block + 1) * HW_BLOCK, job.count);
    for (uint32_t h = (uint32_t)(block * HW_BLOCK); h < end; h++) {
        if (job.links[h] == (job.links_to_itself ? h : HW_NO_INDEX)) {
            HW_PUSH(out, &found, h);
        }
    }
    job.of_block[block] = found;
}

static hw_edge_list list_border(hw_arena *out, edge_search job) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    job.of_block = HW_ALLOC(scratch, hw_edge_list, hw_block_count(job.count));
    hw_parallel_for(task, scratch, hw_block_count(job.count), list_border_block, &job);
    hw_edge_list all = {0};
    for (size_t block = 0; block < hw_block_count(job.count); block++) {
        for (size_t i = 0; i < job.of_block[block].count; i++) {
            HW_PUSH(out, &all, job.of_block[block].items[i]);
        }
    }
    hw_scratch_end(scratch);
    return all;
}

hw_edge_list hw_lone_edges(hw_arena *out, const uint32_t *rings, size_t triangle_count) {
    return list_border(out, (edge_search){rings, true, .count = 3 * triangle_count});
}

hw_edge_list hw_unpaired_edges(hw_arena *out, const uint32_t *opposite, size_t triangle_count) {
    return list_border(out, (edge_search){opposite, false, .count = 3 * triangle_count});
}

// One of the triangles around a crowded edge.
typedef struct wing {
    uint32_t half_edge, patch;
    double turn;
    bool opens; // Solid begins here, going round the edge.
} wing;

typedef HW_ARRAY(wing) wing_list;

static int compare_wings(const void *left, const void *right) {
    const wing *a = left, *b = right;
    if (a->patch != b->patch) {
        return a->patch < b->patch ? -1 : 1;
    }
    if (a->turn != b->turn) {
        return a->turn < b->turn ? -1 : 1;
    }
    return a->half_edge < b->half_edge ? -1 : 1;
}

static wing make_wing(const hw_mesh *mesh, uint32_t axis_edge, uint32_t h, uint32_t patch) {
    hw_vec3 origin = mesh->vertices[hw_tail(mesh, axis_edge)];
    hw_vec3 axis = hw_normalize(hw_sub(mesh->vertices[hw_head(mesh, axis_edge)], origin));
    hw_vec3 across = hw_perpendicular(axis), arm = hw_sub(mesh->vertices[hw_apex(mesh, h)], origin);
    double x = hw_dot(arm, across), y = hw_dot(arm, hw_cross(axis, across));
    // Rises with the angle, from 0 to 4.
    double slope = x != 0 || y != 0 ? x / (fabs(x) + fabs(y)) : 0;
    double turn = y >= 0 ? 1 - slope : 3 + slope;
    bool opens = hw_tail(mesh, h) != hw_tail(mesh, axis_edge);
    return (wing){h, patch, fmod(turn + (opens ? 2 : 1) * COINCIDENT_TURN, 4), opens};
}

// Pairs the wings of each patch like brackets on a circle. `stack` has room for all.
static void pair_wings(wing *wings, size_t count, uint32_t *stack, uint32_t *opposite) {
    qsort(wings, count, sizeof *wings, compare_wings);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && wings[end].patch == wings[begin].patch) {
            end++;
        }
        size_t depth = 0;
        for (int lap = 0; lap < 2; lap++) {
            for (const wing *w = wings + begin; w < wings + end; w++) {
                if (w->opens && lap == 0) {
                    stack[depth++] = w->half_edge;
                } else if (!w->opens && depth > 0 && opposite[w->half_edge] == HW_NO_INDEX) {
                    opposite[w->half_edge] = stack[--depth];
                    opposite[stack[depth]] = w->half_edge;
                }
            }
        }
    }
}

// A patch that meets itself at an edge is paired first, so that a fin does not cut it open.
static void pair_crowded_edges(hw_task *task, const hw_mesh *mesh, const uint32_t *rings,
                               const bool *two_sided, uint32_t *opposite) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_parts patches = hw_find_parts(scratch, opposite, mesh->triangle_count);
    wing_list wings = {0};
    HW_ARRAY(uint32_t) stack = {0};
    for (uint32_t first = 0; first < 3 * mesh->triangle_count; first++) {
        // Only the first half-edge of a ring links to a later one.
        if (rings[first] <= first || hw_has_two_faces(rings, first)) {
            continue;
        }
        wings.count = 0;
        uint32_t h = first;
        do {
            HW_PUSH(scratch, &wings, make_wing(mesh, first, h, patches.of_triangle[h / 3]));
            h = rings[h];
        } while (h != first);
        HW_RESERVE(scratch, &stack, wings.count);
        pair_wings(wings.items, wings.count, stack.items, opposite);
        size_t left = 0;
        for (size_t i = 0; i < wings.count; i++) {
            h = wings.items[i].half_edge;
            if (opposite[h] == HW_NO_INDEX && !(two_sided && two_sided[h / 3])) {
                wings.items[left] = wings.items[i];
                wings.items[left++].patch = 0;
            }
        }
        pair_wings(wings.items, left, stack.items, opposite);
    }
    hw_scratch_end(scratch);
}

typedef struct pairing {
    const hw_mesh *mesh;
    const uint32_t *rings;
    uint32_t *opposite;
    atomic_bool crowded;
} pairing;

static void pair_simple_edges(size_t begin, size_t end, void *user) {
    pairing *job = user;
    const uint32_t *rings = job->rings;
    bool crowded = false;
    for (uint32_t h = 3 * (uint32_t)begin; h < 3 * end; h++) {
        bool simple = rings[rings[h]] == h;
        job->opposite[h] = simple && hw_tail(job->mesh, h) != hw_tail(job->mesh, rings[h])
                               ? rings[h]
                               : HW_NO_INDEX;
        crowded |= !simple;
    }
    if (crowded) {
        job->crowded = true;
    }
}

uint32_t *hw_pair_edges(hw_arena *out, const hw_mesh *mesh, const uint32_t *rings,
                        const bool *two_sided) {
    hw_task *task = hw_arena_task(out);
    pairing job = {mesh, rings, HW_ALLOC(out, uint32_t, 3 * mesh->triangle_count)};
    hw_for_blocks(task, mesh->triangle_count, pair_simple_edges, &job);
    if (job.crowded) {
        pair_crowded_edges(task, mesh, rings, two_sided, job.opposite);
    }
    return job.opposite;
}

typedef struct part_finder {
    const uint32_t *opposite;
    uint32_t *sets, *of_triangle;
    const uint32_t *ranks;
} part_finder;

static void unite_neighbours(size_t begin, size_t end, void *user) {
    const part_finder *job = user;
    for (uint32_t t = (uint32_t)begin; t < end; t++) {
        for (uint32_t h = 3 * t; h < 3 * t + 3; h++) {
            if (job->opposite[h] < h) {
                hw_unite_sets(job->sets, t, job->opposite[h] / 3);
            }
        }
    }
}

static void number_parts(size_t begin, size_t end, void *user) {
    const part_finder *job = user;
    for (size_t t = begin; t < end; t++) {
        job->of_triangle[t] = job->ranks[find_set(job->sets, (uint32_t)t)];
    }
}

hw_parts hw_find_parts(hw_arena *out, const uint32_t *opposite, size_t triangle_count) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    part_finder job = {opposite, hw_alloc_sets(scratch, triangle_count),
                       HW_ALLOC(out, uint32_t, triangle_count)};
    hw_for_blocks(task, triangle_count, unite_neighbours, &job);
    job.ranks = hw_rank_firsts(scratch, job.sets, triangle_count);
    hw_for_blocks(task, triangle_count, number_parts, &job);
    hw_parts parts = {job.of_triangle, job.ranks[triangle_count]};
    hw_scratch_end(scratch);
    return parts;
}

hw_mesh hw_split_fans(hw_arena *out, const hw_mesh *mesh, const uint32_t *opposite) {
    uint32_t *corners = hw_alloc_indices(out, 3 * mesh->triangle_count);
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    bool *taken = HW_ALLOC_ZERO(scratch, bool, mesh->vertex_count);
    HW_ARRAY(hw_vec3) copies = {0};
    for (uint32_t first = 0; first < 3 * mesh->triangle_count; first++) {
        if (corners[first] != HW_NO_INDEX) {
            continue;
        }
        uint32_t original = hw_tail(mesh, first), v = original;
        if (taken[original]) {
            v = (uint32_t)(mesh->vertex_count + copies.count);
            HW_PUSH(scratch, &copies, mesh->vertices[original]);
        }
        taken[original] = true;
        uint32_t h = first;
        do {
            corners[h] = v;
            h = opposite[hw_previous_edge(h)];
        } while (h != HW_NO_INDEX && h != first);
        // A border stopped the turn, so the rest of the fan lies the other way.
        for (h = h == HW_NO_INDEX ? opposite[first] : HW_NO_INDEX; h != HW_NO_INDEX;
             h = opposite[h]) {
            h = hw_next_edge(h);
            corners[h] = v;
        }
    }
    hw_mesh lists[2] = {{mesh->vertices, mesh->vertex_count}, {copies.items, copies.count}};
    hw_mesh split = hw_mesh_concatenate(out, lists, 2);
    split.triangles = (const hw_triangle *)corners;
    split.triangle_count = mesh->triangle_count;
    hw_scratch_end(scratch);
    return split;
}

enum { BORDER = 1, DISAGREEMENT = 2, REPEAT = 4 };

typedef struct inspection {
    const hw_mesh *mesh;
    const uint32_t *rings;
    atomic_uint defects;
} inspection;

static void inspect_block(size_t begin, size_t end, void *user) {
    inspection *job = user;
    const uint32_t *rings = job->rings;
    bool border = false, disagreement = false, repeat = false;
    for (uint32_t t = (uint32_t)begin; t < end; t++) {
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t h = 3 * t + k, other = rings[h];
            border |= other == h;
            disagreement |= (other != h) & (hw_tail(job->mesh, h) == hw_tail(job->mesh, other));
            // A repeated triangle is at a crowded edge, or else is joined to its twin on all sides.
            repeat |= rings[other] != h;
        }
        uint32_t twin = rings[3 * t] / 3;
        repeat |= (twin != t) & (twin == rings[3 * t + 1] / 3);
    }
    job->defects |=
        (border ? BORDER : 0) | (disagreement ? DISAGREEMENT : 0) | (repeat ? REPEAT : 0);
}

static unsigned find_defects(hw_task *task, const hw_mesh *mesh, const uint32_t *rings) {
    inspection job = {mesh, rings};
    hw_for_blocks(task, mesh->triangle_count, inspect_block, &job);
    return job.defects;
}

typedef struct fan_census {
    const hw_mesh *mesh;
    const uint32_t *opposite;
    uint32_t *leaving; // Any one of each vertex's half-edges.
    atomic_size_t reached;
} fan_census;

static void note_leaving(size_t begin, size_t end, void *user) {
    const fan_census *job = user;
    const uint32_t *tails = (const uint32_t *)job->mesh->triangles;
    uint32_t *leaving = job->leaving;
    for (uint32_t h = 3 * (uint32_t)begin; h < 3 * end; h++) {
        hw_store_shared(&leaving[tails[h]], h);
    }
}

static void walk_fans(size_t begin, size_t end, void *user) {
    fan_census *job = user;
    size_t reached = 0;
    for (size_t v = begin; v < end; v++) {
        for (uint32_t first = job->leaving[v], h = first; h != HW_NO_INDEX; reached++) {
            h = job->opposite[hw_previous_edge(h)];
            h = h == first ? HW_NO_INDEX : h;
        }
    }
    job->reached += reached;
}

bool hw_is_closed_manifold(hw_task *task, const hw_mesh *mesh, const uint32_t *rings) {
    if (find_defects(task, mesh, rings)) {
        return false;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    fan_census job = {mesh, rings, hw_alloc_indices(scratch, mesh->vertex_count)};
    hw_for_blocks(task, mesh->triangle_count, note_leaving, &job);
    hw_for_blocks(task, mesh->vertex_count, walk_fans, &job);
    hw_scratch_end(scratch);
    return job.reached == 3 * mesh->triangle_count;
}

// Keeps the first of each set of triangles on the same vertices. Returns whether any went.
static bool drop_repeats(hw_arena *out, hw_mesh *mesh, const uint32_t *rings, bool *two_sided) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    bool *repeated = HW_ALLOC_ZERO(scratch, bool, mesh->triangle_count);
    uint32_t *earliest = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    for (uint32_t first = 0; first < 3 * mesh->triangle_count; first++) {
        if (rings[first] <= first) {
            continue;
        }
        // A ring descends to its first half-edge, so the earliest with each apex is written last.
        uint32_t h = first;
        do {
            h = rings[h];
            earliest[hw_apex(mesh, h)] = h;
        } while (h != first);
        for (h = rings[first]; h != first; h = rings[h]) {
            uint32_t kept = earliest[hw_apex(mesh, h)];
            repeated[h / 3] |= kept != h;
            two_sided[kept / 3] |= hw_tail(mesh, kept) != hw_tail(mesh, h);
        }
    }
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
    size_t count = 0, before = mesh->triangle_count;
    for (size_t t = 0; t < before; t++) {
        triangles[count] = mesh->triangles[t];
        two_sided[count] = two_sided[t];
        count += !repeated[t];
    }
    *mesh = (hw_mesh){mesh->vertices, mesh->vertex_count, triangles, count};
    hw_scratch_end(scratch);
    return count < before;
}

// Returns whether any triangle was turned.
static bool turn_to_agree(hw_arena *out, hw_mesh *mesh, const uint32_t *rings,
                          const bool *two_sided) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_triangle *triangles = HW_COPY(out, hw_triangle, mesh->triangles, mesh->triangle_count);
    int *side = HW_ALLOC_ZERO(scratch, int, mesh->triangle_count);
    uint32_t *queue = HW_ALLOC(scratch, uint32_t, mesh->triangle_count);
    bool turned = false;
    for (uint32_t seed = 0; seed < mesh->triangle_count; seed++) {
        if (side[seed]) {
            continue;
        }
        side[queue[0] = seed] = 1;
        size_t count = 1;
        double vote = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t t = queue[i];
            vote += two_sided[t] ? 0 : side[t] * hw_length(hw_face_normal(mesh, t));
            for (uint32_t h = 3 * t; h < 3 * t + 3; h++) {
                if (hw_has_two_faces(rings, h) && !side[rings[h] / 3]) {
                    bool agrees = hw_tail(mesh, h) != hw_tail(mesh, rings[h]);
                    side[queue[count++] = rings[h] / 3] = agrees ? side[t] : -side[t];
                }
            }
        }
        for (size_t i = 0; i < count; i++) {
            if ((side[queue[i]] < 0) != (vote < 0)) {
                triangles[queue[i]] = hw_reversed(triangles[queue[i]]);
                turned = true;
            }
        }
    }
    mesh->triangles = triangles;
    hw_scratch_end(scratch);
    return turned;
}

// The rings of a mesh that is being changed, in an arena of their own.
typedef struct survey {
    hw_arena *arena;
    const uint32_t *rings;
    unsigned defects;
} survey;

static void renew_survey(hw_arena *out, survey *state, const hw_mesh *mesh) {
    hw_scratch_end(state->arena);
    hw_check_cancel(hw_arena_task(out));
    state->arena = hw_child_arena(out);
    state->rings = hw_edge_rings(state->arena, mesh);
    state->defects = find_defects(hw_arena_task(out), mesh, state->rings);
}

hw_oriented hw_orient(hw_arena *out, const hw_mesh *welded, double widest_crack) {
    hw_mesh mesh = *welded;
    bool *two_sided = hw_alloc_filled(out, mesh.triangle_count, sizeof(bool), 0);
    survey state = {0};
    renew_survey(out, &state, &mesh);
    if (!state.defects) {
        return (hw_oriented){mesh, state.rings, two_sided, .was_closed = true};
    }
    double crack_width = widest_crack > 0 && state.defects & BORDER
                             ? hw_weld_cracks(out, &mesh, state.rings, widest_crack)
                             : 0;
    if (crack_width > 0) {
        renew_survey(out, &state, &mesh);
    }
    if (state.defects & REPEAT && drop_repeats(out, &mesh, state.rings, two_sided)) {
        renew_survey(out, &state, &mesh);
    }
    if (state.defects & DISAGREEMENT && turn_to_agree(out, &mesh, state.rings, two_sided)) {
        renew_survey(out, &state, &mesh);
    }
    hw_oriented result = {mesh, hw_pair_edges(out, &mesh, state.rings, two_sided), two_sided,
                          .crack_width = crack_width};
    hw_scratch_end(state.arena);
    return result;
}
