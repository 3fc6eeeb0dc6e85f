// Regular particles are the nodes of a grid that lie inside. Relaxed ones start at a random place
// in each cell, then push each other and the surface away. A sheet gets one layer of particles.
#include "process/particles.h"

#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "geometry/bvh.h"
#include "process/grid.h"

enum {
    RELAX_STEPS = 16,
    BATCH_SIZE = 1 << 18,
    RELAX_BLOCK = 2048,
    BYTES_PER_PARTICLE = 100,
};

// In particle sizes: how far particles feel each other, and the longest step that one takes.
static const double REACH = 1.45;
static const double MAX_STEP = 0.3;
// The share of an overlap that one step undoes. Much more overshoots.
static const double STIFFNESS = 0.42;
// The push of the surface, which stands in for the neighbours that a particle has not got there.
static const double WALL_STIFFNESS = 0.7;
static const double WALL_REACH = 0.65;

typedef HW_ARRAY(hw_vec3) point_list;

typedef struct region {
    hw_solid solid;
    hw_bvh sheets;
    double sheet_reach; // Points this near to a sheet belong to it.
    double particle_size;
} region;

static bool near_sheet(const region *r, hw_vec3 point, uint32_t *hint) {
    return r->solid.sheet_count > 0 && hw_bvh_within(&r->sheets, point, r->sheet_reach, hint);
}

// Genesis's grid: a whole number of cells across the bounding box, with a node in the middle of
// each.
static hw_grid plan_grid(hw_task *task, const region *r) {
    hw_vec3 spans = hw_box_size(r->solid.bounds);
    double counts[3];
    double cells[3];
    for (int axis = 0; axis < 3; axis++) {
        counts[axis] = hw_max(1, round(hw_component(spans, axis) / r->particle_size));
        cells[axis] =
            counts[axis] > 1 ? hw_component(spans, axis) / counts[axis] : r->particle_size;
    }
    int64_t limit = hw_task_config(task)->limits.max_grid_cells;
    if (counts[0] * counts[1] * counts[2] > (double)limit) {
        hw_fail(task, HW_ERROR_LIMIT,
                "particles of size %g need a grid of %.3g cells, and max_grid_cells is %lld; raise "
                "particle_size",
                r->particle_size, counts[0] * counts[1] * counts[2], (long long)limit);
    }
    hw_vec3 cell_size = {cells[0], cells[1], cells[2]};
    hw_vec3 width = hw_mul(cell_size, hw_v3(counts[0] - 1, counts[1] - 1, counts[2] - 1));
    return (hw_grid){hw_add_scaled(hw_box_centre(r->solid.bounds), width, -0.5),
                     cell_size,
                     {(size_t)counts[0], (size_t)counts[1], (size_t)counts[2]}};
}

static hw_vec3 node_at(const hw_grid *grid, size_t index) {
    size_t row = index / grid->size[2];
    return hw_grid_node(grid, row / grid->size[1], row % grid->size[1], index % grid->size[2]);
}

static point_list sample_regular(hw_arena *out, const region *r, const hw_grid *grid) {
    const uint8_t *inside = hw_grid_inside(out, grid, &r->solid);
    point_list points = {0};
    uint32_t hint = HW_NO_TRIANGLE;
    size_t count = hw_grid_count(grid);
    for (size_t i = 0; i < count; i++) {
        if (i % BATCH_SIZE == 0) {
            hw_progress(hw_arena_task(out), "sample", (double)i / (double)count);
        }
        if (inside[i] || (r->solid.sheet_count > 0 && near_sheet(r, node_at(grid, i), &hint))) {
            HW_PUSH(out, &points, node_at(grid, i));
        }
    }
    return points;
}

// Throws one point for each cell: anywhere in the grid or, if `stratified`, in that cell.
static point_list sample_random(hw_arena *out, const region *r, const hw_grid *grid,
                                bool stratified, hw_random *random) {
    hw_task *task = hw_arena_task(out);
    hw_vec3 cells = {(double)grid->size[0], (double)grid->size[1], (double)grid->size[2]};
    hw_vec3 spread = stratified ? grid->cell_size : hw_mul(grid->cell_size, cells);
    point_list points = {0};
    uint32_t hint = HW_NO_TRIANGLE;
    size_t total = hw_grid_count(grid);
    for (size_t first = 0; first < total; first += BATCH_SIZE) {
        hw_progress(task, "sample", (double)first / (double)total);
        hw_arena *scratch = hw_scratch_begin(task);
        size_t count = hw_min_size(BATCH_SIZE, total - first);
        hw_vec3 *thrown = HW_ALLOC(scratch, hw_vec3, count);
        for (size_t i = 0; i < count; i++) {
            hw_vec3 offset;
            offset.x = hw_random_real(random) - 0.5;
            offset.y = hw_random_real(random) - 0.5;
            offset.z = hw_random_real(random) - 0.5;
            hw_vec3 middle = stratified ? node_at(grid, first + i) : hw_box_centre(r->solid.bounds);
            thrown[i] = hw_add(middle, hw_mul(offset, spread));
        }
        const uint8_t *inside = hw_solid_inside_points(scratch, &r->solid, thrown, count);
        for (size_t i = 0; i < count; i++) {
            if (inside[i] || near_sheet(r, thrown[i], &hint)) {
                HW_PUSH(out, &points, thrown[i]);
            }
        }
        hw_scratch_end(scratch);
    }
    return points;
}

typedef struct relaxation {
    const region *region;
    hw_bvh walls;
    hw_grid cells;    // As wide as the reach, with an empty layer all round.
    uint32_t *starts; // Of each cell, in `sorted`.
    hw_vec3 *sorted, *moved;
} relaxation;

static size_t cell_of(const hw_grid *cells, hw_vec3 point) {
    hw_vec3 at = hw_scale(hw_sub(point, cells->origin), 1 / cells->cell_size.x);
    return hw_grid_index(cells, (size_t)hw_clamp(at.x, 1, (double)cells->size[0] - 2),
                         (size_t)hw_clamp(at.y, 1, (double)cells->size[1] - 2),
                         (size_t)hw_clamp(at.z, 1, (double)cells->size[2] - 2));
}

static void sort_into_cells(relaxation *x, size_t count) {
    size_t cell_count = hw_grid_count(&x->cells);
    memset(x->starts, 0, (cell_count + 1) * sizeof *x->starts);
    for (size_t i = 0; i < count; i++) {
        x->starts[cell_of(&x->cells, x->moved[i])]++;
    }
    for (size_t cell = 0; cell < cell_count; cell++) {
        x->starts[cell + 1] += x->starts[cell];
    }
    for (size_t i = count; i-- > 0;) {
        x->sorted[--x->starts[cell_of(&x->cells, x->moved[i])]] = x->moved[i];
    }
}

// In particle sizes.
static hw_vec3 push_of_neighbours(const relaxation *x, hw_vec3 point) {
    double per_size = 1 / x->region->particle_size;
    size_t corner = cell_of(&x->cells, point) - hw_grid_index(&x->cells, 1, 1, 1);
    hw_vec3 push = {0, 0, 0};
    for (size_t row = 0; row < 9; row++) {
        const uint32_t *starts = x->starts + corner + hw_grid_index(&x->cells, row / 3, row % 3, 0);
        for (uint32_t other = starts[0]; other < starts[3]; other++) {
            hw_vec3 away = hw_scale(hw_sub(point, x->sorted[other]), per_size);
            double squared = hw_length_squared(away);
            if (squared < REACH * REACH && squared > 0) {
                double distance = sqrt(squared);
                double overlap = 1 - distance * (1 / REACH);
                push = hw_add_scaled(push, away, STIFFNESS * REACH * overlap * overlap / distance);
            }
        }
    }
    return push;
}

// No step is as long as the way to the nearest wall unless it leads away, so particles stay inside.
static hw_vec3 relax_particle(const relaxation *x, hw_vec3 point) {
    const region *r = x->region;
    hw_vec3 step = push_of_neighbours(x, point);
    hw_nearest wall =
        hw_bvh_nearest(&x->walls, point, WALL_REACH * r->particle_size, HW_NO_TRIANGLE);
    double clearance = wall.distance / r->particle_size;
    if (wall.triangle != HW_NO_TRIANGLE) {
        step = hw_add_scaled(step, hw_normalize(hw_sub(point, wall.point)),
                             WALL_STIFFNESS * (WALL_REACH - clearance));
    }
    double length = hw_min(hw_length(step), MAX_STEP);
    hw_ray way = {point, hw_scale(hw_normalize(step), r->particle_size), 0, 2 * length};
    if (2 * length > clearance) {
        length = hw_bvh_cast(&x->walls, way).t / 2;
    }
    hw_vec3 moved = hw_add_scaled(point, way.direction, length);
    uint32_t sheet = HW_NO_TRIANGLE;
    if (near_sheet(r, point, &sheet)) {
        return hw_bvh_nearest(&r->sheets, moved, INFINITY, sheet).point;
    }
    return moved;
}

static void relax_range(size_t begin, size_t end, void *user) {
    const relaxation *x = user;
    for (size_t i = begin; i < end; i++) {
        x->moved[i] = relax_particle(x, x->sorted[i]);
    }
}

static void relax(hw_task *task, const region *r, point_list points) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh boundary = hw_solid_boundary(&r->solid);
    double width = REACH * r->particle_size;
    hw_box box = hw_box_expand(r->solid.bounds, width);
    hw_vec3 counts = hw_scale(hw_box_size(box), 1 / width);
    relaxation x = {r,
                    hw_bvh_build(scratch, &boundary),
                    {box.low,
                     {width, width, width},
                     {(size_t)counts.x + 2, (size_t)counts.y + 2, (size_t)counts.z + 2}},
                    .sorted = HW_ALLOC(scratch, hw_vec3, points.count),
                    .moved = points.items};
    x.starts = HW_ALLOC(scratch, uint32_t, hw_grid_count(&x.cells) + 1);
    for (int step = 0; step < RELAX_STEPS; step++) {
        hw_progress(task, "relax", (double)step / RELAX_STEPS);
        sort_into_cells(&x, points.count);
        hw_parallel_ranges(task, points.count, RELAX_BLOCK, relax_range, &x);
    }
    hw_scratch_end(scratch);
}

static void check_count(hw_task *task, double count, const hw_particle_options *options) {
    if (count > (double)options->max_particles) {
        hw_fail(task, HW_ERROR_LIMIT,
                "about %.3g particles of size %g need %.2f GB, and max_particles is %lld; raise "
                "particle_size or max_particles",
                count, options->particle_size, count * BYTES_PER_PARTICLE / 1e9,
                (long long)options->max_particles);
    }
}

hw_particles hw_compute_particles(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                  const hw_options *options) {
    hw_arena *scratch = hw_scratch_begin(task);
    double size = options->particle.particle_size;
    region r = {hw_make_solid(scratch, mesh), .particle_size = size};
    hw_mesh sheets = hw_solid_sheets(&r.solid);
    r.sheets = hw_bvh_build(scratch, &sheets);
    double thickness = hw_shell_thickness(&r.solid, options->repair.shell_thickness);
    r.sheet_reach = hw_max(thickness, size) / 2;
    double volume = hw_solid_moments(task, &r.solid, thickness).volume;
    double filled = volume + hw_mesh_area(&sheets) * (2 * r.sheet_reach - thickness);
    check_count(task, filled / (size * size * size), &options->particle);

    hw_grid grid = plan_grid(task, &r);
    hw_sampler sampler = options->particle.sampler;
    hw_random random = {(uint64_t)options->decompose.seed};
    point_list points =
        sampler == HW_SAMPLER_REGULAR
            ? sample_regular(scratch, &r, &grid)
            : sample_random(scratch, &r, &grid, sampler == HW_SAMPLER_RELAXED, &random);
    check_count(task, (double)points.count, &options->particle);
    if (points.count == 0) {
        hw_fail(task, HW_ERROR_INPUT,
                "no particle of size %g fits in a mesh of volume %.3g; lower particle_size", size,
                volume);
    }
    if (sampler == HW_SAMPLER_RELAXED) {
        relax(task, &r, points);
    }
    hw_particles particles = {HW_COPY(out, hw_vec3, points.items, points.count), points.count,
                              volume / (double)points.count, size};
    hw_scratch_end(scratch);
    return particles;
}
