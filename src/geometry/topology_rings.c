// Half-edges are sorted by their lower vertex in two steps: into groups of vertices, and then
// within each group, which fits in a core's cache however the triangles are ordered.
#include <stdlib.h>

#include "base/blocks.h"
#include "geometry/topology.h"

enum { LEAST_GROUP_BITS = 11, MOST_GROUPS = 1024, SLOT_BITS = 12 };

typedef struct ring_builder {
    const hw_mesh *mesh;
    int group_bits;
    uint32_t *grouped; // Half-edges.
    const uint32_t *starts;
    uint32_t *rings;
} ring_builder;

typedef struct entry {
    uint32_t half_edge, higher;
} entry;

static uint32_t lower_end(const uint32_t *corners, int k) {
    uint32_t a = corners[k], b = corners[(k + 1) % 3];
    return a < b ? a : b;
}

static void tally_groups(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    ring_builder job = *(const ring_builder *)user;
    for (size_t t = begin; t < end; t++) {
        hw_triangle triangle = job.mesh->triangles[t];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            cursors[lower_end(triangle.v, k) >> job.group_bits]++;
        }
    }
}

static void fill_groups(size_t begin, size_t end, uint32_t *cursors, const void *user) {
    ring_builder job = *(const ring_builder *)user;
    for (size_t t = begin; t < end; t++) {
        hw_triangle triangle = job.mesh->triangles[t];
#pragma GCC unroll 3
        for (int k = 0; k < 3; k++) {
            job.grouped[cursors[lower_end(triangle.v, k) >> job.group_bits]++] =
                (uint32_t)(3 * t) + (uint32_t)k;
        }
    }
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->higher != b->higher) {
        return a->higher < b->higher ? -1 : 1;
    }
    return a->half_edge < b->half_edge ? -1 : 1;
}

// Each half-edge links to the one before it, and the first to the last.
static void link_by_sorting(entry *entries, size_t count, uint32_t *rings) {
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && entries[end].higher == entries[first].higher; end++) {
            rings[entries[end].half_edge] = entries[end - 1].half_edge;
        }
        rings[entries[first].half_edge] = entries[end - 1].half_edge;
    }
}

static uint32_t slot_of(entry e) {
    return e.higher * 0x9e3779b1U >> (32 - SLOT_BITS);
}

// The same through a table. Returns false if two vertices wanted one slot.
static bool link_by_hashing(const entry *entries, size_t count, entry *latest, uint32_t *rings) {
    for (size_t i = 0; i < count; i++) {
        latest[slot_of(entries[i])] = entries[i];
    }
    uint32_t clash = 0;
    for (size_t i = 0; i < count; i++) {
        entry own = entries[i], before = latest[slot_of(own)];
        latest[slot_of(own)] = own;
        rings[own.half_edge] = before.half_edge;
        clash |= before.higher ^ own.higher;
    }
    return !clash;
}

static void link_group(hw_task *task, hw_arena *out, size_t group, void *user) {
    (void)out;
    ring_builder job = *(const ring_builder *)user;
    hw_arena *scratch = hw_scratch_begin(task);
    const uint32_t *members = job.grouped + job.starts[group];
    size_t count = job.starts[group + 1] - job.starts[group], first = group << job.group_bits;
    size_t width = hw_min_size((size_t)1 << job.group_bits, job.mesh->vertex_count - first);
    uint32_t *ends = HW_ALLOC_ZERO(scratch, uint32_t, width + 1);
    struct edge {
        uint32_t lower, higher;
    } *edges = HW_ALLOC(scratch, struct edge, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t a = hw_tail(job.mesh, members[i]), b = hw_head(job.mesh, members[i]);
        uint32_t lower = a < b ? a : b;
        edges[i] = (struct edge){lower - (uint32_t)first, a ^ b ^ lower};
    }
    for (size_t i = 0; i < count; i++) {
        ends[edges[i].lower]++;
    }
    hw_running_sums(task, ends, width);
    entry *entries = HW_ALLOC(scratch, entry, count), latest[1 << SLOT_BITS];
    for (size_t i = 0; i < count; i++) {
        entries[ends[edges[i].lower]++] = (entry){members[i], edges[i].higher};
    }
    for (uint32_t v = 0, begin = 0; v < width; begin = ends[v++]) {
        if (!link_by_hashing(entries + begin, ends[v] - begin, latest, job.rings)) {
            link_by_sorting(entries + begin, ends[v] - begin, job.rings);
        }
    }
}

uint32_t *hw_edge_rings(hw_arena *out, const hw_mesh *mesh) {
    hw_task *task = hw_arena_task(out);
    if (mesh->triangle_count >= HW_NO_INDEX / 3) {
        hw_fail(task, HW_ERROR_LIMIT, "%zu triangles are too many for one mesh",
                mesh->triangle_count);
    }
    size_t count = 3 * mesh->triangle_count;
    hw_arena *scratch = hw_scratch_begin(task);
    // Filling them lets each thread fault in its own pages.
    ring_builder job = {mesh, LEAST_GROUP_BITS, .rings = hw_alloc_indices(out, count)};
    job.grouped = HW_ALLOC(scratch, uint32_t, count);
    while (mesh->vertex_count >> job.group_bits >= MOST_GROUPS) {
        job.group_bits++;
    }
    size_t groups = (mesh->vertex_count >> job.group_bits) + 1;
    job.starts =
        hw_parallel_deal(scratch, mesh->triangle_count, groups, tally_groups, fill_groups, &job);
    hw_parallel_for(task, NULL, groups, link_group, &job);
    hw_scratch_end(scratch);
    return job.rings;
}
