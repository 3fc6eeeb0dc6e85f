// The operations that formulas are built from. Each gives no value if an operand has none.
#ifndef HW_MATERIAL_FUNCTIONS_H
#define HW_MATERIAL_FUNCTIONS_H

#include "material/formula.h"

enum { HW_MAX_ARGUMENTS = 9 };

typedef struct hw_call {
    hw_evaluation *evaluation;
    int width; // Of the type of the node that calls, or 0.
    hw_operand arguments[HW_MAX_ARGUMENTS];
    int count;
} hw_call;

// Returns false if there is no function of that name.
bool hw_call_function(const hw_call *call, const char *name, size_t size, hw_operand *result);

// Lane by lane. Operands that `op` does not take are the scalar 0.
hw_value hw_apply_to_lanes(hw_graph *graph, hw_op op, hw_value a, hw_value b, hw_value c);

// By letters such as "xyz", "bgr" or "rr01".
hw_value hw_swizzle(hw_graph *graph, hw_value value, const char *letters, size_t count);

// A scalar is repeated, and a vector is cut short or padded as (x, y, 0, 1). A size of 0 is any.
hw_value hw_resize(hw_graph *graph, hw_value value, int size);

// To linear Rec. 709, from a space named as MaterialX, OpenUSD or OpenColorIO does.
hw_value hw_from_color_space(hw_evaluation *evaluation, hw_value color, const char *space);

#endif
