// UsdGeomMesh and the surface of a TetMesh, as triangles. Each is read once, however often it is
// used.
#ifndef HW_IMPORT_USD_MESH_H
#define HW_IMPORT_USD_MESH_H

#include "base/map.h"
#include "hullwright/scene.h"
#include "usd/stage.h"

// The faces that share one material: those of a subset, or those that are in none.
typedef struct hw_usd_part {
    const hw_usd_prim *prim; // The subset, or the mesh.
    const char *uv_primvar;  // NULL for the usual names.
    bool hides_colors;       // Its material takes the place of displayColor.
    const hw_mesh *mesh;     // Once it is read. NULL if it has no faces.
    const hw_attributes *attributes;
} hw_usd_part;

typedef struct hw_usd_mesh {
    const hw_usd_prim *prim;
    hw_usd_part *parts; // The subsets, and then the rest.
    size_t part_count;
    bool collides, drawn; // What is needed of it. Parts are read only to be drawn.
    const hw_mesh *whole; // Once it is read. NULL if it has no faces or is malformed.
    const char *fault;    // How it is malformed, or NULL.
    double rough_volume;  // 0 until something needs it.
} hw_usd_mesh;

// Empty when zeroed.
typedef struct hw_usd_meshes {
    HW_ARRAY(hw_usd_mesh *) list;
    hw_string_map by_source;
} hw_usd_meshes;

// The mesh that has the same data as these parts, which are copied if it is new.
hw_usd_mesh *hw_usd_request_mesh(hw_arena *scratch, hw_usd_meshes *meshes, const hw_usd_part *parts,
                                 size_t part_count);

// Reads those that are needed, in parallel.
void hw_usd_read_meshes(hw_task *task, hw_arena *out, hw_usd_meshes *meshes);

#endif
