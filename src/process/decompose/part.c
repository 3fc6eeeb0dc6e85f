#include "process/decompose/part.h"

#include <string.h>

#include "geometry/large_hull.h"
#include "process/decompose/enclose.h"
#include "process/decompose/reach.h"

// One side of a cut, as it is built.
typedef struct side_builder {
    hw_vec3 *points;
    size_t point_count;
    hw_triangle *triangles;
    size_t triangle_count;
    hw_cell *cells;
    size_t cell_count;
} side_builder;

hw_part hw_whole_part(hw_arena *out, const hw_problem *problem, const hw_mesh *surface) {
    hw_cell cell = hw_box_cell(out, hw_box_expand(problem->space.solid.bounds, 1));
    return (hw_part){*surface, surface->vertex_count, HW_COPY(out, hw_cell, &cell, 1), 1};
}

static void cut_cell(hw_arena *out, const hw_space *space, const hw_cell *cell, hw_plane plane,
                     side_builder sides[2]) {
    hw_cell halves[2];
    size_t shared = hw_cut_cell(out, cell, plane, halves);
    for (size_t i = 1; i <= shared; i++) {
        hw_cell_corner *corner = &halves[0].corners[halves[0].corner_count - i];
        corner->inside = hw_is_inside(space, corner->position);
        halves[1].corners[halves[1].corner_count - i].inside = corner->inside;
    }
    for (int side = 0; side < 2; side++) {
        if (halves[side].corner_count > 0) {
            sides[side].cells[sides[side].cell_count++] = halves[side];
        }
    }
}

static size_t count_inside_corners(const side_builder *side) {
    size_t count = 0;
    for (size_t i = 0; i < side->cell_count; i++) {
        for (size_t k = 0; k < side->cells[i].corner_count; k++) {
            count += side->cells[i].corners[k].inside;
        }
    }
    return count;
}

static hw_part finish_part(side_builder *side) {
    hw_mesh surface = {side->points, side->point_count, side->triangles, side->triangle_count};
    for (size_t i = 0; i < side->cell_count; i++) {
        for (size_t k = 0; k < side->cells[i].corner_count; k++) {
            if (side->cells[i].corners[k].inside) {
                side->points[side->point_count++] = side->cells[i].corners[k].position;
            }
        }
    }
    return (hw_part){surface, side->point_count, side->cells, side->cell_count};
}

// `homes` has each vertex's index within its side, times two, plus the side.
static void cut_triangle(const hw_mesh *surface, const uint32_t *homes, hw_triangle triangle,
                         hw_plane plane, side_builder sides[2]) {
    const uint32_t *v = triangle.v;
    int lone = (homes[v[0]] ^ homes[v[1]]) & 1 ? ((homes[v[0]] ^ homes[v[2]]) & 1 ? 0 : 1) : 2;
    uint32_t tip = v[lone], bases[2] = {v[(lone + 1) % 3], v[(lone + 2) % 3]};
    side_builder *near = &sides[homes[tip] & 1], *far = &sides[~homes[tip] & 1];
    uint32_t near_first = (uint32_t)near->point_count, far_first = (uint32_t)far->point_count;
    double height = hw_plane_height(plane, surface->vertices[tip]);
    for (int i = 0; i < 2; i++) {
        hw_vec3 base = surface->vertices[bases[i]];
        near->points[near->point_count++] = far->points[far->point_count++] =
            hw_lerp(surface->vertices[tip], base, height / (height - hw_plane_height(plane, base)));
    }
    uint32_t left = homes[bases[0]] / 2, right = homes[bases[1]] / 2;
    near->triangles[near->triangle_count++] =
        (hw_triangle){{homes[tip] / 2, near_first, near_first + 1}};
    far->triangles[far->triangle_count++] = (hw_triangle){{far_first, left, right}};
    far->triangles[far->triangle_count++] = (hw_triangle){{far_first, right, far_first + 1}};
}

void hw_cut_part(hw_arena *out, const hw_problem *problem, const hw_part *part, hw_plane plane,
                 hw_part sides[2]) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    const hw_mesh *surface = &part->surface;
    uint32_t *homes = HW_ALLOC(scratch, uint32_t, surface->vertex_count);
    size_t vertices_above = 0;
    for (size_t v = 0; v < surface->vertex_count; v++) {
        bool above = hw_plane_height(plane, surface->vertices[v]) > 0;
        homes[v] = (uint32_t)(2 * (above ? vertices_above : v - vertices_above) + above);
        vertices_above += above;
    }
    uint8_t *corners_above = HW_ALLOC(scratch, uint8_t, surface->triangle_count);
    size_t wholly_below = 0, wholly_above = 0;
    for (size_t t = 0; t < surface->triangle_count; t++) {
        const uint32_t *v = surface->triangles[t].v;
        corners_above[t] = (homes[v[0]] & 1) + (homes[v[1]] & 1) + (homes[v[2]] & 1);
        wholly_below += corners_above[t] == 0;
        wholly_above += corners_above[t] == 3;
    }

    side_builder built[2] = {{.cells = HW_ALLOC(out, hw_cell, part->cell_count)},
                             {.cells = HW_ALLOC(out, hw_cell, part->cell_count)}};
    for (size_t i = 0; i < part->cell_count; i++) {
        cut_cell(out, &problem->space, &part->cells[i], plane, built);
    }
    size_t crossing = surface->triangle_count - wholly_below - wholly_above;
    for (int side = 0; side < 2; side++) {
        side_builder *b = &built[side];
        b->point_count = side ? vertices_above : surface->vertex_count - vertices_above;
        b->points = HW_ALLOC(out, hw_vec3, b->point_count + 2 * crossing + count_inside_corners(b));
        b->triangles =
            HW_ALLOC(out, hw_triangle, (side ? wholly_above : wholly_below) + 2 * crossing);
    }
    for (size_t v = 0; v < surface->vertex_count; v++) {
        built[homes[v] & 1].points[homes[v] / 2] = surface->vertices[v];
    }
    for (size_t t = 0; t < surface->triangle_count; t++) {
        const uint32_t *v = surface->triangles[t].v;
        if (corners_above[t] % 3 == 0) {
            side_builder *b = &built[corners_above[t] & 1];
            b->triangles[b->triangle_count++] =
                (hw_triangle){{homes[v[0]] / 2, homes[v[1]] / 2, homes[v[2]] / 2}};
        } else {
            cut_triangle(surface, homes, surface->triangles[t], plane, built);
        }
    }
    sides[0] = finish_part(&built[0]);
    sides[1] = finish_part(&built[1]);
    hw_scratch_end(scratch);
}

hw_part hw_join_parts(hw_arena *out, const hw_part *parts, size_t count) {
    size_t points = 0, triangles = 0, cells = 0;
    for (size_t i = 0; i < count; i++) {
        points += parts[i].point_count;
        triangles += parts[i].surface.triangle_count;
        cells += parts[i].cell_count;
    }
    side_builder joined = {.points = HW_ALLOC(out, hw_vec3, points),
                           .triangles = HW_ALLOC(out, hw_triangle, triangles),
                           .cells = HW_ALLOC(out, hw_cell, cells)};
    for (const hw_part *part = parts; part < parts + count; part++) {
        uint32_t first = (uint32_t)joined.point_count;
        memcpy(joined.points + first, part->surface.vertices,
               part->surface.vertex_count * sizeof(hw_vec3));
        joined.point_count += part->surface.vertex_count;
        for (size_t t = 0; t < part->surface.triangle_count; t++) {
            const uint32_t *v = part->surface.triangles[t].v;
            joined.triangles[joined.triangle_count++] =
                (hw_triangle){{first + v[0], first + v[1], first + v[2]}};
        }
        for (size_t i = 0; i < part->cell_count; i++) {
            hw_cell cell = part->cells[i];
            cell.corners = HW_COPY(out, hw_cell_corner, cell.corners, cell.corner_count);
            joined.cells[joined.cell_count++] = cell;
        }
    }
    return finish_part(&joined);
}

hw_part hw_copy_part(hw_arena *out, const hw_part *part) {
    hw_part copy = hw_join_parts(out, part, 1);
    copy.cover = (hw_fitted_hull){hw_mesh_copy(out, &part->cover.mesh), part->cover.stick_out};
    copy.volume = part->volume;
    copy.fits = part->fits;
    return copy;
}

hw_fitted_hull hw_cover_points(hw_arena *out, const hw_problem *problem, const hw_vec3 *points,
                               size_t count) {
    if (!problem->boxes && problem->encloses) {
        return (hw_fitted_hull){
            hw_enclose_points(out, points, count, problem->hull_limits, problem->margin), 0};
    }
    if (!problem->boxes) {
        return hw_fit_large_hull(out, points, count, problem->hull_limits);
    }
    hw_box box = hw_box_expand(hw_point_bounds(points, count), problem->margin);
    double least = problem->hull_limits.min_thickness;
    hw_vec3 half = hw_scale(hw_vec3_max(hw_box_size(box), hw_v3(least, least, least)), 0.5);
    box = (hw_box){hw_sub(hw_box_centre(box), half), hw_add(hw_box_centre(box), half)};
    hw_cell cell = hw_box_cell(out, box);
    return (hw_fitted_hull){hw_cell_hull(out, &cell), 0};
}

void hw_cover_part(hw_arena *out, const hw_problem *problem, hw_part *part) {
    part->cover = hw_cover_points(out, problem, part->surface.vertices, part->point_count);
    part->volume = hw_mesh_volume(&part->cover.mesh);
}

void hw_check_part(const hw_problem *problem, hw_part *part) {
    // Removing slivers at the end moves a hull by less than its tolerance.
    double stick_out =
        part->cover.stick_out + problem->surface.error_metres + problem->hull_limits.tolerance;
    // A hull this small is near the part's own points, so cutting always comes to an end.
    hw_box box = hw_point_bounds(part->surface.vertices, part->point_count);
    bool tiny = part->point_count > 0 && hw_distance(box.low, box.high) < problem->threshold / 16;
    part->fits = tiny || (stick_out <= problem->threshold &&
                          hw_hull_fits(&problem->space, &part->cover.mesh, problem->threshold));
}
