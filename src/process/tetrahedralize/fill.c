// A cell that is too large for its corners gets a vertex at the centre of its sphere.
#include "process/tetrahedralize/conform.h"

enum { CANCEL_INTERVAL = 1024 };

// The largest radius of a cell's sphere, as a share of the edge length wanted there.
static const double RADIUS_SHARE = 0.78;
// A new vertex keeps this share of a boundary face's own size away from its plane.
static const double CLEARANCE_SHARE = 0.35;

typedef struct filling {
    hw_arena *arena;
    hw_delaunay *d;
    double growth, max_size;
    HW_ARRAY(double) sizes; // The edge length wanted at each vertex.
} filling;

// On the boundary, the mean length of the edges that a vertex has.
static void measure_boundary(filling *f) {
    hw_mesh boundary = hw_delaunay_boundary(f->arena, f->d, NULL);
    size_t count = boundary.vertex_count;
    double *totals = HW_ALLOC_ZERO(f->arena, double, count);
    uint32_t *edges = HW_ALLOC_ZERO(f->arena, uint32_t, count);
    for (uint32_t h = 0; h < 3 * boundary.triangle_count; h++) {
        uint32_t tail = hw_tail(&boundary, h);
        totals[tail] +=
            hw_distance(boundary.vertices[tail], boundary.vertices[hw_head(&boundary, h)]);
        edges[tail]++;
    }
    for (size_t v = 0; v < count; v++) {
        HW_PUSH(f->arena, &f->sizes,
                edges[v] > 0 ? hw_min(totals[v] / edges[v], f->max_size) : f->max_size);
    }
}

static bool clears_boundary(const hw_delaunay *d, hw_vec3 point) {
    for (size_t i = 0; i < d->walls.count; i++) {
        if (hw_is_boundary(d, d->walls.items[i].across)) {
            const uint32_t *v = d->walls.items[i].triangle.v;
            const hw_vec3 *p = d->points.items;
            hw_vec3 normal = hw_triangle_normal(p[v[0]], p[v[1]], p[v[2]]);
            double twice_area = hw_length(normal);
            double depth = hw_dot(normal, hw_sub(p[v[0]], point)) / twice_area;
            if (depth < CLEARANCE_SHARE * sqrt(twice_area)) {
                return false;
            }
        }
    }
    return true;
}

static bool split_if_large(filling *f, uint32_t cell) {
    hw_delaunay *d = f->d;
    hw_tet tet = d->cells.items[cell].tet;
    hw_vec3 way = hw_way_to_centre(d->points.items, tet);
    double radius = hw_length(way);
    double mean = 0;
    for (int k = 0; k < 4; k++) {
        mean += f->sizes.items[tet.v[k]] / 4;
    }
    if (!(radius > RADIUS_SHARE * hw_min(mean * (1 + f->growth / 2), f->max_size))) {
        return false;
    }
    hw_vec3 centre = hw_add(d->points.items[tet.v[0]], way);
    if (!hw_delaunay_dig(d, centre, cell, true) || !clears_boundary(d, centre)) {
        return false;
    }
    hw_delaunay_commit(d, centre, HW_INSIDE);
    HW_PUSH(f->arena, &f->sizes, hw_min(mean + f->growth * radius, f->max_size));
    return true;
}

bool hw_fill(hw_task *task, hw_delaunay *d, double growth, double max_size, size_t max_vertices) {
    filling f = {hw_scratch_begin(task), d, growth, max_size};
    measure_boundary(&f);
    for (size_t c = 0; c < d->cells.count; c++) {
        d->cells.items[c].passed = false;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t c = 0; c < d->cells.count && d->points.count <= max_vertices; c++) {
            if (c % CANCEL_INTERVAL == 0) {
                hw_progress(task, "tetrahedralize", 0.6);
            }
            if (d->cells.items[c].label == HW_INSIDE && !d->cells.items[c].passed) {
                d->cells.items[c].passed = true;
                changed |= split_if_large(&f, c);
            }
        }
    }
    hw_scratch_end(f.arena);
    return d->points.count <= max_vertices;
}
