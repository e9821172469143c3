/* What the forms of a report share. Private to the report*.c files. */
#ifndef HAYRAKE_RESULT_REPORT_FORM_H
#define HAYRAKE_RESULT_REPORT_FORM_H

#include "proto/result/report.h"

struct report_writer {
    size_t size; /* of its own structure, which starts with a `struct report` and is zeroed */
    /* Adds the form's spelling of one measure's key. */
    void (*add_label)(struct buffer *out, struct bytes key);
    bool (*begin)(struct report *report); /* false when out of memory */
    void (*row)(struct report *report, const struct row *row);
    void (*end)(struct report *report, const struct summary *summary);
    void (*fini)(struct report *report); /* or NULL */
    bool can_be_merged;                  /* it lists a shard's partial rows even with --total */
};

struct report {
    const struct report_writer *writer;
    struct heading heading;
    struct report_style style;
    struct buffer *out;
    struct string_list labels; /* the keys, spelled once for all rows */
    uint64_t row_count;        /* of those listed before the one in hand */
};

extern const struct report_writer report_text_writer, report_json_writer, report_csv_writer,
    report_resp_writer;

static inline bool report_is_shard(const struct report *report)
{
    return report->heading.shard.count > 0;
}

/* Adds "PATH[:MEMBER]", escaped. */
void report_add_name(struct buffer *out, const struct row *row);

#endif
