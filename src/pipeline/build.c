// A build has three steps: plan one job for each distinct mesh, run the jobs in parallel, and put
// their results into the entities.
#include "pipeline/build.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cache/cache.h"
#include "geometry/mesh.h"
#include "import/import.h"
#include "import/mesh_file.h"
#include "pipeline/collider.h"
#include "pipeline/stages.h"
#include "scene/inertial.h"

// Scales from matrices carry the rounding of floats. Those that agree to this share are the same.
static const double SCALE_TOLERANCE = 1e-5;

typedef struct job {
    const hw_entity *entity; // The first to need it.
    const hw_geom *geom;     // NULL for the volume of a deformable entity.
    size_t order, triangle_count;
    double magnitude; // Of the scale at which the mesh is processed.
    bool weighs;      // Some link that uses it lacks authored mass properties.
    hw_processed_mesh *processed;
    hw_body body;
    hw_inertial solid;
} job;

// What two geoms must share to share a job. It has no padding.
typedef struct job_key {
    const hw_mesh *mesh;
    uint64_t options, approximation, on_robot;
    int64_t max_hulls, max_hull_vertices, scale[3];
} job_key;

typedef struct plan {
    hw_arena *scratch;
    HW_ARRAY(job *) jobs;
    HW_ARRAY(job *) uses; // For each mesh geom or deformable entity, in the scene's order.
    hw_string_map job_by_key, options_by_value;
    hw_map mesh_by_address, unread_by_size, mesh_by_hash;
    atomic_size_t finished;
} plan;

static bool same_mesh(const hw_mesh *a, const hw_mesh *b) {
    return a->vertex_count == b->vertex_count && a->triangle_count == b->triangle_count &&
           memcmp((const void *)a->vertices, b->vertices, a->vertex_count * sizeof(hw_vec3)) == 0 &&
           memcmp(a->triangles, b->triangles, a->triangle_count * sizeof(hw_triangle)) == 0;
}

static const hw_mesh *first_with_content(plan *work, const hw_mesh *mesh) {
    uint64_t hash = hw_hash_bytes(mesh->vertices, mesh->vertex_count * sizeof(hw_vec3)) ^
                    hw_hash_bytes(mesh->triangles, mesh->triangle_count * sizeof(hw_triangle));
    hw_map_value *first = hw_map_insert(work->scratch, &work->mesh_by_hash, hash >> 1, NULL);
    first->pointer = first->pointer ? first->pointer : (void *)mesh;
    return first->pointer == mesh || same_mesh(first->pointer, mesh) ? first->pointer : mesh;
}

// The first mesh with the same content: files often repeat a mesh without instancing it. A mesh is
// read only once another has as many triangles.
static const hw_mesh *first_alike(plan *work, const hw_mesh *mesh) {
    hw_map_value *known =
        hw_map_insert(work->scratch, &work->mesh_by_address, (uintptr_t)mesh, NULL);
    if (!known->pointer) {
        bool alone;
        hw_map_value *unread =
            hw_map_insert(work->scratch, &work->unread_by_size, mesh->triangle_count, &alone);
        if (unread->pointer) {
            first_with_content(work, unread->pointer);
        }
        unread->pointer = alone ? (void *)mesh : NULL;
        known->pointer = (void *)(alone ? mesh : first_with_content(work, mesh));
    }
    return known->pointer;
}

// The same number for options that treat a collision mesh alike.
static size_t options_number(plan *work, const hw_options *options) {
    static const char *const GROUPS[] = {"collision", "repair", "decimate",
                                         "decompose", "sdf",    NULL};
    hw_text values = {.arena = work->scratch};
    hw_append_option_values(&values, options, GROUPS);
    hw_map_value *number = hw_string_map_insert(work->scratch, &work->options_by_value,
                                                values.items, values.count, NULL);
    number->index = number->index ? number->index : work->options_by_value.count;
    return number->index;
}

static double magnitude(hw_vec3 scale) {
    return hw_max_component(hw_vec3_abs(scale));
}

// Copies of any size share a job, unless an option is in metres.
static void set_scale_key(job_key *key, const hw_geom *geom, const hw_options *options) {
    bool size_matters = options->decompose.real_metric || options->collision.sdf ||
                        !isnan(options->repair.shell_thickness) ||
                        geom->approximation == HW_APPROXIMATION_SDF;
    hw_vec3 shape = size_matters ? geom->scale : hw_scale(geom->scale, 1 / magnitude(geom->scale));
    for (int axis = 0; axis < 3; axis++) {
        double factor = hw_component(shape, axis), steps = log(fabs(factor)) / SCALE_TOLERANCE;
        key->scale[axis] = isfinite(steps) ? 2 * llround(steps) + (factor < 0) : INT64_MIN;
    }
}

static job *add_job(plan *work, const hw_entity *entity, const hw_geom *geom) {
    job *added = HW_NEW(work->scratch, job);
    *added = (job){entity, geom, work->jobs.count, geom ? geom->mesh->triangle_count : SIZE_MAX};
    added->magnitude = geom ? magnitude(geom->scale) : 1;
    HW_PUSH(work->scratch, &work->jobs, added);
    return added;
}

static void plan_rigid(plan *work, const hw_entity *entity, size_t options) {
    bool on_robot = hw_is_articulated(entity);
    for (const hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        for (size_t i = 0; i < link->collision_geom_count; i++) {
            const hw_geom *geom = &link->collision_geoms[i];
            if (geom->type != HW_GEOM_MESH) {
                continue;
            }
            job_key key = {first_alike(work, geom->mesh),
                           options,
                           geom->approximation,
                           on_robot && geom->approximation == HW_APPROXIMATION_UNSET,
                           geom->max_hulls,
                           geom->max_hull_vertices};
            set_scale_key(&key, geom, entity->options);
            hw_map_value *shared =
                hw_string_map_insert(work->scratch, &work->job_by_key, &key, sizeof key, NULL);
            shared->pointer = shared->pointer ? shared->pointer : add_job(work, entity, geom);
            ((job *)shared->pointer)->weighs |= hw_link_needs_weighing(link);
            HW_PUSH(work->scratch, &work->uses, shared->pointer);
        }
    }
}

static void plan_entities(hw_task *task, plan *work, const hw_entity *entities, size_t count) {
    const hw_options *previous = NULL;
    size_t options = 0;
    for (const hw_entity *entity = entities; entity < entities + count; entity++) {
        if (entity->built) {
            continue;
        }
        if (entity->options != previous) {
            previous = entity->options;
            options = options_number(work, previous);
            hw_check_face_target(task, previous);
        }
        if (entity->body.type == HW_AS_RIGID) {
            plan_rigid(work, entity, options);
        } else if (entity->link_count == 1) {
            job *own = add_job(work, entity, NULL);
            HW_PUSH(work->scratch, &work->uses, own);
        } else {
            hw_fail(task, HW_ERROR_UNSUPPORTED,
                    "%s: %s has %zu links, and a deformable body is one; choose it with prim_path",
                    entity->file, entity->name, entity->link_count);
        }
    }
}

static void check_mesh(hw_task *task, void *mesh) {
    hw_check_mesh(task, mesh);
}

// The tighter of two caps, each of which is none unless it is positive.
static int64_t tighter(int64_t option, int64_t authored) {
    return authored > 0 && (option <= 0 || authored < option) ? authored : option;
}

static void process_geom(hw_task *task, hw_arena *out, hw_arena *scratch, job *item) {
    const hw_geom *geom = item->geom;
    hw_mesh mesh = *geom->mesh;
    if (!hw_vec3_equal(geom->scale, hw_v3(1, 1, 1))) {
        mesh = hw_mesh_moved(scratch, &mesh, (hw_affine){hw_mat3_diagonal(geom->scale)});
    }
    // One collapsed prim is no reason to refuse a scene, unless it is all that the entity has.
    if (item->entity->link_count == 1 && item->entity->links->collision_geom_count == 1 &&
        hw_is_mesh_file(item->entity->file)) {
        hw_check_mesh(task, &mesh);
    } else if (hw_attempt(task, check_mesh, &mesh) != HW_OK) {
        hw_set_subject(task, NULL);
        hw_warn(task, "%s; it will not collide", hw_failure(task));
        return;
    }
    hw_options options = *item->entity->options;
    hw_decompose_options *caps = &options.decompose;
    caps->max_convex_hull = tighter(caps->max_convex_hull, geom->max_hulls);
    caps->max_ch_vertex = tighter(caps->max_ch_vertex, geom->max_hull_vertices);
    hw_collider_request request = {&options, geom->approximation, hw_is_articulated(item->entity),
                                   item->weighs};
    hw_processed_mesh processed = hw_process_collision_mesh(task, out, &mesh, &request);
    item->processed = HW_COPY(out, hw_processed_mesh, &processed, 1);
}

static void fill_deformable(hw_task *task, hw_arena *out, hw_arena *scratch, job *item) {
    const hw_link *link = item->entity->links;
    const hw_options *options = item->entity->options;
    bool collides = link->collision_geom_count > 0;
    hw_mesh mesh = hw_merge_geoms(scratch, collides ? link->collision_geoms : link->visual_geoms,
                                  collides ? link->collision_geom_count : link->visual_geom_count,
                                  hw_identity_pose());
    hw_check_mesh(task, &mesh);
    item->body = item->entity->body;
    if (item->body.type == HW_AS_FEM) {
        hw_tets tets = hw_run_tets(task, out, &mesh, options);
        item->body.tets = HW_COPY(out, hw_tets, &tets, 1);
    } else {
        hw_particles particles = hw_run_particles(task, out, &mesh, options);
        item->body.particles = HW_COPY(out, hw_particles, &particles, 1);
    }
    item->solid = hw_weigh_mesh(task, &mesh, options);
}

static void run_job(hw_task *task, hw_arena *out, size_t index, void *user) {
    plan *work = user;
    job *item = work->jobs.items[index];
    hw_arena *scratch = hw_scratch_begin(task);
    hw_set_subject(task, hw_format(scratch, "%s: %s", item->entity->file,
                                   item->geom ? item->geom->name : item->entity->name));
    (item->geom ? process_geom : fill_deformable)(task, out, scratch, item);
    hw_set_subject(task, NULL);
    size_t finished = atomic_fetch_add(&work->finished, 1) + 1;
    hw_progress(task, "meshes", (double)finished / (double)work->jobs.count);
}

// The largest go first, so that no thread is left with one of them at the end.
static int compare_cost(const void *left, const void *right) {
    const job *a = *(job *const *)left, *b = *(job *const *)right;
    if (a->triangle_count != b->triangle_count) {
        return a->triangle_count > b->triangle_count ? -1 : 1;
    }
    return a->order < b->order ? -1 : 1;
}

static void set_mass(hw_inertial *inertial, double mass) {
    for (int i = 0; i < 9 && inertial->mass > 0; i++) {
        inertial->inertia[i / 3][i % 3] *= mass / inertial->mass;
    }
    inertial->mass = mass;
}

static void share_mass(hw_entity *entity, double mass) {
    double total = 0;
    for (size_t i = 0; i < entity->link_count; i++) {
        total += entity->links[i].inertial.mass;
    }
    for (size_t i = 0; i < entity->link_count && total > 0; i++) {
        hw_inertial *inertial = &entity->links[i].inertial;
        set_mass(inertial, mass * (inertial->mass / total));
    }
}

// Returns the rest of `uses`.
static job **attach_colliders(hw_link *link, job **uses) {
    size_t kept = 0;
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        hw_geom geom = link->collision_geoms[i];
        const job *item = geom.type == HW_GEOM_MESH ? *uses++ : NULL;
        if (item && item->processed) {
            double ratio = magnitude(geom.scale) / item->magnitude;
            ratio = fabs(ratio - 1) < SCALE_TOLERANCE ? 1 : ratio;
            geom.collider = &item->processed->collider;
            geom.collider_scale = hw_v3(ratio, ratio, ratio);
        }
        if (!item || item->processed) {
            link->collision_geoms[kept++] = geom;
        }
    }
    link->collision_geom_count = kept;
    return uses;
}

// This follows the weighing, which is of the mesh and not of the box around it.
static void substitute_bounds(hw_link *link) {
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        hw_geom *geom = &link->collision_geoms[i];
        const hw_processed_mesh *processed = (const hw_processed_mesh *)geom->collider;
        if (processed && processed->bound_size.x > 0) {
            hw_pose offset = processed->bound_pose;
            offset.pos = hw_mul(offset.pos, geom->collider_scale);
            geom->type =
                geom->collider->route == HW_ROUTE_BOUNDING_BOX ? HW_GEOM_BOX : HW_GEOM_SPHERE;
            geom->pose = hw_pose_mul(geom->pose, offset);
            geom->size = hw_mul(processed->bound_size, geom->collider_scale);
            geom->scale = hw_v3(1, 1, 1);
        }
    }
}

static job **finish_rigid(hw_entity *entity, job **uses) {
    for (size_t i = 0; i < entity->link_count; i++) {
        uses = attach_colliders(&entity->links[i], uses);
    }
    hw_resolve_masses(entity);
    for (size_t i = 0; i < entity->link_count; i++) {
        substitute_bounds(&entity->links[i]);
    }
    if (!isnan(entity->options->morph.mass)) {
        share_mass(entity, entity->options->morph.mass);
    }
    return uses;
}

// A simulator weighs the elements, so their volume gives the mass, or the mass their density.
static void finish_deformable(hw_entity *entity, const job *item) {
    hw_body *body = &entity->body;
    *body = item->body;
    double volume = body->tets ? body->tets->volume
                               : body->particles->particle_volume * (double)body->particles->count;
    double mass = entity->options->morph.mass;
    body->density = isnan(mass) ? body->density : mass / volume;
    entity->links->inertial = item->solid;
    set_mass(&entity->links->inertial, body->density * volume);
}

void hw_build_entities(hw_task *task, hw_arena *out, hw_entity *entities, size_t count) {
    plan work = {hw_scratch_begin(task)};
    plan_entities(task, &work, entities, count);
    if (work.jobs.count > 1) {
        qsort(work.jobs.items, work.jobs.count, sizeof(job *), compare_cost);
    }
    hw_parallel_for(task, out, work.jobs.count, run_job, &work);

    job **uses = work.uses.items;
    for (hw_entity *entity = entities; entity < entities + count; entity++) {
        if (!entity->built && entity->body.type == HW_AS_RIGID) {
            uses = finish_rigid(entity, uses);
        } else if (!entity->built) {
            finish_deformable(entity, *uses++);
        }
        entity->built = true;
    }
    hw_scratch_end(work.scratch);
}

void hw_drop_colliders(hw_task *task, hw_entity *entity) {
    hw_arena *scratch = hw_scratch_begin(task);
    for (hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        for (size_t i = 0; i < link->collision_geom_count; i++) {
            hw_geom *geom = &link->collision_geoms[i];
            if (geom->type == HW_GEOM_MESH &&
                hw_attempt(task, check_mesh, (void *)geom->mesh) == HW_OK) {
                hw_collider weight = {.solid = hw_weigh_mesh(task, geom->mesh, entity->options)};
                geom->collider = HW_COPY(scratch, hw_collider, &weight, 1);
                geom->collider_scale = geom->scale;
            }
        }
    }
    hw_resolve_masses(entity);
    for (hw_link *link = entity->links; link < entity->links + entity->link_count; link++) {
        link->authored = link->collision_geom_count > 0 ? link->inertial : link->authored;
        link->inertial = hw_unset_inertial();
        link->collision_geom_count = 0;
    }
    hw_scratch_end(scratch);
}
