#include "usd/path.h"

#include <ctype.h>

enum { FIRST_CAPACITY = 16 };

typedef struct token {
    hw_usd_link link;
    char text[];
} token;

static hw_usd_link *bucket(const hw_usd_table *table, uint64_t hash) {
    return table->capacity ? table->items[hash & (table->capacity - 1)] : NULL;
}

// Doubling splits each chain in two, in place.
static void grow(hw_arena *arena, hw_usd_table *table) {
    size_t old = table->capacity;
    HW_RESERVE(arena, table, old ? 2 * old : FIRST_CAPACITY);
    memset(table->items + old, 0, (table->capacity - old) * sizeof *table->items);
    for (size_t i = 0; i < old; i++) {
        hw_usd_link *link = table->items[i];
        table->items[i] = NULL;
        for (hw_usd_link *next; link; link = next) {
            next = link->next;
            hw_usd_link **head = &table->items[i + (link->hash & old)];
            link->next = *head;
            *head = link;
        }
    }
}

static void insert(hw_arena *arena, hw_usd_table *table, hw_usd_link *link, uint64_t hash) {
    if (table->count++ == table->capacity) {
        grow(arena, table);
    }
    hw_usd_link **head = &table->items[hash & (table->capacity - 1)];
    *link = (hw_usd_link){*head, hash};
    *head = link;
}

hw_usd_names hw_usd_make_names(hw_arena *arena) {
    hw_usd_names names = {arena, .root = HW_NEW(arena, hw_usd_path)};
    names.root->name = hw_usd_token(&names, "");
    return names;
}

static const char *find_token(const hw_usd_names *names, const char *start, size_t size,
                              uint64_t hash) {
    for (; names; names = names->base) {
        for (const hw_usd_link *link = bucket(&names->tokens, hash); link; link = link->next) {
            const char *text = ((const token *)link)->text;
            if (link->hash == hash && strncmp(text, start, size) == 0 &&
                strnlen(text, size + 1) == size) {
                return text;
            }
        }
    }
    return NULL;
}

const char *hw_usd_find_token(const hw_usd_names *names, const char *start, size_t size) {
    return find_token(names, start, size, hw_hash_bytes(start, size));
}

const char *hw_usd_intern(hw_usd_names *names, const char *start, size_t size) {
    uint64_t hash = hw_hash_bytes(start, size);
    const char *found = find_token(names, start, size, hash);
    if (found) {
        return found;
    }
    char bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits |= start[i];
    }
    const char *valid = bits & 0x80 ? hw_valid_utf8(names->arena, start, size) : NULL;
    if (valid && (strlen(valid) != size || memcmp(valid, start, size) != 0)) {
        return hw_usd_token(names, valid);
    }
    token *made = hw_alloc(names->arena, 1, sizeof(token) + size + 1);
    memcpy(made->text, start, size);
    made->text[size] = '\0';
    insert(names->arena, &names->tokens, &made->link, hash);
    return made->text;
}

static uint64_t hash_element(const hw_usd_path *parent, const char *name, const char *choice) {
    return hw_hash_integer(hw_hash_integer((uintptr_t)parent + (uintptr_t)choice) +
                           (uintptr_t)name);
}

hw_usd_path *hw_usd_find_path(const hw_usd_names *names, const hw_usd_path *parent,
                              const char *name, const char *choice) {
    uint64_t hash = hash_element(parent, name, choice);
    for (; names; names = names->base) {
        for (hw_usd_link *link = bucket(&names->paths, hash); link; link = link->next) {
            hw_usd_path *path = (hw_usd_path *)link;
            if (path->parent == parent && path->name == name && path->choice == choice) {
                return path;
            }
        }
    }
    return NULL;
}

hw_usd_path *hw_usd_append(hw_usd_names *names, hw_usd_path *parent, const char *name,
                           const char *choice) {
    hw_usd_path *path = hw_usd_find_path(names, parent, name, choice);
    if (!path && parent) {
        HW_CHECK_LIMIT(hw_arena_task(names->arena), max_nesting, parent->depth + 1,
                       "levels in a prim path");
        path = HW_ALLOC(names->arena, hw_usd_path, 1);
        *path = (hw_usd_path){.parent = parent,
                              .name = name,
                              .choice = choice,
                              .depth = parent->depth + 1,
                              .prim_depth = parent->prim_depth + !choice};
        insert(names->arena, &names->paths, &path->link, hash_element(parent, name, choice));
    }
    return path;
}

static hw_usd_path *rebase(hw_usd_names *names, const hw_usd_path *path, const hw_usd_path *from,
                           hw_usd_path *to) {
    if (path == from) {
        return to;
    }
    return hw_usd_append(names, rebase(names, path->parent, from, to), path->name, path->choice);
}

hw_usd_path *hw_usd_replace_prefix(hw_usd_names *names, hw_usd_path *path, const hw_usd_path *from,
                                   hw_usd_path *to) {
    return from != to && hw_usd_has_prefix(path, from) ? rebase(names, path, from, to) : path;
}

hw_usd_path *hw_usd_strip_variants(hw_usd_names *names, hw_usd_path *path) {
    if (!hw_usd_has_variants(path)) {
        return path;
    }
    hw_usd_path *parent = hw_usd_strip_variants(names, path->parent);
    return path->choice ? parent : hw_usd_append(names, parent, path->name, NULL);
}

bool hw_usd_is_name(const char *text, const char *separators) {
    const char *c = text;
    while (hw_usd_is_name_byte(*c) && !isdigit((unsigned char)*c)) {
        while (hw_usd_is_name_byte(*c)) {
            c++;
        }
        if (!*c) {
            return true;
        }
        size_t gap = strspn(c, separators);
        if (!gap) {
            return false;
        }
        c += gap;
    }
    return false;
}

// Reads "{set=choice}" at `*at`.
static hw_usd_path *parse_selection(hw_usd_names *names, hw_usd_path *path, const char **at,
                                    const char *end) {
    const char *set = *at + 1;
    const char *close = memchr(set, '}', (size_t)(end - set));
    const char *equals = close ? memchr(set, '=', (size_t)(close - set)) : NULL;
    if (!equals || !path->parent) {
        return NULL;
    }
    *at = close + 1;
    return hw_usd_append(names, path, hw_usd_intern(names, set, (size_t)(equals - set)),
                         hw_usd_intern(names, equals + 1, (size_t)(close - equals - 1)));
}

static hw_usd_path *parse_element(hw_usd_names *names, hw_usd_path *path, const char **at,
                                  const char *end) {
    const char *start = *at;
    if (*start == '{') {
        return parse_selection(names, path, at, end);
    }
    if (*start == '.') {
        bool goes_up = end - start > 1 && start[1] == '.';
        *at += 1 + goes_up;
        return goes_up ? path->parent : path;
    }
    while (*at < end && hw_usd_is_name_byte(**at)) {
        ++*at;
    }
    if (*at == start || isdigit((unsigned char)*start)) {
        return NULL;
    }
    return hw_usd_append(names, path, hw_usd_intern(names, start, (size_t)(*at - start)), NULL);
}

static bool is_property_text(const char *start, const char *end) {
    for (; start < end; start++) {
        if (!hw_usd_is_name_byte(*start) && !strchr(":.[]/", *start)) {
            return false;
        }
    }
    return true;
}

hw_usd_path *hw_usd_parse_path(hw_usd_names *names, const char *start, size_t size,
                               hw_usd_path *anchor, const char **property) {
    *property = NULL;
    const char *at = start, *end = start + size;
    hw_usd_path *path = size ? anchor : NULL;
    if (size && *at == '/') {
        path = names->root;
        at++;
    }
    while (path && at < end) {
        if (*at == '.' && end - at > 1 && hw_usd_is_name_byte(at[1])) {
            *property = hw_usd_intern(names, at + 1, (size_t)(end - at - 1));
            return path->parent && is_property_text(at, end) ? path : NULL;
        }
        path = parse_element(names, path, &at, end);
        at += end - at > 1 && *at == '/';
    }
    return path;
}

static void append_path(hw_text *text, const hw_usd_path *path) {
    if (!path->parent) {
        return;
    }
    append_path(text, path->parent);
    if (path->choice) {
        hw_append_format(text, "{%s=%s}", path->name, path->choice);
    } else {
        hw_append(text, path->parent->choice ? "" : "/");
        hw_append(text, path->name);
    }
}

const char *hw_usd_path_text(hw_arena *out, const hw_usd_path *path) {
    if (!path || !path->parent) {
        return path ? "/" : "";
    }
    hw_text text = {.arena = out};
    append_path(&text, path);
    return hw_text_string(&text);
}
