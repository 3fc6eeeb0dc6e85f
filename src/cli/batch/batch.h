// `hullwright batch`. docs/batch.md describes what it leaves in the output folder.
//
// Each asset is converted in a process of its own, so that its time and memory can be capped and
// no fault spreads. That process leaves a record, from which later runs and the reports are made.
#ifndef HW_CLI_BATCH_H
#define HW_CLI_BATCH_H

#include <limits.h>

#include "cli.h"

// The program holds this and the path for each asset, and all else is on disk.
typedef struct asset {
    uint64_t identity;      // Of the file, among those of the tree.
    const char *path;       // Within the input folder.
    bool is_named, is_part; // By another file, and so perhaps a part of some asset.
    bool keeps_extension;   // In its output's name, to tell that from another's.
} asset;

typedef struct option_row {
    const char *path;
    const char **cells; // One for each column of the table; NULL sets nothing.
} option_row;

typedef struct option_table {
    const hw_option **columns;
    size_t column_count;
    option_row *rows;
    size_t row_count;
} option_table;

typedef struct batch {
    session *run;
    const settings *settings;
    const char *input, *output; // The two folders, as real paths.
    asset *assets;              // Sorted by path.
    size_t asset_count;
    size_t shard, shard_count; // This run's share is every `shard_count`th asset, from `shard`.
    size_t unreadable_folders;
    option_table table;
} batch;

// Within the output folder. The first also marks it, so that no later batch takes it for input.
#define RECORD_FOLDER ".hullwright-batch"
#define PICTURE_FOLDER "review"

// walk.c
typedef struct tree_visitor {
    bool follows_links;
    bool (*enters)(const char *path, const char *name, void *user);
    void (*file)(const char *path, const char *name, void *user);
    void (*unreadable)(const char *path, int error, void *user); // Or NULL.
    void *user;
} tree_visitor;

// Visits what is under `root`, in no order, until the program is interrupted.
void walk_tree(const char *root, const tree_visitor *visitor);

// discover.c
hw_status find_assets(batch *job);
// Within the output folder.
const char *output_name(const batch *job, const asset *item, char name[PATH_MAX]);
bool is_urdf(const asset *item);
// Whether real path `path` is `folder` or lies within it.
bool is_within(const char *path, const char *folder);
bool is_batch_output(const char *folder);
uint64_t hash_text(const char *text);

// table.c
hw_status read_option_table(batch *job);
void apply_option_table(const option_table *table, const char *path, settings *target);

// workers.c
typedef struct worker_task {
    const char *label;
    size_t count;
    // Runs in a new process, whose exit status it returns.
    int (*work)(const batch *job, size_t index, int64_t threads, void *user);
    // Runs in this one, with a status from waitpid. Returns whether the work took real time.
    bool (*finish)(batch *job, size_t index, int status, void *user);
    void *user;
    hw_status (*now_and_then)(const batch *job); // Runs in this one during long work. Or NULL.
} worker_task;

hw_status run_workers(batch *job, const worker_task *task);

// record.c
enum { ASSET_CONVERTED = 0, ASSET_FAILED = 10, ASSET_UNCHANGED, ASSET_CANCELLED };

// Returns one of the four above.
int convert_asset(const batch *job, const asset *item, int64_t threads);
// For an asset whose process left no record.
void record_failure(const batch *job, const asset *item, const char *message);
// NULL when there is none.
json_t *load_record(const batch *job, const asset *item);

// Finds the files that a USD or URDF file names, unless an earlier run or another shard has.
// Returns whether list_named_files then gives them.
bool scan_file(const batch *job, const asset *item, int64_t threads);
void list_named_files(const batch *job, const asset *item,
                      void (*found)(const char *path, void *user), void *user);

// A file that takes its name only when it is complete. Both return false, with errno, on failure.
typedef struct staged_file {
    FILE *stream;
    char temporary[PATH_MAX];
} staged_file;

bool begin_file(const batch *job, staged_file *file);
bool commit_file(staged_file *file, const char *path);

// review.c: writes report.jsonl and index.html.
hw_status write_review(const batch *job);

#endif
