// What the parts of the command line share. It uses the public API alone.
#ifndef HW_CLI_H
#define HW_CLI_H

#include <jansson.h>
#include <pthread.h>
#include <stdio.h>

#include "hullwright/hullwright.h"

#define CLI_PRINTF(index) __attribute__((format(printf, (index), (index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_USAGE = 2, MESSAGE_SIZE = 4096 };

typedef struct command command;

typedef struct batch_settings {
    int format;
    hw_string_list include, exclude;
    const char *asset_options;
    const char *shard;
    double asset_seconds;
    int64_t asset_memory;
    bool pictures;
} batch_settings;

// All that a command line says. Flags are rows of hw_option, with offsets into this.
typedef struct settings {
    hw_options options; // First, so that the offsets in the library's tables hold.
    hw_config config;
    batch_settings batch;
    const command *command;
    const char *input, *output;
    const char *idle_flag; // One that was given and has no effect on the command.
    bool json, quiet, help;
} settings;

// One run of a command.
typedef struct session {
    const settings *settings;
    hw_context *context;
    json_t *fields;           // What the command adds to the --json object,
    hw_report *scene_report;  // and the scene, if it has one.
    char error[MESSAGE_SIZE]; // A failure of the command line's own, rather than the library's.
} session;

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    const char *formats; // The extensions of its output, "" for a folder, or NULL for none.
    const char *flags;   // The groups and single options that affect it.
    hw_status (*run)(session *run);
    hw_status (*stage)(session *run, const hw_mesh *mesh); // Of a command that is one stage.
};

// commands.c. Returns NULL past the last.
const command *command_at(size_t index);

// The caller frees `scene`, also after a failure.
hw_status load_scene(session *run, bool builds, hw_scene **scene);
hw_status write_picture(session *run, const hw_scene *scene, const hw_options *options,
                        const char *path);

// batch/batch.c
hw_status run_batch(session *run);

// files.c
typedef struct file_state {
    const char *path;
    int64_t size;     // -1 when there is no such file.
    int64_t modified; // Nanoseconds.
    uint64_t device, node;
} file_state;

typedef struct file_list {
    file_state *items;
    size_t count;
} file_list;

typedef struct file_watch {
    file_list read, written; // As each was just before. The cache's files are left out.
    void *identities;        // Of those that were read, as a tree for tsearch.
    bool (*may_write)(const char *path, const void *user); // A further guard, or NULL.
    const void *user;
    pthread_mutex_t lock;
} file_watch;

file_state look_at_file(const char *path);
bool is_same_file(file_state a, file_state b);
// Makes the contexts of `config` fill the watch, and refuse to write a file that they have read.
void watch_files(file_watch *watch, hw_config *config);
void end_watch(file_watch *watch);

// totals.c
typedef struct scene_totals {
    size_t links, joints, hulls, surfaces, primitives, tetrahedra, particles;
    double mass;
    double error, error_metres; // The worst of each.
} scene_totals;

scene_totals add_up(const hw_scene *scene);
void say_totals(const session *run, const hw_scene *scene);
// "1 hull", "2 hulls".
const char *counted(size_t count, const char *noun);

// flags.c
const hw_option_group *flag_group_at(size_t index);
// `name` may have dashes or underscores. Returns NULL for an unknown one.
const hw_option *find_flag(const char *name, size_t length, const hw_option_group **group);
bool flag_applies(const command *chosen, const hw_option_group *group, const hw_option *flag);
// Whether `word` is among the space-separated `words`, in any case.
bool has_word(const char *words, const char *word);
// An option's name as a flag has it.
char *dashed(const char *name);
// Whether its value may end in K, M, G or T.
bool is_byte_count(const hw_option *flag);
bool is_switch(const hw_option *flag);
// Numbers in the flag's value.
size_t component_count(const hw_option *flag);
// A flag's value. It is empty for one that is unset, or off as it is by default.
const char *flag_text(const settings *given, const hw_option *flag);
const char *join_words(hw_string_list words, const char *separator);
settings default_settings(void);

// arguments.c. Bad usage ends the program.
settings parse_arguments(int count, char **arguments);
// Sets a flag from its text, which it borrows. Returns NULL, or what the text should have been.
const char *set_flag(settings *target, const hw_option *flag, const char *text);

// main.c: Ctrl-C and SIGTERM.
void cancel_on_signal(hw_context *context);
bool interrupted(void);

// help.c
void print_overview(FILE *stream);
void print_command_help(const command *chosen);
void print_options_page(void);

// console.c
// Prints "hullwright: kind: message" to standard error, with options spelled as flags.
void print_message(const char *kind, const char *message);
_Noreturn void usage_error(const char *format, ...) CLI_PRINTF(1);
// Records a failure that is not the library's, and returns `status`.
hw_status session_fail(session *run, hw_status status, const char *format, ...) CLI_PRINTF(3);
const char *session_error(const session *run);
// What a command did, for a person. --quiet and --json leave it out.
void say(const session *run, const char *format, ...) CLI_PRINTF(2);
// One line on a terminal, which the next replaces.
void show_progress(const char *label, double fraction, const char *note);
void clear_progress(void);
// Ends the program when `allocation` is NULL.
void *checked(void *allocation);
// The same, for memory that lasts as long as the program, as that of format_string does.
void *keep(void *allocation);
char *format_string(const char *format, ...) CLI_PRINTF(1);
// A malloc'd array of `count` items, or NULL, with room for one more.
void *grown(void *items, size_t count, size_t size);
// A copy without control characters, which a terminal would obey.
const char *printable(const char *text);
// A JSON string from any bytes, and a number that is null unless finite.
json_t *text_json(const char *text);
json_t *real_json(double value);
// Adds `warnings` and `seconds` to the session's fields.
void add_reports(session *run, double total_seconds);
double seconds_now(void);

#endif
