#include "geometry/network.h"

#include "geometry/topology.h"

const double *hw_network_lengths(hw_arena *out, const hw_mesh *segments) {
    size_t count = segments->triangle_count;
    double *lengths = HW_ALLOC(out, double, count);
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    size_t vertex_count = count > 0 ? segments->vertex_count : 0;
    uint32_t *networks = hw_alloc_sets(scratch, vertex_count);
    double *totals = HW_ALLOC_ZERO(scratch, double, vertex_count);
    for (size_t i = 0; i < count; i++) {
        hw_unite_sets(networks, segments->triangles[i].v[0], segments->triangles[i].v[1]);
    }
    for (size_t i = 0; i < count; i++) {
        totals[hw_find_set(networks, segments->triangles[i].v[0])] +=
            hw_distance(hw_corner(segments, i, 0), hw_corner(segments, i, 1));
    }
    for (size_t i = 0; i < count; i++) {
        lengths[i] = totals[hw_find_set(networks, segments->triangles[i].v[0])];
    }
    hw_scratch_end(scratch);
    return lengths;
}
