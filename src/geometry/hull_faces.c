// Work on the faces of a finished hull.
#include "geometry/distance.h"
#include "geometry/hull.h"

typedef enum vertex_fate { UNDECIDED, KEPT, DROPPED } vertex_fate;

// The ends of a sliver's long edge are kept for the round, so the hull moves by `width` at most.
static bool drop_sliver_vertices(const hw_mesh *hull, double width, uint8_t *fates) {
    bool any = false;
    for (size_t i = 0; i < 3 * hull->triangle_count; i++) {
        const uint32_t *v = hull->triangles[i / 3].v;
        uint32_t middle = v[i % 3], from = v[(i + 1) % 3], to = v[(i + 2) % 3];
        hw_vec3 p = hull->vertices[middle];
        if (fates[middle] == UNDECIDED && fates[from] != DROPPED && fates[to] != DROPPED &&
            hw_distance(p, hw_closest_on_segment(p, hull->vertices[from], hull->vertices[to])) <
                width) {
            fates[middle] = DROPPED;
            fates[from] = fates[to] = KEPT;
            any = true;
        }
    }
    return any;
}

hw_mesh hw_remove_slivers(hw_arena *out, const hw_mesh *hull, double width) {
    enum { MAX_ROUNDS = 4 };
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_mesh result = *hull;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        uint8_t *fates = HW_ALLOC_ZERO(scratch, uint8_t, result.vertex_count);
        if (!drop_sliver_vertices(&result, width, fates)) {
            break;
        }
        hw_vec3 *points = HW_ALLOC(scratch, hw_vec3, result.vertex_count);
        size_t count = 0;
        for (size_t v = 0; v < result.vertex_count; v++) {
            points[count] = result.vertices[v];
            count += fates[v] != DROPPED;
        }
        hw_mesh simpler = hw_convex_hull(out, points, count);
        if (simpler.triangle_count == 0) {
            break;
        }
        result = simpler;
    }
    hw_scratch_end(scratch);
    return result;
}

bool hw_hull_contains(const hw_mesh *hull, hw_vec3 point, size_t *blocker) {
    for (size_t i = 0, face = *blocker; i < hull->triangle_count; i++) {
        hw_vec3 normal = hw_face_normal(hull, face);
        double height = hw_dot(normal, hw_sub(point, hw_corner(hull, face, 0)));
        if (height > 1e-5) {
            *blocker = face;
            return false;
        }
        face = face + 1 < hull->triangle_count ? face + 1 : 0;
    }
    return true;
}

static size_t count_missing(hw_triangle face, const bool *taken) {
    return (size_t)!taken[face.v[0]] + !taken[face.v[1]] + !taken[face.v[2]];
}

// Adds the uncovered face that needs the fewest new vertices, while there is room for them.
static size_t gather_cone(const hw_mesh *hull, size_t room, bool *covered, bool *taken,
                          hw_vec3 *points) {
    for (size_t count = 0;;) {
        size_t best = 0, least = SIZE_MAX;
        for (size_t f = 0; f < hull->triangle_count; f++) {
            size_t missing = covered[f] ? SIZE_MAX : count_missing(hull->triangles[f], taken);
            if (missing < least) {
                best = f, least = missing;
            }
        }
        if (least > room - count) {
            return count;
        }
        covered[best] = true;
        for (int corner = 0; corner < 3; corner++) {
            uint32_t v = hull->triangles[best].v[corner];
            if (!taken[v]) {
                taken[v] = true;
                points[count++] = hull->vertices[v];
            }
        }
    }
}

void hw_divide_hull(hw_arena *out, const hw_mesh *hull, size_t max_vertices, hw_mesh_list *pieces) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_vec3 *points = HW_ALLOC_ZERO(scratch, hw_vec3, hull->vertex_count + 1);
    for (size_t v = 0; v < hull->vertex_count; v++) {
        points[0] = hw_add_scaled(points[0], hull->vertices[v], 1 / (double)hull->vertex_count);
    }
    bool *covered = HW_ALLOC_ZERO(scratch, bool, hull->triangle_count);
    for (size_t count = 1; count > 0;) {
        bool *taken = HW_ALLOC_ZERO(scratch, bool, hull->vertex_count);
        count = gather_cone(hull, max_vertices - 1, covered, taken, points + 1);
        hw_mesh cone = hw_convex_hull(out, points, count + 1);
        if (cone.triangle_count > 0) {
            HW_PUSH(out, pieces, cone);
        }
    }
    hw_scratch_end(scratch);
}
