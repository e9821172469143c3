/* A result as CSV: a header, the rows, and a last row with an empty path for the total. Runs on the thread
 * that holds the report. */
#include "proto/result/report_form.h"

static bool write_begin(struct report *report)
{
    buffer_add_text(report->out, "path,member,format,status,detail");
    for (size_t i = 0; i < report->labels.count; i++) {
        buffer_add_byte(report->out, ',');
        buffer_add(report->out, report->labels.items[i]);
    }
    buffer_add_byte(report->out, '\n');
    return true;
}

static void add_line(struct report *report, const struct row *row, const char *status)
{
    const struct bytes fields[] = {row->path, row->member, bytes_of(row->format), bytes_of(status),
                                   bytes_of(row->detail)};
    for (size_t i = 0; i < LENGTH_OF(fields); i++) {
        if (i)
            buffer_add_byte(report->out, ',');
        text_add_csv(report->out, fields[i]);
    }
    for (size_t i = 0; i < report->labels.count; i++) {
        buffer_add_byte(report->out, ',');
        buffer_add_number(report->out, row->counts[i]);
    }
    buffer_add_byte(report->out, '\n');
}

static void write_row(struct report *report, const struct row *row)
{
    add_line(report, row, status_name(row->status));
}

static void write_end(struct report *report, const struct summary *summary)
{
    const struct row total = {
        .format = "",
        .detail = summary_only_skipped(summary) ? REPORT_ONLY_SKIPPED : "",
        .counts = summary->total,
    };
    add_line(report, &total, summary_is_complete(summary) ? "ok" : "incomplete");
}

const struct report_writer report_csv_writer = {
    .size = sizeof(struct report),
    .add_label = text_add_csv,
    .begin = write_begin,
    .row = write_row,
    .end = write_end,
};
