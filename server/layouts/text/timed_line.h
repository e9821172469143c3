/* What text and syslog share: an event starts at a line with a time, and the lines with none continue it. */
#ifndef HAYRAKE_LAYOUTS_TEXT_TIMED_LINE_H
#define HAYRAKE_LAYOUTS_TEXT_TIMED_LINE_H

#include "server/layouts/scan/scanner.h"

/* Whether the line has a time at the layout's place, or is an entry of another kind. */
bool timed_line_starts_event(struct scanner *scanner, struct bytes line);

/* An event around the time in its first line, without colour codes in that line. */
struct timed_event {
    struct bytes before; /* empty if there is no time */
    struct bytes time;
    struct bytes after; /* up to the end of the event */
};

/* Gives the scanner the event's time, and tells whether it has one. */
bool timed_line_scan(const struct layout *layout, struct scanner *scanner, struct bytes text,
                     struct timed_event *event);

/* Gives the scanner the message, which runs to the end of the event. */
void timed_line_put_message(struct scanner *scanner, struct bytes message);

/* Whether the query wants more of an event than its time. */
static inline bool timed_line_wants_fields(const struct scanner *scanner)
{
    return scanner->profile->wants_fields || scanner->is_listing;
}

#endif
