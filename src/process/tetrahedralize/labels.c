// Where the surface is well sampled, a cell's sphere lies on one side of it, and the normals at the
// corners say which. A cell that crosses a thin wall, where they disagree, goes by its centroid.
#include "process/tetrahedralize/labels.h"

#include "base/parallel.h"
#include "process/tetrahedralize/tet_mesh.h"

enum { LABEL_BLOCK = 2048, MAX_RING = 64, MAX_RELABELLINGS = 3, MAX_RULINGS = 8 };

// A cell with a sharper dihedral is peeled off the surface, if it is thin as well.
static const double SLIVER_DEGREES = 17;
// The most thickness that is peeled off, and that changes sides to make a manifold, as shares of
// the tolerance.
static const double THIN_SHARE = 0.7;
static const double MENDING_SHARE = 2;

// A normal has no say about a sphere whose centre is within this sine of its tangent plane.
static const double GRAZING_SINE = 0.25;
static const double DEEP_SINE = 0.7;

typedef struct tidying {
    hw_arena *scratch;
    hw_delaunay *d;
    const hw_site *sites;
    double sliver_quality, max_thickness;
    HW_ARRAY(uint32_t) pending;
} tidying;

// The cells around an edge, in order.
typedef struct ring {
    uint32_t cells[MAX_RING];
    int count;
    int changes; // Of label, from one cell to the next. A manifold edge has none or two.
} ring;

static bool touches_outer(hw_tet tet) {
    return hw_lowest_vertex(tet) < HW_OUTER_VERTICES;
}

static bool is_inside(const hw_delaunay *d, uint32_t cell) {
    return d->cells.items[cell].label == HW_INSIDE;
}

// Around the edge that both the faces `entered` and `left` of an inside cell have. A ring that is
// too long to hold counts as having one change.
static void walk_ring(const hw_delaunay *d, uint32_t start, uint32_t entered, uint32_t left,
                      ring *r) {
    r->count = r->changes = 0;
    uint32_t cell = start;
    do {
        if (r->count == MAX_RING) {
            r->changes = 1;
            return;
        }
        r->cells[r->count++] = cell;
        const hw_cell *here = &d->cells.items[cell];
        uint32_t kept = here->tet.v[entered];
        uint32_t across = here->across[left];
        const uint32_t *v = d->cells.items[across / 4].tet.v;
        r->changes += is_inside(d, cell) != is_inside(d, across / 4);
        cell = across / 4;
        entered = across % 4;
        left = (v[1] == kept) + 2 * (v[2] == kept) + 3 * (v[3] == kept);
    } while (cell != start);
}

// Its volume over half of its area, times three: for a flat cell, the height.
static double thickness(const hw_delaunay *d, uint32_t cell) {
    const hw_vec3 *p = d->points.items;
    hw_tet tet = d->cells.items[cell].tet;
    double twice_area = 0;
    for (uint32_t corner = 0; corner < 4; corner++) {

        hw_triangle face = hw_tet_face(tet, corner);
        twice_area += hw_length(hw_triangle_normal(p[face.v[0]], p[face.v[1]], p[face.v[2]]));
    }
    return touches_outer(tet) ? INFINITY : 12 * hw_tet_volume(p, tet) / twice_area;
}

static void relabel(tidying *t, uint32_t cell) {
    hw_cell *c = &t->d->cells.items[cell];
    c->label = c->label == HW_INSIDE ? HW_OUTSIDE : HW_INSIDE;
    c->relabellings++;
    c->passed = c->failed = 0;
    HW_PUSH(t->scratch, &t->pending, cell);
    for (int corner = 0; corner < 4; corner++) {
        t->d->cells.items[c->across[corner] / 4].passed &= ~(1U << c->across[corner] % 4);
        HW_PUSH(t->scratch, &t->pending, c->across[corner] / 4);
    }
}

// Where the body touches itself along an edge, the thinnest run of cells changes sides.
static bool mend_ring(tidying *t, const ring *r) {

    double least = t->max_thickness;
    int best_start = 0;
    int best_length = 0;
    for (int start = 0; start < r->count; start++) {
        bool label = is_inside(t->d, r->cells[start]);
        if (label == is_inside(t->d, r->cells[(start + r->count - 1) % r->count])) {
            continue;
        }
        double total = 0;
        int length = 0;
        for (; is_inside(t->d, r->cells[(start + length) % r->count]) == label; length++) {
            uint32_t cell = r->cells[(start + length) % r->count];
            uint8_t before = t->d->cells.items[cell].relabellings;
            total += before < MAX_RELABELLINGS
                         ? thickness(t->d, cell) + before * t->max_thickness / 3
                         : INFINITY;
        }
        if (total < least) {
            least = total;
            best_start = start;
            best_length = length;
        }
    }
    for (int i = 0; i < best_length; i++) {
        relabel(t, r->cells[(best_start + i) % r->count]);
    }
    return best_length > 0;
}

// Less on a thin wall or a wire, which is made of thin cells.
static double thin_for(const tidying *t, uint32_t cell) {
    double allowance = 0;
    for (int k = 0; k < 4; k++) {
        allowance += t->sites[t->d->cells.items[cell].tet.v[k]].allowance / 4;
    }
    return THIN_SHARE / HW_TOLERANCE_SHARE * allowance;
}

// `open` has a bit for each face that is on the boundary.
static bool should_peel(const tidying *t, uint32_t cell, unsigned open) {
    const hw_delaunay *d = t->d;
    int count = __builtin_popcount(open);
    if (count < 2 || d->cells.items[cell].relabellings > 0 ||
        hw_tet_quality(d->points.items, d->cells.items[cell].tet) > t->sliver_quality ||
        thickness(d, cell) > thin_for(t, cell)) {
        return false;
    }
    if (count > 2) {
        return true;
    }
    // Under a convex surface the sphere reaches deep, and a vertex there will undo the sliver.
    hw_tet tet = d->cells.items[cell].tet;
    hw_triangle face = hw_tet_face(tet, __builtin_ctz(open));
    const hw_vec3 *p = d->points.items;
    hw_vec3 way = hw_way_to_centre(p, tet);
    hw_vec3 outwards = hw_normalize(hw_triangle_normal(p[face.v[0]], p[face.v[1]], p[face.v[2]]));
    if (hw_dot(way, outwards) < -DEEP_SINE * hw_length(way)) {
        return false;
    }
    // The edge that comes to the surface must not be on it already.
    ring r;
    unsigned closed = ~open & 15;
    walk_ring(d, cell, __builtin_ctz(closed), __builtin_ctz(closed & (closed - 1)), &r);
    return r.changes == 0;
}

static void tidy_cell(tidying *t, uint32_t cell) {
    const hw_delaunay *d = t->d;
    const hw_cell *c = &d->cells.items[cell];
    unsigned open = 0;
    for (uint32_t corner = 0; corner < 4; corner++) {
        uint32_t across = c->across[corner];
        open |= (unsigned)(across == HW_NO_INDEX || hw_is_boundary(d, across)) << corner;
    }
    if (c->label != HW_INSIDE) {
        // A hollow of one cell is a centroid that fell in a crack.
        if (open == 0 && c->relabellings == 0) {
            relabel(t, cell);
        }
        return;
    }
    if (should_peel(t, cell, open)) {
        relabel(t, cell);
        return;
    }
    for (; open; open &= open - 1) {
        uint32_t corner = __builtin_ctz(open);
        for (uint32_t step = 1; step < 4; step++) {
            ring r;
            walk_ring(d, cell, corner, (corner + step) % 4, &r);
            if (r.changes > 2 && mend_ring(t, &r)) {
                HW_PUSH(t->scratch, &t->pending, cell);
                return;
            }
        }
    }
}

static hw_label label_by_normals(const hw_delaunay *d, hw_tet tet, const hw_site *sites) {
    enum { QUORUM = 3 };
    if (touches_outer(tet)) {
        return HW_OUTSIDE;
    }
    hw_vec3 way = hw_way_to_centre(d->points.items, tet);
    hw_vec3 centre = hw_add(d->points.items[tet.v[0]], way);
    double grazing = GRAZING_SINE * hw_length(way);
    int behind = 0;
    int ahead = 0;
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int k = 0; k < 4; k++) {
        const hw_site *site = &sites[tet.v[k]];
        double first = hw_dot(hw_sub(centre, site->position), site->normals[0]);
        double second = hw_dot(hw_sub(centre, site->position), site->normals[1]);
        behind += hw_max(first, second) < -grazing;
        ahead += hw_min(first, second) > grazing;
        lowest = hw_min(lowest, hw_max(first, second));
        highest = hw_max(highest, hw_min(first, second));
    }
    if (behind >= QUORUM && highest < 0) {
        return HW_INSIDE;
    }
    return ahead >= QUORUM && lowest > 0 ? HW_OUTSIDE : HW_UNLABELLED;
}

static void label_range(size_t begin, size_t end, void *user) {
    const tidying *t = user;
    for (size_t i = begin; i < end; i++) {
        hw_cell *cell = &t->d->cells.items[t->pending.items[i]];
        cell->label = label_by_normals(t->d, cell->tet, t->sites);
    }
}

// Leaves them pending.
static void label_new_cells(hw_task *task, tidying *t, const hw_shape *shape) {
    hw_cell *cells = t->d->cells.items;
    for (uint32_t c = 0; c < t->d->cells.count; c++) {
        if (cells[c].label == HW_UNLABELLED) {
            HW_PUSH(t->scratch, &t->pending, c);
        }
    }
    hw_parallel_ranges(task, t->pending.count, LABEL_BLOCK, label_range, t);
    HW_ARRAY(hw_vec3) centroids = {0};
    for (size_t i = 0; i < t->pending.count; i++) {
        const hw_cell *cell = &cells[t->pending.items[i]];
        if (cell->label == HW_UNLABELLED) {
            HW_PUSH(t->scratch, &centroids, hw_tet_centroid(t->d->points.items, cell->tet));
        }
    }
    const uint8_t *inside = hw_shape_inside(t->scratch, shape, centroids.items, centroids.count);
    for (size_t i = 0; i < t->pending.count; i++) {
        hw_cell *cell = &cells[t->pending.items[i]];
        if (cell->label == HW_UNLABELLED) {
            cell->label = *inside++ ? HW_INSIDE : HW_OUTSIDE;
        }
    }
}

void hw_label_cells(hw_task *task, hw_delaunay *d, const hw_shape *shape, const hw_site *sites,
                    hw_rulings *rulings) {
    tidying t = {hw_scratch_begin(task), d, sites, hw_quality_of_angle(SLIVER_DEGREES),
                 MENDING_SHARE * shape->tolerance};
    size_t standing = 0;
    for (size_t i = 0; i < rulings->count; i++) {
        hw_label label = d->cells.items[rulings->items[i].cell].label;
        rulings->items[standing] = rulings->items[i];
        standing += label == HW_INSIDE || label == HW_OUTSIDE;
    }
    label_new_cells(task, &t, shape);
    for (size_t i = 0; i < standing; i++) {
        hw_ruling ruling = rulings->items[i];
        hw_cell *cell = &d->cells.items[ruling.cell];
        if (cell->label != ruling.label && !touches_outer(cell->tet) &&
            cell->relabellings < MAX_RULINGS) {
            relabel(&t, ruling.cell);
            cell->relabellings += MAX_RELABELLINGS;
        }
    }
    rulings->count = 0;
    for (size_t i = 0; i < t.pending.count; i++) {
        tidy_cell(&t, t.pending.items[i]);
    }
    hw_scratch_end(t.scratch);
}
