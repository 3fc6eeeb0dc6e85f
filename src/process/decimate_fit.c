// Each round finds the gaps between the two surfaces that are nearly the widest. Narrowing a gap is
// a linear inequality in the corners of one triangle, and those of all rounds so far are solved
// together by projecting on to each in turn (Agmon 1954; Motzkin and Schoenberg 1954).
#include "process/decimate_fit.h"

#include <float.h>
#include <string.h>

#include "base/parallel.h"
#include "geometry/distance.h"

enum { LANES = 8, CLUSTERS_PER_BLOCK = 64, PROBES_PER_BLOCK = 256 };
// Further rounds are cheap, and pay, while the gaps that they find are only a few outliers.
enum { ROUNDS = 3, MAX_ROUNDS = 6, VERTICES_PER_OUTLIER = 4 };
enum { SWEEPS = 8, MAX_HALVINGS = 3, MAX_EDGE_PROBES = 8, EDGE_SAMPLES_PER_TRIANGLE = 4 };

// Shares of the widest gap: what each round aims for, and the gaps that are looked for.
static const double AIM_SHARES[ROUNDS] = {0.68, 0.73, 0.78}, WATCH_SHARE = 0.65;
// Of samples on either surface, as a share of cell_side.
static const double SPACING = 0.55;
// Of probes, beside the gaps that are looked for.
static const double LEAST_SPACING = 2.5;
// Of the way to the next probe.
static const double FIRST_STRIDE = 0.4;
// How far a round may turn a triangle.
static const double LEAST_COSINE = 0.5;
// Of the longest side: an error that is only the rounding of floats.
static const double NEGLIGIBLE = 1e-6;

// A point of the mesh, and the point of the input that it should be nearer to.
typedef struct gap {
    uint32_t triangle;
    float width;
    hw_vec3 weights; // Of the triangle's corners.
    hw_vec3 anchor;
    hw_vec3 direction; // From the anchor, of unit length.
} gap;

// The vertices of the input that became one vertex.
typedef struct cluster {
    uint32_t first_packet, count;
    double bound; // None of them is further than this from the vertex's triangles.
} cluster;

// Eight of a cluster's vertices, in the frame of the mesh's tree.
typedef struct packet {
    hw_f32x8 position[3];
    hw_f32x8 squared; // Their distances from the vertex's triangles.
    uint32_t hints[LANES];
} packet;

// A point of the mesh at which the distance to the input is taken.
typedef struct probe {
    uint32_t triangle, hint;
    hw_vec3 weights;
    hw_vec3 stride; // In weights, to either side, where no other probe is.
    hw_vec3 anchor; // A point of the triangle `hint`.
} probe;

typedef HW_ARRAY(gap) gap_list;

typedef struct fitter {
    hw_task *task;
    hw_arena *arena;
    const hw_bvh *input;
    const hw_flat_triangle *input_flat;
    hw_edit_mesh mesh;
    hw_bvh tree; // Its boxes grow stale as vertices move, which can only overstate a distance.
    const hw_flat_triangle *flat;
    cluster *clusters;
    size_t cluster_count; // Of those that this round searches.
    packet *packets;
    HW_ARRAY(probe) probes;
    double watched;  // Narrower gaps are of no interest.
    gap_list *found; // By block, in this round.
    gap_list gaps;   // Of all rounds.
} fitter;

// One block's part of a round.
typedef struct search {
    fitter *fit;
    hw_arena *out;
    double watched;
    gap_list found;
} search;

static hw_vec3 blend(const hw_vec3 *points, const uint32_t v[3], hw_vec3 weights) {
    return hw_add_scaled(hw_add_scaled(hw_scale(points[v[0]], weights.x), points[v[1]], weights.y),
                         points[v[2]], weights.z);
}

static hw_vec3 point_in(const fitter *f, uint32_t triangle, hw_vec3 weights) {
    return blend(f->mesh.points, f->mesh.tails + 3 * triangle, weights);
}

// The weights of a point of the triangle near to `point`, and of `point` itself if it is one.
static hw_vec3 weights_at(const fitter *f, uint32_t triangle, hw_vec3 point) {
    hw_vec3 normal = hw_face_normal(&f->tree.mesh, triangle);
    double areas[3];
    for (int k = 0; k < 3; k++) {
        hw_vec3 part = hw_triangle_normal(point, hw_corner(&f->tree.mesh, triangle, (k + 1) % 3),
                                          hw_corner(&f->tree.mesh, triangle, (k + 2) % 3));
        areas[k] = hw_max(hw_dot(part, normal), DBL_MIN);
    }
    return hw_scale(hw_v3(areas[0], areas[1], areas[2]), 1 / (areas[0] + areas[1] + areas[2]));
}

// In the frame of the tree.
static inline void set_lane(hw_f32x8 position[3], size_t lane, const hw_bvh *tree, hw_vec3 point) {
    hw_vec3 local = hw_scale(hw_sub(point, tree->centre), tree->scale);
    position[0][lane] = (float)local.x;
    position[1][lane] = (float)local.y;
    position[2][lane] = (float)local.z;
}

static void report_gap(search *s, gap found) {
    hw_vec3 point = point_in(s->fit, found.triangle, found.weights);
    found.direction = hw_normalize(hw_sub(point, found.anchor));
    HW_PUSH(s->out, &s->found, found);
    s->watched = hw_max(s->watched, WATCH_SHARE * found.width);
}

// `greatest` receives the greatest squared distance.
HW_INLINE void measure_packets_body(packet *packets, size_t count, const hw_flat_triangle *flat,
                                    const hw_fan *fan, float *greatest) {
    hw_f32x8 most = hw_splat8(0);
    for (packet *p = packets; p < packets + count; p++) {
        hw_f32x8 least = hw_splat8(FLT_MAX);
        for (uint32_t i = 0; i < fan->count; i++) {
            least =
                hw_min8(least, hw_flat_squared_distances(&flat[fan->edges[i] / 3], p->position));
        }
        p->squared = least;
        most = hw_max8(most, least);
    }
    *greatest = hw_max_across8(most)[0];
}
HW_KERNEL(measure_packets,
          (packet * packets, size_t count, const hw_flat_triangle *flat, const hw_fan *fan,
           float *greatest),
          (packets, count, flat, fan, greatest))

// `closest` receives the triangle's closest point, unless it is HW_NO_TRIANGLE.
static bool is_within(const hw_mesh *mesh, uint32_t triangle, hw_vec3 point, double bound,
                      hw_vec3 *closest) {
    if (triangle == HW_NO_TRIANGLE) {
        return false;
    }
    *closest = hw_closest_on_triangle(point, hw_corner(mesh, triangle, 0),
                                      hw_corner(mesh, triangle, 1), hw_corner(mesh, triangle, 2));
    return hw_distance_squared(point, *closest) <= bound * bound;
}

// Widens `widest` if a vertex of the input is further from the whole mesh.
static void try_input_vertex(const fitter *f, packet *p, uint32_t lane, uint32_t *hint,
                             gap *widest) {
    hw_vec3 local = {p->position[0][lane], p->position[1][lane], p->position[2][lane]};
    hw_vec3 point = hw_add_scaled(f->tree.centre, local, 1 / f->tree.scale);
    *hint = p->hints[lane] == HW_NO_TRIANGLE ? *hint : p->hints[lane];
    if (!is_within(&f->tree.mesh, *hint, point, widest->width, &(hw_vec3){0})) {
        hw_nearest nearest = hw_bvh_nearest(&f->tree, point, INFINITY, *hint);
        *hint = nearest.triangle;
        if (nearest.distance > widest->width) {
            *widest =
                (gap){*hint, (float)nearest.distance, weights_at(f, *hint, nearest.point), point};
        }
    }
    p->hints[lane] = *hint;
}

// Most of a cluster is near to its vertex's own triangles, and so needs no search.
static void search_cluster(search *s, uint32_t vertex) {
    const fitter *f = s->fit;
    cluster *c = &f->clusters[vertex];
    if (c->bound <= s->watched) {
        return;
    }
    hw_fan fan;
    if (!hw_edit_fan(&f->mesh, vertex, &fan)) {
        fan.count = 0;
    }
    packet *packets = f->packets + c->first_packet;
    float greatest;
    HW_DISPATCH(f->tree.avx2, measure_packets)
    (packets, (c->count + LANES - 1) / LANES, f->flat, &fan, &greatest);
    c->bound = sqrtf(greatest) / f->tree.scale;
    gap widest = {HW_NO_TRIANGLE, (float)s->watched};
    uint32_t hint = HW_NO_TRIANGLE;
    // The likeliest goes first, and usually rules out the rest.
    for (int pass = 0; pass < 2 && c->bound > widest.width; pass++) {
        for (uint32_t i = 0; i < c->count; i++) {
            float squared = packets[i / LANES].squared[i % LANES];
            double width = widest.width * f->tree.scale;
            if ((squared == greatest) != pass && squared > width * width) {
                try_input_vertex(f, &packets[i / LANES], i % LANES, &hint, &widest);
            }
        }
    }
    if (widest.triangle != HW_NO_TRIANGLE) {
        report_gap(s, widest);
    }
}

// Moves a probe to one side if the gap is wider there. The next step is half as long.
static hw_nearest climb(const fitter *f, probe *p, hw_nearest nearest) {
    for (int side = -1; side <= 1 && hw_length_squared(p->stride) > 0; side += 2) {
        hw_vec3 weights = hw_add_scaled(p->weights, p->stride, side);
        hw_vec3 point = point_in(f, p->triangle, weights);
        if (!hw_bvh_within(f->input, point, nearest.distance, &(uint32_t){nearest.triangle})) {
            nearest = hw_bvh_nearest(f->input, point, INFINITY, nearest.triangle);
            p->weights = weights;
            break;
        }
    }
    p->stride = hw_scale(p->stride, 0.5);
    return nearest;
}

static void search_probe(search *s, probe *p) {
    const fitter *f = s->fit;
    hw_vec3 point = point_in(f, p->triangle, p->weights);
    if (hw_distance_squared(point, p->anchor) <= s->watched * s->watched) {
        return;
    }
    if (!is_within(&f->input->mesh, p->hint, point, s->watched, &p->anchor)) {
        hw_nearest nearest = hw_bvh_nearest(f->input, point, INFINITY, p->hint);
        bool is_gap = nearest.distance > s->watched;
        nearest = is_gap ? climb(f, p, nearest) : nearest;
        p->hint = nearest.triangle;
        p->anchor = nearest.point;
        if (is_gap) {
            report_gap(s, (gap){p->triangle, (float)nearest.distance, p->weights, nearest.point});
        }
    }
}

// Gives new probes their nearest triangles, eight at a time.
static void find_hints(const fitter *f, probe *probes, size_t count) {
    hw_i32x8 nearest = {0};
    float reach = (float)(f->watched * f->input->scale);
    for (size_t first = 0; first < count; first += LANES) {
        hw_packet points = {.limit = hw_splat8(reach * reach)};
        for (size_t lane = 0; lane < LANES; lane++) {
            const probe *p = &probes[hw_min_size(first + lane, count - 1)];
            set_lane(points.position, lane, f->input, point_in(f, p->triangle, p->weights));
        }
        hw_find_nearest_triangles(f->input, f->input_flat, &points, &nearest);
        for (size_t lane = 0; lane < LANES && first + lane < count; lane++) {
            probes[first + lane].hint = (uint32_t)nearest[lane];
        }
    }
}

static size_t count_blocks(size_t count, size_t block) {
    return (count + block - 1) / block;
}

static void search_block(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)task;
    fitter *f = user;
    search s = {f, out, f->watched};
    size_t cluster_blocks = count_blocks(f->cluster_count, CLUSTERS_PER_BLOCK);
    if (index < cluster_blocks) {
        size_t end = hw_min_size((index + 1) * CLUSTERS_PER_BLOCK, f->cluster_count);
        for (size_t v = index * CLUSTERS_PER_BLOCK; v < end; v++) {
            search_cluster(&s, (uint32_t)v);
        }
    } else {
        size_t first = (index - cluster_blocks) * PROBES_PER_BLOCK;
        size_t count = hw_min_size(PROBES_PER_BLOCK, f->probes.count - first);
        probe *probes = f->probes.items + first;
        if (probes->hint == HW_NO_TRIANGLE) {
            find_hints(f, probes, count);
        }
        for (size_t i = 0; i < count; i++) {
            search_probe(&s, &probes[i]);
        }
    }
    f->found[index] = s.found;
}

// Adds to the gaps, and returns the width of the widest, or else `f->watched`.
static double find_gaps(fitter *f, bool with_clusters) {
    hw_arena *scratch = hw_scratch_begin(f->task);
    f->cluster_count = with_clusters ? f->mesh.vertex_count : 0;
    f->flat = with_clusters ? hw_flatten_triangles(scratch, &f->tree) : NULL;
    size_t blocks = count_blocks(f->cluster_count, CLUSTERS_PER_BLOCK) +
                    count_blocks(f->probes.count, PROBES_PER_BLOCK);
    f->found = HW_ALLOC(scratch, gap_list, blocks);
    hw_parallel_for(f->task, scratch, blocks, search_block, f);
    double widest = f->watched;
    for (const gap_list *list = f->found; list < f->found + blocks; list++) {
        for (const gap *g = list->items; g < list->items + list->count; g++) {
            widest = hw_max(widest, g->width);
            HW_PUSH(f->arena, &f->gaps, *g);
        }
    }
    hw_scratch_end(scratch);
    return widest;
}

// Steps shrink from sweep to sweep, so that gaps which pull against each other share the excess.
static void narrow_gaps(const fitter *f, hw_vec3 *goals, double aim) {
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        double step = 1 - (double)sweep / SWEEPS;
        for (const gap *g = f->gaps.items; g < f->gaps.items + f->gaps.count; g++) {
            const uint32_t *v = f->mesh.tails + 3 * g->triangle;
            double width = hw_dot(hw_sub(blend(goals, v, g->weights), g->anchor), g->direction);
            if (width > aim) {
                double pull = step * (aim - width) / hw_length_squared(g->weights);
                for (int k = 0; k < 3; k++) {
                    goals[v[k]] = hw_add_scaled(goals[v[k]], g->direction,
                                                pull * hw_component(g->weights, k));
                }
            }
        }
    }
}

// Goes as much of the way as turns no triangle too far.
static void move_vertex(fitter *f, uint32_t vertex, hw_vec3 goal) {
    hw_vec3 start = f->mesh.points[vertex];
    hw_fan fan;
    if (hw_vec3_equal(start, goal) || !hw_edit_fan(&f->mesh, vertex, &fan)) {
        return;
    }
    for (int halvings = 0;
         !hw_edit_keeps_facing(&f->mesh, &fan, HW_NO_INDEX, goal, LEAST_COSINE);) {
        if (++halvings > MAX_HALVINGS) {
            return;
        }
        goal = hw_lerp(start, goal, 0.5);
    }
    f->mesh.points[vertex] = goal;
    double distance = hw_distance(start, goal);
    f->clusters[vertex].bound += distance;
    for (uint32_t i = 0; i < fan.count + (fan.ring[0] != fan.ring[fan.count]); i++) {
        f->clusters[fan.ring[i]].bound += distance;
    }
}

// The side of a square as large as two of `count` triangles that cover the mesh.
static double cell_side(const hw_mesh *mesh, size_t count) {
    return sqrt(2 * hw_mesh_area(mesh) / (double)count) + DBL_MIN;
}

// Spreads points along the input's long edges, where its vertices alone would miss a gap.
static void sample_long_edges(hw_arena *out, hw_fit_input *input, size_t target) {
    const hw_mesh *mesh = &input->rough.mesh;
    double shortest = SPACING * cell_side(mesh, target), total = 0, owed = 0;
    HW_ARRAY(uint32_t) long_edges = {0};
    for (uint32_t h = 0; h < 3 * mesh->triangle_count; h++) {
        double squared =
            hw_distance_squared(mesh->vertices[hw_tail(mesh, h)], mesh->vertices[hw_head(mesh, h)]);
        if (squared > shortest * shortest && hw_tail(mesh, h) < hw_head(mesh, h)) {
            HW_PUSH(out, &long_edges, h);
            total += sqrt(squared);
        }
    }
    double step = hw_max(shortest, total / (EDGE_SAMPLES_PER_TRIANGLE * (double)target));
    for (size_t i = 0; i < long_edges.count; i++) {
        uint32_t a = hw_tail(mesh, long_edges.items[i]), b = hw_head(mesh, long_edges.items[i]);
        owed += hw_distance(mesh->vertices[a], mesh->vertices[b]) / step;
        size_t count = (size_t)owed;
        owed -= (double)count;
        for (size_t k = 0; k < count; k++) {
            double along = ((double)k + 0.25 + owed / 2) / (double)count;
            HW_PUSH(out, &input->samples,
                    (hw_fit_sample){hw_lerp(mesh->vertices[a], mesh->vertices[b], along),
                                    along < 0.5 ? a : b});
        }
    }
}

hw_fit_input hw_prepare_fit(hw_arena *out, const hw_mesh *mesh, const hw_reduction *rough,
                            size_t target) {
    hw_fit_input input = {mesh, rough->survivors, hw_bvh_build(out, &rough->surface.mesh)};
    input.rough_flat = hw_flatten_triangles(out, &input.rough);
    sample_long_edges(out, &input, target);
    return input;
}

// The vertices come first.
static inline hw_fit_sample sample_at(const hw_fit_input *input, size_t i) {
    const hw_mesh *mesh = input->mesh;
    return i < mesh->vertex_count ? (hw_fit_sample){mesh->vertices[i], input->rough_vertices[i]}
                                  : input->samples.items[i - mesh->vertex_count];
}

static void gather_clusters(fitter *f, const hw_fit_input *input, const uint32_t *survivors,
                            const uint32_t *numbers) {
    size_t count = input->mesh->vertex_count + input->samples.count;
    f->clusters = HW_ALLOC_ZERO(f->arena, cluster, f->mesh.vertex_count);
    for (size_t i = 0; i < count; i++) {
        f->clusters[numbers[survivors[sample_at(input, i).vertex]]].count++;
    }
    size_t packet_count = 0;
    for (cluster *c = f->clusters; c < f->clusters + f->mesh.vertex_count; c++) {
        size_t first = packet_count;
        packet_count += count_blocks(c->count, LANES);
        *c = (cluster){(uint32_t)first, 0, INFINITY};
    }
    f->packets = HW_ALLOC(f->arena, packet, packet_count);
    for (size_t i = 0; i < count; i++) {
        cluster *c = &f->clusters[numbers[survivors[sample_at(input, i).vertex]]];
        packet *p = &f->packets[c->first_packet + c->count / LANES];
        uint32_t lane = c->count++ % LANES;
        set_lane(p->position, lane, &f->tree, sample_at(input, i).point);
        p->hints[lane] = HW_NO_TRIANGLE;
    }
    // Spare lanes repeat the first.
    for (const cluster *c = f->clusters; c < f->clusters + f->mesh.vertex_count; c++) {
        for (uint32_t i = c->count; i % LANES != 0; i++) {
            hw_f32x8 *position = f->packets[c->first_packet + i / LANES].position;
            for (int axis = 0; axis < 3; axis++) {
                position[axis][i % LANES] = position[axis][0];
            }
        }
    }
}

// Spreads `count` probes over a line that is `inward` of the way from a half-edge to the apex.
static void add_probes(fitter *f, uint32_t h, double inward, int count) {
    hw_vec3 tail = hw_unit_axis((int)(h % 3)), head = hw_unit_axis((int)(hw_next_edge(h) % 3));
    hw_vec3 start = hw_lerp(tail, hw_unit_axis((int)(hw_previous_edge(h) % 3)), inward);
    hw_vec3 step = hw_scale(hw_sub(head, tail), (1 - inward) / (count + 1));
    for (int i = 1; i <= count; i++) {
        HW_PUSH(f->arena, &f->probes,
                (probe){h / 3,
                        HW_NO_TRIANGLE,
                        hw_add_scaled(start, step, i),
                        hw_scale(step, FIRST_STRIDE),
                        {INFINITY}});
    }
}

static double edge_length(const hw_edit_mesh *mesh, uint32_t h) {
    return hw_distance(mesh->points[mesh->tails[h]], mesh->points[hw_edit_head(mesh, h)]);
}

static void place_probes(fitter *f) {
    const hw_edit_mesh *mesh = &f->mesh;
    double spacing = hw_max(SPACING * cell_side(&f->tree.mesh, mesh->triangle_count),
                            LEAST_SPACING * f->watched);
    HW_RESERVE(f->arena, &f->probes, 2 * mesh->edge_count);
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (mesh->leaving[mesh->tails[h]] == h) {
            HW_PUSH(
                f->arena, &f->probes,
                (probe){h / 3, HW_NO_TRIANGLE, hw_unit_axis((int)(h % 3)), .anchor = {INFINITY}});
        }
        if (hw_edit_leads(mesh, h)) {
            int count = (int)hw_clamp(edge_length(mesh, h) / spacing, 1, MAX_EDGE_PROBES);
            add_probes(f, h, 0, count);
        }
        if (h % 3 == 0) {
            double side = sqrt(hw_length(hw_face_normal(&f->tree.mesh, h / 3)));
            int rows = (int)hw_clamp(side / spacing + 1.5, 3, MAX_EDGE_PROBES);
            for (int row = 1; row < rows; row++) {
                add_probes(f, h, (double)row / rows, rows - row - 1);
            }
        }
    }
}

// Leaves the vertices where the widest gap was least.
static double fit(fitter *f, double widest, double negligible) {
    size_t count = f->mesh.vertex_count, found = 0;
    hw_vec3 *best = HW_COPY(f->arena, hw_vec3, f->mesh.points, count);
    hw_vec3 *goals = HW_ALLOC(f->arena, hw_vec3, count);
    for (int round = 0; round < MAX_ROUNDS && widest > negligible; round++) {
        if (round >= ROUNDS && found >= count / VERTICES_PER_OUTLIER) {
            break;
        }
        memcpy(goals, f->mesh.points, count * sizeof *goals);
        narrow_gaps(f, goals, AIM_SHARES[round < ROUNDS ? round : ROUNDS - 1] * widest);
        for (uint32_t v = 0; v < count; v++) {
            move_vertex(f, v, goals[v]);
        }
        f->watched = WATCH_SHARE * widest;
        size_t known = f->gaps.count;
        double now = find_gaps(f, true);
        found = f->gaps.count - known;
        if (now < widest) {
            widest = now;
            memcpy(best, f->mesh.points, count * sizeof *best);
        }
    }
    f->mesh.points = best;
    return widest;
}

hw_surface hw_fit_to_input(hw_arena *out, const hw_edit_mesh *collapsed, const uint32_t *survivors,
                           const hw_fit_input *input) {
    hw_task *task = hw_arena_task(out);
    double negligible = NEGLIGIBLE * hw_longest_side(input->rough.bounds);
    fitter f = {task, hw_scratch_begin(task), &input->rough, input->rough_flat,
                .watched = negligible};
    uint32_t *numbers = HW_ALLOC(f.arena, uint32_t, collapsed->vertex_count);
    f.mesh = hw_edit_compact(f.arena, collapsed, numbers);
    hw_mesh view = hw_edit_view(&f.mesh);
    f.tree = hw_bvh_build(f.arena, &view);
    gather_clusters(&f, input, survivors, numbers);
    // The clusters are quick to measure, and spare most probes an exact search.
    double widest = find_gaps(&f, true);
    f.watched = hw_max(negligible, WATCH_SHARE * widest);
    place_probes(&f);
    double error = fit(&f, hw_max(widest, find_gaps(&f, false)), negligible);
    view = hw_edit_view(&f.mesh);
    hw_surface fitted = {hw_mesh_copy(out, &view), error};
    hw_scratch_end(f.arena);
    return fitted;
}
