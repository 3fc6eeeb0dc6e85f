#include "process/pieces.h"

#include "base/map.h"
#include "base/parallel.h"
#include "geometry/topology.h"

// The curve has at least this many cells for each block, so that the cuts are not ragged.
enum { CELLS_PER_BLOCK = 1024, MAX_CURVE_BITS = 7 };
enum { VERTICES_PER_RANGE = 1 << 16 };

// Stands for the number of a vertex that more than one block uses.
static const uint32_t SHARED = HW_NO_INDEX - 1;

// Orders the triangles by the key of their first vertex. `starts` receives where each key begins,
// and is `key_count` + 2 zeros.
static hw_mesh sort_triangles(hw_arena *out, const hw_mesh *mesh, const uint32_t *keys,
                              size_t key_count, size_t *starts) {
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        starts[keys[mesh->triangles[t].v[0]] + 2]++;
    }
    for (size_t key = 0; key < key_count; key++) {
        starts[key + 2] += starts[key + 1];
    }
    hw_triangle *sorted = HW_ALLOC(out, hw_triangle, mesh->triangle_count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        sorted[starts[keys[mesh->triangles[t].v[0]] + 1]++] = mesh->triangles[t];
    }
    return (hw_mesh){mesh->vertices, mesh->vertex_count, sorted, mesh->triangle_count};
}

// A Z-order curve through a cube.
typedef struct curve {
    const hw_vec3 *points;
    hw_vec3 origin;
    double cells_per_metre;
    uint32_t *cells; // Of each point.
} curve;

// Puts two zeros between the bits of a byte.
static uint32_t spread_bits(uint32_t bits) {
    bits = (bits | bits << 8) & 0x00f00f;
    bits = (bits | bits << 4) & 0x0c30c3;
    return (bits | bits << 2) & 0x249249;
}

static void find_cells(size_t begin, size_t end, void *user) {
    const curve *c = user;
    for (size_t v = begin; v < end; v++) {
        hw_vec3 cell = hw_scale(hw_sub(c->points[v], c->origin), c->cells_per_metre);
        c->cells[v] = spread_bits((uint32_t)cell.x) | spread_bits((uint32_t)cell.y) << 1 |
                      spread_bits((uint32_t)cell.z) << 2;
    }
}

static hw_mesh sort_along_curve(hw_arena *out, const hw_mesh *mesh, size_t block_count) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    int bits = 1;
    while (bits < MAX_CURVE_BITS && (size_t)1 << 3 * bits < CELLS_PER_BLOCK * block_count) {
        bits++;
    }
    hw_box bounds = hw_point_bounds(mesh->vertices, mesh->vertex_count);
    curve c = {mesh->vertices, bounds.low, ((1 << bits) - 0.5) / hw_longest_side(bounds),
               HW_ALLOC(scratch, uint32_t, mesh->vertex_count)};
    hw_parallel_ranges(task, mesh->vertex_count, VERTICES_PER_RANGE, find_cells, &c);
    size_t cell_count = (size_t)1 << 3 * bits;
    hw_mesh sorted = sort_triangles(out, mesh, c.cells, cell_count,
                                    HW_ALLOC_ZERO(scratch, size_t, cell_count + 2));
    hw_scratch_end(scratch);
    return sorted;
}

// Some of a mesh's triangles, on vertices of their own.
typedef struct piece {
    hw_mesh mesh;
    const uint32_t *sources; // The number of each vertex in the whole mesh.
} piece;

// `numbers` holds SHARED or HW_NO_INDEX for each vertex, and the piece writes to those that are its
// alone.
static piece cut_piece(hw_arena *out, const hw_mesh *whole, size_t begin, size_t end,
                       uint32_t *numbers) {
    uint32_t *corners = HW_COPY(out, uint32_t, whole->triangles + begin, 3 * (end - begin));
    uint32_t *sources = HW_ALLOC(out, uint32_t, 3 * (end - begin) + 1), count = 0;
    hw_map shared = {0};
    for (uint32_t *v = corners; v < corners + 3 * (end - begin); v++) {
        bool added = numbers[*v] == HW_NO_INDEX;
        sources[count] = *v;
        if (numbers[*v] == SHARED) {
            hw_map_value *number = hw_map_insert(out, &shared, *v, &added);
            number->index = added ? count : number->index;
            *v = (uint32_t)number->index;
        } else {
            *v = numbers[*v] = (uint32_t)hw_min_size(numbers[*v], count);
        }
        count += added;
    }
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, count);
    for (size_t v = 0; v < count; v++) {
        vertices[v] = whole->vertices[sources[v]];
    }
    return (piece){{vertices, count, (const hw_triangle *)corners, end - begin}, sources};
}

typedef struct block_result {
    piece kept;
    double error;
    bool has_survivors;
} block_result;

typedef struct block_job {
    hw_mesh sorted;
    size_t count;
    hw_block_fn *reduce;
    const void *user;
    uint32_t *numbers;   // For cut_piece.
    uint32_t *survivors; // By their numbers in the whole mesh, until the blocks are joined.
    block_result *results;
} block_job;

static size_t block_start(const block_job *job, size_t block) {
    return job->sorted.triangle_count * block / job->count;
}

static void mark_shared(const block_job *job) {
    // Until then, each holds the last block that used it.
    uint32_t *users = job->numbers;
    for (uint32_t block = 0; block < job->count; block++) {
        for (size_t h = 3 * block_start(job, block), end = 3 * block_start(job, block + 1); h < end;
             h++) {
            uint32_t *user = &users[hw_tail(&job->sorted, (uint32_t)h)];
            *user = ((*user == HW_NO_INDEX) | (*user == block)) ? block : SHARED;
        }
    }
    for (size_t v = 0; v < job->sorted.vertex_count; v++) {
        users[v] = users[v] == SHARED ? SHARED : HW_NO_INDEX;
    }
}

static void reduce_block(hw_task *task, hw_arena *out, size_t index, void *user) {
    const block_job *job = user;
    hw_arena *scratch = hw_scratch_begin(task);
    piece block = cut_piece(scratch, &job->sorted, block_start(job, index),
                            block_start(job, index + 1), job->numbers);
    size_t count = block.mesh.vertex_count;
    bool *pinned = HW_ALLOC(scratch, bool, count);
    for (size_t v = 0; v < count; v++) {
        pinned[v] = job->numbers[block.sources[v]] == SHARED;
    }
    hw_reduction reduced = job->reduce(scratch, &block.mesh, pinned, job->user);
    for (size_t v = 0; reduced.survivors && v < count; v++) {
        if (!pinned[v]) {
            job->survivors[block.sources[v]] = block.sources[reduced.survivors[v]];
        }
    }
    const hw_mesh *left = &reduced.surface.mesh;
    piece kept = cut_piece(out, left, 0, left->triangle_count, hw_alloc_indices(scratch, count));
    uint32_t *sources = (uint32_t *)kept.sources;
    for (size_t v = 0; v < kept.mesh.vertex_count; v++) {
        sources[v] = block.sources[sources[v]];
    }
    job->results[index] =
        (block_result){kept, reduced.surface.error_metres, reduced.survivors != NULL};
}

static hw_reduction join_blocks(hw_arena *out, hw_arena *scratch, const block_job *job) {
    size_t most_vertices = 0, triangle_count = 0, vertex_count = 0;
    double error = 0;
    for (const block_result *block = job->results; block < job->results + job->count; block++) {
        most_vertices += block->kept.mesh.vertex_count;
        triangle_count += block->kept.mesh.triangle_count;
        error = hw_max(error, block->error);
    }
    hw_vec3 *vertices = HW_ALLOC(out, hw_vec3, most_vertices);
    uint32_t *corners = HW_ALLOC(out, uint32_t, 3 * triangle_count), *next = corners;
    uint32_t *numbers = hw_alloc_indices(scratch, job->sorted.vertex_count);
    for (const block_result *block = job->results; block < job->results + job->count; block++) {
        const piece *kept = &block->kept;
        for (size_t v = 0; v < kept->mesh.vertex_count; v++) {
            if (numbers[kept->sources[v]] == HW_NO_INDEX) {
                numbers[kept->sources[v]] = (uint32_t)vertex_count;
                vertices[vertex_count++] = kept->mesh.vertices[v];
            }
        }
        for (uint32_t h = 0; h < 3 * kept->mesh.triangle_count; h++) {
            *next++ = numbers[kept->sources[hw_tail(&kept->mesh, h)]];
        }
    }
    uint32_t *survivors = job->results->has_survivors ? job->survivors : NULL;
    for (size_t v = 0; survivors && v < job->sorted.vertex_count; v++) {
        survivors[v] = numbers[survivors[v]];
    }
    hw_mesh joined = {vertices, vertex_count, (const hw_triangle *)corners, triangle_count};
    return (hw_reduction){{joined, error}, survivors};
}

hw_reduction hw_reduce_blocks(hw_arena *out, const hw_mesh *mesh, hw_block_fn *reduce,
                              const void *user) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    size_t count = hw_count_blocks(mesh);
    block_job job = {.sorted = sort_along_curve(scratch, mesh, count),
                     .count = count,
                     .reduce = reduce,
                     .user = user,
                     .numbers = hw_alloc_indices(scratch, mesh->vertex_count),
                     .survivors = hw_alloc_sets(out, mesh->vertex_count),
                     .results = HW_ALLOC(scratch, block_result, count)};
    mark_shared(&job);
    hw_parallel_for(task, scratch, count, reduce_block, &job);
    hw_reduction joined = join_blocks(out, scratch, &job);
    hw_scratch_end(scratch);
    return joined;
}

hw_part_groups hw_group_parts(hw_arena *out, const hw_mesh *mesh, size_t least_triangles) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    uint32_t *sets = hw_alloc_sets(scratch, mesh->vertex_count);
    uint32_t *sizes = HW_ALLOC_ZERO(scratch, uint32_t, mesh->vertex_count);
    for (const hw_triangle *t = mesh->triangles; t < mesh->triangles + mesh->triangle_count; t++) {
        hw_unite_sets(sets, t->v[0], t->v[1]);
        hw_unite_sets(sets, t->v[0], t->v[2]);
        sizes[t->v[0]]++;
    }
    // Each vertex points to a lesser one of its part, or else names the part.
    for (size_t v = mesh->vertex_count; v-- > 0;) {
        sizes[sets[v]] += sets[v] == v ? 0 : sizes[v];
    }
    hw_part_groups groups = {0};
    uint32_t *group_of = HW_ALLOC(scratch, uint32_t, mesh->vertex_count);
    for (size_t v = 0, size = least_triangles; v < mesh->vertex_count; v++) {
        if (sets[v] == v) {
            groups.part_count++;
            groups.count += size >= least_triangles;
            size = (size >= least_triangles ? 0 : size) + sizes[v];
        }
        group_of[v] = sets[v] == v ? (uint32_t)groups.count - 1 : group_of[sets[v]];
    }
    size_t *starts = HW_ALLOC_ZERO(out, size_t, groups.count + 2);
    groups.sorted =
        groups.count > 1 ? sort_triangles(out, mesh, group_of, groups.count, starts) : *mesh;
    starts[groups.count] = mesh->triangle_count;
    groups.starts = starts;
    hw_scratch_end(scratch);
    return groups;
}

typedef struct group_job {
    const hw_part_groups *groups;
    hw_group_fn *remake;
    const void *user;
    uint32_t *numbers; // For cut_piece.
    hw_mesh *meshes;
    double *errors;
} group_job;

static void remake_group(hw_task *task, hw_arena *out, size_t index, void *user) {
    const group_job *job = user;
    hw_arena *scratch = hw_scratch_begin(task);
    const size_t *starts = job->groups->starts + index;
    piece group = cut_piece(scratch, &job->groups->sorted, starts[0], starts[1], job->numbers);
    hw_surface remade = job->remake(scratch, &group.mesh, job->user);
    job->meshes[index] = hw_mesh_compact(out, &remade.mesh);
    job->errors[index] = remade.error_metres;
}

hw_surface hw_remake_groups(hw_arena *out, const hw_part_groups *groups, hw_group_fn *remake,
                            const void *user) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    group_job job = {groups,
                     remake,
                     user,
                     hw_alloc_indices(scratch, groups->sorted.vertex_count),
                     HW_ALLOC(scratch, hw_mesh, groups->count),
                     HW_ALLOC(scratch, double, groups->count)};
    hw_parallel_for(task, scratch, groups->count, remake_group, &job);
    hw_surface joined = {hw_mesh_concatenate(out, job.meshes, groups->count), 0};
    for (size_t i = 0; i < groups->count; i++) {
        joined.error_metres = hw_max(joined.error_metres, job.errors[i]);
    }
    hw_scratch_end(scratch);
    return joined;
}
