#include "soups.h"

#include <stdlib.h>

#include "geometry/bvh.h"

typedef HW_ARRAY(hw_vec3) corner_list;

static void add_corners(hw_arena *arena, corner_list *list, hw_vec3 a, hw_vec3 b, hw_vec3 c) {
    HW_PUSH(arena, list, a);
    HW_PUSH(arena, list, b);
    HW_PUSH(arena, list, c);
}

static hw_mesh from_corners(hw_arena *arena, corner_list list) {
    hw_triangle *triangles = HW_ALLOC(arena, hw_triangle, list.count / 3);
    for (uint32_t t = 0; t < list.count / 3; t++) {
        triangles[t] = (hw_triangle){{3 * t, 3 * t + 1, 3 * t + 2}};
    }
    return (hw_mesh){list.items, list.count, triangles, list.count / 3};
}

hw_mesh soup_join(hw_arena *arena, hw_mesh a, hw_mesh b) {
    return hw_mesh_concatenate(arena, (hw_mesh[]){a, b}, 2);
}

hw_mesh soup_reverse(hw_arena *arena, hw_mesh mesh) {
    corner_list list = {0};
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        add_corners(arena, &list, hw_corner(&mesh, t, 2), hw_corner(&mesh, t, 1),
                    hw_corner(&mesh, t, 0));
    }
    return from_corners(arena, list);
}

hw_mesh soup_two_sided(hw_arena *arena, hw_mesh mesh) {
    return soup_join(arena, soup_reverse(arena, mesh), mesh);
}

hw_mesh soup_without_side(hw_arena *arena, hw_mesh mesh, hw_vec3 normal) {
    hw_triangle *kept = HW_ALLOC(arena, hw_triangle, mesh.triangle_count);
    size_t count = 0;
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        kept[count] = mesh.triangles[t];
        count += hw_dot(hw_normalize(hw_face_normal(&mesh, t)), normal) < 0.999;
    }
    return (hw_mesh){mesh.vertices, mesh.vertex_count, kept, count};
}

hw_mesh soup_shatter(hw_arena *arena, hw_mesh mesh, double noise) {
    hw_random random = {7};
    corner_list list = {0};
    for (size_t i = 0; i < 3 * mesh.triangle_count; i++) {
        hw_vec3 corner = hw_corner(&mesh, i / 3, (int)(i % 3));
        for (int axis = 0; axis < 3; axis++) {
            corner = hw_add_scaled(corner, hw_unit_axis(axis),
                                   noise * (2 * hw_random_real(&random) - 1));
        }
        HW_PUSH(arena, &list, corner);
    }
    return from_corners(arena, list);
}

hw_mesh soup_subdivide(hw_arena *arena, hw_mesh mesh, int times) {
    for (int round = 0; round < times; round++) {
        corner_list list = {0};
        for (size_t t = 0; t < mesh.triangle_count; t++) {
            hw_vec3 a = hw_corner(&mesh, t, 0), b = hw_corner(&mesh, t, 1),
                    c = hw_corner(&mesh, t, 2);
            hw_vec3 ab = hw_scale(hw_add(a, b), 0.5), bc = hw_scale(hw_add(b, c), 0.5),
                    ca = hw_scale(hw_add(c, a), 0.5);
            add_corners(arena, &list, a, ab, ca);
            add_corners(arena, &list, b, bc, ab);
            add_corners(arena, &list, c, ca, bc);
            add_corners(arena, &list, ab, bc, ca);
        }
        mesh = from_corners(arena, list);
    }
    return mesh;
}

hw_mesh soup_square(hw_arena *arena) {
    corner_list list = {0};
    add_corners(arena, &list, hw_v3(0, 0, 0), hw_v3(1, 0, 0), hw_v3(1, 1, 0));
    add_corners(arena, &list, hw_v3(0, 0, 0), hw_v3(1, 1, 0), hw_v3(0, 1, 0));
    return from_corners(arena, list);
}

hw_mesh soup_tube(hw_arena *arena, double radius, double height, uint32_t segments) {
    corner_list list = {0};
    for (uint32_t i = 0; i < segments; i++) {
        double from = 2 * HW_PI * i / segments, to = 2 * HW_PI * ((i + 1) % segments) / segments;
        hw_vec3 a = {radius * cos(from), radius * sin(from)},
                b = {radius * cos(to), radius * sin(to)};
        hw_vec3 up = {0, 0, height};
        add_corners(arena, &list, a, b, hw_add(b, up));
        add_corners(arena, &list, a, hw_add(b, up), hw_add(a, up));
    }
    return from_corners(arena, list);
}

static hw_vec3 lattice_point(hw_random *random, uint32_t side) {
    uint32_t index = hw_random_below(random, side * side * side), layer = index / side / side,
             row = index / side % side;
    return hw_v3(index % side, row, layer);
}

hw_mesh soup_random(hw_arena *arena, hw_random *random) {
    corner_list list = {0};
    add_corners(arena, &list, hw_v3(0, 0, 0), hw_v3(1, 0, 0), hw_v3(0, 1, 1));
    for (uint32_t count = hw_random_below(random, 3) * hw_random_below(random, 20); count > 0;
         count--) {
        for (int k = 0; k < 3; k++) {
            HW_PUSH(arena, &list, lattice_point(random, 3));
        }
    }
    uint32_t damage = hw_random_below(random, 3);
    for (uint32_t count = hw_random_below(random, 10); count > 0; count--) {
        hw_vec3 low = lattice_point(random, 3);
        hw_mesh box =
            make_box(arena, low, hw_add(low, hw_add(lattice_point(random, 2), hw_v3(1, 1, 1))));
        for (size_t t = 0; t < box.triangle_count; t++) {
            int turned = hw_random_below(random, 20) < damage;
            if (hw_random_below(random, 20) >= damage) {
                add_corners(arena, &list, hw_corner(&box, t, 0), hw_corner(&box, t, 1 + turned),
                            hw_corner(&box, t, 2 - turned));
            }
        }
    }
    return from_corners(arena, list);
}

typedef struct placed_edge {
    hw_vec3 from, to;
} placed_edge;

static int compare_edges(const void *left, const void *right) {
    const placed_edge *a = left, *b = right;
    for (int i = 0; i < 6; i++) {
        double difference =
            hw_component(i < 3 ? hw_sub(a->from, b->from) : hw_sub(a->to, b->to), i % 3);
        if (difference != 0) {
            return difference < 0 ? -1 : 1;
        }
    }
    return 0;
}

void assert_closed_surface(hw_arena *arena, const hw_mesh *mesh) {
    size_t count = 3 * mesh->triangle_count;
    assert_true(count > 0);
    placed_edge *edges = HW_ALLOC(arena, placed_edge, count);
    for (size_t i = 0; i < count; i++) {
        edges[i] = (placed_edge){hw_corner(mesh, i / 3, (int)(i % 3)),
                                 hw_corner(mesh, i / 3, (int)((i + 1) % 3))};
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    for (size_t i = 0; i < count; i++) {
        assert_true(hw_vec3_finite(edges[i].from) && !hw_vec3_equal(edges[i].from, edges[i].to));
        assert_true(i == 0 || compare_edges(&edges[i - 1], &edges[i]) != 0);
        placed_edge back = {edges[i].to, edges[i].from};
        assert_non_null(bsearch(&back, edges, count, sizeof *edges, compare_edges));
    }
}

void assert_same_surface(const hw_mesh *a, const hw_mesh *b) {
    assert_int_equal(a->triangle_count, b->triangle_count);
    for (size_t i = 0; i < 3 * a->triangle_count; i++) {
        assert_true(
            hw_vec3_equal(hw_corner(a, i / 3, (int)(i % 3)), hw_corner(b, i / 3, (int)(i % 3))));
    }
}

static double sampled_distance(hw_arena *arena, const hw_mesh *from, const hw_mesh *to) {
    hw_bvh tree = hw_bvh_build(arena, to);
    hw_random random = {1};
    double furthest = 0;
    for (int i = 0; i < 10000; i++) {
        size_t t = hw_random_below(&random, (uint32_t)from->triangle_count);
        hw_vec3 base =
            hw_lerp(hw_corner(from, t, 1), hw_corner(from, t, 2), hw_random_real(&random));
        hw_vec3 point =
            hw_lerp(hw_corner(from, t, 0), base, i % 4 ? sqrt(hw_random_real(&random)) : 0);
        furthest =
            hw_max(furthest, hw_bvh_nearest(&tree, point, INFINITY, HW_NO_TRIANGLE).distance);
    }
    return furthest;
}

double sampled_hausdorff(hw_arena *arena, const hw_mesh *a, const hw_mesh *b) {
    return hw_max(sampled_distance(arena, a, b), sampled_distance(arena, b, a));
}
