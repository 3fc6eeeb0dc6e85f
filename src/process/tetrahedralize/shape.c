#include "process/tetrahedralize/shape.h"

#include "base/parallel.h"
#include <string.h>

enum { MAX_LAYERS_OF_WALL = 16, CREASE_PROBES = 3, COAT_BLOCK = 1024, TRIANGLES_PER_QUERY = 32 };

// Sites this many thicknesses apart give a wall dihedrals of about 20 degrees, which leaves enough
// room to reach the usual bound.
static const double SPACING_PER_THICKNESS = 2.4;
static const double USUAL_DIHEDRAL = 10;
static const double ROOM_DEGREES = 5;
// Triangles stray by no more than these shares of the thickness of a wall or a coat.
static const double WALL_SHARE = 0.16;
static const double COAT_SHARE = 0.25;
// Sides that part at more than about 20 degrees form a wedge, which elements of any size can fill.
// Away from a crease it may instead be a rough wall, and so counts as only a few times as thick, up
// to an angle of 45 degrees.
static const double WEDGE_COSINE = 0.94;
static const double BLUNT_COSINE = 0.7;
static const double WEDGE_FACTOR = 2.5;
// Parts that are nearer than this share of the tolerance touch.
static const double CONTACT_SHARE = 0.005;

static double contact_gap(const hw_shape *shape) {
    return CONTACT_SHARE * shape->tolerance;
}

double hw_coat_radius(const hw_shape *shape) {
    double radius = 0;
    for (int layer = 0; layer < HW_BARE; layer++) {
        if (shape->coats[layer].bvh.mesh.triangle_count > 0) {
            radius = hw_max(radius, shape->coats[layer].radius);
        }
    }
    return radius;
}

hw_site hw_crease_site(const hw_shape *shape, uint32_t crease, hw_vec3 point, double side) {
    const hw_crease *c = &shape->creases.items[crease];
    hw_site site = {point,
                    {c->normals[0], c->normals[1]},
                    .triangle = c->triangle,
                    .kind = HW_CREASE_SITE,
                    .layer = HW_BARE};
    if (c->kind == HW_WALL_CREASE) {
        return site;
    }
    site.layer = HW_SHEET_COAT;
    site.normals[0] = hw_scale(c->normals[0], side);
    hw_vec3 mitre = site.normals[0];
    if (c->kind == HW_SHEET_FOLD) {
        site.normals[1] = hw_scale(c->normals[1], side);
        mitre = hw_scale(hw_add(site.normals[0], site.normals[1]),
                         1 / (1 + hw_dot(c->normals[0], c->normals[1])));
    }
    site.position = hw_add_scaled(point, mitre, shape->coats[HW_SHEET_COAT].radius);
    return site;
}

typedef struct gathering {
    hw_arena *arena;
    const hw_mesh *walls;
    bool *seen;
    HW_ARRAY(hw_triangle) triangles;
    size_t visits;
} gathering;

static bool gather_triangle(uint32_t triangle, void *user) {
    gathering *g = user;
    if (!g->seen[triangle]) {
        g->seen[triangle] = true;
        HW_PUSH(g->arena, &g->triangles, g->walls->triangles[triangle]);
    }
    g->visits++;
    return true;
}

// The inside test passes over every triangle, and counts crossings along X. For a few points, it is
// given only the triangles in line with them.
static uint8_t *inside_walls(hw_arena *out, const hw_shape *shape, const hw_vec3 *points,
                             size_t count) {
    const hw_mesh *walls = &shape->walls.mesh;
    if (count * TRIANGLES_PER_QUERY > walls->triangle_count) {
        return hw_solid_inside_points(out, &shape->solid, points, count);
    }
    gathering g = {out, walls, HW_ALLOC_ZERO(out, bool, walls->triangle_count)};
    for (size_t i = 0; i < count; i++) {
        hw_box line = {{-INFINITY, points[i].y, points[i].z}, {INFINITY, points[i].y, points[i].z}};
        hw_bvh_visit_box(&shape->walls, line, gather_triangle, &g);
        // Where many parts are in line, gathering costs more than the pass that it saves.
        if (g.visits > walls->triangle_count / 2) {
            return hw_solid_inside_points(out, &shape->solid, points, count);
        }
    }
    hw_solid in_line = {
        {walls->vertices, walls->vertex_count, g.triangles.items, g.triangles.count},
        .wall_count = g.triangles.count};
    return hw_solid_inside_points(out, &in_line, points, count);
}

typedef struct coat_search {
    const hw_shape *shape;
    const hw_vec3 *points;
    uint8_t *inside;
} coat_search;

static void add_coated(size_t begin, size_t end, void *user) {
    const coat_search *s = user;
    for (int layer = 0; layer < HW_BARE; layer++) {
        const hw_coat *coat = &s->shape->coats[layer];
        uint32_t hint = HW_NO_TRIANGLE;
        for (size_t i = begin; coat->bvh.mesh.triangle_count > 0 && i < end; i++) {
            s->inside[i] =
                s->inside[i] || hw_bvh_within(&coat->bvh, s->points[i], coat->radius, &hint);
        }
    }
}

uint8_t *hw_shape_inside(hw_arena *out, const hw_shape *shape, const hw_vec3 *points,
                         size_t count) {
    uint8_t *inside = inside_walls(out, shape, points, count);
    if (hw_coat_radius(shape) > 0) {
        hw_parallel_ranges(hw_arena_task(out), count, COAT_BLOCK, add_coated,
                           &(coat_search){shape, points, inside});
    }
    hw_check_cancel(hw_arena_task(out));
    return inside;
}

// From a convex crease, the way into the face on one side of it.
static hw_vec3 into_face(const hw_site *site, int side) {
    hw_vec3 own = site->normals[side];
    hw_vec3 other = site->normals[1 - side];
    return hw_normalize(hw_sub(hw_scale(own, hw_dot(own, other)), other));
}

// A crease is exposed when either of its faces is: a leg keeps its edges where it meets a table.
bool *hw_find_exposed(hw_arena *out, const hw_shape *shape, const hw_site *sites, size_t count) {
    bool *exposed = HW_ALLOC(out, bool, count);
    // One closed part could bury a site only by crossing itself, and that site does no harm.
    if (shape->solid.part_count == 1 && shape->solid.cap_count == 0 && hw_coat_radius(shape) == 0) {
        return memset(exposed, true, count);
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    HW_ARRAY(hw_vec3) probes = {0};
    HW_RESERVE(scratch, &probes, count);
    double gap = contact_gap(shape);
    for (size_t i = 0; i < count; i++) {
        const hw_site *site = &sites[i];
        hw_vec3 outwards = hw_add(site->normals[0], site->normals[1]);
        HW_PUSH(scratch, &probes, hw_add_scaled(site->position, outwards, gap / 2));
        for (int side = 0; side < 2 && site->kind != HW_FACE_SITE; side++) {
            hw_vec3 way = hw_add(site->normals[side], into_face(site, side));
            HW_PUSH(scratch, &probes, hw_add_scaled(site->position, way, gap));
        }
    }
    const uint8_t *inside = hw_shape_inside(scratch, shape, probes.items, probes.count);
    for (size_t i = 0; i < count; i++) {
        bool on_face = sites[i].kind == HW_FACE_SITE;
        exposed[i] = !inside[0] || (!on_face && (!inside[1] || !inside[2]));
        inside += on_face ? 1 : CREASE_PROBES;
    }
    hw_scratch_end(scratch);
    return exposed;
}

void hw_keep_exposed(hw_task *task, const hw_shape *shape, hw_sites *sites) {
    hw_arena *scratch = hw_scratch_begin(task);
    const bool *exposed = hw_find_exposed(scratch, shape, sites->items, sites->count);
    size_t kept = 0;
    for (size_t i = 0; i < sites->count; i++) {
        if (exposed[i]) {
            sites->items[kept++] = sites->items[i];
        }
    }
    sites->count = kept;
    hw_scratch_end(scratch);
}

// The ray counts the parts that it enters and leaves, so that buried faces do not stop it.
static double probe_wall(const hw_shape *shape, hw_vec3 point, hw_vec3 normal,
                         double wedge_factor) {
    double gap = contact_gap(shape);
    double reach = hw_max(shape->size / shape->spacing_per_thickness,
                          shape->tolerance * HW_TOLERANCE_SHARE / WALL_SHARE);
    hw_ray ray = {point, hw_negate(normal), gap / 100, reach};
    hw_hit hits[MAX_LAYERS_OF_WALL];
    size_t count = hw_bvh_cast_all(&shape->walls, ray, hits, MAX_LAYERS_OF_WALL);
    int depth = 1;
    for (size_t i = 0; i < count; i++) {
        hw_vec3 far_normal = hw_normalize(hw_face_normal(&shape->walls.mesh, hits[i].triangle));
        double facing = hw_dot(far_normal, ray.direction);
        depth += facing > 0 ? -1 : 1;
        if (depth <= 0 && (i + 1 == count || hits[i + 1].t > hits[i].t + gap)) {
            double factor = facing > WEDGE_COSINE ? 1 : wedge_factor;
            return facing > BLUNT_COSINE ? factor * hits[i].t : INFINITY;
        }
    }
    return INFINITY;
}

double hw_wall_thickness(const hw_shape *shape, hw_vec3 point, hw_vec3 normal) {
    return probe_wall(shape, point, normal, WEDGE_FACTOR);
}

double hw_spacing_per_thickness(double min_dihedral) {
    return SPACING_PER_THICKNESS *
           hw_min(1, (USUAL_DIHEDRAL + ROOM_DEGREES) / (min_dihedral + ROOM_DEGREES));
}

double hw_spacing_for(const hw_shape *shape, double thickness) {
    return hw_min(shape->size,
                  shape->spacing_per_thickness * hw_max(thickness, shape->min_thickness));
}

static double site_thickness(const hw_shape *shape, const hw_site *site) {
    double radius = hw_layer_radius(shape, site->layer);
    if (site->layer == HW_SHEET_COAT) {
        return 2 * radius;
    }
    if (site->layer == HW_WALL_COAT) {
        hw_vec3 beneath = hw_add_scaled(site->position, site->normals[0], -radius);
        return 2 * radius + hw_min(hw_wall_thickness(shape, beneath, site->normals[0]), 2 * radius);
    }
    if (site->kind == HW_FACE_SITE) {
        return hw_wall_thickness(shape, site->position, site->normals[0]);
    }
    double least = INFINITY;
    for (int side = 0; side < 2; side++) {
        hw_vec3 point = hw_add_scaled(site->position, into_face(site, side), contact_gap(shape));
        least = hw_min(least, probe_wall(shape, point, site->normals[side], INFINITY));
    }
    return least;
}

void hw_measure_site(const hw_shape *shape, hw_site *site) {
    double thickness = hw_max(site_thickness(shape, site), shape->min_thickness);
    site->spacing = hw_spacing_for(shape, thickness);
    site->allowance = hw_min(HW_TOLERANCE_SHARE * shape->tolerance,
                             thickness * (site->layer == HW_BARE ? WALL_SHARE : COAT_SHARE));
}

// A sheet's rim is cut square, so a point within its coat counts as on the surface there.
static bool near_rim(const hw_shape *shape, hw_vec3 point, double bound) {
    uint32_t crease = hw_bvh_nearest(&shape->creases.bvh, point, bound, HW_NO_TRIANGLE).triangle;
    return crease != HW_NO_TRIANGLE && shape->creases.items[crease].kind == HW_SHEET_RIM;
}

bool hw_near_surface(const hw_shape *shape, hw_vec3 point, double bound, uint32_t *hint) {
    if (hw_bvh_within(&shape->walls, point, bound, hint)) {
        return true;
    }
    // A coat has spent some of the tolerance already.
    double beyond_coat = hw_min(bound, COAT_SHARE * shape->tolerance);
    for (int layer = 0; layer < HW_BARE; layer++) {
        const hw_coat *coat = &shape->coats[layer];
        hw_nearest nearest =
            hw_bvh_nearest(&coat->bvh, point, coat->radius + beyond_coat, HW_NO_TRIANGLE);
        if (nearest.triangle != HW_NO_TRIANGLE &&
            (nearest.distance > coat->radius - bound || near_rim(shape, point, coat->radius))) {
            return true;
        }
    }
    return false;
}

static hw_site project_on_faces(const hw_shape *shape, hw_vec3 point) {
    hw_site site = {0};
    hw_nearest wall = hw_bvh_nearest(&shape->walls, point, INFINITY, HW_NO_TRIANGLE);
    if (wall.triangle != HW_NO_TRIANGLE) {
        hw_vec3 normal = hw_normalize(hw_face_normal(&shape->walls.mesh, wall.triangle));
        site = hw_face_site(shape, HW_BARE, wall.triangle, wall.point, normal);
    }
    double least = wall.distance;
    for (int layer = 0; layer < HW_BARE; layer++) {
        const hw_coat *coat = &shape->coats[layer];
        hw_nearest nearest =
            hw_bvh_nearest(&coat->bvh, point, least + coat->radius, HW_NO_TRIANGLE);
        if (nearest.triangle == HW_NO_TRIANGLE) {
            continue;
        }
        hw_vec3 away = nearest.distance > contact_gap(shape)
                           ? hw_sub(point, nearest.point)
                           : hw_face_normal(&coat->bvh.mesh, nearest.triangle);
        site = hw_face_site(shape, layer, nearest.triangle, nearest.point, hw_normalize(away));
        least = hw_max(nearest.distance - coat->radius, 0);
    }
    return site;
}

hw_site hw_project(const hw_shape *shape, hw_vec3 point, double snap) {
    hw_site site = project_on_faces(shape, point);
    double radius = hw_layer_radius(shape, site.layer);
    hw_nearest crease =
        hw_bvh_nearest(&shape->creases.bvh, site.position, snap + radius, HW_NO_TRIANGLE);
    if (crease.triangle == HW_NO_TRIANGLE || snap == 0) {
        return site;
    }
    hw_vec3 normal = shape->creases.items[crease.triangle].normals[0];
    double side = hw_dot(hw_sub(site.position, crease.point), normal) < 0 ? -1 : 1;
    hw_site snapped = hw_crease_site(shape, crease.triangle, crease.point, side);
    return snapped.layer == site.layer ? snapped : site;
}
