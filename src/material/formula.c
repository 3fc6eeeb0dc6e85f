// Formulas are evaluated as they are parsed. They are ours and not the user's, so a mistake in one
// is an internal error.
#include "material/formula.h"

#include <ctype.h>

#include "base/number.h"
#include "base/text.h"
#include "material/functions.h"

// Of names and calls within each other. A node in a chain takes two or three.
enum { MAX_DEPTH = 400 };

static const hw_value ZERO = {1};

typedef struct word {
    const char *start;
    size_t size;
} word;

typedef struct binding {
    const char *expression;
    hw_operand operand;
} binding;

// One node of the network, or one call of a definition.
typedef struct scope {
    hw_evaluation *evaluation;
    const hw_node_definition *definition;
    const hw_shader *shader;
    const hw_call *call;
    int width;
    bool is_color;
    HW_ARRAY(binding) known;
} scope;

typedef struct parser {
    scope *scope;
    const char *at;
    bool skipping; // Within a branch that is not taken.
} parser;

static hw_operand parse_expression(parser *in);
static hw_operand read_output(hw_evaluation *evaluation, const hw_shader *shader,
                              const char *output);

static word word_of(const char *string) {
    return (word){string, strlen(string)};
}

static bool is_word(word name, const char *string) {
    return strncmp(string, name.start, name.size) == 0 && !string[name.size];
}

static bool has_value(hw_operand operand) {
    return operand.value.size || operand.text;
}

static hw_task *task_of(const scope *within) {
    return hw_arena_task(within->evaluation->graph->arena);
}

static hw_operand number(hw_graph *graph, double value) {
    return (hw_operand){hw_graph_numbers(graph, &value, 1)};
}

static const hw_node_definition *find_longest(const char *name, size_t size, bool whole) {
    static const hw_node_definition *const LISTS[] = {hw_pattern_nodes, hw_surface_nodes};
    const hw_node_definition *best = NULL;
    for (size_t i = 0; i < HW_COUNT_OF(LISTS); i++) {
        for (const hw_node_definition *node = LISTS[i]; node->name; node++) {
            size_t length = node->name[0] == name[0] ? strlen(node->name) : SIZE_MAX;
            if (length > size || memcmp(node->name, name, length) != 0) {
                continue;
            }
            if (length == size) {
                return node;
            }
            // A type or a variant may follow, as in "mix_color3" and "OmniSurfaceLite".
            bool ends = name[length] == '_' || isupper((unsigned char)name[length]);
            best = !whole && ends && (!best || length > strlen(best->name)) ? node : best;
        }
    }
    return best;
}

const hw_node_definition *hw_find_node(const char *name, size_t size) {
    return find_longest(name, size, true);
}

static const hw_node_definition *definition_of(const hw_shader *shader) {
    static const char *const PREFIXES[] = {"ND_logical_", "ND_", "MayaND_"};
    const char *id = shader->id;
    for (size_t i = 0; i < HW_COUNT_OF(PREFIXES); i++) {
        id += hw_starts_with(id, PREFIXES[i]) ? strlen(PREFIXES[i]) : 0;
    }
    return strstr(id, "_matrix") ? NULL : find_longest(id, strlen(id), false);
}

bool hw_is_known_shader(const hw_shader *shader) {
    return definition_of(shader) != NULL;
}

// The last type that an id names is that of the node's output.
static void read_type(scope *node) {
    static const char *const TYPES[] = {"_float", "_vector", "_color"};
    for (const char *at = node->shader->id; *at; at++) {
        for (size_t i = 0; i < HW_COUNT_OF(TYPES) && *at == '_'; i++) {
            if (hw_starts_with(at, TYPES[i])) {
                char digit = at[strlen(TYPES[i])];
                node->width = digit >= '2' && digit <= '4' ? digit - '0' : i == 0;
                node->is_color = hw_equal(TYPES[i], "_color");
            }
        }
    }
}

// The expression that a list gives to `name`, or NULL. `index` is its place in the list.
static const char *find_statement(const char *list, word name, int *index) {
    for (*index = 0; *list; ++*index) {
        list += *list == ' ';
        if (strncmp(list, name.start, name.size) == 0 && list[name.size] == ' ') {
            return list + name.size + strlen(" = ");
        }
        list = strchr(list, ';') + 1;
    }
    return NULL;
}

static hw_operand read_input(hw_evaluation *evaluation, const hw_shader_input *input) {
    hw_graph *graph = evaluation->graph;
    hw_operand operand = {0};
    if (input->source) {
        operand = read_output(evaluation, input->source, input->output);
        operand.value = hw_resize(graph, operand.value, input->size);
    }
    if (has_value(operand)) {
        return operand;
    }
    operand =
        (hw_operand){hw_graph_numbers(graph, input->numbers, input->has_numbers * input->size),
                     input->text, input->color_space};
    if (input->color_space && operand.value.size >= 3) {
        operand.value = hw_from_color_space(evaluation, operand.value, input->color_space);
    }
    return operand;
}

static const hw_shader_input *find_input(const hw_shader *shader, word name) {
    for (size_t i = 0; shader && i < shader->inputs.count; i++) {
        if (is_word(name, shader->inputs.items[i].name)) {
            return &shader->inputs.items[i];
        }
    }
    return NULL;
}

const hw_shader_input *hw_find_shader_input(const hw_shader *shader, const char *name) {
    return find_input(shader, word_of(name));
}

// Evaluates a statement once in each scope. An authored `input` comes before its default.
static hw_operand evaluate(scope *within, const char *expression, const hw_shader_input *input) {
    for (size_t i = 0; i < within->known.count; i++) {
        if (within->known.items[i].expression == expression) {
            return within->known.items[i].operand;
        }
    }
    hw_evaluation *evaluation = within->evaluation;
    if (++evaluation->depth > MAX_DEPTH) {
        hw_fail(task_of(within), HW_ERROR_UNSUPPORTED, "its shader network is nested too deeply");
    }
    hw_operand operand = input ? read_input(evaluation, input) : (hw_operand){0};
    if (!has_value(operand)) {
        operand = parse_expression(&(parser){within, expression});
    }
    evaluation->depth--;
    HW_PUSH(evaluation->graph->arena, &within->known, (binding){expression, operand});
    return operand;
}

static hw_operand read_constant(const scope *within, word name) {
    hw_graph *graph = within->evaluation->graph;
    hw_operand operand = {0};
    if (is_word(name, "uv")) {
        operand.value = hw_graph_uv(graph);
    } else if (is_word(name, "point")) {
        for (int axis = 0; axis < 3; axis++) {
            operand.value.lanes[operand.value.size++] =
                hw_graph_add(graph, (hw_instruction){HW_OP_POSITION, .k = {axis}});
        }
    } else if (is_word(name, "width")) {
        operand = number(graph, within->width);
    } else if (is_word(name, "is_color")) {
        operand = number(graph, within->is_color);
    } else if (is_word(name, "field")) {
        operand.text = within->evaluation->field;
    } else if (!is_word(name, "none")) {
        hw_fail(task_of(within), HW_ERROR_INTERNAL, "the formula of %s has no %.*s",
                within->definition->name, (int)name.size, name.start);
    }
    return operand;
}

static hw_operand read_name(scope *within, word name) {
    int index;
    const char *expression = find_statement(within->definition->inputs, name, &index);
    if (expression && within->call && index < within->call->count) {
        return within->call->arguments[index];
    }
    if (expression) {
        return evaluate(within, expression, find_input(within->shader, name));
    }
    expression = find_statement(within->definition->body, name, &index);
    return expression ? evaluate(within, expression, NULL) : read_constant(within, name);
}

static hw_operand call_definition(const hw_node_definition *definition, const hw_call *call,
                                  bool is_color) {
    scope callee = {call->evaluation, definition, NULL, call, call->width, is_color};
    return read_name(&callee, word_of("out"));
}

hw_value hw_evaluate_call(hw_evaluation *evaluation, const hw_node_definition *definition,
                          hw_value argument) {
    hw_call call = {evaluation, argument.size, {{argument}}, 1};
    return call_definition(definition, &call, true).value;
}

static bool accept(parser *in, const char *token) {
    while (*in->at == ' ') {
        in->at++;
    }
    bool found = *in->at == *token && hw_starts_with(in->at, token);
    in->at += found ? strlen(token) : 0;
    return found;
}

static word parse_word(parser *in) {
    word name = {in->at, 0};
    for (; isalnum((unsigned char)*in->at) || *in->at == '_'; in->at++) {
        name.size++;
    }
    return name;
}

static hw_operand parse_call(parser *in, word name) {
    scope *within = in->scope;
    hw_call call = {within->evaluation, within->width};
    do {
        call.arguments[call.count++] = parse_expression(in);
    } while (call.count < HW_MAX_ARGUMENTS && accept(in, ","));
    accept(in, ")");
    hw_operand result = {0};
    if (in->skipping || hw_call_function(&call, name.start, name.size, &result)) {
        return result;
    }
    const hw_node_definition *definition = hw_find_node(name.start, name.size);
    return definition ? call_definition(definition, &call, within->is_color)
                      : read_constant(within, name);
}

static hw_operand parse_primary(parser *in) {
    hw_graph *graph = in->scope->evaluation->graph;
    if (accept(in, "(")) {
        hw_operand inner = parse_expression(in);
        accept(in, ")");
        return inner;
    }
    if (accept(in, "'")) {
        const char *start = in->at;
        in->at = strchr(start, '\'') + 1;
        return (hw_operand){.text =
                                hw_substring(graph->arena, start, (size_t)(in->at - 1 - start))};
    }
    if (isdigit((unsigned char)*in->at)) {
        double value;
        in->at = hw_parse_real(in->at, strchr(in->at, ';'), &value);
        return number(graph, value);
    }
    word name = parse_word(in);
    if (accept(in, "(")) {
        return parse_call(in, name);
    }
    return in->skipping ? (hw_operand){0} : read_name(in->scope, name);
}

static hw_value apply(const parser *in, hw_op op, hw_value a, hw_value b) {
    return hw_apply_to_lanes(in->scope->evaluation->graph, op, a, b, ZERO);
}

static hw_value subtract(const parser *in, hw_value a, hw_value b) {
    hw_value minus_one = number(in->scope->evaluation->graph, -1).value;
    return apply(in, HW_OP_ADD, a, apply(in, HW_OP_MULTIPLY, b, minus_one));
}

static hw_operand parse_factor(parser *in) {
    if (accept(in, "-")) {
        return (hw_operand){subtract(in, ZERO, parse_factor(in).value)};
    }
    hw_operand operand = parse_primary(in);
    if (accept(in, ".")) {
        word letters = parse_word(in);
        return (hw_operand){
            hw_swizzle(in->scope->evaluation->graph, operand.value, letters.start, letters.size)};
    }
    return operand;
}

static hw_operand parse_product(parser *in) {
    hw_operand left = parse_factor(in);
    while (accept(in, "*") || accept(in, "/")) {
        hw_op op = in->at[-1] == '*' ? HW_OP_MULTIPLY : HW_OP_DIVIDE;
        left = (hw_operand){apply(in, op, left.value, parse_factor(in).value)};
    }
    return left;
}

static hw_operand parse_sum(parser *in) {
    hw_operand left = parse_product(in);
    while (accept(in, "+") || accept(in, "-")) {
        bool adds = in->at[-1] == '+';
        hw_value right = parse_product(in).value;
        left = (hw_operand){adds ? apply(in, HW_OP_ADD, left.value, right)
                                 : subtract(in, left.value, right)};
    }
    return left;
}

static hw_operand parse_comparison(parser *in) {
    hw_graph *graph = in->scope->evaluation->graph;
    hw_operand left = parse_sum(in);
    if (!accept(in, "<") && !accept(in, ">") && !accept(in, "=")) {
        return left;
    }
    char relation = in->at[-1];
    bool or_equal = accept(in, "=");
    hw_operand right = parse_sum(in);
    if (left.text && right.text) {
        return number(graph, hw_equal(left.text, right.text));
    }
    hw_value less = apply(in, HW_OP_LESS, left.value, right.value);
    hw_value more = apply(in, HW_OP_LESS, right.value, left.value);
    if (!or_equal) {
        return (hw_operand){relation == '<' ? less : more};
    }
    hw_value holds = number(graph, 1).value;
    holds = relation == '<' ? holds : subtract(in, holds, less);
    return (hw_operand){relation == '>' ? holds : subtract(in, holds, more)};
}

static hw_operand parse_unless(parser *in, bool skip, hw_operand (*parse)(parser *in)) {
    bool was_skipping = in->skipping;
    in->skipping |= skip;
    hw_operand operand = parse(in);
    in->skipping = was_skipping;
    return operand;
}

static hw_operand parse_expression(parser *in) {
    hw_operand first = parse_comparison(in);
    while (accept(in, "??")) {
        hw_operand other = parse_unless(in, has_value(first), parse_comparison);
        first = has_value(first) ? first : other;
    }
    if (!accept(in, "?")) {
        return first;
    }
    // A branch that is not taken reads no images, and warns of nothing.
    hw_graph *graph = in->scope->evaluation->graph;
    double condition = 0;
    bool decided =
        first.value.size == 0 ||
        (first.value.size == 1 && hw_graph_is_constant(graph, first.value.lanes[0], &condition));
    hw_operand yes = parse_unless(in, decided && condition == 0, parse_expression);
    accept(in, ":");
    hw_operand no =
        parse_unless(in, decided && (condition != 0 || !first.value.size), parse_expression);
    if (decided && first.value.size) {
        return condition != 0 ? yes : no;
    }
    return (hw_operand){hw_apply_to_lanes(graph, HW_OP_SELECT, first.value, yes.value, no.value)};
}

// A node that we do not know passes on its main input, which is the nearest that we can do.
static const hw_node_definition UNKNOWN_PATTERN = {"unknown", "in = none; default = none;",
                                                   "out = in ?? default;"};

static scope *scope_of(hw_evaluation *evaluation, const hw_shader *shader, bool is_surface) {
    hw_arena *arena = evaluation->graph->arena;
    hw_map_value *slot = hw_map_insert(arena, &evaluation->scopes, (uintptr_t)shader, NULL);
    if (!slot->pointer) {
        scope node = {evaluation, definition_of(shader), shader};
        read_type(&node);
        if (!node.definition) {
            hw_warn(
                task_of(&node),
                "shader %s (%s) cannot be baked, and takes the nearest values that its inputs give",
                shader->name, shader->id);
            node.definition = is_surface ? &hw_unknown_surface : &UNKNOWN_PATTERN;
        }
        slot->pointer = HW_COPY(arena, scope, &node, 1);
    }
    return slot->pointer;
}

static hw_operand read_statement(scope *node, const char *name) {
    int index;
    const char *expression = find_statement(node->definition->body, word_of(name), &index);
    return expression ? evaluate(node, expression, NULL) : (hw_operand){0};
}

static bool defines(const scope *node, const char *name) {
    int index;
    return find_statement(node->definition->body, word_of(name), &index) != NULL;
}

hw_value hw_evaluate_plain_surface(hw_evaluation *evaluation) {
    return read_statement(&(scope){evaluation, &hw_plain_surface}, evaluation->field).value;
}

static hw_operand read_output(hw_evaluation *evaluation, const hw_shader *shader,
                              const char *output) {
    scope *node = scope_of(evaluation, shader, strstr(shader->id, "_surfaceshader"));
    if (defines(node, "Diffuse")) {
        hw_value value = read_statement(node, evaluation->field).value;
        return (hw_operand){value.size ? value : hw_evaluate_plain_surface(evaluation)};
    }
    if (!hw_equal(output, "out") && defines(node, output)) {
        return read_statement(node, output);
    }
    hw_operand operand = read_statement(node, "out");
    if (!defines(node, "width")) {
        operand.value = hw_resize(evaluation->graph, operand.value, node->width);
    }
    return operand;
}

hw_value hw_evaluate_surface(hw_evaluation *evaluation, const hw_shader *surface) {
    evaluation->scopes = (hw_map){0};
    scope *node = scope_of(evaluation, surface, true);
    if (defines(node, "Diffuse")) {
        return read_statement(node, evaluation->field).value;
    }
    // A plain colour may stand as a surface. Nodes that mix or pass on surfaces have no width.
    if (node->width > 0 && !hw_equal(evaluation->field, "Diffuse")) {
        return (hw_value){0};
    }
    return read_output(evaluation, surface, "out").value;
}
