// Which files of a tree are assets, and what their outputs are called.
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "batch/batch.h"

// In the order of the choices of --format.
static const char *const EXTENSIONS[] = {".xml", ".urdf", ".usda", ".usdz", ".glb", ".obj"};

// The files that may name other candidates.
static const char CONTAINERS[] = ".usd .usda .usdc .usdz .urdf";

enum { PATH_CHUNK_SIZE = 16 * PATH_MAX };

// One file names another. Both are indices of the batch's `assets`, which start as all candidates.
typedef struct edge {
    uint32_t from, to;
} edge;

typedef struct survey {
    batch *job;
    char *path_room; // Paths are packed, since there may be millions.
    size_t path_room_size;
    uint32_t *containers;
    size_t container_count, first_scanned;
    edge *edges;
    size_t edge_count;
    uint32_t scanned;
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

bool is_urdf(const asset *item) {
    return has_word(".urdf", extension_of(item->path));
}

static bool enters_folder(const char *path, const char *name, void *user) {
    (void)user;
    return name[0] != '.' && !is_batch_output(path);
}

static void note_unreadable(const char *path, int error, void *user) {
    ((survey *)user)->job->unreadable_folders++;
    print_message("error",
                  format_string("%s: cannot list it: %s", printable(path), strerror(error)));
}

static const char *keep_path(survey *found, const char *path) {
    size_t size = strlen(path) + 1;
    if (size > found->path_room_size) {
        found->path_room = keep(malloc(PATH_CHUNK_SIZE));
        found->path_room_size = PATH_CHUNK_SIZE;
    }
    found->path_room_size -= size;
    return memcpy(found->path_room + found->path_room_size, path, size);
}

static void note_candidate(const char *whole_path, const char *name, void *user) {
    survey *found = user;
    batch *job = found->job;
    const char *path = whole_path + strlen(job->input);
    path += *path == '/';
    hw_string_list include = job->settings->batch.include;
    if (name[0] != '.' && hw_reads_format(path) &&
        (include.count == 0 || matches_any(include, path))) {
        job->assets = grown(job->assets, job->asset_count, sizeof(asset));
        job->assets[job->asset_count++] = (asset){identify(whole_path), keep_path(found, path)};
    }
}

static int compare_identities(const void *left, const void *right) {
    uint64_t a = ((const asset *)left)->identity, b = ((const asset *)right)->identity;
    return (a > b) - (a < b);
}

// The first of the candidates with this identity, which are several where folders are linked.
static asset *find_candidate(const batch *job, uint64_t identity) {
    asset *file = bsearch(&(asset){identity}, job->assets, job->asset_count, sizeof(asset),
                          compare_identities);
    while (file && file > job->assets && file[-1].identity == identity) {
        file--;
    }
    return file;
}

static const asset *container_at(const survey *found, size_t index) {
    size_t turned = (found->first_scanned + index) % found->container_count;
    return &found->job->assets[found->containers[turned]];
}

static int scan(const batch *job, size_t index, int64_t threads, void *user) {
    return scan_file(job, container_at(user, index), threads) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void add_edge(const char *path, void *user) {
    survey *found = user;
    asset *named = find_candidate(found->job, identify(path));
    if (named && named != &found->job->assets[found->scanned]) {
        named->is_named = true;
        found->edges = grown(found->edges, found->edge_count, sizeof(edge));
        found->edges[found->edge_count++] =
            (edge){found->scanned, (uint32_t)(named - found->job->assets)};
    }
}

// A file that cannot be read names nothing here, and fails when it is converted.
static bool finish_scan(batch *job, size_t index, int status, void *user) {
    survey *found = user;
    const asset *file = container_at(found, index);
    found->scanned = (uint32_t)(find_candidate(job, file->identity) - job->assets);
    if (status == 0) {
        list_named_files(job, file, add_edge, found);
    }
    return true;
}

static int compare_origins(const void *left, const void *right) {
    uint32_t a = ((const edge *)left)->from, b = ((const edge *)right)->from;
    return (a > b) - (a < b);
}

// A part is what an unnamed file leads to. Files that only name each other stay assets.
static void mark_parts(survey *found) {
    asset *files = found->job->assets;
    const edge *edges = found->edges, *end = edges + found->edge_count;
    qsort(found->edges, found->edge_count, sizeof(edge), compare_origins);
    uint32_t *pending = checked(calloc(found->job->asset_count, sizeof *pending));
    size_t pending_count = 0;
    for (uint32_t i = 0; i < found->job->asset_count; i++) {
        if (!files[i].is_named) {
            pending[pending_count++] = i;
        }
    }
    while (pending_count > 0) {
        edge wanted = {pending[--pending_count]};
        const edge *link =
            bsearch(&wanted, edges, found->edge_count, sizeof(edge), compare_origins);
        while (link && link > edges && link[-1].from == wanted.from) {
            link--;
        }
        for (; link && link < end && link->from == wanted.from; link++) {
            if (!files[link->to].is_part) {
                files[link->to].is_part = true;
                pending[pending_count++] = link->to;
            }
        }
    }
    free(pending);
    for (size_t i = 1; i < found->job->asset_count; i++) {
        files[i].is_part |= files[i].identity == files[i - 1].identity && files[i - 1].is_part;
    }
}

static hw_status find_parts(batch *job, survey *found) {
    qsort(job->assets, job->asset_count, sizeof(asset), compare_identities);
    for (uint32_t i = 0; i < job->asset_count; i++) {
        if (has_word(CONTAINERS, extension_of(job->assets[i].path))) {
            found->containers = grown(found->containers, found->container_count, sizeof i);
            found->containers[found->container_count++] = i;
        }
    }
    // Every shard needs every file's scan. Each starts at its own place, so that they share the
    // work.
    found->first_scanned = found->container_count * job->shard / job->shard_count;
    hw_status status = run_workers(
        job, &(worker_task){"scanning", found->container_count, scan, finish_scan, found});
    if (found->edge_count > 0) {
        mark_parts(found);
    }
    free(found->containers);
    free(found->edges);
    return status;
}

// How much of an asset's path starts the name of its output.
static size_t stem_length(const asset *item) {
    return item->keeps_extension ? strlen(item->path)
                                 : (size_t)(extension_of(item->path) - item->path);
}

const char *output_name(const batch *job, const asset *item, char name[PATH_MAX]) {
    snprintf(name, PATH_MAX, "%.*s%s", (int)stem_length(item), item->path,
             EXTENSIONS[job->settings->batch.format]);
    return name;
}

static int compare_outputs(const void *left, const void *right) {
    const asset *a = left, *b = right;
    size_t first = stem_length(a), second = stem_length(b);
    int order = strncasecmp(a->path, b->path, first < second ? first : second);
    return order ? order : (first > second) - (first < second);
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(((const asset *)left)->path, ((const asset *)right)->path);
}

// mug.obj becomes mug.xml, or mug.obj.xml if there is a mug.stl too. That name may be wanted by
// mug.obj.glb in turn, hence the rounds.
static void name_outputs(batch *job) {
    asset *assets = job->assets;
    for (bool renamed = true; renamed;) {
        renamed = false;
        qsort(assets, job->asset_count, sizeof(asset), compare_outputs);
        for (size_t first = 0, end; first < job->asset_count; first = end) {
            end = first + 1;
            while (end < job->asset_count && compare_outputs(&assets[first], &assets[end]) == 0) {
                end++;
            }
            for (size_t i = first; i < end && end - first > 1; i++) {
                renamed |= !assets[i].keeps_extension;
                assets[i].keeps_extension = true;
            }
        }
    }
    qsort(assets, job->asset_count, sizeof(asset), compare_paths);
}

hw_status find_assets(batch *job) {
    survey found = {job};
    walk_tree(job->input,
              &(tree_visitor){true, enters_folder, note_candidate, note_unreadable, &found});
    size_t candidate_count = job->asset_count;
    hw_status status = candidate_count > 0 ? find_parts(job, &found) : HW_OK;
    job->asset_count = 0;
    for (size_t i = 0; i < candidate_count; i++) {
        asset file = job->assets[i];
        if (!file.is_part && !matches_any(job->settings->batch.exclude, file.path)) {
            job->assets[job->asset_count++] = file;
        }
    }
    if (job->asset_count > 0) {
        name_outputs(job);
    } else if (status == HW_OK) {
        return session_fail(job->run, HW_ERROR_INPUT, "%s: it has no USD, URDF or mesh file%s",
                            job->settings->input,
                            candidate_count || job->settings->batch.include.count
                                ? " that the patterns allow"
                                : "");
    }
    return status;
}
