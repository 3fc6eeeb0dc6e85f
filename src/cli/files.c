// The files that a command reads and writes, so that it never writes over one that it has read.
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

static bool has_read(const file_watch *watch, file_state file) {
    for (size_t i = 0; i < watch->read.count && file.size >= 0; i++) {
        if (is_same_file(watch->read.items[i], file)) {
            return true;
        }
    }
    return false;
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
    pthread_mutex_destroy(&watch->lock);
}
