/* A result as JSON, a row to a line. A JSON library would build the whole document in memory first. Runs on
 * the thread that holds the report. */
#include "proto/result/report_form.h"

#include <inttypes.h>

static void add_label(struct buffer *out, struct bytes key)
{
    text_add_json(out, key);
    buffer_add_text(out, ": ");
}

static void add_list(struct buffer *out, const struct string_list *words)
{
    buffer_add_byte(out, '[');
    for (size_t i = 0; i < words->count; i++) {
        if (i)
            buffer_add_text(out, ", ");
        text_add_json(out, words->items[i]);
    }
    buffer_add_byte(out, ']');
}

static void add_counts(const struct report *report, const uint64_t *counts)
{
    buffer_add_byte(report->out, '{');
    for (size_t i = 0; i < report->labels.count; i++) {
        if (i)
            buffer_add_text(report->out, ", ");
        buffer_add(report->out, report->labels.items[i]);
        buffer_add_number(report->out, counts[i]);
    }
    buffer_add_byte(report->out, '}');
}

static void add_name(struct buffer *out, const char *key, struct bytes name)
{
    text_add_json(out, name);
    if (text_is_utf8(name))
        return;
    buffer_printf(out, ", \"%s_hex\": \"", key);
    text_add_hex(out, name);
    buffer_add_byte(out, '"');
}

static bool write_begin(struct report *report)
{
    buffer_add_text(report->out, "{\"version\": ");
    buffer_add_number(report->out, RESULT_VERSION);
    buffer_add_text(report->out, ", \"measures\": ");
    add_list(report->out, report->heading.keys);
    buffer_add_text(report->out, ", \"query\": ");
    add_list(report->out, report->heading.options);
    buffer_add_text(report->out, ",\n \"files\": [");
    return true;
}

static void write_row(struct report *report, const struct row *row)
{
    struct buffer *out = report->out;
    buffer_add_text(out, report->row_count ? ",\n  {\"path\": " : "\n  {\"path\": ");
    add_name(out, "path", row->path);
    if (row->member.data) {
        buffer_add_text(out, ", \"member\": ");
        add_name(out, "member", row->member);
    }
    buffer_add_text(out, ", \"format\": ");
    text_add_json(out, bytes_of(row->format));
    buffer_add_text(out, ", \"status\": ");
    text_add_json(out, bytes_of(status_name(row->status)));
    if (row->detail[0]) {
        buffer_add_text(out, ", \"detail\": ");
        text_add_json(out, bytes_of(row->detail));
    }
    if (report_is_shard(report)) {
        buffer_add_text(out, ", \"order\": ");
        buffer_add_number(out, row->order);
        buffer_add_text(out, row->partial ? ", \"partial\": true" : ", \"partial\": false");
    }
    buffer_add_text(out, ", \"counts\": ");
    add_counts(report, row->counts);
    buffer_add_byte(out, '}');
}

static void add_statuses(struct buffer *out, const struct summary *summary)
{
    const char *separator = "";
    buffer_add_byte(out, '{');
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (!summary->statuses[status])
            continue;
        buffer_add_text(out, separator);
        add_label(out, bytes_of(status_name(status)));
        buffer_add_number(out, summary->statuses[status]);
        separator = ", ";
    }
    buffer_add_byte(out, '}');
}

/* It comes after the rows, since the listing is known only then. */
static void add_shard(const struct report *report, const struct summary *summary)
{
    const struct shard *shard = &report->heading.shard;
    buffer_printf(report->out,
                  "\n \"shard\": {\"index\": %" PRIu64 ", \"count\": %" PRIu64 ", \"range_bytes\": %" PRIu64
                  ", \"total_only\": %s, \"listing\": \"%016" PRIx64 "\"},",
                  shard->index, shard->count, shard->range_bytes,
                  report->heading.total_only ? "true" : "false", summary->listing);
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct buffer *out = report->out;
    buffer_add_text(out, "],");
    if (report_is_shard(report))
        add_shard(report, summary);
    buffer_add_text(out, "\n \"total\": ");
    add_counts(report, summary->total);
    if (summary->warnings.count) {
        buffer_add_text(out, ", \"warnings\": ");
        add_list(out, &summary->warnings);
    }
    buffer_add_text(out, ", \"statuses\": ");
    add_statuses(out, summary);
    buffer_add_text(out,
                    summary_is_complete(summary) ? ", \"complete\": true}\n" : ", \"complete\": false}\n");
}

const struct report_writer report_json_writer = {
    .size = sizeof(struct report),
    .add_label = add_label,
    .begin = write_begin,
    .row = write_row,
    .end = write_end,
    .can_be_merged = true,
};
