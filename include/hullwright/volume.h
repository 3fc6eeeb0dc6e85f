// Stages that fill a surface: tetrahedra, distance grids and particles. Each takes any triangle
// soup, and answers in the mesh's own frame.
#ifndef HULLWRIGHT_VOLUME_H
#define HULLWRIGHT_VOLUME_H

#include "base.h"

typedef struct hw_tet_options {
    double tet_size;       // Edge length at the surface, in metres. NaN takes `tet_size_ratio`.
    double tet_size_ratio; // The same as a share of the longest side.
    double tet_tolerance;  // How far the boundary may stray, where the longest side is 2.
    double mindihedral;    // Degrees.
    double maxvolume;      // Of one element, in cubic metres. NaN is no bound.
    bool tet_grading;      // Let elements grow away from the surface.
    int64_t max_tets;
} hw_tet_options;

typedef struct hw_sdf_options {
    double sdf_cell_size;
    int64_t sdf_min_res, sdf_max_res; // Nodes along each axis.
} hw_sdf_options;

typedef enum hw_sampler { HW_SAMPLER_REGULAR, HW_SAMPLER_RANDOM, HW_SAMPLER_RELAXED } hw_sampler;

// Random and relaxed sampling also read `decompose.seed`.
typedef struct hw_particle_options {
    double particle_size;
    hw_sampler sampler;
    int64_t max_particles;
} hw_particle_options;

// Vertex indices. Seen from v[3], the first three run counter-clockwise: the volume is positive.
typedef struct hw_tet {
    uint32_t v[4];
} hw_tet;

// A point as a weighted sum of the corners of one tetrahedron. The weights sum to 1; some are
// slightly negative for a point outside the boundary.
typedef struct hw_embedding {
    uint32_t tet;
    double weights[4];
} hw_embedding;

typedef struct hw_tets {
    const hw_vec3 *vertices;
    size_t vertex_count;
    const hw_tet *tets;
    size_t tet_count;
    const hw_triangle *boundary; // Indexes `vertices`, and faces outwards.
    size_t boundary_count;
    const hw_embedding *embedding; // One for each vertex of the input mesh, in its order.
    size_t embedding_count;
    double volume;
    double min_dihedral; // Degrees.
    double error;        // How far the boundary strays from the input, where the longest side is 2,
    double error_metres; // and in the mesh's own units.
    double thickened_to; // The thickness given to sheets and too-thin walls, or 0 if none was.
} hw_tets;

// Node (x, y, z) is at origin + (x, y, z) * cell_size, and has the index
// (x * resolution[1] + y) * resolution[2] + z.
typedef struct hw_sdf {
    size_t resolution[3];
    hw_vec3 origin, cell_size;
    const float *distance; // Negative inside.
    const float *gradient; // Three for each node: the unit vector along which distance grows.
} hw_sdf;

typedef struct hw_particles {
    const hw_vec3 *positions;
    size_t count;
    double particle_volume; // Of each one: the solid's volume divided by `count`.
    double particle_size;
} hw_particles;

HW_API hw_status hw_tetrahedralize(hw_context *context, const hw_mesh *mesh,
                                   const hw_options *options, hw_tets **result);
HW_API hw_status hw_signed_distance(hw_context *context, const hw_mesh *mesh,
                                    const hw_options *options, hw_sdf **result);
HW_API hw_status hw_sample(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                           hw_particles **result);

// The extension picks the format: .mesh (Medit), .msh (Gmsh) or .vtk.
HW_API hw_status hw_write_tets(hw_context *context, const hw_tets *tets, const char *path);
// A NumPy .npz archive of `distance`, `gradient`, `origin` and `cell_size`.
HW_API hw_status hw_write_sdf(hw_context *context, const hw_sdf *sdf, const char *path);
// A binary .ply point cloud, with a `volume` and a `radius` for each point.
HW_API hw_status hw_write_particles(hw_context *context, const hw_particles *particles,
                                    const char *path);

#endif
