// A cell is inside when its centroid is. Each round labels the new cells, tests the new boundary
// faces against the surface, and inserts a site for each that fails. When few do, the witnesses
// test the other direction, which finds the parts and features that have no faces yet.
#include "process/tetrahedralize/conform.h"

#include "base/parallel.h"
#include "geometry/solid_rays.h"
#include "process/tetrahedralize/labels.h"

enum { MAX_ROUNDS = 40, TEST_BLOCK = 512, CANCEL_INTERVAL = 1024, STRIDE_FACTOR = 8 };

// Shares of a site's spacing: the longest edge, the least gap between vertices, and the deepest
// notch in a crease.
static const double LONGEST_EDGE = 2.1;
static const double LEAST_GAP = 0.2;
static const double DEEPEST_NOTCH = 0.08;
// The gap that a stray boundary may always be refined to, as a share of the tolerance.
static const double FINEST_GAP = 0.3;
// Shares of a site's allowance: how far a witness on a face, or on a crease, may be left out.
static const double FACE_SLACK = 1.5;
static const double CREASE_SLACK = 0.75;
// A new site moves on to a crease within this share of its distance from the face's corners.
static const double SNAP_SHARE = 0.45;
// The witnesses are heard once a round adds less than this share of the vertices.
static const double SETTLED_SHARE = 0.02;

// The wish to insert a site.
typedef struct request {
    double reach;    // Other requests within this distance wait for the next round.
    double gap;      // It is refused if a vertex is this near. 0 is not yet known.
    uint32_t vertex; // One nearby.
} request;

typedef struct refinement {
    hw_task *task;
    hw_arena *arena;
    hw_delaunay *d;
    const hw_shape *shape;
    hw_sites placed; // For each vertex.
    const hw_sites *witnesses;
    uint32_t *supports; // For each witness, a vertex of a face near it, or else 0.
    // This round's:
    hw_arena *round;
    hw_mesh boundary;
    bool *is_steady; // For each vertex: it has the boundary faces that it had a round ago.
    hw_sites sites;
    HW_ARRAY(request) requests;
} refinement;

static bool insert(refinement *r, const hw_site *site, uint32_t near_vertex, double gap) {
    hw_delaunay *d = r->d;
    if (d->points.count % CANCEL_INTERVAL == 0) {
        hw_check_cancel(r->task);
    }
    if (!hw_delaunay_dig(d, site->position, d->vertices.items[near_vertex].cell, false)) {
        return false;
    }
    for (size_t i = 0; gap > 0 && i < 3 * d->walls.count; i++) {
        uint32_t vertex = d->walls.items[i / 3].triangle.v[i % 3];
        if (hw_distance_squared(d->points.items[vertex], site->position) < gap * gap &&
            !hw_back_to_back(r->shape, &r->placed.items[vertex], site)) {
            return false;
        }
    }
    hw_delaunay_commit(d, site->position, HW_UNLABELLED);
    HW_PUSH(r->arena, &r->placed, *site);
    return true;
}

// From sparse to dense, which keeps cavities small, and otherwise in order, which keeps walks
// short.
static void insert_seeds(refinement *r, const hw_sites *seeds) {
    size_t stride = 1;
    while (stride * STRIDE_FACTOR < seeds->count) {
        stride *= STRIDE_FACTOR;
    }
    for (bool first = true; stride > 0; stride /= STRIDE_FACTOR, first = false) {
        for (size_t i = 0; i < seeds->count; i += stride) {
            if (first || i % (stride * STRIDE_FACTOR) != 0) {
                insert(r, &seeds->items[i], (uint32_t)r->d->points.count - 1, 0);
            }
        }
    }
}

// How far an edge may be expected to sag, from how steeply it leaves the surface at its ends.
static double expected_sag(const refinement *r, uint32_t tail, uint32_t head) {
    hw_vec3 edge = hw_sub(r->d->points.items[head], r->d->points.items[tail]);
    double most = 0;
    for (int end = 0; end < 2; end++) {
        const hw_vec3 *normals = r->placed.items[end ? head : tail].normals;
        most = hw_max(most, hw_min(fabs(hw_dot(edge, normals[0])), fabs(hw_dot(edge, normals[1]))));
    }
    return most / 2;
}

// Whether a face follows the surface. If not, `fault` is a point of it that does not.
static bool face_conforms(const refinement *r, hw_triangle face, uint32_t *hint, hw_vec3 *fault) {
    const hw_vec3 *points = r->d->points.items;
    double spacing = 0;
    double allowance = 0;
    double longest = 0;
    hw_vec3 probes[4] = {{0, 0, 0}};
    for (int k = 0; k < 3; k++) {
        hw_vec3 tail = points[face.v[k]];
        hw_vec3 head = points[face.v[(k + 1) % 3]];
        spacing += r->placed.items[face.v[k]].spacing / 3;
        allowance = hw_max(allowance, r->placed.items[face.v[k]].allowance);
        probes[0] = hw_add_scaled(probes[0], tail, 1.0 / 3);
        probes[k + 1] = hw_lerp(tail, head, 0.5);
        if (hw_distance_squared(tail, head) > longest) {
            longest = hw_distance_squared(tail, head);
            *fault = probes[k + 1];
        }
    }
    if (sqrt(longest) > LONGEST_EDGE * spacing) {
        return false;
    }
    for (int k = 0; k < 4; k++) {
        if ((k == 0 || expected_sag(r, face.v[k - 1], face.v[k % 3]) > allowance) &&
            !hw_near_surface(r->shape, probes[k], allowance, hint)) {
            *fault = probes[k];
            return false;
        }
    }
    return true;
}

static bool has_passed(const hw_delaunay *d, uint32_t face) {
    return d->cells.items[face / 4].passed >> face % 4 & 1;
}

typedef struct face_tests {
    const refinement *r;
    const uint32_t *faces;
    bool *failed;
    hw_vec3 *faults;
} face_tests;

static void test_faces(size_t begin, size_t end, void *user) {
    const face_tests *tests = user;
    const refinement *r = tests->r;
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = begin; i < end; i++) {

        tests->failed[i] = !has_passed(r->d, tests->faces[i]) &&
                           !face_conforms(r, r->boundary.triangles[i], &hint, &tests->faults[i]);
    }
}

static double nearest_corner(const hw_mesh *mesh, size_t triangle, hw_vec3 point) {
    double least = INFINITY;
    for (int k = 0; k < 3; k++) {
        least = hw_min(least, hw_distance_squared(point, hw_corner(mesh, triangle, k)));
    }
    return sqrt(least);
}

static void find_steady_vertices(refinement *r, const uint32_t *faces) {
    r->is_steady = HW_ALLOC_ZERO(r->round, bool, r->boundary.vertex_count);
    uint32_t corners = 3 * (uint32_t)r->boundary.triangle_count;
    for (uint32_t h = 0; h < corners; h++) {
        r->is_steady[hw_tail(&r->boundary, h)] = true;
    }
    for (uint32_t h = 0; h < corners; h++) {
        r->is_steady[hw_tail(&r->boundary, h)] &= has_passed(r->d, faces[h / 3]);
    }
}

static void request_for_faces(refinement *r, const uint32_t *faces) {
    size_t count = r->boundary.triangle_count;
    face_tests tests = {r, faces, HW_ALLOC(r->round, bool, count),
                        HW_ALLOC(r->round, hw_vec3, count)};
    hw_parallel_ranges(r->task, count, TEST_BLOCK, test_faces, &tests);
    for (size_t i = 0; i < count; i++) {
        if (!tests.failed[i]) {
            r->d->cells.items[faces[i] / 4].passed |= 1 << faces[i] % 4;
            continue;
        }
        double reach = nearest_corner(&r->boundary, i, tests.faults[i]);
        HW_PUSH(r->round, &r->sites, hw_project(r->shape, tests.faults[i], SNAP_SHARE * reach));
        HW_PUSH(r->round, &r->requests, (request){reach, 0, r->boundary.triangles[i].v[0]});
    }
}

typedef struct witness_tests {
    const refinement *r;
    hw_bvh boundary;
} witness_tests;

static void test_witnesses(size_t begin, size_t end, void *user) {
    const witness_tests *tests = user;
    const refinement *r = tests->r;
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = begin; i < end; i++) {
        if (r->is_steady[r->supports[i]]) {
            continue;
        }
        const hw_site *site = &r->witnesses->items[i];
        double bound = site->kind == HW_FACE_SITE
                           ? FACE_SLACK * site->allowance
                           : hw_min(CREASE_SLACK * site->allowance, DEEPEST_NOTCH * site->spacing);
        bool is_near = hw_bvh_within(&tests->boundary, site->position, bound, &hint);
        r->supports[i] = is_near ? r->boundary.triangles[hint].v[0] : 0;
    }
}

static void request_for_witness(refinement *r, const hw_bvh *boundary, const hw_site *site,
                                bool is_inside) {
    if (is_inside && site->kind == HW_FACE_SITE) {
        return;
    }
    request wish = {site->spacing / 2, 0, 0};
    hw_nearest nearest = hw_bvh_nearest(boundary, site->position, INFINITY, HW_NO_TRIANGLE);
    if (nearest.triangle != HW_NO_TRIANGLE) {
        wish.vertex = r->boundary.triangles[nearest.triangle].v[0];
        wish.reach =
            hw_min(wish.reach, nearest_corner(&r->boundary, nearest.triangle, site->position));
    }
    // A notch that is within the tolerance is not worth much smaller elements.
    if (is_inside || nearest.distance < FACE_SLACK * site->allowance) {
        wish.gap = LEAST_GAP * site->spacing;
    }
    HW_PUSH(r->round, &r->sites, *site);
    HW_PUSH(r->round, &r->requests, wish);
}

static void request_for_witnesses(refinement *r) {
    const hw_sites *witnesses = r->witnesses;
    witness_tests tests = {r, hw_bvh_build(r->round, &r->boundary)};
    hw_parallel_ranges(r->task, witnesses->count, TEST_BLOCK, test_witnesses, &tests);
    HW_ARRAY(hw_vec3) points = {0};
    for (size_t i = 0; i < witnesses->count; i++) {
        if (r->supports[i] == 0) {
            HW_PUSH(r->round, &points, witnesses->items[i].position);
        }
    }
    const int32_t *windings =
        hw_winding_numbers(r->round, &r->boundary, points.items, points.count);
    for (size_t i = 0; i < witnesses->count; i++) {
        if (r->supports[i] == 0) {
            request_for_witness(r, &tests.boundary, &witnesses->items[i], *windings++ != 0);
        }
    }
}

// Returns the number of new vertices.
static size_t grant_requests(refinement *r) {
    size_t count = r->sites.count;
    bool *taken = hw_find_exposed(r->round, r->shape, r->sites.items, count);
    double *reaches = HW_ALLOC(r->round, double, count);
    for (size_t i = 0; i < count; i++) {
        reaches[i] = r->requests.items[i].reach;
    }
    hw_thin_sites(r->task, &r->sites, reaches, taken);
    size_t inserted = 0;
    for (size_t i = 0; i < count; i++) {
        if (taken[i]) {
            hw_site *site = &r->sites.items[i];
            request wish = r->requests.items[i];
            hw_measure_site(r->shape, site);
            double gap = hw_min(LEAST_GAP * site->spacing, FINEST_GAP * r->shape->tolerance);
            inserted += insert(r, site, wish.vertex, hw_max(gap, wish.gap));
        }
    }
    return inserted;
}

bool hw_conform(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_sites *seeds,
                const hw_sites *witnesses, size_t max_vertices) {
    if (seeds->count > max_vertices) {
        return false;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    refinement start = {task,
                        scratch,
                        d,
                        shape,
                        .witnesses = witnesses,
                        .supports = HW_ALLOC_ZERO(scratch, uint32_t, witnesses->count)};
    for (int i = 0; i < HW_OUTER_VERTICES; i++) {
        HW_PUSH(scratch, &start.placed, (hw_site){0});
    }
    insert_seeds(&start, seeds);
    bool settled = false;
    bool done = false;
    for (int round = 0; !done; round++) {
        hw_progress(task, "tetrahedralize", 0.6 - 0.4 / (1 + round));
        refinement r = start;
        r.round = hw_scratch_begin(task);
        hw_label_cells(task, d, shape, r.placed.items);
        done = round == MAX_ROUNDS || d->points.count > max_vertices;
        if (!done) {
            const uint32_t *faces = NULL;
            r.boundary = hw_delaunay_boundary(r.round, d, &faces);
            find_steady_vertices(&r, faces);
            request_for_faces(&r, faces);
            settled = settled || (double)r.sites.count < SETTLED_SHARE * (double)d->points.count;
            if (settled) {
                request_for_witnesses(&r);
            }
            size_t inserted = grant_requests(&r);
            done = settled && inserted == 0;
            settled = settled || (double)inserted < SETTLED_SHARE * (double)d->points.count;
        }
        start.placed = r.placed;
        hw_scratch_end(r.round);
    }
    hw_scratch_end(scratch);
    return d->points.count <= max_vertices;
}
