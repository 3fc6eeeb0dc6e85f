// A scene as a tree that a person can read.
#include "export/report.h"

#include "hullwright/options.h"
#include "scene/primitive.h"

// Deeper links are not indented further, which keeps the text of a long chain linear in size.
enum { MAX_DEPTH = 24 };

size_t hw_geom_triangle_count(const hw_geom *geom) {
    if (geom->type != HW_GEOM_MESH) {
        return hw_primitive_triangle_count(geom->type);
    }
    if (!geom->collider) {
        return geom->mesh->triangle_count;
    }
    size_t count = geom->collider->surface.triangle_count;
    for (size_t i = 0; i < geom->collider->hull_count; i++) {
        count += geom->collider->hulls[i].triangle_count;
    }
    return count;
}

double hw_reported_mass(const hw_entity *entity, const hw_link *link) {
    if (entity->built) {
        return link->inertial.mass;
    }
    double given = entity->options && entity->link_count == 1 ? entity->options->morph.mass : NAN;
    return isnan(given) ? link->authored.mass : given;
}

const char *hw_body_type_name(hw_body_type type) {
    return type == HW_AS_RIGID ? "rigid" : type == HW_AS_FEM ? "fem" : "particles";
}

static void begin_line(hw_text *text, size_t depth, const char *kind, const char *name) {
    hw_append_format(text, "%*s%s %s: ", 2 * (int)hw_min_size(depth, MAX_DEPTH), "", kind, name);
}

static void append_count(hw_text *text, size_t count, const char *noun) {
    hw_append_format(text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

// Rounding noise would otherwise print as 1e-17.
static double tidy(double value) {
    return fabs(value) < 1e-9 ? 0 : value;
}

static void append_geom(hw_text *text, size_t depth, const char *kind, const hw_geom *geom) {
    begin_line(text, depth, kind, geom->name);
    const hw_collider *collider = geom->collider;
    if (geom->type != HW_GEOM_MESH) {
        hw_append_format(text, "%s, half sizes %.4g %.4g %.4g m", hw_geom_type_name(geom->type),
                         geom->size.x, geom->size.y, geom->size.z);
    } else {
        hw_append_format(text, "%s, ", collider ? hw_route_name(collider->route) : "mesh");
        if (collider && collider->route == HW_ROUTE_DECOMPOSITION) {
            append_count(text, collider->hull_count, "hull");
            hw_append(text, ", ");
        }
        append_count(text, hw_geom_triangle_count(geom), "triangle");
    }
    if (collider) {
        hw_append_format(text, ", error %.3g (%.3g m)", tidy(collider->error),
                         tidy(collider->error_metres * geom->collider_scale.x));
    }
    if (collider && collider->reason) {
        hw_append_format(text, ", since %s", collider->reason);
    } else if (geom->approximation != HW_APPROXIMATION_UNSET && hw_equal(kind, "collision")) {
        hw_append_format(text, ", asks for %s", hw_approximation_name(geom->approximation));
    }
    hw_append_char(text, '\n');
}

static void append_dof(hw_text *text, const hw_dof *dof) {
    if (isfinite(dof->limit.low) || isfinite(dof->limit.high)) {
        hw_append_format(text, ", %.4g to %.4g %s", dof->limit.low, dof->limit.high,
                         dof->angular ? "rad" : "m");
    }
    if (tidy(dof->position) != 0) {
        hw_append_format(text, ", starts at %.4g", dof->position);
    }
    if (dof->drive.type == HW_DRIVE_MOTOR) {
        hw_append(text, ", motor");
    } else if (dof->drive.type != HW_DRIVE_NONE) {
        hw_append_format(text, ", drive kp %.4g kv %.4g", dof->drive.kp, dof->drive.kv);
    }
}

static void append_joint(hw_text *text, size_t depth, const hw_entity *entity,
                         const hw_joint *joint) {
    begin_line(text, depth, "joint", joint->name);
    hw_append(text, hw_joint_type_name(joint->type));
    if (joint->closes_loop) {
        hw_append_format(text, ", closes a loop from %s to %s",
                         joint->parent == HW_NONE ? "the world" : entity->links[joint->parent].name,
                         entity->links[joint->child].name);
    } else if (joint->parent == HW_NONE) {
        hw_append(text, ", to the world");
    }
    for (size_t i = 0; i < joint->dof_count; i++) {
        append_dof(text, &joint->dofs[i]);
    }
    hw_append_char(text, '\n');
}

static void append_link(hw_text *text, size_t depth, const hw_entity *entity, const hw_link *link) {
    begin_line(text, depth, "link", link->name);
    hw_append(text, link->kinematic        ? "kinematic"
                    : link->fixed          ? "fixed"
                    : hw_link_floats(link) ? "free"
                                           : "moves");
    hw_vec3 at = link->world.pos;
    hw_append_format(text, ", at %.4g %.4g %.4g", tidy(at.x), tidy(at.y), tidy(at.z));
    if (!isnan(hw_reported_mass(entity, link))) {
        hw_append_format(text, ", %.4g kg", hw_reported_mass(entity, link));
    }
    hw_append_char(text, '\n');
    for (size_t i = 0; i < link->joint_count; i++) {
        append_joint(text, depth + 1, entity, &entity->joints[link->first_joint + i]);
    }
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        append_geom(text, depth + 1, "collision", &link->collision_geoms[i]);
    }
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        append_geom(text, depth + 1, "visual", &link->visual_geoms[i]);
    }
}

static void append_heading(hw_text *text, const hw_entity *entity) {
    begin_line(text, 0, "entity", entity->name);
    append_count(text, entity->link_count, "link");
    hw_append(text, ", ");
    append_count(text, entity->joint_count, "joint");
    const hw_body *body = &entity->body;
    if (body->tets) {
        hw_append_format(text, ", %zu tetrahedra", body->tets->tet_count);
    } else if (body->particles) {
        hw_append_format(text, ", %zu particles", body->particles->count);
    } else if (body->type != HW_AS_RIGID) {
        hw_append_format(text, ", %s", hw_body_type_name(body->type));
    }
    hw_append_char(text, '\n');
}

static void append_entity(hw_text *text, const hw_entity *entity) {
    append_heading(text, entity);
    size_t *depths = HW_ALLOC(text->arena, size_t, entity->link_count);
    for (size_t i = 0; i < entity->link_count; i++) {
        const hw_link *link = &entity->links[i];
        depths[i] = link->parent == HW_NONE ? 1 : depths[link->parent] + 1;
        append_link(text, depths[i], entity, link);
    }
    for (size_t i = 0; i < entity->joint_count; i++) {
        if (entity->joints[i].closes_loop) {
            append_joint(text, 1, entity, &entity->joints[i]);
        }
    }
    for (size_t i = 0; i < entity->mimic_count; i++) {
        const hw_mimic *mimic = &entity->mimics[i];
        begin_line(text, 1, "mimic", entity->joints[mimic->follower.joint].name);
        hw_append_format(text, "%.4g + %.4g x %s\n", tidy(mimic->offset), mimic->multiplier,
                         entity->joints[mimic->leader.joint].name);
    }
    for (size_t i = 0; i < entity->tendon_count; i++) {
        begin_line(text, 1, "tendon", entity->tendons[i].name);
        append_count(text, entity->tendons[i].term_count, "joint");
        hw_append_char(text, '\n');
    }
}

hw_status hw_scene_report(hw_context *context, const hw_scene *scene, hw_report_format format,
                          hw_report **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!scene || !result) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the scene or the result is NULL");
        }
        *result = NULL;
        hw_text text = {.arena = hw_scratch_begin(task)};
        if (format == HW_REPORT_JSON) {
            hw_append_json_report(&text, scene);
        } else {
            for (size_t i = 0; i < scene->entity_count; i++) {
                append_entity(&text, &scene->entities[i]);
            }
            // Names come from files, and the tree goes to a terminal.
            hw_scrub_message(hw_text_string(&text));
        }
        hw_report report = {hw_text_string(&text), text.count};
        *result = hw_publish(text.arena, &report, sizeof report);
    }
    return hw_call_end(task);
}
