#include "process/tetrahedralize/creases.h"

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
    uint32_t parent; // In a union-find forest of connected creases.
    double length;   // Of them all, at a root.
    hw_vec3 pull;    // The sum of the unit vectors along them.
} junction;

// Zero for a needle.
static hw_vec3 *unit_normals(hw_arena *out, const hw_mesh *mesh) {
    hw_vec3 *normals = HW_ALLOC(out, hw_vec3, mesh->triangle_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_vec3 normal = hw_face_normal(mesh, t);
        double length = hw_length(normal);
        double spread = hw_distance_squared(hw_corner(mesh, t, 0), hw_corner(mesh, t, 1)) +
                        hw_distance_squared(hw_corner(mesh, t, 0), hw_corner(mesh, t, 2));
        normals[t] = hw_scale(normal, length * NEEDLE_RATIO > spread ? 1 / length : 0);
    }
    return normals;
}

static void add_if_sharp(hw_arena *out, crease_list *list, const hw_mesh *mesh, uint32_t edge,
                         hw_crease crease) {
    double cosine = hw_dot(crease.normals[0], crease.normals[1]);
    if (cosine < SHARP_COSINE && hw_length_squared(crease.normals[0]) > 0 &&
        hw_length_squared(crease.normals[1]) > 0 &&
        (crease.kind != HW_SHEET_FOLD || cosine > TIGHTEST_FOLD_COSINE)) {
        crease.ends[0] = hw_tail(mesh, edge);
        crease.ends[1] = hw_head(mesh, edge);
        crease.triangle = edge / 3;
        HW_PUSH(out, list, crease);
    }
}

static void add_wall_creases(hw_arena *out, crease_list *list, const hw_mesh *walls) {
    const hw_vec3 *normals = unit_normals(out, walls);
    const uint32_t *opposite = hw_pair_edges(out, walls, hw_edge_rings(out, walls), NULL);
    for (uint32_t h = 0; h < 3 * walls->triangle_count; h++) {
        if (opposite[h] < h) {
            add_if_sharp(out, list, walls, h,
                         (hw_crease){.normals = {normals[h / 3], normals[opposite[h] / 3]},
                                     .kind = HW_WALL_CREASE});
        }
    }
}

static void add_sheet_creases(hw_arena *out, crease_list *list, const hw_mesh *sheets) {
    const hw_vec3 *normals = unit_normals(out, sheets);
    const uint32_t *rings = hw_edge_rings(out, sheets);
    for (uint32_t h = 0; h < 3 * sheets->triangle_count; h++) {
        hw_vec3 normal = normals[h / 3];
        if (rings[h] == h) {
            hw_vec3 along =
                hw_sub(sheets->vertices[hw_head(sheets, h)], sheets->vertices[hw_tail(sheets, h)]);
            add_if_sharp(out, list, sheets, h,
                         (hw_crease){.normals = {normal, hw_normalize(hw_cross(along, normal))},
                                     .kind = HW_SHEET_RIM});
        } else if (rings[h] < h && hw_has_two_faces(rings, h)) {
            double agreement = hw_tail(sheets, h) == hw_tail(sheets, rings[h]) ? -1 : 1;
            add_if_sharp(
                out, list, sheets, h,
                (hw_crease){.normals = {normal, hw_scale(normals[rings[h] / 3], agreement)},
                            .kind = HW_SHEET_FOLD});
        }
    }
}

static junction *root_of(junction *junctions, uint32_t vertex) {
    while (junctions[vertex].parent != vertex) {
        junctions[vertex].parent = junctions[junctions[vertex].parent].parent;
        vertex = junctions[vertex].parent;
    }
    return &junctions[vertex];
}

static junction *join_creases(hw_arena *out, const crease_list *list, const hw_mesh *mesh) {
    junction *junctions = HW_ALLOC(out, junction, mesh->vertex_count);
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        junctions[v] = (junction){.parent = v};
    }
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t *ends = list->items[i].ends;
        hw_vec3 along = hw_sub(mesh->vertices[ends[1]], mesh->vertices[ends[0]]);
        for (int k = 0; k < 2; k++) {
            junction *end = &junctions[ends[k]];
            end->count++;
            end->pull = hw_add_scaled(end->pull, hw_normalize(along), k == 0 ? 1 : -1);
        }
        junction *first = root_of(junctions, ends[0]);
        junction *second = root_of(junctions, ends[1]);
        first->length += hw_length(along) + (first != second ? second->length : 0);
        second->parent = first->parent;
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
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        hw_crease crease = all.items[i];
        if (root_of(junctions, crease.ends[0])->length >= min_length) {
            crease.is_corner[0] = is_corner(&junctions[crease.ends[0]]);
            crease.is_corner[1] = is_corner(&junctions[crease.ends[1]]);
            segments[count] = (hw_triangle){{crease.ends[0], crease.ends[1], crease.ends[1]}};
            kept[count++] = crease;
        }
    }
    hw_scratch_end(scratch);
    hw_mesh mesh = {solid->mesh.vertices, solid->mesh.vertex_count, segments, count};
    return (hw_creases){kept, count, hw_bvh_build(out, &mesh)};
}
