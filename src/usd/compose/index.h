// Building the index of a prim: a queue of jobs, each of which may add arcs, and so further jobs.
//
// The specification leaves open what happens where arcs overlap, as when two lead to one place. The
// order of jobs and the treatment of duplicates follow OpenUSD's Pcp library, which real files rely
// on.
#ifndef HW_USD_COMPOSE_INDEX_H
#define HW_USD_COMPOSE_INDEX_H

#include "usd/compose/graph.h"

// A selection from the `variant` option.
typedef struct hw_usd_override {
    const char *option;
    hw_usd_path *path;
    const char *set, *choice;
    bool used;
    hw_usd_list choices; // Those that were seen.
} hw_usd_override;

// What all prims of a stage share while it is composed.
typedef struct hw_usd_composer {
    hw_task *task;
    hw_usd_library *library;
    hw_usd_names *names;
    hw_arena *work;    // Lasts until the stage is composed.
    hw_arena *scratch; // Lasts until a prim is described.
    const hw_usd_mapping *identity;
    hw_usd_site current; // The prim that is being indexed.
    HW_ARRAY(hw_usd_override) overrides;
    HW_ARRAY(bool) instances; // Whether each ancestor of the current prim is one, by depth.
    // The first `node_count` are in use: by the ancestors, and from `first_node` by the prim.
    HW_ARRAY(hw_usd_node *) nodes;
    size_t node_count, first_node;
    size_t cycle_count; // Arcs that were ignored for making one.
    int64_t effort;     // See hw_usd_spend_effort.
} hw_usd_composer;

// An index is valid until the caller puts `node_count` back to what it was.
hw_usd_node *hw_usd_index_root(hw_usd_composer *composer, const hw_usd_stack *stack);
hw_usd_node *hw_usd_index_child(hw_usd_composer *composer, hw_usd_node *parent, const char *name);

bool hw_usd_is_instance(hw_usd_composer *composer, const hw_usd_node *root);
// Silences all but the shared nodes, before an instance's children are indexed.
void hw_usd_restrict_to_shared(hw_usd_node *root);

// The rest is for the files that carry out jobs.

// In the order in which they are done.
typedef enum hw_usd_job_kind {
    HW_USD_JOB_RELOCATE,
    HW_USD_JOB_IMPLIED_RELOCATE,
    HW_USD_JOB_REFERENCES,
    HW_USD_JOB_PAYLOADS,
    HW_USD_JOB_INHERITS,
    HW_USD_JOB_SPECIALIZES,
    HW_USD_JOB_HOIST,
    HW_USD_JOB_IMPLIED_CLASSES,
    HW_USD_JOB_ANCESTRAL_SETS,
    HW_USD_JOB_ANCESTRAL_VARIANT,
    HW_USD_JOB_SETS,
    HW_USD_JOB_VARIANT,
} hw_usd_job_kind;

typedef struct hw_usd_job {
    hw_usd_job_kind kind;
    hw_usd_node *node;
    // For a variant: where its set is declared, and the set's name and place in the list.
    hw_usd_path *path;
    const char *set;
    uint32_t number;
} hw_usd_job;

typedef HW_ARRAY(hw_usd_job) hw_usd_jobs;

typedef struct hw_usd_new_arc {
    hw_usd_arc arc;
    hw_usd_node *parent;
    hw_usd_site site;
    const hw_usd_mapping *mapping;
    uint32_t number;
    hw_usd_node *origin; // NULL for the parent.
    uint32_t arc_depth;  // Zero for the parent's depth.
    bool inert;
    bool with_ancestors; // The arcs of the site's ancestors count too.
    bool unique;         // Not if the site has a say already.
    bool is_hoisted;
    bool without_jobs;
} hw_usd_new_arc;

// An arc `with_ancestors` has an index of its own built, by an indexer within the outer one.
typedef struct hw_usd_indexer {
    hw_usd_composer *composer;
    hw_usd_node *root;
    const struct hw_usd_indexer *outer;
    const hw_usd_new_arc *entry; // The arc of `outer` that this is for.
    size_t level;                // Arcs from the prim to `root`.
    hw_usd_jobs jobs;
    hw_usd_jobs waiting; // Variant sets for which nothing has made a selection yet.
} hw_usd_indexer;

// Counts work, roughly in visits to nodes, and fails when it is out of all proportion to the prims.
void hw_usd_spend_effort(hw_usd_composer *composer, size_t visits);

// Returns NULL for a cycle or an unwanted duplicate.
hw_usd_node *hw_usd_add_arc(hw_usd_indexer *indexer, hw_usd_new_arc arc);
void hw_usd_add_job(hw_usd_indexer *indexer, hw_usd_job job);

// The arc that leads to a node, which for the root of an inner index is in the outer one.
static inline hw_usd_arc hw_usd_arc_to(const hw_usd_indexer *indexer, const hw_usd_node *node) {
    return node->parent || !indexer->outer ? node->arc : indexer->entry->arc;
}

// A list, composed over the layers of a site. Each item's source is its hw_usd_member.
hw_usd_list hw_usd_site_list(hw_usd_composer *composer, hw_usd_site site, hw_usd_key key);

// The mapping of an arc from `node` to `source`. A wide one keeps other paths as they are.
const hw_usd_mapping *hw_usd_arc_mapping(hw_usd_names *names, const hw_usd_node *node,
                                         hw_usd_path *source, hw_usd_offset offset, bool wide);

// Warns "/Prim: the reference to @layer@</Path> PROBLEM".
void hw_usd_warn_arc(const hw_usd_composer *composer, hw_usd_arc arc, hw_usd_site site,
                     const char *problem);

// In arcs.c.
void hw_usd_add_references(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_add_relocate(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_imply_relocate(hw_usd_indexer *indexer, const hw_usd_job *job);
// In classes.c.
void hw_usd_add_classes(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_hoist_specializes(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_imply_classes(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_queue_implied_classes(hw_usd_indexer *indexer, hw_usd_node *node);
// In variants.c.
void hw_usd_find_variant_sets(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_add_variant(hw_usd_indexer *indexer, const hw_usd_job *job);
void hw_usd_read_overrides(hw_usd_composer *composer, hw_string_list options);
// Fails if one had no effect.
void hw_usd_check_overrides(const hw_usd_composer *composer);

#endif
