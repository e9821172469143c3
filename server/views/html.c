/* A result as one page, with no script and nothing to load. What is missing from the counts comes first, so
 * the rows are kept until the end. Runs on the thread that holds the report. */
#include "proto/base/ascii.h"
#include "server/views/causes.h"
#include "server/views/html_text.h"
#include "server/views/plot.h"
#include "server/views/report_form.h"
#include "server/views/terminal_cells.h"
#include "server/views/text_insights.h"

#include <inttypes.h>

/* A page is for reading. It says what these limits leave out. */
#define MAX_PROBLEMS 100
#define MAX_TABLE_ROWS 20000
#define MAX_MEASURE_COLUMNS 64
#define MAX_TOTALS 1000
#define MAX_WORDS 100 /* of each kind in the command */

struct page {
    struct report report;
    struct buffer problems, files; /* as HTML */
    uint64_t problem_count;        /* of those that `causes` did not take */
    struct causes causes;
    struct buffer text;
};

static const char head[] = "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                           "style-src 'unsafe-inline'\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n";

static const char style[] =
    ":root{color-scheme:light dark;--faint:#59636e;--rule:#dde1e6;--bar:#3674b5;--peak:#c2410c;--box:#f3f5f7}"
    "@media(prefers-color-scheme:dark){:root{--faint:#a0a8b3;--rule:#363c44;--bar:#6aa7e8;--peak:#fb923c;"
    "--box:#20242a}}"
    "body{font:15px/1.4 system-ui,sans-serif;max-width:76em;margin:1em auto;padding:0 1em}"
    "h1{font-size:1.4em;margin:.5em 0}h2{font-size:1.1em;margin:1.4em 0 .4em}"
    "pre{background:var(--box);padding:.6em;margin:.2em 0 .8em;white-space:pre-wrap;font-size:13px}"
    "pre,li,p,dt,figcaption{overflow-wrap:anywhere}p{margin:.3em 0}"
    ".incomplete,.warnings{border-left:.4em solid #b7791f;background:var(--box);padding:.5em "
    ".9em;margin:.8em 0}"
    ".incomplete{border-color:#d1242f}section h2{margin:0}ul{margin:.3em 0;padding-left:1.2em}"
    "dl{display:flex;flex-wrap:wrap;gap:.4em 2.5em;margin:.8em 0}dt,.none,.note{color:var(--faint)}"
    "dd{margin:0;font-size:1.3em;font-weight:600}"
    ".table{overflow:auto;max-height:34em}@media print{.table{max-height:none}}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "th,td{padding:.2em .7em;border-bottom:1px solid var(--rule);text-align:left;vertical-align:top}"
    "th{position:sticky;top:0;background:var(--box)}"
    ".key{overflow-wrap:anywhere;min-width:6em;max-width:50em;direction:ltr;unicode-bidi:isolate}"
    ".time,.number{white-space:nowrap}.number{text-align:right}th.number{white-space:normal}";

static size_t measure_columns(const struct report *report)
{
    size_t count = report->schema->measure_count;
    return count < MAX_MEASURE_COLUMNS ? count : MAX_MEASURE_COLUMNS;
}

static void add_value(struct buffer *out, const struct schema *schema, const struct values *values,
                      size_t measure)
{
    struct value value = values_get(values, schema, measure);
    if (value_has_text(value) && value.text.size > 0)
        html_add_text(out, value.text);
    else
        cells_add_value(out, value, schema, true);
}

static void end_table_row(const struct report *report, struct buffer *out, const struct values *values)
{
    for (size_t i = 0; i < measure_columns(report); i++) {
        bool is_text = schema_type_of(report->schema, i) >= VALUE_TEXT;
        buffer_add_text(out, is_text ? "<td class=\"key\">" : "<td class=\"number\">");
        add_value(out, report->schema, values, i);
    }
    buffer_add_byte(out, '\n');
}

static void write_row(struct report *report, const struct row *row)
{
    struct page *page = (struct page *)report;
    if (!status_is_complete(row->status) && !causes_take(&page->causes, row) &&
        page->problem_count++ < MAX_PROBLEMS) {
        report_add_problem(&page->text, row);
        buffer_add_text(&page->problems, "<li>");
        html_move_text(&page->problems, &page->text);
    }
    if (report->schema->key_count > 0 || report->row_count >= MAX_TABLE_ROWS)
        return;
    report_add_name(&page->text, row);
    buffer_add_text(&page->files, "<tr><td class=\"key\">");
    html_move_text(&page->files, &page->text);
    buffer_printf(&page->files, "<td>%s", status_name(row->status));
    end_table_row(report, &page->files, &row->values);
}

static void add_omission(struct buffer *out, uint64_t count, uint64_t shown, const char *things)
{
    if (count > shown)
        buffer_printf(out,
                      "<p class=\"note\">The first %" PRIu64 " of %" PRIu64
                      " %s are shown; --format json has all.</p>\n",
                      shown, count, things);
}

static void add_incompleteness(struct page *page, const struct summary *summary)
{
    struct buffer *out = page->report.out;
    const char *problem = summary_problem(summary);
    if (summary_is_complete(summary))
        return;
    buffer_add_text(
        out, "<section class=\"incomplete\" role=\"alert\"><h2>This result is not complete</h2>\n<ul>");
    if (problem) {
        buffer_add_text(out, "<li>");
        html_add_text(out, bytes_of(problem));
    }
    for (size_t i = 0; i < page->causes.count; i++) {
        causes_describe(&page->causes, i, &page->text);
        buffer_add_text(out, "<li>");
        html_move_text(out, &page->text);
    }
    buffer_add(out, buffer_bytes(&page->problems));
    buffer_add_text(out, "</ul>\n");
    add_omission(out, page->causes.count + page->problem_count, page->causes.count + MAX_PROBLEMS,
                 "problems");
    buffer_add_text(out, "</section>\n");
}

static void add_section(struct buffer *out, const char *class, const char *title,
                        const struct string_list *lines)
{
    if (lines->count == 0)
        return;
    buffer_printf(out, "<section class=\"%s\"><h2>%s</h2>\n<ul>", class, title);
    for (size_t i = 0; i < lines->count; i++) {
        buffer_add_text(out, "<li>");
        html_add_text(out, lines->items[i]);
    }
    buffer_add_text(out, "</ul></section>\n");
}

/* Quoted for a shell, since a reader will copy it. */
static void add_word(struct buffer *command, struct bytes word)
{
    bool is_plain = word.size > 0;
    for (size_t i = 0; i < word.size; i++)
        is_plain &= ascii_is_alnum(word.data[i]) || byte_is_one_of(word.data[i], "-_=+:,./@%");
    buffer_add_text(command, is_plain ? " " : " '");
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] == '\'')
            buffer_add_text(command, "'\\'");
        buffer_add_byte(command, word.data[i]);
    }
    buffer_add_text(command, is_plain ? "" : "'");
}

static void add_words(struct buffer *command, const struct string_list *words)
{
    for (size_t i = 0; i < words->count && i < MAX_WORDS; i++)
        add_word(command, words->items[i]);
    if (words->count > MAX_WORDS)
        buffer_add_text(command, " ...");
}

static void add_command(struct page *page)
{
    const struct heading *heading = page->report.heading;
    struct buffer word = {0};
    buffer_add_text(&page->text, "hayrake");
    for (size_t i = 0; i < heading->schema.measure_count && i < MAX_WORDS; i++) {
        buffer_truncate(&word, 0);
        measure_add_option(&word, &heading->schema.measures[i]);
        /* The options have each formula. */
        if (heading->schema.measures[i].kind != MEASURE_FORMULA)
            add_word(&page->text, buffer_bytes(&word));
    }
    if (heading->schema.measure_count > MAX_WORDS)
        buffer_add_text(&page->text, " ...");
    add_words(&page->text, &heading->options);
    if (report_is_shard(&page->report))
        buffer_printf(&page->text, " --shard=%" PRIu64 "/%" PRIu64, heading->shard.index,
                      heading->shard.count);
    add_words(&page->text, &heading->query->paths);
    page->text.failed |= word.failed;
    buffer_fini(&word);
    buffer_add_text(page->report.out, "<pre>");
    html_move_text(page->report.out, &page->text);
    buffer_add_text(page->report.out, "</pre>\n");
}

static void add_totals(struct report *report, const struct summary *summary)
{
    struct buffer *out = report->out;
    buffer_add_text(out, "<dl>");
    for (size_t i = 0; i < report->labels.count && i < MAX_TOTALS; i++) {
        buffer_printf(out, "<div><dt>%s<dd>", string_list_text(&report->labels, i));
        add_value(out, report->schema, &summary->total, i);
        buffer_add_text(out, "</div>\n");
    }
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (summary->statuses[status] > 0)
            buffer_printf(out, "<div><dt>files %s<dd>%" PRIu64 "</div>\n", status_name(status),
                          summary->statuses[status]);
    }
    buffer_add_text(out, "</dl>\n");
    add_omission(out, report->labels.count, MAX_TOTALS, "measures");
}

static void begin_table(struct report *report, const char *title, const struct bytes *names,
                        size_t name_count)
{
    struct buffer *out = report->out;
    buffer_printf(out, "<h2>%s</h2>\n<div class=\"table\" tabindex=\"0\"><table><thead><tr>", title);
    for (size_t i = 0; i < name_count; i++) {
        buffer_add_text(out, "<th>");
        html_add_text(out, names[i]);
    }
    for (size_t i = 0; i < measure_columns(report); i++)
        buffer_printf(out, "<th class=\"number\">%s", string_list_text(&report->labels, i));
    buffer_add_text(out, "\n<tbody>\n");
}

static void end_table(struct report *report, uint64_t row_count, uint64_t shown_count, const char *things)
{
    buffer_add_text(report->out, "</table></div>\n");
    add_omission(report->out, row_count, shown_count, things);
    add_omission(report->out, report->labels.count, MAX_MEASURE_COLUMNS, "measures");
}

static void add_group(struct report *report, const struct table_row *row)
{
    struct buffer *out = report->out;
    buffer_add_text(out, row->is_filler ? "<tr class=\"none\">" : "<tr>");
    for (size_t i = 0; i < report->schema->key_count; i++) {
        if (row->keys[i].size == 0) {
            buffer_printf(out, "<td class=\"none\">%s",
                          row->is_filler      ? ""
                          : row->keys[i].data ? "(empty)"
                                              : "(none)");
            continue;
        }
        buffer_printf(out, "<td class=\"%s\">", schema_key_is_time(report->schema, i) ? "time" : "key");
        html_add_text(out, row->keys[i]);
        buffer_add_text(out, i == 0 && row->is_partial ? " <span class=\"note\">(partial)</span>" : "");
    }
    end_table_row(report, out, row->values);
}

static void add_groups(struct report *report, const struct table *table)
{
    struct table_cursor cursor;
    uint64_t count = 0;
    begin_table(report, "Groups", report->schema->keys, report->schema->key_count);
    table_cursor_init(&cursor, table, true);
    for (const struct table_row *row;
         count < MAX_TABLE_ROWS && report_drain(report) && (row = table_next(&cursor));) {
        add_group(report, row);
        count += !row->is_filler;
    }
    if (table->has_other && table->group_count > table->row_count) {
        buffer_printf(report->out, "<tr><td class=\"none\" colspan=\"%zu\">(other)",
                      report->schema->key_count);
        end_table_row(report, report->out, &table->other);
    }
    end_table(report, table->row_count, count, "groups");
}

static void add_files(struct page *page)
{
    const struct bytes names[] = {bytes_of("file"), bytes_of("status")};
    begin_table(&page->report, "Files", names, LENGTH_OF(names));
    buffer_add(page->report.out, buffer_bytes(&page->files));
    end_table(&page->report, page->report.row_count, MAX_TABLE_ROWS, "files");
}

static void add_neighbours(struct buffer *out, struct bytes list, struct position example)
{
    for (struct neighbour neighbour; neighbour_take(&list, example, &neighbour);) {
        buffer_add_text(out, "<span class=\"note\">");
        html_add_lines(out, neighbour.text);
        buffer_add_text(out, "</span>\n");
    }
}

static void add_example_lines(struct buffer *out, const struct example_rules *rules,
                              const struct example *example)
{
    struct bytes fields = example->fields;
    add_neighbours(out, example->before, example->position);
    for (size_t i = 0; i < rules->columns.count; i++) {
        buffer_add_text(out, i > 0 ? "\n" : "");
        html_add_text(out, rules->columns.items[i]);
        buffer_add_text(out, ": ");
        html_add_text(out, example_take_field(&fields));
    }
    html_add_lines(out, example->text);
    buffer_add_text(out, example->after.size > 0 ? "\n" : "");
    add_neighbours(out, example->after, example->position);
}

/* Leaves the page's text empty. */
static void add_preformatted(struct page *page, const char *title)
{
    struct buffer *out = page->report.out;
    buffer_printf(out, "<h2>%s</h2>\n<pre>\n", title);
    html_add_lines(out, buffer_bytes(&page->text));
    buffer_add_text(out, "</pre>\n");
    out->failed |= page->text.failed;
    buffer_truncate(&page->text, 0);
}

static void add_insights(struct page *page, const struct summary *summary)
{
    const size_t width = 100;
    if (heading_has_facets(page->report.heading)) {
        text_add_facets(&page->text, summary, width);
        add_preformatted(page, "Facets");
    }
    if (heading_has_explanation(page->report.heading)) {
        text_add_explanation(&page->text, page->report.heading->query, summary, width);
        add_preformatted(page, "Findings");
    }
}

static void add_examples(struct page *page, const struct examples *examples)
{
    struct buffer *out = page->report.out;
    if (examples->count > 0)
        buffer_add_text(out, "<h2>Examples</h2>\n");
    for (size_t i = 0; i < examples->count && report_drain(&page->report); i++) {
        const struct example shown = examples_get(examples, i), *example = &shown;
        origin_add_name(&page->text, &example->origin);
        if (example->position.line)
            buffer_printf(&page->text, ", line %" PRIu64, example->position.line);
        else
            buffer_printf(&page->text, ", byte %" PRIu64, example->position.offset);
        buffer_add_text(out, "<p class=\"note\">");
        html_move_text(out, &page->text);
        buffer_add_text(out, example->is_cut ? " (its start)</p>\n<pre>\n" : "</p>\n<pre>\n");
        add_example_lines(out, examples->rules, example);
        buffer_add_text(out, "</pre>\n");
    }
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct page *page = (struct page *)report;
    struct buffer *out = report->out;
    buffer_printf(out, "%s<title>Hayrake result%s</title>\n<style>%s%s</style></head>\n<body>\n", head,
                  summary_is_complete(summary) ? "" : " (not complete)", style, html_chart_style);
    add_incompleteness(page, summary);
    buffer_printf(out, "<h1>Hayrake result%s</h1>\n", report_is_shard(report) ? " of one shard" : "");
    add_command(page);
    add_section(out, "incomplete", "Failed", &summary->failures);
    add_section(out, "warnings", "Warnings", &summary->warnings);
    if (report->schema->measure_count > 0)
        add_totals(report, summary);
    if (summary->table && report->schema->has_periods)
        html_chart_add(out, summary->table);
    if (summary->table)
        add_groups(report, summary->table);
    else if (page->files.size > 0)
        add_files(page);
    add_insights(page, summary);
    add_examples(page, &summary->examples);
    buffer_add_text(out, "</body></html>\n");
    out->failed |= page->problems.failed || page->files.failed;
}

static void fini(struct report *report)
{
    struct page *page = (struct page *)report;
    buffer_fini(&page->problems);
    buffer_fini(&page->files);
    causes_fini(&page->causes);
    buffer_fini(&page->text);
}

const struct report_writer html_writer = {.size = sizeof(struct page),
                                          .add_label = html_add_text,
                                          .row = write_row,
                                          .end = write_end,
                                          .fini = fini};
