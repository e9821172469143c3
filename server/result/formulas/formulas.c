/* Lowers the expressions about groups. Runs on the thread that makes a plan or a schema. */
#include "server/result/formulas/formulas.h"

#include <stdlib.h>

#include "proto/base/ascii.h"
#include "proto/base/wire.h"
#include "server/expression/numbers.h"
#include "server/result/formulas/group_batch.h"

static const struct group_function {
    const char *name, *arguments;
    enum statistic_kind kind;
} group_functions[] = {
    {"count", "[x]", STATISTIC_COUNT},     {"count_if", "condition", STATISTIC_COUNT},
    {"sum", "x", STATISTIC_SUM},           {"mean", "x", STATISTIC_MEAN},
    {"avg", "x", STATISTIC_MEAN},          {"min", "x", STATISTIC_MIN},
    {"max", "x", STATISTIC_MAX},           {"percentile", "x, 99", STATISTIC_PERCENTILE},
    {"distinct", "x", STATISTIC_DISTINCT}, {"first", "x", STATISTIC_FIRST},
    {"last", "x", STATISTIC_LAST},         {"values", "x", STATISTIC_VALUES},
};

struct builder {
    struct formulas *formulas;
    const struct query *query;
    struct tree events; /* a draft, which tells the types and the units of the arguments */
    const struct node *in_seconds[QUERY_MAX_EXPRESSIONS]; /* each --measure that has met a duration */
    size_t restated_count;
};

/* ---- The side of the events ---- */

struct statistic statistic_of_measure(const struct measure *measure)
{
    static const enum statistic_kind kinds[] = {
        [MEASURE_DISTINCT] = STATISTIC_DISTINCT, [MEASURE_SUM] = STATISTIC_SUM,
        [MEASURE_MEAN] = STATISTIC_MEAN,         [MEASURE_MIN] = STATISTIC_MIN,
        [MEASURE_MAX] = STATISTIC_MAX,           [MEASURE_PERCENTILE] = STATISTIC_PERCENTILE,
        [MEASURE_FORMULA] = STATISTIC_NONE,
    };
    return (struct statistic){kinds[measure->kind], measure->field,
                              measure->percentile_ppm * (STATISTIC_FULL_RANK / MEASURE_PPM)};
}

static bool takes_numbers(enum statistic_kind kind)
{
    return kind >= STATISTIC_SUM && kind <= STATISTIC_PERCENTILE;
}

bool statistic_check(enum statistic_kind kind, const struct node *node, struct error *error)
{
    if (node_calls(node, "_server"))
        return error_set(error, "_server can be a key of --by, but cannot be measured");
    if (!takes_numbers(kind))
        return true;
    if (node_type(node) == TYPE_TIME)
        return kind == STATISTIC_MIN || kind == STATISTIC_MAX ||
               error_set(error, "_time has --min, --max and --distinct, but no sum, mean or percentile");
    return node_type(node) == TYPE_NUMBER || node->dependencies & DEPENDS_ON_CONTENT ||
           node->function->name[0] != '_' ||
           error_set(error, "%s is not a number, so its only measure is --distinct",
                     excerpt_of(node->name).text);
}

static const struct node *lower_argument(const struct group_call *call, struct lowering *lowering)
{
    bool is_condition = call->statistic.kind == STATISTIC_COUNT && !call->tests_presence;
    return call->argument ? lower_term(lowering, call->argument, is_condition ? TYPE_TRUTH : TYPE_NONE)
                          : lower_field(lowering->tree, call->field, lowering->error);
}

/* A choice converts numbers to its own unit, the members of a list too. */
static const struct node *in_unit(const struct group_call *call, struct tree *tree, const struct node *node,
                                  struct error *error)
{
    if (!(node = tree_convert(tree, node, TYPE_NUMBER, error)) ||
        (call->meets_duration && !node_meet_duration(node, error)))
        return NULL;
    const struct node *always =
        tree_call(tree, (struct function_call){"constant", .constant = bytes_of("true"), TYPE_TRUTH}, error);
    struct function_call choice = {
        "if", {always, node}, {(const uint8_t *)&call->unit_ns, sizeof call->unit_ns}, TYPE_NUMBER};
    if ((node = always ? tree_call(tree, choice, error) : NULL))
        ((struct node *)node)->unit_ns = call->unit_ns;
    return node;
}

/* Only a plan refuses these, since a stored result may have them. SQL counts its rows with count(1). */
static bool check_argument(const struct group_call *call, const struct node *node, struct error *error)
{
    const struct term *argument = call->argument;
    if (call->tests_presence && node_type(node) == TYPE_TRUTH)
        return error_set(error, "count(x) counts the events that have x, and a condition is never missing; "
                                "write count_if(condition)");
    if (!argument || (argument->kind != TERM_NUMBER && argument->kind != TERM_TEXT) ||
        (call->tests_presence && bytes_equal(argument->text, bytes_of("1"))))
        return true;
    struct excerpt shown = excerpt_of(argument->text);
    return error_set(error,
                     "a function of a group has the constant '%s', which is the same for every event; write "
                     "`%s` for the field or column, or count() for the number of events",
                     shown.text, shown.text);
}

const struct node *group_call_lower(const struct group_call *call, struct tree *tree, struct error *error)
{
    enum statistic_kind kind = call->statistic.kind;
    const struct node *node =
        lower_argument(call, &(struct lowering){tree, call->expression, .error = error});
    if (!node || !statistic_check(kind, node, error) ||
        (!tree->is_draft && !check_argument(call, node, error)))
        return NULL;
    if (call->unit_ns)
        node = in_unit(call, tree, node, error);
    if (node && call->tests_presence)
        node = tree_negate(
            tree, tree_call(tree, (struct function_call){"is null", .arguments = {node}}, error), error);
    enum column_type type = kind == STATISTIC_COUNT ? TYPE_TRUTH
                            : takes_numbers(kind)   ? TYPE_NUMBER
                                                    : TYPE_TEXT;
    return tree_keep(tree, node, type, error);
}

/* The unit that the node's numbers have in every file, or 0. A calculation has that of its first field. */
static uint64_t stated_unit(const struct node *node)
{
    if (node->unit_ns || node_type(node) == TYPE_TRUTH)
        return node->unit_ns;
    if (node_reads_numbers(node))
        return stated_unit(node->arguments[0]);
    if (node_type(node) == TYPE_TEXT)
        return node->name.data == node->constant.data ? layout_unit_of_name(node->name) : 0;
    for (size_t i = 0; node->function->unit_rule == UNIT_KEPT && i < NODE_MAX_ARGUMENTS; i++) {
        const struct node *argument = node->arguments[i];
        if (argument && node_type(argument) == TYPE_NUMBER && !node_calls(argument, "constant"))
            return stated_unit(argument);
    }
    return 0;
}

/* ---- Statistics ---- */

/* A time counts as what it means, since a daemon gets another spelling of it than its client has. */
static void add_term(struct buffer *out, const struct term *term)
{
    wire_add_number(out, term->argument_count << 4 | term->kind << 1 | term->is_time);
    if (term->is_time)
        wire_add_signed(out, term->time_ns);
    else
        wire_add_bytes(out, term->text);
    for (const struct term *argument = term->arguments; argument; argument = argument->next)
        add_term(out, argument);
}

/* That of a plain field is its name, so that its cell is shared with those of the options. */
static void add_identity(struct buffer *out, const struct group_call *call)
{
    const struct term *argument = call->argument;
    bool is_field = !argument || argument->kind == TERM_NAME;
    if (!is_field || call->tests_presence || call->unit_ns) {
        buffer_add_byte(out, 0);
        buffer_add_byte(out, (uint8_t)(is_field << 2 | call->tests_presence << 1 | call->meets_duration));
        wire_add_number(out, call->unit_ns);
    }
    if (is_field)
        buffer_add(out, argument ? argument->text : call->field);
    else
        add_term(out, argument);
}

static bool keep_call(struct formulas *formulas, struct group_call call, struct error *error)
{
    if (formulas->call_count == FORMULAS_MAX_CALLS)
        return error_set(error, "more different calls of functions of a group than the limit of %d",
                         FORMULAS_MAX_CALLS);
    if (!string_list_add(&formulas->identities, call.statistic.field))
        return error_no_memory(error);
    call.statistic.field = formulas->identities.items[formulas->call_count];
    formulas->calls[formulas->call_count++] = call;
    formulas->tree.size_bytes += call.statistic.field.size;
    return true;
}

static bool is_same_statistic(const struct statistic *a, const struct statistic *b)
{
    return a->kind == b->kind && a->rank == b->rank && bytes_equal(a->field, b->field);
}

/* Its place in the shape, or SIZE_MAX on failure. */
static size_t place_call(struct builder *builder, struct group_call call, struct error *error)
{
    struct formulas *formulas = builder->formulas;
    struct buffer identity = {0};
    add_identity(&identity, &call);
    call.statistic.field = buffer_text_bytes(&identity);
    size_t place = 0;
    while (place < formulas->call_count &&
           !is_same_statistic(&formulas->calls[place].statistic, &call.statistic))
        place++;
    bool good = identity.failed ? error_no_memory(error)
                                : place < formulas->call_count || keep_call(formulas, call, error);
    buffer_fini(&identity);
    return good ? builder->query->keys.count + place : SIZE_MAX;
}

static const struct node *add_leaf(struct builder *builder, enum leaf leaf, size_t place, uint64_t unit_ns,
                                   struct error *error)
{
    struct tree *tree = &builder->formulas->tree;
    struct function_call call = {.constant = {(const uint8_t *)&place, sizeof place}};
    struct node *node = place == SIZE_MAX ? NULL : (struct node *)tree_add(tree, &leaves[leaf], call, error);
    if (!node)
        return NULL;
    node->name = bytes_of(leaves[leaf].name);
    node->layout_place = place;
    struct node *numbers = unit_ns ? (struct node *)tree_convert(tree, node, TYPE_NUMBER, error) : node;
    if (numbers && unit_ns)
        numbers->unit_ns = unit_ns;
    return numbers ? node : NULL;
}

/* first() and last() keep a text, and give it the type back that it had. */
static enum leaf leaf_of(enum statistic_kind kind, enum column_type argument)
{
    if (kind == STATISTIC_FIRST || kind == STATISTIC_LAST)
        return argument == TYPE_NUMBER  ? LEAF_KEPT_NUMBER
               : argument == TYPE_TIME  ? LEAF_KEPT_TIME
               : argument == TYPE_LEVEL ? LEAF_KEPT_LEVEL
               : argument == TYPE_TRUTH ? LEAF_KEPT_TRUTH
                                        : LEAF_KEPT_TEXT;
    if (kind == STATISTIC_VALUES)
        return LEAF_LIST;
    return !takes_numbers(kind) ? LEAF_COUNT : argument == TYPE_TIME ? LEAF_TIME : LEAF_NUMBER;
}

/* `place` is that of a measure of the query that has this statistic, or SIZE_MAX. */
static const struct node *lower_statistic(struct builder *builder, struct lowering *lowering,
                                          struct group_call call, size_t place)
{
    struct error *error = lowering->error;
    enum statistic_kind kind = call.statistic.kind;
    struct lowering inner = {&builder->events, call.expression, .error = error};
    const struct node *values = lower_argument(&call, &inner);
    lowering->is_blamed = !values && error->mark[0];
    if (!values)
        return NULL;
    enum leaf leaf = leaf_of(kind, node_type(values));
    bool may_have_unit = leaf == LEAF_NUMBER || leaf == LEAF_KEPT_NUMBER || leaf == LEAF_KEPT_TEXT;
    uint64_t unit_ns = may_have_unit ? stated_unit(values) : 0;
    if (may_have_unit && !unit_ns && lowering->meets_duration) {
        call.meets_duration = true;
        leaf = leaf_of(kind, TYPE_NUMBER);
        unit_ns = call.unit_ns = SECOND_NS;
        place = SIZE_MAX;
    }
    if (!group_call_lower(&call, &builder->events, error))
        return NULL;
    return add_leaf(builder, leaf, place == SIZE_MAX ? place_call(builder, call, error) : place, unit_ns,
                    error);
}

static const struct node *lower_event_count(struct builder *builder, struct error *error)
{
    size_t place = query_find_measure(builder->query, bytes_of("events"));
    if (place == SIZE_MAX || builder->query->measures[place].kind != MEASURE_EVENTS)
        place = place_call(builder, (struct group_call){.statistic.kind = STATISTIC_COUNT}, error);
    return add_leaf(builder, LEAF_COUNT, place, 0, error);
}

static bool take_rank(const struct term *term, uint32_t *rank)
{
    struct bytes text = term->text;
    bool is_rank = term->kind == TERM_NUMBER && measure_take_percentile(&text, rank) && text.size == 0;
    *rank *= STATISTIC_FULL_RANK / MEASURE_PPM;
    return is_rank;
}

static const struct node *lower_call(struct builder *builder, struct lowering *lowering,
                                     const struct term *term)
{
    const struct group_function *function = group_functions;
    while (!term_calls(term, function->name))
        function++;
    struct group_call call = {{.kind = function->kind},
                              term_calls(term, "count"),
                              .expression = lowering->expression,
                              term->arguments};
    bool has_rank = function->kind == STATISTIC_PERCENTILE;
    if (call.tests_presence && term->argument_count == 0)
        return lower_event_count(builder, lowering->error);
    if (term->argument_count != 1U + has_rank) {
        error_write(lowering->error, "write %s(%s)", function->name, function->arguments);
        return NULL;
    }
    if (has_rank && !take_rank(term->arguments->next, &call.statistic.rank)) {
        error_write(lowering->error,
                    "this must be a number above 0 and up to 100, with at most four decimals");
        return lowering_fail(lowering, term->arguments->next);
    }
    return lower_statistic(builder, lowering, call, SIZE_MAX);
}

/* ---- Units ---- */

static struct group_call call_of_leaf(const struct builder *builder, const struct node *leaf)
{
    const struct query *query = builder->query;
    if (leaf->layout_place >= query->keys.count)
        return builder->formulas->calls[leaf->layout_place - query->keys.count];
    const struct measure *measure = &query->measures[leaf->layout_place];
    return (struct group_call){statistic_of_measure(measure), .field = measure->field};
}

/* The same calculation, from statistics whose durations are in that unit. */
static const struct node *restate(struct builder *builder, const struct node *node, uint64_t unit_ns,
                                  struct error *error)
{
    if (node->function == &leaves[LEAF_NUMBER] && !node->unit_ns) {
        struct group_call call = call_of_leaf(builder, node);
        call.unit_ns = unit_ns;
        return add_leaf(builder, LEAF_NUMBER, place_call(builder, call, error), unit_ns, error);
    }
    if (node->function->unit_rule != UNIT_KEPT || stated_unit(node))
        return node;
    if (++builder->restated_count > TREE_MAX_NODES) {
        error_write(error, "the query has more operations than the limit of %d", TREE_MAX_NODES);
        return NULL;
    }
    struct function_call call = {.constant = node->constant};
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS; i++) {
        if (node->arguments[i] && !(call.arguments[i] = restate(builder, node->arguments[i], unit_ns, error)))
            return NULL;
    }
    return tree_add(&builder->formulas->tree, node->function, call, error);
}

/* Only the files tell the unit of some fields. So a statistic of such a field is kept once more, in the unit
 * of the number that it meets. */
static bool share_unit(void *builder, struct function_call *call, struct error *error)
{
    uint64_t unit_ns = 0;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS && !unit_ns; i++)
        unit_ns = call->arguments[i] ? stated_unit(call->arguments[i]) : 0;
    for (size_t i = 0; i < NODE_MAX_ARGUMENTS && unit_ns; i++) {
        if (call->arguments[i] &&
            !(call->arguments[i] = restate(builder, call->arguments[i], unit_ns, error)))
            return false;
    }
    return true;
}

/* ---- Names ---- */

static const struct node *lower_group_term(struct lowering *lowering, const struct term *term);

static struct lowering lowering_of(struct builder *builder, const struct expression *expression,
                                   struct error *error)
{
    return (struct lowering){&builder->formulas->tree, expression, error, lower_group_term,
                             .context = builder};
}

/* Beside a duration it is lowered once more, since its statistics may then have to be in seconds. */
static const struct node *lower_formula(struct builder *builder, struct lowering *lowering,
                                        const struct expression *formula)
{
    size_t index = (size_t)(formula - builder->query->events.expressions);
    if (!lowering->meets_duration)
        return builder->formulas->measures[query_find_measure(builder->query, formula->name)].node;
    struct lowering inner = lowering_of(builder, formula, lowering->error);
    inner.meets_duration = true;
    if (!builder->in_seconds[index])
        builder->in_seconds[index] = lower_term(&inner, formula->root, TYPE_NONE);
    lowering->is_blamed = inner.is_blamed;
    return builder->in_seconds[index];
}

static const struct node *lower_measure(struct builder *builder, struct lowering *lowering, size_t place)
{
    const struct measure *measure = &builder->query->measures[place];
    if (!measure_has_field(measure->kind) || measure->kind == MEASURE_DISTINCT)
        return add_leaf(builder, LEAF_COUNT, place, 0, lowering->error);
    return lower_statistic(builder, lowering,
                           (struct group_call){statistic_of_measure(measure), .field = measure->field},
                           place);
}

static const struct node *lower_key(struct builder *builder, struct bytes name, size_t place,
                                    struct error *error)
{
    const struct node *values = lower_field(&builder->events, name, error);
    if (!values)
        return NULL;
    enum column_type type = node_type(values);
    enum leaf leaf = bytes_equal(name, bytes_of("_time")) ? LEAF_PERIOD
                     : type == TYPE_TIME                  ? LEAF_KEY_TIME
                     : type == TYPE_LEVEL                 ? LEAF_KEY_LEVEL
                                                          : LEAF_KEY_TEXT;
    return add_leaf(builder, leaf, place, leaf == LEAF_KEY_TEXT ? stated_unit(values) : 0, error);
}

static void refuse_order(const struct query *query, struct bytes name, struct error *error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < query->keys.count + query->events.by.count; i++) {
        buffer_add_text(&names, i ? ", " : query->events.every ? "_time, " : "");
        buffer_add(&names, i < query->keys.count ? query->keys.items[i]
                                                 : query->events.by.items[i - query->keys.count]);
    }
    error_write(error, "'%s' is no measure or key; add a --measure, or write NAME or NAME:asc with one of %s",
                excerpt_of(name).text, excerpt_of(buffer_bytes(&names)).text);
    buffer_fini(&names);
}

static void refuse_name(const struct query *query, struct bytes name, struct error *error)
{
    struct buffer spelled = {0};
    struct measure measure;
    bool is_key = measure_parse_key(name, &measure) && memchr(name.data, ':', name.size);
    if (is_key)
        measure_add_option(&spelled, &measure);
    else
        expression_add_name(&spelled, name);
    struct excerpt shown = excerpt_of(name), advice = excerpt_of(buffer_bytes(&spelled));
    if (query_find_definition(query, ROLE_MEASURE, name))
        error_write(error, "a measure can only name those before it; for a field, write sum(%s)",
                    advice.text);
    else if (is_key)
        error_write(error, "the query has no measure '%s'; add %s", shown.text, advice.text);
    else if (bytes_equal(name, bytes_of("count")))
        error_write(error, "write count(), or events");
    else
        error_write(error,
                    "'%s' is no measure or key of a group; write max(%s) or the like, or add it to --by",
                    shown.text, advice.text);
    buffer_fini(&spelled);
}

static const struct node *lower_name(struct builder *builder, struct lowering *lowering, struct bytes name)
{
    const struct query *query = builder->query;
    const struct expression *in = lowering->expression,
                            *formula = query_find_definition(query, ROLE_MEASURE, name);
    size_t place = query_find_measure(query, name), first_key = query->events.every != NULL;
    if (formula && (!in || in->role != ROLE_MEASURE || formula < in))
        return lower_formula(builder, lowering, formula);
    if (!formula && place != SIZE_MAX)
        return lower_measure(builder, lowering, place);
    if (first_key && bytes_equal(name, bytes_of("_time")))
        return add_leaf(builder, LEAF_PERIOD, 0, 0, lowering->error);
    for (size_t i = 0; i < query->events.by.count; i++) {
        if (bytes_equal(query->events.by.items[i], name))
            return lower_key(builder, name, first_key + i, lowering->error);
    }
    if (bytes_equal(name, bytes_of("events")) && (!formula || formula == in))
        return lower_event_count(builder, lowering->error);
    (in ? refuse_name : refuse_order)(query, name, lowering->error);
    return NULL;
}

static const struct node *lower_group_term(struct lowering *lowering, const struct term *term)
{
    lowering->error->mark[0] = 0;
    return term->kind == TERM_NAME ? lower_name(lowering->context, lowering, term->text)
                                   : lower_call(lowering->context, lowering, term);
}

/* ---- The whole ---- */

static bool is_leaf(const struct node *node, enum leaf leaf)
{
    return node->function == &leaves[leaf];
}

/* `budget` bounds the walk, which may come to a shared node many times. */
static bool adds_counts(const struct builder *builder, const struct node *node, size_t *budget)
{
    if (!node_calls(node, "+"))
        return is_leaf(node, LEAF_COUNT) && call_of_leaf(builder, node).statistic.kind == STATISTIC_COUNT;
    return --*budget > 0 && adds_counts(builder, node->arguments[0], budget) &&
           adds_counts(builder, node->arguments[1], budget);
}

static struct formula formula_of(const struct builder *builder, const struct node *node)
{
    static const enum value_type types[] = {[TYPE_TRUTH] = VALUE_TRUTH,
                                            [TYPE_TEXT] = VALUE_TEXT,
                                            [TYPE_LEVEL] = VALUE_TEXT,
                                            [TYPE_NUMBER] = VALUE_DECIMAL,
                                            [TYPE_TIME] = VALUE_TIME};
    if (adds_counts(builder, node, &(size_t){FORMULAS_MAX_CALLS}))
        return (struct formula){node, VALUE_COUNT, true};
    return (struct formula){node,
                            is_leaf(node, LEAF_COUNT)        ? VALUE_COUNT
                            : is_leaf(node, LEAF_LIST)       ? VALUE_LIST
                            : is_leaf(node, LEAF_KEPT_TRUTH) ? VALUE_TRUTH
                                                             : types[node_type(node)],
                            is_leaf(node, LEAF_NUMBER) &&
                                call_of_leaf(builder, node).statistic.kind == STATISTIC_SUM};
}

static bool lower_role(struct builder *builder, enum expression_role role, struct error *error)
{
    const struct query *query = builder->query;
    struct formulas *formulas = builder->formulas;
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role != role)
            continue;
        struct lowering lowering = lowering_of(builder, expression, error);
        const struct node *root =
            lower_term(&lowering, expression->root, role == ROLE_MEASURE ? TYPE_NONE : TYPE_TRUTH);
        if (!root)
            return false;
        formulas->roots[formulas->root_count++] = (struct formula_root){role, root};
        if (role == ROLE_MEASURE)
            formulas->measures[query_find_measure(query, expression->name)] = formula_of(builder, root);
    }
    return true;
}

static bool is_extreme_of_let(const struct query *query, const struct measure *measure)
{
    return (measure->kind == MEASURE_MIN || measure->kind == MEASURE_MAX) &&
           query_find_definition(query, ROLE_LET, measure->field);
}

static bool find_times(struct builder *builder, struct error *error)
{
    const struct query *query = builder->query;
    for (size_t i = 0; i < query->keys.count; i++) {
        if (!is_extreme_of_let(query, &query->measures[i]))
            continue;
        const struct node *values = lower_field(&builder->events, query->measures[i].field, error);
        if (!values)
            return false;
        builder->formulas->measures[i].type = node_type(values) == TYPE_TIME ? VALUE_TIME : VALUE_DECIMAL;
    }
    return true;
}

static bool take_suffix(struct bytes *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool has =
        text->size > size && equal_in_any_case(bytes_after(*text, text->size - size), bytes_of(suffix));
    text->size -= has ? size : 0;
    return has;
}

static bool lower_order(struct builder *builder, struct error *error)
{
    struct formulas *formulas = builder->formulas;
    formulas->order = formulas->measures[0].node;
    if (!builder->query->events.sort)
        return true;
    struct bytes name = bytes_of(builder->query->events.sort);
    if (query_find_measure(builder->query, name) == SIZE_MAX && !take_suffix(&name, ":desc"))
        formulas->is_ascending = take_suffix(&name, ":asc");
    if (name.size > 2 && name.data[0] == '`' && take_suffix(&name, "`"))
        name = bytes_after(name, 1);
    struct lowering lowering = lowering_of(builder, NULL, error);
    if (!(formulas->order = lower_name(builder, &lowering, name)))
        error_add_prefix(error, "--sort");
    return formulas->order != NULL;
}

bool formulas_are_needed(const struct query *query)
{
    bool are_needed = query->events.sort != NULL;
    FOR_EACH_EXPRESSION (expression, query)
        are_needed |= role_is_of_groups(expression->role);
    for (size_t i = 0; query->events.expression_count > 0 && i < query->keys.count; i++)
        are_needed |= is_extreme_of_let(query, &query->measures[i]);
    return are_needed;
}

struct formulas *formulas_new(const struct query *query, struct error *error)
{
    size_t size = sizeof(struct formulas) + query->keys.count * sizeof(struct formula);
    struct formulas *formulas = calloc(1, size);
    if (!formulas) {
        (void)error_no_memory(error);
        return NULL;
    }
    (void)kernels_select(&formulas->kernels, KERNEL_SCALAR);
    formulas->tree = (struct tree){&formulas->kernels, .query = query};
    struct builder builder = {formulas, query, .events = {&formulas->kernels, NULL, query, .is_draft = true}};
    formulas->tree.share_unit = share_unit;
    formulas->tree.context = &builder;
    bool good = lower_role(&builder, ROLE_MEASURE, error) && lower_role(&builder, ROLE_HAVING, error) &&
                lower_role(&builder, ROLE_FAIL_IF, error) && lower_order(&builder, error) &&
                find_times(&builder, error);
    tree_fini(&builder.events);
    formulas->tree.query = formulas->tree.context = NULL;
    (void)reservation_record(&formulas->memory, size + formulas->tree.size_bytes);
    if (good)
        return formulas;
    formulas_free(formulas);
    return NULL;
}

void formulas_free(struct formulas *formulas)
{
    if (!formulas)
        return;
    tree_fini(&formulas->tree);
    string_list_fini(&formulas->identities);
    reservation_release(&formulas->memory);
    free(formulas);
}
