// The hull of all is the hull of the blocks' hulls, and a block fits in a core's cache.
#include "geometry/large_hull.h"

#include "base/blocks.h"

enum { LEAST_POINTS = 8 * HW_BLOCK };

// The share of the tolerance that the blocks use.
static const double THINNING_SHARE = 0.25;

typedef struct thinning {
    const hw_vec3 *points;
    size_t count;
    double tolerance;
    hw_mesh *kept; // For each block, only vertices.
    double *stick_outs;
} thinning;

static void thin_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    (void)task;
    const thinning *job = user;
    const hw_vec3 *points = job->points + block * HW_BLOCK;
    size_t count = hw_min_size(HW_BLOCK, job->count - block * HW_BLOCK);
    hw_fitted_hull hull =
        hw_fit_hull(out, points, count, (hw_hull_limits){job->tolerance, SIZE_MAX, 0});
    bool flat = hull.mesh.triangle_count == 0;
    job->kept[block] =
        flat ? (hw_mesh){points, count} : (hw_mesh){hull.mesh.vertices, hull.mesh.vertex_count};
    job->stick_outs[block] = flat ? 0 : hull.stick_out;
}

hw_fitted_hull hw_fit_large_hull(hw_arena *out, const hw_vec3 *points, size_t count,
                                 hw_hull_limits limits) {
    if (count < LEAST_POINTS) {
        return hw_fit_hull(out, points, count, limits);
    }
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    size_t blocks = hw_block_count(count);
    thinning job = {points, count, THINNING_SHARE * limits.tolerance,
                    HW_ALLOC(scratch, hw_mesh, blocks), HW_ALLOC(scratch, double, blocks)};
    hw_parallel_for(task, scratch, blocks, thin_block, &job);
    double lost = 0;
    for (size_t block = 0; block < blocks; block++) {
        lost = hw_max(lost, job.stick_outs[block]);
    }
    hw_mesh kept = hw_mesh_concatenate(scratch, job.kept, blocks);
    limits.tolerance -= job.tolerance;
    hw_fitted_hull hull = hw_fit_hull(out, kept.vertices, kept.vertex_count, limits);
    hull.stick_out += lost;
    hw_scratch_end(scratch);
    return hull;
}
