/* A result without groups, for people: an entry for each row as it comes, and the total. Runs on the thread
 * that holds the report. */
#include "server/views/text_report.h"

/* Rows are written before the total is known, so its width is a guess: up to ten thousand million lines, or
 * ten terabytes. A larger value only pushes its own line to the right. */
enum {
    STREAMED_WIDTH = 10,
    STREAMED_BYTES_WIDTH = 13,
    STREAMED_TIME_WIDTH = sizeof "2026-03-01T14:00:00+01:00" - 1
};

struct rows_report {
    struct text_report text;
    uint64_t shown_count;
    /* The first row waits for the second, so that a result of one row needs no guess. */
    struct values first;
};

static bool has_header(const struct text_report *text)
{
    return text->base.labels.count > 1;
}

/* A formula may give long texts or fractions, so the first row is a guess for those. */
static void guess_layout(struct text_report *text, const struct values *first)
{
    const struct schema *schema = text->base.schema;
    for (size_t i = 0; i < schema->measure_count; i++) {
        enum measure_kind kind = schema->measures[i].kind;
        text->widths[i] = schema_type_of(schema, i) == VALUE_TIME        ? STREAMED_TIME_WIDTH
                          : kind == MEASURE_BYTES || kind == MEASURE_SUM ? STREAMED_BYTES_WIDTH
                                                                         : STREAMED_WIDTH;
    }
    if (schema->formulas)
        text_fit(text, first);
    (void)text_choose_layout(text, has_header(text));
}

static bool shows_only_totals(const struct text_report *text)
{
    return text->base.style.only_standard_input || (text->base.heading->total_only && !has_header(text));
}

static void keep_first(struct rows_report *rows, const struct values *values)
{
    struct report *report = &rows->text.base;
    for (size_t i = 0; i < values->count; i++)
        report->out->failed |= !values_add(&rows->first, values->items[i].measure, values->items[i].value);
}

static void write_row(struct report *report, const struct row *row)
{
    struct rows_report *rows = (struct rows_report *)report;
    struct text_report *text = &rows->text;
    if (shows_only_totals(text) ||
        (text->hides_zeros && row->values.count == 0 && status_is_complete(row->status)))
        return;
    if (rows->shown_count == 1) {
        guess_layout(text, &rows->first);
        text_add_entry(text, &rows->first, has_header(text));
    }
    report_add_name(&text->name, row);
    if (row->status != STATUS_OK)
        buffer_printf(&text->name, " (%s)", status_name(row->status));
    else if (row->partial && report_is_shard(report))
        buffer_add_text(&text->name, " (part)");
    if (rows->shown_count++ == 0)
        keep_first(rows, &row->values);
    else
        text_add_entry(text, &row->values, has_header(text));
}

/* Only the number of a single measure must stay bare. */
static void add_only_totals(struct text_report *text, const struct summary *summary)
{
    if (!has_header(text)) {
        cells_add_value(text->base.out, values_get(&summary->total, text->base.schema, 0), text->base.schema,
                        false);
        text_end_line(text);
        return;
    }
    if (!summary_is_complete(summary))
        text_name_total(text, summary);
    text_add_entry(text, &summary->total, has_header(text));
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct rows_report *rows = (struct rows_report *)report;
    struct text_report *text = &rows->text;
    text_end_streamed(text);
    if (text->entry_count == 0) {
        text_fit(text, &summary->total);
        text_fit(text, &rows->first);
        (void)text_choose_layout(text, has_header(text));
    }
    if (rows->shown_count == 1)
        text_add_entry(text, &rows->first, has_header(text));
    if (shows_only_totals(text)) {
        add_only_totals(text, summary);
    } else if (rows->shown_count != 1 || report->row_count != 1 || report->heading->total_only ||
               summary->unknown_fields.count) {
        text_name_total(text, summary);
        text_add_entry(text, &summary->total, has_header(text));
    }
    text_add_ending(text, summary);
}

static void fini(struct report *report)
{
    values_fini(&((struct rows_report *)report)->first);
    text_fini(report);
}

const struct report_writer text_rows_writer = {
    .size = sizeof(struct rows_report),
    .add_label = text_add_escaped,
    .begin = text_begin,
    .row = write_row,
    .end = write_end,
    .fini = fini,
    .example = text_example,
};
