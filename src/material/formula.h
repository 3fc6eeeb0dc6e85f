// Evaluating a shader network into terms of a graph, by the formulas of nodes.h.
#ifndef HW_MATERIAL_FORMULA_H
#define HW_MATERIAL_FORMULA_H

#include "material/graph.h"
#include "material/nodes.h"
#include "material/shader.h"

// What an expression gives: numbers or text, or neither for `none`.
typedef struct hw_operand {
    hw_value value;
    const char *text;
    const char *color_space; // Of the image that `text` names.
} hw_operand;

// The evaluation of one field of a material.
typedef struct hw_evaluation {
    hw_graph *graph;
    const hw_shader_host *host;
    const char *field;
    const char *uv_primvar; // The first that was read.
    hw_map scopes;          // By shader.
    int depth;
} hw_evaluation;

// Returns no value where the surface leaves the field to hw_plain_surface.
hw_value hw_evaluate_surface(hw_evaluation *evaluation, const hw_shader *surface);
hw_value hw_evaluate_plain_surface(hw_evaluation *evaluation);

// The `out` of a definition for one argument.
hw_value hw_evaluate_call(hw_evaluation *evaluation, const hw_node_definition *definition,
                          hw_value argument);

// The definition of that name, or NULL.
const hw_node_definition *hw_find_node(const char *name, size_t size);

#endif
