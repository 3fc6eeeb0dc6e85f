#include "base/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { MAX_SAFE_NAME = 96 };

typedef struct pending_file {
    const char *path;
    const char *temporary;
} pending_file;

struct hw_outputs {
    hw_arena *arena;
    HW_ARRAY(pending_file) files;
    HW_ARRAY(const char *) folders; // Those that we made, parents first.
    size_t committed;
};

static void discard(void *resource) {
    const hw_outputs *outputs = resource;
    for (size_t i = outputs->committed; i < outputs->files.count; i++) {
        unlink(outputs->files.items[i].temporary);
    }
    for (size_t i = outputs->folders.count; i-- > 0;) {
        rmdir(outputs->folders.items[i]);
    }
}

hw_outputs *hw_outputs_begin(hw_arena *arena) {
    hw_outputs *outputs = HW_NEW(arena, hw_outputs);
    outputs->arena = arena;
    hw_defer(arena, discard, outputs);
    return outputs;
}

static _Noreturn void fail_to_write(hw_task *task, const char *path, int error) {
    hw_set_subject(task, path);
    hw_fail(task, HW_ERROR_IO, "cannot write it: %s", strerror(error));
}

// A folder that cannot be made shows as a failure to write the file in it.
static void make_folder(hw_outputs *outputs, const char *folder) {
    const char *parent = hw_path_folder(outputs->arena, folder);
    if (access(folder, F_OK) == 0 || errno != ENOENT || hw_equal(parent, folder)) {
        return;
    }
    make_folder(outputs, parent);
    HW_RESERVE(outputs->arena, &outputs->folders, outputs->folders.count + 1);
    if (mkdir(folder, 0777) == 0) {
        HW_PUSH(outputs->arena, &outputs->folders, folder);
    }
}

// Returns 0, or the system's error.
static int write_and_close(int descriptor, const char *bytes, size_t size) {
    int error = 0;
    while (size > 0 && error == 0) {
        ssize_t count = write(descriptor, bytes, size);
        if (count >= 0) {
            bytes += count;
            size -= (size_t)count;
        } else if (errno != EINTR) {
            error = errno;
        }
    }
    return close(descriptor) != 0 && error == 0 ? errno : error;
}

void hw_outputs_add(hw_outputs *outputs, const char *path, const void *bytes, size_t size) {
    hw_arena *arena = outputs->arena;
    hw_task *task = hw_arena_task(arena);
    if (!hw_announce_file(task, path, true)) {
        hw_set_subject(task, path);
        hw_fail(task, HW_ERROR_IO, "it is protected, as an input; choose another output");
    }
    // Renaming onto anything else would fail half-way through the commit, or replace a device.
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        fail_to_write(task, path, S_ISDIR(status.st_mode) ? EISDIR : EEXIST);
    }
    const char *folder = hw_path_folder(arena, path);
    make_folder(outputs, folder);

    pending_file file = {hw_string_copy(arena, path), NULL};
    HW_RESERVE(arena, &outputs->files, outputs->files.count + 1);
    uint64_t nonce = hw_hash_bytes(path, strlen(path)) + (uint64_t)getpid();
    int descriptor;
    do {
        nonce = hw_hash_integer(nonce + 1);
        file.temporary =
            hw_format(arena, "%s/.hullwright-%016llx.tmp", folder, (unsigned long long)nonce);
        descriptor = open(file.temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0) {
        fail_to_write(task, path, errno);
    }
    HW_PUSH(arena, &outputs->files, file);
    int error = write_and_close(descriptor, bytes, size);
    if (error) {
        fail_to_write(task, path, error);
    }
}

void hw_outputs_extend(hw_task *task, const hw_outputs *outputs, const void *bytes, size_t size) {
    pending_file file = outputs->files.items[outputs->files.count - 1];
    int descriptor = open(file.temporary, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    int error = descriptor < 0 ? errno : write_and_close(descriptor, bytes, size);
    if (error) {
        fail_to_write(task, file.path, error);
    }
}

void hw_outputs_commit(hw_outputs *outputs) {
    for (; outputs->committed < outputs->files.count; outputs->committed++) {
        pending_file file = outputs->files.items[outputs->committed];
        if (rename(file.temporary, file.path) != 0) {
            fail_to_write(hw_arena_task(outputs->arena), file.path, errno);
        }
    }
    outputs->folders.count = 0;
}

void hw_write_file(hw_task *task, const char *path, const void *bytes, size_t size) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_outputs *outputs = hw_outputs_begin(scratch);
    hw_outputs_add(outputs, path, bytes, size);
    hw_outputs_commit(outputs);
    hw_scratch_end(scratch);
}

const char *hw_safe_file_name(hw_arena *out, const char *name) {
    hw_text safe = {.arena = out};
    bool gap = false;
    for (; *name; name++) {
        if (isalnum((unsigned char)*name) || *name == '_' || (*name == '-' && safe.count > 0)) {
            hw_append(&safe, gap ? "_" : "");
            hw_append_char(&safe, *name);
            gap = false;
        } else {
            gap = safe.count > 0;
        }
    }
    // The end of a long prim path is what tells it from its neighbours.
    size_t skipped = safe.count > MAX_SAFE_NAME ? safe.count - MAX_SAFE_NAME : 0;
    return safe.count ? hw_text_string(&safe) + skipped : "unnamed";
}
