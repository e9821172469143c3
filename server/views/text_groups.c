/* A grouped result for people: the measures, on a terminal each group's share and a bar, and the keys last,
 * where a long one disturbs nothing. Runs on the thread that holds the report. */
#include "server/views/text_report.h"

#include <stdio.h>

#include "server/views/plot.h"

enum {
    DEFAULT_TOP = 20,
    MAX_ROWS_UNDER_CHART = 12, /* more would push the chart off the screen */
    MAX_KEY_WIDTH = 40,        /* a longer key only pushes its own line to the right */
    SHARE_WIDTH = sizeof "100.0%" - 1,
    MIN_BAR_WIDTH = 8,
    MAX_BAR_WIDTH = 30
};

struct groups_view {
    struct text_report *text;
    const struct table *table;
    size_t key_widths[SCHEMA_MAX_KEYS];
    double largest, whole; /* of the first measure; `whole` is 0 if no shares are shown */
    size_t bar_width;      /* or 0 */
};

static double first_of(const struct groups_view *view, const struct values *values)
{
    return value_to_double(values_get(values, view->text->base.schema, 0));
}

static void fit_key(struct groups_view *view, size_t index, struct bytes key)
{
    struct buffer *scratch = &view->text->scratch;
    buffer_truncate(scratch, 0);
    cells_add_key(scratch, key);
    size_t width = cells_width(buffer_bytes(scratch));
    if (width > view->key_widths[index])
        view->key_widths[index] = width < MAX_KEY_WIDTH ? width : MAX_KEY_WIDTH;
}

static void fit_rows(struct groups_view *view)
{
    const struct schema *schema = view->text->base.schema;
    for (size_t i = 0; i < schema->key_count; i++)
        fit_key(view, i, schema->keys[i]);
    struct table_cursor cursor;
    table_cursor_init(&cursor, view->table, false);
    for (const struct table_row *row; (row = table_next(&cursor));) {
        text_fit(view->text, row->values);
        for (size_t i = 0; i < schema->key_count; i++)
            fit_key(view, i, row->keys[i]);
        if (first_of(view, row->values) > view->largest)
            view->largest = first_of(view, row->values);
    }
}

static void choose_layout(struct groups_view *view, const struct summary *summary)
{
    struct text_report *text = view->text;
    const struct schema *schema = text->base.schema;
    fit_rows(view);
    text_fit(text, &summary->total);
    if (view->table->has_other)
        text_fit(text, &view->table->other);
    size_t used = text_choose_layout(text, true), screen = text_screen_width(text);
    if (!text->base.style.is_terminal || text->in_blocks || !schema_is_number(schema, 0))
        return;
    double whole = first_of(view, &summary->total);
    if (schema_adds_up(schema, 0) && whole > 0 && view->largest <= whole) {
        view->whole = whole;
        used += SHARE_WIDTH + TEXT_GAP;
    }
    for (size_t i = 0; i < schema->key_count; i++)
        used += view->key_widths[i] + TEXT_GAP;
    if (view->largest > 0 && screen >= used + MIN_BAR_WIDTH)
        view->bar_width = screen - used < MAX_BAR_WIDTH ? screen - used : MAX_BAR_WIDTH;
}

static void name_keys(const struct groups_view *view, const struct bytes *keys, size_t count)
{
    struct buffer *name = &view->text->name;
    for (size_t i = 0; i < count; i++) {
        size_t start = name->size;
        cells_add_key(name, keys[i]);
        if (i + 1 == count || name->failed)
            break;
        cells_add_padding(name, cells_width(bytes_after(buffer_bytes(name), start)), view->key_widths[i]);
        cells_add_padding(name, 0, TEXT_GAP);
    }
}

static void add_share(const struct groups_view *view, const char *share)
{
    if (view->whole > 0)
        buffer_printf(view->text->base.out, "%*s", TEXT_GAP + SHARE_WIDTH, share);
}

static void add_bar(const struct groups_view *view, double size)
{
    const struct report *report = &view->text->base;
    if (view->bar_width == 0)
        return;
    cells_add_padding(report->out, 0, TEXT_GAP);
    size_t used =
        size > 0 ? cells_add_bar(report->out, size / view->largest, view->bar_width, report->style.is_utf8)
                 : 0;
    cells_add_padding(report->out, used, view->bar_width);
}

static void add_header(const struct groups_view *view)
{
    const struct schema *schema = view->text->base.schema;
    text_add_labels(view->text);
    add_share(view, "share");
    add_bar(view, 0);
    name_keys(view, schema->keys, schema->key_count);
    text_end_line(view->text);
}

/* Writes `values` under the name in hand. */
static void add_entry(const struct groups_view *view, const struct values *values, bool has_share,
                      bool has_bar)
{
    if (view->text->in_blocks) {
        text_add_block(view->text, values);
        return;
    }
    double size = first_of(view, values), percent = view->whole > 0 ? 100 * size / view->whole : 0;
    char share[sizeof "-1000000000.0%"] = "<0.1%";
    if (view->whole > 0 && (percent <= 0 || percent >= 0.05))
        (void)snprintf(share, sizeof share, "%.1f%%", percent);
    text_add_columns(view->text, values);
    add_share(view, has_share ? share : "");
    add_bar(view, has_bar ? size : 0);
    text_end_line(view->text);
}

static void add_groups(const struct groups_view *view)
{
    struct report *report = &view->text->base;
    struct table_cursor cursor;
    table_cursor_init(&cursor, view->table, true);
    for (const struct table_row *row; report_drain(report) && (row = table_next(&cursor));) {
        name_keys(view, row->keys, row->is_filler ? 1 : report->schema->key_count);
        buffer_add_text(&view->text->name, row->is_partial ? " (partial)" : "");
        bool is_null = values_get(row->values, report->schema, 0).type == VALUE_NULL;
        add_entry(view, row->values, !row->is_filler && !is_null, true);
    }
}

static void add_other(const struct groups_view *view)
{
    struct text_report *text = view->text;
    const struct schema *schema = text->base.schema;
    uint64_t count = view->table->group_count - view->table->row_count;
    if (count == 0 || !view->table->has_other)
        return;
    buffer_add_byte(&text->name, '(');
    cells_add_value(&text->name, value_of_count(count), schema, text->base.style.is_terminal);
    buffer_printf(&text->name, " other group%s%s)", count == 1 ? "" : "s",
                  schema->top ? "" : "; --top N shows more");
    add_entry(view, &view->table->other, true, false);
}

/* Periods alone are all shown. */
static bool needs_cut(const struct table *table)
{
    const struct schema *schema = table->schema;
    return schema->top == 0 && schema->key_count > (size_t)schema->has_periods &&
           table->row_count > DEFAULT_TOP && table->groups;
}

static void add_table(struct text_report *text, const struct summary *summary)
{
    struct groups_view view = {.text = text, .table = summary->table};
    struct table *cut = NULL;
    if (needs_cut(view.table))
        view.table = cut = table_new_cut(summary->table, DEFAULT_TOP);
    text->base.out->failed |= !view.table;
    if (!view.table)
        return;
    choose_layout(&view, summary);
    if (!text->in_blocks)
        add_header(&view);
    add_groups(&view);
    add_other(&view);
    text_name_total(text, summary);
    add_entry(&view, &summary->total, false, false);
    text->base.out->failed |= view.table->has_lost_values;
    table_free(cut);
}

static bool is_short(const struct table *table)
{
    struct table_cursor cursor;
    size_t count = 0;
    table_cursor_init(&cursor, table, true);
    while (count <= MAX_ROWS_UNDER_CHART && table_next(&cursor))
        count++;
    return count <= MAX_ROWS_UNDER_CHART;
}

static void add_total_alone(struct text_report *text, const struct summary *summary)
{
    text_fit(text, &summary->total);
    (void)text_choose_layout(text, true);
    text_name_total(text, summary);
    text_add_entry(text, &summary->total, true);
    buffer_add_text(text->base.out, "(a pipe or --format csv gets the table)\n");
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct text_report *text = (struct text_report *)report;
    text_end_streamed(text);
    bool has_chart = report->style.is_terminal && report->schema->has_periods &&
                     chart_add(report->out, summary->table, text_screen_width(text), report->style.is_utf8);
    if (has_chart)
        buffer_add_byte(report->out, '\n');
    if (has_chart && !is_short(summary->table))
        add_total_alone(text, summary);
    else
        add_table(text, summary);
    text_add_ending(text, summary);
}

const struct report_writer text_groups_writer = {
    .size = sizeof(struct text_report),
    .add_label = text_add_escaped,
    .begin = text_begin,
    .end = write_end,
    .fini = text_fini,
    .example = text_example,
};
