// Large neighbourhood search. Early rounds also accept a slightly worse cut of three parts into
// three, which moves the slack around until three neighbours can become two.
#include "process/decompose/recut.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/parallel.h"
#include "process/decompose/merge.h"
#include "process/decompose/reach.h"
#include "process/decompose/split.h"

enum {
    LARGEST_GROUP = 3,
    MOST_ROUNDS = 3,
    PARTS_PER_ROUND = 6,
    PASSES = 2, // Of each move in a round.
    LAST_PASSES = 5,
    PARTNERS = 3, // A part is grouped with this many of its neighbours.
};

static const double THRESHOLD_PER_ROUND = 0.03;
// Shares of a hull's price: how much worse the first round may make a group, and the least gain
// that is worth a change at the end.
static const double FIRST_SLACK = 0.3, LEAST_GAIN = 0.01;

typedef struct move {
    size_t from, to; // Parts before, and at most after.
    double slack;
} move;

typedef struct group {
    uint32_t members[LARGEST_GROUP];
    double added; // A low value marks a promising group.
    uint64_t key;
    hw_part_list result;
} group;

typedef struct partners {
    const hw_neighbours *pairs[PARTNERS + 1]; // Closest first. The last is a spare.
    size_t count;
} partners;

typedef struct search {
    hw_board board;
    uint64_t seed;
    hw_map tried;
    hw_part_list best;
    double best_cost;

    // The pass in hand.
    move move;
    HW_ARRAY(group) groups;
} search;

static void add_partner(partners *list, const hw_neighbours *pair) {
    size_t i = list->count < PARTNERS ? list->count++ : PARTNERS;
    for (; i > 0 && list->pairs[i - 1]->added > pair->added; i--) {
        list->pairs[i] = list->pairs[i - 1];
    }
    list->pairs[i] = pair;
}

static void offer_group(hw_arena *scratch, search *s, group g) {
    g.key = s->move.to;
    for (size_t i = 0; i < s->move.from; i++) {
        g.key += hw_hash_integer(g.members[i] + 1) / 8;
    }
    if (!hw_map_find(&s->tried, g.key)) {
        HW_PUSH(scratch, &s->groups, g);
    }
}

// Adds to a pair each partner of either part.
static void offer_triples(hw_arena *scratch, search *s, const partners *lists,
                          const hw_neighbours *pair) {
    for (int end = 0; end < 2; end++) {
        uint32_t member = end ? pair->b : pair->a;
        for (size_t i = 0; i < lists[member].count; i++) {
            const hw_neighbours *next = lists[member].pairs[i];
            uint32_t third = next->a == member ? next->b : next->a;
            if (next != pair) {
                offer_group(scratch, s,
                            (group){{pair->a, pair->b, third}, pair->added + next->added});
            }
        }
    }
}

static void list_groups(hw_arena *scratch, search *s) {
    const hw_board *board = &s->board;
    partners *lists = HW_ALLOC_ZERO(scratch, partners, board->parts.count);
    for (size_t i = 0; i < board->pairs.count; i++) {
        const hw_neighbours *pair = &board->pairs.items[i];
        add_partner(&lists[pair->a], pair);
        add_partner(&lists[pair->b], pair);
    }
    for (size_t part = 0; part < board->parts.count; part++) {
        for (size_t i = 0; i < lists[part].count; i++) {
            const hw_neighbours *pair = lists[part].pairs[i];
            if (s->move.from == 2) {
                offer_group(scratch, s, (group){{pair->a, pair->b}, pair->added});
            } else {
                offer_triples(scratch, s, lists, pair);
            }
        }
    }
}

// A total order, so that every C library sorts alike.
static int by_promise(const void *left, const void *right) {
    const group *a = left, *b = right;
    if (a->added != b->added) {
        return a->added < b->added ? -1 : 1;
    }
    return memcmp(a->members, b->members, sizeof a->members);
}

// Keeps the most promising groups that share no part, so that all can be tried at once.
static void keep_disjoint_groups(hw_arena *scratch, search *s) {
    if (s->groups.count > 1) {
        qsort(s->groups.items, s->groups.count, sizeof(group), by_promise);
    }
    bool *taken = HW_ALLOC_ZERO(scratch, bool, s->board.parts.count);
    size_t kept = 0;
    for (size_t i = 0; i < s->groups.count; i++) {
        group g = s->groups.items[i];
        bool clashes = false;
        for (size_t k = 0; k < s->move.from; k++) {
            clashes |= taken[g.members[k]];
        }
        for (size_t k = 0; k < s->move.from && !clashes; k++) {
            taken[g.members[k]] = true;
        }
        if (!clashes) {
            hw_map_insert(s->board.arena, &s->tried, g.key, NULL);
            s->groups.items[kept++] = g;
        }
    }
    s->groups.count = kept;
}

// Natural convex pieces, such as the boards of a shelf, have nothing to gain from a new shape.
static bool are_snug(const hw_problem *problem, const hw_mesh *hulls, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (hw_hull_depth_sampled(&problem->space, &hulls[i], 0) > 0) {
            return false;
        }
    }
    return true;
}

static void recut_group(hw_task *task, hw_arena *out, size_t index, void *user) {
    search *s = user;
    group *g = &s->groups.items[index];
    const hw_problem *problem = s->board.problem;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_part members[LARGEST_GROUP];
    hw_mesh hulls[LARGEST_GROUP];
    hw_budget budget = {s->move.to, s->move.slack * problem->hull_price};
    for (size_t i = 0; i < s->move.from; i++) {
        members[i] = s->board.parts.items[g->members[i]];
        hulls[i] = members[i].cover.mesh;
        budget.cost += hw_part_cost(problem, &members[i]);
    }
    if (s->move.from == s->move.to && are_snug(problem, hulls, s->move.from)) {
        return;
    }
    hw_part joined = hw_join_parts(scratch, members, s->move.from);
    joined.cover.mesh = hw_mesh_concatenate(scratch, hulls, s->move.from);
    if (s->move.to < s->move.from && !hw_may_split_in_two(scratch, problem, &joined)) {
        return;
    }
    hw_part_list pieces = hw_split_part(task, scratch, problem, &joined, budget, s->seed + g->key);
    for (size_t i = 0; i < pieces.count; i++) {
        HW_PUSH(out, &g->result, hw_copy_part(out, &pieces.items[i]));
    }
}

static void remember_if_best(search *s) {
    double cost = 0;
    for (uint32_t i = 0; i < s->board.parts.count; i++) {
        cost +=
            hw_is_live(&s->board, i) ? hw_part_cost(s->board.problem, &s->board.parts.items[i]) : 0;
    }
    if (cost < s->best_cost) {
        s->best = hw_live_parts(s->board.arena, &s->board);
        s->best_cost = cost;
    }
}

static void make_pass(hw_task *task, search *s, move m) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_board *board = &s->board;
    s->move = m;
    memset(&s->groups, 0, sizeof s->groups);
    list_groups(scratch, s);
    keep_disjoint_groups(scratch, s);
    hw_parallel_for(task, board->arena, s->groups.count, recut_group, s);
    for (size_t i = 0; i < s->groups.count; i++) {
        const group *g = &s->groups.items[i];
        for (size_t k = 0; k < m.from && g->result.count > 0; k++) {
            hw_retire(board, g->members[k]);
        }
        for (size_t k = 0; k < g->result.count; k++) {
            HW_PUSH(board->arena, &board->parts, g->result.items[k]);
        }
    }
    hw_merge_parts(task, board);
    remember_if_best(s);
    hw_scratch_end(scratch);
}

// A shape of few parts has few to lose, and at a fine threshold each round costs more.
static int count_rounds(const hw_problem *problem, size_t parts) {
    double affordable = hw_clamp(problem->threshold / THRESHOLD_PER_ROUND, 1, MOST_ROUNDS);
    return (int)(hw_min(affordable, (double)parts / PARTS_PER_ROUND) * problem->effort + 0.3);
}

hw_part_list hw_recut_parts(hw_task *task, hw_arena *out, const hw_problem *problem,
                            hw_part_list parts, uint64_t seed) {
    search s = {hw_make_board(out, problem, parts), seed, .best_cost = INFINITY};
    hw_merge_parts(task, &s.board);
    remember_if_best(&s);
    int rounds = count_rounds(problem, s.best.count);
    for (int round = 0; round <= rounds; round++) {
        hw_progress(task, "decompose", (round + 2.0) / (rounds + 3));
        move drop_one = {3, 2, 0};
        move reshape = round < rounds ? (move){3, 3, FIRST_SLACK * (1 - 0.5 * round / rounds)}
                                      : (move){2, 2, -LEAST_GAIN};
        // A pass takes each part once, and so reaches only some of the groups.
        for (int pass = 0; pass < PASSES + (round < rounds ? PASSES : LAST_PASSES); pass++) {
            make_pass(task, &s, pass < PASSES ? drop_one : reshape);
        }
    }
    return s.best;
}
