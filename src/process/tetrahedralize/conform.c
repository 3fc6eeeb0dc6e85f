// A cell is inside when its centroid is. Each round labels the new cells, tests the new boundary
// faces against the surface, and inserts a site for each that fails. When few do, the witnesses
// test the other direction, which finds the parts and features that have no faces yet.
#include "process/tetrahedralize/conform.h"

#include <string.h>

#include "base/parallel.h"
#include "geometry/solid_rays.h"
#include "process/tetrahedralize/balls.h"
#include "process/tetrahedralize/labels.h"

enum {
    MAX_ROUNDS = 40,
    TEST_BLOCK = 512,
    CANCEL_INTERVAL = 1024,
    STRIDE_FACTOR = 8,
    CELLS_PER_SEED = 12
};

// Shares of a site's spacing: the longest edge, the least gap between vertices, and the deepest
// notch in a crease.
static const double LONGEST_EDGE = 2.1;
static const double LEAST_GAP = 0.2;
static const double DEEPEST_NOTCH = 0.08;
// Shares of the tolerance: the gap that a stray boundary may always be refined to, and that for a
// part which is missing.
static const double FINEST_GAP = 0.3;
static const double SLENDER_GAP = 0.08;
// Shares of a site's allowance: how far a witness on a face, or on a crease, may be left out.
static const double FACE_SLACK = 1.5;
static const double CREASE_SLACK = 0.75;
// A new site moves on to a crease within this share of its distance from the face's corners.
static const double SNAP_SHARE = 0.45;
static const double FLAT_COSINE = 0.9;
// The witnesses are heard once a round adds less than this share of the vertices.
static const double SETTLED_SHARE = 0.02;
// After they have been heard so often, a round that adds less than this share starts the end.
enum { LEAST_HEARINGS = 2 };
static const double ENDING_SHARE = 0.01;

// In place of a supporting vertex. These two are outer vertices, and so never on the boundary.
enum { UNSUPPORTED, COVERED };

// The wish to insert a site.
typedef struct request {
    double reach;    // Other requests within this distance wait for the next round.
    double gap;      // It is refused if a vertex is this near. 0 leaves that to the site.
    uint32_t vertex; // One nearby.
} request;

typedef struct refinement {
    hw_task *task;
    hw_arena *arena;
    hw_delaunay *d;
    const hw_shape *shape;
    hw_sites placed;        // For each vertex.
    double least_allowance; // Raised near the end, so that only grave faults are pursued.
    bool is_settled;
    int hearings;
    hw_rulings rulings; // For the next labelling.
    const hw_sites *witnesses;
    uint32_t *supports; // For each witness, a vertex of a face near it.
    // This round's:
    hw_arena *round;
    hw_mesh boundary;
    bool *is_steady; // For each vertex: it has the boundary faces that it had a round ago.
    hw_sites sites;
    HW_ARRAY(request) requests;
    size_t candidate; // The request in hand.

} refinement;

static double grave_fault(const refinement *r) {
    return FACE_SLACK * HW_TOLERANCE_SHARE * r->shape->tolerance;
}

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

// From sparse to dense, which keeps cavities small, and along a curve, which keeps walks
// short.
static void insert_seeds(refinement *r, const hw_sites *seeds) {
    hw_vec3 *points = HW_ALLOC(r->arena, hw_vec3, seeds->count);
    for (size_t i = 0; i < seeds->count; i++) {
        points[i] = seeds->items[i].position;
    }
    const uint32_t *order = hw_spatial_order(r->arena, points, seeds->count);
    size_t stride = 1;
    while (stride * STRIDE_FACTOR < seeds->count) {
        stride *= STRIDE_FACTOR;
    }
    for (bool first = true; stride > 0; stride /= STRIDE_FACTOR, first = false) {
        for (size_t i = 0; i < seeds->count; i += stride) {
            if (first || i % (stride * STRIDE_FACTOR) != 0) {
                insert(r, &seeds->items[order[i]], (uint32_t)r->d->points.count - 1, 0);
            }
        }
    }
}

// Whether an edge is sure to be about as near to the surface as its face's centroid: it lies on one
// smooth patch, which it leaves gently at both ends.
static bool lies_flat(const hw_site *tail, const hw_site *head, hw_vec3 normal, double bound) {
    hw_vec3 edge = hw_sub(head->position, tail->position);
    for (int end = 0; end < 2; end++) {
        const hw_site *site = end ? head : tail;
        if (site->kind != HW_FACE_SITE || site->layer != HW_BARE ||
            hw_dot(site->normals[0], normal) < FLAT_COSINE ||
            fabs(hw_dot(edge, site->normals[0])) > 2 * bound) {
            return false;
        }
    }
    return true;
}

static double face_allowance(const refinement *r, hw_triangle face) {
    const hw_site *sites = r->placed.items;
    return hw_max(sites[face.v[0]].allowance,
                  hw_max(sites[face.v[1]].allowance, sites[face.v[2]].allowance));
}

// Whether a face follows the surface. If not, `fault` is the point of it that is found furthest
// off.
static bool face_conforms(const refinement *r, hw_triangle face, uint32_t *hint, hw_vec3 *fault) {
    const hw_vec3 *points = r->d->points.items;
    double spacing = 0;
    double longest = 0;
    hw_vec3 probes[4] = {{0, 0, 0}};
    for (int k = 0; k < 3; k++) {
        hw_vec3 tail = points[face.v[k]];
        hw_vec3 head = points[face.v[(k + 1) % 3]];
        spacing += r->placed.items[face.v[k]].spacing / 3;
        probes[0] = hw_add_scaled(probes[0], tail, 1.0 / 3);
        probes[k + 1] = hw_lerp(tail, head, 0.5);
        if (hw_distance_squared(tail, head) > longest) {
            longest = hw_distance_squared(tail, head);
            *fault = probes[k + 1];
        }
    }
    bool conforms = sqrt(longest) <= LONGEST_EDGE * spacing;
    const hw_site *sites = r->placed.items;
    hw_vec3 normal =
        hw_normalize(hw_triangle_normal(points[face.v[0]], points[face.v[1]], points[face.v[2]]));
    double bound = hw_max(face_allowance(r, face), r->least_allowance);
    for (int k = 0; k < 4; k++) {
        if ((k == 0 || !conforms ||
             !lies_flat(&sites[face.v[k - 1]], &sites[face.v[k % 3]], normal, bound)) &&
            !hw_near_surface(r->shape, probes[k], bound, hint)) {
            *fault = probes[k];
            conforms = false;
            bound *= FACE_SLACK;
        }
    }
    return conforms;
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

static void request_for_face(refinement *r, size_t triangle, hw_vec3 fault, double snap_share) {
    double reach = nearest_corner(&r->boundary, triangle, fault);
    HW_PUSH(r->round, &r->sites, hw_project(r->shape, fault, snap_share * reach));
    HW_PUSH(r->round, &r->requests, (request){reach, 0, r->boundary.triangles[triangle].v[0]});
}

// A face that strays, and that no new site undoes, lies on a cell with the wrong label.
static void rule_on_faces(refinement *r, const uint32_t *faces, const hw_vec3 *faults,
                          size_t count) {
    const uint8_t *inside = hw_shape_inside(r->round, r->shape, faults, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t across = r->d->cells.items[faces[i] / 4].across[faces[i] % 4];
        HW_PUSH(r->arena, &r->rulings,
                inside[i] ? (hw_ruling){across / 4, HW_INSIDE}
                          : (hw_ruling){faces[i] / 4, HW_OUTSIDE});
    }
}

static void request_for_faces(refinement *r, const uint32_t *faces) {
    size_t count = r->boundary.triangle_count;
    face_tests tests = {r, faces, HW_ALLOC(r->round, bool, count),
                        HW_ALLOC(r->round, hw_vec3, count)};
    hw_parallel_ranges(r->task, count, TEST_BLOCK, test_faces, &tests);
    HW_ARRAY(uint32_t) stuck = {0};
    for (size_t i = 0; i < count; i++) {
        hw_cell *cell = &r->d->cells.items[faces[i] / 4];
        uint8_t bit = (uint8_t)(1 << faces[i] % 4);
        if (!tests.failed[i]) {
            cell->passed |= bit;
            continue;
        }
        hw_triangle face = r->boundary.triangles[i];
        hw_vec3 fault = tests.faults[i];
        if (!(cell->failed & bit)) {
            cell->failed |= bit;

            request_for_face(r, i, fault, SNAP_SHARE);
            continue;
        }
        cell->passed |= bit;
        // The first site may have been buried, on a crease or a face just under the surface.
        double allowance = face_allowance(r, face);
        hw_vec3 outwards = hw_normalize(hw_face_normal(&r->boundary, i));
        request_for_face(r, i, hw_add_scaled(fault, outwards, FACE_SLACK * allowance), 0);
        uint32_t hint = HW_NO_TRIANGLE;
        if (!hw_near_surface(r->shape, fault, hw_max(FACE_SLACK * allowance, r->least_allowance),
                             &hint)) {
            tests.faults[stuck.count] = fault;
            HW_PUSH(r->round, &stuck, faces[i]);
        }
    }
    rule_on_faces(r, stuck.items, tests.faults, stuck.count);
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
        if (r->supports[i] == COVERED || r->is_steady[r->supports[i]]) {
            continue;
        }
        const hw_site *site = &r->witnesses->items[i];
        double bound = site->kind == HW_FACE_SITE
                           ? FACE_SLACK * site->allowance
                           : hw_min(CREASE_SLACK * site->allowance, DEEPEST_NOTCH * site->spacing);
        bound = hw_max(bound, r->least_allowance);
        bool is_near = hw_bvh_within(&tests->boundary, site->position, bound, &hint);
        r->supports[i] = is_near ? r->boundary.triangles[hint].v[0] : UNSUPPORTED;
    }
}

static void request_for_witness(refinement *r, const hw_bvh *boundary, const hw_site *site,
                                bool is_inside) {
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
    } else if (r->hearings > 0 && nearest.distance > grave_fault(r)) {
        // What is still left out by this much is more slender than the usual gap.
        wish.gap = SLENDER_GAP * r->shape->tolerance;
    }
    HW_PUSH(r->round, &r->sites, *site);
    HW_PUSH(r->round, &r->requests, wish);
}

static void request_for_witnesses(refinement *r) {
    const hw_site *witnesses = r->witnesses->items;
    witness_tests tests = {r, hw_bvh_build(r->round, &r->boundary)};
    hw_parallel_ranges(r->task, r->witnesses->count, TEST_BLOCK, test_witnesses, &tests);
    HW_ARRAY(size_t) unsupported = {0};
    HW_ARRAY(hw_vec3) points = {0};
    for (size_t i = 0; i < r->witnesses->count; i++) {
        if (r->supports[i] == UNSUPPORTED) {
            HW_PUSH(r->round, &unsupported, i);
            HW_PUSH(r->round, &points, witnesses[i].position);
        }
    }
    const int32_t *windings =
        hw_winding_numbers(r->round, &r->boundary, points.items, points.count);
    for (size_t i = 0; i < unsupported.count; i++) {
        const hw_site *site = &witnesses[unsupported.items[i]];
        if (windings[i] == 0 || site->kind != HW_FACE_SITE) {
            request_for_witness(r, &tests.boundary, site, windings[i] != 0);
        } else {
            r->supports[unsupported.items[i]] = COVERED;
        }
    }
}

static bool faces_same_way(const hw_ball *ball, double share, void *user) {
    (void)share;
    const refinement *r = user;
    hw_vec3 normal = r->sites.items[r->candidate].normals[0];
    return hw_dot(hw_nearer_normal(&r->sites.items[ball->owner], normal), normal) > 0;
}

// Creases come first. Returns the number of new vertices.
static size_t grant_requests(refinement *r) {
    const bool *exposed = hw_find_exposed(r->round, r->shape, r->sites.items, r->sites.count);
    hw_balls granted = {.arena = r->round};
    for (hw_site_kind kind = 0; kind <= HW_FACE_SITE; kind++) {
        for (r->candidate = 0; r->candidate < r->sites.count; r->candidate++) {
            hw_site *site = &r->sites.items[r->candidate];
            request wish = r->requests.items[r->candidate];
            if (site->kind != kind || !exposed[r->candidate] ||
                hw_find_ball(&granted, site->position, faces_same_way, r)) {
                continue;
            }
            hw_measure_site(r->shape, site);
            double gap = hw_min(LEAST_GAP * site->spacing, FINEST_GAP * r->shape->tolerance);
            if (insert(r, site, wish.vertex, wish.gap > 0 ? wish.gap : gap)) {
                hw_add_ball(&granted, (hw_ball){site->position, wish.reach, r->candidate});
            }
        }
    }
    return granted.items.count;
}

static void label_cells(refinement *r) {
    hw_label_cells(r->task, r->d, r->shape, r->placed.items, &r->rulings);
}

// Returns false when nothing is left to do.
static bool run_round(refinement *r) {
    r->round = hw_scratch_begin(r->task);
    r->sites = (hw_sites){0};
    memset(&r->requests, 0, sizeof r->requests);
    const uint32_t *faces = NULL;
    r->boundary = hw_delaunay_boundary(r->round, r->d, &faces);
    find_steady_vertices(r, faces);
    request_for_faces(r, faces);
    size_t faults = r->sites.count + r->rulings.count;
    double vertex_count = (double)r->d->points.count;
    r->is_settled |= (double)faults < SETTLED_SHARE * vertex_count;
    if (r->is_settled) {
        request_for_witnesses(r);
        r->hearings++;
    }
    size_t inserted = grant_requests(r);
    hw_scratch_end(r->round);
    r->is_settled |= (double)inserted < SETTLED_SHARE * vertex_count;
    if (r->hearings >= LEAST_HEARINGS && (double)inserted < ENDING_SHARE * vertex_count) {
        r->least_allowance = grave_fault(r);
    }
    return inserted + faults > 0;
}

bool hw_conform(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_sites *seeds,
                const hw_sites *witnesses, size_t max_vertices) {
    if (seeds->count > max_vertices) {
        return false;
    }
    hw_arena *scratch = hw_scratch_begin(task);
    refinement r = {task,
                    scratch,
                    d,
                    shape,
                    .witnesses = witnesses,
                    .supports = HW_ALLOC_ZERO(scratch, uint32_t, witnesses->count)};
    HW_RESERVE(scratch, &r.placed, 2 * seeds->count);
    HW_RESERVE(d->arena, &d->cells, CELLS_PER_SEED * seeds->count);
    for (int i = 0; i < HW_OUTER_VERTICES; i++) {
        HW_PUSH(scratch, &r.placed, (hw_site){0});
    }
    insert_seeds(&r, seeds);
    label_cells(&r);
    for (int round = 0; round < MAX_ROUNDS && d->points.count <= max_vertices && run_round(&r);
         round++) {
        hw_progress(task, "tetrahedralize", 0.6 - 0.4 / (1 + round));
        label_cells(&r);
    }
    hw_scratch_end(scratch);
    return d->points.count <= max_vertices;
}
