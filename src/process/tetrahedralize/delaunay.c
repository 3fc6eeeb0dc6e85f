#include "process/tetrahedralize/delaunay.h"

// The outer tetrahedron's corners are this many times as far out as any point, on each axis.
static const double OUTER_REACH = 7;

// A face of a new cell that holds the new point, listed under the tail of its far edge.
typedef struct hw_spoke {
    uint32_t head, face, next;
} spoke;

static hw_exact_point round_point(const hw_delaunay *d, hw_vec3 point) {
    // Truncation rounds to the nearest once the value is positive.
    hw_vec3 p =
        hw_add_scaled(hw_v3(HW_EXACT_RANGE + 0.5, HW_EXACT_RANGE + 0.5, HW_EXACT_RANGE + 0.5),
                      point, d->quanta_per_unit);
    return (hw_exact_point){(int32_t)p.x - HW_EXACT_RANGE, (int32_t)p.y - HW_EXACT_RANGE,
                            (int32_t)p.z - HW_EXACT_RANGE};
}

static uint32_t add_vertex(hw_delaunay *d, hw_vec3 point) {
    HW_PUSH(d->arena, &d->points, point);
    HW_PUSH(d->arena, &d->vertices, (hw_delaunay_vertex){round_point(d, point), 0, HW_NO_INDEX});
    return (uint32_t)d->points.count - 1;
}

hw_delaunay hw_delaunay_begin(hw_arena *arena, double reach) {
    double far = OUTER_REACH * reach;
    hw_delaunay d = {arena, (HW_EXACT_RANGE - 1) / far};
    add_vertex(&d, hw_v3(far, far, far));
    add_vertex(&d, hw_v3(-far, far, -far));
    add_vertex(&d, hw_v3(far, -far, -far));
    add_vertex(&d, hw_v3(-far, -far, far));
    HW_PUSH(arena, &d.cells,
            (hw_cell){{{0, 1, 2, 3}},
                      {HW_NO_INDEX, HW_NO_INDEX, HW_NO_INDEX, HW_NO_INDEX},
                      .label = HW_OUTSIDE});
    return d;
}

static inline bool is_beyond(const hw_delaunay *d, hw_triangle face, hw_exact_point point) {
    const hw_delaunay_vertex *v = d->vertices.items;
    return hw_is_above(v[face.v[0]].rounded, v[face.v[1]].rounded, v[face.v[2]].rounded, point);
}

static inline bool is_in_sphere(const hw_delaunay *d, hw_tet tet, hw_exact_point point) {
    const hw_delaunay_vertex *v = d->vertices.items;
    hw_exact_point corners[4] = {v[tet.v[0]].rounded, v[tet.v[1]].rounded, v[tet.v[2]].rounded,
                                 v[tet.v[3]].rounded};
    return hw_is_in_sphere(corners, point);
}

// Walks towards the point as far as the first cell whose sphere holds it, or gives HW_NO_INDEX.
static uint32_t find_conflict(const hw_delaunay *d, hw_exact_point point, uint32_t cell) {
    for (size_t step = 0; step < d->cells.count; step++) {
        const hw_cell *here = &d->cells.items[cell];
        uint32_t corner = 0;
        while (corner < 4 && !is_beyond(d, hw_tet_face(here->tet, corner), point)) {
            corner++;
        }
        if (corner == 4) {
            return is_in_sphere(d, here->tet, point) ? cell : HW_NO_INDEX;
        }
        cell = here->across[corner] / 4;
    }
    return HW_NO_INDEX;
}

static void grow_cavity(hw_delaunay *d, hw_exact_point point, bool stay_inside) {
    uint32_t taken = d->visit;
    uint32_t spared = d->visit + 1;
    for (size_t i = 0; i < d->cavity.count; i++) {
        const hw_cell *cell = &d->cells.items[d->cavity.items[i]];
        HW_RESERVE(d->arena, &d->walls, d->walls.count + 4);
        for (uint32_t corner = 0; corner < 4; corner++) {
            uint32_t across = cell->across[corner];
            hw_cell *other = across == HW_NO_INDEX ? NULL : &d->cells.items[across / 4];
            if (other && other->visit < taken) {
                bool yields = (!stay_inside || other->label == HW_INSIDE) &&
                              is_in_sphere(d, other->tet, point);
                other->visit = yields ? taken : spared;
                if (yields) {
                    HW_PUSH(d->arena, &d->cavity, across / 4);
                }
            }
            if (!other || other->visit == spared) {
                d->walls.items[d->walls.count++] =
                    (hw_cavity_wall){hw_tet_face(cell->tet, corner), across};
            }
        }
    }
}

bool hw_delaunay_dig(hw_delaunay *d, hw_vec3 point, uint32_t cell, bool stay_inside) {
    if (!(hw_max_component(hw_vec3_abs(point)) * d->quanta_per_unit < HW_EXACT_RANGE / 4.0)) {
        return false;
    }
    hw_exact_point rounded = round_point(d, point);
    cell = stay_inside ? cell : find_conflict(d, rounded, cell);
    if (cell == HW_NO_INDEX) {
        return false;
    }
    d->visit += 2;
    d->cavity.count = d->walls.count = 0;
    d->cells.items[cell].visit = d->visit;
    HW_PUSH(d->arena, &d->cavity, cell);
    grow_cavity(d, rounded, stay_inside);
    // A cavity that the boundary cut short need not be in full view of the point.
    for (size_t i = 0; stay_inside && i < d->walls.count; i++) {
        if (!is_beyond(d, hw_reversed(d->walls.items[i].triangle), rounded)) {
            return false;
        }
    }
    return true;
}

static uint32_t take_cell(hw_delaunay *d) {
    if (d->unused.count > 0) {
        return d->unused.items[--d->unused.count];
    }
    HW_RESERVE(d->arena, &d->cells, d->cells.count + 1);
    return (uint32_t)d->cells.count++;
}

// Each edge of the walls is run along once in each direction, by the two cells that meet there.
static void join_spokes(hw_delaunay *d) {
    const spoke *spokes = d->spokes.items;
    hw_delaunay_vertex *vertices = d->vertices.items;
    for (size_t i = 0; i < 3 * d->walls.count; i++) {
        uint32_t tail = d->walls.items[i / 3].triangle.v[i % 3];
        if (tail < spokes[i].head) {
            uint32_t twin = vertices[spokes[i].head].first_spoke;
            while (spokes[twin].head != tail) {
                twin = spokes[twin].next;
            }
            d->cells.items[spokes[i].face / 4].across[spokes[i].face % 4] = spokes[twin].face;
            d->cells.items[spokes[twin].face / 4].across[spokes[twin].face % 4] = spokes[i].face;
        }
    }
}

void hw_delaunay_commit(hw_delaunay *d, hw_vec3 point, hw_label label) {
    uint32_t apex = add_vertex(d, point);
    for (size_t i = 0; i < d->cavity.count; i++) {
        d->cells.items[d->cavity.items[i]].label = HW_UNUSED;
        HW_PUSH(d->arena, &d->unused, d->cavity.items[i]);
    }
    HW_RESERVE(d->arena, &d->spokes, 3 * d->walls.count);
    for (uint32_t i = 0; i < d->walls.count; i++) {
        hw_cavity_wall wall = d->walls.items[i];
        const uint32_t *v = wall.triangle.v;
        uint32_t cell = take_cell(d);
        d->cells.items[cell] = (hw_cell){{{apex, v[0], v[1], v[2]}}, {wall.across}, .label = label};
        if (wall.across != HW_NO_INDEX) {
            d->cells.items[wall.across / 4].across[wall.across % 4] = 4 * cell;
        }
        d->vertices.items[apex].cell = cell;
        for (uint32_t k = 0; k < 3; k++) {
            hw_delaunay_vertex *tail = &d->vertices.items[v[k]];
            d->spokes.items[3 * i + k] =
                (spoke){v[(k + 1) % 3], 4 * cell + 1 + (k + 2) % 3, tail->first_spoke};
            // A list is never read past this insertion's spokes, so it needs no end.
            tail->first_spoke = 3 * i + k;
            tail->cell = cell;
        }
    }
    join_spokes(d);
}

hw_mesh hw_delaunay_boundary(hw_arena *out, const hw_delaunay *d, const uint32_t **faces) {
    HW_ARRAY(hw_triangle) triangles = {0};
    HW_ARRAY(uint32_t) numbers = {0};
    // A sphere has twice as many faces as vertices.
    HW_RESERVE(out, &triangles, 3 * d->points.count);
    HW_RESERVE(out, &numbers, 3 * d->points.count);
    for (uint32_t c = 0; c < d->cells.count; c++) {
        const hw_cell *cell = &d->cells.items[c];
        for (uint32_t corner = 0; corner < 4 && cell->label == HW_INSIDE; corner++) {
            if (hw_is_boundary(d, cell->across[corner])) {
                HW_PUSH(out, &triangles, hw_tet_face(cell->tet, corner));
                HW_PUSH(out, &numbers, 4 * c + corner);
            }
        }
    }
    if (faces) {
        *faces = numbers.items;
    }
    return (hw_mesh){d->points.items, d->points.count, triangles.items, triangles.count};
}
