// How deep a point or a hull lies in the empty space around a solid. Depth is the distance to the
// input's triangles, and is zero inside.
//
// A grid gives quick estimates, and proves most of a hull shallow. The rest goes to the triangles.
#ifndef HW_DECOMPOSE_SPACE_H
#define HW_DECOMPOSE_SPACE_H

#include <stdatomic.h>

#include "base/simd.h"
#include "geometry/bvh.h"
#include "geometry/solid.h"

enum {
    HW_DEPTH_STEPS = 16, // In one cell.
    HW_DEEPEST = 127,
};

typedef struct hw_space {
    hw_solid solid;
    hw_bvh bvh;       // Over all of the solid's triangles,
    hw_bvh input_bvh; // and over all but its caps.
    hw_lattice lattice;
    double cells_per_unit;
    bool avx2;
    const uint8_t *inside;
    const uint8_t *depths; // In HW_DEPTH_STEPS, and at most HW_DEEPEST.
    const uint32_t *sites; // The way from each node to a near point of the solid.
    // Every pocket of space that is deeper than the threshold has one. In order of x.
    const hw_vec3 *probes;
    size_t probe_count;
    // For each, whether its pocket has turned out not to be that deep. Any thread may set one.
    atomic_bool *harmless;
} hw_space;

// The solid's longest side is about 2.
hw_space hw_map_space(hw_task *task, hw_arena *out, const hw_solid *solid, double threshold);

// The nearest node. Points beyond the lattice get one on its border.
size_t hw_node_near(const hw_space *space, hw_vec3 point);

typedef struct hw_near_sites {
    hw_vec3x8 positions; // More than eight cells away where the grid has none.
    hw_i32x8 certain;    // Not so near a cap that the solid is only a guess.
} hw_near_sites;

// Points of the solid that are nearly the closest, for `count` times eight points.
void hw_sites_near(const hw_space *space, const hw_vec3x8 *points, size_t count,
                   hw_near_sites *sites);

bool hw_is_inside(const hw_space *space, hw_vec3 point);

#endif
