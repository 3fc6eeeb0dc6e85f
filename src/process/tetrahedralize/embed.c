#include <string.h>

#include "base/map.h"
#include "base/parallel.h"
#include "geometry/bvh.h"
#include "geometry/distance.h"
#include "process/tetrahedralize/tet.h"
#include "process/tetrahedralize/tetrahedralize.h"

enum { EMBED_BLOCK = 2048, RECENT_COUNT = 512 };

typedef struct embedding_job {
    const hw_tets *tets;
    hw_bvh tree;
    const hw_vec3 *points;
    hw_embedding *results;
} embedding_job;

typedef struct tet_search {
    const hw_tets *tets;
    hw_vec3 point;
    hw_embedding best;
} tet_search;

static double try_tet(uint32_t index, double limit, void *user) {
    tet_search *search = user;
    const hw_vec3 *p = search->tets->vertices;
    hw_tet tet = search->tets->tets[index];
    hw_embedding found = {index};
    double total = 0;
    double least = INFINITY;
    for (uint32_t corner = 0; corner < 4; corner++) {
        hw_triangle face = hw_tet_face(tet, corner);
        hw_vec3 normal = hw_triangle_normal(p[face.v[0]], p[face.v[1]], p[face.v[2]]);
        double weight = hw_dot(normal, hw_sub(p[face.v[0]], search->point));
        if (weight < 0 && weight * weight >= limit * hw_length_squared(normal)) {
            return limit;
        }
        found.weights[corner] = weight;
        total += weight;
    }
    for (uint32_t corner = 0; corner < 4; corner++) {
        if (found.weights[corner] < 0) {
            hw_triangle face = hw_tet_face(tet, corner);
            hw_vec3 closest =
                hw_closest_on_triangle(search->point, p[face.v[0]], p[face.v[1]], p[face.v[2]]);
            least = hw_min(least, hw_distance_squared(search->point, closest));
        }
        found.weights[corner] /= total;
    }
    bool is_inside = least == INFINITY;
    if (is_inside || least < limit) {
        search->best = found;
        return is_inside ? -INFINITY : least;
    }
    return limit;
}

static void embed_range(size_t begin, size_t end, void *user) {
    const embedding_job *job = user;
    tet_search search = {job->tets};
    size_t recent[RECENT_COUNT] = {0};
    for (size_t i = begin; i < end; i++) {
        search.point = job->points[i];
        // An STL file gives each position about six times.
        size_t *twin = &recent[hw_hash_bytes(&search.point, sizeof search.point) % RECENT_COUNT];
        if (*twin >= begin && *twin < i && hw_vec3_equal(job->points[*twin], search.point)) {
            memcpy(&job->results[i], &job->results[*twin], sizeof *job->results);
            continue;
        }
        *twin = i;
        double limit = try_tet(search.best.tet, INFINITY, &search);
        if (limit > 0) {
            hw_bvh_visit_near(&job->tree, search.point, limit, try_tet, &search);
        }
        // Field by field, so that the padding stays zero in the cache.
        job->results[i].tet = search.best.tet;
        memcpy(job->results[i].weights, search.best.weights, sizeof search.best.weights);
    }
}

hw_embedding *hw_embed_points(hw_task *task, hw_arena *out, const hw_tets *tets,
                              const hw_vec3 *points, size_t count) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_box *boxes = HW_ALLOC(scratch, hw_box, tets->tet_count);
    for (size_t i = 0; i < tets->tet_count; i++) {
        boxes[i] = hw_empty_box();
        for (int k = 0; k < 4; k++) {
            boxes[i] = hw_box_include(boxes[i], tets->vertices[tets->tets[i].v[k]]);
        }
    }
    embedding_job job = {tets, hw_bvh_build_boxes(scratch, boxes, tets->tet_count), points,
                         HW_ALLOC_ZERO(out, hw_embedding, count)};
    hw_parallel_ranges(task, count, EMBED_BLOCK, embed_range, &job);
    hw_scratch_end(scratch);
    return job.results;
}
