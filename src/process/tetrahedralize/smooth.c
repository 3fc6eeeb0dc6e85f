// The edits that move a vertex. A boundary vertex slides in the plane of its faces or along their
// crease, so the input is not needed here.
#include "process/tetrahedralize/edits.h"

#include "base/parallel.h"

enum { MAX_CLIMBS = 6, MAX_HALVINGS = 4, CENTRING_BLOCK = 1 << 10 };

// Faces within about 20 degrees of their mean are one smooth patch.
static const double SMOOTH_COSINE = 0.94;
// A move that keeps the shape leaves each face's plane by at most this share of its length.
static const double LEAVING_SHARE = 0.35;
// The first step of a climb, as a share of the size of the worst element's far face.
static const double FIRST_STEP = 0.25;

// Takes a wanted move to the nearest one that keeps the shape.
typedef struct freedom {
    int dimensions;
    hw_vec3 axis; // The normal of the plane, or the direction of the line.
} freedom;

static hw_vec3 face_normal(const hw_tet_mesh *mesh, hw_triangle face) {
    const hw_vec3 *p = mesh->points.items;
    return hw_triangle_normal(p[face.v[0]], p[face.v[1]], p[face.v[2]]);
}

// The unit normal of the boundary face that is least like `normal`.
static hw_vec3 least_alike(const hw_editor *editor, hw_vec3 normal) {
    hw_vec3 found = normal;
    for (size_t i = 0; i < editor->star.boundary.count; i++) {
        hw_vec3 other = hw_normalize(face_normal(editor->mesh, editor->star.boundary.items[i]));
        found = hw_dot(other, normal) < hw_dot(found, normal) ? other : found;
    }
    return found;
}

static freedom find_freedom(const hw_editor *editor) {
    const hw_star *star = &editor->star;
    if (star->boundary.count == 0) {
        return (freedom){3};
    }
    hw_vec3 mean = {0, 0, 0};
    for (size_t i = 0; i < star->boundary.count; i++) {
        mean = hw_add(mean, face_normal(editor->mesh, star->boundary.items[i]));
    }
    mean = hw_normalize(mean);
    hw_vec3 outlier = least_alike(editor, mean);
    if (hw_dot(outlier, mean) > SMOOTH_COSINE) {
        return (freedom){2, mean};
    }
    return (freedom){1, hw_normalize(hw_cross(outlier, least_alike(editor, outlier)))};
}

static hw_vec3 constrain(freedom f, hw_vec3 move) {
    hw_vec3 along = hw_scale(f.axis, hw_dot(f.axis, move));
    return f.dimensions == 1 ? along : hw_sub(move, along);
}

double hw_boundary_shift(const hw_editor *editor, hw_vec3 point) {
    const hw_star *star = &editor->star;
    const hw_vec3 *p = editor->mesh->points.items;
    hw_vec3 move = hw_sub(point, p[star->vertex]);
    double most = 0;
    for (size_t i = 0; i < star->boundary.count; i++) {
        const uint32_t *v = star->boundary.items[i].v;
        hw_vec3 normal = hw_triangle_normal(p[v[0]], p[v[1]], p[v[2]]);
        if (hw_dot(normal, hw_triangle_normal(point, p[v[1]], p[v[2]])) < 0) {
            return INFINITY;
        }
        double height = hw_dot(normal, move);
        most = hw_max(most, height * height / hw_length_squared(normal));
    }
    bool leaves = most > LEAVING_SHARE * LEAVING_SHARE * hw_length_squared(move);
    return editor->keeps_shape && leaves ? INFINITY : sqrt(most);
}

static bool may_move(const hw_editor *editor, hw_vec3 point) {
    return editor->mesh->nodes.items[editor->star.vertex].drift +
               hw_boundary_shift(editor, point) <=
           editor->max_drift;
}

static void move(hw_editor *editor, hw_vec3 point) {
    editor->mesh->nodes.items[editor->star.vertex].drift += (float)hw_boundary_shift(editor, point);
    hw_move_star(editor->mesh, &editor->star, point);
}

// Away from the far faces of the worst elements, which is what makes a flat element fatter.
static hw_vec3 uphill(const hw_editor *editor, freedom f, hw_vec3 point, double worst) {
    const hw_vec3 *p = editor->mesh->points.items;
    hw_vec3 sum = {0, 0, 0};
    double size = 0;
    double weights = 0;
    for (size_t i = 0; i < editor->star.faces.count; i++) {
        const uint32_t *v = editor->star.faces.items[i].v;
        double excess = hw_corners_quality(point, p[v[0]], p[v[1]], p[v[2]]) - worst;
        double weight = 1 - excess / (0.5 * fabs(worst) + 0.002);
        if (weight > 0) {
            hw_vec3 normal = hw_triangle_normal(p[v[0]], p[v[1]], p[v[2]]);
            sum = hw_add_scaled(sum, hw_normalize(normal), -weight);
            size += weight * sqrt(hw_length(normal));
            weights += weight;
        }
    }
    return hw_scale(hw_normalize(constrain(f, sum)), weights > 0 ? FIRST_STEP * size / weights : 0);
}

// Takes the step, or a part of it, if that raises `*quality`.
static bool try_step(const hw_editor *editor, hw_vec3 step, hw_vec3 *point, double *quality) {
    for (int halving = 0; halving < MAX_HALVINGS; halving++, step = hw_scale(step, 0.4)) {
        hw_vec3 next = hw_add(*point, step);
        double floor = *quality + HW_LEAST_GAIN;
        double reached = hw_star_quality_at(editor->mesh, &editor->star, next, floor);
        if (reached > floor && may_move(editor, next)) {
            *point = next;
            *quality = reached;
            return true;
        }
    }
    return false;
}

// Of the neighbours on the boundary, for a vertex that is on it.
static hw_vec3 middle_of_neighbours(const hw_editor *editor) {
    const hw_star *star = &editor->star;
    const hw_vec3 *p = editor->mesh->points.items;
    bool inner = star->boundary.count == 0;
    const hw_triangle *faces = inner ? star->faces.items : star->boundary.items;
    hw_vec3 sum = {0, 0, 0};
    double total = 0;
    for (size_t i = 0; i < (inner ? star->faces.count : star->boundary.count); i++) {
        const uint32_t *v = faces[i].v;
        double weight = inner ? hw_corners_volume(p[star->vertex], p[v[0]], p[v[1]], p[v[2]])
                              : hw_length(face_normal(editor->mesh, faces[i]));
        hw_vec3 ends = hw_add(p[v[1]], p[v[2]]);
        sum = hw_add_scaled(sum, inner ? hw_add(ends, p[v[0]]) : ends, weight);
        total += weight * (inner ? 3 : 2);
    }
    return total > 0 ? hw_scale(sum, 1 / total) : p[star->vertex];
}

// Tries both ways along each axis, where the slope was no guide.
static bool try_axes(const hw_editor *editor, freedom f, double length, hw_vec3 *point,
                     double *quality) {
    for (int i = 0; i < 6; i++) {
        hw_vec3 step = constrain(f, hw_scale(hw_unit_axis(i / 2), i % 2 ? length : -length));
        if (try_step(editor, step, point, quality)) {
            return true;
        }
    }
    return false;
}

bool hw_optimise_vertex(hw_editor *editor, uint32_t vertex) {
    hw_gather_star(editor->mesh, vertex, &editor->star);
    hw_find_star_boundary(&editor->star);
    freedom sliding = find_freedom(editor);
    freedom unbound = {3};
    hw_vec3 start = editor->mesh->points.items[vertex];
    hw_vec3 point = start;
    double quality = hw_star_quality(editor->mesh, &editor->star);
    for (int climb = 0; climb < MAX_CLIMBS && quality < editor->goal; climb++) {
        if (try_step(editor, uphill(editor, sliding, point, quality), &point, &quality)) {
            continue;
        }
        if (editor->keeps_shape) {
            break;
        }
        hw_vec3 step = uphill(editor, unbound, point, quality);
        if (!try_step(editor, step, &point, &quality) &&
            !try_axes(editor, unbound, hw_length(step) / 2, &point, &quality)) {
            break;
        }
    }
    if (hw_vec3_equal(point, start)) {
        return false;
    }
    move(editor, point);
    return true;
}

static void centre_star(hw_editor *editor) {
    hw_find_star_boundary(&editor->star);
    hw_vec3 start = editor->mesh->points.items[editor->star.vertex];
    hw_vec3 step = constrain(find_freedom(editor), hw_sub(middle_of_neighbours(editor), start));
    double floor = hw_min(hw_star_quality(editor->mesh, &editor->star), editor->goal);
    for (int halving = 0; halving < 2; halving++, step = hw_scale(step, 0.5)) {
        hw_vec3 point = hw_add(start, step);
        if (may_move(editor, point) &&
            hw_star_quality_at(editor->mesh, &editor->star, point, floor) > floor) {
            move(editor, point);
            return;
        }
    }
}

typedef struct centring {
    const hw_editor *editor;
    bool *postponed; // For each vertex.
} centring;

// Blocks do not meet, since each leaves alone the vertices that have a neighbour in another.
static void centre_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    (void)out;
    const centring *c = user;
    hw_editor editor = *c->editor;
    editor.star = (hw_star){hw_scratch_begin(task)};
    size_t end = hw_min_size((block + 1) * CENTRING_BLOCK, editor.mesh->nodes.count);
    for (size_t vertex = block * CENTRING_BLOCK; vertex < end; vertex++) {
        hw_gather_star(editor.mesh, (uint32_t)vertex, &editor.star);
        for (size_t i = 0; i < editor.star.faces.count; i++) {
            const uint32_t *v = editor.star.faces.items[i].v;
            c->postponed[vertex] |=
                ((v[0] ^ vertex) | (v[1] ^ vertex) | (v[2] ^ vertex)) >= CENTRING_BLOCK;
        }
        if (!c->postponed[vertex]) {
            centre_star(&editor);
        }
    }
}

void hw_centre_vertices(hw_task *task, hw_editor *editor) {
    size_t count = editor->mesh->nodes.count;
    centring c = {editor, HW_ALLOC_ZERO(editor->mesh->arena, bool, count)};
    hw_parallel_for(task, NULL, (count + CENTRING_BLOCK - 1) / CENTRING_BLOCK, centre_block, &c);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        if (c.postponed[vertex]) {
            hw_gather_star(editor->mesh, vertex, &editor->star);
            centre_star(editor);
        }
    }
}
