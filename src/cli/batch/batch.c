#include "batch/batch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct tally {
    size_t converted, unchanged, failed;
} tally;

static const asset *asset_at(const batch *job, size_t index) {
    return &job->assets[job->shard + index * job->shard_count];
}

static int work_on_asset(const batch *job, size_t index, int64_t threads, void *user) {
    (void)user;
    return convert_asset(job, asset_at(job, index), threads);
}

static void explain_death(const batch *job, const asset *item, int status,
                          char message[MESSAGE_SIZE]) {
    int used = snprintf(message, MESSAGE_SIZE, "%.2000s/%.2000s: ", job->input, item->path);
    size_t room = (size_t)(MESSAGE_SIZE - used);
    if (!WIFSIGNALED(status)) {
        snprintf(message + used, room, "its process ran out of memory or of disk space");
    } else if (WTERMSIG(status) == SIGALRM) {
        snprintf(message + used, room, "it took more than %g s; raise asset_seconds to allow it",
                 job->settings->batch.asset_seconds);
    } else {
        snprintf(message + used, room, "its process died: %s", strsignal(WTERMSIG(status)));
    }
}

static bool finish_asset(batch *job, size_t index, int status, void *user) {
    tally *mine = user;
    int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    mine->converted += outcome == ASSET_CONVERTED;
    mine->unchanged += outcome == ASSET_UNCHANGED;
    if (outcome == ASSET_CONVERTED || outcome == ASSET_UNCHANGED ||
        (interrupted() && outcome != ASSET_FAILED)) {
        return outcome == ASSET_CONVERTED;
    }
    mine->failed++;
    const asset *item = asset_at(job, index);
    json_t *record = outcome == ASSET_FAILED ? load_record(job, item) : NULL;
    const char *failure = json_string_value(json_object_get(record, "failure"));
    char message[MESSAGE_SIZE];
    if (!failure) {
        explain_death(job, item, status, message);
        record_failure(job, item, message);
    }
    print_message("error", failure ? failure : printable(message));
    json_decref(record);
    return true;
}

static hw_status parse_shard(batch *job) {
    session *run = job->run;
    const char *text = run->settings->batch.shard;
    if (!text) {
        return HW_OK;
    }
    char *slash, *end = NULL;
    job->shard = strtoul(text, &slash, 10);
    job->shard_count = slash > text && *slash == '/' ? strtoul(slash + 1, &end, 10) : 0;
    if (job->shard >= job->shard_count || job->shard_count > INT_MAX || *end) {
        return session_fail(run, HW_ERROR_ARGUMENT,
                            "--shard must be I/N, with I from 0 to N - 1, not '%s'", text);
    }
    return HW_OK;
}

static void make_folders(const char *path) {
    char *copy = format_string("%s/", path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0777);
        *slash = '/';
    }
}

static const char *real_folder(const char *path) {
    char real[PATH_MAX];
    return *path && realpath(format_string("%s/.", path), real) ? format_string("%s", real) : NULL;
}

// A folder of inputs would be taken for one of outputs from then on, and might be written over.
static bool output_holds_inputs(const batch *job) {
    const char *output = real_folder(job->settings->output);
    DIR *listing = output && is_within(output, job->input) ? opendir(output) : NULL;
    size_t entries = 0;
    while (listing && readdir(listing)) {
        entries++;
    }
    if (listing) {
        closedir(listing);
    }
    // Every folder lists itself and its parent. Another shard may be starting, so look last.
    return entries > 2 && !is_batch_output(output);
}

// Every running batch holds a shared lock on the folder of records. Returns its descriptor, or -1.
static int open_output(batch *job) {
    make_folders(format_string("%s/" RECORD_FOLDER, job->settings->output));
    job->output = real_folder(job->settings->output);
    int lock = job->output ? open(format_string("%s/" RECORD_FOLDER "/lock", job->output),
                                  O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                           : -1;
    if (lock >= 0) {
        flock(lock, LOCK_SH);
    }
    return lock;
}

static bool is_own_folder(const char *path, const char *name, void *job) {
    (void)name;
    return strcmp(path, ((const batch *)job)->input) != 0 && !is_batch_output(path);
}

static void remove_if_unfinished(const char *path, const char *name, void *job) {
    (void)job;
    if (fnmatch(".hullwright-*.tmp", name, 0) == 0) {
        unlink(path);
    }
}

// Unfinished files that killed processes left. With no other batch running, none has a writer.
static void remove_leftovers(batch *job, int lock) {
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        walk_tree(job->output,
                  &(tree_visitor){false, is_own_folder, remove_if_unfinished, NULL, job});
    }
}

static hw_status convert_share(batch *job) {
    tally *mine = &(tally){0};
    size_t count = (job->asset_count + job->shard_count - 1 - job->shard) / job->shard_count;
    hw_status status = run_workers(
        job, &(worker_task){"converting", count, work_on_asset, finish_asset, mine, write_review});
    hw_status written = write_review(job);
    session *run = job->run;
    json_object_update_new(run->fields, json_pack("{sI sI sI sI}", "assets", (json_int_t)count,
                                                  "converted", (json_int_t)mine->converted,
                                                  "unchanged", (json_int_t)mine->unchanged,
                                                  "failed", (json_int_t)mine->failed));
    say(run, "%s: %zu converted, %zu unchanged, %zu failed. Review them in %s/index.html\n",
        counted(count, "asset"), mine->converted, mine->unchanged, mine->failed,
        job->settings->output);
    if (status != HW_OK || written != HW_OK) {
        return status != HW_OK ? status : written;
    }
    if (mine->failed > 0) {
        return session_fail(run, HW_ERROR_INPUT, "%zu of %s failed", mine->failed,
                            counted(count, "asset"));
    }
    return job->unreadable_folders == 0 ? HW_OK
                                        : session_fail(run, HW_ERROR_IO, "%s could not be listed",
                                                       counted(job->unreadable_folders, "folder"));
}

hw_status run_batch(session *run) {
    batch job = {run, run->settings, real_folder(run->settings->input), .shard_count = 1};
    if (!job.input) {
        return session_fail(run, HW_ERROR_IO, "%s: cannot open it as a folder: %s",
                            run->settings->input, strerror(errno));
    }
    if (run->settings->options.output.scene_xml) {
        return session_fail(
            run, HW_ERROR_ARGUMENT,
            "batch takes no --scene-xml: the assets of a folder would all write one file");
    }
    if (output_holds_inputs(&job)) {
        return session_fail(run, HW_ERROR_ARGUMENT,
                            "%s is within %s and already has files; choose a new folder",
                            run->settings->output, run->settings->input);
    }
    hw_status status = parse_shard(&job);
    status = status == HW_OK ? read_option_table(&job) : status;
    int lock = status == HW_OK ? open_output(&job) : -1;
    if (status == HW_OK && lock < 0) {
        status = session_fail(run, HW_ERROR_IO, "%s: cannot write there: %s", run->settings->output,
                              strerror(errno));
    }
    status = status == HW_OK ? find_assets(&job) : status;
    if (status == HW_OK) {
        status = convert_share(&job);
        remove_leftovers(&job, lock);
    }
    if (lock >= 0) {
        close(lock);
    }
    free(job.table.rows);
    free(job.assets);
    return status;
}
