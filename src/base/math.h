// Vectors, rotations, transforms and boxes. Matrices multiply column vectors: m[row][column].
#ifndef HW_BASE_MATH_H
#define HW_BASE_MATH_H

#include <math.h>

#include "hullwright/base.h"

#define HW_PI 3.14159265358979323846

// These compile to one instruction, where fmin and fmax are calls.
static inline double hw_min(double a, double b) {
    return a < b ? a : b;
}
static inline double hw_max(double a, double b) {
    return a > b ? a : b;
}
static inline double hw_clamp(double x, double low, double high) {
    return hw_min(hw_max(x, low), high);
}
static inline size_t hw_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t hw_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}
static inline double hw_radians(double degrees) {
    return degrees * (HW_PI / 180);
}
static inline double hw_degrees(double radians) {
    return radians * (180 / HW_PI);
}

static inline hw_vec3 hw_v3(double x, double y, double z) {
    return (hw_vec3){x, y, z};
}
static inline double hw_component(hw_vec3 v, int axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}
static inline hw_vec3 hw_unit_axis(int axis) {
    return hw_v3(axis == 0, axis == 1, axis == 2);
}
static inline hw_vec3 hw_add(hw_vec3 a, hw_vec3 b) {
    return hw_v3(a.x + b.x, a.y + b.y, a.z + b.z);
}
static inline hw_vec3 hw_sub(hw_vec3 a, hw_vec3 b) {
    return hw_v3(a.x - b.x, a.y - b.y, a.z - b.z);
}
static inline hw_vec3 hw_mul(hw_vec3 a, hw_vec3 b) {
    return hw_v3(a.x * b.x, a.y * b.y, a.z * b.z);
}
static inline hw_vec3 hw_scale(hw_vec3 v, double s) {
    return hw_v3(v.x * s, v.y * s, v.z * s);
}
static inline hw_vec3 hw_negate(hw_vec3 v) {
    return hw_v3(-v.x, -v.y, -v.z);
}
static inline hw_vec3 hw_add_scaled(hw_vec3 a, hw_vec3 b, double s) {
    return hw_add(a, hw_scale(b, s));
}
static inline hw_vec3 hw_lerp(hw_vec3 a, hw_vec3 b, double t) {
    return hw_add_scaled(a, hw_sub(b, a), t);
}
static inline double hw_dot(hw_vec3 a, hw_vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
static inline hw_vec3 hw_cross(hw_vec3 a, hw_vec3 b) {
    return hw_v3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
static inline double hw_length_squared(hw_vec3 v) {
    return hw_dot(v, v);
}
static inline double hw_length(hw_vec3 v) {
    return sqrt(hw_dot(v, v));
}
static inline double hw_distance_squared(hw_vec3 a, hw_vec3 b) {
    return hw_length_squared(hw_sub(a, b));
}
static inline double hw_distance(hw_vec3 a, hw_vec3 b) {
    return hw_length(hw_sub(a, b));
}

// Zero stays zero.
static inline hw_vec3 hw_normalize(hw_vec3 v) {
    double length = hw_length(v);
    return length > 0 ? hw_scale(v, 1 / length) : v;
}

static inline hw_vec3 hw_vec3_min(hw_vec3 a, hw_vec3 b) {
    return hw_v3(hw_min(a.x, b.x), hw_min(a.y, b.y), hw_min(a.z, b.z));
}
static inline hw_vec3 hw_vec3_max(hw_vec3 a, hw_vec3 b) {
    return hw_v3(hw_max(a.x, b.x), hw_max(a.y, b.y), hw_max(a.z, b.z));
}
static inline hw_vec3 hw_vec3_abs(hw_vec3 v) {
    return hw_v3(fabs(v.x), fabs(v.y), fabs(v.z));
}
static inline double hw_max_component(hw_vec3 v) {
    return hw_max(v.x, hw_max(v.y, v.z));
}
static inline double hw_min_component(hw_vec3 v) {
    return hw_min(v.x, hw_min(v.y, v.z));
}
static inline bool hw_vec3_equal(hw_vec3 a, hw_vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}
static inline bool hw_vec3_finite(hw_vec3 v) {
    return isfinite(v.x) && isfinite(v.y) && isfinite(v.z);
}

// Its length is twice the triangle's area.
static inline hw_vec3 hw_triangle_normal(hw_vec3 a, hw_vec3 b, hw_vec3 c) {
    return hw_cross(hw_sub(b, a), hw_sub(c, a));
}

// Some unit vector at right angles to `v`.
static inline hw_vec3 hw_perpendicular(hw_vec3 v) {
    return hw_normalize(fabs(v.x) > fabs(v.z) ? hw_v3(-v.y, v.x, 0) : hw_v3(0, -v.z, v.y));
}

// The points where dot(normal, point) equals offset.
typedef struct hw_plane {
    hw_vec3 normal;
    double offset;
} hw_plane;

static inline double hw_plane_height(hw_plane plane, hw_vec3 point) {
    return hw_dot(plane.normal, point) - plane.offset;
}

typedef struct hw_box {
    hw_vec3 low, high;
} hw_box;

static inline hw_box hw_empty_box(void) {
    return (hw_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}
static inline hw_box hw_box_include(hw_box box, hw_vec3 point) {
    return (hw_box){hw_vec3_min(box.low, point), hw_vec3_max(box.high, point)};
}
static inline hw_box hw_box_union(hw_box a, hw_box b) {
    return (hw_box){hw_vec3_min(a.low, b.low), hw_vec3_max(a.high, b.high)};
}
static inline hw_box hw_box_expand(hw_box box, double margin) {
    hw_vec3 step = {margin, margin, margin};
    return (hw_box){hw_sub(box.low, step), hw_add(box.high, step)};
}
static inline bool hw_boxes_overlap(hw_box a, hw_box b) {
    return hw_min_component(hw_sub(hw_vec3_min(a.high, b.high), hw_vec3_max(a.low, b.low))) >= 0;
}
static inline hw_vec3 hw_box_size(hw_box box) {
    return hw_sub(box.high, box.low);
}
static inline hw_vec3 hw_box_centre(hw_box box) {
    return hw_scale(hw_add(box.low, box.high), 0.5);
}
static inline double hw_longest_side(hw_box box) {
    return hw_max_component(hw_box_size(box));
}

static inline int hw_longest_axis(hw_box box) {
    hw_vec3 size = hw_box_size(box);
    return size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
}

static inline hw_quat hw_identity_quat(void) {
    return (hw_quat){1, 0, 0, 0};
}
static inline hw_quat hw_quat_inverse(hw_quat q) {
    return (hw_quat){q.w, -q.x, -q.y, -q.z};
}

// Rotates by `b`, then by `a`. Poses and matrices multiply in the same order.
static inline hw_quat hw_quat_mul(hw_quat a, hw_quat b) {
    return (hw_quat){a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
                     a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
                     a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
                     a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

static inline hw_vec3 hw_rotate(hw_quat q, hw_vec3 v) {
    hw_vec3 axis = {q.x, q.y, q.z};
    hw_vec3 twice = hw_scale(hw_cross(axis, v), 2);
    return hw_add(hw_add_scaled(v, twice, q.w), hw_cross(axis, twice));
}

// Zero becomes the identity.
hw_quat hw_quat_normalize(hw_quat q);
hw_quat hw_quat_from_axis_angle(hw_vec3 unit_axis, double radians);
// The shortest rotation from one unit vector to another.
hw_quat hw_quat_between(hw_vec3 from, hw_vec3 to);
// Roll, pitch and yaw in radians: about the fixed X, then Y, then Z.
hw_quat hw_quat_from_euler(hw_vec3 angles);
hw_vec3 hw_quat_to_euler(hw_quat q);

static inline hw_pose hw_identity_pose(void) {
    return (hw_pose){{0, 0, 0}, {1, 0, 0, 0}};
}
static inline hw_vec3 hw_pose_apply(hw_pose pose, hw_vec3 point) {
    return hw_add(hw_rotate(pose.quat, point), pose.pos);
}
static inline hw_pose hw_pose_mul(hw_pose a, hw_pose b) {
    return (hw_pose){hw_pose_apply(a, b.pos), hw_quat_mul(a.quat, b.quat)};
}
static inline hw_pose hw_pose_inverse(hw_pose pose) {
    hw_quat inverse = hw_quat_inverse(pose.quat);
    return (hw_pose){hw_negate(hw_rotate(inverse, pose.pos)), inverse};
}

typedef struct hw_mat3 {
    double m[3][3];
} hw_mat3;

static inline hw_mat3 hw_mat3_diagonal(hw_vec3 d) {
    return (hw_mat3){{{d.x, 0, 0}, {0, d.y, 0}, {0, 0, d.z}}};
}
static inline hw_mat3 hw_mat3_from_columns(hw_vec3 x, hw_vec3 y, hw_vec3 z) {
    return (hw_mat3){{{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}}};
}
static inline hw_vec3 hw_mat3_row(hw_mat3 a, int row) {
    return hw_v3(a.m[row][0], a.m[row][1], a.m[row][2]);
}
static inline hw_vec3 hw_mat3_column(hw_mat3 a, int column) {
    return hw_v3(a.m[0][column], a.m[1][column], a.m[2][column]);
}
static inline hw_vec3 hw_mat3_apply(hw_mat3 a, hw_vec3 v) {
    return hw_v3(hw_dot(hw_mat3_row(a, 0), v), hw_dot(hw_mat3_row(a, 1), v),
                 hw_dot(hw_mat3_row(a, 2), v));
}

hw_mat3 hw_mat3_mul(hw_mat3 a, hw_mat3 b);
hw_mat3 hw_mat3_transpose(hw_mat3 a);
double hw_mat3_determinant(hw_mat3 a);
// Not finite when `a` is singular.
hw_mat3 hw_mat3_inverse(hw_mat3 a);
hw_mat3 hw_mat3_from_quat(hw_quat q);
hw_quat hw_quat_from_mat3(hw_mat3 rotation);

// The eigenvalues of a symmetric matrix, largest first. The columns of `axes`, a rotation, are the
// eigenvectors.
hw_vec3 hw_symmetric_eigen(hw_mat3 a, hw_mat3 *axes);

typedef struct hw_affine {
    hw_mat3 linear;
    hw_vec3 translation;
} hw_affine;

static inline hw_affine hw_identity_affine(void) {
    return (hw_affine){hw_mat3_diagonal(hw_v3(1, 1, 1)), {0, 0, 0}};
}
static inline hw_vec3 hw_affine_apply(hw_affine a, hw_vec3 point) {
    return hw_add(hw_mat3_apply(a.linear, point), a.translation);
}

hw_affine hw_affine_mul(hw_affine a, hw_affine b);
hw_affine hw_affine_inverse(hw_affine a);
// Scales, then applies the pose.
hw_affine hw_affine_from_pose(hw_pose pose, hw_vec3 scale);
// The reverse, with a mirror as a negative scale.x. Returns false when `a` also shears, and then
// gives a nearby pose and scale.
bool hw_affine_split(hw_affine a, hw_pose *pose, hw_vec3 *scale);

#endif
