#include "material/recipe.h"

#include "base/text.h"

enum {
    PROCEDURAL_RESOLUTION = 1024,
    MAX_TILED_RESOLUTION = 4096, // For images that repeat at different rates in one bake.
    MAX_ATLAS_SIDE = 8192,       // What simulators' renderers commonly accept.
};

hw_program hw_extract_program(hw_arena *out, hw_graph *graph, hw_value value) {
    hw_program program = {0};
    for (int lane = 0; lane < 4; lane++) {
        bool opaque = lane == 3 && value.size < 4;
        program.rgba[lane] = opaque ? hw_graph_constant(graph, 1) : hw_lane(value, lane);
    }

    // Each entry is 1 when the term is needed, and then becomes its new index.
    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_term *moved = HW_ALLOC_ZERO(scratch, hw_term, graph->terms.count);
    for (int lane = 0; lane < 4; lane++) {
        moved[program.rgba[lane]] = 1;
    }
    size_t count = 0;
    for (size_t term = graph->terms.count; term-- > 0;) {
        count += moved[term];
        for (int i = 0; i < 3 && moved[term]; i++) {
            moved[graph->terms.items[term].in[i]] = 1;
        }
    }

    program.terms = HW_ALLOC(out, hw_instruction, count);
    for (size_t term = 0; term < graph->terms.count; term++) {
        if (moved[term]) {
            moved[term] = (hw_term)program.count;
            hw_instruction copy = graph->terms.items[term];
            for (int i = 0; i < 3; i++) {
                copy.in[i] = moved[copy.in[i]];
            }
            program.terms[program.count++] = copy;
        }
    }
    for (int lane = 0; lane < 4; lane++) {
        program.rgba[lane] = moved[program.rgba[lane]];
    }
    hw_scratch_end(scratch);
    return program;
}

bool hw_program_uses(const hw_program *program, hw_op op) {
    for (size_t term = 0; term < program->count; term++) {
        if (program->terms[term].op == op) {
            return true;
        }
    }
    return false;
}

static bool same_placement(const hw_instruction *a, const hw_instruction *b) {
    return a->in[0] == b->in[0] && a->in[1] == b->in[1] && a->wrap_u == b->wrap_u &&
           a->wrap_v == b->wrap_v;
}

// Gives `texture` the placement of a sample, unless its coordinates are not affine in u and v.
static bool take_placement(hw_texture *texture, const hw_instruction *terms,
                           const hw_instruction *sample) {
    hw_uv_transform transform = {0};
    for (int axis = 0; axis < 2; axis++) {
        const hw_instruction *coordinate = &terms[sample->in[axis]];
        if (coordinate->op == HW_OP_COORDINATE) {
            memcpy(transform.m[axis], coordinate->k, sizeof coordinate->k);
        } else if (coordinate->op == HW_OP_CONSTANT) {
            transform.m[axis][2] = coordinate->k[0];
        } else {
            return false;
        }
    }
    texture->uv_transform = transform;
    texture->wrap_u = sample->wrap_u;
    texture->wrap_v = sample->wrap_v;
    return true;
}

hw_texture *hw_match_texture(hw_arena *out, const hw_graph *graph, hw_value value) {
    const hw_instruction *terms = graph->terms.items;
    const hw_instruction *first = NULL;
    double scale[3] = {0};
    double bias[3] = {0};
    bool in_order = value.size > 1;
    bool one_channel = true;
    for (int lane = 0; lane < 3; lane++) {
        const hw_instruction *term = &terms[hw_lane(value, lane)];
        if (term->op == HW_OP_CONSTANT) {
            bias[lane] = term->k[0];
            continue;
        }
        scale[lane] = 1;
        if (term->op == HW_OP_LINEAR) {
            scale[lane] = term->k[0];
            bias[lane] = term->k[1];
            term = &terms[term->in[0]];
        }
        first = first ? first : term;
        if (term->op != HW_OP_SAMPLE || term->image != first->image || term->srgb != first->srgb ||
            !same_placement(term, first)) {
            return NULL;
        }
        in_order &= term->channel == (hw_channel)lane;
        one_channel &= term->channel == first->channel;
    }
    if (!first || !(in_order || one_channel)) {
        return NULL;
    }
    hw_texture *texture =
        hw_new_texture(out, first->image, in_order ? HW_CHANNEL_RGB : first->channel, first->srgb);
    texture->scale = hw_v3(scale[0], scale[1], scale[2]);
    texture->bias = hw_v3(bias[0], bias[1], bias[2]);
    return take_placement(texture, terms, first) ? texture : NULL;
}

// A sample whose placement all samples share, when nothing else reads the coordinates.
static const hw_instruction *shared_placement(const hw_program *program) {
    const hw_instruction *terms = program->terms;
    const hw_instruction *first = NULL;
    for (const hw_instruction *term = terms; term < terms + program->count; term++) {
        int coordinates = 0;
        for (int i = 0; i < 3; i++) {
            coordinates += terms[term->in[i]].op == HW_OP_COORDINATE;
        }
        if (term->op == HW_OP_SAMPLE) {
            first = first ? first : term;
            if (coordinates != 2 || term->in[0] == term->in[1] || !same_placement(term, first)) {
                return NULL;
            }
        } else if (coordinates > 0) {
            return NULL;
        }
    }
    for (int lane = 0; lane < 4; lane++) {
        if (terms[program->rgba[lane]].op == HW_OP_COORDINATE) {
            return NULL;
        }
    }
    return first;
}

// Enough pixels along u (axis 0) or v to keep the detail of every image.
static uint32_t natural_side(const hw_program *program, int axis, bool in_image_space) {
    double side = in_image_space ? 1 : PROCEDURAL_RESOLUTION;
    for (size_t i = 0; i < program->count; i++) {
        const hw_instruction *term = &program->terms[i];
        for (int along = 0; along < 2 && term->op == HW_OP_SAMPLE; along++) {
            const hw_instruction *coordinate = &program->terms[term->in[along]];
            double repeats = coordinate->op == HW_OP_COORDINATE ? fabs(coordinate->k[axis]) : 1;
            side = hw_max(side, repeats * (along ? term->image->height : term->image->width));
        }
    }
    return (uint32_t)(in_image_space ? side : hw_min(ceil(side), MAX_TILED_RESOLUTION));
}

static hw_image *recipe_image(hw_arena *out, hw_image_recipe recipe, const char *name) {
    hw_image *image = HW_NEW(out, hw_image);
    image->name = hw_string_copy(out, name);
    image->recipe = HW_COPY(out, hw_image_recipe, &recipe, 1);
    image->looks_srgb = recipe.srgb;
    for (uint32_t i = 0; i < recipe.columns * recipe.rows; i++) {
        const hw_instruction *alpha = &recipe.tiles[i].terms[recipe.tiles[i].rgba[3]];
        image->has_alpha |= alpha->op != HW_OP_CONSTANT || alpha->k[0] < 1;
    }
    return image;
}

hw_texture *hw_recipe_texture(hw_arena *out, hw_graph *graph, hw_value value, const char *name,
                              bool srgb, uint32_t resolution) {
    hw_program *program = HW_NEW(out, hw_program);
    *program = hw_extract_program(out, graph, value);
    hw_image *image = recipe_image(out, (hw_image_recipe){program, 1, 1, srgb}, name);
    hw_texture *texture =
        hw_new_texture(out, image, value.size == 1 ? HW_CHANNEL_R : HW_CHANNEL_RGB, srgb);

    // Images that are placed alike are combined texel by texel, and the result takes their place.
    const hw_instruction *sample = shared_placement(program);
    if (sample) {
        take_placement(texture, program->terms, sample);
        hw_uv_transform identity = hw_identity_uv_transform();
        for (int axis = 0; axis < 2; axis++) {
            memcpy(program->terms[sample->in[axis]].k, identity.m[axis], sizeof identity.m[axis]);
        }
    }
    image->width = resolution ? resolution : natural_side(program, 0, sample);
    image->height = resolution ? resolution : natural_side(program, 1, sample);
    return texture;
}

static hw_program tile_program(hw_arena *out, hw_graph *graph, const hw_image *tile) {
    if (!tile) {
        return hw_extract_program(out, graph, hw_scalar_value(0));
    }
    hw_texture *texture = hw_new_texture(graph->arena, tile, HW_CHANNEL_RGB, false);
    texture->wrap_u = texture->wrap_v = HW_WRAP_CLAMP;
    return hw_extract_program(out, graph, hw_graph_texel(graph, texture, hw_graph_uv(graph)));
}

hw_texture *hw_udim_texture(hw_arena *out, const hw_image *const *tiles, const char *name) {
    size_t columns = 0;
    size_t rows = 0;
    size_t width = 0;
    size_t height = 0;
    bool looks_srgb = false;
    for (size_t i = 0; i < (size_t)HW_UDIM_COLUMNS * HW_UDIM_ROWS; i++) {
        if (tiles[i]) {
            columns = hw_max_size(columns, i % HW_UDIM_COLUMNS + 1);
            rows = i / HW_UDIM_COLUMNS + 1;
            width = hw_max_size(width, tiles[i]->width);
            height = hw_max_size(height, tiles[i]->height);
            looks_srgb |= tiles[i]->looks_srgb;
        }
    }
    if (rows == 0) {
        return NULL;
    }

    hw_arena *scratch = hw_scratch_begin(hw_arena_task(out));
    hw_graph *graph = hw_graph_create(scratch);
    hw_program *programs = HW_ALLOC(out, hw_program, columns * rows);
    for (size_t i = 0; i < columns * rows; i++) {
        const hw_image *tile = tiles[i / columns * HW_UDIM_COLUMNS + i % columns];
        programs[i] = tile_program(out, graph, tile);
    }
    hw_scratch_end(scratch);

    hw_image *image =
        recipe_image(out, (hw_image_recipe){programs, (uint32_t)columns, (uint32_t)rows}, name);
    image->looks_srgb = looks_srgb;
    image->width = (uint32_t)(columns * hw_min_size(width, MAX_ATLAS_SIDE / columns));
    image->height = (uint32_t)(rows * hw_min_size(height, MAX_ATLAS_SIDE / rows));
    hw_texture *texture = hw_new_texture(out, image, HW_CHANNEL_RGB, false);
    texture->uv_transform.m[0][0] = 1.0 / (double)columns;
    texture->uv_transform.m[1][1] = 1.0 / (double)rows;
    return texture;
}
