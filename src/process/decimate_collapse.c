// Quadric error (Garland and Heckbert 1997), in passes rather than from a heap: each pass rates
// all edges, and collapses the cheapest that share no vertex.
#include "process/decimate_collapse.h"

#include <string.h>

// The share of the edges that a pass tries. The last passes shape the result, so they try fewer.
static const double EARLY_SHARE = 0.6, LATE_SHARE = 0.2;
static const double LATE_FACTOR = 4;

static const double LEAST_COSINE = 0.2;
// Of the plane that stands on a border, beside that of its triangle.
static const double BORDER_WEIGHT = 4;
// Draws a new vertex towards its edge where the planes leave it free.
static const double DAMPING = 1e-3;
// Orders the edges of a flat region by length.
static const double LENGTH_COST = 1e-5;

// Ranks are the exponent and the first bits of the mantissa of a float.
enum { RANK_SHIFT = 20, RANK_COUNT = 1 << 11 };

typedef struct symmetric {
    double xx, yy, zz, xy, xz, yz;
} symmetric;

// The weighted sum of squared distances to some planes is residual + d' form d, at an offset d
// from the vertex. Having no linear term, it is exact while the vertex is at the minimum.
typedef struct quadric {
    symmetric form;
    double residual;
    float cost, allowance;
} quadric;

typedef struct candidate {
    uint32_t edge, rank;
} candidate;

typedef struct collapser {
    hw_edit_mesh *mesh;
    size_t target;
    double rank_scale; // Brings costs into the range of a float.
    quadric *quadrics;
    uint32_t *merged_into;
    uint32_t *changed_in; // The last pass that changed each vertex.
    uint32_t pass;
    uint32_t *triangles; // Those that remained at the start of the pass.
    size_t triangle_count;
    candidate *candidates;
    uint32_t *queue;
} collapser;

static inline hw_vec3 apply(const symmetric *m, hw_vec3 v) {
    return hw_v3(m->xx * v.x + m->xy * v.y + m->xz * v.z, m->xy * v.x + m->yy * v.y + m->yz * v.z,
                 m->xz * v.x + m->yz * v.y + m->zz * v.z);
}

static inline double evaluate(const symmetric *m, hw_vec3 v) {
    return hw_dot(v, apply(m, v));
}

static inline symmetric sum_of(const symmetric *a, const symmetric *b) {
    return (symmetric){a->xx + b->xx, a->yy + b->yy, a->zz + b->zz,
                       a->xy + b->xy, a->xz + b->xz, a->yz + b->yz};
}

// The sum of the planes' weights.
static inline double trace(const symmetric *m) {
    return m->xx + m->yy + m->zz;
}

static inline symmetric plane_form(hw_vec3 normal, double weight) {
    double size = hw_length_squared(normal);
    hw_vec3 n = normal, w = hw_scale(normal, size > 0 ? weight / size : 0);
    return (symmetric){n.x * w.x, n.y * w.y, n.z * w.z, n.x * w.y, n.x * w.z, n.y * w.z};
}

// Solves (m + damping I) x = right, for a positive definite matrix.
static inline hw_vec3 solve(symmetric m, double damping, hw_vec3 right) {
    m.xx += damping;
    m.yy += damping;
    m.zz += damping;
    symmetric adjugate = {m.yy * m.zz - m.yz * m.yz, m.xx * m.zz - m.xz * m.xz,
                          m.xx * m.yy - m.xy * m.xy, m.xz * m.yz - m.xy * m.zz,
                          m.xy * m.yz - m.xz * m.yy, m.xy * m.xz - m.xx * m.yz};
    double determinant = m.xx * adjugate.xx + m.xy * adjugate.xy + m.xz * adjugate.xz;
    return hw_scale(apply(&adjugate, right), determinant > 0 ? 1 / determinant : 0);
}

static void add_form(collapser *c, uint32_t vertex, const symmetric *form) {
    c->quadrics[vertex].form = sum_of(&c->quadrics[vertex].form, form);
}

static void sum_planes(collapser *c) {
    const hw_edit_mesh *mesh = c->mesh;
    for (uint32_t first = 0; first < mesh->edge_count; first += 3) {
        const uint32_t *v = mesh->tails + first;
        hw_vec3 p[3] = {mesh->points[v[0]], mesh->points[v[1]], mesh->points[v[2]]};
        hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
        double weight = sqrt(hw_length(normal));
        symmetric form = plane_form(normal, weight);
        for (uint32_t k = 0; k < 3; k++) {
            add_form(c, v[k], &form);
            if (mesh->opposite[first + k] == HW_NO_INDEX) {
                hw_vec3 outward = hw_cross(hw_sub(p[(k + 1) % 3], p[k]), hw_normalize(normal));
                symmetric wall = plane_form(outward, BORDER_WEIGHT * weight);
                add_form(c, v[k], &wall);
                add_form(c, v[(k + 1) % 3], &wall);
            }
        }
    }
}

// The least error on the edge itself, which takes no solving, and stands in for the least anywhere.
static inline uint32_t rank_edge(const collapser *c, uint32_t a, uint32_t b) {
    const quadric *qa = &c->quadrics[a], *qb = &c->quadrics[b];
    hw_vec3 edge = hw_sub(c->mesh->points[b], c->mesh->points[a]);
    double at_b = evaluate(&qa->form, edge), at_a = evaluate(&qb->form, edge);
    double both = at_a + at_b + 1e-100, weight = trace(&qa->form) + trace(&qb->form) + 1e-100;
    double cost = (at_a * at_b + (qa->residual + qb->residual) * both) / (both * weight);
    float key = (float)((fabs(cost) + LENGTH_COST * hw_length_squared(edge)) * c->rank_scale);
    uint32_t bits;
    memcpy(&bits, &key, sizeof bits);
    bool allowed =
        (cost <= qa->allowance / c->rank_scale) & (cost <= qb->allowance / c->rank_scale);
    return allowed ? bits >> RANK_SHIFT : RANK_COUNT;
}

// Fills the queue with the edges that may be cheap enough, cheapest first, and returns the count.
static size_t rank_edges(collapser *c) {
    const hw_edit_mesh *mesh = c->mesh;
    size_t triangle_count = 0, count = 0;
    for (size_t i = 0; i < c->triangle_count; i++) {
        uint32_t t = c->triangles[triangle_count] = c->triangles[i];
        triangle_count += mesh->tails[3 * t] != HW_NO_INDEX;
    }
    c->triangle_count = triangle_count;
    for (size_t i = 0; i < triangle_count; i++) {
#pragma GCC unroll 3
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t h = c->candidates[count].edge = 3 * c->triangles[i] + k;
            count += h < mesh->opposite[h];
        }
    }
    uint32_t starts[RANK_COUNT + 2] = {0};
    for (candidate *next = c->candidates; next < c->candidates + count; next++) {
        next->rank = rank_edge(c, mesh->tails[next->edge], hw_edit_head(mesh, next->edge));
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

static hw_vec3 best_position(const collapser *c, uint32_t a, uint32_t b, const symmetric *form) {
    const symmetric *fa = &c->quadrics[a].form, *fb = &c->quadrics[b].form;
    hw_vec3 start = c->mesh->points[a], edge = hw_sub(c->mesh->points[b], start);
    hw_vec3 pull_a = apply(fa, edge), pull_b = apply(fb, edge);
    double at_b = hw_dot(pull_a, edge), at_a = hw_dot(pull_b, edge);
    double tie = 1e-12 * trace(form) * hw_length_squared(edge);
    double along = tie > 0 ? hw_clamp((at_a + tie) / (at_a + at_b + 2 * tie), 0, 1) : 0.5;
    hw_vec3 downhill = hw_sub(hw_scale(pull_b, 1 - along), hw_scale(pull_a, along));
    return hw_add(hw_add_scaled(start, edge, along), solve(*form, DAMPING * trace(form), downhill));
}

static bool try_position(collapser *c, const hw_collapse *plan, uint32_t kept, hw_vec3 position) {
    hw_edit_mesh *mesh = c->mesh;
    uint32_t a = plan->tail.centre, b = plan->head.centre;
    const quadric *qa = &c->quadrics[a], *qb = &c->quadrics[b];
    quadric merged = {sum_of(&qa->form, &qb->form),
                      qa->residual + evaluate(&qa->form, hw_sub(position, mesh->points[a])) +
                          qb->residual + evaluate(&qb->form, hw_sub(position, mesh->points[b]))};
    double cost = merged.residual * c->rank_scale / (trace(&merged.form) + 1e-100);
    merged.cost = (float)hw_max(cost, hw_max(qa->cost, qb->cost));
    merged.allowance = (float)hw_min(qa->allowance, qb->allowance);
    if (cost > merged.allowance ||
        !hw_edit_keeps_facing(mesh, &plan->tail, b, position, LEAST_COSINE) ||
        !hw_edit_keeps_facing(mesh, &plan->head, a, position, LEAST_COSINE)) {
        return false;
    }
    hw_edit_collapse(mesh, plan, kept, position);
    c->quadrics[kept] = merged;
    c->merged_into[a ^ b ^ kept] = kept;
    c->changed_in[kept] = c->pass;
    return true;
}

static bool try_collapse(collapser *c, uint32_t h, uint32_t a, uint32_t b) {
    const hw_edit_mesh *mesh = c->mesh;
    hw_collapse plan;
    if (((mesh->flags[a] | mesh->flags[b]) & HW_VERTEX_PINNED) ||
        !hw_edit_plan_collapse(mesh, h, &plan)) {
        return false;
    }
    symmetric form = sum_of(&c->quadrics[a].form, &c->quadrics[b].form);
    if (try_position(c, &plan, b, best_position(c, a, b, &form))) {
        return true;
    }
    // Among slivers, only an end may leave the triangles facing the same way.
    hw_vec3 edge = hw_sub(mesh->points[b], mesh->points[a]);
    double at_b = evaluate(&c->quadrics[a].form, edge), at_a = evaluate(&c->quadrics[b].form, edge);
    double tolerated = 4 * (c->quadrics[a].residual + c->quadrics[b].residual +
                            at_a * at_b / (at_a + at_b + 1e-100)) +
                       LENGTH_COST * hw_length_squared(edge) * trace(&form);
    return (at_a <= tolerated && try_position(c, &plan, a, mesh->points[a])) ||
           (at_b <= tolerated && try_position(c, &plan, b, mesh->points[b]));
}

static void run_pass(collapser *c) {
    const hw_edit_mesh *mesh = c->mesh;
    c->pass++;
    size_t count = rank_edges(c);
    bool late = (double)mesh->triangle_count < LATE_FACTOR * (double)c->target;
    size_t quota =
        1 + (size_t)((late ? LATE_SHARE : EARLY_SHARE) * 1.5 * (double)mesh->triangle_count);
    for (size_t i = 0; i < count && i < quota && mesh->triangle_count > c->target; i++) {
        uint32_t h = c->queue[i], a = mesh->tails[h], b = hw_edit_head(mesh, h);
        if (a != HW_NO_INDEX && (c->changed_in[a] != c->pass) & (c->changed_in[b] != c->pass)) {
            // An edge that cannot collapse must not use up the pass.
            quota += !try_collapse(c, h, a, b);
        }
    }
}

static hw_collapse_record make_record(hw_arena *out, const collapser *c) {
    size_t count = c->mesh->vertex_count;
    hw_collapse_record record = {HW_ALLOC(out, uint32_t, count), HW_ALLOC(out, float, count)};
    for (uint32_t v = 0; v < count; v++) {
        record.survivor[v] = hw_find_set(c->merged_into, v);
        record.cost[v] = c->quadrics[v].cost;
    }
    return record;
}

hw_collapse_record hw_collapse_edges(hw_arena *out, hw_edit_mesh *mesh, size_t target,
                                     const float *allowances) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    double size = hw_longest_side(hw_point_bounds(mesh->points, mesh->vertex_count));
    collapser c = {.mesh = mesh,
                   .target = target,
                   .rank_scale = 1 / (size * size),
                   .quadrics = HW_ALLOC(scratch, quadric, mesh->vertex_count),
                   .merged_into = HW_ALLOC(scratch, uint32_t, mesh->vertex_count),
                   .changed_in = HW_ALLOC_ZERO(scratch, uint32_t, mesh->vertex_count),
                   .triangles = HW_ALLOC(scratch, uint32_t, mesh->triangle_count),
                   .triangle_count = mesh->triangle_count,
                   .candidates = HW_ALLOC(scratch, candidate, mesh->edge_count + 1),
                   .queue = HW_ALLOC(scratch, uint32_t, mesh->edge_count)};
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        c.quadrics[v] = (quadric){.allowance = allowances[v]};
        c.merged_into[v] = v;
    }
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        c.triangles[t] = t;
    }
    sum_planes(&c);
    for (size_t before = SIZE_MAX;
         mesh->triangle_count > target && mesh->triangle_count < before;) {
        hw_check_cancel(task);
        before = mesh->triangle_count;
        run_pass(&c);
    }
    hw_collapse_record record = make_record(out, &c);
    hw_scratch_end(scratch);
    return record;
}
