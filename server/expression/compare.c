/* Lowers comparisons, by the types of their two sides. Runs on the thread that makes a plan. */
#include <stdlib.h>

#include "proto/base/invariant.h"
#include "proto/base/text.h"
#include "proto/base/wire.h"
#include "proto/time/time_text.h"
#include "server/expression/functions.h"
#include "server/expression/lowering.h"
#include "server/expression/numbers.h"
#include "server/expression/required_texts.h"

static bool is_equality(const char *sign)
{
    return sign[0] == '=';
}

/* Marks the numbers that it comes from. Tells whether all of them may have a unit. */
static bool mark_meeting(const struct node *node)
{
    if (node->meets_duration || node->is_duration || node_calls(node, "constant"))
        return true;
    if (!node_reads_numbers(node) && !node->unit_ns && node->function->unit_rule != UNIT_KEPT)
        return false;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
        const struct node *argument = node->arguments[i];
        if (argument && node_type(argument) == TYPE_NUMBER && !mark_meeting(argument))
            return false;
    }
    ((struct node *)node)->meets_duration = true;
    return true;
}

bool node_meet_duration(const struct node *node, struct error *error)
{
    return mark_meeting(node) ||
           error_set(error,
                     "a product, a quotient or a count has no unit of time, so use a bare number with it");
}

/* ---- Two nodes ---- */

static const struct node *compare_as_numbers(struct tree *tree, const struct node *left, const char *sign,
                                             const struct node *right, struct error *error)
{
    const struct node *node = tree_call(
        tree, (struct function_call){"compare numbers", {left, right}, .constant = bytes_of(sign)}, error);
    for (size_t i = 0; node && i < 2; i++) {
        if (node->arguments[i]->is_duration && !node_meet_duration(node->arguments[1 - i], error))
            return NULL;
    }
    return node;
}

static const struct node *compare_as_texts(struct tree *tree, const struct node *left, const char *sign,
                                           const struct node *right, struct error *error)
{
    bool orders_digits = !is_equality(sign) && node_calls(right, "constant") &&
                         number_parse(right->constant, false, &(struct number){0});
    const char *name = orders_digits ? "order digits" : "compare texts";
    return tree_call(tree, (struct function_call){name, {left, right}, .constant = bytes_of(sign)}, error);
}

static const struct node *compare_fields(struct tree *tree, const struct node *left, const char *sign,
                                         const struct node *right, struct error *error)
{
    const struct node *are_numbers = tree_call(
                          tree,
                          (struct function_call){"are numbers", {left, right}, .constant = bytes_of(sign)},
                          error),
                      *as_numbers = are_numbers ? compare_as_numbers(tree, left, sign, right, error) : NULL,
                      *as_texts = as_numbers ? compare_as_texts(tree, left, sign, right, error) : NULL;
    return as_texts ? tree_call(tree,
                                (struct function_call){
                                    "if", {are_numbers, as_numbers, as_texts}, .result = TYPE_TRUTH},
                                error)
                    : NULL;
}

/* ---- A node and a constant ---- */

static const struct node *compare_truth(struct tree *tree, const struct node *node, const char *sign,
                                        struct bytes constant, struct error *error)
{
    bool is_true = bytes_equal(constant, bytes_of("true"));
    if (!is_equality(sign) || (!is_true && !bytes_equal(constant, bytes_of("false")))) {
        error_write(error, "a condition is true or false, and can only be equal to one of those");
        return NULL;
    }
    if (node_gives_texts(node))
        return tree_call(tree, (struct function_call){"spells", {node}, .constant = constant}, error);
    node = tree_convert(tree, node, TYPE_TRUTH, error);
    return is_true ? node : tree_negate(tree, node, error);
}

static const struct node *constant_of(struct tree *tree, struct bytes constant, enum column_type type,
                                      struct error *error)
{
    return tree_call(tree, (struct function_call){"constant", .constant = constant, type}, error);
}

static const struct node *compare_number(struct tree *tree, const struct node *node, const char *sign,
                                         struct bytes constant, struct error *error)
{
    if (!(node = tree_convert(tree, node, TYPE_NUMBER, error)))
        return NULL;
    if (node_reads_numbers(node))
        return !number_is_duration(constant) || node_meet_duration(node, error)
                   ? tree_call(tree, (struct function_call){sign, {node}, .constant = constant}, error)
                   : NULL;
    const struct node *bound = constant_of(tree, constant, TYPE_NUMBER, error);
    return bound ? compare_as_numbers(tree, node, sign, bound, error) : NULL;
}

/* A regex is not tried on its own named groups, but on what its subject meant before those were offered. */
static const struct node *subject_of(const struct tree *tree, const struct node *node, struct bytes regex)
{
    for (size_t i = 0; i < tree->group_count; i++) {
        if (tree->groups[i].origin == regex.data)
            return tree->groups[i].subject;
    }
    return node_calls(node, "_text") ? NULL : node;
}

const struct node *compare_with_constant(struct tree *tree, const struct node *node, const char *sign,
                                         struct bytes constant, bool is_number, struct error *error)
{
    enum column_type type = node_type(node);
    if (sign[0] == '~')
        node = subject_of(tree, node, constant);
    if (!byte_is_one_of((uint8_t)sign[0], "<=>") || type == TYPE_LEVEL)
        return tree_call(tree, (struct function_call){sign, {node}, .constant = constant}, error);
    /* A text that comes from _level, as coalesce(_level, "info") does, keeps the order of levels. */
    if (type == TYPE_TEXT && !is_equality(sign) && node->dependencies & DEPENDS_ON_LEVEL &&
        layout_level_rank(constant) >= 0)
        return tree_add(tree, function_find(bytes_of(sign), TYPE_LEVEL, TYPE_TRUTH),
                        (struct function_call){sign, {node}, .constant = constant}, error);
    if (type == TYPE_TIME && is_number) {
        error_write(error, "a time is compared with a time in quotes, as in _time >= \"2026-03-01 14:05\"");
        return NULL;
    }
    if (type == TYPE_TIME || (type == TYPE_TEXT && !is_number && !is_equality(sign))) {
        const struct node *bound = constant_of(tree, constant, type, error);
        return bound ? (type == TYPE_TIME ? compare_as_numbers : compare_as_texts)(tree, node, sign, bound,
                                                                                   error)
                     : NULL;
    }
    if (type == TYPE_TRUTH && !is_number)
        return compare_truth(tree, node, sign, constant, error);
    if (type != TYPE_TEXT || is_number)
        return compare_number(tree, node, sign, constant, error);
    bool is_address = ip_range_parse(constant, &(struct ip_range){0});
    return tree_call(
        tree, (struct function_call){is_address ? "in range" : sign, {node}, .constant = constant}, error);
}

/* ---- Terms ---- */

static bool is_value(const struct term *term)
{
    return term->kind == TERM_NUMBER || term->kind == TERM_TEXT || term->kind == TERM_TRUTH;
}

static const struct node *compare_nodes(struct tree *tree, const struct node *left, const char *sign,
                                        const struct node *right, struct error *error)
{
    if (node_calls(right, "constant") && node_type(right) != TYPE_TRUTH)
        return compare_with_constant(tree, left, sign, right->constant, node_type(right) == TYPE_NUMBER,
                                     error);
    bool has_level = node_type(left) == TYPE_LEVEL || node_type(right) == TYPE_LEVEL;
    if (has_level && !is_equality(sign)) {
        error_write(error, "_level is ordered only against a level such as \"warn\"");
        return NULL;
    }
    if ((node_type(left) == TYPE_TIME) != (node_type(right) == TYPE_TIME)) {
        error_write(error, "a time is compared with a time, and a log's time is _time");
        return NULL;
    }
    bool has_truth = node_type(left) == TYPE_TRUTH || node_type(right) == TYPE_TRUTH;
    if (has_truth && node_gives_texts(left) != node_gives_texts(right))
        return compare_as_texts(tree, left, sign, right, error);
    return (node_gives_texts(left) && node_gives_texts(right) ? compare_fields : compare_as_numbers)(
        tree, left, sign, right, error);
}

/* One side of a comparison. It is lowered only once, since "in" and "between" within each other would
 * otherwise take exponential time. */
struct compared_side {
    const struct term *term;
    bool meets_duration;
    const struct node *node; /* or NULL so far */
};

static const struct node *lower_side(struct lowering *lowering, struct compared_side *side)
{
    lowering->meets_duration = side->meets_duration;
    if (!side->node)
        side->node = lower_term(lowering, side->term, TYPE_NONE);
    lowering->meets_duration = false;
    return side->node;
}

/* A level needs no quotes. */
static const struct node *compare_terms(struct lowering *lowering, struct compared_side *side,
                                        const char *sign, const struct term *right)
{
    struct tree *tree = lowering->tree;
    const struct term *left = side->term;
    if (left->kind == TERM_NULL || right->kind == TERM_NULL) {
        error_write(lowering->error,
                    "nothing is equal to a missing value; write x is null, or x is not null");
        return lowering_fail(lowering, left->kind == TERM_NULL ? left : right);
    }
    const struct node *node = lower_side(lowering, side);
    if (!node)
        return NULL;
    bool is_level =
        node_type(node) == TYPE_LEVEL && right->kind == TERM_NAME && layout_level_rank(right->text) >= 0;
    if (right->kind == TERM_TRUTH) {
        node = compare_truth(tree, node, sign, right->text, lowering->error);
    } else if (right->is_time && node_type(node) == TYPE_TIME) {
        struct time_text time = time_text_of(right->time_ns, zone_utc());
        node = compare_with_constant(tree, node, sign, bytes_of(time.text), false, lowering->error);
    } else if (is_value(right) || is_level) {
        node =
            compare_with_constant(tree, node, sign, right->text, right->kind == TERM_NUMBER, lowering->error);
    } else {
        const struct node *other = lower_term(lowering, right, TYPE_NONE);
        node = other ? compare_nodes(tree, node, sign, other, lowering->error) : NULL;
    }
    return node ? node : lowering_fail(lowering, right);
}

/* A value goes to the right. */
static const struct node *compare_either_way(struct lowering *lowering, struct compared_side *side,
                                             const char *sign, const struct term *right)
{
    static const char *const mirrors[][2] = {{"<", ">"}, {"<=", ">="}, {">", "<"}, {">=", "<="}, {"=", "="}};
    const struct term *left = side->term;
    bool is_level = left->kind == TERM_NAME && layout_level_rank(left->text) >= 0 &&
                    right->kind == TERM_NAME && bytes_equal(right->text, bytes_of("_level"));
    for (size_t i = 0; (is_level || (is_value(left) && !is_value(right))) && i < LENGTH_OF(mirrors); i++) {
        if (strcmp(sign, mirrors[i][0]) == 0)
            return compare_terms(lowering,
                                 &(struct compared_side){right, .meets_duration = term_is_duration(left)},
                                 mirrors[i][1], left);
    }
    return compare_terms(lowering, side, sign, right);
}

/* ---- Lists ---- */

/* The members of one kind that a set can hold, as wire.h joins texts. A few are compared one by one, which a
 * prefilter can use. */
static bool gather_set(const struct term *members, enum term_kind kind, struct buffer *set)
{
    size_t count = 0;
    for (const struct term *member = members; member; member = member->next) {
        if (member->kind == kind && !term_is_duration(member)) {
            wire_add_bytes(set, member->text);
            count++;
        }
    }
    return count > REQUIRED_TEXTS_MAX;
}

static const struct node *lower_set(struct lowering *lowering, const struct node *node,
                                    const struct buffer *set, const char *name)
{
    if (set->failed) {
        (void)error_no_memory(lowering->error);
        return NULL;
    }
    return tree_call(lowering->tree, (struct function_call){name, {node}, .constant = buffer_bytes(set)},
                     lowering->error);
}

/* `tests` has room for each member. Returns their number, or 0 on failure. */
static size_t test_members(struct lowering *lowering, struct compared_side *side, const struct node **tests)
{
    const struct term *value = side->term;
    const struct node *node = side->node;
    struct buffer texts = {0}, numbers = {0};
    bool is_field = node_type(node) == TYPE_TEXT;
    bool has_texts = is_field && gather_set(value->next, TERM_TEXT, &texts);
    bool has_numbers =
        (is_field || node_type(node) == TYPE_NUMBER) && gather_set(value->next, TERM_NUMBER, &numbers);
    size_t count = 0;
    if (has_texts)
        tests[count++] = lower_set(lowering, node, &texts, "in texts");
    if (has_numbers && (count == 0 || tests[0]))
        tests[count++] = lower_set(lowering, node, &numbers, "in numbers");
    for (const struct term *member = value->next; member && (count == 0 || tests[count - 1]);
         member = member->next) {
        if (member->kind == TERM_TEXT
                ? !has_texts
                : member->kind != TERM_NUMBER || term_is_duration(member) || !has_numbers)
            tests[count++] = compare_either_way(lowering, side, "=", member);
    }
    buffer_fini(&texts);
    buffer_fini(&numbers);
    return tests[count - 1] ? count : 0;
}

static const struct node *lower_in(struct lowering *lowering, const struct term *call,
                                   struct compared_side *side)
{
    const struct term *member = side->term->next;
    const struct node *node = lower_side(lowering, side);
    if (node && member->kind == TERM_LIST_FILE) {
        struct function_call test = {"in list", {node}, .constant = lowering_list(lowering, member)};
        node = test.constant.data ? tree_call(lowering->tree, test, lowering->error) : NULL;
        return node ? node : lowering_fail(lowering, member);
    }
    for (const struct term *range = member; node && range; range = range->next) {
        if (range->kind == TERM_TEXT && ip_range_is_mistyped(range->text)) {
            error_write(lowering->error,
                        "this is not a range such as \"10.0.0.0/8\"; to compare with the text, use =");
            return lowering_fail(lowering, range);
        }
    }
    const struct node **tests =
        node ? (const struct node **)calloc(call->argument_count, sizeof *tests) : NULL;
    if (node && !tests)
        (void)error_no_memory(lowering->error);
    size_t count = tests ? test_members(lowering, side, tests) : 0;
    node = count > 0 ? lowering_join(lowering, "or", tests, count) : NULL;
    free((void *)tests);
    return node;
}

const struct node *lower_comparison(struct lowering *lowering, const struct term *call)
{
    const struct term *right = call->arguments->next;
    INVARIANT(right);
    struct compared_side left = {call->arguments, .meets_duration = term_is_duration(right)};
    for (const struct term *other = right->next; other; other = other->next)
        left.meets_duration |= term_is_duration(other);
    if (term_calls(call, "in"))
        return lower_in(lowering, call, &left);
    if (term_calls(call, "between")) {
        const struct node *ends[2] = {compare_either_way(lowering, &left, ">=", right)};
        ends[1] = ends[0] ? compare_either_way(lowering, &left, "<=", right->next) : NULL;
        return ends[1] ? lowering_join(lowering, "and", ends, 2) : NULL;
    }
    if (!term_is_comparison(call) && right->kind != TERM_TEXT) {
        error_write(lowering->error, "%s takes a pattern in quotes", call->text.data);
        return lowering_fail(lowering, right);
    }
    return compare_either_way(lowering, &left, (const char *)call->text.data, right);
}
