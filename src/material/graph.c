#include "material/graph.h"

#include "material/noise.h"

// Real materials have a few hundred terms. This bounds the time that one takes to bake.
enum { MAX_TERMS = 20000 };

static const hw_interval ANY_VALUE = {-INFINITY, INFINITY};

_Static_assert(sizeof(hw_instruction) == 8 * sizeof(uint32_t) + 3 * sizeof(double) + sizeof(void *),
               "instructions are compared as bytes");

static double function_value(hw_op op, double a) {
    static double (*const FUNCTIONS[])(double) = {
        [HW_OP_FLOOR] = floor, [HW_OP_ABS] = fabs, [HW_OP_SQRT] = sqrt, [HW_OP_SIN] = sin,
        [HW_OP_COS] = cos,     [HW_OP_TAN] = tan,  [HW_OP_ASIN] = asin, [HW_OP_ACOS] = acos,
        [HW_OP_LOG] = log,     [HW_OP_EXP] = exp,
    };
    return FUNCTIONS[op](a);
}

double hw_instruction_value(const hw_instruction *instruction, double a, double b, double c) {
    const double *k = instruction->k;
    hw_noise noise = {.point = {a, b, c}, .jitter = k[1], .channel = instruction->channel};
    noise.dimensions = k[0] == 2 ? 2 : 3;
    switch (instruction->op) {
    case HW_OP_CONSTANT:
        return k[0];
    case HW_OP_LINEAR:
        return k[0] * a + k[1];
    case HW_OP_ADD:
        return a + b;
    case HW_OP_MULTIPLY:
        return a * b;
    case HW_OP_DIVIDE:
        return b == 0 ? 0 : a / b;
    case HW_OP_MIN:
        return hw_min(a, b);
    case HW_OP_MAX:
        return hw_max(a, b);
    case HW_OP_POWER:
        return pow(a, b);
    case HW_OP_ATAN2:
        return atan2(a, b);
    case HW_OP_LESS:
        return a < b;
    case HW_OP_SELECT:
        return a != 0 ? b : c;
    case HW_OP_PERLIN:
        return hw_perlin_noise(noise);
    case HW_OP_CELL:
        return hw_cell_noise(noise);
    case HW_OP_WORLEY_DISTANCE:
        return hw_worley_distance(noise);
    case HW_OP_WORLEY_CELL:
        return hw_worley_cell(noise);
    default:
        return function_value(instruction->op, a);
    }
}

static hw_interval interval_hull(hw_interval a, hw_interval b) {
    return (hw_interval){hw_min(a.low, b.low), hw_max(a.high, b.high)};
}

static hw_interval interval_times(hw_interval a, double factor) {
    if (factor == 0) {
        return (hw_interval){0, 0};
    }
    return factor > 0 ? (hw_interval){a.low * factor, a.high * factor}
                      : (hw_interval){a.high * factor, a.low * factor};
}

static hw_interval bounds_of(const hw_graph *graph, const hw_instruction *term) {
    if (term->op == HW_OP_CONSTANT) {
        return (hw_interval){term->k[0], term->k[0]};
    }
    hw_interval a = graph->bounds.items[term->in[0]];
    hw_interval b = graph->bounds.items[term->in[1]];
    switch (term->op) {
    case HW_OP_SAMPLE:
    case HW_OP_LESS:
    case HW_OP_CELL:
    case HW_OP_WORLEY_CELL:
        return (hw_interval){0, 1};
    case HW_OP_SIN:
    case HW_OP_COS:
    case HW_OP_PERLIN:
        return (hw_interval){-1, 1};
    case HW_OP_LINEAR:
        a = interval_times(a, term->k[0]);
        return (hw_interval){a.low + term->k[1], a.high + term->k[1]};
    case HW_OP_ADD:
        return (hw_interval){a.low + b.low, a.high + b.high};
    case HW_OP_MULTIPLY:
        return isfinite(b.high - b.low)
                   ? interval_hull(interval_times(a, b.low), interval_times(a, b.high))
                   : ANY_VALUE;
    case HW_OP_MIN:
        return (hw_interval){hw_min(a.low, b.low), hw_min(a.high, b.high)};
    case HW_OP_MAX:
        return (hw_interval){hw_max(a.low, b.low), hw_max(a.high, b.high)};
    case HW_OP_SELECT:
        return interval_hull(b, graph->bounds.items[term->in[2]]);
    default:
        return ANY_VALUE;
    }
}

static hw_term intern(hw_graph *graph, hw_instruction term) {
    for (int i = 0; i < 3; i++) {
        // Keeps constants finite, and turns -0 into 0 so that equal terms have equal bytes.
        term.k[i] = isfinite(term.k[i]) ? term.k[i] + 0.0 : 0;
    }
    bool added;
    hw_map_value *slot =
        hw_string_map_insert(graph->arena, &graph->index, &term, sizeof term, &added);
    if (added) {
        if (graph->terms.count == MAX_TERMS) {
            hw_fail(hw_arena_task(graph->arena), HW_ERROR_UNSUPPORTED,
                    "its shader network has more than %d operations", MAX_TERMS);
        }
        slot->index = graph->terms.count;
        hw_interval bounds = bounds_of(graph, &term);
        HW_PUSH(graph->arena, &graph->bounds, bounds);
        HW_PUSH(graph->arena, &graph->terms, term);
    }
    return (hw_term)slot->index;
}

hw_graph *hw_graph_create(hw_arena *out) {
    hw_graph *graph = HW_NEW(out, hw_graph);
    graph->arena = out;
    hw_graph_constant(graph, 0);
    return graph;
}

hw_term hw_graph_constant(hw_graph *graph, double value) {
    return intern(graph, (hw_instruction){HW_OP_CONSTANT, .k = {value}});
}

bool hw_graph_is_constant(const hw_graph *graph, hw_term term, double *value) {
    const hw_instruction *instruction = &graph->terms.items[term];
    if (instruction->op == HW_OP_CONSTANT) {
        *value = instruction->k[0];
    }
    return instruction->op == HW_OP_CONSTANT;
}

// Any term, as scale * in[0] + bias.
static hw_instruction as_linear(const hw_graph *graph, hw_term term) {
    hw_instruction instruction = graph->terms.items[term];
    return instruction.op == HW_OP_LINEAR ? instruction
                                          : (hw_instruction){HW_OP_LINEAR, {term}, {1, 0}};
}

hw_term hw_graph_linear(hw_graph *graph, hw_term term, double scale, double bias) {
    hw_instruction inner = graph->terms.items[term];
    if (inner.op == HW_OP_CONSTANT || scale == 0) {
        return hw_graph_constant(graph, scale * inner.k[0] + bias);
    }
    if (inner.op == HW_OP_COORDINATE) {
        inner.k[0] *= scale;
        inner.k[1] *= scale;
        inner.k[2] = inner.k[2] * scale + bias;
        return intern(graph, inner);
    }
    inner = as_linear(graph, term);
    inner.k[0] *= scale;
    inner.k[1] = inner.k[1] * scale + bias;
    return inner.k[0] == 1 && inner.k[1] == 0 ? inner.in[0] : intern(graph, inner);
}

static hw_term add_terms(hw_graph *graph, hw_term a, hw_term b) {
    hw_instruction first = graph->terms.items[a];
    hw_instruction second = graph->terms.items[b];
    if (first.op == HW_OP_COORDINATE && second.op == HW_OP_COORDINATE) {
        for (int i = 0; i < 3; i++) {
            first.k[i] += second.k[i];
        }
        return intern(graph, first);
    }
    first = as_linear(graph, a);
    second = as_linear(graph, b);
    if (first.in[0] == second.in[0]) {
        return hw_graph_linear(graph, first.in[0], first.k[0] + second.k[0],
                               first.k[1] + second.k[1]);
    }
    return intern(graph, (hw_instruction){HW_OP_ADD, {a, b}});
}

// Drops a comparison or a clamp that the operands' bounds decide.
static hw_term order_terms(hw_graph *graph, hw_instruction term) {
    hw_interval a = graph->bounds.items[term.in[0]];
    hw_interval b = graph->bounds.items[term.in[1]];
    if (term.op == HW_OP_LESS && (a.high < b.low || a.low >= b.high)) {
        return hw_graph_constant(graph, a.high < b.low);
    }
    if (term.op != HW_OP_LESS && (a.high <= b.low || a.low >= b.high)) {
        return term.in[(a.high <= b.low) == (term.op == HW_OP_MAX)];
    }
    return intern(graph, term);
}

hw_term hw_graph_add(hw_graph *graph, hw_instruction instruction) {
    const hw_term *in = instruction.in;
    double x[3] = {0};
    bool known[3];
    for (int i = 0; i < 3; i++) {
        known[i] = hw_graph_is_constant(graph, in[i], &x[i]);
    }
    if (instruction.op > HW_OP_SAMPLE && known[0] && known[1] && known[2]) {
        return hw_graph_constant(graph, hw_instruction_value(&instruction, x[0], x[1], x[2]));
    }
    int varying = known[0]; // Of two operands, when the other is known.
    switch (instruction.op) {
    case HW_OP_ADD:
        return known[!varying] ? hw_graph_linear(graph, in[varying], 1, x[!varying])
                               : add_terms(graph, in[0], in[1]);
    case HW_OP_MULTIPLY:
        return known[!varying] ? hw_graph_linear(graph, in[varying], x[!varying], 0)
                               : intern(graph, instruction);
    case HW_OP_DIVIDE:
        return known[1] ? hw_graph_linear(graph, in[0], x[1] == 0 ? 0 : 1 / x[1], 0)
                        : intern(graph, instruction);
    case HW_OP_POWER:
        return known[1] && x[1] == 1 ? in[0] : intern(graph, instruction);
    case HW_OP_ABS:
        return graph->bounds.items[in[0]].low >= 0 ? in[0] : intern(graph, instruction);
    case HW_OP_SELECT:
        return known[0] || in[1] == in[2] ? in[x[0] != 0 ? 1 : 2] : intern(graph, instruction);
    case HW_OP_MIN:
    case HW_OP_MAX:
    case HW_OP_LESS:
        return order_terms(graph, instruction);
    default:
        return intern(graph, instruction);
    }
}

hw_term hw_graph_apply(hw_graph *graph, hw_op op, hw_term a, hw_term b) {
    return hw_graph_add(graph, (hw_instruction){op, {a, b}});
}

hw_value hw_graph_numbers(hw_graph *graph, const double *numbers, int size) {
    hw_value value = {size};
    for (int lane = 0; lane < size; lane++) {
        value.lanes[lane] = hw_graph_constant(graph, numbers[lane]);
    }
    return value;
}

hw_value hw_graph_uv(hw_graph *graph) {
    hw_term u = intern(graph, (hw_instruction){HW_OP_COORDINATE, .k = {1, 0}});
    hw_term v = intern(graph, (hw_instruction){HW_OP_COORDINATE, .k = {0, 1}});
    return (hw_value){2, {u, v}};
}

hw_value hw_graph_texel(hw_graph *graph, const hw_texture *texture, hw_value uv) {
    hw_instruction sample = {HW_OP_SAMPLE, .image = texture->image, .wrap_u = texture->wrap_u,
                             .wrap_v = texture->wrap_v};
    for (int axis = 0; axis < 2; axis++) {
        const double *row = texture->uv_transform.m[axis];
        hw_term along_u = hw_graph_linear(graph, hw_lane(uv, 0), row[0], row[2]);
        hw_term along_v = hw_graph_linear(graph, hw_lane(uv, 1), row[1], 0);
        sample.in[axis] = hw_graph_apply(graph, HW_OP_ADD, along_u, along_v);
    }
    hw_value texel = {4};
    for (int lane = 0; lane < 4; lane++) {
        bool alpha = lane == HW_CHANNEL_A;
        sample.channel = (hw_channel)lane;
        sample.srgb = texture->srgb && !alpha;
        texel.lanes[lane] = alpha && !texture->image->has_alpha ? hw_graph_constant(graph, 1)
                                                                : intern(graph, sample);
    }
    return texel;
}

hw_value hw_graph_texture(hw_graph *graph, const hw_texture *texture, hw_value uv) {
    hw_value texel = hw_graph_texel(graph, texture, uv);
    hw_value value = {3};
    for (int lane = 0; lane < 3; lane++) {
        int channel = texture->channel == HW_CHANNEL_RGB ? lane : (int)texture->channel;
        value.lanes[lane] =
            hw_graph_linear(graph, texel.lanes[channel], hw_component(texture->scale, lane),
                            hw_component(texture->bias, lane));
    }
    return value;
}
