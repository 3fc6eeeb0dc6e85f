// Nodes search the BVH in packets of 2 x 2 x 2, in floats, starting from the triangles that were
// nearest to the packet before. Each node's distance to its winner is then taken in doubles.
#include "process/sdf.h"

#include <float.h>

#include "base/parallel.h"
#include "geometry/distance.h"
#include "geometry/flat_triangle.h"
#include "process/grid.h"

enum { PACKET_SIZE = 8, BYTES_PER_NODE = 4 * sizeof(float) + 1 };

// The grid is wider than the mesh by this share of its longest side, as in Genesis.
static const double MARGIN = 0.2;
// Nearer than this share of the size, the way to the closest point is rounding error.
static const double ON_SURFACE = 1e-12;

typedef struct field {
    hw_grid grid;
    float *distance, *gradient;
    // The triangles that are being measured:
    hw_bvh bvh;
    const hw_flat_triangle *flat;
    const uint8_t *inside; // NULL for sheets, which instead have a half thickness.
    double half_thickness;
} field;

// The field is the least of the distances to the walls and to the sheets.
static void store_node(const field *f, size_t index, hw_vec3 node, uint32_t triangle) {
    const hw_mesh *mesh = &f->bvh.mesh;
    hw_vec3 away = hw_sub(node, hw_closest_on_triangle(node, hw_corner(mesh, triangle, 0),
                                                       hw_corner(mesh, triangle, 1),
                                                       hw_corner(mesh, triangle, 2)));
    double length = hw_length(away);
    double sign = f->inside && f->inside[index] ? -1 : 1;
    float distance = (float)(sign * length - f->half_thickness);
    if (distance < f->distance[index]) {
        hw_vec3 gradient = length * f->bvh.scale > ON_SURFACE
                               ? hw_scale(away, sign / length)
                               : hw_normalize(hw_face_normal(mesh, triangle));
        f->distance[index] = distance;
        f->gradient[3 * index] = (float)gradient.x;
        f->gradient[3 * index + 1] = (float)gradient.y;
        f->gradient[3 * index + 2] = (float)gradient.z;
    }
}

static void measure_packet(const field *f, const size_t corner[3], hw_i32x8 *nearest) {
    const hw_grid *grid = &f->grid;
    hw_packet packet = {.limit = hw_splat8(FLT_MAX)};
    hw_vec3 nodes[PACKET_SIZE];
    size_t indices[PACKET_SIZE];
    for (int lane = 0; lane < PACKET_SIZE; lane++) {
        size_t x = hw_min_size(corner[0] + (lane >> 2), grid->size[0] - 1);
        size_t y = hw_min_size(corner[1] + (lane >> 1 & 1), grid->size[1] - 1);
        size_t z = hw_min_size(corner[2] + (lane & 1), grid->size[2] - 1);
        nodes[lane] = hw_grid_node(grid, x, y, z);
        indices[lane] = hw_grid_index(grid, x, y, z);
        hw_vec3 local = hw_scale(hw_sub(nodes[lane], f->bvh.centre), f->bvh.scale);
        packet.position[0][lane] = (float)local.x;
        packet.position[1][lane] = (float)local.y;
        packet.position[2][lane] = (float)local.z;
    }
    hw_find_nearest_triangles(&f->bvh, f->flat, &packet, nearest);
    for (int lane = 0; lane < PACKET_SIZE; lane++) {
        store_node(f, indices[lane], nodes[lane], (uint32_t)(*nearest)[lane]);
    }
}

// A slab is two nodes thick in X.
static void measure_slab(hw_task *task, hw_arena *out, size_t slab, void *user) {
    (void)out;
    const field *f = user;
    hw_i32x8 nearest = {0};
    for (size_t y = 0; y < f->grid.size[1]; y += 2) {
        hw_progress(task, "sdf", 2 * (double)slab / (double)f->grid.size[0]);
        for (size_t z = 0; z < f->grid.size[2]; z += 2) {
            measure_packet(f, (size_t[]){2 * slab, y, z}, &nearest);
        }
    }
}

static void measure(hw_task *task, field *f, hw_mesh mesh) {
    if (mesh.triangle_count == 0) {
        return;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    f->bvh = hw_bvh_build(scratch, &mesh);
    f->flat = hw_flatten_triangles(scratch, &f->bvh);
    hw_parallel_for(task, NULL, (f->grid.size[0] + 1) / 2, measure_slab, f);
    hw_scratch_end(scratch);
}

static hw_grid plan_grid(hw_task *task, hw_box bounds, const hw_sdf_options *options) {
    if (options->sdf_min_res > options->sdf_max_res) {
        hw_fail(task, HW_ERROR_ARGUMENT, "sdf_min_res (%lld) is above sdf_max_res (%lld)",
                (long long)options->sdf_min_res, (long long)options->sdf_max_res);
    }
    hw_vec3 spans = hw_box_size(hw_box_expand(bounds, MARGIN / 2 * hw_longest_side(bounds)));
    hw_grid grid = {0};
    for (int axis = 0; axis < 3; axis++) {
        double span = hw_component(spans, axis);
        double fewest = (double)options->sdf_min_res - 1;
        double most = (double)options->sdf_max_res - 1;
        double cell = hw_clamp(options->sdf_cell_size, span / most, span / fewest);
        double cells = hw_clamp(ceil(span / cell - 1e-9), fewest, most);
        grid.size[axis] = (size_t)cells + 1;
        grid.cell_size = hw_add_scaled(grid.cell_size, hw_unit_axis(axis), cell);
        grid.origin = hw_add_scaled(grid.origin, hw_unit_axis(axis), -cell * cells / 2);
    }
    grid.origin = hw_add(grid.origin, hw_box_centre(bounds));

    double nodes = (double)grid.size[0] * (double)grid.size[1] * (double)grid.size[2];
    int64_t limit = hw_task_config(task)->limits.max_grid_cells;
    if (nodes > (double)limit) {
        hw_fail(task, HW_ERROR_LIMIT,
                "a distance grid of %zu x %zu x %zu nodes needs %.2f GB, and max_grid_cells is "
                "%lld; raise sdf_cell_size, or lower sdf_max_res and sdf_min_res",
                grid.size[0], grid.size[1], grid.size[2], nodes * BYTES_PER_NODE / 1e9,
                (long long)limit);
    }
    return grid;
}

hw_sdf hw_compute_sdf(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                      const hw_options *options) {
    field f = {plan_grid(task, hw_mesh_bounds(mesh), &options->sdf)};
    size_t count = hw_grid_count(&f.grid);
    f.distance = HW_ALLOC(out, float, count);
    f.gradient = HW_ALLOC_ZERO(out, float, 3 * count);
    for (size_t i = 0; i < count; i++) {
        f.distance[i] = INFINITY;
    }

    hw_arena *scratch = hw_scratch_begin(task);
    hw_solid solid = hw_make_solid(scratch, mesh);
    f.inside = hw_grid_inside(scratch, &f.grid, &solid);
    measure(task, &f, hw_solid_boundary(&solid));
    f.inside = NULL;
    f.half_thickness = hw_shell_thickness(&solid, options->repair.shell_thickness) / 2;
    measure(task, &f, hw_solid_sheets(&solid));
    hw_scratch_end(scratch);
    return (hw_sdf){{f.grid.size[0], f.grid.size[1], f.grid.size[2]},
                    f.grid.origin,
                    f.grid.cell_size,
                    f.distance,
                    f.gradient};
}
