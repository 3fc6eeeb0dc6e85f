// Botsch and Kobbelt (2004): split long edges, collapse short ones, flip towards six neighbours,
// and relax the vertices along the input's surface. No step may stray from that surface, so what
// is thinner than an edge keeps its shape, in smaller triangles.
#include "process/remesh.h"

#include "geometry/deviation.h"
#include "geometry/distance.h"
#include "geometry/weld.h"
#include "process/pieces.h"
#include "process/remesh_features.h"

// Shares of the edge length.
static const double LONGEST = 4.0 / 3, SHORTEST = 4.0 / 5;
static const double TOLERANCE = 0.1;     // How far from the input an edit may go.
static const double NEGLIGIBLE = 0.1;    // An edge this short collapses even between two features.
static const double SLIGHT = 0.2;        // A move this short may stretch an edge.
static const double SLIVER_WIDTH = 1e-3; // An input triangle this narrow is a line.

// How far an edit may turn a triangle, and how far with no need to measure where it goes.
static const double LEAST_COSINE = 0.5, SMOOTH_COSINE = 0.985;

// Squared sines of the angles below which an edit may not make the smallest angle smaller: about
// 12 degrees for any edit, 17 for a flip that evens valences, and 39 while polishing.
static const double POOR_SINE = 0.04, FAIR_SINE = 0.08, GOOD_SINE = 0.4;

// Each round of grading splits the edges longer than this share of the last round's limit.
static const double GRADING_STEP = 0.6;
// Grading only collapses while that removes more than one triangle in this many.
enum { DENSE_RATIO = 16 };

enum { FINAL_GRADING_ROUNDS = 2, ROUNDS = 5, POLISHING_ROUNDS = 3 };
enum { MAX_SWEEPS = 6, MAX_SLIVER_SWEEPS = 16 };
// Working memory, for the message that refuses too fine a mesh.
enum { BYTES_PER_TRIANGLE = 300 };

// Parts are remeshed apart, in groups of about this many triangles.
enum { GROUP_TRIANGLES = 1024 };
// A large mesh is first thinned in blocks, to edges of this share of the length, if that would
// leave less than one triangle in so many.
enum { LEAST_THINNED_TRIANGLES = 8 * HW_BLOCK_TRIANGLES, LEAST_THINNING = 3 };
static const double THINNED_LENGTH = 1.0 / 3;

typedef struct remesher {
    hw_task *task;
    hw_arena *arena;
    hw_edit_mesh mesh;
    double length;
    hw_bvh surface, creases;
    HW_ARRAY(uint32_t) homes;    // For each vertex, a triangle of the input near it.
    HW_ARRAY(uint32_t) suspects; // Half-edges that may need a flip.
} remesher;

static hw_vec3 point_of(const remesher *r, uint32_t vertex) {
    return r->mesh.points[vertex];
}

static double squared_length(const remesher *r, uint32_t h) {
    return hw_distance_squared(point_of(r, r->mesh.tails[h]),
                               point_of(r, hw_edit_head(&r->mesh, h)));
}

// The square of the sine of a triangle's smallest angle.
static double least_sine(hw_vec3 a, hw_vec3 b, hw_vec3 c) {
    double ab = hw_distance_squared(a, b), bc = hw_distance_squared(b, c),
           ca = hw_distance_squared(c, a);
    double longest_pair = hw_max(ab * bc, hw_max(bc * ca, ca * ab));
    return longest_pair > 0 ? hw_length_squared(hw_triangle_normal(a, b, c)) / longest_pair : 0;
}

// The least among the fan's triangles, but for those at `ignored`, with the centre at `position`.
static double least_fan_sine(const remesher *r, const hw_fan *fan, uint32_t ignored,
                             hw_vec3 position) {
    double least = 1;
    for (uint32_t i = 0; i < fan->count; i++) {
        if (fan->ring[i] != ignored && fan->ring[i + 1] != ignored) {
            least = hw_min(least, least_sine(position, point_of(r, fan->ring[i]),
                                             point_of(r, fan->ring[i + 1])));
        }
    }
    return least;
}

// Whether moving the centre would make the smallest angle smaller, and leave it below `fair_sine`.
static bool sharpens(const remesher *r, const hw_fan *fan, uint32_t ignored, hw_vec3 position,
                     double fair_sine) {
    double after = least_fan_sine(r, fan, ignored, position);
    return after < fair_sine &&
           after < least_fan_sine(r, fan, HW_NO_INDEX, point_of(r, fan->centre));
}

static bool is_near_input(const remesher *r, hw_vec3 point, uint32_t near_vertex) {
    return hw_bvh_within(&r->surface, point, TOLERANCE * r->length, &r->homes.items[near_vertex]);
}

// Whether the fan's centre can go to `position` without stretching an edge or leaving the input.
static bool can_move(const remesher *r, const hw_fan *fan, uint32_t ignored, hw_vec3 position) {
    hw_vec3 centre = point_of(r, fan->centre);
    if (hw_vec3_equal(centre, position)) {
        return true;
    }
    double longest = LONGEST * r->length;
    bool is_short = hw_distance_squared(centre, position) < SLIGHT * SLIGHT * r->length * r->length;
    for (uint32_t i = 0; !is_short && i <= fan->count; i++) {
        hw_vec3 neighbour = point_of(r, fan->ring[i]);
        double squared = hw_distance_squared(position, neighbour);
        // An edge that is too long already will be split in any case.
        if (squared > longest * longest &&
            hw_distance_squared(centre, neighbour) <= longest * longest) {
            return false;
        }
    }
    if (hw_edit_keeps_facing(&r->mesh, fan, ignored, position, SMOOTH_COSINE)) {
        return true;
    }
    bool near = hw_edit_keeps_facing(&r->mesh, fan, ignored, position, LEAST_COSINE);
    for (uint32_t i = 0; near && i <= fan->count; i++) {
        near = is_near_input(r, hw_lerp(position, point_of(r, fan->ring[i]), 0.5), fan->ring[i]);
    }
    return near;
}

// Whether the input at `point` would still be near the triangles around a collapse.
static bool stays_covered(const remesher *r, const hw_collapse *plan, hw_vec3 position,
                          hw_vec3 point) {
    double tolerance = TOLERANCE * r->length;
    const hw_fan *fans[2] = {&plan->tail, &plan->head};
    bool covered = hw_distance_squared(position, point) <= tolerance * tolerance;
    for (int side = 0; side < 2; side++) {
        const uint32_t *ring = fans[side]->ring, other = fans[!side]->centre;
        for (uint32_t i = 0; !covered && i < fans[side]->count; i++) {
            if (ring[i] != other && ring[i + 1] != other) {
                hw_vec3 closest = hw_closest_on_triangle(point, position, point_of(r, ring[i]),
                                                         point_of(r, ring[i + 1]));
                covered = hw_distance_squared(closest, point) <= tolerance * tolerance;
            }
        }
    }
    return covered;
}

static bool try_collapse_to(remesher *r, const hw_collapse *plan, uint32_t kept, hw_vec3 position) {
    uint32_t a = plan->tail.centre, b = plan->head.centre;
    bool allowed = can_move(r, &plan->tail, b, position) && can_move(r, &plan->head, a, position) &&
                   !sharpens(r, &plan->tail, b, position, POOR_SINE) &&
                   !sharpens(r, &plan->head, a, position, POOR_SINE) &&
                   stays_covered(r, plan, position, point_of(r, a)) &&
                   stays_covered(r, plan, position, point_of(r, b));
    if (allowed) {
        hw_edit_collapse(&r->mesh, plan, kept, position);
    }
    return allowed;
}

typedef enum vertex_kind { SMOOTH, ON_CREASE, CORNER, PINNED } vertex_kind;

static vertex_kind kind_of(const hw_edit_mesh *mesh, const hw_fan *fan) {
    hw_vertex_creases creases = hw_creases_at(mesh, fan);
    if (mesh->flags[fan->centre] & HW_VERTEX_PINNED) {
        return PINNED;
    }
    return creases.is_corner ? CORNER : creases.count > 0 ? ON_CREASE : SMOOTH;
}

// Whether the edge goes from one face of a thin wall to the other.
static bool spans_wall(const hw_edit_mesh *mesh, const hw_collapse *plan) {
    return hw_dot(hw_normalize(hw_fan_normal(mesh, &plan->tail)),
                  hw_normalize(hw_fan_normal(mesh, &plan->head))) < -LEAST_COSINE;
}

// A collapse on to a pinned vertex may not join it to another, as what is attached may do so too.
static bool plan_collapse(const hw_edit_mesh *mesh, uint32_t h, hw_collapse *plan) {
    if (!hw_edit_plan_collapse(mesh, h, plan)) {
        return false;
    }
    const hw_fan *fans[2] = {&plan->tail, &plan->head};
    for (int side = 0; side < 2; side++) {
        const hw_fan *other = fans[!side];
        uint32_t end = fans[side]->centre;
        for (uint32_t i = 0; mesh->flags[end] & HW_VERTEX_PINNED && i <= other->count; i++) {
            if (other->ring[i] != end && mesh->flags[other->ring[i]] & HW_VERTEX_PINNED) {
                return false;
            }
        }
    }
    return true;
}

static bool try_collapse(remesher *r, uint32_t h) {
    hw_collapse plan;
    if (!plan_collapse(&r->mesh, h, &plan)) {
        return false;
    }
    uint32_t ends[2] = {plan.tail.centre, plan.head.centre};
    vertex_kind kinds[2] = {kind_of(&r->mesh, &plan.tail), kind_of(&r->mesh, &plan.head)};
    if (kinds[0] == SMOOTH && kinds[1] == SMOOTH) {
        hw_vec3 middle = hw_lerp(point_of(r, ends[0]), point_of(r, ends[1]), 0.5);
        if (is_near_input(r, middle, ends[0]) && try_collapse_to(r, &plan, ends[0], middle)) {
            return true;
        }
    }
    bool negligible = squared_length(r, h) < NEGLIGIBLE * NEGLIGIBLE * r->length * r->length &&
                      !spans_wall(&r->mesh, &plan);
    for (int side = 0; side < 2; side++) {
        vertex_kind removed = kinds[!side];
        bool may_go = removed == SMOOTH || (removed == ON_CREASE && r->mesh.creased[h]) ||
                      (negligible && removed <= kinds[side] && removed != PINNED);
        if (may_go && try_collapse_to(r, &plan, ends[side], point_of(r, ends[side]))) {
            return true;
        }
    }
    return false;
}

// A vertex takes part in one collapse a sweep, so that a dense mesh thins evenly. Returns the
// count.
static size_t collapse_short_edges(remesher *r) {
    hw_edit_mesh *mesh = &r->mesh;
    hw_arena *scratch = hw_scratch_begin(r->task);
    bool *changed = HW_ALLOC_ZERO(scratch, bool, mesh->vertex_count);
    double shortest = SHORTEST * r->length;
    size_t count = 0;
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (!hw_edit_leads(mesh, h)) {
            continue;
        }
        uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h);
        if (!changed[a] && !changed[b] && squared_length(r, h) < shortest * shortest &&
            try_collapse(r, h)) {
            changed[a] = changed[b] = true;
            count++;
        }
    }
    hw_scratch_end(scratch);
    return count;
}

// The ends of an edge, then the apexes on its left and right.
typedef struct diamond {
    uint32_t v[4];
    hw_vec3 a, b, left, right;
} diamond;

static diamond diamond_at(const hw_edit_mesh *mesh, uint32_t h) {
    uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h);
    uint32_t left = hw_edit_apex(mesh, h), right = hw_edit_apex(mesh, mesh->opposite[h]);
    const hw_vec3 *p = mesh->points;
    return (diamond){{a, b, left, right}, p[a], p[b], p[left], p[right]};
}

static bool flip_keeps_shape(const remesher *r, const diamond *d) {
    hw_vec3 whole = hw_cross(hw_sub(d->b, d->a), hw_sub(d->left, d->right));
    hw_vec3 normal = hw_normalize(whole);
    hw_vec3 at_a = hw_normalize(hw_triangle_normal(d->a, d->right, d->left));
    hw_vec3 at_b = hw_normalize(hw_triangle_normal(d->b, d->left, d->right));
    double gap = fabs(hw_dot(normal, hw_sub(d->left, d->a))), tolerance = TOLERANCE * r->length;
    return hw_dot(at_a, at_b) > LEAST_COSINE && hw_dot(at_a, normal) > 0 && gap < tolerance &&
           (gap < tolerance / 8 || is_near_input(r, hw_lerp(d->left, d->right, 0.5), d->v[2]));
}

// Delaunay's rule: the angles at the apexes add up to more than a half turn.
static bool flip_widens_angles(const diamond *d) {
    double left = hw_dot(hw_sub(d->a, d->left), hw_sub(d->b, d->left));
    double right = hw_dot(hw_sub(d->a, d->right), hw_sub(d->b, d->right));
    if (left >= 0 && right >= 0) {
        return false;
    }
    double before = hw_min(least_sine(d->a, d->b, d->left), least_sine(d->b, d->a, d->right));
    double after = hw_min(least_sine(d->a, d->right, d->left), least_sine(d->b, d->left, d->right));
    // The margin keeps rounding from flipping the diagonal of a rectangle back and forth.
    return after > 1.001 * before + 1e-18;
}

// Flips `first` if that widens angles, and then the edges around each that flips. It ends because
// every flip raises the smallest angle of its two triangles.
static void flip_outwards(remesher *r, uint32_t first) {
    hw_edit_mesh *mesh = &r->mesh;
    HW_PUSH(r->arena, &r->suspects, first);
    while (r->suspects.count > 0) {
        uint32_t h = r->suspects.items[--r->suspects.count];
        if (mesh->creased[h]) {
            continue;
        }
        uint32_t across = mesh->opposite[h];
        diamond d = diamond_at(mesh, h);
        if (flip_widens_angles(&d) && flip_keeps_shape(r, &d) && hw_edit_flip(mesh, h)) {
            HW_PUSH(r->arena, &r->suspects, h);
            HW_PUSH(r->arena, &r->suspects, hw_previous_edge(h));
            HW_PUSH(r->arena, &r->suspects, across);
            HW_PUSH(r->arena, &r->suspects, hw_previous_edge(across));
        }
    }
}

static void flip_for_angles(remesher *r) {
    for (uint32_t h = 0; h < r->mesh.edge_count; h++) {
        if (hw_edit_leads(&r->mesh, h)) {
            flip_outwards(r, h);
        }
    }
}

// Goes from `h` to ever longer edges, as far as one that is the longest of both its triangles.
// Halving any other edge would make slivers (Rivara 1997).
static uint32_t find_terminal_edge(const remesher *r, uint32_t h) {
    for (uint32_t start = HW_NO_INDEX; h != start;) {
        start = h;
        uint32_t sides[2] = {h, r->mesh.opposite[h]};
        for (int i = 0; i < 4 && sides[i / 2] != HW_NO_INDEX; i++) {
            uint32_t other = i % 2 ? hw_next_edge(sides[i / 2]) : hw_previous_edge(sides[i / 2]);
            h = squared_length(r, other) > squared_length(r, h) ? other : h;
        }
    }
    return h;
}

static void split_edge(remesher *r, uint32_t h) {
    hw_edit_mesh *mesh = &r->mesh;
    uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h), home = r->homes.items[a];
    HW_PUSH(r->arena, &r->homes, home);
    hw_fan fan;
    hw_edit_fan(mesh, hw_edit_split(mesh, h, hw_lerp(point_of(r, a), point_of(r, b), 0.5)), &fan);
    for (uint32_t i = 0; i < fan.count; i++) {
        flip_outwards(r, hw_next_edge(fan.edges[i]));
    }
    HW_CHECK_LIMIT(r->task, max_triangles, mesh->triangle_count, "triangles");
}

static bool split_sweep(remesher *r, double longest) {
    hw_edit_mesh *mesh = &r->mesh;
    size_t before = mesh->triangle_count;
    for (uint32_t h = 0, end = (uint32_t)mesh->edge_count; h < end; h++) {
        if (hw_edit_leads(mesh, h) && squared_length(r, h) > longest * longest) {
            split_edge(r, find_terminal_edge(r, h));
        }
    }
    return mesh->triangle_count > before;
}

// Splits and flips renumber edges, so one sweep may miss some.
static void split_long_edges(remesher *r, double longest) {
    for (int sweep = 0; sweep < MAX_SWEEPS && split_sweep(r, longest); sweep++) {
        hw_check_cancel(r->task);
    }
}

// Triangles with no area have no normal, and would hide the creases that they lie along.
static void remove_slivers(remesher *r) {
    hw_edit_mesh *mesh = &r->mesh;
    double width = SLIVER_WIDTH * r->length;
    bool changed = true;
    for (int sweep = 0; sweep < MAX_SLIVER_SWEEPS && changed; sweep++) {
        changed = false;
        for (uint32_t h = 0; h < mesh->edge_count; h++) {
            if (mesh->tails[h] == HW_NO_INDEX) {
                continue;
            }
            uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h);
            hw_vec3 normal = hw_triangle_normal(point_of(r, a), point_of(r, b),
                                                point_of(r, hw_edit_apex(mesh, h)));
            double squared = squared_length(r, h);
            hw_collapse plan;
            if (squared < width * width) {
                if (!(mesh->flags[a] & HW_VERTEX_PINNED) && plan_collapse(mesh, h, &plan)) {
                    hw_edit_collapse(mesh, &plan, b, point_of(r, b));
                    changed = true;
                }
            } else if (hw_length_squared(normal) < width * width * squared &&
                       mesh->opposite[h] != HW_NO_INDEX) {
                diamond d = diamond_at(mesh, h);
                changed |= hw_dot(hw_sub(d.a, d.left), hw_sub(d.b, d.left)) < 0 &&
                           flip_widens_angles(&d) && flip_keeps_shape(r, &d) &&
                           hw_edit_flip(mesh, h);
            }
        }
    }
}

static void flip_for_valence(remesher *r) {
    hw_edit_mesh *mesh = &r->mesh;
    hw_arena *scratch = hw_scratch_begin(r->task);
    // Triangles beyond the six of a regular vertex, or the three on a border.
    int *excess = HW_ALLOC(scratch, int, mesh->vertex_count);
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        excess[v] = mesh->flags[v] & HW_VERTEX_BORDER ? -3 : -6;
    }
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (mesh->tails[h] != HW_NO_INDEX) {
            excess[mesh->tails[h]]++;
        }
    }
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (!hw_edit_leads(mesh, h) || mesh->creased[h]) {
            continue;
        }
        diamond d = diamond_at(mesh, h);
        bool evens = excess[d.v[0]] + excess[d.v[1]] - excess[d.v[2]] - excess[d.v[3]] > 2;
        if (evens && least_sine(d.a, d.right, d.left) > FAIR_SINE &&
            least_sine(d.b, d.left, d.right) > FAIR_SINE && flip_keeps_shape(r, &d) &&
            hw_edit_flip(mesh, h)) {
            for (int i = 0; i < 4; i++) {
                excess[d.v[i]] += i < 2 ? -1 : 1;
            }
        }
    }
    hw_scratch_end(scratch);
}

// The centre of the fan's area, brought back to the vertex's tangent plane.
static hw_vec3 tangent_centre(const remesher *r, const hw_fan *fan) {
    hw_vec3 centre = point_of(r, fan->centre), normal = {0}, sum = {0};
    double weight = 0;
    for (uint32_t i = 0; i < fan->count; i++) {
        hw_vec3 a = hw_sub(point_of(r, fan->ring[i]), centre);
        hw_vec3 b = hw_sub(point_of(r, fan->ring[i + 1]), centre), twice_area = hw_cross(a, b);
        double area = hw_length(twice_area);
        normal = hw_add(normal, twice_area);
        sum = hw_add_scaled(sum, hw_add(a, b), area);
        weight += 2 * area;
    }
    normal = hw_normalize(normal);
    hw_vec3 shift = hw_scale(sum, weight > 0 ? 1 / weight : 0);
    return hw_add(centre, hw_add_scaled(shift, normal, -hw_dot(shift, normal)));
}

static void relax_vertex(remesher *r, const hw_fan *fan, bool polishing) {
    uint32_t v = fan->centre;
    hw_vertex_creases creases = hw_creases_at(&r->mesh, fan);
    if (creases.is_corner) {
        return;
    }
    hw_vec3 centre = point_of(r, v), goal;
    if (creases.count == 0) {
        hw_nearest nearest =
            hw_bvh_nearest(&r->surface, tangent_centre(r, fan), INFINITY, r->homes.items[v]);
        r->homes.items[v] = nearest.triangle;
        goal = nearest.point;
    } else {
        hw_vec3 a = point_of(r, creases.ends[0]), b = point_of(r, creases.ends[1]);
        hw_vec3 along = hw_normalize(hw_sub(b, a));
        goal = hw_add_scaled(centre, along, hw_dot(along, hw_sub(hw_lerp(a, b, 0.5), centre)));
        goal = hw_bvh_nearest(&r->creases, goal, INFINITY, HW_NO_TRIANGLE).point;
    }
    if (sharpens(r, fan, HW_NO_INDEX, goal, polishing ? GOOD_SINE : POOR_SINE)) {
        return;
    }
    if (hw_edit_keeps_facing(&r->mesh, fan, HW_NO_INDEX, goal, SMOOTH_COSINE) ||
        can_move(r, fan, HW_NO_INDEX, goal)) {
        r->mesh.points[v] = goal;
    }
}

static void relax(remesher *r, bool polishing) {
    for (uint32_t v = 0; v < r->mesh.vertex_count; v++) {
        hw_fan fan;
        if (r->mesh.leaving[v] != HW_NO_INDEX && !(r->mesh.flags[v] & HW_VERTEX_PINNED) &&
            hw_edit_fan(&r->mesh, v, &fan)) {
            relax_vertex(r, &fan, polishing);
        }
    }
}

static double longest_edge(const remesher *r) {
    double longest = 0;
    for (uint32_t h = 0; h < r->mesh.edge_count; h++) {
        longest = hw_edit_leads(&r->mesh, h) ? hw_max(longest, squared_length(r, h)) : longest;
    }
    return sqrt(longest);
}

// Brings all edges near the length. Slivers are merged before the longest edges are halved, or
// else each sliver would be cut into many.
static void grade(remesher *r) {
    double limit = longest_edge(r);
    for (int rounds_left = FINAL_GRADING_ROUNDS; rounds_left > 0;) {
        hw_check_cancel(r->task);
        size_t collapsed = collapse_short_edges(r);
        flip_for_angles(r);
        if (collapsed <= r->mesh.triangle_count / DENSE_RATIO) {
            limit = hw_max(limit * GRADING_STEP, LONGEST * r->length);
            split_long_edges(r, limit);
            rounds_left -= limit == LONGEST * r->length;
        }
    }
}

static double estimate_triangles(double area, double length) {
    return area / (sqrt(3) / 4 * length * length);
}

static void check_size(hw_task *task, const hw_mesh *mesh, double length) {
    double count = estimate_triangles(hw_mesh_area(mesh), length);
    int64_t limit = hw_task_config(task)->limits.max_triangles;
    if (count > (double)limit) {
        hw_fail(task, HW_ERROR_LIMIT,
                "edges of %g would make about %.3g triangles and need %.3g GB, past the limit "
                "max_triangles of %lld; raise edge_length or edge_length_ratio",
                length, count, count * BYTES_PER_TRIANGLE / 1e9, (long long)limit);
    }
}

static double measure_error(const remesher *r, const hw_mesh *result) {
    hw_deviation_query query = {
        .least = 1e-6 * r->length, .limit = INFINITY, .spacing = 0.7 * r->length};
    query.least = hw_deviation(r->task, result, &r->surface, query);
    hw_bvh tree = hw_bvh_build(r->arena, result);
    query.spacing = INFINITY;
    return hw_deviation(r->task, &r->surface.mesh, &tree, query);
}

// `mesh` is `input`, or else is thinned from it.
static remesher begin_remesher(hw_arena *arena, const hw_mesh *input, hw_edit_mesh mesh,
                               double length) {
    remesher r = {hw_arena_task(arena), arena, mesh, length, hw_bvh_build(arena, input)};
    bool is_input = mesh.triangle_count == input->triangle_count;
    for (size_t v = 0; v < mesh.vertex_count; v++) {
        HW_PUSH(arena, &r.homes, is_input ? mesh.leaving[v] / 3 : HW_NO_TRIANGLE);
    }
    remove_slivers(&r);
    return r;
}

static hw_reduction thin_block(hw_arena *arena, const hw_mesh *block, const bool *pinned,
                               const void *user) {
    double length = *(const double *)user;
    remesher r = begin_remesher(arena, block, hw_edit_begin_welded(arena, block, pinned),
                                THINNED_LENGTH * length);
    hw_mark_creases(arena, &r.mesh, length);
    while (collapse_short_edges(&r) > r.mesh.triangle_count / DENSE_RATIO) {
        flip_for_angles(&r);
    }
    return (hw_reduction){{hw_edit_result(arena, &r.mesh), 0}};
}

static hw_mesh thin(hw_arena *arena, hw_mesh mesh, double length) {
    double fewest = estimate_triangles(hw_mesh_area(&mesh), THINNED_LENGTH * length);
    for (size_t before = SIZE_MAX; mesh.triangle_count >= LEAST_THINNED_TRIANGLES &&
                                   (double)mesh.triangle_count > LEAST_THINNING * fewest &&
                                   mesh.triangle_count < before / 2;) {
        before = mesh.triangle_count;
        mesh = hw_reduce_blocks(arena, &mesh, thin_block, &length).surface.mesh;
    }
    return mesh;
}

static hw_surface remesh_group(hw_arena *arena, const hw_mesh *input, const void *user) {
    hw_task *task = hw_arena_task(arena);
    double length = *(const double *)user;
    hw_mesh thinned = thin(arena, *input, length);
    remesher r = begin_remesher(arena, input, hw_edit_begin_welded(arena, &thinned, NULL), length);
    hw_mesh creases = hw_mark_creases(arena, &r.mesh, length);
    r.creases = hw_bvh_build(arena, &creases);
    grade(&r);
    for (int round = 0; round < ROUNDS; round++) {
        hw_progress(task, "remesh", (round + 1.0) / (ROUNDS + POLISHING_ROUNDS));
        split_long_edges(&r, LONGEST * r.length);
        collapse_short_edges(&r);
        flip_for_valence(&r);
        relax(&r, false);
    }
    for (int round = 0; round < POLISHING_ROUNDS; round++) {
        hw_check_cancel(task);
        flip_for_angles(&r);
        relax(&r, true);
    }

    hw_mesh remaining = hw_edit_result(arena, &r.mesh), result = hw_mesh_compact(arena, &remaining);
    return (hw_surface){result, measure_error(&r, &result)};
}

hw_surface hw_compute_remesh(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                             const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh welded = hw_welded(scratch, mesh);
    double size = hw_longest_side(hw_point_bounds(welded.vertices, welded.vertex_count));
    double length = isnan(options->remesh.edge_length) ? options->remesh.edge_length_ratio * size
                                                       : options->remesh.edge_length;
    check_size(task, &welded, length);
    hw_oriented input = hw_orient(scratch, &welded, HW_CRACK_WIDTH * size);
    hw_part_groups groups = hw_group_parts(scratch, &input.mesh, GROUP_TRIANGLES);
    hw_surface remeshed = groups.count > 1
                              ? hw_remake_groups(scratch, &groups, remesh_group, &length)
                              : remesh_group(scratch, &input.mesh, &length);
    HW_CHECK_LIMIT(task, max_triangles, remeshed.mesh.triangle_count, "triangles");
    hw_surface result = hw_part_twins(out, &remeshed.mesh, HW_PARTING * size);
    result.error_metres += input.crack_width + remeshed.error_metres;
    hw_scratch_end(scratch);
    return result;
}
