// A cut between natural pieces leaves the estimate of the hulls as it was, and any other raises it.
// Cuts are ranked by that rise over the progress that they make, which is the entropy of the split.
#include "process/decompose/cuts.h"

#include "base/parallel.h"
#include "process/decompose/tally.h"

// Far more than rounding error, and far less than any threshold.
static const double FACE_CLEARANCE = 2e-5;
static const double RAISE = 0.2; // Of the threshold.

enum {
    STATIONS = 8, // Planes along each axis.
    FACES = 80,
    RAISED_FACES = 32,
    RAISES = 2,
    BISECTORS = 80,
    CUTS_PER_TASK = 32,
    CLIMBS = 4,
    CLIMB_STEPS = 16,
    // Cuts are alike when they put no more than this many samples on different sides.
    CLIMB_MARGIN = 12,
    FINAL_MARGIN = 2,
};

// In hulls. The cost of any cut favours even ones, and a cut along a face leaves no wedge of empty
// space, which the samples are too sparse to show.
static const float CUT_COST = 0.8F, FIT_BONUS = 0.08F;
static const float ORIGIN_BONUS[] = {[HW_CUT_ON_FACE] = 0.3F, [HW_CUT_ABOVE_FACE] = 0.15F};
static const float MOST_FOR_TWO = 1.6F; // A side with a higher estimate is seldom two hulls.
static const float LEVEL_WEIGHTS[HW_SIGHT_LEVELS] = {1, 0.3F, 0.15F};
static const double LARGEST_TURN = 0.4; // Of a plane in a climb, in radians.

typedef struct judge {
    const hw_sight *sight;
    float whole[HW_SIGHT_LEVELS]; // The estimate before the cut.
    bool avx2;
    size_t most;
    hw_cut *cuts;
    size_t count;
    hw_tally others[HW_SIGHT_LEVELS];
} judge;

HW_INLINE void count_pieces(const judge *j, int level, const hw_division *division,
                            float pieces[2]) {
    hw_estimate_hulls(j->sight->seen[level], &j->others[level], division, pieces);
}

HW_INLINE void classify(const hw_sight *sight, hw_cut *cut) {
    hw_vec3 normal = cut->plane.normal;
    cut->above = (hw_sample_set){0};
    for (size_t i = 0; i < HW_SAMPLES; i += 8) {
        hw_f32x8 heights = *(const hw_f32x8 *)(sight->x + i) * (float)normal.x +
                           *(const hw_f32x8 *)(sight->y + i) * (float)normal.y +
                           *(const hw_f32x8 *)(sight->z + i) * (float)normal.z;
        cut->above.words[i / 64] |= (uint64_t)hw_bits8(heights > (float)cut->plane.offset)
                                    << (i % 64);
    }
}

// Only a cut that finishes a side is worth the test for two.
HW_INLINE size_t least_hulls(const judge *j, const hw_cut *cut) {
    int rest = cut->pieces[0] == 1;
    if (cut->pieces[!rest] > 1) {
        return 4;
    }
    if (cut->pieces[rest] == 1) {
        return 2;
    }
    hw_sample_set side = rest ? cut->above : hw_complement(cut->above);
    return cut->pieces[rest] < MOST_FOR_TWO && hw_makes_two_groups(j->sight, side) ? 3 : 4;
}

// How much the estimate rises, less what the cut is worth beyond it.
HW_INLINE float measure_rise(const judge *j, const hw_cut *cut, const hw_division *sides,
                             int levels) {
    float rise = CUT_COST - j->whole[0] - ORIGIN_BONUS[cut->origin];
    for (int side = 0; side < 2; side++) {
        rise += cut->pieces[side] - (cut->pieces[side] == 1 ? FIT_BONUS : 0);
    }
    for (int level = 1; level < levels; level++) {
        float pieces[2];
        count_pieces(j, level, sides, pieces);
        rise += LEVEL_WEIGHTS[level] * (pieces[0] + pieces[1] - j->whole[level]);
    }
    return rise;
}

HW_INLINE void rate_body(const judge *j, hw_cut *cut, int levels) {
    classify(j->sight, cut);
    int above = hw_count_common(&cut->above, &cut->above);
    if (above < 2 || above > HW_SAMPLES - 2) {
        cut->cost = INFINITY;
        return;
    }
    hw_division sides;
    hw_divide_samples(&sides, cut->above);
    count_pieces(j, 0, &sides, cut->pieces);
    float pieces = cut->pieces[0] + cut->pieces[1];
    cut->least = least_hulls(j, cut);
    if (cut->least <= 3) { // The end is in sight, and nothing matters more than the count.
        cut->cost = measure_rise(j, cut, &sides, levels) + 100 * (float)cut->least - 1000;
    } else if (j->most != SIZE_MAX) { // No use as it is, but a climb may get there.
        cut->cost = pieces;
    } else {
        float rise = measure_rise(j, cut, &sides, levels);
        float share = (cut->pieces[1] / pieces + (float)above / HW_SAMPLES) / 2;
        float root = sqrtf(share * (1 - share));
        // This power is close to the entropy, and rounds alike everywhere.
        cut->cost = (rise > 0.01F ? rise : 0.01F) / (root * sqrtf(root));
    }
}
HW_KERNEL(rate, (const judge *j, hw_cut *cut, int levels), (j, cut, levels))

HW_INLINE void rate_whole_body(judge *j) {
    hw_division undivided;
    hw_divide_samples(&undivided, (hw_sample_set){0});
    for (int level = 0; level < HW_SIGHT_LEVELS; level++) {
        hw_tally_others(&j->others[level], j->sight->seen[level]);
        float pieces[2];
        count_pieces(j, level, &undivided, pieces);
        j->whole[level] = pieces[0];
    }
}
HW_KERNEL(rate_whole, (judge * j), (j))

static void rate_range(size_t begin, size_t end, void *user) {
    const judge *j = user;
    for (size_t i = begin; i < end; i++) {
        HW_DISPATCH(j->avx2, rate)(j, &j->cuts[i], 1);
    }
}

static void add_plane(judge *j, hw_vec3 normal, double offset, hw_cut_origin origin) {
    j->cuts[j->count++] = (hw_cut){.plane = {normal, offset}, .origin = origin};
}

static void add_stations(judge *j, hw_vec3 normal, hw_random *random) {
    double low = INFINITY, high = -INFINITY;
    // The first samples are the best spread, and span nearly all of the part.
    for (size_t i = 0; i < HW_SAMPLES / 4; i++) {
        double height = hw_dot(normal, hw_sample_position(j->sight, i));
        low = hw_min(low, height), high = hw_max(high, height);
    }
    double phase = 0.25 + 0.5 * hw_random_real(random);
    for (int i = 0; i < STATIONS; i++) {
        add_plane(j, normal, low + (high - low) * (i + phase) / STATIONS, HW_CUT_FREE);
    }
}

static hw_mat3 principal_axes(const hw_sight *sight) {
    hw_vec3 points[HW_SAMPLES];
    for (size_t i = 0; i < HW_SAMPLES; i++) {
        points[i] = hw_sample_position(sight, i);
    }
    return hw_principal_axes(points, HW_SAMPLES);
}

// The plane of each sample's triangle, just clear of it. At a concave edge this is the natural cut.
static void add_faces(judge *j, bool along_axes_only) {
    size_t first = j->count;
    for (size_t i = 0; i < HW_SAMPLES && j->count - first < FACES; i++) {
        hw_vec3 normal = j->sight->normals[i];
        double offset = hw_dot(normal, hw_sample_position(j->sight, i)) + FACE_CLEARANCE;
        bool known = hw_max_component(hw_vec3_abs(normal)) <= (along_axes_only ? 0.9999 : 0);
        for (size_t k = first; k < j->count && !known; k++) {
            known = fabs(j->cuts[k].plane.offset - offset) < FACE_CLEARANCE &&
                    hw_dot(j->cuts[k].plane.normal, normal) > 1 - 1e-8;
            j->cuts[k].origin = known ? HW_CUT_ON_FACE : j->cuts[k].origin;
        }
        if (!known) {
            add_plane(j, normal, offset, HW_CUT_FREE);
        }
    }
}

// A fillet or chamfer beside a flat face would leave a strip of it on the wrong side of its plane.
static void add_raised_faces(judge *j, double threshold) {
    for (size_t i = 0, count = j->count, raised = 0; i < count && raised < RAISED_FACES; i++) {
        const hw_cut *face = &j->cuts[i];
        for (int step = 1; step <= RAISES && face->origin == HW_CUT_ON_FACE; step++) {
            add_plane(j, face->plane.normal, face->plane.offset + step * RAISE * threshold,
                      HW_CUT_ABOVE_FACE);
        }
        raised += face->origin == HW_CUT_ON_FACE;
    }
}

// The first member from `start` on, going round, or HW_SAMPLES if there is none.
static uint32_t next_member(const hw_sample_set *set, uint32_t start) {
    uint64_t mask = UINT64_MAX << start % 64;
    for (uint32_t w = start / 64; w <= start / 64 + HW_SET_WORDS; w++, mask = UINT64_MAX) {
        uint64_t word = set->words[w % HW_SET_WORDS] & mask;
        if (word) {
            return w % HW_SET_WORDS * 64 + (uint32_t)__builtin_ctzll(word);
        }
    }
    return HW_SAMPLES;
}

// Planes across chords that leave the solid.
static void add_bisectors(judge *j, size_t count, hw_random *random) {
    for (size_t tries = 8 * count; count > 0 && tries > 0; tries--) {
        uint32_t a = hw_random_below(random, HW_SAMPLES);
        hw_sample_set unseen = hw_complement(j->sight->seen[0][a]);
        uint32_t b = next_member(&unseen, hw_random_below(random, HW_SAMPLES));
        if (b != HW_SAMPLES) {
            hw_vec3 from = hw_sample_position(j->sight, a), to = hw_sample_position(j->sight, b);
            hw_vec3 normal = hw_normalize(hw_sub(to, from));
            add_plane(j, normal,
                      hw_dot(normal, hw_lerp(from, to, 0.2 + 0.6 * hw_random_real(random))),
                      HW_CUT_FREE);
            count--;
        }
    }
}

static bool alike(const hw_cut *a, const hw_cut *b, int margin) {
    int differing = 0;
    for (int w = 0; w < HW_SET_WORDS; w++) {
        differing += __builtin_popcountll(a->above.words[w] ^ b->above.words[w]);
    }
    return (a->origin == HW_CUT_ON_FACE) == (b->origin == HW_CUT_ON_FACE) &&
           (differing <= margin || differing >= HW_SAMPLES - margin);
}

// Moves the cheapest cuts that are not alike to the front, in order, and returns how many.
static size_t select_best(hw_cut *cuts, size_t count, size_t wanted, int margin) {
    size_t kept = 0;
    for (size_t seen = 0; kept < wanted && seen < count; seen++) {
        size_t least = seen;
        for (size_t i = seen; i < count; i++) {
            least = cuts[i].cost < cuts[least].cost ? i : least;
        }
        hw_cut cut = cuts[least];
        cuts[least] = cuts[seen];
        if (isinf(cut.cost)) {
            break;
        }
        bool repeats = false;
        for (size_t i = 0; i < kept; i++) {
            repeats |= alike(&cuts[i], &cut, margin);
        }
        if (!repeats) {
            cuts[kept++] = cut;
        }
    }
    return kept;
}

// A sample that lies near the plane, for it to turn about.
static hw_vec3 pivot_on(const hw_sight *sight, hw_plane plane, hw_random *random) {
    hw_vec3 best = {0, 0, 0};
    double least = INFINITY;
    for (int i = 0; i < 8; i++) {
        hw_vec3 p = hw_sample_position(sight, hw_random_below(random, HW_SAMPLES));
        double height = hw_plane_height(plane, p);
        if (fabs(height) < least) {
            least = fabs(height);
            best = hw_add_scaled(p, plane.normal, -height);
        }
    }
    return best;
}

typedef struct climb {
    const judge *judge;
    size_t count, steps;
    uint64_t seed;
} climb;

// Nudges a plane at random, keeping what helps. The original stays, as it may be a face's.
static void climb_range(size_t begin, size_t end, void *user) {
    const climb *c = user;
    const judge *j = c->judge;
    for (size_t i = begin; i < end; i++) {
        hw_random random = {c->seed + i};
        HW_DISPATCH(j->avx2, rate)(j, &j->cuts[i], HW_SIGHT_LEVELS);
        hw_cut best = j->cuts[i];
        for (size_t step = 0; step < c->steps; step++) {
            double size = hw_random_real(&random);
            hw_vec3 pivot = pivot_on(j->sight, best.plane, &random);
            hw_vec3 normal = hw_normalize(hw_add_scaled(
                best.plane.normal, hw_random_in_cube(&random), LARGEST_TURN * size * size));
            double shift = (2 * hw_random_real(&random) - 1) * j->sight->spacing;
            hw_cut trial = {.plane = {normal, hw_dot(normal, pivot) + shift}};
            HW_DISPATCH(j->avx2, rate)(j, &trial, HW_SIGHT_LEVELS);
            best = trial.cost < best.cost ? trial : best;
        }
        j->cuts[c->count + i] = best;
    }
}

static void list_planes(judge *j, const hw_problem *problem, size_t bisectors, hw_random *random) {
    bool along_axes_only = problem->boxes;
    add_faces(j, along_axes_only);
    add_raised_faces(j, problem->threshold);
    hw_mat3 axes = principal_axes(j->sight);
    for (int axis = 0; axis < 3; axis++) {
        add_stations(j, hw_unit_axis(axis), random);
        add_stations(j, along_axes_only ? hw_unit_axis(axis) : hw_mat3_column(axes, axis), random);
    }
    add_bisectors(j, along_axes_only ? 0 : bisectors, random);
}

size_t hw_propose_cuts(hw_task *task, const hw_problem *problem, const hw_sight *sight, size_t most,
                       hw_random *random, hw_cut *best, size_t wanted) {
    hw_arena *scratch = hw_scratch_begin(task);
    double breadth = sqrt(problem->effort);
    size_t bisectors = (size_t)(BISECTORS * breadth);
    judge j = {sight, .avx2 = hw_use_avx2(task), .most = most,
               .cuts = HW_ALLOC(scratch, hw_cut,
                                6 * STATIONS + FACES + RAISES * RAISED_FACES + bisectors)};
    HW_DISPATCH(j.avx2, rate_whole)(&j);
    list_planes(&j, problem, bisectors, random);
    hw_parallel_ranges(task, j.count, CUTS_PER_TASK, rate_range, &j);

    size_t count = select_best(j.cuts, j.count, CLIMBS, CLIMB_MARGIN);
    size_t steps = problem->boxes ? 0 : (size_t)(CLIMB_STEPS * breadth);
    hw_parallel_ranges(task, count, 1, climb_range,
                       &(climb){&j, count, steps, hw_random_bits(random)});
    count = select_best(j.cuts, 2 * count, wanted, FINAL_MARGIN);
    size_t given = 0;
    for (size_t i = 0; i < count; i++) {
        if (j.cuts[i].least <= most) {
            best[given++] = j.cuts[i];
        }
    }
    hw_scratch_end(scratch);
    return given;
}
