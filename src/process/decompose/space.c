// Each node holds the offset to a point of the solid. Nodes by the surface are seeded from the
// triangles, and sweeps along each axis then hand the nearest on (Danielsson, 1980).
#include "process/decompose/space.h"

#include <string.h>

#include "base/parallel.h"

// An offset is three fields of ten bits, in steps of 1/32 cell. The top bits mark caps.
enum {
    SITE_STEPS = 32,
    FIELD_BITS = 10,
    FIELD_MASK = (1 << FIELD_BITS) - 1,
    FIELD_ZERO = 1 << (FIELD_BITS - 1),
    OWN_SITE = FIELD_ZERO | FIELD_ZERO << FIELD_BITS | FIELD_ZERO << 2 * FIELD_BITS,
    // So far off that a step along any axis leaves it too far to use, and within its fields.
    NO_SITE = 64 | 64 << FIELD_BITS | 64 << 2 * FIELD_BITS,
    SITE_RANGE = 8 * SITE_STEPS,
    PROBE_STRIDE = 4,
    ROWS_PER_TASK = 512,
};
static const uint32_t NEAR_CAP = 1U << 31, ON_CAP = 1U << 30;

static const double CELLS_PER_THRESHOLD = 2.5;
static const double LARGEST_CELL = 0.05;
static const double MAX_NODES = 4e6;

typedef struct mapping {
    hw_space *space;
    uint32_t *sites;
    uint8_t *depths;
} mapping;

static size_t node_count(const hw_lattice *lattice) {
    return lattice->size[0] * lattice->size[1] * lattice->size[2];
}

static hw_lattice choose_lattice(hw_box bounds, double threshold) {
    hw_lattice lattice = {.cell_size = hw_min(threshold / CELLS_PER_THRESHOLD, LARGEST_CELL)};
    for (;; lattice.cell_size *= 1.05) {
        // The odd margin keeps nodes off the faces of boxes.
        hw_box box = hw_box_expand(bounds, 1.37 * lattice.cell_size);
        lattice.origin = box.low;
        for (int axis = 0; axis < 3; axis++) {
            lattice.size[axis] =
                (size_t)(hw_component(hw_box_size(box), axis) / lattice.cell_size) + 2;
        }
        if ((double)node_count(&lattice) <= MAX_NODES) {
            return lattice;
        }
    }
}

HW_INLINE hw_vec3 to_cells(const hw_space *space, hw_vec3 point) {
    return hw_scale(hw_sub(point, space->lattice.origin), space->cells_per_unit);
}

static hw_vec3 from_cells(const hw_lattice *lattice, hw_vec3 cells) {
    return hw_add_scaled(lattice->origin, cells, lattice->cell_size);
}

HW_INLINE hw_vec3 nearest_node(const hw_lattice *lattice, hw_vec3 cells) {
    return hw_v3((int)hw_clamp(cells.x + 0.5, 0, (int)lattice->size[0] - 1),
                 (int)hw_clamp(cells.y + 0.5, 0, (int)lattice->size[1] - 1),
                 (int)hw_clamp(cells.z + 0.5, 0, (int)lattice->size[2] - 1));
}

HW_INLINE size_t node_index(const hw_lattice *lattice, hw_vec3 node) {
    return ((size_t)(int)node.x * lattice->size[1] + (size_t)(int)node.y) * lattice->size[2] +
           (size_t)(int)node.z;
}

size_t hw_node_near(const hw_space *space, hw_vec3 point) {
    const hw_lattice *lattice = &space->lattice;
    return node_index(lattice, nearest_node(lattice, to_cells(space, point)));
}

HW_INLINE int32_t field(uint32_t site, int axis) {
    return (int32_t)(site >> (axis * FIELD_BITS) & FIELD_MASK) - FIELD_ZERO;
}

HW_INLINE int32_t squared_steps(uint32_t site) {
    int32_t x = field(site, 0), y = field(site, 1), z = field(site, 2);
    return x * x + y * y + z * z;
}

HW_INLINE hw_i32x8 nearest_along(const hw_space *space, int axis, hw_f32x8 coordinates) {
    hw_f32x8 cells = (coordinates - (float)hw_component(space->lattice.origin, axis)) *
                         (float)space->cells_per_unit +
                     0.5F;
    hw_f32x8 last = hw_splat8((float)(int)space->lattice.size[axis] - 1);
    return __builtin_convertvector(hw_min8(hw_max8(cells, hw_splat8(0)), last), hw_i32x8);
}

HW_INLINE hw_f32x8 site_along(const hw_lattice *lattice, int axis, hw_i32x8 nodes, hw_i32x8 ways) {
    hw_i32x8 steps = nodes * SITE_STEPS + (ways >> axis * FIELD_BITS & FIELD_MASK) - FIELD_ZERO;
    return __builtin_convertvector(steps, hw_f32x8) * (float)(lattice->cell_size / SITE_STEPS) +
           (float)hw_component(lattice->origin, axis);
}

HW_INLINE void find_sites_body(const hw_space *restrict space, const hw_vec3x8 *points,
                               size_t count, hw_near_sites *restrict sites) {
    const hw_lattice *lattice = &space->lattice;
    for (size_t i = 0; i < count; i++) {
        hw_i32x8 x = nearest_along(space, 0, points[i].x), y = nearest_along(space, 1, points[i].y);
        hw_i32x8 z = nearest_along(space, 2, points[i].z), ways;
        hw_i32x8 nodes = (x * (int)lattice->size[1] + y) * (int)lattice->size[2] + z;
#pragma GCC unroll 8
        for (int lane = 0; lane < 8; lane++) {
            ways[lane] = (int32_t)space->sites[nodes[lane]];
        }
        sites[i] =
            (hw_near_sites){{site_along(lattice, 0, x, ways), site_along(lattice, 1, y, ways),
                             site_along(lattice, 2, z, ways)},
                            (ways != NO_SITE) & ((ways & (int32_t)NEAR_CAP) == 0)};
    }
}
HW_KERNEL(find_sites,
          (const hw_space *restrict space, const hw_vec3x8 *points, size_t count,
           hw_near_sites *restrict sites),
          (space, points, count, sites))

void hw_sites_near(const hw_space *space, const hw_vec3x8 *points, size_t count,
                   hw_near_sites *sites) {
    HW_DISPATCH(space->avx2, find_sites)(space, points, count, sites);
}

// The answer comes from a surrounding node that the point can see, or else from the back of a wall.
bool hw_is_inside(const hw_space *space, hw_vec3 point) {
    const hw_lattice *lattice = &space->lattice;
    hw_vec3 cells = to_cells(space, point), nodes[8];
    int inside_count = 0;
    for (int i = 0; i < 8; i++) {
        hw_vec3 toward = {i & 1 ? 0.5 : -0.5, i & 2 ? 0.5 : -0.5, i & 4 ? 0.5 : -0.5};
        nodes[i] = nearest_node(lattice, hw_add(cells, toward));
        inside_count += space->inside[node_index(lattice, nodes[i])];
    }
    if (inside_count == 8 || space->depths[hw_node_near(space, point)] > 2 * HW_DEPTH_STEPS) {
        return inside_count == 8;
    }
    size_t boundary_count = space->solid.cap_count + space->solid.wall_count;
    for (int i = 0; i < 8; i++) {
        hw_vec3 way = hw_sub(from_cells(lattice, nodes[i]), point);
        hw_hit hit = hw_bvh_cast(&space->bvh, (hw_ray){point, way, 0, 1});
        if (hit.triangle == HW_NO_TRIANGLE) {
            return space->inside[node_index(lattice, nodes[i])];
        }
        if (hit.triangle < boundary_count &&
            hw_dot(hw_face_normal(&space->solid.mesh, hit.triangle), way) > 0) {
            return true;
        }
    }
    return false;
}

// `point` is in cells, and within the lattice.
HW_INLINE void seed_point(const hw_lattice *lattice, uint32_t *sites, hw_vec3 point) {
    // The position in steps, from the corner of the first node's cell.
    uint32_t x = (uint32_t)(point.x * SITE_STEPS + (SITE_STEPS + 1) / 2.0);
    uint32_t y = (uint32_t)(point.y * SITE_STEPS + (SITE_STEPS + 1) / 2.0);
    uint32_t z = (uint32_t)(point.z * SITE_STEPS + (SITE_STEPS + 1) / 2.0);
    uint32_t *site =
        &sites[(x / SITE_STEPS * lattice->size[1] + y / SITE_STEPS) * lattice->size[2] +
               z / SITE_STEPS];
    const uint32_t bias = FIELD_ZERO - SITE_STEPS / 2;
    uint32_t way = (x % SITE_STEPS + bias) | (y % SITE_STEPS + bias) << FIELD_BITS |
                   (z % SITE_STEPS + bias) << 2 * FIELD_BITS;
    *site = squared_steps(way) < squared_steps(*site) ? way : *site;
}

typedef void point_fn(const hw_lattice *lattice, uint32_t *sites, hw_vec3 point);

// Visits points about `spacing` apart, in rows along the longest edge, so that a sliver takes one.
HW_INLINE void scan_triangle(const hw_space *space, uint32_t *sites, size_t triangle,
                             double spacing, point_fn *visit) {
    hw_vec3 p[3];
    double lengths[3];
    for (int i = 0; i < 3; i++) {
        p[i] = to_cells(space, hw_corner(&space->solid.mesh, triangle, i));
    }
    int first = 0;
    for (int i = 0; i < 3; i++) {
        lengths[i] = hw_distance_squared(p[i], p[(i + 1) % 3]);
        first = lengths[i] > lengths[first] ? i : first;
    }
    hw_vec3 a = p[first], b = p[(first + 1) % 3], apex = p[(first + 2) % 3];
    if (lengths[first] < spacing * spacing) {
        visit(&space->lattice, sites, hw_scale(hw_add(a, hw_add(b, apex)), 1.0 / 3));
        return;
    }
    double base = sqrt(lengths[first]);
    int rows = (int)(hw_length(hw_triangle_normal(a, b, apex)) / base / spacing) + 1;
    for (int row = 0; row < rows; row++) {
        double rise = (double)row / rows;
        int columns = (int)(base * (1 - rise) / spacing) + 1;
        hw_vec3 step = hw_scale(hw_sub(b, a), (1 - rise) / columns);
        hw_vec3 point = hw_add_scaled(hw_lerp(a, apex, rise), step, 0.5);
        for (int column = 0; column < columns; column++, point = hw_add(point, step)) {
            visit(&space->lattice, sites, point);
        }
    }
}

static void seed_surface(hw_task *task, const hw_space *space, uint32_t *sites) {
    for (size_t i = 0, count = node_count(&space->lattice); i < count; i++) {
        sites[i] = NO_SITE;
    }
    for (size_t t = 0; t < space->solid.mesh.triangle_count; t++) {
        scan_triangle(space, sites, t, 0.75, seed_point);
        if (t % 65536 == 0) {
            hw_check_cancel(task);
        }
    }
}

static void mark_around(const hw_lattice *lattice, uint32_t *sites, hw_vec3 point) {
    uint32_t *own = &sites[node_index(lattice, nearest_node(lattice, point))];
    if (*own & ON_CAP) {
        return;
    }
    *own |= ON_CAP;
    // The threshold, and the spacing of the points.
    const double reach = CELLS_PER_THRESHOLD + 2;
    hw_vec3 low = nearest_node(lattice, hw_sub(point, hw_v3(reach, reach, reach)));
    hw_vec3 high = nearest_node(lattice, hw_add(point, hw_v3(reach, reach, reach)));
    for (int x = (int)low.x; x <= (int)high.x; x++) {
        for (int y = (int)low.y; y <= (int)high.y; y++) {
            uint32_t *row = sites + node_index(lattice, hw_v3(x, y, 0));
            for (int z = (int)low.z; z <= (int)high.z; z++) {
                row[z] |= NEAR_CAP;
            }
        }
    }
}

// A hole smaller than a cell changes no depth that matters.
static void mark_caps(const hw_space *space, uint32_t *sites) {
    const hw_mesh *mesh = &space->solid.mesh;
    for (size_t t = 0; t < space->solid.cap_count; t++) {
        hw_vec3 corners[3] = {hw_corner(mesh, t, 0), hw_corner(mesh, t, 1), hw_corner(mesh, t, 2)};
        if (hw_longest_side(hw_point_bounds(corners, 3)) > space->lattice.cell_size) {
            scan_triangle(space, sites, t, 2, mark_around);
        }
    }
}

// Offers each node the site of another, which is `shift` away.
HW_INLINE void relax(uint32_t *restrict sites, const uint32_t *restrict others, size_t count,
                     uint32_t shift) {
    for (size_t i = 0; i < count; i++) {
        uint32_t offered = others[i] + shift;
        int32_t to_beat = squared_steps(sites[i]);
        to_beat = to_beat < SITE_RANGE * SITE_RANGE ? to_beat : SITE_RANGE * SITE_RANGE;
        sites[i] = squared_steps(offered) < to_beat ? offered : sites[i];
    }
}

// Forth and back over `count` runs of `length` nodes, which lie `stride` apart along `axis`.
HW_INLINE void sweep(uint32_t *sites, size_t count, size_t stride, size_t length, int axis) {
    uint32_t step = (uint32_t)SITE_STEPS << (axis * FIELD_BITS);
    for (size_t i = 1; i < count; i++) {
        relax(sites + i * stride, sites + (i - 1) * stride, length, -step);
    }
    for (size_t i = count - 1; i > 0; i--) {
        relax(sites + (i - 1) * stride, sites + i * stride, length, step);
    }
}

// Along z the nodes are neighbours in memory, so the sweep is made on a transposed copy.
HW_INLINE void sweep_slab_body(const mapping *map, size_t x, uint32_t *copy) {
    size_t rows = map->space->lattice.size[1], columns = map->space->lattice.size[2];
    uint32_t *slab = map->sites + x * rows * columns;
    const uint8_t *inside = map->space->inside + x * rows * columns;
    for (size_t y = 0; y < rows; y++) {
        for (size_t z = 0; z < columns; z++) {
            copy[z * rows + y] = inside[y * columns + z] ? OWN_SITE : slab[y * columns + z];
        }
    }
    sweep(copy, columns, rows, rows, 2);
    for (size_t y = 0; y < rows; y++) {
        for (size_t z = 0; z < columns; z++) {
            slab[y * columns + z] = copy[z * rows + y];
        }
    }
    sweep(slab, rows, columns, columns, 1);
}
HW_KERNEL(sweep_slab, (const mapping *map, size_t x, uint32_t *copy), (map, x, copy))

static void sweep_one_slab(hw_task *task, hw_arena *out, size_t x, void *user) {
    (void)out;
    const mapping *map = user;
    const size_t *size = map->space->lattice.size;
    uint32_t *copy = HW_ALLOC(hw_scratch_begin(task), uint32_t, size[1] * size[2]);
    HW_DISPATCH(map->space->avx2, sweep_slab)(map, x, copy);
}

HW_INLINE void finish_rows_body(const mapping *map, size_t begin, size_t end) {
    const size_t *size = map->space->lattice.size;
    size_t stride = size[1] * size[2];
    sweep(map->sites + begin, size[0], stride, end - begin, 0);
    for (size_t x = 0; x < size[0]; x++) {
        const uint32_t *restrict sites = map->sites + x * stride;
        uint8_t *restrict depths = map->depths + x * stride;
        for (size_t i = begin; i < end; i++) {
            int32_t depth =
                (int32_t)(sqrtf((float)squared_steps(sites[i])) * HW_DEPTH_STEPS / SITE_STEPS);
            depths[i] = (uint8_t)(depth < HW_DEEPEST ? depth : HW_DEEPEST);
        }
    }
}
HW_KERNEL(finish_rows, (const mapping *map, size_t begin, size_t end), (map, begin, end))

static void finish_range(size_t begin, size_t end, void *user) {
    HW_DISPATCH(((const mapping *)user)->space->avx2, finish_rows)(user, begin, end);
}

static bool is_peak(const uint8_t *depth, ptrdiff_t row, ptrdiff_t slab) {
    return *depth > depth[-1] && *depth >= depth[1] && *depth > depth[-row] &&
           *depth >= depth[row] && *depth > depth[-slab] && *depth >= depth[slab];
}

// A narrow pocket has a peak of depth. One too deep for the grid to show it spans a stride.
static void place_probes(hw_arena *out, hw_space *space, double threshold) {
    const hw_lattice *lattice = &space->lattice;
    const size_t *size = lattice->size;
    double least = (hw_min(threshold / lattice->cell_size, CELLS_PER_THRESHOLD) - 0.9);
    uint8_t least_depth = (uint8_t)hw_max(1, least * HW_DEPTH_STEPS);
    HW_ARRAY(hw_vec3) probes = {0};
    for (int x = 1; x + 1 < (int)size[0]; x++) {
        for (int y = 1; y + 1 < (int)size[1]; y++) {
            const uint8_t *row = space->depths + node_index(lattice, hw_v3(x, y, 0));
            bool on_stride = x % PROBE_STRIDE == 0 && y % PROBE_STRIDE == 0;
            for (int z = 1; z + 1 < (int)size[2]; z++) {
                bool peak = row[z] >= least_depth && row[z] < HW_DEEPEST &&
                            is_peak(row + z, (ptrdiff_t)size[2], (ptrdiff_t)(size[1] * size[2]));
                if (peak || (on_stride && z % PROBE_STRIDE == 0 &&
                             row[z] >= least_depth + HW_DEPTH_STEPS)) {
                    HW_PUSH(out, &probes, from_cells(lattice, hw_v3(x, y, z)));
                }
            }
        }
    }
    space->probes = probes.items;
    space->probe_count = probes.count;
    space->harmless = HW_ALLOC_ZERO(out, atomic_bool, probes.count);
}

static void prepare(hw_task *task, hw_arena *out, size_t step, void *user) {
    const mapping *map = user;
    hw_space *space = map->space;
    if (step == 0) {
        space->bvh = hw_bvh_build_with_back(out, &space->solid.mesh, space->solid.cap_count,
                                            &space->input_bvh);
    } else if (step == 1) {
        seed_surface(task, space, map->sites);
    } else {
        space->inside = hw_solid_inside_lattice(out, &space->solid, &space->lattice);
    }
}

hw_space hw_map_space(hw_task *task, hw_arena *out, const hw_solid *solid, double threshold) {
    hw_space space = {.solid = *solid, .lattice = choose_lattice(solid->bounds, threshold)};
    space.cells_per_unit = 1 / space.lattice.cell_size;
    space.avx2 = hw_use_avx2(task);
    const size_t *size = space.lattice.size;
    mapping map = {&space, HW_ALLOC(out, uint32_t, node_count(&space.lattice)),
                   HW_ALLOC(out, uint8_t, node_count(&space.lattice))};
    hw_parallel_for(task, out, 3, prepare, &map);
    hw_parallel_for(task, NULL, size[0], sweep_one_slab, &map);
    hw_parallel_ranges(task, size[1] * size[2], ROWS_PER_TASK, finish_range, &map);
    mark_caps(&space, map.sites);
    space.sites = map.sites;
    space.depths = map.depths;
    place_probes(out, &space, threshold);
    return space;
}
