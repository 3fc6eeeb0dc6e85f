#include "process/decompose/split.h"

#include "base/parallel.h"
#include "process/decompose/cuts.h"
#include "tune.h"

enum { MAX_TRIALS = 8 };

// A proposed cut, made on the real triangles.
typedef struct trial {
    hw_cut cut;
    hw_part sides[2];
    double cost;
} trial;

typedef struct trials {
    const hw_problem *problem;
    const hw_part *part;
    const hw_sight *sight;
    trial items[MAX_TRIALS];
} trials;

static bool should_fit(const hw_cut *cut, int side) {
    return cut->pieces[side] <= 1 + T(TRYFIT, 0.01);
}

static int count_fitting(const trial *t) {
    return t->sides[0].fits + t->sides[1].fits;
}

static void make_cut(hw_arena *out, const trials *all, trial *t) {
    hw_cut_part(out, all->problem, all->part, t->cut.plane, t->sides);
    if (t->sides[0].point_count == 0 || t->sides[1].point_count == 0) {
        t->cost = INFINITY;
        return;
    }
    for (int side = 0; side < 2; side++) {
        if (should_fit(&t->cut, side)) {
            hw_cover_part(out, all->problem, &t->sides[side]);
        }
    }
    int fitting = count_fitting(t);
    int promised = (t->cut.pieces[0] == 1) + (t->cut.pieces[1] == 1);
    t->cost = fitting == 2 ? t->sides[0].volume + t->sides[1].volume - 1e6
              : promised == 2
                  ? t->cut.cost + 100 * (2 - fitting)
                  : t->cut.cost + (fitting < promised ? (t->cut.cost < 0 ? 100 : T(BROKEN, 1)) : 0);
}

// Samples miss the last sliver of a side. When that spoils it, the plane backs off a little.
static void run_trial(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    trials *all = user;
    trial *t = &all->items[index];
    make_cut(out, all, t);
    for (int round = 0; round < T(SLIDES, 2) && isfinite(t->cost); round++) {
        bool spoilt[2] = {should_fit(&t->cut, 0) && !t->sides[0].fits,
                          should_fit(&t->cut, 1) && !t->sides[1].fits};
        if (spoilt[0] == spoilt[1]) {
            break;
        }
        trial slid = {t->cut};
        slid.cut.plane.offset +=
            (spoilt[0] ? -1 : 1) * T(SLIDE, 0.4) * (round + 1) * all->sight->spacing;
        make_cut(out, all, &slid);
        *t = slid.cost < t->cost ? slid : *t;
    }
}

static hw_plane halving_plane(const hw_part *part) {
    hw_box box = hw_point_bounds(part->surface.vertices, part->point_count);
    hw_vec3 size = hw_box_size(box);
    int axis = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
    return (hw_plane){hw_unit_axis(axis), hw_component(hw_box_centre(box), axis)};
}

static trial choose_cut(hw_task *task, hw_arena *out, const hw_problem *problem,
                        const hw_part *part, size_t most, hw_random *random) {
    hw_arena *scratch = hw_scratch_begin(task);
    trials all = {problem, part, hw_survey_part(scratch, problem, part, HW_SAMPLES, random)};
    if (most <= 4 && !hw_can_group(all.sight, (hw_sample_set){{-1, -1, -1, -1}}, (int)most)) {
        hw_scratch_end(scratch);
        return (trial){.cost = INFINITY};
    }
    hw_cut cuts[MAX_TRIALS];
    size_t count = hw_propose_cuts(task, problem, all.sight, most, random, cuts, T(TRIALS, 4));
    if (count > 0) {
        int promised = should_fit(&cuts[0], 0) + should_fit(&cuts[0], 1);
        count = hw_min_size(count, promised == 2 ? count : promised ? T(PEELS, 2) : 1);
    }
    for (size_t i = 0; i < count; i++) {
        all.items[i] = (trial){cuts[i]};
    }
    hw_parallel_for(task, out, count, run_trial, &all);
    trial best = {.cost = INFINITY};
    for (size_t i = 0; i < count; i++) {
        best = all.items[i].cost < best.cost ? all.items[i] : best;
    }
    if (isinf(best.cost) && most == SIZE_MAX) {
        best.cut = (hw_cut){halving_plane(part), .pieces = {1, 1}};
        make_cut(out, &all, &best);
    }
    hw_scratch_end(scratch);
    return best;
}

typedef struct branches {
    const hw_problem *problem;
    hw_part *sides;
    size_t most[2];
    uint64_t seeds[2];
    hw_parts pieces[2];
} branches;

static void split_side(hw_task *task, hw_arena *out, size_t side, void *user) {
    branches *both = user;
    if (both->sides[side].fits) {
        HW_PUSH(out, &both->pieces[side], hw_copy_part(out, &both->sides[side]));
    } else if (both->most[side] > 1) {
        both->pieces[side] = hw_split_part(task, out, both->problem, &both->sides[side],
                                           both->most[side], both->seeds[side]);
    }
}

hw_parts hw_split_part(hw_task *task, hw_arena *out, const hw_problem *problem, const hw_part *part,
                       size_t most, uint64_t seed) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_random random = {seed};
    if (most <= 4 && part->cover.mesh.vertex_count && part->volume == 0 &&
        !hw_can_group(hw_survey_part(scratch, problem, part, 64, &random), (hw_sample_set){{-1}},
                      (int)most)) {
        hw_scratch_end(scratch);
        return (hw_parts){0};
    }
    trial cut = choose_cut(task, scratch, problem, part, most, &random);
    hw_parts pieces = {0};
    for (int side = 0; side < 2 && isfinite(cut.cost); side++) {
        if (cut.sides[side].cover.mesh.vertex_count == 0 && cut.cut.pieces[side] < T(SURE, 1.6)) {
            hw_cover_part(scratch, problem, &cut.sides[side]);
        }
    }
    size_t least[2] = {2 - cut.sides[0].fits, 2 - cut.sides[1].fits};
    if (isfinite(cut.cost) && least[0] + least[1] <= most) {
        branches both = {
            problem,
            cut.sides,
            {most == SIZE_MAX ? most : most - least[1], most == SIZE_MAX ? most : most - least[0]}};
        both.seeds[0] = hw_random_bits(&random);
        both.seeds[1] = hw_random_bits(&random);
        hw_parallel_for(task, out, 2, split_side, &both);
        if (both.pieces[0].count && both.pieces[1].count &&
            both.pieces[0].count + both.pieces[1].count <= most) {
            for (int side = 0; side < 2; side++) {
                for (size_t i = 0; i < both.pieces[side].count; i++) {
                    HW_PUSH(out, &pieces, both.pieces[side].items[i]);
                }
            }
        }
    }
    hw_scratch_end(scratch);
    return pieces;
}
