#include "base/random.h"
#include "geometry/overlap.h"
#include "support.h"

static const double TOLERANCE = 1e-5;

static hw_convex_shape placed_box(hw_arena *arena, hw_pose pose, hw_vec3 half) {
    hw_mesh box = make_box(arena, hw_negate(half), half);
    box = hw_mesh_transform(arena, &box, hw_affine_from_pose(pose, hw_v3(1, 1, 1)));
    return (hw_convex_shape){box.vertices, box.vertex_count, 0};
}

static hw_vec3 random_vector(hw_random *random, double low, double high) {
    double v[3];
    for (int i = 0; i < 3; i++) {
        v[i] = low + (high - low) * hw_random_real(random);
    }
    return hw_v3(v[0], v[1], v[2]);
}

static double furthest_along(hw_convex_shape shape, hw_vec3 axis) {
    double most = -INFINITY;
    for (size_t i = 0; i < shape.count; i++) {
        most = hw_max(most, hw_dot(shape.points[i], axis));
    }
    return most;
}

// By the separating axis theorem. `a` is along the world's axes, and `b` is turned by `turn`.
static double box_depth(hw_convex_shape a, hw_convex_shape b, hw_quat turn) {
    double depth = INFINITY;
    for (int i = 0; i < 15; i++) {
        hw_vec3 own = hw_unit_axis(i % 3), other = hw_rotate(turn, hw_unit_axis(i / 3 % 3));
        hw_vec3 axis = i < 9    ? hw_normalize(hw_cross(own, other))
                       : i < 12 ? own
                                : hw_rotate(turn, own);
        depth = hw_min(depth, furthest_along(a, axis) + furthest_along(b, hw_negate(axis)));
        depth = hw_min(depth, furthest_along(b, axis) + furthest_along(a, hw_negate(axis)));
    }
    return depth;
}

TASK_TEST(agrees_with_separating_axes) {
    hw_random random = {1};
    int overlaps = 0;
    for (int i = 0; i < 2000; i++) {
        hw_pose pose = {.pos = random_vector(&random, -1.5, 1.5)};
        pose.quat = hw_quat_from_euler(random_vector(&random, -3, 3));
        hw_convex_shape a = placed_box(arena, hw_identity_pose(), random_vector(&random, 0.01, 1));
        hw_convex_shape b = placed_box(arena, pose, random_vector(&random, 0.01, 1));
        double depth = box_depth(a, b, pose.quat);
        if (depth <= 0 || depth > TOLERANCE) {
            assert_int_equal(hw_convex_shapes_overlap(a, b, TOLERANCE), depth > 0);
        }
        overlaps += depth > 0;
    }
    assert_in_range(overlaps, 200, 1800);
}

TASK_TEST(touching_is_not_overlapping) {
    hw_vec3 half = {1, 1, 1};
    hw_convex_shape box = placed_box(arena, hw_identity_pose(), half);
    for (int i = 0; i < 27; i++) {
        hw_vec3 side = {i % 3 - 1, i / 3 % 3 - 1, i / 9 % 3 - 1};
        hw_pose touching = {hw_scale(side, 2), hw_identity_quat()};
        hw_pose inside = {hw_scale(side, 1.999), hw_identity_quat()};
        assert_int_equal(
            hw_convex_shapes_overlap(box, placed_box(arena, touching, half), TOLERANCE),
            hw_length(side) == 0);
        assert_true(hw_convex_shapes_overlap(box, placed_box(arena, inside, half), TOLERANCE));
    }
    hw_vec3 beyond_corner = {2, 2, 2};
    assert_false(
        hw_convex_shapes_overlap(box, (hw_convex_shape){&beyond_corner, 1, sqrt(3)}, TOLERANCE));
    assert_true(hw_convex_shapes_overlap(box, (hw_convex_shape){&beyond_corner, 1, sqrt(3) + 1e-4},
                                         TOLERANCE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_separating_axes),
        cmocka_unit_test(touching_is_not_overlapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
