#include "usd/compose/mapping.h"

static hw_usd_path *side(const hw_usd_pair *pair, bool target) {
    return target ? pair->target : pair->source;
}

// The pair with the longest prefix of `path` on one side.
static const hw_usd_pair *best_pair(const hw_usd_mapping *mapping, const hw_usd_path *path,
                                    bool by_target) {
    const hw_usd_pair *best = NULL;
    for (const hw_usd_pair *pair = mapping->pairs; pair < mapping->pairs + mapping->count; pair++) {
        if (hw_usd_has_prefix(path, side(pair, by_target)) &&
            (!best || side(pair, by_target)->depth >= side(best, by_target)->depth)) {
            best = pair;
        }
    }
    return best;
}

static hw_usd_path *apply(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_path *path,
                          bool backwards) {
    if (mapping->outer) {
        path = apply(names, backwards ? mapping->outer : mapping->inner, path, backwards);
        return apply(names, backwards ? mapping->inner : mapping->outer, path, backwards);
    }
    const hw_usd_pair *pair = best_pair(mapping, path, backwards);
    if (!pair) {
        return NULL;
    }
    path = hw_usd_replace_prefix(names, path, side(pair, backwards), side(pair, !backwards));
    // The way back must lead to where this came from.
    return best_pair(mapping, path, !backwards) == pair ? path : NULL;
}

hw_usd_path *hw_usd_map(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_path *source) {
    return apply(names, mapping, source, false);
}

hw_usd_path *hw_usd_unmap(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_path *target) {
    return apply(names, mapping, target, true);
}

// Whether the pair says only what one for an ancestor does.
static bool is_implied(hw_usd_names *names, const hw_usd_mapping *mapping, hw_usd_pair pair) {
    hw_usd_path *parent = pair.source->parent;
    const hw_usd_pair *above = best_pair(mapping, parent, false);
    if (!above || !above->target) {
        return !pair.target;
    }
    if (!pair.target) {
        return best_pair(mapping,
                         hw_usd_replace_prefix(names, pair.source, above->source, above->target),
                         true) != above;
    }
    if (pair.source->name != pair.target->name) {
        return false;
    }
    return (pair.source == pair.target && !above->source->parent && !above->target->parent) ||
           (pair.target->parent && hw_usd_map(names, mapping, parent) == pair.target->parent);
}

static hw_usd_mapping *begin_mapping(hw_usd_names *names, size_t capacity, hw_usd_offset offset) {
    hw_usd_mapping *mapping =
        hw_alloc(names->arena, 1, sizeof *mapping + capacity * sizeof(hw_usd_pair));
    *mapping = (hw_usd_mapping){offset};
    return mapping;
}

// The first pair for a source stays, and one without a source is dropped.
static void add_pair(hw_usd_mapping *mapping, hw_usd_pair pair) {
    if (!pair.source) {
        return;
    }
    size_t place = mapping->count;
    for (size_t i = mapping->count; i--;) {
        if (mapping->pairs[i].source == pair.source) {
            return;
        }
        place = mapping->pairs[i].source->depth > pair.source->depth ? i : place;
    }
    memmove(mapping->pairs + place + 1, mapping->pairs + place,
            (mapping->count++ - place) * sizeof pair);
    mapping->pairs[place] = pair;
}

static hw_usd_mapping *finish_mapping(hw_usd_names *names, hw_usd_mapping *mapping) {
    for (size_t i = 0; i < mapping->count;) {
        if (is_implied(names, mapping, mapping->pairs[i])) {
            memmove(mapping->pairs + i, mapping->pairs + i + 1,
                    (--mapping->count - i) * sizeof(hw_usd_pair));
        } else {
            i++;
        }
    }
    return mapping;
}

hw_usd_mapping *hw_usd_make_mapping(hw_usd_names *names, const hw_usd_pair *pairs, size_t count,
                                    hw_usd_offset offset) {
    hw_usd_mapping *mapping = begin_mapping(names, count, offset);
    for (size_t i = 0; i < count; i++) {
        add_pair(mapping, pairs[i]);
    }
    return finish_mapping(names, mapping);
}

static bool is_wide(const hw_usd_names *names, const hw_usd_mapping *mapping) {
    if (mapping->outer) {
        return is_wide(names, mapping->outer) && is_wide(names, mapping->inner);
    }
    const hw_usd_pair *pair = best_pair(mapping, names->root, false);
    return pair && pair->target == names->root;
}

static bool is_identity(const hw_usd_names *names, const hw_usd_mapping *mapping) {
    return mapping->count == 1 && is_wide(names, mapping) && mapping->offset.shift == 0 &&
           mapping->offset.scale == 1;
}

static const hw_usd_mapping *merge(hw_usd_names *names, const hw_usd_mapping *outer,
                                   const hw_usd_mapping *inner) {
    hw_usd_mapping *result = begin_mapping(names, outer->count + inner->count,
                                           hw_usd_chain_offsets(outer->offset, inner->offset));
    for (size_t i = 0; i < inner->count; i++) {
        hw_usd_pair pair = inner->pairs[i];
        add_pair(result, (hw_usd_pair){pair.source, hw_usd_map(names, outer, pair.target)});
    }
    for (size_t i = 0; i < outer->count; i++) {
        hw_usd_pair pair = outer->pairs[i];
        add_pair(result, (hw_usd_pair){hw_usd_unmap(names, inner, pair.source), pair.target});
    }
    return finish_mapping(names, result);
}

const hw_usd_mapping *hw_usd_chain(hw_usd_names *names, const hw_usd_mapping *outer,
                                   const hw_usd_mapping *inner) {
    if (is_identity(names, outer) || is_identity(names, inner)) {
        return is_identity(names, outer) ? inner : outer;
    }
    if (!outer->stays_apart && !inner->stays_apart) {
        return merge(names, outer, inner);
    }
    hw_usd_mapping *result =
        begin_mapping(names, 0, hw_usd_chain_offsets(outer->offset, inner->offset));
    result->outer = outer;
    result->inner = inner;
    result->stays_apart = true;
    return result;
}

// The pairs of `mapping` applied after those of `first`, which may be NULL.
static const hw_usd_mapping *as_pairs(hw_usd_names *names, const hw_usd_mapping *mapping,
                                      const hw_usd_mapping *first) {
    if (mapping->outer) {
        return as_pairs(names, mapping->outer, as_pairs(names, mapping->inner, first));
    }
    return first ? merge(names, mapping, first) : mapping;
}

const hw_usd_mapping *hw_usd_widen(hw_usd_names *names, const hw_usd_mapping *mapping) {
    if (is_wide(names, mapping)) {
        return mapping;
    }
    mapping = as_pairs(names, mapping, NULL);
    hw_usd_mapping *result = begin_mapping(names, mapping->count + 1, mapping->offset);
    add_pair(result, (hw_usd_pair){names->root, names->root});
    for (size_t i = 0; i < mapping->count; i++) {
        add_pair(result, mapping->pairs[i]);
    }
    return finish_mapping(names, result);
}

const hw_usd_mapping *hw_usd_transfer_mapping(hw_usd_names *names, const hw_usd_mapping *transfer,
                                              const hw_usd_mapping *arc) {
    if (is_identity(names, transfer) || is_identity(names, arc)) {
        return arc;
    }
    transfer = as_pairs(names, transfer, NULL);
    arc = as_pairs(names, arc, NULL);
    hw_usd_mapping *result = begin_mapping(names, 1 + arc->count + transfer->count, arc->offset);
    add_pair(result, (hw_usd_pair){names->root, names->root});
    for (size_t i = 0; i < arc->count; i++) {
        add_pair(result, (hw_usd_pair){hw_usd_map(names, transfer, arc->pairs[i].source),
                                       hw_usd_map(names, transfer, arc->pairs[i].target)});
    }
    // What `transfer` moves out of the instance must also leave the class.
    for (const hw_usd_pair *move = transfer->pairs; move < transfer->pairs + transfer->count;
         move++) {
        const hw_usd_pair *instance = best_pair(arc, move->source, true);
        if (instance && instance->source != names->root) {
            hw_usd_path *in_class = hw_usd_unmap(names, arc, move->source);
            add_pair(result, (hw_usd_pair){hw_usd_map(names, transfer, in_class), move->target});
        }
    }
    return finish_mapping(names, result);
}

bool hw_usd_same_mapping(hw_usd_names *names, const hw_usd_mapping *a, const hw_usd_mapping *b) {
    a = as_pairs(names, a, NULL);
    b = as_pairs(names, b, NULL);
    size_t shared = 0;
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = 0; j < b->count; j++) {
            shared += a->pairs[i].source == b->pairs[j].source &&
                      a->pairs[i].target == b->pairs[j].target;
        }
    }
    return a->count == b->count && shared >= a->count && a->offset.shift == b->offset.shift &&
           a->offset.scale == b->offset.scale;
}
