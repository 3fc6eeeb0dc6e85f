#include "process/tetrahedralize/sites.h"

#include "geometry/topology.h"
#include "process/tetrahedralize/balls.h"

enum { CANCEL_INTERVAL = 1024 };

// Shares of the spacing. No two sites are nearer than the first, or than the tolerance if that is
// less. A face's sites keep the second away from a crease, whose edges are then Delaunay.
static const double NEAREST_SHARE = 0.25;
static const double CREASE_MARGIN = 0.55;
// One site stands for another only if their normals are within about 40 degrees.
static const double ALIGNED_COSINE = 0.75;

// The bend between neighbours, as a share of the allowance, that leaves most triangles within it.
static const double STRAIGHT_SHARE = 0.65;
static const double FEW_BURIED = 0.05;
static const double NEEDLE_SHARE = 1e-4;
static const double OUTER_LAYER_SHARE = 0.02;

// Triangles with sides below this share of the step crowd into one cell, so few of them are tried.
static const double SPECK_SHARE = 0.2;
enum { SPECK_STRIDE = 7 };

typedef struct scatter {
    hw_arena *out, *scratch;
    const hw_shape *shape;
    double step;
    hw_sites sites;
    hw_map taken; // Cells of a lattice, each with a direction, that hold a site.
} scatter;

// Triangles and creases that are finer than the step share one site to a cell. The outermost has
// it, since one beneath is likely to be buried.
static void add_shared_site(scatter *s, hw_site site) {
    bool on_crease = site.kind != HW_FACE_SITE;
    hw_vec3 outwards = hw_normalize(hw_add(site.normals[0], site.normals[1]));
    // The bias settles the tie between axes that a right-angled edge has.
    hw_vec3 size = hw_mul(hw_vec3_abs(outwards), hw_v3(1, 1.1, 1.2));
    int axis = size.x == hw_max_component(size) ? 0 : size.y >= size.z ? 1 : 2;
    uint64_t key =
        4 * (uint64_t)axis + 2 * (uint64_t)(hw_component(outwards, axis) < 0) + on_crease;
    key = key << HW_CELL_KEY_BITS | hw_cell_key(site.position, (on_crease ? 2 : 1) / s->step);
    bool added = false;
    hw_map_value *holder = hw_map_insert(s->scratch, &s->taken, key, &added);
    if (added) {
        holder->index = s->sites.count;
        HW_PUSH(s->out, &s->sites, site);
        return;
    }
    hw_site *held = &s->sites.items[holder->index];
    if (hw_dot(hw_sub(site.position, held->position), outwards) > OUTER_LAYER_SHARE * s->step) {
        *held = site;
    }
}

static void add_site(scatter *s, hw_site site, bool is_shared) {
    if (is_shared) {
        add_shared_site(s, site);
    } else {
        HW_PUSH(s->out, &s->sites, site);
    }
}

static int steps_in(double length) {
    return (int)hw_max(length + 0.6, 1);
}

static void add_crease_site(scatter *s, uint32_t crease, hw_vec3 point, hw_site_kind kind) {
    int sides = s->shape->creases.items[crease].kind == HW_WALL_CREASE ? 1 : 2;
    for (int side = 0; side < sides; side++) {
        hw_site site = hw_crease_site(s->shape, crease, point, side ? -1 : 1);
        site.kind = kind;
        add_site(s, site, kind != HW_CORNER_SITE);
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
    hw_vec3 p[3];
    hw_longest_side_first(mesh, triangle, p);
    double longest = hw_distance_squared(p[0], p[1]);
    hw_vec3 normal = hw_triangle_normal(p[0], p[1], p[2]);
    double twice_area = hw_length(normal);
    if (twice_area == 0) {
        return;
    }
    normal = hw_scale(normal, side / twice_area);
    double base_steps = sqrt(longest) / s->step;
    double height_steps = twice_area / (base_steps * s->step * s->step);

    // A needle has no rim, so its coat is sampled from the sides as well.
    bool is_needle = layer == HW_SHEET_COAT && twice_area < NEEDLE_SHARE * longest;
    hw_vec3 sideways = hw_normalize(hw_cross(normal, hw_sub(p[0], p[1])));
    int rows = steps_in(height_steps);
    for (int row = 0; row < rows; row++) {
        double up = is_needle ? 0 : rows > 1 ? (row + 0.5) / rows : 1.0 / 3;
        hw_vec3 start = hw_lerp(p[0], p[2], up);
        hw_vec3 end = hw_lerp(p[1], p[2], up);
        int count = steps_in(base_steps * (1 - up));
        for (int k = 0; k < count; k++) {
            hw_vec3 point = hw_lerp(start, end, (k + 0.5) / count);
            add_site(s, hw_face_site(s->shape, layer, triangle, point, normal), height_steps <= 1);
            if (is_needle) {
                add_site(s, hw_face_site(s->shape, layer, triangle, point, sideways), true);
            }
        }
    }
}

static bool is_speck(const hw_mesh *mesh, uint32_t triangle, double step) {
    hw_vec3 first = hw_corner(mesh, triangle, 0);
    return hw_distance_squared(first, hw_corner(mesh, triangle, 1)) +
               hw_distance_squared(first, hw_corner(mesh, triangle, 2)) <
           SPECK_SHARE * SPECK_SHARE * step * step;
}

hw_sites hw_scatter_sites(hw_arena *out, const hw_shape *shape, double step) {
    hw_task *task = hw_arena_task(out);
    scatter s = {out, hw_scratch_begin(task), shape, step};
    double area = hw_mesh_area(&shape->solid.mesh);
    HW_RESERVE(out, &s.sites, (size_t)(2 * area / (step * step)) + shape->solid.mesh.vertex_count);
    scatter_on_creases(&s);
    hw_keep_exposed(task, shape, &s.sites);
    for (hw_layer layer = 0; layer <= HW_BARE; layer++) {
        for (uint32_t t = 0; t < hw_layer_mesh(shape, layer)->triangle_count; t++) {
            if (t % CANCEL_INTERVAL == 0) {
                hw_check_cancel(task);
            }
            if (t % SPECK_STRIDE != 0 && is_speck(hw_layer_mesh(shape, layer), t, step)) {
                continue;
            }
            scatter_on_triangle(&s, layer, t, 1);
            if (layer == HW_SHEET_COAT) {
                scatter_on_triangle(&s, layer, t, -1);
            }
        }
    }
    hw_scratch_end(s.scratch);
    return s.sites;
}

void hw_skip_face_sites(hw_sites *sites, size_t stride) {
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i += sites->items[i].kind == HW_FACE_SITE ? stride : 1) {
        sites->items[kept++] = sites->items[i];
    }
    sites->count = kept;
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

// Whether the surface, or the crease, runs straight enough from one site to the other. So curves
// get more sites, and each side of a thin wall gets its own.
static bool runs_straight(const hw_site *from, const hw_site *to) {
    hw_vec3 way = hw_sub(to->position, from->position);
    double most = STRAIGHT_SHARE * from->allowance;
    if (to->kind != HW_FACE_SITE) {
        hw_vec3 tangent = hw_normalize(hw_cross(to->normals[0], to->normals[1]));
        return to->kind == HW_CREASE_SITE && hw_length(hw_cross(way, tangent)) < most;
    }
    hw_vec3 normal = hw_nearer_normal(from, to->normals[0]);
    return hw_dot(normal, to->normals[0]) > ALIGNED_COSINE &&
           hw_min(fabs(hw_dot(way, normal)), fabs(hw_dot(way, to->normals[0]))) < most;
}

typedef struct candidacy {
    const hw_shape *shape;
    const hw_site *sites, *candidate;
} candidacy;

static bool stands_for(const hw_ball *ball, double share, void *user) {
    const candidacy *c = user;
    const hw_site *taken = &c->sites[ball->owner];
    double nearest = hw_min(NEAREST_SHARE, c->shape->tolerance / ball->radius);
    return runs_straight(taken, c->candidate) ||
           (share < nearest * nearest && !hw_back_to_back(c->shape, taken, c->candidate));
}

// Keeps the faces' sites away from the creases, between the sites that were chosen there.
static void add_crease_margins(hw_balls *balls, const hw_site *sites, size_t count) {
    hw_vec3 last = {INFINITY, INFINITY, INFINITY};
    for (size_t i = 0; i < count; i++) {
        double margin = CREASE_MARGIN * sites[i].spacing;
        if (sites[i].kind == HW_CREASE_SITE && hw_distance(sites[i].position, last) > margin / 2) {
            last = sites[i].position;
            hw_add_ball(balls, (hw_ball){last, margin, i});
        }
    }
}

static hw_sites choose(hw_arena *out, const hw_shape *shape, hw_sites *sites) {
    hw_task *task = hw_arena_task(out);
    hw_balls balls = {.arena = hw_scratch_begin(task)};
    hw_sites chosen = {0};
    for (size_t i = 0; i < sites->count; i++) {
        if (i % CANCEL_INTERVAL == 0) {
            hw_check_cancel(task);
        }
        hw_site *site = &sites->items[i];
        if (i > 0 && site->kind == HW_FACE_SITE && site[-1].kind != HW_FACE_SITE) {
            add_crease_margins(&balls, sites->items, i);
        }
        const hw_ball *found = hw_find_ball(&balls, site->position, stands_for,
                                            &(candidacy){shape, sites->items, site});
        if (found) {
            site->spacing = sites->items[found->owner].spacing;
            site->allowance = sites->items[found->owner].allowance;
        } else {
            hw_measure_site(shape, site);
            HW_PUSH(out, &chosen, *site);
            hw_add_ball(&balls, (hw_ball){site->position, site->spacing, i});
        }
    }
    hw_scratch_end(balls.arena);
    return chosen;
}

// Testing every site for burial is slow, and only worth it when buried ones crowd out many others.
hw_sites hw_choose_sites(hw_arena *out, const hw_shape *shape, hw_sites *sites) {
    hw_sites chosen = choose(out, shape, sites);
    size_t count = chosen.count;
    hw_keep_exposed(hw_arena_task(out), shape, &chosen);
    if ((double)(count - chosen.count) <= FEW_BURIED * (double)count) {
        return chosen;
    }
    hw_keep_exposed(hw_arena_task(out), shape, sites);
    return choose(out, shape, sites);
}
