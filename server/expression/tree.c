/* Builds nodes, and resolves the names of fields. Runs on the thread that makes a plan. */
#include "server/expression/tree.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/invariant.h"
#include "server/expression/functions.h"

struct compiled_regex {
    struct compiled_regex *next;
    struct search *search;
    size_t size;
    uint8_t text[];
};

void tree_fini(struct tree *tree)
{
    for (struct node *node; (node = tree->first); free(node)) {
        tree->first = node->next;
        if (node->state)
            node->function->release(node->state);
    }
    for (struct compiled_regex *regex; (regex = tree->regexes); free(regex)) {
        tree->regexes = regex->next;
        if (regex->search)
            search_free(regex->search);
    }
    string_list_fini(&tree->layout_names);
    free(tree->groups);
}

/* A name stands for other groups once more of them have been offered. */
static bool is_same_call(const struct tree *tree, const struct node *node, const struct function *function,
                         const struct function_call *call)
{
    return node->function == function &&
           memcmp(node->arguments, call->arguments, sizeof node->arguments) == 0 &&
           bytes_equal(node->constant, call->constant) &&
           (!node_calls(node, "capture") || node->captures.count == tree_find_groups(tree, node->name, NULL));
}

static struct bytes name_of(const struct node *node)
{
    const struct node *source = node->arguments[node_calls(node, "if")];
    return node->function->name[0] == '_'         ? bytes_of(node->function->name)
           : source && !node_calls(node, "named") ? source->name
                                                  : node->constant;
}

static bool is_duration(const struct node *node)
{
    const struct node *const *arguments = node->arguments;
    if (node_type(node) != TYPE_NUMBER)
        return false;
    if (node_calls(node, "constant"))
        return number_is_duration(node->constant);
    bool has_two = arguments[0] && arguments[1];
    if (has_two && node_calls(node, "*"))
        return arguments[0]->is_duration != arguments[1]->is_duration;
    if (has_two && node_calls(node, "/"))
        return arguments[0]->is_duration && !arguments[1]->is_duration &&
               node_calls(arguments[1], "constant");
    bool are_all = node->function->unit_rule == UNIT_KEPT;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++)
        are_all &= !arguments[i] || node_type(arguments[i]) != TYPE_NUMBER || arguments[i]->is_duration;
    return are_all;
}

static bool prepare(struct node *node, struct tree *tree, struct error *error)
{
    const struct function *function = node->function;
    if (tree->count > TREE_MAX_NODES)
        return error_set(error, "the query has more operations than the limit of %d", TREE_MAX_NODES);
    if (node->depth > TREE_MAX_DEPTH)
        return error_set(error, "with the fields of --let, it is nested deeper than the limit of %d",
                         EXPRESSION_MAX_DEPTH);
    if (function->arguments[1] == TYPE_REGEX && !(node->search = tree_compile(tree, node->constant, error)))
        return false;
    return !function->prepare || function->prepare(node, tree, error);
}

const struct node *tree_add(struct tree *tree, const struct function *function, struct function_call call,
                            struct error *error)
{
    struct node *node = tree->first;
    while (node && !is_same_call(tree, node, function, &call))
        node = node->next;
    if (node)
        return node;
    if (!(node = calloc(1, sizeof *node + call.constant.size))) {
        (void)error_no_memory(error);
        return NULL;
    }
    if (call.constant.size > 0)
        memcpy(node + 1, call.constant.data, call.constant.size);
    node->function = function;
    node->constant = (struct bytes){(const uint8_t *)(node + 1), call.constant.size};
    node->dependencies = function->dependencies;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
        const struct node *argument = node->arguments[i] = call.arguments[i];
        node->dependencies |= argument ? argument->dependencies : 0;
        if (argument && argument->depth >= node->depth)
            node->depth = argument->depth + 1;
    }
    node->name = name_of(node);
    node->is_duration = is_duration(node);
    node->place = tree->count++;
    tree->last = *(tree->last ? &tree->last->next : &tree->first) = node;
    tree->size_bytes += sizeof *node + call.constant.size;
    return prepare(node, tree, error) ? node : NULL;
}

/* Each branch of a choice is read by itself, in its own unit. */
static const struct node *convert_choice(struct tree *tree, const struct node *choice, struct error *error)
{
    struct function_call call = {"if", .result = TYPE_NUMBER};
    memcpy((void *)call.arguments, (const void *)choice->arguments, sizeof call.arguments);
    if (!choice->as_number)
        ((struct node *)choice)->as_number = tree_call(tree, call, error);
    return choice->as_number;
}

const struct node *tree_convert(struct tree *tree, const struct node *node, enum column_type type,
                                struct error *error)
{
    enum column_type given = node_type(node) == TYPE_LEVEL ? TYPE_TEXT : node_type(node);
    if (given == type || node_type(node) == type)
        return node;
    if (given == TYPE_TEXT && node_calls(node, ""))
        return tree_convert(tree, node->arguments[0], type, error);
    if (given == TYPE_TEXT && type == TYPE_NUMBER && node_calls(node, "if"))
        return convert_choice(tree, node, error);
    const struct function *conversion = function_find(bytes_of(""), given, type);
    if (conversion && conversion->arguments[0] == given)
        return tree_add(tree, conversion, (struct function_call){.arguments = {node}}, error);
    error_write(error, type == TYPE_TIME
                           ? "this is no time; a log's time is _time, and --time-field chooses it"
                           : "this is a value, and no condition; compare it with something");
    return NULL;
}

const struct node *tree_call(struct tree *tree, struct function_call call, struct error *error)
{
    const struct node *first = call.arguments[0];
    const struct function *function =
        function_find(bytes_of(call.name), first ? node_type(first) : TYPE_NONE, call.result);
    INVARIANT(function);
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
        if (call.arguments[i] &&
            !(call.arguments[i] = tree_convert(tree, call.arguments[i], function->arguments[i], error)))
            return NULL;
    }
    if (function->unit_rule != UNIT_IGNORED && tree->share_unit &&
        !tree->share_unit(tree->context, &call, error))
        return NULL;
    return tree_add(tree, function, call, error);
}

const struct node *tree_negate(struct tree *tree, const struct node *node, struct error *error)
{
    return node ? tree_call(tree, (struct function_call){"not", .arguments = {node}}, error) : NULL;
}

const struct node *tree_keep(struct tree *tree, const struct node *node, enum column_type type,
                             struct error *error)
{
    struct node *kept = node ? (struct node *)tree_convert(tree, node, type, error) : NULL;
    if (kept)
        kept->is_kept = true;
    return kept;
}

static const struct node *capture_or_field(struct tree *tree, struct bytes name, struct error *error)
{
    const char *function = tree_find_groups(tree, name, NULL) > 0 ? "capture" : "field";
    const struct node *node = tree_call(tree, (struct function_call){function, .constant = name}, error);
    if (node && node_calls(node, "field") && node->layout_place < LAYOUT_MAX_FIELDS)
        tree->optional_fields &= ~(UINT64_C(1) << node->layout_place);
    return node;
}

const struct node *tree_optional_field(struct tree *tree, const char *name, struct error *error)
{
    size_t place = tree->layout_names.count;
    const struct node *node =
        tree_call(tree, (struct function_call){"field", .constant = bytes_of(name)}, error);
    if (node && node->layout_place == place && place < LAYOUT_MAX_FIELDS)
        tree->optional_fields |= UINT64_C(1) << place;
    return node;
}

uint64_t tree_named_fields(const struct tree *tree)
{
    size_t count = tree->layout_names.count;
    return ~tree->optional_fields & (count < LAYOUT_MAX_FIELDS ? (UINT64_C(1) << count) - 1 : UINT64_MAX);
}

void tree_keep_optional(struct tree *tree, uint64_t named_fields)
{
    tree->optional_fields = ~named_fields;
}

const struct node *tree_field(struct tree *tree, struct bytes name, struct error *error)
{
    const struct function *ready =
        bytes_start_with(name, bytes_of("_")) ? function_find(name, TYPE_NONE, TYPE_NONE) : NULL;
    if (!ready)
        return capture_or_field(tree, name, error);
    /* A named group hides what the layout gives, even under the name of a ready-made field. */
    bool is_hidden = ready->fields[0] && tree_find_groups(tree, name, NULL) > 0;
    if (is_hidden && ready->result != TYPE_LEVEL)
        return capture_or_field(tree, name, error);
    struct function_call call = {0};
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS && ready->fields[i]; i++) {
        if (!(call.arguments[i] =
                  capture_or_field(tree, is_hidden ? name : bytes_of(ready->fields[i]), error)))
            return NULL;
    }
    return tree_add(tree, ready, call, error);
}

bool tree_depends_on(const struct tree *tree, unsigned dependencies)
{
    const struct node *node = tree->first;
    while (node && !(node->dependencies & dependencies))
        node = node->next;
    return node != NULL;
}

bool tree_calls(const struct tree *tree, const char *name)
{
    const struct node *node = tree->first;
    while (node && !node_calls(node, name))
        node = node->next;
    return node != NULL;
}

/* The plan reserves a tree's memory once it is whole, and a short regex can have much machine code. */
static bool still_fits(const struct tree *tree, struct error *error)
{
    struct reservation trial = {0};
    bool fits = reservation_resize(&trial, tree->size_bytes);
    reservation_release(&trial);
    return fits || error_set(error, "the regexes need more memory than --max-memory leaves");
}

const struct search *tree_compile(struct tree *tree, struct bytes regex, struct error *error)
{
    struct compiled_regex *known = tree->regexes;
    while (known && !bytes_equal((struct bytes){known->text, known->size}, regex))
        known = known->next;
    if (known)
        return known->search;
    if (!(known = malloc(sizeof *known + regex.size))) {
        (void)error_no_memory(error);
        return NULL;
    }
    *known =
        (struct compiled_regex){tree->regexes, search_new(regex, false, tree->kernels, error), regex.size};
    memcpy(known->text, regex.data, regex.size);
    tree->regexes = known;
    tree->size_bytes += regex.size + (known->search ? search_size_bytes(known->search) : 0);
    return known->search && still_fits(tree, error) ? known->search : NULL;
}

bool tree_offer_groups(struct tree *tree, struct capture source, struct error *error)
{
    for (source.place = 0; source.regex && source.place < regex_name_count(source.regex); source.place++) {
        if (!ARRAY_RESERVE(tree->groups, tree->group_capacity, tree->group_count + 1))
            return error_no_memory(error);
        tree->groups[tree->group_count++] = source;
        tree->size_bytes += 2 * sizeof source; /* its place in an array that doubles */
    }
    return true;
}

size_t tree_find_groups(const struct tree *tree, struct bytes name, struct capture *found)
{
    size_t count = 0;
    for (size_t i = 0; i < tree->group_count; i++) {
        const struct capture *group = &tree->groups[i];
        if (!bytes_equal(bytes_of(regex_name(group->regex, group->place)), name))
            continue;
        if (found)
            found[count] = *group;
        count++;
    }
    return count;
}
