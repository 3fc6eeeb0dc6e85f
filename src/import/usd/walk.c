// One pass over the stage, which carries down all that prims inherit.
#include "import/usd/importer.h"
#include "import/usd/instancer.h"

typedef enum purpose { PURPOSE_DEFAULT, PURPOSE_RENDER, PURPOSE_PROXY, PURPOSE_GUIDE } purpose;

typedef struct inherited {
    hw_affine world;
    size_t body; // HW_NONE in the scenery.
    size_t mass_group;
    double density;
    const hw_usd_prim *collider, *purpose_source;
    purpose purpose;
    hw_switch self_collision;
    bool in_rigid_body, resets_transform, invisible;
    bool matches_collision, matches_visual, collision_disabled;
    size_t depth;
} inherited;

typedef struct walker {
    hw_usd_importer *importer;
    hw_text name; // Of the present prim: its path, with the index of each instance on the way.
    size_t scenery;
    hw_affine top_world;
    bool one_link; // Static colliders are part of the scenery, and are no links of their own.
    bool is_tallied;
    size_t visits;
} walker;

typedef struct schemas {
    bool rigid_body, collision, mass, articulation, filtered_pairs;
} schemas;

static schemas read_schemas(const hw_usd_importer *importer, const hw_usd_prim *prim) {
    hw_string_list list = hw_usd_api_schemas(prim);
    schemas found = {0};
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.items[i];
        found.rigid_body |= hw_equal(name, "PhysicsRigidBodyAPI");
        found.collision |= hw_equal(name, "PhysicsCollisionAPI");
        found.mass |= hw_equal(name, "PhysicsMassAPI");
        found.articulation |= hw_equal(name, "PhysicsArticulationRootAPI") ||
                              hw_equal(name, "NewtonArticulationRootAPI") ||
                              hw_equal(name, "PhysxArticulationAPI");
        found.filtered_pairs |= hw_equal(name, "PhysicsFilteredPairsAPI");
        if (hw_starts_with(name, "PhysxTendonAttachmentRootAPI:")) {
            hw_warn(importer->task, "%s: spatial tendons are not imported",
                    hw_usd_path(importer, prim));
        }
    }
    return found;
}

static const char *keep_name(walker *w) {
    return w->name.count == 0 ? "/" : hw_substring(w->importer->out, w->name.items, w->name.count);
}

static void inherit_drawing(const hw_usd_importer *importer, const hw_usd_prim *prim,
                            inherited *state) {
    if (prim->type_name[0] == '\0') {
        return;
    }
    const char *visibility = hw_usd_get_string(importer->scratch, prim, "visibility", "");
    state->invisible |= hw_equal(visibility, "invisible");
    const char *word = hw_usd_get_string(importer->scratch, prim, "purpose", NULL);
    if (word) {
        state->purpose = hw_equal(word, "render")  ? PURPOSE_RENDER
                         : hw_equal(word, "proxy") ? PURPOSE_PROXY
                         : hw_equal(word, "guide") ? PURPOSE_GUIDE
                                                   : PURPOSE_DEFAULT;
        state->purpose_source = prim;
    }
}

static void inherit(const hw_usd_importer *importer, const hw_usd_prim *prim, schemas api,
                    inherited *state) {
    state->world = hw_usd_world_of(importer, prim, state->world, &state->resets_transform);
    inherit_drawing(importer, prim, state);
    if (api.articulation) {
        hw_switch own = hw_usd_read_self_collision(importer->task, prim);
        state->self_collision = own == HW_AUTO ? state->self_collision : own;
    }
    // A link's role does not follow from the names above it.
    if (api.rigid_body) {
        state->matches_collision = state->matches_visual = false;
    }
    state->matches_collision =
        state->matches_collision || hw_usd_patterns_match(importer->collision_patterns, prim->name);
    state->matches_visual =
        state->matches_visual || hw_usd_patterns_match(importer->visual_patterns, prim->name);
}

static size_t add_body(hw_usd_importer *importer, hw_usd_body body) {
    HW_CHECK_LIMIT(importer->task, max_instances, importer->bodies.count + 1, "bodies");
    HW_PUSH(importer->scratch, &importer->bodies, body);
    return importer->bodies.count - 1;
}

static void begin_body(walker *w, const hw_usd_prim *prim, schemas api, inherited *state) {
    hw_usd_importer *importer = w->importer;
    hw_usd_body body = hw_usd_new_body(prim, keep_name(w), state->world);
    body.self_collision = state->self_collision;
    body.is_articulation_root = api.articulation;
    if (api.rigid_body) {
        hw_usd_read_rigid_body(importer, &body);
        body.outer = state->in_rigid_body && !state->resets_transform ? state->body : HW_NONE;
    }
    if (api.mass) {
        body.link.authored = hw_usd_read_mass(importer, prim, state->world, &body.link);
        body.density = hw_usd_read_density(importer, prim);
    }
    state->body = add_body(importer, body);
    state->in_rigid_body = api.rigid_body;
    state->mass_group = HW_NONE;
    state->density = body.density;
    state->collider = NULL;
    state->resets_transform = state->collision_disabled = false;
}

static size_t scenery_of(walker *w) {
    hw_usd_importer *importer = w->importer;
    if (w->scenery == HW_NONE) {
        const hw_usd_prim *top = importer->top;
        const hw_usd_prim *only = hw_usd_first_child(top);
        bool has_one_root = !top->parent && only && !hw_usd_next_sibling(only);
        const char *name = hw_usd_prim_path(importer->out, has_one_root ? only : top);
        hw_usd_body body = hw_usd_new_body(top, name, w->top_world);
        body.is_scenery = true;
        w->scenery = add_body(importer, body);
    }
    return w->scenery;
}

static void read_collider_mass(hw_usd_importer *importer, const hw_usd_prim *prim,
                               inherited *state) {
    double density = hw_usd_read_density(importer, prim);
    state->density = isnan(density) ? state->density : density;
    const hw_link *link = &importer->bodies.items[state->body].link;
    hw_inertial own = hw_usd_read_mass(importer, prim, state->world, link);
    bool says_any = own.mass > 0 || !isnan(own.centre.x) || !isnan(own.inertia[0][0]);
    bool overruled = state->mass_group != HW_NONE &&
                     importer->mass_groups.items[state->mass_group].inertial.mass > 0;
    if (says_any && !overruled) {
        state->mass_group = importer->mass_groups.count;
        HW_PUSH(importer->scratch, &importer->mass_groups, (hw_usd_mass_group){own, 0});
    }
}

static void read_physics(walker *w, const hw_usd_prim *prim, schemas api, inherited *state) {
    hw_usd_importer *importer = w->importer;
    if (api.rigid_body || (api.collision && state->body == HW_NONE && !w->one_link)) {
        begin_body(w, prim, api, state);
    } else if (api.mass && (state->body != HW_NONE || w->one_link)) {
        state->body = state->body == HW_NONE ? scenery_of(w) : state->body;
        read_collider_mass(importer, prim, state);
    }
    importer->notes[prim->index].body = (uint32_t)(state->body + 1);
    if (api.collision) {
        state->collider = prim;
        state->collision_disabled =
            !hw_usd_bool_or(importer->task, prim, "physics:collisionEnabled", true);
        importer->has_collision_api = true;
        size_t body = state->body == HW_NONE ? scenery_of(w) : state->body;
        importer->bodies.items[body].has_collision_api = true;
    }
    if (api.filtered_pairs || hw_equal(prim->type_name, "PhysicsCollisionGroup")) {
        HW_PUSH(importer->scratch, &importer->filter_prims, prim);
    }
}

static void add_shape(walker *w, const hw_usd_prim *prim, const inherited *state) {
    hw_usd_importer *importer = w->importer;
    const struct hw_usd_geometry *geometry = hw_usd_find_geometry(importer, prim);
    if (!geometry) {
        return;
    }
    HW_CHECK_LIMIT(importer->task, max_instances, importer->shapes.count + 1, "shapes");
    hw_usd_shape_use shape = {
        .name = keep_name(w),
        .prim = prim,
        .collider = state->collider,
        .body = state->body == HW_NONE ? scenery_of(w) : state->body,
        .mass_group = state->mass_group,
        .previous_use = hw_usd_noted(importer->notes[prim->index].shape),
        .world = state->world,
        .geometry = geometry,
        .density = state->density,
        .drawn = !state->invisible && state->purpose != PURPOSE_GUIDE &&
                 (state->matches_visual || !state->matches_collision),
        .collides_by_name =
            !state->invisible && (state->matches_collision || !state->matches_visual),
        .collision_enabled = !state->collision_disabled &&
                             hw_usd_bool_or(importer->task, prim, "physics:collisionEnabled", true),
    };
    if (state->purpose == PURPOSE_PROXY) {
        shape.proxy_scope = state->in_rigid_body ? importer->bodies.items[state->body].prim
                                                 : state->purpose_source->parent;
    }
    for (const hw_usd_prim *p = prim; p && shape.drawn && state->purpose == PURPOSE_RENDER;
         p = p->parent) {
        importer->notes[p->index].has_render_geometry = true;
    }
    HW_PUSH(importer->scratch, &importer->shapes, shape);
    importer->notes[prim->index].shape = (uint32_t)importer->shapes.count;
}

// Reads the prims that have been waiting since the list was `first` long.
static void read_pending(hw_usd_importer *importer, size_t first) {
    size_t count = importer->pending.count - first;
    if (count == 0) {
        return;
    }
    const hw_usd_pending *pending = &importer->pending.items[first];
    for (size_t i = 0; i < count; i++) {
        if (hw_usd_is_joint(pending[i].prim)) {
            hw_usd_read_joint(importer, pending[i]);
        }
    }
    hw_usd_read_couplings(importer, pending, count);
    importer->pending.count = first;
}

static void visit(walker *w, const hw_usd_prim *prim, inherited state);

static bool has_api_under(const hw_usd_prim *top, const char *schema) {
    const hw_usd_prim *prim = top;
    while (prim && !hw_usd_has_api(prim, schema)) {
        prim = hw_usd_next(prim, top);
    }
    return prim != NULL;
}

// Instance 7 of /Rocks, with the prototype Big, is named /Rocks[7]/Big.
static void visit_instance(walker *w, hw_usd_instance instance, size_t index, inherited state) {
    size_t name_size = w->name.count, first_pending = w->importer->pending.count;
    state.world = hw_affine_mul(state.world, instance.transform);
    state.invisible |= instance.invisible;
    hw_append_char(&w->name, '[');
    hw_append_integer(&w->name, (int64_t)index);
    hw_append_char(&w->name, ']');
    visit(w, instance.prototype, state);
    read_pending(w->importer, first_pending);
    w->name.count = name_size;
}

// What visiting a prim will come to.
typedef struct hw_usd_tally {
    double prims, shapes;
} hw_usd_tally;

static hw_usd_tally tally_instancer(hw_usd_importer *importer, const hw_usd_prim *prim,
                                    size_t depth);

static bool holds_no_geometry(const hw_usd_prim *prim) {
    const char *type = prim->type_name;
    return hw_equal(type, "Material") || hw_equal(type, "Shader") || hw_equal(type, "GeomSubset");
}

static hw_usd_tally add_tallies(hw_task *task, hw_usd_tally a, hw_usd_tally b) {
    HW_CHECK_LIMIT(task, max_instances, a.shapes + b.shapes, "shapes");
    HW_CHECK_LIMIT(task, max_prims, a.prims + b.prims, "prims, with those of point instances");
    return (hw_usd_tally){a.prims + b.prims, a.shapes + b.shapes};
}

static hw_usd_tally tally_prim(hw_usd_importer *importer, const hw_usd_prim *prim, size_t depth) {
    HW_CHECK_LIMIT(importer->task, max_nesting, depth, "levels of prims and instancers");
    if (holds_no_geometry(prim) || hw_usd_is_joint(prim) || hw_usd_is_coupling(prim)) {
        return (hw_usd_tally){0};
    }
    if (hw_equal(prim->type_name, "PointInstancer")) {
        return tally_instancer(importer, prim, depth);
    }
    hw_usd_tally sum = {1, hw_usd_find_geometry(importer, prim) != NULL};
    for (const hw_usd_prim *child = hw_usd_first_child(prim); child;
         child = hw_usd_next_sibling(child)) {
        sum = add_tallies(importer->task, sum, tally_prim(importer, child, depth + 1));
    }
    return sum;
}

// Reads an instancer, and counts what it makes. Nested ones multiply, so that a few lines can ask
// for more than could ever be visited.
static hw_usd_tally tally_instancer(hw_usd_importer *importer, const hw_usd_prim *prim,
                                    size_t depth) {
    hw_usd_prim_note *note = &importer->notes[prim->index];
    if (note->tally) {
        return *note->tally;
    }
    note->tally =
        HW_NEW(importer->scratch, hw_usd_tally); // Zero, for a prototype that leads back here.
    const hw_usd_instancer *set = note->instancer =
        hw_usd_read_instancer(importer->scratch, importer->stage, prim);
    hw_usd_tally sum = {0},
                 *each = HW_ALLOC_ZERO(importer->scratch, hw_usd_tally, set->prototype_count);
    for (size_t i = 0; i < set->indices.count && !set->fault; i++) {
        const hw_usd_prim *prototype = hw_usd_instance_at(set, i).prototype;
        hw_usd_tally *own = &each[set->indices.items[i]];
        if (prototype) {
            *own = own->prims > 0 ? *own : tally_prim(importer, prototype, depth + 1);
            sum = (hw_usd_tally){sum.prims + own->prims, sum.shapes + own->shapes};
        }
    }
    return *note->tally = add_tallies(importer->task, (hw_usd_tally){1, 0}, sum);
}

static void visit_instancer(walker *w, const hw_usd_prim *prim, const inherited *state) {
    hw_usd_importer *importer = w->importer;
    hw_usd_prim_note *note = &importer->notes[prim->index];
    // All instancers are counted before the first is expanded.
    if (!w->is_tallied) {
        w->is_tallied = true;
        tally_prim(importer, importer->top, 0);
    }
    tally_instancer(importer, prim, state->depth);
    const hw_usd_instancer *set = note->instancer;
    const char *fault = note->is_being_instanced ? "it is inside its own prototype" : set->fault;
    if (fault) {
        bool has_physics = false;
        for (size_t i = 0; i < set->prototype_count; i++) {
            has_physics |= has_api_under(set->prototypes[i], "PhysicsCollisionAPI");
        }
        hw_usd_report_fault(importer, prim, fault, has_physics);
        return;
    }
    note->is_being_instanced = true;
    for (size_t i = 0; i < set->indices.count; i++) {
        hw_usd_instance instance = hw_usd_instance_at(set, i);
        if (instance.prototype) {
            visit_instance(w, instance, i, *state);
        }
    }
    note->is_being_instanced = false;
}

static void visit_contents(walker *w, const hw_usd_prim *prim, const inherited *state) {
    if (hw_equal(prim->type_name, "PointInstancer")) {
        visit_instancer(w, prim, state);
        return;
    }
    add_shape(w, prim, state);
    for (const hw_usd_prim *child = hw_usd_first_child(prim); child;
         child = hw_usd_next_sibling(child)) {
        visit(w, child, *state);
    }
}

static void visit(walker *w, const hw_usd_prim *prim, inherited state) {
    hw_usd_importer *importer = w->importer;
    if (holds_no_geometry(prim)) {
        return;
    }
    HW_CHECK_LIMIT(importer->task, max_nesting, ++state.depth, "levels of prims and instancers");
    HW_CHECK_LIMIT(importer->task, max_prims, ++w->visits, "prims, with those of point instances");
    hw_check_cancel(importer->task);
    size_t name_size = w->name.count;
    hw_append_char(&w->name, '/');
    hw_append(&w->name, prim->name);
    if (hw_usd_is_joint(prim) || hw_usd_is_coupling(prim)) {
        HW_PUSH(importer->scratch, &importer->pending, (hw_usd_pending){prim, keep_name(w)});
    } else {
        schemas api = read_schemas(importer, prim);
        inherit(importer, prim, api, &state);
        w->top_world = prim == importer->top ? state.world : w->top_world;
        read_physics(w, prim, api, &state);
        visit_contents(w, prim, &state);
    }
    w->name.count = name_size;
}

// Takes on what a prim above the top passes down.
static void descend_through(walker *w, const hw_usd_prim *prim, inherited *state) {
    if (prim->parent) {
        descend_through(w, prim->parent, state);
        inherit(w->importer, prim, read_schemas(w->importer, prim), state);
        hw_append_format(&w->name, "/%s", prim->name);
    }
}

// The joints of what is under the top may be kept elsewhere.
static void add_outside_prims(hw_usd_importer *importer) {
    const hw_usd_prim *root = hw_usd_root(importer->stage);
    for (const hw_usd_prim *prim = root; prim;
         prim = prim == importer->top ? hw_usd_skip(prim, root) : hw_usd_next(prim, root)) {
        if (prim != importer->top && (hw_usd_is_joint(prim) || hw_usd_is_coupling(prim))) {
            HW_PUSH(importer->scratch, &importer->pending,
                    (hw_usd_pending){prim, hw_usd_prim_path(importer->out, prim)});
        } else if (hw_equal(prim->type_name, "PhysicsCollisionGroup")) {
            HW_PUSH(importer->scratch, &importer->filter_prims, prim);
        }
    }
}

void hw_usd_walk(hw_usd_importer *importer) {
    const hw_usd_prim *top = importer->top;
    walker w = {
        .importer = importer,
        .name = {.arena = importer->scratch},
        .scenery = HW_NONE,
        .top_world = hw_identity_affine(),
        .one_link =
            importer->scope == HW_USD_ONE_ENTITY && !has_api_under(top, "PhysicsRigidBodyAPI"),
    };
    inherited state = {
        .world = importer->stage_to_scene,
        .body = HW_NONE,
        .mass_group = HW_NONE,
        .density = NAN,
        .self_collision = HW_AUTO,
    };
    if (top->parent) {
        descend_through(&w, top->parent, &state);
        visit(&w, top, state);
        add_outside_prims(importer);
    } else {
        visit_contents(&w, top, &state);
    }
    read_pending(importer, 0);

    // An asset with no physics at all, asked for as an entity, is a free body as a mesh file is.
    if (w.one_link && w.scenery != HW_NONE) {
        importer->bodies.items[w.scenery].link.fixed = importer->has_collision_api;
    }
}
