/* The figures of a page: the totals, the groups and the files. Runs on the thread that holds the report. */
#include "server/views/html_page.h"

#include <math.h>
#include <sys/param.h>

#include "server/views/plain_words.h"
#include "server/views/quantity.h"
#include "server/views/terminal_cells.h"

/* A page is for reading. It says what these limits leave out. */
#define MAX_TABLE_ROWS 20000
#define MAX_MEASURE_COLUMNS 64
#define MAX_TOTALS 1000
#define USUAL_RANKED_ROWS 20
#define MAX_RANKED_ROWS 200 /* of --top */

struct html_table {
    struct page *page;
    struct buffer *out;
    bool rounds, has_rounded;
    double largest, whole; /* of the first measure; 0 for no bars, and for no shares */
};

/* Returns whether it is other than the exact figure, with or without a unit. */
static bool add_rounded(struct page *page, const struct values *values, size_t measure)
{
    const struct schema *schema = page->report.schema;
    struct value value = values_get(values, schema, measure);
    struct buffer exact = {0};
    cells_add_value(&exact, value, schema, true);
    quantity_add_value(&page->text, value, unit_of_measure(schema, measure), schema);
    struct bytes after = buffer_bytes(&page->text);
    bool is_rounded =
        !bytes_take_prefix(&after, buffer_text(&exact)) || (after.size > 0 && after.data[0] != ' ');
    html_move_text(page->report.out, &page->text);
    buffer_fini(&exact);
    return is_rounded;
}

static void add_exact(struct page *page, struct buffer *out, const struct values *values, size_t measure)
{
    cells_add_value(&page->text, values_get(values, page->report.schema, measure), page->report.schema, true);
    html_move_text(out, &page->text);
}

void html_add_totals(struct page *page, const struct summary *summary)
{
    const struct schema *schema = page->report.schema;
    struct buffer *out = page->report.out;
    if (schema->measure_count == 0 || schema->lists_fields)
        return;
    buffer_add_text(out, "<dl class=\"totals\">");
    for (size_t i = 0; i < schema->measure_count && i < MAX_TOTALS; i++) {
        plain_add_measure(&page->text, schema, i, true);
        html_move_between(out, "<div><dt>", &page->text, "<dd>");
        if (add_rounded(page, &summary->total, i)) {
            /* The many digits of a quotient would only distract. */
            bool is_long = values_get(&summary->total, schema, i).type == VALUE_REAL;
            buffer_add_text(out, is_long ? "<dd class=\"exact\" title=\"" : "<dd class=\"exact\">");
            add_exact(page, out, &summary->total, i);
            buffer_add_text(out, is_long ? "\">rounded" : "");
        }
        buffer_add_text(out, "</div>\n");
    }
    buffer_add_text(out, "</dl>\n");
    html_add_omission(out, schema->measure_count, MAX_TOTALS, "measures");
}

static size_t measure_columns(const struct html_table *table)
{
    return MIN(table->page->report.schema->measure_count, MAX_MEASURE_COLUMNS);
}

static const char *class_of_measure(const struct html_table *table, size_t measure)
{
    return schema_type_of(table->page->report.schema, measure) >= VALUE_TEXT ? "key" : "number";
}

static void begin_table(struct html_table *table, const struct bytes *names, size_t name_count)
{
    struct buffer *out = table->out, *text = &table->page->text;
    buffer_add_text(out, "<div class=\"table\" tabindex=\"0\"><table><thead><tr>");
    for (size_t i = 0; i < name_count; i++) {
        plain_add_field(text, names[i]);
        html_move_between(out, "<th>", text, "");
    }
    for (size_t i = 0; i < measure_columns(table); i++) {
        buffer_printf(out, "<th class=\"%s\">", class_of_measure(table, i));
        plain_add_measure(text, table->page->report.schema, i, false);
        html_move_text(out, text);
        buffer_add_text(out, i == 0 && table->whole > 0 ? "<th class=\"number\">share" : "");
        buffer_add_text(out, i == 0 && table->largest > 0 ? "<td class=\"bars\">" : "");
    }
    buffer_add_text(out, "\n<tbody>\n");
}

static void add_size(struct html_table *table, double size, bool has_bar)
{
    if (table->whole > 0) {
        cells_add_share(&table->page->text, size, table->whole);
        html_move_between(table->out, "<td class=\"number\">", &table->page->text, "");
    }
    if (table->largest > 0) {
        buffer_add_text(table->out, "<td class=\"bars\">");
        html_add_bar(table->out, "bar", has_bar ? size / table->largest : 0);
    }
}

static void end_row(struct html_table *table, const struct values *values, bool has_bar)
{
    for (size_t i = 0; i < measure_columns(table); i++) {
        buffer_printf(table->out, "<td class=\"%s\">", class_of_measure(table, i));
        if (table->rounds)
            table->has_rounded |= add_rounded(table->page, values, i);
        else
            add_exact(table->page, table->out, values, i);
        if (i == 0)
            add_size(table, value_to_double(values_get(values, table->page->report.schema, 0)), has_bar);
    }
    buffer_add_byte(table->out, '\n');
}

static void end_table(struct html_table *table, uint64_t row_count, uint64_t shown_count, const char *things)
{
    buffer_add_text(table->out, "</table></div>\n");
    html_add_omission(table->out, row_count, shown_count, things);
    html_add_omission(table->out, table->page->report.schema->measure_count, MAX_MEASURE_COLUMNS, "measures");
}

static void add_group(struct html_table *table, const struct table_row *row)
{
    const struct schema *schema = table->page->report.schema;
    struct buffer *out = table->out, *text = &table->page->text;
    buffer_add_text(out, row->is_filler ? "<tr class=\"none\">" : "<tr>");
    for (size_t i = 0; i < schema->key_count; i++) {
        buffer_printf(out, "<td class=\"%s\">",
                      row->keys[i].size == 0          ? "none"
                      : schema_key_is_time(schema, i) ? "time"
                                                      : "key");
        if (i == 0 && table->rounds && row->time_ns != TIME_NONE)
            plain_add_time(text, row->time_ns, schema->zone);
        else if (i == 0 || !row->is_filler)
            cells_add_key(text, row->keys[i]);
        html_move_text(out, text);
        buffer_add_text(out, i == 0 && row->is_partial ? " <span class=\"note\">(partial)</span>" : "");
    }
    end_row(table, row->values, true);
}

static void add_groups(struct html_table *table, const struct table *groups, uint64_t most)
{
    struct report *report = &table->page->report;
    struct table_cursor cursor;
    uint64_t count = 0, other_count = groups->group_count - groups->row_count;
    begin_table(table, report->schema->keys, report->schema->key_count);
    table_cursor_init(&cursor, groups, !table->rounds);
    for (const struct table_row *row; count < most && report_drain(report) && (row = table_next(&cursor));) {
        add_group(table, row);
        count += !row->is_filler;
    }
    if (groups->has_other && other_count > 0) {
        buffer_printf(table->out, "<tr><td class=\"none\" colspan=\"%zu\">(", report->schema->key_count);
        cells_add_count(table->out, other_count, true);
        buffer_add_text(table->out, other_count == 1 ? " other group)" : " other groups)");
        end_row(table, &groups->other, false);
    }
    end_table(table, groups->row_count, count, "groups");
}

/* A part that is negative, or larger than the whole, has no share. */
static void fit_bars(struct html_table *table, const struct table *groups, const struct values *total)
{
    const struct schema *schema = groups->schema;
    struct table_cursor cursor;
    double least = groups->has_other ? value_to_double(values_get(&groups->other, schema, 0)) : 0;
    if (!schema_is_number(schema, 0) || schema->lists_fields)
        return;
    table_cursor_init(&cursor, groups, false);
    for (const struct table_row *row; (row = table_next(&cursor));) {
        double size = value_to_double(values_get(row->values, schema, 0));
        table->largest = fmax(table->largest, size);
        least = fmin(least, size);
    }
    double whole = value_to_double(values_get(total, schema, 0));
    table->whole = schema_adds_up(schema, 0) && least >= 0 && table->largest <= whole ? whole : 0;
}

bool html_add_ranking(struct page *page, const struct summary *summary)
{
    const struct schema *schema = page->report.schema;
    struct html_table table = {page, page->report.out, .rounds = true};
    struct table *groups = summary->table, *cut = NULL;
    size_t most = schema->top || schema->lists_fields ? MAX_RANKED_ROWS : USUAL_RANKED_ROWS;
    if (groups->row_count == 0) {
        buffer_add_text(table.out, "<p class=\"note\">There are no groups.</p>\n");
        return true;
    }
    /* A cut of periods would keep other rows than the first. */
    if (groups->row_count > most && groups->groups && !schema->has_periods)
        groups = cut = table_new_cut(groups, most);
    if (groups) {
        fit_bars(&table, groups, &summary->total);
        add_groups(&table, groups, most);
    }
    table.out->failed |= !groups || groups->has_lost_values;
    table_free(cut);
    return !table.has_rounded && summary->table->row_count <= most;
}

void html_add_groups(struct page *page, const struct table *groups)
{
    struct html_table table = {page, .out = page->report.out};
    buffer_add_text(table.out, "<details><summary>The exact figures of each group</summary>\n");
    add_groups(&table, groups, MAX_TABLE_ROWS);
    buffer_add_text(table.out, "</details>\n");
}

void html_keep_file(struct page *page, const struct row *row)
{
    struct html_table table = {page, .out = &page->files};
    if (page->report.row_count >= MAX_TABLE_ROWS)
        return;
    report_add_name(&page->text, row);
    html_move_between(table.out, "<tr><td class=\"key\">", &page->text, "<td>");
    buffer_add_text(table.out, status_name(row->status));
    end_row(&table, &row->values, false);
}

void html_add_files(struct page *page)
{
    const struct bytes names[] = {bytes_of("file"), bytes_of("status")};
    struct html_table table = {page, .out = page->report.out};
    if (page->files.size == 0)
        return;
    buffer_printf(table.out, "<details%s><summary>The figures of each file</summary>\n",
                  page->report.row_count <= USUAL_RANKED_ROWS ? " open" : "");
    begin_table(&table, names, LENGTH_OF(names));
    buffer_add(table.out, buffer_bytes(&page->files));
    end_table(&table, page->report.row_count, MAX_TABLE_ROWS, "files");
    buffer_add_text(table.out, "</details>\n");
}
