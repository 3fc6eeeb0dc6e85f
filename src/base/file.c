#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdatomic.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/text.h"

// A smaller file is copied in less time than a mapping takes to make and undo.
enum { LEAST_MAPPED_SIZE = 1 << 17 };
enum { READ_SIZE = 8 << 20, SHRANK = -1 };

static _Noreturn void fail_to_read(hw_task *task, const char *path, const char *reason) {
    hw_set_subject(task, path);
    hw_fail(task, HW_ERROR_IO, "cannot read it: %s", reason);
}

bool hw_announce_file(const hw_task *task, const char *path, bool writes) {
    const hw_config *config = hw_task_config(task);
    return !config->on_file || config->on_file(path, writes, config->on_file_user);
}

static void close_descriptor(void *descriptor) {
    close((int)(intptr_t)descriptor);
}

// What a clone made without Git LFS has in place of each large file.
static bool is_lfs_pointer(int descriptor, off_t size) {
    enum { MAX_POINTER_SIZE = 1024 };
    static const char START[] = "version https://git-lfs";
    char head[sizeof START] = "";
    return size < MAX_POINTER_SIZE && pread(descriptor, head, strlen(START), 0) > 0 &&
           strcmp(head, START) == 0;
}

// The descriptor is closed with `scratch`. O_NONBLOCK keeps a named pipe from hanging the call.
static int open_regular_file(hw_arena *scratch, const char *path, size_t *size) {
    hw_task *task = hw_arena_task(scratch);
    hw_announce_file(task, path, false);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        fail_to_read(task, path, strerror(errno));
    }
    hw_defer(scratch, close_descriptor, (void *)(intptr_t)descriptor);
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        fail_to_read(task, path, "it is not a regular file");
    }
    if (is_lfs_pointer(descriptor, status.st_size)) {
        fail_to_read(task, path, "it is a Git LFS pointer, not the file; run 'git lfs pull'");
    }
    const char *subject = hw_set_subject(task, path);
    HW_CHECK_LIMIT(task, max_file_size, status.st_size, "bytes");
    hw_set_subject(task, subject);
    *size = (size_t)status.st_size;
    return descriptor;
}

typedef struct reading {
    int descriptor;
    char *data;
    atomic_int error; // An errno, or SHRANK.
} reading;

static void read_range(size_t begin, size_t end, void *user) {
    reading *job = user;
    while (begin < end && !job->error) {
        ssize_t count = pread(job->descriptor, job->data + begin, end - begin, (off_t)begin);
        if (count > 0) {
            begin += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            job->error = count ? errno : SHRANK;
        }
    }
}

static hw_bytes read_all(hw_arena *out, const char *path, int descriptor, size_t size) {
    hw_task *task = hw_arena_task(out);
    reading job = {descriptor, HW_ALLOC(out, char, size + HW_FILE_PADDING)};
    hw_parallel_ranges(task, size, READ_SIZE, read_range, &job);
    if (job.error) {
        fail_to_read(task, path,
                     job.error == SHRANK ? "it shrank while it was read" : strerror(job.error));
    }
    memset(job.data + size, 0, HW_FILE_PADDING);
    return (hw_bytes){job.data, size};
}

static void unmap(void *mapping) {
    const hw_bytes *bytes = mapping;
    munmap((void *)bytes->data, bytes->size);
}

static hw_bytes map_all(hw_arena *out, const char *path, int descriptor, size_t size) {
    hw_bytes *bytes = HW_NEW(out, hw_bytes);
    *bytes = (hw_bytes){mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0), size};
    if (bytes->data == MAP_FAILED) {
        fail_to_read(hw_arena_task(out), path, strerror(errno));
    }
    hw_defer(out, unmap, bytes);
    return *bytes;
}

static hw_bytes load(hw_arena *out, const char *path, bool may_map) {
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    size_t size;
    int descriptor = open_regular_file(scratch, path, &size);
    hw_bytes bytes = may_map && size >= LEAST_MAPPED_SIZE ? map_all(out, path, descriptor, size)
                                                          : read_all(out, path, descriptor, size);
    hw_scratch_end(scratch);
    return bytes;
}

hw_bytes hw_read_file(hw_arena *out, const char *path) {
    return load(out, path, false);
}

hw_bytes hw_map_file(hw_arena *out, const char *path) {
    return load(out, path, true);
}

static bool has_mark(hw_bytes bytes, const char *mark) {
    return bytes.size >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

hw_bytes hw_decode_text(hw_arena *out, hw_bytes bytes, const char *path) {
    if (has_mark(bytes, "\xef\xbb\xbf")) {
        return (hw_bytes){bytes.data + 3, bytes.size - 3};
    }
    if (!has_mark(bytes, "\xff\xfe") && !has_mark(bytes, "\xfe\xff")) {
        return bytes;
    }
    size_t room = bytes.size / 2 * 3;
    char *text = HW_ALLOC_ZERO(out, char, room + HW_FILE_PADDING);
    char *from = (char *)bytes.data, *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter != (iconv_t)-1) {
        iconv(converter, &from, &bytes.size, &to, &room);
        iconv_close(converter);
    }
    if (bytes.size > 0) {
        hw_set_subject(hw_arena_task(out), path);
        hw_fail(hw_arena_task(out), HW_ERROR_INPUT, "its UTF-16 cannot be read; save it as UTF-8");
    }
    return (hw_bytes){text, (size_t)(to - text)};
}

size_t hw_line_number(hw_bytes text, const char *position) {
    size_t line = 1;
    const char *end = text.data + text.size;
    for (const char *c = text.data; c < position && c < end; c++) {
        line += *c == '\n' || (*c == '\r' && (c + 1 == end || c[1] != '\n'));
    }
    return line;
}

bool hw_is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// The entry of `folder` called `name`. Where only case differs, the first in byte order.
static const char *match_case(hw_arena *out, const char *folder, const char *name) {
    const char *exact = hw_path_join(out, folder, name);
    DIR *listing = access(exact, F_OK) == 0 ? NULL : opendir(folder);
    if (!listing) {
        return exact;
    }
    char best[sizeof((struct dirent *)0)->d_name] = "";
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcasecmp(entry->d_name, name) == 0 && (!*best || strcmp(entry->d_name, best) < 0)) {
            memcpy(best, entry->d_name, strlen(entry->d_name) + 1);
        }
    }
    closedir(listing);
    return *best ? hw_path_join(out, folder, best) : exact;
}

const char *hw_find_file(hw_arena *out, const char *folder, const char *reference) {
    const char *path = hw_path_join(out, folder, reference);
    hw_announce_file(hw_arena_task(out), path, false);
    if (hw_is_file(path)) {
        return path;
    }
    if (strlen(reference) > PATH_MAX) {
        return NULL;
    }
    path = *reference == '/' ? "/" : folder;
    char *rest;
    for (char *name = strtok_r(hw_string_copy(out, reference), "/\\", &rest); name;
         name = strtok_r(NULL, "/\\", &rest)) {
        path = match_case(out, path, name);
    }
    return hw_is_file(path) ? path : NULL;
}

const char *hw_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *hw_path_folder(hw_arena *out, const char *path) {
    size_t size = (size_t)(hw_path_name(path) - path);
    return size == 0 ? "." : hw_substring(out, path, size > 1 ? size - 1 : size);
}

const char *hw_path_extension(const char *path) {
    const char *name = hw_path_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

const char *hw_path_stem(hw_arena *out, const char *path) {
    const char *name = hw_path_name(path);
    return hw_substring(out, name, (size_t)(hw_path_extension(path) - name));
}

bool hw_has_extension(const char *path, const char *extension) {
    return strcasecmp(hw_path_extension(path), extension) == 0;
}

const char *hw_path_join(hw_arena *out, const char *folder, const char *path) {
    if (*path == '/' || !*folder || hw_equal(folder, ".")) {
        return hw_string_copy(out, path);
    }
    return hw_format(out, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}
