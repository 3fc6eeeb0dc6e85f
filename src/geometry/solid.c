// Decides which parts of a soup bound a solid, and which way they face.
#include "geometry/solid.h"

#include "base/blocks.h"
#include "base/map.h"
#include "geometry/locality.h"
#include "geometry/solid_holes.h"
#include "geometry/solid_rays.h"
#include "geometry/weld.h"

// Shares of the longest side.
static const double DEFAULT_SHELL_THICKNESS = 0.0025;
static const double LEAST_THICKNESS = 1e-6; // A closed part thinner than this is a sheet.
static const double PINHOLE_WIDTH = 0.015;  // All that may be missing from a two-sided solid.
static const double COVER_GAP = 0.002;      // How far beyond a hole we look for what covers it.
static const double CAVITY_DEPTH = 1e-5;    // How far into a cavity we look for what surrounds it.

// Shares of a part's area. The mouth of a single-walled mug is about 0.17, and of a tall vase 0.08.
static const double SMALL_OPENING = 0.06, ALL_OPENINGS = 0.5;
static const double LARGEST_UNDERSIDE = 0.8; // Beyond this the part is a lid or a terrain.

// An underside lies within this share of the height, and its normal is this near to straight down.
static const double UNDERSIDE_HEIGHT = 0.25, UNDERSIDE_COSINE = 0.85;

// The winding number of other parts, beyond which they cover a hole. A lid gives 0.5.
static const double COVERING_WINDING = 0.3;
// A part that faces inwards is a cavity if this share of it is within others.
static const double CAVITY_SHARE = 0.75;
// The least area along one normal that makes a part flat, as a share of all of its area.
static const double FLAT_SHARE = 0.999;

// With this share of the area in loose sheets, cracks of this share of the longest side are welded
// too, if that makes a solid of most of them.
static const double BROKEN_SHARE = 0.1, WIDE_CRACK = 0.005;

enum { HOLE_PROBES = 8, CAVITY_PROBES = 32 };

typedef struct part_facts {
    hw_vec3 apex; // On the part. The volume is summed from here.
    double area, two_sided_area;
    double volume;                       // With all holes capped.
    double open_area, open_area_squares; // Sums over the holes that count as openings.
    hw_vec3 facing; // The normal of the largest triangle, for a part that is a sheet.
    bool has_holes, is_solid, is_reversed;
} part_facts;

typedef struct sorter {
    hw_arena *scratch;
    hw_oriented surface;
    hw_box bounds;
    double size;
    hw_parts parts;
    part_facts *facts;
    hw_holes holes;
} sorter;

// A point that stands for some area of a part or a hole.
typedef struct probe {
    uint32_t owner;
    double area;
} probe;

typedef struct probe_list {
    HW_ARRAY(hw_vec3) points;
    HW_ARRAY(probe) probes;
} probe_list;

typedef bool part_filter(const part_facts *part);

static bool is_two_sided(const part_facts *part) {
    return part->two_sided_area > part->area / 2;
}

static bool is_one_sided(const part_facts *part) {
    return !is_two_sided(part);
}

static bool is_solid(const part_facts *part) {
    return part->is_solid;
}

static bool faces_inwards(const part_facts *part) {
    return (part->volume < 0) != part->is_reversed;
}

static bool is_outward_solid(const part_facts *part) {
    return part->is_solid && !faces_inwards(part);
}

static double cone_volume(const hw_mesh *mesh, size_t t, hw_vec3 apex) {
    return hw_dot(hw_face_normal(mesh, t), hw_sub(hw_corner(mesh, t, 0), apex)) / 6;
}

// What one block of triangles adds to a part.
typedef struct part_share {
    uint32_t part;
    hw_vec3 apex, facing, normal_sum;
    double area, two_sided_area, six_volumes;
} part_share;

typedef HW_ARRAY(part_share) share_list;

typedef struct measuring {
    const sorter *sorter;
    share_list *of_block;
} measuring;

// Adds triangles from `t` on, for as long as they are of the share's part. Returns the next.
static size_t measure_run(const sorter *s, size_t t, size_t end, part_share *share) {
    const hw_mesh *mesh = &s->surface.mesh;
    part_share sum = *share;
    for (; t < end && s->parts.of_triangle[t] == sum.part; t++) {
        hw_vec3 normal = hw_face_normal(mesh, t);
        double area = hw_length(normal) / 2;
        sum.area += area;
        sum.two_sided_area += s->surface.two_sided[t] ? area : 0;
        sum.six_volumes += hw_dot(normal, hw_sub(hw_corner(mesh, t, 0), sum.apex));
        sum.normal_sum = hw_add(sum.normal_sum, normal);
        if (hw_length_squared(normal) > hw_length_squared(sum.facing)) {
            sum.facing = normal;
        }
    }
    *share = sum;
    return t;
}

static void measure_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    const measuring *job = user;
    const sorter *s = job->sorter;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_map places = {0};
    share_list shares = {0};
    size_t end = hw_min_size((block + 1) * HW_BLOCK, s->surface.mesh.triangle_count);
    for (size_t t = block * HW_BLOCK; t < end;) {
        bool added;
        hw_map_value *place = hw_map_insert(scratch, &places, s->parts.of_triangle[t], &added);
        if (added) {
            place->index = shares.count;
            HW_PUSH(out, &shares,
                    (part_share){s->parts.of_triangle[t], hw_corner(&s->surface.mesh, t, 0)});
        }
        t = measure_run(s, t, end, &shares.items[place->index]);
    }
    job->of_block[block] = shares;
}

static void add_share(part_facts *part, const part_share *share) {
    part->area += share->area;
    part->two_sided_area += share->two_sided_area;
    part->volume +=
        (share->six_volumes + hw_dot(share->normal_sum, hw_sub(share->apex, part->apex))) / 6;
    if (hw_length_squared(share->facing) > hw_length_squared(part->facing)) {
        part->facing = share->facing;
    }
}

static void measure_parts(sorter *s) {
    hw_task *task = hw_arena_task(s->scratch);
    hw_arena *scratch = hw_scratch_begin(task);
    size_t blocks = hw_block_count(s->surface.mesh.triangle_count);
    measuring job = {s, HW_ALLOC(scratch, share_list, blocks)};
    hw_parallel_for(task, scratch, blocks, measure_block, &job);
    s->facts = HW_ALLOC_ZERO(s->scratch, part_facts, s->parts.count);
    for (size_t block = 0, seen = 0; block < blocks; block++) {
        for (size_t i = 0; i < job.of_block[block].count; i++) {
            const part_share *share = &job.of_block[block].items[i];
            if (share->part == seen) {
                s->facts[seen++].apex = share->apex;
            }
            add_share(&s->facts[share->part], share);
        }
    }
    hw_scratch_end(scratch);
    for (const hw_hole *hole = s->holes.items; hole < s->holes.items + s->holes.count; hole++) {
        part_facts *part = &s->facts[hole->part];
        part->has_holes = true;
        for (size_t t = 0; t < hole->cap.triangle_count; t++) {
            part->volume += cone_volume(&hole->cap, t, part->apex);
        }
    }
}

static size_t count_cap_triangles(const sorter *s, part_filter *wanted) {
    size_t count = 0;
    for (size_t i = 0; i < s->holes.count; i++) {
        count +=
            wanted(&s->facts[s->holes.items[i].part]) ? s->holes.items[i].cap.triangle_count : 0;
    }
    return count;
}

typedef struct part_choice {
    const sorter *sorter;
    part_filter *wanted;
} part_choice;

static size_t keep_wanted(size_t begin, size_t end, void *kept, const void *user) {
    const part_choice *choice = user;
    const sorter *s = choice->sorter;
    hw_triangle *triangles = kept;
    size_t count = 0;
    for (size_t t = begin; t < end; t++) {
        const part_facts *part = &s->facts[s->parts.of_triangle[t]];
        if (choice->wanted(part)) {
            hw_triangle triangle = s->surface.mesh.triangles[t];
            triangles[count++] = part->is_reversed ? hw_reversed(triangle) : triangle;
        }
    }
    return count;
}

// Writes the caps of the wanted parts, then their own triangles, and returns the count.
static size_t write_closed(const sorter *s, part_filter *wanted, hw_triangle *triangles) {
    size_t count = 0;
    for (const hw_hole *hole = s->holes.items; hole < s->holes.items + s->holes.count; hole++) {
        const part_facts *part = &s->facts[hole->part];
        for (size_t t = 0; wanted(part) && t < hole->cap.triangle_count; t++) {
            hw_triangle triangle = hole->cap.triangles[t];
            triangles[count++] = part->is_reversed ? hw_reversed(triangle) : triangle;
        }
    }
    return count + hw_parallel_keep(hw_arena_task(s->scratch), s->surface.mesh.triangle_count,
                                    triangles + count, sizeof *triangles, keep_wanted,
                                    &(part_choice){s, wanted});
}

// The winding numbers of the wanted parts, capped, at the probes.
static const int32_t *wind_probes(const sorter *s, part_filter *wanted, const probe_list *list) {
    hw_mesh closed = s->surface.mesh;
    hw_triangle *triangles =
        HW_ALLOC(s->scratch, hw_triangle, closed.triangle_count + count_cap_triangles(s, wanted));
    closed.triangle_count = write_closed(s, wanted, triangles);
    closed.triangles = triangles;
    return hw_winding_numbers(s->scratch, &closed, list->points.items, list->points.count);
}

// Lays probes on a run of triangles, one for each `step.area`, at a height above them. `progress`
// is the area since the last probe.
static void probe_triangle(const sorter *s, probe_list *list, const hw_mesh *mesh, size_t t,
                           probe step, double height, double *progress) {
    hw_vec3 normal = hw_face_normal(mesh, t);
    for (*progress += hw_length(normal) / 2; *progress > step.area / 2; *progress -= step.area) {
        // The plastic number's sequence spreads several probes over one large triangle.
        double index = (double)list->points.count + 0.5;
        double u = fmod(index * 0.7548776662466927, 1), w = fmod(index * 0.5698402909980532, 1);
        hw_vec3 base = hw_lerp(hw_corner(mesh, t, 1), hw_corner(mesh, t, 2), w);
        hw_vec3 point = hw_lerp(hw_corner(mesh, t, 0), base, sqrt(u));
        HW_PUSH(s->scratch, &list->points, hw_add_scaled(point, hw_normalize(normal), height));
        HW_PUSH(s->scratch, &list->probes, step);
    }
}

// The share of all directions from the point that meet the mesh, signed (Van Oosterom and Strackee
// 1983).
static double fractional_winding(const hw_mesh *mesh, hw_vec3 point) {
    double sum = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        hw_vec3 a = hw_normalize(hw_sub(hw_corner(mesh, t, 0), point));
        hw_vec3 b = hw_normalize(hw_sub(hw_corner(mesh, t, 1), point));
        hw_vec3 c = hw_normalize(hw_sub(hw_corner(mesh, t, 2), point));
        sum += atan2(hw_dot(a, hw_cross(b, c)), 1 + hw_dot(a, b) + hw_dot(b, c) + hw_dot(c, a));
    }
    return sum / (2 * HW_PI);
}

// What the caps of other parts add to the winding number at a point. Distant ones add little.
static double winding_of_other_caps(const sorter *s, uint32_t part, hw_vec3 point) {
    double sum = 0;
    for (size_t i = 0; i < hw_min_size(s->holes.count, HW_MAJOR_HOLES); i++) {
        const hw_hole *hole = &s->holes.items[i];
        hw_box near = hw_box_expand(hole->bounds, sqrt(hole->area));
        if (hole->part != part && is_one_sided(&s->facts[hole->part]) &&
            hw_boxes_overlap(near, (hw_box){point, point})) {
            sum += fractional_winding(&hole->cap, point);
        }
    }
    return sum;
}

static bool is_underside(const sorter *s, const hw_hole *hole) {
    const part_facts *part = &s->facts[hole->part];
    double downward = faces_inwards(part) ? hole->normal.z : -hole->normal.z;
    return is_one_sided(part) && downward > UNDERSIDE_COSINE * hw_length(hole->normal) &&
           hole->area < LARGEST_UNDERSIDE * part->area &&
           hole->bounds.high.z - s->bounds.low.z < UNDERSIDE_HEIGHT * hw_box_size(s->bounds).z;
}

static bool has_thickness(const sorter *s, const part_facts *part) {
    double scale = hw_min(s->size, sqrt(part->area));
    return 2 * fabs(part->volume) > LEAST_THICKNESS * scale * part->area;
}

static void sum_openings(sorter *s, const double *open_areas) {
    for (part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        part->open_area = part->open_area_squares = 0;
    }
    for (size_t i = 0; i < s->holes.count; i++) {
        s->facts[s->holes.items[i].part].open_area += open_areas[i];
        s->facts[s->holes.items[i].part].open_area_squares += open_areas[i] * open_areas[i];
    }
}

// Areas add as squares, so that many small holes are less of an opening than one large one.
static bool is_nearly_closed(const sorter *s, const part_facts *part) {
    double pinhole = PINHOLE_WIDTH * s->size;
    return sqrt(part->open_area_squares) <= SMALL_OPENING * part->area &&
           part->open_area <= (is_one_sided(part) ? ALL_OPENINGS * part->area : pinhole * pinhole);
}

// A hole is no opening where other parts cover it, as a seat does the top of a chair's leg.
static void discount_covered_holes(const sorter *s, double *open_areas) {
    probe_list list = {0};
    for (uint32_t i = 0; i < s->holes.count; i++) {
        const hw_hole *hole = &s->holes.items[i];
        const part_facts *part = &s->facts[hole->part];
        if (open_areas[i] == 0 || is_nearly_closed(s, part) || is_two_sided(part) ||
            !has_thickness(s, part)) {
            continue;
        }
        double height = (faces_inwards(part) ? -COVER_GAP : COVER_GAP) * s->size, progress = 0;
        for (size_t t = 0; t < hole->cap.triangle_count; t++) {
            probe_triangle(s, &list, &hole->cap, t, (probe){i, hole->area / HOLE_PROBES}, height,
                           &progress);
        }
    }
    const int32_t *windings = list.probes.count > 0 ? wind_probes(s, is_one_sided, &list) : NULL;
    for (size_t i = 0; i < list.probes.count; i++) {
        probe at = list.probes.items[i];
        uint32_t part = s->holes.items[at.owner].part;
        double others = windings[i] - winding_of_other_caps(s, part, list.points.items[i]);
        open_areas[at.owner] -= fabs(others) > COVERING_WINDING ? at.area : 0;
    }
}

static void choose_solids(sorter *s) {
    double *open_areas = HW_ALLOC(s->scratch, double, s->holes.count);
    for (size_t i = 0; i < s->holes.count; i++) {
        open_areas[i] = is_underside(s, &s->holes.items[i]) ? 0 : s->holes.items[i].area;
    }
    sum_openings(s, open_areas);
    if (s->parts.count > 1) {
        discount_covered_holes(s, open_areas);
        sum_openings(s, open_areas);
    }
    for (part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        part->is_solid = has_thickness(s, part) && is_nearly_closed(s, part);
    }
}

// Reverses a mesh that is inside out as a whole, then each inward part that is not a cavity.
static void face_outwards(sorter *s) {
    double volume = 0;
    for (const part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        volume += part->is_solid && is_one_sided(part) ? part->volume : 0;
    }
    bool any_inward = false;
    for (part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        part->is_reversed = part->is_solid && (is_one_sided(part) ? volume : part->volume) < 0;
        any_inward |= part->is_solid && faces_inwards(part);
    }
    if (!any_inward) {
        return;
    }
    probe_list list = {0};
    double *progress = HW_ALLOC_ZERO(s->scratch, double, s->parts.count);
    for (size_t t = 0; t < s->surface.mesh.triangle_count; t++) {
        uint32_t index = s->parts.of_triangle[t];
        const part_facts *part = &s->facts[index];
        if (part->is_solid && faces_inwards(part)) {
            double height = (part->is_reversed ? -CAVITY_DEPTH : CAVITY_DEPTH) * s->size;
            probe_triangle(s, &list, &s->surface.mesh, t,
                           (probe){index, part->area / CAVITY_PROBES}, height, &progress[index]);
        }
    }
    const int32_t *windings = wind_probes(s, is_outward_solid, &list);
    double *enclosed = HW_ALLOC_ZERO(s->scratch, double, s->parts.count);
    for (size_t i = 0; i < list.probes.count; i++) {
        enclosed[list.probes.items[i].owner] += windings[i] > 0 ? list.probes.items[i].area : 0;
    }
    for (size_t i = 0; i < s->parts.count; i++) {
        part_facts *part = &s->facts[i];
        part->is_reversed ^=
            part->is_solid && faces_inwards(part) && enclosed[i] < CAVITY_SHARE * part->area;
    }
}

// Writes the sheets and returns the count. Of a flat sheet with a front and a back, only the front.
static size_t write_sheets(const sorter *s, hw_triangle *triangles) {
    const hw_mesh *mesh = &s->surface.mesh;
    double *facing_area = HW_ALLOC_ZERO(s->scratch, double, s->parts.count);
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        uint32_t index = s->parts.of_triangle[t];
        if (!s->facts[index].is_solid && !s->facts[index].has_holes) {
            hw_vec3 facing = hw_normalize(s->facts[index].facing);
            facing_area[index] += fabs(hw_dot(hw_face_normal(mesh, t), facing)) / 2;
        }
    }
    size_t count = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        uint32_t index = s->parts.of_triangle[t];
        const part_facts *part = &s->facts[index];
        bool is_back = facing_area[index] > FLAT_SHARE * part->area &&
                       hw_dot(hw_face_normal(mesh, t), part->facing) < 0;
        if (!part->is_solid && !is_back) {
            triangles[count++] = mesh->triangles[t];
        }
    }
    return count;
}

static hw_solid assemble(hw_arena *out, const sorter *s, const hw_mesh *input) {
    const hw_mesh *mesh = &s->surface.mesh;
    hw_solid solid = {.cap_count = count_cap_triangles(s, is_solid),
                      .was_clean = s->surface.was_closed,
                      .crack_width = s->surface.crack_width,
                      .bounds = s->bounds};
    for (const part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        solid.part_count += part->is_solid;
        solid.cavity_count += part->is_solid && faces_inwards(part);
        solid.was_clean &= part->is_solid && !part->is_reversed;
    }
    if (solid.was_clean && mesh->triangles == input->triangles) {
        solid.mesh = *mesh;
        solid.wall_count = mesh->triangle_count;
        return solid;
    }
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, solid.cap_count + mesh->triangle_count);
    size_t closed_count = write_closed(s, is_solid, triangles);
    solid.wall_count = closed_count - solid.cap_count;
    if (solid.part_count < s->parts.count) {
        solid.sheet_count = write_sheets(s, triangles + closed_count);
    }
    const hw_vec3 *vertices =
        mesh->vertices == input->vertices
            ? input->vertices
            : hw_parallel_copy(out, mesh->vertices, mesh->vertex_count, sizeof(hw_vec3));
    solid.mesh =
        (hw_mesh){vertices, mesh->vertex_count, triangles, closed_count + solid.sheet_count};
    return solid;
}

static void sort_parts(sorter *s, const hw_mesh *welded, double widest_crack) {
    s->surface = hw_orient(s->scratch, welded, widest_crack * s->size);
    s->parts = hw_find_parts(s->scratch, s->surface.opposite, s->surface.mesh.triangle_count);
    s->holes = s->surface.was_closed ? (hw_holes){HW_NEW(s->scratch, hw_hole), 0}
                                     : hw_find_holes(s->scratch, &s->surface, &s->parts);
    measure_parts(s);
    choose_solids(s);
}

// The share of all area that is in one-sided sheets, which may be pieces of a broken solid.
static double loose_share(const sorter *s) {
    double loose = 0, all = 0;
    for (const part_facts *part = s->facts; part < s->facts + s->parts.count; part++) {
        loose += !part->is_solid && is_one_sided(part) ? part->area : 0;
        all += part->area;
    }
    return loose / all;
}

static hw_solid make_solid(hw_arena *out, const hw_mesh *mesh, bool keeps_order) {
    hw_task *task = hw_arena_task(out);
    sorter s = {.scratch = hw_scratch_begin(task)};
    hw_mesh welded = hw_welded(s.scratch, mesh);
    welded = keeps_order ? welded : hw_mesh_localised(s.scratch, &welded);
    s.bounds = hw_parallel_point_bounds(task, welded.vertices, welded.vertex_count);
    s.size = hw_longest_side(s.bounds);
    sort_parts(&s, &welded, HW_CRACK_WIDTH);
    if (s.parts.count > 1 && loose_share(&s) > BROKEN_SHARE) {
        sorter bolder = s;
        sort_parts(&bolder, &welded, WIDE_CRACK);
        s = loose_share(&bolder) < loose_share(&s) / 2 ? bolder : s;
    }
    face_outwards(&s);
    hw_solid solid = assemble(out, &s, mesh);
    if (solid.part_count == 0 && hw_mesh_area(&solid.mesh) == 0) {
        hw_fail(task, HW_ERROR_INPUT, "every triangle of the mesh is a line or a point");
    }
    hw_scratch_end(s.scratch);
    return solid;
}

hw_solid hw_make_solid(hw_arena *out, const hw_mesh *mesh) {
    return make_solid(out, mesh, true);
}

hw_solid hw_make_solid_in_any_order(hw_arena *out, const hw_mesh *mesh) {
    return make_solid(out, mesh, false);
}

double hw_shell_thickness(const hw_solid *solid, double option) {
    return isnan(option) ? DEFAULT_SHELL_THICKNESS * hw_longest_side(solid->bounds) : option;
}
