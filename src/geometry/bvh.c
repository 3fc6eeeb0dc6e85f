// Searches of a tree. bvh_build.c makes it.
#include <float.h>

#include "geometry/bvh_node.h"
#include "geometry/distance.h"

enum { STACK_SIZE = (HW_BVH_WIDTH - 1) * (HW_BVH_SPATIAL_DEPTH + 12) + 1 };

static const double LIMIT_PADDING = 1 + 2e-6;

void hw_bvh_visit_box(const hw_bvh *bvh, hw_box box, hw_overlap_fn *visit, void *user) {
    hw_f32x4 low = hw_bvh_local(bvh, box.low);
    hw_f32x4 high = hw_bvh_local(bvh, box.high);
    uint32_t stack[STACK_SIZE];
    size_t top = 0;
    stack[top++] = bvh->root;
    while (top > 0) {
        const hw_bvh_node *node = &bvh->nodes[stack[--top]];
        hw_f32x8 gap = hw_splat8(0);
        for (int axis = 0; axis < 3; axis++) {
            gap = hw_max8(gap, hw_max8(node->low[axis] - high[axis], low[axis] - node->high[axis]));
        }
        for (unsigned lanes = hw_bits8(gap <= 0); lanes; lanes &= lanes - 1) {
            uint32_t child = node->child[__builtin_ctz(lanes)];
            if (!(child & HW_BVH_ITEM)) {
                stack[top++] = child;
            } else if (!visit(child & ~HW_BVH_ITEM, user)) {
                return;
            }
        }
    }
}

// A point or a ray in the tree's frame. Both searches rank boxes by a key: the squared distance,
// or the ray's parameter on entry.
typedef struct probe {
    hw_f32x4 origin, inverse_direction;
    double key_offset, key_scale; // From a limit to a key.
} probe;

typedef struct ranked_child {
    uint32_t child;
    float key;
} ranked_child;

HW_INLINE float limit_key(const probe *p, double limit) {
    return (float)hw_clamp((limit - p->key_offset) * p->key_scale, -1, FLT_MAX);
}

HW_INLINE hw_f32x8 point_keys(const hw_bvh_node *node, const probe *p) {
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

HW_INLINE hw_f32x8 ray_keys(const hw_bvh_node *node, const probe *p) {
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
    stack[top++] = (ranked_child){bvh->root, 0};
    float most = limit_key(p, limit);
    while (top > 0) {
        ranked_child next = stack[--top];
        if (next.key > most) {
            continue;
        }
        if (next.child & HW_BVH_ITEM) {
            limit = visit(next.child & ~HW_BVH_ITEM, limit, user);
            most = limit_key(p, limit);
            continue;
        }
        const hw_bvh_node *node = &bvh->nodes[next.child];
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
    probe p = {.origin = hw_bvh_local(bvh, point),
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
    probe p = {.origin = hw_bvh_local(bvh, hw_add_scaled(ray->origin, ray->direction, start)),
               .key_offset = start,
               .key_scale = length * bvh->scale * LIMIT_PADDING};
    for (int axis = 0; axis < 3; axis++) {
        p.inverse_direction[axis] =
            (float)hw_clamp(1 / hw_component(unit, axis), -HW_BVH_FAR_AWAY, HW_BVH_FAR_AWAY);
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
HW_INLINE unsigned reached_by_packet(const hw_bvh_node *node, const hw_packet *packet,
                                     hw_f32x8 keys[HW_BVH_WIDTH]) {
    unsigned lanes = 0;
    for (int lane = 0; lane < HW_BVH_WIDTH && node->child[lane]; lane++) {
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
    stack[0].child = bvh->root;
    while (top > 0) {
        if (!hw_bits8(stack[--top].keys < packet->limit)) {
            continue;
        }
        const hw_bvh_node *node = &bvh->nodes[stack[top].child];
        hw_f32x8 keys[HW_BVH_WIDTH];
        size_t base = top;
        for (unsigned lanes = reached_by_packet(node, packet, keys); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            if (node->child[lane] & HW_BVH_ITEM) {
                visit(node->child[lane] & ~HW_BVH_ITEM, packet, user);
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
