// Composing every prim of a stage, and walking the result.
#include "usd/stage.h"

#include "usd/compose/index.h"
#include "usd/opinions.h"

enum { PRIMS_PER_SCRATCH = 64 };

// A few nested arcs can stand for billions of prims. So once composing has taken more steps than
// the layers' size accounts for, a census is taken: a second builder goes over the stage, keeps
// nothing, and enters only the first of the prims that have their children from the same specs.
// A step is a prim, an opinion, a node of an index, or a few dozen lookups.
enum { LOOKUPS_PER_STEP = 32, FREE_STEPS = 250000, STEPS_PER_SPEC = 16 };
// Layers can be made to combine so that no two prims are alike. The census then pays in steps, and
// those past what an ordinary prim takes count against the limit.
enum { CENSUS_STEPS_PER_SPEC = 64, ORDINARY_STEPS = 12, STEPS_PER_CYCLE = 8, PRIMS_PER_STEP = 10 };

typedef struct builder {
    hw_usd_composer composer;
    hw_usd_stage *stage;
    hw_arena *out;
    HW_ARRAY(const hw_usd_node *) nodes; // Those of the current prim that have a say.
    HW_ARRAY(const void *) key;
    hw_string_map data_ids;
    hw_string_map prototypes; // The first instance of each set of shared nodes.
    size_t composed, steps;
    hw_string_list variants; // The option.
    bool is_counted;         // A census has been taken.
    hw_string_map *sizes;    // Only in a census: prims beneath, by key_of_children.
} builder;

static hw_usd_reader reader_for(builder *b, const hw_usd_spec *spec) {
    return (hw_usd_reader){b->composer.scratch, b->composer.names, spec};
}

static void take_census(const builder *real);

static void check_steps(builder *b) {
    double specs = (double)b->composer.library->spec_count;
    double steps = (double)(b->steps + STEPS_PER_CYCLE * b->composer.cycle_count) - FREE_STEPS;
    if (b->sizes) {
        HW_CHECK_LIMIT(b->composer.task, max_prims,
                       PRIMS_PER_STEP * (steps - CENSUS_STEPS_PER_SPEC * specs),
                       "prims' worth of overlapping layers and arcs");
    } else if (!b->is_counted && steps > STEPS_PER_SPEC * specs) {
        b->is_counted = true;
        take_census(b);
    }
}

static uint32_t next_index(builder *b) {
    HW_CHECK_LIMIT(b->composer.task, max_prims, b->stage->prim_count, "prims");
    b->steps++;
    return (uint32_t)b->stage->prim_count++;
}

// A class that the prim itself inherits does not make it one.
static bool is_inherited(const hw_usd_node *node) {
    return node && ((node->arc == HW_USD_ARC_INHERIT && !node->from_ancestor) ||
                    is_inherited(node->parent));
}

static hw_usd_opinions *gather_opinions(builder *b, hw_usd_prim *prim, const hw_usd_node *root) {
    hw_arena *scratch = b->composer.scratch;
    HW_ARRAY(hw_usd_opinion) found = {0};
    bool has_clips = false, is_decided = false;
    prim->specifier = HW_USD_OVER;
    b->nodes.count = 0;
    for (const hw_usd_node *node = root; node; node = hw_usd_next_node(node, root)) {
        b->steps += 1 + node->site.stack->members.count / LOOKUPS_PER_STEP;
        if (!hw_usd_contributes(node)) {
            continue;
        }
        HW_PUSH(b->composer.work, &b->nodes, node);
        has_clips |= node->has_clips;
        for (size_t i = 0; node->has_specs && i < node->site.stack->members.count; i++) {
            const hw_usd_member *member = &node->site.stack->members.items[i];
            const hw_usd_spec *spec = hw_usd_find_spec(member->layer, node->site.path);
            if (spec) {
                HW_PUSH(scratch, &found, (hw_usd_opinion){spec, member, node->to_root});
            }
            if (spec && !is_decided && spec->specifier != HW_USD_OVER) {
                prim->specifier = spec->specifier;
                is_decided = spec->specifier == HW_USD_DEF || !is_inherited(node);
            }
        }
    }
    b->steps += found.count;
    // Only the root layer has a say in the stage's metadata.
    size_t count = prim->parent ? found.count : 1;
    hw_usd_opinions *opinions =
        hw_alloc(b->out, 1, sizeof *opinions + count * sizeof(hw_usd_opinion));
    *opinions = (hw_usd_opinions){b->stage, root->site.path, .count = (uint32_t)count,
                                  .has_clips = has_clips};
    for (size_t i = 0; i < count; i++) {
        opinions->items[i] = found.items[i];
    }
    return opinions;
}

static const void *data_id_of(builder *b, const hw_usd_opinions *opinions) {
    hw_arena *work = b->composer.work;
    b->key.count = 0;
    for (const hw_usd_opinion *o = opinions->items; o < opinions->items + opinions->count; o++) {
        if (o->spec->property_count) {
            HW_PUSH(work, &b->key, o->spec);
        }
        if (o->spec->property_count && o->member->stack->variables_source) {
            HW_PUSH(work, &b->key, o->member->stack->variables_source);
        }
    }
    if (b->key.count < 2) {
        return b->key.count ? b->key.items[0] : b->stage;
    }
    hw_map_value *id =
        hw_string_map_insert(work, &b->data_ids, b->key.items, b->key.count * sizeof(void *), NULL);
    return id->pointer = id->pointer ? id->pointer : (void *)opinions;
}

static void describe(builder *b, hw_usd_prim *prim, const hw_usd_node *root) {
    hw_usd_opinions *opinions = gather_opinions(b, prim, root);
    opinions->data_id = b->sizes ? NULL : data_id_of(b, opinions);
    prim->opinions = opinions;
    prim->index = next_index(b);
    prim->type_name = "";
    prim->active = true;
    hw_usd_list schemas = {0};
    for (size_t i = prim->parent ? opinions->count : 0; i--;) {
        const hw_usd_spec *spec = opinions->items[i].spec;
        hw_usd_reader reader = reader_for(b, spec);
        if (spec->type_name && !hw_equal(spec->type_name, "__AnyType__")) {
            prim->type_name = spec->type_name;
        }
        prim->active = hw_usd_read_flag(&reader, HW_USD_KEY_ACTIVE, prim->active);
        if (hw_usd_has_key(spec->fields, HW_USD_KEY_API_SCHEMAS)) {
            hw_usd_list_op op = hw_usd_read_list_op(&reader, spec->fields, HW_USD_KEY_API_SCHEMAS);
            schemas = hw_usd_apply_list_op(reader.out, schemas, &op);
        }
    }
    const char **names = HW_ALLOC(b->out, const char *, schemas.count);
    for (size_t i = 0; i < schemas.count; i++) {
        names[i] = schemas.items[i].text ? schemas.items[i].text : "";
    }
    opinions->api_schemas = (hw_string_list){names, schemas.count};
    prim->is_instance = prim->active && root->first_child && hw_usd_is_instance(&b->composer, root);
}

// The names of a prim's children so far. Most prims have them from one spec, and need no map.
typedef struct child_list {
    hw_usd_list names;
    hw_map known; // Holds the first `known.count` names.
} child_list;

static void add_children(builder *b, child_list *list, const hw_usd_spec *spec) {
    hw_usd_reader reader = reader_for(b, spec);
    hw_usd_list *names = &list->names;
    bool is_first = names->count == 0;
    for (size_t i = list->known.count; spec->child_count && i < names->count; i++) {
        hw_map_insert(reader.out, &list->known, (uintptr_t)names->items[i].text, NULL);
    }
    HW_RESERVE(reader.out, names, spec->child_count);
    for (size_t i = 0; i < spec->child_count; i++) {
        if (is_first || !hw_map_find(&list->known, (uintptr_t)spec->children[i])) {
            HW_PUSH(reader.out, names, hw_usd_name_item(spec->children[i]));
        }
    }
    b->steps += is_first ? 0 : spec->child_count / LOOKUPS_PER_STEP;
    if (hw_usd_has_key(spec->fields, HW_USD_KEY_PRIM_ORDER)) {
        hw_usd_list_op order = hw_usd_read_list_op(&reader, spec->fields, HW_USD_KEY_PRIM_ORDER);
        b->steps += names->count;
        *list = (child_list){
            hw_usd_apply_edit(reader.out, *names, HW_USD_REORDER, order.edits[HW_USD_EXPLICIT])};
    }
    check_steps(b);
}

// Weaker opinions come first, and stronger ones add to them.
static hw_usd_list child_names(builder *b, bool is_instance) {
    hw_arena *scratch = b->composer.scratch;
    child_list list = {0};
    hw_usd_list banned = {0};
    for (size_t n = b->nodes.count; n--;) {
        const hw_usd_node *node = b->nodes.items[n];
        if (is_instance && !hw_usd_is_shared(node)) {
            continue;
        }
        const hw_usd_stack *stack = node->site.stack;
        hw_usd_list moved =
            hw_usd_relocate_children(scratch, stack, node->site.path, list.names, &banned);
        if (moved.items != list.names.items) {
            list = (child_list){moved};
        }
        for (size_t i = node->has_specs ? stack->members.count : 0; i--;) {
            const hw_usd_spec *spec =
                hw_usd_find_spec(stack->members.items[i].layer, node->site.path);
            if (spec) {
                add_children(b, &list, spec);
            }
        }
    }
    return hw_usd_apply_edit(scratch, list.names, HW_USD_DELETE, banned);
}

static void compose_prim(builder *b, hw_usd_prim *prim, hw_usd_node *root);
static void count_prim(builder *b, hw_usd_prim *prim, hw_usd_node *root);

static void compose_children(builder *b, hw_usd_prim *prim, hw_usd_node *root) {
    hw_usd_composer *composer = &b->composer;
    hw_usd_list names = child_names(b, prim->is_instance);
    hw_usd_prim *children = HW_ALLOC(b->out, hw_usd_prim, names.count);
    for (size_t i = 0; i < names.count; i++) {
        children[i] = (hw_usd_prim){names.items[i].text, .parent = prim,
                                    .in_instance = prim->in_instance || prim->is_instance};
    }
    prim->children = children;
    prim->child_count = (uint32_t)names.count;
    if (prim->is_instance) {
        hw_usd_restrict_to_shared(root);
    }
    HW_PUSH(composer->work, &composer->instances, prim->is_instance);
    for (uint32_t i = 0; i < prim->child_count; i++) {
        if (++b->composed % PRIMS_PER_SCRATCH == 0) {
            hw_check_cancel(composer->task);
            hw_scratch_end(composer->scratch);
            composer->scratch = hw_child_arena(composer->work);
        }
        size_t node_count = composer->node_count;
        hw_usd_node *index = hw_usd_index_child(composer, root, children[i].name);
        index->site.path->position = i;
        (b->sizes ? count_prim : compose_prim)(b, &children[i], index);
        composer->node_count = node_count;
    }
    composer->instances.count--;
}

static void copy_children(builder *b, hw_usd_prim *prim, const hw_usd_prim *model, size_t depth) {
    HW_CHECK_LIMIT(b->composer.task, max_nesting, depth, "levels in a prim path");
    hw_usd_prim *children = HW_COPY(b->out, hw_usd_prim, model->children, model->child_count);
    for (size_t i = 0; i < model->child_count; i++) {
        children[i].parent = prim;
        children[i].index = next_index(b);
        if (children[i].child_count) {
            copy_children(b, &children[i], &model->children[i], depth + 1);
        }
    }
    prim->child_count = model->child_count;
    prim->children = children;
}

// The same in any order. OpenUSD keeps instances apart even by selections that have no effect.
static uint64_t hash_selections(builder *b, const hw_usd_prim *prim) {
    hw_usd_query query = hw_usd_begin_query(b->composer.scratch, prim, NULL);
    hw_usd_value selections =
        hw_usd_query_metadata(&query, b->stage->library.keys[HW_USD_KEY_VARIANT_SELECTION]);
    uint64_t hash = 0;
    for (size_t i = 0; hw_usd_is_dictionary(selections) && i < selections.count; i++) {
        const hw_usd_entry *entry = (const hw_usd_entry *)selections.data + i;
        const char *choice = hw_usd_string_of(entry->value);
        const char *text = hw_format(query.out, "%s=%s", entry->key, choice ? choice : "");
        hash += hw_hash_bytes(text, strlen(text));
    }
    return hash;
}

// Instances whose shared nodes are the same have the same descendants.
static hw_map_value *find_prototype(builder *b, const hw_usd_prim *prim) {
    hw_text key = {.arena = b->composer.scratch};
    uint64_t selections = hash_selections(b, prim);
    hw_append_bytes(&key, &selections, sizeof selections);
    for (size_t i = 0; i < b->nodes.count; i++) {
        const hw_usd_node *node = b->nodes.items[i];
        if (hw_usd_is_shared(node)) {
            hw_append_char(&key, (char)node->arc);
            hw_append_bytes(&key, &node->site, sizeof node->site);
            hw_append_bytes(&key, &node->to_root->offset, sizeof node->to_root->offset);
        }
    }
    return hw_string_map_insert(b->composer.work, &b->prototypes, key.items, key.count, NULL);
}

static bool is_within(const hw_usd_prim *prim, const hw_usd_prim *top) {
    return prim && (prim == top || is_within(prim->parent, top));
}

// Whether a relocate or the `variant` option singles out something beneath the node.
static bool is_singled_out(const hw_usd_composer *composer, const hw_usd_node *node) {
    bool found = false;
    for (size_t i = 0; !node->parent && i < composer->overrides.count; i++) {
        found |= hw_usd_has_prefix(composer->overrides.items[i].path, node->site.path);
    }
    return found || hw_map_find(&node->site.stack->relocates.ancestors, (uintptr_t)node->site.path);
}

// What decides the descendants of the prim that was last described.
static hw_text key_of_children(builder *b, const hw_usd_prim *prim) {
    hw_text key = {.arena = b->out};
    hw_append_char(&key, (char)prim->is_instance);
    for (size_t i = 0; i < prim->opinions->count; i++) {
        const hw_usd_opinion *opinion = &prim->opinions->items[i];
        const void *parts[] = {opinion->spec, opinion->member};
        hw_append_bytes(&key, parts, opinion->spec->child_count ? sizeof parts : 0);
    }
    for (size_t i = 0; i < b->nodes.count; i++) {
        const hw_usd_node *node = b->nodes.items[i];
        if (is_singled_out(&b->composer, node)) {
            hw_append_bytes(&key, &node->site, sizeof node->site);
        }
    }
    return key;
}

static void count_children(builder *b, hw_usd_prim *prim, hw_usd_node *root) {
    hw_usd_composer *composer = &b->composer;
    hw_text key = key_of_children(b, prim);
    const hw_map_value *known = hw_string_map_find(b->sizes, key.items, key.count);
    size_t first = b->stage->prim_count, cycles = composer->cycle_count;
    if (known) {
        b->stage->prim_count += known->index;
        HW_CHECK_LIMIT(composer->task, max_prims, b->stage->prim_count - 1, "prims");
        return;
    }
    compose_children(b, prim, root);
    // Where a cycle is cut depends on the way that led to it.
    if (cycles == composer->cycle_count) {
        hw_string_map_insert(composer->work, b->sizes, key.items, key.count, NULL)->index =
            b->stage->prim_count - first;
    }
}

static void count_prim(builder *b, hw_usd_prim *prim, hw_usd_node *root) {
    hw_arena *parent_out = b->out;
    b->out = hw_child_arena(parent_out);
    size_t before = b->steps;
    describe(b, prim, root);
    b->steps = b->steps - before > ORDINARY_STEPS ? b->steps - ORDINARY_STEPS : before;
    check_steps(b);
    if (prim->active) {
        count_children(b, prim, root);
    }
    hw_scratch_end(b->out);
    b->out = parent_out;
}

static builder begin_builder(hw_task *task, hw_usd_library *library, hw_usd_stage *stage,
                             hw_string_list variants) {
    hw_arena *work = hw_scratch_begin(task);
    builder b = {{task, library, &library->names, work, hw_child_arena(work)},
                 stage,
                 work,
                 .variants = variants};
    hw_usd_read_overrides(&b.composer, variants);
    return b;
}

static void take_census(const builder *real) {
    hw_usd_stage stage = {0};
    builder b = begin_builder(real->composer.task, real->composer.library, &stage, real->variants);
    b.sizes = HW_NEW(b.out, hw_string_map);
    count_prim(&b, &stage.root, hw_usd_index_root(&b.composer, real->composer.current.stack));
    hw_scratch_end(b.composer.work);
}

static void compose_prim(builder *b, hw_usd_prim *prim, hw_usd_node *root) {
    check_steps(b);
    describe(b, prim, root);
    hw_map_value *prototype = prim->is_instance ? find_prototype(b, prim) : NULL;
    if (prototype && !prototype->pointer) {
        prototype->pointer = prim;
    }
    if (prototype && !is_within(prim, prototype->pointer)) {
        copy_children(b, prim, prototype->pointer, root->site.path->depth);
    } else if (prim->active) {
        compose_children(b, prim, root);
    }
}

static void compose_stage(hw_task *task, void *user) {
    (void)task;
    builder *b = user;
    const hw_usd_stack *stack = hw_usd_open_root_stack(b->composer.library);
    compose_prim(b, &b->stage->root, hw_usd_index_root(&b->composer, stack));
}

const hw_usd_stage *hw_usd_open_stage(hw_task *task, hw_arena *out, const char *path,
                                      const hw_stage_options *options) {
    hw_stage_options chosen = options ? *options : (hw_stage_options){0};
    hw_usd_stage *stage = HW_NEW(out, hw_usd_stage);
    hw_usd_library *library = &stage->library;
    hw_usd_begin_library(library, out, path, chosen.asset_map);
    builder b = begin_builder(task, library, stage, chosen.variant);
    b.out = out;
    stage->root.name = "";
    hw_status status = hw_attempt(task, compose_stage, &b);
    if (status != HW_OK) {
        hw_usd_fail_in_layer(task, status, path);
    }
    stage->root.specifier = HW_USD_DEF;
    hw_usd_check_overrides(&b.composer);
    hw_scratch_end(b.composer.work);
    return stage;
}

hw_string_list hw_usd_missing_layers(const hw_usd_stage *stage) {
    return (hw_string_list){stage->library.missing.items, stage->library.missing.count};
}

hw_string_list hw_usd_layer_files(const hw_usd_stage *stage) {
    return (hw_string_list){stage->library.files.items, stage->library.files.count};
}

const hw_usd_prim *hw_usd_root(const hw_usd_stage *stage) {
    return &stage->root;
}

size_t hw_usd_prim_count(const hw_usd_stage *stage) {
    return stage->prim_count;
}

static const hw_usd_prim *find_child(const hw_usd_names *names, const hw_usd_prim *prim,
                                     const char *name) {
    if (!prim->child_count) {
        return NULL;
    }
    // Beneath an instance, the paths are those of the first one.
    const hw_usd_path *path =
        hw_usd_find_path(names, prim->children->opinions->path->parent, name, NULL);
    return path && path->position < prim->child_count && prim->children[path->position].name == name
               ? &prim->children[path->position]
               : NULL;
}

const hw_usd_prim *hw_usd_find_prim(const hw_usd_stage *stage, const char *path) {
    const hw_usd_names *names = &stage->library.names;
    const hw_usd_prim *prim = *path == '/' ? &stage->root : NULL;
    while (prim && path[0] == '/' && path[1]) {
        size_t size = strcspn(++path, "/.");
        prim = find_child(names, prim, hw_usd_find_token(names, path, size));
        path += size;
    }
    return prim;
}

const char *hw_usd_prim_path(hw_arena *out, const hw_usd_prim *prim) {
    size_t size = 0;
    for (const hw_usd_prim *p = prim; p->parent; p = p->parent) {
        size += strlen(p->name) + 1;
    }
    if (!size) {
        return "/";
    }
    char *start = HW_ALLOC_ZERO(out, char, size + 1) + size;
    for (; prim->parent; prim = prim->parent) {
        size = strlen(prim->name);
        start = memcpy(start - size, prim->name, size);
        *--start = '/';
    }
    return start;
}

static const hw_usd_prim *first_defined(const hw_usd_prim *parent, size_t from) {
    for (size_t i = from; i < parent->child_count; i++) {
        if (parent->children[i].active && parent->children[i].specifier == HW_USD_DEF) {
            return &parent->children[i];
        }
    }
    return NULL;
}

const hw_usd_prim *hw_usd_first_child(const hw_usd_prim *prim) {
    return first_defined(prim, 0);
}

const hw_usd_prim *hw_usd_next_sibling(const hw_usd_prim *prim) {
    return prim->parent ? first_defined(prim->parent, (size_t)(prim - prim->parent->children) + 1)
                        : NULL;
}

const hw_usd_prim *hw_usd_skip(const hw_usd_prim *prim, const hw_usd_prim *top) {
    for (; prim && prim != top; prim = prim->parent) {
        const hw_usd_prim *sibling = hw_usd_next_sibling(prim);
        if (sibling) {
            return sibling;
        }
    }
    return NULL;
}

const hw_usd_prim *hw_usd_next(const hw_usd_prim *prim, const hw_usd_prim *top) {
    const hw_usd_prim *child = hw_usd_first_child(prim);
    return child ? child : hw_usd_skip(prim, top);
}

const void *hw_usd_data_id(const hw_usd_prim *prim) {
    return prim->opinions->data_id;
}

hw_string_list hw_usd_api_schemas(const hw_usd_prim *prim) {
    return prim->opinions->api_schemas;
}

bool hw_usd_has_api(const hw_usd_prim *prim, const char *schema) {
    hw_string_list schemas = prim->opinions->api_schemas;
    for (size_t i = 0; i < schemas.count; i++) {
        if (hw_equal(schemas.items[i], schema)) {
            return true;
        }
    }
    return false;
}
