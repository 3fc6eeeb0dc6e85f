#include "geometry/mesh.h"

#include <string.h>

#include "base/blocks.h"
#include "base/simd_narrow.h"

// Past these, products of a few coordinates leave the range of a double.
static const double LARGEST_COORDINATE = 1e30, SMALLEST_EXTENT = 1e-30;

static bool has_bad_index(size_t begin, size_t end, const void *user) {
    const hw_mesh *mesh = user;
    const uint32_t *corners = (const uint32_t *)mesh->triangles;
    uint32_t highest = 0;
    for (size_t i = 3 * begin; i < 3 * end; i++) {
        highest = corners[i] > highest ? corners[i] : highest;
    }
    return highest >= mesh->vertex_count;
}

static bool has_bad_position(size_t begin, size_t end, const void *user) {
    const hw_vec3 *vertices = user;
    bool bad = false;
    for (const hw_vec3 *p = vertices + begin; p < vertices + end; p++) {
        bad |= !(fabs(p->x) + fabs(p->y) + fabs(p->z) < LARGEST_COORDINATE);
    }
    return bad;
}

static _Noreturn void refuse_index(hw_task *task, const hw_mesh *mesh) {
    const uint32_t *corners = (const uint32_t *)mesh->triangles;
    size_t i = 0;
    while (corners[i] < mesh->vertex_count) {
        i++;
    }
    hw_fail(task, HW_ERROR_INPUT, "triangle %zu uses vertex %u, and there are only %zu", i / 3,
            corners[i], mesh->vertex_count);
}

static _Noreturn void refuse_position(hw_task *task, const hw_vec3 *vertices) {
    size_t v = 0;
    while (!has_bad_position(v, v + 1, vertices)) {
        v++;
    }
    hw_fail(task, HW_ERROR_INPUT, "vertex %zu is at (%g, %g, %g), which is not a position", v,
            vertices[v].x, vertices[v].y, vertices[v].z);
}

static bool has_extent(const hw_mesh *mesh) {
    hw_box box = hw_empty_box();
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++) {
        box = hw_box_include(box, hw_corner(mesh, i / 3, (int)(i % 3)));
        if (hw_longest_side(box) >= SMALLEST_EXTENT) {
            return true;
        }
    }
    return false;
}

void hw_check_mesh(hw_task *task, const hw_mesh *mesh) {
    if (!mesh || mesh->triangle_count == 0 || !mesh->triangles || !mesh->vertices) {
        hw_fail(task, HW_ERROR_INPUT, "the mesh has no triangles");
    }
    HW_CHECK_LIMIT(task, max_triangles, mesh->triangle_count, "triangles");
    if (hw_any_block(task, mesh->triangle_count, has_bad_index, mesh)) {
        refuse_index(task, mesh);
    }
    if (hw_any_block(task, mesh->vertex_count, has_bad_position, mesh->vertices)) {
        refuse_position(task, mesh->vertices);
    }
    if (!has_extent(mesh)) {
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

// Two points in a row are three pairs of numbers: xy, zx and yz.
hw_box hw_point_bounds(const hw_vec3 *points, size_t count) {
    hw_f64x2 none = {INFINITY, INFINITY};
    hw_f64x2 low[3] = {none, none, none}, high[3] = {-none, -none, -none};
    for (size_t i = 0; i + 1 < count; i += 2) {
        const hw_f64x2 *pairs = (const hw_f64x2 *)(points + i);
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            low[k] = hw_min2(low[k], pairs[k]);
            high[k] = hw_max2(high[k], pairs[k]);
        }
    }
    hw_box even = {{low[0][0], low[0][1], low[1][0]}, {high[0][0], high[0][1], high[1][0]}};
    hw_box odd = {{low[1][1], low[2][0], low[2][1]}, {high[1][1], high[2][0], high[2][1]}};
    hw_box box = hw_box_union(even, odd);
    return count % 2 ? hw_box_include(box, points[count - 1]) : box;
}

typedef struct bounding {
    const hw_mesh *mesh;
    hw_box *of_block;
} bounding;

static void bound_points(size_t begin, size_t end, void *user) {
    const bounding *job = user;
    job->of_block[begin / HW_BLOCK] = hw_point_bounds(job->mesh->vertices + begin, end - begin);
}

static void bound_triangles(size_t begin, size_t end, void *user) {
    const bounding *job = user;
    hw_mesh block = hw_mesh_range(job->mesh, begin, end - begin);
    job->of_block[begin / HW_BLOCK] = hw_mesh_bounds(&block);
}

static hw_box bound_blocks(hw_task *task, const hw_mesh *mesh, size_t count, hw_range_fn *bound) {
    hw_arena *scratch = hw_scratch_begin(task);
    bounding job = {mesh, HW_ALLOC(scratch, hw_box, hw_block_count(count))};
    hw_for_blocks(task, count, bound, &job);
    hw_box box = hw_empty_box();
    for (size_t block = 0; block < hw_block_count(count); block++) {
        box = hw_box_union(box, job.of_block[block]);
    }
    hw_scratch_end(scratch);
    return box;
}

hw_box hw_parallel_mesh_bounds(hw_task *task, const hw_mesh *mesh) {
    return bound_blocks(task, mesh, mesh->triangle_count, bound_triangles);
}

hw_box hw_parallel_point_bounds(hw_task *task, const hw_vec3 *points, size_t count) {
    return bound_blocks(task, &(hw_mesh){points, count}, count, bound_points);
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
    return (hw_mesh){
        hw_parallel_copy(out, mesh->vertices, mesh->vertex_count, sizeof(hw_vec3)),
        mesh->vertex_count,
        hw_parallel_copy(out, mesh->triangles, mesh->triangle_count, sizeof(hw_triangle)),
        mesh->triangle_count};
}

typedef struct motion {
    const hw_vec3 *from;
    hw_vec3 *to;
    hw_affine transform;
} motion;

static void move_points(size_t begin, size_t end, void *user) {
    motion job = *(const motion *)user;
    for (size_t v = begin; v < end; v++) {
        job.to[v] = hw_affine_apply(job.transform, job.from[v]);
    }
}

static void reverse_triangles(size_t begin, size_t end, void *user) {
    hw_triangle *triangles = user;
    for (size_t t = begin; t < end; t++) {
        triangles[t] = hw_reversed(triangles[t]);
    }
}

hw_mesh hw_mesh_moved(hw_arena *out, const hw_mesh *mesh, hw_affine transform) {
    hw_task *task = hw_arena_task(out);
    motion job = {mesh->vertices, HW_ALLOC(out, hw_vec3, mesh->vertex_count), transform};
    hw_for_blocks(task, mesh->vertex_count, move_points, &job);
    hw_mesh moved = {job.to, mesh->vertex_count, mesh->triangles, mesh->triangle_count};
    if (hw_mat3_determinant(transform.linear) < 0) {
        hw_triangle *triangles =
            hw_parallel_copy(out, mesh->triangles, mesh->triangle_count, sizeof *triangles);
        hw_for_blocks(task, mesh->triangle_count, reverse_triangles, triangles);
        moved.triangles = triangles;
    }
    return moved;
}

hw_mesh hw_mesh_transform(hw_arena *out, const hw_mesh *mesh, hw_affine transform) {
    hw_mesh moved = hw_mesh_moved(out, mesh, transform);
    if (moved.triangles == mesh->triangles) {
        moved.triangles =
            hw_parallel_copy(out, mesh->triangles, mesh->triangle_count, sizeof(hw_triangle));
    }
    return moved;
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

typedef struct trimming {
    const hw_mesh *mesh;
    uint32_t *numbers; // For each vertex, whether it is used, and later how many before it are.
    hw_vec3 *vertices;
    hw_triangle *triangles;
} trimming;

static void mark_used(size_t begin, size_t end, void *user) {
    const trimming *job = user;
    const uint32_t *corners = (const uint32_t *)job->mesh->triangles;
    uint32_t *used = job->numbers;
    for (size_t i = 3 * begin; i < 3 * end; i++) {
        hw_store_shared(&used[corners[i]], 1);
    }
}

static void copy_used(size_t begin, size_t end, void *user) {
    const trimming *job = user;
    for (size_t v = begin; v < end; v++) {
        if (job->numbers[v + 1] > job->numbers[v]) {
            job->vertices[job->numbers[v]] = job->mesh->vertices[v];
        }
    }
}

static void renumber_corners(size_t begin, size_t end, void *user) {
    const trimming *job = user;
    for (size_t t = begin; t < end; t++) {
        job->triangles[t] = hw_renumbered(job->mesh->triangles[t], job->numbers);
    }
}

hw_mesh hw_mesh_trimmed(hw_arena *out, const hw_mesh *mesh) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    trimming job = {mesh, hw_alloc_filled(scratch, mesh->vertex_count + 1, sizeof(uint32_t), 0)};
    hw_for_blocks(task, mesh->triangle_count, mark_used, &job);
    hw_running_sums(task, job.numbers, mesh->vertex_count);
    hw_mesh trimmed = *mesh;
    trimmed.vertex_count = job.numbers[mesh->vertex_count];
    if (trimmed.vertex_count < mesh->vertex_count) {
        trimmed.vertices = job.vertices = HW_ALLOC(out, hw_vec3, trimmed.vertex_count);
        trimmed.triangles = job.triangles = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
        hw_for_blocks(task, mesh->vertex_count, copy_used, &job);
        hw_for_blocks(task, mesh->triangle_count, renumber_corners, &job);
    }
    hw_scratch_end(scratch);
    return trimmed;
}

hw_mesh hw_mesh_compact(hw_arena *out, const hw_mesh *mesh) {
    hw_mesh trimmed = hw_mesh_trimmed(out, mesh);
    return trimmed.vertex_count < mesh->vertex_count ? trimmed : hw_mesh_copy(out, mesh);
}
