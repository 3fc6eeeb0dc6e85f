// The surface is sampled, the samples' Delaunay cells are refined until those inside follow it, the
// inside is filled, and the slivers are mended. The result is measured, and made again with other
// settings if it is past the tolerance or the number of elements.
#include "process/tetrahedralize/tetrahedralize.h"

#include <string.h>

#include "process/tetrahedralize/conform.h"
#include "process/tetrahedralize/improve.h"
#include "process/tetrahedralize/measure.h"
#include "process/tetrahedralize/survey.h"

enum { MAX_TIGHTENINGS = 4, MAX_COARSENINGS = 80, MAX_WITNESS_STRIDE = 3, BYTES_PER_TET = 400 };

static const double DEFAULT_SIZE_RATIO = 0.05;
// The mean length of the edges between sites of some spacing.
static const double EDGE_PER_SPACING = 1.25;
// Shares of the tolerance: the default thickness of a sheet, the thinnest wall that is filled as it
// is, and the shortest crease that is kept.
static const double SHEET_THICKNESS = 0.8;
static const double THINNEST_WALL = 0.1;
static const double SHORTEST_CREASE = 4;
// Walls are coated from the start if more than this share of them is too thin. Less is usually the
// tip of a wedge, which is better blunted.
static const double COAT_ABOVE_SHARE = 0.01;
// Past this share the volume is lost anyway, and walls are made as thick as sheets, to save
// elements.
static const double MOSTLY_THIN_SHARE = 0.2;
// Witnesses lie this many to a spacing, and at most so many tolerances apart unless that makes too
// many.
static const double WITNESSES_PER_SPACING = 2.4;
static const double WIDEST_WITNESS_STEP = 1.5;
static const double MAX_WITNESSES = 2e6;
// How fast edges grow with depth.
static const double GROWTH = 0.3;
// Measured counts of elements: for a site on the surface, for the graded depths beneath it, for a
// cube of one edge length inside, and for a vertex at the least.
static const double TETS_PER_SITE = 2.6;
static const double DEEP_TETS_PER_SITE = 3.5;
static const double TETS_PER_CUBE = 6;
static const double LEAST_TETS_PER_VERTEX = 2.5;
// The edge length, over the cube root of `maxvolume`, at which few elements are too large.
static const double SIZE_PER_VOLUME = 1.3;
// How far the corner of a coat sticks out, and the share of the tolerance that is set aside for it.
static const double CORNER_PER_RADIUS = 1.8;
static const double COAT_SHARE = 0.75;
// The factors by which a failed attempt changes the settings.
static const double COARSENING = 1.25;
static const double TIGHTENING = 0.75;

// Lengths are in the shape's units.
typedef struct job {
    hw_task *task;
    hw_arena *arena;
    const hw_options *options;
    hw_vec3 centre;
    double metres; // In one unit.
    hw_shape shape;
    hw_survey survey;
    double volume;
    const char *size_option; // The option that fixes the size of elements, or NULL.
    hw_element_bounds bounds;
    double thinnest;      // The least thickness that the number of elements allows.
    double allowed_error; // The tolerance, or what the number of elements has raised it to.
    bool *coated;         // For each triangle of the walls.
    int coarsenings;
} job;

typedef struct attempt {
    hw_tet_mesh mesh;
    hw_mesh boundary;
    size_t tet_count;
    double error;
} attempt;

static void choose_size(job *j) {
    const hw_tet_options *tet = &j->options->tet;
    j->shape.size = 2 * DEFAULT_SIZE_RATIO;
    if (!isnan(tet->tet_size)) {
        j->shape.size = tet->tet_size / j->metres;
        j->size_option = "tet_size";
    } else if (!isnan(tet->tet_size_ratio)) {
        j->shape.size = 2 * tet->tet_size_ratio;
        j->size_option = "tet_size_ratio";
    }
    j->shape.size = hw_min(j->shape.size, 2) / EDGE_PER_SPACING;
    j->bounds = (hw_element_bounds){tet->mindihedral, INFINITY};
    if (!isnan(tet->maxvolume)) {
        j->bounds.max_volume = tet->maxvolume / (j->metres * j->metres * j->metres);
        if (SIZE_PER_VOLUME * cbrt(j->bounds.max_volume) < j->shape.size) {
            j->shape.size = SIZE_PER_VOLUME * cbrt(j->bounds.max_volume);
            j->size_option = "maxvolume";
        }
    }
}

static void begin_job(job *j, const hw_mesh *mesh) {
    hw_box bounds = hw_mesh_bounds(mesh);
    j->centre = hw_box_centre(bounds);
    j->metres = hw_longest_side(bounds) / 2;
    hw_vec3 *points = HW_ALLOC(j->arena, hw_vec3, mesh->vertex_count);
    for (size_t v = 0; v < mesh->vertex_count; v++) {
        points[v] = hw_scale(hw_sub(mesh->vertices[v], j->centre), 1 / j->metres);
    }
    hw_shape *shape = &j->shape;
    shape->solid = hw_make_solid(
        j->arena, &(hw_mesh){points, mesh->vertex_count, mesh->triangles, mesh->triangle_count});
    choose_size(j);
    j->allowed_error = shape->tolerance = j->options->tet.tet_tolerance;
    shape->spacing_per_thickness = hw_spacing_per_thickness(j->options->tet.mindihedral);
    j->thinnest = shape->min_thickness = THINNEST_WALL * shape->tolerance;
    hw_mesh walls = hw_solid_boundary(&shape->solid);
    shape->walls = hw_bvh_build(j->arena, &walls);
    hw_drop_covered_sheets(j->arena, shape);
    hw_mesh sheets = hw_solid_sheets(&shape->solid);
    shape->coats[HW_SHEET_COAT].bvh = hw_bvh_build(j->arena, &sheets);
    j->coated = HW_ALLOC_ZERO(j->arena, bool, walls.triangle_count);
    hw_coat_walls(j->arena, shape, j->coated);
    shape->creases = hw_find_creases(j->arena, &shape->solid, SHORTEST_CREASE * shape->tolerance);
    j->survey = hw_survey_shape(j->arena, shape);
    j->volume = hw_solid_moments(j->task, &shape->solid, 0).volume;
}

static void set_coat_radii(job *j) {
    double asked = j->options->repair.shell_thickness / j->metres;
    hw_shape *shape = &j->shape;
    double thickness = isnan(asked) ? SHEET_THICKNESS * shape->tolerance : asked;
    shape->min_thickness = j->thinnest;
    if (hw_thin_share(&j->survey, shape) > MOSTLY_THIN_SHARE) {
        shape->min_thickness = hw_max(shape->min_thickness, thickness);
    }
    shape->coats[HW_SHEET_COAT].radius = hw_max(thickness, shape->min_thickness) / 2;
    shape->coats[HW_WALL_COAT].radius = shape->min_thickness / 2;
}

// The edge length that elements may grow to.
static double largest_size(const job *j) {
    double most = SIZE_PER_VOLUME * cbrt(j->bounds.max_volume);
    return j->options->tet.tet_grading ? most : hw_min(most, EDGE_PER_SPACING * j->shape.size);
}

static double estimate_tets(job *j) {
    set_coat_radii(j);
    double sites = hw_estimate_sites(&j->survey, &j->shape);
    double graded = hw_min(DEEP_TETS_PER_SITE * sites,
                           TETS_PER_CUBE * j->volume / pow(EDGE_PER_SPACING * j->shape.size, 3));
    return TETS_PER_SITE * sites +
           hw_max(graded, TETS_PER_CUBE * j->volume / pow(largest_size(j), 3));
}

// The same, if no wall were thin.
static double estimate_least_tets(const job *j) {
    job thick = *j;
    thick.thinnest = thick.shape.size;
    return estimate_tets(&thick);
}

static _Noreturn void refuse(const job *j, double estimate) {
    hw_fail(j->task, HW_ERROR_LIMIT,
            "about %.3g tetrahedra would need %.2f GB, and max_tets is %lld; raise %s or max_tets",
            estimate, estimate * BYTES_PER_TET / 1e9, (long long)j->options->tet.max_tets,
            j->size_option ? j->size_option : "tet_tolerance");
}

// Thickens the thinnest walls if they are most of the cost, and else makes all elements larger.
static void coarsen(job *j) {
    j->coarsenings++;
    double least = estimate_least_tets(j);
    if (estimate_tets(j) > 2 * least && j->thinnest < j->shape.size &&
        least < (double)j->options->tet.max_tets / 2) {
        j->thinnest *= COARSENING;
        return;
    }
    j->shape.size = hw_min(j->shape.size * (j->size_option ? 1 : COARSENING), 2);
    j->shape.tolerance = hw_min(j->shape.tolerance * COARSENING, 1);
    j->thinnest = hw_min(j->thinnest * COARSENING, 1);
    j->allowed_error = hw_max(j->allowed_error, j->shape.tolerance);
}

static void coat_thin_walls(job *j) {
    set_coat_radii(j);
    if (memchr(j->coated, true, j->shape.walls.mesh.triangle_count) ||
        hw_thin_share(&j->survey, &j->shape) > COAT_ABOVE_SHARE) {
        hw_shape bare = j->shape;
        bare.coats[HW_WALL_COAT].radius = 0;
        hw_mark_thin_walls(j->task, &bare, j->coated);
        hw_coat_walls(j->arena, &j->shape, j->coated);
    }
}

// A coat that was asked for, or that the number of elements calls for, is not held against it.
static double error_bound(const job *j) {
    double corner = CORNER_PER_RADIUS * hw_coat_radius(&j->shape);
    return j->allowed_error + hw_max(0, corner - COAT_SHARE * j->allowed_error);
}

static double witness_step(const job *j) {
    double area = hw_mesh_area(&j->shape.solid.mesh) + j->survey.sheet_area;
    double spacing = hw_min(sqrt(area / hw_estimate_sites(&j->survey, &j->shape)), j->shape.size);
    return hw_min(spacing / WITNESSES_PER_SPACING,
                  hw_max(WIDEST_WITNESS_STEP * j->shape.tolerance, sqrt(area / MAX_WITNESSES)));
}

// Returns false if there would be too many elements.
static bool try_filling(job *j, hw_arena *out, attempt *result) {
    hw_task *task = j->task;
    const hw_shape *shape = &j->shape;
    size_t max_tets = (size_t)j->options->tet.max_tets;
    size_t max_vertices = (size_t)((double)max_tets / LEAST_TETS_PER_VERTEX) + HW_OUTER_VERTICES;
    hw_progress(task, "tetrahedralize", 0.05);
    double step = witness_step(j);
    double spare = WIDEST_WITNESS_STEP * shape->tolerance / step;
    hw_sites witnesses = hw_scatter_sites(out, shape, step);
    hw_sites seeds = hw_choose_sites(out, shape, &witnesses);
    hw_skip_face_sites(&witnesses, (size_t)hw_clamp(spare * spare, 1, MAX_WITNESS_STRIDE));
    hw_add_vertex_sites(out, shape, &witnesses);

    hw_arena *cells = hw_child_arena(out);
    hw_delaunay d = hw_delaunay_begin(cells, 1 + 2 * hw_coat_radius(shape));

    if (!hw_conform(task, &d, shape, &seeds, &witnesses, max_vertices) ||
        !hw_fill(task, &d, GROWTH, largest_size(j), max_vertices)) {
        return false;
    }
    *result = (attempt){hw_take_inside_cells(out, &d)};
    hw_scratch_end(cells);

    j->bounds.tolerance = hw_max(shape->tolerance - hw_coat_radius(shape), shape->tolerance / 2);
    hw_improve(task, &result->mesh, j->bounds);
    for (size_t e = 0; e < result->mesh.elements.count; e++) {
        result->tet_count += !result->mesh.elements.items[e].removed;
    }
    if (result->tet_count > max_tets) {
        return false;
    }
    result->boundary = hw_tet_mesh_boundary(out, &result->mesh);
    if (hw_coat_radius(shape) == 0) {
        hw_restore_volume(task, &result->mesh, &result->boundary, &shape->walls, j->volume,
                          j->bounds);
    }
    result->error = hw_measure_tet_error(task, shape, &result->boundary,
                                         j->options->tet.tet_tolerance, error_bound(j), j->coated);
    return true;
}

static bool is_good_enough(const job *j, const attempt *result, int tightenings) {
    // Tightening would only undo what the number of elements has forced.
    int most = j->allowed_error > j->options->tet.tet_tolerance ? 1 : MAX_TIGHTENINGS;
    return result->tet_count > 0 && (result->error <= error_bound(j) || tightenings >= most);
}

static attempt fill(job *j) {
    double max_tets = (double)j->options->tet.max_tets;
    if (j->size_option && estimate_least_tets(j) > max_tets) {
        refuse(j, estimate_least_tets(j));
    }
    int tightenings = 0;
    int overflows = 0;
    while (j->coarsenings < MAX_COARSENINGS) {
        if (estimate_tets(j) > max_tets) {
            coarsen(j);
            continue;
        }
        hw_arena *arena = hw_child_arena(j->arena);
        attempt result = {0};
        coat_thin_walls(j);
        if (!try_filling(j, arena, &result)) {
            if (j->size_option && estimate_least_tets(j) > max_tets / 2) {
                refuse(j, COARSENING * max_tets);
            }
            // Attempts are slow near the budget, so the steps between them grow.
            overflows++;
            for (int step = 0; step < (overflows + 1) / 2; step++) {
                coarsen(j);
            }
        } else if (is_good_enough(j, &result, tightenings)) {
            return result;
        } else if (tightenings++ > MAX_TIGHTENINGS) {
            hw_fail(j->task, HW_ERROR_INPUT,
                    "the mesh is too slender to fill; raise tet_tolerance");
        } else {
            j->shape.tolerance *= TIGHTENING;
            j->thinnest /= TIGHTENING;
        }
        hw_scratch_end(arena);
    }
    refuse(j, hw_max(estimate_tets(j), max_tets));
}

// Vertices are numbered as the elements first use them.
static void number_vertices(const job *j, hw_arena *out, const attempt *a, hw_tets *result) {
    const hw_tet_mesh *mesh = &a->mesh;
    uint32_t *numbers = hw_alloc_indices(j->arena, mesh->points.count);
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, mesh->points.count);
    hw_tet *tets = HW_ALLOC(out, hw_tet, a->tet_count);
    for (size_t e = 0; e < mesh->elements.count; e++) {
        const hw_element *element = &mesh->elements.items[e];
        for (int k = 0; k < 4 && !element->removed; k++) {
            uint32_t v = element->tet.v[k];
            if (numbers[v] == HW_NO_INDEX) {
                numbers[v] = (uint32_t)result->vertex_count++;
                vertices[numbers[v]] = hw_add_scaled(j->centre, mesh->points.items[v], j->metres);
            }
            tets[result->tet_count].v[k] = numbers[v];
        }
        result->tet_count += !element->removed;
    }
    hw_triangle *boundary = HW_ALLOC(out, hw_triangle, a->boundary.triangle_count);
    for (uint32_t h = 0; h < 3 * a->boundary.triangle_count; h++) {
        boundary[h / 3].v[h % 3] = numbers[hw_tail(&a->boundary, h)];
    }
    result->vertices = vertices;
    result->tets = tets;
    result->boundary = boundary;
    result->boundary_count = a->boundary.triangle_count;
}

static double least_dihedral(const hw_tet_mesh *mesh) {
    const hw_vec3 *p = mesh->points.items;
    double cosine = -1;
    for (size_t e = 0; e < mesh->elements.count; e++) {
        const hw_element *element = &mesh->elements.items[e];
        // The quality bounds the squared sine from below.
        if (element->removed || (cosine > 0 && element->quality > 1.001 - cosine * cosine)) {
            continue;
        }
        hw_vec3 normals[4];
        for (uint32_t k = 0; k < 4; k++) {
            const hw_triangle face = hw_tet_face(element->tet, k);
            normals[k] = hw_normalize(hw_triangle_normal(p[face.v[0]], p[face.v[1]], p[face.v[2]]));
            for (uint32_t other = 0; other < k; other++) {
                cosine = hw_max(cosine, -hw_dot(normals[k], normals[other]));
            }
        }
    }
    return hw_degrees(acos(hw_min(cosine, 1)));
}

static void report(const job *j, const hw_tets *result) {
    const hw_tet_options *tet = &j->options->tet;
    const hw_coat *sheets = &j->shape.coats[HW_SHEET_COAT];
    const hw_coat *walls = &j->shape.coats[HW_WALL_COAT];
    if (sheets->bvh.mesh.triangle_count > 0) {
        hw_warn(j->task,
                "a sheet with no thickness was thickened to %.3g m; set shell_thickness to choose",
                2 * sheets->radius * j->metres);
    }
    if (walls->bvh.mesh.triangle_count > 0) {
        hw_warn(j->task,
                "walls that are too thin to fill were thickened by %.3g m; raise max_tets or lower "
                "tet_tolerance to keep thinner ones",
                2 * walls->radius * j->metres);
    }
    if (result->error > tet->tet_tolerance) {
        hw_warn(j->task, "the tetrahedra stray %.3g from the mesh, past tet_tolerance %.3g%s",
                result->error, tet->tet_tolerance,
                j->allowed_error > tet->tet_tolerance ? "; raise max_tets" : "");
    }
    if (result->min_dihedral < tet->mindihedral) {
        hw_warn(j->task, "the least dihedral angle is %.1f degrees, short of mindihedral %g",
                result->min_dihedral, tet->mindihedral);
    }
}

hw_tets hw_compute_tets(hw_task *task, hw_arena *out, const hw_mesh *mesh,
                        const hw_options *options) {
    job j = {task, hw_scratch_begin(task), options};
    begin_job(&j, mesh);
    attempt filled = fill(&j);
    hw_tets result = {.embedding_count = mesh->vertex_count,
                      .volume = hw_mesh_volume(&filled.boundary) * j.metres * j.metres * j.metres,
                      .min_dihedral = least_dihedral(&filled.mesh),
                      .error = filled.error,
                      .error_metres = filled.error * j.metres,
                      .thickened_to = 2 * hw_coat_radius(&j.shape) * j.metres};
    number_vertices(&j, out, &filled, &result);
    report(&j, &result);
    hw_scratch_end(j.arena);
    result.embedding = hw_embed_points(task, out, &result, mesh->vertices, mesh->vertex_count);
    return result;
}
