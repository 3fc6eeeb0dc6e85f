// The files that a command reads and writes, so that it never writes over one that it has read.
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli.h"

file_state look_at_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return (file_state){path, .size = -1};
    }
    // Unsigned, since a time may be anything.
    uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return (file_state){path, status.st_size, (int64_t)modified, status.st_dev, status.st_ino};
}

bool is_same_file(file_state a, file_state b) {
    return a.size >= 0 && b.size >= 0 && a.device == b.device && a.node == b.node;
}

static bool is_cache_entry(const char *path) {
    const char *name = strrchr(path, '/');
    return name && strncmp(name, "/hw-", 4) == 0 && strspn(name + 4, "0123456789abcdef") == 64;
}

static int compare_identities(const void *left, const void *right) {
    const file_state *a = left, *b = right;
    return a->node != b->node ? (a->node > b->node) - (a->node < b->node)
                              : (a->device > b->device) - (a->device < b->device);
}

static bool has_read(const file_watch *watch, file_state file) {
    return file.size >= 0 && tfind(&file, &watch->identities, compare_identities);
}

static void remember_identity(file_watch *watch, file_state file) {
    if (file.size >= 0 && !has_read(watch, file)) {
        file_state *kept = checked(malloc(sizeof *kept));
        *kept = (file_state){.device = file.device, .node = file.node};
        checked(tsearch(kept, &watch->identities, compare_identities));
    }
}

static bool note_file(const char *path, bool writes, void *user) {
    if (is_cache_entry(path)) {
        return true;
    }
    file_watch *watch = user;
    file_state file = look_at_file(path);
    pthread_mutex_lock(&watch->lock);
    bool allowed = !writes || (!has_read(watch, file) &&
                               (!watch->may_write || watch->may_write(path, watch->user)));
    if (!writes) {
        remember_identity(watch, file);
    }
    file_list *list = writes ? &watch->written : &watch->read;
    // A file is mostly looked for and then read.
    if (allowed && (list->count == 0 || strcmp(list->items[list->count - 1].path, path) != 0)) {
        file.path = checked(strdup(path));
        list->items = grown(list->items, list->count, sizeof file);
        list->items[list->count++] = file;
    }
    pthread_mutex_unlock(&watch->lock);
    return allowed;
}

void watch_files(file_watch *watch, hw_config *config) {
    pthread_mutex_init(&watch->lock, NULL);
    config->on_file = note_file;
    config->on_file_user = watch;
}

static void free_list(file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free((void *)list->items[i].path);
    }
    free(list->items);
}

void end_watch(file_watch *watch) {
    free_list(&watch->read);
    free_list(&watch->written);
    tdestroy(watch->identities, free);
    pthread_mutex_destroy(&watch->lock);
}
