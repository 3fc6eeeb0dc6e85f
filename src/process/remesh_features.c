#include "process/remesh_features.h"

#include "geometry/network.h"

// Between the normals at a sharp edge: 40 degrees, so that a chamfer is sharp.
static const double SHARP_COSINE = 0.766;
// Between the two edges at a corner of a crease: 50 degrees, so that a coarse circle has none.
static const double CORNER_COSINE = 0.643;
// A network of sharp edges is a feature if it is this many edges long.
static const double SHORTEST_NETWORK = 2;

static bool is_sharp(const hw_edit_mesh *mesh, uint32_t h) {
    if (mesh->opposite[h] == HW_NO_INDEX) {
        return true;
    }
    hw_mesh view = hw_edit_view(mesh);
    hw_vec3 a = hw_face_normal(&view, h / 3), b = hw_face_normal(&view, mesh->opposite[h] / 3);
    return hw_dot(a, b) < SHARP_COSINE * hw_length(a) * hw_length(b);
}

hw_mesh hw_mark_creases(hw_arena *out, hw_edit_mesh *mesh, double edge_length) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    HW_ARRAY(uint32_t) sharp = {0};
    for (uint32_t h = 0; h < mesh->edge_count; h++) {
        if (hw_edit_leads(mesh, h) && is_sharp(mesh, h)) {
            HW_PUSH(scratch, &sharp, h);
        }
    }
    hw_triangle *creases = HW_ALLOC(out, hw_triangle, sharp.count);
    for (size_t i = 0; i < sharp.count; i++) {
        creases[i] = hw_segment(mesh->tails[sharp.items[i]], hw_edit_head(mesh, sharp.items[i]));
    }
    const double *lengths = hw_network_lengths(
        scratch, &(hw_mesh){mesh->points, mesh->vertex_count, creases, sharp.count});
    size_t count = 0;
    for (size_t i = 0; i < sharp.count; i++) {
        uint32_t h = sharp.items[i];
        bool border = mesh->opposite[h] == HW_NO_INDEX;
        if (border || lengths[i] >= SHORTEST_NETWORK * edge_length) {
            mesh->creased[h] = mesh->creased[border ? h : mesh->opposite[h]] = true;
            creases[count++] = creases[i];
        }
    }
    hw_scratch_end(scratch);
    return (hw_mesh){HW_COPY(out, hw_vec3, mesh->points, mesh->vertex_count), mesh->vertex_count,
                     creases, count};
}

hw_vertex_creases hw_creases_at(const hw_edit_mesh *mesh, const hw_fan *fan) {
    hw_vertex_creases creases = {0};
    bool border = mesh->flags[fan->centre] & HW_VERTEX_BORDER;
    for (uint32_t i = 0; i < fan->count + border; i++) {
        if (i == fan->count || mesh->creased[fan->edges[i]]) {
            creases.ends[creases.count > 0] = fan->ring[i];
            creases.count++;
        }
    }
    creases.is_corner = creases.count > 0;
    if (creases.count == 2) {
        hw_vec3 centre = mesh->points[fan->centre];
        hw_vec3 in = hw_normalize(hw_sub(centre, mesh->points[creases.ends[0]]));
        hw_vec3 on = hw_normalize(hw_sub(mesh->points[creases.ends[1]], centre));
        creases.is_corner = hw_dot(in, on) < CORNER_COSINE;
    }
    return creases;
}
