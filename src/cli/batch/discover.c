// Which files of a tree are assets, and what their outputs are called.
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "batch/batch.h"

// In the order of the choices of --format.
static const char *const EXTENSIONS[] = {".xml", ".urdf", ".usda", ".usdz", ".glb", ".obj"};

// The files that may name other candidates.
static const char CONTAINERS[] = ".usd .usda .usdc .usdz .urdf";

typedef struct candidate {
    uint64_t identity;
    const char *path;
    bool is_named; // By another candidate,
    bool is_part;  // and so a part of some asset.
    size_t first_edge, edge_count;
} candidate;

// One file names another.
typedef struct edge {
    uint64_t from, to;
} edge;

typedef struct survey {
    candidate *files;
    size_t count;
    size_t *containers;
    int edge_file; // What the scanning processes append edges to.
    uint64_t scanned;
} survey;

// FNV-1a.
uint64_t hash_text(const char *text) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    }
    return hash;
}

bool is_within(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

// The same for every spelling of a path, but not for two links to one file: stores of data sets
// link identical files together.
static uint64_t identify(const char *path) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX], real[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s./", slash ? (int)(slash - path + 1) : 0, path);
    return 3 * hash_text(realpath(folder, real) ? real : folder) +
           hash_text(slash ? slash + 1 : path);
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot : "";
}

// A pattern may match a file or a folder, at any depth.
static bool matches_any(hw_string_list patterns, const char *path) {
    for (const char *rest = path; rest; rest = strchr(rest, '/')) {
        rest += *rest == '/';
        for (size_t i = 0; i < patterns.count; i++) {
            if (fnmatch(patterns.items[i], rest, FNM_LEADING_DIR | FNM_CASEFOLD) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool is_batch_output(const char *folder) {
    char marker[PATH_MAX];
    snprintf(marker, sizeof marker, "%s/" RECORD_FOLDER, folder);
    return access(marker, F_OK) == 0;
}

static void visit(batch *job, survey *found, FTS *walk, FTSENT *entry) {
    const char *path = entry->fts_path + strlen(job->input);
    path += *path == '/';
    hw_string_list include = job->settings->batch.include;
    int kind = entry->fts_info;
    if (entry->fts_level > 0 &&
        (entry->fts_name[0] == '.' || (kind == FTS_D && is_batch_output(entry->fts_path)))) {
        fts_set(walk, entry, FTS_SKIP);
    } else if (kind == FTS_DNR || kind == FTS_ERR) {
        job->unreadable_folders++;
        print_message("error", format_string("%s: cannot list it: %s", printable(entry->fts_path),
                                             strerror(entry->fts_errno)));
    } else if (kind != FTS_D && kind != FTS_DP && kind != FTS_DC && hw_reads_format(path) &&
               (include.count == 0 || matches_any(include, path))) {
        found->files = grown(found->files, found->count, sizeof(candidate));
        found->files[found->count++] =
            (candidate){identify(entry->fts_path), format_string("%s", path)};
    }
}

static void add_edge(const survey *found, const char *path) {
    edge link = {found->scanned, identify(path)};
    if (link.from != link.to && write(found->edge_file, &link, sizeof link) != sizeof link) {
        _exit(EXIT_FAILURE);
    }
}

static bool note_file(const char *path, bool writes, void *user) {
    if (!writes) {
        add_edge(user, path);
    }
    return true;
}

// A file that cannot be read names nothing here, and fails when it is converted.
static int scan(const batch *job, size_t index, int64_t threads, void *user) {
    survey *found = user;
    const candidate *file = &found->files[found->containers[index]];
    const char *path = format_string("%s/%s", job->input, file->path);
    found->scanned = file->identity;
    settings given = *job->settings;
    apply_option_table(&job->table, file->path, &given);
    given.options.stage.allow_missing = true;
    bool is_urdf = has_word(".urdf", extension_of(path));
    hw_config config = given.config;
    config.threads = threads;
    config.progress = NULL;
    config.on_file = is_urdf ? note_file : NULL;
    config.on_file_user = found;
    hw_context *context = checked(hw_context_create(&config));
    cancel_on_signal(context);
    hw_scene *scene;
    hw_string_list *layers;
    if (is_urdf && hw_scene_create(context, &scene) == HW_OK) {
        hw_scene_add_stage(context, scene, path, &given.options);
    } else if (!is_urdf && hw_usd_list_layers(context, path, &given.options, &layers) == HW_OK) {
        for (size_t i = 0; i < layers->count; i++) {
            add_edge(found, layers->items[i]);
        }
    }
    return EXIT_SUCCESS;
}

static bool finish_scan(batch *job, size_t index, int status, void *user) {
    (void)job, (void)index, (void)status, (void)user;
    return true;
}

// For candidates and edges alike, which start with an identity.
static int compare_identities(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// The first of the candidates with this identity, which are several where folders are linked.
static candidate *find_candidate(const survey *found, uint64_t identity) {
    candidate *file =
        bsearch(&identity, found->files, found->count, sizeof(candidate), compare_identities);
    while (file && file > found->files && file[-1].identity == identity) {
        file--;
    }
    return file;
}

// A part is what an unnamed file leads to. Files that only name each other stay assets.
static void mark_parts(survey *found, edge *edges, size_t edge_count) {
    qsort(edges, edge_count, sizeof(edge), compare_identities);
    for (size_t i = 0; i < edge_count; i++) {
        candidate *from = find_candidate(found, edges[i].from),
                  *to = find_candidate(found, edges[i].to);
        from->first_edge = from->edge_count++ ? from->first_edge : i;
        if (to) {
            to->is_named = true;
        }
    }
    candidate **pending = checked(calloc(found->count, sizeof(candidate *)));
    size_t pending_count = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (!found->files[i].is_named) {
            pending[pending_count++] = &found->files[i];
        }
    }
    while (pending_count > 0) {
        const candidate *from = pending[--pending_count];
        for (size_t i = 0; i < from->edge_count; i++) {
            candidate *to = find_candidate(found, edges[from->first_edge + i].to);
            if (to && !to->is_part) {
                to->is_part = true;
                pending[pending_count++] = to;
            }
        }
    }
    free(pending);
}

static hw_status find_parts(batch *job, survey *found) {
    qsort(found->files, found->count, sizeof(candidate), compare_identities);
    worker_task task = {"scanning", .work = scan, .finish = finish_scan, .user = found};
    found->containers = keep(calloc(found->count, sizeof(size_t)));
    for (size_t i = 0; i < found->count; i++) {
        if (has_word(CONTAINERS, extension_of(found->files[i].path))) {
            found->containers[task.count++] = i;
        }
    }
    staged_file scratch;
    if (!begin_file(job, &scratch)) {
        return session_fail(job->run, HW_ERROR_IO, "%s: cannot write there: %s", job->output,
                            strerror(errno));
    }
    unlink(scratch.temporary);
    found->edge_file = fileno(scratch.stream);
    fcntl(found->edge_file, F_SETFL, O_APPEND);
    hw_status status = run_workers(job, &task);
    size_t size = (size_t)lseek(found->edge_file, 0, SEEK_END);
    edge *edges = checked(malloc(size + 1));
    if (pread(found->edge_file, edges, size, 0) == (ssize_t)size) {
        mark_parts(found, edges, size / sizeof(edge));
    }
    free(edges);
    fclose(scratch.stream);
    return status;
}

static int compare_outputs(const void *left, const void *right) {
    return strcasecmp(((const asset *)left)->output, ((const asset *)right)->output);
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const asset *)left)->path, ((const asset *)right)->path);
}

// mug.obj becomes mug.xml, or mug.obj.xml if there is a mug.stl too. That name may be wanted by
// mug.obj.glb in turn, hence the rounds.
static void name_outputs(batch *job) {
    const char *extension = EXTENSIONS[job->settings->batch.format];
    asset *assets = job->assets;
    for (size_t i = 0; i < job->asset_count; i++) {
        int stem = (int)(extension_of(assets[i].path) - assets[i].path);
        assets[i].output = format_string("%.*s%s", stem, assets[i].path, extension);
    }
    for (bool renamed = true; renamed;) {
        renamed = false;
        qsort(assets, job->asset_count, sizeof(asset), compare_outputs);
        for (size_t first = 0, end; first < job->asset_count; first = end) {
            end = first + 1;
            while (end < job->asset_count && compare_outputs(&assets[first], &assets[end]) == 0) {
                end++;
            }
            for (size_t i = first; i < end && end - first > 1; i++) {
                const char *whole = format_string("%s%s", assets[i].path, extension);
                renamed |= strcmp(whole, assets[i].output) != 0;
                assets[i].output = whole;
            }
        }
    }
    qsort(assets, job->asset_count, sizeof(asset), compare_paths);
}

hw_status find_assets(batch *job) {
    survey found = {0};
    FTS *walk = checked(fts_open((char *[]){(char *)job->input, NULL}, FTS_LOGICAL, NULL));
    for (FTSENT *entry; !interrupted() && (entry = fts_read(walk));) {
        visit(job, &found, walk, entry);
    }
    fts_close(walk);
    hw_status status = found.count > 0 ? find_parts(job, &found) : HW_OK;
    job->assets = keep(calloc(found.count + 1, sizeof(asset)));
    for (size_t i = 0; i < found.count; i++) {
        const candidate *file = &found.files[i];
        if (!find_candidate(&found, file->identity)->is_part &&
            !matches_any(job->settings->batch.exclude, file->path)) {
            job->assets[job->asset_count++].path = file->path;
        }
    }
    free(found.files);
    name_outputs(job);
    if (status == HW_OK && job->asset_count == 0) {
        return session_fail(
            job->run, HW_ERROR_INPUT, "%s: it has no USD, URDF or mesh file%s",
            job->settings->input,
            found.count || job->settings->batch.include.count ? " that the patterns allow" : "");
    }
    return status;
}
