#include "process/tetrahedralize/measure.h"

#include "base/parallel.h"
#include "geometry/solid_rays.h"

enum { BLOCK_SIZE = 2048, MAX_FINE_STEPS = 32, FINE_REACH = 3 };

// A distance that is rounding error.
static const double NEGLIGIBLE = 1e-12;
// Shares of the tolerance: the distance at which a sample gets a closer look, and the step of that.
static const double SUSPECT_SHARE = 0.42;
static const double FINE_STEP = 0.4;
static const double COAT_SLACK = 1.5;

typedef struct measurement {
    const hw_shape *shape;
    const hw_mesh *boundary;
    const hw_site *witnesses;
    hw_bvh tree;   // Over the boundary.
    double *worst; // For each block of its triangles.
    double bound;
    bool *is_far; // For each witness: it is past the bound.
} measurement;

typedef struct gauge {
    const hw_shape *shape;
    uint32_t wall_hint, sheet_hint;
    double worst;
} gauge;

// A coat is meant to stand off by its radius.
static double suspect_distance(const hw_shape *shape) {
    return hw_max(SUSPECT_SHARE * shape->tolerance, COAT_SLACK * hw_coat_radius(shape));
}

static hw_nearest nearest_on_input(const gauge *g, hw_vec3 point) {
    hw_nearest wall = hw_bvh_nearest(&g->shape->walls, point, INFINITY, g->wall_hint);
    hw_nearest sheet =
        hw_bvh_nearest(&g->shape->coats[HW_SHEET_COAT].bvh, point, wall.distance, g->sheet_hint);
    return sheet.triangle == HW_NO_TRIANGLE ? wall : sheet;
}

// Returns whether the point is suspect. Most are no further than the worst so far, which is much
// quicker to show than how far they are.
static bool gauge_point(gauge *g, hw_vec3 point) {
    double suspect = suspect_distance(g->shape);
    double bound = hw_min(g->worst, suspect);
    if (hw_bvh_within(&g->shape->walls, point, bound, &g->wall_hint) ||
        hw_bvh_within(&g->shape->coats[HW_SHEET_COAT].bvh, point, bound, &g->sheet_hint)) {
        return false;
    }
    double distance = nearest_on_input(g, point).distance;
    g->worst = hw_max(g->worst, distance);
    return distance > suspect;
}

static void gauge_finely(gauge *g, hw_vec3 a, hw_vec3 b, hw_vec3 c) {
    double longest = hw_max(hw_distance(a, b), hw_max(hw_distance(b, c), hw_distance(c, a)));
    int steps = (int)hw_min(longest / (FINE_STEP * g->shape->tolerance) + 1, MAX_FINE_STEPS);
    for (int i = 1; i <= steps; i++) {
        for (int j = 0; j <= i; j++) {
            gauge_point(g, hw_lerp(a, hw_lerp(b, c, (double)j / i), (double)i / steps));
        }
    }
}

// Triangles come grouped by their first vertex, which is their lowest.
static void measure_triangles(size_t begin, size_t end, void *user) {
    const measurement *m = user;
    const hw_mesh *boundary = m->boundary;
    gauge g = {m->shape, HW_NO_TRIANGLE, HW_NO_TRIANGLE, NEGLIGIBLE};
    for (size_t t = begin; t < end; t++) {
        const uint32_t *v = boundary->triangles[t].v;
        hw_vec3 a = boundary->vertices[v[0]];
        hw_vec3 b = boundary->vertices[v[1]];
        hw_vec3 c = boundary->vertices[v[2]];
        bool is_suspect = (t == 0 || boundary->triangles[t - 1].v[0] != v[0]) && gauge_point(&g, a);
        // An edge is left to the triangle in which it rises.
        is_suspect |= gauge_point(&g, hw_lerp(a, b, 0.5));
        is_suspect |= gauge_point(&g, hw_lerp(hw_lerp(a, b, 0.5), c, 1.0 / 3));
        is_suspect |= v[1] < v[2] && gauge_point(&g, hw_lerp(b, c, 0.5));
        if (is_suspect) {
            gauge_finely(&g, a, b, c);
        }
    }
    m->worst[begin / BLOCK_SIZE] = g.worst;
}

static hw_vec3 on_input(const hw_shape *shape, const hw_site *site) {
    return hw_add_scaled(site->position, site->normals[0], -hw_layer_radius(shape, site->layer));
}

static void find_far_witnesses(size_t begin, size_t end, void *user) {
    const measurement *m = user;
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = begin; i < end; i++) {
        m->is_far[i] =
            !hw_bvh_within(&m->tree, on_input(m->shape, &m->witnesses[i]), m->bound, &hint);
    }
}

typedef HW_ARRAY(hw_vec3) point_list;

// How far each point is outside the boundary.
static double *measure_points(hw_arena *out, const measurement *m, const point_list *points) {
    const int32_t *windings = hw_winding_numbers(out, m->boundary, points->items, points->count);
    double *distances = HW_ALLOC_ZERO(out, double, points->count);
    for (size_t i = 0; i < points->count; i++) {
        if (windings[i] == 0) {
            distances[i] =
                hw_bvh_nearest(&m->tree, points->items[i], INFINITY, HW_NO_TRIANGLE).distance;
        }
    }
    return distances;
}

// Adds points of the input around one, along each axis.
static void add_neighbours(hw_arena *out, const hw_shape *shape, point_list *points,
                           hw_vec3 centre) {
    gauge g = {shape, HW_NO_TRIANGLE, HW_NO_TRIANGLE};
    for (int axis = 0; axis < 3; axis++) {
        for (int step = -FINE_REACH; step <= FINE_REACH; step += step == -1 ? 2 : 1) {
            double offset = step * FINE_STEP * shape->tolerance;
            HW_PUSH(out, points,
                    nearest_on_input(&g, hw_add_scaled(centre, hw_unit_axis(axis), offset)).point);
        }
    }
}

static bool mark_triangle(uint32_t triangle, void *user) {
    ((bool *)user)[triangle] = true;
    return true;
}

static double measure_left_out(hw_arena *scratch, const measurement *m, point_list far,
                               double bound, bool *missed) {
    const hw_shape *shape = m->shape;
    double worst = 0;
    for (int look = 0; look < 2; look++) {
        const double *distances = measure_points(scratch, m, &far);
        point_list closer = {0};
        for (size_t i = 0; i < far.count; i++) {
            hw_vec3 point = far.items[i];
            worst = hw_max(worst, distances[i]);
            if (distances[i] > bound) {
                hw_bvh_visit_box(&shape->walls, hw_box_expand((hw_box){point, point}, bound / 2),
                                 mark_triangle, missed);
            } else if (look == 0 && distances[i] > suspect_distance(shape)) {
                add_neighbours(scratch, shape, &closer, point);
            }
        }
        far = closer;
    }
    return worst;
}

double hw_measure_tet_error(hw_task *task, const hw_shape *shape, const hw_mesh *boundary,
                            const hw_sites *witnesses, double bound, bool *missed) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t blocks = (boundary->triangle_count + BLOCK_SIZE - 1) / BLOCK_SIZE;
    measurement m = {shape,
                     boundary,
                     witnesses->items,
                     hw_bvh_build(scratch, boundary),
                     HW_ALLOC(scratch, double, blocks),
                     .is_far = HW_ALLOC(scratch, bool, witnesses->count)};
    hw_progress(task, "tetrahedralize", 0.9);
    hw_parallel_ranges(task, boundary->triangle_count, BLOCK_SIZE, measure_triangles, &m);
    double worst = 0;
    for (size_t block = 0; block < blocks; block++) {
        worst = hw_max(worst, m.worst[block]);
    }
    m.bound = hw_min(worst, suspect_distance(shape));
    hw_parallel_ranges(task, witnesses->count, BLOCK_SIZE, find_far_witnesses, &m);
    point_list far = {0};
    for (size_t i = 0; i < witnesses->count; i++) {
        if (m.is_far[i]) {
            HW_PUSH(scratch, &far, on_input(shape, &witnesses->items[i]));
        }
    }
    worst = hw_max(worst, measure_left_out(scratch, &m, far, bound, missed));
    hw_scratch_end(scratch);
    return worst;
}
