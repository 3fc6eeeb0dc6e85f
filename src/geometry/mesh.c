#include "geometry/mesh.h"

#include <string.h>

// Past these, products of a few coordinates leave the range of a double.
static const double LARGEST_COORDINATE = 1e30, SMALLEST_EXTENT = 1e-30;

void hw_check_mesh(hw_task *task, const hw_mesh *mesh) {
    if (!mesh || mesh->triangle_count == 0 || !mesh->triangles || !mesh->vertices) {
        hw_fail(task, HW_ERROR_INPUT, "the mesh has no triangles");
    }
    HW_CHECK_LIMIT(task, max_triangles, mesh->triangle_count, "triangles");
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        for (int corner = 0; corner < 3; corner++) {
            if (mesh->triangles[t].v[corner] >= mesh->vertex_count) {
                hw_fail(task, HW_ERROR_INPUT, "triangle %zu uses vertex %u, and there are only %zu",
                        t, mesh->triangles[t].v[corner], mesh->vertex_count);
            }
        }
    }
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        hw_vec3 p = mesh->vertices[v];
        if (!(fabs(p.x) + fabs(p.y) + fabs(p.z) < LARGEST_COORDINATE)) {
            hw_fail(task, HW_ERROR_INPUT, "vertex %zu is at (%g, %g, %g), which is not a position",
                    v, p.x, p.y, p.z);
        }
    }
    if (hw_longest_side(hw_mesh_bounds(mesh)) < SMALLEST_EXTENT) {
        hw_fail(task, HW_ERROR_INPUT, "all of the mesh is at one point");
    }
}

hw_box hw_mesh_bounds(const hw_mesh *mesh) {
    hw_box box = hw_empty_box();
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_vec3 a = hw_corner(mesh, t, 0), b = hw_corner(mesh, t, 1), c = hw_corner(mesh, t, 2);
        box.low = hw_vec3_min(box.low, hw_vec3_min(a, hw_vec3_min(b, c)));
        box.high = hw_vec3_max(box.high, hw_vec3_max(a, hw_vec3_max(b, c)));
    }
    return box;
}

hw_box hw_point_bounds(const hw_vec3 *points, size_t count) {
    hw_box box = hw_empty_box();
    for (size_t i = 0; i < count; i++) {
        box = hw_box_include(box, points[i]);
    }
    return box;
}

hw_mat3 hw_principal_axes(const hw_vec3 *points, size_t count) {
    hw_vec3 mean = {0, 0, 0}, x = mean, y = mean, z = mean;
    for (size_t i = 0; i < count; i++) {
        mean = hw_add_scaled(mean, points[i], 1 / (double)count);
    }
    for (size_t i = 0; i < count; i++) {
        hw_vec3 p = hw_sub(points[i], mean);
        x = hw_add_scaled(x, p, p.x), y = hw_add_scaled(y, p, p.y), z = hw_add_scaled(z, p, p.z);
    }
    hw_mat3 axes;
    hw_symmetric_eigen(hw_mat3_from_columns(x, y, z), &axes);
    return axes;
}

double hw_mesh_area(const hw_mesh *mesh) {
    double twice = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        twice += hw_length(hw_face_normal(mesh, t));
    }
    return twice / 2;
}

double hw_mesh_volume(const hw_mesh *mesh) {
    // An apex on the mesh keeps precision when the mesh is far from the origin.
    double sum = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        sum +=
            hw_dot(hw_face_normal(mesh, t), hw_sub(hw_corner(mesh, t, 0), hw_corner(mesh, 0, 0)));
    }
    return sum / 6;
}

hw_mesh hw_mesh_copy(hw_arena *out, const hw_mesh *mesh) {
    return hw_mesh_concatenate(out, mesh, 1);
}

hw_mesh hw_mesh_transform(hw_arena *out, const hw_mesh *mesh, hw_affine transform) {
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, mesh->vertex_count);
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        vertices[v] = hw_affine_apply(transform, mesh->vertices[v]);
    }
    hw_triangle *triangles = HW_COPY(out, hw_triangle, mesh->triangles, mesh->triangle_count);
    if (hw_mat3_determinant(transform.linear) < 0) {
        for (size_t t = 0; t < mesh->triangle_count; t++) {
            triangles[t] = (hw_triangle){{triangles[t].v[0], triangles[t].v[2], triangles[t].v[1]}};
        }
    }
    return (hw_mesh){vertices, mesh->vertex_count, triangles, mesh->triangle_count};
}

hw_mesh hw_mesh_concatenate(hw_arena *out, const hw_mesh *meshes, size_t count) {
    hw_mesh all = {0};
    for (size_t i = 0; i < count; i++) {
        all.vertex_count += meshes[i].vertex_count;
        all.triangle_count += meshes[i].triangle_count;
    }
    if (all.vertex_count > UINT32_MAX) {
        hw_fail(hw_arena_task(out), HW_ERROR_LIMIT, "%zu vertices are too many for one mesh",
                all.vertex_count);
    }
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, all.vertex_count);
    hw_triangle *triangle = HW_ALLOC(out, hw_triangle, all.triangle_count);
    all.vertices = vertices;
    all.triangles = triangle;
    uint32_t first = 0;
    for (const hw_mesh *mesh = meshes; count--; first += (uint32_t)mesh++->vertex_count) {
        if (mesh->vertex_count) {
            memcpy(vertices + first, mesh->vertices, mesh->vertex_count * sizeof *vertices);
        }
        for (size_t t = 0; t < mesh->triangle_count; t++) {
            const uint32_t *v = mesh->triangles[t].v;
            *triangle++ = (hw_triangle){{first + v[0], first + v[1], first + v[2]}};
        }
    }
    return all;
}

hw_mesh hw_mesh_compact(hw_arena *out, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    uint32_t *renumbered = HW_ALLOC_ZERO(scratch, uint32_t, mesh->vertex_count);
    size_t used = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        for (int corner = 0; corner < 3; corner++) {
            used += !renumbered[mesh->triangles[t].v[corner]];
            renumbered[mesh->triangles[t].v[corner]] = 1;
        }
    }
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, used);
    for (uint32_t v = 0, next = 0; v < mesh->vertex_count; v++) {
        if (renumbered[v]) {
            vertices[next] = mesh->vertices[v];
            renumbered[v] = next++;
        }
    }
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].v;
        triangles[t] = (hw_triangle){{renumbered[v[0]], renumbered[v[1]], renumbered[v[2]]}};
    }
    hw_scratch_end(scratch);
    return (hw_mesh){vertices, used, triangles, mesh->triangle_count};
}
