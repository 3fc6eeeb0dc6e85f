// Quadric error (Garland and Heckbert 1997), in passes rather than from a heap: each pass rates
// all edges, and collapses the cheapest that share no vertex.
//
// The two ends of an edge count equally, whatever area they stand for. Weighting by area gives a
// lower mean error, but lets large faces swallow small features, and the maximum is what matters.
#include "process/decimate_collapse.h"

#include "base/simd.h"

// The share of the edges that a pass tries. The passes within LATE_FACTOR of the target shape the
// result, so they try fewer.
static const double ROUGH_SHARE = 0.7, EARLY_SHARE = 0.5, LATE_SHARE = 0.2, LATE_FACTOR = 4;
// Passes are hasty beyond this factor of the target, while they collapse an edge for every so many
// triangles.
static const double HASTE_FACTOR = 12;
enum { THINNING_RATIO = 16 };
// How far a collapse may turn a triangle, and how far once nothing else is left.
static const double LEAST_COSINE = 0.5, LAST_COSINE = 0.05;
// A handle is cut where it is this narrow, beside the root of a triangle's mean area.
static const double CUT_WIDTH = 0.3;
// Of the plane that stands on a border, beside that of its triangle.
static const double BORDER_WEIGHT = 4;
// The plane of a triangle fades as its height falls below this share of its length.
static const double SLIVER_RATIO = 1e-3;
// Draws a new vertex towards its edge where the planes leave it free.
static const double DAMPING = 1e-2;
// Orders the edges of a flat region by length.
static const double LENGTH_COST = 1e-4;
// How far the worse end of an edge outweighs the better: 0.5 is their mean, and 1 their maximum.
static const double WORSE_SHARE = 0.75;
// Keeps a quotient of sums of squares from being 0 / 0.
static const double TINY = 1e-200;

// Ranks are the exponent and the first bits of the mantissa of a float.
enum { RANK_SHIFT = 20, RANK_COUNT = 1 << 11 };
// Rough passes take this many ranks as one, and so go through memory mostly in order.
enum { ROUGH_RANK_STEP = 16 };

typedef struct symmetric {
    double xx, yy, zz, xy, xz, yz;
} symmetric;

// The mean squared distance to some planes is residual + d' form d, at an offset d from the vertex.
// It needs no linear term, as the vertex is at the minimum.
typedef struct quadric {
    symmetric form;
    double residual;
    float cost, allowance;
} quadric;

typedef struct candidate {
    uint32_t edge;
    union {
        uint32_t head, rank; // Before and after it is ranked.
    };
} candidate;

typedef float f32x4 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));

typedef struct collapser {
    hw_edit_mesh *mesh;
    hw_collapse_goal goal;
    double cost_scale; // From a squared distance to a cost.
    bool is_stuck;     // Only collapses and cuts that are best avoided are left.
    bool is_thinning;  // The last pass found much to collapse.
    double area;
    quadric *quadrics;
    uint32_t *merged_into;
    uint32_t *changed_in; // The last pass that changed each vertex.
    uint32_t pass;
    uint32_t *triangles; // Those that remained at the start of the pass.
    size_t triangle_count;
    candidate *candidates;
    uint32_t *queue;
    hw_handle_search search;
} collapser;

static inline hw_vec3 apply(const symmetric *m, hw_vec3 v) {
    return hw_v3(m->xx * v.x + m->xy * v.y + m->xz * v.z, m->xy * v.x + m->yy * v.y + m->yz * v.z,
                 m->xz * v.x + m->yz * v.y + m->zz * v.z);
}

static inline symmetric outer_product(hw_vec3 v, double weight) {
    hw_vec3 w = hw_scale(v, weight);
    return (symmetric){v.x * w.x, v.y * w.y, v.z * w.z, v.x * w.y, v.x * w.z, v.y * w.z};
}

static inline double evaluate(const symmetric *m, hw_vec3 v) {
    symmetric p = outer_product(v, 1);
    return fabs((m->xx * p.xx + m->yy * p.yy + m->zz * p.zz) +
                2 * (m->xy * p.xy + m->xz * p.xz + m->yz * p.yz));
}

static inline symmetric sum_of(symmetric a, symmetric b) {
    return (symmetric){a.xx + b.xx, a.yy + b.yy, a.zz + b.zz,
                       a.xy + b.xy, a.xz + b.xz, a.yz + b.yz};
}

static inline symmetric scaled(symmetric m, double s) {
    return (symmetric){s * m.xx, s * m.yy, s * m.zz, s * m.xy, s * m.xz, s * m.yz};
}

// Solves (m + damping I) x = right, where m is positive semidefinite.
static inline hw_vec3 solve(symmetric m, double damping, hw_vec3 right) {
    m = sum_of(m, (symmetric){damping, damping, damping});
    symmetric adjugate = {m.yy * m.zz - m.yz * m.yz, m.xx * m.zz - m.xz * m.xz,
                          m.xx * m.yy - m.xy * m.xy, m.xz * m.yz - m.xy * m.zz,
                          m.xy * m.yz - m.xz * m.yy, m.xy * m.xz - m.xx * m.yz};
    double determinant = m.xx * adjugate.xx + m.xy * adjugate.xy + m.xz * adjugate.xz;
    return hw_scale(apply(&adjugate, right), 1 / determinant);
}

static inline double joint_error(double a, double b) {
    return WORSE_SHARE * hw_max(a, b) + (1 - WORSE_SHARE) * hw_min(a, b);
}

static inline void add_form(collapser *c, uint32_t vertex, symmetric form) {
    c->quadrics[vertex].form = sum_of(c->quadrics[vertex].form, form);
}

static void average_planes(collapser *c) {
    const hw_edit_mesh *mesh = c->mesh;
    for (uint32_t first = 0; first < mesh->edge_count; first += 3) {
        const uint32_t *v = mesh->tails + first;
        hw_vec3 p[3] = {mesh->points[v[0]], mesh->points[v[1]], mesh->points[v[2]]};
        hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
        double sliver =
            SLIVER_RATIO * (hw_distance_squared(p[0], p[1]) + hw_distance_squared(p[0], p[2]));
        symmetric form =
            outer_product(normal, 1 / (hw_length_squared(normal) + sliver * sliver + TINY));
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            add_form(c, v[k], form);
            if (mesh->opposite[first + k] == HW_NO_INDEX) {
                hw_vec3 outward = hw_normalize(hw_cross(hw_sub(p[(k + 1) % 3], p[k]), normal));
                add_form(c, v[k], outer_product(outward, BORDER_WEIGHT));
                add_form(c, v[(k + 1) % 3], outer_product(outward, BORDER_WEIGHT));
            }
        }
    }
    for (quadric *q = c->quadrics; q < c->quadrics + mesh->vertex_count; q++) {
        q->form = scaled(q->form, 1 / (q->form.xx + q->form.yy + q->form.zz + TINY));
    }
}

// One field of four things.
#define GATHER(things, field)                                                                      \
    ((hw_f64x4){(things)[0]->field, (things)[1]->field, (things)[2]->field, (things)[3]->field})

HW_INLINE hw_f64x4 max4(hw_f64x4 a, hw_f64x4 b) {
    hw_i64x4 greater = a > b;
    return (hw_f64x4)((greater & (hw_i64x4)a) | (~greater & (hw_i64x4)b));
}

HW_INLINE hw_f64x4 evaluate4(const quadric *const q[4], hw_f64x4 x, hw_f64x4 y, hw_f64x4 z) {
    hw_f64x4 sum = GATHER(q, form.xx) * (x * x) + GATHER(q, form.yy) * (y * y) +
                   GATHER(q, form.zz) * (z * z) +
                   2 * (GATHER(q, form.xy) * (x * y) + GATHER(q, form.xz) * (x * z) +
                        GATHER(q, form.yz) * (y * z));
    return (hw_f64x4)((hw_i64x4)sum & INT64_MAX);
}

// The least error on the edge itself, which takes no solving, stands in for the least anywhere.
// An edge that costs too much has rank RANK_COUNT. The candidates are padded to a multiple of four.
HW_INLINE void rank_candidates_body(const collapser *c, size_t count) {
    const hw_edit_mesh *mesh = c->mesh;
    uint32_t rank_mask = RANK_COUNT - (c->goal.is_rough ? ROUGH_RANK_STEP : 1);
    for (candidate *four = c->candidates; four < c->candidates + count; four += 4) {
        const quadric *qa[4], *qb[4];
        const hw_vec3 *a[4], *b[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            uint32_t tail = mesh->tails[four[i].edge], head = four[i].head;
            qa[i] = &c->quadrics[tail], a[i] = &mesh->points[tail];
            qb[i] = &c->quadrics[head], b[i] = &mesh->points[head];
        }
        hw_f64x4 x = GATHER(b, x) - GATHER(a, x), y = GATHER(b, y) - GATHER(a, y),
                 z = GATHER(b, z) - GATHER(a, z);
        hw_f64x4 at_b = evaluate4(qa, x, y, z), at_a = evaluate4(qb, x, y, z);
        hw_f64x4 along = at_a / (at_a + at_b + TINY);
        hw_f64x4 of_a = GATHER(qa, residual) + at_b * along * along;
        hw_f64x4 of_b = GATHER(qb, residual) + at_a * (1 - along) * (1 - along);
        hw_f64x4 cost =
            ((2 * WORSE_SHARE - 1) * max4(of_a, of_b) + (1 - WORSE_SHARE) * (of_a + of_b)) *
            c->cost_scale;
        hw_f64x4 key = cost + LENGTH_COST * c->cost_scale * (x * x + y * y + z * z);
        u32x4 ranks = (u32x4) __builtin_convertvector(key, f32x4) >> RANK_SHIFT & rank_mask;
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            bool allowed =
                !c->goal.allowances || cost[i] <= hw_min(qa[i]->allowance, qb[i]->allowance);
            four[i].rank = allowed ? ranks[i] : RANK_COUNT;
        }
    }
}
HW_KERNEL(rank_candidates, (const collapser *c, size_t count), (c, count))

// Fills the queue with the edges that may be cheap enough, cheapest first, and returns the count.
// In haste it looks at every other edge, as most would be locked out of the pass in any case.
static size_t rank_edges(collapser *c, bool in_haste) {
    const hw_edit_mesh *mesh = c->mesh;
    size_t triangle_count = 0, count = 0;
    for (size_t i = 0; i < c->triangle_count; i++) {
        uint32_t t = c->triangles[triangle_count] = c->triangles[i];
        triangle_count += mesh->tails[3 * t] != HW_NO_INDEX;
    }
    c->triangle_count = triangle_count;
    for (size_t i = 0; i < triangle_count; i++) {
        uint32_t first = 3 * c->triangles[i];
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t h = first + k;
            c->candidates[count] = (candidate){h, {mesh->tails[first + (k + 1) % 3]}};
            count += (h < mesh->opposite[h]) & !(in_haste & (h + c->pass));
        }
    }
    for (size_t i = count; i % 4 != 0; i++) {
        c->candidates[i] = c->candidates[0];
    }
    HW_DISPATCH(mesh->avx2, rank_candidates)(c, count);
    uint32_t starts[RANK_COUNT + 2] = {0};
    for (const candidate *next = c->candidates; next < c->candidates + count; next++) {
        starts[next->rank + 1]++;
    }
    for (size_t rank = 0; rank < RANK_COUNT; rank++) {
        starts[rank + 1] += starts[rank];
    }
    size_t allowed = starts[RANK_COUNT];
    for (const candidate *next = c->candidates; next < c->candidates + count; next++) {
        c->queue[starts[next->rank]++] = next->edge;
    }
    return allowed;
}

static bool try_position(collapser *c, const hw_collapse *plan, hw_vec3 position) {
    hw_edit_mesh *mesh = c->mesh;
    uint32_t a = plan->tail.centre, b = plan->head.centre;
    const quadric *qa = &c->quadrics[a], *qb = &c->quadrics[b];
    double error =
        joint_error(qa->residual + evaluate(&qa->form, hw_sub(position, mesh->points[a])),
                    qb->residual + evaluate(&qb->form, hw_sub(position, mesh->points[b])));
    double cost = error * c->cost_scale, allowance = hw_min(qa->allowance, qb->allowance);
    double least_cosine = c->is_stuck ? LAST_COSINE : LEAST_COSINE;
    if (cost > allowance || !hw_edit_keeps_facing(mesh, &plan->tail, b, position, least_cosine) ||
        !hw_edit_keeps_facing(mesh, &plan->head, a, position, least_cosine)) {
        return false;
    }
    hw_edit_collapse(mesh, plan, b, position);
    c->quadrics[b] = (quadric){scaled(sum_of(qa->form, qb->form), 0.5), error,
                               (float)hw_max(cost, hw_max(qa->cost, qb->cost)), (float)allowance};
    c->merged_into[a] = b;
    c->changed_in[b] = c->pass;
    return true;
}

// Where the ends of an edge may meet. Among slivers, only one of the ends may leave the triangles
// facing the same way.
typedef struct meeting {
    hw_vec3 best;
    bool tail_serves, head_serves;
} meeting;

static inline meeting find_meeting(const collapser *c, uint32_t tail, uint32_t head) {
    const quadric *qa = &c->quadrics[tail], *qb = &c->quadrics[head];
    hw_vec3 a = c->mesh->points[tail], edge = hw_sub(c->mesh->points[head], a);
    hw_vec3 pull_a = apply(&qa->form, edge), pull_b = apply(&qb->form, edge);
    double at_b = fabs(hw_dot(pull_a, edge)), at_a = fabs(hw_dot(pull_b, edge));
    // Where rounding is all that sets the ends apart, the middle is best.
    double noise = 0x1p-40 * hw_length_squared(edge) + TINY;
    double along = (at_a + noise) / (at_a + at_b + 2 * noise);
    hw_vec3 downhill = hw_sub(hw_scale(pull_b, 1 - along), hw_scale(pull_a, along));
    hw_vec3 best = hw_add(hw_add_scaled(a, edge, along),
                          solve(sum_of(qa->form, qb->form), 2 * DAMPING, downhill));
    double negligible = LENGTH_COST * hw_length_squared(edge);
    return (meeting){best, at_a <= negligible, at_b <= negligible};
}

static bool try_cut(collapser *c, uint32_t h) {
    size_t first_vertex = c->mesh->vertex_count, first_triangle = c->mesh->edge_count / 3;
    uint32_t sources[3];
    if (c->goal.cuts == 0 || !hw_edit_cut_handle(c->mesh, h, &c->search, sources)) {
        return false;
    }
    // The walls of a shut tunnel must not hold its surroundings in place, and the ends of a cut bar
    // must not draw back at no cost. The plane of the cut serves both.
    hw_mesh view = hw_edit_view(c->mesh);
    symmetric plane = outer_product(hw_normalize(hw_face_normal(&view, first_triangle)), 1);
    for (size_t i = 0; i < 3; i++) {
        c->quadrics[sources[i]].form = plane;
        c->quadrics[first_vertex + i] = c->quadrics[sources[i]];
        c->changed_in[first_vertex + i] = c->changed_in[sources[i]] = c->pass;
    }
    c->triangles[c->triangle_count++] = (uint32_t)first_triangle;
    c->triangles[c->triangle_count++] = (uint32_t)first_triangle + 1;
    c->goal.cuts--;
    return true;
}

static bool try_edge(collapser *c, uint32_t h) {
    const hw_edit_mesh *mesh = c->mesh;
    uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h);
    // This goes first so that its divisions overlap the walks around the ends.
    meeting place = find_meeting(c, a, b);
    hw_collapse plan;
    if (!hw_edit_plan_collapse(mesh, h, &plan)) {
        return try_cut(c, h);
    }
    return try_position(c, &plan, place.best) ||
           (place.tail_serves && try_position(c, &plan, mesh->points[a])) ||
           (place.head_serves && try_position(c, &plan, mesh->points[b]));
}

// Returns false once nothing can change.
static bool run_pass(collapser *c) {
    const hw_edit_mesh *mesh = c->mesh;
    c->pass++;
    double triangles = (double)mesh->triangle_count;
    bool in_haste =
        c->is_thinning && (c->goal.is_rough || triangles > HASTE_FACTOR * (double)c->goal.target);
    size_t count = rank_edges(c, in_haste), changes = 0;
    bool is_late = !c->goal.is_rough && triangles < LATE_FACTOR * (double)c->goal.target;
    double share = is_late ? LATE_SHARE : c->goal.is_rough ? ROUGH_SHARE : EARLY_SHARE;
    c->search.widest = c->is_stuck ? INFINITY : CUT_WIDTH * sqrt(c->area / triangles);
    size_t quota = 1 + (size_t)(share * triangles * (in_haste ? 0.75 : 1.5));
    for (size_t i = 0; i < count && i < quota && mesh->triangle_count > c->goal.target; i++) {
        uint32_t h = c->queue[i], a = mesh->tails[h], b = hw_edit_head(mesh, h);
        if (a == HW_NO_INDEX || (c->changed_in[a] == c->pass) | (c->changed_in[b] == c->pass)) {
            continue;
        }
        bool changed = !((mesh->flags[a] | mesh->flags[b]) & HW_VERTEX_PINNED) && try_edge(c, h);
        changes += changed;
        // An edge that cannot collapse must not use up the pass.
        quota += !changed;
    }
    c->is_thinning = changes > mesh->triangle_count / THINNING_RATIO;
    return c->goal.is_rough ? c->is_thinning : changes > 0 || in_haste;
}

static collapser begin_collapser(hw_arena *arena, hw_edit_mesh *mesh, hw_collapse_goal goal) {
    size_t vertex_room = mesh->vertex_count + 3 * goal.cuts;
    size_t triangle_room = mesh->triangle_count + 2 * goal.cuts;
    hw_mesh view = hw_edit_view(mesh);
    collapser c = {.mesh = mesh,
                   .goal = goal,
                   .is_thinning = true,
                   .cost_scale = 1 / (goal.size * goal.size),
                   .area = goal.cuts > 0 ? hw_mesh_area(&view) : 0,
                   .quadrics = HW_ALLOC(arena, quadric, vertex_room),
                   .merged_into = hw_alloc_sets(arena, vertex_room),
                   .changed_in = HW_ALLOC_ZERO(arena, uint32_t, vertex_room),
                   .triangles = hw_alloc_sets(arena, triangle_room),
                   .triangle_count = mesh->triangle_count,
                   .candidates = HW_ALLOC(arena, candidate, 3 * triangle_room + 4),
                   .queue = HW_ALLOC(arena, uint32_t, 3 * triangle_room),
                   .search = {HW_ALLOC_ZERO(arena, size_t, goal.cuts > 0 ? triangle_room : 0)}};
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        c.quadrics[v] = (quadric){.allowance = goal.allowances ? goal.allowances[v] : INFINITY};
    }
    average_planes(&c);
    return c;
}

hw_collapse_record hw_collapse_edges(hw_arena *out, hw_edit_mesh *mesh, hw_collapse_goal goal) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    collapser c = begin_collapser(scratch, mesh, goal);
    while (mesh->triangle_count > goal.target) {
        hw_check_cancel(task);
        if (!run_pass(&c)) {
            if (goal.allowances || c.is_stuck) {
                break;
            }
            c.is_stuck = true;
        }
    }
    hw_collapse_record record = {HW_ALLOC(out, uint32_t, mesh->vertex_count),
                                 HW_ALLOC(out, float, mesh->vertex_count)};
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        record.survivor[v] = hw_find_set(c.merged_into, v);
        record.cost[v] = c.quadrics[v].cost;
    }
    hw_scratch_end(scratch);
    return record;
}
