// Ear clipping, in the polygon's best-fitting coordinate plane. Only the neighbours of a clipped
// ear can become ears, so candidates wait in a queue, and a tree of boxes over runs of corners
// finds those that block an ear.
#include "geometry/triangulate.h"

#include "base/arena.h"
#include "base/math.h"

enum {
    STACK_CORNERS = 32, // Polygons up to this size allocate nothing.
    LEAF_CORNERS = 8,
    // With no ear left, a polygon that crosses itself loses the best of this many corners.
    FORCED_CHOICES = 16,
    TESTS_BETWEEN_CANCEL_CHECKS = 1024,
};

typedef struct point {
    double x, y;
} point;

typedef struct rectangle {
    point low, high;
} rectangle;

typedef struct corner {
    point at;
    uint32_t previous, next;
    uint32_t next_in_queue;
    bool queued, postponed, clipped;
} corner;

typedef struct polygon {
    corner *corners;
    size_t count, remaining;
    uint32_t survivor; // Some corner that is not clipped.
    uint32_t queue_head, queue_tail;
    size_t queue_size;
    rectangle *tree; // Node i has children 2i and 2i + 1; leaves start at leaf_count.
    size_t leaf_count;
    hw_triangle *next_triangle;
} polygon;

static const rectangle EMPTY = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};

static double turn(point a, point b, point c) {
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

static double turn_at(const polygon *shape, size_t index) {
    const corner *tip = &shape->corners[index];
    return turn(shape->corners[tip->previous].at, tip->at, shape->corners[tip->next].at);
}

static bool same_point(point a, point b) {
    return a.x == b.x && a.y == b.y;
}

static rectangle join(rectangle a, rectangle b) {
    return (rectangle){{hw_min(a.low.x, b.low.x), hw_min(a.low.y, b.low.y)},
                       {hw_max(a.high.x, b.high.x), hw_max(a.high.y, b.high.y)}};
}

static rectangle include(rectangle box, point p) {
    return join(box, (rectangle){p, p});
}

// Drops the coordinate nearest the normal, so that the polygon runs counter-clockwise.
static void project(polygon *shape, const hw_vec3 *points, const uint32_t *indices) {
    uint32_t count = (uint32_t)shape->count;
    hw_vec3 normal = {0, 0, 0};
    for (uint32_t i = 1; i + 1 < count; i++) {
        normal = hw_add(normal, hw_triangle_normal(points[indices[0]], points[indices[i]],
                                                   points[indices[i + 1]]));
    }
    hw_vec3 size = hw_vec3_abs(normal);
    int dropped = size.x > size.y && size.x > size.z ? 0 : size.y > size.z ? 1 : 2;
    double sign = hw_component(normal, dropped) < 0 ? -1 : 1;
    for (uint32_t i = 0; i < count; i++) {
        hw_vec3 p = points[indices[i]];
        shape->corners[i] = (corner){
            .at = {sign * hw_component(p, (dropped + 1) % 3), hw_component(p, (dropped + 2) % 3)},
            .previous = i ? i - 1 : count - 1,
            .next = i + 1 < count ? i + 1 : 0};
    }
}

static bool is_convex(const polygon *shape) {
    for (size_t i = 0; i < shape->count; i++) {
        if (turn_at(shape, i) <= 0) {
            return false;
        }
    }
    return true;
}

// Only corners that are not convex can block an ear, and a convex corner stays convex.
static void build_tree(polygon *shape) {
    for (size_t leaf = 0; leaf < shape->leaf_count; leaf++) {
        shape->tree[shape->leaf_count + leaf] = EMPTY;
    }
    for (size_t i = 0; i < shape->count; i++) {
        if (!shape->corners[i].clipped && turn_at(shape, i) <= 0) {
            rectangle *box = &shape->tree[shape->leaf_count + i / LEAF_CORNERS];
            *box = include(*box, shape->corners[i].at);
        }
    }
    for (size_t node = shape->leaf_count - 1; node > 0; node--) {
        shape->tree[node] = join(shape->tree[2 * node], shape->tree[2 * node + 1]);
    }
}

// Whether all of `box` is to the right of the line from `a` to `b`.
static bool is_right_of(point a, point b, rectangle box) {
    point leftmost = {b.y > a.y ? box.low.x : box.high.x, b.x > a.x ? box.high.y : box.low.y};
    return turn(a, b, leftmost) < 0;
}

static bool misses(const point ear[3], rectangle box) {
    return is_right_of(ear[0], ear[1], box) || is_right_of(ear[1], ear[2], box) ||
           is_right_of(ear[2], ear[0], box);
}

static bool is_blocked(const polygon *shape, const point ear[3], rectangle reach, size_t node) {
    rectangle box = shape->tree[node];
    if (box.low.x > reach.high.x || box.high.x < reach.low.x || box.low.y > reach.high.y ||
        box.high.y < reach.low.y || misses(ear, box)) {
        return false;
    }
    if (node < shape->leaf_count) {
        return is_blocked(shape, ear, reach, 2 * node) ||
               is_blocked(shape, ear, reach, 2 * node + 1);
    }
    size_t first = (node - shape->leaf_count) * LEAF_CORNERS;
    for (size_t i = first; i < hw_min_size(first + LEAF_CORNERS, shape->count); i++) {
        point p = shape->corners[i].at;
        // The two ends of a bridge to a hole are each in the outline twice.
        bool shared = same_point(p, ear[0]) || same_point(p, ear[1]) || same_point(p, ear[2]);
        if (!shape->corners[i].clipped && !shared && !misses(ear, (rectangle){p, p})) {
            return true;
        }
    }
    return false;
}

// A repeated corner and the tip of a spike count as ears: they have no area to get wrong.
static bool is_ear(const polygon *shape, uint32_t index) {
    const corner *tip = &shape->corners[index];
    point ear[3] = {shape->corners[tip->previous].at, tip->at, shape->corners[tip->next].at};
    if (same_point(ear[0], ear[1]) || same_point(ear[1], ear[2]) || same_point(ear[2], ear[0])) {
        return true;
    }
    rectangle reach = include(include(include(EMPTY, ear[0]), ear[1]), ear[2]);
    return turn(ear[0], ear[1], ear[2]) > 0 && !is_blocked(shape, ear, reach, 1);
}

// A corner that is already waiting loses its turn. Clipping every other corner keeps triangles
// small, and so cheap to test.
static void enqueue(polygon *shape, uint32_t index) {
    shape->corners[index].postponed = shape->corners[index].queued;
    if (shape->corners[index].queued) {
        return;
    }
    shape->corners[index].queued = true;
    if (shape->queue_size++ == 0) {
        shape->queue_head = index;
    } else {
        shape->corners[shape->queue_tail].next_in_queue = index;
    }
    shape->queue_tail = index;
}

static uint32_t dequeue(polygon *shape) {
    uint32_t index = shape->queue_head;
    shape->queue_head = shape->corners[index].next_in_queue;
    shape->corners[index].queued = false;
    shape->queue_size--;
    return index;
}

static void clip(polygon *shape, uint32_t index) {
    corner *tip = &shape->corners[index];
    *shape->next_triangle++ = (hw_triangle){{tip->previous, index, tip->next}};
    tip->clipped = true;
    shape->corners[tip->previous].next = tip->next;
    shape->corners[tip->next].previous = tip->previous;
    shape->survivor = tip->next;
    shape->remaining--;
    enqueue(shape, tip->previous);
    enqueue(shape, tip->next);
}

// The corner nearby whose triangle is smallest, and so does least harm.
static uint32_t least_harmful_corner(const polygon *shape) {
    uint32_t best = shape->survivor, index = best;
    for (int i = 0; i < FORCED_CHOICES; i++) {
        index = shape->corners[index].next;
        best = fabs(turn_at(shape, index)) < fabs(turn_at(shape, best)) ? index : best;
    }
    return best;
}

static void enqueue_all(polygon *shape) {
    uint32_t index = shape->survivor;
    for (size_t i = 0; i < shape->remaining; i++, index = shape->corners[index].next) {
        enqueue(shape, index);
    }
}

static void clip_ears(hw_task *task, polygon *shape) {
    build_tree(shape);
    size_t remaining_at_last_sweep = 2 * shape->count;
    for (size_t step = 1; shape->remaining > 3; step++) {
        if (step % TESTS_BETWEEN_CANCEL_CHECKS == 0) {
            hw_check_cancel(task);
        }
        if (shape->queue_size > 0) {
            uint32_t index = dequeue(shape);
            if (shape->corners[index].postponed) {
                enqueue(shape, index);
            } else if (is_ear(shape, index)) {
                clip(shape, index);
            }
        } else if (remaining_at_last_sweep - shape->remaining > shape->remaining / FORCED_CHOICES) {
            // Sweeps wait for progress, so that all of them together take linear time.
            remaining_at_last_sweep = shape->remaining;
            enqueue_all(shape);
        } else {
            clip(shape, least_harmful_corner(shape));
        }
    }
    clip(shape, shape->survivor);
}

void hw_triangulate(hw_task *task, const hw_vec3 *points, const uint32_t *indices, size_t count,
                    hw_triangle *triangles) {
    if (count == 3) {
        *triangles = (hw_triangle){{0, 1, 2}};
        return;
    }
    corner corners[STACK_CORNERS];
    rectangle tree[2 * STACK_CORNERS / LEAF_CORNERS];
    polygon shape = {.corners = corners,
                     .count = count,
                     .remaining = count,
                     .tree = tree,
                     .leaf_count = 1,
                     .next_triangle = triangles};
    while (shape.leaf_count * LEAF_CORNERS < count) {
        shape.leaf_count *= 2;
    }
    hw_arena *scratch = NULL;
    if (count > STACK_CORNERS) {
        scratch = hw_scratch_begin(task);
        shape.corners = HW_ALLOC(scratch, corner, count);
        shape.tree = HW_ALLOC(scratch, rectangle, 2 * shape.leaf_count);
    }
    project(&shape, points, indices);
    if (is_convex(&shape)) {
        for (uint32_t i = 0; i + 2 < count; i++) {
            triangles[i] = (hw_triangle){{0, i + 1, i + 2}};
        }
    } else {
        clip_ears(task, &shape);
    }
    hw_scratch_end(scratch);
}
