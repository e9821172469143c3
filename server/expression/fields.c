/* The functions that give what a layout has read of an event. A `prepare_` function runs on the thread that
 * makes a plan, and the others on the thread that holds the batch; so it is in all the files of functions. */
#include "server/expression/functions.h"
#include "server/expression/raw_lines.h"

/* ---- Texts ---- */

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

static void fill_whole_text(const struct node *node, struct batch *batch, const struct selection *selection,
                            struct column *column)
{
    (void)node;
    FOR_EACH_EVENT (event, selection)
        column->texts[event] = event_text(batch_event(batch, event));
}

static void fill_file(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    (void)node;
    column_fill(column, selection, batch->file_name);
}

static void fill_offset(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    (void)node;
    FOR_EACH_EVENT (event, selection) {
        column->numbers[event] = number_of_count(batch->hole_bytes + batch_event(batch, event)->offset);
        column->flags[event] = FLAG_PRESENT;
    }
}

static void fill_layout(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    (void)node;
    column_fill(column, selection, bytes_of(batch->layout->traits.name));
}

static void fill_server(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    (void)node;
    const char *name = batch->query->events.server_name;
    column_fill(column, selection, name ? bytes_of(name) : (struct bytes){0});
}

/* For `_pattern`, of which an event may have several. */
static void fill_missing(const struct node *node, struct batch *batch, const struct selection *selection,
                         struct column *column)
{
    (void)node, (void)batch;
    column_fill(column, selection, (struct bytes){0});
}

static void fill_same(const struct node *node, struct batch *batch, const struct selection *selection,
                      struct column *column)
{
    column->texts = evaluate(node->arguments[0], batch, selection)->texts;
}

/* Nothing is sure about a level that was not understood. */
static void fill_level(const struct node *node, struct batch *batch, const struct selection *selection,
                       struct column *column)
{
    fill_same(node, batch, selection, column);
    uint8_t remarks[LAYOUT_BATCH_EVENTS];
    memcpy(remarks, batch->events->remarks, sizeof remarks);
    for (size_t event = 0; event < LAYOUT_BATCH_EVENTS; event++)
        column->flags[event] =
            remarks[event] & (1U << REMARK_LEVEL_NUMBER | 1U << REMARK_LEVEL_WORD) ? FLAG_UNSURE : 0;
}

static void note_levels(const struct node *node, struct batch *batch, const struct selection *selection)
{
    (void)node;
    batch_note_remark(batch, selection, REMARK_LEVEL_NUMBER);
    batch_note_remark(batch, selection, REMARK_LEVEL_WORD);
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
        column->flags[event] = column->flags[event] >= TIME_READ ? FLAG_PRESENT : FLAG_UNSURE;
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
            times->flags[event] == FLAG_PRESENT && times_ns[event] >= since_ns && times_ns[event] < until_ns;
}

/* The start of the period of --every. */
static void fill_period(const struct node *node, struct batch *batch, const struct selection *selection,
                        struct column *column)
{
    const struct column *times = evaluate(node->arguments[0], batch, selection);
    memcpy(column->flags, times->flags, sizeof column->flags);
    FOR_EACH_EVENT (event, selection) {
        if (times->flags[event] & FLAG_PRESENT)
            column->times_ns[event] = period_cursor_start(&batch->periods, times->times_ns[event]);
    }
}

const struct function field_functions[] = {
    {"field", TYPE_TEXT, .fill = fill_field, .prepare = prepare_field, .dependencies = DEPENDS_ON_FIELD},
    {"named", TYPE_TEXT, {TYPE_TEXT}, .fill = fill_same}, /* a text of --let, whose name is the constant */
    {"_text", TYPE_TEXT, .fill = fill_whole_text, .dependencies = DEPENDS_ON_TEXT},
    {"_file", TYPE_TEXT, .fill = fill_file, .dependencies = DEPENDS_ON_PATH},
    {"_offset", TYPE_NUMBER, .fill = fill_offset},
    {"_layout", TYPE_TEXT, .fill = fill_layout},
    {"_server", TYPE_TEXT, .fill = fill_server},
    {"_pattern", TYPE_TEXT, .fill = fill_missing},
    {"_level",
     TYPE_LEVEL,
     {TYPE_TEXT},
     fill_level,
     .note = note_levels,
     DEPENDS_ON_LEVEL,
     {LAYOUT_LEVEL_FIELD},
     .weighs_doubt = true},
    {"_time", TYPE_TIME, .fill = fill_time, .dependencies = DEPENDS_ON_TIME, .weighs_doubt = true},
    {"window", TYPE_TRUTH, {TYPE_TIME}, test_window, .weighs_doubt = true},
    {"period", TYPE_TIME, {TYPE_TIME}, fill_period, .weighs_doubt = true},
    {0},
};
