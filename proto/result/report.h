/* Writes a result as text, JSON, CSV or RESP, a row at a time. One thread uses a report at a time. */
#ifndef HAYRAKE_RESULT_REPORT_H
#define HAYRAKE_RESULT_REPORT_H

#include "proto/result/result.h"

enum report_form {
    REPORT_TEXT = FORMAT_TEXT,
    REPORT_JSON = FORMAT_JSON,
    REPORT_CSV = FORMAT_CSV,
    REPORT_RESP2,
    REPORT_RESP3
};

struct report_style {
    enum report_form form;
    /* For text alone. */
    bool only_standard_input; /* no names, just the totals */
    bool bars;                /* draw the byte values as a histogram */
    size_t columns;           /* the width to fit, or 0 for the default */
};

struct report;

/* Starts a result in `out`; NULL when out of memory. `out` and what `heading` points to must outlive the
 * report. Between calls the caller may empty `out`, except in the RESP forms, which go back to fill in the
 * number of rows. A later failure shows in `out->failed`. */
struct report *report_new(const struct heading *heading, const struct report_style *style,
                          struct buffer *out);
/* Takes every row, and leaves out those that --total hides. */
void report_row(struct report *report, const struct row *row);
void report_end(struct report *report, const struct summary *summary);
void report_free(struct report *report);

/* Adds "PATH[:MEMBER]: STATUS: DETAIL", escaped, with no newline. */
void report_add_problem(struct buffer *out, const struct row *row);
/* The cause to give when summary_only_skipped(). */
#define REPORT_ONLY_SKIPPED "every entry was skipped, so nothing was counted; --follow counts links"

#endif
