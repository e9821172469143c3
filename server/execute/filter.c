/* Lowers conditions to nodes. Runs on the thread that makes a plan. */
#include "server/execute/filter.h"

#include "server/result/hints.h"

/* Conditions are lowered in these rounds, and each sees the named groups of the rounds before. So no field
 * can depend on itself. */
enum lowering_round {
    ROUND_LINES,
    ROUND_NAMING, /* regexes on a field that have named groups */
    ROUND_REST
};

static bool check_field(const struct node *field, struct error *error)
{
    if (node_calls(field, "_time"))
        return error_set(error, "--where cannot test _time; use --since and --until");
    if (node_calls(field, "_pattern"))
        return error_set(error, "--where cannot test _pattern; use --where '~REGEX'");
    return !node_calls(field, "_server") ||
           error_set(error, "--where cannot test _server; name the daemons with --server");
}

/* The comparison, before any negation. */
static const struct node *lower(const struct condition *condition, struct tree *tree, struct error *error)
{
    const struct node *field = NULL;
    if (condition->field.size > 0 &&
        !((field = tree_field(tree, condition->field, error)) && check_field(field, error)))
        return NULL;
    bool is_address = field && field->function->result == TYPE_TEXT && condition_is_equality(condition) &&
                      ip_range_parse(condition->value, &(struct ip_range){0});
    return tree_call(
        tree,
        (struct function_call){is_address ? "in" : condition_operator(condition), {field}, condition->value},
        error);
}

static bool find_round(const struct condition *condition, struct tree *tree, enum lowering_round *round,
                       struct error *error)
{
    const struct search *search = NULL;
    if (condition_is_regex(condition) && !(search = tree_compile(tree, condition->value, error)))
        return false;
    bool has_groups = search && search_regex(search) && regex_name_count(search_regex(search)) > 0;
    *round = condition->field.size == 0 ? ROUND_LINES : has_groups ? ROUND_NAMING : ROUND_REST;
    return true;
}

static bool lower_all(const struct event_options *options, const struct node **nodes, struct tree *tree,
                      struct error *error)
{
    enum lowering_round rounds[QUERY_MAX_CONDITIONS];
    size_t count = options->where.count;
    for (size_t i = 0; i < count; i++) {
        if (!find_round(&options->conditions[i], tree, &rounds[i], error))
            return false;
    }
    for (enum lowering_round round = ROUND_LINES; round <= ROUND_REST; round++) {
        for (size_t i = 0; i < count; i++) {
            if (rounds[i] == round && !(nodes[i] = lower(&options->conditions[i], tree, error)))
                return false;
        }
        for (size_t i = 0; round < ROUND_REST && i < count; i++) {
            if (rounds[i] == round &&
                !tree_offer_groups(
                    tree,
                    (struct capture){search_regex(nodes[i]->search), 0, PATTERN_NONE, nodes[i]->arguments[0]},
                    error))
                return false;
        }
    }
    return true;
}

static enum filter_step step_of(const struct condition *condition, const struct node *node)
{
    if (condition->field.size == 0)
        return STEP_LINES;
    if (condition_is_negated(condition) && condition_hint_find(condition, &(struct condition_hint){0}))
        return STEP_HINTED;
    return node->dependencies & DEPENDS_ON_NUMBER ? STEP_NUMBERS : STEP_TEXTS;
}

bool filter_init(struct filter *filter, const struct query *query, struct tree *tree, struct error *error)
{
    const struct node *nodes[QUERY_MAX_CONDITIONS];
    if (!lower_all(&query->events, nodes, tree, error))
        return false;
    filter->count = query->events.where.count;
    /* From the last, so that each "and" has one condition on its left and the rest on its right. */
    for (size_t i = filter->count; i-- > 0;) {
        const struct condition *condition = &query->events.conditions[i];
        const struct node *node = nodes[i];
        if (condition_is_negated(condition) &&
            !(node = tree_call(tree, (struct function_call){"not", .arguments = {node}}, error)))
            return false;
        enum filter_step step = step_of(condition, node);
        filter->hinted[i] = step == STEP_HINTED ? node : NULL;
        if (filter->steps[step] &&
            !(node = tree_call(tree, (struct function_call){"and", .arguments = {node, filter->steps[step]}},
                               error)))
            return false;
        tree_mark_filter(filter->steps[step] = node);
    }
    return true;
}
