#include "process/decompose/container.h"

#include "geometry/hull.h"

// The longest side is 2. A cavity is this wide both ways between its walls, and this deep.
static const double LEAST_WIDTH = 0.5, LEAST_DEPTH = 0.2;
enum { STEPS = 9 };

// The frame of the hull's largest face and its shortest edge, which a box's walls follow however it
// is turned.
static hw_mat3 wall_axes(const hw_mesh *hull) {
    size_t largest = 0;
    for (size_t f = 0; f < hull->triangle_count; f++) {
        bool larger = hw_length_squared(hw_face_normal(hull, f)) >
                      hw_length_squared(hw_face_normal(hull, largest));
        largest = larger ? f : largest;
    }
    hw_vec3 shortest = {INFINITY, 0, 0};
    for (int i = 0; i < 3; i++) {
        hw_vec3 edge = hw_sub(hw_corner(hull, largest, (i + 1) % 3), hw_corner(hull, largest, i));
        shortest = hw_length_squared(edge) < hw_length_squared(shortest) ? edge : shortest;
    }
    hw_vec3 normal = hw_face_plane(hull, largest).normal, along = hw_normalize(shortest);
    return hw_mat3_from_columns(along, hw_cross(normal, along), normal);
}

static double distance_to_wall(const hw_space *space, hw_vec3 point, hw_vec3 direction) {
    hw_hit hit = hw_bvh_cast(&space->bvh, (hw_ray){point, direction, 0, INFINITY});
    return hit.triangle == HW_NO_TRIANGLE ? INFINITY : hit.t;
}

static bool is_in_cavity(const hw_space *space, const hw_mesh *hull, hw_vec3 point, hw_mat3 axes) {
    int openings = 0;
    for (int axis = 0; axis < 3; axis++) {
        hw_vec3 way = hw_mat3_column(axes, axis);
        double ahead = distance_to_wall(space, point, way);
        double behind = distance_to_wall(space, point, hw_negate(way));
        int open = isinf(ahead) + isinf(behind);
        openings += open;
        if (openings > 1 || ahead + behind < LEAST_WIDTH) {
            return false;
        }
        double from_floor = LEAST_DEPTH - hw_min(ahead, behind);
        hw_vec3 mouth = hw_add_scaled(point, way, isinf(ahead) ? from_floor : -from_floor);
        if (open && from_floor > 0 && !hw_hull_contains(hull, mouth, &(size_t){0})) {
            return false;
        }
    }
    return openings == 1;
}

bool hw_is_container(const hw_space *space, const hw_mesh *hull) {
    const hw_mat3 frames[] = {hw_mat3_diagonal(hw_v3(1, 1, 1)), wall_axes(hull)};
    hw_box box = space->solid.bounds;
    size_t blocker = 0;
    for (int i = 0; i < STEPS * STEPS * STEPS; i++) {
        int row = i / STEPS, layer = row / STEPS;
        hw_vec3 share =
            hw_scale(hw_v3(i % STEPS + 0.5, row % STEPS + 0.5, layer + 0.5), 1.0 / STEPS);
        hw_vec3 point = hw_add(box.low, hw_mul(share, hw_box_size(box)));
        bool in_the_open = space->depths[hw_node_near(space, point)] > HW_DEPTH_STEPS;
        if (in_the_open && hw_hull_contains(hull, point, &blocker) &&
            (is_in_cavity(space, hull, point, frames[0]) ||
             is_in_cavity(space, hull, point, frames[1]))) {
            return true;
        }
    }
    return false;
}
