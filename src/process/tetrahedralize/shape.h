// The body to be filled, as the mesher sees it: what is inside, where the surface is, and how
// finely each part of it must be sampled. Lengths are in units where the longest side is 2.
#ifndef HW_TETRAHEDRALIZE_SHAPE_H
#define HW_TETRAHEDRALIZE_SHAPE_H

#include "geometry/bvh.h"
#include "geometry/solid.h"
#include "process/tetrahedralize/creases.h"

// The share of the tolerance that sampling aims for. The rest is room to improve the elements.
#define HW_TOLERANCE_SHARE 0.4

// Triangles that are thickened: all points within `radius` of them belong to the body.
typedef struct hw_coat {
    hw_bvh bvh;
    double radius;
} hw_coat;

typedef enum hw_layer { HW_SHEET_COAT, HW_WALL_COAT, HW_BARE } hw_layer;

typedef struct hw_shape {
    hw_solid solid;
    hw_bvh walls; // With the caps.
    hw_coat coats[HW_BARE];
    hw_creases creases;
    double size;                  // The spacing of sites on a thick, flat part.
    double spacing_per_thickness; // The same in a thin wall, from hw_spacing_per_thickness.
    double tolerance;             // The most that the boundary may stray.
    double min_thickness;         // Thinner walls are coated or, at the tip of a wedge, blunted.
} hw_shape;

typedef enum hw_site_kind { HW_CORNER_SITE, HW_CREASE_SITE, HW_FACE_SITE } hw_site_kind;

// A point of the surface, which may become a vertex.
typedef struct hw_site {
    hw_vec3 position;
    hw_vec3 normals[2]; // Of the faces on each side of a crease; elsewhere the same twice.
    double spacing;     // Wanted between sites here,
    double allowance;   // and how far the triangles between them may stray.
    uint32_t triangle;  // In the mesh of its layer.
    uint8_t kind, layer;
} hw_site;

typedef HW_ARRAY(hw_site) hw_sites;

static inline const hw_mesh *hw_layer_mesh(const hw_shape *shape, hw_layer layer) {
    return layer == HW_BARE ? &shape->walls.mesh : &shape->coats[layer].bvh.mesh;
}

static inline double hw_layer_radius(const hw_shape *shape, hw_layer layer) {
    return layer == HW_BARE ? 0 : shape->coats[layer].radius;
}

// Of the thickest coat in use, or 0.
double hw_coat_radius(const hw_shape *shape);

// The site above `point` of a triangle, in the direction of the unit `normal`.
static inline hw_site hw_face_site(const hw_shape *shape, hw_layer layer, uint32_t triangle,
                                   hw_vec3 point, hw_vec3 normal) {
    return (hw_site){hw_add_scaled(point, normal, hw_layer_radius(shape, layer)),
                     {normal, normal},
                     .triangle = triangle,
                     .kind = HW_FACE_SITE,
                     .layer = layer};
}

// The site at `point` of a crease. A crease of a sheet has one on each `side`, 1 and -1.
hw_site hw_crease_site(const hw_shape *shape, uint32_t crease, hw_vec3 point, double side);

uint8_t *hw_shape_inside(hw_arena *out, const hw_shape *shape, const hw_vec3 *points, size_t count);

// For each site, whether it is on the body's surface, and not buried in another part.
bool *hw_find_exposed(hw_arena *out, const hw_shape *shape, const hw_site *sites, size_t count);
void hw_keep_exposed(hw_task *task, const hw_shape *shape, hw_sites *sites);

// The thickness of the wall under a point of it, or INFINITY where that sets no bound on elements.
double hw_wall_thickness(const hw_shape *shape, hw_vec3 point, hw_vec3 normal);

// How many thicknesses apart the sites of a wall may be, for elements that are to have this least
// dihedral angle, in degrees.
double hw_spacing_per_thickness(double min_dihedral);

// The spacing of sites at which a wall can be filled with well-shaped elements.
double hw_spacing_for(const hw_shape *shape, double thickness);

// Sets a site's spacing and allowance.
void hw_measure_site(const hw_shape *shape, hw_site *site);

// Whether the surface passes within `bound`. `*hint` is as for hw_bvh_within.
bool hw_near_surface(const hw_shape *shape, hw_vec3 point, double bound, uint32_t *hint);

// The nearest site, which may be buried. It moves on to a crease that is within `snap` of it.
hw_site hw_project(const hw_shape *shape, hw_vec3 point, double snap);

#endif
