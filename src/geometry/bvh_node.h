// What the builder and the searches of a BVH share.
#ifndef HW_GEOMETRY_BVH_NODE_H
#define HW_GEOMETRY_BVH_NODE_H

#include "base/simd_narrow.h"
#include "geometry/bvh.h"

enum {
    HW_BVH_WIDTH = 8,
    // Below this depth runs are halved by count, which ends within 11 more levels.
    HW_BVH_SPATIAL_DEPTH = 20,
};

#define HW_BVH_ITEM (1U << 31)
// Its square, tripled, is still a float.
#define HW_BVH_FAR_AWAY 1e18

// Unused children come last. Each is 0 and has an empty box, which no query reaches.
typedef struct hw_bvh_node {
    hw_f32x8 low[3], high[3];
    uint32_t child[HW_BVH_WIDTH]; // A node, or an item with HW_BVH_ITEM.
} hw_bvh_node;

static inline hw_f32x4 hw_bvh_local(const hw_bvh *bvh, hw_vec3 point) {
    hw_vec3 local = hw_scale(hw_sub(point, bvh->centre), bvh->scale);
    return (hw_f32x4){(float)hw_clamp(local.x, -HW_BVH_FAR_AWAY, HW_BVH_FAR_AWAY),
                      (float)hw_clamp(local.y, -HW_BVH_FAR_AWAY, HW_BVH_FAR_AWAY),
                      (float)hw_clamp(local.z, -HW_BVH_FAR_AWAY, HW_BVH_FAR_AWAY), 0};
}

#endif
