/* The functions that compare a value with a constant. A missing value passes none, and a list passes if one
 * of its members does. */
#include "proto/base/text.h"
#include "server/expression/functions.h"
#include "server/expression/numbers.h"
#include "server/expression/raw_lines.h"
#include "server/layouts/syntax/request_line.h"

struct comparer {
    const struct node *node;
    struct batch *batch;
};

/* Nothing is sure about a level that was not understood. */
static void doubt_unread_levels(const struct node *node, const struct batch *batch,
                                const struct selection *selection, struct column *column)
{
    if (!(node->dependencies & DEPENDS_ON_LEVEL))
        return;
    FOR_EACH_EVENT (event, selection) {
        if (batch->events->remarks[event] & (1U << REMARK_LEVEL_NUMBER | 1U << REMARK_LEVEL_WORD))
            column->flags[event] |= TRUTH_UNSURE;
    }
}

/* A quick test that nearly every other value fails. A list of numbers has no members for a regex. */
static inline bool may_have_members(struct bytes value, bool is_regex)
{
    return value.size > 2 && (value.data[0] == '[' ||
                              (!is_regex && value.size > 3 && value.data[0] <= '9' && find_byte(value, ' ')));
}

ALWAYS_INLINE void test_each(struct comparer comparer, const struct selection *selection,
                             struct column *column, member_callback *passes, bool is_regex)
{
    const struct bytes *texts = evaluate(comparer.node->arguments[0], comparer.batch, selection)->texts;
    FOR_EACH_EVENT (event, selection) {
        struct bytes value = texts[event];
        column->flags[event] =
            value.data &&
            (passes(&comparer, value) || (may_have_members(value, is_regex) && value_has_members(value) &&
                                          value_any_member(comparer.batch, value, passes, &comparer)));
    }
    doubt_unread_levels(comparer.node, comparer.batch, selection, column);
}

/* ---- Texts and addresses ---- */

bool prepare_text(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree, (void)error;
    node->holds_constant = true;
    return true;
}

static inline bool is_text(void *context, struct bytes value)
{
    return bytes_equal(value, ((const struct comparer *)context)->node->constant);
}

void test_text(const struct node *node, struct batch *batch, const struct selection *selection,
               struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, is_text, false);
}

/* Of one IPv4 address, only the spellings with dots are looked for. */
bool prepare_address(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree;
    node->holds_constant = !find_byte(node->constant, ':') && !find_byte(node->constant, '/');
    node->address.is_range = find_byte(node->constant, '/') != NULL;
    return ip_range_parse(node->constant, &node->address.range) ||
           error_set(error, "'%s' is not an address", excerpt_of(node->constant).text);
}

/* Only a range looks past a port. */
static inline bool is_address(void *context, struct bytes value)
{
    const struct node *node = ((const struct comparer *)context)->node;
    if (bytes_equal(value, node->constant))
        return true;
    if (node->address.is_range)
        return ip_range_holds(&node->address.range, request_client(value));
    return find_byte(value, ':') && (!node->holds_constant || find_byte(value, '.')) &&
           ip_range_holds(&node->address.range, value);
}

void test_address(const struct node *node, struct batch *batch, const struct selection *selection,
                  struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, is_address, false);
}

/* ---- Regexes ---- */

bool prepare_regex(struct node *node, struct tree *tree, struct error *error)
{
    node->holds_constant = node->arguments[0] != NULL;
    for (size_t i = 0; i < node->constant.size; i++)
        node->holds_constant &= !byte_is_one_of(node->constant.data[i], "\\^$.|?*+()[]{}");
    return (node->search = tree_compile(tree, node->constant, error)) != NULL;
}

static inline bool holds_match(void *context, struct bytes subject)
{
    struct batch *batch = ((const struct comparer *)context)->batch;
    const struct search *search = ((const struct comparer *)context)->node->search;
    return !batch->has_given_up &&
           batch_found(batch, search_test(search, batch->scratch, batch->stop, subject),
                       search_regex(search));
}

void test_regex(const struct node *node, struct batch *batch, const struct selection *selection,
                struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, holds_match, true);
}

static bool any_line_matches(struct comparer *comparer, struct bytes text)
{
    for (struct bytes line; text_take_line(&text, &line);) {
        if (holds_match(comparer, line))
            return true;
    }
    return false;
}

void test_lines(const struct node *node, struct batch *batch, const struct selection *selection,
                struct column *column)
{
    uint8_t marks[LAYOUT_BATCH_EVENTS];
    bool has_prefilter = search_has_prefilter(node->search);
    memset(marks, !has_prefilter, sizeof marks);
    if (has_prefilter)
        mark_holders(batch, selection, &(struct needle){.search = node->search}, marks);
    FOR_EACH_EVENT (event, selection)
        column->flags[event] = marks[event] && any_line_matches(&(struct comparer){node, batch},
                                                                event_text(batch_event(batch, event)));
}

/* ---- Levels and numbers ---- */

static void prepare_order(struct node *node)
{
    for (size_t i = 0; i < LENGTH_OF(node->passes); i++)
        node->passes[i] = strchr(node->function->name, "<=>"[i]) != NULL;
}

bool prepare_level(struct node *node, struct tree *tree, struct error *error)
{
    prepare_order(node);
    return layout_read_level(node->constant, tree->level_scale, &node->level, error) &&
           (node->level >= 0 ||
            error_set(error,
                      "--where: '%s' is not a level; those of _level are trace, debug, info, warn, error "
                      "and fatal, and '_level!~^' chooses the events without one",
                      excerpt_of(node->constant).text));
}

static inline bool level_passes(void *context, struct bytes value)
{
    const struct node *node = ((const struct comparer *)context)->node;
    int level = layout_level_rank(value);
    return level >= 0 && node->passes[1 + (level > node->level) - (level < node->level)];
}

void test_level(const struct node *node, struct batch *batch, const struct selection *selection,
                struct column *column)
{
    test_each((struct comparer){node, batch}, selection, column, level_passes, false);
}

bool prepare_number(struct node *node, struct tree *tree, struct error *error)
{
    (void)tree;
    prepare_order(node);
    ((struct node *)node->arguments[0])->meets_duration |= number_is_duration(node->constant);
    return number_parse(node->constant, false, &node->number) ||
           error_set(error,
                     "--where: '%s' is compared with '%s', which is not a number such as 500, 0.25 or 1.5s%s",
                     excerpt_of(node->name).text, excerpt_of(node->constant).text,
                     layout_level_rank(node->constant) >= 0 ? "; levels are compared through _level" : "");
}

struct number_test {
    const struct node *node;
    struct number bound; /* the constant, in the field's unit */
    uint8_t truth;
};

static inline void compare_number(void *context, const struct number *number, unsigned flags)
{
    struct number_test *test = context;
    if (flags & NUMBER_IS_READ)
        test->truth |= test->node->passes[1 + number_compare(number, &test->bound)];
    if (flags >= NUMBER_FIRST_NOTE)
        test->truth |= TRUTH_UNSURE;
}

void test_number(const struct node *node, struct batch *batch, const struct selection *selection,
                 struct column *column)
{
    const struct column *values = evaluate(node->arguments[0], batch, selection);
    bool converts = values->unit_ns && number_is_duration(node->constant);
    const struct number bound = converts ? number_in_unit(&node->number, values->unit_ns) : node->number;
    FOR_EACH_EVENT (event, selection) {
        if (values->flags[event] == NUMBER_IS_READ) {
            column->flags[event] = node->passes[1 + number_compare(&values->numbers[event], &bound)];
            continue;
        }
        struct number_test test = {node, bound, 0};
        if (values->flags[event] & NUMBER_IS_LIST)
            number_each_member(node->arguments[0], batch, event, compare_number, &test);
        else
            compare_number(&test, &values->numbers[event], values->flags[event]);
        column->flags[event] = test.truth;
    }
    doubt_unread_levels(node, batch, selection, column);
}
