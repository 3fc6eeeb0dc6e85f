// Caps are triangulations of least area (Barequet and Sharir 1995), after the least significant
// corners of a long border have been cut off (Visvalingam and Whyatt 1993).
#include "geometry/solid_holes.h"

#include <stdlib.h>
#include <string.h>

#include "base/blocks.h"

// The search for the least area is cubic in this.
enum { SEARCHED_CORNERS = 48 };
// Border edges at one vertex that are compared with each other.
enum { MAX_JUNCTION_EDGES = 16 };

// Directions with a cosine below this run against each other.
static const double OPPOSED = -0.9;
// Two borders are the sides of one ring-shaped hole if their planes are this close, as a share of
// the width of the inner one.
static const double RING_GAP = 0.15;
// The inner borders of a ring may exceed the outer by this share, as equal ones do by tessellation.
static const double RING_EXCESS = 0.1;
// Among caps of equal area, this prefers short edges.
static const double EDGE_COST = 1e-3;
// Cutting off a reflex corner puts a triangle outside the hole.
static const double REFLEX_COST = 16;

// A closed border, in the direction of its cap's edges.
typedef struct loop {
    uint32_t *corners;
    size_t count; // 0 once it has been joined to another.
    uint32_t part;
    hw_vec3 centre, normal;
    double area; // Seen along the unit normal.
} loop;

typedef struct hole_finder {
    hw_arena *scratch;
    const hw_oriented *surface;
    const hw_vec3 *points;
    const hw_parts *parts;
    uint32_t *leader; // Sets of parts.
    HW_ARRAY(loop) loops;
} hole_finder;

static hw_vec3 edge_direction(const hw_mesh *mesh, uint32_t h) {
    return hw_normalize(hw_sub(mesh->vertices[hw_head(mesh, h)], mesh->vertices[hw_tail(mesh, h)]));
}

// For each border half-edge, the one that leaves its head. That is the next around its own fan,
// unless another turns straight back, as the far side of a crack does.
static uint32_t *link_borders(const hole_finder *finder, hw_edge_list border) {
    const hw_mesh *mesh = &finder->surface->mesh;
    const uint32_t *opposite = finder->surface->opposite;
    const bool *two_sided = finder->surface->two_sided;
    uint32_t *next = hw_alloc_indices(finder->scratch, 3 * mesh->triangle_count);
    uint32_t *last_arrival = hw_alloc_indices(finder->scratch, mesh->vertex_count);
    struct arrival {
        uint32_t half_edge, earlier;
    };
    HW_ARRAY(struct arrival) arrivals = {0};
    for (size_t i = 0; i < border.count; i++) {
        uint32_t h = border.items[i];
        for (next[h] = hw_next_edge(h); opposite[next[h]] != HW_NO_INDEX;) {
            next[h] = hw_next_edge(opposite[next[h]]);
        }
        if (!two_sided[h / 3]) {
            HW_PUSH(finder->scratch, &arrivals,
                    (struct arrival){h, last_arrival[hw_head(mesh, h)]});
            last_arrival[hw_head(mesh, h)] = (uint32_t)arrivals.count - 1;
        }
    }
    for (size_t i = 0; i < arrivals.count; i++) {
        uint32_t h = arrivals.items[i].half_edge, best = h, a = last_arrival[hw_head(mesh, h)];
        double least = OPPOSED;
        for (int seen = 0; a != HW_NO_INDEX && seen < MAX_JUNCTION_EDGES; seen++) {
            uint32_t other = arrivals.items[a].half_edge;
            double cosine = hw_dot(edge_direction(mesh, h), edge_direction(mesh, next[other]));
            if (cosine < least) {
                least = cosine;
                best = other;
            }
            a = arrivals.items[a].earlier;
        }
        uint32_t taken = next[best];
        next[best] = next[h];
        next[h] = taken;
    }
    return next;
}

static void add_loop(hole_finder *finder, const uint32_t *border, size_t count, uint32_t part) {
    loop added = {HW_ALLOC(finder->scratch, uint32_t, count), count, part};
    hw_vec3 first = finder->points[border[0]], twice = {0};
    double perimeter = 0;
    for (size_t i = 0; i < count; i++) {
        added.corners[count - 1 - i] = border[i];
        hw_vec3 a = finder->points[border[i]], b = finder->points[border[(i + 1) % count]];
        twice = hw_add(twice, hw_triangle_normal(first, b, a));
        added.centre = hw_add_scaled(added.centre, hw_lerp(a, b, 0.5), hw_distance(a, b));
        perimeter += hw_distance(a, b);
    }
    added.centre = hw_scale(added.centre, 1 / perimeter);
    added.normal = hw_normalize(twice);
    added.area = hw_length(twice) / 2;
    HW_PUSH(finder->scratch, &finder->loops, added);
}

// Follows each border, and closes a loop whenever it returns to a vertex.
static void trace_loops(hole_finder *finder) {
    const hw_mesh *mesh = &finder->surface->mesh;
    hw_edge_list border =
        hw_unpaired_edges(finder->scratch, finder->surface->opposite, mesh->triangle_count);
    uint32_t *next = link_borders(finder, border);
    uint32_t *place = hw_alloc_indices(finder->scratch, mesh->vertex_count);
    uint32_t *path = HW_ALLOC(finder->scratch, uint32_t, border.count);
    for (size_t i = 0; i < border.count; i++) {
        uint32_t first = border.items[i], length = 0, part = finder->parts->of_triangle[first / 3];
        for (uint32_t h = first, following; next[h] != HW_NO_INDEX; h = following) {
            hw_unite_sets(finder->leader, part, finder->parts->of_triangle[h / 3]);
            place[hw_tail(mesh, h)] = length;
            path[length++] = hw_tail(mesh, h);
            uint32_t start = place[hw_head(mesh, h)];
            if (start != HW_NO_INDEX) {
                add_loop(finder, path + start, length - start, part);
                while (length > start) {
                    place[path[--length]] = HW_NO_INDEX;
                }
            }
            following = next[h];
            next[h] = HW_NO_INDEX;
        }
    }
}

static int compare_loops(const void *left, const void *right) {
    const loop *a = left, *b = right;
    if (a->area != b->area) {
        return a->area > b->area ? -1 : 1;
    }
    if (a->count != b->count) {
        return a->count > b->count ? -1 : 1;
    }
    return memcmp(a->corners, b->corners, a->count * sizeof *a->corners);
}

// Whether the loop goes round the point, seen along its normal.
static bool surrounds(const hw_vec3 *points, const loop *outer, hw_vec3 point) {
    hw_vec3 u = hw_perpendicular(outer->normal), w = hw_cross(outer->normal, u);
    bool inside = false;
    for (size_t i = 0; i < outer->count; i++) {
        hw_vec3 a = hw_sub(points[outer->corners[i]], point);
        hw_vec3 b = hw_sub(points[outer->corners[(i + 1) % outer->count]], point);
        double au = hw_dot(a, u), bu = hw_dot(b, u);
        inside ^= (au < 0) != (bu < 0) && hw_dot(hw_lerp(a, b, au / (au - bu)), w) > 0;
    }
    return inside;
}

static size_t nearest_corner(const hw_vec3 *points, const loop *border, uint32_t vertex) {
    size_t nearest = 0;
    for (size_t i = 1; i < border->count; i++) {
        if (hw_distance_squared(points[border->corners[i]], points[vertex]) <
            hw_distance_squared(points[border->corners[nearest]], points[vertex])) {
            nearest = i;
        }
    }
    return nearest;
}

// Makes one loop of two, by an edge that is walked both ways.
static void bridge(hole_finder *finder, loop *outer, loop *inner) {
    size_t from = nearest_corner(finder->points, outer, inner->corners[0]);
    size_t to = nearest_corner(finder->points, inner, outer->corners[from]);
    uint32_t *corners = HW_ALLOC(finder->scratch, uint32_t, outer->count + inner->count + 2);
    size_t count = 0;
    for (size_t i = 0; i <= outer->count; i++) {
        corners[count++] = outer->corners[(from + i) % outer->count];
    }
    for (size_t i = 0; i <= inner->count; i++) {
        corners[count++] = inner->corners[(to + i) % inner->count];
    }
    hw_unite_sets(finder->leader, outer->part, inner->part);
    outer->corners = corners;
    outer->count = count;
    outer->area -= inner->area;
    inner->count = 0;
}

// Something to do, cheapest first.
typedef struct choice {
    double cost;
    uint32_t first, second;
} choice;

typedef HW_ARRAY(choice) choice_heap;

static void push_choice(hw_arena *arena, choice_heap *heap, choice added) {
    HW_PUSH(arena, heap, added);
    size_t i = heap->count - 1;
    for (; i > 0 && added.cost < heap->items[(i - 1) / 2].cost; i = (i - 1) / 2) {
        heap->items[i] = heap->items[(i - 1) / 2];
    }
    heap->items[i] = added;
}

static choice pop_choice(choice_heap *heap) {
    choice top = heap->items[0], moved = heap->items[--heap->count];
    size_t i = 0;
    for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
        child += child + 1 < heap->count && heap->items[child + 1].cost < heap->items[child].cost;
        if (heap->items[child].cost >= moved.cost) {
            break;
        }
        heap->items[i] = heap->items[child];
    }
    heap->items[i] = moved;
    return top;
}

// Where a rim is missing, as at the end of a pipe's wall, a cap on each of its two borders would
// shut the bore.
static void join_rings(hole_finder *finder) {
    loop *loops = finder->loops.items;
    size_t count = hw_min_size(finder->loops.count, HW_MAJOR_HOLES);
    choice_heap pairs = {0};
    for (uint32_t outer = 0; outer < count; outer++) {
        for (uint32_t inner = outer + 1; inner < count; inner++) {
            const loop *a = &loops[outer], *b = &loops[inner];
            double gap = fabs(hw_dot(a->normal, hw_sub(a->centre, b->centre)));
            if (hw_dot(a->normal, b->normal) < OPPOSED && gap < RING_GAP * sqrt(b->area)) {
                double misfit = gap + RING_GAP * (sqrt(a->area) - sqrt(b->area));
                push_choice(finder->scratch, &pairs, (choice){misfit, outer, inner});
            }
        }
    }
    bool is_outer[HW_MAJOR_HOLES] = {0};
    while (pairs.count > 0) {
        choice pair = pop_choice(&pairs);
        loop *outer = &loops[pair.first], *inner = &loops[pair.second];
        if (outer->count > 0 && inner->count > 0 && !is_outer[pair.second] &&
            inner->area < (1 + RING_EXCESS) * outer->area &&
            surrounds(finder->points, outer, inner->centre)) {
            bridge(finder, outer, inner);
            is_outer[pair.first] = true;
        }
    }
}

typedef struct cap_builder {
    const hw_vec3 *points;
    hw_triangle *triangles;
    size_t count;
} cap_builder;

static void add_triangle(cap_builder *cap, uint32_t a, uint32_t b, uint32_t c) {
    cap->triangles[cap->count] = (hw_triangle){{a, b, c}};
    cap->count += !hw_repeats_vertex(cap->triangles[cap->count]);
}

typedef struct ear {
    uint32_t before, after, version;
} ear;

static choice rate_ear(const hw_vec3 *points, const loop *border, ear *ears, uint32_t i) {
    hw_vec3 a = points[border->corners[ears[i].before]], c = points[border->corners[ears[i].after]];
    hw_vec3 normal = hw_triangle_normal(a, points[border->corners[i]], c);
    double weight = hw_dot(normal, border->normal) < 0 ? REFLEX_COST : 1;
    double cost = weight * hw_length(normal) + EDGE_COST * hw_distance_squared(a, c);
    return (choice){cost, i, ++ears[i].version};
}

// Leaves the loop with SEARCHED_CORNERS.
static void clip_ears(hw_task *task, cap_builder *cap, loop *border) {
    hw_arena *scratch = hw_scratch_begin(task);
    uint32_t count = (uint32_t)border->count, *corners = border->corners;
    ear *ears = HW_ALLOC(scratch, ear, count);
    choice_heap heap = {0};
    for (uint32_t i = 0; i < count; i++) {
        ears[i] = (ear){(i + count - 1) % count, (i + 1) % count};
        push_choice(scratch, &heap, rate_ear(cap->points, border, ears, i));
    }
    for (size_t left = count; left > SEARCHED_CORNERS;) {
        choice best = pop_choice(&heap);
        ear cut = ears[best.first];
        if (cut.version == best.second) {
            add_triangle(cap, corners[cut.before], corners[best.first], corners[cut.after]);
            ears[best.first].version = 0;
            ears[cut.before].after = cut.after;
            ears[cut.after].before = cut.before;
            push_choice(scratch, &heap, rate_ear(cap->points, border, ears, cut.before));
            push_choice(scratch, &heap, rate_ear(cap->points, border, ears, cut.after));
            left--;
        }
    }
    border->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (ears[i].version) {
            corners[border->count++] = corners[i];
        }
    }
    hw_scratch_end(scratch);
}

typedef struct span_table {
    uint8_t apex[SEARCHED_CORNERS][SEARCHED_CORNERS];
    double cost[SEARCHED_CORNERS][SEARCHED_CORNERS];
} span_table;

static void add_span(cap_builder *cap, const uint32_t *corners, const span_table *table, size_t i,
                     size_t j) {
    if (j > i + 1) {
        size_t k = table->apex[i][j];
        add_triangle(cap, corners[i], corners[k], corners[j]);
        add_span(cap, corners, table, i, k);
        add_span(cap, corners, table, k, j);
    }
}

static void add_least_area(cap_builder *cap, const loop *border) {
    span_table table;
    hw_vec3 p[SEARCHED_CORNERS];
    for (size_t j = 0; j < border->count; j++) {
        p[j] = cap->points[border->corners[j]];
        for (size_t i = j; i-- > 0;) {
            double least = i + 1 == j ? 0 : INFINITY;
            for (size_t k = i + 1; k < j; k++) {
                double cost = table.cost[i][k] + table.cost[k][j] +
                              hw_length(hw_triangle_normal(p[i], p[k], p[j]));
                if (cost < least) {
                    least = cost;
                    table.apex[i][j] = (uint8_t)k;
                }
            }
            table.cost[i][j] = least + EDGE_COST * hw_distance_squared(p[i], p[j]);
        }
    }
    add_span(cap, border->corners, &table, 0, border->count - 1);
}

static hw_hole close_loop(hw_task *task, hw_arena *out, const hw_mesh *mesh, loop *border) {
    cap_builder cap = {mesh->vertices, HW_ALLOC(out, hw_triangle, border->count), 0};
    if (border->count > SEARCHED_CORNERS) {
        clip_ears(task, &cap, border);
    }
    add_least_area(&cap, border);
    hw_mesh triangles = {mesh->vertices, mesh->vertex_count, cap.triangles, cap.count};
    return (hw_hole){triangles, border->part, hw_mesh_area(&triangles),
                     hw_scale(border->normal, border->area), hw_mesh_bounds(&triangles)};
}

typedef struct capping {
    const hw_mesh *mesh;
    loop *loops;
    hw_hole *holes;
} capping;

static void cap_hole(hw_task *task, hw_arena *out, size_t index, void *user) {
    const capping *job = user;
    job->holes[index] = close_loop(task, out, job->mesh, &job->loops[index]);
}

// Renumbers the parts so that those that were united share a number, which `leader` then holds.
static void merge_parts(hw_parts *parts, uint32_t *leader, size_t triangle_count) {
    size_t count = 0;
    for (uint32_t part = 0; part < parts->count; part++) {
        leader[part] = leader[part] == part ? (uint32_t)count++ : leader[leader[part]];
    }
    for (size_t t = 0; count < parts->count && t < triangle_count; t++) {
        parts->of_triangle[t] = leader[parts->of_triangle[t]];
    }
    parts->count = count;
}

hw_holes hw_find_holes(hw_arena *out, const hw_oriented *surface, hw_parts *parts) {
    hw_task *task = hw_arena_task(out);
    hole_finder finder = {hw_scratch_begin(task), surface, surface->mesh.vertices, parts};
    finder.leader = hw_alloc_sets(finder.scratch, parts->count);
    trace_loops(&finder);
    if (finder.loops.count > 1) {
        qsort(finder.loops.items, finder.loops.count, sizeof(loop), compare_loops);
        join_rings(&finder);
    }
    merge_parts(parts, finder.leader, surface->mesh.triangle_count);

    loop *loops = finder.loops.items;
    size_t count = 0;
    for (size_t i = 0; i < finder.loops.count; i++) {
        loops[count] = loops[i];
        loops[count].part = finder.leader[loops[i].part];
        count += loops[i].count >= 3;
    }
    capping job = {&surface->mesh, loops, HW_ALLOC(out, hw_hole, count)};
    hw_parallel_for(task, out, count, cap_hole, &job);
    hw_scratch_end(finder.scratch);
    return (hw_holes){job.holes, count};
}
