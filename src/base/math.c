#include "base/math.h"

hw_quat hw_quat_normalize(hw_quat q) {
    double length = sqrt(q.w * q.w + q.x * q.x + q.y * q.y + q.z * q.z);
    return length > 0 ? (hw_quat){q.w / length, q.x / length, q.y / length, q.z / length}
                      : hw_identity_quat();
}

hw_quat hw_quat_from_axis_angle(hw_vec3 unit_axis, double radians) {
    hw_vec3 v = hw_scale(unit_axis, sin(radians / 2));
    return (hw_quat){cos(radians / 2), v.x, v.y, v.z};
}

hw_quat hw_quat_between(hw_vec3 from, hw_vec3 to) {
    double w = 1 + hw_dot(from, to);
    bool opposite = w < 1e-14;
    hw_vec3 axis = opposite ? hw_perpendicular(from) : hw_cross(from, to);
    return hw_quat_normalize((hw_quat){opposite ? 0 : w, axis.x, axis.y, axis.z});
}

hw_quat hw_quat_from_euler(hw_vec3 angles) {
    hw_quat q = hw_identity_quat();
    for (int axis = 0; axis < 3; axis++) {
        q = hw_quat_mul(hw_quat_from_axis_angle(hw_unit_axis(axis), hw_component(angles, axis)), q);
    }
    return q;
}

hw_vec3 hw_quat_to_euler(hw_quat q) {
    hw_mat3 r = hw_mat3_from_quat(q);
    double cos_pitch = hypot(r.m[0][0], r.m[1][0]);
    double pitch = atan2(-r.m[2][0], cos_pitch);
    if (cos_pitch < 1e-8) { // Roll and yaw share an axis.
        return hw_v3(atan2(-r.m[1][2], r.m[1][1]), pitch, 0);
    }
    return hw_v3(atan2(r.m[2][1], r.m[2][2]), pitch, atan2(r.m[1][0], r.m[0][0]));
}

hw_mat3 hw_mat3_mul(hw_mat3 a, hw_mat3 b) {
    return hw_mat3_from_columns(hw_mat3_apply(a, hw_mat3_column(b, 0)),
                                hw_mat3_apply(a, hw_mat3_column(b, 1)),
                                hw_mat3_apply(a, hw_mat3_column(b, 2)));
}

hw_mat3 hw_mat3_transpose(hw_mat3 a) {
    return hw_mat3_from_columns(hw_mat3_row(a, 0), hw_mat3_row(a, 1), hw_mat3_row(a, 2));
}

double hw_mat3_determinant(hw_mat3 a) {
    return hw_dot(hw_mat3_row(a, 0), hw_cross(hw_mat3_row(a, 1), hw_mat3_row(a, 2)));
}

hw_mat3 hw_mat3_inverse(hw_mat3 a) {
    hw_vec3 x = hw_mat3_row(a, 0), y = hw_mat3_row(a, 1), z = hw_mat3_row(a, 2);
    double scale = 1 / hw_mat3_determinant(a);
    return hw_mat3_from_columns(hw_scale(hw_cross(y, z), scale), hw_scale(hw_cross(z, x), scale),
                                hw_scale(hw_cross(x, y), scale));
}

hw_mat3 hw_mat3_from_quat(hw_quat q) {
    return hw_mat3_from_columns(hw_rotate(q, hw_unit_axis(0)), hw_rotate(q, hw_unit_axis(1)),
                                hw_rotate(q, hw_unit_axis(2)));
}

hw_quat hw_quat_from_mat3(hw_mat3 rotation) {
    // Each candidate is the quaternion times one of its components. The largest is the most exact.
    double(*m)[3] = rotation.m;
    double wx = m[2][1] - m[1][2], wy = m[0][2] - m[2][0], wz = m[1][0] - m[0][1];
    double xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];
    double ww = 1 + m[0][0] + m[1][1] + m[2][2], xx = 1 + m[0][0] - m[1][1] - m[2][2];
    double yy = 1 - m[0][0] + m[1][1] - m[2][2], zz = 1 - m[0][0] - m[1][1] + m[2][2];
    double largest = hw_max(hw_max(ww, xx), hw_max(yy, zz));
    hw_quat q = largest == ww   ? (hw_quat){ww, wx, wy, wz}
                : largest == xx ? (hw_quat){wx, xx, xy, xz}
                : largest == yy ? (hw_quat){wy, xy, yy, yz}
                                : (hw_quat){wz, xz, yz, zz};
    return hw_quat_normalize(q.w < 0 ? (hw_quat){-q.w, -q.x, -q.y, -q.z} : q);
}

// One Jacobi rotation, which zeroes a[p][q].
static void rotate_away(hw_mat3 *a, hw_mat3 *axes, int p, int q) {
    double ratio = (a->m[q][q] - a->m[p][p]) / (2 * a->m[p][q]);
    double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(ratio * ratio + 1));
    hw_mat3 turn = hw_mat3_diagonal(hw_v3(1, 1, 1));
    turn.m[p][p] = turn.m[q][q] = 1 / sqrt(tangent * tangent + 1);
    turn.m[p][q] = tangent * turn.m[p][p];
    turn.m[q][p] = -turn.m[p][q];
    *a = hw_mat3_mul(hw_mat3_transpose(turn), hw_mat3_mul(*a, turn));
    *axes = hw_mat3_mul(*axes, turn);
}

hw_vec3 hw_symmetric_eigen(hw_mat3 a, hw_mat3 *axes) {
    hw_mat3 vectors = hw_mat3_diagonal(hw_v3(1, 1, 1));
    for (int step = 0, settled = 0; step < 60 && settled < 3; step++) {
        int p = step % 3, q = (step + 1) % 3;
        bool negligible = !(fabs(a.m[p][q]) > 1e-15 * (fabs(a.m[p][p]) + fabs(a.m[q][q])));
        settled = negligible ? settled + 1 : 0;
        if (!negligible) {
            rotate_away(&a, &vectors, p, q);
        }
    }
    int first = 0;
    for (int i = 1; i < 3; i++) {
        first = a.m[i][i] > a.m[first][first] ? i : first;
    }
    int second = first == 0 ? 1 : 0, third = 3 - first - second;
    if (a.m[third][third] > a.m[second][second]) {
        second = third;
        third = 3 - first - second;
    }
    hw_vec3 x = hw_mat3_column(vectors, first), y = hw_mat3_column(vectors, second);
    *axes = hw_mat3_from_columns(x, y, hw_cross(x, y));
    return hw_v3(a.m[first][first], a.m[second][second], a.m[third][third]);
}

hw_affine hw_affine_mul(hw_affine a, hw_affine b) {
    return (hw_affine){hw_mat3_mul(a.linear, b.linear), hw_affine_apply(a, b.translation)};
}

hw_affine hw_affine_inverse(hw_affine a) {
    hw_mat3 inverse = hw_mat3_inverse(a.linear);
    return (hw_affine){inverse, hw_negate(hw_mat3_apply(inverse, a.translation))};
}

hw_affine hw_affine_from_pose(hw_pose pose, hw_vec3 scale) {
    return (hw_affine){hw_mat3_mul(hw_mat3_from_quat(pose.quat), hw_mat3_diagonal(scale)),
                       pose.pos};
}

bool hw_affine_split(hw_affine a, hw_pose *pose, hw_vec3 *scale) {
    hw_vec3 x = hw_mat3_column(a.linear, 0), y = hw_mat3_column(a.linear, 1);
    hw_vec3 z = hw_mat3_column(a.linear, 2);
    double handedness = hw_mat3_determinant(a.linear) < 0 ? -1 : 1;
    *scale = hw_v3(handedness * hw_length(x), hw_length(y), hw_length(z));
    x = hw_scale(hw_normalize(x), handedness), y = hw_normalize(y), z = hw_normalize(z);
    double shear = hw_max_component(hw_vec3_abs(hw_v3(hw_dot(x, y), hw_dot(y, z), hw_dot(z, x))));

    // An axis that is scaled to nothing is rebuilt from the others.
    x = scale->x != 0 ? x : hw_normalize(hw_cross(y, z));
    x = hw_length(x) > 0 ? x : hw_unit_axis(0);
    y = hw_normalize(scale->y != 0 ? hw_add_scaled(y, x, -hw_dot(x, y)) : hw_cross(z, x));
    y = hw_length(y) > 0 ? y : hw_perpendicular(x);
    *pose = (hw_pose){a.translation, hw_quat_from_mat3(hw_mat3_from_columns(x, y, hw_cross(x, y)))};
    // Matrices in files are often single precision.
    return shear < 1e-5;
}
