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
    bool is_one_line;   /* if false, it may be so all the same */
};

/* What follows the time up to the first newline. */
static inline struct bytes timed_event_line(const struct timed_event *event)
{
    struct bytes after = event->after;
    return event->is_one_line ? after : take_until(&after, '\n');
}

ALWAYS_INLINE void timed_line_put_time(struct scanner *scanner, struct bytes text, struct timed_event *event,
                                       enum time_reading reading, struct time_reader *times)
{
    if (scanner->profile->wants_own_time) {
        scanner->line_reading = reading;
        scanner->line_reader = times;
        scanner_offer(scanner, ROLE_TIME, 0, event->time);
    }
    event->before = bytes_between(text.data, event->time.data);
    event->after = bytes_between(end_of(event->time), end_of(text));
}

bool timed_line_scan_anew(const struct layout *layout, struct scanner *scanner, struct bytes text,
                          struct timed_event *event);

/* Gives the scanner the event's time, and tells whether it has one. */
ALWAYS_INLINE bool timed_line_scan(const struct layout *layout, struct scanner *scanner, struct bytes text,
                                   struct timed_event *event)
{
    const struct line_time *time = scanner->split_time;
    if (!LIKELY(layout == scanner->profile->layout && layout->opens_at_times && time->end > 0))
        return timed_line_scan_anew(layout, scanner, text, event);
    event->time = bytes_between(text.data + time->start, text.data + time->end);
    event->is_one_line = true;
    scanner->line_time_ns = time->time_ns;
    timed_line_put_time(scanner, text, event, time->reading, &scanner->line_times);
    return true;
}

/* Gives the scanner the message, which runs to the end of the event. For one that wants KNOWN_MESSAGE. */
void timed_line_put_message(struct scanner *scanner, struct bytes message);

/* Whether the query wants more of an event than its time. */
static inline bool timed_line_wants_fields(const struct scanner *scanner)
{
    return scanner->profile->wants_fields || scanner->is_listing;
}

#endif
