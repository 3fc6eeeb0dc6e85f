// Scalar expressions of the texture coordinates, which every kind of shader network is lowered to.
//
// Terms are simplified and shared as they are made. So a network that only tints, tiles or picks
// channels of an image ends as `scale * sample + bias`, whatever its nodes, and needs no baking.
#ifndef HW_MATERIAL_GRAPH_H
#define HW_MATERIAL_GRAPH_H

#include "base/map.h"
#include "material/material.h"

// An index into a graph. Operands come before the terms that use them, and term 0 is the number 0.
typedef uint32_t hw_term;

typedef enum hw_op {
    HW_OP_CONSTANT,   // k[0]
    HW_OP_COORDINATE, // k[0] * u + k[1] * v + k[2]
    HW_OP_POSITION,   // Axis k[0] of the point on the mesh, which a texture cannot know.
    HW_OP_LINEAR,     // k[0] * a + k[1]
    HW_OP_SAMPLE,     // `channel` of `image` at (a, b)
    HW_OP_ADD,
    HW_OP_MULTIPLY,
    HW_OP_DIVIDE, // 0 where b is 0.
    HW_OP_MIN,
    HW_OP_MAX,
    HW_OP_POWER,
    HW_OP_ATAN2,
    HW_OP_LESS,   // 1 or 0.
    HW_OP_SELECT, // b where a is not 0, else c.
    HW_OP_FLOOR,
    HW_OP_ABS,
    HW_OP_SQRT,
    HW_OP_SIN,
    HW_OP_COS,
    HW_OP_TAN,
    HW_OP_ASIN,
    HW_OP_ACOS,
    HW_OP_LOG,
    HW_OP_EXP,
    // Noise at (a, b, c), in k[0] dimensions, with jitter k[1]. See noise.h for `channel`.
    HW_OP_PERLIN,
    HW_OP_CELL,
    HW_OP_WORLEY_DISTANCE,
    HW_OP_WORLEY_CELL,
} hw_op;

// It has no padding, so its bytes identify it. Unused fields are zero.
typedef struct hw_instruction {
    hw_op op;
    hw_term in[3]; // a, b and c.
    double k[3];
    const hw_image *image;
    hw_channel channel;
    hw_wrap wrap_u, wrap_v;
    uint32_t srgb;
} hw_instruction;

typedef struct hw_interval {
    double low, high;
} hw_interval;

typedef struct hw_graph {
    hw_arena *arena;
    HW_ARRAY(hw_instruction) terms;
    HW_ARRAY(hw_interval) bounds; // Of each term's value.
    hw_string_map index;
} hw_graph;

// A scalar, vector or colour.
typedef struct hw_value {
    int size; // From 1 to 4, or 0 for no value.
    hw_term lanes[4];
} hw_value;

hw_graph *hw_graph_create(hw_arena *out);

hw_term hw_graph_add(hw_graph *graph, hw_instruction instruction);
hw_term hw_graph_constant(hw_graph *graph, double value);
hw_term hw_graph_linear(hw_graph *graph, hw_term term, double scale, double bias);
// `b` is 0 for an operation on one operand.
hw_term hw_graph_apply(hw_graph *graph, hw_op op, hw_term a, hw_term b);

hw_value hw_graph_numbers(hw_graph *graph, const double *numbers, int size);
hw_value hw_graph_uv(hw_graph *graph);
// The texture's value, of size 3, where the mesh's coordinates are `uv`.
hw_value hw_graph_texture(hw_graph *graph, const hw_texture *texture, hw_value uv);

// The four channels of the texture's image there, without its scale and bias.
hw_value hw_graph_texel(hw_graph *graph, const hw_texture *texture, hw_value uv);

// Whether the term is a number, which then goes to `value`.
bool hw_graph_is_constant(const hw_graph *graph, hw_term term, double *value);

// The value of an instruction that depends on its operands alone.
double hw_instruction_value(const hw_instruction *instruction, double a, double b, double c);

static inline hw_value hw_scalar_value(hw_term term) {
    return (hw_value){1, {term}};
}

// A scalar fills every lane. Lanes past the end of a vector are 0.
static inline hw_term hw_lane(hw_value value, int lane) {
    return value.size == 1 ? value.lanes[0] : lane < value.size ? value.lanes[lane] : 0;
}

#endif
