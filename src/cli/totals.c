// A built scene in a few numbers.
#include <math.h>

#include "cli.h"

// Decisions past this many are in the JSON report alone.
enum { MAX_REASONS_SHOWN = 8 };
// An error below this, where the longest side is 2, is not worth a mention.
static const double ROUNDING = 1e-9;

static void add_geom(scene_totals *totals, const hw_geom *geom) {
    const hw_collider *collider = geom->collider;
    totals->primitives += geom->type != HW_GEOM_MESH;
    if (collider) {
        totals->hulls += collider->hull_count;
        totals->surfaces += collider->route == HW_ROUTE_SURFACE;
        totals->error = fmax(totals->error, collider->error);
        totals->error_metres =
            fmax(totals->error_metres, collider->error_metres * geom->collider_scale.x);
    }
}

scene_totals add_up(const hw_scene *scene) {
    scene_totals totals = {0};
    for (size_t e = 0; e < scene->entity_count; e++) {
        const hw_entity *entity = &scene->entities[e];
        const hw_tets *tets = entity->body.tets;
        totals.links += entity->link_count;
        totals.joints += entity->joint_count;
        totals.particles += entity->body.particles ? entity->body.particles->count : 0;
        if (tets) {
            totals.tetrahedra += tets->tet_count;
            totals.error = fmax(totals.error, tets->error);
            totals.error_metres = fmax(totals.error_metres, tets->error_metres);
        }
        for (const hw_link *link = entity->links; link < entity->links + entity->link_count;
             link++) {
            totals.mass += link->inertial.mass;
            for (size_t i = 0; i < link->collision_geom_count; i++) {
                add_geom(&totals, &link->collision_geoms[i]);
            }
        }
    }
    return totals;
}

const char *counted(size_t count, const char *noun) {
    return format_string("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

// The meshes that were decomposed by an exception to the volume thresholds.
static void say_exceptions(const session *run, const hw_scene *scene) {
    size_t count = 0;
    for (size_t e = 0; e < scene->entity_count; e++) {
        const hw_entity *entity = &scene->entities[e];
        for (const hw_link *link = entity->links; link < entity->links + entity->link_count;
             link++) {
            for (size_t i = 0; i < link->collision_geom_count; i++) {
                const hw_geom *geom = &link->collision_geoms[i];
                if (geom->collider && geom->collider->reason &&
                    geom->approximation == HW_APPROXIMATION_UNSET && ++count <= MAX_REASONS_SHOWN) {
                    say(run, "  %s is decomposed, since %s\n", printable(geom->name),
                        geom->collider->reason);
                }
            }
        }
    }
    if (count > MAX_REASONS_SHOWN) {
        say(run, "  and so are %zu more; --json lists them\n", count - MAX_REASONS_SHOWN);
    }
}

// The two defaults that leave hulls further from their meshes than a newcomer expects.
static void say_why_loose(const session *run, scene_totals totals) {
    const hw_options *given = &run->settings->options;
    double usual = hw_default_options().decompose.threshold;
    if (totals.hulls == 0 || totals.error <= usual || given->decompose.threshold > usual) {
        return;
    }
    if (given->decompose.real_metric && given->decompose.threshold == usual) {
        say(run, "  --real-metric makes the threshold %g m; set --threshold too\n", usual);
    } else if (totals.joints > 0 && isnan(given->collision.decompose_robot_error_threshold)) {
        say(run, "  A robot's links get one hull each, unless the file says otherwise or you set "
                 "--decompose-robot-error-threshold 0.15\n");
    }
}

void say_totals(const session *run, const hw_scene *scene) {
    scene_totals totals = add_up(scene);
    const struct {
        size_t count;
        const char *noun;
    } parts[] = {{totals.joints, "joint"},
                 {totals.hulls, "hull"},
                 {totals.surfaces, "concave surface"},
                 {totals.primitives, "primitive"},
                 {totals.tetrahedra, "tetrahedral element"},
                 {totals.particles, "particle"}};
    say(run, "Wrote %s: %s", run->settings->output, counted(totals.links, "link"));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].count > 0) {
            say(run, ", %s", counted(parts[i].count, parts[i].noun));
        }
    }
    say(run, ", %.4g kg", totals.mass);
    if (totals.error > ROUNDING) {
        say(run, ", within %.3g m of the source", totals.error_metres);
    }
    say(run, "\n");
    say_why_loose(run, totals);
    say_exceptions(run, scene);
}
