#include "process/tetrahedralize/measure.h"

#include "geometry/solid_rays.h"
#include "geometry/topology.h"

enum { CANCEL_INTERVAL = 4096 };

// Most points are no further than the worst so far, which is much quicker to show than how far
// they are.
static double measure_excess(hw_task *task, const hw_shape *shape, const hw_mesh *boundary) {
    const hw_bvh *sheets = &shape->coats[HW_SHEET_COAT].bvh;
    uint32_t wall_hint = HW_NO_TRIANGLE;
    uint32_t sheet_hint = HW_NO_TRIANGLE;
    double worst = 0;
    for (size_t t = 0; t < boundary->triangle_count; t++) {
        if (t % CANCEL_INTERVAL == 0) {
            hw_progress(task, "tetrahedralize", 0.9);
        }
        hw_vec3 probes[7] = {{0, 0, 0}};
        int count = 1;
        for (int k = 0; k < 3; k++) {
            hw_vec3 corner = hw_corner(boundary, t, k);
            probes[0] = hw_add_scaled(probes[0], corner, 1.0 / 3);
            // The neighbour across an edge takes it if this triangle does not.
            if (boundary->triangles[t].v[k] < boundary->triangles[t].v[(k + 1) % 3]) {
                probes[count++] = hw_lerp(corner, hw_corner(boundary, t, (k + 1) % 3), 0.5);
                probes[count++] = corner;
            }
        }
        for (int i = 0; i < count; i++) {
            if (!hw_bvh_within(&shape->walls, probes[i], worst, &wall_hint) &&
                !hw_bvh_within(sheets, probes[i], worst, &sheet_hint)) {
                double to_wall =
                    hw_bvh_nearest(&shape->walls, probes[i], INFINITY, wall_hint).distance;
                worst = hw_bvh_nearest(sheets, probes[i], to_wall, sheet_hint).distance;
            }
        }
    }
    return worst;
}

static bool mark_triangle(uint32_t triangle, void *user) {
    ((bool *)user)[triangle] = true;
    return true;
}

double hw_measure_tet_error(hw_task *task, const hw_shape *shape, const hw_mesh *boundary,
                            const hw_sites *witnesses, double bound, bool *missed) {
    double worst = measure_excess(task, shape, boundary);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_bvh tree = hw_bvh_build(scratch, boundary);
    HW_ARRAY(hw_vec3) far = {0};
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = 0; i < witnesses->count; i++) {
        if (i % CANCEL_INTERVAL == 0) {
            hw_progress(task, "tetrahedralize", 0.95);
        }
        const hw_site *site = &witnesses->items[i];
        hw_vec3 on_input =
            hw_add_scaled(site->position, site->normals[0], -hw_layer_radius(shape, site->layer));
        if (!hw_bvh_within(&tree, on_input, hw_min(worst, bound), &hint)) {
            HW_PUSH(scratch, &far, on_input);
        }
    }
    const int32_t *windings = hw_winding_numbers(scratch, boundary, far.items, far.count);
    for (size_t i = 0; i < far.count; i++) {
        hw_vec3 point = far.items[i];
        double distance = windings[i] ? 0 : hw_bvh_nearest(&tree, point, INFINITY, hint).distance;
        worst = hw_max(worst, distance);
        if (distance > bound) {
            hw_bvh_visit_box(&shape->walls, hw_box_expand((hw_box){point, point}, bound / 2),
                             mark_triangle, missed);
        }
    }
    hw_scratch_end(scratch);
    return worst;
}
