// Branch and bound. Distance to a triangle is convex, so no point of a piece is further from a
// surface than its corners are from any one triangle of it. Pieces are halved until that proves
// them within the tolerance, or else hardly further than the furthest point that has been found.
#include "process/tetrahedralize/measure.h"

#include "base/parallel.h"
#include "geometry/distance.h"

enum { BLOCK_SIZE = 512, FIRST_SAMPLES = 1024 };

// How far a bound may overstate, as a share of the error or the tolerance.
static const double SLACK = 0.03;
// A piece is searched for its peak, even within the tolerance, if its centre is further than these
// shares of the error so far, of the tolerance, and of the radius by which a coat stands off.
static const double PEAK_SHARE = 0.6, LEAST_PEAK_SHARE = 0.25, COAT_SLACK = 1.5;
// A tolerance is too fine to prove if the surface holds more squares of that side.
static const double MAX_SQUARES = 2e6;
// Along no edge or face that a modeller would draw.
static const hw_vec3 RAY_DIRECTION = {0.5377, 0.6911, 0.4830};

typedef HW_ARRAY(hw_vec3) point_list;

// What one block of triangles has found.
typedef struct finding {
    double furthest;   // Of the centres of pieces.
    double proved;     // The greatest bound that is past the tolerance.
    point_list missed; // Centres that are left out.
} finding;

typedef struct measurement {
    const hw_mesh *from;
    const hw_bvh *to[2];
    bool to_solid; // The first tree encloses a solid, within which distances are zero.
    double tolerance, least_peak, miss_bound;
    finding whole;
    finding *blocks;
} measurement;

typedef struct gauge {
    const measurement *m;
    hw_arena *out;
    finding found;
    uint32_t hints[2];
    hw_vec3 witness[3]; // The triangle that was nearest last.
    double witness_size;
} gauge;

typedef struct piece {
    hw_vec3 corners[3];
} piece;

static double distance_to_witness(const gauge *g, hw_vec3 point) {
    return hw_distance(point,
                       hw_closest_on_triangle(point, g->witness[0], g->witness[1], g->witness[2]));
}

// Stops at the first corner that is past `enough`.
static double bound_by_witness(const gauge *g, const piece *p, double enough) {
    double bound = g->witness_size < INFINITY ? 0 : INFINITY;
    for (int k = 0; k < 3 && bound <= enough && bound < INFINITY; k++) {
        bound = hw_max(bound, distance_to_witness(g, p->corners[k]));
    }
    return bound <= enough ? bound : INFINITY;
}

// Returns the distance.
static double find_witness(gauge *g, hw_vec3 point) {
    double distance = INFINITY;
    for (int i = 0; i < 2 && g->m->to[i]; i++) {
        hw_nearest nearest = hw_bvh_nearest(g->m->to[i], point, distance, g->hints[i]);
        if (nearest.triangle != HW_NO_TRIANGLE) {
            distance = nearest.distance;
            g->hints[i] = nearest.triangle;
            hw_longest_side_first(&g->m->to[i]->mesh, nearest.triangle, g->witness);
            g->witness_size = hw_distance(g->witness[0], g->witness[1]);
        }
    }
    return distance;
}

static bool is_inside(const measurement *m, hw_vec3 point) {
    if (!m->to_solid) {
        return false;
    }
    uint32_t hit = hw_bvh_cast(m->to[0], (hw_ray){point, RAY_DIRECTION, 0, INFINITY}).triangle;
    return hit != HW_NO_TRIANGLE && hw_dot(hw_face_normal(&m->to[0]->mesh, hit), RAY_DIRECTION) > 0;
}

// A bound up to this hides no peak that matters.
static double peak_ceiling(const gauge *g) {
    return g->found.furthest + SLACK * hw_max(g->found.furthest, g->m->tolerance);
}

// Looks at the centre of a piece, and returns whether that settles all of it.
static bool settle(gauge *g, const piece *p, hw_vec3 centre, double radius) {
    const measurement *m = g->m;
    double distance = find_witness(g, centre);
    double bound =
        hw_min(bound_by_witness(g, p, hw_max(m->tolerance, peak_ceiling(g))), distance + radius);
    double peak = hw_max(m->least_peak, PEAK_SHARE * g->found.furthest);
    if (distance > hw_min(hw_min(peak, g->found.furthest), m->miss_bound) && is_inside(m, centre)) {
        bound = hw_min(bound, radius - distance);
        distance = 0;
    }
    g->found.furthest = hw_max(g->found.furthest, distance);
    if (bound > m->miss_bound && radius > m->miss_bound / 2) {
        return false;
    }
    if (bound > hw_max(peak_ceiling(g), distance > peak ? 0 : m->tolerance)) {
        return false;
    }
    if (distance > m->miss_bound) {
        HW_PUSH(g->out, &g->found.missed, centre);
    }
    g->found.proved = hw_max(g->found.proved, bound > m->tolerance ? bound : 0);
    return true;
}

// It ends because a piece no larger than the slack is always settled.
static void gauge_piece(gauge *g, piece p) {
    if (bound_by_witness(g, &p, hw_min(peak_ceiling(g), g->m->tolerance)) < INFINITY) {
        return;
    }
    hw_vec3 centre = hw_lerp(hw_lerp(p.corners[0], p.corners[1], 0.5), p.corners[2], 1.0 / 3);
    double radius = 0, longest = 0;
    int first = 0;
    for (int k = 0; k < 3; k++) {
        double side = hw_distance_squared(p.corners[k], p.corners[(k + 1) % 3]);
        first = side > longest ? k : first;
        longest = hw_max(longest, side);
        radius = hw_max(radius, hw_distance_squared(p.corners[k], centre));
    }
    radius = sqrt(radius);
    // Among small triangles a large piece has no witness, and searching for one is waste.
    bool is_too_large =
        !g->m->to_solid && radius > g->witness_size / 2 + hw_max(g->m->tolerance, peak_ceiling(g));
    if (is_too_large || !settle(g, &p, centre, radius)) {
        hw_vec3 a = p.corners[first], b = p.corners[(first + 1) % 3],
                apex = p.corners[(first + 2) % 3];
        hw_vec3 middle = hw_lerp(a, b, 0.5);
        gauge_piece(g, (piece){{a, middle, apex}});
        gauge_piece(g, (piece){{middle, b, apex}});
    }
}

static gauge begin_gauge(const measurement *m, hw_arena *out) {
    return (gauge){
        m, out, {m->whole.furthest}, {HW_NO_TRIANGLE, HW_NO_TRIANGLE}, .witness_size = INFINITY};
}

static void measure_block(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    const measurement *m = user;
    gauge g = begin_gauge(m, out);
    size_t end = hw_min_size((index + 1) * BLOCK_SIZE, m->from->triangle_count);
    for (size_t t = index * BLOCK_SIZE; t < end; t++) {
        gauge_piece(&g, (piece){{hw_corner(m->from, t, 0), hw_corner(m->from, t, 1),
                                 hw_corner(m->from, t, 2)}});
    }
    m->blocks[index] = g.found;
}

static void measure_from(hw_arena *arena, measurement *m, const hw_mesh *from) {
    // These give every block a first error, below which it need not look.
    gauge first = begin_gauge(m, arena);
    for (size_t t = 0; t < from->triangle_count; t += from->triangle_count / FIRST_SAMPLES + 1) {
        hw_vec3 point = hw_lerp(hw_corner(from, t, 0), hw_corner(from, t, 1), 0.5);
        double distance = find_witness(&first, point);
        if (distance > m->whole.furthest && !is_inside(m, point)) {
            m->whole.furthest = distance;
        }
    }
    size_t count = (from->triangle_count + BLOCK_SIZE - 1) / BLOCK_SIZE;
    m->from = from;
    m->blocks = HW_ALLOC(arena, finding, count);
    hw_parallel_for(hw_arena_task(arena), arena, count, measure_block, m);
    for (const finding *block = m->blocks; block < m->blocks + count; block++) {
        m->whole.furthest = hw_max(m->whole.furthest, block->furthest);
        m->whole.proved = hw_max(m->whole.proved, block->proved);
        for (size_t i = 0; i < block->missed.count; i++) {
            HW_PUSH(arena, &m->whole.missed, block->missed.items[i]);
        }
    }
}

static bool mark_triangle(uint32_t triangle, void *user) {
    ((bool *)user)[triangle] = true;
    return true;
}

double hw_measure_tet_error(hw_task *task, const hw_shape *shape, const hw_mesh *boundary,
                            double tolerance, double bound, bool *missed) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_progress(task, "tetrahedralize", 0.9);
    const hw_bvh *sheets = &shape->coats[HW_SHEET_COAT].bvh;
    tolerance = hw_max(tolerance, sqrt(hw_mesh_area(&shape->solid.mesh) / MAX_SQUARES));
    measurement m = {.to = {&shape->walls, sheets},
                     .tolerance = tolerance,
                     .least_peak =
                         hw_max(LEAST_PEAK_SHARE * tolerance, COAT_SLACK * hw_coat_radius(shape)),
                     .miss_bound = INFINITY};
    measure_from(scratch, &m, boundary);

    hw_bvh tree = hw_bvh_build(scratch, boundary);
    m.to[0] = &tree;
    m.to[1] = NULL;
    m.to_solid = true;
    m.miss_bound = hw_max(bound, tolerance);
    measure_from(scratch, &m, &shape->walls.mesh);
    measure_from(scratch, &m, &sheets->mesh);
    for (size_t i = 0; i < m.whole.missed.count; i++) {
        hw_box around = {m.whole.missed.items[i], m.whole.missed.items[i]};
        hw_bvh_visit_box(&shape->walls, hw_box_expand(around, m.miss_bound / 2), mark_triangle,
                         missed);
    }
    hw_scratch_end(scratch);
    return hw_max(m.whole.furthest, m.whole.proved);
}
