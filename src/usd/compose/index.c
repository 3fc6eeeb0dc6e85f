#include "usd/compose/index.h"

// Arcs that fork and join again can double an index at each level, and some cycles escape the check
// and make prims without end. OpenUSD has the same bound on nodes, and none on effort.
enum { MAX_NODES = 65535, MAX_EFFORT = 50000000, EFFORT_PER_PRIM = 4000, SPECIALIZE_PASSES = 16 };

static const char *const ARC_WORDS[] = {"root",      "inherit", "variant",   "relocate",
                                        "reference", "payload", "specialize"};

static void (*const JOB_FUNCTIONS[])(hw_usd_indexer *indexer, const hw_usd_job *job) = {
    [HW_USD_JOB_RELOCATE] = hw_usd_add_relocate,
    [HW_USD_JOB_IMPLIED_RELOCATE] = hw_usd_imply_relocate,
    [HW_USD_JOB_REFERENCES] = hw_usd_add_references,
    [HW_USD_JOB_PAYLOADS] = hw_usd_add_references,
    [HW_USD_JOB_INHERITS] = hw_usd_add_classes,
    [HW_USD_JOB_SPECIALIZES] = hw_usd_add_classes,
    [HW_USD_JOB_HOIST] = hw_usd_hoist_specializes,
    [HW_USD_JOB_IMPLIED_CLASSES] = hw_usd_imply_classes,
    [HW_USD_JOB_ANCESTRAL_SETS] = hw_usd_find_variant_sets,
    [HW_USD_JOB_ANCESTRAL_VARIANT] = hw_usd_add_variant,
    [HW_USD_JOB_SETS] = hw_usd_find_variant_sets,
    [HW_USD_JOB_VARIANT] = hw_usd_add_variant,
};

void hw_usd_warn_arc(const hw_usd_composer *composer, hw_usd_arc arc, hw_usd_site site,
                     const char *problem) {
    hw_warn(composer->task, "%s: the %s to @%s@<%s> %s",
            hw_usd_path_text(composer->scratch, composer->current.path), ARC_WORDS[arc],
            site.stack->members.items[0].layer->path,
            hw_usd_path_text(composer->scratch, site.path), problem);
}

void hw_usd_spend_effort(hw_usd_composer *composer, size_t visits) {
    composer->effort += (int64_t)visits;
    bool is_slow = composer->effort > MAX_EFFORT;
    if (is_slow || composer->node_count - composer->first_node >= MAX_NODES) {
        hw_fail(composer->task, HW_ERROR_INPUT,
                "%s: the composition arcs at %s multiply past the fixed limit of %d %s; look for a "
                "cycle",
                composer->library->files.items[0],
                hw_usd_path_text(composer->scratch, composer->current.path),
                is_slow ? MAX_EFFORT : MAX_NODES, is_slow ? "steps" : "arcs");
    }
}

static hw_usd_node *new_node(hw_usd_composer *composer, const hw_usd_node *model) {
    hw_usd_spend_effort(composer, 1);
    if (composer->node_count == composer->nodes.count) {
        HW_PUSH(composer->work, &composer->nodes, HW_ALLOC(composer->work, hw_usd_node, 1));
    }
    hw_usd_node *node = composer->nodes.items[composer->node_count];
    *node = *model;
    node->serial = (uint32_t)composer->node_count++;
    return node;
}

static hw_usd_node *new_root(hw_usd_composer *composer, hw_usd_site site) {
    hw_usd_node *node = new_node(composer, &(hw_usd_node){.site = site,
                                                          .to_parent = composer->identity,
                                                          .to_root = composer->identity,
                                                          .needed = true});
    hw_usd_scan_site(node);
    return node;
}

// Anchors the asset paths of references, by which those of different layers are compared.
static hw_usd_list prepare_items(hw_usd_library *library, const hw_usd_member *member,
                                 hw_usd_list list, bool has_assets) {
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        hw_usd_item item = list.items[i];
        bool is_external = has_assets && item.text && *item.text;
        item.source = member;
        if (has_assets) {
            item.text = is_external ? hw_usd_anchor(library, member, item.text) : NULL;
        }
        list.items[kept] = item;
        kept += !is_external || item.text;
    }
    list.count = kept;
    return list;
}

hw_usd_list hw_usd_site_list(hw_usd_composer *composer, hw_usd_site site, hw_usd_key key) {
    hw_usd_list list = {0};
    for (size_t i = site.stack->members.count; i--;) {
        const hw_usd_member *member = &site.stack->members.items[i];
        const hw_usd_spec *spec = hw_usd_find_spec(member->layer, site.path);
        if (!spec || !hw_usd_has_key(spec->fields, key)) {
            continue;
        }
        hw_usd_reader reader = {composer->scratch, composer->names, spec};
        hw_usd_list_op op = hw_usd_read_list_op(&reader, spec->fields, key);
        for (hw_usd_edit edit = 0; edit < HW_USD_EDIT_COUNT; edit++) {
            op.edits[edit] =
                prepare_items(composer->library, member, op.edits[edit],
                              key == HW_USD_KEY_REFERENCES || key == HW_USD_KEY_PAYLOAD);
        }
        list = hw_usd_apply_list_op(composer->scratch, list, &op);
    }
    return list;
}

const hw_usd_mapping *hw_usd_arc_mapping(hw_usd_names *names, const hw_usd_node *node,
                                         hw_usd_path *source, hw_usd_offset offset, bool wide) {
    hw_usd_pair pair = {source, hw_usd_strip_variants(names, node->site.path)};
    const hw_usd_mapping *mapping = hw_usd_with_relocates(
        names, node->site.stack, pair.target, hw_usd_make_mapping(names, &pair, 1, offset));
    return wide ? hw_usd_widen(names, mapping) : mapping;
}

void hw_usd_add_job(hw_usd_indexer *indexer, hw_usd_job job) {
    for (size_t i = 0; job.kind == HW_USD_JOB_IMPLIED_CLASSES && i < indexer->jobs.count; i++) {
        if (indexer->jobs.items[i].kind == job.kind && indexer->jobs.items[i].node == job.node) {
            return;
        }
    }
    HW_PUSH(indexer->composer->scratch, &indexer->jobs, job);
}

// Variants wait for the outermost index, since anything in it may select them.
static void add_site_jobs(hw_usd_indexer *indexer, hw_usd_node *top, bool has_its_arcs) {
    static const struct {
        hw_usd_key key;
        hw_usd_job_kind kind;
    } ARC_JOBS[] = {{HW_USD_KEY_REFERENCES, HW_USD_JOB_REFERENCES},
                    {HW_USD_KEY_PAYLOAD, HW_USD_JOB_PAYLOADS},
                    {HW_USD_KEY_INHERITS, HW_USD_JOB_INHERITS},
                    {HW_USD_KEY_SPECIALIZES, HW_USD_JOB_SPECIALIZES}};
    for (hw_usd_node *node = top; node; node = hw_usd_next_node(node, top)) {
        uint32_t keys = hw_usd_contributes(node) ? node->keys : 0;
        for (size_t i = 0; i < HW_COUNT_OF(ARC_JOBS) && !has_its_arcs; i++) {
            if (keys & HW_USD_BIT(ARC_JOBS[i].key)) {
                hw_usd_add_job(indexer, (hw_usd_job){ARC_JOBS[i].kind, node});
            }
        }
        if (!has_its_arcs && hw_usd_contributes(node) &&
            hw_map_find(&node->site.stack->relocates.by_target, (uintptr_t)node->site.path)) {
            hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_RELOCATE, node});
        }
        if (node->arc == HW_USD_ARC_RELOCATE && !node->from_ancestor) {
            hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_IMPLIED_RELOCATE, node});
        }
        if (!indexer->outer && (keys & HW_USD_BIT(HW_USD_KEY_VARIANT_SETS))) {
            hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_SETS, node});
        }
        if (!indexer->outer && has_its_arcs) {
            hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_ANCESTRAL_SETS, node});
        }
    }
}

static bool is_beneath(const hw_usd_node *node, const hw_usd_node *top) {
    return node->parent && (node->parent == top || is_beneath(node->parent, top));
}

static bool comes_first(const hw_usd_node *root, const hw_usd_job *a, const hw_usd_job *b) {
    if (a->kind != b->kind) {
        return a->kind < b->kind;
    }
    if (a->node == b->node) {
        return a->set &&
               (a->path != b->path ? a->path->depth < b->path->depth : a->number < b->number);
    }
    if (a->kind == HW_USD_JOB_IMPLIED_CLASSES &&
        (is_beneath(a->node, b->node) || is_beneath(b->node, a->node))) {
        return is_beneath(a->node, b->node);
    }
    if (a->kind == HW_USD_JOB_IMPLIED_CLASSES || a->set) {
        return hw_usd_compare_strength(root, a->node, b->node) < 0;
    }
    return a->node->serial < b->node->serial;
}

static void run_jobs(hw_usd_indexer *indexer) {
    hw_usd_jobs *jobs = &indexer->jobs;
    while (jobs->count) {
        hw_usd_job *first = jobs->items;
        for (hw_usd_job *job = first + 1; job < jobs->items + jobs->count; job++) {
            first = comes_first(indexer->root, job, first) ? job : first;
        }
        hw_usd_job job = *first;
        *first = jobs->items[--jobs->count];
        hw_usd_spend_effort(indexer->composer, jobs->count);
        hw_check_cancel(indexer->composer->task);
        JOB_FUNCTIONS[job.kind](indexer, &job);
    }
}

// Nothing can be where a relocate has taken a prim from, whatever arc leads there.
static bool is_vacated(const hw_usd_node *root) {
    for (const hw_usd_node *node = root; node;
         node = (node->culled ? hw_usd_skip_node : hw_usd_next_node)(node, root)) {
        if (hw_usd_contributes(node) &&
            hw_map_find(&node->site.stack->relocates.by_source, (uintptr_t)node->site.path)) {
            return true;
        }
    }
    return false;
}

// Turns the index of a prim into that of its child.
static void descend(hw_usd_indexer *indexer, const char *name, bool inert) {
    hw_usd_node *root = indexer->root;
    for (hw_usd_node *node = root; node; node = hw_usd_next_node(node, root)) {
        hw_usd_spend_effort(indexer->composer, 1);
        node->site.path = hw_usd_append(indexer->composer->names, node->site.path, name, NULL);
        if (node->has_specs) {
            hw_usd_scan_site(node);
        }
        node->from_ancestor = node != root;
        node->is_direct = false;
    }
    if (inert) {
        hw_usd_make_inert(root);
    }
    if (!is_vacated(root)) {
        add_site_jobs(indexer, root, false);
        run_jobs(indexer);
        return;
    }
    if (indexer->outer) {
        hw_usd_warn_arc(indexer->composer, indexer->entry->arc, indexer->entry->site,
                        "leads to a prim that has been relocated");
    }
    hw_usd_make_inert(root);
    for (hw_usd_node *child = root->first_child; child; child = child->next) {
        hw_usd_elide(child);
    }
}

bool hw_usd_is_instance(hw_usd_composer *composer, const hw_usd_node *root) {
    const hw_usd_node *speaker = NULL;
    bool has_shared = false;
    for (const hw_usd_node *node = root; node; node = hw_usd_next_node(node, root)) {
        has_shared |= hw_usd_is_shared(node);
        if (!speaker && hw_usd_contributes(node) &&
            (node->keys & HW_USD_BIT(HW_USD_KEY_INSTANCEABLE))) {
            speaker = node;
        }
    }
    for (size_t i = 0; speaker && has_shared && i < speaker->site.stack->members.count; i++) {
        const hw_usd_layer *layer = speaker->site.stack->members.items[i].layer;
        hw_usd_reader reader = {composer->scratch, composer->names,
                                hw_usd_find_spec(layer, speaker->site.path)};
        if (reader.spec && hw_usd_has_key(reader.spec->fields, HW_USD_KEY_INSTANCEABLE)) {
            return hw_usd_read_flag(&reader, HW_USD_KEY_INSTANCEABLE, false);
        }
    }
    return false;
}

void hw_usd_restrict_to_shared(hw_usd_node *root) {
    for (hw_usd_node *node = root; node;) {
        if (node->culled || hw_usd_is_shared(node)) {
            node = hw_usd_skip_node(node, root);
        } else {
            hw_usd_make_inert(node);
            node = hw_usd_next_node(node, root);
        }
    }
}

// An inner index lacks arcs that the outer one has already, so it cannot always tell.
static bool ancestor_is_instance(hw_usd_composer *composer, const hw_usd_node *root) {
    if (root->site.stack == composer->current.stack && root->site.path != composer->current.path &&
        hw_usd_has_prefix(composer->current.path, root->site.path)) {
        return composer->instances.items[root->site.path->depth];
    }
    return hw_usd_is_instance(composer, root);
}

// Indexes the site of an arc, from the top of its layer or from the variant that it is in.
static hw_usd_node *index_with_ancestors(const hw_usd_indexer *outer, const hw_usd_new_arc *arc,
                                         size_t level) {
    hw_usd_composer *composer = outer->composer;
    HW_ARRAY(const char *) names = {0};
    hw_usd_site top = arc->site;
    for (; top.path->parent && !top.path->choice; top.path = top.path->parent) {
        HW_PUSH(composer->scratch, &names, top.path->name);
    }
    hw_usd_indexer indexer = {composer, new_root(composer, top), outer, arc, level};
    if (top.path->choice) {
        add_site_jobs(&indexer, indexer.root, false);
        run_jobs(&indexer);
    }
    while (names.count--) {
        if (ancestor_is_instance(composer, indexer.root)) {
            hw_usd_restrict_to_shared(indexer.root);
        }
        descend(&indexer, names.items[names.count], arc->inert && !names.count);
    }
    return indexer.root;
}

// What a path of an inner index will be when that has come down to the site that it is for.
static hw_usd_path *eventual_path(const hw_usd_indexer *indexer, hw_usd_path *path) {
    return hw_usd_replace_prefix(indexer->composer->names, indexer->entry->site.path,
                                 indexer->root->site.path, path);
}

// Classes implied beneath a relocate only pass through it, at paths that mean nothing.
static bool passes_through_relocate(const hw_usd_indexer *indexer, const hw_usd_new_arc *arc) {
    if (!hw_usd_is_class_arc(arc->arc) || arc->origin == arc->parent) {
        return false;
    }
    const hw_usd_node *node = arc->parent;
    while (hw_usd_is_class_arc(hw_usd_arc_to(indexer, node))) {
        bool leaves_index = !node->parent;
        node = leaves_index ? indexer->entry->parent : node->parent;
        indexer = leaves_index ? indexer->outer : indexer;
    }
    return hw_usd_arc_to(indexer, node) == HW_USD_ARC_RELOCATE;
}

static bool makes_cycle(const hw_usd_indexer *indexer, const hw_usd_node *parent,
                        hw_usd_site site) {
    for (const hw_usd_node *node = parent; node; node = node->parent) {
        if (node->site.stack == site.stack && (hw_usd_has_prefix(node->site.path, site.path) ||
                                               hw_usd_has_prefix(site.path, node->site.path))) {
            return true;
        }
    }
    return indexer->outer &&
           makes_cycle(indexer->outer, indexer->entry->parent,
                       (hw_usd_site){site.stack, eventual_path(indexer, site.path)});
}

static bool has_say(const hw_usd_indexer *indexer, hw_usd_site site) {
    for (const hw_usd_node *node = indexer->root; node;
         node = hw_usd_next_node(node, indexer->root)) {
        if (hw_usd_contributes(node) && hw_usd_same_site(node->site, site)) {
            return true;
        }
    }
    return indexer->outer &&
           has_say(indexer->outer, (hw_usd_site){site.stack, eventual_path(indexer, site.path)});
}

static void graft(hw_usd_indexer *indexer, hw_usd_node *top, const hw_usd_new_arc *arc) {
    hw_usd_names *names = indexer->composer->names;
    top->arc = arc->arc;
    top->parent = arc->parent;
    top->origin = arc->origin;
    top->number = arc->number;
    top->arc_depth = arc->arc_depth ? arc->arc_depth : arc->parent->site.path->prim_depth;
    top->to_parent = arc->mapping;
    top->from_ancestor = arc->is_hoisted && arc->origin->from_ancestor;
    top->is_direct = !arc->is_hoisted || arc->origin->is_direct;
    const hw_usd_mapping *to_root = hw_usd_chain(names, arc->parent->to_root, arc->mapping);
    for (hw_usd_node *node = top; node; node = hw_usd_next_node(node, top)) {
        node->to_root = hw_usd_chain(names, to_root, node->to_root);
        node->is_direct |= top->is_direct && !indexer->outer;
    }
    hw_usd_insert_node(indexer->root, top);
}

hw_usd_node *hw_usd_add_arc(hw_usd_indexer *indexer, hw_usd_new_arc arc) {
    hw_usd_composer *composer = indexer->composer;
    size_t passes = arc.arc == HW_USD_ARC_SPECIALIZE ? SPECIALIZE_PASSES : arc.unique;
    hw_usd_spend_effort(composer, passes * (composer->node_count - composer->first_node));
    arc.origin = arc.origin ? arc.origin : arc.parent;
    arc.unique |= indexer->outer && indexer->entry->unique;
    if (arc.arc != HW_USD_ARC_VARIANT && !passes_through_relocate(indexer, &arc) &&
        makes_cycle(indexer, arc.parent, arc.site)) {
        hw_usd_warn_arc(composer, arc.arc, arc.site, "makes a cycle, and is ignored");
        composer->cycle_count++;
        return NULL;
    }
    if (arc.unique && has_say(indexer, arc.site)) {
        return NULL;
    }
    size_t level = indexer->level + hw_usd_level(arc.parent) + 1;
    HW_CHECK_LIMIT(composer->task, max_nesting, level, "levels of composition arcs");
    hw_usd_node *node = arc.with_ancestors ? index_with_ancestors(indexer, &arc, level)
                                           : new_root(composer, arc.site);
    if (arc.inert && !arc.with_ancestors) {
        node->inert = true;
        node->has_clips = false;
        node->silent_depth = 1;
    }
    graft(indexer, node, &arc);
    if (!arc.without_jobs) {
        hw_usd_queue_implied_classes(indexer, node);
        if (arc.with_ancestors && !indexer->outer) {
            hw_usd_add_job(indexer, (hw_usd_job){HW_USD_JOB_HOIST, node});
        }
        add_site_jobs(indexer, node, arc.with_ancestors);
    }
    return node;
}

static hw_usd_node *copy_needed(hw_usd_composer *composer, hw_usd_node *model,
                                hw_usd_node *parent) {
    hw_usd_node *node = model->copy = new_node(composer, model);
    node->parent = parent;
    node->first_child = node->last_child = node->next = NULL;
    hw_usd_node **link = &node->first_child;
    for (hw_usd_node *child = model->first_child; child; child = child->next) {
        if (child->needed) {
            node->last_child = *link = copy_needed(composer, child, node);
            link = &node->last_child->next;
        }
    }
    return node;
}

static void report_empty_references(const hw_usd_composer *composer, const hw_usd_node *root) {
    for (const hw_usd_node *top = root; top; top = hw_usd_next_node(top, root)) {
        if ((top->arc != HW_USD_ARC_REFERENCE && top->arc != HW_USD_ARC_PAYLOAD) ||
            top->from_ancestor) {
            continue;
        }
        const hw_usd_node *node = top;
        while (node && !node->has_specs) {
            node = hw_usd_next_node(node, top);
        }
        if (!node) {
            hw_usd_warn_arc(composer, top->arc, top->site, "leads to no prim");
        }
    }
}

hw_usd_node *hw_usd_index_root(hw_usd_composer *composer, const hw_usd_stack *stack) {
    hw_usd_names *names = composer->names;
    composer->identity =
        hw_usd_make_mapping(names, &(hw_usd_pair){names->root, names->root}, 1, HW_USD_NO_OFFSET);
    composer->current = (hw_usd_site){stack, names->root};
    return new_root(composer, composer->current);
}

hw_usd_node *hw_usd_index_child(hw_usd_composer *composer, hw_usd_node *parent, const char *name) {
    composer->current.path = hw_usd_append(composer->names, parent->site.path, name, NULL);
    composer->first_node = composer->node_count;
    composer->effort -= composer->effort > 0 ? EFFORT_PER_PRIM : 0;
    hw_usd_indexer indexer = {composer, copy_needed(composer, parent, NULL)};
    hw_usd_node *root = indexer.root;
    for (hw_usd_node *node = root->first_child; node; node = hw_usd_next_node(node, root)) {
        node->origin = node->origin->copy;
    }
    descend(&indexer, name, false);
    report_empty_references(composer, root);
    hw_usd_cull(root);
    return root;
}
