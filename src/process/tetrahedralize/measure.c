#include "process/tetrahedralize/measure.h"

#include "base/parallel.h"
#include "geometry/solid_rays.h"

enum { BLOCK_SIZE = 2048 };

// A distance that is rounding error.
static const double NEGLIGIBLE = 1e-12;

typedef struct measurement {
    const hw_shape *shape;
    const hw_mesh *boundary;
    const hw_site *witnesses;
    hw_bvh tree;   // Over the boundary.
    double *worst; // For each block of its triangles.
    double bound;
    bool *is_far; // For each witness: it is past the bound.
} measurement;

// Most points are no further than the worst so far, which is much quicker to show than how far
// they are.
static double further_of(const hw_shape *shape, hw_vec3 point, double worst, uint32_t hints[2]) {
    const hw_bvh *sheets = &shape->coats[HW_SHEET_COAT].bvh;
    if (hw_bvh_within(&shape->walls, point, worst, &hints[0]) ||
        hw_bvh_within(sheets, point, worst, &hints[1])) {
        return worst;
    }
    double to_wall = hw_bvh_nearest(&shape->walls, point, INFINITY, hints[0]).distance;
    return hw_bvh_nearest(sheets, point, to_wall, hints[1]).distance;
}

// Triangles come grouped by their first vertex, which is their lowest.
static void measure_triangles(size_t begin, size_t end, void *user) {
    const measurement *m = user;
    const hw_mesh *boundary = m->boundary;
    uint32_t hints[2] = {HW_NO_TRIANGLE, HW_NO_TRIANGLE};
    double worst = NEGLIGIBLE;
    for (size_t t = begin; t < end; t++) {
        const uint32_t *v = boundary->triangles[t].v;
        hw_vec3 a = boundary->vertices[v[0]];
        hw_vec3 b = boundary->vertices[v[1]];
        hw_vec3 c = boundary->vertices[v[2]];
        if (t == 0 || boundary->triangles[t - 1].v[0] != v[0]) {
            worst = further_of(m->shape, a, worst, hints);
        }
        // An edge is left to the triangle in which it rises.
        worst = further_of(m->shape, hw_lerp(a, b, 0.5), worst, hints);
        worst = further_of(m->shape, hw_lerp(hw_lerp(a, b, 0.5), c, 1.0 / 3), worst, hints);
        if (v[1] < v[2]) {
            worst = further_of(m->shape, hw_lerp(b, c, 0.5), worst, hints);
        }
    }
    m->worst[begin / BLOCK_SIZE] = worst;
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

static bool mark_triangle(uint32_t triangle, void *user) {
    ((bool *)user)[triangle] = true;
    return true;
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
    m.bound = hw_min(worst, bound);
    hw_parallel_ranges(task, witnesses->count, BLOCK_SIZE, find_far_witnesses, &m);
    HW_ARRAY(hw_vec3) far = {0};
    for (size_t i = 0; i < witnesses->count; i++) {
        if (m.is_far[i]) {
            HW_PUSH(scratch, &far, on_input(shape, &witnesses->items[i]));
        }
    }
    const int32_t *windings = hw_winding_numbers(scratch, boundary, far.items, far.count);
    for (size_t i = 0; i < far.count; i++) {
        hw_vec3 point = far.items[i];
        double distance =
            windings[i] ? 0 : hw_bvh_nearest(&m.tree, point, INFINITY, HW_NO_TRIANGLE).distance;
        worst = hw_max(worst, distance);
        if (distance > bound) {
            hw_bvh_visit_box(&shape->walls, hw_box_expand((hw_box){point, point}, bound / 2),
                             mark_triangle, missed);
        }
    }
    hw_scratch_end(scratch);
    return worst;
}
