#include "geometry/locality.h"

#include "base/blocks.h"
#include "geometry/bvh.h"

enum {
    LEAST_TRIANGLES = 1 << 18, // A smaller mesh stays in the cache, whatever its order.
    SAMPLES = 256,
    RECENT_CORNERS = 96,
    NEAR_INDEX = 32,
    GROUPS = 1024, // Triangles are sorted only into these, each of which fits the cache.
};

static bool follows_a_neighbour(const uint32_t *corner) {
    for (const uint32_t *recent = corner - RECENT_CORNERS; recent < corner; recent++) {
        if (*corner - *recent + NEAR_INDEX <= 2 * NEAR_INDEX) {
            return true;
        }
    }
    return false;
}

// Whether most corners are far in memory from those just before them.
static bool is_scattered(const hw_mesh *mesh) {
    size_t near = 0;
    for (size_t i = 1; i <= SAMPLES; i++) {
        near += follows_a_neighbour(mesh->triangles[i * mesh->triangle_count / (SAMPLES + 1)].v);
    }
    return near < SAMPLES / 2;
}

typedef struct reordering {
    const hw_mesh *mesh;
    const uint32_t *order;
    uint32_t *numbers;
    uint32_t group_size;
    hw_vec3 *vertices;
    hw_triangle *renumbered, *triangles;
} reordering;

static void move_vertices(size_t begin, size_t end, void *user) {
    reordering job = *(const reordering *)user;
    for (size_t v = begin; v < end; v++) {
        job.vertices[v] = job.mesh->vertices[job.order[v]];
        job.numbers[job.order[v]] = (uint32_t)v;
    }
}

static void tally_triangles(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    reordering job = *(const reordering *)user;
    for (size_t t = begin; t < end; t++) {
        job.renumbered[t] = hw_renumbered(job.mesh->triangles[t], job.numbers);
    }
    for (size_t t = begin; t < end; t++) {
        cursors[job.renumbered[t].v[0] / job.group_size]++;
    }
}

static void place_triangles(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    reordering job = *(const reordering *)user;
    for (size_t t = begin; t < end; t++) {
        job.triangles[cursors[job.renumbered[t].v[0] / job.group_size]++] = job.renumbered[t];
    }
}

hw_mesh hw_mesh_localised(hw_arena *out, const hw_mesh *mesh) {
    if (mesh->triangle_count < LEAST_TRIANGLES || !is_scattered(mesh)) {
        return *mesh;
    }
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    reordering job = {mesh, hw_spatial_order(scratch, mesh->vertices, mesh->vertex_count),
                      .group_size = (uint32_t)(mesh->vertex_count / GROUPS + 1)};
    job.numbers = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    job.vertices = HW_ALLOC(out, hw_vec3, mesh->vertex_count);
    hw_for_blocks(task, mesh->vertex_count, move_vertices, &job);
    job.renumbered = HW_ALLOC(scratch, hw_triangle, mesh->triangle_count);
    job.triangles = hw_alloc_filled(out, mesh->triangle_count, sizeof(hw_triangle), 0);
    hw_parallel_deal(scratch, mesh->triangle_count, GROUPS, tally_triangles, place_triangles, &job);
    hw_scratch_end(scratch);
    return (hw_mesh){job.vertices, mesh->vertex_count, job.triangles, mesh->triangle_count};
}
