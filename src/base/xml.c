#include "base/xml.h"

#include <expat.h>
#include <math.h>

#include "base/context.h"
#include "base/math.h"
#include "base/number.h"

enum {
    PARSE_BLOCK = 1 << 24, // expat counts bytes in an int.
    DIGITS = 10,
    MAX_INDENT = 32, // Levels. Past it a long chain of bodies would be mostly spaces.
};

static const char SPACE[] = " \t\r\n";

// Building

static hw_xml *add_node(hw_xml *parent, hw_xml_kind kind, const char *name) {
    hw_xml *node = HW_NEW(parent->arena, hw_xml);
    *node =
        (hw_xml){kind, name, .parent = parent, .previous = parent->last, .arena = parent->arena};
    *(parent->last ? &parent->last->next : &parent->first) = node;
    parent->last = node;
    return node;
}

static hw_xml *new_document(hw_arena *out) {
    hw_xml *document = HW_NEW(out, hw_xml);
    document->name = "";
    document->arena = out;
    return document;
}

hw_xml *hw_xml_root(hw_arena *out, const char *name) {
    return hw_xml_add(new_document(out), name);
}

hw_xml *hw_xml_add(hw_xml *parent, const char *name) {
    return add_node(parent, HW_XML_ELEMENT, name);
}

void hw_xml_remove(hw_xml *node) {
    *(node->previous ? &node->previous->next : &node->parent->first) = node->next;
    *(node->next ? &node->next->previous : &node->parent->last) = node->previous;
}

void hw_xml_move_before(hw_xml *node, hw_xml *sibling) {
    hw_xml_remove(node);
    node->parent = sibling->parent;
    node->previous = sibling->previous;
    node->next = sibling;
    *(node->previous ? &node->previous->next : &node->parent->first) = node;
    sibling->previous = node;
}

static void set_borrowed(hw_xml *element, const char *attribute, const char *value) {
    hw_xml_attribute **slot = &element->attributes;
    while (*slot && !hw_equal((*slot)->name, attribute)) {
        slot = &(*slot)->next;
    }
    if (!*slot) {
        *slot = HW_NEW(element->arena, hw_xml_attribute);
    }
    (*slot)->name = attribute;
    (*slot)->value = value;
}

hw_xml *hw_xml_add_copy(hw_xml *parent, const hw_xml *node) {
    hw_xml *copy = add_node(parent, node->kind, node->name);
    hw_xml_attribute **slot = &copy->attributes;
    for (const hw_xml_attribute *at = node->attributes; at; at = at->next, slot = &(*slot)->next) {
        *slot = HW_COPY(parent->arena, hw_xml_attribute, at, 1);
    }
    for (const hw_xml *child = node->first; child; child = child->next) {
        hw_xml_add_copy(copy, child);
    }
    return copy;
}

void hw_xml_set(hw_xml *element, const char *attribute, const char *value) {
    set_borrowed(element, attribute, hw_string_copy(element->arena, value));
}

static char *print_number(char *to, double value) {
    if (fabs(value) < 1e10 && value == (double)(int64_t)value) {
        return hw_print_integer(to, (int64_t)value); // Faster, and never "-0".
    }
    return hw_print_rounded(to, value, DIGITS);
}

void hw_xml_set_reals(hw_xml *element, const char *attribute, const double *values, size_t count) {
    char line[4 * (HW_NUMBER_SIZE + 1)];
    size_t room = count * (HW_NUMBER_SIZE + 1);
    char *start = room <= sizeof line ? line : HW_ALLOC(element->arena, char, room), *end = start;
    for (size_t i = 0; i < count; i++) {
        end = print_number(end, values[i]);
        *end++ = ' ';
    }
    size_t size = (size_t)(end - start) - (count > 0);
    set_borrowed(element, attribute, hw_substring(element->arena, start, size));
}

void hw_xml_set_real(hw_xml *element, const char *attribute, double value) {
    hw_xml_set_reals(element, attribute, &value, 1);
}

void hw_xml_set_vec3(hw_xml *element, const char *attribute, hw_vec3 value) {
    hw_xml_set_reals(element, attribute, (double[]){value.x, value.y, value.z}, 3);
}

// Looking up

static hw_xml *find_element(hw_xml *node, const char *name) {
    while (node && (node->kind != HW_XML_ELEMENT || (name && !hw_equal(node->name, name)))) {
        node = node->next;
    }
    return node;
}

hw_xml *hw_xml_child(const hw_xml *parent, const char *name) {
    return parent ? find_element(parent->first, name) : NULL;
}

hw_xml *hw_xml_next(const hw_xml *element, const char *name) {
    return element ? find_element(element->next, name) : NULL;
}

const char *hw_xml_get(const hw_xml *element, const char *attribute) {
    for (const hw_xml_attribute *at = element ? element->attributes : NULL; at; at = at->next) {
        if (hw_equal(at->name, attribute)) {
            return at->value;
        }
    }
    return NULL;
}

// Parsing

// The arguments of one of expat's handlers.
typedef struct event {
    const char *name, *text;
    size_t size;
    const char **attributes;
} event;

typedef struct reader {
    XML_Parser parser;
    hw_arena *out;
    hw_xml *open;
    size_t depth;
    hw_text text; // expat hands text over in pieces.
    event event;
    hw_status status; // Of the first handler that failed.
} reader;

static void free_parser(void *parser) {
    XML_ParserFree(parser);
}

static hw_xml *add_parsed(reader *r, hw_xml_kind kind, const char *name) {
    hw_xml *node = add_node(r->open, kind, name);
    node->line = XML_GetCurrentLineNumber(r->parser);
    return node;
}

static bool has_text(const hw_xml *element) {
    const hw_xml *child = element->first;
    while (child && child->kind != HW_XML_TEXT) {
        child = child->next;
    }
    return child != NULL;
}

static void flush_text(reader *r) {
    const char *text = hw_text_string(&r->text);
    if (text[strspn(text, SPACE)]) {
        add_parsed(r, HW_XML_TEXT, hw_string_copy(r->out, text));
    }
    r->text.count = 0;
}

static void start_element(hw_task *task, void *user) {
    reader *r = user;
    HW_CHECK_LIMIT(task, max_nesting, ++r->depth, "levels of XML elements");
    flush_text(r);
    r->open = add_parsed(r, HW_XML_ELEMENT, hw_string_copy(r->out, r->event.name));
    hw_xml_attribute **slot = &r->open->attributes;
    for (const char **pair = r->event.attributes; *pair; pair += 2, slot = &(*slot)->next) {
        *slot = HW_NEW(r->out, hw_xml_attribute);
        (*slot)->name = hw_string_copy(r->out, pair[0]);
        (*slot)->value = hw_string_copy(r->out, pair[1]);
    }
}

static void end_element(hw_task *task, void *user) {
    (void)task;
    reader *r = user;
    flush_text(r);
    r->open = r->open->parent;
    r->depth--;
}

static void add_text(hw_task *task, void *user) {
    (void)task;
    reader *r = user;
    hw_append_bytes(&r->text, r->event.text, r->event.size);
}

static void add_markup(hw_task *task, void *user) {
    (void)task;
    reader *r = user;
    flush_text(r);
    add_parsed(r, HW_XML_MARKUP,
               r->event.name ? hw_format(r->out, "<?%s %s?>", r->event.name, r->event.text)
                             : hw_format(r->out, "<!--%s-->", r->event.text));
}

// A failure waits until expat has returned, since a parser that is jumped out of cannot be freed.
static void handle(reader *r, void (*work)(hw_task *task, void *user), event what) {
    r->event = what;
    if (r->status == HW_OK) {
        r->status = hw_catch(hw_arena_task(r->out), work, r);
    }
    if (r->status != HW_OK) {
        XML_StopParser(r->parser, XML_FALSE);
    }
}

static void on_start(void *user, const char *name, const char **attributes) {
    handle(user, start_element, (event){name, .attributes = attributes});
}

static void on_end(void *user, const char *name) {
    handle(user, end_element, (event){.name = name});
}

static void on_text(void *user, const char *text, int size) {
    handle(user, add_text, (event){.text = text, .size = (size_t)size});
}

static void on_comment(void *user, const char *text) {
    handle(user, add_markup, (event){.text = text});
}

static void on_instruction(void *user, const char *target, const char *text) {
    handle(user, add_markup, (event){target, .text = text});
}

// Without a handler, expat would skip the entity and say nothing.
static int refuse_entity(XML_Parser parser, const char *context, const char *base,
                         const char *system_id, const char *public_id) {
    (void)parser, (void)context, (void)base, (void)system_id, (void)public_id;
    return XML_STATUS_ERROR;
}

// One that an external DTD might define. That is never loaded.
static void on_skipped_entity(void *user, const char *name, int is_parameter) {
    (void)name, (void)is_parameter;
    XML_StopParser(((reader *)user)->parser, false);
}

// ROS and MuJoCo read such files, so their authors do not know what XML forbids in them.
static const char *advice_for(enum XML_Error error) {
    if (error == XML_ERROR_UNKNOWN_ENCODING || error == XML_ERROR_INCORRECT_ENCODING) {
        return "; save the file as UTF-8, and declare encoding=\"utf-8\"";
    }
    if (error == XML_ERROR_MISPLACED_XML_PI) {
        return "; nothing may come before <?xml, not even a blank line or a comment";
    }
    return error == XML_ERROR_INVALID_TOKEN
               ? "; look for text that is not UTF-8, a bare & or <, or -- within a comment"
               : "";
}

hw_xml *hw_xml_parse(hw_arena *out, hw_bytes bytes, const char *path) {
    hw_task *task = hw_arena_task(out);
    hw_arena *scratch = hw_scratch_begin(task);
    const char *subject = hw_set_subject(task, path);
    // A byte order mark outranks the declared encoding, which editors leave as it was.
    hw_bytes text = hw_decode_text(scratch, bytes, path);
    XML_Parser parser = XML_ParserCreate(text.data == bytes.data ? NULL : "UTF-8");
    if (!parser) {
        hw_fail(task, HW_ERROR_MEMORY, "out of memory");
    }
    hw_defer(scratch, free_parser, parser);

    reader r = {parser, out, new_document(out), .text = {.arena = scratch}};
    XML_SetUserData(parser, &r);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_SetCommentHandler(parser, on_comment);
    XML_SetProcessingInstructionHandler(parser, on_instruction);
    XML_SetExternalEntityRefHandler(parser, refuse_entity);
    XML_SetSkippedEntityHandler(parser, on_skipped_entity);
    do {
        size_t size = text.size < PARSE_BLOCK ? text.size : PARSE_BLOCK;
        enum XML_Status status = XML_Parse(parser, text.data, (int)size, size == text.size);
        if (r.status != HW_OK) {
            task->error.status = r.status;
            hw_raise(task, &task->error);
        }
        if (status != XML_STATUS_OK) {
            enum XML_Error error = XML_GetErrorCode(parser);
            hw_fail(
                task, HW_ERROR_INPUT, "line %lu: bad XML at column %lu: %s%s",
                XML_GetCurrentLineNumber(parser), XML_GetCurrentColumnNumber(parser) + 1,
                XML_ErrorString(error == XML_ERROR_ABORTED ? XML_ERROR_UNDEFINED_ENTITY : error),
                advice_for(error));
        }
        text = (hw_bytes){text.data + size, text.size - size};
    } while (text.size > 0);
    hw_set_subject(task, subject);
    hw_scratch_end(scratch);
    return hw_xml_child(r.open, NULL);
}

// Printing. It does not recurse, since a built tree may be as deep as a chain of links is long.

typedef struct printer {
    hw_text *text;
    size_t depth;
    const hw_xml *verbatim; // The outermost open element with text, where space would be content.
} printer;

static void start_line(printer *p) {
    if (!p->verbatim) {
        hw_append_char(p->text, '\n');
        for (size_t level = hw_min_size(p->depth, MAX_INDENT); level > 0; level--) {
            hw_append_bytes(p->text, "  ", 2);
        }
    }
}

// Line ends, tabs and quotes stay readable, unlike those in an attribute.
static void print_text(printer *p, const char *text) {
    static const char PLAIN[] = "\n\t\"'";
    while (*text) {
        size_t size = strcspn(text, PLAIN);
        hw_append_xml(p->text, hw_substring(p->text->arena, text, size));
        text += size;
        size = strspn(text, PLAIN);
        hw_append_bytes(p->text, text, size);
        text += size;
    }
}

static void open_element(printer *p, const hw_xml *element) {
    hw_append_char(p->text, '<');
    hw_append(p->text, element->name);
    for (const hw_xml_attribute *at = element->attributes; at; at = at->next) {
        hw_append_char(p->text, ' ');
        hw_append(p->text, at->name);
        hw_append(p->text, "=\"");
        hw_append_xml(p->text, at->value);
        hw_append_char(p->text, '"');
    }
    hw_append(p->text, element->first ? ">" : "/>");
    p->depth += element->first != NULL;
    if (!p->verbatim && has_text(element)) {
        p->verbatim = element;
    }
}

static void close_element(printer *p, const hw_xml *element) {
    p->depth--;
    start_line(p);
    hw_append(p->text, "</");
    hw_append(p->text, element->name);
    hw_append_char(p->text, '>');
    if (p->verbatim == element) {
        p->verbatim = NULL;
    }
}

void hw_xml_print(hw_stream *file, const hw_xml *root) {
    printer p = {&file->text};
    hw_append(p.text, "<?xml version=\"1.0\" encoding=\"utf-8\"?>");
    const hw_xml *document = root->parent;
    for (const hw_xml *node = document->first; node;) {
        hw_spill(file);
        start_line(&p);
        if (node->kind == HW_XML_ELEMENT) {
            open_element(&p, node);
        } else if (node->kind == HW_XML_TEXT) {
            print_text(&p, node->name);
        } else {
            hw_append(p.text, node->name);
        }
        if (node->first) {
            node = node->first;
            continue;
        }
        while (!node->next && node->parent != document) {
            node = node->parent;
            close_element(&p, node);
        }
        node = node->next;
    }
    hw_append_char(p.text, '\n');
}
