/* Writes a result in any of its forms, a row at a time. One thread uses a report at a time. */
#ifndef HAYRAKE_VIEWS_REPORT_H
#define HAYRAKE_VIEWS_REPORT_H

#include "server/result/result.h"

enum report_form {
    REPORT_TEXT = FORMAT_TEXT,
    REPORT_JSON = FORMAT_JSON,
    REPORT_CSV = FORMAT_CSV,
    REPORT_PROMETHEUS = FORMAT_PROMETHEUS,
    REPORT_HTML = FORMAT_HTML,
    REPORT_JSONL = FORMAT_JSONL,
    REPORT_RESP2,
    REPORT_RESP3
};

struct report_style {
    enum report_form form;
    /* For text alone. */
    bool only_standard_input; /* no names, just the totals */
    bool is_terminal;         /* digit groups, shares, bars and charts */
    bool has_colours;
    bool is_utf8;   /* the terminal's locale */
    bool histogram; /* on a terminal, draw the byte values */
    size_t columns; /* the width to fit, or 0 for the default */

    /* If it is set, the report calls it now and then, so that it can empty `out`. Not for the RESP forms.
     */
    void (*drain)(void *context);
    void *context;
};

struct report;

/* Starts a result in `out`; NULL when out of memory. `out` and `heading` must outlive the report. Between
 * calls the caller may empty `out`, except in the RESP forms, which go back to fill in sizes. A later failure
 * shows in `out->failed`. */
struct report *report_new(const struct heading *heading, const struct report_style *style,
                          struct buffer *out);
/* Takes every row, and leaves out those that are not listed. */
void report_row(struct report *report, const struct row *row);
/* For a query that streams its examples. */
void report_example(struct report *report, const struct example *example);
void report_end(struct report *report, const struct summary *summary);
void report_free(struct report *report);

/* Whether the form itself would show a program that the result is not complete. */
bool report_shows_incomplete(const struct query *query, enum report_form form);
/* Whether it would show that a --fail-if holds. */
bool report_shows_verdict(enum report_form form);

/* Adds "PATH[:MEMBER]: STATUS: DETAIL", escaped, with no newline. */
void report_add_problem(struct buffer *out, const struct row *row);

#endif
