// STL, binary and ASCII. Equal corners become one vertex. Facet normals are ignored, since writers
// often leave them zero or stale, and the winding says the same.
#include <stdio.h>
#include <sys/stat.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "geometry/triangulate.h"
#include "import/elements.h"
#include "import/lines.h"
#include "import/readers.h"

enum {
    COUNT_OFFSET = 80,
    HEADER_SIZE = 84,
    FACET_SIZE = 50,
    CORNER_SIZE = 12, // Also that of the normal, which comes first.
    SNIFFED_SIZE = 1024,
};

static size_t declared_facets(hw_bytes bytes) {
    uint32_t count;
    memcpy(&count, bytes.data + COUNT_OFFSET, sizeof count);
    return count;
}

// A binary header may start with "solid" too, so the size and the zero bytes decide.
static bool is_binary(hw_bytes bytes) {
    if (bytes.size < HEADER_SIZE) {
        return false;
    }
    bool utf16 = hw_starts_with(bytes.data, "\xff\xfe") || hw_starts_with(bytes.data, "\xfe\xff");
    size_t sniffed = hw_min_size(bytes.size, SNIFFED_SIZE);
    return bytes.size == HEADER_SIZE + declared_facets(bytes) * FACET_SIZE ||
           (!utf16 && memchr(bytes.data, 0, sniffed) && !memmem(bytes.data, sniffed, "facet n", 7));
}

static size_t binary_facet_count(hw_task *task, hw_bytes bytes) {
    size_t declared = declared_facets(bytes), present = (bytes.size - HEADER_SIZE) / FACET_SIZE;
    if (declared > present) {
        hw_fail(task, HW_ERROR_INPUT,
                "the header declares %zu triangles and the file holds %zu; it is truncated, or not "
                "an STL file",
                declared, present);
    }
    // Writers that stream do not always go back to correct the count.
    if ((bytes.size - HEADER_SIZE) % FACET_SIZE == 0) {
        if (declared < present) {
            hw_warn(task, "the header declares %zu triangles; read all %zu that the file holds",
                    declared, present);
        }
        return present;
    }
    if (declared < present) {
        hw_warn(task, "%zu bytes after the %zu triangles that the header declares are ignored",
                bytes.size - HEADER_SIZE - declared * FACET_SIZE, declared);
    }
    return declared;
}

static hw_mesh read_binary(hw_task *task, hw_arena *out, hw_arena *scratch, hw_bytes bytes) {
    size_t count = binary_facet_count(task, bytes);
    HW_CHECK_LIMIT(task, max_triangles, count, "triangles");
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, count);
    hw_corner_list list = {bytes.data + HEADER_SIZE + CORNER_SIZE, count, FACET_SIZE, CORNER_SIZE};
    hw_distinct_corners corners = hw_index_corners(scratch, list, triangles);
    hw_elements stored = hw_float_elements(corners.items, corners.count, 3);
    hw_vec3 *vertices = hw_gather_positions(out, stored, hw_select_all(stored));
    return (hw_mesh){vertices, corners.count, triangles, count};
}

typedef struct ascii_piece {
    HW_ARRAY(hw_vec3) corners; // Three for each triangle.
} ascii_piece;

typedef struct ascii_file {
    hw_bytes text;
    const char **cuts;
    ascii_piece *pieces;
} ascii_file;

// Line ends mean nothing within a facet.
static const char *skip_space(const char *at) {
    while (*at && hw_is_word_end(*at)) {
        at++;
    }
    return at;
}

static const char *next_facet(const char *at, const char *end) {
    do {
        at = hw_line_end(at);
        at = at < end ? skip_space(at + 1) : end;
    } while (at < end && !hw_after_keyword(at, "facet"));
    return at;
}

static const char *parse_vertex(hw_task *task, hw_bytes text, const char *at, hw_vec3 *vertex) {
    double xyz[3];
    for (int axis = 0; axis < 3; axis++) {
        const char *after = hw_parse_real(at, text.data + text.size, &xyz[axis]);
        if (!after || !hw_is_word_end(*after) || !isfinite(xyz[axis])) {
            hw_fail_expected(task, text, at, "a finite coordinate");
        }
        at = skip_space(after);
    }
    *vertex = hw_v3(xyz[0], xyz[1], xyz[2]);
    return at;
}

// Parses a run of vertices. Some writers put more than three in a facet.
static const char *parse_loop(hw_task *task, hw_arena *out, hw_bytes text, const char *at,
                              ascii_piece *piece) {
    size_t first = piece->corners.count;
    for (const char *numbers; (numbers = hw_after_keyword(at, "vertex"));) {
        hw_vec3 vertex;
        at = parse_vertex(task, text, skip_space(numbers), &vertex);
        HW_PUSH(out, &piece->corners, vertex);
    }
    size_t count = piece->corners.count - first;
    if (count < 3) {
        hw_fail_expected(task, text, at, "\"vertex\"");
    }
    if (!hw_after_keyword(at, "endloop") && !hw_after_keyword(at, "end")) {
        hw_fail_expected(task, text, at, "\"endloop\"");
    }
    if (count > 3) {
        const hw_vec3 *outline = HW_COPY(out, hw_vec3, piece->corners.items + first, count);
        uint32_t *order = HW_ALLOC(out, uint32_t, count);
        for (size_t i = 0; i < count; i++) {
            order[i] = (uint32_t)i;
        }
        hw_triangle *triangles = HW_ALLOC(out, hw_triangle, count - 2);
        hw_triangulate(task, outline, order, count, triangles);
        piece->corners.count = first;
        for (size_t i = 0; i < 3 * (count - 2); i++) {
            HW_PUSH(out, &piece->corners, outline[triangles[i / 3].v[i % 3]]);
        }
    }
    return at;
}

static void parse_piece(hw_task *task, hw_arena *out, size_t index, void *user) {
    const ascii_file *file = user;
    for (const char *at = skip_space(file->cuts[index]); at < file->cuts[index + 1];) {
        const char *name = hw_after_keyword(at, "solid");
        name = name ? name : hw_after_keyword(at, "endsolid");
        if (hw_after_keyword(at, "vertex")) {
            at = parse_loop(task, out, file->text, at, &file->pieces[index]);
        } else if (name) {
            // A name runs to the end of its line, unless the whole file is on that line.
            for (at = name; !hw_is_line_end(*at) && !hw_after_keyword(at, "facet");) {
                at = hw_skip_blanks(hw_word_end(at));
            }
        } else {
            at = hw_word_end(at + 1);
        }
        at = skip_space(at);
    }
}

// A file cut between two facets would otherwise load as a mesh with a part missing.
static void check_ending(hw_task *task, hw_bytes text) {
    const char *end = text.data + text.size;
    for (const char *at = end; at > text.data && !hw_after_keyword(at, "endfacet"); at--) {
        if (strncasecmp(at, "endsolid", 8) == 0 || strncasecmp(at, "end solid", 9) == 0) {
            return;
        }
    }
    hw_fail_expected(task, text, end, "\"endsolid\"");
}

// Ends `for_text` when it can, since the text is several times the size of the mesh.
static hw_mesh read_ascii(hw_task *task, hw_arena *out, hw_arena *scratch, hw_arena *for_text,
                          hw_bytes text) {
    if (strncasecmp(skip_space(text.data), "solid", 5) != 0) {
        hw_fail(task, HW_ERROR_INPUT,
                "it is not an STL file: it neither starts with \"solid\" nor has a binary header");
    }
    size_t piece_count;
    ascii_file file = {text, hw_cut_text(scratch, text, next_facet, &piece_count)};
    file.pieces = HW_ALLOC_ZERO(scratch, ascii_piece, piece_count);
    hw_parallel_for(task, scratch, piece_count, parse_piece, &file);
    check_ending(task, text);
    hw_scratch_end(for_text);

    hw_text corners = {.arena = scratch};
    for (const ascii_piece *piece = file.pieces; piece < file.pieces + piece_count; piece++) {
        hw_append_bytes(&corners, piece->corners.items, piece->corners.count * sizeof(hw_vec3));
    }
    size_t count = corners.count / (3 * sizeof(hw_vec3));
    HW_CHECK_LIMIT(task, max_triangles, count, "triangles");
    hw_triangle *triangles = HW_ALLOC(out, hw_triangle, count);
    hw_corner_list list = {corners.items, count, 3 * sizeof(hw_vec3), sizeof(hw_vec3)};
    hw_distinct_corners vertices = hw_index_corners(out, list, triangles);
    return (hw_mesh){vertices.items, vertices.count, triangles, count};
}

// Refuses a binary file of too many triangles before its gigabytes are mapped.
static void check_header(hw_task *task, const char *path) {
    struct stat status;
    char head[HEADER_SIZE];
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size / FACET_SIZE <= hw_task_config(task)->limits.max_triangles) {
        return;
    }
    FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(head, 1, sizeof head, file) : 0;
    if (file) {
        fclose(file);
    }
    size_t declared = size == sizeof head ? declared_facets((hw_bytes){head, size}) : 0;
    if ((size_t)status.st_size == HEADER_SIZE + declared * FACET_SIZE) {
        HW_CHECK_LIMIT(task, max_triangles, declared, "triangles");
    }
}

void hw_read_stl(hw_mesh_reader *reader) {
    hw_task *task = reader->task;
    hw_arena *scratch = hw_scratch_begin(task);
    hw_arena *for_file = hw_child_arena(scratch);
    check_header(task, reader->path);
    hw_bytes bytes = hw_map_file(for_file, reader->path);
    hw_mesh *mesh = HW_NEW(reader->out, hw_mesh);
    if (is_binary(bytes)) {
        *mesh = read_binary(task, reader->out, scratch, bytes);
    } else {
        // The parser looks ahead into the padding, which a mapping lacks.
        bytes = hw_decode_text(for_file, hw_read_file(for_file, reader->path), reader->path);
        *mesh = read_ascii(task, reader->out, scratch, for_file, bytes);
    }
    hw_add_part(reader, (hw_mesh_part){.mesh = mesh, .transform = hw_identity_affine()});
    hw_scratch_end(scratch);
}
