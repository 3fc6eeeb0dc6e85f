// The closest point on a segment or a triangle.
#ifndef HW_GEOMETRY_DISTANCE_H
#define HW_GEOMETRY_DISTANCE_H

#include "base/math.h"

static inline hw_vec3 hw_closest_on_segment(hw_vec3 point, hw_vec3 a, hw_vec3 b) {
    hw_vec3 edge = hw_sub(b, a);
    double along = hw_dot(hw_sub(point, a), edge);
    double whole = hw_length_squared(edge);
    if (along <= 0) {
        return a;
    }
    return along >= whole ? b : hw_add_scaled(a, edge, along / whole);
}

// The triangle may have no area.
hw_vec3 hw_closest_on_triangle(hw_vec3 point, hw_vec3 a, hw_vec3 b, hw_vec3 c);

#endif
