/* A result as a RESP map, with the keys and values of the JSON form. Runs on the thread that holds the
 * report. */
#include "proto/resp/resp_write.h"
#include "proto/result/report_form.h"

#include <inttypes.h>
#include <stdio.h>

struct resp_report {
    struct report base;
    int version;
    size_t rows_offset;    /* where the number of rows goes, once it is known */
    struct buffer scratch; /* for a string whose size must be written before it */
};

static void add_scratch(struct resp_report *resp)
{
    resp_add_bulk(resp->base.out, buffer_bytes(&resp->scratch));
    resp->base.out->failed |= resp->scratch.failed;
    buffer_truncate(&resp->scratch, 0);
}

/* Clients decode every string as UTF-8, and fail on one that is not. */
static void add_repaired(struct resp_report *resp, struct bytes text)
{
    text_add_repaired(&resp->scratch, text);
    add_scratch(resp);
}

static void add_list(struct resp_report *resp, const char *key, const struct string_list *words)
{
    resp_add_text(resp->base.out, key);
    resp_add_array(resp->base.out, words->count);
    for (size_t i = 0; i < words->count; i++)
        add_repaired(resp, words->items[i]);
}

static void add_number(struct resp_report *resp, const char *key, uint64_t number)
{
    resp_add_text(resp->base.out, key);
    resp_add_integer(resp->base.out, number);
}

static void add_boolean(struct resp_report *resp, const char *key, bool value)
{
    resp_add_text(resp->base.out, key);
    resp_add_boolean(resp->base.out, resp->version, value);
}

static void add_text(struct resp_report *resp, const char *key, const char *text)
{
    resp_add_text(resp->base.out, key);
    add_repaired(resp, bytes_of(text));
}

static void add_map(struct resp_report *resp, const char *key, uint64_t pair_count)
{
    resp_add_text(resp->base.out, key);
    resp_add_map(resp->base.out, resp->version, pair_count);
}

static void add_counts(struct resp_report *resp, const char *key, const uint64_t *counts)
{
    const struct string_list *labels = &resp->base.labels;
    add_map(resp, key, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        buffer_add(resp->base.out, labels->items[i]);
        resp_add_integer(resp->base.out, counts[i]);
    }
}

static unsigned pairs_for_name(struct bytes name)
{
    return text_is_utf8(name) ? 1 : 2;
}

static void add_name(struct resp_report *resp, const char *key, const char *hex_key, struct bytes name)
{
    resp_add_text(resp->base.out, key);
    add_repaired(resp, name);
    if (text_is_utf8(name))
        return;
    resp_add_text(resp->base.out, hex_key);
    text_add_hex(&resp->scratch, name);
    add_scratch(resp);
}

static bool write_begin(struct report *report)
{
    struct resp_report *resp = (struct resp_report *)report;
    resp->version = report->style.form == REPORT_RESP2 ? 2 : 3;
    resp_add_map(report->out, resp->version, report_is_shard(report) ? 8 : 7);
    add_number(resp, "version", RESULT_VERSION);
    add_list(resp, "measures", report->heading.keys);
    add_list(resp, "query", report->heading.options);
    resp_add_text(report->out, "files");
    resp->rows_offset = report->out->size;
    return true;
}

static void write_row(struct report *report, const struct row *row)
{
    struct resp_report *resp = (struct resp_report *)report;
    unsigned optional_pairs = (row->member.data ? pairs_for_name(row->member) : 0) +
                              (row->detail[0] ? 1 : 0) + (report_is_shard(report) ? 2 : 0);
    resp_add_map(report->out, resp->version, pairs_for_name(row->path) + 3 + optional_pairs);
    add_name(resp, "path", "path_hex", row->path);
    if (row->member.data)
        add_name(resp, "member", "member_hex", row->member);
    add_text(resp, "format", row->format);
    add_text(resp, "status", status_name(row->status));
    if (row->detail[0])
        add_text(resp, "detail", row->detail);
    if (report_is_shard(report)) {
        add_number(resp, "order", row->order);
        add_boolean(resp, "partial", row->partial);
    }
    add_counts(resp, "counts", row->counts);
}

static void add_shard(struct resp_report *resp, const struct summary *summary)
{
    const struct heading *heading = &resp->base.heading;
    char listing[sizeof "0123456789abcdef"];
    (void)snprintf(listing, sizeof listing, "%016" PRIx64, summary->listing);
    add_map(resp, "shard", 5);
    add_number(resp, "index", heading->shard.index);
    add_number(resp, "count", heading->shard.count);
    add_number(resp, "range_bytes", heading->shard.range_bytes);
    add_boolean(resp, "total_only", heading->total_only);
    add_text(resp, "listing", listing);
}

static void add_statuses(struct resp_report *resp, const struct summary *summary)
{
    unsigned present = 0;
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++)
        present += summary->statuses[status] > 0;
    add_map(resp, "statuses", present);
    for (enum status status = STATUS_OK; status < STATUS_COUNT; status++) {
        if (summary->statuses[status])
            add_number(resp, status_name(status), summary->statuses[status]);
    }
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct resp_report *resp = (struct resp_report *)report;
    resp_add_array(&resp->scratch, report->row_count);
    report->out->failed |= resp->scratch.failed;
    buffer_insert(report->out, resp->rows_offset, buffer_bytes(&resp->scratch));
    buffer_truncate(&resp->scratch, 0);
    if (report_is_shard(report))
        add_shard(resp, summary);
    add_counts(resp, "total", summary->total);
    add_statuses(resp, summary);
    add_boolean(resp, "complete", summary_is_complete(summary));
}

static void fini(struct report *report)
{
    buffer_fini(&((struct resp_report *)report)->scratch);
}

const struct report_writer report_resp_writer = {
    .size = sizeof(struct resp_report),
    .add_label = resp_add_bulk,
    .begin = write_begin,
    .row = write_row,
    .end = write_end,
    .fini = fini,
    .can_be_merged = true,
};
