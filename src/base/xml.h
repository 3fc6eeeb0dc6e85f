// XML as a tree: read with expat, or built, and written back. Namespace prefixes are part of names.
#ifndef HW_BASE_XML_H
#define HW_BASE_XML_H

#include "base/file.h"
#include "base/stream.h"

typedef enum hw_xml_kind {
    HW_XML_ELEMENT,
    HW_XML_TEXT,
    HW_XML_MARKUP, // A comment or a processing instruction, with its brackets.
} hw_xml_kind;

typedef struct hw_xml_attribute {
    const char *name, *value;
    struct hw_xml_attribute *next;
} hw_xml_attribute;

// A root element's parent is a nameless element, which also holds the comments around the root.
typedef struct hw_xml {
    hw_xml_kind kind;
    const char *name; // An element's tag, or the content of another kind of node.
    size_t line;      // From 1; 0 in a node that was built.
    hw_xml_attribute *attributes;
    struct hw_xml *parent, *first, *last, *previous, *next;
    hw_arena *arena;
} hw_xml;

// Returns the root element of a file's bytes. Failures name `path` and the line. Depth is within
// max_nesting, and no other file is opened. Space between elements is dropped.
hw_xml *hw_xml_parse(hw_arena *out, hw_bytes bytes, const char *path);

// The first child element, or the next sibling element, with this tag; NULL takes any tag. These
// and hw_xml_get return NULL for what is missing, and pass a NULL element on.
hw_xml *hw_xml_child(const hw_xml *parent, const char *name);
hw_xml *hw_xml_next(const hw_xml *element, const char *name);
const char *hw_xml_get(const hw_xml *element, const char *attribute);

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot have them.
#define HW_XML_EACH(child, parent, name)                                                           \
    for (hw_xml *child = hw_xml_child(parent, name); child; child = hw_xml_next(child, name))
// NOLINTEND(bugprone-macro-parentheses)

// Building. Tags and attribute names are borrowed; values are copied, and escaped when written.
hw_xml *hw_xml_root(hw_arena *out, const char *name);
hw_xml *hw_xml_add(hw_xml *parent, const char *name);
// Adds a copy of `node` and all that is in it. The copy borrows its strings.
hw_xml *hw_xml_add_copy(hw_xml *parent, const hw_xml *node);
// Moves `node` to just before `sibling`.
void hw_xml_move_before(hw_xml *node, hw_xml *sibling);
// Takes a node from its parent. A loop over the siblings may go on from it.
void hw_xml_remove(hw_xml *node);

// Each adds an attribute or replaces its value. Numbers have ten significant digits.
void hw_xml_set(hw_xml *element, const char *attribute, const char *value);
void hw_xml_set_reals(hw_xml *element, const char *attribute, const double *values, size_t count);
void hw_xml_set_real(hw_xml *element, const char *attribute, double value);
void hw_xml_set_vec3(hw_xml *element, const char *attribute, hw_vec3 value);

// The whole document of `root`, indented, in UTF-8.
void hw_xml_print(hw_stream *file, const hw_xml *root);

#endif
