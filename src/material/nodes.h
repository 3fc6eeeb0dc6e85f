// What each shader node computes, as formulas.
//
// Both strings of a definition are lists of `name = expression;`, and a name is evaluated only when
// it is used. Expressions have C's arithmetic, comparisons and `?:`, lane by lane, and also:
//
//     v.xy        picks lanes          vec(a, b)   joins them         'text'   is a string
//     none        is no value, and makes whatever uses it none
//     a ?? b      is b where a is none
//     f(a, b)     is the `out` of another definition, or one in functions.c
//     uv, point (on the mesh), width (the lanes of the node's type), is_color, field (see below)
//
// `out` is cut or padded to the last type in the node's id, unless the body gives its own `width`.
// A surface is evaluated once for each field of hw_material, such as `Diffuse`, and so is a node
// that combines surfaces, through its `out`.
#ifndef HW_MATERIAL_NODES_H
#define HW_MATERIAL_NODES_H

#include <stddef.h>

typedef struct hw_node_definition {
    const char *name;
    const char *inputs; // With their defaults, in the order of a call's arguments.
    const char *body;
} hw_node_definition;

// Each list ends with a NULL name.
extern const hw_node_definition hw_pattern_nodes[], hw_surface_nodes[];

// The fields that a surface leaves out, and a guess at a surface that we do not know.
extern const hw_node_definition hw_plain_surface, hw_unknown_surface;

#endif
