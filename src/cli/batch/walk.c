// A walk over a tree of folders. fts would hold all of a folder's entries at once, at 300 bytes
// each.
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "batch/batch.h"

typedef struct ancestor {
    const struct ancestor *parent;
    file_state folder;
} ancestor;

typedef struct walk {
    const tree_visitor *visitor;
    char path[PATH_MAX]; // Its size bounds the depth.
} walk;

static bool is_folder(const walk *at, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK) {
        return entry->d_type == DT_DIR;
    }
    struct stat status;
    return (at->visitor->follows_links ? stat : lstat)(at->path, &status) == 0 &&
           S_ISDIR(status.st_mode);
}

static bool closes_loop(const ancestor *here) {
    const ancestor *above = here->parent;
    while (above && !is_same_file(above->folder, here->folder)) {
        above = above->parent;
    }
    return above != NULL;
}

static void walk_folder(walk *at, const ancestor *parent) {
    const tree_visitor *visitor = at->visitor;
    ancestor here = {parent, look_at_file(at->path)};
    if (closes_loop(&here)) {
        return;
    }
    size_t length = strlen(at->path), start = length - (at->path[length - 1] == '/');
    DIR *listing = opendir(at->path);
    int error = listing ? 0 : errno;
    while (listing && !interrupted()) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            error = errno ? errno : error;
            break;
        }
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
            continue;
        }
        if ((size_t)snprintf(at->path + start, PATH_MAX - start, "/%s", name) >= PATH_MAX - start) {
            error = ENAMETOOLONG;
        } else if (!is_folder(at, entry)) {
            visitor->file(at->path, name, visitor->user);
        } else if (visitor->enters(at->path, name, visitor->user)) {
            walk_folder(at, &here);
        }
    }
    at->path[length] = '\0';
    if (listing) {
        closedir(listing);
    }
    if (error && visitor->unreadable) {
        visitor->unreadable(at->path, error, visitor->user);
    }
}

void walk_tree(const char *root, const tree_visitor *visitor) {
    walk at = {visitor};
    snprintf(at.path, sizeof at.path, "%s", root);
    walk_folder(&at, NULL);
}
