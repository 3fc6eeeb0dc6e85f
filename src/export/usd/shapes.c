// Geoms and deformable bodies as UsdGeom prims.
#include "export/usd/usd.h"
#include "geometry/mesh.h"
#include "hullwright/volume.h"

// The triangles that one or more prims show.
typedef struct mesh_data {
    const hw_mesh *mesh;
    const hw_attributes *attributes;
    size_t uses;
    const char *prototype; // The prim that holds them, once a second use has been planned.
} mesh_data;

typedef struct shape {
    const hw_geom *geom;
    mesh_data *data; // NULL for a primitive.
    hw_vec3 scale;
    bool collides, moves;
    const char *material;
} shape;

static void put_array(hw_usd_export *usd, const char *name, const char *type, const void *items,
                      size_t count) {
    hw_usd_write_attribute(&usd->writer, name, 0, hw_usd_borrowed_value(type, items, count));
}

static void put_extent(hw_usd_export *usd, hw_box box) {
    double corners[] = {box.low.x, box.low.y, box.low.z, box.high.x, box.high.y, box.high.z};
    hw_usd_write_attribute(&usd->writer, "extent", 0,
                           hw_usd_reals_value(usd->arena, "float3[]", corners, 2));
}

static void put_points(hw_usd_export *usd, hw_arena *scratch, const hw_vec3 *points, size_t count,
                       double margin) {
    put_extent(usd, hw_box_expand(hw_point_bounds(points, count), margin));
    hw_usd_write_attribute(&usd->writer, "points", 0,
                           hw_usd_reals_value(scratch, "point3f[]", &points->x, count));
}

static void put_primvar(hw_usd_export *usd, const char *name, const char *type,
                        const hw_attribute *attribute, const hw_mesh *mesh) {
    if (!attribute->values) {
        return;
    }
    put_array(usd, name, type, attribute->values, attribute->count);
    hw_usd_write_metadata(
        &usd->writer, "interpolation",
        hw_usd_text_value(usd->arena, "token", attribute->indices ? "faceVarying" : "vertex"));
    if (attribute->indices) {
        put_array(usd, hw_format(usd->arena, "%s:indices", name), "int[]", attribute->indices,
                  3 * mesh->triangle_count);
    }
}

static void put_colors(hw_usd_export *usd, hw_arena *scratch, hw_attribute colors,
                       const hw_mesh *mesh) {
    float *rgb = HW_ALLOC(scratch, float, 3 * colors.count),
          *alpha = HW_ALLOC(scratch, float, colors.count);
    bool is_opaque = true;
    for (size_t i = 0; i < colors.count; i++) {
        memcpy(rgb + 3 * i, colors.values + 4 * i, sizeof(float[3]));
        alpha[i] = colors.values[4 * i + 3];
        is_opaque &= alpha[i] == 1;
    }
    colors.values = rgb;
    put_primvar(usd, "primvars:displayColor", "color3f[]", &colors, mesh);
    colors.values = is_opaque ? NULL : alpha;
    put_primvar(usd, "primvars:displayOpacity", "float[]", &colors, mesh);
}

static void put_mesh(hw_usd_export *usd, const mesh_data *data) {
    hw_arena *scratch = hw_scratch_begin(usd->files->task);
    const hw_mesh *mesh = data->mesh;
    int32_t *counts = HW_ALLOC(scratch, int32_t, mesh->triangle_count);
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        counts[i] = 3;
    }
    put_array(usd, "faceVertexCounts", "int[]", counts, mesh->triangle_count);
    put_array(usd, "faceVertexIndices", "int[]", mesh->triangles, 3 * mesh->triangle_count);
    put_points(usd, scratch, mesh->vertices, mesh->vertex_count, 0);
    if (data->attributes) {
        put_primvar(usd, "primvars:normals", "normal3f[]", &data->attributes->normals, mesh);
        put_primvar(usd, "primvars:st", "texCoord2f[]", &data->attributes->uvs, mesh);
        if (data->attributes->colors.values) {
            put_colors(usd, scratch, data->attributes->colors, mesh);
        }
    }
    hw_put_token(usd, "subdivisionScheme", HW_USD_UNIFORM, "none");
    hw_scratch_end(scratch);
}

static void write_prototype(hw_usd_export *usd, const hw_planned_prim *prim) {
    hw_begin_planned(usd, prim, "Mesh", "");
    put_mesh(usd, prim->subject);
}

// What is under a class is not part of the scene.
static void write_class(hw_usd_export *usd, const hw_planned_prim *prim) {
    hw_usd_begin_prim(&usd->writer, HW_USD_CLASS, "", prim->name);
}

// Returns the scale that gives it its size.
static hw_vec3 put_primitive(hw_usd_export *usd, const hw_geom *geom) {
    hw_vec3 half = geom->size, scale = {1, 1, 1};
    if (geom->type == HW_GEOM_BOX) {
        scale = hw_vec3_max(hw_scale(half, 2), hw_v3(1e-9, 1e-9, 1e-9));
        half = hw_v3(0.5, 0.5, 0.5);
        hw_put_real(usd, "double", "size", 1);
    } else if (geom->type == HW_GEOM_PLANE) {
        hw_put_real(usd, "double", "width", 2 * half.x);
        hw_put_real(usd, "double", "length", 2 * half.y);
    } else {
        hw_put_real(usd, "double", "radius", half.x);
        if (geom->type != HW_GEOM_SPHERE) {
            hw_put_real(usd, "double", "height", 2 * half.z);
        }
        half.z += geom->type == HW_GEOM_CAPSULE ? half.x : 0;
    }
    put_extent(usd, (hw_box){hw_negate(half), half});
    return scale;
}

static const char *approximation_of(const shape *s) {
    const hw_collider *collider = s->geom->collider;
    if (!collider || collider->route != HW_ROUTE_SURFACE) {
        return "convexHull";
    }
    // PhysX would take the hull of a plain mesh that moves.
    return s->moves || s->geom->approximation == HW_APPROXIMATION_SDF ? "sdf" : "none";
}

static void write_shape(hw_usd_export *usd, const hw_planned_prim *prim) {
    static const char *const TYPES[] = {"Mesh",     "Cube", "Sphere", "Capsule",
                                        "Cylinder", "Cone", "Plane"};
    const shape *s = prim->subject;
    const char *approximation = s->collides && s->data ? approximation_of(s) : NULL;
    hw_begin_planned(
        usd, prim, TYPES[s->data ? HW_GEOM_MESH : s->geom->type],
        hw_format(usd->arena, "%s %s %s %s", s->collides ? "PhysicsCollisionAPI" : "",
                  approximation ? "PhysicsMeshCollisionAPI" : "",
                  approximation && hw_equal(approximation, "sdf") ? "PhysxSDFMeshCollisionAPI" : "",
                  s->material ? "MaterialBindingAPI" : ""));
    hw_vec3 scale = s->scale;
    if (!s->data) {
        scale = put_primitive(usd, s->geom);
    } else if (s->data->prototype) {
        hw_usd_write_reference(&usd->writer, NULL, s->data->prototype);
    } else {
        put_mesh(usd, s->data);
    }
    hw_put_transform(usd, s->geom->pose, scale);
    if (s->material) {
        hw_put_target(usd, s->collides ? "material:binding:physics" : "material:binding",
                      s->material);
    }
    if (approximation) {
        hw_put_token(usd, "physics:approximation", HW_USD_UNIFORM, approximation);
    }
    if (s->collides) {
        hw_put_token(usd, "purpose", HW_USD_UNIFORM, "guide");
    }
}

static mesh_data *use_mesh(hw_usd_export *usd, const char *name, const hw_mesh *mesh,
                           const hw_attributes *attributes) {
    const void *key[] = {mesh, attributes};
    hw_map_value *slot =
        hw_string_map_insert(usd->arena, &usd->shared, (const void *)key, sizeof key, NULL);
    if (!slot->pointer) {
        slot->pointer = HW_COPY(usd->arena, mesh_data, (&(mesh_data){mesh, attributes}), 1);
    }
    mesh_data *data = slot->pointer;
    if (++data->uses == 2) {
        if (!usd->prototypes) {
            usd->prototypes = hw_plan_prim(usd, usd->default_prim, "Prototypes", write_class, NULL);
        }
        data->prototype = hw_plan_prim(usd, usd->prototypes, name, write_prototype, data)->path;
    }
    return data;
}

// Plans a prim for the primitive, or one for each of the pieces.
static void plan_geom(hw_usd_export *usd, hw_planned_prim *group, shape s,
                      const hw_pieces *pieces) {
    const char *name = hw_short_name(s.geom->name);
    for (size_t i = 0; i < (pieces ? pieces->count : 1); i++) {
        const char *own =
            pieces && pieces->count > 1 ? hw_format(usd->arena, "%s_%zu", name, i) : name;
        if (pieces) {
            s.data = use_mesh(usd, own, &pieces->meshes[i], pieces->attributes);
            s.scale = pieces->scale;
        }
        hw_plan_prim(usd, group, own, write_shape, HW_COPY(usd->arena, shape, &s, 1));
    }
}

static void write_tets(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_tets *tets = prim->owner->entity.body.tets;
    hw_arena *scratch = hw_scratch_begin(usd->files->task);
    hw_begin_planned(usd, prim, "TetMesh",
                     "PhysicsVolumeDeformableSimAPI PhysicsCollisionAPI MaterialBindingAPI");
    put_points(usd, scratch, tets->vertices, tets->vertex_count, 0);
    put_array(usd, "tetVertexIndices", "int4[]", tets->tets, tets->tet_count);
    put_array(usd, "surfaceFaceVertexIndices", "int3[]", tets->boundary, tets->boundary_count);
    hw_put_target(usd, "material:binding:physics", prim->subject);
    hw_put_token(usd, "purpose", HW_USD_UNIFORM, "guide");
    hw_scratch_end(scratch);
}

static void write_particles(hw_usd_export *usd, const hw_planned_prim *prim) {
    const hw_entity *entity = &prim->owner->entity;
    const hw_particles *particles = entity->body.particles;
    hw_arena *scratch = hw_scratch_begin(usd->files->task);
    hw_begin_planned(usd, prim, "Points", "PhysicsMassAPI");
    put_points(usd, scratch, particles->positions, particles->count, particles->particle_size / 2);
    put_array(usd, "widths", "float[]", &(float){(float)particles->particle_size}, 1);
    hw_usd_write_metadata(&usd->writer, "interpolation",
                          hw_usd_text_value(scratch, "token", "constant"));
    hw_put_real(usd, "float", "physics:mass",
                (double)particles->count * particles->particle_volume * hw_body_density(entity));
    hw_scratch_end(scratch);
}

void hw_plan_shapes(hw_usd_export *usd, hw_planned_prim *prim) {
    const hw_link *link = prim->subject;
    const hw_entity *entity = &prim->owner->entity;
    hw_planned_prim *group =
        link->visual_geom_count ? hw_plan_prim(usd, prim, "visuals", NULL, NULL) : NULL;
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        const hw_geom *geom = &link->visual_geoms[i];
        shape s = {geom, .material = geom->material ? hw_plan_look(usd, geom->material) : NULL};
        // USD's primitives have no texture coordinates.
        bool as_mesh =
            geom->type == HW_GEOM_MESH || (geom->material && geom->material->diffuse_color.texture);
        hw_pieces pieces = as_mesh ? hw_drawn_pieces(usd->files, geom) : (hw_pieces){0};
        plan_geom(usd, group, s, as_mesh ? &pieces : NULL);
    }
    if (entity->body.tets) {
        hw_plan_prim(usd, prim, "tetrahedra", write_tets, hw_plan_substance(usd, entity));
    } else if (entity->body.particles) {
        hw_plan_prim(usd, prim, "particles", write_particles, NULL);
    }
    size_t collider_count = hw_is_deformable(entity) ? 0 : link->collision_geom_count;
    group = collider_count ? hw_plan_prim(usd, prim, "collisions", NULL, NULL) : NULL;
    prim->colliders = group;
    for (size_t i = 0; i < collider_count; i++) {
        const hw_geom *geom = &link->collision_geoms[i];
        shape s = {geom, .collides = true, .moves = !link->fixed,
                   .material = hw_plan_contact(usd, geom->contact)};
        bool is_mesh = geom->type == HW_GEOM_MESH;
        hw_pieces pieces = is_mesh ? hw_colliding_pieces(usd->files, geom) : (hw_pieces){0};
        plan_geom(usd, group, s, is_mesh ? &pieces : NULL);
    }
}
