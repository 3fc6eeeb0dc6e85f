// Finding the files that a URDF names, without ROS.
#include <dirent.h>
#include <stdlib.h>

#include "base/xml.h"
#include "import/readers.h"
#include "import/urdf.h"

// How many folders deep a package may lie in a workspace, as in src/repository/group/package.
enum { WORKSPACE_DEPTH = 3 };

typedef struct package_search {
    hw_arena *arena;
    const char *package;
    const char *file; // Within the package.
} package_search;

typedef struct manifest {
    const char *path, *wanted;
    bool matches;
} manifest;

static void read_manifest(hw_task *task, void *user) {
    manifest *m = user;
    hw_arena *scratch = hw_scratch_begin(task);
    const hw_xml *name =
        hw_xml_child(hw_xml_parse(scratch, hw_read_file(scratch, m->path), m->path), "name");
    m->matches = name && name->first && hw_equal(name->first->name, m->wanted);
    hw_scratch_end(scratch);
}

// The file, if `folder` is the package. A package's folder need not have its name.
static const char *find_in_package(const package_search *search, const char *folder) {
    const char *found = hw_find_file(search->arena, folder, search->file);
    if (!found || hw_equal(hw_path_name(folder), search->package)) {
        return found;
    }
    manifest m = {hw_path_join(search->arena, folder, "package.xml"), search->package, false};
    if (hw_is_file(m.path)) {
        hw_attempt(hw_arena_task(search->arena), read_manifest, &m); // A damaged one names nothing.
    }
    return m.matches ? found : NULL;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}

static const char *find_in_workspace(const package_search *search, const char *folder, int depth) {
    const char *found = find_in_package(search, folder);
    // Packages do not nest.
    if (found || depth == 0 || hw_is_file(hw_path_join(search->arena, folder, "package.xml"))) {
        return found;
    }
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0) {
        return NULL;
    }
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(search->arena));
    hw_defer(scratch, free, (void *)entries);
    for (int i = 0; i < count; i++) {
        hw_defer(scratch, free, entries[i]);
    }
    for (int i = 0; i < count && !found; i++) {
        found =
            find_in_workspace(search, hw_path_join(scratch, folder, entries[i]->d_name), depth - 1);
    }
    hw_scratch_end(scratch);
    return found;
}

// `variable` lists folders, in each of which `subfolder` is a workspace.
static const char *find_by_variable(const package_search *search, const char *variable,
                                    const char *subfolder, int depth) {
    const char *found = NULL;
    for (const char *at = getenv(variable); at && *at && !found; at += *at == ':') {
        int size = (int)strcspn(at, ":");
        if (size > 0) {
            found = find_in_workspace(
                search, hw_format(search->arena, "%.*s%s", size, at, subfolder), depth);
        }
        at += size;
    }
    return found;
}

typedef const char *place_fn(const package_search *search, const char *folder);

static const char *find_upwards(const package_search *search, const char *folder, place_fn *find) {
    const char *found = find(search, folder);
    while (!found && !hw_equal(hw_path_folder(search->arena, folder), folder)) {
        folder = hw_path_folder(search->arena, folder);
        found = find(search, folder);
    }
    return found;
}

static const char *find_nearby(const package_search *search, const char *folder) {
    if (hw_equal(hw_path_name(folder), "src")) {
        return find_in_workspace(search, folder, WORKSPACE_DEPTH);
    }
    const char *found = find_in_package(search, folder);
    return found ? found
                 : find_in_package(search, hw_path_join(search->arena, folder, search->package));
}

// `reference` is "package/file".
static const char *find_package_file(hw_arena *out, const char *folder, const char *reference) {
    size_t size = strcspn(reference, "/\\");
    package_search search = {out, hw_substring(out, reference, size),
                             reference + size + strspn(reference + size, "/\\")};
    char *absolute = realpath(folder, NULL);
    if (absolute) {
        hw_defer(out, free, absolute);
        folder = absolute;
    }
    // The robot's own checkout wins over an installed copy.
    const char *found = find_upwards(&search, folder, find_nearby);
    found = found ? found : find_by_variable(&search, "ROS_PACKAGE_PATH", "", WORKSPACE_DEPTH);
    found = found ? found : find_by_variable(&search, "AMENT_PREFIX_PATH", "/share", 1);
    // A download has often lost both its manifest and its folder's name.
    found = found ? found : hw_find_file(out, folder, search.file);
    return found ? found : hw_find_file(out, hw_path_folder(out, folder), search.file);
}

// xacro and CAD exporters write absolute paths, which hold only on the author's machine.
static const char *find_moved_file(hw_arena *out, const char *folder, const char *path) {
    const char *installed = strstr(path, "/share/");
    const char *found =
        installed ? find_package_file(out, folder, installed + strlen("/share/")) : NULL;
    found = found ? found : hw_locate_file(out, hw_path_join(out, folder, ".."), path);
    found = found ? found : hw_locate_file(out, folder, path);
    if (found) {
        hw_warn(hw_arena_task(out), "%s is not there, so %s is read", path, found);
    }
    return found;
}

static const char *find_reference(hw_arena *out, const char *folder, const char *reference,
                                  hw_string_list asset_map) {
    for (size_t i = 0; i < asset_map.count; i++) {
        const char *entry = asset_map.items[i];
        size_t size = strcspn(entry, "=");
        if (entry[size] && strncmp(reference, entry, size) == 0) {
            return hw_find_file(out, entry + size + 1,
                                reference + size + strspn(reference + size, "/"));
        }
    }
    if (hw_starts_with(reference, "package://") || hw_starts_with(reference, "model://")) {
        return find_package_file(out, folder, strstr(reference, "//") + 2);
    }
    reference += hw_starts_with(reference, "file://") ? strlen("file://") : 0;
    const char *end = strchr(reference, ')');
    if (hw_starts_with(reference, "$(find ") && end) {
        const char *package = reference + strlen("$(find ");
        return find_package_file(out, folder,
                                 hw_format(out, "%.*s%s", (int)(end - package), package, end + 1));
    }
    const char *found = hw_find_file(out, folder, reference);
    if (!found && (*reference == '/' || (*reference && reference[1] == ':'))) {
        return find_moved_file(out, folder, reference);
    }
    // PyBullet also looks one folder up, and so its robots keep urdf/ beside meshes/.
    return found ? found : hw_find_file(out, hw_path_join(out, folder, ".."), reference);
}

const char *hw_find_urdf_file(hw_arena *out, const char *folder, const char *reference,
                              hw_string_list asset_map) {
    const char *found = find_reference(out, folder, reference, asset_map);
    return found || !strchr(reference, '%')
               ? found
               : find_reference(out, folder, hw_decode_uri(out, reference), asset_map);
}
