/* Lowers names, values and calls. Runs on the thread that makes a plan. */
#include "server/expression/lowering.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "proto/query/query_lists.h"
#include "server/expression/functions.h"
#include "server/expression/geoip.h"

const struct node *lowering_fail(struct lowering *lowering, const struct term *term)
{
    if (!lowering->is_blamed)
        (void)expression_blame(lowering->expression, term, lowering->error);
    lowering->is_blamed = true;
    return NULL;
}

#define FAIL(lowering, term, ...)                                                                            \
    (error_write((lowering)->error, __VA_ARGS__), lowering_fail((lowering), (term)))

static const struct node *call(struct lowering *lowering, struct function_call what)
{
    return tree_call(lowering->tree, what, lowering->error);
}

/* ---- Names ---- */

/* A text that is worked out gets the name, for messages and for the unit that it may state. */
static const struct node *lower_let(struct tree *tree, const struct expression *let, struct error *error)
{
    struct lowered_let *lowered = &tree->lets[let - tree->query->events.expressions];
    if (lowered->node)
        return lowered->node;
    lowered->is_open = true;
    const struct node *node = lower_term(&(struct lowering){tree, let, .error = error}, let->root, TYPE_NONE);
    lowered->is_open = false;
    if (node && node_type(node) == TYPE_TEXT && let->root->kind == TERM_CALL && !node_calls(node, "if"))
        node = tree_call(tree, (struct function_call){"named", {node}, .constant = let->name}, error);
    return lowered->node = node;
}

const struct node *lower_field(struct tree *tree, struct bytes name, struct error *error)
{
    const struct expression *let = query_find_definition(tree->query, ROLE_LET, name);
    return let ? lower_let(tree, let, error) : tree_field(tree, name, error);
}

void lowering_forget_lets(struct tree *tree)
{
    memset(tree->lets, 0, sizeof tree->lets);
}

/* Within a --let, its own name is the log's field. */
static const struct node *lower_name(struct lowering *lowering, const struct term *term)
{
    struct tree *tree = lowering->tree;
    const struct expression *let = query_find_definition(tree->query, ROLE_LET, term->text);
    if (bytes_equal(term->text, bytes_of("_pattern")))
        return FAIL(lowering, term, "%s can be a key of --by, but no part of an expression about an event",
                    term->text.data);
    if (bytes_equal(term->text, bytes_of("_server")) && !tree->query->events.server_name)
        return FAIL(lowering, term, "%s can be a key of --by, but has a value only with --server",
                    term->text.data);
    if (!let || let == lowering->expression)
        return tree_field(tree, term->text, lowering->error);
    if (tree->lets[let - tree->query->events.expressions].is_open)
        return FAIL(lowering, term, "'%s' and '%s' depend on each other", excerpt_of(let->name).text,
                    excerpt_of(lowering->expression->name).text);
    const struct node *node = lower_let(tree, let, lowering->error);
    lowering->is_blamed = !node;
    return node;
}

struct bytes lowering_list(struct lowering *lowering, const struct term *file)
{
    const struct tree *tree = lowering->tree;
    if (!lowering->of_group && (tree->is_draft || query_find_list(tree->query, file->text).data))
        return file->text;
    (void)FAIL(lowering, file,
               lowering->of_group
                   ? "a list in a file can only test events; use it in --filter or --let"
                   : "a daemon reads no list from a file; ask through hayrake, or send it with --list. A "
                     "standing query must spell it out, as in x in (\"a\", \"b\")");
    return (struct bytes){0};
}

/* ---- Calls ---- */

const struct node *lowering_join(struct lowering *lowering, const char *name, const struct node *const *nodes,
                                 size_t count)
{
    if (count == 1)
        return nodes[0];
    const struct node *first = lowering_join(lowering, name, nodes, count / 2),
                      *rest =
                          first ? lowering_join(lowering, name, nodes + count / 2, count - count / 2) : NULL;
    return rest ? call(lowering, (struct function_call){name, .arguments = {first, rest}}) : NULL;
}

/* In an array from malloc, or NULL. */
static const struct node **lower_arguments(struct lowering *lowering, const struct term *term,
                                           enum column_type type)
{
    const struct node **nodes = (const struct node **)calloc(term->argument_count, sizeof *nodes),
                      **node = nodes;
    if (!nodes)
        (void)error_no_memory(lowering->error);
    for (const struct term *argument = term->arguments; nodes && argument; argument = argument->next) {
        if (!(*node++ = lower_term(lowering, argument, type))) {
            free((void *)nodes);
            return NULL;
        }
    }
    return nodes;
}

/* Values of two types are texts, which become numbers again where those are needed. */
static const struct node *choose(struct lowering *lowering, const struct node *condition,
                                 const struct node *a, const struct node *b)
{
    b = b && node_calls(b, "null") ? NULL : b;
    if (b && node_calls(a, "null")) {
        condition = tree_negate(lowering->tree, condition, lowering->error);
        return condition ? choose(lowering, condition, b, NULL) : NULL;
    }
    bool is_text =
        node_type(a) == TYPE_LEVEL || (b ? node_type(b) != node_type(a) : node_type(a) == TYPE_TRUTH);
    return call(lowering, (struct function_call){
                              "if", {condition, a, b}, .result = is_text ? TYPE_TEXT : node_type(a)});
}

static const struct node *lower_if(struct lowering *lowering, const struct term *term)
{
    const struct term *first = term->arguments->next;
    const struct node *condition = lower_term(lowering, term->arguments, TYPE_TRUTH),
                      *a = condition ? lower_term(lowering, first, TYPE_NONE) : NULL,
                      *b = a && first->next ? lower_term(lowering, first->next, TYPE_NONE) : NULL;
    return a && (b || !first->next) ? choose(lowering, condition, a, b) : NULL;
}

static const struct node *lower_coalesce(struct lowering *lowering, const struct term *term)
{
    if (term->argument_count < 2 || term->argument_count > EXPRESSION_MAX_DEPTH)
        return FAIL(lowering, term, "write coalesce(a, b), with up to %d values", EXPRESSION_MAX_DEPTH);
    const struct node **nodes = lower_arguments(lowering, term, TYPE_NONE),
                      *rest = nodes ? nodes[term->argument_count - 1] : NULL;
    for (size_t i = term->argument_count - 1; rest && i-- > 0;) {
        const struct node *lacks = call(lowering, (struct function_call){"is null", .arguments = {nodes[i]}}),
                          *has = tree_negate(lowering->tree, lacks, lowering->error);
        rest = has ? choose(lowering, has, nodes[i], rest) : NULL;
    }
    free((void *)nodes);
    return rest;
}

static const struct node *lower_associative(struct lowering *lowering, const struct term *term,
                                            const struct function *function)
{
    const struct node **nodes = lower_arguments(lowering, term, function->arguments[0]);
    const struct node *whole =
        nodes ? lowering_join(lowering, function->name, nodes, term->argument_count) : NULL;
    free((void *)nodes);
    return whole;
}

static bool lower_argument(struct lowering *lowering, const struct term *term,
                           const struct function *function, size_t place, struct function_call *what)
{
    enum column_type type = function->arguments[place];
    if (type == TYPE_LIST && term->kind == TERM_LIST_FILE)
        return (what->constant = lowering_list(lowering, term)).data != NULL;
    if (type == TYPE_REGEX && term->kind == TERM_TEXT)
        return tree_compile(lowering->tree, what->constant = term->text, lowering->error) ||
               lowering_fail(lowering, term);
    if (type == TYPE_LIST || type == TYPE_REGEX)
        return FAIL(lowering, term, "this must be %s, as in %s",
                    type == TYPE_LIST ? "@file" : "a regex in quotes", function->usage);
    if (type == TYPE_NUMBER && term->kind == TERM_TEXT &&
        !number_parse(term->text, false, &(struct number){0}))
        return FAIL(lowering, term,
                    "this text is no number; concat(a, b) joins texts, and a field takes no quotes");
    return (what->arguments[place] = lower_term(lowering, term, type == TYPE_TIME ? type : TYPE_NONE)) !=
           NULL;
}

static bool is_time(const struct node *node)
{
    return node && node_type(node) == TYPE_TIME;
}

static bool takes_duration(const struct term *term, const struct function *function)
{
    return function->unit_rule == UNIT_KEPT &&
           (term_is_duration(term->arguments) || term_is_duration(term->arguments->next));
}

/* A time that is moved is a time again, and any other result of times is in seconds. */
static const struct node *finish_call(struct lowering *lowering, const struct term *term,
                                      struct function_call what)
{
    bool moves_time = term_calls(term, "+") ? is_time(what.arguments[0]) != is_time(what.arguments[1])
                                            : term_calls(term, "-") && is_time(what.arguments[0]) &&
                                                  what.arguments[1] && !is_time(what.arguments[1]);
    if (term_calls(term, "bucket") && is_time(what.arguments[0]))
        return FAIL(lowering, term, "periods follow the calendar, so --every makes them");
    if (moves_time && is_time(what.arguments[1]))
        what = (struct function_call){what.name, .arguments = {what.arguments[1], what.arguments[0]}};
    const struct node *node = call(lowering, what);
    bool has_duration =
        what.arguments[1] && (what.arguments[0]->is_duration || what.arguments[1]->is_duration);
    if (node && has_duration && node->function->unit_rule == UNIT_KEPT &&
        !node_meet_duration(node, lowering->error))
        return NULL;
    return node && moves_time ? call(lowering, (struct function_call){"as time", .arguments = {node}}) : node;
}

static const struct node *lower_function(struct lowering *lowering, const struct term *term,
                                         const struct function *function)
{
    struct function_call what = {.name = function->name};
    if (term_calls(term, "-") && term->argument_count == 1)
        what.name = "negative";
    lowering->meets_duration =
        (lowering->meets_duration && function->unit_rule == UNIT_KEPT) || takes_duration(term, function);
    size_t place = 0;
    for (const struct term *argument = term->arguments; argument; argument = argument->next) {
        if (!lower_argument(lowering, argument, function, place++, &what))
            return NULL;
    }
    return finish_call(lowering, term, what);
}

static bool takes_count(const struct function *function, size_t count)
{
    size_t most = 0;
    while (most < NODE_MAX_ARGUMENTS && function->arguments[most] != TYPE_NONE)
        most++;
    return (count <= most || function->is_associative) && count + function->optional_count >= most;
}

static const struct node *lower_call(struct lowering *lowering, const struct term *term)
{
    if (function_is_of_group(term->text))
        return lowering->of_group
                   ? lowering->of_group(lowering, term)
                   : FAIL(lowering, term,
                          "%s() is a function of a group, and this is about one event; "
                          "--measure, --having and --fail-if take it, though not within another",
                          term->text.data);
    if (term_is_comparison(term) || term_calls(term, "~") || term_calls(term, "like") ||
        term_calls(term, "in") || term_calls(term, "between"))
        return lower_comparison(lowering, term);
    if (lowering->of_group && term_needs_geoip(term))
        return FAIL(lowering, term, "a database is asked only about events; use it in --filter or --let");
    if (term_calls(term, "coalesce"))
        return lower_coalesce(lowering, term);
    const struct function *function = function_find(term->text, TYPE_NONE, TYPE_NONE);
    if (!function || !function->usage) {
        (void)function_refuse(term->text, lowering->error);
        return NULL;
    }
    if (!takes_count(function, term->argument_count) && !term_calls(term, "-"))
        return FAIL(lowering, term, "write %s", function->usage);
    return term_calls(term, "if")     ? lower_if(lowering, term)
           : function->is_associative ? lower_associative(lowering, term, function)
                                      : lower_function(lowering, term, function);
}

/* ---- Terms ---- */

static const struct node *lower_any(struct lowering *lowering, const struct term *term)
{
    struct function_call constant = {"constant", .constant = term->text};
    switch (term->kind) {
    case TERM_NAME:
        return lowering->of_group ? lowering->of_group(lowering, term) : lower_name(lowering, term);
    case TERM_CALL:
        return lower_call(lowering, term);
    case TERM_NULL:
        return call(lowering, (struct function_call){.name = "null"});
    case TERM_LIST_FILE:
        return FAIL(lowering, term, "a file can only follow 'in', or be the last argument of lookup()");
    default:
        constant.result = term->kind == TERM_TEXT    ? TYPE_TEXT
                          : term->kind == TERM_TRUTH ? TYPE_TRUTH
                                                     : TYPE_NUMBER;
        return call(lowering, constant);
    }
}

const struct node *lower_term(struct lowering *lowering, const struct term *term, enum column_type type)
{
    struct tree *tree = lowering->tree;
    if (tree->open_terms > EXPRESSION_MAX_DEPTH)
        return FAIL(lowering, term, "with the names that it uses, it is nested deeper than the limit of %d",
                    EXPRESSION_MAX_DEPTH);
    if (type == TYPE_TRUTH && term->kind == TERM_TEXT)
        return FAIL(lowering, term,
                    "a text is no condition; write _text ~ \"text\" to search for it, or x in (\"a\", \"b\") "
                    "for either value");
    bool meets_duration = lowering->meets_duration;
    tree->open_terms++;
    const struct node *node = lower_any(lowering, term);
    tree->open_terms--;
    lowering->meets_duration = meets_duration;
    if (node && type != TYPE_NONE)
        node = tree_convert(tree, node, type, lowering->error);
    return node ? node : lowering_fail(lowering, term);
}

/* With `only` NULL, all of them. */
bool lowering_check_one(const struct query *query, const struct expression *only, struct error *error)
{
    struct kernels kernels;
    (void)kernels_select(&kernels, KERNEL_SCALAR);
    struct tree tree = {&kernels, NULL, query, .is_draft = true};
    bool good = true;
    FOR_EACH_EXPRESSION (expression, query) {
        if (!good || (only && expression != only) || role_is_of_groups(expression->role))
            continue;
        good = expression->role == ROLE_LET
                   ? lower_let(&tree, expression, error)
                   : lower_term(&(struct lowering){&tree, expression, .error = error}, expression->root,
                                TYPE_TRUTH);
    }
    tree_fini(&tree);
    return good;
}

bool lowering_check(const struct query *query, struct error *error)
{
    return lowering_check_one(query, NULL, error);
}
