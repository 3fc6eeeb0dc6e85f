#include "usd/resolver.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "usd/layer.h"
#include "usd/package.h"

enum {
    MAX_PACKAGE_DEPTH = 16,
    FIRST_UDIM_TILE = 1001,
    LAST_UDIM_TILE = 1100,
    // Smaller crates are copied, since a process may have only so many mappings.
    MIN_MAPPED_SIZE = 32768,
};

// With '/' for '\\', and without "." or "..". As in OpenUSD, symbolic links are not looked at.
static const char *normalize(hw_arena *out, const char *path) {
    hw_text text = {.arena = out};
    size_t floor = *path == '/' || *path == '\\';
    hw_append(&text, floor ? "/" : "");
    bool is_absolute = floor;
    char *rest;
    for (char *name = strtok_r(hw_string_copy(out, path), "/\\", &rest); name;
         name = strtok_r(NULL, "/\\", &rest)) {
        bool goes_up = hw_equal(name, "..");
        if (goes_up && text.count > floor) {
            while (text.count > floor && text.items[--text.count] != '/') {
            }
        } else if (!hw_equal(name, ".") && !(goes_up && is_absolute)) {
            hw_append(&text, text.count > is_absolute ? "/" : "");
            hw_append(&text, name);
            floor = goes_up ? text.count : floor;
        }
    }
    return hw_text_string(&text);
}

static const char *absolute(hw_arena *out, const char *path) {
    char folder[PATH_MAX];
    bool is_relative = *path != '/' && getcwd(folder, sizeof folder);
    return normalize(out, is_relative ? hw_path_join(out, folder, path) : path);
}

static size_t package_depth(const char *path) {
    size_t size = strlen(path), depth = 0;
    while (depth < size && path[size - depth - 1] == ']') {
        depth++;
    }
    return depth;
}

// "a.usdz[b.usdz[c.png]]" is "c.png" in "a.usdz[b.usdz]". A plain file has no package.
typedef struct packed_path {
    const char *package, *name;
} packed_path;

static packed_path split_path(hw_arena *out, const char *path) {
    size_t depth = package_depth(path), close = strlen(path) - depth;
    size_t open = 1;
    for (size_t i = close; depth && depth <= MAX_PACKAGE_DEPTH && i--;) {
        open += path[i] == ']';
        open -= path[i] == '[';
        if (!open) {
            return (packed_path){hw_format(out, "%.*s%s", (int)i, path, path + close + 1),
                                 hw_substring(out, path + i + 1, close - i - 1)};
        }
    }
    return (packed_path){NULL, path};
}

static const char *join_path(hw_arena *out, const char *package, const char *name) {
    size_t close = strlen(package) - package_depth(package);
    return hw_format(out, "%.*s[%s]%s", (int)close, package, name, package + close);
}

static const hw_usd_package *open_package(hw_usd_resolver *resolver, const char *path) {
    for (const hw_usd_resolver *r = resolver; r; r = r->base) {
        const hw_map_value *found = hw_string_map_find(&r->packages, path, strlen(path));
        if (found) {
            return found->pointer;
        }
    }
    hw_arena *arena = resolver->arena;
    packed_path parts = split_path(arena, path);
    hw_bytes bytes =
        parts.package
            ? hw_usd_package_read(arena, open_package(resolver, parts.package), parts.name)
            : hw_map_file(arena, path);
    const hw_usd_package *package = hw_usd_open_package(arena, bytes, path);
    hw_string_map_insert(arena, &resolver->packages, path, strlen(path), NULL)->pointer =
        (void *)package;
    return package;
}

const char *hw_usd_locate(hw_usd_resolver *resolver, const char *path) {
    hw_arena *arena = resolver->arena;
    packed_path parts = split_path(arena, path);
    if (!parts.package) {
        return hw_find_file(arena, ".", path);
    }
    const char *package = hw_usd_locate(resolver, parts.package);
    const char *name =
        package ? hw_usd_package_find(open_package(resolver, package), parts.name) : NULL;
    // A name that ends in a bracket could not be told from a nested package.
    const char *joined = name ? join_path(arena, package, name) : NULL;
    return joined && hw_equal(split_path(arena, joined).name, name) ? joined : NULL;
}

hw_usd_resolver hw_usd_make_resolver(hw_arena *arena, const char *root_layer,
                                     hw_string_list asset_map) {
    const char **entries = HW_ALLOC(arena, const char *, asset_map.count);
    for (size_t i = 0; i < asset_map.count; i++) {
        const char *entry = asset_map.items[i], *equals = strchr(entry, '=');
        if (!equals || equals == entry) {
            hw_fail(hw_arena_task(arena), HW_ERROR_ARGUMENT, "asset_map takes PREFIX=DIR, not '%s'",
                    entry);
        }
        entries[i] =
            hw_format(arena, "%.*s=%s", (int)(equals - entry), entry, absolute(arena, equals + 1));
    }
    return (hw_usd_resolver){arena, {entries, asset_map.count}, absolute(arena, root_layer)};
}

static bool is_slash(char c) {
    return c == '/' || c == '\\';
}

// Applies the longest prefix of the asset map that fits. Returns NULL if none does.
static const char *map_asset(const hw_usd_resolver *resolver, const char *path) {
    const char *folder = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < resolver->asset_map.count; i++) {
        const char *entry = resolver->asset_map.items[i];
        size_t size = 0;
        while (entry[size] != '=' &&
               (entry[size] == path[size] || (is_slash(entry[size]) && is_slash(path[size])))) {
            size++;
        }
        if (entry[size] == '=' && size > longest) {
            longest = size;
            folder = entry + size + 1;
        }
    }
    return folder ? hw_format(resolver->arena, "%s/%s", folder, path + longest) : NULL;
}

// A URL or a drive letter.
static bool has_scheme(const char *path) {
    size_t size = 0;
    while (isalnum((unsigned char)path[size]) ||
           (size && path[size] && strchr("+-.", path[size]))) {
        size++;
    }
    return size && path[size] == ':' && is_slash(path[size + 1]);
}

static const char *beside(hw_arena *out, const char *file, const char *reference) {
    packed_path target = split_path(out, reference), source = split_path(out, file);
    if (target.package) {
        return join_path(out, beside(out, file, target.package), normalize(out, target.name));
    }
    if (is_slash(*reference)) {
        return normalize(out, reference);
    }
    const char *path =
        normalize(out, hw_path_join(out, hw_path_folder(out, source.name), reference));
    return source.package ? join_path(out, source.package, path) : path;
}

// Tries one place for an asset. The first that is tried stays, unless a later one has the file.
static bool try_place(hw_usd_resolver *resolver, hw_usd_asset *asset, const char *path) {
    const char *mark = strstr(path, "<UDIM>");
    const char *found = mark ? NULL : hw_usd_locate(resolver, path);
    for (int tile = FIRST_UDIM_TILE; mark && !found && tile <= LAST_UDIM_TILE; tile++) {
        const char *tile_path = hw_format(resolver->arena, "%.*s%d%s", (int)(mark - path), path,
                                          tile, mark + strlen("<UDIM>"));
        found = hw_usd_locate(resolver, tile_path) ? path : NULL;
    }
    asset->found = found;
    asset->path = found ? found : asset->path ? asset->path : path;
    return found;
}

// A path that starts with neither "./" nor "../" is also looked for beside the first file of each
// package around the layer, and then beside the root layer.
static void search(hw_usd_resolver *resolver, hw_usd_asset *asset, const char *layer,
                   const char *path) {
    hw_arena *arena = resolver->arena;
    while ((layer = split_path(arena, layer).package)) {
        const char *first =
            join_path(arena, layer, hw_usd_package_root(open_package(resolver, layer)));
        if (try_place(resolver, asset, beside(arena, first, path))) {
            return;
        }
    }
    try_place(resolver, asset, beside(arena, resolver->root_layer, path));
}

hw_usd_asset hw_usd_resolve(hw_usd_resolver *resolver, const char *layer, const char *authored) {
    hw_arena *arena = resolver->arena;
    hw_usd_asset asset = {authored};
    const char *arguments = strstr(authored, ":SDF_FORMAT_ARGS:");
    const char *path =
        arguments ? hw_substring(arena, authored, (size_t)(arguments - authored)) : authored;
    const char *mapped = map_asset(resolver, path);
    path = mapped ? mapped : hw_starts_with(path, "file:/") ? path + strlen("file:") : path;
    if (has_scheme(path)) {
        asset.path = path;
        return asset;
    }
    bool is_anchored = is_slash(path[hw_min_size(strspn(path, "."), 2)]);
    if (!try_place(resolver, &asset, beside(arena, layer, path)) && !is_anchored) {
        search(resolver, &asset, layer, path);
    }
    return asset;
}

static hw_bytes padded_copy(hw_arena *out, hw_bytes bytes) {
    char *data = hw_alloc(out, bytes.size + HW_FILE_PADDING, 1);
    memset(mempcpy(data, bytes.data, bytes.size), 0, HW_FILE_PADDING);
    return (hw_bytes){data, bytes.size};
}

static bool is_package(hw_bytes bytes) {
    return bytes.size >= 4 && memcmp(bytes.data, "PK\3\4", 4) == 0;
}

hw_bytes hw_usd_load_layer(hw_usd_resolver *resolver, const char **path) {
    hw_arena *arena = resolver->arena;
    for (;;) {
        packed_path parts = split_path(arena, *path);
        if (parts.package && !hw_usd_locate(resolver, *path)) {
            hw_fail(hw_arena_task(arena), HW_ERROR_INPUT,
                    "%s: no such file in the package, or it is nested too deeply", *path);
        }
        hw_arena *view = hw_child_arena(arena);
        hw_bytes bytes =
            parts.package
                ? hw_usd_package_read(view, open_package(resolver, parts.package), parts.name)
                : hw_map_file(view, *path);
        if (hw_usd_is_crate(bytes) && bytes.size >= MIN_MAPPED_SIZE) {
            return bytes;
        }
        if (!is_package(bytes)) {
            bytes = parts.package ? padded_copy(arena, bytes) : hw_read_file(arena, *path);
            hw_scratch_end(view);
            return bytes;
        }
        hw_scratch_end(view);
        *path = join_path(arena, *path, hw_usd_package_root(open_package(resolver, *path)));
    }
}

bool hw_usd_asset_exists(hw_task *task, const char *path) {
    hw_usd_resolver resolver = {hw_scratch_begin(task)};
    bool exists = hw_usd_locate(&resolver, path);
    hw_scratch_end(resolver.arena);
    return exists;
}

hw_bytes hw_usd_read_asset(hw_arena *out, const char *path) {
    hw_usd_resolver resolver = {hw_scratch_begin(hw_arena_task(out))};
    const char *found = hw_usd_locate(&resolver, path);
    packed_path parts = found ? split_path(resolver.arena, found) : (packed_path){NULL, path};
    hw_bytes bytes =
        parts.package ? padded_copy(out, hw_usd_package_read(resolver.arena,
                                                             open_package(&resolver, parts.package),
                                                             parts.name))
                      : hw_read_file(out, parts.name);
    hw_scratch_end(resolver.arena);
    return bytes;
}
