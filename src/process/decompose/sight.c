#include "process/decompose/sight.h"

#include <string.h>

#include "base/parallel.h"
#include "base/simd.h"

enum { ROWS_PER_TASK = 64, CELLS_PER_STEP = 6, FEWEST_STEPS = 4, MOST_STEPS = 12 };

// Indices and squared distances fit 15 bits.
enum { LARGEST_POOL = 32000, COARSE_DIAGONAL = 180 };

static const double SHARE_BY_AREA = 0.6;
// The depth limit of each level, as a share of the threshold.
static const double LEVELS[HW_SIGHT_LEVELS] = {1, 0.7, 0.4};
// The limit falls to this share of the deepest chord, so that some chords always guide the cut.
static const double SHARE_OF_DEEPEST = 0.8;

// Points of the surface, from which well-spread samples are picked. The count is a multiple of 16.
typedef struct pool {
    hw_vec3 *positions;
    uint32_t *triangles;
    size_t count;
} pool;

typedef struct chords {
    const hw_space *space;
    float x[HW_SAMPLES], y[HW_SAMPLES], z[HW_SAMPLES]; // In cells, from the first cell's corner.
    uint8_t depths[HW_SAMPLES][HW_SAMPLES + 16], deepest[HW_SAMPLES];
    size_t count;
    int steps;
} chords;

static void add_to_pool(pool *points, hw_vec3 point, uint32_t triangle) {
    points->positions[points->count] = point;
    points->triangles[points->count++] = triangle;
}

static void draw_by_area(hw_arena *scratch, pool *points, const hw_mesh *surface, size_t count,
                         hw_random *random) {
    // A fine mesh is represented by every so many of its triangles.
    size_t stride = surface->triangle_count / (2 * count) + 1;
    size_t chosen = surface->triangle_count / stride;
    double *totals = HW_ALLOC(scratch, double, chosen), total = 0;
    uint32_t *triangles = HW_ALLOC(scratch, uint32_t, chosen);
    for (size_t i = 0; i < chosen; i++) {
        triangles[i] = (uint32_t)(i * stride + hw_random_below(random, (uint32_t)stride));
        totals[i] = total += hw_length(hw_face_normal(surface, triangles[i]));
    }
    for (size_t n = 0, i = 0; n < count; n++) {
        while (i + 1 < chosen && totals[i] * (double)count < total * ((double)n + 0.5)) {
            i++;
        }
        double u = hw_random_real(random), v = hw_random_real(random);
        if (u + v > 1) {
            u = 1 - u, v = 1 - v;
        }
        uint32_t t = triangles[i];
        hw_vec3 a = hw_corner(surface, t, 0);
        hw_vec3 point = hw_add_scaled(hw_lerp(a, hw_corner(surface, t, 1), u),
                                      hw_sub(hw_corner(surface, t, 2), a), v);
        add_to_pool(points, point, t);
    }
}

// Points by area cover faces, points on edges find thin features, and hull vertices the extremes.
static pool fill_pool(hw_arena *scratch, const hw_part *part, size_t resolution,
                      hw_random *random) {
    const hw_mesh *surface = &part->surface, *hull = &part->cover.mesh;
    resolution = hw_min_size(resolution, LARGEST_POOL / 2);
    size_t extremes = hw_min_size(hull->vertex_count, LARGEST_POOL / 2);
    size_t capacity = (resolution + extremes + 15) / 16 * 16;
    pool points = {HW_ALLOC(scratch, hw_vec3, capacity), HW_ALLOC(scratch, uint32_t, capacity), 0};
    for (size_t v = 0; v < extremes; v++) {
        add_to_pool(&points, hull->vertices[v], HW_NO_TRIANGLE);
    }
    if (surface->triangle_count > 0) {
        draw_by_area(scratch, &points, surface, (size_t)((double)resolution * SHARE_BY_AREA),
                     random);
    }
    while (points.count < capacity && surface->triangle_count > 0) {
        uint32_t t = hw_random_below(random, (uint32_t)surface->triangle_count);
        int corner = (int)hw_random_below(random, 3);
        double along = hw_max(0, 2 * hw_random_real(random) - 1);
        add_to_pool(
            &points,
            hw_lerp(hw_corner(surface, t, corner), hw_corner(surface, t, (corner + 1) % 3), along),
            t);
    }
    while (points.count < capacity) {
        add_to_pool(&points, surface->vertices[points.count % part->point_count], HW_NO_TRIANGLE);
    }
    return points;
}

typedef int16_t shorts __attribute__((vector_size(32), aligned(2), may_alias));

// A pool on a grid so coarse that squared distances fit 16 bits, which doubles the lanes.
typedef struct coarse_pool {
    int16_t *x, *y, *z;
    int16_t *gaps; // Squared, to the nearest point taken.
    size_t count;
    double step;
} coarse_pool;

static coarse_pool coarsen(hw_arena *scratch, const pool *points) {
    size_t count = points->count;
    hw_box box = hw_point_bounds(points->positions, count);
    int16_t *room = HW_ALLOC(scratch, int16_t, 4 * count);
    coarse_pool coarse = {room,
                          room + count,
                          room + 2 * count,
                          room + 3 * count,
                          count,
                          hw_max(hw_distance(box.low, box.high) / COARSE_DIAGONAL, 1e-9)};
    double scale = 1 / coarse.step;
    for (size_t i = 0; i < count; i++) {
        hw_vec3 p = hw_scale(hw_sub(points->positions[i], box.low), scale);
        coarse.x[i] = (int16_t)p.x, coarse.y[i] = (int16_t)p.y, coarse.z[i] = (int16_t)p.z;
        coarse.gaps[i] = INT16_MAX;
    }
    return coarse;
}

HW_INLINE shorts lesser_shorts(shorts a, shorts b) {
    for (int lane = 0; lane < 16; lane++) {
        a[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
    }
    return a;
}

HW_INLINE shorts greater_shorts(shorts a, shorts b) {
    for (int lane = 0; lane < 16; lane++) {
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    }
    return a;
}

// Takes the point that is furthest from those taken so far, again and again.
HW_INLINE void spread_body(coarse_pool points, uint32_t *picks, size_t count, int *last_gap) {
    int32_t best = 0; // A gap, and then its index.
    for (size_t n = 0; n < count; n++) {
        uint32_t pick = picks[n] = best & 0xffff;
        int16_t x = points.x[pick], y = points.y[pick], z = points.z[pick];
        shorts widest = {0}, where = {0},
               here = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        for (size_t i = 0; i < points.count; i += 16, here += 16) {
            shorts dx = *(shorts *)(points.x + i) - x, dy = *(shorts *)(points.y + i) - y;
            shorts dz = *(shorts *)(points.z + i) - z, *gaps = (shorts *)(points.gaps + i);
            shorts gap = *gaps = lesser_shorts(*gaps, dx * dx + dy * dy + dz * dz);
            where = greater_shorts(where, here & (gap > widest));
            widest = greater_shorts(widest, gap);
        }
        hw_i32x8 gaps = (hw_i32x8)widest, indices = (hw_i32x8)where;
        best = hw_greatest_int8(hw_max_int8((gaps & 0xffff) << 16 | (indices & 0xffff),
                                            (gaps & ~0xffff) | indices >> 16));
    }
    *last_gap = best >> 16;
}
HW_KERNEL(spread, (coarse_pool points, uint32_t *picks, size_t count, int *last_gap),
          (points, picks, count, last_gap))

static void pick_samples(hw_arena *scratch, hw_sight *sight, const pool *points,
                         const hw_mesh *surface) {
    coarse_pool coarse = coarsen(scratch, points);
    uint32_t picks[HW_SAMPLES];
    int gap_squared;
    HW_DISPATCH(sight->avx2, spread)(coarse, picks, sight->count, &gap_squared);
    sight->spacing = sqrt(hw_max(gap_squared, 1)) * coarse.step;
    for (size_t i = 0; i < sight->count; i++) {
        hw_vec3 p = points->positions[picks[i]];
        uint32_t triangle = points->triangles[picks[i]];
        sight->x[i] = (float)p.x, sight->y[i] = (float)p.y, sight->z[i] = (float)p.z;
        sight->normals[i] = triangle == HW_NO_TRIANGLE
                                ? hw_v3(0, 0, 0)
                                : hw_normalize(hw_face_normal(surface, triangle));
    }
}

// The greatest depth at a few steps along each chord from sample `row` to an earlier one.
HW_INLINE void trace_row_body(chords *all, size_t row) {
    const uint8_t *grid = all->space->depths;
    int32_t rows = (int32_t)all->space->lattice.size[1],
            columns = (int32_t)all->space->lattice.size[2];
    size_t count = (row + 8) / 8 * 8;
    uint8_t *depths = all->depths[row];
    memset(depths, 0, count);
    for (int step = 1; step < all->steps; step++) {
        float t = (float)step / (float)all->steps, rest = 1 - t;
        float x = all->x[row] * rest, y = all->y[row] * rest, z = all->z[row] * rest;
        int32_t nodes[HW_SAMPLES];
        for (size_t j = 0; j < count; j += 8) {
            hw_i32x8 ix = __builtin_convertvector(*(hw_f32x8 *)(all->x + j) * t + x, hw_i32x8);
            hw_i32x8 iy = __builtin_convertvector(*(hw_f32x8 *)(all->y + j) * t + y, hw_i32x8);
            hw_i32x8 iz = __builtin_convertvector(*(hw_f32x8 *)(all->z + j) * t + z, hw_i32x8);
            *(hw_i32x8 *)(nodes + j) = (ix * rows + iy) * columns + iz;
        }
        uint8_t found[HW_SAMPLES];
#pragma GCC unroll 8
        for (size_t j = 0; j < count; j++) {
            found[j] = grid[(uint32_t)nodes[j]];
        }
        for (size_t j = 0; j < count; j++) {
            depths[j] = found[j] > depths[j] ? found[j] : depths[j];
        }
    }
    memset(depths + row, 0, 16);
    uint8_t deepest = 0;
    for (size_t j = 0; j < count; j++) {
        deepest = depths[j] > deepest ? depths[j] : deepest;
    }
    all->deepest[row] = deepest;
}
HW_KERNEL(trace_row, (chords * all, size_t row), (all, row))

// The long rows go first, so that threads finish together.
static void trace_rows(size_t begin, size_t end, void *user) {
    for (size_t i = begin; i < end; i++) {
        HW_DISPATCH(((chords *)user)->space->avx2, trace_row)
        (user, ((chords *)user)->count - 1 - i);
    }
}

// Returns the greatest depth of all.
static int trace_chords(hw_task *task, chords *all, const hw_sight *sight) {
    const hw_lattice *lattice = &all->space->lattice;
    hw_vec3 half = {0.5, 0.5, 0.5},
            last = {(double)lattice->size[0] - 1, (double)lattice->size[1] - 1,
                    (double)lattice->size[2] - 1};
    hw_box box = hw_empty_box();
    for (size_t i = 0; i < sight->count; i++) {
        hw_vec3 p = hw_scale(hw_sub(hw_sample_position(sight, i), lattice->origin),
                             all->space->cells_per_unit);
        p = hw_vec3_min(hw_vec3_max(hw_add(p, half), half), last);
        all->x[i] = (float)p.x, all->y[i] = (float)p.y, all->z[i] = (float)p.z;
        box = hw_box_include(box, p);
    }
    // An even number, so that one step is the middle.
    all->steps =
        2 *
        (int)(hw_clamp(hw_longest_side(box) / CELLS_PER_STEP + 2, FEWEST_STEPS, MOST_STEPS) / 2);
    all->count = sight->count;
    hw_parallel_ranges(task, sight->count, ROWS_PER_TASK, trace_rows, all);
    uint8_t deepest = 0;
    for (size_t i = 0; i < sight->count; i++) {
        deepest = all->deepest[i] > deepest ? all->deepest[i] : deepest;
    }
    return deepest;
}

// Only the chords to earlier samples were traced. The others come from turning those over.
HW_INLINE void mark_seen_body(const chords *all, int8_t limit, hw_sample_set *seen) {
    memset(seen, 0, (HW_SAMPLES + 1) * sizeof *seen);
    for (size_t i = 0; i < all->count; i++) {
        for (size_t j = 0; j < i; j += 16) {
            seen[i].words[j / 64] |=
                (uint64_t)hw_bits16(*(const hw_i8x16 *)&all->depths[i][j] > limit) << j % 64;
        }
    }
    hw_u32x8 *rows = (hw_u32x8 *)seen, square[32];
    for (size_t band = 0; band < all->count / 32; band++) {
        memcpy(square, rows + 32 * band, sizeof square);
        hw_transpose_bits(square, 32);
        for (size_t i = 0; i < 32 * (band + 1); i++) {
            rows[i][band] |= square[i % 32][i / 32];
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        rows[i] = ~rows[i];
    }
}
HW_KERNEL(mark_seen, (const chords *all, int8_t limit, hw_sample_set *seen), (all, limit, seen))

hw_sight *hw_survey_part(hw_arena *out, const hw_problem *problem, const hw_part *part,
                         size_t count, hw_random *random) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    hw_sight *sight = HW_ALLOC(out, hw_sight, 1);
    sight->count = count;
    sight->avx2 = problem->space.avx2;
    pool points = fill_pool(
        scratch, part, hw_max_size(problem->resolution, HW_SAMPLES) * count / HW_SAMPLES, random);
    pick_samples(scratch, sight, &points, &part->surface);

    chords *all = HW_ALLOC(scratch, chords, 1);
    all->space = &problem->space;
    int deepest = trace_chords(task, all, sight);
    double limit = problem->threshold * problem->space.cells_per_unit * HW_DEPTH_STEPS;
    // The grid cannot tell depths below a cell apart.
    limit = hw_max(limit, HW_DEPTH_STEPS);
    sight->has_deep_chord = deepest > hw_max(limit / 2, HW_DEPTH_STEPS);
    limit = hw_min(limit, SHARE_OF_DEEPEST * deepest);
    for (int level = 0; level < HW_SIGHT_LEVELS; level++) {
        HW_DISPATCH(sight->avx2, mark_seen)
        (all, (int8_t)(LEVELS[level] * limit), sight->seen[level]);
    }
    hw_scratch_end(scratch);
    return sight;
}

typedef uint64_t wide_set
    __attribute__((vector_size(sizeof(hw_sample_set)), aligned(8), may_alias));

HW_INLINE bool any_of(wide_set set) {
    uint64_t any = 0;
    for (int w = 0; w < HW_SET_WORDS; w++) {
        any |= set[w];
    }
    return any != 0;
}

// All that some member of `set` does not see.
HW_INLINE wide_set unseen_by(const hw_sight *sight, wide_set set) {
    wide_set seen_by_all = ~(wide_set){0};
    for (int w = 0; w < HW_SET_WORDS; w++) {
        for (uint64_t rest = set[w]; rest; rest &= rest - 1) {
            seen_by_all &= *(const wide_set *)&sight->seen[0][64 * w + __builtin_ctzll(rest)];
        }
    }
    return ~seen_by_all;
}

HW_INLINE wide_set first_of(wide_set set) {
    wide_set first = {0};
    int w = 0;
    while (!set[w]) {
        w++;
    }
    first[w] = set[w] & -set[w];
    return first;
}

// Two-colours the graph of blocked chords, breadth first. It fails when a layer has one within it.
HW_INLINE void two_colour_body(const hw_sight *sight, const hw_sample_set *set, bool *succeeds) {
    wide_set left = *(const wide_set *)set, layer = {0};
    left &= unseen_by(sight, left);
    *succeeds = true;
    while (*succeeds && any_of(left | layer)) {
        layer = any_of(layer) ? layer : first_of(left);
        left &= ~layer;
        wide_set unseen = unseen_by(sight, layer);
        *succeeds = !any_of(unseen & layer);
        layer = unseen & left;
    }
}
HW_KERNEL(two_colour, (const hw_sight *sight, const hw_sample_set *set, bool *succeeds),
          (sight, set, succeeds))

bool hw_makes_two_groups(const hw_sight *sight, hw_sample_set set) {
    bool succeeds;
    HW_DISPATCH(sight->avx2, two_colour)(sight, &set, &succeeds);
    return succeeds;
}
