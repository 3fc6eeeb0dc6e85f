#include "process/tetrahedralize/tet_mesh.h"

#include "base/parallel.h"
#include "geometry/bvh.h"

enum { BOUNDARY_BLOCK = 1024 };

// Weighs volume against edge length cubed, so that a needle about 12 times as long as it is wide
// counts like a dihedral of 10 degrees. Its own dihedrals may be perfect.
static const double NEEDLE_WEIGHT = 3e4;

double hw_corners_quality(hw_vec3 a, hw_vec3 b, hw_vec3 c, hw_vec3 d) {
    hw_vec3 ab = hw_sub(b, a);
    hw_vec3 ac = hw_sub(c, a);
    hw_vec3 ad = hw_sub(d, a);
    hw_vec3 normal_b = hw_cross(ac, ad);
    hw_vec3 normal_c = hw_cross(ad, ab);
    hw_vec3 normal_d = hw_cross(ab, ac);
    double volume = hw_dot(normal_d, ad);
    // The sine at an edge is its length times `volume`, over the lengths of two normals.
    double na = hw_length_squared(hw_add(hw_add(normal_b, normal_c), normal_d));
    double nb = hw_length_squared(normal_b);
    double nc = hw_length_squared(normal_c);
    double nd = hw_length_squared(normal_d);
    hw_vec3 from_a = {hw_length_squared(ab), hw_length_squared(ac), hw_length_squared(ad)};
    hw_vec3 opposite = {hw_distance_squared(c, d), hw_distance_squared(b, d),
                        hw_distance_squared(b, c)};
    double least = hw_min(na * hw_min_component(hw_mul(from_a, hw_v3(nb, nc, nd))),
                          hw_min_component(hw_mul(opposite, hw_v3(nc * nd, nb * nd, nb * nc))));
    double squares = hw_dot(hw_add(from_a, opposite), hw_v3(1, 1, 1));
    double all = na * nb * nc * nd;
    if (!(all > 0)) {
        return 0;
    }
    return volume * fabs(volume) *
           hw_min(least / all, NEEDLE_WEIGHT / (squares * squares * squares));
}

double hw_quality_of_angle(double degrees) {
    double sine = sin(hw_radians(degrees));
    return sine * sine;
}

uint32_t hw_add_node(hw_tet_mesh *mesh, hw_vec3 point) {
    HW_PUSH(mesh->arena, &mesh->points, point);
    HW_PUSH(mesh->arena, &mesh->nodes, (hw_node){HW_NO_INDEX});
    return (uint32_t)mesh->points.count - 1;
}

void hw_add_element(hw_tet_mesh *mesh, hw_tet tet) {
    hw_element element = {tet, .quality = (float)hw_tet_quality(mesh->points.items, tet)};
    for (uint32_t corner = 0; corner < 4; corner++) {
        hw_node *node = &mesh->nodes.items[tet.v[corner]];
        element.next[corner] = node->first;
        node->first = 4 * (uint32_t)mesh->elements.count + corner;
    }
    HW_PUSH(mesh->arena, &mesh->elements, element);
}

hw_tet_mesh hw_take_inside_cells(hw_arena *out, const hw_delaunay *d) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    const uint32_t *order = hw_spatial_order(scratch, d->points.items, d->points.count);
    uint32_t *numbers = HW_ALLOC(scratch, uint32_t, d->points.count);
    hw_tet_mesh mesh = {out};
    for (size_t i = 0; i < d->points.count; i++) {
        numbers[order[i]] = hw_add_node(&mesh, d->points.items[order[i]]);
    }
    // Each cell is listed under its first vertex.
    uint32_t *latest = hw_alloc_indices(scratch, d->points.count);
    uint32_t *earlier = HW_ALLOC(scratch, uint32_t, d->cells.count);
    hw_tet *tets = HW_ALLOC(scratch, hw_tet, d->cells.count);
    uint32_t count = 0;
    for (size_t c = 0; c < d->cells.count; c++) {
        if (d->cells.items[c].label == HW_INSIDE) {
            const uint32_t *v = d->cells.items[c].tet.v;
            tets[count] = (hw_tet){{numbers[v[0]], numbers[v[1]], numbers[v[2]], numbers[v[3]]}};
            earlier[count] = latest[hw_lowest_vertex(tets[count])];
            latest[hw_lowest_vertex(tets[count])] = count;
            count++;
        }
    }
    HW_RESERVE(out, &mesh.elements, count + count / 2);
    for (size_t v = 0; v < d->points.count; v++) {
        for (uint32_t i = latest[v]; i != HW_NO_INDEX; i = earlier[i]) {
            hw_add_element(&mesh, tets[i]);
        }
    }
    hw_scratch_end(scratch);
    return mesh;
}

void hw_remove_element(hw_tet_mesh *mesh, uint32_t element) {
    hw_element *elements = mesh->elements.items;
    elements[element].removed = true;
    for (uint32_t corner = 0; corner < 4; corner++) {
        hw_node *node = &mesh->nodes.items[elements[element].tet.v[corner]];
        uint32_t *link = &node->first;
        while (*link / 4 != element) {
            link = &elements[*link / 4].next[*link % 4];
        }
        *link = elements[element].next[corner];
    }
}

static uint32_t next_use(const hw_tet_mesh *mesh, uint32_t use) {
    return mesh->elements.items[use / 4].next[use % 4];
}

void hw_gather_star(const hw_tet_mesh *mesh, uint32_t vertex, hw_star *star) {
    star->vertex = vertex;
    star->elements.count = star->faces.count = star->boundary.count = 0;
    for (uint32_t use = mesh->nodes.items[vertex].first; use != HW_NO_INDEX;
         use = next_use(mesh, use)) {
        HW_PUSH(star->arena, &star->elements, use / 4);
        HW_PUSH(star->arena, &star->faces, hw_tet_face(mesh->elements.items[use / 4].tet, use % 4));
    }
}

// A half-edge of the opposite faces that has no twin spans a boundary face with the vertex. Stars
// are small, so comparing all pairs in vectors beats any index.
void hw_find_star_boundary(hw_star *star) {
    typedef uint32_t u32x4 __attribute__((vector_size(16), aligned(4), may_alias));
    size_t count = 3 * star->faces.count;
    size_t padded = (count + 3) / 4 * 4;
    HW_RESERVE(star->arena, &star->ends, 2 * padded);
    uint32_t *tails = star->ends.items;
    uint32_t *heads = tails + padded;
    for (size_t i = 0; i < star->faces.count; i++) {
        const uint32_t *v = star->faces.items[i].v;
        tails[3 * i] = heads[3 * i + 2] = v[0];
        tails[3 * i + 1] = heads[3 * i] = v[1];
        tails[3 * i + 2] = heads[3 * i + 1] = v[2];
    }
    for (size_t h = count; h < padded; h++) {
        tails[h] = heads[h] = HW_NO_INDEX;
    }
    for (size_t h = 0; h < count; h++) {
        u32x4 twins = {0};
        for (size_t other = 0; other < padded; other += 4) {
            twins |= (u32x4)((*(u32x4 *)&tails[other] == heads[h]) &
                             (*(u32x4 *)&heads[other] == tails[h]));
        }
        if (!(twins[0] | twins[1] | twins[2] | twins[3])) {
            HW_PUSH(star->arena, &star->boundary,
                    (hw_triangle){{star->vertex, heads[h], tails[h]}});
        }
    }
}

double hw_star_quality(const hw_tet_mesh *mesh, const hw_star *star) {
    double least = 1;
    for (size_t i = 0; i < star->elements.count; i++) {
        least = hw_min(least, mesh->elements.items[star->elements.items[i]].quality);
    }
    return least;
}

double hw_star_quality_at(const hw_tet_mesh *mesh, const hw_star *star, hw_vec3 point,
                          double floor) {
    const hw_vec3 *p = mesh->points.items;
    double least = 1;
    for (size_t i = 0; i < star->faces.count && least > floor; i++) {
        const uint32_t *v = star->faces.items[i].v;
        least = hw_min(least, hw_corners_quality(point, p[v[0]], p[v[1]], p[v[2]]));
    }
    return least;
}

void hw_move_star(hw_tet_mesh *mesh, const hw_star *star, hw_vec3 point) {
    mesh->points.items[star->vertex] = point;
    for (size_t i = 0; i < star->elements.count; i++) {
        hw_element *element = &mesh->elements.items[star->elements.items[i]];
        element->quality = (float)hw_tet_quality(mesh->points.items, element->tet);
    }
}

// Whether a face opposite `face.v[0]` runs along the far edge of `face`, against it.
static bool backs_face(hw_triangle opposite, hw_triangle face) {
    const uint32_t *v = opposite.v;
    return ((v[0] == face.v[2]) & (v[1] == face.v[1])) |
           ((v[1] == face.v[2]) & (v[2] == face.v[1])) |
           ((v[2] == face.v[2]) & (v[0] == face.v[1]));
}

uint32_t hw_find_face(const hw_tet_mesh *mesh, hw_triangle face) {
    for (uint32_t use = mesh->nodes.items[face.v[0]].first; use != HW_NO_INDEX;
         use = next_use(mesh, use)) {
        hw_tet tet = mesh->elements.items[use / 4].tet;
        if (hw_tet_has(tet, face.v[1]) && backs_face(hw_tet_face(tet, use % 4), face)) {
            return use / 4;
        }
    }
    return HW_NO_INDEX;
}

bool hw_has_edge(const hw_tet_mesh *mesh, uint32_t a, uint32_t b) {
    uint32_t use = mesh->nodes.items[a].first;
    while (use != HW_NO_INDEX && !hw_tet_has(mesh->elements.items[use / 4].tet, b)) {
        use = next_use(mesh, use);
    }
    return use != HW_NO_INDEX;
}

static bool is_among(uint32_t element, const uint32_t *elements, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (elements[i] == element) {
            return true;
        }
    }
    return false;
}

bool hw_replace_elements(hw_tet_mesh *mesh, const uint32_t *old, size_t old_count,
                         const hw_tet *fresh, size_t fresh_count) {
    for (size_t face = 0; face < 4 * fresh_count; face++) {
        uint32_t holder = hw_find_face(mesh, hw_tet_face(fresh[face / 4], face % 4));
        if (holder != HW_NO_INDEX && !is_among(holder, old, old_count)) {
            return false;
        }
    }
    for (size_t i = 0; i < old_count; i++) {
        hw_remove_element(mesh, old[i]);
    }
    for (size_t i = 0; i < fresh_count; i++) {
        hw_add_element(mesh, fresh[i]);
    }
    return true;
}

typedef HW_ARRAY(hw_triangle) triangle_list;

typedef struct boundary_search {
    const hw_tet_mesh *mesh;
    triangle_list *blocks;
} boundary_search;

static void search_block(hw_task *task, hw_arena *out, size_t block, void *user) {
    (void)task;
    const boundary_search *search = user;
    hw_star star = {out};
    size_t end = hw_min_size((block + 1) * BOUNDARY_BLOCK, search->mesh->nodes.count);
    for (size_t vertex = block * BOUNDARY_BLOCK; vertex < end; vertex++) {
        hw_gather_star(search->mesh, (uint32_t)vertex, &star);
        // Only faces whose lowest vertex is this one are wanted, and those need two higher ones.
        size_t kept = 0;
        for (size_t i = 0; i < star.faces.count; i++) {
            const uint32_t *v = star.faces.items[i].v;
            star.faces.items[kept] = star.faces.items[i];
            kept += (v[0] > vertex) + (v[1] > vertex) + (v[2] > vertex) >= 2;
        }
        star.faces.count = kept;
        hw_find_star_boundary(&star);
        for (size_t i = 0; i < star.boundary.count; i++) {
            hw_triangle face = star.boundary.items[i];
            if (vertex < face.v[1] && vertex < face.v[2]) {
                HW_PUSH(out, &search->blocks[block], face);
            }
        }
    }
}

hw_mesh hw_tet_mesh_boundary(hw_arena *out, const hw_tet_mesh *mesh) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    size_t blocks = (mesh->nodes.count + BOUNDARY_BLOCK - 1) / BOUNDARY_BLOCK;
    boundary_search search = {mesh, HW_ALLOC_ZERO(scratch, triangle_list, blocks)};
    hw_parallel_for(hw_arena_task(out), scratch, blocks, search_block, &search);
    triangle_list faces = {0};
    for (size_t block = 0; block < blocks; block++) {
        for (size_t i = 0; i < search.blocks[block].count; i++) {
            HW_PUSH(out, &faces, search.blocks[block].items[i]);
        }
    }
    hw_scratch_end(scratch);
    return (hw_mesh){mesh->points.items, mesh->points.count, faces.items, faces.count};
}
