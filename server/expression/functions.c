/* The table of functions, with the fields, the logic and the times. A `prepare_` function runs on the thread
 * that makes a plan, and the others on the thread that holds the batch. */
#include "server/expression/functions.h"

#include "server/layouts/template.h"

/* ---- Fields ---- */

static bool prepare_field(struct node *node, struct tree *tree, struct error *error)
{
    node->layout_place = tree->layout_names.count;
    return string_list_add(&tree->layout_names, node->name) || error_no_memory(error);
}

static void fill_field(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    batch_extract(batch, selection);
    column->texts = batch->events->values[node->layout_place];
}

static void fill_with(struct column *column, const struct selection *selection, struct bytes text)
{
    FOR_EACH_EVENT (event, selection)
        column->texts[event] = text;
}

static void fill_file(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    (void)node;
    fill_with(column, selection, batch->file_name);
}

static void fill_layout(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    (void)node;
    fill_with(column, selection, bytes_of(batch->layout->traits.name));
}

/* For `_server`, which only the client knows, and for `_pattern`, of which an event may have several. */
static void fill_missing(const struct node *node, struct batch *batch, const struct selection *selection,
                         struct column *column)
{
    (void)node, (void)batch;
    fill_with(column, selection, (struct bytes){0});
}

static void fill_level(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    column->texts = evaluate(node->arguments[0], batch, selection)->texts;
}

static void note_levels(const struct node *node, struct batch *batch)
{
    (void)node;
    batch_note_remark(batch, REMARK_LEVEL_NUMBER);
    batch_note_remark(batch, REMARK_LEVEL_WORD);
}

static void fill_template(const struct node *node, struct batch *batch, const struct selection *selection,
                          struct column *column)
{
    const struct bytes *messages = evaluate(node->arguments[0], batch, selection)->texts;
    FOR_EACH_EVENT (event, selection)
        column->texts[event] = template_of(&batch->arena, messages[event], batch_event(batch, event)->text);
}

/* ---- Logic ---- */

static void test_not(const struct node *node, struct batch *batch, const struct selection *selection,
                     struct column *column)
{
    const uint8_t *truths = evaluate(node->arguments[0], batch, selection)->flags;
    FOR_EACH_EVENT (event, selection)
        column->flags[event] = truths[event] ^ TRUTH_HOLDS;
}

/* `deciding` is the sure truth of either argument that settles the whole: false for "and", and true for "or".
 * The second argument is evaluated only where the first leaves the matter open. */
static void join_truths(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column, uint8_t deciding)
{
    const uint8_t *first = evaluate(node->arguments[0], batch, selection)->flags;
    struct selection open = {0};
    size_t count = 0;
    FOR_EACH_EVENT (event, selection) {
        column->flags[event] = deciding;
        open.events[count] = (uint16_t)event;
        count += first[event] != deciding;
    }
    open.count = count;
    const uint8_t *second = evaluate(node->arguments[1], batch, &open)->flags;
    FOR_EACH_EVENT (event, &open) {
        uint8_t either = first[event] | second[event], both = first[event] & second[event];
        if (second[event] != deciding)
            column->flags[event] = (either & TRUTH_UNSURE) | ((deciding ? either : both) & TRUTH_HOLDS);
    }
}

static void test_and(const struct node *node, struct batch *batch, const struct selection *selection,
                     struct column *column)
{
    join_truths(node, batch, selection, column, 0);
}

static void test_or(const struct node *node, struct batch *batch, const struct selection *selection,
                    struct column *column)
{
    join_truths(node, batch, selection, column, TRUTH_HOLDS);
}

/* ---- Times ---- */

static void fill_time(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    (void)node;
    batch_extract(batch, selection);
    column->times_ns = (int64_t *)batch->events->times_ns;
    memcpy(column->flags, batch->events->time_readings, sizeof column->flags);
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        column->flags[event] = column->flags[event] >= TIME_READ;
}

static void test_window(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    const struct column *times = evaluate(node->arguments[0], batch, selection);
    const int64_t *times_ns = times->times_ns, since_ns = batch->query->times.since_ns,
                  until_ns = batch->query->times.until_ns;
    if (!batch->query->times.has_window) {
        memcpy(column->flags, times->flags, sizeof column->flags);
        return;
    }
    FOR_EACH_EVENT (event, selection)
        column->flags[event] =
            times->flags[event] && times_ns[event] >= since_ns && times_ns[event] < until_ns;
}

/* The start of the period of --every. */
static void fill_period(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    const struct column *times = evaluate(node->arguments[0], batch, selection);
    memcpy(column->flags, times->flags, sizeof column->flags);
    FOR_EACH_EVENT (event, selection) {
        if (times->flags[event])
            column->times_ns[event] = period_cursor_start(&batch->periods, times->times_ns[event]);
    }
}

/* Times are compared by their nanoseconds, so any double will do that follows from them. */
static void fill_time_as_number(const struct node *node, struct batch *batch,
                                const struct selection *selection, struct column *column)
{
    const struct column *times = evaluate(node->arguments[0], batch, selection);
    memcpy(column->flags, times->flags, sizeof column->flags);
    FOR_EACH_EVENT (event, selection)
        column->numbers[event] = (struct number){.billionths = times->times_ns[event],
                                                 .real = (double)times->times_ns[event] / BILLION};
}

/* ---- The table ---- */

static const struct function functions[] = {
    {"field", TYPE_TEXT, TYPE_NONE, fill_field, prepare_field, .dependencies = DEPENDS_ON_FIELD},
    {"capture", TYPE_TEXT, TYPE_NONE, fill_capture, prepare_capture, .dependencies = DEPENDS_ON_CAPTURE},
    {"_file", TYPE_TEXT, .fill = fill_file},
    {"_layout", TYPE_TEXT, .fill = fill_layout},
    {"_server", TYPE_TEXT, .fill = fill_missing},
    {"_pattern", TYPE_TEXT, .fill = fill_missing},
    {"_time", TYPE_TIME, .fill = fill_time},
    {"_level", TYPE_LEVEL, TYPE_TEXT, fill_level, NULL, note_levels, DEPENDS_ON_LEVEL, LAYOUT_LEVEL_FIELD},
    {"_template", TYPE_TEXT, TYPE_TEXT, fill_template, .field = LAYOUT_MESSAGE_FIELD},

    {"", TYPE_NUMBER, TYPE_TEXT, fill_number, NULL, note_numbers, .dependencies = DEPENDS_ON_NUMBER},
    {"", TYPE_NUMBER, TYPE_TIME, .fill = fill_time_as_number},
    {"period", TYPE_TIME, TYPE_TIME, .fill = fill_period},

    /* Each of these compares its argument with the node's constant. */
    {"=", TYPE_TRUTH, TYPE_TEXT, test_text, .prepare = prepare_text},
    {"in", TYPE_TRUTH, TYPE_TEXT, test_address, .prepare = prepare_address},
    {"~", TYPE_TRUTH, TYPE_TEXT, test_regex, .prepare = prepare_regex},
    {"~", TYPE_TRUTH, TYPE_NONE, test_lines, .prepare = prepare_regex},
    {"<", TYPE_TRUTH, TYPE_NUMBER, test_number, .prepare = prepare_number},
    {"<=", TYPE_TRUTH, TYPE_NUMBER, test_number, .prepare = prepare_number},
    {">", TYPE_TRUTH, TYPE_NUMBER, test_number, .prepare = prepare_number},
    {">=", TYPE_TRUTH, TYPE_NUMBER, test_number, .prepare = prepare_number},
    {"=", TYPE_TRUTH, TYPE_LEVEL, test_level, .prepare = prepare_level},
    {"<", TYPE_TRUTH, TYPE_LEVEL, test_level, .prepare = prepare_level},
    {"<=", TYPE_TRUTH, TYPE_LEVEL, test_level, .prepare = prepare_level},
    {">", TYPE_TRUTH, TYPE_LEVEL, test_level, .prepare = prepare_level},
    {">=", TYPE_TRUTH, TYPE_LEVEL, test_level, .prepare = prepare_level},

    {"window", TYPE_TRUTH, TYPE_TIME, .fill = test_window},
    {"not", TYPE_TRUTH, TYPE_TRUTH, .fill = test_not},
    {"and", TYPE_TRUTH, TYPE_TRUTH, .fill = test_and},
    {"or", TYPE_TRUTH, TYPE_TRUTH, .fill = test_or},
};

const struct function *function_find(struct bytes name, enum column_type argument, enum column_type result)
{
    const struct function *found = NULL;
    for (const struct function *row = functions; row < functions + LENGTH_OF(functions); row++) {
        if (bytes_equal(bytes_of(row->name), name) && (!result || row->result == result) &&
            (!found || row->argument == argument))
            found = row;
    }
    return found;
}

/* Of two texts the longer is likely to be the rarer. The choice does not depend on their order. */
struct layout_prefilter required_literal(const struct node *condition, const struct layout_profile *layout)
{
    if (condition && node_calls(condition, "and")) {
        struct layout_prefilter a = required_literal(condition->arguments[0], layout),
                                b = required_literal(condition->arguments[1], layout);
        bool are_alike = a.literal.size == b.literal.size;
        return (are_alike ? bytes_compare(a.literal, b.literal) < 0 : a.literal.size > b.literal.size) ? a
                                                                                                       : b;
    }
    if (!condition || !condition->holds_constant || !node_calls(condition->arguments[0], "field"))
        return (struct layout_prefilter){0};
    return layout ? layout_prefilter(layout, condition->arguments[0]->layout_place, condition->constant)
                  : (struct layout_prefilter){.literal = condition->constant};
}
