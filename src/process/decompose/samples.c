#include "process/decompose/samples.h"

// Indices and squared distances fit 15 bits.
enum { LARGEST_POOL = 32000, COARSE_DIAGONAL = 180 };

static const double SHARE_BY_AREA = 0.6;

// Points of the surface, from which well-spread samples are picked. The count is a multiple of 16.
typedef struct pool {
    hw_vec3 *positions;
    uint32_t *triangles;
    size_t count;
} pool;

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
static pool fill_pool(hw_arena *scratch, const hw_part *part, size_t resolution, size_t extremes,
                      hw_random *random) {
    const hw_mesh *surface = &part->surface, *hull = &part->cover.mesh;
    resolution = hw_min_size(resolution, LARGEST_POOL / 2);
    extremes = hw_min_size(extremes, LARGEST_POOL / 2);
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

static void pick_from_pool(hw_arena *scratch, hw_sight *sight, const pool *points,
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

void hw_pick_samples(hw_arena *scratch, hw_sight *sight, const hw_problem *problem,
                     const hw_part *part, hw_random *random) {
    size_t resolution = hw_max_size(problem->resolution, HW_SAMPLES) * sight->count / HW_SAMPLES;
    // The corners of a box or an enclosure are not points of the part.
    size_t extremes = problem->boxes || problem->encloses ? 0 : part->cover.mesh.vertex_count;
    pool points = fill_pool(scratch, part, resolution, extremes, random);
    pick_from_pool(scratch, sight, &points, &part->surface);
}
