// Variant sets, their selections, and the `variant` option that overrides those.
#include "usd/compose/index.h"
#include "usd/expression.h"

// A node that is silent for this prim may still have had a say in an ancestor.
static bool has_say_at(const hw_usd_node *node, const hw_usd_path *path) {
    return !node->silent_depth || node->silent_depth > path->depth;
}

static void queue_sets(hw_usd_indexer *indexer, hw_usd_job job) {
    hw_usd_site site = {job.node->site.stack, job.path};
    hw_usd_list sets = hw_usd_site_list(indexer->composer, site, HW_USD_KEY_VARIANT_SETS);
    for (; job.number < sets.count; job.number++) {
        job.set = sets.items[job.number].text;
        if (job.set) {
            hw_usd_add_job(indexer, job);
        }
    }
}

void hw_usd_find_variant_sets(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_node *node = job->node;
    if (job->kind == HW_USD_JOB_SETS) {
        if (hw_usd_contributes(node)) {
            queue_sets(indexer, (hw_usd_job){HW_USD_JOB_VARIANT, node, node->site.path});
        }
        return;
    }
    for (hw_usd_path *path = node->site.path->parent; path && path->parent; path = path->parent) {
        if (has_say_at(node, path)) {
            queue_sets(indexer, (hw_usd_job){HW_USD_JOB_ANCESTRAL_VARIANT, node, path});
            if (path->choice) {
                break; // The sets further up have had their turn.
            }
        }
    }
}

typedef struct search {
    hw_usd_composer *composer;
    const char *set;
    hw_usd_override *override; // If one made the selection.
} search;

// Returns the selection, where "" is a selection of nothing, or NULL. `path` has no variants.
typedef const char *selection_fn(search *s, const hw_usd_node *node, hw_usd_path *path);

static const char *earlier_selection(search *s, const hw_usd_node *node, hw_usd_path *path) {
    const hw_usd_path *variant = node->arc == HW_USD_ARC_VARIANT ? hw_usd_path_at_arc(node) : NULL;
    const hw_usd_path *prim = variant;
    while (prim && prim->choice) {
        prim = prim->parent;
    }
    return prim == path && variant->name == s->set ? variant->choice : NULL;
}

static const char *authored_selection(search *s, const hw_usd_node *node, hw_usd_path *path) {
    hw_usd_composer *composer = s->composer;
    const hw_usd_stack *stack = node->site.stack;
    if (!has_say_at(node, path)) {
        return NULL;
    }
    if (node->arc == HW_USD_ARC_VARIANT) {
        hw_usd_path *variant = hw_usd_path_at_arc(node);
        path = hw_usd_replace_prefix(composer->names, path,
                                     hw_usd_strip_variants(composer->names, variant), variant);
    }
    for (size_t i = composer->overrides.count; stack == composer->current.stack && i--;) {
        hw_usd_override *override = &composer->overrides.items[i];
        if (override->path == path && override->set == s->set) {
            s->override = override;
            return override->choice;
        }
    }
    for (size_t i = 0; i < stack->members.count; i++) {
        const hw_usd_layer *layer = stack->members.items[i].layer;
        hw_usd_reader reader = {composer->scratch, composer->names, hw_usd_find_spec(layer, path)};
        hw_usd_value all = reader.spec ? hw_usd_read_metadata(&reader, HW_USD_KEY_VARIANT_SELECTION)
                                       : (hw_usd_value){0};
        const char *choice = hw_usd_string_of(hw_usd_lookup(all, s->set));
        choice = choice ? hw_usd_evaluate(reader.out, choice, stack->variables, layer->path) : NULL;
        if (choice) {
            return hw_usd_token(composer->names, choice);
        }
    }
    return NULL;
}

static const char *strongest(search *s, selection_fn *ask, const hw_usd_node *node,
                             hw_usd_path *path) {
    hw_usd_spend_effort(s->composer, path ? path->depth : 1);
    const char *choice = path ? ask(s, node, path) : NULL;
    for (const hw_usd_node *child = node->first_child; path && child && !choice;
         child = child->next) {
        choice = strongest(s, ask, child, hw_usd_unmap(s->composer->names, child->to_parent, path));
    }
    return choice;
}

// Any node may make the selection, even a weaker one. The search starts as near the root as the
// prim has a path, which for an ancestor of a referenced prim is not all the way.
static const char *find_selection(search *s, const hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_names *names = s->composer->names;
    const hw_usd_node *start = job->node;
    hw_usd_path *path = hw_usd_strip_variants(names, job->path);
    hw_usd_path *above = hw_usd_map(names, start->to_root, path);
    if (above) {
        start = indexer->root;
        path = above;
    }
    while (start->parent && (above = hw_usd_map(names, start->to_parent, path))) {
        start = start->parent;
        path = above;
    }
    const char *authored = strongest(s, authored_selection, start, path);
    const char *earlier = strongest(s, earlier_selection, start, path);
    return earlier ? earlier : authored;
}

static void note_choices(hw_usd_composer *composer, hw_usd_override *override, hw_usd_site site) {
    override->used |= !*override->choice;
    for (size_t m = 0; m < site.stack->members.count; m++) {
        const hw_usd_layer *layer = site.stack->members.items[m].layer;
        for (size_t i = 0; i < layer->variants.count && !override->used; i++) {
            const hw_usd_path *variant = layer->variants.items[i];
            if (variant->parent == site.path && variant->name == override->set) {
                override->used = variant->choice == override->choice;
                HW_PUSH(composer->work, &override->choices, hw_usd_name_item(variant->choice));
            }
        }
    }
}

static bool is_in_own_class(const hw_usd_node *node) {
    return node->parent &&
           ((hw_usd_is_class_arc(node->arc) && !node->inert && hw_usd_depth_below_arc(node) == 0) ||
            is_in_own_class(node->parent));
}

// Whether a variant could select those sets that have no selection yet.
static bool may_select(hw_usd_site site) {
    hw_usd_node probe = {.site = site};
    hw_usd_scan_site(&probe);
    return probe.keys & (HW_USD_BIT(HW_USD_KEY_VARIANT_SELECTION) |
                         HW_USD_BIT(HW_USD_KEY_REFERENCES) | HW_USD_BIT(HW_USD_KEY_PAYLOAD) |
                         HW_USD_BIT(HW_USD_KEY_INHERITS) | HW_USD_BIT(HW_USD_KEY_SPECIALIZES));
}

void hw_usd_add_variant(hw_usd_indexer *indexer, const hw_usd_job *job) {
    hw_usd_composer *composer = indexer->composer;
    hw_usd_node *node = job->node;
    if (!has_say_at(node, job->path)) {
        return;
    }
    search s = {composer, job->set};
    const char *choice = find_selection(&s, indexer, job);
    if (s.override) {
        note_choices(composer, s.override, (hw_usd_site){node->site.stack, job->path});
    }
    if (!choice || !*choice) {
        HW_PUSH(composer->scratch, &indexer->waiting, *job);
        return;
    }
    hw_usd_site variant = {node->site.stack,
                           hw_usd_append(composer->names, job->path, job->set, choice)};
    bool is_ancestral = job->kind == HW_USD_JOB_ANCESTRAL_VARIANT;
    hw_usd_new_arc arc = {HW_USD_ARC_VARIANT,
                          node,
                          variant,
                          composer->identity,
                          job->number,
                          .arc_depth = job->path->prim_depth,
                          .with_ancestors = is_ancestral,
                          .unique = is_ancestral && is_in_own_class(node)};
    arc.site.path =
        hw_usd_replace_prefix(composer->names, node->site.path, job->path, variant.path);
    if (hw_usd_add_arc(indexer, arc) && indexer->waiting.count && may_select(variant)) {
        while (indexer->waiting.count) {
            hw_usd_add_job(indexer, indexer->waiting.items[--indexer->waiting.count]);
        }
    }
}

void hw_usd_read_overrides(hw_usd_composer *composer, hw_string_list options) {
    hw_usd_names *names = composer->names;
    for (size_t i = 0; i < options.count; i++) {
        const char *text = options.items[i], *colon = strchr(text, ':'), *property = NULL;
        const char *equals = colon ? strchr(colon, '=') : NULL;
        hw_usd_path *path =
            equals ? hw_usd_parse_path(names, text, (size_t)(colon - text), NULL, &property) : NULL;
        if (!path || property) {
            hw_fail(composer->task, HW_ERROR_ARGUMENT, "variant takes /Prim:set=choice, not '%s'",
                    text);
        }
        hw_usd_override override = {text, path,
                                    hw_usd_intern(names, colon + 1, (size_t)(equals - colon - 1)),
                                    hw_usd_token(names, equals + 1)};
        for (size_t j = 0; j < composer->overrides.count; j++) {
            hw_usd_override *earlier = &composer->overrides.items[j];
            earlier->used |= earlier->path == path && earlier->set == override.set;
        }
        HW_PUSH(composer->work, &composer->overrides, override);
    }
}

void hw_usd_check_overrides(const hw_usd_composer *composer) {
    for (size_t i = 0; i < composer->overrides.count; i++) {
        const hw_usd_override *override = &composer->overrides.items[i];
        if (override->used) {
            continue;
        }
        hw_usd_list choices =
            hw_usd_apply_edit(composer->work, (hw_usd_list){0}, HW_USD_ADD, override->choices);
        hw_text reason = {.arena = composer->work};
        hw_append(&reason, choices.count
                               ? "the choices are "
                               : "no prim there has that variant set, or it is inside an instance");
        for (size_t j = 0; j < choices.count; j++) {
            hw_append_format(&reason, "%s%s", j ? ", " : "", choices.items[j].text);
        }
        // The set may well be in a layer that is missing, which is the thing to report.
        if (!choices.count && composer->library->missing.count) {
            hw_warn(composer->task, "the variant %s is ignored: %s", override->option,
                    hw_text_string(&reason));
        } else {
            hw_fail(composer->task, HW_ERROR_ARGUMENT, "%s has no variant %s: %s",
                    composer->library->files.items[0], override->option, hw_text_string(&reason));
        }
    }
}
