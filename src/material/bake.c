// A program runs a term at a time over a span of pixels, so that interpreting it costs little.
#include "material/bake.h"

#include "base/parallel.h"
#include "material/image.h"
#include "material/sampler.h"

enum { SPAN = 128, ROWS_PER_ITEM = 16 };

typedef double span[SPAN];

typedef struct tile {
    const hw_program *program;
    const hw_byte_tables *tables;
    const hw_pixels **sources; // For each term that samples. NULL when images are not read.
    uint32_t width, height;
    bool srgb;
    uint8_t *rgba; // The tile's top left corner within the image.
    size_t stride;
} tile;

typedef struct cursor {
    size_t row, column, count; // Of the span within the tile.
    span u, v;
    span *values; // For each term.
} cursor;

// Whether the pixels of the tile are the texels of the sample, so that nothing need be blended.
static bool is_aligned(const tile *work, const hw_instruction *sample) {
    const hw_instruction *u = &work->program->terms[sample->in[0]];
    const hw_instruction *v = &work->program->terms[sample->in[1]];
    return sample->image->width == work->width && sample->image->height == work->height &&
           u->op == HW_OP_COORDINATE && u->k[0] == 1 && u->k[1] == 0 && u->k[2] == 0 &&
           v->op == HW_OP_COORDINATE && v->k[0] == 0 && v->k[1] == 1 && v->k[2] == 0;
}

static void sample_span(const tile *work, cursor *at, size_t index) {
    const hw_instruction *sample = &work->program->terms[index];
    double *result = at->values[index];
    if (!work->sources) {
        for (size_t i = 0; i < at->count; i++) {
            result[i] = 0.5;
        }
        return;
    }
    const hw_pixels *source = work->sources[index];
    const double *values = work->tables->values[sample->srgb];
    if (is_aligned(work, sample)) {
        const uint8_t *texels = source->rgba + 4 * (at->row * source->width + at->column);
        for (size_t i = 0; i < at->count; i++) {
            result[i] = values[texels[4 * i + sample->channel]];
        }
        return;
    }
    for (size_t i = 0; i < at->count; i++) {
        hw_footprint footprint =
            hw_find_footprint(source, sample->wrap_u, sample->wrap_v, at->values[sample->in[0]][i],
                              at->values[sample->in[1]][i]);
        result[i] = hw_blend(&footprint, (int)sample->channel, values);
    }
}

#define FOR_SPAN(expression)                                                                       \
    for (size_t i = 0; i < SPAN; i++) {                                                            \
        result[i] = (expression);                                                                  \
    }

// The commonest operations have loops of their own, which vectorise.
static void run_term(const hw_instruction *term, const cursor *at, double *restrict result) {
    const double *a = at->values[term->in[0]];
    const double *b = at->values[term->in[1]];
    const double *c = at->values[term->in[2]];
    const double *k = term->k;
    switch (term->op) {
    case HW_OP_CONSTANT:
        FOR_SPAN(k[0]) break;
    case HW_OP_COORDINATE:
        FOR_SPAN(k[0] * at->u[i] + k[1] * at->v[i] + k[2]) break;
    // Only means are taken of positions, so any scatter through a cube about the origin serves.
    case HW_OP_POSITION:
        FOR_SPAN(2 * fmod((double)i * sqrt(2 + k[0] * k[0] + 4 * k[0]), 1) - 1) break;
    case HW_OP_LINEAR:
        FOR_SPAN(k[0] * a[i] + k[1]) break;
    case HW_OP_ADD:
        FOR_SPAN(a[i] + b[i]) break;
    case HW_OP_MULTIPLY:
        FOR_SPAN(a[i] * b[i]) break;
    default:
        FOR_SPAN(hw_instruction_value(term, a[i], b[i], c[i])) break;
    }
}

static void run_span(const tile *work, cursor *at) {
    for (size_t index = 0; index < work->program->count; index++) {
        const hw_instruction *term = &work->program->terms[index];
        if (term->op == HW_OP_SAMPLE) {
            sample_span(work, at, index);
        } else {
            run_term(term, at, at->values[index]);
        }
    }
}

static void bake_span(const tile *work, cursor *at) {
    for (int i = 0; i < SPAN; i++) {
        at->u[i] = ((double)at->column + i + 0.5) / work->width;
        at->v[i] = 1 - ((double)at->row + 0.5) / work->height;
    }
    run_span(work, at);
    uint8_t *pixels = work->rgba + at->row * work->stride + 4 * at->column;
    for (size_t channel = 0; channel < 4; channel++) {
        const double *values = at->values[work->program->rgba[channel]];
        bool srgb = work->srgb && channel < 3;
        for (size_t i = 0; i < at->count; i++) {
            pixels[4 * i + channel] = hw_to_byte(work->tables, values[i], srgb);
        }
    }
}

static void bake_rows(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out;
    const tile *work = user;
    cursor at = {.values = HW_ALLOC_ZERO(hw_scratch_begin(task), span, work->program->count)};
    size_t end = hw_min_size((index + 1) * ROWS_PER_ITEM, work->height);
    for (at.row = index * ROWS_PER_ITEM; at.row < end; at.row++) {
        hw_progress(task, "bake", (double)at.row / work->height);
        for (at.column = 0; at.column < work->width; at.column += SPAN) {
            at.count = hw_min_size(SPAN, work->width - at.column);
            bake_span(work, &at);
        }
    }
}

static void decode_sources(hw_arena *out, tile *work) {
    const hw_program *program = work->program;
    hw_image_set images = {0};
    for (size_t i = 0; i < program->count; i++) {
        if (program->terms[i].image) {
            hw_image_set_add(out, &images, program->terms[i].image);
        }
    }
    const hw_pixels *decoded = hw_decode_images(out, &images);
    work->sources = HW_ALLOC_ZERO(out, const hw_pixels *, program->count);
    for (size_t i = 0; i < program->count; i++) {
        if (program->terms[i].image) {
            work->sources[i] = &decoded[hw_image_set_add(out, &images, program->terms[i].image)];
            if (!work->sources[i]->rgba) {
                hw_fail(hw_arena_task(out), HW_ERROR_INPUT, "it is made from %s",
                        program->terms[i].image->name);
            }
        }
    }
}

hw_pixels hw_bake_image(hw_arena *out, const hw_image *image) {
    hw_task *task = hw_arena_task(out);
    const hw_image_recipe *recipe = image->recipe;
    HW_CHECK_LIMIT(task, max_image_pixels, (double)image->width * image->height,
                   "pixels in a baked texture");
    tile work = {.width = image->width / recipe->columns,
                 .height = image->height / recipe->rows,
                 .srgb = recipe->srgb,
                 .stride = (size_t)image->width * 4};
    hw_pixels pixels = {hw_alloc(out, image->height, work.stride), image->width, image->height};
    for (size_t i = 0; i < (size_t)recipe->columns * recipe->rows; i++) {
        hw_arena *scratch = hw_scratch_begin(task);
        size_t top = (recipe->rows - 1 - i / recipe->columns) * work.height;
        work.program = &recipe->tiles[i];
        work.tables = hw_make_byte_tables(scratch);
        work.rgba = pixels.rgba + top * work.stride + i % recipe->columns * work.width * 4;
        decode_sources(scratch, &work);
        size_t items = (work.height + ROWS_PER_ITEM - 1) / ROWS_PER_ITEM;
        hw_parallel_for(task, NULL, items, bake_rows, &work);
        hw_scratch_end(scratch);
    }
    return pixels;
}

hw_vec3 hw_program_mean(hw_task *task, const hw_program *program) {
    hw_arena *scratch = hw_scratch_begin(task);
    cursor at = {.count = SPAN, .values = HW_ALLOC_ZERO(scratch, span, program->count)};
    const int stride = 49; // Makes a lattice that covers the square evenly.
    for (int i = 0; i < SPAN; i++) {
        at.u[i] = (i + 0.5) / SPAN;
        at.v[i] = (i * stride % SPAN + 0.5) / SPAN;
    }
    run_span(&(tile){.program = program}, &at);
    double sums[3] = {0};
    for (int channel = 0; channel < 3; channel++) {
        for (int i = 0; i < SPAN; i++) {
            double value = at.values[program->rgba[channel]][i];
            sums[channel] += isfinite(value) ? value / SPAN : 0;
        }
    }
    hw_scratch_end(scratch);
    return hw_v3(sums[0], sums[1], sums[2]);
}
