// Samples propose the cuts, and the real triangles decide.
#include "process/decompose/split.h"

#include "base/parallel.h"
#include "process/decompose/cuts.h"
#include "process/decompose/reach.h"

enum {
    TRIALS = 3,
    SNUG_TRIALS = 2, // Of which this many are made even when the first finishes the part.
    SLIDES = 2,
    QUICK_SAMPLES = 64,
    // When samples keep missing what is wrong with a part, it is cut at its hull's deepest point.
    // If that goes on it is halved, which must end, since a part much smaller than the threshold
    // fits.
    SAMPLE_MISSES = 2,
    MOST_MISSES = 6,
};

// Estimates of a side's hulls: up to the first it should fit, and up to the second it might.
static const double LIKELY_ONE = 1.002, PERHAPS_ONE = 2;
// Both sides of a slice have at most this estimate, and this share of the part's diagonal.
static const double FEW_BLOCKED = 1.15, SLICE_WIDTH = 0.9;
static const double THIN = 0.25;      // Of the threshold.
static const double SLIDE_STEP = 0.4; // Of the samples' spacing.
// When a cut is over the budget by this share of a hull, the next will be no better.
static const double HOPELESS = 0.1;

typedef struct search {
    hw_task *task;
    hw_arena *arena;
    const hw_problem *problem;
    const hw_part *part;
    const hw_sight *sight;
    double volume_limit; // For a cut that finishes both sides.
} search;

// A proposed cut, made on the real triangles.
typedef struct trial {
    const hw_problem *problem;
    hw_cut cut;
    hw_part sides[2];
    bool made;  // Both sides have something.
    int spoilt; // How many sides should fit, and do not.
} trial;

static bool should_fit(const hw_cut *cut, int side) {
    return cut->pieces[side] <= LIKELY_ONE;
}

static bool should_finish(const hw_cut *cut) {
    return should_fit(cut, 0) && should_fit(cut, 1);
}

static double trial_volume(const trial *t) {
    return t->sides[0].volume + t->sides[1].volume;
}

static void cover_side(hw_task *task, hw_arena *out, size_t side, void *user) {
    (void)task;
    trial *t = user;
    hw_cover_part(out, t->problem, &t->sides[side]);
}

static void check_side(hw_task *task, hw_arena *out, size_t side, void *user) {
    (void)task, (void)out;
    trial *t = user;
    hw_check_part(t->problem, &t->sides[side]);
}

static trial make_cut(const search *s, hw_cut cut) {
    trial t = {s->problem, cut};
    hw_cut_part(s->arena, s->problem, s->part, cut.plane, t.sides);
    t.made = t.sides[0].point_count > 0 && t.sides[1].point_count > 0;
    if (t.made && should_finish(&cut)) {
        hw_parallel_for(s->task, s->arena, 2, cover_side, &t);
        t.made = trial_volume(&t) < s->volume_limit;
        hw_parallel_for(s->task, NULL, t.made ? 2 : 0, check_side, &t);
    } else if (t.made && (should_fit(&cut, 0) || should_fit(&cut, 1))) {
        cover_side(s->task, s->arena, should_fit(&cut, 1), &t);
        check_side(s->task, s->arena, should_fit(&cut, 1), &t);
    }
    for (int side = 0; side < 2; side++) {
        t.spoilt += should_fit(&cut, side) && !t.sides[side].fits;
    }
    return t;
}

// Samples miss the last sliver of a side. When that spoils it, the plane backs off a little.
static trial try_cut(const search *s, hw_cut cut) {
    trial first = make_cut(s, cut);
    int side = should_fit(&cut, 1) && !first.sides[1].fits;
    for (int round = 1; round <= SLIDES && first.made && first.spoilt == 1; round++) {
        cut.plane.offset += (side ? 1 : -1) * SLIDE_STEP * round * s->sight->spacing;
        trial slid = make_cut(s, cut);
        if (!slid.made || slid.sides[side].fits) {
            return slid.made && !slid.spoilt ? slid : first;
        }
    }
    return first;
}

// Takes the first cut that keeps its promise, or the snuggest of those that finish.
static trial choose_among(search *s, const hw_cut *cuts, size_t count) {
    trial best = {0};
    for (size_t i = 0; i < count; i++) {
        bool settled = best.made && !best.spoilt;
        if (settled && !(should_finish(&best.cut) && should_finish(&cuts[i]) && i < SNUG_TRIALS)) {
            break;
        }
        trial t = try_cut(s, cuts[i]);
        if (t.made && (!best.made || !t.spoilt)) {
            best = t;
            s->volume_limit =
                !t.spoilt && should_finish(&t.cut) ? trial_volume(&t) : s->volume_limit;
        } else if (!t.made &&
                   trial_volume(&t) > s->volume_limit + HOPELESS * s->problem->hull_price) {
            break;
        }
    }
    return best;
}

static hw_cut halving_cut(const hw_part *part) {
    hw_box box = hw_point_bounds(part->surface.vertices, part->point_count);
    int axis = hw_longest_axis(box);
    return (hw_cut){{hw_unit_axis(axis), hw_component(hw_box_centre(box), axis)}, .pieces = {1, 1}};
}

static trial choose_cut(search *s, hw_budget budget, hw_random *random) {
    hw_arena *scratch = hw_scratch_begin(s->task);
    hw_cut cuts[TRIALS];
    size_t count = 0;
    bool guided =
        budget.pieces != SIZE_MAX || budget.misses < (s->problem->boxes ? 1 : SAMPLE_MISSES);
    if (guided) {
        s->sight = hw_survey_part(scratch, s->problem, s->part, HW_SAMPLES, random);
        // Where no chord is deep, the samples cannot tell why the part does not fit.
        guided = budget.pieces != SIZE_MAX || s->sight->has_deep_chord;
    }
    if (guided && (budget.pieces > 2 || hw_makes_two_groups(s->sight, hw_all_samples(s->sight)))) {
        count = hw_propose_cuts(s->task, s->problem, s->sight, budget.pieces, random, cuts, TRIALS);
    }
    trial best = choose_among(s, cuts, count);
    if (!best.made && budget.pieces == SIZE_MAX && budget.misses < MOST_MISSES &&
        !s->problem->boxes) {
        double shallow = s->problem->threshold / 2;
        hw_plane plane = hw_plane_at_deepest(&s->problem->space, &s->part->cover.mesh, shallow);
        best = make_cut(s, (hw_cut){plane, .pieces = {1, 1}});
    }
    if (!best.made && budget.pieces == SIZE_MAX) {
        best = make_cut(s, halving_cut(s->part));
    }
    hw_scratch_end(scratch);
    return best;
}

typedef struct branches {
    trial *cut;
    hw_budget budgets[2];
    uint64_t seeds[2];
    hw_part_list pieces[2];
} branches;

static void finish_side(hw_task *task, hw_arena *out, size_t side, void *user) {
    branches *both = user;
    const hw_problem *problem = both->cut->problem;
    hw_part *part = &both->cut->sides[side];
    if (part->volume == 0 && both->cut->cut.pieces[side] < PERHAPS_ONE) {
        hw_cover_part(hw_scratch_begin(task), problem, part);
        hw_check_part(problem, part);
    }
    if (part->fits) {
        HW_PUSH(out, &both->pieces[side], hw_copy_part(out, part));
    } else {
        both->pieces[side] =
            hw_split_part(task, out, problem, part, both->budgets[side], both->seeds[side]);
    }
}

// What is left for one side, after the least that the other can take.
static hw_budget budget_beside(const hw_problem *problem, hw_budget budget, const hw_part *other) {
    if (budget.pieces != SIZE_MAX) {
        budget.pieces -= other->fits ? 1 : 2;
        budget.cost -= other->fits ? hw_part_cost(problem, other) : 2 * problem->hull_price;
    }
    return budget;
}

static double height_of(const hw_part *side, hw_plane plane) {
    double height = 0;
    for (size_t i = 0; i < side->point_count; i++) {
        height = hw_max(height, fabs(hw_plane_height(plane, side->surface.vertices[i])));
    }
    return height;
}

// Samples can lead to ever thinner slices that all have the same trouble, such as small
// holes in a plate. Slicing does not help boxes either, nor what is already thin.
static bool only_slices(const trial *t) {
    hw_box boxes[2];
    bool few_blocked = true;
    double thickness = 0;
    for (int side = 0; side < 2; side++) {
        const hw_part *part = &t->sides[side];
        few_blocked &= t->cut.pieces[side] <= FEW_BLOCKED;
        boxes[side] = hw_point_bounds(part->surface.vertices, part->point_count);
        thickness += height_of(part, t->cut.plane);
    }
    if (!few_blocked && !t->problem->boxes && thickness > THIN * t->problem->threshold) {
        return false;
    }
    double lesser = hw_min(hw_length(hw_box_size(boxes[0])), hw_length(hw_box_size(boxes[1])));
    return lesser > SLICE_WIDTH * hw_length(hw_box_size(hw_box_union(boxes[0], boxes[1])));
}

static hw_part_list finish_sides(hw_task *task, hw_arena *out, trial *cut, hw_budget budget,
                                 hw_random *random) {
    branches both = {cut};
    // After a halving the samples get another try, since they may now see the trouble.
    bool was_halved = budget.misses >= MOST_MISSES;
    budget.misses = was_halved ? SAMPLE_MISSES - 1
                               : budget.misses + (should_finish(&cut->cut) || only_slices(cut));
    for (int side = 0; side < 2; side++) {
        both.budgets[side] = budget_beside(cut->problem, budget, &cut->sides[!side]);
        both.seeds[side] = hw_random_bits(random);
        if (both.budgets[side].pieces < (cut->sides[side].fits ? 1 : 2)) {
            return (hw_part_list){0};
        }
    }
    hw_parallel_for(task, out, 2, finish_side, &both);
    hw_part_list pieces = {0};
    double cost = 0;
    for (int side = 0; side < 2 && both.pieces[!side].count > 0; side++) {
        for (size_t i = 0; i < both.pieces[side].count; i++) {
            HW_PUSH(out, &pieces, both.pieces[side].items[i]);
            cost += hw_part_cost(cut->problem, &both.pieces[side].items[i]);
        }
    }
    bool whole = both.pieces[0].count > 0 && both.pieces[1].count > 0;
    return whole && cost < budget.cost ? pieces : (hw_part_list){0};
}

hw_part_list hw_split_part(hw_task *task, hw_arena *out, const hw_problem *problem,
                           const hw_part *part, hw_budget budget, uint64_t seed) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_random random = {seed};
    search s = {task, scratch, problem, part,
                .volume_limit = budget.cost - 2 * problem->hull_price};
    trial cut = choose_cut(&s, budget, &random);
    hw_part_list pieces =
        cut.made ? finish_sides(task, out, &cut, budget, &random) : (hw_part_list){0};
    hw_scratch_end(scratch);
    return pieces;
}

bool hw_may_split_in_two(hw_arena *scratch, const hw_problem *problem, const hw_part *part) {
    hw_sight *sight = hw_survey_part(scratch, problem, part, QUICK_SAMPLES, &(hw_random){0});
    return hw_makes_two_groups(sight, hw_all_samples(sight));
}
