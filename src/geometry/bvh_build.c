// Items are sorted along a Morton curve, and each node cuts its run of them into eight at the
// highest bits that differ. That builds several times faster than a surface area heuristic.
//
// The links between nodes come first, and the boxes after, so that the nodes are allocated once and
// at their true size. Both steps go a branch at a time, on all threads.
#include <float.h>
#include <string.h>

#include "base/blocks.h"
#include "geometry/bvh_node.h"

enum {
    AXIS_BITS = 10,
    CODE_BITS = 3 * AXIS_BITS,
    LEAST_PIECES = 3,
    EXTRA_PIECES = 3,        // The most, on average, for each triangle.
    SHORT_RUN = 96,          // Below this, insertion beats a radix sort.
    LONG_RUN = 4 * HW_BLOCK, // Above this, a run is first dealt into buckets that fit the cache.
    BUCKET_SIZE = 1024,      // On average, counting the empty ones.
    BRANCH_SIZE = 4096,      // The most boxes in a branch.
};

static const uint32_t BRANCH_FLAG = 1U << 30;
// Covers the rounding of boxes and queries to floats, in a frame where the tree spans [-1, 1].
static const float BOX_PADDING = 1e-6F;

typedef int32_t i32x4 __attribute__((vector_size(16)));

typedef struct small_box {
    hw_f32x4 low, high;
} small_box;

typedef struct run {
    uint32_t begin, end;
} run;

// The children of a node: 0, a later node of its branch, a box with HW_BVH_ITEM, or another branch
// with BRANCH_FLAG.
typedef struct links {
    uint32_t child[HW_BVH_WIDTH];
} links;

typedef struct branch {
    run items;
    int depth;
    HW_ARRAY(links) nodes;
    uint32_t first_node; // In the tree.
    small_box box;
} branch;

// Boxes are numbered: first those of whole triangles, which are not stored, then the others.
typedef struct builder {
    hw_bvh tree;
    hw_f32x4 *points; // The mesh's vertices, in the tree's frame.
    small_box *boxes;
    uint32_t *owners;       // The item of each stored box, or NULL if that is its index.
    uint64_t *keys, *spare; // A Morton code above the number of a box.
    branch trunk;           // All that is above the branches.
    HW_ARRAY(branch) branches;
    hw_bvh_node *nodes;
} builder;

static const small_box EMPTY_BOX = {{INFINITY, INFINITY, INFINITY, 0},
                                    {-INFINITY, -INFINITY, -INFINITY, 0}};

static inline small_box join(small_box a, small_box b) {
    return (small_box){hw_min4(a.low, b.low), hw_max4(a.high, b.high)};
}

static inline small_box box_of(const builder *b, uint32_t number) {
    if (number >= b->tree.mesh.triangle_count) {
        return b->boxes[number - b->tree.mesh.triangle_count];
    }
    const uint32_t *v = b->tree.mesh.triangles[number].v;
    hw_f32x4 p = b->points[v[0]], q = b->points[v[1]], r = b->points[v[2]];
    return join(join((small_box){p, p}, (small_box){q, q}), (small_box){r, r});
}

static uint32_t item_of(const builder *b, uint32_t number) {
    size_t whole_count = b->tree.mesh.triangle_count;
    return b->owners && number >= whole_count ? b->owners[number - whole_count] : number;
}

static void sort_keys(uint64_t *keys, uint64_t *spare, size_t count) {
    if (count < SHORT_RUN) {
        for (size_t i = 1; i < count; i++) {
            uint64_t key = keys[i];
            size_t at = i;
            for (; at > 0 && keys[at - 1] > key; at--) {
                keys[at] = keys[at - 1];
            }
            keys[at] = key;
        }
        return;
    }
    enum { DIGITS = 1 << AXIS_BITS };
    uint32_t starts[3][DIGITS] = {{0}};
    for (size_t i = 0; i < count; i++) {
        for (int pass = 0; pass < 3; pass++) {
            starts[pass][(keys[i] >> (32 + pass * AXIS_BITS)) % DIGITS]++;
        }
    }
    for (int pass = 0; pass < 3; pass++) {
        uint32_t total = 0;
        for (int digit = 0; digit < DIGITS; digit++) {
            total += starts[pass][digit];
            starts[pass][digit] = total - starts[pass][digit];
        }
        const uint64_t *from = pass == 1 ? spare : keys;
        uint64_t *to = pass == 1 ? keys : spare;
        for (size_t i = 0; i < count; i++) {
            to[starts[pass][(from[i] >> (32 + pass * AXIS_BITS)) % DIGITS]++] = from[i];
        }
    }
    memcpy(keys, spare, count * sizeof *keys);
}

typedef struct sorting {
    const builder *builder;
    uint64_t *keys, *spare;
    small_box *centres; // Doubled: for each block, and then in the first for all.
    float scale;
    int bucket_shift;
    const uint32_t *starts;
} sorting;

static void bound_centres(size_t begin, size_t end, void *user) {
    const sorting *job = user;
    small_box centres = EMPTY_BOX;
    for (size_t i = begin; i < end; i++) {
        small_box box = box_of(job->builder, (uint32_t)job->keys[i]);
        centres = join(centres, (small_box){box.low + box.high, box.low + box.high});
    }
    job->centres[begin / HW_BLOCK] = centres;
}

static void encode_centres(size_t begin, size_t end, void *user) {
    sorting job = *(const sorting *)user;
    builder b = *job.builder;
    hw_f32x4 low = job.centres->low;
    for (size_t i = begin; i < end; i++) {
        uint32_t number = (uint32_t)job.keys[i];
        small_box box = box_of(&b, number);
        i32x4 bits = __builtin_convertvector((box.low + box.high - low) * job.scale, i32x4);
        bits = (bits | bits << 16) & 0x030000ff;
        bits = (bits | bits << 8) & 0x0300f00f;
        bits = (bits | bits << 4) & 0x030c30c3;
        bits = (bits | bits << 2) & 0x09249249;
        job.keys[i] = (uint64_t)(bits[0] << 2 | bits[1] << 1 | bits[2]) << 32 | number;
    }
}

static void tally_buckets(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    sorting job = *(const sorting *)user;
    for (size_t i = begin; i < end; i++) {
        cursors[job.keys[i] >> job.bucket_shift]++;
    }
}

static void fill_buckets(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    sorting job = *(const sorting *)user;
    for (size_t i = begin; i < end; i++) {
        job.spare[cursors[job.keys[i] >> job.bucket_shift]++] = job.keys[i];
    }
}

static void sort_buckets(size_t begin, size_t end, void *user) {
    const sorting *job = user;
    for (size_t bucket = begin; bucket < end; bucket++) {
        size_t first = job->starts[bucket], count = job->starts[bucket + 1] - first;
        sort_keys(job->spare + first, job->keys + first, count);
        memcpy(job->keys + first, job->spare + first, count * sizeof *job->keys);
    }
}

// Orders a run along a curve through the cube around its own centres.
static void sort_run(hw_task *task, const builder *b, run items) {
    hw_arena *scratch = hw_scratch_begin(task);
    size_t count = items.end - items.begin;
    sorting job = {b, b->keys + items.begin, b->spare + items.begin,
                   HW_ALLOC(scratch, small_box, hw_block_count(count))};
    hw_for_blocks(task, count, bound_centres, &job);
    for (size_t block = 1; block < hw_block_count(count); block++) {
        job.centres[0] = join(job.centres[0], job.centres[block]);
    }
    hw_f32x4 size = job.centres->high - job.centres->low;
    float side = (float)hw_max(hw_max(size[0], size[1]), hw_max(size[2], 1e-30));
    job.scale = ((1 << AXIS_BITS) - 0.5F) / side;
    hw_for_blocks(task, count, encode_centres, &job);
    if (count <= LONG_RUN) {
        sort_keys(job.keys, job.spare, count);
    } else {
        int bits = (int)hw_min_size(63 - (size_t)__builtin_clzll(count / BUCKET_SIZE), AXIS_BITS);
        size_t buckets = (size_t)1 << bits;
        job.bucket_shift = 32 + CODE_BITS - bits;
        job.starts = hw_parallel_deal(scratch, count, buckets, tally_buckets, fill_buckets, &job);
        hw_parallel_ranges(task, buckets, 1, sort_buckets, &job);
    }
    hw_scratch_end(scratch);
}

static uint64_t differing_bits(const builder *b, run items) {
    return (b->keys[items.begin] ^ b->keys[items.end - 1]) >> 32;
}

static uint32_t find_cut(const builder *b, run items, int depth) {
    uint64_t differing = differing_bits(b, items);
    if (differing == 0 || depth > HW_BVH_SPATIAL_DEPTH) {
        return items.begin + (items.end - items.begin) / 2;
    }
    uint64_t bit = (uint64_t)1 << (95 - __builtin_clzll(differing));
    uint32_t last_clear = items.begin;
    for (uint32_t left = items.end - items.begin; left > 1; left -= left / 2) {
        last_clear += b->keys[last_clear + left / 2] & bit ? 0 : left / 2;
    }
    return last_clear + 1;
}

// Cuts the longest run again and again, but leaves alone those that fit in one node.
static int cut_run(hw_task *task, const builder *b, run items, int depth, run parts[HW_BVH_WIDTH]) {
    int count = 0;
    if (items.end - items.begin <= HW_BVH_WIDTH) {
        for (uint32_t i = items.begin; i < items.end; i++) {
            parts[count++] = (run){i, i + 1};
        }
        return count;
    }
    if (differing_bits(b, items) == 0 && depth <= HW_BVH_SPATIAL_DEPTH) {
        sort_run(task, b, items);
    }
    parts[count++] = items;
    while (count < HW_BVH_WIDTH) {
        run *longest = parts;
        for (int i = 1; i < count; i++) {
            if (parts[i].end - parts[i].begin > longest->end - longest->begin) {
                longest = &parts[i];
            }
        }
        if (longest->end - longest->begin <= HW_BVH_WIDTH) {
            break;
        }
        uint32_t cut = find_cut(b, *longest, depth);
        parts[count++] = (run){cut, longest->end};
        longest->end = cut;
    }
    return count;
}

// Appends the node for a run, then its descendants, and returns the link to it. The trunk leaves a
// short run to a new branch.
static uint32_t link_run(hw_arena *arena, builder *b, branch *within, run items, int depth) {
    if (within == &b->trunk && items.end - items.begin <= BRANCH_SIZE) {
        HW_PUSH(arena, &b->branches, (branch){items, depth});
        return (uint32_t)(b->branches.count - 1) | BRANCH_FLAG;
    }
    uint32_t index = (uint32_t)within->nodes.count;
    run parts[HW_BVH_WIDTH];
    int count = cut_run(hw_arena_task(arena), b, items, depth, parts);
    HW_PUSH(arena, &within->nodes, (links){0});
    for (int i = 0; i < count; i++) {
        uint32_t child = parts[i].end - parts[i].begin == 1
                             ? (uint32_t)b->keys[parts[i].begin] | HW_BVH_ITEM
                             : link_run(arena, b, within, parts[i], depth + 1);
        within->nodes.items[index].child[i] = child;
    }
    return index;
}

static void link_branch(hw_task *task, hw_arena *out, size_t index, void *user) {
    builder *b = user;
    hw_arena *scratch = hw_scratch_begin(task);
    branch own = b->branches.items[index];
    HW_RESERVE(scratch, &own.nodes, (own.items.end - own.items.begin) / 2);
    link_run(scratch, b, &own, own.items, own.depth);
    own.nodes.items = HW_COPY(out, links, own.nodes.items, own.nodes.count);
    b->branches.items[index] = own;
}

// Eight boxes' corners as a vector for each axis.
HW_INLINE void transpose(const hw_f32x4 corners[HW_BVH_WIDTH], float padding, hw_f32x8 axes[3]) {
#pragma GCC unroll 2
    for (int first = 0; first < HW_BVH_WIDTH; first += 4) {
        const hw_f32x4 *c = corners + first;
        hw_f32x4 xy01 = __builtin_shufflevector(c[0], c[1], 0, 4, 1, 5);
        hw_f32x4 xy23 = __builtin_shufflevector(c[2], c[3], 0, 4, 1, 5);
        hw_f32x4 z01 = __builtin_shufflevector(c[0], c[1], 2, 6, 3, 7);
        hw_f32x4 z23 = __builtin_shufflevector(c[2], c[3], 2, 6, 3, 7);
        hw_f32x4 rows[3] = {__builtin_shufflevector(xy01, xy23, 0, 1, 4, 5) + padding,
                            __builtin_shufflevector(xy01, xy23, 2, 3, 6, 7) + padding,
                            __builtin_shufflevector(z01, z23, 0, 1, 4, 5) + padding};
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            memcpy((float *)&axes[axis] + first, &rows[axis], sizeof rows[axis]);
        }
    }
}

// Writes a node and those of its descendants that are in its branch, and returns its box.
static small_box fit_node(const builder *b, const branch *within, uint32_t index) {
    hw_bvh_node *node = &b->nodes[within->first_node + index];
    hw_f32x4 lows[HW_BVH_WIDTH], highs[HW_BVH_WIDTH];
    small_box whole = EMPTY_BOX;
    for (int i = 0; i < HW_BVH_WIDTH; i++) {
        small_box box = EMPTY_BOX;
        uint32_t child = within->nodes.items[index].child[i];
        if (child & HW_BVH_ITEM) {
            box = box_of(b, child & ~HW_BVH_ITEM);
            child = item_of(b, child & ~HW_BVH_ITEM) | HW_BVH_ITEM;
        } else if (child & BRANCH_FLAG) {
            box = b->branches.items[child & ~BRANCH_FLAG].box;
            child = b->branches.items[child & ~BRANCH_FLAG].first_node;
        } else if (child) {
            box = fit_node(b, within, child);
            child += within->first_node;
        }
        node->child[i] = child;
        lows[i] = box.low, highs[i] = box.high;
        whole = join(whole, box);
    }
    transpose(lows, -BOX_PADDING, node->low);
    transpose(highs, BOX_PADDING, node->high);
    return whole;
}

static void fit_branches(size_t begin, size_t end, void *user) {
    const builder *b = user;
    for (branch *own = b->branches.items + begin; own < b->branches.items + end; own++) {
        own->box = fit_node(b, own, 0);
    }
}

// Boxes from `cut` on, unless it is 0, get the root's second child to themselves. Ends `for_keys`.
static hw_bvh build_nodes(hw_arena *out, hw_arena *scratch, hw_arena *for_keys, builder *b,
                          uint32_t count, uint32_t cut) {
    hw_task *task = hw_arena_task(out);
    b->spare = HW_ALLOC(for_keys, uint64_t, count);
    if (cut > 0) {
        HW_PUSH(scratch, &b->trunk.nodes, (links){0});
        uint32_t front = link_run(scratch, b, &b->trunk, (run){0, cut}, 1);
        uint32_t back = link_run(scratch, b, &b->trunk, (run){cut, count}, 1);
        b->trunk.nodes.items[0] = (links){{front, back}};
    } else {
        link_run(scratch, b, &b->trunk, (run){0, count}, 0);
    }
    hw_parallel_for(task, scratch, b->branches.count, link_branch, b);
    hw_scratch_end(for_keys);

    size_t node_count = b->trunk.nodes.count;
    for (size_t i = 0; i < b->branches.count; i++) {
        b->branches.items[i].first_node = (uint32_t)node_count;
        node_count += b->branches.items[i].nodes.count;
    }
    b->tree.nodes = b->nodes = HW_ALLOC(out, hw_bvh_node, node_count);
    hw_parallel_ranges(task, b->branches.count, 1, fit_branches, b);
    if (b->trunk.nodes.count > 0) {
        fit_node(b, &b->trunk, 0);
    }
    return b->tree;
}

static hw_bvh begin_tree(hw_task *task, hw_box bounds, size_t count) {
    if (count >= HW_BVH_ITEM / (EXTRA_PIECES + 2)) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu items are too many to search", count);
    }
    hw_bvh bvh = {.bounds = bounds, .scale = 1, .avx2 = hw_use_avx2(task)};
    if (count > 0) {
        bvh.centre = hw_box_centre(bounds);
        bvh.scale = hw_longest_side(bounds) > DBL_MIN ? 2 / hw_longest_side(bounds) : 1;
    }
    return bvh;
}

// Sums over a block of triangles.
typedef struct block_sums {
    double shadows, waste;
} block_sums;

// A long, slanted sliver has a box that is nearly all empty, so it goes in as several slices.
typedef struct slicing {
    builder *builder;
    float *wastes; // The root of the surface that each triangle's box wastes around it.
    block_sums *sums;
    float pieces_per_waste;
    uint32_t *first_keys, *first_slices; // Of each block.
    size_t front_count;
    uint32_t front_keys;
} slicing;

static void localise_points(size_t begin, size_t end, void *user) {
    builder b = *(const builder *)user;
    for (size_t v = begin; v < end; v++) {
        b.points[v] = hw_bvh_local(&b.tree, b.tree.mesh.vertices[v]);
    }
}

static inline hw_f32x4 rotated(hw_f32x4 v) {
    return __builtin_shufflevector(v, v, 1, 2, 0, 3);
}

static void measure_waste(size_t begin, size_t end, void *user) {
    const slicing *job = user;
    builder b = *job->builder;
    block_sums sums = {0};
    for (size_t t = begin; t < end; t++) {
        const uint32_t *v = b.tree.mesh.triangles[t].v;
        hw_f32x4 p = b.points[v[1]] - b.points[v[0]], q = b.points[v[2]] - b.points[v[0]];
        hw_f32x4 normal = p * rotated(q) - rotated(p) * q;
        float shadow = fabsf(normal[0]) + fabsf(normal[1]) + fabsf(normal[2]);
        small_box box = box_of(&b, (uint32_t)t);
        hw_f32x4 sides = (box.high - box.low) * rotated(box.high - box.low);
        // Only rounding makes the difference negative.
        job->wastes[t] = sqrtf(fabsf(sides[0] + sides[1] + sides[2] - shadow));
        sums.shadows += shadow;
        sums.waste += job->wastes[t];
    }
    job->sums[begin / HW_BLOCK] = sums;
}

// What makes a search cheapest, given that a piece costs about as much as an average triangle.
static float choose_pieces_per_waste(const block_sums *sums, size_t count) {
    block_sums all = {0};
    for (size_t block = 0; block < hw_block_count(count); block++) {
        all = (block_sums){all.shadows + sums[block].shadows, all.waste + sums[block].waste};
    }
    return all.waste > 0 ? (float)hw_min(sqrt((double)count / all.shadows),
                                         EXTRA_PIECES * (double)count / all.waste)
                         : 0;
}

// Zero for a triangle that stays whole.
static inline uint32_t slice_count(const slicing *job, size_t triangle) {
    int32_t pieces = (int32_t)(job->wastes[triangle] * job->pieces_per_waste);
    return pieces >= LEAST_PIECES ? (uint32_t)pieces : 0;
}

static void count_slices(size_t begin, size_t end, void *user) {
    const slicing *job = user;
    uint32_t slices = 0, whole = 0;
    for (size_t t = begin; t < end; t++) {
        slices += slice_count(job, t);
        whole += slice_count(job, t) == 0;
    }
    job->first_slices[begin / HW_BLOCK] = slices;
    job->first_keys[begin / HW_BLOCK] = slices + whole;
}

// The boxes of equal slices across the triangle's longest side.
static void box_slices(const hw_bvh *bvh, size_t triangle, size_t count, small_box *boxes) {
    hw_vec3 p[3];
    hw_longest_side_first(&bvh->mesh, triangle, p);
    hw_vec3 base = hw_sub(p[1], p[0]);
    double apex = hw_dot(hw_sub(p[2], p[0]), base) / hw_length_squared(base);
    small_box start = {hw_bvh_local(bvh, p[0]), hw_bvh_local(bvh, p[0])};
    for (size_t i = 0; i < count; i++) {
        double t = (double)(i + 1) / (double)count;
        hw_f32x4 bottom = hw_bvh_local(bvh, hw_lerp(p[0], p[1], t));
        hw_f32x4 top = hw_bvh_local(bvh, t <= apex ? hw_lerp(p[0], p[2], t / apex)
                                                   : hw_lerp(p[1], p[2], (1 - t) / (1 - apex)));
        small_box end = join((small_box){bottom, bottom}, (small_box){top, top});
        boxes[i] = join(start, end);
        if (apex <= t && apex >= (double)i / (double)count) {
            boxes[i] =
                join(boxes[i], (small_box){hw_bvh_local(bvh, p[2]), hw_bvh_local(bvh, p[2])});
        }
        start = end;
    }
}

static void list_boxes(size_t begin, size_t end, void *user) {
    slicing *job = user;
    const builder *b = job->builder;
    uint32_t key = job->first_keys[begin / HW_BLOCK], slice = job->first_slices[begin / HW_BLOCK];
    for (size_t t = begin; t < end; t++) {
        if (t == job->front_count) {
            job->front_keys = key;
        }
        uint32_t count = slice_count(job, t);
        if (count == 0) {
            b->keys[key++] = t;
            continue;
        }
        box_slices(&b->tree, t, count, b->boxes + slice);
        for (uint32_t last = slice + count; slice < last; slice++) {
            b->owners[slice] = (uint32_t)t;
            b->keys[key++] = b->tree.mesh.triangle_count + slice;
        }
    }
}

hw_bvh hw_bvh_build_with_back(hw_arena *out, const hw_mesh *mesh, size_t front_count,
                              hw_bvh *back) {
    hw_task *task = hw_arena_task(out);
    size_t count = mesh->triangle_count, blocks = hw_block_count(count);
    hw_arena *scratch = hw_scratch_begin(task), *for_keys = hw_child_arena(scratch);
    builder b = {begin_tree(task, hw_parallel_mesh_bounds(task, mesh), count),
                 HW_ALLOC(scratch, hw_f32x4, mesh->vertex_count)};
    b.tree.mesh = *mesh;
    hw_for_blocks(task, mesh->vertex_count, localise_points, &b);

    slicing job = {&b,
                   HW_ALLOC(for_keys, float, count),
                   HW_ALLOC(scratch, block_sums, blocks),
                   .first_keys = HW_ALLOC(scratch, uint32_t, blocks + 1),
                   .first_slices = HW_ALLOC(scratch, uint32_t, blocks + 1),
                   .front_count = front_count};
    hw_for_blocks(task, count, measure_waste, &job);
    job.pieces_per_waste = choose_pieces_per_waste(job.sums, count);
    hw_for_blocks(task, count, count_slices, &job);
    hw_running_sums(task, job.first_keys, blocks);
    hw_running_sums(task, job.first_slices, blocks);
    b.keys = HW_ALLOC(for_keys, uint64_t, job.first_keys[blocks]);
    b.boxes = HW_ALLOC(scratch, small_box, job.first_slices[blocks]);
    b.owners = HW_ALLOC(scratch, uint32_t, job.first_slices[blocks]);
    hw_for_blocks(task, count, list_boxes, &job);

    *back = build_nodes(out, scratch, for_keys, &b, job.first_keys[blocks], job.front_keys);
    back->root = job.front_keys > 0 ? b.nodes->child[1] : 0;
    hw_scratch_end(scratch);
    return b.tree;
}

hw_bvh hw_bvh_build(hw_arena *out, const hw_mesh *mesh) {
    return hw_bvh_build_with_back(out, mesh, 0, &(hw_bvh){0});
}

typedef struct box_list {
    builder builder;
    const hw_box *boxes; // Or NULL for points.
    const hw_vec3 *points;
} box_list;

static void localise_boxes(size_t begin, size_t end, void *user) {
    box_list job = *(const box_list *)user;
    for (size_t i = begin; i < end; i++) {
        hw_box box = job.boxes ? job.boxes[i] : (hw_box){job.points[i], job.points[i]};
        job.builder.boxes[i] = (small_box){hw_bvh_local(&job.builder.tree, box.low),
                                           hw_bvh_local(&job.builder.tree, box.high)};
        job.builder.keys[i] = i;
    }
}

static builder begin_boxes(hw_arena *scratch, hw_arena *for_keys, box_list job, hw_box bounds,
                           size_t count) {
    hw_task *task = hw_arena_task(scratch);
    job.builder =
        (builder){begin_tree(task, bounds, count), .boxes = HW_ALLOC(scratch, small_box, count),
                  .keys = HW_ALLOC(for_keys, uint64_t, count)};
    hw_for_blocks(task, count, localise_boxes, &job);
    return job.builder;
}

hw_bvh hw_bvh_build_boxes(hw_arena *out, const hw_box *boxes, size_t count) {
    hw_box bounds = hw_empty_box();
    for (size_t i = 0; i < count; i++) {
        bounds = hw_box_union(bounds, boxes[i]);
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out)), *for_keys = hw_child_arena(scratch);
    builder b = begin_boxes(scratch, for_keys, (box_list){.boxes = boxes}, bounds, count);
    hw_bvh tree = build_nodes(out, scratch, for_keys, &b, (uint32_t)count, 0);
    hw_scratch_end(scratch);
    return tree;
}

uint32_t *hw_spatial_order(hw_arena *out, const hw_vec3 *points, size_t count) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    builder b = begin_boxes(scratch, scratch, (box_list){.points = points},
                            hw_parallel_point_bounds(task, points, count), count);
    b.spare = HW_ALLOC(scratch, uint64_t, count);
    if (count > 0) {
        sort_run(task, &b, (run){0, (uint32_t)count});
    }
    uint32_t *order = HW_ALLOC(out, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        order[i] = (uint32_t)b.keys[i];
    }
    hw_scratch_end(scratch);
    return order;
}
