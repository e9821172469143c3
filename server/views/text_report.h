/* What the text of rows and the text of groups share. An entry is a row, a group or the total: either a line
 * with a column for each measure and its name last or, where those would not fit, a block with a line for
 * each measure. Private to the text*.c files. */
#ifndef HAYRAKE_VIEWS_TEXT_REPORT_H
#define HAYRAKE_VIEWS_TEXT_REPORT_H

#include "server/views/report_form.h"
#include "server/views/terminal_cells.h"
#include "server/views/text_events.h"

enum {
    TEXT_GAP = 2,
    TEXT_NAME_ROOM = 20,    /* the least that columns must leave for a name */
    TEXT_MANY_PATTERNS = 20 /* with more, counts of zero are hidden */
};

struct text_report {
    struct report base;
    size_t *widths; /* of each measure's column */
    bool in_blocks, hides_zeros;
    uint64_t entry_count; /* of those written */
    struct buffer name;   /* of the entry in hand */
    struct buffer scratch;
    struct events_view events;
};

/* For the writers' `begin`, `example` and `fini`. */
bool text_begin(struct report *report);
void text_example(struct report *report, const struct example *example);
void text_fini(struct report *report);

size_t text_screen_width(const struct text_report *text);
/* Widens the columns to hold `values`. */
void text_fit(struct text_report *text, const struct values *values);
/* Widens them for their labels, if those are shown, and chooses between columns and blocks. Returns the width
 * of the columns with a gap after each. */
size_t text_choose_layout(struct text_report *text, bool has_header);

/* These two add the columns of a line, with nothing after them. */
void text_add_labels(const struct text_report *text);
void text_add_columns(struct text_report *text, const struct values *values);
/* Ends a line with the name in hand, and lets the name go. */
void text_end_line(struct text_report *text);
/* Adds a block under the name in hand, and lets the name go. */
void text_add_block(struct text_report *text, const struct values *values);
/* Adds a line or a block, whichever was chosen. With `has_header`, the labels go before the first line. */
void text_add_entry(struct text_report *text, const struct values *values, bool has_header);

/* Makes "total" the name in hand, and says if it is a shard's or is not complete. */
void text_name_total(struct text_report *text, const struct summary *summary);
/* What goes between the examples that were streamed and the counts. */
void text_end_streamed(struct text_report *text);
/* What follows the total: how many zeros were hidden, the facets, the findings and the examples. */
void text_add_ending(struct text_report *text, const struct summary *summary);

#endif
