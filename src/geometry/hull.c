// Quickhull (Barber, Dobkin and Huhdanpaa, 1996), always adding the point that is furthest out, so
// that stopping early leaves a good approximation.
//
// Points are snapped to a grid of 2^20 steps, on which orientation is exact in 64-bit integers.
// That decides the topology. Single precision only sorts the waiting points among the faces.
#include "geometry/hull.h"

#include <string.h>

#include "base/simd.h"
#include "geometry/distance.h"

#define NONE UINT32_MAX

static const double GRID_STEPS = (1 << 20) - 2;
// In grid steps. Below this, a height in single precision may be rounding error.
static const float LEAST_HEIGHT = 0.5F;

typedef struct point {
    float x, y, z; // Whole numbers.
    uint32_t next; // In the list of the face that it waits above.
} point;

typedef struct face {
    int64_t normal[3], offset;
    uint32_t vertices[3];
    uint32_t neighbours[3]; // Across the edge from vertex i to vertex i + 1.
    uint32_t waiting;       // The first of the points above it, or the next free face.
    uint32_t furthest;
    float height; // Of the furthest.
    uint32_t visit;
    bool alive;
} face;

// The planes of eight new faces.
typedef struct plane_block {
    hw_f32x8 x, y, z, offset;
} plane_block;

// Gathers the points above a new face. The first bin has no face, and takes those that are dropped.
typedef struct bin {
    uint64_t furthest; // The bits of its height, and then its index.
    uint32_t waiting, face;
} bin;

typedef struct queue_entry {
    float height;
    uint32_t face, point;
} queue_entry;

typedef struct horizon_edge {
    uint32_t from, to, beyond;
} horizon_edge;

typedef struct builder {
    hw_arena *arena;
    bool avx2;
    point *points;
    hw_vec3 longest_axis;
    uint32_t *face_from; // For a horizon vertex, the new face whose first vertex it is.
    HW_ARRAY(face) faces;
    size_t alive_count;
    uint32_t free_face;
    uint32_t visit;
    HW_ARRAY(queue_entry) queue; // A heap, highest first. Entries go stale and are then skipped.
    HW_ARRAY(uint32_t) visible;
    HW_ARRAY(horizon_edge) horizon;
    HW_ARRAY(bin) bins;           // For the new faces,
    HW_ARRAY(plane_block) planes; // and their planes.
    double stick_out;
} builder;

static hw_vec3 position(const builder *hull, uint32_t index) {
    const point *p = &hull->points[index];
    return hw_v3(p->x, p->y, p->z);
}

static int64_t exact_height(const face *f, const point *p) {
    return f->normal[0] * (int64_t)p->x + f->normal[1] * (int64_t)p->y +
           f->normal[2] * (int64_t)p->z - f->offset;
}

static void enqueue(builder *hull, uint32_t index) {
    const face *f = &hull->faces.items[index];
    queue_entry entry = {f->height, index, f->furthest};
    HW_PUSH(hull->arena, &hull->queue, entry);
    queue_entry *heap = hull->queue.items;
    size_t i = hull->queue.count - 1;
    for (; i > 0 && heap[(i - 1) / 2].height < entry.height; i = (i - 1) / 2) {
        heap[i] = heap[(i - 1) / 2];
    }
    heap[i] = entry;
}

static queue_entry dequeue(builder *hull) {
    queue_entry *heap = hull->queue.items;
    size_t count = --hull->queue.count, i = 0;
    queue_entry top = heap[0], last = heap[count];
    for (size_t child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && heap[child + 1].height > heap[child].height;
        if (heap[child].height <= last.height) {
            break;
        }
        heap[i] = heap[child];
    }
    heap[i] = last;
    return top;
}

static void begin_faces(builder *hull, size_t count) {
    size_t blocks = count / 8 + 1;
    HW_RESERVE(hull->arena, &hull->faces, hull->faces.count + count);
    HW_RESERVE(hull->arena, &hull->bins, count + 1);
    HW_RESERVE(hull->arena, &hull->planes, blocks);
    hull->bins.count = 1;
    hull->bins.items[0] = (bin){0};
    hull->planes.count = blocks;
    hull->planes.items[blocks - 1] = (plane_block){0}; // No point is above a zero plane.
    hull->planes.items[0] = (plane_block){.offset = {-LEAST_HEIGHT}};
}

static uint32_t add_face(builder *hull, uint32_t a, uint32_t b, uint32_t c) {
    uint32_t index = hull->free_face;
    if (index == NONE) {
        index = (uint32_t)hull->faces.count++;
    } else {
        hull->free_face = hull->faces.items[index].waiting;
    }
    hull->alive_count++;

    // Products of 21-bit differences are exact in a double.
    hw_vec3 corner = position(hull, a);
    hw_vec3 normal = hw_triangle_normal(corner, position(hull, b), position(hull, c));
    face *f = &hull->faces.items[index];
    *f = (face){.normal = {(int64_t)normal.x, (int64_t)normal.y, (int64_t)normal.z},
                .vertices = {a, b, c},
                .waiting = NONE,
                .furthest = NONE,
                .alive = true};
    f->offset = exact_height(f, &hull->points[a]);

    size_t slot = hull->bins.count++;
    hull->bins.items[slot] = (bin){0, NONE, index};
    plane_block *block = &hull->planes.items[slot / 8];
    normal = hw_normalize(normal);
    block->x[slot % 8] = (float)normal.x;
    block->y[slot % 8] = (float)normal.y;
    block->z[slot % 8] = (float)normal.z;
    block->offset[slot % 8] = (float)hw_dot(normal, corner);
    return index;
}

// Moves each point of a list to the bin of the plane that it is highest above. Which that is cannot
// be predicted, so there is no branch on it: a height carries its bin's number in its lowest bits.
HW_INLINE void distribute_body(const builder *hull, uint32_t first) {
    const plane_block *planes = hull->planes.items;
    point *points = hull->points;
    bin *bins = hull->bins.items;
    size_t blocks = hull->planes.count;
    int32_t bin_bits = (int32_t)(UINT32_MAX >> __builtin_clz((uint32_t)(8 * blocks - 1)));
    for (uint32_t index = first, next; index != NONE; index = next) {
        point *p = &points[index];
        next = p->next;
        hw_i32x8 numbers = {0, 1, 2, 3, 4, 5, 6, 7}, highest = {0};
        for (const plane_block *block = planes; block < planes + blocks; block++, numbers += 8) {
            hw_f32x8 heights = block->x * p->x + block->y * p->y + block->z * p->z - block->offset;
            highest = hw_max_int8(highest, ((hw_i32x8)heights & ~bin_bits) | numbers);
        }
        int32_t top = hw_greatest_int8(highest);
        bin *chosen = &bins[top & bin_bits];
        uint64_t entry = (uint64_t)top << 32 | index;
        p->next = chosen->waiting;
        chosen->waiting = index;
        chosen->furthest = entry > chosen->furthest ? entry : chosen->furthest;
    }
}
HW_KERNEL(distribute, (const builder *hull, uint32_t first), (hull, first))

// Hands the bins to their faces.
static void enqueue_fresh(builder *hull, double tolerance) {
    for (size_t i = 1; i < hull->bins.count; i++) {
        const bin *full = &hull->bins.items[i];
        face *f = &hull->faces.items[full->face];
        uint32_t height = (uint32_t)(full->furthest >> 32);
        memcpy(&f->height, &height, sizeof height);
        f->waiting = full->waiting;
        f->furthest = full->waiting == NONE ? NONE : (uint32_t)full->furthest;
        if (f->height > tolerance) {
            enqueue(hull, full->face);
        }
    }
}

// Lists the faces that see `eye`, from one that does, and the edges around them. A face that `eye`
// lies in counts, which clears away vertices in the middle of flat sides.
static void find_horizon(builder *hull, uint32_t start, uint32_t eye) {
    face *faces = hull->faces.items;
    hull->visible.count = hull->horizon.count = 0;
    faces[start].visit = ++hull->visit;
    HW_PUSH(hull->arena, &hull->visible, start);
    for (size_t i = 0; i < hull->visible.count; i++) {
        const face *f = &faces[hull->visible.items[i]];
        for (int edge = 0; edge < 3; edge++) {
            uint32_t beyond = f->neighbours[edge];
            if (faces[beyond].visit == hull->visit) {
                continue;
            }
            if (exact_height(&faces[beyond], &hull->points[eye]) >= 0) {
                faces[beyond].visit = hull->visit;
                HW_PUSH(hull->arena, &hull->visible, beyond);
            } else {
                HW_PUSH(hull->arena, &hull->horizon,
                        (horizon_edge){f->vertices[edge], f->vertices[(edge + 1) % 3], beyond});
            }
        }
    }
}

static void build_cone(builder *hull, uint32_t eye) {
    begin_faces(hull, hull->horizon.count);
    face *faces = hull->faces.items;
    for (size_t i = 0; i < hull->horizon.count; i++) {
        horizon_edge edge = hull->horizon.items[i];
        uint32_t index = add_face(hull, edge.from, edge.to, eye);
        face *beyond = &faces[edge.beyond];
        faces[index].neighbours[0] = edge.beyond;
        beyond
            ->neighbours[(beyond->vertices[1] == edge.to) + 2 * (beyond->vertices[2] == edge.to)] =
            index;
        hull->face_from[edge.from] = index;
    }
    for (size_t i = 1; i < hull->bins.count; i++) {
        uint32_t index = hull->bins.items[i].face;
        uint32_t following = hull->face_from[faces[index].vertices[1]];
        faces[index].neighbours[1] = following;
        faces[following].neighbours[2] = index;
    }
}

static void add_vertex(builder *hull, uint32_t start, uint32_t eye, double tolerance) {
    find_horizon(hull, start, eye);
    build_cone(hull, eye);
    for (size_t i = 0; i < hull->visible.count; i++) {
        face *gone = &hull->faces.items[hull->visible.items[i]];
        HW_DISPATCH(hull->avx2, distribute)(hull, gone->waiting);
        gone->alive = false;
        gone->waiting = hull->free_face;
        hull->free_face = hull->visible.items[i];
        hull->alive_count--;
    }
    enqueue_fresh(hull, tolerance);
}

static double distance_to_face(const builder *hull, uint32_t index, hw_vec3 p) {
    const uint32_t *v = hull->faces.items[index].vertices;
    return hw_distance(p, hw_closest_on_triangle(p, position(hull, v[0]), position(hull, v[1]),
                                                 position(hull, v[2])));
}

// The distance from the hull to a point above face `start`, or any bound on it within `enough`.
static double distance_to_hull(builder *hull, uint32_t start, uint32_t index, double enough) {
    hw_vec3 p = position(hull, index);
    double least = distance_to_face(hull, start, p);
    if (least > enough) {
        find_horizon(hull, start, index);
        for (size_t i = 1; i < hull->visible.count && least > enough; i++) {
            least = hw_min(least, distance_to_face(hull, hull->visible.items[i], p));
        }
    }
    return least;
}

// Beyond a sharp rim, a point that is barely above any plane can still be far from the hull. This
// measures the waiting points, drops those within `tolerance`, and queues the rest.
static void settle(builder *hull, double tolerance) {
    for (uint32_t index = 0; index < hull->faces.count; index++) {
        face *f = &hull->faces.items[index];
        if (!f->alive) {
            continue;
        }
        f->height = 0;
        for (uint32_t *link = &f->waiting; *link != NONE;) {
            double enough = isinf(tolerance) ? hull->stick_out : tolerance;
            double distance = distance_to_hull(hull, index, *link, enough);
            if (distance <= tolerance) {
                hull->stick_out = hw_max(hull->stick_out, distance);
                *link = hull->points[*link].next;
                continue;
            }
            if (distance > f->height) {
                f->height = (float)distance;
                f->furthest = *link;
            }
            link = &hull->points[*link].next;
        }
        if (f->waiting != NONE) {
            enqueue(hull, index);
        }
    }
}

static void grow(builder *hull, double tolerance, size_t max_vertices) {
    do {
        while (hull->queue.count > 0) {
            if (hull->alive_count / 2 + 2 >= max_vertices) {
                settle(hull, INFINITY);
                return;
            }
            queue_entry top = dequeue(hull);
            const face *f = &hull->faces.items[top.face];
            if (f->alive && f->furthest == top.point) {
                add_vertex(hull, top.face, top.point, tolerance);
            }
        }
        settle(hull, tolerance);
    } while (hull->queue.count > 0);
}

// The point with the greatest sum of squared heights from `origin`, along two directions.
static uint32_t furthest_point(const builder *hull, size_t count, hw_vec3 origin, hw_vec3 u,
                               hw_vec3 v) {
    typedef float lanes __attribute__((vector_size(16)));
    const lanes x = {(float)u.x, (float)v.x}, y = {(float)u.y, (float)v.y},
                z = {(float)u.z, (float)v.z};
    const lanes base = {(float)hw_dot(origin, u), (float)hw_dot(origin, v)};
    uint32_t best = 0;
    float greatest = 0;
    for (uint32_t i = 0; i < count; i++) {
        const point *p = &hull->points[i];
        lanes heights = x * p->x + y * p->y + z * p->z - base;
        heights *= heights;
        if (heights[0] + heights[1] > greatest) {
            best = i, greatest = heights[0] + heights[1];
        }
    }
    return best;
}

// The two ends of the points along their longest side. A slight slant picks the corners of a box.
static void find_ends(const builder *hull, size_t count, uint32_t ends[2]) {
    hw_vec3 line = hw_add(hull->longest_axis, hw_v3(0.011, 0.007, 0.013));
    float x = (float)line.x, y = (float)line.y, z = (float)line.z;
    float low = INFINITY, high = -INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        const point *p = &hull->points[i];
        float height = x * p->x + y * p->y + z * p->z;
        if (height < low) {
            ends[0] = i, low = height;
        }
        if (height > high) {
            ends[1] = i, high = height;
        }
    }
}

// Builds the first tetrahedron. Where the points are flat, gives their normal and returns false.
static bool start_hull(builder *hull, size_t count, hw_vec3 *normal) {
    uint32_t ends[2] = {0, 0};
    find_ends(hull, count, ends);
    uint32_t a = ends[0], b = ends[1];
    hw_vec3 origin = position(hull, a);
    hw_vec3 axis = hw_normalize(hw_sub(position(hull, b), origin));
    hw_vec3 across = hw_perpendicular(axis);
    uint32_t c = furthest_point(hull, count, origin, across, hw_cross(axis, across));
    *normal = hw_normalize(hw_triangle_normal(origin, position(hull, b), position(hull, c)));
    uint32_t d = furthest_point(hull, count, origin, *normal, hw_v3(0, 0, 0));
    double height = hw_dot(hw_sub(position(hull, d), origin), *normal);
    if (fabs(height) < 4) {
        if (hw_length(*normal) == 0) {
            *normal = hw_length(axis) > 0 ? hw_perpendicular(axis) : hw_unit_axis(2);
        }
        return false;
    }
    if (height > 0) {
        uint32_t swapped = b;
        b = c, c = swapped;
    }
    static const uint32_t NEIGHBOURS[4][3] = {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}};
    const uint32_t corners[4][3] = {{a, b, c}, {b, a, d}, {c, b, d}, {a, c, d}};
    begin_faces(hull, 4);
    for (int i = 0; i < 4; i++) {
        add_face(hull, corners[i][0], corners[i][1], corners[i][2]);
        for (int edge = 0; edge < 3; edge++) {
            hull->faces.items[i].neighbours[edge] = NEIGHBOURS[i][edge];
        }
    }
    HW_DISPATCH(hull->avx2, distribute)(hull, 0);
    return true;
}

// Returns the grid's steps per unit.
static double snap_points(builder *hull, const hw_vec3 *points, size_t count) {
    // Adding this to a double leaves no bits for a fraction.
    const hw_vec3 rounder = {0x1.8p52, 0x1.8p52, 0x1.8p52};
    hw_box box = hw_point_bounds(points, count);
    hw_vec3 centre = hw_box_centre(box);
    double scale = hw_longest_side(box) > 0 ? GRID_STEPS / hw_longest_side(box) : 1;
    hull->longest_axis = hw_unit_axis(hw_longest_axis(box));
    hull->points = HW_ALLOC(hull->arena, point, count);
    hull->face_from = HW_ALLOC(hull->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        hw_vec3 p = hw_sub(hw_add_scaled(rounder, hw_sub(points[i], centre), scale), rounder);
        hull->points[i] = (point){(float)p.x, (float)p.y, (float)p.z, (uint32_t)i + 1};
    }
    hull->points[count - 1].next = NONE;
    return scale;
}

static hw_mesh extract_mesh(hw_arena *out, builder *hull, const hw_vec3 *points) {
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, hull->alive_count / 2 + 2);
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, hull->alive_count);
    hw_mesh mesh = {vertices, 0, triangles, 0};
    const face *end = hull->faces.items + hull->faces.count;
    uint32_t *renumbered = hull->face_from;
    for (const face *f = hull->faces.items; f < end; f++) {
        renumbered[f->vertices[0]] = renumbered[f->vertices[1]] = renumbered[f->vertices[2]] = NONE;
    }
    for (const face *f = hull->faces.items; f < end; f++) {
        for (int corner = 0; f->alive && corner < 3; corner++) {
            uint32_t index = f->vertices[corner];
            if (renumbered[index] == NONE) {
                renumbered[index] = (uint32_t)mesh.vertex_count;
                vertices[mesh.vertex_count++] = points[index];
            }
            triangles[mesh.triangle_count].v[corner] = renumbered[index];
        }
        mesh.triangle_count += f->alive;
    }
    return mesh;
}

// Where the points are flat, the hull has no triangles and `flat_normal` is set.
static hw_fitted_hull quickhull(hw_arena *out, const hw_vec3 *points, size_t count,
                                hw_hull_limits limits, hw_vec3 *flat_normal) {
    hw_task *task = hw_arena_task(out);
    builder hull = {.arena = hw_scratch_begin(task), .avx2 = hw_use_avx2(task), .free_face = NONE};
    HW_RESERVE(hull.arena, &hull.faces, 128);
    HW_RESERVE(hull.arena, &hull.queue, 128);
    double scale = snap_points(&hull, points, count);
    hw_fitted_hull result = {0};
    if (start_hull(&hull, count, flat_normal)) {
        enqueue_fresh(&hull, limits.tolerance * scale);
        grow(&hull, limits.tolerance * scale, limits.max_vertices);
        result = (hw_fitted_hull){extract_mesh(out, &hull, points), hull.stick_out / scale};
    }
    hw_scratch_end(hull.arena);
    return result;
}

// The hull's width across the face for which that is least, or any width above `enough`.
static double least_width(const hw_mesh *hull, double enough, hw_vec3 *direction) {
    // No convex body is narrower than twice its volume over its area.
    if (2 * hw_mesh_volume(hull) > enough * hw_mesh_area(hull)) {
        return INFINITY;
    }
    double least = INFINITY;
    for (size_t f = 0; f < hull->triangle_count; f++) {
        hw_plane plane = hw_face_plane(hull, f);
        double width = 0;
        for (size_t v = 0; v < hull->vertex_count && width < least; v++) {
            width = hw_max(width, -hw_plane_height(plane, hull->vertices[v]));
        }
        if (width > 0 && width < least) {
            least = width;
            *direction = plane.normal;
        }
    }
    return least;
}

hw_fitted_hull hw_fit_hull(hw_arena *out, const hw_vec3 *points, size_t count,
                           hw_hull_limits limits) {
    if (count == 0) {
        return (hw_fitted_hull){0};
    }
    hw_vec3 direction;
    hw_fitted_hull hull = quickhull(out, points, count, limits, &direction);
    // A needle is thin in two directions, and a point in three.
    for (int round = 0; round < 3 && limits.min_thickness > 0; round++) {
        bool flat = hull.mesh.triangle_count == 0;
        double width = flat ? 0 : least_width(&hull.mesh, limits.min_thickness, &direction);
        if (width > 0.9 * limits.min_thickness) {
            break;
        }
        if (!flat) {
            points = hull.mesh.vertices, count = hull.mesh.vertex_count;
        }
        // The grid must be able to tell the two sides apart.
        double resolution = 16 * hw_longest_side(hw_point_bounds(points, count)) / GRID_STEPS;
        double margin = hw_max(limits.min_thickness - width, resolution) / 2;
        hw_vec3 *doubled = HW_ALLOC(out, hw_vec3, 2 * count);
        for (size_t i = 0; i < count; i++) {
            doubled[2 * i] = hw_add_scaled(points[i], direction, margin);
            doubled[2 * i + 1] = hw_add_scaled(points[i], direction, -margin);
        }
        points = doubled, count *= 2;
        double earlier_stick_out = hull.stick_out;
        limits.tolerance = hw_min(limits.tolerance, limits.min_thickness / 4);
        hull = quickhull(out, points, count, limits, &direction);
        hull.stick_out += earlier_stick_out;
    }
    return hull;
}
