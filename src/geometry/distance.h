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

// A quick test, without branches or division, that is true only if the squared distance to the
// triangle is above `limit`. It bounds that by the distance to the plane and beyond each side.
static inline bool hw_surely_beyond(hw_vec3 point, hw_vec3 a, hw_vec3 b, hw_vec3 c, double limit) {
    hw_vec3 ab = hw_sub(b, a);
    hw_vec3 ac = hw_sub(c, a);
    hw_vec3 way = hw_sub(point, a);
    hw_vec3 normal = hw_cross(ab, ac);
    double whole = hw_length_squared(normal);
    double height = hw_dot(way, normal);
    double spare = limit * (1 + 1e-6) * whole - height * height;
    hw_vec3 turned = hw_cross(way, normal);
    double past_ac = hw_dot(turned, ac);
    double past_ab = -hw_dot(turned, ab);
    double past_bc = -past_ac - past_ab - whole;
    hw_vec3 squares = {hw_length_squared(ab), hw_length_squared(ac), hw_distance_squared(b, c)};
    bool has_normal = whole > 1e-14 * squares.x * squares.y;
    return has_normal & ((spare < 0) | (past_ab * fabs(past_ab) > spare * squares.x) |
                         (past_ac * fabs(past_ac) > spare * squares.y) |
                         (past_bc * fabs(past_bc) > spare * squares.z));
}

#endif
