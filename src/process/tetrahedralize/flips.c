// The edits that change which vertices are joined.
#include "process/tetrahedralize/edits.h"

enum { MAX_RING = 9 };

// A flip on a boundary that keeps its shape moves it by at most this share of the edge's length.
static const double FLAT_SHARE = 0.1;

// The vertices around an edge from `a` to `b`. Each pair of neighbours makes an element (a, b,
// first, second); in a closed ring, so do the last and the first.
typedef struct ring {
    uint32_t a, b;
    uint32_t vertices[MAX_RING + 1];
    uint32_t elements[MAX_RING];
    int count, element_count;
    double quality;
    // For the best triangulation of each run of vertices: its quality, and the apex over its ends.
    double best[MAX_RING + 1][MAX_RING + 1];
    uint8_t apex[MAX_RING + 1][MAX_RING + 1];
} ring;

// Joins edges end to end. Fails when the elements form more than one fan.
static bool chain_ring(ring *r, const uint32_t *tails, const uint32_t *heads) {
    uint32_t at = tails[0];
    for (int i = 0; i < r->element_count; i++) {
        bool follows = false;
        for (int j = 0; j < r->element_count; j++) {
            follows |= heads[j] == tails[i];
        }
        at = follows ? at : tails[i];
    }
    r->count = 0;
    for (int step = 0; step < r->element_count; step++) {
        int i = 0;
        while (i < r->element_count && tails[i] != at) {
            i++;
        }
        if (i == r->element_count || (step > 0 && at == r->vertices[0])) {
            return false;
        }
        r->vertices[r->count++] = at;
        at = heads[i];
    }
    if (at != r->vertices[0]) {
        r->vertices[r->count++] = at;
    }
    return true;
}

static bool gather_ring(hw_editor *editor, ring *r) {
    hw_star *star = &editor->star;
    if (star->vertex != r->a) {
        hw_gather_star(editor->mesh, r->a, star);
    }
    uint32_t tails[MAX_RING];
    uint32_t heads[MAX_RING];
    r->element_count = 0;
    r->quality = 1;
    for (size_t i = 0; i < star->faces.count; i++) {
        const uint32_t *v = star->faces.items[i].v;
        if ((v[0] == r->b) | (v[1] == r->b) | (v[2] == r->b)) {
            if (r->element_count == MAX_RING) {
                return false;
            }
            int k = (v[1] == r->b) + 2 * (v[2] == r->b);
            tails[r->element_count] = v[(k + 1) % 3];
            heads[r->element_count] = v[(k + 2) % 3];
            r->elements[r->element_count++] = star->elements.items[i];
            r->quality =
                hw_min(r->quality, editor->mesh->elements.items[star->elements.items[i]].quality);
        }
    }
    return r->element_count > 0 && chain_ring(r, tails, heads);
}

// Klincsek's dynamic programme. It gives up on anything that is no better than the ring is now.
static double triangulate_ring(const hw_vec3 *points, ring *r) {
    double floor = r->quality + HW_LEAST_GAIN;
    for (int i = r->count - 2; i >= 0; i--) {
        r->best[i][i + 1] = 1;
        for (int j = i + 2; j < r->count; j++) {
            r->best[i][j] = floor;
            for (int k = i + 1; k < j; k++) {
                hw_vec3 p[3] = {points[r->vertices[i]], points[r->vertices[k]],
                                points[r->vertices[j]]};
                double quality = hw_min(r->best[i][k], r->best[k][j]);
                if (quality > r->best[i][j]) {
                    quality = hw_min(quality, hw_corners_quality(points[r->a], p[0], p[1], p[2]));
                }
                if (quality > r->best[i][j]) {
                    quality = hw_min(quality, hw_corners_quality(p[0], p[1], p[2], points[r->b]));
                }
                if (quality > r->best[i][j]) {
                    r->best[i][j] = quality;
                    r->apex[i][j] = (uint8_t)k;
                }
            }
        }
    }
    return r->best[0][r->count - 1] - floor;
}

static void emit_triangles(hw_editor *editor, const ring *r, int first, int last) {
    if (last - first < 2) {
        return;
    }
    int apex = r->apex[first][last];
    const uint32_t *v = r->vertices;
    HW_PUSH(editor->mesh->arena, &editor->fresh, (hw_tet){{r->a, v[first], v[apex], v[last]}});
    HW_PUSH(editor->mesh->arena, &editor->fresh, (hw_tet){{v[first], v[apex], v[last], r->b}});
    emit_triangles(editor, r, first, apex);
    emit_triangles(editor, r, apex, last);
}

// How far the boundary moves when the edge of an open ring gives way to the one between the ring's
// ends, or INFINITY if it may not.
static double boundary_shift(hw_editor *editor, const ring *r) {
    const hw_tet_mesh *mesh = editor->mesh;
    uint32_t quad[4] = {r->a, r->b, r->vertices[0], r->vertices[r->count - 1]};
    hw_vec3 p[4];
    double drift = 0;
    for (int k = 0; k < 4; k++) {
        p[k] = mesh->points.items[quad[k]];
        drift = hw_max(drift, mesh->nodes.items[quad[k]].drift);
    }
    hw_vec3 across = hw_cross(hw_sub(p[1], p[0]), hw_sub(p[3], p[2]));
    double shift = fabs(hw_dot(hw_normalize(across), hw_sub(p[2], p[0])));
    // The old triangles, then the new, must all face the way that the quadrilateral does.
    bool convex = hw_dot(across, hw_triangle_normal(p[0], p[2], p[1])) > 0 &&
                  hw_dot(across, hw_triangle_normal(p[0], p[1], p[3])) > 0 &&
                  hw_dot(across, hw_triangle_normal(p[0], p[2], p[3])) > 0 &&
                  hw_dot(across, hw_triangle_normal(p[1], p[3], p[2])) > 0;
    if (!convex || drift + shift > editor->max_drift ||
        (editor->keeps_shape &&
         shift > FLAT_SHARE * hw_min(hw_distance(p[0], p[1]), hw_distance(p[2], p[3])))) {
        return INFINITY;
    }
    // The new edge must not lie on the boundary already.
    if (r->count > 2) {
        return hw_has_edge(mesh, quad[2], quad[3]) ? INFINITY : shift;
    }
    ring beneath = {quad[2], quad[3]};
    return gather_ring(editor, &beneath) && beneath.count == beneath.element_count ? shift
                                                                                   : INFINITY;
}

static bool replace(hw_editor *editor, const uint32_t *old, size_t count) {
    editor->star.vertex = HW_NO_INDEX;
    return hw_replace_elements(editor->mesh, old, count, editor->fresh.items, editor->fresh.count);
}

bool hw_flip_edge(hw_editor *editor, uint32_t a, uint32_t b) {
    ring r;
    r.a = a;
    r.b = b;
    if (!gather_ring(editor, &r)) {
        return false;
    }
    double shift = r.count > r.element_count ? boundary_shift(editor, &r) : 0;
    if (shift == INFINITY || triangulate_ring(editor->mesh->points.items, &r) <= 0) {
        return false;
    }
    editor->fresh.count = 0;
    emit_triangles(editor, &r, 0, r.count - 1);
    if (!replace(editor, r.elements, (size_t)r.element_count)) {
        return false;
    }
    uint32_t quad[4] = {a, b, r.vertices[0], r.vertices[r.count - 1]};
    for (int k = 0; k < 4; k++) {
        editor->mesh->nodes.items[quad[k]].drift += (float)(shift / 2);
    }
    return true;
}

static bool fresh_beats(const hw_editor *editor, double quality) {
    for (size_t i = 0; i < editor->fresh.count; i++) {
        if (hw_tet_quality(editor->mesh->points.items, editor->fresh.items[i]) <=
            quality + HW_LEAST_GAIN) {
            return false;
        }
    }
    return true;
}

bool hw_flip_face(hw_editor *editor, uint32_t element, uint32_t corner) {
    hw_tet_mesh *mesh = editor->mesh;
    const hw_element *own = &mesh->elements.items[element];
    hw_triangle face = hw_tet_face(own->tet, corner);
    uint32_t old[2] = {element, hw_find_face(mesh, hw_reversed(face))};
    if (old[1] == HW_NO_INDEX) {
        return false;
    }
    const hw_element *other = &mesh->elements.items[old[1]];
    const uint32_t *v = other->tet.v;
    uint32_t apex = v[0] ^ v[1] ^ v[2] ^ v[3] ^ face.v[0] ^ face.v[1] ^ face.v[2];
    editor->fresh.count = 0;
    for (int k = 0; k < 3; k++) {
        HW_PUSH(mesh->arena, &editor->fresh,
                (hw_tet){{own->tet.v[corner], apex, face.v[k], face.v[(k + 1) % 3]}});
    }
    return fresh_beats(editor, hw_min(own->quality, other->quality)) && replace(editor, old, 2);
}

static bool on_boundary_of(const hw_star *star, uint32_t vertex) {
    for (size_t i = 0; i < star->boundary.count; i++) {
        if (star->boundary.items[i].v[1] == vertex) {
            return true;
        }
    }
    return false;
}

// Whether the collapse would join a neighbour to `to` a second time, and so pinch the mesh.
static bool would_pinch(const hw_editor *editor, uint32_t to) {
    const hw_star *star = &editor->star;
    for (size_t i = 0; i < star->boundary.count; i++) {
        uint32_t neighbour = star->boundary.items[i].v[1];
        hw_triangle face = {{star->vertex, to, neighbour}};
        if (neighbour != to && hw_has_edge(editor->mesh, neighbour, to) &&
            (hw_find_face(editor->mesh, face) == HW_NO_INDEX) ==
                (hw_find_face(editor->mesh, hw_reversed(face)) == HW_NO_INDEX)) {
            return true;
        }
    }
    return false;
}

bool hw_collapse_edge(hw_editor *editor, uint32_t from, uint32_t to) {
    hw_tet_mesh *mesh = editor->mesh;
    hw_star *star = &editor->star;
    hw_gather_star(mesh, from, star);
    editor->fresh.count = 0;
    for (size_t i = 0; i < star->faces.count; i++) {
        const uint32_t *v = star->faces.items[i].v;
        if (v[0] != to && v[1] != to && v[2] != to) {
            HW_PUSH(mesh->arena, &editor->fresh, (hw_tet){{to, v[0], v[1], v[2]}});
        }
    }
    if (!fresh_beats(editor, hw_star_quality(mesh, star))) {
        return false;
    }
    hw_find_star_boundary(star);
    double drift =
        mesh->nodes.items[from].drift + hw_boundary_shift(editor, mesh->points.items[to]);
    if (drift > editor->max_drift || (star->boundary.count > 0 && !on_boundary_of(star, to)) ||
        would_pinch(editor, to) || !replace(editor, star->elements.items, star->elements.count)) {
        return false;
    }
    mesh->nodes.items[to].drift = (float)hw_max(mesh->nodes.items[to].drift, drift);
    return true;
}

bool hw_split_edge(hw_editor *editor, uint32_t a, uint32_t b, bool always) {
    hw_tet_mesh *mesh = editor->mesh;
    hw_star *star = &editor->star;
    hw_gather_star(mesh, a, star);
    editor->old.count = 0;
    double quality = 1;
    for (size_t i = 0; i < star->elements.count; i++) {
        const hw_element *element = &mesh->elements.items[star->elements.items[i]];
        if (hw_tet_has(element->tet, b)) {
            HW_PUSH(mesh->arena, &editor->old, star->elements.items[i]);
            quality = hw_min(quality, element->quality);
        }
    }
    // The halves are tried out beside the whole elements, which the new vertex does not see.
    size_t first_half = mesh->elements.count;
    uint32_t middle = hw_add_node(mesh, hw_lerp(mesh->points.items[a], mesh->points.items[b], 0.5));
    mesh->nodes.items[middle].drift = (mesh->nodes.items[a].drift + mesh->nodes.items[b].drift) / 2;
    for (size_t i = 0; i < 2 * editor->old.count; i++) {
        hw_tet tet = mesh->elements.items[editor->old.items[i / 2]].tet;
        for (int k = 0; k < 4; k++) {
            tet.v[k] = tet.v[k] == (i % 2 ? a : b) ? middle : tet.v[k];
        }
        hw_add_element(mesh, tet);
    }
    hw_optimise_vertex(editor, middle);
    bool kept = always || hw_star_quality(mesh, star) > quality + HW_LEAST_GAIN;
    star->vertex = HW_NO_INDEX;
    for (size_t i = 0; kept && i < editor->old.count; i++) {
        hw_remove_element(mesh, editor->old.items[i]);
    }
    while (!kept && mesh->elements.count > first_half) {
        hw_remove_element(mesh, (uint32_t)--mesh->elements.count);
    }
    mesh->nodes.count -= !kept;
    mesh->points.count -= !kept;
    return kept;
}
