#include "geometry/edit.h"

#include "base/simd.h"

// A triangle has no direction when its height is below this share of its length.
static const float FLAT_RATIO = 1e-6F;

// Triangles within which the two sides of a handle must meet.
enum { HANDLE_SEARCH_SIZE = 2048 };

// Makes two half-edges one edge. Either may be HW_NO_INDEX.
static void join(hw_edit_mesh *mesh, uint32_t a, uint32_t b, bool creased) {
    if (a != HW_NO_INDEX) {
        mesh->opposite[a] = b;
        mesh->creased[a] = creased;
    }
    if (b != HW_NO_INDEX) {
        mesh->opposite[b] = a;
        mesh->creased[b] = creased;
    }
}

hw_edit_mesh hw_edit_begin(hw_arena *arena, const hw_oriented *surface) {
    hw_mesh split = hw_split_fans(arena, &surface->mesh, surface->opposite);
    size_t edge_count = 3 * split.triangle_count;
    size_t first_copy = surface->mesh.vertex_count;
    uint32_t *originals = HW_ALLOC(arena, uint32_t, split.vertex_count - first_copy);
    hw_edit_mesh mesh = {.arena = arena,
                         .avx2 = hw_use_avx2(hw_arena_task(arena)),
                         .vertex_count = split.vertex_count,
                         .vertex_capacity = split.vertex_count,
                         .points = (hw_vec3 *)split.vertices,
                         .leaving = hw_alloc_indices(arena, split.vertex_count),
                         .flags = HW_ALLOC_ZERO(arena, uint8_t, split.vertex_count),
                         .edge_count = edge_count,
                         .edge_capacity = edge_count,
                         .tails = (uint32_t *)split.triangles,
                         .opposite = HW_COPY(arena, uint32_t, surface->opposite, edge_count),
                         .creased = HW_ALLOC_ZERO(arena, bool, edge_count),
                         .triangle_count = split.triangle_count,
                         .first_copy = first_copy,
                         .copy_count = split.vertex_count - first_copy,
                         .originals = originals};
    for (uint32_t h = 0; h < edge_count; h++) {
        uint32_t v = mesh.tails[h], original = hw_tail(&surface->mesh, h);
        mesh.leaving[v] = h;
        if (mesh.opposite[h] == HW_NO_INDEX) {
            mesh.flags[v] |= HW_VERTEX_BORDER;
        }
        if (v != original) {
            originals[v - first_copy] = original;
            mesh.flags[v] |= HW_VERTEX_PINNED;
            mesh.flags[original] |= HW_VERTEX_PINNED;
        }
    }
    return mesh;
}

hw_edit_mesh hw_edit_begin_welded(hw_arena *arena, const hw_mesh *welded, const bool *pinned) {
    hw_oriented surface = hw_orient(arena, welded, 0);
    hw_edit_mesh mesh = hw_edit_begin(arena, &surface);
    for (size_t v = 0; pinned && v < welded->vertex_count; v++) {
        mesh.flags[v] |= pinned[v] ? HW_VERTEX_PINNED : 0;
    }
    return mesh;
}

hw_edit_mesh hw_edit_copy(hw_arena *arena, const hw_edit_mesh *mesh) {
    hw_edit_mesh copy = *mesh;
    copy.arena = arena;
    copy.vertex_capacity = mesh->vertex_count;
    copy.points = HW_COPY(arena, hw_vec3, mesh->points, mesh->vertex_count);
    copy.leaving = HW_COPY(arena, uint32_t, mesh->leaving, mesh->vertex_count);
    copy.flags = HW_COPY(arena, uint8_t, mesh->flags, mesh->vertex_count);
    copy.edge_capacity = mesh->edge_count;
    copy.tails = HW_COPY(arena, uint32_t, mesh->tails, mesh->edge_count);
    copy.opposite = HW_COPY(arena, uint32_t, mesh->opposite, mesh->edge_count);
    copy.creased = HW_COPY(arena, bool, mesh->creased, mesh->edge_count);
    return copy;
}

hw_edit_mesh hw_edit_compact(hw_arena *arena, const hw_edit_mesh *mesh, uint32_t *numbers) {
    size_t vertex_count = 0, edge_count = 3 * mesh->triangle_count;
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        numbers[v] = (uint32_t)vertex_count;
        vertex_count += mesh->leaving[v] != HW_NO_INDEX;
    }
    hw_edit_mesh compact = {.arena = arena,
                            .avx2 = mesh->avx2,
                            .vertex_count = vertex_count,
                            .vertex_capacity = vertex_count,
                            .points = HW_ALLOC(arena, hw_vec3, vertex_count),
                            .leaving = HW_ALLOC(arena, uint32_t, vertex_count),
                            .flags = HW_ALLOC(arena, uint8_t, vertex_count),
                            .edge_capacity = edge_count,
                            .tails = HW_ALLOC(arena, uint32_t, edge_count),
                            .opposite = HW_ALLOC(arena, uint32_t, edge_count),
                            .creased = HW_ALLOC(arena, bool, edge_count),
                            .triangle_count = mesh->triangle_count};
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(arena));
    uint32_t *firsts = HW_ALLOC(scratch, uint32_t, mesh->edge_count / 3);
    for (uint32_t t = 0; t < mesh->edge_count / 3; t++) {
        firsts[t] = (uint32_t)compact.edge_count;
        for (uint32_t h = 3 * t; h < 3 * t + 3 && mesh->tails[h] != HW_NO_INDEX; h++) {
            uint32_t v = mesh->tails[h], across = mesh->opposite[h];
            uint32_t edge = (uint32_t)compact.edge_count++;
            compact.tails[edge] = numbers[v];
            compact.points[numbers[v]] = mesh->points[v];
            compact.flags[numbers[v]] = mesh->flags[v];
            compact.leaving[numbers[v]] = edge;
            join(&compact, edge, across < h ? firsts[across / 3] + across % 3 : HW_NO_INDEX,
                 mesh->creased[h]);
        }
    }
    hw_scratch_end(scratch);
    return compact;
}

void hw_edit_unpin(hw_edit_mesh *mesh) {
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        mesh->flags[v] &= HW_VERTEX_BORDER;
    }
    mesh->copy_count = 0;
}

hw_mesh hw_edit_result(hw_arena *out, const hw_edit_mesh *mesh) {
    uint32_t *corners = HW_ALLOC(out, uint32_t, 3 * mesh->triangle_count);
    size_t count = 0;
    for (size_t h = 0; h < mesh->edge_count; h++) {
        uint32_t v = mesh->tails[h];
        if (v != HW_NO_INDEX) {
            bool is_copy = v - mesh->first_copy < mesh->copy_count;
            corners[count++] = is_copy ? mesh->originals[v - mesh->first_copy] : v;
        }
    }
    return (hw_mesh){mesh->points, mesh->vertex_count, (const hw_triangle *)corners, count / 3};
}

bool hw_edit_fan(const hw_edit_mesh *mesh, uint32_t vertex, hw_fan *fan) {
    const uint32_t *opposite = mesh->opposite, *tails = mesh->tails;
    uint32_t first = mesh->leaving[vertex], count = 0;
    if (mesh->flags[vertex] & HW_VERTEX_BORDER) {
        for (int steps = 0; opposite[first] != HW_NO_INDEX; first = hw_next_edge(opposite[first])) {
            if (++steps >= HW_MAX_FAN) {
                return false;
            }
        }
    }
    fan->ring[0] = tails[hw_next_edge(first)];
    uint32_t h = first;
    do {
        if (count == HW_MAX_FAN) {
            return false;
        }
        uint32_t arriving = hw_previous_edge(h);
        fan->edges[count++] = h;
        fan->ring[count] = tails[arriving];
        h = opposite[arriving];
    } while (h != first && h != HW_NO_INDEX);
    fan->centre = vertex;
    fan->count = count;
    return true;
}

static uint32_t neighbour_count(const hw_edit_mesh *mesh, const hw_fan *fan) {
    return fan->count + (mesh->flags[fan->centre] & HW_VERTEX_BORDER);
}

bool hw_edit_plan_collapse(const hw_edit_mesh *mesh, uint32_t h, hw_collapse *plan) {
    uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h), across = mesh->opposite[h];
    bool pinches = across != HW_NO_INDEX && (mesh->flags[a] & mesh->flags[b] & HW_VERTEX_BORDER);
    if (pinches || !hw_edit_fan(mesh, a, &plan->tail) || !hw_edit_fan(mesh, b, &plan->head)) {
        return false;
    }
    plan->edge = h;
    uint32_t tail_count = neighbour_count(mesh, &plan->tail);
    uint32_t head_count = neighbour_count(mesh, &plan->head);
    uint32_t sides = across == HW_NO_INDEX ? 1 : 2;
    // Only the apexes are left when a tetrahedron or a lone triangle collapses.
    bool border = (mesh->flags[a] | mesh->flags[b]) & HW_VERTEX_BORDER;
    if (tail_count + head_count <= 2 * (sides + 1) && (sides == 1 || !border)) {
        return false;
    }
    // A filter of one bit for each neighbour settles most edges without comparing all pairs.
    uint64_t filter = 0;
    for (uint32_t i = 0; i < tail_count; i++) {
        filter |= (uint64_t)1 << plan->tail.ring[i] % 64;
    }
    uint32_t suspects = 0, shared = 0;
    for (uint32_t j = 0; j < head_count; j++) {
        suspects += (plan->head.ring[j] != a) & (filter >> plan->head.ring[j] % 64);
    }
    for (uint32_t j = 0; suspects > sides && j < head_count; j++) {
        for (uint32_t i = 0; i < tail_count; i++) {
            shared += plan->tail.ring[i] == plan->head.ring[j];
        }
    }
    return shared <= sides &&
           (across == HW_NO_INDEX || hw_edit_apex(mesh, h) != hw_edit_apex(mesh, across));
}

hw_vec3 hw_fan_normal(const hw_edit_mesh *mesh, const hw_fan *fan) {
    hw_vec3 sum = {0};
    for (uint32_t i = 0; i < fan->count; i++) {
        sum = hw_add(sum, hw_triangle_normal(mesh->points[fan->centre], mesh->points[fan->ring[i]],
                                             mesh->points[fan->ring[i + 1]]));
    }
    return sum;
}

// Eight vectors.
typedef struct vec3x8 {
    hw_f32x8 x, y, z;
} vec3x8;

typedef float f32x4 __attribute__((vector_size(16)));

HW_INLINE vec3x8 sub8(vec3x8 a, vec3x8 b) {
    return (vec3x8){a.x - b.x, a.y - b.y, a.z - b.z};
}
HW_INLINE hw_f32x8 dot8(vec3x8 a, vec3x8 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
HW_INLINE vec3x8 cross8(vec3x8 a, vec3x8 b) {
    return (vec3x8){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
HW_INLINE vec3x8 splat_vec3(hw_vec3 v) {
    return (vec3x8){hw_splat8((float)v.x), hw_splat8((float)v.y), hw_splat8((float)v.z)};
}
HW_INLINE hw_f32x8 next_lanes(hw_f32x8 a) {
    return __builtin_shufflevector(a, a, 1, 2, 3, 4, 5, 6, 7, 7);
}

// The ways from the centre to eight of the ring, with the last repeated. Subtracting in doubles
// makes them as exact far from the origin as near to it.
HW_INLINE vec3x8 load_arms(const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t first,
                           double scale) {
    hw_vec3 centre = mesh->points[fan->centre];
    f32x4 arms[8];
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 8; i++) {
        hw_vec3 p = mesh->points[fan->ring[hw_min_size(first + i, fan->count)]];
        hw_f64x4 arm = (hw_f64x4){p.x, p.y, p.z} - (hw_f64x4){centre.x, centre.y, centre.z};
        arms[i] = __builtin_convertvector(arm * scale, f32x4);
    }
    hw_f32x8 rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        rows[i] = __builtin_shufflevector(arms[i], arms[i + 4], 0, 1, 2, 3, 4, 5, 6, 7);
    }
    hw_f32x8 xy01 = __builtin_shufflevector(rows[0], rows[1], 0, 8, 1, 9, 4, 12, 5, 13);
    hw_f32x8 xy23 = __builtin_shufflevector(rows[2], rows[3], 0, 8, 1, 9, 4, 12, 5, 13);
    hw_f32x8 z01 = __builtin_shufflevector(rows[0], rows[1], 2, 10, 3, 11, 6, 14, 7, 15);
    hw_f32x8 z23 = __builtin_shufflevector(rows[2], rows[3], 2, 10, 3, 11, 6, 14, 7, 15);
    return (vec3x8){__builtin_shufflevector(xy01, xy23, 0, 1, 8, 9, 4, 5, 12, 13),
                    __builtin_shufflevector(xy01, xy23, 2, 3, 10, 11, 6, 7, 14, 15),
                    __builtin_shufflevector(z01, z23, 0, 1, 8, 9, 4, 5, 12, 13)};
}

// Seven triangles at a time, which is all of most fans.
HW_INLINE void test_facing_body(const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t ignored,
                                const hw_vec3 *shift, float least_cosine, bool *kept) {
    hw_vec3 spoke = hw_sub(mesh->points[fan->ring[0]], mesh->points[fan->centre]);
    double scale = 1 / hw_max_component(hw_add(hw_vec3_abs(spoke), hw_vec3_abs(*shift)));
    for (uint32_t first = 0; first < fan->count && *kept; first += 7) {
        vec3x8 arm = load_arms(mesh, fan, first, scale);
        vec3x8 base = sub8((vec3x8){next_lanes(arm.x), next_lanes(arm.y), next_lanes(arm.z)}, arm);
        vec3x8 before = cross8(arm, base);
        vec3x8 after = cross8(sub8(arm, splat_vec3(hw_scale(*shift, scale))), base);
        hw_f32x8 old_size = dot8(before, before), new_size = dot8(after, after);
        hw_f32x8 agreement = dot8(before, after), flat = FLAT_RATIO * dot8(base, base);
        unsigned at_ignored = hw_bits8(*(const hw_i32x8 *)(fan->ring + first) == (int32_t)ignored);
        unsigned counted =
            ~(at_ignored | at_ignored >> 1) & ((1U << hw_min_size(fan->count - first, 7)) - 1);
        unsigned was_flat = counted & hw_bits8(old_size <= flat * flat);
        unsigned is_flat = hw_bits8(new_size <= flat * flat);
        hw_f32x8 cosine_squared = agreement / old_size * (agreement / new_size);
        unsigned agrees =
            hw_bits8((agreement > 0) & (cosine_squared > least_cosine * least_cosine));
        *kept = !(counted & ~was_flat & (is_flat | ~agrees));
        if (was_flat & ~is_flat) {
            vec3x8 normal = splat_vec3(hw_normalize(hw_fan_normal(mesh, fan)));
            *kept &= !(was_flat & ~is_flat & hw_bits8(dot8(after, normal) <= 0));
        }
    }
}
HW_KERNEL(test_facing,
          (const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t ignored, const hw_vec3 *shift,
           float least_cosine, bool *kept),
          (mesh, fan, ignored, shift, least_cosine, kept))

bool hw_edit_keeps_facing(const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t ignored,
                          hw_vec3 position, double least_cosine) {
    bool kept = true;
    if (!hw_vec3_equal(mesh->points[fan->centre], position)) {
        hw_vec3 shift = hw_sub(position, mesh->points[fan->centre]);
        HW_DISPATCH(mesh->avx2, test_facing)
        (mesh, fan, ignored, &shift, (float)least_cosine, &kept);
    }
    return kept;
}

// Removes the triangle of a half-edge whose ends have both become `kept`.
static void remove_triangle(hw_edit_mesh *mesh, uint32_t h, uint32_t kept) {
    uint32_t next = hw_next_edge(h), previous = hw_previous_edge(h);
    uint32_t from_apex = mesh->opposite[next], to_apex = mesh->opposite[previous];
    join(mesh, from_apex, to_apex, mesh->creased[next] | mesh->creased[previous]);
    mesh->leaving[mesh->tails[previous]] =
        from_apex != HW_NO_INDEX ? from_apex : hw_next_edge(to_apex);
    mesh->leaving[kept] = to_apex != HW_NO_INDEX ? to_apex : hw_next_edge(from_apex);
    mesh->tails[h] = mesh->tails[next] = mesh->tails[previous] = HW_NO_INDEX;
    mesh->triangle_count--;
}

void hw_edit_collapse(hw_edit_mesh *mesh, const hw_collapse *plan, uint32_t kept,
                      hw_vec3 position) {
    const hw_fan *removed = kept == plan->head.centre ? &plan->tail : &plan->head;
    for (uint32_t i = 0; i < removed->count; i++) {
        mesh->tails[removed->edges[i]] = kept;
    }
    uint32_t across = mesh->opposite[plan->edge];
    remove_triangle(mesh, plan->edge, kept);
    if (across != HW_NO_INDEX) {
        remove_triangle(mesh, across, kept);
    }
    mesh->points[kept] = position;
    mesh->flags[kept] |= mesh->flags[removed->centre];
    mesh->leaving[removed->centre] = HW_NO_INDEX;
}

// Grows one of several arrays that share a capacity.
#define GROW(mesh, field, capacity, wanted)                                                        \
    ((mesh)->field = hw_grow((mesh)->arena, (mesh)->field, &(size_t){capacity}, wanted,            \
                             sizeof *(mesh)->field))

// For three vertices and two triangles.
static void make_room(hw_edit_mesh *mesh) {
    if (mesh->vertex_count + 3 > mesh->vertex_capacity) {
        size_t wanted = 2 * mesh->vertex_capacity + 3;
        GROW(mesh, points, mesh->vertex_capacity, wanted);
        GROW(mesh, leaving, mesh->vertex_capacity, wanted);
        GROW(mesh, flags, mesh->vertex_capacity, wanted);
        mesh->vertex_capacity = wanted;
    }
    if (mesh->edge_count + 6 > mesh->edge_capacity) {
        size_t wanted = 2 * mesh->edge_capacity + 6;
        if (wanted >= HW_NO_INDEX) {
            hw_fail(hw_arena_task(mesh->arena), HW_ERROR_LIMIT,
                    "%zu triangles are too many to edit", mesh->edge_count / 3);
        }
        GROW(mesh, tails, mesh->edge_capacity, wanted);
        GROW(mesh, opposite, mesh->edge_capacity, wanted);
        GROW(mesh, creased, mesh->edge_capacity, wanted);
        mesh->edge_capacity = wanted;
    }
}

// Shortens `h` to end at `middle`, and returns the new half-edge that goes on from there.
static uint32_t split_triangle(hw_edit_mesh *mesh, uint32_t h, uint32_t middle) {
    uint32_t next = hw_next_edge(h), head = mesh->tails[next], added = (uint32_t)mesh->edge_count;
    mesh->edge_count += 3;
    mesh->triangle_count++;
    mesh->tails[added] = mesh->tails[next] = middle;
    mesh->tails[added + 1] = head;
    mesh->tails[added + 2] = hw_edit_apex(mesh, h);
    join(mesh, added + 1, mesh->opposite[next], mesh->creased[next]);
    join(mesh, added + 2, next, false);
    mesh->leaving[head] = added + 1;
    return added;
}

uint32_t hw_edit_split(hw_edit_mesh *mesh, uint32_t h, hw_vec3 position) {
    make_room(mesh);
    uint32_t middle = (uint32_t)mesh->vertex_count++, across = mesh->opposite[h];
    uint32_t onward = split_triangle(mesh, h, middle);
    uint32_t back = across == HW_NO_INDEX ? HW_NO_INDEX : split_triangle(mesh, across, middle);
    join(mesh, h, back, mesh->creased[h]);
    join(mesh, onward, across, mesh->creased[h]);
    mesh->points[middle] = position;
    mesh->leaving[middle] = onward;
    mesh->flags[middle] = across == HW_NO_INDEX ? HW_VERTEX_BORDER : 0;
    return middle;
}

// Says that they are when both have too many neighbours to look through.
static bool are_joined(const hw_edit_mesh *mesh, uint32_t a, uint32_t b) {
    hw_fan fan;
    if (!hw_edit_fan(mesh, a, &fan) && !hw_edit_fan(mesh, b, &fan)) {
        return true;
    }
    bool joined = a == b;
    for (uint32_t i = 0; i <= fan.count; i++) {
        joined |= fan.ring[i] == a || fan.ring[i] == b;
    }
    return joined;
}

bool hw_edit_flip(hw_edit_mesh *mesh, uint32_t h) {
    uint32_t across = mesh->opposite[h];
    if (across == HW_NO_INDEX ||
        (mesh->flags[hw_edit_apex(mesh, h)] & mesh->flags[hw_edit_apex(mesh, across)] &
         HW_VERTEX_PINNED) ||
        are_joined(mesh, hw_edit_apex(mesh, h), hw_edit_apex(mesh, across))) {
        return false;
    }
    // Each triangle keeps its tail and apex, and takes the other's apex for its head.
    uint32_t next = hw_next_edge(h), across_next = hw_next_edge(across);
    uint32_t outer = mesh->opposite[next], across_outer = mesh->opposite[across_next];
    bool creased = mesh->creased[next], across_creased = mesh->creased[across_next];
    mesh->tails[next] = hw_edit_apex(mesh, across);
    mesh->tails[across_next] = hw_edit_apex(mesh, h);
    join(mesh, h, across_outer, across_creased);
    join(mesh, across, outer, creased);
    join(mesh, next, across_next, false);
    mesh->leaving[mesh->tails[h]] = h;
    mesh->leaving[mesh->tails[across]] = across;
    return true;
}

// Whether the two sides of a loop of half-edges meet without crossing it. Both grow at once, so
// that a loop around a small patch is told quickly.
static bool sides_meet(const hw_edit_mesh *mesh, const uint32_t loop[3], hw_handle_search *search) {
    uint32_t queues[2][HANDLE_SEARCH_SIZE];
    queues[0][0] = loop[0] / 3;
    queues[1][0] = mesh->opposite[loop[0]] / 3;
    size_t counts[2] = {1, 1}, marks[2] = {search->last_mark + 1, search->last_mark + 2};
    search->last_mark += 2;
    search->marks[queues[0][0]] = marks[0];
    search->marks[queues[1][0]] = marks[1];
    for (size_t i = 0; i / 2 < counts[i % 2] && counts[i % 2] + 3 <= HANDLE_SEARCH_SIZE; i++) {
        size_t side = i % 2;
        for (uint32_t first = 3 * queues[side][i / 2], h = first; h < first + 3; h++) {
            uint32_t across = mesh->opposite[h], left = side ? across : h;
            if (across == HW_NO_INDEX || left == loop[0] || left == loop[1] || left == loop[2]) {
                continue;
            }
            if (search->marks[across / 3] == marks[!side]) {
                return true;
            }
            if (search->marks[across / 3] != marks[side]) {
                search->marks[across / 3] = marks[side];
                queues[side][counts[side]++] = across / 3;
            }
        }
    }
    return false;
}

static bool is_narrow(const hw_edit_mesh *mesh, const uint32_t loop[3], double widest) {
    bool narrow = true;
    for (int k = 0; k < 3; k++) {
        narrow &= hw_distance(mesh->points[mesh->tails[loop[k]]],
                              mesh->points[hw_edit_head(mesh, loop[k])]) <= widest;
    }
    return narrow;
}

static void cut_along(hw_edit_mesh *mesh, const uint32_t loop[3], uint32_t sources[3]) {
    make_room(mesh);
    uint32_t left_cap = (uint32_t)mesh->edge_count, right_cap = left_cap + 3;
    mesh->edge_count += 6;
    mesh->triangle_count += 2;
    for (uint32_t k = 0; k < 3; k++) {
        sources[k] = mesh->tails[loop[k]];
        mesh->tails[left_cap + 2 - k] = hw_edit_head(mesh, loop[k]);
        join(mesh, right_cap + k, mesh->opposite[loop[k]], false);
        join(mesh, left_cap + 2 - k, loop[k], false);
    }
    for (uint32_t k = 0; k < 3; k++) {
        uint32_t copy = (uint32_t)mesh->vertex_count++, h = right_cap + k;
        mesh->points[copy] = mesh->points[sources[k]];
        mesh->flags[copy] = 0;
        mesh->leaving[copy] = h;
        mesh->leaving[sources[k]] = loop[k];
        do {
            mesh->tails[h] = copy;
            h = mesh->opposite[hw_previous_edge(h)];
        } while (h != right_cap + k);
    }
}

bool hw_edit_cut_handle(hw_edit_mesh *mesh, uint32_t h, hw_handle_search *search,
                        uint32_t sources[3]) {
    uint32_t a = mesh->tails[h], b = hw_edit_head(mesh, h);
    hw_fan tail, head;
    if (mesh->flags[a] || mesh->flags[b] || !hw_edit_fan(mesh, a, &tail) ||
        !hw_edit_fan(mesh, b, &head)) {
        return false;
    }
    for (uint32_t i = 0; i < tail.count; i++) {
        for (uint32_t j = 0; j < head.count; j++) {
            uint32_t loop[3] = {h, head.edges[j], mesh->opposite[tail.edges[i]]};
            uint32_t third = tail.ring[i];
            if (third == head.ring[j] && !mesh->flags[third] &&
                is_narrow(mesh, loop, search->widest) && sides_meet(mesh, loop, search)) {
                cut_along(mesh, loop, sources);
                return true;
            }
        }
    }
    return false;
}
