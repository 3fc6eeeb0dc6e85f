// The test of Gilbert, Johnson and Keerthi (1988): a simplex in the set of differences a - b walks
// towards the origin, until it holds it or finds a direction in which the set stops short of it.
#include "geometry/overlap.h"

enum { MAX_STEPS = 64 };

typedef struct simplex {
    hw_vec3 points[4];
    int count;
} simplex;

static hw_vec3 furthest(hw_convex_shape shape, hw_vec3 direction) {
    size_t best = 0;
    for (size_t i = 1; i < shape.count; i++) {
        if (hw_dot(shape.points[i], direction) > hw_dot(shape.points[best], direction)) {
            best = i;
        }
    }
    return hw_add_scaled(shape.points[best], direction, shape.radius);
}

// The point nearest the origin in the flat of one to three points, if it lies between them.
static bool nearest_within(const simplex *face, hw_vec3 *nearest) {
    const hw_vec3 *p = face->points;
    *nearest = p[0];
    if (face->count == 2) {
        hw_vec3 edge = hw_sub(p[1], p[0]);
        double along = -hw_dot(p[0], edge) / hw_length_squared(edge);
        *nearest = hw_add_scaled(p[0], edge, along);
        return along > 0 && along < 1;
    }
    if (face->count == 3) {
        hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
        *nearest = hw_scale(normal, hw_dot(p[0], normal) / hw_length_squared(normal));
        return hw_dot(hw_cross(p[0], p[1]), normal) > 0 &&
               hw_dot(hw_cross(p[1], p[2]), normal) > 0 && hw_dot(hw_cross(p[2], p[0]), normal) > 0;
    }
    return true;
}

static bool holds_origin(const hw_vec3 p[4]) {
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < 4; i++) {
        double volume = hw_dot(p[(i + 1) % 4], hw_cross(p[(i + 2) % 4], p[(i + 3) % 4]));
        volume = i % 2 ? -volume : volume;
        low = hw_min(low, volume);
        high = hw_max(high, volume);
    }
    return low > 0 || high < 0;
}

// Shrinks the simplex to the face that is nearest the origin, and returns the nearest point.
static hw_vec3 keep_nearest_face(simplex *whole) {
    simplex best = {.count = 0};
    hw_vec3 best_point = {INFINITY, 0, 0};
    for (unsigned subset = 1; subset < 1U << whole->count && subset < 15; subset++) {
        simplex face = {.count = 0};
        for (int i = 0; i < whole->count; i++) {
            if (subset >> i & 1) {
                face.points[face.count++] = whole->points[i];
            }
        }
        hw_vec3 point;
        if (nearest_within(&face, &point) &&
            hw_length_squared(point) < hw_length_squared(best_point)) {
            best = face;
            best_point = point;
        }
    }
    *whole = best;
    return best_point;
}

bool hw_convex_shapes_overlap(hw_convex_shape a, hw_convex_shape b, double tolerance) {
    // Each point is drawn in by half the tolerance, so that shapes which touch leave the origin
    // out.
    simplex walker = {.count = 0};
    hw_vec3 direction = {1, 0, 0};
    for (int step = 0; step < MAX_STEPS; step++) {
        hw_vec3 point = hw_sub(furthest(a, direction), furthest(b, hw_negate(direction)));
        if (hw_dot(point, direction) < tolerance) {
            return false;
        }
        walker.points[walker.count++] = hw_add_scaled(point, direction, -tolerance / 2);
        if (walker.count == 4 && holds_origin(walker.points)) {
            return true;
        }
        hw_vec3 nearest = keep_nearest_face(&walker);
        if (hw_length(nearest) < 1e-3 * tolerance) {
            return true;
        }
        direction = hw_normalize(hw_negate(nearest));
    }
    return true;
}
