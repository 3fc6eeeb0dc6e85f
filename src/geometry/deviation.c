// Only the maximum is wanted, so most points need just one triangle within the maximum so far, a
// witness. Distance to a triangle is convex: a segment whose ends share a witness needs no samples.
#include "geometry/deviation.h"

#include "base/parallel.h"
#include "geometry/distance.h"

// Triangles for one thread at a time, and vertices that give all threads a first maximum.
enum { BLOCK_SIZE = 4096, FIRST_SAMPLES = 64 };

// Rows across one triangle. Only what is flat stays near so large a triangle.
enum { MAX_ROWS = 24 };
// A triangle up to this many samples long is quicker to sample than to search for.
enum { FEW_STEPS = 4 };

typedef struct job {
    const hw_mesh *from;
    const hw_bvh *to;
    hw_deviation_query query;
    uint32_t *witnesses; // For each vertex. HW_NO_TRIANGLE if it is past the limit.
    double *furthest;    // For each block.
} job;

typedef struct sampler {
    const job *job;
    double furthest;
    uint32_t hint;
} sampler;

typedef struct sample {
    hw_vec3 point;
    uint32_t witness;
} sample;

static sample take_sample(sampler *s, hw_vec3 point) {
    const hw_bvh *to = s->job->to;
    double limit = s->job->query.limit;
    if (hw_bvh_within(to, point, hw_min(s->furthest, limit), &s->hint)) {
        return (sample){point, s->hint};
    }
    hw_nearest nearest = hw_bvh_nearest(to, point, INFINITY, s->hint);
    s->hint = nearest.triangle;
    s->furthest = hw_max(s->furthest, nearest.distance);
    return (sample){point, nearest.distance <= limit ? nearest.triangle : HW_NO_TRIANGLE};
}

static bool segment_is_near(sampler *s, sample a, sample b) {
    if (a.witness == HW_NO_TRIANGLE || b.witness == HW_NO_TRIANGLE) {
        return false;
    }
    double spacing = s->job->query.spacing;
    if (a.witness == b.witness || hw_distance_squared(a.point, b.point) <= spacing * spacing) {
        return true;
    }
    s->hint = a.witness;
    sample middle = take_sample(s, hw_lerp(a.point, b.point, 0.5));
    return segment_is_near(s, a, middle) && segment_is_near(s, middle, b);
}

// Whether the triangle nearest to the centre is a witness for all three corners, as it is for a
// triangle that both meshes have.
static bool has_one_witness(sampler *s, const sample corners[3]) {
    hw_vec3 sum = hw_add(corners[0].point, hw_add(corners[1].point, corners[2].point));
    uint32_t t = hw_bvh_nearest(s->job->to, hw_scale(sum, 1.0 / 3), INFINITY, s->hint).triangle;
    const hw_mesh *to = &s->job->to->mesh;
    bool near = true;
    for (int k = 0; k < 3 && near; k++) {
        hw_vec3 closest = hw_closest_on_triangle(corners[k].point, hw_corner(to, t, 0),
                                                 hw_corner(to, t, 1), hw_corner(to, t, 2));
        near = hw_distance(closest, corners[k].point) <= hw_min(s->furthest, s->job->query.limit);
    }
    return near;
}

// Samples rows that run along the longest edge.
static bool triangle_is_near(sampler *s, size_t t) {
    const hw_mesh *from = s->job->from;
    sample corners[3];
    for (int k = 0; k < 3; k++) {
        corners[k] = (sample){hw_corner(from, t, k), s->job->witnesses[from->triangles[t].v[k]]};
        if (corners[k].witness == HW_NO_TRIANGLE) {
            return false;
        }
    }
    if (corners[0].witness == corners[1].witness && corners[1].witness == corners[2].witness) {
        return true;
    }
    int first = 0;
    double longest = 0, spacing = s->job->query.spacing;
    for (int k = 0; k < 3; k++) {
        double squared = hw_distance_squared(corners[k].point, corners[(k + 1) % 3].point);
        first = squared > longest ? k : first;
        longest = hw_max(longest, squared);
    }
    double steps = sqrt(longest) / spacing;
    if (steps <= 1 || (steps > FEW_STEPS && has_one_witness(s, corners))) {
        return true;
    }
    sample a = corners[first], b = corners[(first + 1) % 3];
    hw_vec3 apex = corners[(first + 2) % 3].point;
    double height = sqrt(hw_length_squared(hw_face_normal(from, t)) / longest);
    int rows = (int)hw_min(1 + height / spacing, MAX_ROWS);
    bool near = segment_is_near(s, a, b);
    for (int row = 1; near && row < rows; row++) {
        s->hint = a.witness;
        a = take_sample(s, hw_lerp(a.point, apex, 1.0 / (rows - row + 1)));
        s->hint = b.witness;
        b = take_sample(s, hw_lerp(b.point, apex, 1.0 / (rows - row + 1)));
        near = segment_is_near(s, a, b);
    }
    return near;
}

static void sample_vertices(size_t begin, size_t end, void *user) {
    job *work = user;
    sampler s = {work, work->query.least, HW_NO_TRIANGLE};
    for (size_t v = begin; v < end; v++) {
        work->witnesses[v] = take_sample(&s, work->from->vertices[v]).witness;
    }
    work->furthest[begin / BLOCK_SIZE] = s.furthest;
}

static void sample_triangles(size_t begin, size_t end, void *user) {
    job *work = user;
    sampler s = {work, work->query.least, HW_NO_TRIANGLE};
    for (size_t t = begin; t < end; t++) {
        bool near = triangle_is_near(&s, t);
        if (work->query.strays) {
            work->query.strays[t] = !near;
        }
    }
    work->furthest[begin / BLOCK_SIZE] = s.furthest;
}

static void run_blocks(hw_task *task, job *work, size_t count, hw_range_fn *sample_range) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t block_count = (count + BLOCK_SIZE - 1) / BLOCK_SIZE;
    work->furthest = HW_ALLOC_ZERO(scratch, double, block_count);
    hw_parallel_ranges(task, count, BLOCK_SIZE, sample_range, work);
    for (size_t i = 0; i < block_count; i++) {
        work->query.least = hw_max(work->query.least, work->furthest[i]);
    }
    hw_scratch_end(scratch);
}

double hw_deviation(hw_task *task, const hw_mesh *from, const hw_bvh *to,
                    hw_deviation_query query) {
    hw_arena *scratch = hw_scratch_begin(task);
    job work = {from, to, query, HW_ALLOC(scratch, uint32_t, from->vertex_count)};
    sampler first = {&work, query.least, HW_NO_TRIANGLE};
    for (size_t v = 0; v < from->vertex_count; v += from->vertex_count / FIRST_SAMPLES + 1) {
        take_sample(&first, from->vertices[v]);
    }
    work.query.least = first.furthest;
    run_blocks(task, &work, from->vertex_count, sample_vertices);
    run_blocks(task, &work, from->triangle_count, sample_triangles);
    hw_scratch_end(scratch);
    return work.query.least;
}
