/* The functions that compare a value with the node's constant, and one text with another. */
#include <stdlib.h>

#include "proto/base/arithmetic.h"
#include "proto/base/text.h"
#include "proto/base/wire.h"
#include "server/expression/captures.h"
#include "server/expression/functions.h"
#include "server/expression/members.h"
#include "server/expression/raw_lines.h"

/* ---- Texts ---- */

static bool prepare_text(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree, (void)error;
    node->literal = node->constant;
    return true;
}

static inline bool is_text(void *context, struct bytes value)
{
    return bytes_equal(value, ((const struct comparer *)context)->node->constant);
}

static void test_text(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, is_text, false);
}

bool prepare_operator(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree, (void)error;
    node_set_order(node, node->constant);
    return true;
}

struct text_pair {
    const struct node *node;
    struct bytes left, right;
    bool takes_members;
};

static bool are_same_address(struct bytes a, struct bytes b)
{
    struct ip_range range;
    return (find_byte(a, ':') || find_byte(b, ':')) && !find_byte(a, '/') && ip_range_parse(a, &range) &&
           ip_range_holds(&range, b);
}

/* For the members of a list. Two whole values that are numbers are never compared as texts. */
static bool are_same_number(struct bytes a, struct bytes b)
{
    struct number left, right;
    return a.size > 0 && b.size > 0 && number_parse(a, false, &left) && !number_is_huge(&left) &&
           number_parse(b, false, &right) && number_compare(&left, &right) == 0;
}

static bool follows_left(void *context, struct bytes right)
{
    const struct text_pair *pair = context;
    int order = bytes_compare(pair->left, right);
    if (order != 0 && pair->node->constant.data[0] == '=')
        return are_same_address(pair->left, right) ||
               (pair->takes_members && are_same_number(pair->left, right));
    return pair->node->passes[1 + (order > 0) - (order < 0)];
}

static bool precedes_right(void *context, struct bytes left)
{
    struct text_pair *pair = context;
    pair->left = left;
    return follows_left(pair, pair->right);
}

/* Only one of the two is taken apart as a list, so the time stays linear. */
static void test_texts(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    const struct bytes *left = evaluate(node->arguments[0], batch, selection)->texts,
                       *right = evaluate(node->arguments[1], batch, selection)->texts;
    FOR_EACH_EVENT (event, selection) {
        struct text_pair pair = {node, left[event], right[event],
                                 may_have_members(left[event], false) ||
                                     may_have_members(right[event], false)};
        if (!pair.left.data || !pair.right.data)
            column->flags[event] = 0;
        else if (node->constant.data[0] != '=')
            column->flags[event] = pair.left.size > 0 && value_has_members(pair.left)
                                       ? value_any_member(batch, pair.left, precedes_right, &pair)
                                       : follows_left(&pair, pair.right);
        else
            column->flags[event] = value_passes(batch, pair.right, follows_left, &pair, false) ||
                                   value_passes(batch, pair.left, precedes_right, &pair, false);
    }
}

/* Whether a value is a number, and would pass or fail the other way if the number on the right had no quotes.
 * Only its field can tell what a bare number is beside a duration. */
static bool is_misordered(const struct node *node, struct bytes value, bool passes_as_text)
{
    struct bytes quoted = node->arguments[1]->constant;
    struct number number;
    return value.size > 0 && number_parse(value, false, &number) &&
           (passes_as_text != node->passes[1 + number_compare(&number, &node->number)] ||
            number_is_duration(value) != number_is_duration(quoted));
}

static bool prepare_quoted_number(struct node *node, struct tree *tree, struct error *error)
{
    (void)number_parse(node->arguments[1]->constant, false, &node->number);
    return prepare_operator(node, tree, error);
}

static void test_quoted_number(const struct node *node, struct batch *batch,
                               const struct selection *selection, struct column *column)
{
    test_texts(node, batch, selection, column);
    const struct bytes *values = evaluate(node->arguments[0], batch, selection)->texts;
    FOR_EACH_EVENT (event, selection)
        column->flags[event] |= is_misordered(node, values[event], column->flags[event]) ? FLAG_UNSURE : 0;
}

static void note_quoted_number(const struct node *node, struct batch *batch,
                               const struct selection *selection)
{
    const struct bytes *values = evaluate(node->arguments[0], batch, selection)->texts;
    FOR_EACH_EVENT (event, selection) {
        if (is_misordered(node, values[event], batch->columns[node->place].flags[event] & FLAG_HOLDS))
            note_value(node, batch, event, NOTE_ORDERED_AS_TEXT);
    }
}

/* ---- Regexes ---- */

static bool prepare_regex(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree, (void)error;
    bool is_literal = !bytes_contain_one_of(node->constant, "\\^$.|?*+()[]{}");
    node->literal = bytes_first(node->constant, is_literal ? node->constant.size : 0);
    return true;
}

static inline bool holds_match(void *context, struct bytes subject)
{
    struct batch *batch = ((const struct comparer *)context)->batch;
    const struct search *search = ((const struct comparer *)context)->node->search;
    return !batch->has_given_up &&
           batch_found(batch, search_test(search, batch->scratch, batch->stop, subject),
                       search_regex(search));
}

static void test_regex(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, holds_match, true);
}

static bool any_line_matches(const struct node *node, struct batch *batch, size_t event)
{
    for (struct bytes line, text = event_text(batch_event(batch, event)); text_take_line(&text, &line);) {
        if (!holds_match(&(struct comparer){node, batch}, line))
            continue;
        if (batch->groups && search_regex(node->search))
            captures_keep(batch, search_regex(node->search), event, line);
        return true;
    }
    return false;
}

static void test_lines(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    uint8_t marks[LAYOUT_BATCH_EVENTS];
    bool has_prefilter = search_has_prefilter(node->search);
    memset(marks, !has_prefilter, sizeof marks);
    if (has_prefilter)
        mark_holders(batch, selection, &(struct needle){.search = node->search}, marks);
    /* Listing the marked events first spares a mispredicted branch for each. */
    struct selection marked = *selection;
    (void)selection_keep(&marked, marks, 1);
    FOR_EACH_EVENT (event, selection)
        column->flags[event] = 0;
    FOR_EACH_EVENT (event, &marked)
        column->flags[event] = any_line_matches(node, batch, event);
}

/* ---- Levels and numbers ---- */

static bool prepare_level(struct node *node, struct tree *tree, struct error *error)
{
    node_set_order(node, bytes_of(node->function->name));
    return layout_read_level(node->constant, tree->query->events.level_scale, &node->level, error) &&
           (node->level >= 0 ||
            error_set(error,
                      "'%s' is not a level; those of _level are trace, debug, info, warn, error "
                      "and fatal, and --filter '_level is null' chooses the events without one",
                      excerpt_of(node->constant).text));
}

static inline bool level_passes(void *context, struct bytes value)
{
    const struct node *node = ((const struct comparer *)context)->node;
    int level = layout_level_rank(value);
    return level >= 0 && node->passes[1 + (level > node->level) - (level < node->level)];
}

static void test_level(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, level_passes, false);
}

static bool prepare_number(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree;
    node_set_order(node, bytes_of(node->function->name));
    return number_parse(node->constant, false, &node->number) ||
           error_set(error, "'%s' is compared with '%s', which is not a number such as 500, 0.25 or 1.5s%s",
                     excerpt_of(node->name).text, excerpt_of(node->constant).text,
                     layout_level_rank(node->constant) >= 0 ? "; levels are compared through _level" : "");
}

typedef bool number_predicate(const struct node *node, const struct number *number,
                              const struct number *bound);

struct number_test {
    const struct node *node;
    number_predicate *passes;
    struct number bound; /* the constant, in the field's unit */
    unsigned truth;
    bool is_sure; /* a member that was understood has passed */
};

static void test_member(void *context, const struct number *number, unsigned flags)
{
    struct number_test *test = context;
    bool holds = flags & FLAG_PRESENT && test->passes(test->node, number, &test->bound);
    test->truth |= holds | (flags & FLAG_UNSURE);
    test->is_sure |= holds && !(flags & FLAG_UNSURE);
}

/* Whether its numbers come straight from a text that is not in doubt itself. */
static bool is_read_surely(const struct node *node, const struct batch *batch, size_t event)
{
    return node_reads_numbers(node) &&
           !(batch->columns[node->arguments[0]->place].flags[event] & FLAG_UNSURE);
}

ALWAYS_INLINE void test_each_number(const struct node *node, struct batch *batch,
                                    const struct selection *selection, struct column *column,
                                    number_predicate *passes)
{
    const struct column *values = evaluate(node->arguments[0], batch, selection);
    bool converts = values->unit_ns && !node_calls(node, "in numbers") && number_is_duration(node->constant);
    const struct number bound = converts ? number_in_unit(&node->number, values->unit_ns) : node->number;
    FOR_EACH_EVENT (event, selection) {
        if (values->flags[event] == FLAG_PRESENT) {
            column->flags[event] = passes(node, &values->numbers[event], &bound);
            continue;
        }
        struct number_test test = {node, passes, bound, .truth = values->flags[event] & FLAG_UNSURE};
        if (values->flags[event] & FLAG_LIST)
            number_each_member(node->arguments[0], batch, event, test_member, &test);
        else
            test_member(&test, &values->numbers[event], values->flags[event]);
        bool is_sure = test.is_sure && is_read_surely(node->arguments[0], batch, event);
        column->flags[event] = (uint8_t)(is_sure ? FLAG_HOLDS : test.truth);
    }
}

static inline bool is_in_order(const struct node *node, const struct number *number,
                               const struct number *bound)
{
    return node->passes[1 + number_compare(number, bound)];
}

static void test_number(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    test_each_number(node, batch, selection, column, is_in_order);
}

struct number_set {
    size_t count;
    struct number items[];
};

static int compare_members(const void *a, const void *b)
{
    return number_compare_computed(a, b);
}

/* The constant has the spellings of numbers without a unit, as wire.h joins texts. */
static bool prepare_number_set(struct node *node, struct tree *tree, struct error *error)
{
    size_t size = sizeof(struct number_set) + node->constant.size / 2 * sizeof(struct number);
    struct number_set *set = node->state = calloc(1, size);
    if (!set)
        return error_no_memory(error);
    tree->size_bytes += size;
    for (struct wire members = {.rest = node->constant}; members.rest.size > 0;)
        set->count += number_parse(wire_take_bytes(&members, SIZE_MAX), false, &set->items[set->count]);
    qsort(set->items, set->count, sizeof *set->items, compare_members);
    return true;
}

static bool is_in_set(const struct node *node, const struct number *number, const struct number *bound)
{
    const struct number_set *set = node->state;
    (void)bound;
    return bsearch(number, set->items, set->count, sizeof *set->items, compare_members) != NULL;
}

static void test_number_set(const struct node *node, struct batch *batch, const struct selection *selection,
                            struct column *column)
{
    test_each_number(node, batch, selection, column, is_in_set);
}

#define OF_LEVEL TYPE_TRUTH, {TYPE_LEVEL}, test_level, .prepare = prepare_level
#define OF_NUMBER TYPE_TRUTH, {TYPE_NUMBER}, test_number, .prepare = prepare_number, .weighs_doubt = true

const struct function comparison_functions[] = {
    {"=", TYPE_TRUTH, {TYPE_TEXT}, test_text, .prepare = prepare_text},
    {"~", TYPE_TRUTH, {TYPE_TEXT, TYPE_REGEX}, test_regex, .prepare = prepare_regex},
    {"~", TYPE_TRUTH, {TYPE_NONE, TYPE_REGEX}, test_lines, .dependencies = DEPENDS_ON_TEXT},
    {"=", OF_NUMBER},
    {"<", OF_NUMBER},
    {"<=", OF_NUMBER},
    {">", OF_NUMBER},
    {">=", OF_NUMBER},
    {"=", OF_LEVEL},
    {"<", OF_LEVEL},
    {"<=", OF_LEVEL},
    {">", OF_LEVEL},
    {">=", OF_LEVEL},
    {"in numbers",
     TYPE_TRUTH,
     {TYPE_NUMBER},
     test_number_set,
     .prepare = prepare_number_set,
     free,
     .weighs_doubt = true},
    {"compare texts", TYPE_TRUTH, {TYPE_TEXT, TYPE_TEXT}, test_texts, .prepare = prepare_operator},
    {"order digits",
     TYPE_TRUTH,
     {TYPE_TEXT, TYPE_TEXT},
     test_quoted_number,
     .prepare = prepare_quoted_number,
     .note = note_quoted_number,
     DEPENDS_ON_NUMBER},
    {0},
};
