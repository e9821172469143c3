/* Examples for people, one after another: as their lines, or as a table of their columns. Private to the
 * text*.c files. */
#ifndef HAYRAKE_VIEWS_TEXT_EVENTS_H
#define HAYRAKE_VIEWS_TEXT_EVENTS_H

#include "server/views/highlight.h"
#include "server/views/report_form.h"

/* Zeroed, it has shown none. */
struct events_view {
    uint64_t count;
    struct highlighter highlighter;
    struct buffer cell;
    size_t widths[QUERY_MAX_COLUMNS];

    /* With --context. The neighbours after an example wait, since the next example may be among them. */
    struct origin origin; /* a copy */
    struct position position;
    struct buffer after;
    uint64_t shown_offset; /* of the last event that was shown */
    struct position next;  /* just after that */
};

void events_view_fini(struct events_view *view);
/* Widens the table for examples that are all known beforehand. */
void events_view_fit(struct events_view *view, const struct examples *examples);
void events_view_add(struct events_view *view, struct report *report, const struct example *example);
/* After the last. */
void events_view_end(struct events_view *view, struct report *report);

#endif
