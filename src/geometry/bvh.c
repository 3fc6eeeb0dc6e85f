// Items are sorted along a Morton curve, and each node cuts its run of them into eight at the
// highest bits that differ. That builds several times faster than a surface area heuristic.
#include "geometry/bvh.h"

#include <float.h>
#include <string.h>

#include "geometry/distance.h"

enum {
    WIDTH = 8,
    AXIS_BITS = 10,
    LEAST_PIECES = 3,
    EXTRA_PIECES = 3, // The most, on average, for each triangle.
    SHORT_RUN = 96,   // Below this, insertion beats a radix sort.
    // Below this depth runs are halved by count, which ends within 11 more levels.
    MAX_SPATIAL_DEPTH = 20,
    STACK_SIZE = (WIDTH - 1) * (MAX_SPATIAL_DEPTH + 12) + 1,
};

static const uint32_t ITEM_FLAG = 1U << 31;
// Covers the rounding of boxes and queries to floats, in a frame where the tree spans [-1, 1].
static const float BOX_PADDING = 1e-6F;
static const double LIMIT_PADDING = 1 + 2e-6;
// Its square, tripled, is still a float.
static const double FAR_AWAY = 1e18;

// Unused children come last. Each is 0 and has an empty box, which no query reaches.
typedef struct hw_bvh_node {
    hw_f32x8 low[3], high[3];
    uint32_t child[WIDTH]; // A node, or an item with ITEM_FLAG.
} bvh_node;

typedef float f32x4 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));

typedef struct small_box {
    f32x4 low, high;
} small_box;

typedef struct run {
    uint32_t begin, end;
} run;

typedef struct builder {
    hw_arena *scratch;
    const small_box *boxes;
    const uint32_t *owners; // The item of each box, or NULL if that is its index.
    uint64_t *keys, *spare; // A Morton code above the index of a box.
    HW_ARRAY(bvh_node) nodes;
} builder;

static const small_box EMPTY_BOX = {{INFINITY, INFINITY, INFINITY, 0},
                                    {-INFINITY, -INFINITY, -INFINITY, 0}};

static inline f32x4 select4(i32x4 mask, f32x4 yes, f32x4 no) {
    return (f32x4)((mask & (i32x4)yes) | (~mask & (i32x4)no));
}

static inline small_box join(small_box a, small_box b) {
    return (small_box){select4(a.low < b.low, a.low, b.low),
                       select4(a.high > b.high, a.high, b.high)};
}

static inline f32x4 to_local(const hw_bvh *bvh, hw_vec3 point) {
    hw_vec3 local = hw_scale(hw_sub(point, bvh->centre), bvh->scale);
    return (f32x4){(float)hw_clamp(local.x, -FAR_AWAY, FAR_AWAY),
                   (float)hw_clamp(local.y, -FAR_AWAY, FAR_AWAY),
                   (float)hw_clamp(local.z, -FAR_AWAY, FAR_AWAY), 0};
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

// Orders a run along a curve through the cube around its own centres.
static void sort_run(builder *b, run items) {
    small_box centres = EMPTY_BOX;
    for (uint32_t i = items.begin; i < items.end; i++) {
        small_box box = b->boxes[(uint32_t)b->keys[i]];
        centres = join(centres, (small_box){box.low + box.high, box.low + box.high});
    }
    f32x4 size = centres.high - centres.low;
    float side = (float)hw_max(hw_max(size[0], size[1]), hw_max(size[2], 1e-30));
    float scale = ((1 << AXIS_BITS) - 0.5F) / side;
    for (uint32_t i = items.begin; i < items.end; i++) {
        uint32_t item = (uint32_t)b->keys[i];
        small_box box = b->boxes[item];
        i32x4 bits = __builtin_convertvector((box.low + box.high - centres.low) * scale, i32x4);
        bits = (bits | bits << 16) & 0x030000ff;
        bits = (bits | bits << 8) & 0x0300f00f;
        bits = (bits | bits << 4) & 0x030c30c3;
        bits = (bits | bits << 2) & 0x09249249;
        b->keys[i] = (uint64_t)(bits[0] << 2 | bits[1] << 1 | bits[2]) << 32 | item;
    }
    sort_keys(b->keys + items.begin, b->spare, items.end - items.begin);
}

static uint64_t differing_bits(const builder *b, run items) {
    return (b->keys[items.begin] ^ b->keys[items.end - 1]) >> 32;
}

static uint32_t find_cut(const builder *b, run items, int depth) {
    uint64_t differing = differing_bits(b, items);
    if (differing == 0 || depth > MAX_SPATIAL_DEPTH) {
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
static int cut_run(builder *b, run items, int depth, run parts[WIDTH]) {
    int count = 0;
    if (items.end - items.begin <= WIDTH) {
        for (uint32_t i = items.begin; i < items.end; i++) {
            parts[count++] = (run){i, i + 1};
        }
        return count;
    }
    if (differing_bits(b, items) == 0 && depth <= MAX_SPATIAL_DEPTH) {
        sort_run(b, items);
    }
    parts[count++] = items;
    while (count < WIDTH) {
        run *longest = parts;
        for (int i = 1; i < count; i++) {
            if (parts[i].end - parts[i].begin > longest->end - longest->begin) {
                longest = &parts[i];
            }
        }
        if (longest->end - longest->begin <= WIDTH) {
            break;
        }
        uint32_t cut = find_cut(b, *longest, depth);
        parts[count++] = (run){cut, longest->end};
        longest->end = cut;
    }
    return count;
}

// Appends the node for a run, then its descendants, and returns its box.
static small_box build_node(builder *b, run items, int depth) {
    size_t index = b->nodes.count;
    HW_RESERVE(b->scratch, &b->nodes, index + 1);
    b->nodes.count++;
    run parts[WIDTH];
    int count = cut_run(b, items, depth, parts);
    small_box whole = EMPTY_BOX;
    for (int i = 0; i < WIDTH; i++) {
        small_box box = EMPTY_BOX;
        uint32_t child = 0;
        if (i < count && parts[i].end - parts[i].begin == 1) {
            child = (uint32_t)b->keys[parts[i].begin];
            box = b->boxes[child];
            child = (b->owners ? b->owners[child] : child) | ITEM_FLAG;
        } else if (i < count) {
            child = (uint32_t)b->nodes.count;
            box = build_node(b, parts[i], depth + 1);
        }
        bvh_node *node = &b->nodes.items[index];
        node->child[i] = child;
        for (int axis = 0; axis < 3; axis++) {
            node->low[axis][i] = box.low[axis] - BOX_PADDING;
            node->high[axis][i] = box.high[axis] + BOX_PADDING;
        }
        whole = join(whole, box);
    }
    return whole;
}

static hw_bvh begin_tree(hw_task *task, hw_box bounds, size_t count) {
    if (count >= ITEM_FLAG / (EXTRA_PIECES + 2)) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu items are too many to search", count);
    }
    hw_bvh bvh = {.bounds = bounds, .scale = 1, .avx2 = hw_use_avx2(task)};
    if (count > 0) {
        bvh.centre = hw_box_centre(bounds);
        bvh.scale = hw_longest_side(bounds) > DBL_MIN ? 2 / hw_longest_side(bounds) : 1;
    }
    return bvh;
}

static builder begin_builder(hw_arena *scratch, const small_box *boxes, size_t count) {
    builder b = {scratch, boxes, NULL, HW_ALLOC(scratch, uint64_t, count),
                 HW_ALLOC(scratch, uint64_t, count)};
    for (size_t i = 0; i < count; i++) {
        b.keys[i] = i;
    }
    return b;
}

static const bvh_node *build_nodes(hw_arena *out, hw_arena *scratch, const small_box *boxes,
                                   const uint32_t *owners, size_t count) {
    builder b = begin_builder(scratch, boxes, count);
    b.owners = owners;
    HW_RESERVE(scratch, &b.nodes, count / 4 + 1);
    build_node(&b, (run){0, (uint32_t)count}, 0);
    return HW_COPY(out, bvh_node, b.nodes.items, b.nodes.count);
}

// Gives each triangle its box, and the root of the surface that the box wastes around it. Returns
// the number of pieces to cut for each unit of that, which is what makes a search cheapest.
static float box_triangles(const hw_bvh *bvh, small_box *boxes, float *wastes) {
    size_t count = bvh->mesh.triangle_count;
    double shadows = 0;
    double total_waste = 0;
    for (size_t i = 0; i < count; i++) {
        hw_vec3 a = hw_corner(&bvh->mesh, i, 0);
        hw_vec3 b = hw_corner(&bvh->mesh, i, 1);
        hw_vec3 c = hw_corner(&bvh->mesh, i, 2);
        boxes[i] = (small_box){to_local(bvh, hw_vec3_min(a, hw_vec3_min(b, c))),
                               to_local(bvh, hw_vec3_max(a, hw_vec3_max(b, c)))};
        hw_vec3 normal = hw_vec3_abs(
            hw_cross(hw_scale(hw_sub(b, a), bvh->scale), hw_scale(hw_sub(c, a), bvh->scale)));
        double shadow = normal.x + normal.y + normal.z;
        f32x4 size = boxes[i].high - boxes[i].low;
        double surface = size[0] * size[1] + size[1] * size[2] + size[2] * size[0];
        wastes[i] = (float)sqrt(hw_max(surface - shadow, 0));
        shadows += shadow;
        total_waste += wastes[i];
    }
    if (!(total_waste > 0)) {
        return 0;
    }
    // A piece costs about as much as an average triangle does.
    return (float)hw_min(sqrt((double)count / shadows), EXTRA_PIECES * (double)count / total_waste);
}

// The boxes of equal slices across the triangle's longest side.
static void box_slices(const hw_bvh *bvh, size_t triangle, size_t count, small_box *boxes) {
    hw_vec3 p[3];
    hw_longest_side_first(&bvh->mesh, triangle, p);
    hw_vec3 base = hw_sub(p[1], p[0]);
    double apex = hw_dot(hw_sub(p[2], p[0]), base) / hw_length_squared(base);
    small_box start = {to_local(bvh, p[0]), to_local(bvh, p[0])};
    for (size_t i = 0; i < count; i++) {
        double t = (double)(i + 1) / (double)count;
        f32x4 bottom = to_local(bvh, hw_lerp(p[0], p[1], t));
        f32x4 top = to_local(bvh, t <= apex ? hw_lerp(p[0], p[2], t / apex)
                                            : hw_lerp(p[1], p[2], (1 - t) / (1 - apex)));
        small_box end = join((small_box){bottom, bottom}, (small_box){top, top});
        boxes[i] = join(start, end);
        if (apex <= t && apex >= (double)i / (double)count) {
            boxes[i] = join(boxes[i], (small_box){to_local(bvh, p[2]), to_local(bvh, p[2])});
        }
        start = end;
    }
}

// A long, slanted sliver has a box that is nearly all empty, so it goes in as several slices.
hw_bvh hw_bvh_build(hw_arena *out, const hw_mesh *mesh) {
    hw_task *task = hw_arena_task(out);
    size_t count = mesh->triangle_count;
    hw_bvh bvh = begin_tree(task, hw_mesh_bounds(mesh), count);
    bvh.mesh = *mesh;
    hw_arena *scratch = hw_scratch_begin(task);
    HW_ARRAY(small_box) boxes = {0};
    HW_ARRAY(uint32_t) owners = {0};
    HW_RESERVE(scratch, &boxes, count + count / 8);
    float *wastes = HW_ALLOC(scratch, float, count);
    float pieces_per_waste = box_triangles(&bvh, boxes.items, wastes);
    HW_RESERVE(scratch, &owners, boxes.capacity);
    boxes.count = owners.count = count;
    for (uint32_t i = 0; i < count; i++) {
        owners.items[i] = i;
        size_t pieces = (size_t)(wastes[i] * pieces_per_waste);
        if (pieces >= LEAST_PIECES) {
            HW_RESERVE(scratch, &boxes, boxes.count + pieces);
            box_slices(&bvh, i, pieces, boxes.items + boxes.count);
            boxes.count += pieces - 1;
            boxes.items[i] = boxes.items[boxes.count];
            while (owners.count < boxes.count) {
                HW_PUSH(scratch, &owners, i);
            }
        }
    }
    bvh.nodes = build_nodes(out, scratch, boxes.items, owners.items, boxes.count);
    hw_scratch_end(scratch);
    return bvh;
}

hw_bvh hw_bvh_build_boxes(hw_arena *out, const hw_box *boxes, size_t count) {
    hw_box bounds = hw_empty_box();
    for (size_t i = 0; i < count; i++) {
        bounds = hw_box_union(bounds, boxes[i]);
    }
    hw_task *task = hw_arena_task(out);
    hw_bvh bvh = begin_tree(task, bounds, count);
    hw_arena *scratch = hw_scratch_begin(task);
    small_box *local = HW_ALLOC(scratch, small_box, count);
    for (size_t i = 0; i < count; i++) {
        local[i] = (small_box){to_local(&bvh, boxes[i].low), to_local(&bvh, boxes[i].high)};
    }
    bvh.nodes = build_nodes(out, scratch, local, NULL, count);
    hw_scratch_end(scratch);
    return bvh;
}

uint32_t *hw_spatial_order(hw_arena *out, const hw_vec3 *points, size_t count) {
    hw_task *task = hw_arena_task(out);
    hw_bvh frame = begin_tree(task, hw_point_bounds(points, count), count);
    hw_arena *scratch = hw_scratch_begin(task);
    small_box *boxes = HW_ALLOC(scratch, small_box, count);
    for (size_t i = 0; i < count; i++) {
        boxes[i].low = boxes[i].high = to_local(&frame, points[i]);
    }
    builder b = begin_builder(scratch, boxes, count);
    sort_run(&b, (run){0, (uint32_t)count});
    uint32_t *order = HW_ALLOC(out, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        order[i] = (uint32_t)b.keys[i];
    }
    hw_scratch_end(scratch);
    return order;
}

void hw_bvh_visit_box(const hw_bvh *bvh, hw_box box, hw_overlap_fn *visit, void *user) {
    f32x4 low = to_local(bvh, box.low);
    f32x4 high = to_local(bvh, box.high);
    uint32_t stack[STACK_SIZE];
    size_t top = 0;
    stack[top++] = 0;
    while (top > 0) {
        const bvh_node *node = &bvh->nodes[stack[--top]];
        hw_f32x8 gap = hw_splat8(0);
        for (int axis = 0; axis < 3; axis++) {
            gap = hw_max8(gap, hw_max8(node->low[axis] - high[axis], low[axis] - node->high[axis]));
        }
        for (unsigned lanes = hw_bits8(gap <= 0); lanes; lanes &= lanes - 1) {
            uint32_t child = node->child[__builtin_ctz(lanes)];
            if (!(child & ITEM_FLAG)) {
                stack[top++] = child;
            } else if (!visit(child & ~ITEM_FLAG, user)) {
                return;
            }
        }
    }
}

// A point or a ray in the tree's frame. Both searches rank boxes by a key: the squared distance,
// or the ray's parameter on entry.
typedef struct probe {
    f32x4 origin, inverse_direction;
    double key_offset, key_scale; // From a limit to a key.
} probe;

typedef struct ranked_child {
    uint32_t child;
    float key;
} ranked_child;

HW_INLINE float limit_key(const probe *p, double limit) {
    return (float)hw_clamp((limit - p->key_offset) * p->key_scale, -1, FLT_MAX);
}

HW_INLINE hw_f32x8 point_keys(const bvh_node *node, const probe *p) {
    hw_f32x8 sum = hw_splat8(0);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        hw_f32x8 gap =
            hw_max8(node->low[axis] - p->origin[axis], p->origin[axis] - node->high[axis]);
        gap = hw_max8(gap, hw_splat8(0));
        sum += gap * gap;
    }
    return sum;
}

HW_INLINE hw_f32x8 ray_keys(const bvh_node *node, const probe *p) {
    hw_f32x8 enter = hw_splat8(0);
    hw_f32x8 leave = hw_splat8(INFINITY);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        float inverse = p->inverse_direction[axis];
        const hw_f32x8 *first = inverse < 0 ? node->high : node->low;
        const hw_f32x8 *last = inverse < 0 ? node->low : node->high;
        enter = hw_max8(enter, (first[axis] - p->origin[axis]) * inverse);
        leave = hw_min8(leave, (last[axis] - p->origin[axis]) * inverse);
    }
    return hw_select8(enter <= leave, enter, hw_splat8(INFINITY));
}

// Inlined into each caller, so that `is_ray` and `visit` are constants there.
HW_INLINE void search(const hw_bvh *bvh, const probe *p, bool is_ray, double limit,
                      hw_search_fn *visit, void *user) {
    ranked_child stack[STACK_SIZE];
    size_t top = 0;
    stack[top++] = (ranked_child){0, 0};
    float most = limit_key(p, limit);
    while (top > 0) {
        ranked_child next = stack[--top];
        if (next.key > most) {
            continue;
        }
        if (next.child & ITEM_FLAG) {
            limit = visit(next.child & ~ITEM_FLAG, limit, user);
            most = limit_key(p, limit);
            continue;
        }
        const bvh_node *node = &bvh->nodes[next.child];
        hw_f32x8 keys = is_ray ? ray_keys(node, p) : point_keys(node, p);
        size_t base = top;
        for (unsigned lanes = hw_bits8(keys <= most); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            size_t at = top++;
            for (; at > base && stack[at - 1].key < keys[lane]; at--) {
                stack[at] = stack[at - 1];
            }
            stack[at] = (ranked_child){node->child[lane], keys[lane]};
        }
    }
}

HW_INLINE void search_near(const hw_bvh *bvh, hw_vec3 point, double limit, hw_search_fn *visit,
                           void *user) {
    probe p = {.origin = to_local(bvh, point),
               .key_scale = bvh->scale * bvh->scale * LIMIT_PADDING};
    search(bvh, &p, false, limit, visit, user);
}

// Floats would lose a distant origin, so the probe starts where the ray nears the tree.
HW_INLINE void search_ray(const hw_bvh *bvh, const hw_ray *ray, hw_search_fn *visit, void *user) {
    double length = hw_length(ray->direction);
    if (!(length > 0)) {
        return;
    }
    hw_vec3 unit = hw_scale(ray->direction, 1 / length);
    double ahead = hw_dot(hw_sub(bvh->centre, ray->origin), unit) - 2 / bvh->scale;
    double start = hw_max(ray->near, ahead / length);
    probe p = {.origin = to_local(bvh, hw_add_scaled(ray->origin, ray->direction, start)),
               .key_offset = start,
               .key_scale = length * bvh->scale * LIMIT_PADDING};
    for (int axis = 0; axis < 3; axis++) {
        p.inverse_direction[axis] =
            (float)hw_clamp(1 / hw_component(unit, axis), -FAR_AWAY, FAR_AWAY);
    }
    search(bvh, &p, true, ray->far, visit, user);
}

HW_INLINE void visit_near_body(const hw_bvh *bvh, hw_vec3 point, double limit, hw_search_fn *visit,
                               void *user) {
    search_near(bvh, point, limit, visit, user);
}
HW_KERNEL(visit_near,
          (const hw_bvh *bvh, hw_vec3 point, double limit, hw_search_fn *visit, void *user),
          (bvh, point, limit, visit, user))

void hw_bvh_visit_near(const hw_bvh *bvh, hw_vec3 point, double limit, hw_search_fn *visit,
                       void *user) {
    HW_DISPATCH(bvh->avx2, visit_near)(bvh, point, limit, visit, user);
}

HW_INLINE void visit_ray_body(const hw_bvh *bvh, const hw_ray *ray, hw_search_fn *visit,
                              void *user) {
    search_ray(bvh, ray, visit, user);
}
HW_KERNEL(visit_ray, (const hw_bvh *bvh, const hw_ray *ray, hw_search_fn *visit, void *user),
          (bvh, ray, visit, user))

void hw_bvh_visit_ray(const hw_bvh *bvh, hw_ray ray, hw_search_fn *visit, void *user) {
    HW_DISPATCH(bvh->avx2, visit_ray)(bvh, &ray, visit, user);
}

// The children that any point of the packet reaches. `keys` receives each point's ranking.
HW_INLINE unsigned reached_by_packet(const bvh_node *node, const hw_packet *packet,
                                     hw_f32x8 keys[WIDTH]) {
    unsigned lanes = 0;
    for (int lane = 0; lane < WIDTH && node->child[lane]; lane++) {
        hw_f32x8 sum = hw_splat8(0);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            hw_f32x8 position = packet->position[axis];
            hw_f32x8 gap = hw_min8(hw_max8(position, hw_splat8(node->low[axis][lane])),
                                   hw_splat8(node->high[axis][lane])) -
                           position;
            sum += gap * gap;
        }
        keys[lane] = sum;
        lanes |= (unsigned)(hw_bits8(sum < packet->limit) != 0) << lane;
    }
    return lanes;
}

HW_INLINE void visit_packet_body(const hw_bvh *bvh, hw_packet *packet, hw_packet_fn *visit,
                                 void *user) {
    struct {
        hw_f32x8 keys;
        uint32_t child;
    } stack[STACK_SIZE];
    size_t top = 1;
    stack[0].keys = hw_splat8(0);
    stack[0].child = 0;
    while (top > 0) {
        if (!hw_bits8(stack[--top].keys < packet->limit)) {
            continue;
        }
        const bvh_node *node = &bvh->nodes[stack[top].child];
        hw_f32x8 keys[WIDTH];
        size_t base = top;
        for (unsigned lanes = reached_by_packet(node, packet, keys); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            if (node->child[lane] & ITEM_FLAG) {
                visit(node->child[lane] & ~ITEM_FLAG, packet, user);
                continue;
            }
            size_t at = top++;
            for (; at > base && stack[at - 1].keys[0] < keys[lane][0]; at--) {
                stack[at] = stack[at - 1];
            }
            stack[at].keys = keys[lane];
            stack[at].child = node->child[lane];
        }
    }
}
HW_KERNEL(visit_packet, (const hw_bvh *bvh, hw_packet *packet, hw_packet_fn *visit, void *user),
          (bvh, packet, visit, user))

void hw_bvh_visit_packet(const hw_bvh *bvh, hw_packet *packet, hw_packet_fn *visit, void *user) {
    HW_DISPATCH(bvh->avx2, visit_packet)(bvh, packet, visit, user);
}

typedef struct nearest_query {
    const hw_mesh *mesh;
    hw_vec3 point;
    bool any;
    hw_nearest best; // Its distance is squared until the end.
} nearest_query;

HW_INLINE double try_nearest(uint32_t triangle, double limit, void *user) {
    nearest_query *query = user;
    if (triangle == query->best.triangle) {
        return limit;
    }
    hw_vec3 a = hw_corner(query->mesh, triangle, 0);
    hw_vec3 b = hw_corner(query->mesh, triangle, 1);
    hw_vec3 c = hw_corner(query->mesh, triangle, 2);
    if (hw_surely_beyond(query->point, a, b, c, limit)) {
        return limit;
    }
    hw_vec3 closest = hw_closest_on_triangle(query->point, a, b, c);
    double squared = hw_distance_squared(query->point, closest);
    if (squared >= limit) {
        return limit;
    }
    query->best = (hw_nearest){triangle, squared, closest};
    return query->any ? -INFINITY : squared;
}

HW_INLINE void find_nearest_body(const hw_bvh *bvh, nearest_query *query, double limit) {
    search_near(bvh, query->point, limit, try_nearest, query);
}
HW_KERNEL(find_nearest, (const hw_bvh *bvh, nearest_query *query, double limit),
          (bvh, query, limit))

static hw_nearest nearest(const hw_bvh *bvh, hw_vec3 point, double bound, uint32_t hint, bool any) {
    nearest_query query = {&bvh->mesh, point, any, {HW_NO_TRIANGLE, 0, point}};
    double limit = try_nearest(hint, bound * bound, &query);
    if (limit > 0) {
        HW_DISPATCH(bvh->avx2, find_nearest)(bvh, &query, limit);
    }
    query.best.distance = query.best.triangle == HW_NO_TRIANGLE ? bound : sqrt(query.best.distance);
    return query.best;
}

hw_nearest hw_bvh_nearest(const hw_bvh *bvh, hw_vec3 point, double bound, uint32_t hint) {
    return nearest(bvh, point, bound, hint, false);
}

bool hw_bvh_within(const hw_bvh *bvh, hw_vec3 point, double bound, uint32_t *hint) {
    uint32_t found = nearest(bvh, point, bound, *hint, true).triangle;
    if (found != HW_NO_TRIANGLE) {
        *hint = found;
    }
    return found != HW_NO_TRIANGLE;
}

typedef struct ray_query {
    const hw_mesh *mesh;
    hw_ray ray;
    hw_mat3 frame;
    bool any;
    hw_hit *hits; // In order of t.
    size_t count, capacity;
} ray_query;

// Triangles are tested in a frame where the ray is the Z axis. Neighbours then agree about the side
// of each edge that it passes, which closes the seams (Woop, Benthin and Wald 2013).
HW_INLINE hw_vec3 corner_from_ray(const ray_query *query, uint32_t triangle, int corner) {
    return hw_mat3_apply(query->frame,
                         hw_sub(hw_corner(query->mesh, triangle, corner), query->ray.origin));
}

HW_INLINE double try_hit(uint32_t triangle, double limit, void *user) {
    ray_query *query = user;
    hw_vec3 a = corner_from_ray(query, triangle, 0);
    hw_vec3 b = corner_from_ray(query, triangle, 1);
    hw_vec3 c = corner_from_ray(query, triangle, 2);
    hw_vec3 weights = {hw_cross(b, c).z, hw_cross(c, a).z, hw_cross(a, b).z};
    if (hw_min_component(weights) < 0 && hw_max_component(weights) > 0) {
        return limit;
    }
    double whole = weights.x + weights.y + weights.z;
    if (whole == 0) {
        return limit;
    }
    double t = hw_dot(weights, hw_v3(a.z, b.z, c.z)) / whole;
    if (!(t > query->ray.near && t < limit)) {
        return limit;
    }
    for (size_t i = 0; i < query->count; i++) {
        if (query->hits[i].triangle == triangle) {
            return limit;
        }
    }
    query->count += query->count < query->capacity;
    size_t at = query->count - 1;
    for (; at > 0 && query->hits[at - 1].t > t; at--) {
        query->hits[at] = query->hits[at - 1];
    }
    query->hits[at] = (hw_hit){triangle, t, weights.y / whole, weights.z / whole};
    if (query->count < query->capacity) {
        return limit;
    }
    return query->any ? -INFINITY : query->hits[query->count - 1].t;
}

HW_INLINE void find_hit_body(const hw_bvh *bvh, ray_query *query) {
    search_ray(bvh, &query->ray, try_hit, query);
}
HW_KERNEL(find_hit, (const hw_bvh *bvh, ray_query *query), (bvh, query))

static size_t cast(const hw_bvh *bvh, hw_ray ray, bool any, hw_hit *hits, size_t capacity) {
    hw_vec3 d = ray.direction;
    hw_vec3 x = fabs(d.x) > fabs(d.z) ? hw_v3(-d.y, d.x, 0) : hw_v3(0, -d.z, d.y);
    hw_vec3 y = hw_cross(d, x);
    hw_vec3 z = hw_scale(d, 1 / hw_length_squared(d));
    hw_mat3 frame = {{{x.x, x.y, x.z}, {y.x, y.y, y.z}, {z.x, z.y, z.z}}};
    ray_query query = {&bvh->mesh, ray, frame, any, hits, 0, capacity};
    HW_DISPATCH(bvh->avx2, find_hit)(bvh, &query);
    return query.count;
}

hw_hit hw_bvh_cast(const hw_bvh *bvh, hw_ray ray) {
    hw_hit hit = {HW_NO_TRIANGLE, ray.far, 0, 0};
    cast(bvh, ray, false, &hit, 1);
    return hit;
}

bool hw_bvh_blocked(const hw_bvh *bvh, hw_ray ray) {
    hw_hit hit;
    return cast(bvh, ray, true, &hit, 1) > 0;
}

size_t hw_bvh_cast_all(const hw_bvh *bvh, hw_ray ray, hw_hit *hits, size_t capacity) {
    return cast(bvh, ray, false, hits, capacity);
}
