// Measures of one tetrahedron.
#ifndef HW_TETRAHEDRALIZE_TET_H
#define HW_TETRAHEDRALIZE_TET_H

#include "base/math.h"
#include "hullwright/volume.h"

// The face opposite a corner, facing outwards.
static inline hw_triangle hw_tet_face(hw_tet tet, uint32_t corner) {
    static const uint8_t CORNERS[4][3] = {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}};
    const uint8_t *c = CORNERS[corner];
    return (hw_triangle){{tet.v[c[0]], tet.v[c[1]], tet.v[c[2]]}};
}

static inline bool hw_tet_has(hw_tet tet, uint32_t vertex) {
    return (tet.v[0] == vertex) | (tet.v[1] == vertex) | (tet.v[2] == vertex) |
           (tet.v[3] == vertex);
}

static inline size_t hw_lowest_vertex(hw_tet tet) {
    return hw_min_size(hw_min_size(tet.v[0], tet.v[1]), hw_min_size(tet.v[2], tet.v[3]));
}

static inline double hw_corners_volume(hw_vec3 a, hw_vec3 b, hw_vec3 c, hw_vec3 d) {
    return hw_dot(hw_triangle_normal(a, b, c), hw_sub(d, a)) / 6;
}

static inline double hw_tet_volume(const hw_vec3 *points, hw_tet tet) {
    return hw_corners_volume(points[tet.v[0]], points[tet.v[1]], points[tet.v[2]],
                             points[tet.v[3]]);
}

static inline hw_vec3 hw_tet_centroid(const hw_vec3 *points, hw_tet tet) {
    return hw_scale(hw_add(hw_add(points[tet.v[0]], points[tet.v[1]]),
                           hw_add(points[tet.v[2]], points[tet.v[3]])),
                    0.25);
}

// From the first corner to the centre of the sphere through all four. Not finite when they are
// flat.
static inline hw_vec3 hw_way_to_centre(const hw_vec3 *points, hw_tet tet) {
    hw_vec3 a = hw_sub(points[tet.v[1]], points[tet.v[0]]);
    hw_vec3 b = hw_sub(points[tet.v[2]], points[tet.v[0]]);
    hw_vec3 c = hw_sub(points[tet.v[3]], points[tet.v[0]]);
    hw_vec3 sum = hw_scale(hw_cross(b, c), hw_length_squared(a));
    sum = hw_add_scaled(sum, hw_cross(c, a), hw_length_squared(b));
    sum = hw_add_scaled(sum, hw_cross(a, b), hw_length_squared(c));
    return hw_scale(sum, 0.5 / hw_dot(a, hw_cross(b, c)));
}

#endif
