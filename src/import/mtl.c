// MTL, with the physically based statements (Pr, Pm, Pc, Ke, norm) that Blender and others write.
#include "import/mtl.h"

#include "base/number.h"
#include "base/text.h"
#include "import/lines.h"
#include "material/image.h"
#include "material/material.h"

// A "newmtl" statement and the lines under it.
typedef struct definition {
    const char *path;
    hw_bytes text;
    const char *body;
    const hw_material *material;
} definition;

struct hw_mtl_library {
    hw_mesh_reader *reader;
    hw_task *task;
    hw_arena *out, *scratch;
    const char *folder;
    hw_string_map files, definitions, images;
    definition *last;
    bool file_missing;
};

typedef enum slot {
    DIFFUSE,
    EMISSIVE,
    OPACITY,
    ROUGHNESS,
    METALLIC,
    NORMAL,
    TRANSPARENCY,
    SHININESS,
    BUMP,
    IOR,
    CLEARCOAT,
    CLEARCOAT_ROUGHNESS,
    SLOT_COUNT,
} slot;

static const struct {
    const char *keyword;
    slot slot;
    bool is_map;
} STATEMENTS[] = {
    {"kd", DIFFUSE},
    {"map_kd", DIFFUSE, true},
    {"ke", EMISSIVE},
    {"map_ke", EMISSIVE, true},
    {"d", OPACITY},
    {"map_d", OPACITY, true},
    {"pr", ROUGHNESS},
    {"map_pr", ROUGHNESS, true},
    {"pm", METALLIC},
    {"map_pm", METALLIC, true},
    {"norm", NORMAL, true},
    {"map_kn", NORMAL, true},
    {"tr", TRANSPARENCY},
    {"ns", SHININESS},
    {"bump", BUMP, true},
    {"map_bump", BUMP, true},
    {"ni", IOR},
    {"pc", CLEARCOAT},
    {"pcr", CLEARCOAT_ROUGHNESS},
};

// The arguments of one material's statements, or NULL for those that it lacks.
typedef struct statements {
    const definition *source;
    const char *values[SLOT_COUNT], *maps[SLOT_COUNT];
} statements;

typedef struct map_options {
    const char *file;
    hw_uv_placement placement;
    double base, gain, bump_multiplier;
    bool clamp;
    char channel; // The letter after -imfchan, or zero.
} map_options;

static const char *next_statement(const char *at) {
    return hw_skip_blanks(hw_line_end(at) + 1);
}

static void index_file(hw_mtl_library *library, const char *path) {
    bool added;
    hw_arena *scratch = library->scratch;
    hw_string_map_insert(scratch, &library->files, path, strlen(path), &added);
    if (!added) {
        return;
    }
    hw_add_companion(library->reader, path);
    hw_bytes text = hw_decode_text(scratch, hw_read_file(scratch, path), path);
    for (const char *at = hw_skip_blanks(text.data); at < text.data + text.size;
         at = next_statement(at)) {
        const char *name = hw_after_keyword(at, "newmtl");
        if (name) {
            name = hw_rest_of_line(scratch, name);
            hw_map_value *entry =
                hw_string_map_insert(scratch, &library->definitions, name, strlen(name), &added);
            if (added) {
                entry->pointer = library->last = HW_NEW(scratch, definition);
                *library->last = (definition){path, text, next_statement(at)};
            }
        }
    }
}

hw_mtl_library *hw_mtl_begin(hw_mesh_reader *reader, hw_arena *scratch) {
    hw_mtl_library *library = HW_NEW(scratch, hw_mtl_library);
    *library = (hw_mtl_library){reader, reader->task, reader->out, scratch,
                                hw_path_folder(scratch, reader->path)};
    return library;
}

static char *without_quotes(char *name) {
    size_t size = strlen(name);
    if (size >= 2 && name[0] == '"' && name[size - 1] == '"') {
        name[size - 1] = '\0';
        return name + 1;
    }
    return name;
}

static bool load_file(hw_mtl_library *library, const char *reference) {
    reference = without_quotes(hw_string_copy(library->scratch, reference));
    const char *path = hw_locate_file(library->scratch, library->folder, reference);
    if (path) {
        index_file(library, path);
    }
    return path != NULL;
}

// Blanks may separate names or be part of one, so a name ends at a blank that follows ".mtl".
void hw_mtl_load(hw_mtl_library *library, const char *files) {
    if (!*files || load_file(library, files)) {
        return;
    }
    hw_text name = {.arena = library->scratch};
    for (const char *at = files; *at;) {
        at += at[0] == '\\' && at[1] == ' ';
        hw_append_char(&name, *at++);
        bool complete = hw_is_word_end(*at) && hw_has_extension(hw_text_string(&name), ".mtl");
        if (complete || !*at) {
            if (!load_file(library, hw_text_string(&name))) {
                hw_warn(library->task, "the material file \"%s\" is missing", name.items);
                library->file_missing = true;
            }
            name.count = 0;
            at = hw_skip_blanks(at);
        }
    }
}

static statements find_statements(const definition *source) {
    statements found = {source};
    const char *end = source->text.data + source->text.size;
    for (const char *at = source->body; at < end && !hw_after_keyword(at, "newmtl");
         at = next_statement(at)) {
        for (size_t i = 0; i < HW_COUNT_OF(STATEMENTS); i++) {
            const char *arguments = hw_after_keyword(at, STATEMENTS[i].keyword);
            if (arguments) {
                (STATEMENTS[i].is_map ? found.maps : found.values)[STATEMENTS[i].slot] = arguments;
            }
        }
    }
    return found;
}

// Reads up to `count` numbers into `numbers`, and returns how many there were.
static size_t take_numbers(const char **at, double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double number;
        const char *end = hw_word_end(*at);
        if (hw_parse_real(*at, end, &number) != end || !isfinite(number)) {
            return i;
        }
        numbers[i] = number;
        *at = hw_skip_blanks(end);
    }
    return count;
}

// Takes one number for all three, or three. False if the statement is absent or has no number.
static bool read_value(hw_task *task, const statements *found, slot which, hw_vec3 *value) {
    const char *at = found->values[which];
    double n[3];
    size_t count = at ? take_numbers(&at, n, 3) : 0;
    if (at && count == 0) {
        hw_warn(task, "%s line %zu: \"%.*s\" is not a number, so the statement is ignored",
                hw_path_name(found->source->path), hw_line_number(found->source->text, at),
                (int)(hw_word_end(at) - at), at);
    }
    if (count > 0) {
        *value = count == 3 ? hw_v3(n[0], n[1], n[2]) : hw_v3(n[0], n[0], n[0]);
    }
    return count > 0;
}

static double read_fraction(hw_task *task, const statements *found, slot which, double fallback) {
    hw_vec3 value;
    return read_value(task, found, which, &value) ? hw_clamp(value.x, 0, 1) : fallback;
}

// Returns what follows the option at `at`, or NULL if there is none.
static const char *take_option(const char *at, map_options *options) {
    static const char *const ignored[] = {"-blendu", "-blendv", "-cc",        "-type",
                                          "-boost",  "-texres", "-colorspace"};
    const char *next = hw_skip_blanks(hw_word_end(at));
    const char *after_next = hw_skip_blanks(hw_word_end(next));
    double n[3] = {1, 1, 1};
    if (hw_after_keyword(at, "-s")) {
        take_numbers(&next, n, 3);
        memcpy(options->placement.scale, n, sizeof options->placement.scale);
    } else if (hw_after_keyword(at, "-o")) {
        n[0] = n[1] = 0;
        take_numbers(&next, n, 3);
        memcpy(options->placement.translation, n, sizeof options->placement.translation);
    } else if (hw_after_keyword(at, "-t")) {
        take_numbers(&next, n, 3);
    } else if (hw_after_keyword(at, "-mm")) {
        take_numbers(&next, &options->base, 1);
        take_numbers(&next, &options->gain, 1);
    } else if (hw_after_keyword(at, "-bm")) {
        take_numbers(&next, &options->bump_multiplier, 1);
    } else if (hw_after_keyword(at, "-clamp")) {
        options->clamp = hw_after_keyword(next, "on");
        return after_next;
    } else if (hw_after_keyword(at, "-imfchan")) {
        options->channel = *next;
        return after_next;
    } else {
        for (size_t i = 0; i < HW_COUNT_OF(ignored); i++) {
            if (hw_after_keyword(at, ignored[i])) {
                return after_next;
            }
        }
        return NULL;
    }
    return next;
}

// Options come before the file name or after it, and the name may have blanks.
static map_options parse_map(hw_arena *scratch, const char *at) {
    map_options options = {.placement.scale = {1, 1}, .gain = 1, .bump_multiplier = 1};
    const char *start = NULL, *end = NULL;
    while (!hw_is_line_end(*at)) {
        const char *next = take_option(at, &options);
        if (!next) {
            start = start ? start : at;
            end = hw_word_end(at);
            next = hw_skip_blanks(end);
        }
        at = next;
    }
    options.file =
        start ? without_quotes(hw_substring(scratch, start, (size_t)(end - start))) : NULL;
    return options;
}

// An image is beside the MTL file, or else beside the OBJ file.
static const hw_image *find_image(hw_mtl_library *library, const definition *source,
                                  const char *reference) {
    hw_arena *scratch = library->scratch;
    const char *folder = hw_path_folder(scratch, source->path);
    const char *path = hw_locate_file(scratch, folder, reference);
    path = path ? path : hw_locate_file(scratch, library->folder, reference);
    const char *key = path ? path : reference;
    bool added;
    hw_map_value *entry = hw_string_map_insert(scratch, &library->images, key, strlen(key), &added);
    if (added) {
        entry->pointer = (void *)hw_image_from_file(library->out, path ? "." : folder, key);
    }
    return entry->pointer;
}

static hw_channel scalar_channel(char letter, slot which, const hw_image *image) {
    switch (letter) {
    case 'g':
        return HW_CHANNEL_G;
    case 'b':
        return HW_CHANNEL_B;
    case 'm':
        return HW_CHANNEL_A;
    default:
        return !letter && which == OPACITY && image->has_alpha ? HW_CHANNEL_A : HW_CHANNEL_R;
    }
}

static const hw_texture *read_map(hw_mtl_library *library, const statements *found, slot which) {
    if (!found->maps[which]) {
        return NULL;
    }
    map_options options = parse_map(library->scratch, found->maps[which]);
    const hw_image *image = options.file ? find_image(library, found->source, options.file) : NULL;
    // "bump" is a height map by the specification, and a normal map as Blender writes it.
    if (!image || (which == BUMP && !strcasestr(hw_path_name(options.file), "norm"))) {
        return NULL;
    }
    hw_texture *texture;
    if (which == NORMAL || which == BUMP) {
        texture = hw_new_normal_texture(library->out, image, options.bump_multiplier);
    } else {
        bool color = which == DIFFUSE || which == EMISSIVE;
        hw_channel channel = color ? HW_CHANNEL_RGB : scalar_channel(options.channel, which, image);
        texture = hw_new_texture(library->out, image, channel, color);
        texture->scale = hw_v3(options.gain, options.gain, options.gain);
        texture->bias = hw_v3(options.base, options.base, options.base);
    }
    texture->wrap_u = texture->wrap_v = options.clamp ? HW_WRAP_CLAMP : HW_WRAP_REPEAT;
    texture->uv_transform = hw_uv_transform_from_placement(options.placement);
    return texture;
}

// A map replaces its colour rather than tinting it: writers leave Kd at grey or black beside one.
static void read_color(hw_mtl_library *library, const statements *found, slot which,
                       hw_color_input *input) {
    hw_vec3 color;
    if (read_value(library->task, found, which, &color)) {
        color = hw_vec3_min(hw_vec3_max(color, hw_v3(0, 0, 0)), hw_v3(1, 1, 1));
        input->value = hw_color_to_linear(color);
    }
    input->texture = read_map(library, found, which);
}

static void read_scalar(hw_mtl_library *library, const statements *found, slot which,
                        hw_scalar_input *input) {
    input->value = read_fraction(library->task, found, which, input->value);
    input->texture = read_map(library, found, which);
}

static hw_material read_material(hw_mtl_library *library, const definition *source) {
    hw_task *task = library->task;
    statements found = find_statements(source);
    hw_material material = hw_default_material();
    hw_vec3 value;
    if (read_value(task, &found, SHININESS, &value)) {
        material.roughness.value = hw_roughness_from_shininess(value.x);
    }
    if (read_value(task, &found, IOR, &value) && value.x >= 1) {
        material.ior = value.x;
    }
    // Writers disagree on which way Tr runs. Nobody means an invisible material by "Tr 1".
    double transparency = read_fraction(task, &found, TRANSPARENCY, 0);
    material.opacity.value = transparency < 1 ? 1 - transparency : 1;
    read_color(library, &found, DIFFUSE, &material.diffuse_color);
    read_color(library, &found, EMISSIVE, &material.emissive_color);
    read_scalar(library, &found, OPACITY, &material.opacity);
    read_scalar(library, &found, ROUGHNESS, &material.roughness);
    read_scalar(library, &found, METALLIC, &material.metallic);
    material.normal = read_map(library, &found, found.maps[NORMAL] ? NORMAL : BUMP);
    material.clearcoat = read_fraction(task, &found, CLEARCOAT, material.clearcoat);
    material.clearcoat_roughness =
        read_fraction(task, &found, CLEARCOAT_ROUGHNESS, material.clearcoat_roughness);
    return material;
}

const hw_material *hw_mtl_find(hw_mtl_library *library, const char *name) {
    const hw_map_value *entry = hw_string_map_find(&library->definitions, name, strlen(name));
    definition *source = entry ? entry->pointer : NULL;
    // Scanners write one material, and often no "usemtl".
    if (!source && !*name && library->definitions.count == 1) {
        source = library->last;
        name = hw_path_stem(library->scratch, source->path);
    }
    if (!source) {
        // Blender names the lack of a material.
        bool none = !*name || hw_equal(name, "None") || hw_equal(name, "(null)");
        if (!none && library->files.count > 0 && !library->file_missing) {
            hw_warn(library->task, "no material file defines \"%s\"", name);
        }
        return NULL;
    }
    if (!source->material) {
        hw_material material = read_material(library, source);
        material.name = hw_valid_utf8(library->out, name, strlen(name));
        source->material = HW_COPY(library->out, hw_material, &material, 1);
    }
    return source->material;
}
