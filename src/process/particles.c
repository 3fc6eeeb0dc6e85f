// Regular particles are the nodes of a grid that lie inside. Relaxed ones start at a random place
// in each cell, then push each other and the surface away. A sheet gets one layer of particles.
#include "process/particles.h"

#include <string.h>

#include "base/blocks.h"
#include "base/random.h"
#include "geometry/bvh.h"
#include "process/grid.h"

enum {
    RELAX_STEPS = 16,
    BATCH_SIZE = 1 << 18,
    RELAX_BLOCK = 2048,
    BYTES_PER_PARTICLE = 160,
    LANES = 8,
    CHART_CELLS = 3, // Of the grid, along a side of one of the chart's.
};

// In particle sizes: how far particles feel each other, and the longest step that one takes.
static const double REACH = 1.45;
static const double MAX_STEP = 0.3;
// The share of an overlap that one step undoes. Much more overshoots.
static const double STIFFNESS = 0.42;
// The push of the surface, which stands in for the neighbours that a particle has not got there.
static const double WALL_STIFFNESS = 0.7;
static const double WALL_REACH = 0.65;
// Further from the surface than this, a particle seldom comes within its reach.
static const float WIDE_REACH = 1.5F;

// Of a cell's diagonal: just past its corners.
static const double CHART_REACH = 0.501;

typedef HW_ARRAY(hw_vec3) point_list;

typedef struct region {
    hw_solid solid;
    hw_bvh walls, sheets; // Regular particles need no tree of the walls.
    double sheet_reach;   // Points this near to a sheet belong to it.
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

enum { OUTSIDE, INSIDE, CROSSED };

// Coarse cells over the grid. Only points in those that a wall crosses need a test of their own.
typedef struct chart {
    const hw_bvh *walls;
    hw_grid grid;
    uint8_t *states;
} chart;

static void mark_crossed(size_t begin, size_t end, void *user) {
    const chart *c = user;
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = begin; i < end; i++) {
        if (hw_bvh_within(c->walls, node_at(&c->grid, i),
                          CHART_REACH * hw_length(c->grid.cell_size), &hint)) {
            c->states[i] = CROSSED;
        }
    }
}

static chart make_chart(hw_arena *out, const region *r, const hw_grid *grid) {
    chart c = {&r->walls,
               {hw_add_scaled(grid->origin, grid->cell_size, (CHART_CELLS - 1) / 2.0),
                hw_scale(grid->cell_size, CHART_CELLS)}};
    for (int axis = 0; axis < 3; axis++) {
        c.grid.size[axis] = (grid->size[axis] + CHART_CELLS - 1) / CHART_CELLS;
    }
    size_t count = hw_grid_count(&c.grid);
    c.states = HW_COPY(out, uint8_t, hw_grid_inside(out, &c.grid, &r->solid), count);
    hw_parallel_ranges(hw_arena_task(out), count, RELAX_BLOCK, mark_crossed, &c);
    return c;
}

static uint8_t state_at(const chart *c, hw_vec3 point) {
    hw_vec3 way = hw_sub(point, c->grid.origin), side = c->grid.cell_size;
    const size_t *size = c->grid.size;
    return c->states[hw_grid_index(&c->grid,
                                   (size_t)hw_clamp(way.x / side.x + 0.5, 0, (double)size[0] - 1),
                                   (size_t)hw_clamp(way.y / side.y + 0.5, 0, (double)size[1] - 1),
                                   (size_t)hw_clamp(way.z / side.z + 0.5, 0, (double)size[2] - 1))];
}

// Points that may be kept, in order. The test of the doubtful ones passes over every triangle, so
// it waits until there are enough of them.
typedef struct candidates {
    point_list points, doubtful;
    HW_ARRAY(uint8_t) states;
} candidates;

static void keep_inside(hw_arena *out, const region *r, candidates *waiting, point_list *kept) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    const uint8_t *inside = hw_solid_inside_points(scratch, &r->solid, waiting->doubtful.items,
                                                   waiting->doubtful.count);
    for (size_t i = 0; i < waiting->points.count; i++) {
        if (waiting->states.items[i] == INSIDE || *inside++) {
            HW_PUSH(out, kept, waiting->points.items[i]);
        }
    }
    waiting->points.count = waiting->doubtful.count = waiting->states.count = 0;
    hw_scratch_end(scratch);
}

// Throws one point for each cell: anywhere in the grid or, if `stratified`, in that cell.
static point_list sample_random(hw_arena *out, const region *r, const hw_grid *grid,
                                bool stratified, hw_random *random) {
    hw_task *task = hw_arena_task(out);
    hw_vec3 cells = {(double)grid->size[0], (double)grid->size[1], (double)grid->size[2]};
    hw_vec3 spread = stratified ? grid->cell_size : hw_mul(grid->cell_size, cells);
    point_list points = {0};
    uint32_t hint = HW_NO_TRIANGLE;
    size_t total = hw_grid_count(grid),
           enough = hw_max_size(BATCH_SIZE, r->solid.mesh.triangle_count);
    hw_arena *scratch = hw_scratch_begin(task);
    chart coarse = make_chart(scratch, r, grid);
    candidates waiting = {0};
    for (size_t i = 0; i < total; i++) {
        if (i % BATCH_SIZE == 0) {
            hw_progress(task, "sample", (double)i / (double)total);
        }
        hw_vec3 middle = stratified ? node_at(grid, i) : hw_box_centre(r->solid.bounds);
        hw_vec3 point = hw_add(middle, hw_mul(hw_scale(hw_random_in_cube(random), 0.5), spread));
        uint8_t state = state_at(&coarse, point);
        state = state != INSIDE && near_sheet(r, point, &hint) ? INSIDE : state;
        if (state != OUTSIDE) {
            HW_PUSH(scratch, &waiting.points, point);
            HW_PUSH(scratch, &waiting.states, state);
        }
        if (state == CROSSED) {
            HW_PUSH(scratch, &waiting.doubtful, point);
        }
        if (waiting.points.count == enough || i + 1 == total) {
            keep_inside(out, r, &waiting, &points);
        }
    }
    hw_scratch_end(scratch);
    return points;
}

typedef struct particle {
    hw_vec3 position;
    // In particle sizes, no wall is nearer than this. It is -INFINITY once one is known to be near.
    float clearance;
    uint32_t cell;
    uint32_t wall; // The triangle that was nearest last.
} particle;

typedef struct relaxation {
    const region *region;
    hw_grid cells;    // As wide as the reach, with an empty layer all round.
    uint32_t *starts; // Of each cell, in `sorted`.
    particle *sorted, *moved;
    uint32_t *order; // For each place in `sorted`, the one in `moved`.
    float *axes[3];  // The positions in `sorted`, in particle sizes from the cells' origin.
} relaxation;

static size_t cell_of(const hw_grid *cells, hw_vec3 point) {
    hw_vec3 at = hw_scale(hw_sub(point, cells->origin), 1 / cells->cell_size.x);
    return hw_grid_index(cells, (size_t)hw_clamp(at.x, 1, (double)cells->size[0] - 2),
                         (size_t)hw_clamp(at.y, 1, (double)cells->size[1] - 2),
                         (size_t)hw_clamp(at.z, 1, (double)cells->size[2] - 2));
}

static void gather_range(size_t begin, size_t end, void *user) {
    const relaxation *x = user;
    for (size_t i = begin; i < end; i++) {
        x->sorted[i] = x->moved[x->order[i]];
        hw_vec3 local =
            hw_scale(hw_sub(x->sorted[i].position, x->cells.origin), 1 / x->region->particle_size);
        x->axes[0][i] = (float)local.x;
        x->axes[1][i] = (float)local.y;
        x->axes[2][i] = (float)local.z;
    }
}

static void sort_into_cells(hw_task *task, relaxation *x, size_t count) {
    size_t cell_count = hw_grid_count(&x->cells);
    memset(x->starts, 0, (cell_count + 1) * sizeof *x->starts);
    for (size_t i = 0; i < count; i++) {
        x->starts[x->moved[i].cell]++;
    }
    for (size_t cell = 0, total = 0; cell <= cell_count; cell++) {
        total += x->starts[cell];
        x->starts[cell] = (uint32_t)total;
    }
    for (size_t i = count; i-- > 0;) {
        x->order[--x->starts[x->moved[i].cell]] = (uint32_t)i;
    }
    hw_for_blocks(task, count, gather_range, x);
}

// In particle sizes.
HW_INLINE void find_push_body(const relaxation *x, size_t index, hw_vec3 *push) {
    static const hw_i32x8 LANE_NUMBERS = {0, 1, 2, 3, 4, 5, 6, 7};
    size_t corner = x->sorted[index].cell - hw_grid_index(&x->cells, 1, 1, 1);
    hw_f32x8 sum_x = {0}, sum_y = {0}, sum_z = {0};
#pragma GCC unroll 9
    for (size_t row = 0; row < 9; row++) {
        const uint32_t *starts = x->starts + corner + hw_grid_index(&x->cells, row / 3, row % 3, 0);
        for (uint32_t other = starts[0]; other < starts[3]; other += LANES) {
            hw_f32x8 away_x = x->axes[0][index] - *(const hw_f32x8 *)(x->axes[0] + other);
            hw_f32x8 away_y = x->axes[1][index] - *(const hw_f32x8 *)(x->axes[1] + other);
            hw_f32x8 away_z = x->axes[2][index] - *(const hw_f32x8 *)(x->axes[2] + other);
            hw_f32x8 squared = away_x * away_x + away_y * away_y + away_z * away_z, distance;
            for (int lane = 0; lane < LANES; lane++) {
                distance[lane] = sqrtf(squared[lane]);
            }
            hw_f32x8 overlap = 1 - distance * (float)(1 / REACH);
            hw_i32x8 pushes =
                (overlap > 0) & (squared > 0) & (LANE_NUMBERS < (int32_t)(starts[3] - other));
            hw_f32x8 strength = hw_select8(pushes, overlap * overlap / distance, hw_splat8(0));
            sum_x += away_x * strength;
            sum_y += away_y * strength;
            sum_z += away_z * strength;
        }
    }
    hw_vec3 sum = {0};
    for (int lane = 0; lane < LANES; lane++) {
        sum = hw_add(sum, hw_v3(sum_x[lane], sum_y[lane], sum_z[lane]));
    }
    *push = hw_scale(sum, STIFFNESS * REACH);
}
HW_KERNEL(find_push, (const relaxation *x, size_t index, hw_vec3 *push), (x, index, push))

// The nearest wall within WALL_REACH. One wider search spares a deep particle all later ones.
static hw_nearest find_wall(const relaxation *x, particle *p) {
    double size = x->region->particle_size;
    if (p->clearance < WALL_REACH && p->clearance > -INFINITY) {
        bool is_near = hw_bvh_within(&x->region->walls, p->position, WIDE_REACH * size,
                                     &(uint32_t){HW_NO_TRIANGLE});
        p->clearance = is_near ? -INFINITY : WIDE_REACH;
    }
    return p->clearance < WALL_REACH
               ? hw_bvh_nearest(&x->region->walls, p->position, WALL_REACH * size, p->wall)
               : (hw_nearest){HW_NO_TRIANGLE, WALL_REACH * size};
}

// No step is as long as the way to the nearest wall unless it leads away, so particles stay inside.
static hw_vec3 relax_particle(const relaxation *x, size_t index, hw_nearest wall) {
    const region *r = x->region;
    hw_vec3 point = x->sorted[index].position, step;
    HW_DISPATCH(r->walls.avx2, find_push)(x, index, &step);
    double clearance = wall.distance / r->particle_size;
    if (wall.triangle != HW_NO_TRIANGLE) {
        step = hw_add_scaled(step, hw_normalize(hw_sub(point, wall.point)),
                             WALL_STIFFNESS * (WALL_REACH - clearance));
    }
    double length = hw_min(hw_length(step), MAX_STEP);
    hw_ray way = {point, hw_scale(hw_normalize(step), r->particle_size), 0, 2 * length};
    if (2 * length > clearance) {
        length = hw_bvh_cast(&x->region->walls, way).t / 2;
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
        particle p = x->sorted[i];
        hw_nearest wall = find_wall(x, &p);
        hw_vec3 moved = relax_particle(x, i, wall);
        double way = hw_distance(moved, p.position) / x->region->particle_size;
        x->moved[i] = (particle){moved, p.clearance - (float)way,
                                 (uint32_t)cell_of(&x->cells, moved), wall.triangle};
    }
}

static void relax(hw_task *task, const region *r, point_list points) {
    hw_arena *scratch = hw_scratch_begin(task);
    double width = REACH * r->particle_size;
    hw_box box = hw_box_expand(r->solid.bounds, width);
    hw_vec3 counts = hw_scale(hw_box_size(box), 1 / width);
    relaxation x = {r,
                    {box.low,
                     {width, width, width},
                     {(size_t)counts.x + 2, (size_t)counts.y + 2, (size_t)counts.z + 2}},
                    .sorted = HW_ALLOC(scratch, particle, points.count),
                    .moved = HW_ALLOC(scratch, particle, points.count),
                    .order = HW_ALLOC(scratch, uint32_t, points.count)};
    if (hw_grid_count(&x.cells) > UINT32_MAX) {
        hw_fail(task, HW_ERROR_LIMIT,
                "particles of size %g are too small to relax; raise particle_size",
                r->particle_size);
    }
    x.starts = HW_ALLOC(scratch, uint32_t, hw_grid_count(&x.cells) + 1);
    for (int axis = 0; axis < 3; axis++) {
        x.axes[axis] = HW_ALLOC_ZERO(scratch, float, points.count + LANES);
    }
    for (size_t i = 0; i < points.count; i++) {
        x.moved[i] = (particle){points.items[i], 0, (uint32_t)cell_of(&x.cells, points.items[i]),
                                HW_NO_TRIANGLE};
    }
    for (int step = 0; step < RELAX_STEPS; step++) {
        hw_progress(task, "relax", (double)step / RELAX_STEPS);
        sort_into_cells(task, &x, points.count);
        hw_parallel_ranges(task, points.count, RELAX_BLOCK, relax_range, &x);
    }
    for (size_t i = 0; i < points.count; i++) {
        points.items[i] = x.moved[i].position;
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
    if (sampler != HW_SAMPLER_REGULAR) {
        hw_mesh boundary = hw_solid_boundary(&r.solid);
        r.walls = hw_bvh_build(scratch, &boundary);
    }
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
