#include "scene/primitive.h"

#include "scene/inertial.h"

// A sphere has ARC_STEPS rings between its equator and each pole.
enum { SEGMENTS = 32, ARC_STEPS = 8, MAX_RINGS = 2 * ARC_STEPS + 2 };

// A round shape is its profile, from the bottom pole to the top one, turned about Z.
typedef struct ring {
    double radius, z;
    double normal_radial, normal_z;
} ring;

typedef struct profile {
    ring rings[MAX_RINGS]; // A sharp edge is two rings in one place.
    size_t count;
} profile;

static profile round_profile(double radius, double half_length, bool has_waist) {
    profile p = {.count = 0};
    for (int step = -ARC_STEPS; step <= ARC_STEPS; step++) {
        double angle = step * HW_PI / (2 * ARC_STEPS), z = sin(angle);
        double radial = step == -ARC_STEPS || step == ARC_STEPS ? 0 : cos(angle);
        if (step <= 0) {
            p.rings[p.count++] = (ring){radius * radial, radius * z - half_length, radial, z};
        }
        if (step > 0 || (step == 0 && has_waist)) {
            p.rings[p.count++] = (ring){radius * radial, radius * z + half_length, radial, z};
        }
    }
    return p;
}

static profile profile_of(hw_geom_type type, hw_vec3 size) {
    double r = size.x, h = size.z;
    if (type == HW_GEOM_CYLINDER) {
        return (profile){{{0, -h, 0, -1},
                          {r, -h, 0, -1},
                          {r, -h, 1, 0},
                          {r, h, 1, 0},
                          {r, h, 0, 1},
                          {0, h, 0, 1}},
                         6};
    }
    if (type == HW_GEOM_CONE) {
        hw_vec3 n = hw_normalize(hw_v3(2 * h, 0, r));
        return (profile){{{0, -h, 0, -1}, {r, -h, 0, -1}, {r, -h, n.x, n.z}, {0, h, n.x, n.z}}, 4};
    }
    return type == HW_GEOM_CAPSULE ? round_profile(r, h, h > 0) : round_profile(r, 0, false);
}

// Positions are welded, while normals and UVs have their own indices, with seams.
typedef struct builder {
    hw_arena *out;
    HW_ARRAY(hw_vec3) vertices;
    HW_ARRAY(float) normals, uvs;
    HW_ARRAY(hw_triangle) triangles, corners;
} builder;

static void add_corner(builder *b, hw_vec3 normal, double u, double v) {
    for (int axis = 0; axis < 3; axis++) {
        HW_PUSH(b->out, &b->normals, (float)hw_component(normal, axis));
    }
    HW_PUSH(b->out, &b->uvs, (float)u);
    HW_PUSH(b->out, &b->uvs, (float)v);
}

// Leaves out a half that has no area, as at a pole or a sharp edge.
static void add_quad(builder *b, const uint32_t vertex[4], const uint32_t corner[4]) {
    for (int i = 1; i <= 2; i++) {
        if (vertex[0] != vertex[i] && vertex[i] != vertex[i + 1] && vertex[0] != vertex[i + 1]) {
            HW_PUSH(b->out, &b->triangles, (hw_triangle){{vertex[0], vertex[i], vertex[i + 1]}});
            HW_PUSH(b->out, &b->corners, (hw_triangle){{corner[0], corner[i], corner[i + 1]}});
        }
    }
}

static void turn_profile(builder *b, const profile *p) {
    uint32_t vertex[MAX_RINGS][SEGMENTS + 1];
    for (size_t i = 0; i < p->count; i++) {
        ring r = p->rings[i];
        bool repeats = i > 0 && r.radius == p->rings[i - 1].radius && r.z == p->rings[i - 1].z;
        for (int k = 0; k <= SEGMENTS; k++) {
            double angle = 2 * HW_PI * k / SEGMENTS, x = cos(angle), y = sin(angle);
            if (repeats) {
                vertex[i][k] = vertex[i - 1][k];
            } else if (k == SEGMENTS || (k > 0 && r.radius == 0)) {
                vertex[i][k] = vertex[i][0];
            } else {
                vertex[i][k] = (uint32_t)b->vertices.count;
                HW_PUSH(b->out, &b->vertices, hw_v3(r.radius * x, r.radius * y, r.z));
            }
            add_corner(b, hw_v3(r.normal_radial * x, r.normal_radial * y, r.normal_z),
                       (double)k / SEGMENTS, (double)i / (double)(p->count - 1));
        }
        for (uint32_t k = 0; i > 0 && k < SEGMENTS; k++) {
            uint32_t above = (uint32_t)i * (SEGMENTS + 1) + k, below = above - (SEGMENTS + 1);
            add_quad(b,
                     (uint32_t[]){vertex[i - 1][k], vertex[i - 1][k + 1], vertex[i][k + 1],
                                  vertex[i][k]},
                     (uint32_t[]){below, below + 1, above + 1, above});
        }
    }
}

// Bit `axis` of a vertex's index is set on the positive side.
static void add_box_face(builder *b, int axis, bool positive) {
    static const uint32_t SQUARE[4][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}};
    uint32_t vertex[4], corner[4];
    for (int i = 0; i < 4; i++) {
        uint32_t u = SQUARE[i][0], v = SQUARE[i][1];
        vertex[i] = (uint32_t)positive << axis | (positive ? u : 1 - u) << (axis + 1) % 3 |
                    v << (axis + 2) % 3;
        vertex[i] %= (uint32_t)b->vertices.count; // A plane has only the first four.
        corner[i] = (uint32_t)(b->uvs.count / 2);
        add_corner(b, hw_scale(hw_unit_axis(axis), positive ? 1 : -1), u, v);
    }
    add_quad(b, vertex, corner);
}

static void add_box(builder *b, hw_vec3 size, bool top_only) {
    for (int i = 0; i < (top_only ? 4 : 8); i++) {
        HW_PUSH(b->out, &b->vertices,
                hw_mul(size, hw_v3(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1)));
    }
    for (int face = top_only ? 5 : 0; face < 6; face++) {
        add_box_face(b, face / 2, face % 2);
    }
}

hw_tessellation hw_tessellate(hw_arena *out, hw_geom_type type, hw_vec3 size) {
    builder b = {.out = out};
    if (type == HW_GEOM_BOX || type == HW_GEOM_PLANE) {
        add_box(&b, size, type == HW_GEOM_PLANE);
    } else {
        profile p = profile_of(type, size);
        turn_profile(&b, &p);
    }
    size_t count = b.uvs.count / 2;
    return (hw_tessellation){
        {b.vertices.items, b.vertices.count, b.triangles.items, b.triangles.count},
        {.normals = {b.normals.items, count, b.corners.items},
         .uvs = {b.uvs.items, count, b.corners.items}},
    };
}

size_t hw_primitive_triangle_count(hw_geom_type type) {
    static const size_t COUNTS[] = {
        [HW_GEOM_BOX] = 12,
        [HW_GEOM_SPHERE] = 2 * SEGMENTS * (2 * ARC_STEPS - 1),
        [HW_GEOM_CAPSULE] = 2 * SEGMENTS * 2 * ARC_STEPS,
        [HW_GEOM_CYLINDER] = 4 * SEGMENTS,
        [HW_GEOM_CONE] = 2 * SEGMENTS,
        [HW_GEOM_PLANE] = 2,
    };
    return COUNTS[type];
}

static hw_inertial axial_solid(double mass, double centre, double across, double along) {
    return hw_make_inertial(mass, hw_v3(0, 0, centre),
                            hw_mat3_diagonal(hw_v3(across, across, along)));
}

hw_inertial hw_primitive_solid(hw_geom_type type, hw_vec3 size) {
    double r = size.x, h = size.z;
    double tube = 2 * HW_PI * r * r * h, ball = 4 * HW_PI * r * r * r / 3;
    double tube_across = tube * (r * r / 4 + h * h / 3), ball_moment = 0.4 * ball * r * r;
    switch (type) {
    case HW_GEOM_BOX: {
        double mass = 8 * size.x * size.y * size.z;
        hw_vec3 s = hw_scale(hw_mul(size, size), mass / 3);
        return hw_make_inertial(mass, hw_v3(0, 0, 0),
                                hw_mat3_diagonal(hw_v3(s.y + s.z, s.x + s.z, s.x + s.y)));
    }
    case HW_GEOM_SPHERE:
        return axial_solid(ball, 0, ball_moment, ball_moment);
    case HW_GEOM_CAPSULE:
        return axial_solid(tube + ball, 0, tube_across + ball_moment + ball * h * (h + 0.75 * r),
                           tube * r * r / 2 + ball_moment);
    case HW_GEOM_CYLINDER:
        return axial_solid(tube, 0, tube_across, tube * r * r / 2);
    case HW_GEOM_CONE:
        return axial_solid(tube / 3, -h / 2, tube * (r * r + h * h) / 20, tube * r * r / 10);
    default:
        return axial_solid(0, 0, 0, 0);
    }
}
