// Wavefront OBJ. Pieces of the text are parsed in parallel, twice: first for vertices, and then for
// faces, which need every position to be triangulated and every count for their relative indices.
#include "import/obj.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "geometry/triangulate.h"
#include "import/lines.h"

enum {
    MAX_NUMBERS = 7, // On one line: a position, a colour and an alpha.
    PIECES_PER_COPY = 16,
};

typedef struct piece {
    HW_ARRAY(hw_vec3) positions;
    HW_ARRAY(float) uvs, normals, colors;
    size_t counts[HW_OBJ_KINDS];
    size_t counts_before[HW_OBJ_KINDS];
    size_t face_count, face_bytes, triangles_before;
    size_t least_triangles; // See check_triangle_count.

    HW_ARRAY(hw_triangle) triangles[HW_OBJ_KINDS];
    HW_ARRAY(hw_obj_label) labels;
} piece;

typedef struct parser {
    hw_obj *obj;
    hw_bytes text;
    const char *end;
    const char **cuts;
    piece *pieces;
    size_t piece_count;
    bool appearance;
} parser;

// The face being read.
typedef struct face {
    HW_ARRAY(uint32_t) positions, corners;
    HW_ARRAY(hw_triangle) triangles;
} face;

// A backslash at the end of a line joins the next line to it.
static const char *skip_joined_blanks(const char *at) {
    at = hw_skip_blanks(at);
    while (*at == '\\') {
        const char *end = hw_skip_blanks(at + 1);
        if (*end != '\r' && *end != '\n') {
            break;
        }
        at = hw_skip_blanks(end + 1 + (end[0] == '\r' && end[1] == '\n'));
    }
    return at;
}

static bool is_statement_end(char c) {
    return hw_is_line_end(c) || c == '#';
}

static bool is_token_end(char c) {
    return hw_is_word_end(c) || c == '\\' || c == '#';
}

static const char *next_line(const char *at) {
    return (*at == '\n' ? at : hw_line_end(at)) + 1;
}

// A joined line goes on with a number, so a letter always starts a statement.
static const char *next_statement(const char *at, const char *end) {
    do {
        at = hw_skip_blanks(next_line(at));
    } while (at < end && *at != 'v' && *at != 'f');
    return at;
}

// Returns the end of the statement, and `*count`, of which at most MAX_NUMBERS are stored.
static const char *parse_numbers(hw_task *task, const parser *p, const char *at, size_t required,
                                 double numbers[MAX_NUMBERS], size_t *count) {
    for (*count = 0; at = skip_joined_blanks(at), *count < MAX_NUMBERS; ++*count) {
        if (*count >= required && is_statement_end(*at)) {
            break;
        }
        const char *after = hw_parse_real(at, p->end, &numbers[*count]);
        // Visual C++ prints what is not finite as 1.#QNAN, -1.#IND or 1.#INF.
        if (after && after[0] == '#' && after[-1] == '.') {
            numbers[*count] = NAN;
            after = hw_word_end(after);
        }
        if (!after || !is_token_end(*after)) {
            hw_fail_expected(task, p->text, at, "a number");
        }
        at = after;
    }
    return at;
}

static const char *parse_position(hw_task *task, hw_arena *out, const parser *p, piece *into,
                                  const char *start) {
    double n[MAX_NUMBERS] = {[MAX_NUMBERS - 1] = 1};
    size_t count;
    const char *at = parse_numbers(task, p, start, 3, n, &count);
    hw_vec3 position = {n[0], n[1], n[2]};
    if (!hw_vec3_finite(position)) {
        hw_fail(task, HW_ERROR_INPUT, "line %zu: (%g, %g, %g) is not a finite position",
                hw_line_number(p->text, start), n[0], n[1], n[2]);
    }
    if (count >= 6 && p->appearance) {
        while (into->colors.count < 4 * into->positions.count) {
            HW_PUSH(out, &into->colors, NAN);
        }
        for (size_t i = 3; i < MAX_NUMBERS; i++) {
            HW_PUSH(out, &into->colors, (float)n[i]);
        }
    }
    HW_PUSH(out, &into->positions, position);
    into->counts[HW_OBJ_POSITION]++;
    return at;
}

// A normal or texture coordinate that is not finite spoils only the look, and becomes zero.
static float finite_or_zero(double value) {
    return isfinite((float)value) ? (float)value : 0;
}

static const char *parse_attribute(hw_task *task, hw_arena *out, const parser *p, piece *into,
                                   const char *at) {
    double n[MAX_NUMBERS] = {0};
    size_t count;
    bool is_normal = at[1] == 'n';
    into->counts[is_normal ? HW_OBJ_NORMAL : HW_OBJ_UV]++;
    at = parse_numbers(task, p, at + 2, is_normal ? 3 : 1, n, &count);
    for (size_t i = 0; is_normal && i < 3; i++) {
        HW_PUSH(out, &into->normals, finite_or_zero(n[i]));
    }
    for (size_t i = 0; !is_normal && i < 2; i++) {
        HW_PUSH(out, &into->uvs, finite_or_zero(n[i]));
    }
    return at;
}

// What the statement at `at` defines, or HW_OBJ_KINDS if it is about something else.
static hw_obj_kind vertex_kind(const char *at) {
    if (at[0] != 'v') {
        return HW_OBJ_KINDS;
    }
    if (hw_is_word_end(at[1])) {
        return HW_OBJ_POSITION;
    }
    if (!hw_is_word_end(at[2])) {
        return HW_OBJ_KINDS;
    }
    return at[1] == 't' ? HW_OBJ_UV : at[1] == 'n' ? HW_OBJ_NORMAL : HW_OBJ_KINDS;
}

static bool is_face(const char *at) {
    return at[0] == 'f' && hw_is_word_end(at[1]);
}

static void note_label(hw_task *task, hw_arena *out, piece *into, const char *at) {
    static const char *const keywords[] = {[HW_OBJ_OBJECT] = "o",
                                           [HW_OBJ_GROUP] = "g",
                                           [HW_OBJ_MATERIAL] = "usemtl",
                                           [HW_OBJ_LIBRARY] = "mtllib"};
    for (size_t kind = 0; kind < HW_COUNT_OF(keywords); kind++) {
        const char *name = hw_after_keyword(at, keywords[kind]);
        if (name) {
            HW_PUSH(out, &into->labels,
                    (hw_obj_label){kind, hw_rest_of_line(out, name),
                                   into->triangles[HW_OBJ_POSITION].count});
        }
    }
    if (hw_after_keyword(at, "surf")) {
        hw_warn(task, "free-form surfaces are ignored; export them as polygons");
    }
}

// Other statements are passed over, but doing so with this one would change the mesh.
static void refuse_lookalike(hw_task *task, const parser *p, const char *start) {
    const char *at = start + (hw_starts_with(start, "\xef\xbb\xbf") ? 3 : 0);
    if (*at && strchr("vVfF", *at) &&
        (hw_is_word_end(at[1]) || hw_starts_with(at + 1, "\xc2\xa0"))) {
        hw_fail(
            task, HW_ERROR_INPUT,
            "line %zu: a capital, a no-break space or a byte order mark spoils its \"v\" or \"f\"",
            hw_line_number(p->text, start));
    }
}

static void parse_vertices(hw_task *task, hw_arena *out, size_t index, void *user) {
    const parser *p = user;
    piece *into = &p->pieces[index];
    for (const char *at = p->cuts[index]; (at = hw_skip_blanks(at)) < p->cuts[index + 1];) {
        hw_obj_kind kind = vertex_kind(at);
        if (is_face(at)) {
            const char *start = at;
            at = hw_line_end(at);
            into->face_count++;
            into->face_bytes += (size_t)(at - start);
        } else if (kind == HW_OBJ_POSITION) {
            at = parse_position(task, out, p, into, at + 1);
        } else if (kind == HW_OBJ_KINDS) {
            refuse_lookalike(task, p, at);
        } else if (p->appearance) {
            at = parse_attribute(task, out, p, into, at);
        }
        at = next_line(at);
    }
}

static void count_triangles(size_t begin, size_t end, void *user) {
    const parser *p = user;
    for (size_t i = begin; i < end; i++) {
        for (const char *at = p->cuts[i]; (at = hw_skip_blanks(at)) < p->cuts[i + 1];
             at = next_line(at)) {
            size_t corners = 0;
            for (bool counts = is_face(at); counts && !is_statement_end(*at); at++) {
                corners += hw_is_word_end(at[0]) && !is_token_end(at[1]);
            }
            p->pieces[i].least_triangles += hw_max_size(corners, 2) - 2;
        }
    }
}

// Refuses too many triangles before they take their gigabytes. Most files are too short to count.
static void check_triangle_count(hw_task *task, parser *p) {
    size_t most = 0, least = 0;
    for (const piece *from = p->pieces; from < p->pieces + p->piece_count; from++) {
        most += from->face_bytes / strlen(" 1");
    }
    if (most <= (size_t)hw_task_config(task)->limits.max_triangles) {
        return;
    }
    hw_parallel_ranges(task, p->piece_count, PIECES_PER_COPY, count_triangles, p);
    for (const piece *from = p->pieces; from < p->pieces + p->piece_count; from++) {
        least += from->least_triangles;
    }
    HW_CHECK_LIMIT(task, max_triangles, least, "triangles");
}

// Numbers too large for any index saturate. `*value` is zero when there are no digits.
static const char *parse_index(const char *at, int64_t *value) {
    bool negative = *at == '-';
    int64_t size = 0;
    for (at += negative || *at == '+'; *at >= '0' && *at <= '9'; at++) {
        size = size < UINT32_MAX ? 10 * size + (*at - '0') : size;
    }
    *value = negative ? -size : size;
    return at;
}

// Parses "v", "v/vt", "v//vn" or "v/vt/vn". `seen` counts the vertices above this line.
static const char *parse_corner(hw_task *task, const parser *p, const char *start,
                                const size_t seen[HW_OBJ_KINDS], uint32_t corner[HW_OBJ_KINDS]) {
    const char *at = start;
    corner[HW_OBJ_UV] = corner[HW_OBJ_NORMAL] = HW_OBJ_NONE;
    for (size_t kind = 0; kind == 0 || (kind < HW_OBJ_KINDS && *at == '/'); kind++) {
        int64_t written;
        at = parse_index(at + (kind > 0), &written);
        size_t index = (size_t)(written < 0 ? (int64_t)seen[kind] + written : written - 1);
        corner[kind] = index < p->obj->counts[kind] ? (uint32_t)index : HW_OBJ_NONE;
    }
    if (!is_token_end(*at) || at == start) {
        hw_fail_expected(task, p->text, start, "a vertex index");
    }
    if (corner[HW_OBJ_POSITION] == HW_OBJ_NONE) {
        hw_fail(task, HW_ERROR_INPUT,
                "line %zu: a face uses vertex %.*s, and the file has %zu, counted from 1",
                hw_line_number(p->text, start), (int)strspn(start, "+-0123456789"), start,
                p->obj->counts[HW_OBJ_POSITION]);
    }
    return at;
}

static void add_triangles(hw_task *task, hw_arena *out, const hw_obj *obj, face *polygon,
                          piece *into) {
    size_t count = polygon->positions.count - 2;
    HW_RESERVE(out, &polygon->triangles, count);
    hw_triangulate(task, obj->positions, polygon->positions.items, polygon->positions.count,
                   polygon->triangles.items);
    for (size_t kind = 0; kind < HW_OBJ_KINDS; kind++) {
        const uint32_t *indices = polygon->corners.items + kind;
        for (size_t t = 0; obj->counts[kind] && t < count; t++) {
            const uint32_t *v = polygon->triangles.items[t].v;
            HW_PUSH(out, &into->triangles[kind],
                    (hw_triangle){{indices[HW_OBJ_KINDS * v[0]], indices[HW_OBJ_KINDS * v[1]],
                                   indices[HW_OBJ_KINDS * v[2]]}});
        }
    }
}

static const char *parse_face(hw_task *task, hw_arena *out, const parser *p, const char *at,
                              const size_t seen[HW_OBJ_KINDS], face *polygon) {
    size_t count = 0;
    for (; at = skip_joined_blanks(at), !is_statement_end(*at); count++) {
        HW_RESERVE(out, &polygon->corners, HW_OBJ_KINDS * (count + 1));
        HW_RESERVE(out, &polygon->positions, count + 1);
        uint32_t *corner = &polygon->corners.items[HW_OBJ_KINDS * count];
        at = parse_corner(task, p, at, seen, corner);
        polygon->positions.items[count] = corner[HW_OBJ_POSITION];
    }
    polygon->positions.count = count;
    if (count < 3 && at >= p->end) {
        hw_fail_expected(task, p->text, at, "a vertex index");
    }
    return at;
}

static void parse_faces(hw_task *task, hw_arena *out, size_t index, void *user) {
    const parser *p = user;
    piece *into = &p->pieces[index];
    size_t seen[HW_OBJ_KINDS];
    memcpy(seen, into->counts_before, sizeof seen);
    for (size_t kind = 0; kind < HW_OBJ_KINDS; kind++) {
        HW_RESERVE(out, &into->triangles[kind], p->obj->counts[kind] ? into->face_count : 0);
    }
    face polygon = {0};
    for (const char *at = p->cuts[index]; (at = hw_skip_blanks(at)) < p->cuts[index + 1];) {
        hw_obj_kind kind = vertex_kind(at);
        if (kind != HW_OBJ_KINDS) {
            seen[kind]++;
        } else if (is_face(at)) {
            at = parse_face(task, out, p, at + 1, seen, &polygon);
            if (polygon.positions.count >= 3) {
                add_triangles(task, out, p->obj, &polygon, into);
            } else {
                hw_warn(task, "faces with fewer than three corners are ignored");
            }
        } else if (!is_statement_end(*at)) {
            note_label(task, out, into, at);
        }
        at = next_line(at);
    }
}

static void copy_items(void *to, const void *from, size_t size) {
    if (size) {
        memcpy(to, from, size);
    }
}

static void place_vertices(size_t begin, size_t end, void *user) {
    const parser *p = user;
    hw_obj *obj = p->obj;
    for (const piece *from = p->pieces + begin; from < p->pieces + end; from++) {
        const size_t *first = from->counts_before;
        copy_items(obj->positions + first[HW_OBJ_POSITION], from->positions.items,
                   from->positions.count * sizeof(hw_vec3));
        copy_items(obj->uvs + 2 * first[HW_OBJ_UV], from->uvs.items,
                   from->uvs.count * sizeof(float));
        copy_items(obj->normals + 3 * first[HW_OBJ_NORMAL], from->normals.items,
                   from->normals.count * sizeof(float));
        for (size_t i = 0; obj->colors && i < 4 * from->positions.count; i++) {
            obj->colors[4 * first[HW_OBJ_POSITION] + i] =
                i < from->colors.count ? from->colors.items[i] : NAN;
        }
    }
}

static void gather_vertices(hw_task *task, hw_arena *out, parser *p) {
    hw_obj *obj = p->obj;
    bool colored = false;
    for (piece *from = p->pieces; from < p->pieces + p->piece_count; from++) {
        colored |= from->colors.count > 0;
        for (size_t kind = 0; kind < HW_OBJ_KINDS; kind++) {
            from->counts_before[kind] = obj->counts[kind];
            obj->counts[kind] += from->counts[kind];
            if (obj->counts[kind] >= HW_OBJ_NONE) {
                hw_fail(task, HW_ERROR_LIMIT, "there are too many vertices for one mesh");
            }
        }
    }
    obj->positions = HW_ALLOC(out, hw_vec3, obj->counts[HW_OBJ_POSITION]);
    obj->uvs = HW_ALLOC(out, float, 2 * obj->counts[HW_OBJ_UV]);
    obj->normals = HW_ALLOC(out, float, 3 * obj->counts[HW_OBJ_NORMAL]);
    obj->colors = colored ? HW_ALLOC(out, float, 4 * obj->counts[HW_OBJ_POSITION]) : NULL;
    hw_parallel_ranges(task, p->piece_count, PIECES_PER_COPY, place_vertices, p);
}

static void place_faces(size_t begin, size_t end, void *user) {
    const parser *p = user;
    for (const piece *from = p->pieces + begin; from < p->pieces + end; from++) {
        for (size_t kind = 0; kind < HW_OBJ_KINDS; kind++) {
            if (p->obj->triangles[kind]) {
                copy_items(p->obj->triangles[kind] + from->triangles_before,
                           from->triangles[kind].items,
                           from->triangles[kind].count * sizeof(hw_triangle));
            }
        }
    }
}

static void gather_faces(hw_task *task, hw_arena *out, parser *p) {
    hw_obj *obj = p->obj;
    for (piece *from = p->pieces; from < p->pieces + p->piece_count; from++) {
        for (size_t i = 0; i < from->labels.count; i++) {
            hw_obj_label label = from->labels.items[i];
            label.name = hw_string_copy(out, label.name);
            label.first_triangle += obj->triangle_count;
            HW_PUSH(out, &obj->labels, label);
        }
        from->triangles_before = obj->triangle_count;
        obj->triangle_count += from->triangles[HW_OBJ_POSITION].count;
    }
    HW_CHECK_LIMIT(task, max_triangles, obj->triangle_count, "triangles");
    for (size_t kind = 0; kind < HW_OBJ_KINDS; kind++) {
        if (obj->counts[kind]) {
            obj->triangles[kind] = HW_ALLOC(out, hw_triangle, obj->triangle_count);
        }
    }
    hw_parallel_ranges(task, p->piece_count, PIECES_PER_COPY, place_faces, p);
}

hw_obj hw_parse_obj(hw_task *task, hw_arena *out, const char *path, bool appearance) {
    hw_arena *scratch = hw_scratch_begin(task);
    hw_arena *for_text = hw_child_arena(scratch), *for_vertices = hw_child_arena(scratch);
    hw_obj obj = {0};
    parser p = {.obj = &obj, .appearance = appearance};
    p.text = hw_decode_text(for_text, hw_read_file(for_text, path), path);
    p.end = p.text.data + p.text.size;
    p.cuts = hw_cut_text(for_text, p.text, next_statement, &p.piece_count);
    p.pieces = HW_ALLOC_ZERO(scratch, piece, p.piece_count);

    hw_parallel_for(task, for_vertices, p.piece_count, parse_vertices, &p);
    check_triangle_count(task, &p);
    gather_vertices(task, out, &p);
    hw_scratch_end(for_vertices);

    hw_parallel_for(task, scratch, p.piece_count, parse_faces, &p);
    hw_scratch_end(for_text);
    gather_faces(task, out, &p);
    hw_scratch_end(scratch);
    return obj;
}
