// The convex hull of points in space.
#ifndef HW_GEOMETRY_HULL_H
#define HW_GEOMETRY_HULL_H

#include "geometry/mesh.h"

typedef struct hw_hull_limits {
    double tolerance;     // Points this near the hull are not worth a vertex.
    size_t max_vertices;  // 4 or more.
    double min_thickness; // A thinner hull is thickened about its middle.
} hw_hull_limits;

typedef struct hw_fitted_hull {
    hw_mesh mesh;
    double stick_out; // No point is further than this from the hull.
} hw_fitted_hull;

// A closed mesh, convex to within a millionth of its size, on the points that matter most. With no
// `min_thickness`, it has no triangles when the points lie in a plane.
hw_fitted_hull hw_fit_hull(hw_arena *out, const hw_vec3 *points, size_t count,
                           hw_hull_limits limits);

static inline hw_mesh hw_convex_hull(hw_arena *out, const hw_vec3 *points, size_t count) {
    return hw_fit_hull(out, points, count, (hw_hull_limits){0, SIZE_MAX, 0}).mesh;
}

// A hull that a simulator accepts, for any points. `min_thickness` is above 0.
static inline hw_mesh hw_solid_hull(hw_arena *out, const hw_vec3 *points, size_t count,
                                    size_t max_vertices, double min_thickness) {
    return hw_fit_hull(out, points, count, (hw_hull_limits){0, max_vertices, min_thickness}).mesh;
}

// Drops vertices that lie within `width` of the line between two others. They make faces so narrow
// that rounding decides their normals. The result lies within `hull`, and may be `hull` itself.
hw_mesh hw_remove_slivers(hw_arena *out, const hw_mesh *hull, double width);

typedef HW_ARRAY(hw_mesh) hw_mesh_list;

// Appends hulls of at most `max_vertices` (4 or more) whose union is `hull`: cones from its middle.
void hw_divide_hull(hw_arena *out, const hw_mesh *hull, size_t max_vertices, hw_mesh_list *pieces);

// `blocker` is a face to try first, and receives one that the point is outside of. Slivers count
// for nothing, so the hull's size should be about 1.
bool hw_hull_contains(const hw_mesh *hull, hw_vec3 point, size_t *blocker);

// The plane of a face, facing outwards. Its normal is zero where the face has no area.
static inline hw_plane hw_face_plane(const hw_mesh *hull, size_t face) {
    hw_vec3 normal = hw_normalize(hw_face_normal(hull, face));
    return (hw_plane){normal, hw_dot(normal, hw_corner(hull, face, 0))};
}

#endif
