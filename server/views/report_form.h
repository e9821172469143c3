/* What the forms of a report share. Private to report.c, the document's writer and the views. */
#ifndef HAYRAKE_VIEWS_REPORT_FORM_H
#define HAYRAKE_VIEWS_REPORT_FORM_H

#include "server/views/report.h"

struct report_writer {
    size_t size; /* of its own structure, which starts with a `struct report` and is zeroed */
    /* Adds the form's spelling of one measure's label, for the report's `labels`; or NULL. */
    void (*add_label)(struct buffer *out, struct bytes label);
    bool (*begin)(struct report *report);                      /* or NULL; false when out of memory */
    void (*row)(struct report *report, const struct row *row); /* or NULL */
    void (*end)(struct report *report, const struct summary *summary);
    void (*fini)(struct report *report);                                   /* or NULL */
    void (*example)(struct report *report, const struct example *example); /* or NULL */
    bool can_be_merged; /* it lists a shard's partial rows even with --total */
};

struct report {
    const struct report_writer *writer;
    const struct heading *heading;
    const struct schema *schema;
    struct report_style style;
    struct buffer *out;
    struct string_list labels; /* spelled once for all rows */
    uint64_t row_count;        /* of those listed before the one in hand */
    struct helpers *helpers;   /* those of the summary */
    size_t pause_bytes;        /* or 0; see report_drain() */
};

extern const struct report_writer json_writer, jsonl_writer, resp_writer, text_events_writer,
    csv_examples_writer, csv_facets_writer, csv_findings_writer, text_rows_writer, text_groups_writer,
    text_fields_writer, csv_rows_writer, csv_groups_writer, prometheus_writer, html_writer;

static inline bool report_is_shard(const struct report *report)
{
    return report->heading->shard.count > 0;
}

/* To be called after each group. False once there is no point in writing more, or `out` has reached
 * `pause_bytes`. */
bool report_drain(struct report *report);

/* Gives each to the writer's `example`. */
void report_add_examples(struct report *report, const struct examples *examples);

/* Adds "PATH[:MEMBER]", escaped. */
void report_add_name(struct buffer *out, const struct row *row);

#endif
