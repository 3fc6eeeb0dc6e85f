#include "geometry/distance.h"

// Below this squared sine of its angle at `a`, a triangle's normal is mostly rounding error.
static const double FLAT_SINE_SQUARED = 1e-22;

static hw_vec3 nearer(hw_vec3 point, hw_vec3 first, hw_vec3 second) {
    return hw_distance_squared(point, second) < hw_distance_squared(point, first) ? second : first;
}

hw_vec3 hw_closest_on_triangle(hw_vec3 point, hw_vec3 a, hw_vec3 b, hw_vec3 c) {
    hw_vec3 ab = hw_sub(b, a);
    hw_vec3 ac = hw_sub(c, a);
    hw_vec3 normal = hw_cross(ab, ac);
    double whole = hw_length_squared(normal);
    if (whole <= FLAT_SINE_SQUARED * hw_length_squared(ab) * hw_length_squared(ac)) {
        hw_vec3 best =
            nearer(point, hw_closest_on_segment(point, a, b), hw_closest_on_segment(point, b, c));
        return nearer(point, best, hw_closest_on_segment(point, c, a));
    }

    // The barycentric weights of the projection, times `whole`. The closest point lies on an edge
    // opposite a corner of negative weight.
    hw_vec3 turned = hw_cross(hw_sub(point, a), normal);
    double weight_b = -hw_dot(turned, ac);
    double weight_c = hw_dot(turned, ab);
    bool beyond_bc = weight_b + weight_c > whole;
    if (weight_c < 0) {
        hw_vec3 best = hw_closest_on_segment(point, a, b);
        if (weight_b < 0 || beyond_bc) {
            best = nearer(point, best, hw_closest_on_segment(point, beyond_bc ? b : a, c));
        }
        return best;
    }
    if (weight_b < 0) {
        hw_vec3 best = hw_closest_on_segment(point, a, c);
        return beyond_bc ? nearer(point, best, hw_closest_on_segment(point, b, c)) : best;
    }
    if (beyond_bc) {
        return hw_closest_on_segment(point, b, c);
    }
    return hw_add_scaled(hw_add_scaled(a, ab, weight_b / whole), ac, weight_c / whole);
}
