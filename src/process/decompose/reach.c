// The distance to one point or one triangle is convex, so over a patch of the hull's surface it is
// greatest at a corner. That bounds the patch's depth, and a patch whose bound is too high is
// halved. If the surface is shallow, the hull can only hold a whole pocket, and so its probe.
#include "process/decompose/reach.h"

#include "geometry/distance.h"
#include "geometry/hull.h"
#include "process/decompose/patches.h"

// Shares of the limit. A patch this small whose bound is still too high counts as too deep.
static const double SMALLEST_PATCH = 0.03;
// Space just outside a cap is half enclosed, and counts as near the solid.
static const double CAP_REACH = 0.25;

// From this depth, it saves patches to find out that the centre is inside.
static const double WORTH_A_TEST = 0.7;

// A share of the depth, or this much if that is more.
static const double MEASURE_PRECISION = 0.05, MEASURE_STEP = 0.006;
// A proof of less depth than this takes too many patches, so such hulls are sampled instead.
static const double MEASURE_SPACING = 0.04;

typedef struct survey {
    const hw_space *space;
    const hw_mesh *hull;
    double limit;
    bool measuring; // A point past the limit then raises it, rather than ending the survey.
    double deepest;
    uint32_t hint;
    hw_vec3 deepest_point;
} survey;

static double limit_above(double depth) {
    return depth +
           hw_max(MEASURE_PRECISION * depth, depth < MEASURE_STEP ? 1e-6 + depth : MEASURE_STEP);
}

// Returns whether to carry on.
static bool report_depth(survey *s, hw_vec3 point, double depth) {
    if (s->measuring && depth > s->deepest) {
        s->deepest = depth;
        s->deepest_point = point;
        s->limit = limit_above(depth);
    }
    return s->measuring || depth <= s->limit;
}

// The closest point of the input, or of a cap that is very near.
static hw_nearest nearest_surface(survey *s, hw_vec3 point) {
    const hw_space *space = s->space;
    hw_nearest nearest = hw_bvh_nearest(&space->bvh, point, INFINITY, s->hint);
    s->hint = nearest.triangle;
    if (nearest.triangle < space->solid.cap_count && nearest.distance > CAP_REACH * s->limit &&
        !hw_is_inside(space, point)) {
        nearest = hw_bvh_nearest(&space->input_bvh, point, INFINITY, HW_NO_TRIANGLE);
    }
    return nearest;
}

static inline double furthest_corner_squared(const hw_vec3 corners[3], hw_vec3 point) {
    return hw_max(
        hw_distance_squared(corners[0], point),
        hw_max(hw_distance_squared(corners[1], point), hw_distance_squared(corners[2], point)));
}

static bool near_triangle(const survey *s, const hw_vec3 corners[3], uint32_t triangle) {
    const hw_solid *solid = &s->space->solid;
    double limit = triangle < solid->cap_count ? CAP_REACH * s->limit : s->limit;
    hw_vec3 a = hw_corner(&solid->mesh, triangle, 0), b = hw_corner(&solid->mesh, triangle, 1);
    hw_vec3 c = hw_corner(&solid->mesh, triangle, 2);
    for (int i = 0; i < 3; i++) {
        if (hw_distance(corners[i], hw_closest_on_triangle(corners[i], a, b, c)) > limit) {
            return false;
        }
    }
    return true;
}

typedef enum verdict { SHALLOW, TOO_DEEP, UNSURE } verdict;

static verdict judge_exactly(survey *s, const hw_vec3 corners[3], hw_vec3 centre, double radius) {
    hw_nearest nearest = nearest_surface(s, centre);
    if (near_triangle(s, corners, nearest.triangle)) {
        return SHALLOW;
    }
    bool by_cap = nearest.triangle < s->space->solid.cap_count;
    bool matters = nearest.distance > (s->measuring ? s->deepest : s->limit);
    if ((matters || by_cap || nearest.distance > WORTH_A_TEST * s->limit) &&
        hw_is_inside(s->space, centre)) {
        // The ball out to the nearest surface is inside too.
        if (radius <= nearest.distance + (by_cap ? CAP_REACH : 1) * s->limit) {
            return SHALLOW;
        }
    } else if (matters && !report_depth(s, centre, nearest.distance)) {
        return TOO_DEEP;
    }
    if (s->measuring) {
        bool sampled = s->limit < MEASURE_SPACING && radius < MEASURE_SPACING;
        return sampled || radius < SMALLEST_PATCH * s->limit ? SHALLOW : UNSURE;
    }
    return radius > SMALLEST_PATCH * s->limit ? UNSURE : by_cap ? SHALLOW : TOO_DEEP;
}

// A triangle that is near enough is found far sooner than the nearest.
static bool has_near_triangle(survey *s, const hw_vec3 corners[3], hw_vec3 centre, double radius) {
    double room = s->limit * s->limit - 1.5 * radius * radius;
    return room > 0 && hw_bvh_within(&s->space->bvh, centre, sqrt(room), &s->hint) &&
           near_triangle(s, corners, s->hint);
}

static verdict judge_patch(survey *s, const hw_patches *patches, const hw_sorted_patches *sorted,
                           int index) {
    hw_vec3 corners[3];
    for (int i = 0; i < 3; i++) {
        corners[i] = hw_patch_corner(patches, (size_t)index, i);
    }
    hw_vec3 centre = hw_scale(hw_add(corners[0], hw_add(corners[1], corners[2])), 1.0 / 3);
    double radius = sqrt(furthest_corner_squared(corners, centre));
    if (sorted->hopeful >> index & 1) {
        if (has_near_triangle(s, corners, centre, radius)) {
            return SHALLOW;
        }
        if (sorted->certain >> index & 1) {
            return UNSURE;
        }
    }
    return judge_exactly(s, corners, centre, radius);
}

static bool survey_batch(survey *s, hw_patches *patches) {
    hw_sorted_patches sorted = hw_sort_patches(s->space, patches, s->limit, !s->measuring);
    for (uint64_t rest = sorted.to_judge; rest; rest &= rest - 1) {
        verdict result = judge_patch(s, patches, &sorted, __builtin_ctzll(rest));
        if (result == TOO_DEEP) {
            return false;
        }
        sorted.to_halve |= result == UNSURE ? rest & -rest : 0;
    }
    for (hw_patches halves; sorted.to_halve;) {
        hw_halve_patches(patches, &sorted.to_halve, &halves);
        if (!survey_batch(s, &halves)) {
            return false;
        }
    }
    return true;
}

// A probe is a node, and the deepest point of its pocket may be up to a cell away. The climb ends
// once it is past the limit, or cannot get there.
static hw_vec3 climb_from(survey *s, hw_vec3 point, double *depth) {
    s->hint = HW_NO_TRIANGLE; // So that the way taken depends on the probe alone.
    *depth = nearest_surface(s, point).distance;
    for (int round = 1; round <= 4; round++) {
        double step = s->space->lattice.cell_size / (1 << round);
        for (int way = 0; way < 6 && *depth <= s->limit && *depth + 3.5 * step > s->limit; way++) {
            hw_vec3 next = hw_add_scaled(point, hw_unit_axis(way / 2), way % 2 ? step : -step);
            double next_depth = nearest_surface(s, next).distance;
            if (next_depth > *depth) {
                point = next, *depth = next_depth;
            }
        }
    }
    return point;
}

// A pocket whose deep point is outside the hull can only enter it through the surface.
static bool survey_probe(survey *s, size_t index) {
    atomic_bool *harmless = &s->space->harmless[index];
    if (!s->measuring && atomic_load_explicit(harmless, memory_order_relaxed)) {
        return true;
    }
    double depth;
    hw_vec3 deepest = climb_from(s, s->space->probes[index], &depth);
    s->hint = HW_NO_TRIANGLE;
    if (!s->measuring && depth <= s->limit) {
        atomic_store_explicit(harmless, true, memory_order_relaxed);
    }
    return !hw_hull_contains(s->hull, deepest, &(size_t){0}) || report_depth(s, deepest, depth);
}

static bool survey_pockets(survey *s) {
    const hw_vec3 *probe = s->space->probes;
    hw_box box = hw_point_bounds(s->hull->vertices, s->hull->vertex_count);
    size_t first = 0, blocker = 0;
    for (size_t end = s->space->probe_count; first < end;) {
        size_t middle = (first + end) / 2;
        if (probe[middle].x < box.low.x) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (size_t i = first; i < s->space->probe_count && probe[i].x <= box.high.x; i++) {
        if (hw_boxes_overlap(box, (hw_box){probe[i], probe[i]}) &&
            hw_hull_contains(s->hull, probe[i], &blocker) && !survey_probe(s, i)) {
            return false;
        }
    }
    return true;
}

static bool survey_hull(survey *s) {
    const hw_mesh *hull = s->hull;
    bool carry_on = survey_pockets(s);
    for (size_t f = 0; f < hull->triangle_count && carry_on;) {
        hw_patches faces;
        for (faces.count = 0; f < hull->triangle_count && faces.count < HW_PATCH_BATCH; f++) {
            hw_add_patch(&faces, (const hw_vec3[]){hw_corner(hull, f, 0), hw_corner(hull, f, 1),
                                                   hw_corner(hull, f, 2)});
        }
        carry_on = survey_batch(s, &faces);
    }
    return carry_on;
}

bool hw_hull_fits(const hw_space *space, const hw_mesh *hull, double limit) {
    // Most hulls that fail do so plainly.
    return hw_hull_depth_sampled(space, hull, 0) <= limit &&
           survey_hull(&(survey){space, hull, limit, .hint = HW_NO_TRIANGLE});
}

double hw_hull_reach(const hw_space *space, const hw_mesh *hull, double known) {
    survey s = {space, hull, limit_above(known), true, known, HW_NO_TRIANGLE};
    survey_hull(&s);
    return s.deepest;
}

hw_plane hw_plane_at_deepest(const hw_space *space, const hw_mesh *hull, double known) {
    survey s = {space, hull, limit_above(known), true, known, HW_NO_TRIANGLE};
    survey_hull(&s);
    if (s.deepest == known) {
        return (hw_plane){0};
    }
    hw_vec3 normal =
        hw_normalize(hw_sub(nearest_surface(&s, s.deepest_point).point, s.deepest_point));
    return (hw_plane){normal, hw_dot(normal, s.deepest_point)};
}

double hw_hull_depth_sampled(const hw_space *space, const hw_mesh *hull, double known) {
    hw_vec3 deepest = hull->vertices[0];
    uint8_t depth = 0;
    for (size_t i = 0; i < 3 * hull->triangle_count; i++) {
        uint32_t from = hull->triangles[i / 3].v[i % 3], to = hull->triangles[i / 3].v[(i + 1) % 3];
        hw_vec3 middle = hw_lerp(hull->vertices[from], hull->vertices[to], 0.5);
        uint8_t here = from < to ? space->depths[hw_node_near(space, middle)] : 0;
        if (here > depth) {
            deepest = middle, depth = here;
        }
    }
    if (depth <= HW_DEPTH_STEPS || hw_is_inside(space, deepest)) {
        return known;
    }
    return hw_max(known, hw_bvh_nearest(&space->bvh, deepest, INFINITY, HW_NO_TRIANGLE).distance);
}
