// An entry is a result, the warnings that came with it, and a SHA-256 of its key and of both.
#include "cache/cache.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

// OpenSSL's newer interface spends milliseconds on loading providers, longer than a cached run.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "base/output.h"
#include "cache/folder.h"

// Raise it when the layout of entries changes.
enum { FORMAT_VERSION = 2 };

typedef struct lookup {
    const hw_cached_work *work;
    hw_arena *out;
    void *result;
    hw_string_list warnings;
    unsigned char key[HW_DIGEST_SIZE];
    const char *folder, *path;
} lookup;

static bool is_named(const char *const *names, const char *name) {
    while (*names && !hw_equal(*names, name)) {
        names++;
    }
    return *names != NULL;
}

static void append_value(hw_text *text, const hw_option *option, const void *field) {
    static const size_t SIZES[HW_OPTION_STRINGS + 1] = {
        [HW_OPTION_BOOL] = sizeof(bool),       [HW_OPTION_SWITCH] = sizeof(hw_switch),
        [HW_OPTION_INTEGER] = sizeof(int64_t), [HW_OPTION_REAL] = sizeof(double),
        [HW_OPTION_VEC3] = sizeof(hw_vec3),    [HW_OPTION_QUAT] = sizeof(hw_quat),
        [HW_OPTION_CHOICE] = sizeof(int),
    };
    // An unset number may be any NaN.
    bool is_unset = option->type == HW_OPTION_REAL && isnan(*(const double *)field);
    hw_append_bytes(text, option->name, strlen(option->name) + 1);
    hw_append_bytes(text, is_unset ? &option->initial : field, SIZES[option->type]);
}

void hw_append_option_values(hw_text *text, const hw_options *options, const char *const *names) {
    const hw_option_group *group;
    for (size_t g = 0; (group = hw_option_group_at(g)); g++) {
        for (const hw_option *row = group->options; row < group->options + group->count; row++) {
            if (is_named(names, group->name) || is_named(names, row->name)) {
                append_value(text, row, (const char *)options + row->offset);
            }
        }
    }
}

void hw_describe_bytes(hw_archive *archive, void *result) {
    hw_bytes *bytes = result;
    HW_ARCHIVE_ARRAY(archive, bytes->data, bytes->size);
}

static void compute_key(hw_arena *scratch, lookup *entry) {
    const hw_cached_work *work = entry->work;
    const char *header = hw_format(scratch, "hullwright %s %d %s %d ", HW_VERSION, FORMAT_VERSION,
                                   work->stage, work->version);
    SHA256_CTX hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, header, strlen(header));
    for (const hw_bytes *input = work->inputs; input < work->inputs + work->input_count; input++) {
        // In binary, the size also keeps machines of another word size or byte order apart.
        SHA256_Update(&hash, &input->size, sizeof input->size);
        SHA256_Update(&hash, input->data, input->size);
    }
    SHA256_Final(entry->key, &hash);
}

static void compute_checksum(const lookup *entry, hw_bytes body,
                             unsigned char checksum[HW_DIGEST_SIZE]) {
    SHA256_CTX hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, entry->key, HW_DIGEST_SIZE);
    SHA256_Update(&hash, body.data, body.size);
    SHA256_Final(checksum, &hash);
}

static void describe(hw_archive *archive, lookup *entry) {
    entry->work->describe(archive, entry->result);
    hw_archive_strings(archive, &entry->warnings);
}

static void load(hw_task *task, void *user) {
    lookup *entry = user;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_archive archive = {.unread = hw_read_file(scratch, entry->path), .out = entry->out};
    hw_archive_require(&archive, archive.unread.size >= HW_DIGEST_SIZE);
    archive.unread.size -= HW_DIGEST_SIZE;
    unsigned char checksum[HW_DIGEST_SIZE];
    compute_checksum(entry, archive.unread, checksum);
    const char *stored = archive.unread.data + archive.unread.size;
    hw_archive_require(&archive, memcmp(stored, checksum, HW_DIGEST_SIZE) == 0);
    describe(&archive, entry);
    // The modification time is the time of last use, for eviction.
    utimensat(AT_FDCWD, entry->path, NULL, 0);
    hw_scratch_end(scratch);
}

static void store(hw_task *task, void *user) {
    lookup *entry = user;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_text bytes = {.arena = scratch};
    describe(&(hw_archive){.written = &bytes}, entry);
    unsigned char checksum[HW_DIGEST_SIZE];
    compute_checksum(entry, (hw_bytes){bytes.items, bytes.count}, checksum);
    hw_append_bytes(&bytes, checksum, HW_DIGEST_SIZE);
    if ((int64_t)bytes.count <= hw_task_config(task)->cache_size) {
        hw_write_file(task, entry->path, bytes.items, bytes.count);
        hw_cache_account(task, entry->folder, bytes.count);
    }
    hw_scratch_end(scratch);
}

static void compute(hw_task *task, void *user) {
    const lookup *entry = user;
    double start = hw_now();
    entry->work->compute(task, entry->out, entry->result, entry->work->user);
    hw_record_time(task, entry->work->stage, start);
}

void hw_run_cached(hw_task *task, hw_arena *out, const hw_cached_work *work, void *result) {
    double start = hw_now();
    hw_arena *scratch = hw_scratch_begin(task);
    lookup entry = {work, out, result};
    entry.folder = hw_task_config(task)->cache ? hw_cache_folder(scratch) : NULL;
    if (entry.folder) {
        compute_key(scratch, &entry);
        entry.path = hw_cache_entry_path(scratch, entry.folder, work->kind, entry.key);
    }
    if (!entry.folder) {
        compute(task, &entry);
    } else if (hw_attempt(task, load, &entry) == HW_OK) {
        hw_record_time(task, "cache_read", start);
    } else {
        entry.warnings = hw_collect_warnings(task, scratch, compute, &entry);
        start = hw_now();
        hw_attempt(task, store, &entry);
        hw_record_time(task, "cache_write", start);
    }
    for (size_t i = 0; i < entry.warnings.count; i++) {
        hw_warn(task, "%s", entry.warnings.items[i]);
    }
    hw_scratch_end(scratch);
}
