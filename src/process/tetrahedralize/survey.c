#include "process/tetrahedralize/survey.h"

#include "base/random.h"
#include "geometry/topology.h"

enum { PROBE_COUNT = 512, CANCEL_INTERVAL = 4096 };

// Sites to an area of one spacing squared, as hw_choose_sites packs them.
static const double PACKING = 0.95;

static hw_site site_on_wall(const hw_shape *shape, uint32_t triangle, double u, double v) {
    const hw_mesh *walls = &shape->walls.mesh;
    hw_vec3 point =
        hw_lerp(hw_corner(walls, triangle, 0),
                hw_lerp(hw_corner(walls, triangle, 1), hw_corner(walls, triangle, 2), v), u);
    return hw_face_site(shape, HW_BARE, triangle, point,
                        hw_normalize(hw_face_normal(walls, triangle)));
}

void hw_drop_covered_sheets(hw_arena *out, hw_shape *shape) {
    enum { PROBES = 4 };
    hw_solid *solid = &shape->solid;
    hw_mesh sheets = hw_solid_sheets(solid);
    if (sheets.triangle_count == 0) {
        return;
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    size_t count = PROBES * sheets.triangle_count;
    hw_vec3 *probes = HW_ALLOC_ZERO(scratch, hw_vec3, count);
    for (size_t t = 0; t < sheets.triangle_count; t++) {
        for (int k = 0; k < 3; k++) {
            probes[PROBES * t + k] = hw_corner(&sheets, t, k);
            probes[PROBES * t + 3] =
                hw_add_scaled(probes[PROBES * t + 3], hw_corner(&sheets, t, k), 1.0 / 3);
        }
    }
    const uint8_t *inside = hw_solid_inside_points(scratch, solid, probes, count);
    hw_parts parts = hw_find_parts(
        scratch, hw_pair_edges(scratch, &sheets, hw_edge_rings(scratch, &sheets), NULL),
        sheets.triangle_count);
    bool *stands_out = HW_ALLOC_ZERO(scratch, bool, parts.count);
    uint32_t hint = HW_NO_TRIANGLE;
    for (size_t i = 0; i < count; i++) {
        bool *part = &stands_out[parts.of_triangle[i / PROBES]];
        *part =
            *part || (!inside[i] && !hw_bvh_within(&shape->walls, probes[i],
                                                   HW_TOLERANCE_SHARE * shape->tolerance, &hint));
    }
    hw_triangle *kept =
        HW_COPY(out, hw_triangle, solid->mesh.triangles, solid->mesh.triangle_count);
    size_t first = solid->cap_count + solid->wall_count;
    solid->sheet_count = 0;
    for (size_t t = 0; t < sheets.triangle_count; t++) {
        if (stands_out[parts.of_triangle[t]]) {
            kept[first + solid->sheet_count++] = sheets.triangles[t];
        }
    }
    solid->mesh.triangles = kept;
    solid->mesh.triangle_count = first + solid->sheet_count;
    hw_scratch_end(scratch);
}

hw_survey hw_survey_shape(hw_arena *out, const hw_shape *shape) {
    const hw_mesh *walls = &shape->walls.mesh;
    hw_mesh sheets = hw_solid_sheets(&shape->solid);
    double share = hw_mesh_area(walls) / PROBE_COUNT;
    hw_sites probes = {0};
    hw_random random = {0};
    double area = share / 2;
    for (uint32_t t = 0; t < walls->triangle_count && share > 0; t++) {
        area += hw_length(hw_face_normal(walls, t)) / 2;
        while (area >= share) {
            area -= share;
            double u = sqrt(hw_random_real(&random));
            HW_PUSH(out, &probes, site_on_wall(shape, t, u, hw_random_real(&random)));
        }
    }
    hw_keep_exposed(hw_arena_task(out), shape, &probes);
    double *thicknesses = HW_ALLOC(out, double, probes.count);
    for (size_t i = 0; i < probes.count; i++) {
        thicknesses[i] =
            hw_wall_thickness(shape, probes.items[i].position, probes.items[i].normals[0]);
    }
    return (hw_survey){thicknesses, probes.count, share, hw_mesh_area(&sheets)};
}

double hw_estimate_sites(const hw_survey *survey, const hw_shape *shape) {
    double spacing = hw_spacing_for(shape, 2 * shape->coats[HW_SHEET_COAT].radius);
    double total = 2 * survey->sheet_area / (spacing * spacing);
    for (size_t i = 0; i < survey->count; i++) {
        double thickness = survey->thicknesses[i];
        thickness += thickness < shape->min_thickness ? 2 * shape->coats[HW_WALL_COAT].radius : 0;
        spacing = hw_spacing_for(shape, thickness);
        total += survey->area_per_probe / (spacing * spacing);
    }
    return PACKING * total;
}

double hw_thin_share(const hw_survey *survey, const hw_shape *shape) {
    size_t thin = 0;
    for (size_t i = 0; i < survey->count; i++) {
        thin += survey->thicknesses[i] < shape->min_thickness;
    }
    return (double)thin / (double)hw_max_size(survey->count, 1);
}

void hw_mark_thin_walls(hw_task *task, const hw_shape *shape, bool *marks) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_sites thin = {0};
    for (uint32_t t = 0; t < shape->walls.mesh.triangle_count; t++) {
        if (t % CANCEL_INTERVAL == 0) {
            hw_check_cancel(task);
        }
        hw_site centroid = site_on_wall(shape, t, 2.0 / 3, 0.5);
        if (hw_wall_thickness(shape, centroid.position, centroid.normals[0]) <
            shape->min_thickness) {
            HW_PUSH(scratch, &thin, centroid);
        }
    }
    hw_keep_exposed(task, shape, &thin);
    for (size_t i = 0; i < thin.count; i++) {
        marks[thin.items[i].triangle] = true;
    }
    hw_scratch_end(scratch);
}

void hw_coat_walls(hw_arena *out, hw_shape *shape, const bool *marks) {
    hw_mesh mesh = shape->walls.mesh;
    HW_ARRAY(hw_triangle) marked = {0};
    for (size_t t = 0; t < mesh.triangle_count; t++) {
        if (marks[t]) {
            HW_PUSH(out, &marked, mesh.triangles[t]);
        }
    }
    mesh.triangles = marked.items;
    mesh.triangle_count = marked.count;
    shape->coats[HW_WALL_COAT].bvh = hw_bvh_build(out, &mesh);
}
