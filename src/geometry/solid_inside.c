// The inside tests, and the integrals over the inside.
#include <stdlib.h>

#include "base/blocks.h"
#include "geometry/solid.h"
#include "geometry/solid_rays.h"
#include "geometry/topology.h"

// Rays along the longest side, when overlaps are measured.
enum { OVERLAP_RAYS = 192 };
// Triangles in a block, each of which may meet many points.
enum { WINDING_BLOCK = 4096 };

typedef struct step_grid {
    uint8_t *steps;
    const size_t *size;
} step_grid;

static inline void record_step(void *user, size_t y, size_t z, double x, int step) {
    step_grid *grid = user;
    size_t node = hw_node_from(x, grid->size[0]);
    if (node < grid->size[0]) {
        grid->steps[(node * grid->size[1] + y) * grid->size[2] + z] += (uint8_t)step;
    }
}

uint8_t *hw_solid_inside_lattice(hw_arena *out, const hw_solid *solid, const hw_lattice *lattice) {
    hw_task *task = hw_arena_task(out);
    const size_t *size = lattice->size;
    HW_CHECK_LIMIT(task, max_grid_cells, (double)size[0] * (double)size[1] * (double)size[2],
                   "grid nodes");
    size_t layer_size = size[1] * size[2];
    uint8_t *nodes = hw_alloc_zero(out, size[0], layer_size);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh mesh = hw_solid_boundary(solid);
    hw_ray_grid rays = {lattice->origin, 1 / lattice->cell_size, size[1], size[2]};
    hw_cast_rays(&mesh, rays, record_step, &(step_grid){nodes, size});

    // Bytes count windings modulo 256, which is far more parts than overlap at one point.
    uint8_t *restrict windings = HW_ALLOC_ZERO(scratch, uint8_t, layer_size);
    for (size_t x = 0; x < size[0]; x++) {
        uint8_t *restrict layer = nodes + x * layer_size;
        for (size_t i = 0; i < layer_size; i++) {
            windings[i] += layer[i];
            layer[i] = windings[i] != 0;
        }
    }
    hw_scratch_end(scratch);
    return nodes;
}

// Points sorted into a square grid of columns along X.
typedef struct point_columns {
    hw_box bounds;
    size_t side;
    double y_scale, z_scale;
    size_t *start; // Of each column, in `order`.
    size_t *order;
} point_columns;

static size_t column_row(const point_columns *columns, double y) {
    return hw_node_from((y - columns->bounds.low.y) * columns->y_scale - 1, columns->side - 1);
}

static size_t column_in_row(const point_columns *columns, size_t row, double z) {
    return row * columns->side +
           hw_node_from((z - columns->bounds.low.z) * columns->z_scale - 1, columns->side - 1);
}

static point_columns sort_into_columns(hw_arena *out, const hw_vec3 *points, size_t count) {
    point_columns columns = {hw_point_bounds(points, count), (size_t)sqrt((double)count) + 1};
    hw_vec3 size = hw_box_size(columns.bounds);
    columns.y_scale = size.y > 0 ? (double)columns.side / size.y : 0;
    columns.z_scale = size.z > 0 ? (double)columns.side / size.z : 0;
    size_t column_count = columns.side * columns.side;
    columns.start = HW_ALLOC_ZERO(out, size_t, column_count + 1);
    columns.order = HW_ALLOC(out, size_t, count);
    for (size_t i = 0; i < count; i++) {
        columns.start[column_in_row(&columns, column_row(&columns, points[i].y), points[i].z)]++;
    }
    for (size_t c = 0; c < column_count; c++) {
        columns.start[c + 1] += columns.start[c];
    }
    for (size_t i = 0; i < count; i++) {
        size_t c = column_in_row(&columns, column_row(&columns, points[i].y), points[i].z);
        columns.order[--columns.start[c]] = i;
    }
    return columns;
}

// The box of the part of a triangle between two values of Y.
static hw_box clip_to_band(const hw_vec3 corners[3], double y_low, double y_high) {
    hw_box box = hw_empty_box();
    for (int k = 0; k < 3; k++) {
        hw_vec3 a = corners[k], b = corners[(k + 1) % 3];
        hw_vec3 low = a.y < b.y ? a : b, high = a.y < b.y ? b : a;
        if (high.y >= y_low && low.y <= y_high) {
            box = hw_box_include(box, low.y < y_low ? hw_cut_edge(low, high, y_low) : low);
            box = hw_box_include(box, high.y > y_high ? hw_cut_edge(low, high, y_high) : high);
        }
    }
    return box;
}

static void wind_triangle(const point_columns *columns, const hw_vec3 corners[3],
                          const hw_vec3 *points, int32_t *windings) {
    hw_box box = {hw_vec3_min(corners[0], hw_vec3_min(corners[1], corners[2])),
                  hw_vec3_max(corners[0], hw_vec3_max(corners[1], corners[2]))};
    // Slices may round to just outside the triangle's box.
    double slack = 0x1p-48 * (fabs(box.low.z) + fabs(box.high.z));
    size_t first_row = column_row(columns, box.low.y), last_row = column_row(columns, box.high.y);
    for (size_t row = first_row; row <= last_row; row++) {
        hw_box reach = box;
        if (last_row > first_row + 3) {
            double middle = columns->bounds.low.y + ((double)row + 0.5) / columns->y_scale;
            reach =
                clip_to_band(corners, middle - 1 / columns->y_scale, middle + 1 / columns->y_scale);
        }
        size_t end = columns->start[column_in_row(columns, row, reach.high.z + slack) + 1];
        for (size_t i = columns->start[column_in_row(columns, row, reach.low.z - slack)]; i < end;
             i++) {
            hw_vec3 p = points[columns->order[i]];
            if (p.y >= box.low.y && p.y < box.high.y) {
                hw_slice slice = hw_slice_triangle(corners, p.y);
                if (p.z >= slice.start.z && p.z < slice.end.z &&
                    hw_slice_depth(&slice, p.z) <= p.x) {
                    __atomic_fetch_add(&windings[columns->order[i]], slice.step, __ATOMIC_RELAXED);
                }
            }
        }
    }
}

typedef struct winding {
    const hw_mesh *closed;
    const hw_vec3 *points;
    point_columns columns;
    int32_t *numbers;
} winding;

static void wind_block(size_t begin, size_t end, void *user) {
    const winding *job = user;
    const hw_mesh *closed = job->closed;
    for (size_t t = begin; t < end; t++) {
        hw_vec3 p[3] = {hw_corner(closed, t, 0), hw_corner(closed, t, 1), hw_corner(closed, t, 2)};
        wind_triangle(&job->columns, p, job->points, job->numbers);
    }
}

int32_t *hw_winding_numbers(hw_arena *out, const hw_mesh *closed, const hw_vec3 *points,
                            size_t count) {
    hw_task *task = hw_arena_task(out);
    int32_t *windings = HW_ALLOC_ZERO(out, int32_t, count);
    hw_arena *scratch = hw_scratch_begin(task);
    winding job = {closed, points, sort_into_columns(scratch, points, count), windings};
    hw_parallel_ranges(task, count > 0 ? closed->triangle_count : 0, WINDING_BLOCK, wind_block,
                       &job);
    hw_scratch_end(scratch);
    return windings;
}

uint8_t *hw_solid_inside_points(hw_arena *out, const hw_solid *solid, const hw_vec3 *points,
                                size_t count) {
    uint8_t *inside = HW_ALLOC(out, uint8_t, count);
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_mesh boundary = hw_solid_boundary(solid);
    const int32_t *windings = hw_winding_numbers(scratch, &boundary, points, count);
    for (size_t i = 0; i < count; i++) {
        inside[i] = windings[i] != 0;
    }
    hw_scratch_end(scratch);
    return inside;
}

// Integrals of 1, p and p p^T.
typedef struct integrals {
    double volume;
    hw_vec3 first;
    hw_vec3 squares, products; // xx, yy, zz and xy, yz, zx.
} integrals;

HW_INLINE void add_outer_product(integrals *sum, hw_vec3 p, double weight) {
    hw_vec3 weighted = hw_scale(p, weight);
    sum->squares = hw_add(sum->squares, hw_mul(weighted, p));
    sum->products = hw_add(sum->products, hw_mul(weighted, hw_v3(p.y, p.z, p.x)));
}

// Adds a simplex of `rank` corners that stands for the given volume. Those after the first `count`
// are at the origin.
HW_INLINE void add_simplex(integrals *sum, const hw_vec3 *corners, int count, int rank,
                           double volume) {
    double weight = volume * (1.0 / (rank * (rank + 1)));
    hw_vec3 total = {0};
#pragma GCC unroll 3
    for (int k = 0; k < count; k++) {
        total = hw_add(total, corners[k]);
        add_outer_product(sum, corners[k], weight);
    }
    add_outer_product(sum, total, weight);
    sum->first = hw_add_scaled(sum->first, total, volume * (1.0 / rank));
    sum->volume += volume;
}

typedef struct crossing {
    double x;
    int step;
    uint32_t ray;
    struct crossing *deeper; // The next on its ray.
} crossing;

typedef struct crossing_list {
    hw_arena *arena;
    HW_ARRAY(crossing) all;
} crossing_list;

typedef struct casting {
    hw_mesh mesh;
    hw_ray_grid rays;
    crossing_list *of_block;
} casting;

static inline void list_crossing(void *user, size_t y, size_t z, double x, int step) {
    crossing_list *list = user;
    HW_PUSH(list->arena, &list->all, (crossing){x, step, (uint32_t)(y * OVERLAP_RAYS + z)});
}

static void cast_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    (void)task;
    const casting *job = user;
    size_t begin = block * HW_BLOCK;
    hw_mesh range =
        hw_mesh_range(&job->mesh, begin, hw_min_size(HW_BLOCK, job->mesh.triangle_count - begin));
    crossing_list list = {out};
    hw_cast_rays(&range, job->rays, list_crossing, &list);
    job->of_block[block] = list;
}

// The nearest crossing on each ray.
static crossing **find_crossings(hw_arena *out, const hw_mesh *mesh, hw_ray_grid rays) {
    size_t blocks = hw_block_count(mesh->triangle_count);
    casting job = {*mesh, rays, HW_ALLOC(out, crossing_list, blocks)};
    hw_parallel_for(hw_arena_task(out), out, blocks, cast_block, &job);
    crossing **nearest = HW_ALLOC_ZERO(out, crossing *, rays.y_count * rays.z_count);
    for (const crossing_list *list = job.of_block; list < job.of_block + blocks; list++) {
        for (size_t i = 0; i < list->all.count; i++) {
            crossing *added = &list->all.items[i], **link = &nearest[added->ray];
            while (*link && (*link)->x < added->x) {
                link = &(*link)->deeper;
            }
            added->deeper = *link;
            *link = added;
        }
    }
    return nearest;
}

// The sum over triangles counts each point as often as its winding number. This takes off the
// excess, which it measures along rays. They are oblique, so that flat faces do not alias.
static void remove_overlaps(hw_task *task, const hw_mesh *boundary, hw_vec3 centre,
                            integrals *sum) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_quat turn = hw_quat_normalize((hw_quat){0.83, 0.31, 0.41, 0.21});
    hw_affine to_rays = {hw_mat3_from_quat(turn), hw_rotate(turn, hw_scale(centre, -1))};
    hw_mesh mesh = hw_mesh_moved(scratch, boundary, to_rays);
    hw_box box = hw_parallel_point_bounds(task, mesh.vertices, mesh.vertex_count);
    double cell = hw_longest_side(box) / OVERLAP_RAYS;
    crossing **nearest = find_crossings(
        scratch, &mesh, (hw_ray_grid){box.low, 1 / cell, OVERLAP_RAYS, OVERLAP_RAYS});
    for (size_t ray = 0; ray < (size_t)OVERLAP_RAYS * OVERLAP_RAYS; ray++) {
        size_t y = ray / OVERLAP_RAYS, z = ray % OVERLAP_RAYS;
        int depth = 0;
        double start = 0;
        for (const crossing *next = nearest[ray]; next; next = next->deeper) {
            int excess = depth - (depth != 0);
            if (excess != 0) {
                hw_vec3 ends[2] = {{start, (double)y, (double)z}, {next->x, (double)y, (double)z}};
                for (int k = 0; k < 2; k++) {
                    ends[k] =
                        hw_rotate(hw_quat_inverse(turn), hw_add_scaled(box.low, ends[k], cell));
                }
                add_simplex(sum, ends, 2, 2, -excess * (next->x - start) * cell * cell * cell);
            }
            depth += next->step;
            start = next->x;
        }
    }
    hw_scratch_end(scratch);
}

typedef struct integration {
    const hw_solid *solid;
    hw_vec3 centre;
    double shell_thickness;
    integrals *of_block;
} integration;

static void integrate_block(size_t begin, size_t end, void *user) {
    const integration *job = user;
    const hw_mesh *mesh = &job->solid->mesh;
    size_t boundary_count = job->solid->cap_count + job->solid->wall_count;
    double thickness = job->shell_thickness;
    integrals sum = {0};
    for (size_t t = begin; t < end; t++) {
        hw_vec3 p[3] = {hw_sub(hw_corner(mesh, t, 0), job->centre),
                        hw_sub(hw_corner(mesh, t, 1), job->centre),
                        hw_sub(hw_corner(mesh, t, 2), job->centre)};
        hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
        if (t < boundary_count) {
            add_simplex(&sum, p, 3, 4, hw_dot(normal, p[0]) * (1.0 / 6));
        } else {
            double volume = hw_length(normal) / 2 * thickness;
            add_simplex(&sum, p, 3, 3, volume);
            add_outer_product(&sum, hw_normalize(normal), volume * thickness * thickness / 12);
        }
    }
    job->of_block[begin / HW_BLOCK] = sum;
}

hw_moments hw_solid_moments(hw_task *task, const hw_solid *solid, double shell_thickness) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_vec3 centre = hw_box_centre(solid->bounds);
    size_t blocks = hw_block_count(solid->mesh.triangle_count);
    integration job = {solid, centre, shell_thickness, HW_ALLOC(scratch, integrals, blocks)};
    hw_for_blocks(task, solid->mesh.triangle_count, integrate_block, &job);
    integrals sum = {0};
    for (const integrals *share = job.of_block; share < job.of_block + blocks; share++) {
        sum =
            (integrals){sum.volume + share->volume, hw_add(sum.first, share->first),
                        hw_add(sum.squares, share->squares), hw_add(sum.products, share->products)};
    }
    hw_scratch_end(scratch);
    if (solid->part_count > 1 || solid->cap_count > 0) {
        hw_mesh boundary = hw_solid_boundary(solid);
        remove_overlaps(task, &boundary, centre, &sum);
    }
    hw_vec3 offset = hw_scale(sum.first, sum.volume > 0 ? 1 / sum.volume : 0);
    add_outer_product(&sum, offset, -sum.volume);
    hw_vec3 s = sum.squares, p = sum.products;
    return (hw_moments){
        sum.volume, hw_add(centre, offset), {{{s.x, p.x, p.z}, {p.x, s.y, p.y}, {p.z, p.y, s.z}}}};
}
