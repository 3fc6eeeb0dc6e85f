#include "process/tetrahedralize/creases.h"

#include "base/blocks.h"
#include "geometry/network.h"
#include "geometry/topology.h"

// Faces, or creases, that turn by more than 35 degrees meet at a sharp edge, or corner.
static const double SHARP_COSINE = 0.819;
// The mitre of a sheet that folds by more than 105 degrees would stick out too far.
static const double TIGHTEST_FOLD_COSINE = -0.26;
// The normal of a triangle is noise when it is this much longer than it is wide.
static const double NEEDLE_RATIO = 1e6;

typedef HW_ARRAY(hw_crease) crease_list;

// The creases that meet at a vertex.
typedef struct junction {
    uint32_t count;
    hw_vec3 pull; // The sum of the unit vectors along them.
} junction;

// Zero for a needle.
static hw_vec3 unit_normal(const hw_mesh *mesh, size_t t) {
    hw_vec3 normal = hw_face_normal(mesh, t);
    double length = hw_length(normal);
    double spread = hw_distance_squared(hw_corner(mesh, t, 0), hw_corner(mesh, t, 1)) +
                    hw_distance_squared(hw_corner(mesh, t, 0), hw_corner(mesh, t, 2));
    return hw_scale(normal, length * NEEDLE_RATIO > spread ? 1 / length : 0);
}

static bool is_sharp(hw_vec3 a, hw_vec3 b) {
    return hw_dot(a, b) < SHARP_COSINE && hw_length_squared(a) > 0 && hw_length_squared(b) > 0;
}

static void add_if_sharp(hw_arena *out, crease_list *list, const hw_mesh *mesh, uint32_t edge,
                         hw_crease crease) {
    if (is_sharp(crease.normals[0], crease.normals[1]) &&
        (crease.kind != HW_SHEET_FOLD ||
         hw_dot(crease.normals[0], crease.normals[1]) > TIGHTEST_FOLD_COSINE)) {
        crease.ends[0] = hw_tail(mesh, edge);
        crease.ends[1] = hw_head(mesh, edge);
        crease.triangle = edge / 3;
        HW_PUSH(out, list, crease);
    }
}

typedef struct wall_search {
    const hw_mesh *walls;
    const uint32_t *opposite;
} wall_search;

// Keeps the triangles that have a sharp edge with an earlier one.
static size_t keep_creased(size_t begin, size_t end, void *kept, const void *user) {
    const wall_search *search = user;
    size_t count = 0;
    for (size_t t = begin; t < end; t++) {
        hw_vec3 normal = unit_normal(search->walls, t);
        bool creased = false;
        for (size_t h = 3 * t; h < 3 * t + 3; h++) {
            uint32_t across = search->opposite[h];
            creased |= across < h && is_sharp(normal, unit_normal(search->walls, across / 3));
        }
        if (creased) {
            ((uint32_t *)kept)[count++] = (uint32_t)t;
        }
    }
    return count;
}

static void add_wall_creases(hw_arena *out, crease_list *list, const hw_mesh *walls) {
    const uint32_t *opposite = hw_pair_edges(out, walls, hw_edge_rings(out, walls), NULL);
    uint32_t *creased = HW_ALLOC(out, uint32_t, walls->triangle_count);
    size_t count = hw_parallel_keep(hw_arena_task(out), walls->triangle_count, creased,
                                    sizeof *creased, keep_creased, &(wall_search){walls, opposite});
    for (size_t i = 0; i < 3 * count; i++) {
        uint32_t h = 3 * creased[i / 3] + i % 3;
        if (opposite[h] < h) {
            add_if_sharp(out, list, walls, h,
                         (hw_crease){.normals = {unit_normal(walls, h / 3),
                                                 unit_normal(walls, opposite[h] / 3)},
                                     .kind = HW_WALL_CREASE});
        }
    }
}

static void add_sheet_creases(hw_arena *out, crease_list *list, const hw_mesh *sheets) {
    const uint32_t *rings = hw_edge_rings(out, sheets);
    for (uint32_t h = 0; h < 3 * sheets->triangle_count; h++) {
        hw_vec3 normal = unit_normal(sheets, h / 3);
        if (rings[h] == h) {
            hw_vec3 along =
                hw_sub(sheets->vertices[hw_head(sheets, h)], sheets->vertices[hw_tail(sheets, h)]);
            add_if_sharp(out, list, sheets, h,
                         (hw_crease){.normals = {normal, hw_normalize(hw_cross(along, normal))},
                                     .kind = HW_SHEET_RIM});
        } else if (rings[h] < h && hw_has_two_faces(rings, h)) {
            double agreement = hw_tail(sheets, h) == hw_tail(sheets, rings[h]) ? -1 : 1;
            add_if_sharp(out, list, sheets, h,
                         (hw_crease){.normals = {normal, hw_scale(unit_normal(sheets, rings[h] / 3),
                                                                  agreement)},
                                     .kind = HW_SHEET_FOLD});
        }
    }
}

static junction *join_creases(hw_arena *out, const crease_list *list, const hw_mesh *mesh) {
    junction *junctions = HW_ALLOC_ZERO(out, junction, list->count > 0 ? mesh->vertex_count : 0);
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t *ends = list->items[i].ends;
        hw_vec3 along = hw_sub(mesh->vertices[ends[1]], mesh->vertices[ends[0]]);
        for (int k = 0; k < 2; k++) {
            junction *end = &junctions[ends[k]];
            end->count++;
            end->pull = hw_add_scaled(end->pull, hw_normalize(along), k == 0 ? 1 : -1);
        }
    }
    return junctions;
}

static bool is_corner(const junction *j) {
    return j->count > 2 || (j->count == 2 && hw_length_squared(j->pull) > 2 - 2 * SHARP_COSINE);
}

hw_creases hw_find_creases(hw_arena *out, const hw_solid *solid, double min_length) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    crease_list all = {0};
    hw_mesh walls = hw_solid_boundary(solid);
    hw_mesh sheets = hw_solid_sheets(solid);
    add_wall_creases(scratch, &all, &walls);
    add_sheet_creases(scratch, &all, &sheets);
    junction *junctions = join_creases(scratch, &all, &solid->mesh);

    hw_crease *kept = HW_ALLOC(out, hw_crease, all.count);
    hw_triangle *segments = HW_ALLOC(out, hw_triangle, all.count);
    for (size_t i = 0; i < all.count; i++) {
        segments[i] = hw_segment(all.items[i].ends[0], all.items[i].ends[1]);
    }
    hw_mesh mesh = {solid->mesh.vertices, solid->mesh.vertex_count, segments, all.count};
    const double *lengths = hw_network_lengths(scratch, &mesh);
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        hw_crease crease = all.items[i];
        if (lengths[i] >= min_length) {
            crease.is_corner[0] = is_corner(&junctions[crease.ends[0]]);
            crease.is_corner[1] = is_corner(&junctions[crease.ends[1]]);
            segments[count] = segments[i];
            kept[count++] = crease;
        }
    }
    hw_scratch_end(scratch);
    mesh.triangle_count = count;
    return (hw_creases){kept, count, hw_bvh_build(out, &mesh)};
}
