#include "geometry/edit.h"

// A triangle has no direction when its height is below this share of its length.
static const double FLAT_RATIO = 1e-6;

// Triangles within which the two sides of a handle must meet.
enum { HANDLE_SEARCH_SIZE = 2048 };

hw_edit_mesh hw_edit_begin(hw_arena *arena, const hw_oriented *surface) {
    hw_mesh split = hw_split_fans(arena, &surface->mesh, surface->opposite);
    size_t edge_count = 3 * split.triangle_count;
    size_t first_copy = surface->mesh.vertex_count;
    uint32_t *originals = HW_ALLOC(arena, uint32_t, split.vertex_count - first_copy);
    hw_edit_mesh mesh = {.arena = arena,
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

bool hw_edit_keeps_facing(const hw_edit_mesh *mesh, const hw_fan *fan, uint32_t ignored,
                          hw_vec3 position, double least_cosine) {
    hw_vec3 centre = mesh->points[fan->centre], shift = hw_sub(position, centre);
    if (hw_vec3_equal(centre, position)) {
        return true;
    }
    bool kept = true;
    hw_vec3 arm = hw_sub(mesh->points[fan->ring[0]], centre);
    for (uint32_t i = 0; i < fan->count; i++) {
        hw_vec3 next_arm = hw_sub(mesh->points[fan->ring[i + 1]], centre);
        hw_vec3 base = hw_sub(next_arm, arm);
        hw_vec3 before = hw_cross(arm, base), after = hw_cross(hw_sub(arm, shift), base);
        double agreement = hw_dot(before, after), old_size = hw_length_squared(before);
        double new_size = hw_length_squared(after), flat = FLAT_RATIO * hw_length_squared(base);
        bool faces_same_way =
            (new_size > flat * flat) &
            (agreement * fabs(agreement) > least_cosine * least_cosine * old_size * new_size);
        if (old_size <= flat * flat) {
            faces_same_way = new_size <= flat * flat || hw_dot(after, hw_fan_normal(mesh, fan)) > 0;
        }
        kept &= (fan->ring[i] == ignored) | (fan->ring[i + 1] == ignored) | faces_same_way;
        arm = next_arm;
    }
    return kept;
}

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
