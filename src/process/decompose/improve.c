#include "process/decompose/improve.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/random.h"
#include "process/decompose/reach.h"
#include "process/decompose/split.h"
#include "tune.h"

enum { MAX_GROUP = 4 };

typedef struct pair {
    uint32_t a, b;
    double added; // The volume that their common hull adds.
    bool fits;
} pair;

typedef HW_ARRAY(pair) pairs;

// Parts are only ever appended, so that an index keeps its meaning. A replaced one has no points.
typedef struct board {
    const hw_problem *problem;
    hw_arena *out, *scratch;
    hw_parts *parts;
    HW_ARRAY(hw_box) boxes;
    pairs pairs;
    size_t first_new_pair;
} board;

static bool is_live(const board *b, uint32_t index) {
    return b->parts->items[index].point_count > 0;
}

static hw_fitted_hull joint_cover(hw_arena *arena, const hw_problem *problem, const hw_part *a,
                                  const hw_part *b) {
    hw_mesh both = hw_mesh_concatenate(arena, (const hw_mesh[]){a->cover.mesh, b->cover.mesh}, 2);
    return hw_cover_points(arena, problem, both.vertices, both.vertex_count);
}

static void rate_pair(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out;
    board *b = user;
    pair *p = &b->pairs.items[b->first_new_pair + index];
    const hw_part *first = &b->parts->items[p->a], *second = &b->parts->items[p->b];
    hw_fitted_hull joint = joint_cover(hw_scratch_begin(task), b->problem, first, second);
    p->added = hw_mesh_volume(&joint.mesh) - first->volume - second->volume;
    p->fits = p->added < b->problem->hull_price &&
              hw_hull_fits(&b->problem->space, &joint.mesh, b->problem->threshold);
}

// Pairs the parts that are new since the last call with their neighbours.
static void pair_new_parts(hw_task *task, board *b) {
    b->first_new_pair = b->pairs.count;
    for (uint32_t i = (uint32_t)b->boxes.count; i < b->parts->count; i++) {
        const hw_mesh *hull = &b->parts->items[i].cover.mesh;
        hw_box box = hw_box_expand(hw_point_bounds(hull->vertices, hull->vertex_count),
                                   T(NEAR, 0.5) * b->problem->threshold);
        for (uint32_t k = 0; k < i; k++) {
            if (is_live(b, k) && hw_boxes_overlap(box, b->boxes.items[k])) {
                HW_PUSH(b->scratch, &b->pairs, (pair){k, i});
            }
        }
        HW_PUSH(b->scratch, &b->boxes, box);
    }
    hw_parallel_for(task, NULL, b->pairs.count - b->first_new_pair, rate_pair, b);
}

static void drop_dead_pairs(board *b) {
    size_t kept = 0;
    for (size_t i = 0; i < b->pairs.count; i++) {
        if (is_live(b, b->pairs.items[i].a) && is_live(b, b->pairs.items[i].b)) {
            b->pairs.items[kept++] = b->pairs.items[i];
        }
    }
    b->pairs.count = kept;
}

static void merge_all(hw_task *task, board *b) {
    for (;;) {
        drop_dead_pairs(b);
        pair_new_parts(task, b);
        pair *best = NULL;
        for (pair *p = b->pairs.items; p < b->pairs.items + b->pairs.count; p++) {
            best = p->fits && (!best || p->added < best->added) ? p : best;
        }
        if (!best) {
            return;
        }
        hw_part *items = b->parts->items;
        hw_part joined =
            hw_join_parts(b->out, (const hw_part[]){items[best->a], items[best->b]}, 2);
        hw_cover_part(b->out, b->problem, &joined);
        best->fits = joined.fits;
        if (joined.fits) {
            items[best->a].point_count = items[best->b].point_count = 0;
            HW_PUSH(b->out, b->parts, joined);
        }
    }
}

static void compact(hw_parts *parts) {
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        if (parts->items[i].point_count > 0) {
            parts->items[kept++] = parts->items[i];
        }
    }
    parts->count = kept;
}

void hw_merge_parts(hw_task *task, hw_arena *out, const hw_problem *problem, hw_parts *parts) {
    board b = {problem, out, hw_scratch_begin(task), parts};
    merge_all(task, &b);
    compact(parts);
    hw_scratch_end(b.scratch);
}

typedef struct group {
    uint32_t members[MAX_GROUP];
    size_t count, most;
    double order;
    uint64_t key;
    hw_parts result;
} group;

typedef struct round {
    board *board;
    HW_ARRAY(group) groups;
    uint64_t seed;
} recut_round;

static void recut_group(hw_task *task, hw_arena *out, size_t index, void *user) {
    recut_round *r = user;
    group *g = &r->groups.items[index];
    const hw_problem *problem = r->board->problem;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_part members[MAX_GROUP];
    hw_mesh hulls[MAX_GROUP];
    double saving = 0;
    for (size_t i = 0; i < g->count; i++) {
        members[i] = r->board->parts->items[g->members[i]];
        hulls[i] = members[i].cover.mesh;
        saving += members[i].volume + problem->hull_price;
    }
    hw_part joined = hw_join_parts(scratch, members, g->count);
    joined.cover.mesh = hw_mesh_concatenate(scratch, hulls, g->count);
    hw_parts pieces = hw_split_part(task, scratch, problem, &joined, g->most, r->seed + g->key);
    for (size_t i = 0; i < pieces.count; i++) {
        saving -= pieces.items[i].volume + problem->hull_price;
    }
    extern _Atomic long stat_tries[5][5], stat_wins[5][5], stat_gain[5][5];
    stat_tries[g->count][g->most]++;
    if (pieces.count && saving > T(MINSAVE, 0.03) * problem->hull_price) {
        stat_wins[g->count][g->most]++;
        stat_gain[g->count][g->most] += 1000 * saving / problem->hull_price;
        for (size_t i = 0; i < pieces.count; i++) {
            HW_PUSH(out, &g->result, hw_copy_part(out, &pieces.items[i]));
        }
    }
}
_Atomic long stat_tries[5][5], stat_wins[5][5], stat_gain[5][5];

static int by_order(const void *left, const void *right) {
    const group *a = left, *b = right;
    return a->order != b->order ? (a->order > b->order) - (a->order < b->order)
                                : (a->key > b->key) - (a->key < b->key);
}

static void offer(hw_arena *arena, recut_round *r, const hw_map *tried, group g) {
    g.key = g.most;
    for (size_t i = 0; i < g.count; i++) {
        g.key += hw_hash_integer(g.members[i] + 1) >> 3;
    }
    if (!hw_map_find(tried, g.key)) {
        HW_PUSH(arena, &r->groups, g);
    }
}

static void extend(hw_arena *arena, recut_round *r, const hw_map *tried, hw_map *seen, group g,
                   size_t size) {
    const board *b = r->board;
    uint64_t key = 0;
    for (size_t i = 0; i < g.count; i++) {
        key += hw_hash_integer(g.members[i] + 1) >> 3;
    }
    bool added;
    hw_map_insert(arena, seen, key, &added);
    if (!added) {
        return;
    }
    if (g.count == size) {
        offer(arena, r, tried, g);
        return;
    }
    // the few best next
    const pair *best[8];
    size_t n = 0, width = T(WIDTH, 3);
    for (const pair *p = b->pairs.items; p < b->pairs.items + b->pairs.count; p++) {
        int in = 0;
        for (size_t i = 0; i < g.count; i++)
            in += (g.members[i] == p->a) + (g.members[i] == p->b);
        if (in != 1)
            continue;
        size_t k = n < width ? n++ : width;
        for (; k > 0 && best[k - 1]->added > p->added; k--)
            best[k] = best[k - 1];
        best[k] = p;
    }
    for (size_t k = 0; k < n; k++) {
        group h = g;
        bool has_a = false;
        for (size_t i = 0; i < g.count; i++)
            has_a |= g.members[i] == best[k]->a;
        h.members[h.count++] = has_a ? best[k]->b : best[k]->a;
        h.order += best[k]->added;
        extend(arena, r, tried, seen, h, size);
    }
}

static void list_groups(hw_arena *arena, recut_round *r, const hw_map *tried, int kind) {
    const board *b = r->board;
    size_t size = kind > 4 ? kind - 4 + 2 : kind, most = kind <= 2   ? 2
                                                         : kind <= 4 ? size - 1
                                                                     : size;
    hw_map seen = {0};
    for (uint32_t i = 0; i < b->parts->count; i++) {
        if (is_live(b, i)) {
            extend(arena, r, tried, &seen, (group){{i}, 1, most, 0}, size);
        }
    }
}

void hw_recut_parts(hw_task *task, hw_arena *out, const hw_problem *problem, hw_parts *parts,
                    uint64_t seed) {
    board b = {problem, out, hw_scratch_begin(task), parts};
    merge_all(task, &b);
    hw_map tried = {0};
    const char *schedule = getenv("SCHED") ? getenv("SCHED") : "33322332311";
    for (; *schedule; schedule++) {
        hw_arena *scratch = hw_scratch_begin(task);
        recut_round r = {&b, .seed = seed};
        list_groups(scratch, &r, &tried, *schedule - '0');
        if (r.groups.count > 1) {
            qsort(r.groups.items, r.groups.count, sizeof(group), by_order);
        }
        bool *busy = HW_ALLOC_ZERO(scratch, bool, parts->count);
        size_t chosen = 0;
        for (size_t i = 0; i < r.groups.count; i++) {
            group g = r.groups.items[i];
            bool free = true;
            for (size_t k = 0; k < g.count; k++) {
                free &= !busy[g.members[k]];
            }
            if (free) {
                for (size_t k = 0; k < g.count; k++) {
                    busy[g.members[k]] = true;
                }
                hw_map_insert(b.scratch, &tried, g.key, NULL);
                r.groups.items[chosen++] = g;
            }
        }
        hw_parallel_for(task, out, chosen, recut_group, &r);
        for (const group *g = r.groups.items; g < r.groups.items + chosen; g++) {
            for (size_t k = 0; k < g->count && g->result.count; k++) {
                parts->items[g->members[k]].point_count = 0;
            }
            for (size_t k = 0; k < g->result.count; k++) {
                HW_PUSH(out, parts, g->result.items[k]);
            }
        }
        merge_all(task, &b);
        hw_scratch_end(scratch);
    }
    compact(parts);
    hw_scratch_end(b.scratch);
}
