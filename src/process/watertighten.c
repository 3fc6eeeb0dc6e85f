// The repair keeps the input's triangles. It takes the capped solid, gives each sheet a front and a
// back, and parts the surfaces that touch along an edge or at a vertex.
#include "process/watertighten.h"

#include "geometry/edit.h"
#include "geometry/solid.h"
#include "geometry/weld.h"
#include "process/decimate.h"

// Shares of the longest side.
static const double ERROR_PER_LEVEL = 2.5e-4; // For each level above 1.

static const double BURIAL_DEPTH = 1e-4; // A sheet this near to a solid lies on it.

// A repaired surface is not simplified below this.
enum { LEAST_TRIANGLES = 1000 };

// At a fold, a shell's vertex moves further so that its faces keep their distance, up to this much.
static const double LONGEST_MITRE = 1.5;

static const uint32_t *find_opposites(hw_arena *out, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    const uint32_t *opposite = hw_pair_edges(out, mesh, hw_edge_rings(scratch, mesh), NULL);
    hw_scratch_end(scratch);
    return opposite;
}

// Gives each fan its own vertex, whatever else is at its position.
static hw_edit_mesh take_apart(hw_arena *arena, const hw_mesh *mesh) {
    return hw_edit_begin(arena, &(hw_oriented){*mesh, find_opposites(arena, mesh)});
}

// Marks the triangles that have solid on one side or the other, at their centres and corners.
static const bool *find_buried(hw_arena *out, const hw_solid *solid, const hw_mesh *sheets) {
    enum { PROBES = 8 };
    double depth = BURIAL_DEPTH * hw_longest_side(solid->bounds);
    hw_vec3 *points = HW_ALLOC(out, hw_vec3, PROBES * sheets->triangle_count);
    for (size_t t = 0; t < sheets->triangle_count; t++) {
        hw_vec3 p[4] = {hw_corner(sheets, t, 0), hw_corner(sheets, t, 1), hw_corner(sheets, t, 2)};
        p[3] = hw_scale(hw_add(p[0], hw_add(p[1], p[2])), 1.0 / 3);
        hw_vec3 normal = hw_normalize(hw_face_normal(sheets, t));
        for (int i = 0; i < PROBES; i++) {
            hw_vec3 inset = hw_add_scaled(p[i / 2], hw_normalize(hw_sub(p[3], p[i / 2])), depth);
            points[PROBES * t + i] = hw_add_scaled(inset, normal, i % 2 ? depth : -depth);
        }
    }
    const uint8_t *inside =
        hw_solid_inside_points(out, solid, points, PROBES * sheets->triangle_count);
    bool *buried = HW_ALLOC(out, bool, sheets->triangle_count);
    for (size_t t = 0; t < sheets->triangle_count; t++, inside += PROBES) {
        buried[t] = true;
        for (int i = 0; i < PROBES; i += 2) {
            buried[t] &= inside[i] | inside[i + 1];
        }
    }
    return buried;
}

// The sheets that add to the solid: not inner walls, decals, or specks that hang from it.
static hw_mesh exposed_sheets(hw_arena *out, const hw_solid *solid) {
    hw_mesh sheets = hw_solid_sheets(solid), boundary = hw_solid_boundary(solid);
    if (sheets.triangle_count == 0 || boundary.triangle_count == 0) {
        return hw_mesh_compact(out, &sheets);
    }
    bool *on_solid = HW_ALLOC_ZERO(out, bool, boundary.vertex_count);
    for (uint32_t h = 0; h < 3 * boundary.triangle_count; h++) {
        on_solid[hw_tail(&boundary, h)] = true;
    }
    const bool *buried = find_buried(out, solid, &sheets);
    const uint32_t *opposite = find_opposites(out, &sheets);
    hw_parts parts = hw_find_parts(out, opposite, sheets.triangle_count);
    bool *exposed = HW_ALLOC_ZERO(out, bool, parts.count);
    double speck = HW_CRACK_WIDTH * hw_longest_side(solid->bounds);
    for (size_t t = 0; t < sheets.triangle_count; t++) {
        const uint32_t *v = sheets.triangles[t].v;
        hw_mesh alone = {sheets.vertices, sheets.vertex_count, &sheets.triangles[t], 1};
        bool is_speck = (on_solid[v[0]] || on_solid[v[1]] || on_solid[v[2]]) &&
                        hw_longest_side(hw_mesh_bounds(&alone)) < speck;
        exposed[parts.of_triangle[t]] |= !buried[t] && !is_speck;
    }
    hw_triangle *kept = HW_ALLOC(out, hw_triangle, sheets.triangle_count);
    size_t count = 0;
    for (size_t t = 0; t < sheets.triangle_count; t++) {
        kept[count] = sheets.triangles[t];
        count += exposed[parts.of_triangle[t]];
    }
    return hw_mesh_compact(out, &(hw_mesh){sheets.vertices, sheets.vertex_count, kept, count});
}

// For each vertex, the step that takes its triangles about one unit along their normals.
static const hw_vec3 *find_mitres(hw_arena *out, const hw_mesh *mesh) {
    hw_vec3 *sums = HW_ALLOC_ZERO(out, hw_vec3, mesh->vertex_count);
    double *weights = HW_ALLOC_ZERO(out, double, mesh->vertex_count);
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        uint32_t v = hw_tail(mesh, h);
        hw_vec3 a = hw_normalize(hw_sub(mesh->vertices[hw_head(mesh, h)], mesh->vertices[v]));
        hw_vec3 b = hw_normalize(hw_sub(mesh->vertices[hw_apex(mesh, h)], mesh->vertices[v]));
        hw_vec3 normal = hw_normalize(hw_face_normal(mesh, h / 3));
        // The chord stands in for the corner's angle.
        double weight = hw_distance(a, b) * hw_length_squared(normal);
        sums[v] = hw_add_scaled(sums[v], normal, weight);
        weights[v] += weight;
    }
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        double length = hw_length(sums[v]);
        sums[v] = length > 0
                      ? hw_scale(sums[v], hw_min(weights[v] / length, LONGEST_MITRE) / length)
                      : hw_v3(0, 0, 1);
    }
    return sums;
}

// A front and a back, joined along the borders.
static hw_surface thicken(hw_arena *out, const hw_mesh *sheets, double thickness) {
    hw_edit_mesh apart = take_apart(out, sheets);
    hw_mesh middle = hw_edit_view(&apart);
    const hw_vec3 *mitres = find_mitres(out, &middle);
    uint32_t back = (uint32_t)middle.vertex_count;
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, 2 * middle.vertex_count);
    double furthest = 0;
    for (uint32_t v = 0; v < back; v++) {
        vertices[v] = hw_add_scaled(middle.vertices[v], mitres[v], thickness / 2);
        vertices[back + v] = hw_add_scaled(middle.vertices[v], mitres[v], -thickness / 2);
        furthest = hw_max(furthest, hw_length(mitres[v]) * thickness / 2);
    }
    HW_ARRAY(hw_triangle) triangles = {0};
    for (uint32_t t = 0; t < middle.triangle_count; t++) {
        const uint32_t *v = middle.triangles[t].v;
        HW_PUSH(out, &triangles, middle.triangles[t]);
        HW_PUSH(out, &triangles, (hw_triangle){{back + v[0], back + v[2], back + v[1]}});
        for (uint32_t k = 0; k < 3; k++) {
            if (apart.opposite[3 * t + k] == HW_NO_INDEX) {
                uint32_t a = v[k], b = v[(k + 1) % 3];
                HW_PUSH(out, &triangles, (hw_triangle){{b, a, back + a}});
                HW_PUSH(out, &triangles, (hw_triangle){{b, back + a, back + b}});
            }
        }
    }
    return (hw_surface){{vertices, 2 * middle.vertex_count, triangles.items, triangles.count},
                        furthest};
}

// Where a surface touches itself along one edge, its ends are still joined twice. This gives each
// such edge a vertex in the middle.
static void split_doubled_edges(hw_task *task, hw_edit_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_mesh view = hw_edit_view(mesh);
    const uint32_t *rings = hw_edge_rings(scratch, &view);
    // Splits renumber half-edges, but marks follow them.
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        mesh->creased[h] = !hw_has_two_faces(rings, h);
    }
    hw_scratch_end(scratch);
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (mesh->creased[h]) {
            mesh->creased[h] = mesh->creased[mesh->opposite[h]] = false;
            hw_vec3 tail = mesh->points[mesh->tails[h]], head = mesh->points[hw_edit_head(mesh, h)];
            hw_edit_split(mesh, h, hw_lerp(tail, head, 0.5));
        }
    }
}

// Drops each triangle whose only neighbour is its own back.
static void drop_flaps(hw_edit_mesh *mesh) {
    for (uint32_t h = 0; h < mesh->edge_count; h += 3) {
        if (mesh->opposite[h] / 3 == mesh->opposite[h + 1] / 3) {
            mesh->tails[h] = mesh->tails[h + 1] = mesh->tails[h + 2] = HW_NO_INDEX;
        }
    }
}

static bool is_manifold(hw_task *task, const hw_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(task);
    bool manifold = hw_is_closed_manifold(task, mesh, hw_edge_rings(scratch, mesh));
    hw_scratch_end(scratch);
    return manifold;
}

// For a mesh without borders. The result may borrow from it, and its vertices may share a position.
static hw_mesh make_manifold(hw_arena *out, const hw_mesh *closed) {
    hw_task *task = hw_arena_task(out);
    if (is_manifold(task, closed)) {
        return hw_mesh_trimmed(out, closed);
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_edit_mesh mesh = take_apart(scratch, closed);
    split_doubled_edges(task, &mesh);
    hw_edit_unpin(&mesh);
    drop_flaps(&mesh);
    hw_mesh remaining = hw_edit_result(scratch, &mesh), result = hw_mesh_compact(out, &remaining);
    hw_scratch_end(scratch);
    return result;
}

static hw_surface lighten(hw_arena *out, const hw_mesh *mesh, double tolerance) {
    return tolerance > 0 ? hw_simplify(hw_arena_task(out), out, mesh, LEAST_TRIANGLES, tolerance)
                         : (hw_surface){*mesh, 0};
}

// Whether a closed mesh kept every triangle, and yet encloses another volume than it seemed to.
static bool was_only_turned(const hw_solid *solid, const hw_mesh *input) {
    if (solid->was_clean || solid->cap_count > 0 || solid->crack_width > 0 ||
        solid->wall_count != input->triangle_count) {
        return false;
    }
    double volume = hw_mesh_volume(&solid->mesh);
    return fabs(hw_mesh_volume(input) - volume) > 1e-6 * fabs(volume);
}

hw_surface hw_compute_watertight(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                                 const hw_options *options) {
    if (options->repair.watertighten == 0) {
        return (hw_surface){hw_weld(out, mesh), 0};
    }
    hw_arena *scratch = hw_scratch_begin(task);
    hw_solid solid = hw_make_solid_in_any_order(scratch, mesh);
    if (solid.was_clean && is_manifold(task, &solid.mesh)) {
        bool was_welded = solid.mesh.triangles == mesh->triangles;
        hw_scratch_end(scratch);
        return (hw_surface){was_welded ? hw_mesh_copy(out, mesh) : hw_weld(out, mesh), 0};
    }
    if (was_only_turned(&solid, mesh)) {
        hw_warn(task, "some triangles faced the wrong way, and were turned");
    }
    double size = hw_longest_side(solid.bounds);
    double tolerance =
        solid.was_clean ? 0 : (double)(options->repair.watertighten - 1) * ERROR_PER_LEVEL * size;

    hw_mesh boundary = hw_solid_boundary(&solid);
    boundary = make_manifold(scratch, &boundary);

    hw_surface walls = lighten(scratch, &boundary, tolerance);

    // Sheets are simplified while they have one side, so that the two cannot cross.
    hw_mesh exposed = exposed_sheets(scratch, &solid);
    hw_surface sheets = lighten(scratch, &exposed, tolerance);
    hw_surface shells =
        thicken(scratch, &sheets.mesh, hw_shell_thickness(&solid, options->repair.shell_thickness));
    shells.mesh = make_manifold(scratch, &shells.mesh);

    hw_mesh both = shells.mesh.triangle_count > 0
                       ? hw_mesh_concatenate(scratch, (hw_mesh[]){walls.mesh, shells.mesh}, 2)
                       : walls.mesh;
    hw_surface result = hw_part_twins(out, &both, HW_PARTING * size);
    result.error_metres +=
        solid.crack_width + hw_max(walls.error_metres, sheets.error_metres + shells.error_metres);
    hw_scratch_end(scratch);
    return result;
}
