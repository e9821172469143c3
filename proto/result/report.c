/* Chooses a report's form, and the rows that it lists. Runs on the thread that holds the report. */
#include "proto/result/report_form.h"

#include <stdlib.h>

static const struct report_writer *const writers[] = {
    [REPORT_TEXT] = &report_text_writer,  [REPORT_JSON] = &report_json_writer,
    [REPORT_CSV] = &report_csv_writer,    [REPORT_RESP2] = &report_resp_writer,
    [REPORT_RESP3] = &report_resp_writer,
};

static bool make_labels(struct report *report)
{
    const struct string_list *keys = report->heading.keys;
    struct buffer label = {0};
    bool good = true;
    for (size_t i = 0; good && i < keys->count; i++) {
        buffer_truncate(&label, 0);
        report->writer->add_label(&label, keys->items[i]);
        good = !label.failed && string_list_add(&report->labels, buffer_bytes(&label));
    }
    buffer_fini(&label);
    return good;
}

struct report *report_new(const struct heading *heading, const struct report_style *style, struct buffer *out)
{
    const struct report_writer *writer = writers[style->form];
    struct report *report = calloc(1, writer->size);
    if (!report)
        return NULL;
    *report = (struct report){.writer = writer, .heading = *heading, .style = *style, .out = out};
    if (make_labels(report) && writer->begin(report))
        return report;
    report_free(report);
    return NULL;
}

static bool is_listed(const struct report *report, const struct row *row)
{
    return !report->heading.total_only || !status_is_complete(row->status) ||
           (row->partial && report_is_shard(report) && report->writer->can_be_merged);
}

void report_row(struct report *report, const struct row *row)
{
    if (report->out->failed || !is_listed(report, row))
        return;
    report->writer->row(report, row);
    report->row_count++;
}

void report_end(struct report *report, const struct summary *summary)
{
    report->writer->end(report, summary);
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

void report_add_name(struct buffer *out, const struct row *row)
{
    text_add_escaped(out, row->path);
    if (row->member.data) {
        buffer_add_byte(out, ':');
        text_add_escaped(out, row->member);
    }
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
