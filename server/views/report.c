/* Chooses a report's form, and the rows that it lists. Runs on the thread that holds the report. */
#include "server/views/report_form.h"

#include <stdlib.h>

#define DRAIN_BYTES (64 * KIB)

static const struct {
    const struct report_writer *of_rows, *of_groups;
} writers[] = {
    [REPORT_TEXT] = {&text_rows_writer, &text_groups_writer},
    [REPORT_JSON] = {&json_writer, &json_writer},
    [REPORT_PROMETHEUS] = {&prometheus_writer, &prometheus_writer},
    [REPORT_HTML] = {&html_writer, &html_writer},
    [REPORT_JSONL] = {&jsonl_writer, &jsonl_writer},
    [REPORT_RESP2] = {&resp_writer, &resp_writer},
    [REPORT_RESP3] = {&resp_writer, &resp_writer},
};

static bool make_labels(struct report *report)
{
    const struct schema *schema = report->schema;
    struct buffer label = {0};
    bool good = true;
    for (size_t i = 0; good && report->writer->add_label && i < schema->measure_count; i++) {
        buffer_truncate(&label, 0);
        report->writer->add_label(&label, schema->labels[i]);
        good = !label.failed && string_list_add(&report->labels, buffer_bytes(&label));
    }
    buffer_fini(&label);
    return good;
}

/* CSV has one table: of the examples, or else of the groups, the findings, the facets or the rows. --show N
 * alone only adds to a count, and so is left out. */
static const struct report_writer *csv_writer_for(const struct query *query)
{
    const struct example_rules rules = example_rules_of(query);
    return rules.limit > 0 && (!rules.cuts_text || rules.columns.count > 0) ? &csv_examples_writer
           : query->events.by.count > 0 || query->events.every || query->events.lists_fields
               ? &csv_groups_writer
           : query_has_role(query, ROLE_EXPLAIN) ? &csv_findings_writer
           : query->events.has_facets            ? &csv_facets_writer
                                                 : &csv_rows_writer;
}

static const struct report_writer *writer_for(const struct heading *heading, enum report_form form)
{
    const struct schema *schema = &heading->schema;
    if (form == REPORT_CSV)
        return csv_writer_for(heading->query);
    if (form == REPORT_TEXT && schema->lists_fields)
        return &text_fields_writer;
    /* An explanation says how many events there are. */
    bool has_only_events =
        schema->measure_count == 1 && schema->measures->kind == MEASURE_EVENTS && schema->key_count == 0;
    if (form == REPORT_TEXT &&
        (schema->measure_count == 0 ||
         (has_only_events && (heading_has_explanation(heading) || heading_has_facets(heading)))))
        return &text_events_writer;
    return schema->key_count ? writers[form].of_groups : writers[form].of_rows;
}

struct report *report_new(const struct heading *heading, const struct report_style *style, struct buffer *out)
{
    const struct report_writer *writer = writer_for(heading, style->form);
    struct report *report = calloc(1, writer->size);
    if (!report)
        return NULL;
    *report = (struct report){writer, heading, &heading->schema, *style, .out = out};
    if (make_labels(report) && (!writer->begin || writer->begin(report)))
        return report;
    report_free(report);
    return NULL;
}

static bool is_listed(const struct report *report, const struct row *row)
{
    if (report->writer->can_be_merged)
        return heading_lists(report->heading, row);
    return !report->heading->total_only || !status_is_complete(row->status);
}

void report_row(struct report *report, const struct row *row)
{
    if (report->out->failed || !report->writer->row || !is_listed(report, row))
        return;
    report->writer->row(report, row);
    report->row_count++;
}

void report_example(struct report *report, const struct example *example)
{
    if (report_drain(report))
        report->writer->example(report, example);
}

void report_add_examples(struct report *report, const struct examples *examples)
{
    for (size_t i = 0; i < examples->count && !report->out->failed; i++) {
        const struct example example = examples_get(examples, i);
        report_example(report, &example);
    }
}

void report_end(struct report *report, const struct summary *summary)
{
    report->out->failed |= summary->failed;
    report->helpers = summary->helpers;
    if (!report->out->failed)
        report->writer->end(report, summary);
    report->out->failed |= summary->table && summary->table->has_lost_values;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    if (report->writer->fini)
        report->writer->fini(report);
    string_list_fini(&report->labels);
    free(report);
}

bool report_drain(struct report *report)
{
    if (report->style.drain && report->out->size >= DRAIN_BYTES)
        report->style.drain(report->style.context);
    return !report->out->failed && (!report->pause_bytes || report->out->size < report->pause_bytes);
}

bool report_shows_incomplete(const struct query *query, enum report_form form)
{
    bool is_grouped = query->events.by.count > 0 || query->events.every;
    if (form == REPORT_CSV)
        return !is_grouped && (query->events.lists_fields || csv_writer_for(query) == &csv_rows_writer);
    return form != REPORT_TEXT && form != REPORT_JSONL;
}

/* The forms that do are named, so that a new one cannot hide a verdict by being left out. */
bool report_shows_verdict(enum report_form form)
{
    return form == REPORT_JSON || form == REPORT_PROMETHEUS || form == REPORT_HTML || form == REPORT_RESP2 ||
           form == REPORT_RESP3;
}

void report_add_name(struct buffer *out, const struct row *row)
{
    const struct origin origin = row_origin(row);
    origin_add_name(out, &origin);
}

void report_add_problem(struct buffer *out, const struct row *row)
{
    report_add_name(out, row);
    buffer_add_text(out, ": ");
    buffer_add_text(out, status_name(row->status));
    if (row->detail[0]) {
        buffer_add_text(out, ": ");
        text_add_escaped(out, bytes_of(row->detail));
    }
}
