// Geometry prims, and the geoms that their uses become.
#include "geometry/mesh.h"
#include "import/usd/importer.h"
#include "scene/inertial.h"
#include "scene/primitive.h"

typedef struct visual_part {
    const char *subset; // Its name, or NULL for the prim itself.
    const hw_material *material;
} visual_part;

// What one prim gives to all of its uses.
typedef struct hw_usd_geometry {
    hw_geom_type type;
    hw_vec3 size;
    int axis;
    hw_usd_mesh *mesh;
    visual_part *parts; // As in `mesh`. A primitive has one.
    size_t part_count;
    hw_contact contact;
    double density;
} hw_usd_geometry;

typedef struct shape_schema {
    const char *name;
    hw_geom_type type;
    double radius, height; // Fallback values.
} shape_schema;

static const shape_schema SHAPES[] = {
    {"Mesh", HW_GEOM_MESH, 0, 0},           {"Cube", HW_GEOM_BOX, 0, 0},
    {"Sphere", HW_GEOM_SPHERE, 1, 0},       {"Capsule", HW_GEOM_CAPSULE, 0.5, 1},
    {"Capsule_1", HW_GEOM_CAPSULE, 0.5, 1}, {"Cylinder", HW_GEOM_CYLINDER, 1, 2},
    {"Cylinder_1", HW_GEOM_CYLINDER, 1, 2}, {"Cone", HW_GEOM_CONE, 1, 2},
    {"Plane", HW_GEOM_PLANE, 0, 0},         {"TetMesh", HW_GEOM_MESH, 0, 0},
};

static const char *const OTHER_GEOMETRY[] = {"Points",        "BasisCurves", "NurbsCurves",
                                             "HermiteCurves", "NurbsPatch",  "Volume"};

static const shape_schema *find_schema(const hw_usd_importer *importer, const hw_usd_prim *prim) {
    if (prim->type_name[0] == '\0' || hw_equal(prim->type_name, "Xform")) {
        return NULL;
    }
    for (size_t i = 0; i < HW_COUNT_OF(SHAPES); i++) {
        if (hw_equal(prim->type_name, SHAPES[i].name)) {
            return &SHAPES[i];
        }
    }
    for (size_t i = 0; i < HW_COUNT_OF(OTHER_GEOMETRY); i++) {
        if (hw_equal(prim->type_name, OTHER_GEOMETRY[i])) {
            hw_warn(importer->task, "%s: %s prims are not imported", hw_usd_path(importer, prim),
                    prim->type_name);
        }
    }
    return NULL;
}

static double read_radius(const hw_usd_importer *importer, const hw_usd_prim *prim,
                          double fallback) {
    if (!strchr(prim->type_name, '_')) {
        return hw_usd_real_or(importer->task, prim, "radius", fallback);
    }
    double top = hw_usd_real_or(importer->task, prim, "radiusTop", fallback);
    double bottom = hw_usd_real_or(importer->task, prim, "radiusBottom", fallback);
    if (top != bottom) {
        hw_warn(importer->task, "%s: the shape tapers, and takes its larger radius throughout",
                hw_usd_path(importer, prim));
    }
    return hw_max(top, bottom);
}

static hw_vec3 read_size(const hw_usd_importer *importer, const hw_usd_prim *prim,
                         const shape_schema *schema) {
    hw_task *task = importer->task;
    const double side = 2;
    if (schema->type == HW_GEOM_BOX) {
        return hw_scale(hw_v3(1, 1, 1), hw_usd_real_or(task, prim, "size", side) / 2);
    }
    if (schema->type == HW_GEOM_PLANE) {
        return hw_v3(hw_usd_real_or(task, prim, "width", side) / 2,
                     hw_usd_real_or(task, prim, "length", side) / 2, 0);
    }
    double radius = read_radius(importer, prim, schema->radius);
    return hw_v3(radius, radius,
                 schema->type == HW_GEOM_SPHERE
                     ? radius
                     : hw_usd_real_or(task, prim, "height", schema->height) / 2);
}

static void read_primitive(const hw_usd_importer *importer, const hw_usd_prim *prim,
                           const shape_schema *schema, hw_usd_geometry *geometry) {
    geometry->size = hw_vec3_abs(read_size(importer, prim, schema));
    if (!hw_vec3_finite(geometry->size)) {
        hw_fail(importer->task, HW_ERROR_INPUT, "%s: its size is not finite",
                hw_usd_path(importer, prim));
    }
    if (schema->type == HW_GEOM_CAPSULE && geometry->size.z == 0) {
        geometry->type = HW_GEOM_SPHERE;
        geometry->size.z = geometry->size.x;
    } else if (schema->type != HW_GEOM_BOX && schema->type != HW_GEOM_SPHERE) {
        geometry->axis = hw_usd_axis_or(importer->scratch, prim, "axis", geometry->axis);
    }
}

static bool is_material_subset(hw_arena *scratch, const hw_usd_prim *prim) {
    return hw_equal(prim->type_name, "GeomSubset") &&
           hw_equal(hw_usd_get_string(scratch, prim, "elementType", "face"), "face") &&
           (hw_equal(hw_usd_get_string(scratch, prim, "familyName", ""), "materialBind") ||
            hw_usd_has_property(prim, "material:binding"));
}

static void read_looks(hw_usd_importer *importer, const hw_usd_prim *prim,
                       hw_usd_geometry *geometry) {
    hw_arena *scratch = importer->scratch;
    bool is_mesh = geometry->type == HW_GEOM_MESH;
    hw_usd_part only = {0};
    hw_usd_part *parts =
        prim->child_count > 0 ? HW_ALLOC_ZERO(scratch, hw_usd_part, prim->child_count + 1) : &only;
    size_t count = 0;
    for (const hw_usd_prim *child = hw_usd_first_child(prim); child && is_mesh;
         child = hw_usd_next_sibling(child)) {
        if (is_material_subset(scratch, child)) {
            parts[count++].prim = child;
        }
    }
    parts[count++].prim = prim;
    geometry->parts = HW_ALLOC(scratch, visual_part, count);
    geometry->part_count = count;
    for (size_t i = 0; i < count; i++) {
        hw_usd_look look = importer->options->morph.visualization
                               ? hw_usd_find_look(importer->materials, parts[i].prim)
                               : (hw_usd_look){0};
        parts[i].uv_primvar = look.uv_primvar;
        parts[i].hides_colors = look.material && !look.tinted;
        geometry->parts[i] =
            (visual_part){i + 1 < count ? parts[i].prim->name : NULL, look.material};
    }
    geometry->mesh = is_mesh ? hw_usd_request_mesh(scratch, &importer->meshes, parts, count) : NULL;
}

// One friction that is given stands for the other too.
static void read_physics_material(const hw_usd_importer *importer, const hw_usd_prim *prim,
                                  hw_usd_geometry *geometry) {
    const hw_usd_prim *material = hw_usd_bound_material(importer->materials, prim, "physics");
    if (material) {
        hw_task *task = importer->task;
        double dynamic = hw_usd_real_or(task, material, "physics:dynamicFriction", NAN);
        double fixed = hw_usd_real_or(task, material, "physics:staticFriction", dynamic);
        geometry->contact =
            (hw_contact){fixed, isnan(dynamic) ? fixed : dynamic,
                         hw_usd_real_or(task, material, "physics:restitution", NAN)};
        geometry->density = hw_usd_read_density(importer, material);
    }
}

const hw_usd_geometry *hw_usd_find_geometry(hw_usd_importer *importer, const hw_usd_prim *prim) {
    hw_usd_prim_note *note = &importer->notes[prim->index];
    const shape_schema *schema = note->geometry ? NULL : find_schema(importer, prim);
    if (schema) {
        hw_usd_geometry *geometry = note->geometry = HW_NEW(importer->scratch, hw_usd_geometry);
        *geometry = (hw_usd_geometry){
            .type = schema->type, .axis = 2, .contact = {NAN, NAN, NAN}, .density = NAN};
        if (schema->type != HW_GEOM_MESH) {
            read_primitive(importer, prim, schema, geometry);
        } else if (hw_equal(prim->type_name, "TetMesh")) {
            hw_warn(importer->task, "%s: a TetMesh is imported as its surface",
                    hw_usd_path(importer, prim));
        }
        read_looks(importer, prim, geometry);
        read_physics_material(importer, prim, geometry);
    }
    return note->geometry;
}

static hw_approximation read_approximation(const hw_usd_importer *importer,
                                           const hw_usd_shape_use *shape) {
    const char *name = "physics:approximation";
    const char *token = hw_usd_get_string(importer->scratch, shape->prim, name, NULL);
    if (!token && shape->collider && shape->collider != shape->prim) {
        token = hw_usd_get_string(importer->scratch, shape->collider, name, NULL);
    }
    for (hw_approximation a = HW_APPROXIMATION_UNSET; a <= HW_APPROXIMATION_BOUNDING_SPHERE; a++) {
        if (hw_equal(token ? token : "", hw_approximation_name(a))) {
            return a;
        }
    }
    hw_warn(importer->task, "%s: the approximation \"%s\" becomes convexDecomposition",
            hw_usd_path(importer, shape->prim), token);
    return HW_APPROXIMATION_CONVEX_DECOMPOSITION;
}

// A whole number from the shape or else its collider, and at least `least`. 0 if there is none.
static int64_t read_cap(const hw_usd_importer *importer, const hw_usd_shape_use *shape,
                        const char *name, double least) {
    hw_task *task = importer->task;
    double outer = shape->collider ? hw_usd_real_or(task, shape->collider, name, 0) : 0;
    double cap = hw_usd_real_or(task, shape->prim, name, outer);
    return cap > 0 ? (int64_t)hw_clamp(cap, least, INT32_MAX) : 0;
}

// Caps are a budget, and hold. The other cooking parameters tune algorithms that are not ours.
static void read_cooking(const hw_usd_importer *importer, const hw_usd_shape_use *shape,
                         hw_geom *geom) {
    static const struct {
        hw_approximation approximation;
        const char *name;
    } TUNING[] = {
        {HW_APPROXIMATION_CONVEX_HULL, "physxConvexHullCollision:minThickness"},
        {HW_APPROXIMATION_CONVEX_DECOMPOSITION, "physxConvexDecompositionCollision:minThickness"},
        {HW_APPROXIMATION_CONVEX_DECOMPOSITION,
         "physxConvexDecompositionCollision:errorPercentage"},
        {HW_APPROXIMATION_CONVEX_DECOMPOSITION,
         "physxConvexDecompositionCollision:voxelResolution"},
        {HW_APPROXIMATION_SDF, "physxSDFMeshCollision:sdfResolution"},
    };
    const double box_corners = 8; // With fewer, even a box takes many hulls.
    if (geom->approximation == HW_APPROXIMATION_CONVEX_HULL) {
        geom->max_hull_vertices =
            read_cap(importer, shape, "physxConvexHullCollision:hullVertexLimit", box_corners);
    } else if (geom->approximation == HW_APPROXIMATION_CONVEX_DECOMPOSITION) {
        geom->max_hull_vertices = read_cap(
            importer, shape, "physxConvexDecompositionCollision:hullVertexLimit", box_corners);
        geom->max_hulls =
            read_cap(importer, shape, "physxConvexDecompositionCollision:maxConvexHulls", 1);
    }
    for (size_t i = 0; i < HW_COUNT_OF(TUNING); i++) {
        if (TUNING[i].approximation == geom->approximation &&
            read_cap(importer, shape, TUNING[i].name, 1)) {
            hw_warn(importer->task, "%s is not used; the collision options decide", TUNING[i].name);
        }
    }
}

// The volume before repair, by which shapes share a mass. An open mesh still gets a share.
static double rough_volume(const hw_usd_shape_use *shape) {
    const double thickness_share = 1e-3;
    const hw_usd_geometry *geometry = shape->geometry;
    hw_usd_mesh *mesh = geometry->mesh;
    if (mesh && mesh->rough_volume == 0) {
        double area = hw_mesh_area(mesh->whole);
        mesh->rough_volume =
            hw_max(fabs(hw_mesh_volume(mesh->whole)), thickness_share * area * sqrt(area));
    }
    double volume =
        mesh ? mesh->rough_volume : hw_primitive_solid(geometry->type, geometry->size).mass;
    return volume * fabs(hw_mat3_determinant(shape->world.linear));
}

static const hw_inertial *share_of_mass(const hw_usd_importer *importer,
                                        const hw_usd_shape_use *shape) {
    if (shape->mass_group == HW_NONE) {
        return NULL;
    }
    const hw_usd_mass_group *group = &importer->mass_groups.items[shape->mass_group];
    double share = group->volume > 0 ? rough_volume(shape) / group->volume : 0;
    hw_inertial *inertial = HW_COPY(importer->out, hw_inertial, &group->inertial, 1);
    inertial->mass *= share;
    for (int i = 0; i < 9; i++) {
        inertial->inertia[i / 3][i % 3] *= share;
    }
    return inertial;
}

static hw_geom place_geom(hw_usd_importer *importer, const hw_usd_shape_use *shape,
                          const hw_mesh *mesh, const hw_attributes *attributes) {
    const hw_usd_geometry *geometry = shape->geometry;
    hw_geom geom = hw_default_geom(shape->name, geometry->type);
    geom.size = geometry->size;
    geom.pose.quat = hw_quat_between(hw_unit_axis(2), hw_unit_axis(geometry->axis));
    geom.mesh = mesh;
    geom.attributes = attributes;
    hw_pose to_link = hw_pose_inverse(importer->bodies.items[shape->body].link.world);
    hw_transform_geom(&importer->store, &geom,
                      hw_affine_mul(hw_affine_from_pose(to_link, hw_v3(1, 1, 1)), shape->world));
    return geom;
}

static hw_geom make_collision_geom(hw_usd_importer *importer, const hw_usd_shape_use *shape) {
    const hw_usd_geometry *geometry = shape->geometry;
    hw_geom geom = place_geom(importer, shape, geometry->mesh ? geometry->mesh->whole : NULL, NULL);
    geom.attributes = NULL;
    geom.approximation = geometry->mesh ? read_approximation(importer, shape) : geom.approximation;
    if (geometry->mesh) {
        read_cooking(importer, shape, &geom);
    }
    geom.contact = geometry->contact;
    geom.density = isnan(shape->density) ? geometry->density : shape->density;
    geom.authored = share_of_mass(importer, shape);
    return geom;
}

static void add_visual_geoms(hw_usd_importer *importer, const hw_usd_shape_use *shape,
                             hw_link *link) {
    const hw_usd_geometry *geometry = shape->geometry;
    for (size_t i = 0; i < geometry->part_count; i++) {
        hw_usd_part part = geometry->mesh ? geometry->mesh->parts[i] : (hw_usd_part){0};
        if (geometry->mesh && !part.mesh) {
            continue;
        }
        hw_geom geom = place_geom(importer, shape, part.mesh, part.attributes);
        geom.material = geometry->parts[i].material;
        if (geometry->parts[i].subset) {
            geom.name = hw_format(importer->out, "%s/%s", shape->name, geometry->parts[i].subset);
        }
        link->visual_geoms[link->visual_geom_count++] = geom;
    }
}

static bool has_no_volume(const hw_usd_shape_use *shape) {
    const hw_usd_geometry *geometry = shape->geometry;
    return geometry->type != HW_GEOM_PLANE &&
           (hw_mat3_determinant(shape->world.linear) == 0 ||
            (geometry->mesh ? !geometry->mesh->whole : hw_min_component(geometry->size) == 0));
}

static void drop_if_unusable(hw_usd_importer *importer, hw_usd_shape_use *shape) {
    const char *fault = shape->geometry->mesh ? shape->geometry->mesh->fault : NULL;
    if (!(shape->collides || shape->drawn) || !has_no_volume(shape)) {
        return;
    }
    if (fault) {
        bool in_scenery = importer->bodies.items[shape->body].is_scenery;
        hw_usd_report_fault(importer, shape->prim, fault,
                            shape->collides && (shape->collider || !in_scenery));
    } else if (shape->collides) {
        hw_warn(importer->task, "%s: the shape has no faces or no size, so it is left out",
                hw_usd_path(importer, shape->prim));
    }
    shape->collides = shape->drawn = false;
}

static void read_needed_meshes(hw_usd_importer *importer) {
    for (size_t i = 0; i < importer->shapes.count; i++) {
        hw_usd_shape_use *shape = &importer->shapes.items[i];
        shape->drawn &=
            importer->options->morph.visualization &&
            !(shape->proxy_scope && importer->notes[shape->proxy_scope->index].has_render_geometry);
        if (shape->geometry->mesh) {
            shape->geometry->mesh->collides |= shape->collides;
            shape->geometry->mesh->drawn |= shape->drawn;
        }
    }
    hw_usd_read_meshes(importer->task, importer->out, &importer->meshes);
}

static void allocate_geoms(hw_usd_importer *importer) {
    size_t total = 0;
    for (size_t i = 0; i < importer->shapes.count; i++) {
        hw_usd_shape_use *shape = &importer->shapes.items[i];
        hw_link *link = &importer->bodies.items[shape->body].link;
        drop_if_unusable(importer, shape);
        size_t parts = shape->drawn ? shape->geometry->part_count : 0;
        link->collision_geom_count += shape->collides;
        link->visual_geom_count += parts;
        total += hw_max_size(parts, shape->collides);
        if (shape->collides && shape->mass_group != HW_NONE) {
            importer->mass_groups.items[shape->mass_group].volume += rough_volume(shape);
        }
    }
    HW_CHECK_LIMIT(importer->task, max_instances, total, "geoms");
    for (size_t i = 0; i < importer->bodies.count; i++) {
        hw_link *link = &importer->bodies.items[i].link;
        link->collision_geoms = HW_ALLOC(importer->out, hw_geom, link->collision_geom_count);
        link->visual_geoms = HW_ALLOC(importer->out, hw_geom, link->visual_geom_count);
        link->collision_geom_count = link->visual_geom_count = 0;
    }
}

void hw_usd_make_geoms(hw_usd_importer *importer) {
    read_needed_meshes(importer);
    allocate_geoms(importer);
    for (size_t i = 0; i < importer->shapes.count; i++) {
        const hw_usd_shape_use *shape = &importer->shapes.items[i];
        hw_link *link = &importer->bodies.items[shape->body].link;
        if (shape->collides) {
            link->collision_geoms[link->collision_geom_count++] =
                make_collision_geom(importer, shape);
        }
        if (shape->drawn) {
            add_visual_geoms(importer, shape, link);
        }
    }
}
