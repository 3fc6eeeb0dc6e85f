// Interned strings (tokens) and prim paths, which compare by pointer.
#ifndef HW_USD_PATH_H
#define HW_USD_PATH_H

#include "base/text.h"

typedef struct hw_usd_link {
    struct hw_usd_link *next;
    uint64_t hash;
} hw_usd_link;

// A chained hash table: `capacity` buckets that hold `count` links.
typedef HW_ARRAY(hw_usd_link *) hw_usd_table;

// "/", "/A/B" or "/A{set=choice}B". NULL is the empty path, which every function here takes.
typedef struct hw_usd_path {
    hw_usd_link link;
    struct hw_usd_path *parent;
    const char *name;    // Of the prim, or of the variant set.
    const char *choice;  // NULL unless the last element selects a variant.
    uint32_t depth;      // Elements.
    uint32_t prim_depth; // Elements that are prims.

    // These save a hash table each.
    const struct hw_usd_spec *spec; // Of the first layer that has one here.
    bool has_more_specs;
    uint32_t position; // Among the children of the parent, on the stage.
} hw_usd_path;

typedef struct hw_usd_names {
    hw_arena *arena;
    const struct hw_usd_names *base; // Searched first, and never changed.
    hw_usd_path *root;
    hw_usd_table tokens, paths;
} hw_usd_names;

hw_usd_names hw_usd_make_names(hw_arena *arena);

// A private extension of `base`, so that a thread can make paths while it reads a stage.
static inline hw_usd_names hw_usd_extend_names(hw_arena *arena, const hw_usd_names *base) {
    return (hw_usd_names){arena, base, base->root};
}

// Invalid UTF-8 is replaced.
const char *hw_usd_intern(hw_usd_names *names, const char *start, size_t size);
static inline const char *hw_usd_token(hw_usd_names *names, const char *string) {
    return hw_usd_intern(names, string, strlen(string));
}
// NULL if nothing has that name.
const char *hw_usd_find_token(const hw_usd_names *names, const char *start, size_t size);

// Names are tokens. `choice` is NULL for a child prim.
hw_usd_path *hw_usd_append(hw_usd_names *names, hw_usd_path *parent, const char *name,
                           const char *choice);
hw_usd_path *hw_usd_find_path(const hw_usd_names *names, const hw_usd_path *parent,
                              const char *name, const char *choice);

static inline bool hw_usd_has_prefix(const hw_usd_path *path, const hw_usd_path *prefix) {
    if (!path || !prefix) {
        return false;
    }
    while (path->depth > prefix->depth) {
        path = path->parent;
    }
    return path == prefix;
}

// A path without the prefix comes back as it is.
hw_usd_path *hw_usd_replace_prefix(hw_usd_names *names, hw_usd_path *path, const hw_usd_path *from,
                                   hw_usd_path *to);
hw_usd_path *hw_usd_strip_variants(hw_usd_names *names, hw_usd_path *path);

static inline bool hw_usd_has_variants(const hw_usd_path *path) {
    return path && path->depth != path->prim_depth;
}

// Reads a path, which may be relative to `anchor`. `property` gets a token for all that follows
// the '.', or NULL. Returns NULL for text that is no path.
hw_usd_path *hw_usd_parse_path(hw_usd_names *names, const char *start, size_t size,
                               hw_usd_path *anchor, const char **property);
const char *hw_usd_path_text(hw_arena *out, const hw_usd_path *path);

// Anything beyond ASCII counts as a letter.
static inline bool hw_usd_is_name_byte(char c) {
    return (unsigned)((c | 0x20) - 'a') < 26 || (unsigned)(c - '0') < 10 || c == '_' || (c & 0x80);
}

// Whether the text is an identifier, or several that are joined by characters of `separators`.
bool hw_usd_is_name(const char *text, const char *separators);

#endif
