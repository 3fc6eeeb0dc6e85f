#include "cache/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *const EXTENSIONS[HW_CACHE_KIND_COUNT] = {".cvx", ".tet", ".gsd",
                                                            ".rm",  ".ptc", ".tex"};

// Genesis names its own entries by a bare digest, with the same extensions.
static const char ENTRY_PREFIX[] = "hw-";

// Listing the folder for each new entry would take quadratic time. Instead this file grows by a
// byte for each LEDGER_UNIT bytes stored, so its length is the total. Appending needs no lock.
static const char LEDGER_NAME[] = ".hullwright-usage";
enum { LEDGER_UNIT = 4096, LEDGER_STEP = 1024 };

// Eviction goes this far below the cap, so that it is rare.
static const double SHARE_AFTER_EVICTION = 0.9;

// An unfinished file of this age has lost its writer.
enum { ABANDONED_SECONDS = 600 };

typedef struct entry {
    const char *name;
    int kind;
    int64_t size;
    struct timespec used;
} entry;

typedef HW_ARRAY(entry) entry_list;

const char *hw_cache_folder(hw_arena *out) {
    const char *configured = hw_task_config(hw_arena_task(out))->cache_dir;
    const char *own = configured && *configured ? configured : getenv("HULLWRIGHT_CACHE_DIR");
    const char *xdg = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own) {
        return hw_string_copy(out, own);
    }
    if (xdg && *xdg == '/') {
        return hw_path_join(out, xdg, "hullwright");
    }
    return home && *home ? hw_path_join(out, home, ".cache/hullwright") : NULL;
}

const char *hw_cache_entry_path(hw_arena *out, const char *folder, hw_cache_kind kind,
                                const unsigned char key[HW_DIGEST_SIZE]) {
    hw_text path = {.arena = out};
    hw_append(&path, hw_path_join(out, folder, ENTRY_PREFIX));
    for (size_t i = 0; i < HW_DIGEST_SIZE; i++) {
        hw_append_format(&path, "%02x", key[i]);
    }
    hw_append(&path, EXTENSIONS[kind]);
    return hw_text_string(&path);
}

// -1 for a name that is not an entry's.
static int kind_of(const char *name) {
    if (!hw_starts_with(name, ENTRY_PREFIX)) {
        return -1;
    }
    const char *digest = name + strlen(ENTRY_PREFIX);
    size_t digits = strspn(digest, "0123456789abcdef");
    for (int kind = 0; kind < HW_CACHE_KIND_COUNT && digits == 2 * (size_t)HW_DIGEST_SIZE; kind++) {
        if (hw_equal(digest + digits, EXTENSIONS[kind])) {
            return kind;
        }
    }
    return -1;
}

static void close_listing(void *listing) {
    closedir(listing);
}

static entry_list list_entries(hw_arena *scratch, DIR *listing, bool removes_abandoned) {
    entry_list entries = {0};
    for (const struct dirent *file; (file = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode)) {
            continue;
        }
        int kind = kind_of(file->d_name);
        if (kind >= 0) {
            const char *name = hw_string_copy(scratch, file->d_name);
            HW_PUSH(scratch, &entries, (entry){name, kind, status.st_size, status.st_mtim});
        } else if (removes_abandoned && fnmatch(".hullwright-*.tmp", file->d_name, 0) == 0 &&
                   time(NULL) - status.st_mtime > ABANDONED_SECONDS) {
            unlinkat(dirfd(listing), file->d_name, 0);
        }
    }
    return entries;
}

static int compare_use(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->used.tv_sec != b->used.tv_sec) {
        return a->used.tv_sec < b->used.tv_sec ? -1 : 1;
    }
    if (a->used.tv_nsec != b->used.tv_nsec) {
        return a->used.tv_nsec < b->used.tv_nsec ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static int open_ledger(int folder, const char *path) {
    return openat(folder, path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                  0666);
}

static off_t ledger_units(int64_t bytes) {
    return (bytes + LEDGER_UNIT - 1) / LEDGER_UNIT;
}

// Without a ledger, the next new entry counts the folder afresh.
static void reset_ledger(int folder, int64_t total) {
    int ledger = total > 0 ? open_ledger(folder, LEDGER_NAME) : -1;
    if (ledger < 0 || ftruncate(ledger, ledger_units(total)) != 0) {
        unlinkat(folder, LEDGER_NAME, 0);
    }
    if (ledger >= 0) {
        close(ledger);
    }
}

// When the entries take more than `cap`, removes the oldest until they take at most `target`.
static void trim(hw_task *task, int64_t cap, int64_t target, hw_cache_summary *summary) {
    hw_arena *scratch = hw_scratch_begin(task);
    DIR *listing = opendir(summary->folder);
    if (!listing && errno != ENOENT) {
        hw_fail(task, HW_ERROR_IO, "%s: cannot list it: %s", summary->folder, strerror(errno));
    }
    bool may_write = cap < INT64_MAX;
    entry_list entries = {0};
    if (listing) {
        hw_defer(scratch, close_listing, listing);
        entries = list_entries(scratch, listing, may_write);
    }
    int64_t total = 0;
    for (size_t i = 0; i < entries.count; i++) {
        total += entries.items[i].size;
    }
    bool evicts = entries.count > 0 && (total > cap || cap == 0);
    if (evicts) {
        qsort(entries.items, entries.count, sizeof(entry), compare_use);
    }
    for (size_t i = 0; i < entries.count; i++) {
        const entry *old = &entries.items[i];
        if (!evicts || (total <= target && target > 0)) {
            summary->kinds[old->kind].entries++;
            summary->kinds[old->kind].bytes += old->size;
        } else if (unlinkat(dirfd(listing), old->name, 0) == 0 || errno == ENOENT) {
            summary->removed_entries++;
            summary->removed_bytes += old->size;
            total -= old->size;
        } else {
            hw_fail(task, HW_ERROR_IO, "%s: cannot remove %s: %s", summary->folder, old->name,
                    strerror(errno));
        }
    }
    if (listing && may_write) {
        reset_ledger(dirfd(listing), total);
    }
    hw_scratch_end(scratch);
}

// Returns the bytes that the ledger then stands for, or -1 if it does not know.
static int64_t add_to_ledger(const char *path, size_t size) {
    static const char MARKS[LEDGER_STEP];
    int ledger = open_ledger(AT_FDCWD, path);
    if (ledger < 0) {
        return -1;
    }
    bool knows = lseek(ledger, 0, SEEK_END) > 0;
    for (off_t left = ledger_units((int64_t)size); knows && left > 0; left -= LEDGER_STEP) {
        knows = write(ledger, MARKS, (size_t)(left < LEDGER_STEP ? left : LEDGER_STEP)) > 0;
    }
    off_t units = lseek(ledger, 0, SEEK_END);
    close(ledger);
    return knows ? units * LEDGER_UNIT : -1;
}

void hw_cache_account(hw_task *task, const char *folder, size_t size) {
    hw_arena *scratch = hw_scratch_begin(task);
    int64_t cap = hw_task_config(task)->cache_size;
    int64_t total = add_to_ledger(hw_path_join(scratch, folder, LEDGER_NAME), size);
    if (cap < INT64_MAX && (total < 0 || total > cap)) {
        int64_t target = (int64_t)(SHARE_AFTER_EVICTION * (double)cap);
        trim(task, cap, target, &(hw_cache_summary){folder});
    }
    hw_scratch_end(scratch);
}

hw_status hw_cache_trim(hw_context *context, int64_t max_bytes, hw_cache_summary **result) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        if (!result || max_bytes < 0) {
            hw_fail(task, HW_ERROR_ARGUMENT, "the result is NULL, or the size is negative");
        }
        *result = NULL;
        hw_arena *out = hw_scratch_begin(task);
        hw_cache_summary summary = {hw_cache_folder(out)};
        if (!summary.folder) {
            hw_fail(task, HW_ERROR_IO, "there is no cache folder; set HULLWRIGHT_CACHE_DIR");
        }
        for (size_t kind = 0; kind < HW_CACHE_KIND_COUNT; kind++) {
            summary.kinds[kind].extension = EXTENSIONS[kind];
        }
        trim(task, max_bytes, max_bytes, &summary);
        *result = hw_publish(out, &summary, sizeof summary);
    }
    return hw_call_end(task);
}
