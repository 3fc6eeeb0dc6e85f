// A sample that sees n others of its side needs 1/n of a hull, and the sum over the side estimates
// its hulls: the Caro-Wei bound, which is exact for separate convex pieces. A cut between natural
// pieces leaves the sum as it was, and any other raises it. Cuts are ranked by that rise over the
// progress that they make, which is the entropy of the split.
#include "process/decompose/cuts.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/simd.h"
#include "tune.h"

// Far more than rounding error, and far less than any threshold.
static const double FACE_CLEARANCE = 2e-5;

typedef struct judge {
    const hw_sight *sight;
    float whole[HW_SIGHT_LEVELS]; // The estimate before the cut.
    bool avx2;
    size_t most;
    hw_cut *cuts;
    size_t count;
} judge;

HW_INLINE hw_sample_set complement(hw_sample_set set) {
    for (int w = 0; w < HW_SET_WORDS; w++) {
        set.words[w] = ~set.words[w];
    }
    return set;
}

// Exactly 1 when all of the set see each other.
HW_INLINE float count_pieces(const hw_sight *sight, int level, hw_sample_set set) {
    int size = hw_count_common(&set, &set);
    float own_share = sight->reciprocals[size], extra = 0;
    for (int w = 0; w < HW_SET_WORDS; w++) {
        for (uint64_t rest = set.words[w]; rest; rest &= rest - 1) {
            const hw_sample_set *seen = &sight->seen[level][64 * w + __builtin_ctzll(rest)];
            extra += sight->reciprocals[hw_count_common(seen, &set)] - own_share;
        }
    }
    return 1 + extra;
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

HW_INLINE void rate_body(const judge *j, hw_cut *cut, int levels) {
    classify(j->sight, cut);
    hw_sample_set sides[2] = {complement(cut->above), cut->above};
    int above = hw_count_common(&cut->above, &cut->above);
    if (above < 2 || above > HW_SAMPLES - 2) {
        cut->cost = INFINITY;
        cut->pieces[0] = cut->pieces[1] = INFINITY;
        return;
    }
    float rise = T(C0, 0.3) - j->whole[0] - (cut->on_face ? T(FACE, 0.15) : 0);
    for (int side = 0; side < 2; side++) {
        float pieces = cut->pieces[side] = count_pieces(j->sight, 0, sides[side]);
        // A side that almost fits needs two hulls all the same.
        cut->least[side] = pieces == 1                                                       ? 1
                           : pieces < T(BIP, 2.01) && hw_can_group(j->sight, sides[side], 2) ? 2
                                                                                             : 3;
        rise += pieces == 1 ? 1 - T(BONUS, 0.08)
                            : pieces - (cut->least[side] == 2 ? T(BONUS2, 0.03) : 0);
    }
    float weights[] = {1, T(W1, 0.3), T(W2, 0.15)};
    for (int level = 1; level < levels; level++) {
        rise += weights[level] * (count_pieces(j->sight, level, sides[0]) +
                                  count_pieces(j->sight, level, sides[1]) - j->whole[level]);
    }
    // Entropy, closely enough, and without a logarithm.
    float share = cut->pieces[0] / (cut->pieces[0] + cut->pieces[1]);
    share = T(MIX, .5) * share + (1 - T(MIX, .5)) * (1 - (float)above / HW_SAMPLES);
    float progress = sqrtf(share * (1 - share));
    progress *= T(POW, 1) ? sqrtf(progress) : 1;
    int least = cut->least[0] + cut->least[1];
    bool certain = cut->least[0] < 3 && cut->least[1] < 3 && least <= T(CERTAIN, 4);
    cut->cost = certain        ? rise - 1000 + 100 * least
                : j->most <= 4 ? cut->pieces[0] + cut->pieces[1]
                               : hw_max(rise, 0.01) / progress;
}
HW_KERNEL(rate, (const judge *j, hw_cut *cut, int levels), (j, cut, levels))

static void rate_range(size_t begin, size_t end, void *user) {
    const judge *j = user;
    for (size_t i = begin; i < end; i++) {
        HW_DISPATCH(j->avx2, rate)(j, &j->cuts[i], 1);
    }
}

static void add_plane(judge *j, hw_vec3 normal, double offset, bool on_face) {
    j->cuts[j->count++] = (hw_cut){.plane = {normal, offset}, .on_face = on_face};
}

static void add_stations(judge *j, hw_vec3 normal, int stations, hw_random *random) {
    double low = INFINITY, high = -INFINITY;
    // The first samples are the best spread, and span nearly all of the part.
    for (size_t i = 0; i < HW_SAMPLES / 4; i++) {
        double height = hw_dot(normal, hw_sample_position(j->sight, i));
        low = hw_min(low, height), high = hw_max(high, height);
    }
    double phase = 0.25 + 0.5 * hw_random_real(random);
    for (int i = 0; i < stations; i++) {
        add_plane(j, normal, low + (high - low) * (i + phase) / stations, false);
    }
}

static hw_mat3 principal_axes(const hw_sight *sight) {
    hw_vec3 mean = {0, 0, 0};
    for (size_t i = 0; i < HW_SAMPLES; i++) {
        mean = hw_add_scaled(mean, hw_sample_position(sight, i), 1.0 / HW_SAMPLES);
    }
    hw_vec3 x = {0, 0, 0}, y = x, z = x;
    for (size_t i = 0; i < HW_SAMPLES; i++) {
        hw_vec3 p = hw_sub(hw_sample_position(sight, i), mean);
        x = hw_add_scaled(x, p, p.x), y = hw_add_scaled(y, p, p.y), z = hw_add_scaled(z, p, p.z);
    }
    hw_mat3 axes;
    hw_symmetric_eigen(hw_mat3_from_columns(x, y, z), &axes);
    return axes;
}

// The plane of each sample's triangle, just clear of it. At a concave edge this is the natural cut.
static void add_faces(judge *j, size_t most) {
    size_t first = j->count;
    for (size_t i = 0; i < HW_SAMPLES && j->count - first < most; i++) {
        hw_vec3 normal = j->sight->normals[i];
        double offset = hw_dot(normal, hw_sample_position(j->sight, i)) + FACE_CLEARANCE;
        bool known = hw_length_squared(normal) == 0;
        for (size_t k = first; k < j->count && !known; k++) {
            known = fabs(j->cuts[k].plane.offset - offset) < FACE_CLEARANCE &&
                    hw_dot(j->cuts[k].plane.normal, normal) > 1 - 1e-8;
            j->cuts[k].on_face |= known;
        }
        if (!known) {
            add_plane(j, normal, offset, false);
        }
    }
}

// Planes across chords that leave the solid.
static void add_bisectors(judge *j, size_t count, hw_random *random) {
    for (size_t tries = 8 * count; count > 0 && tries > 0; tries--) {
        uint32_t a = hw_random_below(random, HW_SAMPLES);
        hw_sample_set unseen = complement(j->sight->seen[0][a]);
        uint32_t start = hw_random_below(random, HW_SAMPLES), b = a;
        for (uint32_t k = 0; k < HW_SAMPLES && b == a; k++) {
            b = hw_set_has(&unseen, (start + k) % HW_SAMPLES) ? (start + k) % HW_SAMPLES : a;
        }
        if (b != a) {
            hw_vec3 from = hw_sample_position(j->sight, a), to = hw_sample_position(j->sight, b);
            hw_vec3 normal = hw_normalize(hw_sub(to, from));
            add_plane(j, normal,
                      hw_dot(normal, hw_lerp(from, to, 0.2 + 0.6 * hw_random_real(random))), false);
            count--;
        }
    }
}

static int by_cost(const void *left, const void *right) {
    const hw_cut *a = left, *b = right;
    return (a->cost > b->cost) - (a->cost < b->cost);
}

static bool alike(const hw_cut *a, const hw_cut *b, int margin) {
    int differing = 0;
    for (int w = 0; w < HW_SET_WORDS; w++) {
        differing += __builtin_popcountll(a->above.words[w] ^ b->above.words[w]);
    }
    return a->on_face == b->on_face && (differing <= margin || differing >= HW_SAMPLES - margin);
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

static hw_vec3 random_offset(hw_random *random) {
    double x = hw_random_real(random), y = hw_random_real(random), z = hw_random_real(random);
    return hw_v3(2 * x - 1, 2 * y - 1, 2 * z - 1);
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
            hw_vec3 normal = hw_normalize(hw_add_scaled(best.plane.normal, random_offset(&random),
                                                        T(TURN, 0.4) * size * size));
            double shift = (2 * hw_random_real(&random) - 1) * j->sight->spacing * T(SHIFT, 1);
            hw_cut trial = {.plane = {normal, hw_dot(normal, pivot) + shift}};
            HW_DISPATCH(j->avx2, rate)(j, &trial, HW_SIGHT_LEVELS);
            best = trial.cost < best.cost ? trial : best;
        }
        j->cuts[c->count + i] = best;
    }
}

size_t hw_propose_cuts(hw_task *task, const hw_problem *problem, const hw_sight *sight, size_t most,
                       hw_random *random, hw_cut *best, size_t wanted) {
    hw_arena *scratch = hw_scratch_begin(task);
    int stations = T(STATIONS, 12);
    size_t faces = T(FACES, 128), bisectors = T(BISECT, 160) * problem->effort,
           starts = T(STARTS, 6);
    judge j = {sight, .avx2 = hw_use_avx2(task), .most = most,
               .cuts = HW_ALLOC(scratch, hw_cut, 6 * stations + faces + bisectors + 2 * starts)};
    for (int level = 0; level < HW_SIGHT_LEVELS; level++) {
        j.whole[level] = count_pieces(sight, level, complement((hw_sample_set){0}));
    }
    add_faces(&j, faces);
    hw_mat3 axes = principal_axes(sight);
    for (int axis = 0; axis < 3; axis++) {
        add_stations(&j, hw_unit_axis(axis), stations, random);
        add_stations(&j, hw_mat3_column(axes, axis), stations, random);
    }
    add_bisectors(&j, bisectors, random);
    hw_parallel_ranges(task, j.count, 64, rate_range, &j);

    size_t count = select_best(j.cuts, j.count, starts, T(MARGIN, 12));
    climb c = {&j, count, T(CLIMB, 30) * problem->effort, hw_random_bits(random)};
    hw_parallel_ranges(task, count, 1, climb_range, &c);
    count = select_best(j.cuts, 2 * count, wanted, T(MARGIN2, 2));
    size_t given = 0;
    for (size_t i = 0; i < count; i++) {
        if ((size_t)(j.cuts[i].least[0] + j.cuts[i].least[1]) <= most ||
            (most == 2 && j.cuts[i].pieces[0] + j.cuts[i].pieces[1] <= 2 + T(NEARLY, 0.002))) {
            best[given++] = j.cuts[i];
        }
    }
    (void)by_cost;
    hw_scratch_end(scratch);
    return given;
}
