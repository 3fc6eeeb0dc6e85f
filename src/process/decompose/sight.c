#include "process/decompose/sight.h"

#include <string.h>

#include "base/parallel.h"
#include "process/decompose/samples.h"

enum { ROWS_PER_TASK = 64, CELLS_PER_STEP = 6, FEWEST_STEPS = 4, MOST_STEPS = 12 };

// The depth limit of each level, as a share of the threshold.
static const double LEVELS[HW_SIGHT_LEVELS] = {1, 0.7, 0.4};
// The limit falls to this share of the deepest chord, so that some chords always guide the cut.
static const double SHARE_OF_DEEPEST = 0.8;

typedef struct chords {
    const hw_space *space;
    float x[HW_SAMPLES], y[HW_SAMPLES], z[HW_SAMPLES]; // In cells, from the first cell's corner.
    // Each row has the chords to earlier samples, and then 16 zeros.
    uint8_t depths[HW_SAMPLES][HW_SAMPLES + 16], deepest[HW_SAMPLES];
    size_t count;
    int steps;
} chords;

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

// Marks the chords that are too deep, mirrors them across the diagonal, and takes the rest.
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
    hw_pick_samples(scratch, sight, problem, part, random);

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
