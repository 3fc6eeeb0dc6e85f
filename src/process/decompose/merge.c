#include "process/decompose/merge.h"

#include "base/parallel.h"
#include "process/decompose/reach.h"

typedef struct new_pairs {
    const hw_board *board;
    hw_neighbours *pairs;
    bool checks_fit;
} new_pairs;

hw_board hw_make_board(hw_arena *arena, const hw_problem *problem, hw_part_list parts) {
    parts =
        (hw_part_list){HW_COPY(arena, hw_part, parts.items, parts.count), parts.count, parts.count};
    // A hull can bridge no wider gap.
    return (hw_board){problem, arena, parts, .gap = 2 * problem->threshold};
}

hw_part_list hw_live_parts(hw_arena *out, const hw_board *board) {
    hw_part_list live = {0};
    for (uint32_t i = 0; i < board->parts.count; i++) {
        if (hw_is_live(board, i)) {
            HW_PUSH(out, &live, board->parts.items[i]);
        }
    }
    return live;
}

// Hull vertices stand in for the parts, which is close enough to rank pairs and to rule most out.
static hw_mesh joint_cover(hw_arena *scratch, const hw_board *board, const hw_neighbours *pair) {
    const hw_part *parts = board->parts.items;
    hw_mesh both = hw_mesh_concatenate(
        scratch, (const hw_mesh[]){parts[pair->a].cover.mesh, parts[pair->b].cover.mesh}, 2);
    return hw_cover_points(scratch, board->problem, both.vertices, both.vertex_count).mesh;
}

static void rate_pair(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out;
    const new_pairs *fresh = user;
    const hw_problem *problem = fresh->board->problem;
    hw_neighbours *pair = &fresh->pairs[index];
    const hw_part *a = &fresh->board->parts.items[pair->a],
                  *b = &fresh->board->parts.items[pair->b];
    hw_mesh joint = joint_cover(hw_scratch_begin(task), fresh->board, pair);
    pair->added = hw_mesh_volume(&joint) - a->volume - b->volume;
    pair->fits = fresh->checks_fit && pair->added < problem->hull_price &&
                 hw_hull_depth_sampled(&problem->space, &joint, 0) <= problem->threshold;
}

static void drop_retired_pairs(hw_board *board) {
    size_t kept = 0;
    for (size_t i = 0; i < board->pairs.count; i++) {
        hw_neighbours pair = board->pairs.items[i];
        if (hw_is_live(board, pair.a) && hw_is_live(board, pair.b)) {
            board->pairs.items[kept++] = pair;
        }
    }
    board->pairs.count = kept;
}

static void update_pairs(hw_task *task, hw_board *board, bool checks_fit) {
    drop_retired_pairs(board);
    size_t first = board->pairs.count;
    for (uint32_t b = (uint32_t)board->boxes.count; b < board->parts.count; b++) {
        const hw_mesh *hull = &board->parts.items[b].cover.mesh;
        hw_box box = hw_point_bounds(hull->vertices, hull->vertex_count);
        hw_box reach = hw_box_expand(box, board->gap);
        for (uint32_t a = 0; a < b; a++) {
            if (hw_boxes_overlap(reach, board->boxes.items[a])) {
                HW_PUSH(board->arena, &board->pairs, (hw_neighbours){a, b});
            }
        }
        HW_PUSH(board->arena, &board->boxes, box);
    }
    if (board->pairs.count > first) {
        hw_parallel_for(task, NULL, board->pairs.count - first, rate_pair,
                        &(new_pairs){board, board->pairs.items + first, checks_fit});
    }
}

static hw_neighbours *cheapest_pair(hw_board *board, bool must_fit) {
    hw_neighbours *best = NULL;
    for (size_t i = 0; i < board->pairs.count; i++) {
        hw_neighbours *pair = &board->pairs.items[i];
        best = (pair->fits || !must_fit) && (!best || pair->added < best->added) ? pair : best;
    }
    return best;
}

static hw_part join_pair(hw_board *board, const hw_neighbours *pair) {
    const hw_part *parts = board->parts.items;
    hw_part joined =
        hw_join_parts(board->arena, (const hw_part[]){parts[pair->a], parts[pair->b]}, 2);
    hw_cover_part(board->arena, board->problem, &joined);
    return joined;
}

static void replace_pair(hw_board *board, const hw_neighbours *pair, hw_part joined) {
    hw_retire(board, pair->a);
    hw_retire(board, pair->b);
    HW_PUSH(board->arena, &board->parts, joined);
}

void hw_merge_parts(hw_task *task, hw_board *board) {
    update_pairs(task, board, true);
    for (hw_neighbours *pair; (pair = cheapest_pair(board, true));) {
        pair->fits = false;
        hw_arena *scratch = hw_scratch_begin(task);
        hw_mesh joint = joint_cover(scratch, board, pair);
        if (hw_hull_fits(&board->problem->space, &joint, board->problem->threshold)) {
            hw_part joined = join_pair(board, pair);
            hw_check_part(board->problem, &joined);
            if (joined.fits) {
                replace_pair(board, pair, joined);
                update_pairs(task, board, true);
            }
        }
        hw_scratch_end(scratch);
    }
}

void hw_force_merges(hw_task *task, hw_board *board, size_t most) {
    for (size_t count = hw_live_parts(board->arena, board).count; count > most;) {
        update_pairs(task, board, false);
        const hw_neighbours *pair = cheapest_pair(board, false);
        if (pair) {
            replace_pair(board, pair, join_pair(board, pair));
            count--;
        } else {
            double gap = board->gap;
            *board =
                hw_make_board(board->arena, board->problem, hw_live_parts(board->arena, board));
            board->gap = 2 * gap;
        }
    }
}
