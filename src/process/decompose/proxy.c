// Vertex clustering (Rossignac and Borrel, 1993). Edge collapse gives a better mesh, but a hull
// needs no topology, and this is ten times as fast.
#include "process/decompose/proxy.h"

#include "base/map.h"
#include "geometry/topology.h"

// Numbers the occupied cells, and returns how many there are.
static size_t find_clusters(hw_arena *scratch, const hw_mesh *mesh, double cell_size,
                            uint32_t *clusters) {
    hw_vec3 low = hw_point_bounds(mesh->vertices, mesh->vertex_count).low;
    hw_map cells = {0};
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        hw_vec3 cell = hw_scale(hw_sub(mesh->vertices[v], low), 1 / cell_size);
        uint64_t key =
            (uint64_t)(int)cell.x << 40 | (uint64_t)(int)cell.y << 20 | (uint64_t)(int)cell.z;
        bool added;
        hw_map_value *cluster = hw_map_insert(scratch, &cells, key, &added);
        cluster->index = added ? cells.count - 1 : cluster->index;
        clusters[v] = (uint32_t)cluster->index;
    }
    return cells.count;
}

// The vertex that is furthest along a cluster's mean normal is the one that a hull would use. On a
// sharp edge or corner, it is on that edge or corner.
static hw_vec3 *pick_outermost(hw_arena *out, hw_arena *scratch, const hw_mesh *mesh,
                               const uint32_t *clusters, size_t count) {
    hw_vec3 *normals = HW_ALLOC_ZERO(scratch, hw_vec3, count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_vec3 *normal = &normals[clusters[mesh->triangles[t].v[0]]];
        *normal = hw_add(*normal, hw_face_normal(mesh, t));
    }
    hw_vec3 *picks = HW_ALLOC(out, hw_vec3, count);
    // Clusters are numbered in order of their first vertex.
    for (size_t v = 0, met = 0; v < mesh->vertex_count; v++) {
        uint32_t c = clusters[v];
        bool first = c == met;
        met += first;
        if (first || hw_dot(normals[c], hw_sub(mesh->vertices[v], picks[c])) > 0) {
            picks[c] = mesh->vertices[v];
        }
    }
    return picks;
}

hw_surface hw_cluster_vertices(hw_arena *out, const hw_mesh *mesh, double cell_size) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    uint32_t *clusters = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    size_t count = find_clusters(scratch, mesh, cell_size, clusters);
    const hw_vec3 *picks = pick_outermost(out, scratch, mesh, clusters, count);
    double moved = 0;
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        moved = hw_max(moved, hw_distance_squared(mesh->vertices[v], picks[clusters[v]]));
    }
    // A triangle that shrinks to a long line is all that is left of a wire, so it stays.
    HW_ARRAY(hw_triangle) triangles = {0};
    hw_map lines = {0};
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        const uint32_t *v = mesh->triangles[t].v;
        hw_triangle merged = {{clusters[v[0]], clusters[v[1]], clusters[v[2]]}};
        uint64_t a = merged.v[0], b = merged.v[merged.v[1] == a ? 2 : 1];
        bool kept = !hw_repeats_vertex(merged);
        if (!kept && hw_distance(picks[a], picks[b]) > 2 * cell_size) {
            hw_map_insert(scratch, &lines, a < b ? a << 32 | b : b << 32 | a, &kept);
        }
        if (kept) {
            HW_PUSH(out, &triangles, merged);
        }
    }
    hw_scratch_end(scratch);
    return (hw_surface){{picks, count, triangles.items, triangles.count}, sqrt(moved)};
}
