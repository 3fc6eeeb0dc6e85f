// The flags: the library's option tables, and tables of the same form for the command line's own.
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

#define FIELD(name, path) #name, offsetof(settings, path)
#define LIMIT(name, text)                                                                          \
    { FIELD(name, config.limits.name), HW_OPTION_INTEGER, .low = 1, .high = 1e18, .help = (text) }

// Defaults come from default_settings, not from these rows.
static const hw_option GENERAL[] = {
    {FIELD(output, output), HW_OPTION_STRING, .help = "Where to write; also -o"},
    {FIELD(json, json), HW_OPTION_BOOL, .help = "Print the report as one JSON object"},
    {FIELD(quiet, quiet), HW_OPTION_BOOL, .help = "Print no progress, summary or warning; also -q"},
    {FIELD(threads, config.threads), HW_OPTION_INTEGER, .low = 0, .high = 1e6,
     .help = "Threads to use; 0 is one for each core"},
    {FIELD(simd, config.simd), HW_OPTION_BOOL, .help = "Use AVX2 where the processor has it"},
    {FIELD(cache, config.cache), HW_OPTION_BOOL, .help = "Keep the results of slow stages on disk"},
    {FIELD(cache_dir, config.cache_dir), HW_OPTION_STRING,
     .help = "The cache's folder; unset is $HULLWRIGHT_CACHE_DIR, else the XDG cache folder"},
    {FIELD(cache_size, config.cache_size), HW_OPTION_INTEGER, .low = 0, .high = 1e18,
     .help = "Bytes of cache, past which the least recently used entries go"},
    {FIELD(help, help), HW_OPTION_BOOL, .help = "Describe the command; also -h"},
};

static const hw_option LIMITS[] = {
    LIMIT(max_file_size, "Bytes in one file"),
    LIMIT(max_decompressed_size, "Bytes that one compressed block may expand to"),
    LIMIT(max_triangles, "Triangles in one mesh"),
    LIMIT(max_prims, "USD prims or glTF nodes, after composition"),
    LIMIT(max_instances, "Geoms in one scene, after instancing"),
    LIMIT(max_nesting, "Depth of brackets, hierarchies, arcs and node graphs"),
    LIMIT(max_image_pixels, "Pixels in one texture or picture"),
    LIMIT(max_grid_cells, "Cells in one distance grid or lattice"),
};

static const char *const BATCH_FORMATS[] = {"mjcf", "urdf", "usda", "usdz", "glb", "obj", NULL};

static const hw_option BATCH[] = {
    {FIELD(format, batch.format), HW_OPTION_CHOICE, .words = BATCH_FORMATS,
     .help = "What to convert each asset to"},
    {FIELD(include, batch.include), HW_OPTION_STRINGS,
     .help = "Convert only files that match one of these shell patterns"},
    {FIELD(exclude, batch.exclude), HW_OPTION_STRINGS,
     .help = "Leave out files that match one of these shell patterns"},
    {FIELD(asset_options, batch.asset_options), HW_OPTION_STRING,
     .help = "A CSV file with a path column, and a column for each option to set"},
    {FIELD(shard, batch.shard), HW_OPTION_STRING,
     .help = "I/N: convert share I of N, counting from 0"},
    {FIELD(asset_seconds, batch.asset_seconds), HW_OPTION_REAL, .low = 1e-6, .high = 1e9,
     .help = "Seconds that one asset may take"},
    {FIELD(asset_memory, batch.asset_memory), HW_OPTION_INTEGER, .low = 0, .high = 1e18,
     .help = "Bytes of memory that one asset may take; 0 is any"},
    {FIELD(pictures, batch.pictures), HW_OPTION_BOOL,
     .help = "Draw each asset for the review page"},
};

static const hw_option_group OWN_GROUPS[] = {
    {"general", GENERAL, COUNT_OF(GENERAL)},
    {"batch", BATCH, COUNT_OF(BATCH)},
    {"limits", LIMITS, COUNT_OF(LIMITS)},
};

settings default_settings(void) {
    return (settings){
        .options = hw_default_options(),
        .config = hw_default_config(),
        .batch = {.asset_seconds = 600, .asset_memory = INT64_C(8) << 30, .pictures = true},
    };
}

const hw_option_group *flag_group_at(size_t index) {
    size_t library_groups = 0;
    while (hw_option_group_at(library_groups)) {
        library_groups++;
    }
    if (index < library_groups) {
        return hw_option_group_at(index);
    }
    index -= library_groups;
    return index < COUNT_OF(OWN_GROUPS) ? &OWN_GROUPS[index] : NULL;
}

static bool names_match(const char *name, const char *text, size_t length) {
    size_t i = 0;
    while (i < length && name[i] &&
           (name[i] == tolower((unsigned char)text[i]) || (name[i] == '_' && text[i] == '-'))) {
        i++;
    }
    return i == length && !name[i];
}

const hw_option *find_flag(const char *name, size_t length, const hw_option_group **group) {
    for (size_t g = 0; (*group = flag_group_at(g)); g++) {
        for (size_t i = 0; i < (*group)->count; i++) {
            if (names_match((*group)->options[i].name, name, length)) {
                return &(*group)->options[i];
            }
        }
    }
    return NULL;
}

bool has_word(const char *words, const char *word) {
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncasecmp(words, word, length) == 0) {
            return true;
        }
        words += length + (words[length] == ' ');
    }
    return false;
}

bool flag_applies(const command *chosen, const hw_option_group *group, const hw_option *flag) {
    if (flag->offset == offsetof(settings, output)) {
        return chosen->formats != NULL;
    }
    // Some groups share a name with an option, so the list marks single options with dashes.
    char single[64];
    snprintf(single, sizeof single, "--%s", flag->name);
    return has_word("general limits", group->name) || has_word(chosen->flags, group->name) ||
           has_word(chosen->flags, single);
}

char *dashed(const char *name) {
    char *copy = format_string("%s", name);
    for (char *underscore = copy; (underscore = strchr(underscore, '_'));) {
        *underscore = '-';
    }
    return copy;
}

bool is_byte_count(const hw_option *flag) {
    return has_word("cache_size max_file_size max_decompressed_size asset_memory", flag->name);
}

bool is_switch(const hw_option *flag) {
    return flag->type == HW_OPTION_BOOL || flag->type == HW_OPTION_SWITCH;
}

size_t component_count(const hw_option *flag) {
    return flag->type == HW_OPTION_QUAT ? 4 : flag->type == HW_OPTION_VEC3 ? 3 : 1;
}

const char *join_words(hw_string_list words, const char *separator) {
    const char *text = words.count ? words.items[0] : "";
    for (size_t i = 1; i < words.count; i++) {
        text = format_string("%s%s%s", text, separator, words.items[i]);
    }
    return text;
}

// Equal components are given once.
static const char *reals_text(const double *values, size_t count) {
    if (isnan(values[0])) {
        return "";
    }
    const char *words[4];
    bool is_uniform = true;
    for (size_t i = 0; i < count; i++) {
        words[i] = format_string("%.15g", values[i]);
        is_uniform &= values[i] == values[0];
    }
    return join_words((hw_string_list){words, is_uniform ? 1 : count}, " ");
}

const char *flag_text(const settings *given, const hw_option *flag) {
    const long long gibibyte = 1 << 30;
    const void *field = (const char *)given + flag->offset;
    switch (flag->type) {
    case HW_OPTION_BOOL:
        return *(const bool *)field ? "on" : flag->initial != 0 ? "off" : "";
    case HW_OPTION_SWITCH:
        return *(const hw_switch *)field == HW_AUTO ? "" : *(const hw_switch *)field ? "on" : "off";
    case HW_OPTION_INTEGER: {
        long long value = *(const int64_t *)field;
        return value && value % gibibyte == 0 && is_byte_count(flag)
                   ? format_string("%lldG", value / gibibyte)
                   : format_string("%lld", value);
    }
    case HW_OPTION_CHOICE:
        return flag->words[*(const int *)field];
    case HW_OPTION_STRING:
        return *(const char *const *)field ? *(const char *const *)field : "";
    case HW_OPTION_STRINGS:
        return join_words(*(const hw_string_list *)field, " ");
    default:
        return reals_text(field, component_count(flag));
    }
}
