#include "geometry/topology.h"

#include <stdlib.h>
#include <string.h>

#include "geometry/weld.h"

// Orders coincident faces around an edge so that the parts that they bound stay apart.
static const double COINCIDENT_TURN = 1e-6;

uint32_t *hw_alloc_indices(hw_arena *out, size_t count) {
    return memset(HW_ALLOC(out, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

uint32_t *hw_alloc_sets(hw_arena *out, size_t count) {
    uint32_t *sets = HW_ALLOC(out, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        sets[i] = i;
    }
    return sets;
}

uint32_t hw_find_set(uint32_t *sets, uint32_t member) {
    while (sets[member] != member) {
        sets[member] = sets[sets[member]];
        member = sets[member];
    }
    return member;
}

void hw_unite_sets(uint32_t *sets, uint32_t a, uint32_t b) {
    a = hw_find_set(sets, a);
    b = hw_find_set(sets, b);
    sets[a] = sets[b] = lesser(a, b);
}

uint32_t *hw_edge_rings(hw_arena *out, const hw_mesh *mesh) {
    hw_task *task = hw_arena_task(out);
    if (mesh->triangle_count >= HW_NO_INDEX / 3) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu triangles are too many for one mesh",
                mesh->triangle_count);
    }
    uint32_t *rings = HW_ALLOC(out, uint32_t, 3 * mesh->triangle_count);
    hw_arena *scratch = hw_scratch_begin(task);

    // Sort the half-edges by their lower vertex.
    uint32_t *end = HW_ALLOC_ZERO(scratch, uint32_t, mesh->vertex_count + 1);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].v;
        end[lesser(v[0], v[1]) + 1]++;
        end[lesser(v[1], v[2]) + 1]++;
        end[lesser(v[2], v[0]) + 1]++;
    }
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        end[v + 1] += end[v];
    }
    struct entry {
        uint32_t half_edge, higher;
    } *entries = HW_ALLOC(scratch, struct entry, 3 * mesh->triangle_count);
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].v;
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t a = v[k], b = v[(k + 1) % 3], lower = lesser(a, b);
            entries[end[lower]++] = (struct entry){3 * t + k, a ^ b ^ lower};
        }
    }

    // Each half-edge links to the one before it, and the first to the last.
    uint32_t *latest = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    for (uint32_t v = 0, begin = 0; v < mesh->vertex_count; begin = end[v++]) {
        for (uint32_t i = begin; i < end[v]; i++) {
            latest[entries[i].higher] = entries[i].half_edge;
        }
        for (uint32_t i = begin; i < end[v]; i++) {
            rings[entries[i].half_edge] = latest[entries[i].higher];
            latest[entries[i].higher] = entries[i].half_edge;
        }
    }
    hw_scratch_end(scratch);
    return rings;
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

uint32_t *hw_pair_edges(hw_arena *out, const hw_mesh *mesh, const uint32_t *rings,
                        const bool *two_sided) {
    uint32_t *opposite = HW_ALLOC(out, uint32_t, 3 * mesh->triangle_count);
    bool crowded = false;
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        bool simple = rings[rings[h]] == h;
        opposite[h] =
            simple && hw_tail(mesh, h) != hw_tail(mesh, rings[h]) ? rings[h] : HW_NO_INDEX;
        crowded |= !simple;
    }
    if (crowded) {
        pair_crowded_edges(hw_arena_task(out), mesh, rings, two_sided, opposite);
    }
    return opposite;
}

hw_parts hw_find_parts(hw_arena *out, const uint32_t *opposite, size_t triangle_count) {
    hw_parts parts = {hw_alloc_indices(out, triangle_count), 0};
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    uint32_t *queue = HW_ALLOC(scratch, uint32_t, triangle_count + 1);
    for (uint32_t seed = 0; seed < triangle_count; seed++) {
        if (parts.of_triangle[seed] != HW_NO_INDEX) {
            continue;
        }
        uint32_t part = parts.of_triangle[seed] = (uint32_t)parts.count++;
        queue[0] = seed;
        for (size_t i = 0, count = 1; i < count; i++) {
            for (uint32_t k = 0, t = queue[i]; k < 3; k++) {
                uint32_t across = opposite[3 * t + k];
                uint32_t neighbour = queue[count] = across == HW_NO_INDEX ? t : across / 3;
                count += parts.of_triangle[neighbour] == HW_NO_INDEX;
                parts.of_triangle[neighbour] = part;
            }
        }
    }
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

typedef struct defects {
    bool border, crowded, disagreement, repeat;
} defects;

static defects find_defects(const hw_mesh *mesh, const uint32_t *rings) {
    defects found = {0};
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        uint32_t other = rings[h];
        found.border |= other == h;
        found.crowded |= rings[other] != h;
        found.disagreement |= (other != h) & (hw_tail(mesh, h) == hw_tail(mesh, other));
    }
    // A repeated triangle is at a crowded edge, or else is joined to its twin on all sides.
    found.repeat = found.crowded;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        uint32_t twin = rings[3 * t] / 3;
        found.repeat |= twin != t && twin == rings[3 * t + 1] / 3;
    }
    return found;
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
    defects found;
} survey;

static void renew_survey(hw_task *task, survey *state, const hw_mesh *mesh) {
    hw_scratch_end(state->arena);
    hw_check_cancel(task);
    state->arena = hw_scratch_begin(task);
    state->rings = hw_edge_rings(state->arena, mesh);
    state->found = find_defects(mesh, state->rings);
}

hw_oriented hw_orient(hw_arena *out, const hw_mesh *welded, double widest_crack) {
    hw_task *task = hw_arena_task(out);
    hw_mesh mesh = *welded;
    bool *two_sided = HW_ALLOC_ZERO(out, bool, mesh.triangle_count);
    survey state = {0};
    renew_survey(task, &state, &mesh);
    bool was_closed = !state.found.border && !state.found.repeat && !state.found.disagreement;
    double crack_width = widest_crack > 0 && state.found.border
                             ? hw_weld_cracks(out, &mesh, state.rings, widest_crack)
                             : 0;
    if (crack_width > 0) {
        renew_survey(task, &state, &mesh);
    }
    if (state.found.repeat && drop_repeats(out, &mesh, state.rings, two_sided)) {
        renew_survey(task, &state, &mesh);
    }
    if (state.found.disagreement && turn_to_agree(out, &mesh, state.rings, two_sided)) {
        renew_survey(task, &state, &mesh);
    }
    hw_oriented result = {mesh, hw_pair_edges(out, &mesh, state.rings, two_sided), two_sided,
                          was_closed, crack_width};
    hw_scratch_end(state.arena);
    return result;
}
