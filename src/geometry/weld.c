#include "geometry/weld.h"

#include "base/blocks.h"
#include "base/random.h"
#include "base/twins.h"
#include "geometry/topology.h"

// A crack is narrow beside the edges along it. This keeps the vertices of a fine border apart.
static const double CRACK_SHARE_OF_EDGE = 0.25;

static const double JITTER = 0.1;

typedef struct merging {
    const hw_triangle *triangles;
    const uint32_t *merged;
} merging;

static size_t merge_corners(size_t begin, size_t end, void *kept, const void *user) {
    const merging *job = user;
    hw_triangle *triangles = kept;
    size_t count = 0;
    for (size_t t = begin; t < end; t++) {
        hw_triangle triangle = hw_renumbered(job->triangles[t], job->merged);
        triangles[count] = triangle;
        count += !hw_repeats_vertex(triangle);
    }
    return count;
}

static hw_mesh merge_vertices(hw_arena *out, const hw_mesh *mesh, const uint32_t *merged) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_triangle *triangles = HW_ALLOC(scratch, hw_triangle, mesh->triangle_count);
    size_t count = hw_parallel_keep(task, mesh->triangle_count, triangles, sizeof *triangles,
                                    merge_corners, &(merging){mesh->triangles, merged});
    hw_mesh result =
        hw_mesh_compact(out, &(hw_mesh){mesh->vertices, mesh->vertex_count, triangles, count});
    hw_scratch_end(scratch);
    return result;
}

static bool has_collapsed(size_t begin, size_t end, const void *user) {
    const hw_triangle *triangles = user;
    for (size_t t = begin; t < end; t++) {
        if (hw_repeats_vertex(triangles[t])) {
            return true;
        }
    }
    return false;
}

hw_mesh hw_welded(hw_arena *out, const hw_mesh *mesh) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_twins twins = hw_find_twin_points(scratch, mesh->vertices, mesh->vertex_count);
    hw_mesh welded =
        twins.any || hw_any_block(task, mesh->triangle_count, has_collapsed, mesh->triangles)
            ? merge_vertices(out, mesh, twins.firsts)
            : hw_mesh_trimmed(out, mesh);
    if (welded.triangle_count == 0 && mesh->triangle_count > 0) {
        hw_fail(task, HW_ERROR_INPUT, "every triangle of the mesh is a line or a point");
    }
    hw_scratch_end(scratch);
    return welded;
}

hw_mesh hw_weld(hw_arena *out, const hw_mesh *mesh) {
    hw_mesh welded = hw_welded(out, mesh);
    return welded.vertices == mesh->vertices ? hw_mesh_copy(out, mesh) : welded;
}

// The sum of the directions to each vertex's neighbours.
static const hw_vec3 *find_inward(hw_arena *out, const hw_mesh *mesh) {
    hw_vec3 *inward = HW_ALLOC_ZERO(out, hw_vec3, mesh->vertex_count);
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        uint32_t v = hw_tail(mesh, h);
        hw_vec3 edge = hw_sub(mesh->vertices[hw_head(mesh, h)], mesh->vertices[v]);
        inward[v] = hw_add(inward[v], hw_normalize(edge));
    }
    return inward;
}

hw_surface hw_part_twins(hw_arena *out, const hw_mesh *mesh, double step) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_surface parted = {hw_mesh_compact(out, mesh), 0};
    hw_vec3 *vertices = (hw_vec3 *)parted.mesh.vertices;
    const hw_vec3 *inward = NULL;
    hw_random random = {0};
    for (bool moved = true; moved; step *= 2) {
        moved = false;
        hw_twins twins = hw_find_twin_points(scratch, vertices, parted.mesh.vertex_count);
        for (uint32_t v = 0; twins.any && v < parted.mesh.vertex_count; v++) {
            if (twins.firsts[v] != v) {
                inward = inward ? inward : find_inward(scratch, &parted.mesh);
                // Chance parts those that have the same neighbours.
                hw_vec3 direction = inward[v];
                direction.x += JITTER * hw_random_real(&random);
                direction.y += JITTER * hw_random_real(&random);
                direction.z += JITTER * hw_random_real(&random);
                vertices[v] = hw_add_scaled(vertices[v], hw_normalize(direction), step);
                moved = true;
            }
        }
        parted.error_metres += moved ? step : 0;
    }
    hw_scratch_end(scratch);
    return parted;
}

// The border vertices that have been kept so far, in cells twice as wide as the widest crack.
typedef struct border_grid {
    const hw_vec3 *vertices;
    const double *reach; // How far each vertex may move.
    hw_vec3 origin;
    double cell_size;
    hw_map last_in_cell;
    uint32_t *previous_in_cell;
} border_grid;

static uint64_t cell_key(const border_grid *grid, hw_vec3 p) {
    hw_vec3 cell = hw_scale(hw_sub(p, grid->origin), 1 / grid->cell_size);
    return (uint64_t)cell.x << 42 | (uint64_t)cell.y << 21 | (uint64_t)cell.z;
}

// The nearest kept vertex within reach, or else `v`.
static uint32_t nearest_kept(const border_grid *grid, uint32_t v) {
    uint32_t nearest = v;
    double least = grid->reach[v];
    for (int octant = 0; octant < 8; octant++) {
        hw_vec3 side = hw_v3(octant & 1 ? 1 : -1, octant & 2 ? 1 : -1, octant & 4 ? 1 : -1);
        hw_vec3 probe = hw_add_scaled(grid->vertices[v], side, grid->cell_size / 2);
        const hw_map_value *last = hw_map_find(&grid->last_in_cell, cell_key(grid, probe));
        for (uint32_t other = last ? (uint32_t)last->index : HW_NO_INDEX; other != HW_NO_INDEX;
             other = grid->previous_in_cell[other]) {
            double distance = hw_distance(grid->vertices[v], grid->vertices[other]);
            if (distance < least) {
                least = distance;
                nearest = other;
            }
        }
    }
    return nearest;
}

static const double *measure_reach(hw_arena *out, const hw_mesh *mesh, const uint32_t *rings,
                                   double width) {
    double *reach = hw_alloc_filled(out, mesh->vertex_count, sizeof *reach, 0);
    hw_edge_list border = hw_lone_edges(out, rings, mesh->triangle_count);
    for (size_t i = 0; i < border.count; i++) {
        uint32_t a = hw_tail(mesh, border.items[i]), b = hw_head(mesh, border.items[i]);
        double length = hw_distance(mesh->vertices[a], mesh->vertices[b]);
        double allowed = hw_min(width, CRACK_SHARE_OF_EDGE * length);
        reach[a] = hw_max(reach[a], allowed);
        reach[b] = hw_max(reach[b], allowed);
    }
    return reach;
}

double hw_weld_cracks(hw_arena *out, hw_mesh *mesh, const uint32_t *rings, double width) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_box bounds =
        hw_parallel_point_bounds(hw_arena_task(out), mesh->vertices, mesh->vertex_count);

    border_grid grid = {.vertices = mesh->vertices,
                        .reach = measure_reach(scratch, mesh, rings, width),
                        .origin = hw_box_expand(bounds, 2 * width).low,
                        .cell_size = 2 * width,
                        .previous_in_cell = HW_ALLOC(scratch, uint32_t, mesh->vertex_count)};
    uint32_t *merged = hw_alloc_sets(scratch, mesh->vertex_count);
    double furthest = 0;
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        if (grid.reach[v] == 0) {
            continue;
        }
        merged[v] = nearest_kept(&grid, v);
        furthest = hw_max(furthest, hw_distance(mesh->vertices[merged[v]], mesh->vertices[v]));
        if (merged[v] == v) {
            bool added;
            hw_map_value *last = hw_map_insert(scratch, &grid.last_in_cell,
                                               cell_key(&grid, mesh->vertices[v]), &added);
            grid.previous_in_cell[v] = added ? HW_NO_INDEX : (uint32_t)last->index;
            last->index = v;
        }
    }
    hw_mesh sealed = furthest > 0 ? merge_vertices(out, mesh, merged) : (hw_mesh){0};
    hw_scratch_end(scratch);
    if (sealed.triangle_count > 0) {
        *mesh = sealed;
    }
    return sealed.triangle_count > 0 ? furthest : 0;
}
