// The inside tests, and the integrals over the inside.
#include <stdlib.h>

#include "geometry/solid.h"
#include "geometry/solid_rays.h"
#include "geometry/topology.h"

// Rays along the longest side, when overlaps are measured.
enum { OVERLAP_RAYS = 192 };
// Triangles between checks for cancellation.
enum { CANCEL_INTERVAL = 4096 };

// The mesh in units of `cell_size` from `origin`.
static hw_mesh in_cells(hw_arena *out, hw_mesh mesh, hw_vec3 origin, double cell_size) {
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, mesh.vertex_count);
    for (size_t v = 0; v < mesh.vertex_count; v++) {
        vertices[v] = hw_scale(hw_sub(mesh.vertices[v], origin), 1 / cell_size);
    }
    mesh.vertices = vertices;
    return mesh;
}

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
    hw_mesh mesh = in_cells(scratch, hw_solid_boundary(solid), lattice->origin, lattice->cell_size);
    hw_cast_rays(&mesh, size[1], size[2], record_step, &(step_grid){nodes, size});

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
                    windings[columns->order[i]] += slice.step;
                }
            }
        }
    }
}

int32_t *hw_winding_numbers(hw_arena *out, const hw_mesh *closed, const hw_vec3 *points,
                            size_t count) {
    hw_task *task = hw_arena_task(out);
    int32_t *windings = HW_ALLOC_ZERO(out, int32_t, count);
    hw_arena *scratch = hw_scratch_begin(task);
    point_columns columns = sort_into_columns(scratch, points, count);
    for (size_t t = 0; count > 0 && t < closed->triangle_count; t++) {
        if (t % CANCEL_INTERVAL == 0) {
            hw_check_cancel(task);
        }
        hw_vec3 p[3] = {hw_corner(closed, t, 0), hw_corner(closed, t, 1), hw_corner(closed, t, 2)};
        wind_triangle(&columns, p, points, windings);
    }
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
    hw_mat3 second;
} integrals;

static void add_outer_product(hw_mat3 *sum, hw_vec3 p, double weight) {
    double c[3] = {p.x, p.y, p.z};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            sum->m[i][j] += weight * (c[i] * c[j]);
        }
    }
}

// Adds a segment, triangle or tetrahedron that stands for the given volume.
static void add_simplex(integrals *sum, const hw_vec3 *corners, int count, double volume) {
    double weight = volume / (count * (count + 1));
    hw_vec3 total = {0};
    for (int k = 0; k < count; k++) {
        total = hw_add(total, corners[k]);
        add_outer_product(&sum->second, corners[k], weight);
    }
    add_outer_product(&sum->second, total, weight);
    sum->first = hw_add_scaled(sum->first, total, volume / count);
    sum->volume += volume;
}

typedef struct crossing {
    double x;
    int step;
    uint32_t deeper; // The next on its ray.
} crossing;

typedef struct crossing_lists {
    hw_arena *arena;
    uint32_t *nearest; // For each ray.
    HW_ARRAY(crossing) all;
} crossing_lists;

static inline void insert_crossing(void *user, size_t y, size_t z, double x, int step) {
    crossing_lists *lists = user;
    HW_RESERVE(lists->arena, &lists->all, lists->all.count + 1);
    uint32_t *link = &lists->nearest[y * OVERLAP_RAYS + z];
    while (*link != HW_NO_INDEX && lists->all.items[*link].x < x) {
        link = &lists->all.items[*link].deeper;
    }
    lists->all.items[lists->all.count] = (crossing){x, step, *link};
    *link = (uint32_t)lists->all.count++;
}

// The sum over triangles counts each point as often as its winding number. This takes off the
// excess, which it measures along rays. They are oblique, so that flat faces do not alias.
static void remove_overlaps(hw_task *task, const hw_mesh *centred, integrals *sum) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_quat turn = hw_quat_normalize((hw_quat){0.83, 0.31, 0.41, 0.21});
    hw_mesh mesh = hw_mesh_transform(scratch, centred, (hw_affine){hw_mat3_from_quat(turn)});
    hw_box box = hw_point_bounds(mesh.vertices, mesh.vertex_count);
    double cell = hw_longest_side(box) / OVERLAP_RAYS;
    mesh = in_cells(scratch, mesh, box.low, cell);
    size_t ray_count = (size_t)OVERLAP_RAYS * OVERLAP_RAYS;
    crossing_lists lists = {scratch, hw_alloc_indices(scratch, ray_count)};
    hw_cast_rays(&mesh, OVERLAP_RAYS, OVERLAP_RAYS, insert_crossing, &lists);
    for (size_t ray = 0; ray < ray_count; ray++) {
        size_t y = ray / OVERLAP_RAYS, z = ray % OVERLAP_RAYS;
        int winding = 0;
        double start = 0;
        for (uint32_t i = lists.nearest[ray]; i != HW_NO_INDEX; i = lists.all.items[i].deeper) {
            double end = lists.all.items[i].x;
            int excess = winding - (winding != 0);
            if (excess != 0) {
                hw_vec3 ends[2] = {{start, (double)y, (double)z}, {end, (double)y, (double)z}};
                for (int k = 0; k < 2; k++) {
                    ends[k] =
                        hw_rotate(hw_quat_inverse(turn), hw_add_scaled(box.low, ends[k], cell));
                }
                add_simplex(sum, ends, 2, -excess * (end - start) * cell * cell * cell);
            }
            winding += lists.all.items[i].step;
            start = end;
        }
    }
    hw_scratch_end(scratch);
}

hw_moments hw_solid_moments(hw_task *task, const hw_solid *solid, double shell_thickness) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_vec3 centre = hw_box_centre(solid->bounds);
    hw_mesh mesh = in_cells(scratch, solid->mesh, centre, 1);
    size_t boundary_count = solid->cap_count + solid->wall_count;
    integrals sum = {0};
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        hw_vec3 p[4] = {hw_corner(&mesh, t, 0), hw_corner(&mesh, t, 1), hw_corner(&mesh, t, 2)};
        hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
        if (t < boundary_count) {
            add_simplex(&sum, p, 4, hw_dot(normal, p[0]) / 6);
        } else {
            double volume = hw_length(normal) / 2 * shell_thickness;
            add_simplex(&sum, p, 3, volume);
            add_outer_product(&sum.second, hw_normalize(normal),
                              volume * shell_thickness * shell_thickness / 12);
        }
    }
    if (solid->part_count > 1 || solid->cap_count > 0) {
        mesh.triangle_count = boundary_count;
        remove_overlaps(task, &mesh, &sum);
    }
    hw_scratch_end(scratch);
    hw_vec3 offset = hw_scale(sum.first, sum.volume > 0 ? 1 / sum.volume : 0);
    add_outer_product(&sum.second, offset, -sum.volume);
    return (hw_moments){sum.volume, hw_add(centre, offset), sum.second};
}
