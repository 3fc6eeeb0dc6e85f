#include "process/tetrahedralize/sites.h"

#include "base/map.h"
#include "geometry/topology.h"

enum { CANCEL_INTERVAL = 1024, KEY_BITS = 19 };

// Shares of the spacing. No two sites are nearer than the first. A face's sites keep the second
// away from a crease, whose edges are then Delaunay.
static const double NEAREST_SHARE = 0.25;
static const double CREASE_MARGIN = 0.55;
// One site stands for another only if their normals are within about 40 degrees.
static const double ALIGNED_COSINE = 0.75;

// The bend between neighbours, as a share of the allowance, that leaves most triangles within it.
static const double STRAIGHT_SHARE = 0.65;

typedef struct scatter {
    hw_arena *out, *scratch;
    const hw_shape *shape;
    double step;
    hw_sites sites;
    hw_map taken; // Cells of a lattice, each with a direction, that hold a site.
} scatter;

// Triangles and creases that are finer than the step share one site to a cell.
static bool claim_cell(scatter *s, hw_vec3 position, hw_vec3 normal, bool on_crease) {
    hw_vec3 size = hw_vec3_abs(normal);
    int axis = size.x == hw_max_component(size) ? 0 : size.y >= size.z ? 1 : 2;
    uint64_t key = 4 * (uint64_t)axis + 2 * (uint64_t)(hw_component(normal, axis) < 0) + on_crease;
    for (int k = 0; k < 3; k++) {
        double cell = hw_component(position, k) / s->step * (on_crease ? 2 : 1) + (1 << KEY_BITS);
        key = key << KEY_BITS | (uint64_t)(int64_t)cell % (1 << KEY_BITS);
    }
    bool added = false;
    hw_map_insert(s->scratch, &s->taken, key, &added);
    return added;
}

static int steps_in(double length) {
    return (int)hw_max(length + 0.6, 1);
}

static void add_crease_site(scatter *s, uint32_t crease, hw_vec3 point, hw_site_kind kind) {
    int sides = s->shape->creases.items[crease].kind == HW_WALL_CREASE ? 1 : 2;
    for (int side = 0; side < sides; side++) {
        hw_site site = hw_crease_site(s->shape, crease, point, side ? -1 : 1);
        site.kind = kind;
        // The bias settles the tie between axes that a right-angled edge has.
        hw_vec3 outwards = hw_mul(hw_add(site.normals[0], site.normals[1]), hw_v3(1, 1.1, 1.2));
        if (kind == HW_CORNER_SITE || claim_cell(s, site.position, outwards, true)) {
            HW_PUSH(s->out, &s->sites, site);
        }
    }
}

static void scatter_on_creases(scatter *s) {
    const hw_creases *creases = &s->shape->creases;
    const hw_vec3 *vertices = s->shape->solid.mesh.vertices;
    for (uint32_t i = 0; i < 2 * creases->count; i++) {
        if (creases->items[i / 2].is_corner[i % 2]) {
            add_crease_site(s, i / 2, vertices[creases->items[i / 2].ends[i % 2]], HW_CORNER_SITE);
        }
    }
    for (uint32_t i = 0; i < creases->count; i++) {
        hw_vec3 start = vertices[creases->items[i].ends[0]];
        hw_vec3 end = vertices[creases->items[i].ends[1]];
        int count = steps_in(2 * hw_distance(start, end) / s->step);
        for (int k = 0; k < count; k++) {
            add_crease_site(s, i, hw_lerp(start, end, (k + 0.5) / count), HW_CREASE_SITE);
        }
    }
}

// In rows along the longest side, so that a needle costs no more than its length.
static void scatter_on_triangle(scatter *s, hw_layer layer, uint32_t triangle, double side) {
    const hw_mesh *mesh = hw_layer_mesh(s->shape, layer);
    hw_vec3 p[3] = {hw_corner(mesh, triangle, 0), hw_corner(mesh, triangle, 1),
                    hw_corner(mesh, triangle, 2)};
    hw_vec3 squares = {hw_distance_squared(p[1], p[2]), hw_distance_squared(p[2], p[0]),
                       hw_distance_squared(p[0], p[1])};
    double longest = hw_max_component(squares);
    int apex = squares.x == longest ? 0 : squares.y == longest ? 1 : 2;
    hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
    double twice_area = hw_length(normal);
    if (twice_area == 0) {
        return;
    }
    normal = hw_scale(normal, side / twice_area);
    double base_steps = sqrt(longest) / s->step;
    int rows = steps_in(twice_area / (base_steps * s->step * s->step));
    for (int row = 0; row < rows; row++) {
        double up = rows > 1 ? (row + 0.5) / rows : 1.0 / 3;
        hw_vec3 start = hw_lerp(p[(apex + 1) % 3], p[apex], up);
        hw_vec3 end = hw_lerp(p[(apex + 2) % 3], p[apex], up);
        int count = steps_in(base_steps * (1 - up));
        for (int k = 0; k < count; k++) {
            hw_vec3 point = hw_lerp(start, end, (k + 0.5) / count);
            if (rows > 2 || claim_cell(s, point, normal, false)) {
                HW_PUSH(s->out, &s->sites, hw_face_site(s->shape, layer, triangle, point, normal));
            }
        }
    }
}

hw_sites hw_scatter_sites(hw_arena *out, const hw_shape *shape, double step) {
    hw_task *task = hw_arena_task(out);
    scatter s = {out, hw_scratch_begin(task), shape, step};
    scatter_on_creases(&s);
    for (hw_layer layer = 0; layer <= HW_BARE; layer++) {
        for (uint32_t t = 0; t < hw_layer_mesh(shape, layer)->triangle_count; t++) {
            if (t % CANCEL_INTERVAL == 0) {
                hw_check_cancel(task);
            }
            scatter_on_triangle(&s, layer, t, 1);
            if (layer == HW_SHEET_COAT) {
                scatter_on_triangle(&s, layer, t, -1);
            }
        }
    }
    hw_scratch_end(s.scratch);
    hw_keep_exposed(task, shape, &s.sites);
    return s.sites;
}

void hw_add_vertex_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites) {
    bool *seen = HW_ALLOC_ZERO(out, bool, shape->solid.mesh.vertex_count);
    HW_RESERVE(out, sites, sites->count + shape->solid.mesh.vertex_count);
    for (hw_layer layer = 0; layer <= HW_BARE; layer++) {
        const hw_mesh *mesh = hw_layer_mesh(shape, layer);
        for (uint32_t corner = 0; corner < 3 * mesh->triangle_count; corner++) {
            uint32_t vertex = hw_tail(mesh, corner);
            if (!seen[vertex]) {
                seen[vertex] = true;
                hw_site site = hw_face_site(shape, layer, corner / 3, mesh->vertices[vertex],
                                            hw_normalize(hw_face_normal(mesh, corner / 3)));
                site.spacing = shape->size;
                site.allowance = HW_TOLERANCE_SHARE * shape->tolerance;
                HW_PUSH(out, sites, site);
            }
        }
    }
}

bool hw_back_to_back(const hw_shape *shape, const hw_site *a, const hw_site *b) {
    hw_vec3 way = hw_sub(b->position, a->position);
    double least = shape->min_thickness / 2;
    return hw_dot(a->normals[0], b->normals[0]) < -ALIGNED_COSINE &&
           hw_dot(way, a->normals[0]) < -least && hw_dot(way, b->normals[0]) > least;
}

// Taken sites strike out those that they stand for.
typedef struct choice {
    hw_site *sites;
    bool *struck;
    hw_bvh tree;
    const hw_site *taken;
    double reach;
    bool faces_only;
    const hw_shape *shape;
} choice;

static choice begin_choice(hw_arena *scratch, const hw_sites *sites) {
    hw_box *boxes = HW_ALLOC(scratch, hw_box, sites->count);
    for (size_t i = 0; i < sites->count; i++) {
        boxes[i] = (hw_box){sites->items[i].position, sites->items[i].position};
    }
    return (choice){sites->items, HW_ALLOC_ZERO(scratch, bool, sites->count),
                    hw_bvh_build_boxes(scratch, boxes, sites->count)};
}

static void strike_around(choice *c, const hw_site *taken, double reach, hw_overlap_fn *strike) {
    c->taken = taken;
    c->reach = reach;
    hw_bvh_visit_box(&c->tree, hw_box_expand((hw_box){taken->position, taken->position}, reach),
                     strike, c);
}

static hw_vec3 nearer_normal(const hw_site *site, hw_vec3 normal) {
    return site->normals[hw_dot(site->normals[1], normal) > hw_dot(site->normals[0], normal)];
}

// Whether the surface, or the crease, runs straight enough from one site to the other. So curves
// get more sites, and each side of a thin wall gets its own.
static bool runs_straight(const hw_site *from, const hw_site *to) {
    hw_vec3 way = hw_sub(to->position, from->position);
    double most = STRAIGHT_SHARE * from->allowance;
    if (to->kind != HW_FACE_SITE) {
        hw_vec3 tangent = hw_normalize(hw_cross(to->normals[0], to->normals[1]));
        return to->kind == HW_CREASE_SITE && hw_length(hw_cross(way, tangent)) < most;
    }
    hw_vec3 normal = nearer_normal(from, to->normals[0]);
    return hw_dot(normal, to->normals[0]) > ALIGNED_COSINE &&
           hw_min(fabs(hw_dot(way, normal)), fabs(hw_dot(way, to->normals[0]))) < most;
}

static bool strike_if_stood_for(uint32_t item, void *user) {
    choice *c = user;
    hw_site *site = &c->sites[item];
    if (c->struck[item] || (c->faces_only && site->kind != HW_FACE_SITE)) {
        return true;
    }
    double share = hw_distance_squared(site->position, c->taken->position) / (c->reach * c->reach);
    if (share < 1 &&
        (runs_straight(c->taken, site) ||
         (share < NEAREST_SHARE * NEAREST_SHARE && !hw_back_to_back(c->shape, c->taken, site)))) {
        c->struck[item] = true;
        site->spacing = c->taken->spacing;
        site->allowance = c->taken->allowance;
    }
    return true;
}

hw_sites hw_choose_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    choice c = begin_choice(scratch, sites);
    c.shape = shape;
    hw_sites chosen = {0};
    for (size_t i = 0; i < sites->count; i++) {
        if (i % CANCEL_INTERVAL == 0) {
            hw_check_cancel(hw_arena_task(out));
        }
        hw_site *site = &sites->items[i];
        c.faces_only = c.struck[i];
        if (!c.struck[i]) {
            hw_measure_site(shape, site);
            HW_PUSH(out, &chosen, *site);
            strike_around(&c, site, site->spacing, strike_if_stood_for);
        } else if (site->kind == HW_CREASE_SITE) {
            strike_around(&c, site, CREASE_MARGIN * site->spacing, strike_if_stood_for);
        }
    }
    hw_scratch_end(scratch);
    return chosen;
}

static bool strike_if_aligned(uint32_t item, void *user) {
    choice *c = user;
    const hw_site *site = &c->sites[item];
    c->struck[item] |= hw_distance(site->position, c->taken->position) < c->reach &&
                       hw_dot(nearer_normal(c->taken, site->normals[0]), site->normals[0]) > 0;
    return true;
}

void hw_thin_sites(hw_task *task, const hw_sites *sites, const double *reaches, bool *taken) {
    hw_arena *scratch = hw_scratch_begin(task);
    choice c = begin_choice(scratch, sites);
    for (hw_site_kind kind = 0; kind <= HW_FACE_SITE; kind++) {
        for (size_t i = 0; i < sites->count; i++) {
            if (sites->items[i].kind == kind && taken[i]) {
                taken[i] = !c.struck[i];
                if (taken[i]) {
                    strike_around(&c, &sites->items[i], reaches[i], strike_if_aligned);
                }
            }
        }
    }
    hw_scratch_end(scratch);
}
